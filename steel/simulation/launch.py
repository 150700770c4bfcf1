"""Launching the kernel: on a GPU, on the CPU's cores, or in turns with Newton's collision pipeline."""

import copy
import functools
import operator
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import warp as wp
from newton import CollisionPipeline, State

from steel.simulation.buffers import KERNEL_WRITES, STRUCTS, Buffers
from steel.simulation.compiled import STATE, CompiledModel
from steel.simulation.kernel import cuda_simulation_kernel, simulation_kernel
from steel.simulation.workers import Workers
from steel.solver.arrays import members
from steel.solver.checkpoint import Checkpoint
from steel.solver.collision.binning import bin_contacts
from steel.solver.compile import find_device, load_kernel
from steel.solver.jobs import MAX_WORKERS
from steel.solver.model.binding import Binding
from steel.solver.model.capacity import SCRATCH, launch_size
from steel.solver.model.scene import Layout

# Threads pay for their start from about this many steps of a link, and a CUDA graph for its capture from these steps.
_THREADED_WORK = 4000
_CAPTURED_STEPS = 16
# The arrays that the collision pipeline must take from the simulation and not from the model.
PIPELINE_READS = ("shape_transform", "shape_margin", "shape_gap")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def kernel_for(device: wp.Device) -> wp.Kernel:
    """The twin of the simulation's kernel that `load_kernel` takes for a device."""
    return cuda_simulation_kernel if device.is_cuda else simulation_kernel


def compile_ahead(device: wp.DeviceLike) -> None:
    """Start on the CPU's kernel, while the caller waits for those that Newton needs for a first model."""
    if (target := find_device(device)).is_cpu:
        threading.Thread(target=load_kernel, args=(simulation_kernel, target)).start()


def side_by_side(runs: Sequence[Callable[[], Any]], device: wp.DeviceLike) -> list[Any]:
    """The results of several runs, which share the CPU's cores. With a thread each, none is left to end alone."""
    if len(runs) == 1 or find_device(device).is_cuda:
        return [run() for run in runs]
    with ThreadPoolExecutor(2 * cores()) as pool:
        return list(pool.map(operator.call, runs))


@functools.cache
def is_saved(leaf: str) -> bool:
    """A frame's `shape_force` is a sum that starts from the array's zeros."""
    rewritten = leaf.removeprefix("scene.memory.") in SCRATCH or (leaf.startswith("out.") and leaf != "out.shape_force")
    return leaf.startswith(KERNEL_WRITES) and not rewritten


