"""A kernel's arguments: the one place where arrays and numbers are bound to its structs."""

import ctypes
import functools
import itertools
import operator
from collections.abc import Callable, Mapping
from struct import Struct
from typing import Any, NamedTuple

import numpy as np
import warp as wp
from newton import Model

from steel.solver.arrays import device_array, element_type, is_own, leaves, members
from steel.solver.model.scene import Scene
from steel.solver.validate import warn

_PARTS = ("model", "properties", "extras", "state", "result", "control", "observed", "contacts")
_FIELDS = {part: sorted(members(members(Scene)[part]), key=is_own) for part in _PARTS}
_SOURCES = _FIELDS | {
    "contacts": [f"{'contact' if name == 'counters' else 'rigid_contact'}_{name}" for name in _FIELDS["contacts"]]
}
_NEWTONS = {part: [name for name in names if not is_own(name)] for part, names in _SOURCES.items()}
_OWN = {part: [name for name in names if is_own(name)] for part, names in _SOURCES.items()}


class Binding:
    """An instance of each of `structs`, the scene first. Whatever is never bound stays zero or empty."""

    def __init__(self, structs: Mapping[str, Any], values: Mapping[str, Any]) -> None:
        self._instances = {name: struct() for name, struct in structs.items()}
        self._memory = {name: memoryview(made.__ctype__()).cast("B") for name, made in self._instances.items()}
        self._structs = tuple(structs.items())
        self.arguments, self.scene = list(self._instances.values()), self._instances["scene"]
        self._followed: dict[str, list[Any]] = {part: [None] * len(names) for part, names in _FIELDS.items()}
        self._owners: dict[str, Any] = {}
        self._lent: dict[str, np.ndarray] = {}
        self._recorded: tuple[tuple[Any, ...], wp.Launch] | None = None
        self.bind({leaf: value for leaf, value in values.items() if value is not None})

    def bind(self, values: Mapping[str, Any]) -> None:
        """Set arrays and numbers by their dotted names, such as "scene.model.gravity". A CPU takes NumPy's too."""
        slots: dict[str, _Slot] = {}
        for leaf, value in values.items():
            if isinstance(value, np.ndarray):  # a Warp array for each would double the set-up of a short run
                slots = slots or _slots(self._structs)
                root, offset, ndim, dtype, entry, pack = slots[leaf]
                shape = value.shape
                if value.dtype != dtype or shape[ndim:] != entry or not value.flags.c_contiguous:
                    raise TypeError(
                        f"expected a contiguous array of {np.dtype((dtype, entry))}, "
                        f"not one of {value.dtype} and shape {shape}"
                    )
                pack(self._memory[root], offset, _address(value), *shape[:ndim], *value.strides[:ndim], ndim)
                self._lent[leaf] = value
                continue
            place, _, name = leaf.rpartition(".")
            if (owner := self._owners.get(place)) is None:
                root, *path = place.split(".")
                owner = self._owners[place] = functools.reduce(getattr, path, self._instances[root])
            self._lent.pop(leaf, None)
            setattr(owner, name, value)

    def command(self, kernel: wp.Kernel, device: wp.Device, size: int, threads: int, *numbers: Any) -> wp.Launch:
        """A launch on the structs and `numbers`. It is kept, as it refers to the structs and packing is slow."""
        key = (kernel, size, threads, *numbers)
        if self._recorded is None or self._recorded[0] != key:
            options = {"device": device, "block_dim": threads, "record_tape": False, "record_cmd": True}
            self._recorded = key, wp.launch(kernel, size, [*self.arguments, *numbers], **options)
        return self._recorded[1]

    def follow(self, owner: Model, **sources: Any) -> None:
        """Point parts of the scene at Newton's objects. Binding is slow, so only arrays that were replaced are."""
        for part, source in sources.items():
            arrays = [getattr(source, name, None) for name in _NEWTONS[part]]
            if _OWN[part]:
                own = getattr(source, "steel", None)
                arrays += [getattr(own, name, None) for name in _OWN[part]]
            for index in itertools.compress(itertools.count(), map(operator.is_not, arrays, self._followed[part])):
                _check(owner, part, _SOURCES[part][index], arrays[index])
                self.bind({f"scene.{part}.{_FIELDS[part][index]}": arrays[index]})
                self._followed[part][index] = arrays[index]


def _address(array: Any) -> int:
    """The buffer protocol is five times as fast as `ctypes.data`, unless it has to describe a record."""
    plain = array.size and array.dtype.names is None and array.flags.writeable
    return ctypes.addressof(ctypes.c_char.from_buffer(array)) if plain else array.ctypes.data


class _Slot(NamedTuple):
    """Where the `array_t` of a leaf lies in its outermost struct, what the array holds, and what fills it in."""

    root: str
    offset: int
    ndim: int
    dtype: np.dtype
    entry: tuple[int, ...]
    pack: Callable[..., None]


def _packing(array_t: Any, ndim: int) -> Struct:
    """The address, the shape, the strides and `ndim`, with zeros between them."""
    layout = "="
    for name, code in (("data", "Q"), ("shape", f"{ndim}i"), ("strides", f"{ndim}i"), ("ndim", "H")):
        layout += f"{getattr(array_t, name).offset - Struct(layout).size}x{code}"
    return Struct(layout)


@functools.cache
def _slots(structs: tuple[tuple[str, Any], ...]) -> dict[str, _Slot]:
    slots = {}
    for root, struct in structs:
        for leaf, kind in leaves(struct, root):
            if not hasattr(kind, "ndim"):
                continue
            ctype, offset, entry = struct.ctype, 0, element_type(kind.dtype)
            for name in leaf.split(".")[1:]:
                ctype, offset = dict(ctype._fields_)[name], offset + getattr(ctype, name).offset
            slots[leaf] = _Slot(root, offset, kind.ndim, entry.base, entry.shape, _packing(ctype, kind.ndim).pack_into)
    return slots


def _check(model: Model, part: str, name: str, array: Any) -> None:
    if array is not None and array.device != model.device:
        raise ValueError(f"{name} is on {array.device}, but the model is on {model.device}")
    expected = device_array(model, name) if part in ("state", "result", "control") else None
    if expected is not None and len(expected) != (0 if array is None else len(array)):
        raise ValueError(f"{name} does not have the model's {len(expected)} entries; is it another model's?")
    if array is not None and array.requires_grad and not model.requires_grad:  # a model's own is among its omissions
        warn("Steel computes no gradients: those of arrays with requires_grad=True stay zero through a step")
