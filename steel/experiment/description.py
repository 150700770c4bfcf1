"""The one description that sliders, maps, figures, replays and tests all read."""

import dataclasses
import functools
import itertools
import math
import numbers
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import newton
import numpy as np

from steel.experiment.metrics import Map, Plot, Readout, Try
from steel.experiment.parameters import Choice, Parameter, Slider
from steel.experiment.plan import Plan
from steel.experiment.probes import probe_rows, probed
from steel.experiment.variant import Variant
from steel.simulation.compiled import SENSORS
from steel.simulation.expression import Expr
from steel.simulation.timing import frame_count
from steel.solver.validate import time_step


class Description:
    """All of an `Experiment` that running it and sweeping it depend on."""

    def __init__(
        self,
        name: str,
        variants: Any,
        *,
        title: str | None = None,
        seconds: float = 5.0,
        fps: float = 30,
        dt: float = 1 / 240,
        collide: bool = True,
        sets: Mapping[Any, Any] | None = None,
        options: Mapping[str, Any] | None = None,
        parameters: Sequence[Parameter] = (),
        plots: Sequence[Plot] = (),
        readouts: Sequence[Readout] = (),
        tries: Sequence[Try] = (),
        map: Map | None = None,
    ) -> None:
        if not (isinstance(name, str) and re.fullmatch(r"[\w-]+", name)):
            raise ValueError(f"An experiment's name has only letters, digits, _ and -, unlike {name!r}; use title.")
        for what, number in (("seconds", seconds), ("fps", fps), ("dt", dt)):
            if not (isinstance(number, numbers.Real) and 0 < float(number) < math.inf):
                raise ValueError(f"{what} must be a positive number, not {number!r}. A slider for dt goes in sets.")
        time_step(dt)
        if frame_count(seconds, fps) < 2:
            raise ValueError(f"{seconds:g} seconds at {fps:g} fps is less than a frame.")
        self.name, self.title = name, title or name.replace("_", " ").capitalize()
        self.seconds, self.fps, self.dt, self.collide, self.map = float(seconds), float(fps), float(dt), collide, map
        given = variants if isinstance(variants, list | tuple) else [variants]
        self.variants = [
            Variant(v.label, v.scene, sets={**(sets or {}), **v.sets}, options={**(options or {}), **v.options})
            for v in (item if isinstance(item, Variant) else Variant(self.title, item) for item in given)
        ]
        labels = [variant.label for variant in self.variants]
        if not labels or len(set(labels)) < len(labels):
            raise ValueError(f"An experiment needs one or more variants with distinct labels, not {labels}.")
        self.plots = [plot.describe(labels) for plot in plots]
        self.readouts = [row for readout in readouts for row in readout.describe(labels)]
        used = [parameters, self.plots, self.readouts, [variant.sets for variant in self.variants], map and vars(map)]
        declared = _parameters(used, parameters)
        self._choices = [variant.choices(declared) for variant in self.variants]
        self.parameters = _parameters([used, self._choices], parameters)
        self.structural = {choice.name: choice for choices in self._choices for choice in choices.values()}
        self.tries = [Try(item.label, **self._reachable(item.values, item.label)) for item in tries]
        self.watched: list[list[Expr]] = [[] for _ in self.variants]
        drawn = [row for plot in self.plots for row in plot["curves"] + plot["bands"]]
        probe_rows(drawn + self.readouts, self.watched)
        if map:
            self.map = dataclasses.replace(map, value=probed(map.value, self.watched[self.index(map.variant)]))
            self._reachable(map.fixed, "map")
        self._models: dict[Any, newton.Model] = {}
        self._plans: dict[Any, Plan] = {}

    def __repr__(self) -> str:
        return f"Experiment({self.name!r}, {len(self.variants)} variants, parameters {list(self.parameters)})"

    def values(self, given: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """A checked value for every parameter: the one given, or its default."""
        given = given or {}
        if unknown := [name for name in given if name not in self.parameters]:
            raise ValueError(f"{self.name} has no parameter {unknown[0]!r}. It has: {', '.join(self.parameters)}.")
        return {name: p.check(given.get(name, p.default)) for name, p in self.parameters.items()}

    def _reachable(self, given: Mapping[str, Any], owner: str) -> dict[str, Any]:
        values = self.values(given)
        for name, p in self.parameters.items():
            if isinstance(p, Slider) and not p.low <= values[name] <= p.high:
                raise ValueError(
                    f"{owner!r} sets {name} to {values[name]:g}, off its slider ({p.low:g} to {p.high:g})."
                )
        return values

    def index(self, variant: int | str) -> int:
        """The place of a variant, given that or its label."""
        labels = [v.label for v in self.variants]
        if variant in labels:
            return labels.index(str(variant))
        if isinstance(variant, str) or not -len(labels) <= variant < len(labels):
            raise ValueError(f"{self.name} has no variant {variant!r}. It has: {labels}.")
        return variant % len(labels)

    def plot(self, title: str) -> dict[str, Any]:
        for plot in self.plots:
            if plot["title"] == title:
                return plot
        raise ValueError(f"{self.name} has no plot {title!r}. It has: {[plot['title'] for plot in self.plots]}.")

    def readout(self, label: str) -> list[dict[str, Any]]:
        if rows := [row for row in self.readouts if row["label"] == label]:
            return rows
        raise ValueError(
            f"{self.name} has no readout {label!r}. It has: {sorted({r['label'] for r in self.readouts})}."
        )

    def formulas(self, variant: int) -> list[Expr]:
        """Every formula that is shown for a variant."""
        rows = [*self.readouts, *(row for plot in self.plots for row in plot["curves"] + plot["bands"])]
        return list(_formulas([row for row in rows if row["variant"] == variant]))

    @functools.cached_property
    def readings(self) -> list[list[Expr]]:
        """For each variant, the parts of its plots and readouts that read its run."""
        parts = ({node: None for x in self.formulas(i) for node in x.nodes()} for i in range(len(self.variants)))
        return [[node for node in nodes if node.op in ("output", "python")] for nodes in parts]

    def spec(self) -> dict[str, Any]:
        """The description as JSON, for a page."""
        return {
            "name": self.name,
            "title": self.title,
            "seconds": self.seconds,
            "fps": self.fps,
            "variants": [{"label": v.label, "sets": _names(v.sets)} for v in self.variants],
            "parameters": [{**p.spec(), "structural": name in self.structural} for name, p in self.parameters.items()],
            "plots": _json(self.plots),
            "readouts": _json(self.readouts),
            "tries": [{"label": item.label, "values": item.values} for item in self.tries],
        }

    def structures(self) -> list[dict[str, Any]]:
        """Every combination of the structural choices: one empty combination if there are none."""
        combinations = itertools.product(*(choice.values for choice in self.structural.values()))
        return [dict(zip(self.structural, values, strict=True)) for values in combinations]

    def plan(self, variant: int, values: Mapping[str, Any]) -> Plan:
        """A variant's plan for the structural choices among `values`."""
        v = self.variants[variant]
        arguments = {name: c.check(values.get(c.name, c.default)) for name, c in self._choices[variant].items()}
        scene = (id(v.scene), *arguments.items())
        if scene not in self._models:
            self._models[scene] = v.build(arguments)
        key = (variant, scene)
        if key not in self._plans:
            timing: dict[str, Any] = {
                "seconds": self.seconds,
                "fps": self.fps,
                "dt": self.dt,
                "watched": self.watched[variant],
                "sensors": any(expr.outputs().intersection(SENSORS) for expr in self.formulas(variant)),
            }
            self._plans[key] = Plan(self._models[scene], v.sets, v.options, **timing, collide=self.collide)
        return self._plans[key]

    def plans(self, values: Mapping[str, Any] | None = None) -> list[Plan]:
        return [self.plan(i, values or {}) for i in range(len(self.variants))]

    @property
    def obstacle(self) -> str | None:
        """Why a published page cannot simulate this experiment, or None if it can."""
        for expr in _formulas([self.plots, self.readouts]):
            for node in expr.nodes():
                if node.op == "python":
                    name = getattr(node.source, "__name__", type(node.source).__name__)
                    return f"It measures with the Python function {name}, and a page has no Python."
        plans = [plan for structure in self.structures() for plan in self.plans(structure)]
        for call in (call for plan in plans if plan.tape for call in plan.tape.calls.values()):
            name = getattr(call.function, "__name__", type(call.function).__name__)
            return f"Its controller is the Python function {name}, and a page has no Python."
        return next(filter(None, (plan.compiled.uncovered for plan in plans)), None)


def _formulas(tree: Any) -> Iterator[Expr]:
    """The formulas anywhere in nested lists, arrays and dicts."""
    if isinstance(tree, Expr):
        yield tree
    elif isinstance(tree, Mapping):
        yield from _formulas(list(tree.values()))
    elif isinstance(tree, list | tuple) or (isinstance(tree, np.ndarray) and tree.dtype == object):
        for item in tree.flat if isinstance(tree, np.ndarray) else tree:
            yield from _formulas(item)


def _parameters(tree: Any, first: Sequence[Parameter]) -> dict[str, Parameter]:
    """The parameters that the formulas in `tree` use, and those that their limits use."""
    found: dict[str, Parameter] = {}
    waiting = list(_formulas(tree))
    while waiting:
        for p in (node.source for node in waiting.pop().nodes() if isinstance(node.source, Slider | Choice)):
            if p.name not in found:
                found[p.name] = p
                waiting.extend(_formulas(p.limit if isinstance(p, Slider) else None))
            elif found[p.name] is not p:
                raise ValueError(f"Two different parameters are named {p.name!r}.")
    return {p.name: p for p in (*first, *sorted(found.values(), key=lambda p: p.order))}


def _names(tree: Any) -> list[str]:
    """The names of the parameters that the formulas in `tree` use."""
    return sorted({node.data[0] for x in _formulas(tree) for node in x.nodes() if node.op in ("slider", "choice")})


def _json(tree: Any) -> Any:
    if isinstance(tree, Expr):
        return tree.json()
    if isinstance(tree, dict):
        return {key: _json(value) for key, value in tree.items()}
    return [_json(item) for item in tree] if isinstance(tree, list) else tree
