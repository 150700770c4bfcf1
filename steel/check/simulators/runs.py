"""One simulation, described so that either simulator can run it. Coordinates are those of the MuJoCo model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from steel.check.analysis.setup import Setup
from steel.check.reading.actuators import Laws
from steel.check.reading.robot import CheckedRobot
from steel.robot.robot import UNLIMITED

LOCKED = 1e8  # armature that holds a DOF still


@dataclass(frozen=True, eq=False)
class Run:
    setup: Setup
    q: np.ndarray
    qd: np.ndarray
    goals: np.ndarray  # the drives' targets as a pose, one for each equal part of the run
    ctrl: np.ndarray  # likewise, the controls of the file's actuators
    act: np.ndarray  # the activation with which each of those starts, if it has one
    locked: np.ndarray  # DOFs
    weight: bool = True
    limits: bool = True
    contacts: bool = False
    rest: tuple[np.ndarray, np.ndarray] | None = None  # lengths of actuators and tendons: every spring rests as it is

    @property
    def armature(self) -> np.ndarray:
        return np.where(self.locked, LOCKED, self.setup.joint_armature)

    @property
    def has_loop(self) -> bool:
        return bool((self.setup.joint_target_ke + self.setup.joint_target_kd)[self.setup.looped].any())

    def laws(self, robot: CheckedRobot) -> Laws:
        """Those of the file's actuators, less the ones whose joint something else drives."""
        setup, actuators = self.setup, robot.actuators
        gain, bias, *limits = laws_of(robot, setup)
        on = ~actuators.of_dofs(setup.added | setup.looped, False)[:, None]
        if self.rest is not None:
            gain[:], bias[:, 0] = 0, -bias[:, 1] * self.rest[0]
        if not self.limits:
            limits[1][actuators.kp > 0] = -np.inf, np.inf
        return Laws(gain * on, bias * on, *limits)

    def loop_effort(self, robot: CheckedRobot, part: int, q: np.ndarray, qd: np.ndarray) -> np.ndarray:
        """What the PD loop applies to each DOF."""
        setup = self.setup
        effort = setup.joint_target_ke * (self.goals[part] - q)[robot.coords] - setup.joint_target_kd * qd
        return np.asarray(np.clip(effort, -setup.joint_effort_limit, setup.joint_effort_limit) * setup.looped)


def laws_of(robot: CheckedRobot, setup: Setup) -> Laws:
    """The file's actuators, with the setup's gains where they are the ones to have them."""
    actuators, own = robot.actuators, setup.servoed & setup.own_gains
    ke, kd = np.where(own, setup.joint_target_ke, actuators.ke), np.where(own, setup.joint_target_kd, actuators.kd)
    return actuators.tuned(ke, kd, setup.joint_effort_limit, setup.actuator_kp, setup.actuator_kv)


def effort_caps(robot: CheckedRobot, setup: Setup) -> np.ndarray:
    """Each joint's own limit on all of its actuators together, raised if the setup needs that."""
    return np.minimum(np.maximum(robot.effort_cap, setup.joint_effort_limit), UNLIMITED)


@dataclass(frozen=True)
class Motion:
    """Arrays with a row a frame. Those after an explosion may be NaN."""

    t: np.ndarray
    q: np.ndarray
    speed: np.ndarray
    effort: np.ndarray
    energy: np.ndarray
    diverged_at: float


class Simulator(Protocol):
    @property
    def has_contacts(self) -> bool:
        """Whether it can collide this robot's shapes without minutes of compiling."""

    def simulate(self, runs: Sequence[Run], seconds: float, fps: float) -> list[Motion]:
        """The runs share their step and their control rate."""
