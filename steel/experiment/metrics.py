"""What an experiment shows: plots, readouts, suggestions and its map.

Wherever these take a formula, a list gives each variant its own (None leaves a variant out), and a plain function of
the trajectory may stand in for a measured one.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from itertools import chain
from typing import Any

import numpy as np

from steel import signals
from steel.experiment.parameters import Slider, check_cells
from steel.simulation.expression import Expr, apply, formula


def metric(value: Any) -> Expr:
    return signals.python(value) if callable(value) else formula(value)


def _each(value: Any, count: int, owner: str) -> list[Expr | None]:
    """A formula, or None, for each variant."""
    if not isinstance(value, list | tuple | np.ndarray):
        return [None if value is None else metric(value)] * count
    if len(value) != count:
        raise ValueError(f"{owner!r} lists {len(value)} formulas for {count} variants. A dict names several curves.")
    return [None if item is None else metric(item) for item in value]


def _named(value: Any) -> Mapping[str, Any]:
    return value if isinstance(value, Mapping) else {} if value is None else {"": value}


def _span(span: Sequence[float] | None, owner: str) -> list[float] | None:
    if span is None:
        return None
    if len(span) != 2 or not -math.inf < span[0] < span[1] < math.inf:
        raise ValueError(f"A range of {owner!r} must be two finite numbers, the lower first, not {span!r}.")
    return [float(span[0]), float(span[1])]


@dataclass(eq=False)
class Plot:
    """Curves against time: `value` as measured, and `theory` dashed. A dict names several curves of either kind.

    `band` shades between two formulas ``(low, high)``, `range` fixes the vertical axis, and `log` makes it
    logarithmic.
    """

    title: str
    value: Any
    _: KW_ONLY
    unit: str = ""
    theory: Any = None
    band: tuple[Any, Any] | None = None
    band_label: str = ""
    range: tuple[float, float] | None = None
    log: bool = False

    def describe(self, variants: Sequence[str]) -> dict[str, Any]:
        """The plot's part of `Experiment.spec`, with its formulas not yet JSON."""
        count, names, curves = len(variants), list(_named(self.value)), []
        for theory, source in ((False, self.value), (True, self.theory)):
            for name, value in _named(source).items():
                for i, expr in enumerate(_each(value, count, self.title)):
                    if expr is None:
                        continue
                    measured = name in names
                    words = [variants[i] * (count > 1), name, "theory" * (theory and (measured or not name))]
                    curve = {"label": ", ".join(filter(None, words)) or "measured", "name": name, "variant": i}
                    colour = i + count * (names.index(name) if measured else 0)
                    curves.append({**curve, "colour": colour, "value": apply("series", expr), "theory": theory})
        lows, highs = (_each(edge, count, self.title) for edge in self.band or (None, None))
        bands = [
            {"label": self.band_label, "variant": i, "low": apply("series", low), "high": apply("series", high)}
            for i, (low, high) in enumerate(zip(lows, highs, strict=True))
            if low is not None and high is not None
        ]
        axis = {"unit": self.unit, "range": _span(self.range, self.title), "log": bool(self.log)}
        if self.log and self.range and self.range[0] <= 0:
            raise ValueError(f"{self.title!r} is logarithmic, so its range must be above zero, not {self.range!r}.")
        return {"title": self.title, **axis, "curves": curves, "bands": bands}


@dataclass(eq=False)
class Readout:
    """One number for each variant, beside what `theory` predicts.

    `blank` is the word for NaN, such as "never". Where NaN can mean several things, give a dict of words and
    conditions, ``{"cannot lift": effort < load, "still rising": True}``: the first that holds is shown. What was
    measured on a run that diverged reads "diverged", unless its formula uses `s.diverged` or `s.diverged_at`.
    """

    label: str
    value: Any
    _: KW_ONLY
    unit: str = ""
    theory: Any = None
    blank: str | Mapping[str, Any] = "–"

    def describe(self, variants: Sequence[str]) -> list[dict[str, Any]]:
        values, theories = (_each(x, len(variants), self.label) for x in (self.value, self.theory))
        blank, cases = (self.blank, {}) if isinstance(self.blank, str) else ("–", self.blank)
        conditions = {word: _each(condition, len(variants), self.label) for word, condition in cases.items()}
        if any(expr is not None and expr.is_signal() for expr in chain(values, theories, *conditions.values())):
            raise ValueError(f"The readout {self.label!r} needs one number: reduce its signal with s.max or the like.")
        return [
            {
                "label": self.label,
                "unit": self.unit,
                "blank": blank,
                "outcomes": [
                    {"word": word, "when": when[i]} for word, when in conditions.items() if when[i] is not None
                ],
                "needs_whole_run": bool(value.outputs()) and "diverged_at" not in value.outputs(),
                "variant": i,
                "value": value,
                "theory": theory,
            }
            for i, (value, theory) in enumerate(zip(values, theories, strict=True))
            if value is not None
        ]


class Try:
    """A suggestion, shown as a button. It sets these parameters, and returns the others to their defaults."""

    def __init__(self, label: str, /, **values: Any) -> None:
        self.label, self.values = label, values


@dataclass(eq=False)
class Map:
    """One number, `value`, measured on one variant over a grid of two sliders, with the theory's `boundary` on top.

    A boundary is a comparison of parameters (``h * omega < 2``), drawn where its two sides are equal; a dict names
    several. Cells whose run diverged, or whose value is NaN, are left blank, and `blank` says what NaN means. `fixed`
    holds other parameters away from their defaults. `log` and `range` set the colour scale. `cells` are the
    columns and rows, at most 16,777,216 in all.
    """

    x: Slider
    y: Slider
    value: Any
    _: KW_ONLY
    label: str = ""
    unit: str = ""
    boundary: Any = None
    blank: str = "no value"
    variant: int | str = 0
    cells: tuple[int, int] = (24, 24)
    x_range: tuple[float, float] | None = None
    y_range: tuple[float, float] | None = None
    fixed: Mapping[str, Any] = field(default_factory=dict)
    log: bool = False
    range: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        if not (isinstance(self.x, Slider) and isinstance(self.y, Slider)) or self.x is self.y:
            raise ValueError("A map's axes are two different sliders.")
        for span in (self.x_range, self.y_range, self.range):
            _span(span, "map")
        if not (len(self.cells) == 2 and all(isinstance(n, int | np.integer) and n > 0 for n in self.cells)):
            raise ValueError(f"A map's cells are two whole numbers from 1 up, not {self.cells!r}.")
        check_cells(self.cells)
        self.value = metric(self.value)

    def axes(self) -> dict[str, np.ndarray]:
        return {
            self.x.name: self.x.grid(self.cells[0], self.x_range),
            self.y.name: self.y.grid(self.cells[1], self.y_range),
        }
