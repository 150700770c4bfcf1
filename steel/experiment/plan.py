"""A plan: a variant's compiled model, and the formulas that turn parameter values into its numbers."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import newton
import numpy as np

from steel.simulation.batch import Write, run_copies
from steel.simulation.compiled import SENSORS, CompiledModel
from steel.simulation.controllers.tape import Key, Tape
from steel.simulation.evaluate import evaluate_batch
from steel.simulation.expression import Expr
from steel.simulation.inputs import Schedule, require_friction
from steel.simulation.targets import Target, Targets
from steel.simulation.timing import frame_count, step_count
from steel.solver.lanes import EXTENDED
from steel.solver.model.checks import checked_model
from steel.solver.model.omissions import warn_ignored
from steel.solver.validate import time_step


class Plan:
    """`writes` has a target, its entries and their numbers or formula, and `inputs` the formulas of time.

    The `tape` has the controllers, and records the parts of them that are `watched`.
    """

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
        watched: Sequence[Expr] = (),
        sensors: bool = False,
    ) -> None:
        self.model, self.seconds, self.fps = model, seconds, fps
        varied = {key[0] if isinstance(key, tuple) and key else key for key in sets}
        also = ["pull", "sensors"] if sensors else ["pull"]
        self.compiled = CompiledModel(checked_model(model), dt, collide, options, {*varied, *also})
        warn_ignored(self.compiled.model, {*options, *varied})
        self.frames = frame_count(seconds, fps, self.compiled.frame_bytes(["t"]))
        self.writes: list[tuple[Target, np.ndarray, Any]] = []
        formulas: dict[Key, Expr] = {}
        for target, entries, value in Targets(self.compiled).assignments(sets):
            keys = [(target.name, entry) for entry in entries.tolist()]
            if isinstance(value, Expr) and (value.outputs() or value.is_feedback()):
                formulas |= dict.fromkeys(keys, value)
            else:
                self.writes.append((target, entries, value))
                for key in keys if formulas else ():
                    formulas.pop(key, None)
        if any(name == "joint_friction" for name, _ in formulas):
            require_friction(options, {*options, *varied})
        laws = {key: expr for key, expr in formulas.items() if expr.is_feedback()}
        self.inputs = {key: expr for key, expr in formulas.items() if key not in laws}
        self.tape = Tape(self.compiled, laws, watched) if laws or watched else None
        if self.tape:
            self.compiled.tier = EXTENDED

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
        return Schedule(self.inputs, values, self.seconds + 1 / self.fps, self.tape)

    def most_steps(self, values: Mapping[str, Any]) -> int:
        """In a run at the smallest step among these values."""
        steps = [numbers.min() for target, _, numbers in self.numbers(values) if target.name == "dt"]
        return step_count(self.seconds, time_step(float(min(steps, default=self.compiled.dt))))

    def run(
        self, values: Mapping[str, Any], copies: int = 1, device: Any = None, outputs: Collection[str] | None = None
    ) -> dict[str, np.ndarray]:
        """The outputs and flags of a run of each copy, copies first."""
        timing, compiled = (self.seconds, self.fps), self.compiled
        outputs = [name for name in compiled.outputs if name != "pull_force"] if outputs is None else outputs
        if not set(outputs).isdisjoint(SENSORS):  # which a sweep's own metric may read
            compiled = compiled.with_sensors()
        return run_copies(compiled, self.numbers(values), self.schedule(values), copies, device, *timing, outputs)
