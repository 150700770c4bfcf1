"""The limits on a run's length, and each world's time."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from steel.solver.validate import positive

MAX_STEPS = 10_000_000
MAX_FPS = 1.0e9
MAX_OUTPUT_BYTES = 8 << 30


def frame_count(seconds: Any, fps: Any, frame_bytes: int = 4) -> int:
    """The frames of a run, with the one at its start."""
    if positive("fps", fps) > MAX_FPS:
        raise ValueError(f"fps must be at most {MAX_FPS:g}, not {fps:g}")
    if not positive("seconds", seconds) * fps * frame_bytes < MAX_OUTPUT_BYTES:
        raise ValueError(
            f"{seconds:g} s at {fps:g} fps would take over {MAX_OUTPUT_BYTES >> 30} GiB: lower seconds or fps"
        )
    return round(seconds * fps) + 1


def step_count(seconds: float, dt: float) -> int:
    """Enough steps to reach the one that is nearest to a time."""
    if seconds / dt > MAX_STEPS:
        raise ValueError(f"{seconds:g} s at dt={dt:g} is more than the limit of {MAX_STEPS:,} steps")
    return max(math.floor(seconds / dt) + 2, 0)


@dataclass
class Timers:
    """Each world's time is epoch + steps·dt: a product, so that it does not depend on how a run is split."""

    dt: np.ndarray
    epoch: np.ndarray
    steps: np.ndarray

    @property
    def time(self) -> np.ndarray:
        return self.epoch + self.steps * self.dt

    def set_dt(self, dt: np.ndarray) -> None:
        changed = dt != self.dt
        self.epoch, self.steps, self.dt = np.where(changed, self.time, self.epoch), self.steps * ~changed, dt
