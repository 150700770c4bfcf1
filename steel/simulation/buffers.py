"""The kernel's arguments on a device, and their NumPy views or copies."""

import functools
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import warp as wp

from steel.simulation.channels import Inputs
from steel.simulation.compiled import Zeros
from steel.simulation.controllers.interpreter import Controllers
from steel.simulation.kernel import Clock, Status
from steel.simulation.recording import Outputs
from steel.solver.arrays import element_type, leaves, upload
from steel.solver.collision.broad_phase import BroadPhase
from steel.solver.model.scene import Scene

STRUCTS = {
    "scene": Scene,
    "inputs": Inputs,
    "controllers": Controllers,
    "broad": BroadPhase,
    "out": Outputs,
    "status": Status,
    "clock": Clock,
}
KERNEL_WRITES = (
    *("scene.state.", "scene.control.", "scene.model.joint_enabled", "scene.model.joint_friction"),
    *("scene.properties.adhesion", "scene.memory.", "inputs.reset", "controllers.", "out.", "status.", "clock."),
)


@functools.cache
def argument_types() -> dict[str, Any]:
    """The type of every array and number among the kernel's arguments, by dotted name."""
    return {leaf: kind for prefix, struct in STRUCTS.items() for leaf, kind in leaves(struct, prefix)}


def _writeable(array: np.ndarray) -> np.ndarray:
    if array.flags.writeable:
        return array
    if array.size and array.dtype.names:  # NumPy copies records field by field
        return array.ravel().view(np.uint8).copy().view(array.dtype).reshape(array.shape)
    return array.copy()


class Buffers:
    """On a GPU, an array is copied down when it is read after a launch, and up before the next if it was edited.

    `values` has each leaf's number or array, NumPy's on the CPU. `replaced` names those that a launch has yet to bind.
    """

    def __init__(self, device: wp.Device) -> None:
        self.device = device
        self.values: dict[str, Any] = {}
        self.replaced: set[str] = set()
        self._host: dict[str, np.ndarray] = {}
        self._edited: set[str] = set()

    def put(self, values: Mapping[str, Any]) -> None:
        """Give leaves new arrays, which on the CPU share the memory of any that is writeable, or new numbers."""
        on_cpu, host, types = self.device.is_cpu, self._host, argument_types()
        for leaf, value in values.items():
            if isinstance(value, np.ndarray) and not value.size:
                host[leaf], value = value, None
            elif isinstance(value, np.ndarray):
                array = host[leaf] = np.ascontiguousarray(_writeable(value) if on_cpu else value)
                value = array if on_cpu else upload(array, types[leaf].dtype, self.device)
            elif isinstance(value, Zeros) and on_cpu:
                value = host[leaf] = np.zeros(value.shape, element_type(types[leaf].dtype))
            elif isinstance(value, (int, float)) and self.values.get(leaf) == value:
                continue
            else:
                host.pop(leaf, None)
                if isinstance(value, Zeros):
                    value = wp.zeros(value.shape, dtype=types[leaf].dtype, device=self.device)
            if value is not None or self.values.get(leaf) is not None:
                self.replaced.add(leaf)
            self.values[leaf] = value

    def zero(self, leaf: str) -> None:
        """In place, so that nothing need be bound anew."""
        if self.device.is_cpu:
            self.values[leaf].fill(0)
        else:
            self._host.pop(leaf, None)
            self.values[leaf].zero_()

    def array(self, leaf: str) -> wp.array | None:
        """As Warp's, in the same memory."""
        value = self.values[leaf]
        return upload(value, argument_types()[leaf].dtype, self.device) if isinstance(value, np.ndarray) else value

    def read(self, leaf: str) -> np.ndarray:
        if leaf not in self._host:
            self._host[leaf] = self.values[leaf].numpy()
        return self._host[leaf]

    def edit(self, leaf: str) -> np.ndarray:
        """The same, to be written to at once."""
        self._edited.add(leaf)
        array = self._host[leaf] = _writeable(self.read(leaf))
        return array

    def fetch(self, names: Collection[str]) -> dict[str, np.ndarray]:
        """Large arrays. Fresh pages take longer to map than to copy into, so that is done while a GPU is still busy."""
        if self.device.is_cpu:
            return {leaf: self.read(leaf) for leaf in names}
        homes = {leaf: wp.zeros_like(self.values[leaf], device="cpu") for leaf in names}
        for leaf, home in homes.items():
            wp.copy(home, self.values[leaf])
        return {leaf: home.numpy() for leaf, home in homes.items()}

    def hand_over(self) -> None:
        """Before a launch."""
        if self.device.is_cuda:
            for leaf in self._edited:
                if leaf in self._host and self._host[leaf].size:
                    self.values[leaf].assign(self._host[leaf])
            kept = (item for item in self._host.items() if not (item[0].startswith(KERNEL_WRITES) and item[1].size))
            self._host = dict(kept)
        self._edited.clear()
