"""How the user means to simulate the robot."""

import fnmatch
import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from steel.check.reading.robot import CheckedRobot
from steel.check.wording import listed

SMALLEST_STEP, LARGEST_STEP = 1e-4, 1 / 30
SIMULATORS = {"steel": "Steel", "mujoco": "MuJoCo"}
# MuJoCo's, as a file spells them and in the order of its enum. Steel has a counterpart of each, and "stable".
MUJOCO_INTEGRATORS = {name.lower(): name for name in ("Euler", "RK4", "implicit", "implicitfast", "discrete")}
_MODES = ("explicit", "implicit")
CHOICES = {
    "simulator": tuple(SIMULATORS),
    "drives": _MODES,
    "damping_mode": _MODES,
    "spring_mode": _MODES,
    "integrator": ("stable", *MUJOCO_INTEGRATORS),
}

PerJoint = float | Mapping[str, float] | None


@dataclass(frozen=True)
class Settings:
    """None is the file's own, or the simulator's."""

    simulator: str | None = None
    dt: float | None = None
    ke: PerJoint = None
    kd: PerJoint = None
    armature: PerJoint = None
    drives: str | None = None
    control_rate: float | None = None
    damping_mode: str | None = None
    spring_mode: str | None = None
    integrator: str | None = None
    self_collision: bool = True

    def __post_init__(self) -> None:
        if self.dt is not None and not (isinstance(self.dt, numbers.Real) and SMALLEST_STEP <= self.dt <= LARGEST_STEP):
            raise ValueError(f"dt must be from {SMALLEST_STEP:g} to 1/30 of a second, not {self.dt!r}")
        for name, choices in CHOICES.items():
            if (value := getattr(self, name)) is not None and value not in choices:
                raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}")
        for name in ("ke", "kd", "armature"):
            for value in patterns(getattr(self, name)).values():
                if not (isinstance(value, int | float | np.number) and 0 <= value <= 1e12):
                    raise ValueError(f"{name} must be a number from 0 to 1e12, not {value!r}")
        if (rate := self.control_rate) is not None:
            if not (isinstance(rate, numbers.Real) and 5 <= rate <= 1 / SMALLEST_STEP):
                raise ValueError(f"control_rate must be from 5 to {1 / SMALLEST_STEP:g} Hz, not {rate!r}")
            if self.drives == "implicit":
                raise ValueError("control_rate is the rate of an explicit PD loop, but implicit drives act every step")

    def per_dof(self, name: str, robot: CheckedRobot) -> np.ndarray:
        """`ke`, `kd` or `armature` for each DOF: NaN where it is not given. The last pattern that matches wins."""
        values = np.full(len(robot.dofs), math.nan)
        names = [dof.name for dof in robot.dofs]
        able = ~robot.mask("free") if name == "armature" else robot.coords >= 0
        for pattern, value in patterns(getattr(self, name)).items():
            matches = [n == pattern if pattern in names else fnmatch.fnmatchcase(n, pattern) for n in names]
            chosen = np.array(matches) & able
            if not chosen.any():
                known = listed([names[dof] for dof in np.flatnonzero(able)], most=12)
                raise ValueError(f"{name} is given for {pattern!r}, but no joint matches. The joints are {known}")
            if pattern == "*" and name != "armature":
                chosen &= robot.mask("actuated")
            values[chosen] = value
        return values


def patterns(value: PerJoint) -> Mapping[str, float]:
    return {} if value is None else value if isinstance(value, Mapping) else {"*": value}
