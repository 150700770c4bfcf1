"""What a reader can change. A parameter is also a formula, which stands for its present value."""

import itertools
import math
import numbers
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from steel.simulation.expression import Expr, apply, formula

_declared = itertools.count()

MAX_CELLS = 2**24
MAX_AXES = 32


class Parameter(Expr):
    """What sliders and choices share. Controls appear in the order of their declaration."""

    default: Any

    def __init__(self, op: str, name: str, label: str | None, unit: str) -> None:
        if not (isinstance(name, str) and name.isidentifier()):
            raise ValueError(f"A parameter's name must be an identifier, not {name!r}; put other text in its label.")
        super().__init__(op, data=(name,), source=self)
        self.name, self.unit, self.order = name, unit, next(_declared)
        self.label = label or name.replace("_", " ").capitalize()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r}, default={self.default!r})"

    def check(self, value: Any) -> Any:
        """The value in its plain Python type, or a ValueError that names the parameter."""
        raise NotImplementedError

    def grid(self, count: int) -> np.ndarray:
        """The values that a sweep takes."""
        raise NotImplementedError

    def spec(self) -> dict[str, Any]:
        return {"name": self.name, "label": self.label, "default": self.default, "unit": self.unit}


class Slider(Parameter):
    """A number from `low` to `high`.

    A `log` slider may start at 0: its next value is `floor` (by default a ten-thousandth of `high`). `step` rounds the
    value, as for a count. `limit`, a formula of the other parameters, is marked on the track.
    """

    def __init__(
        self,
        name: str,
        default: float,
        low: float,
        high: float,
        *,
        unit: str = "",
        label: str | None = None,
        log: bool = False,
        floor: float | None = None,
        step: float | None = None,
        limit: Expr | float | None = None,
    ) -> None:
        super().__init__("slider", name, label, unit)
        self.default, self.low, self.high = self.check(default), self.check(low), self.check(high)
        self.log, self.step = bool(log), None if step is None else self.check(step)
        self.floor = self.low if low > 0 or not log else self.check(high / 1e4 if floor is None else floor)
        self.limit = limit
        if not (low <= default <= high and low < high):
            raise ValueError(f"Slider {name!r} needs low ≤ default ≤ high and low < high: {low}, {default}, {high}.")
        if log and (low < 0 or not 0 < self.floor < high):
            raise ValueError(f"Slider {name!r} is logarithmic, so it needs low ≥ 0 and a floor between 0 and high.")
        if self.step is not None and self.step <= 0:
            raise ValueError(f"Slider {name!r} needs a positive step, not {step}.")

    def check(self, value: Any) -> float:
        if not isinstance(value, numbers.Real) or not math.isfinite(value):
            raise ValueError(f"{self.name} must be a finite number, not {value!r}.")
        return float(value)

    def grid(self, count: int, span: Sequence[float] | None = None) -> np.ndarray:
        low, high = span or (self.floor, self.high)
        values = np.geomspace(low or self.floor, high, count) if self.log else np.linspace(low, high, count)
        return np.unique(np.round(values / self.step) * self.step) if self.step else values

    def spec(self) -> dict[str, Any]:
        limit = None if self.limit is None else formula(self.limit).json()
        scale = {"low": self.low, "high": self.high, "log": self.log, "floor": self.floor, "step": self.step}
        return {**super().spec(), "kind": "slider", **scale, "limit": limit}


class Choice(Parameter):
    """One of a few numbers, booleans or strings; by default the first. A mapping gives each value a label.

    A choice that a scene function takes as an argument is structural: a model is built for each of its values.
    """

    def __init__(
        self,
        name: str,
        values: Iterable[Any] | Mapping[Any, str],
        default: Any = None,
        *,
        unit: str = "",
        label: str | None = None,
    ) -> None:
        super().__init__("choice", name, label, unit)
        self.values = [value.item() if isinstance(value, np.generic) else value for value in values]
        plain = all(isinstance(v, str) or (isinstance(v, int | float) and math.isfinite(v)) for v in self.values)
        if not (self.values and plain and len(set(self.values)) == len(self.values)):
            raise ValueError(f"Choice {name!r} needs distinct finite numbers, booleans or strings, not {self.values}.")
        words = [("on" if v else "off") if isinstance(v, bool) else str(v) for v in self.values]
        self.labels = [str(text) for text in values.values()] if isinstance(values, Mapping) else words
        self.default = self.values[0] if default is None else self.check(default)

    def check(self, value: Any) -> Any:
        if not isinstance(value, str | numbers.Real | np.bool_) or value not in self.values:
            raise ValueError(f"{self.name} must be one of {self.values}, not {value!r}.")
        return self.values[self.values.index(value)]

    def grid(self, count: int) -> np.ndarray:
        return np.array(self.values, object if any(isinstance(v, str | bool) for v in self.values) else None)

    def coded(self, codes: Iterable[float]) -> Expr:
        """A formula that gives the code of the chosen value."""
        return Expr("choice", data=(self.name, self.values, [float(code) for code in codes]), source=self)

    def as_number(self) -> Expr:
        if any(isinstance(value, str) for value in self.values):
            raise TypeError(f"Choice {self.name!r} holds words: compare it with ==, or give each a number with pick().")
        return self.coded(self.values)

    def pick(self, cases: Mapping[Any, Expr | float]) -> Expr:
        """The number or formula that `cases` gives for the chosen value."""
        if set(cases) != set(self.values):
            raise ValueError(f"{self.name}.pick() needs a case for each of {self.values}, not {list(cases)}.")
        result = formula(cases[self.values[0]])
        for value in self.values[1:]:
            result = apply("where", self == value, cases[value], result)
        return result

    def __eq__(self, other: Any) -> Any:
        if isinstance(other, Expr):
            return apply("equal", self, other)
        chosen = self.check(other)
        return self.coded(value == chosen for value in self.values)

    def __ne__(self, other: Any) -> Any:
        return ~(self == other)

    __hash__ = object.__hash__

    def spec(self) -> dict[str, Any]:
        return {**super().spec(), "kind": "choice", "values": self.values, "labels": self.labels}


def check_cells(lengths: Sequence[int]) -> None:
    """Refuse a grid with axes of these lengths if it is too large. Call this before any axis is made."""
    if len(lengths) > MAX_AXES:
        raise ValueError(f"A sweep has at most {MAX_AXES} axes, and this one has {len(lengths)}.")
    if (count := math.prod(map(int, lengths))) > MAX_CELLS:
        size = f"{count:,}" if count < 10**18 else "over 10¹⁸"
        raise ValueError(f"A sweep or a map has at most {MAX_CELLS:,} cells, and this one has {size}.")
