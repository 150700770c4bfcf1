"""The set-up of a rollout, kept for the next rollout of that model. On a CPU it can take as long as a short run.

The next call finds out what has been edited since, checks and lays out the model again only if anything has, and runs
in the same memory. It gives the bits, the warnings and the errors of a first call.
"""

import weakref
from collections.abc import Mapping
from typing import Any

import numpy as np
from newton import Model

from steel.simulation.batch import Batch
from steel.simulation.compiled import CompiledModel, Zeros
from steel.solver.checkpoint import Checkpoint
from steel.solver.model.checks import check_model, checked_model
from steel.solver.model.edits import Reading
from steel.solver.model.omissions import ignored
from steel.solver.validate import warn

MAX_BYTES = 1 << 22  # of a batch that is kept

_kept: weakref.WeakKeyDictionary[Model, "SetUp"] = weakref.WeakKeyDictionary()  # one at most, and none while it runs


def clear() -> None:
    _kept.clear()


def _can_keep(model: Model, batch: Batch) -> bool:
    compiled, values = batch.compiled, batch.buffers.values.values()
    plain = model.device.is_cpu and isinstance(model, Model) and not (compiled.uncovered or compiled.shares_links)
    return plain and sum(getattr(value, "nbytes", 0) for value in values) < MAX_BYTES


class SetUp:
    """A `batch` at its start, and what has been `warned` of."""

    def __init__(self, model: Model, batch: Batch) -> None:
        self.batch, self._compiled, self._can_keep = batch, batch.compiled, _can_keep(model, batch)
        self.warned: list[str] = []
        self._arguments = self._warning = ""
        self._reading: Reading | None = None
        self._start: Checkpoint | None = None

    @classmethod
    def take(cls, model: Model, dt: float, collide: bool, options: Mapping[str, Any]) -> "SetUp":
        set_up = cls._ready(model, dt, collide, options)
        if set_up._warning:
            warn(set_up._warning)
        return set_up

    @classmethod
    def _ready(cls, model: Model, dt: float, collide: bool, options: Mapping[str, Any]) -> "SetUp":
        last = _kept.pop(model, None) if isinstance(model, Model) else None
        reading, arguments = last._reading if last else None, repr((dt, collide, options))
        if not last or not reading or (edited := reading.edited(model)) is None:
            last, reading, on_host = None, None, checked_model(model)
        else:
            on_host = reading.host_model(model, edited)
            if not edited and arguments == last._arguments:
                last._compiled.model = on_host
                last._restart(last._compiled)
                return last
            check_model(on_host, edited)
        compiled = CompiledModel(on_host, dt, collide, options)
        if last and compiled.structure is last._compiled.structure:
            last._restart(compiled.for_cpu())
        else:
            last = cls(model, Batch(compiled, device=model.device))
        (last._warning, last.warned), last._arguments = ignored(on_host, options), arguments
        if last._can_keep:
            last._reading = Reading(on_host, reading)
        return last

    def _restart(self, compiled: CompiledModel) -> None:
        buffers, before = self.batch.buffers, self._compiled.arrays
        if self._start is None:
            values = {leaf: value for leaf, value in compiled.arguments(1, 0).items() if not np.isscalar(value)}
            self._start = Checkpoint([buffers.values[leaf] for leaf in values], buffers.device)
        else:
            self._start.restore()
            same = compiled is self._compiled
            values = {} if same else {leaf: new for leaf, new in compiled.arrays.items() if new is not before[leaf]}
        for leaf, value in values.items():
            buffers.edit(leaf)[...] = 0 if isinstance(value, Zeros) else value
        if values:
            self._start.save()
        self._compiled = compiled
        self.batch.restart(compiled)

    def keep(self, model: Model) -> None:
        """After the run, unless it had to make more room. What is kept does not keep the model alive."""
        if self._can_keep and self.batch.compiled is self._compiled:
            del self._compiled.model
            _kept.clear()
            _kept[model] = self
