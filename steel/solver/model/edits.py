"""What has been edited in a model on a CPU since it was read. Finding out takes a fraction of the time of reading."""

import functools
import itertools
import operator
from typing import Any

import numpy as np
import warp as wp
from newton import GeoType

from steel.solver.arrays import HostModel


class Reading:
    """All that a `HostModel` has read, without the model itself. Arrays are compared by content, and so are the lists,
    dicts and convex meshes, which can also change in place. Anything else must be the same object."""

    def __init__(self, model: HostModel, last: "Reading | None" = None) -> None:
        self._read = {name: value for name, value in vars(model).items() if name != "source"}
        self._parts: dict[str, Reading] = {
            name: Reading(value, last and last._parts.get(name))
            for name, value in self._read.items()
            if isinstance(value, HostModel)
        }
        self._read |= dict.fromkeys(self._parts)
        self._names, self._objects = tuple(vars(model.source)), self._look_up(model.source)
        self._copies = {name: value.copy() for name, value in self._read.items() if isinstance(value, (list, dict))}
        self._meshes = _convex_meshes(self._read)
        self._vertices = [mesh.vertices.tobytes() for mesh in self._meshes]
        self._known_views = last._views if last else {}

    def _look_up(self, source: Any) -> list[Any]:
        return list(map(getattr, itertools.repeat(source), self._read, itertools.repeat(None)))

    @functools.cached_property
    def _views(self) -> dict[str, np.ndarray]:
        """Of the model's own arrays."""
        return {
            name: self._known_views[name] if name in self._known_views else np.asarray(array)
            for name, array in zip(self._read, self._objects, strict=True)
            if isinstance(array, (wp.array, np.ndarray))
        }

    @functools.cached_property
    def _content(self) -> bytes:
        return b"".join(map(np.ndarray.tobytes, map(self._read.__getitem__, self._views)))

    def edited(self, source: Any) -> set[str] | None:
        """The names of the arrays that have other values, or None if anything more has changed."""
        same = (
            tuple(vars(source)) == self._names
            and all(map(operator.is_, self._look_up(source), self._objects))
            and all(self._read[name] == copy for name, copy in self._copies.items())
            and [mesh.vertices.tobytes() for mesh in self._meshes] == self._vertices
        )
        if not same:
            return None
        names = set()
        if b"".join(map(np.ndarray.tobytes, self._views.values())) != self._content:
            names = {name for name, view in self._views.items() if view.tobytes() != self._read[name].tobytes()}
        for name, part in self._parts.items():
            if (inner := part.edited(getattr(source, name))) is None:
                return None
            names |= inner
        return names

    def host_model(self, source: Any, edited: set[str]) -> HostModel:
        """One that need only read the arrays that were `edited`."""
        model = HostModel(source)
        known = vars(model)
        known |= self._read
        known |= {name: part.host_model(getattr(source, name), edited) for name, part in self._parts.items()}
        for name in edited.intersection(self._views):
            del known[name]
        return model


def _convex_meshes(read: dict[str, Any]) -> list[Any]:
    if "shape_source" not in read:
        return []
    meshes = itertools.compress(read["shape_source"], read["shape_type"] == GeoType.CONVEX_MESH)
    return list({id(mesh): mesh for mesh in meshes if mesh is not None}.values())
