"""Checks of a caller's arguments, and how errors and warnings name the parts of a model."""

import math
import numbers
import sys
import warnings
from typing import Any

import numpy as np
from newton import Model

from steel.solver.arrays import host

MIN_DT, MAX_DT = 1.0e-9, 100.0


class SteelWarning(UserWarning):
    """The simulation goes on, but without something that was asked for, or with a result that is not to be trusted."""


def warn(message: str) -> None:
    """A `SteelWarning` that points at the nearest caller outside Steel."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("steel."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, SteelWarning, stacklevel=level)


def named(model: Model, kind: str, indices: Any) -> str:
    """Such as "joints 'hip', 'knee' and 40 more"."""
    labels = list(dict.fromkeys(repr(getattr(model, f"{kind}_label")[i] or f"#{i}") for i in indices[:64]))
    shown = labels[:4]
    rest = f" and {len(indices) - len(shown)} more" if len(indices) > len(shown) else ""
    noun = kind if len(indices) == 1 else {"body": "bodies"}.get(kind, f"{kind}s")
    return f"{noun} {', '.join(shown)}{rest}"


def joints_of(model: Model, indices: Any, start: str = "joint_qd_start") -> np.ndarray:
    """The joints that own these DOFs (or coordinates)."""
    return np.flatnonzero(np.bincount(np.searchsorted(host(model, start, int), indices, side="right") - 1))


def positive(name: str, value: Any) -> float:
    if not isinstance(value, numbers.Real) or not 0 < float(value) < math.inf:
        raise ValueError(f"{name} must be a positive, finite number, not {value!r}")
    return float(value)


def time_step(dt: Any) -> float:
    if not MIN_DT <= positive("dt", dt) <= MAX_DT:
        raise ValueError(f"dt must be from {MIN_DT:g} to {MAX_DT:g} s, not {dt:g}: it is a time, not a rate")
    return float(dt)
