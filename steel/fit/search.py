"""Bounded least squares over the windows, by Levenberg-Marquardt steps.

A window's start is measured with noise, so it is fitted too, within its standard error. Each start belongs to one
window, and is eliminated there by a Schur complement. The residuals come from runs that are extrapolated to a step of
zero. The Jacobian only sets the direction and the weights, so plain runs at the coarse step do for it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import lsq_linear

from steel.fit.parameters import Key, Ranges
from steel.fit.plant import HELD
from steel.fit.simulator import Simulator

RESOLUTION = 3e-3  # of a finite-difference Jacobian, relative to its columns
_DIFFERENCE = 0.01
_WEAK = 0.15
_ITERATIONS = 40


class Point(NamedTuple):
    """The parameters, the shift of each start in standard errors, and the residuals there."""

    x: np.ndarray
    shifts: np.ndarray
    residuals: np.ndarray

    def cost(self, weights: np.ndarray) -> float:
        return float(((self.residuals * weights) ** 2).sum() + (self.shifts[weights.any(axis=(1, 2))] ** 2).sum())


class Jacobian(NamedTuple):
    """Window × bin × joint × the parameters, and the same for the shifts."""

    x: np.ndarray
    shifts: np.ndarray


class Normal(NamedTuple):
    """Each window's normal equations without its start, whose step is −(`own` + `coupling`·the parameters' step)."""

    matrix: np.ndarray
    gradient: np.ndarray
    own: np.ndarray
    coupling: np.ndarray


@dataclass(frozen=True)
class Problem:
    """`fixed` has every parameter's value, and `keys` names those that vary."""

    simulator: Simulator
    fixed: dict[Key, float]
    keys: Sequence[Key]
    ranges: Ranges
    step: float
    exact: bool = True
    tick: Callable[[], None] = field(default=lambda: None)

    def values(self, x: np.ndarray) -> dict[Key, Any]:
        """`x` has the parameters last."""
        return self.fixed | {key: x[..., k] for k, key in enumerate(self.keys)}

    def starts(self, shifts: np.ndarray) -> np.ndarray:
        return self.simulator.windows.state + self.simulator.windows.spread * shifts

    def point(self, x: np.ndarray, shifts: np.ndarray | None = None) -> Point:
        shifts = np.zeros_like(self.simulator.windows.state) if shifts is None else shifts
        found = self.simulator.residuals(self.values(x), self.starts(shifts)[None], self.step, exact=self.exact)
        return Point(x, shifts, found[0])

    def size(self, x: np.ndarray) -> np.ndarray:
        return np.maximum(np.abs(x), self.ranges.scale)

    def plain(self, x: np.ndarray, starts: np.ndarray, **more: Any) -> np.ndarray:
        """The residuals of runs at the coarse step, for rows of parameters or of starts, with the rows last."""
        values = self.values(x[..., None, :]) | {("", name): value for name, value in more.items()}
        return np.moveaxis(self.simulator.residuals(values, starts.reshape(-1, *starts.shape[-2:]), self.step), 0, -1)

    def jacobian(self, at: Point) -> Jacobian:
        """By forward differences of 1%."""
        spread, starts, change = self.simulator.windows.spread, self.starts(at.shifts), _DIFFERENCE * self.size(at.x)
        change = np.where(at.x + change <= self.ranges.high, change, -change)
        base, others = np.split(self.plain(at.x + np.vstack([0 * change, np.diag(change)]), starts), [1], axis=-1)
        # A start moves by its standard error, but by enough to stand above rounding.
        nudge = np.maximum(spread, np.repeat([1e-4, 1e-3], starts.shape[1] // 2))
        nudged = self.plain(at.x, starts + nudge * np.eye(starts.shape[1])[:, None])
        self.tick()
        return Jacobian((others - base) / change, (nudged - base) * (spread / nudge)[:, None, None])

    def sharpened(self, at: Point, jacobian: Jacobian, weights: np.ndarray) -> Jacobian:
        """The Jacobian with its weakest directions measured by central differences along themselves, until they hold.

        Where parameters cancel, the errors of their separate columns do not, and would pass for information.
        """
        before = np.full(len(at.x), np.inf)
        for _ in range(8):
            matrix = normal_equations(at, jacobian, weights).matrix.sum(0)
            norm = np.sqrt(np.abs(np.diag(matrix))) + 1e-3 / self.size(at.x)
            strength, vectors = np.linalg.eigh(matrix / np.outer(norm, norm))
            weak, now = vectors[:, strength < _WEAK**2].T, np.maximum(strength, RESOLUTION**2 / 10)
            if not weak.size or (now > 0.8 * before).all():
                break
            before = now
            directions = weak / norm
            lengths = _DIFFERENCE / np.abs(directions / self.size(at.x)).max(axis=1)
            change = directions * lengths[:, None]
            middle = np.clip(at.x, self.ranges.low + np.abs(change), self.ranges.high - np.abs(change))
            ends = np.maximum(np.vstack([middle + change, middle - change]), self.ranges.low)
            slopes = np.subtract(*np.split(self.plain(ends, self.starts(at.shifts)), 2, axis=-1)) / (2 * lengths)
            jacobian = jacobian._replace(x=jacobian.x + (slopes - jacobian.x @ directions.T) @ (weak * norm))
        return jacobian

    def weights(self, residuals: np.ndarray, used: np.ndarray | None = None) -> np.ndarray:
        """Window × 1 × joint: one over the residuals' long-run deviation, and less for a window far out of line.

        Residuals that are smooth count as fewer. So an error of the model cannot hide in the starts.
        """
        windows = self.simulator.windows
        counted = ((windows.modes != HELD) & (True if used is None else used[:, None]))[:, None]
        root = np.sqrt(windows.filled)[..., None]
        edges = np.linspace(0, windows.bins, min(4, windows.bins), endpoint=False).astype(int)
        sums, counts = (np.add.reduceat(a, edges, axis=1) for a in (residuals * root, root**2))
        blocks = (sums**2 / np.maximum(counts, 1)).sum(1) / (counts > 0).sum(1)
        power = np.maximum(blocks, (residuals**2).sum(1) / (root > 0).sum(1))
        own = [power[counted[:, 0, j], j] for j in range(power.shape[1])]
        usual = np.array([9 * np.quantile(p, 0.8) if p.size else 1.0 for p in own])
        variance = np.array([np.minimum(p, most).mean() if p.size else 1.0 for p, most in zip(own, usual, strict=True)])
        floor = np.maximum(windows.noise, 1e-6) ** 2
        excess = np.maximum(power / np.maximum(usual, 9 * floor), 1.0)
        return counted / np.sqrt(np.maximum(variance, floor) * excess)[:, None]


def normal_equations(at: Point, jacobian: Jacobian, weights: np.ndarray) -> Normal:
    count = len(at.residuals)
    r = (at.residuals * weights).reshape(count, -1, 1)
    j, s = ((part * weights[..., None]).reshape(count, r.shape[1], -1) for part in jacobian)
    cross = s.mT @ j
    both = np.concatenate([s.mT @ r + at.shifts[..., None], cross], axis=2)
    solved = np.linalg.solve(s.mT @ s + np.eye(s.shape[2]), both)
    own, coupling = solved[..., :1], solved[..., 1:]
    return Normal(j.mT @ j - cross.mT @ coupling, (j.mT @ r - cross.mT @ own)[..., 0], own[..., 0], coupling)


def bounded_step(normal: Normal, x: np.ndarray, ranges: Ranges, damping: float = 0.0) -> np.ndarray:
    """Damped so that it leaves alone what the Jacobian does not resolve. An inertia at most falls to a quarter."""
    matrix, size = normal.matrix.sum(0), np.maximum(np.abs(x), ranges.scale)
    matrix = matrix * np.outer(size, size)
    root = cholesky(matrix + np.diag((damping + RESOLUTION**2) * np.abs(np.diag(matrix)) + 1.0))
    wanted = -solve_triangular(root, normal.gradient.sum(0) * size, trans="T")
    low = np.maximum(ranges.low, np.where(x > ranges.scale / 2, x / 4, -np.inf))
    found = lsq_linear(root, wanted, ((low - x) / size, (ranges.high - x) / size), method="bvls")
    return np.clip(x + found.x * size, ranges.low, ranges.high) - x


def predict(
    problem: Problem, at: Point, jacobian: Jacobian, weights: np.ndarray, damping: float = 0.0
) -> tuple[Point, Normal]:
    """Where one step leads, with the residuals that the Jacobian expects there."""
    normal = normal_equations(at, jacobian, weights)
    step = bounded_step(normal, at.x, problem.ranges, damping)
    moves = -(normal.own + normal.coupling @ step) / (1 + damping) * weights.any(axis=2)
    change = jacobian.x @ step + (jacobian.shifts @ moves[:, None, :, None])[..., 0]
    return Point(at.x + step, at.shifts + moves, at.residuals + change), normal


class Solution(NamedTuple):
    point: Point
    jacobian: Jacobian
    converged: bool


def descend(problem: Problem, at: Point, jacobian: Jacobian | None = None, used: np.ndarray | None = None) -> Solution:
    """Fit the `used` windows. A Jacobian serves for as long as its steps do what it predicts.

    Dry friction makes the cost rough on the scale of the finite differences. So a step within that scale, or within a
    fraction of a standard error, is the last one unless it gains much, and it stands even if the cost does not fall.
    """
    fresh, damping = jacobian is None, 0.0
    jacobian = jacobian or problem.jacobian(at)
    for _ in range(_ITERATIONS):
        weights = problem.weights(at.residuals, used)
        hope, normal = predict(problem, at, jacobian, weights, damping)
        step = hope.x - at.x
        length = np.abs(step / problem.size(at.x)).max()
        linear = length < _DIFFERENCE and damping < 1
        if linear and used is not None:
            return Solution(hope, jacobian, True)
        trial, cost = problem.point(hope.x, hope.shifts), at.cost(weights)
        hoped, gained = cost - hope.cost(weights), cost - trial.cost(weights)
        if linear and gained < 0.1 * cost:
            return Solution(trial if gained > 0 else hope, jacobian, True)
        at = trial if gained > 0 else at
        if (step @ normal.matrix.sum(0) @ step < 0.05 and gained < 0.02 * cost) or (fresh and damping > 10):
            return Solution(at, jacobian, True)
        if gained > 0.25 * hoped:
            damping = damping / 10
        elif fresh:
            damping = max(10 * damping, 0.01)
        fresh = fresh and not gained > 0
        if not fresh and (length > 0.1 or not gained > 0.25 * hoped):
            jacobian, fresh = problem.jacobian(at), True
    return Solution(at, jacobian, False)
