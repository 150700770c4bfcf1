"""A plan: a variant's compiled model, and the formulas that turn parameter values into its numbers."""

from collections.abc import Collection, Mapping
from typing import Any

import newton
import numpy as np

from steel.simulation.batch import RECORDED, Write, run_copies
from steel.simulation.compiled import CompiledModel
from steel.simulation.evaluate import evaluate_batch
from steel.simulation.expression import Expr
from steel.simulation.inputs import Schedule
from steel.simulation.targets import Target, Targets
from steel.simulation.timing import frame_count, step_count
from steel.solver.model.checks import checked_model
from steel.solver.model.omissions import warn_ignored
from steel.solver.validate import time_step


class Plan:
    """`writes` has a target, its entries and their numbers or formula, and `inputs` the formulas of time."""

    def __init__(
        self,
        model: newton.Model,
        sets: Mapping[Any, Any],
        options: Mapping[str, Any],
        *,
        seconds: float,
        fps: float,
        dt: float,
        collide: bool,
    ) -> None:
        self.model, self.seconds, self.fps = model, seconds, fps
        varied = {key[0] if isinstance(key, tuple) and key else key for key in sets}
        self.compiled = CompiledModel(checked_model(model), dt, collide, options, {*varied, "pull"})
        warn_ignored(self.compiled.model, {*options, *varied})
        self.frames = frame_count(seconds, fps, self.compiled.frame_bytes(["t"]))
        self.writes: list[tuple[Target, np.ndarray, Any]] = []
        self.inputs: dict[tuple[str, int], Expr] = {}
        for target, entries, value in Targets(self.compiled).assignments(sets):
            keys = [(target.name, entry) for entry in entries.tolist()]
            if isinstance(value, Expr) and value.outputs():
                self.inputs |= dict.fromkeys(keys, value)
            else:
                self.writes.append((target, entries, value))
                self.inputs = {key: self.inputs[key] for key in self.inputs if key not in keys}

    def __getstate__(self) -> dict[str, Any]:
        """The model's arrays belong to this process, and the compiled one has all that a run needs."""
        return vars(self) | {"model": None}

    def numbers(self, values: Mapping[str, Any]) -> list[Write]:
        """The writes for these values, each of which may be an array with an entry a copy."""
        return [
            (target, entries, evaluate_batch(value.json(), values) if isinstance(value, Expr) else value)
            for target, entries, value in self.writes
        ]

    def schedule(self, values: Mapping[str, Any]) -> Schedule:
        return Schedule(self.inputs, values, self.seconds + 1 / self.fps)

    def most_steps(self, values: Mapping[str, Any]) -> int:
        """In a run at the smallest step among these values."""
        steps = [numbers.min() for target, _, numbers in self.numbers(values) if target.name == "dt"]
        return step_count(self.seconds, time_step(float(min(steps, default=self.compiled.dt))))

    def run(
        self, values: Mapping[str, Any], copies: int = 1, device: Any = None, outputs: Collection[str] = RECORDED
    ) -> dict[str, np.ndarray]:
        """The outputs and flags of a run of each copy, copies first."""
        timing = self.seconds, self.fps
        return run_copies(self.compiled, self.numbers(values), self.schedule(values), copies, device, *timing, outputs)
