"""Copies of a compiled model on a device, with their state: the engine behind `Simulation`.

Experiments, sweeps and checks use it as it is, to give each copy its own values. publish/js/engine.js has the same
calls for a page.
"""

import copy
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import warp as wp

from steel.simulation.buffers import Buffers
from steel.simulation.channels import CHANNELS
from steel.simulation.compiled import OUTPUTS, SENSORS, STATE, CompiledModel, Zeros
from steel.simulation.controllers.runtime import LEAVES, Runtime
from steel.simulation.inputs import Schedule, channels
from steel.simulation.launch import PIPELINE_READS, Launcher
from steel.simulation.targets import Target
from steel.simulation.timing import Timers, frame_count, step_count
from steel.solver.compile import find_device
from steel.solver.model.capacity import GROWING, SCRATCH, resized
from steel.solver.model.checks import singular_error
from steel.solver.model.scene import DYNAMIC, ROWS

Write = tuple[Target, np.ndarray, np.ndarray]  # some entries, and values that broadcast to copies × entries

RECORDED = tuple(name for name in OUTPUTS if name not in ("pull_force", *SENSORS))
# All that a step leaves for the next, the inputs included.
PERSISTENT = (
    *(f"scene.state.{name}" for name in (*STATE, "body_f")),
    *(f"scene.control.{name}" for name in ("joint_f", "joint_target_q", "joint_target_qd", "ctrl")),
    *(
        f"scene.memory.{name}"
        for name in ("anchors", "anchor_count", "remainders", "reactions", "overflow", "singular")
    ),
    *(f"scene.memory.{name}" for name in ("sleepers", "dormant", "dormant_count")),
    *(f"status.{name}" for name in ("time", "diverged_at", "energy_gain", "balance")),
    *("scene.model.joint_enabled", "inputs.reset"),
)
# A world's room for these grows with what is set.
_RESIZED = tuple(f"scene.memory.{name}" for name in ("anchors", "reactions", "sleepers", "dormant", "dormant_count"))
_SIZED_BY_ROOM = (
    *("scene.layout.", "scene.contacts.", "scene.tables.worlds", "scene.tables.pairs", "broad.worlds"),
    "scene.manifolds",
    *(f"scene.memory.{name}" for name in SCRATCH),
)
_SAMPLES_AT_ONCE = 1 << 16


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A simulation's state at one moment, for `restore`."""

    arrays: Mapping[str, np.ndarray]
    timers: Timers
    schedule: Schedule
    controllers: tuple[np.ndarray, ...] = ()
    memories: Any = None  # of Python controllers


