"""Errors on data that the fit did not see. Every window here starts from its measured state, with no shift."""

import numpy as np

from steel.fit.guess import coarse_step
from steel.fit.parameters import Key
from steel.fit.search import Problem, Solution, descend
from steel.fit.simulator import Simulator

_FOLDS = 4


def replay(simulator: Simulator, values: dict[Key, float], step: float) -> np.ndarray:
    step = min(step, coarse_step(simulator, values, simulator.probe(values)[0]))
    return simulator.errors(values, simulator.windows.state[None], step, exact=True)[0]


def folds_of(log: np.ndarray) -> np.ndarray:
    """For each window its fold: its log if there are several, or else a quarter of the one log."""
    logs = np.unique(log, return_inverse=True)[1]
    return logs % (2 * _FOLDS) if logs.max() else np.arange(len(log)) * min(_FOLDS, len(log)) // len(log)


def cross_validate(problem: Problem, solution: Solution) -> np.ndarray:
    """The errors of each fold under the values that are fitted to the other folds."""
    windows = problem.simulator.windows
    folds = folds_of(windows.log)
    x = np.empty((len(windows), len(problem.keys)))
    for fold in np.unique(folds):
        x[folds == fold] = descend(problem, solution.point, solution.jacobian, folds != fold).point.x
        problem.tick()
    return problem.simulator.errors(problem.values(x[None]), windows.state[None], problem.step, exact=True)[0]
