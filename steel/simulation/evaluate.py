"""Evaluate a formula with NumPy, for one run or for a batch. view/js/evaluate.js does the same in a page.

Every intermediate value is a float64 array of shape (copies, frames), where either length may be 1.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from steel.simulation.expression import CONTROL, FUNCTIONS, Expr

Runs = Mapping[str, np.ndarray]


def evaluate(expr: Expr, values: Mapping[str, Any], run: Runs | None = None) -> Any:
    """The formula's value for one run (arrays with frames first): a float, or an array with an entry a frame."""
    row = evaluate_batch(expr.json(), values, run and {name: array[None] for name, array in run.items()})[0]
    return float(row[0]) if len(row) == 1 else row


def evaluate_batch(steps: list[list[Any]], values: Mapping[str, Any], runs: Runs | None = None) -> np.ndarray:
    """The value of `Expr.json()` where a parameter may have a value a copy, and the runs have copies first."""
    done: list[np.ndarray] = []
    with np.errstate(all="ignore"):
        for op, places, *data in steps:
            done.append(np.asarray(_step(op, [done[i] for i in places], data, values, runs or {}), float))
    return done[-1]


def _step(op: str, args: list[np.ndarray], data: list[Any], values: Mapping[str, Any], runs: Runs) -> Any:
    if op in FUNCTIONS:
        return getattr(np, op)(*args)
    if op in OVER_TIME:
        return OVER_TIME[op](*np.broadcast_arrays(_column(runs, "t", np.zeros((1, 1))), *args))
    match op:
        case "number":
            return [[float(data[0])]]
        case "slider":
            return np.reshape(values[data[0]], (-1, 1))
        case "choice":
            name, choices, numbers = data
            return [[numbers[choices.index(value)]] for value in np.asarray(values[name], object).reshape(-1)]
        case "table":
            return np.asarray(data[0])[np.clip(np.round(args[0]), 0, len(data[0]) - 1).astype(int)]
        case "where":
            return np.where(args[0] != 0, args[1], args[2])
        case "output":
            return _column(runs, data[0], args[0])
        case "total":
            return _array(runs, data[0]).sum(axis=2, dtype=float)
        case "earliest":
            return np.fmin.reduce(_array(runs, data[0]), axis=1, keepdims=True)
        case "python":
            return _array(runs, data[0])
    if op in CONTROL:
        raise ValueError("A part of a controller has a value only where a plot or a readout of the experiment uses it.")
    raise ValueError(f"A formula cannot use {op!r} here.")


def _array(runs: Runs, name: str) -> np.ndarray:
    if name not in runs:
        raise ValueError(f"This formula reads {name!r} from a run, but only parameters are known where it is used.")
    return runs[name]


def _column(runs: Runs, name: str, index: np.ndarray) -> np.ndarray:
    array = _array(runs, name)
    array = array.reshape(*array.shape[:2], -1)
    if not np.all((-array.shape[2] <= index) & (index < array.shape[2])):
        raise ValueError(f"A signal reads entry {index.flat[0]:g} of {name}, which has {array.shape[2]} a frame.")
    if index.size == 1:  # as it nearly always is, and a gather takes ten times as long
        return array[:, :, int(index.item())].astype(float)
    return np.take_along_axis(array, index.astype(int)[:, :, None], axis=2)[:, :, 0].astype(float)


def _pick(x: np.ndarray, frame: np.ndarray) -> np.ndarray:
    return np.take_along_axis(x, np.clip(frame, 0, x.shape[1] - 1), axis=1)


def _mean(t: np.ndarray, x: np.ndarray) -> np.ndarray:
    return np.nansum(x, axis=1, keepdims=True) / (~np.isnan(x)).sum(axis=1, keepdims=True)


def _at(t: np.ndarray, x: np.ndarray, time: np.ndarray) -> np.ndarray:
    time = np.clip(time[:, :1], t[:, :1], t[:, -1:])
    frame = (t <= time).sum(axis=1, keepdims=True) - 1
    t0, t1, x0, x1 = _pick(t, frame), _pick(t, frame + 1), _pick(x, frame), _pick(x, frame + 1)
    return np.where(time == t0, x0, x0 + (x1 - x0) * (time - t0) / (t1 - t0))


def _crossings(t: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Where the line from each frame to the next meets zero."""
    return t[:, :-1] + np.diff(t) * x[:, :-1] / (x[:, :-1] - x[:, 1:])


def _rises(t: np.ndarray, x: np.ndarray) -> np.ndarray:
    return np.where((x[:, :-1] < 0) & (x[:, 1:] >= 0), _crossings(t, x), np.nan)


def _first_rise(t: np.ndarray, x: np.ndarray) -> np.ndarray:
    return np.where(x[:, :1] >= 0, t[:, :1], np.fmin.reduce(_rises(t, x), axis=1, keepdims=True))


def _period(t: np.ndarray, x: np.ndarray) -> np.ndarray:
    times = np.fmin(_rises(t, x), _rises(t, -x))
    span = np.fmax.reduce(times, axis=1, keepdims=True) - np.fmin.reduce(times, axis=1, keepdims=True)
    return 2 * span / ((~np.isnan(times)).sum(axis=1, keepdims=True) - 1)


def _settled(t: np.ndarray, x: np.ndarray) -> np.ndarray:
    """When x falls to zero or below for the last time."""
    frame = np.where(x <= 0, -1, np.arange(x.shape[1])).max(axis=1, keepdims=True)
    time = np.where(frame < 0, t[:, :1], _pick(_crossings(t, x), frame))
    return np.where(frame == x.shape[1] - 1, np.nan, time)


def _integral(t: np.ndarray, x: np.ndarray) -> np.ndarray:
    return np.pad(np.cumsum(np.diff(t) * (x[:, 1:] + x[:, :-1]) / 2, axis=1), ((0, 0), (1, 0)))


OVER_TIME: dict[str, Callable[..., np.ndarray]] = {
    "series": lambda t, x: x,
    "first": lambda t, x: x[:, :1],
    "last": lambda t, x: x[:, -1:],
    "max": lambda t, x: np.fmax.reduce(x, axis=1, keepdims=True),
    "min": lambda t, x: np.fmin.reduce(x, axis=1, keepdims=True),
    "mean": _mean,
    "at": _at,
    "rise": _first_rise,
    "period": _period,
    "settled": _settled,
    "integral": _integral,
}
