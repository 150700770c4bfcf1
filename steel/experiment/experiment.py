"""`steel.Experiment`."""

import functools
from collections.abc import Mapping
from typing import Any

from steel.experiment.description import Description
from steel.experiment.grid import run_grid
from steel.experiment.result import Result
from steel.experiment.sweep_result import Sweep
from steel.simulation.launch import compile_ahead, side_by_side
from steel.simulation.trajectory import complaints
from steel.solver.validate import warn


class Experiment(Description):
    """A scene or several variants of it, its parameters, and what to measure.

    `variants` is a list of `Variant`, or one scene. `sets` and `options` apply to every variant, under its own.
    Parameters are found in the formulas; `parameters` lists any that no formula uses, and puts those first. `name`
    stands in a page's URL.
    """

    _sweep: Sweep | None = None

    def run(self, values: Mapping[str, Any] | None = None, device: Any = None, /, **more: Any) -> Result:
        """Simulate every variant. Parameters that are not given keep their defaults.

        One warning names the variants that dropped rows or gained energy.
        """
        result = self.simulate({**(values or {}), **more}, device)
        trouble: dict[str, str] = {}
        for variant, run in zip(self.variants, result.runs, strict=True):
            for kind, message in complaints(run, variant.options).items():
                trouble[kind] = (
                    f"{variant.label!r}, {trouble[kind]}" if kind in trouble else f"{variant.label!r}: {message}"
                )
        if trouble:
            warn(" ".join(trouble.values()))
        return result

    def simulate(self, values: Mapping[str, Any] | None = None, device: Any = None) -> Result:
        """The same without the warning, for whatever shows a run's trouble in its own way."""
        values = self.values(values)
        if not self._models:
            compile_ahead(device)
        plans = self.plans(values)
        runs = [functools.partial(plan.run, values, device=device) for plan in plans]
        shared = any(plan.compiled.uncovered for plan in plans)  # such runs go through one of Newton's models
        batches = [run() for run in runs] if shared else side_by_side(runs, device)
        return Result(self, values, [{name: array[0] for name, array in batch.items()} for batch in batches])

    def stability_map(self) -> Sweep:
        """The sweep that `map` describes, run once."""
        if self._sweep is None:
            self._sweep = run_grid(self, progress=False)
        return self._sweep
