"""A copy of what a launch overwrites, so that one that ran out of room can be made again with more."""

import ctypes
from collections.abc import Iterable

import warp as wp


class Checkpoint:
    """Of contiguous arrays on one device. Saving is frequent, so on CUDA it is one graph."""

    def __init__(self, arrays: Iterable[wp.array | None], device: wp.Device) -> None:
        self._pairs = [(wp.empty_like(array), array) for array in arrays if array is not None and array.size]
        self.bytes, self._graph = sum(copy.capacity for copy, _ in self._pairs), None
        if device.is_cuda:
            with wp.ScopedCapture(device, force_module_load=False) as capture:
                for copy, array in self._pairs:
                    wp.copy(copy, array)
            self._graph = capture.graph

    def save(self) -> None:
        if self._graph:
            return wp.capture_launch(self._graph)
        for copy, array in self._pairs:
            ctypes.memmove(copy.ptr, array.ptr, copy.capacity)

    def restore(self) -> None:
        for copy, array in self._pairs:
            wp.copy(array, copy)