class Launcher:
    """Binds a simulation's buffers to the kernel, and runs it."""

    def __init__(self, compiled: CompiledModel, buffers: Buffers) -> None:
        self._compiled, self._buffers, self._device = compiled, buffers, buffers.device
        state = {name: buffers.values[f"scene.state.{name}"] for name in STATE}
        apart = [name for name in STATE if compiled.shares_links and state[name] is not None]
        shared = {name: buffers.array(f"scene.state.{name}") for name in apart}
        results = {name: wp.clone(array) for name, array in shared.items()}
        self._copies = [(shared[name], results[name]) for name in apart]
        buffers.put({f"scene.result.{name}": array for name, array in (state | results).items()})
        self._layout = {name: buffers.values[f"scene.layout.{name}"] for name in members(Layout)}
        self._binding = Binding(STRUCTS, {})
        buffers.replaced |= {leaf for leaf, value in buffers.values.items() if value is not None}
        self._threaded = self._device.is_cpu and self._layout["world_count"] > 1 and not compiled.uncovered
        self._workers: Workers | None = None
        self._checkpoint: Checkpoint | None = None
        self._collide: Callable[[], None] | None = None

    @functools.cached_property
    def _kernel(self) -> wp.Kernel:
        """Loaded for the first launch, because a controller that is set before then calls for another."""
        return load_kernel(
            kernel_for(self._device), self._device, self._layout["shared_words"] > 0, self._compiled.tier
        )

    def forget_workers(self) -> None:
        """The next launch takes the cores that there are then."""
        self._workers = None

    def forget_pipeline(self) -> None:
        """After a shape has changed, which the pipeline may have taken its measure of."""
        self._collide = None

    def run(self, steps: int) -> None:
        """Take so many steps, or fewer if the frames are recorded sooner."""
        if not self._compiled.uncovered:
            return self._launch(steps)
        self._launch(0)  # the poses for the first collision pass
        collide = self._collide = self._collide or self._pipeline()

        def step() -> None:
            collide()
            self._launch(1)

        if self._device.is_cuda and steps > _CAPTURED_STEPS:
            step()
            with wp.ScopedCapture(self._device) as capture:
                step()
            for _ in range(steps - 1):
                wp.capture_launch(capture.graph)
        else:
            for _ in range(steps):
                step()

    def _pipeline(self) -> Callable[[], None]:
        model, state = copy.copy(self._compiled.model.source), State()
        for name in PIPELINE_READS:
            setattr(model, name, self._buffers.array(f"scene.model.{name}"))
        for name in ("body_q", "body_qd"):
            setattr(state, name, self._buffers.array(f"scene.state.{name}"))
        pipeline = CollisionPipeline(model, rigid_contact_max=self._compiled.collided or None, publish_capacity=False)
        contacts = pipeline.contacts()
        self._binding.follow(model, contacts=contacts)

        def collide() -> None:
            pipeline.collide(state, contacts)
            if model.world_count > 1:
                bin_contacts(contacts, self._binding.scene, self._device)

        return collide

    def save(self) -> Checkpoint:
        """All that the next run overwrites, and that it would not write anew if it were made again."""
        self._bind()
        if self._checkpoint is None:
            saved = [value for leaf, value in self._buffers.values.items() if is_saved(leaf)]
            arrays = [value for value in saved if isinstance(value, (np.ndarray, wp.array))]
            self._checkpoint = Checkpoint(arrays, self._device)
        self._checkpoint.save()
        return self._checkpoint

    def _bind(self) -> None:
        buffers = self._buffers
        buffers.hand_over()
        if buffers.replaced:
            self._binding.bind({leaf: buffers.values[leaf] for leaf in buffers.replaced})
            if any(is_saved(leaf) and not np.isscalar(buffers.values[leaf]) for leaf in buffers.replaced):
                self._checkpoint = None
            buffers.replaced.clear()

    def _launch(self, steps: int) -> None:
        self._buffers.put({"clock.steps": steps})
        self._bind()
        self._dispatch(steps)
        for state, result in self._copies:
            wp.copy(state, result)

    def _dispatch(self, steps: int) -> None:
        count = self._layout["world_count"]
        if self._threaded and steps * count * self._layout["link_max"] > _THREADED_WORK:
            self._on_all_cores()
        else:
            self._workers = self._workers or self._new_workers()
            self._record(self._binding, count).launch()

    def _new_workers(self) -> Workers | None:
        """For a lone world with islands. They need the pipes and the C library of Linux or macOS."""
        lone = self._layout["has_islands"] and self._layout["world_count"] == 1 and self._device.is_cpu
        if not (lone and os.name == "posix" and cores() > 1):
            return None
        workspace = self._buffers.values["scene.memory.workspace"]
        binding = Binding(STRUCTS, {"scene.memory.workspace": workspace, "scene.layout.first_world": -1})
        return Workers(min(cores() - 1, MAX_WORKERS), workspace, self._record(binding, 1))

    def _record(self, binding: Binding, worlds: int) -> wp.Launch:
        size, threads = launch_size(self._layout, worlds), self._layout["threads"]
        return binding.command(self._kernel, self._device, size, threads)

    def _on_all_cores(self) -> None:
        """A launch releases the GIL. Each thread has a workspace, and takes the next few worlds when it is free."""
        values, count = self._buffers.values, self._layout["world_count"]
        threads = min(cores(), count)
        share = -(-count // (16 * threads))
        firsts = iter(range(0, count, share))

        def work(_: int) -> None:
            binding = Binding(
                STRUCTS, values | {"scene.memory.workspace": np.zeros_like(values["scene.memory.workspace"])}
            )
            for first in firsts:
                binding.bind({"scene.layout.first_world": first})
                self._record(binding, min(share, count - first)).launch()

        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(work, range(threads)))
