"""What a rollout gives back."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Trajectory:
    """NumPy arrays, frames first. A world's frames are NaN from where it diverged.

    Attributes:
        t: The time of each frame [s]: that of the step nearest to frame / fps.
        joint_q: Frame × coordinate.
        joint_qd: Frame × DOF.
        joint_torque: Frame × DOF: what each drive applied in the step before the frame [N·m or N].
        body_q: Frame × body × position and xyzw quaternion.
        body_qd: Frame × body × velocity of the centre of mass and angular velocity.
        contact_force: Frame × body × the net force of its contacts in the step before the frame [N].
        energy: Frame × world [J]: kinetic, armature's included, plus the potential of gravity and passive springs.
        diverged_at: Per world, when a joint's speed passed 10⁶ or stopped being a number [s]; NaN if it never did.
        overflow: Per world, whether rows or contacts were dropped.
    """

    t: np.ndarray
    joint_q: np.ndarray
    joint_qd: np.ndarray
    joint_torque: np.ndarray
    body_q: np.ndarray
    body_qd: np.ndarray
    contact_force: np.ndarray
    energy: np.ndarray
    diverged_at: np.ndarray
    overflow: np.ndarray

    @classmethod
    def from_runs(cls, runs: dict[str, np.ndarray], copy: int = 0) -> "Trajectory":
        """One copy of what `Program.run` gives."""
        arrays = {name: values[copy] for name, values in runs.items()}
        return cls(**arrays | {"t": arrays["t"][:, 0], "overflow": arrays["overflow"] != 0})
