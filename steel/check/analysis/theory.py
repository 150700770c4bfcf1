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
    step_damping: np.ndarray  # what an implicit step adds to that ratio: ωh/2
    gravity: np.ndarray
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
        step_damping=setup.dt * np.sqrt(ke / most) / 2,
        gravity=gravity,
        heaviest_pose=np.abs(poses.gravity).argmax(axis=0),
        sag=gravity / ke,
        dead_band=setup.joint_friction / ke,
    )


def mass_matrices(poses: Poses, armature: np.ndarray) -> np.ndarray:
    return np.asarray(poses.mass_matrix + np.diag(armature + _TINY))


def _compliance(poses: Poses, matrices: np.ndarray) -> np.ndarray:
    """H⁻¹ over the motions that the mimics allow."""
    moves = poses.coupling[:, poses.coupling.any(axis=0)]
    return np.asarray(moves @ np.linalg.inv(moves.T @ matrices @ moves) @ moves.T)


def explicit_terms(setup: Setup) -> tuple[np.ndarray, np.ndarray]:
    """The inertia that each DOF needs for its spring, h²k/4, and for its damper, hd/2.

    A step is stable while H minus these on its diagonal stays positive definite. An implicit term needs none: it
    supplies as much instead, and is negative here.
    """
    spring, damper = setup.dt**2 * setup.joint_stiffness / 4, setup.dt * setup.joint_damping / 2
    return (
        spring if setup.spring_mode == "explicit" else -spring,
        damper if setup.damping_mode == "explicit" else -damper,
    )


@dataclass(frozen=True)
class WorstMode:
    """The motion of the whole robot that is nearest to the explicit limit. Joints reach it sooner together."""

    share: float  # of the limit: above 1 the step is unstable
    pose: int
    dof: int  # the one that contributes most


def worst_mode(poses: Poses, setup: Setup, among: np.ndarray | None = None) -> WorstMode:
    """Over all poses, or `among` some."""
    need = np.sum(explicit_terms(setup), axis=0)
    at = np.flatnonzero(need > 0)
    if at.size == 0:
        return WorstMode(0.0, 0, 0)
    among = np.arange(len(poses.q)) if among is None else among
    matrices = poses.mass_matrix[among] + np.diag(setup.joint_armature + np.maximum(-need, 0) + _TINY)
    scaled = _compliance(poses, matrices)[:, at][:, :, at] * np.sqrt(np.outer(need[at], need[at]))
    worst = int(np.linalg.eigvalsh(scaled)[:, -1].argmax())
    values, vectors = np.linalg.eigh(scaled[worst])
    return WorstMode(float(values[-1]), int(among[worst]), int(at[np.abs(vectors[:, -1]).argmax()]))
