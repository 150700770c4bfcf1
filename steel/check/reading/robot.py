"""A robot as the check sees it: Newton's model, with the names and the units of its degrees of freedom."""

from dataclasses import dataclass
from pathlib import Path

import newton
import numpy as np

from steel.check.reading.source import Source

UNLIMITED = 1e6  # Newton's effort and velocity limit where a file gives none

_UNITS = {  # quantity: (turning, sliding)
    "position": ("rad", "m"),
    "inertia": ("kg·m²", "kg"),
    "effort": ("N·m", "N"),
    "stiffness": ("N·m/rad", "N/m"),
    "damping": ("N·m·s/rad", "N·s/m"),
}


@dataclass(frozen=True)
class Dof:
    """One degree of freedom."""

    name: str
    joint: int
    coord: int | None  # its place in joint_q; None for the DOFs of a ball or free joint
    slides: bool
    free: bool  # part of a floating base, or of a joint that closes a loop: nothing that the check judges
    actuated: bool
    follows: tuple[int, float, float] | None = None  # a mimic's leading DOF, offset and multiplier

    def unit(self, quantity: str) -> str:
        return _UNITS[quantity][self.slides]


@dataclass
class Robot:
    path: Path
    source: Source
    builder: newton.ModelBuilder  # holds the masses and inertias as the file states them
    model: newton.Model  # holds them as Newton has repaired them
    links: list[str]
    joints: list[str]
    dofs: list[Dof]
    damping_ratios: dict[int, float]  # DOFs whose MJCF actuator gives a ratio in place of kd

    @property
    def name(self) -> str:
        return self.source.name or self.path.stem

    @property
    def floating(self) -> bool:
        return any(self.builder.joint_type[joint] == newton.JointType.FREE for joint in self.tree_joints)

    @property
    def in_tree(self) -> np.ndarray:
        """Which DOFs are coordinates of the tree. The rest belong to joints that close loops."""
        return np.array([self.builder.joint_articulation[dof.joint] >= 0 for dof in self.dofs])

    @property
    def tree_joints(self) -> list[int]:
        return [joint for joint, tree in enumerate(self.builder.joint_articulation) if tree >= 0]

    @property
    def has_loops(self) -> bool:
        return len(self.tree_joints) < len(self.joints)

    def array(self, field: str) -> np.ndarray:
        """A copy of one of the model's float arrays, in double precision."""
        return np.array(getattr(self.model, field).numpy(), dtype=float)

    def mask(self, attribute: str) -> np.ndarray:
        """Which DOFs are `slides`, `free` or `actuated`."""
        return np.array([getattr(dof, attribute) for dof in self.dofs], dtype=bool)
