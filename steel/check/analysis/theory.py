"""What theory says about each joint, at its worst over the sampled poses."""

from dataclasses import dataclass

import numpy as np

from steel.check.analysis.poses import Poses
from steel.check.analysis.setup import Setup, held_inertia

_TINY = 1e-14  # added to the mass matrix, so that a singular one can be inverted and then be seen to be singular


@dataclass(frozen=True)
class Analysis:
    """Arrays with an entry a DOF. Those of a drive are NaN where there is none."""

    least_inertia: np.ndarray  # 1/(H⁻¹)ᵢᵢ: the other joints give way. This decides stability.
    least_held: np.ndarray  # Hᵢᵢ: the other joints are held. This decides how a drive responds.
    most_held: np.ndarray
    singular: np.ndarray  # the share of the poses in which it moves no inertia of its own
    spring_share: np.ndarray  # of the explicit limit, h²k/I < 4
    damping_share: np.ndarray  # of the explicit limit, hd/I < 2
    drive_rate: np.ndarray  # the highest natural frequency, rad/s
    damping_ratio: np.ndarray  # the lowest, passive damping included
    step_damping: np.ndarray  # what the step adds to that ratio: ωh/2 if the drive is implicit
    load: np.ndarray
    heaviest_pose: np.ndarray
    sag: np.ndarray
    dead_band: np.ndarray


def analyse(poses: Poses, setup: Setup) -> Analysis:
    matrix = mass_matrices(poses, setup.joint_armature)
    loose = 1 / np.diagonal(np.linalg.inv(matrix), axis1=1, axis2=2)  # the solver factors H before any mimic acts
    free = 1 / np.maximum(np.diagonal(_compliance(poses, matrix), axis1=1, axis2=2), _TINY)
    held = np.maximum(held_inertia(poses, setup.joint_armature), _TINY)
    least, most = free.min(axis=0), held.max(axis=0)
    ke = np.where(setup.joint_target_ke > 0, setup.joint_target_ke, np.nan)
    gravity = np.abs(poses.gravity).max(axis=0)
    return Analysis(
        least_inertia=least,
        least_held=held.min(axis=0),
        most_held=most,
        singular=(loose < 1e-6 * held + 100 * _TINY).mean(axis=0),  # beyond single precision
        spring_share=setup.dt**2 * setup.joint_stiffness / (4 * least),
        damping_share=setup.dt * setup.joint_damping / (2 * least),
        drive_rate=np.sqrt(ke / held.min(axis=0)),
        damping_ratio=(setup.joint_target_kd + setup.joint_damping) / (2 * np.sqrt(ke * most)),
        step_damping=_lead(setup) * np.sqrt(ke / most) / 2,
        load=np.abs(poses.load).max(axis=0),
        heaviest_pose=np.abs(poses.load).argmax(axis=0),
        sag=gravity / ke,
        dead_band=setup.joint_friction / ke,
    )


def implicit_stiffness(setup: Setup) -> np.ndarray:
    """Which drives pull from where the joint will be at the step's end."""
    if setup.simulator == "mujoco":
        return np.asarray(~setup.looped & (~setup.own_gains | (setup.integrator == "discrete")))
    return setup.added


def _lead(setup: Setup) -> np.ndarray:
    """Twice the time by which each drive looks ahead. A PD loop that holds its effort for some steps lags."""
    return np.asarray(setup.dt * implicit_stiffness(setup) - (setup.period - setup.dt) * setup.looped)


def mass_matrices(poses: Poses, armature: np.ndarray) -> np.ndarray:
    return np.asarray(poses.mass_matrix + np.diag(armature + _TINY))


def _compliance(poses: Poses, matrices: np.ndarray) -> np.ndarray:
    """H⁻¹ over the motions that the mimics allow."""
    moves = poses.coupling[:, poses.coupling.any(axis=0)]
    return np.asarray(moves @ np.linalg.inv(moves.T @ matrices @ moves) @ moves.T)