class Batch:
    """Its worlds are those of copy 0, then those of copy 1, and so on."""

    def __init__(self, compiled: CompiledModel, copies: int = 1, device: wp.DeviceLike = None) -> None:
        self.buffers = Buffers(compiled.model.device if compiled.uncovered else find_device(device))
        compiled = compiled.for_cpu() if self.buffers.device.is_cpu else compiled
        self.copies, self.worlds = copies, copies * compiled.world_count
        self.buffers.put(compiled.arguments(copies, self.buffers.device.sm_count))
        self._launcher = Launcher(compiled, self.buffers)
        self.restart(compiled)

    def restart(self, compiled: CompiledModel) -> None:
        """At time 0 and with no formulas, once the buffers have the arguments of a model of the same structure."""
        self.compiled = compiled
        self.timers = Timers(np.full(self.worlds, compiled.dt), np.zeros(self.worlds), np.zeros(self.worlds, int))
        self._controllers, self._schedule = Runtime(self.buffers, self.copies), Schedule()
        self._posed = False
        self._launcher.forget_workers()

    @property
    def schedule(self) -> Schedule:
        return self._schedule

    @schedule.setter
    def schedule(self, schedule: Schedule) -> None:
        if schedule.tape is not self._schedule.tape or schedule.values is not self._schedule.values:
            self._controllers.load(schedule.tape, schedule.values)
        self._schedule = schedule

    def write(self, writes: Sequence[Write], *, move: bool = True, checked: bool = False) -> None:
        """Check all values, then write them. `joint_q` and `joint_qd` are the start and, to `move` it, the state."""
        for target, entries, values in () if checked else writes:
            target.check(entries, values)
        for target, entries, values in writes:
            name, array = target.name, self.buffers.edit(target.leaf)
            array = array.view(np.float32) if target.leaf == "scene.settings" else array
            flat = array.reshape(self.copies, -1)
            flat[:, target.places[entries]] = values > 0.5 if name == "joint_enabled" else values
            if name in CHANNELS:
                continue
            self._edited()
            if name == "dt":
                dt = self.timers.dt.reshape(self.copies, -1).copy()
                dt[:, entries] = values
                self.timers.set_dt(dt.ravel())
            elif name in PIPELINE_READS:
                self._launcher.forget_pipeline()
            elif name in STATE and move:
                self.write_state(name, entries, values)

    def _edited(self, worlds: Any = slice(None)) -> None:
        """The poses are out of date, and the energy has changed by no work."""
        balance = self.buffers.edit("status.balance")
        balance["open"][worlds] = balance["steps"][worlds] = 0
        self._posed = False

    def write_state(self, name: str, entries: Any, values: np.ndarray) -> None:
        """Entries of `joint_q` or `joint_qd`. A world that had diverged goes on once both are finite again."""
        self.buffers.edit(f"scene.state.{name}").reshape(self.copies, -1)[:, entries] = values
        self._edited()
        diverged = ~np.isnan(self.buffers.read("status.diverged_at"))
        if diverged.any():
            for field, start in (("joint_q", "q_start"), ("joint_qd", "qd_start")):
                joints = self.compiled.joints
                world = np.maximum(joints["world"], 0).repeat(np.diff(joints[start]))
                world = world + self.compiled.world_count * np.arange(self.copies)[:, None]
                diverged[world.ravel()[~np.isfinite(self.buffers.read(f"scene.state.{field}"))]] = False
            self.buffers.edit("status.diverged_at")[diverged] = np.nan
            self.buffers.edit("status.time")[diverged] = self.timers.time[diverged]
            self.buffers.edit("scene.memory.anchor_count")[diverged] = 0
            reactions = self.buffers.edit("scene.memory.reactions")
            reactions["load"] = np.nan_to_num(reactions["load"], posinf=0.0)

    def pull(self, pulls: Iterable[Mapping[str, Any]]) -> None:
        """Replace the pulls on the first copy. Each has a `body`, and the other fields of `scene.Pull`."""
        table, tree = self.buffers.edit("scene.pulls"), self.compiled.tree
        table["stiffness"] = 0
        for pull in pulls:
            for row in np.flatnonzero((tree.links["body"] == pull["body"]) & (tree.links["role"] == DYNAMIC)):
                world = tree.link_world[row]
                table["link"][world] = row - tree.worlds["link_start"][world]
                for name in ("point", "target", "stiffness", "damping", "max_force"):
                    table[name][world] = pull[name]

    def state(self, name: str) -> np.ndarray:
        """One of `STATE`, valid until the next call of any method."""
        if not self._posed and name.startswith("body"):
            self._run(0)
        return self.buffers.read(f"scene.state.{name}")

    def step(self, count: int) -> None:
        while count > 0:
            steps = min(count, _SAMPLES_AT_ONCE) if self._schedule.is_timed else count
            self._run(steps)
            self.timers.steps += steps
            count -= steps

    def record(
        self, start: float, frames: int, fps: float, outputs: Collection[str] = RECORDED
    ) -> dict[str, np.ndarray]:
        """Step on through the times start + i / fps, and return the outputs at each and the flags, copies first."""
        buffers, timers, tape = self.buffers, self.timers, self._schedule.tape
        counts = self.compiled.counts | {"probe": tape.probe_count if tape else 0}
        outputs = {"t", *outputs} - (set() if tape else {"commands"})
        time = timers.time
        steps = step_count(start + (frames - 1) / fps - time.min(), timers.dt.min())
        shapes = {name: (counts[OUTPUTS[name][0]], *OUTPUTS[name][1]) for name in OUTPUTS if name in outputs}
        leaves = {f"out.{name}": Zeros((frames, self.copies * shape[0])) for name, shape in shapes.items()}
        buffers.put(leaves | {"clock.start": start, "clock.fps": fps})
        buffers.zero("clock.frame")
        try:
            self._run(steps, frames)
            found = buffers.fetch(leaves)
        finally:
            buffers.put(dict.fromkeys(leaves))
        self.raise_if_singular()
        timers.steps += np.maximum(np.rint((found["out.t"][-1] - time) / timers.dt), 0).astype(int)
        runs = {name: found[f"out.{name}"].reshape(frames, self.copies, *shape) for name, shape in shapes.items()}
        for name, rows in self.compiled.constant.items():
            if name in runs and rows.size:
                runs[name][:, :, rows] = self.state(name).reshape(self.copies, *shapes[name])[:, rows]
        flags = {name: flag.reshape(self.copies, -1).astype(np.float32) for name, flag in self.flags().items()}
        return {name: run.swapaxes(0, 1) for name, run in runs.items()} | flags

    def rollout(self, seconds: float, fps: float, outputs: Collection[str] = RECORDED) -> dict[str, np.ndarray]:
        """`record` from now on, with a frame for now."""
        frames = frame_count(seconds, fps, self.compiled.frame_bytes({"t", *outputs} & OUTPUTS.keys()))
        return self.record(float(self.timers.time.max()), frames, fps, outputs)

    def _run(self, steps: int, frames: int | None = None) -> None:
        schedule, timers = self._schedule, self.timers
        if schedule.is_timed and steps:
            rows = schedule.rows(self.compiled)
            table = channels(rows, self.compiled.world_count, self.copies)
            epoch, first, dt = (column[table["world"]] for column in (timers.epoch, timers.steps, timers.dt))
            values = schedule.sample(rows, epoch, first, dt, steps).reshape(-1, steps)
            inputs = {"inputs.values": values, "inputs.channels": table.ravel(), "inputs.channel_count": table.size}
            self.buffers.put(inputs)
            self.buffers.zero("clock.step")
        elif self.buffers.values.get("inputs.channel_count"):
            self.buffers.put({"inputs.channel_count": 0})
        if schedule.tape and steps:
            self._controllers.prepare(timers.dt.reshape(self.copies, -1))
            if schedule.tape.calls:
                return self._run_with_python(steps, frames)
        self._launch(steps)
        self._posed = True

    def _launch(self, steps: int) -> None:
        """A launch that runs out of room is undone, and made again with more."""
        while True:
            grows = steps > 0 and self.compiled.can_grow and not self.buffers.device.is_capturing
            self.buffers.put({"clock.gives_up": int(grows and self.compiled.room.grows)})
            checkpoint = self._launcher.save() if grows else None
            self._launcher.run(steps)
            if checkpoint is None or not any(demand := self.buffers.read("scene.memory.demand").tolist()):
                return
            if (grown := self.compiled.grown(*demand)) is self.compiled:
                return
            checkpoint.restore()
            self.buffers.hand_over()
            self._grow(grown)

    def _grow(self, grown: CompiledModel) -> None:
        buffers = self.buffers
        values = grown.arguments(self.copies, buffers.device.sm_count)
        fresh = {leaf: value for leaf, value in values.items() if leaf.startswith(_SIZED_BY_ROOM)}
        for leaf in (f"scene.memory.{name}" for name in GROWING):
            fresh[leaf] = resized(buffers.read(leaf), values[leaf].shape[0], self.worlds)
        buffers.put(fresh)
        self.compiled, self._launcher = grown, Launcher(grown, buffers)

    def advice(self) -> str:
        """Which option, at what value, would have kept the rows that were dropped; or nothing."""
        wanted = int(self.buffers.read("scene.memory.demand")[ROWS])
        limit = int(self.buffers.read("scene.settings")["articulation_constraint_max"].min())
        return self.compiled.room.advice(wanted, limit) if wanted else ""

    def _run_with_python(self, steps: int, frames: int | None) -> None:
        """If a function raises, the simulation stands at the step for which it was called."""
        read, dt, taken = self.buffers.read, self.timers.dt.reshape(self.copies, -1), 0
        if read("inputs.reset").any() or "reset" in self._schedule.names:
            raise ValueError("A Python controller cannot be used with the input reset: assign the state instead.")
        self._launcher.run(0)
        self._posed = True
        try:
            while taken < steps:
                busy = np.isnan(read("status.diverged_at")) & (frames is None or read("clock.frame") < frames)
                if not busy.any():
                    break
                count = min(self._controllers.call(dt, busy.reshape(dt.shape), self.state), steps - taken)
                self._launch(count)
                taken += count
        except BaseException:
            self.timers.steps += taken
            raise

    def flags(self) -> dict[str, np.ndarray]:
        """For each world, as in a `Trajectory`."""
        read = self.buffers.read
        return {
            "diverged_at": read("status.diverged_at"),
            "overflow": read("scene.memory.overflow")[:-1],
            "energy_gain": read("status.energy_gain"),
        }

    def raise_if_singular(self) -> None:
        if dof := self.buffers.read("scene.memory.singular").max():
            self.buffers.edit("scene.memory.singular")[:] = 0
            joints = self.compiled.joints["qd_start"], self.compiled.labels["joint"]
            raise singular_error(*joints, (dof - 1) % self.compiled.counts["dof"])

    def snapshot(self) -> Snapshot:
        arrays = {leaf: self.buffers.read(leaf).copy() for leaf in PERSISTENT}
        controllers = tuple(self.buffers.read(leaf).copy() for leaf in LEAVES if self._schedule.tape)
        memories = {key: copy.deepcopy(memory) for key, memory in self._controllers.memories.items()}
        return Snapshot(arrays, copy.deepcopy(self.timers), self._schedule, controllers, memories)

    def restore(self, snapshot: Snapshot) -> None:
        for leaf, saved in snapshot.arrays.items():
            if leaf not in _RESIZED and saved.shape != self.buffers.read(leaf).shape:
                raise ValueError(f"this snapshot is of another model: its {leaf.rpartition('.')[2]} has another size")
        held = int(max(snapshot.arrays[f"scene.memory.{name}_count"].max(initial=0) for name in ("anchor", "dormant")))
        if held > self.compiled.room.anchors:
            self._grow(self.compiled.grown(rows=3 * held))
        for leaf, saved in snapshot.arrays.items():
            array = self.buffers.edit(leaf)
            array[:] = resized(saved, len(array), self.worlds) if leaf in _RESIZED else saved
        counts = self.buffers.edit("scene.memory.anchor_count")
        np.minimum(counts, self.compiled.room.anchors, out=counts)
        dt, self.timers, self._schedule = self.timers.dt, copy.deepcopy(snapshot.timers), snapshot.schedule
        if snapshot.schedule.tape:
            self._controllers.set_arrays(snapshot.schedule.tape, *(array.copy() for array in snapshot.controllers))
        else:
            self._controllers.load(None, {})
        self._controllers.memories = {key: copy.deepcopy(memory) for key, memory in snapshot.memories.items()}
        self.timers.set_dt(dt)
        self._posed = False


def run_copies(
    compiled: CompiledModel,
    writes: Sequence[Write],
    schedule: Schedule,
    copies: int,
    device: wp.DeviceLike,
    seconds: float,
    fps: float,
    outputs: Collection[str] = RECORDED,
) -> dict[str, np.ndarray]:
    """The `Batch.rollout` of copies that each have their own values."""
    if compiled.uncovered and copies > 1:  # Newton's pipeline knows the one model only
        runs = []
        for i in range(copies):
            own = [(*write[:2], np.broadcast_to(write[2], (copies, len(write[1])))[i]) for write in writes]
            values = {name: value[i] if np.ndim(value) else value for name, value in schedule.values.items()}
            runs.append(run_copies(compiled, own, replace(schedule, values=values), 1, device, seconds, fps, outputs))
        return {name: np.concatenate([run[name] for run in runs]) for name in runs[0]}
    batch = Batch(compiled, copies, device)
    batch.write(writes)
    batch.schedule = schedule
    return batch.rollout(seconds, fps, outputs)
