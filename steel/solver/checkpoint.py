"""A copy of what a launch overwrites, so that it can be made again, such as with more room."""

import collections
import itertools
import operator
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import warp as wp


class Checkpoint:
    """Of contiguous arrays on one device: Warp's, or NumPy's on a CPU. Saving is frequent, so CUDA makes it a graph."""

    def __init__(self, arrays: Iterable[wp.array | np.ndarray | None], device: wp.Device) -> None:
        filled = [array for array in arrays if array is not None and array.size]
        self._on_cpu, self._graph = device.is_cpu, None
        self._arrays: Sequence[Any]
        self._copies: Sequence[Any]
        if device.is_cpu:
            self._arrays = [np.asarray(array).reshape(-1).view(np.uint8).data for array in filled]
            self._copies = [np.empty(len(array), np.uint8).data for array in self._arrays]
            self.bytes = sum(map(len, self._copies))
            return
        self._arrays, self._copies = filled, [wp.empty_like(array) for array in filled]
        self.bytes = sum(copy.capacity for copy in self._copies)
        with wp.ScopedCapture(device, force_module_load=False) as capture:
            self.save()
        self._graph = capture.graph

    def save(self) -> None:
        if self._graph:
            return wp.capture_launch(self._graph)
        self._copy(self._copies, self._arrays)

    def restore(self) -> None:
        self._copy(self._arrays, self._copies)

    def _copy(self, targets: Sequence[Any], sources: Sequence[Any]) -> None:
        """A CPU's arrays are small and many, so no Python runs between them."""
        whole = itertools.repeat(slice(None))
        copies = map(operator.setitem, targets, whole, sources) if self._on_cpu else map(wp.copy, targets, sources)
        collections.deque(copies, maxlen=0)
