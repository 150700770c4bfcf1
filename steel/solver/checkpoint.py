"""A copy of what a launch overwrites, so that one that ran out of room can be made again with more."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import warp as wp


class Checkpoint:
    """Of contiguous arrays on one device: Warp's, or NumPy's on a CPU. Saving is frequent, so CUDA makes it a graph."""

    def __init__(self, arrays: Iterable[wp.array | np.ndarray | None], device: wp.Device) -> None:
        filled = [array for array in arrays if array is not None and array.size]
        self._graph = None
        self._pairs: list[tuple[Any, Any]]
        if device.is_cpu:
            views = [np.asarray(array).reshape(-1).view(np.uint8) for array in filled]
            self._pairs = [(np.empty_like(view), view) for view in views]
            self.bytes, self._copy = sum(view.nbytes for view in views), np.copyto
            return
        self._pairs = [(wp.empty_like(array), array) for array in filled]
        self.bytes, self._copy = sum(copy.capacity for copy, _ in self._pairs), wp.copy
        with wp.ScopedCapture(device, force_module_load=False) as capture:
            self.save()
        self._graph = capture.graph

    def save(self) -> None:
        if self._graph:
            return wp.capture_launch(self._graph)
        for copy, array in self._pairs:
            self._copy(copy, array)

    def restore(self) -> None:
        for copy, array in self._pairs:
            self._copy(array, copy)
