"""How the user means to simulate the robot."""

import fnmatch
import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from steel.check.reading.robot import Robot
from steel.check.wording import listed

DEFAULT_STEP = 1 / 240
SMALLEST_STEP, LARGEST_STEP = 1e-4, 1 / 30

PerJoint = float | Mapping[str, float] | None


@dataclass(frozen=True)
class Settings:
    dt: float | None = None
    ke: PerJoint = None
    kd: PerJoint = None
    armature: PerJoint = None
    damping_mode: str | None = None
    spring_mode: str = "explicit"
    integrator: str = "euler"

    def __post_init__(self) -> None:
        if self.dt is not None and not (isinstance(self.dt, numbers.Real) and SMALLEST_STEP <= self.dt <= LARGEST_STEP):
            raise ValueError(f"dt must be from {SMALLEST_STEP:g} to 1/30 of a second, not {self.dt!r}")
        for name, mode in (("damping_mode", self.damping_mode or "explicit"), ("spring_mode", self.spring_mode)):
            if mode not in ("explicit", "implicit"):
                raise ValueError(f'{name} must be "explicit" or "implicit", not {mode!r}')
        if self.integrator not in ("euler", "stable"):
            raise ValueError(f'integrator must be "euler" or "stable", not {self.integrator!r}')
        for name in ("ke", "kd", "armature"):
            for value in _patterns(getattr(self, name)).values():
                if not (isinstance(value, int | float | np.number) and 0 <= value <= 1e12):
                    raise ValueError(f"{name} must be a number from 0 to 1e12, not {value!r}")

    def per_dof(self, name: str, robot: Robot) -> np.ndarray:
        """`ke`, `kd` or `armature` for each DOF: NaN where it is not given. The last pattern that matches wins."""
        values = np.full(len(robot.dofs), math.nan)
        names = [dof.name for dof in robot.dofs]
        for pattern, value in _patterns(getattr(self, name)).items():
            matches = [n == pattern if pattern in names else fnmatch.fnmatchcase(n, pattern) for n in names]
            chosen = np.array(matches) & ~robot.mask("free")
            if not chosen.any():
                known = listed([dof.name for dof in robot.dofs if not dof.free], most=12)
                raise ValueError(f"{name} is given for {pattern!r}, but no joint matches. The joints are {known}")
            if pattern == "*" and name != "armature":
                chosen &= robot.mask("actuated")
            values[chosen] = value
        return values


def _patterns(value: PerJoint) -> Mapping[str, float]:
    return {} if value is None else value if isinstance(value, Mapping) else {"*": value}
