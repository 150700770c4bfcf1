"""An experiment that goes on for as long as a reader plays with it. publish/js/live.js does the same in a page."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from steel.experiment.experiment import Experiment
from steel.simulation.batch import Batch, Snapshot
from steel.simulation.controllers.runtime import constants


class LiveRun:
    """Each variant's simulation, at its start. Another value of a structural choice needs another `LiveRun`."""

    def __init__(self, experiment: Experiment, values: Mapping[str, Any] | None = None, device: Any = None) -> None:
        self._experiment, self._values = experiment, experiment.values(values)
        self._plans = experiment.plans(self._values)
        self._batches = [Batch(plan.compiled, device=device) for plan in self._plans]
        self._saved: dict[int, list[Snapshot]] = {}
        self._apply(self._values, move=True)

    def _apply(self, values: dict[str, Any], move: bool) -> None:
        writes = [plan.numbers(values) for plan in self._plans]
        for target, entries, numbers in itertools.chain(*writes):  # so that a refusal leaves every variant as it was
            target.check(entries, numbers)
        for tape in filter(None, (plan.tape for plan in self._plans)):
            constants(tape, values, 1)
        for plan, batch, own in zip(self._plans, self._batches, writes, strict=True):
            batch.write(own, move=move, checked=True)
            batch.schedule = plan.schedule(values)
        self._values = values

    def advance(
        self,
        start: float,
        frames: int,
        fps: float,
        *,
        values: Mapping[str, Any] | None = None,
        pulls: Sequence[Sequence[Mapping[str, Any]]] = (),
        restore: int | None = None,
        save: int | None = None,
    ) -> list[dict[str, np.ndarray]]:
        """Step on through the times start + i / fps, and return each variant's frames and flags, frames first.

        Args:
            values: Parameters to change first. Those that set the start do not move the scene.
            pulls: For each variant, those of `Batch.pull`. They last for this call.
            restore: A number under which an earlier call has saved, to go back to first.
            save: A number to keep the state after the last frame under, in place of what it had.
        """
        wanted = self._experiment.values({**self._values, **(values or {})})
        if self._experiment.plans(wanted) != self._plans:
            raise ValueError("A choice that rebuilds the scene cannot change while it runs.")
        if restore is not None:
            for batch, snapshot in zip(self._batches, self._saved[restore], strict=True):
                batch.restore(snapshot)
        if restore is not None or wanted != self._values:
            self._apply(wanted, move=False)
        runs = []
        for i, batch in enumerate(self._batches):
            batch.pull(pulls[i] if pulls else ())
            runs.append(
                {name: array[0] for name, array in batch.record(start, frames, fps, batch.compiled.outputs).items()}
            )
        if save is not None:
            self._saved[save] = [batch.snapshot() for batch in self._batches]
        return runs
