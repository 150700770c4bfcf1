"""Every number that a piece of advice may change."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from steel.check.analysis.poses import Poses
from steel.check.analysis.settings import DEFAULT_STEP, LARGEST_STEP, SMALLEST_STEP, Settings
from steel.check.reading.robot import Robot

TRIAL_FREQUENCY = 5.0  # Hz, of the drive of a joint whose gains nobody gave
RESOLVED = 0.5  # ω·h up to which a step follows a drive faithfully

Change = Mapping[str, Any]  # a field of Setup: its new value, or for an array {index: new value}


@dataclass(frozen=True, eq=False)
class Setup:
    """The fields have the names that the solver or `newton.Model` gives them."""

    dt: float
    damping_mode: str
    spring_mode: str
    integrator: str
    joint_armature: np.ndarray
    joint_damping: np.ndarray
    joint_stiffness: np.ndarray
    joint_friction: np.ndarray
    joint_effort_limit: np.ndarray
    joint_target_ke: np.ndarray
    joint_target_kd: np.ndarray
    body_mass: np.ndarray
    body_inertia: np.ndarray

    def changed(self, change: Change) -> "Setup":
        fields = dict(change)
        for name, entries in change.items():
            if isinstance(entries, Mapping):
                fields[name] = getattr(self, name).copy()
                for index, value in entries.items():
                    fields[name][index] = value
        return dataclasses.replace(self, **fields)

    def fingerprint(self) -> bytes:
        return b"".join(np.asarray(value).tobytes() for value in vars(self).values())


ARRAYS = [field.name for field in dataclasses.fields(Setup) if field.type is np.ndarray]


def held_inertia(poses: Poses, armature: np.ndarray) -> np.ndarray:
    """(pose, DOF): the inertia that a DOF moves while the others are held, but for those that mimic it."""
    moves = poses.coupling + np.diag(~poses.coupling.any(axis=0))
    return np.asarray(np.sum(moves * ((poses.mass_matrix + np.diag(armature)) @ moves), axis=1))


def trial_rate(dt: float) -> float:
    """The natural frequency of a trial drive, rad/s."""
    return min(2 * np.pi * TRIAL_FREQUENCY, RESOLVED / dt)


def initial_setup(robot: Robot, poses: Poses, settings: Settings) -> tuple[Setup, np.ndarray]:
    """The robot as the file and the settings give it, and which DOFs have gains of their own.

    Other actuated DOFs get a critically damped trial drive. A `ke` without a `kd` is critically damped too.
    """
    arrays = {name: robot.array(name) for name in ARRAYS}
    dt = float(np.clip(settings.dt or robot.source.dt or DEFAULT_STEP, SMALLEST_STEP, LARGEST_STEP))
    armature, ke, kd = (settings.per_dof(name, robot) for name in ("armature", "ke", "kd"))
    arrays["joint_armature"] = np.where(np.isnan(armature), arrays["joint_armature"], armature)
    inertia = held_inertia(poses, arrays["joint_armature"]).max(axis=0)

    in_file = arrays["joint_target_ke"] + arrays["joint_target_kd"] > 0
    own = in_file | ~np.isnan(ke) | ~np.isnan(kd)
    driven = (own | robot.mask("actuated")) & (arrays["joint_effort_limit"] > 0)
    kd = np.where(np.isnan(kd) & np.isnan(ke) & in_file, arrays["joint_target_kd"], kd)
    ke = np.where(np.isnan(ke), np.where(in_file, arrays["joint_target_ke"], inertia * trial_rate(dt) ** 2), ke)
    kd = np.where(np.isnan(kd), 2 * np.sqrt(ke * inertia), kd)
    for dof, ratio in robot.damping_ratios.items():
        kd[dof] = kd[dof] or 2 * ratio * np.sqrt(ke[dof] * inertia[dof])
    arrays["joint_target_ke"], arrays["joint_target_kd"] = ke * driven, kd * driven
    damping_mode = settings.damping_mode or robot.source.damping_mode
    return Setup(dt, damping_mode, settings.spring_mode, settings.integrator, **arrays), own & driven
