"""Sweeps of the step and of armature, for the last value at which every trial passes."""

import bisect
from collections.abc import Callable, Sequence

import numpy as np

from steel.check.analysis.settings import LARGEST_STEP, SMALLEST_STEP
from steel.check.analysis.setup import Change, Setup
from steel.check.analysis.trials import Trial, Trials
from steel.check.reading.robot import CheckedRobot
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
    return _first_stable(trials, [*longer, setup.dt], lambda dt: setup.changed({"dt": dt}), [])


def least_armature(robot: CheckedRobot, trials: Trials, setup: Setup) -> float | None:
    """The least that, given to every joint with less, makes the setup stable: 0 if it is, None if no amount does."""
    failed = [failure.trial for failure in trials.failures(setup)]
    if not failed:
        return 0.0
    return _first_stable(trials, ARMATURES, lambda value: setup.changed(armature_floor(robot, setup, value)), failed)


def armature_floor(robot: CheckedRobot, setup: Setup, value: float) -> Change:
    lacking = np.flatnonzero(~robot.mask("free") & (setup.joint_armature < value))
    return {"joint_armature": dict.fromkeys(lacking.tolist(), value)}


def _first_stable(
    trials: Trials, values: Sequence[float], make: Callable[[float], Setup], suspects: list[Trial]
) -> float | None:
    """Bisect with the trials that are known to fail, then confirm with all, and go on from there if one fails."""

    def passes(value: float) -> bool:
        return not trials.failures(make(value), suspects[:2] or [t for t in trials.all if not t.contacts])

    low = 0
    while (low := bisect.bisect_left(values, True, lo=low, key=passes)) < len(values):
        # A fall is chaotic, and may pass by luck at one value among others that fail.
        for index in range(low, min(low + _IN_A_ROW, len(values))):
            if failure := trials.first_failure(make(values[index]), suspects[:2]):
                low, suspects = index + 1, list(dict.fromkeys([failure.trial, *suspects]))
                break
        else:
            return values[low]
    return None
