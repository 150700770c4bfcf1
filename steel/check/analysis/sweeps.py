"""Sweeps of the step and of armature, for the last value at which every trial passes."""

import bisect
from collections.abc import Callable, Sequence

import numpy as np

from steel.check.analysis.settings import LARGEST_STEP, SMALLEST_STEP
from steel.check.analysis.setup import Change, Setup
from steel.check.analysis.trials import Trial, Trials
from steel.check.reading.robot import Robot
from steel.check.wording import rounded_down, rounded_up

# From the most demanding to the safest: steps about 8% apart, and armatures about 25%.
STEPS = sorted({rounded_down(dt) for dt in np.geomspace(SMALLEST_STEP, LARGEST_STEP, 76)}, reverse=True)
ARMATURES = sorted({rounded_up(armature) for armature in np.geomspace(1e-8, 100, 101)})
_IN_A_ROW = 2  # values at which every trial must pass


def largest_stable_step(trials: Trials, setup: Setup) -> float | None:
    """None if even the smallest step fails."""
    failed = [failure.trial for failure in trials.failures(setup)]
    if failed:
        return _first_stable(
            trials, [dt for dt in STEPS if dt < setup.dt], lambda dt: setup.changed({"dt": dt}), failed
        )
    longer = [dt for dt in STEPS if dt > setup.dt]
    return _first_stable(trials, [*longer, setup.dt], lambda dt: setup.changed({"dt": dt}), trials.all, screen=None)


def least_armature(robot: Robot, trials: Trials, setup: Setup) -> float | None:
    """The least that, given to every joint with less, makes the setup stable: 0 if it is, None if no amount does."""
    failed = [failure.trial for failure in trials.failures(setup)]
    if not failed:
        return 0.0
    return _first_stable(trials, ARMATURES, lambda value: setup.changed(armature_floor(robot, setup, value)), failed)


def armature_floor(robot: Robot, setup: Setup, value: float) -> Change:
    lacking = np.flatnonzero(~robot.mask("free") & (setup.joint_armature < value))
    return {"joint_armature": dict.fromkeys(lacking.tolist(), value)}


def _first_stable(
    trials: Trials,
    values: Sequence[float],
    make: Callable[[float], Setup],
    suspects: Sequence[Trial],
    screen: int | None = 2,
) -> float | None:
    """Bisect with a few trials that are known to fail, then confirm with all, and go on from there if one fails."""
    low = 0
    while True:
        some = suspects[:screen]
        low = bisect.bisect_left(values, True, lo=low, key=lambda value: not trials.failures(make(value), some))  # noqa: B023
        if low == len(values):
            return None
        # A fall is chaotic, and may pass by luck at one value among others that fail.
        for index in range(low, min(low + _IN_A_ROW, len(values))):
            if failures := trials.failures(make(values[index])):
                low, suspects = index + 1, [failure.trial for failure in failures]
                break
        else:
            return values[low]
