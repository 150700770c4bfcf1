"""A kernel's arguments: the one place where arrays and numbers are bound to its structs."""

import functools
import itertools
import operator
from collections.abc import Mapping
from typing import Any

from newton import Model

from steel.solver.arrays import device_array, members
from steel.solver.model.scene import Scene
from steel.solver.validate import warn

_PARTS = ("model", "properties", "extras", "state", "result", "control", "observed", "contacts")
_FIELDS = {part: tuple(members(members(Scene)[part])) for part in _PARTS}
_SOURCES = _FIELDS | {
    "contacts": tuple(f"{'contact' if name == 'counters' else 'rigid_contact'}_{name}" for name in _FIELDS["contacts"])
}


class Binding:
    """An instance of each of `structs`, the scene first. Whatever is never bound stays zero or empty."""

    def __init__(self, structs: Mapping[str, Any], values: Mapping[str, Any]) -> None:
        self._instances = {name: struct() for name, struct in structs.items()}
        self.arguments, self.scene = list(self._instances.values()), self._instances["scene"]
        self._followed: dict[str, list[Any]] = {part: [None] * len(names) for part, names in _FIELDS.items()}
        self.bind({leaf: value for leaf, value in values.items() if value is not None})

    def bind(self, values: Mapping[str, Any]) -> None:
        """Set arrays and numbers by their dotted names, such as "scene.model.gravity"."""
        for leaf, value in values.items():
            root, *path, name = leaf.split(".")
            setattr(functools.reduce(getattr, path, self._instances[root]), name, value)

    def follow(self, owner: Model, **sources: Any) -> None:
        """Point parts of the scene at Newton's objects. Binding is slow, so only arrays that were replaced are."""
        for part, source in sources.items():
            arrays = [device_array(source, name) for name in _SOURCES[part]]
            for index in itertools.compress(itertools.count(), map(operator.is_not, arrays, self._followed[part])):
                _check(owner, part, _SOURCES[part][index], arrays[index])
                self.bind({f"scene.{part}.{_FIELDS[part][index]}": arrays[index]})
                self._followed[part][index] = arrays[index]


def _check(model: Model, part: str, name: str, array: Any) -> None:
    if array is not None and array.device != model.device:
        raise ValueError(f"{name} is on {array.device}, but the model is on {model.device}")
    expected = device_array(model, name) if part in ("state", "result", "control") else None
    if expected is not None and len(expected) != (0 if array is None else len(array)):
        raise ValueError(f"{name} does not have the model's {len(expected)} entries; is it another model's?")
    if array is not None and array.requires_grad and not model.requires_grad:  # a model's own is among its omissions
        warn("Steel computes no gradients: those of arrays with requires_grad=True stay zero through a step")
