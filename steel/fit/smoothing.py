"""The state at a window's start, from noisy samples: local cubic fits, with the error that each is left with."""

import itertools
from typing import NamedTuple

import numpy as np

_HALF_WIDTHS = (2, 4, 8, 16, 32, 64)  # in samples


class Estimate(NamedTuple):
    value: np.ndarray
    variance: np.ndarray


def noise_level(samples: np.ndarray) -> float:
    """The standard deviation of white noise, from fourth differences, and no less than that of the encoder's step."""
    part = samples[:100_000]
    steps = np.abs(np.diff(part))
    if len(part) < 5 or not steps.any():
        return 0.0
    rough = np.sort(np.diff(part, 4) ** 2)
    trimmed = rough[: max(round(0.95 * len(rough)), 1)].mean() / 0.759  # which makes up for a Gaussian's tails
    return float(np.sqrt(max(trimmed / 70, steps[steps > 0].min() ** 2 / 12)))


class Smoother:
    """Fits about the times `at`, each within its own stretch of rows, from `first` to before `last`."""

    def __init__(self, time: np.ndarray, at: np.ndarray, first: np.ndarray, last: np.ndarray) -> None:
        self._fits = []  # for each width: the rows, and the weights that give the value and its two derivatives
        for half in _HALF_WIDTHS:
            count = np.minimum(2 * half + 1, last - first)
            start = np.clip(np.searchsorted(time, at) - half, first, last - count)
            used = np.arange(2 * half + 1) < count[:, None]
            rows = np.minimum(start[:, None] + np.arange(2 * half + 1), last[:, None] - 1)
            offset = time[rows] - at[:, None]
            span = np.abs(offset).max(axis=1)[:, None, None]
            weights = np.linalg.pinv((offset[:, :, None] / span) ** np.arange(4) * used[:, :, None])[:, :3]
            self._fits.append((rows, weights * np.array([1, 1, 2])[:, None] / span ** np.arange(3)[:, None]))

    def estimate(self, samples: np.ndarray, noise: float, order: int) -> Estimate:
        """A derivative at the width where its noise and its bias are least together.

        The bias is what the estimate differs by from that at half the width, beyond their noise. Where that is far
        more, as beside a step, the narrower one stays.
        """
        found: list[Estimate] = []
        for rows, weights in self._fits:
            found.append(
                Estimate((weights[:, order] * samples[rows]).sum(1), noise**2 * (weights[:, order] ** 2).sum(1))
            )
        best, least, bias, smooth = found[0], np.median(found[0].variance), 0.0, np.ones(len(found[0].value), bool)
        for narrow, wide in itertools.pairwise(found):
            change = (wide.value - narrow.value) ** 2
            smooth &= change <= 9 * (narrow.variance + bias)
            bias = max(bias, change.mean() - (narrow.variance - wide.variance).mean())
            if (error := np.median(wide.variance) + bias) < least:
                least, best = error, Estimate(*np.where(smooth, (wide.value, wide.variance + bias), best))
        return best

    def state(self, position: np.ndarray, velocity: np.ndarray | None) -> tuple[Estimate, Estimate]:
        noise = noise_level(position)
        q, qd = (self.estimate(position, noise, order) for order in range(2))
        return q, qd if velocity is None else _blend(qd, self.estimate(velocity, noise_level(velocity), 0))


def _blend(derived: Estimate, logged: Estimate) -> Estimate:
    """The velocity from the positions and the logged one. Where they disagree, the logged one is taken to be wrong."""
    excess = np.mean((derived.value - logged.value) ** 2 - derived.variance - logged.variance)
    variance = logged.variance + max(excess, 0.0) + 1e-30
    share = derived.variance / (derived.variance + variance)
    return Estimate(derived.value + share * (logged.value - derived.value), share * variance)
