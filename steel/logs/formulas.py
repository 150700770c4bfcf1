"""A log's columns as formulas, which a plot can draw and an input can follow, in Python and in a page."""

import numpy as np

from steel.simulation.expression import Expr, apply, formula

_GAP = 1e30  # JSON has no NaN


def table(values: np.ndarray, row: Expr) -> Expr:
    """The value in the nearest row, to six digits."""
    return Expr("table", formula(row), data=([float(f"{x:.6g}") for x in values],))


def on_grid(time: np.ndarray, values: np.ndarray, grid: np.ndarray, gap: float) -> np.ndarray:
    """Interpolated, and NaN past the end and between rows that are more than `gap` apart."""
    after = np.searchsorted(time, grid - 1e-9).clip(1, len(time) - 1)
    known = (grid <= time[-1] + 1e-9) & ((time[after] - time[after - 1] <= gap) | (time[after] - grid < 1e-9))
    return np.where(known, np.interp(grid, time, values), np.nan)


def interpolated(values: np.ndarray, spacing: float, time: Expr) -> Expr:
    """Between `values` that are `spacing` apart. It is NaN where they are, and past their end."""
    rows, place = np.append(np.nan_to_num(values, nan=_GAP), _GAP), time / spacing
    row = apply("floor", place + 1e-3)
    share = place - row
    value = table(rows, row)
    value = apply("where", share > 1e-3, value + share * (table(rows, row + 1) - value), value)
    return apply("where", abs(value) < _GAP * 1e-6, value, np.nan)


def held_means(time: np.ndarray, values: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """The mean from each point of a grid to the next, of values that each hold until the next."""
    edges = np.concatenate([[min(time[0], grid[0]) - 1], time[1:], [max(time[-1], grid[-1]) + 1]])
    return np.diff(np.interp(grid, edges, np.append(0, np.cumsum(values * np.diff(edges))))) / np.diff(grid)


def held(values: np.ndarray, spacing: float, time: Expr, step: float = 1e-9) -> Expr:
    """The mean over a `step` about the time, of `values` that each hold for `spacing`."""
    place = (time + step / 2) / spacing
    row = apply("floor", place)
    before = table(values, row - 1)
    return before + apply("minimum", (place - row) * (spacing / step), 1) * (table(values, row) - before)
