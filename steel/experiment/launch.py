"""Running the rollout kernel: on all CPU cores, on a GPU, or in turns with Newton's collision pipeline."""

import functools
import operator
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import warp as wp
from newton import CollisionPipeline, Model

from steel.solver.arrays import assemble, leaves, members, record_type, upload
from steel.solver.collision.binning import bin_contacts
from steel.solver.compile import block_dim, find_device, load_kernel
from steel.solver.model.capacity import launch_size
from steel.solver.model.scene import ContactArrays, Layout, Scene, Settings

from .kernel import Clock, Inputs, Outputs, rollout_kernel

_STRUCTS = {"scene": Scene, "inputs": Inputs, "out": Outputs, "clock": Clock}


@functools.cache
def argument_types() -> dict[str, Any]:
    """The type of every array and number among the kernel's arguments, by dotted name."""
    return {leaf: kind for prefix, struct in _STRUCTS.items() for leaf, kind in leaves(struct, prefix)}


class Zeros(NamedTuple):
    """Stands for an array of zeros, which is made on the device that needs it."""

    shape: tuple[int, ...]


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def compile_ahead(device: wp.DeviceLike) -> None:
    """Start on the CPU's kernel, while the caller waits for those that Newton needs for a first model."""
    if (target := find_device(device)).is_cpu:
        threading.Thread(target=load_kernel, args=(rollout_kernel, target)).start()


def side_by_side(runs: Sequence[Callable[[], Any]], device: wp.DeviceLike) -> list[Any]:
    """The results of several runs, which share the CPU's cores. With a thread each, none is left to end alone."""
    if len(runs) == 1 or find_device(device).is_cuda:
        return [run() for run in runs]
    with ThreadPoolExecutor(2 * cores()) as pool:
        return list(pool.map(operator.call, runs))


def _structs(values: dict[str, Any]) -> list[Any]:
    return [assemble(struct, prefix, values) for prefix, struct in _STRUCTS.items()]


def _launch(structs: list[Any], worlds: int, device: wp.Device) -> None:
    size = launch_size({name: getattr(structs[0].layout, name) for name in members(Layout)}, worlds)
    kernel = load_kernel(rollout_kernel, device, shared=structs[0].layout.shared_words > 0)
    wp.launch(kernel, size, structs, device=device, block_dim=block_dim(device), record_tape=False)


def _on_all_cores(values: dict[str, Any], device: wp.Device) -> None:
    """A launch releases the GIL. Each thread has a workspace, and takes the next few worlds when it is free."""
    count = values["scene.layout.world_count"]
    threads = min(cores(), count)
    if threads == 1:
        _launch(_structs(values), count, device)
        return
    share = -(-count // (16 * threads))
    firsts = iter(range(0, count, share))

    def work(_: int) -> None:
        structs = _structs(values | {"scene.memory.workspace": wp.empty_like(values["scene.memory.workspace"])})
        for first in firsts:
            structs[0].layout.first_world = first
            _launch(structs, min(share, count - first), device)

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(work, range(threads)))


def _with_pipeline(values: dict[str, Any], model: Model, steps: int) -> None:
    """Collide, then step, over two states that take turns."""
    device = model.device
    pipeline = CollisionPipeline(model, publish_capacity=False)
    contacts = pipeline.contacts()
    states = (model.state(), model.state())
    values = values | {
        f"scene.contacts.{name}": getattr(contacts, f"rigid_contact_{name}") for name in members(ContactArrays)
    }

    def between(state: Any, result: Any, steps: int) -> list[Any]:
        fields = ("joint_q", "joint_qd", "body_q", "body_qd")
        sides = {"state": state, "result": result}
        bound = {f"scene.{side}.{name}": getattr(source, name) for side, source in sides.items() for name in fields}
        return _structs(values | bound | {"clock.steps": steps})

    turns = [(states[0], between(*states, 1)), (states[1], between(*states[::-1], 1))]

    def two_steps() -> None:
        for state, structs in turns:
            pipeline.collide(state, contacts)
            bin_contacts(contacts, structs[0], device)
            _launch(structs, model.world_count, device)

    _launch(between(*states[::-1], 0), model.world_count, device)  # poses for the first collision pass
    two_steps()
    repeat = two_steps
    if device.is_cuda:
        with wp.ScopedCapture(device) as capture:
            two_steps()
        repeat = functools.partial(wp.capture_launch, capture.graph)
    for _ in range(steps // 2):
        repeat()


def _fetch(arrays: dict[str, wp.array]) -> dict[str, np.ndarray]:
    """Fresh pages take longer to map than to copy into, so the host's are written once while the GPU is still busy."""
    homes = {leaf: wp.zeros_like(array, device="cpu") for leaf, array in arrays.items() if array.device.is_cuda}
    for leaf, home in homes.items():
        wp.copy(home, arrays[leaf])
    return {leaf: array.numpy() for leaf, array in (arrays | homes).items()}


def run(arguments: dict[str, Any], device: wp.Device, model: Model | None) -> dict[str, np.ndarray]:
    """Run to the last frame and return the outputs and flags. With a `model`, Newton's pipeline does the collision."""
    values = dict(arguments)
    values["scene.settings"] = arguments["scene.settings"].view(record_type(Settings))[:, 0]
    dt = float(values["scene.settings"]["dt"].min())
    for leaf, kind in argument_types().items():
        if isinstance(values.get(leaf), np.ndarray):
            values[leaf] = upload(values[leaf], kind.dtype, device)
        elif isinstance(values.get(leaf), Zeros):
            values[leaf] = wp.zeros(values[leaf].shape, dtype=kind.dtype, device=device)

    if model is not None:
        _with_pipeline(values, model, int((arguments["out.t"].shape[0] - 1) / (arguments["clock.fps"] * dt) + 1))
    elif device.is_cuda:
        _launch(_structs(values), values["scene.layout.world_count"], device)
    else:
        _on_all_cores(values, device)
    wanted = [leaf for leaf in arguments if leaf.startswith(("out.", "scene.memory.overflow", "scene.memory.singular"))]
    return _fetch({leaf: values[leaf] for leaf in wanted})
