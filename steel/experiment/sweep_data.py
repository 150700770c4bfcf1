"""The labelled arrays that a sweep returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from steel.experiment.parameters import Parameter, Slider
from steel.simulation.evaluate import evaluate_batch
from steel.simulation.expression import formula

_COMPARISONS = ("less", "less_equal", "greater", "greater_equal", "equal")


@dataclass(eq=False, repr=False)
class SweepData:
    """All of a `Sweep` that its plot depends on."""

    axes: dict[str, np.ndarray]
    data: dict[str, np.ndarray]
    diverged_at: np.ndarray
    units: dict[str, str]
    parameters: dict[str, Parameter]
    fixed: dict[str, Any] = field(default_factory=dict)
    variant: int = 0
    boundary: Any = None
    blank: str = "no value"
    log: bool = False
    range: tuple[float, float] | None = None

    def __repr__(self) -> str:
        shape = " × ".join(f"{len(values)} {name}" for name, values in self.axes.items())
        return f"Sweep({shape}: {', '.join(self.data)}; {self.diverged.sum()} diverged)"

    def __getitem__(self, label: str) -> np.ndarray:
        return self.data[label]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.values, dtype, copy=copy)

    @property
    def values(self) -> np.ndarray:
        """The first measurement."""
        return next(iter(self.data.values()))

    @property
    def diverged(self) -> np.ndarray:
        return ~np.isnan(self.diverged_at)

    def blank_label(self, label: str) -> str:
        """What a measurement's blank cells are: runs that diverged, runs that gave NaN, or both."""
        diverged = self.diverged[np.isnan(self.data[label])]
        words = [self.blank] * (not diverged.all()) + ["diverged"] * bool(diverged.any())
        return " or ".join(dict.fromkeys(words)) or self.blank

    def sel(self, label: str | None = None, /, **point: Any) -> Any:
        """A measurement at the grid values nearest to those given; other axes are kept."""
        index: dict[str, Any] = dict.fromkeys(self.axes, slice(None))
        for name, value in point.items():
            if name not in self.axes:
                raise ValueError(f"{name!r} was not swept. These were: {', '.join(self.axes)}.")
            axis, value = self.axes[name], self.parameters[name].check(value)
            index[name] = list(axis).index(value) if axis.dtype == object else np.abs(axis - value).argmin()
        return (self.values if label is None else self.data[label])[tuple(index.values())]

    def is_log(self, name: str) -> bool:
        parameter = self.parameters[name]
        return isinstance(parameter, Slider) and parameter.log and bool(self.axes[name].min() > 0)

    def _gaps(self) -> dict[str, Any]:
        """For each boundary, a formula that is zero on it."""
        gaps = {}
        for label, rule in (self.boundary if isinstance(self.boundary, Mapping) else {"theory": self.boundary}).items():
            rule = formula(rule)
            gap = rule.args[0] - rule.args[1] if rule.op in _COMPARISONS else rule
            gaps[label] = gap - 0.5 if rule.op.startswith("logical") else gap
        return gaps

    def boundaries(self) -> dict[str, list[np.ndarray]]:
        """Each of the theory's boundaries on a grid of two sliders, as polylines of (x, y)."""
        if self.boundary is None or [axis.dtype for axis in self.axes.values()] != [float, float]:
            return {}
        from contourpy import contour_generator

        spaces = {name: np.geomspace if self.is_log(name) else np.linspace for name in self.axes}
        x, y = np.meshgrid(*(spaces[name](axis.min(), axis.max(), 160) for name, axis in self.axes.items()))
        values = self.fixed | dict(zip(self.axes, (x, y), strict=True))
        lines = {}
        for label, gap in self._gaps().items():
            z = np.broadcast_to(evaluate_batch(gap.json(), values), (x.size, 1)).reshape(x.shape)
            lines[label] = [np.asarray(line) for line in contour_generator(x, y, np.ma.masked_invalid(z)).lines(0.0)]
        return lines

    def spec(self) -> dict[str, Any]:
        """A map of two sliders as JSON, for a page."""
        if [axis.dtype for axis in self.axes.values()] != [float, float]:
            raise ValueError(f"A map has two sliders, and this sweep has: {', '.join(self.axes)}.")
        x, y = ({"name": name, "values": axis.tolist(), "log": self.is_log(name)} for name, axis in self.axes.items())
        label, boundaries = next(iter(self.data)), self.boundaries()
        return {
            "x": x,
            "y": y,
            "z": _rounded(self.values.T),
            "label": label,
            "unit": self.units[label],
            "blank": self.blank_label(label),
            "log": self.log,
            "range": self.range and list(self.range),
            "boundary": [_rounded(line) for lines in boundaries.values() for line in lines],
            "boundary_label": "; ".join(boundaries),
            "boundaries": [
                {"label": name, "lines": list(map(_rounded, lines)), "gap": self._gaps()[name].json()}
                for name, lines in boundaries.items()
            ],
            "fixed": self.fixed,
            "variant": self.variant,
        }


def _rounded(rows: np.ndarray) -> list[list[float | None]]:
    return [[float(f"{number:.5g}") if np.isfinite(number) else None for number in row] for row in rows]
