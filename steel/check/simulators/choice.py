"""The simulator that a setup asks for."""

from steel.check.analysis.setup import Setup
from steel.check.reading.robot import CheckedRobot
from steel.check.simulators.in_mujoco import InMujoco
from steel.check.simulators.in_steel import InSteel
from steel.check.simulators.runs import Simulator


def simulator_for(robot: CheckedRobot, setup: Setup) -> Simulator:
    return InSteel(robot, setup) if setup.simulator == "steel" else InMujoco(robot)
