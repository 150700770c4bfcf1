"""Between NumPy arrays, Newton's objects and the Warp structs that the kernels take."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
import warp as wp

from steel.solver.model.attributes import ATTRIBUTES
from steel.solver.model.memo import question
from steel.solver.model.properties import PROPERTIES

_OWN = frozenset({*ATTRIBUTES, *PROPERTIES})
_ABSENT = np.zeros(0)


class HostModel:
    """A model whose arrays are NumPy's. Each is read from the device once, when it is first asked for."""

    def __init__(self, source: Any) -> None:
        self.source = source

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        namespace = name in ("steel", "mujoco")  # of custom attributes
        value = getattr(self.source, name, None) if namespace else getattr(self.source, name)
        if isinstance(value, wp.array):
            value = np.array(value, order="C") if value.device.is_cpu else value.numpy()
        elif isinstance(value, np.ndarray):
            value = value.copy()
        elif namespace and value is not None:
            value = HostModel(value)
        setattr(self, name, value)
        return value


def is_own(name: str) -> bool:
    """Whether an array lies in the namespace `steel` of a model, a state or a control."""
    return name in _OWN


def device_array(source: Any, name: str) -> Any:
    """One of Newton's arrays, or Steel's own attribute of a model. None where it is absent."""
    return getattr(getattr(source, "steel", None) if name in _OWN else source, name, None)


@question
def view(source: Any, name: str) -> np.ndarray:
    """The same as a NumPy array that is only for reading, and empty where it is absent."""
    array = device_array(source, name)
    if type(array) is np.ndarray:
        return array
    return _ABSENT if array is None else array.numpy() if isinstance(array, wp.array) else np.asarray(array)


def host(source: Any, name: str, dtype: Any = None) -> np.ndarray:
    """A copy of that."""
    return np.array(view(source, name), dtype)


# A remembered result (`model/memo.py`) that asks only these of an array outlasts most changes of its values.


@question
def length(model: Any, name: str) -> int:
    return len(view(model, name))


@question
def is_zero(model: Any, name: str) -> np.ndarray:
    return view(model, name) == 0


@question
def is_above(model: Any, name: str, bound: float = 0.0) -> np.ndarray:
    return view(model, name) > bound


@question
def is_below(model: Any, name: str, bound: float) -> np.ndarray:
    return view(model, name) < bound


@question
def properties_in_use(model: Any) -> list[str]:
    """Those that are off their defaults somewhere."""
    arrays = {name: view(model, name) for name in PROPERTIES}
    return [name for name, array in arrays.items() if array.size and (array != PROPERTIES[name].default).any()]


@functools.cache
def members(struct: Any) -> dict[str, Any]:
    """The type of each field of a Warp struct."""
    return {name: var.type for name, var in struct.vars.items()}


@functools.cache
def record_type(struct: Any) -> np.dtype:
    return np.dtype(struct.numpy_dtype())


@functools.cache
def element_type(dtype: Any) -> np.dtype:
    """That of an entry of a Warp array. A vector's or a matrix's has a shape."""
    if hasattr(dtype, "cls"):  # the very type of `records`, which is then quick to compare
        return record_type(dtype)
    sample = wp.empty(0, dtype=dtype, device="cpu").numpy()
    return np.dtype((sample.dtype, sample.shape[1:]))


@functools.cache
def _scalar_fields(struct: Any) -> list[str]:
    return [name for name in struct.vars if not record_type(struct)[name].shape]


def records(struct: Any, **columns: Any) -> np.ndarray:
    """An array of a Warp struct, from a column for each field."""
    table = np.zeros(np.broadcast(*[columns[name] for name in _scalar_fields(struct)]).shape, record_type(struct))
    for name in struct.vars:
        table[name] = columns[name]
    return table


def leaves(struct: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    """The dotted name and the type of every array and number in a struct, through the structs inside it."""
    for name, var in struct.vars.items():
        if hasattr(var.type, "cls"):
            yield from leaves(var.type, f"{prefix}.{name}")
        else:
            yield f"{prefix}.{name}", var.type


def upload(values: np.ndarray, dtype: Any, device: wp.Device) -> wp.array | None:
    """A Warp array of `values`, which on the CPU shares their memory."""
    if not values.size:
        return None
    return wp.array(np.ascontiguousarray(values), dtype=dtype, device=device, copy=device.is_cuda)
