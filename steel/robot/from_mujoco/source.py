"""A compiled MuJoCo model as the conversion reads it, and what the conversion has made of it so far."""

from dataclasses import dataclass, field
from typing import Any

import mujoco
import numpy as np
import warp as wp
from newton import ModelBuilder

_IMPEDANCE = (1.0e-4, 0.9999)  # MuJoCo's own bounds


@dataclass
class Conversion:
    """`bodies`, `joints` and `shapes` give Newton's index for each of MuJoCo's. The world is body -1."""

    m: Any
    builder: ModelBuilder
    bodies: list[int] = field(default_factory=lambda: [-1])
    joints: list[int] = field(default_factory=list)
    shapes: dict[int, int] = field(default_factory=dict)
    left_out: dict[str, list[str]] = field(default_factory=dict)

    def name(self, kind: str, index: Any) -> str:
        """The file's name for a "body", "joint", "geom" and so on, or else its kind and number."""
        return mujoco.mj_id2name(self.m, getattr(mujoco.mjtObj, f"mjOBJ_{kind.upper()}"), index) or f"{kind}_{index}"

    def on(self, *flags: str) -> bool:
        """Whether the file disables none of these."""
        return not any(self.m.opt.disableflags & int(getattr(mujoco.mjtDisableBit, f"mjDSBL_{flag}")) for flag in flags)

    def dof(self, joint: int) -> int:
        """A MuJoCo joint's first DOF in the builder."""
        return self.builder.joint_qd_start[self.joints[joint]]

    def leave_out(self, what: str, kind: str | None = None, index: Any = 0) -> None:
        self.left_out.setdefault(what, []).extend([self.name(kind, index)] if kind else [])


def transform(position: Any, quaternion: Any = (1, 0, 0, 0)) -> wp.transform:
    """From MuJoCo's position and w, x, y, z quaternion."""
    return wp.transform(wp.vec3(*map(float, position)), wp.quat(*map(float, np.roll(quaternion, -1))))


def compliance(solref: Any, solimp: Any, inverse_mass: float, first: float = 0.0, second: float = 0.0) -> list[float]:
    """A `scene.Compliance`."""
    low, high, middle = np.clip(np.asarray(solimp)[[0, 1, 3]], *_IMPEDANCE)
    return [*solref, low, high, max(solimp[2], 0), middle, max(solimp[4], 1), inverse_mass, first, second]


def span(limited: Any, ends: Any) -> tuple[float, float]:
    return (ends[0], ends[1]) if limited else (-np.inf, np.inf)
