"""Explosions that need a start which the robot cannot reach by itself."""

import numpy as np

from steel.check.analysis.poses import Poses
from steel.check.analysis.setup import Setup
from steel.check.analysis.trials import Trial, Trials
from steel.check.reading.robot import CheckedRobot
from steel.check.simulators.runs import laws_of


def strained(robot: CheckedRobot, poses: Poses, setup: Setup, trial: Trial) -> bool:
    """Whether it starts with a servo outside its control range, or a spring bent further than gravity bends it."""
    if trial.gentle or trial.contacts or trial.pose == 0:
        return False
    actuators, (low, high) = robot.actuators, laws_of(robot, setup).ctrl_range.T
    held = actuators.holding(poses.actuator_length[trial.pose])
    beyond = (actuators.kp > 0) & ~actuators.integrates & ((held < low) | (held > high))
    stretch = np.abs(poses.q[trial.pose] - robot.model.qpos_spring)[robot.coords] * (robot.coords >= 0)
    moved = poses.actuator_rows.any(axis=(0, 1)) | setup.own_gains | robot.mask("in_loop")
    bent = (setup.joint_stiffness * stretch > np.abs(poses.load).max(axis=0)) & ~moved
    return bool(beyond.any() or bent.any())


def only_when_strained(robot: CheckedRobot, poses: Poses, trials: Trials, setup: Setup) -> bool:
    """Whether it explodes from such starts, from no other, and in none of many more shakes from its own pose."""
    exploded = [failure.trial for failure in trials.failures(setup) if failure.gain is None]
    if not (exploded and trials.draws and all(strained(robot, poses, setup, trial) for trial in exploded)):
        return False
    return not trials.failures(setup, trials.draws)
