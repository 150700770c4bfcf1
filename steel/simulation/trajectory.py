"""What a rollout gives back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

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
        energy_gain: Per world, the most by which its energy rose above the work done on it [J], by drives, applied
            forces and moving supports. It is 0 until that passes a tenth of the energy in play (the most that the
            world held in motion and springs, plus the work put in) and a lift of all its bodies by 5 mm.
        commands: Frame × the entries that controllers set, by the input's name and then by index: their values in
            the step before the frame, or NaN before any step. An experiment adds columns for the parts of controllers
            that it plots.
        joint_reaction: With `sensors`, frame × joint × the force [N] and torque [N·m] that its parent applied to its
            child in the step before the frame, in world axes and about the joint's frame on the child.
        joint_broken: With `sensors`, frame × joint: 1 once it has broken under load.
        shape_force: With `sensors`, frame × shape × the net force of its contacts, and the sum of their normal forces
            [N]. A shape of the static world reads 0.
        body_awake: With `sensors`, frame × body: 0 while it sleeps and for a body on no joint, or else 1.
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
    energy_gain: np.ndarray = field(default_factory=lambda: np.zeros(0, np.float32))
    commands: np.ndarray = field(default_factory=lambda: np.zeros((0, 0), np.float32))
    joint_reaction: np.ndarray = field(default_factory=lambda: np.zeros((0, 0, 6), np.float32))
    joint_broken: np.ndarray = field(default_factory=lambda: np.zeros((0, 0), np.float32))
    shape_force: np.ndarray = field(default_factory=lambda: np.zeros((0, 0, 4), np.float32))
    body_awake: np.ndarray = field(default_factory=lambda: np.zeros((0, 0), np.float32))

    @classmethod
    def from_runs(cls, runs: dict[str, np.ndarray], copy: int = 0) -> "Trajectory":
        """One copy of what `Batch.rollout` gives."""
        arrays = {name: values[copy] for name, values in runs.items()}
        arrays.setdefault("commands", arrays["t"][:, :0])
        return cls(**arrays | {"t": arrays["t"][:, 0], "overflow": arrays["overflow"] != 0})


def complaints(flags: Mapping[str, np.ndarray], options: Mapping[str, Any], advice: str = "") -> dict[str, str]:
    """What to warn of, by the name of its flag, unless the solver's options ask for silence."""
    found, gain = {}, flags["energy_gain"]
    if flags["overflow"].any() and options.get("warn_constraint_overflow", True):
        count = np.count_nonzero(flags["overflow"])
        found["overflow"] = f"{count} of {len(gain)} worlds dropped constraint rows or contacts. " + (
            advice
            or "If articulation_constraint_max or free_body_constraint_max is set, raise it or leave it out. "
            "Otherwise Newton's collision pipeline had more triangles than it has room for: simplify the meshes."
        )
    if gain.any() and options.get("warn_energy_gain", True):
        found["energy_gain"] = (
            f"{np.count_nonzero(gain)} of {len(gain)} worlds gained energy that no force put in, up to "
            f"{gain.max():.3g} J in world {gain.argmax()}: see energy_gain. The usual causes are a step that is too "
            'long for fast or light links (try a smaller dt, armature or integrator="stable") and a start in deep '
            "penetration, past a limit or with a loop open (try velocity_iterations)."
        )
    return found
