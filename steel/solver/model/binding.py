"""Pointing the step kernel's scene at the arrays of Newton's objects."""

import itertools
import operator
from typing import Any

from newton import Model

from steel.solver.arrays import device_array, members
from steel.solver.model.scene import Scene

_PARTS = ("model", "state", "result", "control", "observed", "contacts")
_FIELDS = {part: tuple(members(members(Scene)[part])) for part in _PARTS}
_SOURCES = _FIELDS | {"contacts": tuple(f"rigid_contact_{name}" for name in _FIELDS["contacts"])}


class Binding:
    """A scene, and the arrays that it points at. Setting one is slow, so only those that have changed are set."""

    def __init__(self, model: Model, scene: Any) -> None:
        self._model, self.scene = model, scene
        self._bound: dict[str, list[Any]] = {part: [None] * len(names) for part, names in _FIELDS.items()}

    def bind(self, **sources: Any) -> None:
        """Take each part's arrays as they are now: a caller may have replaced any of them."""
        for part, source in sources.items():
            arrays = [device_array(source, name) for name in _SOURCES[part]]
            for index in itertools.compress(itertools.count(), map(operator.is_not, arrays, self._bound[part])):
                self._set(part, index, arrays[index])

    def _set(self, part: str, index: int, array: Any) -> None:
        name, model = _SOURCES[part][index], self._model
        if array is not None and array.device != model.device:
            raise ValueError(f"{name} is on {array.device}, but the model is on {model.device}")
        expected = device_array(model, name) if part in ("state", "result", "control") else None
        if expected is not None and len(expected) != (0 if array is None else len(array)):
            raise ValueError(f"{name} does not have the model's {len(expected)} entries; is it another model's?")
        setattr(getattr(self.scene, part), _FIELDS[part][index], array)
        self._bound[part][index] = array
