"""Each value's 95% interval, and which values the log does not determine.

Residuals are correlated within a window, and an error of the model lasts for several. So the interval is the widest
of three: the classical one, and jackknives that leave out a window or a block of windows at a time.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.stats import t as student

from steel.fit.parameters import Ranges
from steel.fit.search import RESOLUTION, Normal

_BLOCKS = 8
_MOST_GROUPS = 100


class Uncertainty(NamedTuple):
    """`confounded` are groups of parameters that only act together, and `pressed` those that a bound holds back."""

    half_width: np.ndarray
    unexcited: list[int]
    confounded: list[list[int]]
    pressed: list[int]


def _inverse(matrix: np.ndarray, size: np.ndarray) -> np.ndarray:
    """What the Jacobian does not resolve is taken as unknown: the inverse is huge in those directions."""
    norm = np.sqrt(np.abs(np.diag(matrix)) + 1e-8 / size**2)
    values, vectors = np.linalg.eigh(matrix / np.outer(norm, norm))
    lost = values < RESOLUTION**2
    inverse = (vectors[:, ~lost] / values[~lost]) @ vectors[:, ~lost].T
    blind = vectors[:, lost] @ vectors[:, lost].T
    involved = np.diag(blind) > (10 * RESOLUTION) ** 2
    return (inverse + 1e16 * blind * np.outer(involved, involved)) / np.outer(norm, norm)


def _jackknife(normal: Normal, groups: int, size: np.ndarray) -> np.ndarray:
    """The half-width from refitting without each group, by one linear step."""
    total, gradient = normal.matrix.sum(0), normal.gradient.sum(0)
    ridge = np.diag(RESOLUTION**2 * np.abs(np.diag(total)) / 10 + 1e-8 / size**2)
    steps = [
        np.linalg.solve(total - normal.matrix[own].sum(0) + ridge, gradient - normal.gradient[own].sum(0))
        for own in np.array_split(np.arange(len(normal.matrix)), groups)
    ]
    return student.ppf(0.975, groups - 1) * np.sqrt((groups - 1) * np.var(steps, axis=0))


def uncertainty(normal: Normal, x: np.ndarray, ranges: Ranges) -> Uncertainty:
    size, total, count = np.maximum(np.abs(x), ranges.scale), normal.matrix.sum(0), len(normal.matrix)
    covariance = _inverse(total, size)
    variance = np.abs(np.diag(covariance))
    jackknives = [_jackknife(normal, min(groups, count), size) for groups in (_BLOCKS, _MOST_GROUPS)]
    half_width = np.max([1.96 * np.sqrt(variance), *jackknives], axis=0)

    # A value is determined if its interval is within half of itself, or is small against the motion's efforts.
    allowed = 0.5 * np.maximum(np.abs(x), 0.1 * ranges.scale)
    vague = half_width > allowed
    alone = np.maximum(np.abs(np.diag(total)), 1e-300) ** -1
    shared = vague & (1.96 * np.sqrt(alone) < allowed) & (variance > 10 * alone)
    correlation = np.abs(covariance) / np.sqrt(np.outer(variance, variance))
    np.fill_diagonal(correlation, 0)
    informed = 1.96 * np.sqrt(alone) < allowed
    correlation *= informed
    links = shared[:, None] & (correlation >= np.maximum(0.9 * correlation.max(axis=1, keepdims=True), 1e-9))
    component = connected_components(links, directed=False)[1]
    groups = [np.flatnonzero(component == c).tolist() for c in np.unique(component[links.any(axis=1)])]
    grouped = {k for group in groups for k in group}
    unexcited = [int(k) for k in np.flatnonzero(vague) if k not in grouped]

    free = -np.linalg.solve(total + np.diag(RESOLUTION**2 * np.abs(np.diag(total)) + size**-2), normal.gradient.sum(0))
    beyond = ((x <= ranges.low) & (free < -half_width)) | ((x >= ranges.high) & (free > half_width))
    return Uncertainty(half_width, unexcited, groups, np.flatnonzero(beyond).tolist())
