"""A model laid out as the rollout kernel's arguments: plain arrays that a slider can write to and a sweep can copy."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import warp as wp
from newton import GeoType, Model

from steel.solver import options as solver_options
from steel.solver.arrays import host, members, records
from steel.solver.collision.narrow_phase import COVERED
from steel.solver.compile import find_device
from steel.solver.model import capacity
from steel.solver.model.checks import check_model, faults, singular_error
from steel.solver.model.omissions import warn_ignored
from steel.solver.model.scene import ContactArrays, ControlArrays, ModelArrays, Settings
from steel.solver.model.topology import Topology, topology
from steel.solver.validate import joints_of, named, positive

from . import launch
from .kernel import CHANNELS, Channel, Outputs

MAX_STEPS = 10_000_000
MAX_OUTPUT_BYTES = 8 << 30

Write = tuple[str, np.ndarray, Any]  # a leaf, flat indices into it, and values for each copy

_SETTINGS = list(members(Settings))
# The columns of each table that index other arrays, and which.
_REFERENCES = {
    "scene.tables.worlds": {"link_start": "links", "closure_start": "closures", "pair_start": "pairs"},
    "scene.tables.links": {
        "body": "body",
        "joint": "joint",
        "q_start": "coord",
        "qd_start": "dof",
        "gravity": "gravity",
    },
    "scene.tables.shapes": {"body": "body", "world": "world"},
    "scene.tables.closures": {"joint": "joint", "qd_start": "dof", "body_a": "body"},
    "scene.tables.pairs": {"shape0": "shape", "shape1": "shape", "slot": "slot"},
}
# What each output has one of in a frame, and the shape of that.
_OUTPUTS: dict[str, tuple[str, tuple[int, ...]]] = {
    "t": ("world", ()),
    "energy": ("world", ()),
    "joint_q": ("coord", ()),
    "joint_qd": ("dof", ()),
    "joint_torque": ("dof", ()),
    "body_q": ("body", (7,)),
    "body_qd": ("body", (6,)),
    "contact_force": ("body", (3,)),
}


class Buffer(NamedTuple):
    """An array among the kernel's arguments. `data` is None when it is all zeros."""

    shape: tuple[int, ...]
    item_bytes: int
    data: bytes | None


def _uncovered(model: Model, tree: Topology) -> str | None:
    """Why the kernel's own collision does not do for a model, if it does not."""
    types, scale = host(model, "shape_type", int), host(model, "shape_scale").reshape(-1, 3)
    a, b = tree.pairs["shape0"], tree.pairs["shape1"]
    covered = np.zeros((max(GeoType) + 1,) * 2, bool)
    covered[tuple(np.array(list(COVERED)).T)] = True
    odd = ((types == GeoType.PLANE) & scale[:, :2].any(axis=1)) | ((types == GeoType.CYLINDER) & (scale[:, 2] > 0))
    plain = np.where(odd, GeoType.NONE, types)
    missed = np.flatnonzero(~covered[plain[a], plain[b]])
    if not missed.size:
        return None
    pair = [a[missed[0]], b[missed[0]]]
    kinds = " and ".join(f"a {GeoType(types[i]).name.lower().replace('_', ' ')}" for i in pair)
    return f"collision between {kinds} ({named(model, 'shape', pair)}) needs Newton's collision pipeline"


def _repeated(array: np.ndarray, copies: int) -> np.ndarray:
    """Copies end to end. As bytes, because NumPy copies records field by field."""
    repeated = np.tile(array.ravel().view(np.uint8), copies)
    return repeated.view(array.dtype).reshape(copies * len(array), *array.shape[1:])


def _channel(model: Model, field: str, index: int) -> tuple[int, int, int]:
    """The world, kind and index of an input."""
    if field not in CHANNELS:
        raise ValueError(f"{field} cannot change during a run; these can: {', '.join(CHANNELS)}")
    size = {"reset": model.world_count, "body_f": 6 * model.body_count}.get(field) or len(host(model, field))
    if not 0 <= index < size:
        raise ValueError(f"{field} has no entry {index}: it has {size}")
    if field == "reset":
        world = index
    elif field == "body_f":
        world = host(model, "body_world", int)[index // 6]
    else:
        start = "joint_q_start" if field == "joint_target_q" else "joint_qd_start"
        world = host(model, "joint_world", int)[
            index if field == "joint_enabled" else joints_of(model, [index], start)[0]
        ]
    return max(world, 0), CHANNELS.index(field), index


class Program:
    """Runs one model many times over, with other numbers each time, and compiles nothing to do so.

    Args:
        varied: Options that `run` will write, so that there is room for the rows that they may add.
        inputs: (field, index) of each value that changes from step to step; see `kernel.CHANNELS`.
        record: The outputs to keep, or None for all.
    """

    def __init__(
        self,
        model: Model,
        *,
        seconds: float,
        fps: float = 30.0,
        dt: float = 1 / 240,
        collide: bool = True,
        options: Mapping[str, Any] | None = None,
        varied: Collection[str] = (),
        inputs: Sequence[tuple[str, int]] = (),
        record: Collection[str] | None = None,
    ) -> None:
        chosen = solver_options.parse(options or {})
        self.seconds, self.fps = positive("seconds", seconds), positive("fps", fps)
        self._check_steps(positive("dt", dt))
        check_model(model)
        if chosen.contact_torsion_device is False and host(model, "min_torsional_patch_radius").any():
            raise ValueError("contact_torsion_device=False needs Python between steps: use SolverSteel.step for it")
        if unknown := set(record or ()) - {*members(Outputs), "overflow"}:
            raise ValueError(f"there is no output {unknown.pop()!r}; there are {', '.join(members(Outputs))}")
        tree = topology(model)
        warn_ignored(model, {*(options or {}), *varied}, stacklevel=3)
        collides = collide or "collide" in varied
        self.uncovered = _uncovered(model, tree) if collides else None
        if not collides:
            tree.pairs, tree.pair_world = tree.pairs[:0], tree.pair_world[:0]
            tree.worlds["pair_start"] = tree.worlds["pair_count"] = 0
        self.world_count = model.world_count
        self.frames = round(seconds * fps) + 1
        self._model = model if self.uncovered else None
        self._room = capacity.capacity(model, tree, chosen, varied)
        self._loose = tree.loose
        self._recorded = [name for name in _OUTPUTS if record is None or name in record or name == "t"]
        self._dof_joints = (host(model, "joint_qd_start", int), list(model.joint_label))
        self._counts = {name: len(table) for name, table in tree.tables().items()} | {
            "world": model.world_count,
            "body": model.body_count,
            "joint": model.joint_count,
            "coord": model.joint_coord_count,
            "dof": model.joint_dof_count,
            "shape": model.shape_count,
            "gravity": len(model.gravity),
            "slot": int(tree.pairs["slot_count"].sum()),
        }
        if self.frames * self._frame_bytes > MAX_OUTPUT_BYTES:
            raise ValueError(f"{self.frames} frames would take over {MAX_OUTPUT_BYTES >> 30} GiB: lower seconds or fps")
        self._channels = np.array([_channel(model, *entry) for entry in inputs], int).reshape(-1, 3)
        settings = capacity.settings(chosen, self._room, model.world_count, dt, collide)
        self._arrays = {
            **{f"scene.model.{name}": host(model, name) for name in members(ModelArrays)},
            **{f"scene.control.{name}": host(model, name) for name in members(ControlArrays)},
            **{f"scene.tables.{name}": table for name, table in tree.tables().items()},
            "scene.state.body_q": host(model, "body_q").reshape(-1, 7),
            "scene.state.body_f": np.zeros((model.body_count, 6), np.float32),
            "scene.settings": settings.view(np.float32).reshape(model.world_count, -1),
        }

    @property
    def _frame_bytes(self) -> int:
        return sum(4 * self._counts[_OUTPUTS[name][0]] * int(np.prod(_OUTPUTS[name][1])) for name in self._recorded)

    @property
    def bytes_per_copy(self) -> int:
        """About how much memory each copy of a run takes."""
        fields = capacity.layout(self._room, self.world_count, processors=1)
        solver = sum(n * wp.types.type_size_in_bytes(kind) for n, kind in capacity.memory_shapes(fields).values())
        arrays = sum(array.nbytes for array in self._arrays.values())
        return self.frames * self._frame_bytes + solver + arrays + 56 * self._counts["slot"]

    def _check_steps(self, dt: float) -> None:
        if self.seconds / dt > MAX_STEPS:
            raise ValueError(f"{self.seconds:g} s at dt={dt:g} is more than the limit of {MAX_STEPS:,} steps")

    def locate(self, field: str, index: Any = None) -> tuple[str, np.ndarray]:
        """The leaf that holds a model's array or an option, and the flat indices of `index` in it."""
        leaf = next((name for part in ("model", "control") if (name := f"scene.{part}.{field}") in self._arrays), None)
        if field in _SETTINGS:
            leaf, flat = "scene.settings", np.arange(self.world_count) * len(_SETTINGS) + _SETTINGS.index(field)
        elif leaf and field == "min_torsional_patch_radius" and not self._arrays[leaf].size:
            raise ValueError(f"call SolverSteel.register_custom_attributes(builder) before setting {field}")
        elif leaf and self._arrays[leaf].dtype.kind == "f":
            flat = np.arange(self._arrays[leaf].size).reshape(self._arrays[leaf].shape)
        else:
            raise ValueError(f"{field!r} is neither an option nor an array of the model that a run can set")
        try:
            return leaf, np.ravel(flat if index is None else flat[index])
        except IndexError:
            raise ValueError(f"{field} has no entry {index}: its shape is {flat.shape}") from None

    @staticmethod
    def encode(option: str, value: Any) -> float:
        """An option's value, or that of "dt" or "collide", as the number to write."""
        if option == "dt":
            return positive("dt", value)
        if option == "collide":
            return float(bool(value))
        solver_options.parse({option: value})
        return solver_options.encode(option, value)

    def _check_write(self, leaf: str, flat: np.ndarray, values: np.ndarray) -> None:
        if leaf != "scene.settings":
            field = leaf.rpartition(".")[2]
            bad, demand = faults(field, values)
            if bad.any():
                raise ValueError(f"{field} must be {demand}, not {values[bad][0]:g}")
            return
        for column in np.unique(flat % len(_SETTINGS)):
            name, written = _SETTINGS[column], values[:, flat % len(_SETTINGS) == column]
            for value in map(float, (written.min(), written.max())):
                if name == "dt":
                    self._check_steps(positive(name, value))
                elif name == "collide" or "choices" in solver_options.FIELDS[name].metadata:
                    if value not in (0, 1):
                        raise ValueError(f"{name} takes one of its choices, not {value:g}")
                elif (name, value) != ("contact_gap_gate", np.inf):
                    solver_options.encode(
                        name,
                        round(value) if solver_options.FIELDS[name].metadata["whole"] and np.isfinite(value) else value,
                    )

    def _copied(self, copies: int) -> dict[str, Any]:
        """The model's arrays and tables, side by side `copies` times."""
        arrays = {leaf: _repeated(array, copies) for leaf, array in self._arrays.items()}
        for leaf, columns in _REFERENCES.items():
            count = len(self._arrays[leaf])
            copy = np.arange(1, copies).repeat(count)
            for column, target in columns.items():
                values = arrays[leaf][column][count:]
                values += (copy * self._counts[target] * (values >= 0)).astype(np.int32)
        sizes = np.array([self._counts[name] for name in ("coord", "dof", "dof", "body", "joint", "world")])
        sizes[CHANNELS.index("body_f")] *= 6
        world, kind, index = self._channels.T
        copy = np.arange(copies)[:, None]
        channels = records(Channel, world=world + copy * self.world_count, kind=kind, index=index + copy * sizes[kind])
        return arrays | {"inputs.channels": channels.ravel()}

    def _contact_slots(self, arrays: dict[str, Any]) -> dict[str, Any]:
        """Room for the kernel's own contacts, with every slot of a world listed as its candidate."""
        worlds, pairs = arrays["scene.tables.worlds"], arrays["scene.tables.pairs"]
        starts = np.append(pairs["slot"], pairs["slot_count"].sum())
        first, end = starts[worlds["pair_start"]], starts[worlds["pair_start"] + worlds["pair_count"]]
        slots = {f"scene.contacts.{name}": launch.Zeros((int(starts[-1]),)) for name in members(ContactArrays)}
        return slots | {
            "scene.memory.candidates": (first[:, None] + np.arange((end - first).max())).astype(np.int32).ravel(),
            "scene.memory.candidate_count": (end - first).astype(np.int32),
        }

    def _arguments(self, writes: Iterable[Write], inputs: Any, copies: int, processors: int) -> dict[str, Any]:
        """Every argument of the kernel by dotted name, as NumPy arrays and numbers."""
        arguments = self._copied(copies)
        for leaf, flat, values in writes:
            spread = np.broadcast_to(np.asarray(values, np.float32), (copies, len(flat)))
            if spread.size:
                self._check_write(leaf, flat, spread)
                arguments[leaf].reshape(copies, -1)[:, flat] = spread

        count, channels = copies * self.world_count, len(self._channels)
        samples = np.zeros((copies, channels, 1), np.float32) if inputs is None else np.asarray(inputs, np.float32)
        samples = np.broadcast_to(samples, (copies, channels, samples.shape[-1]))
        fields = capacity.layout(self._room, count, processors)
        memory = capacity.memory_shapes(fields)
        arguments |= {f"scene.memory.{name}": launch.Zeros((length,)) for name, (length, _) in memory.items()}
        arguments |= {f"scene.layout.{name}": value for name, value in fields.items()}
        if not self.uncovered:
            arguments |= self._contact_slots(arguments)
            arguments["scene.layout.candidate_max"] = len(arguments["scene.memory.candidates"]) // count
        for name in self._recorded:
            arguments[f"out.{name}"] = launch.Zeros((self.frames, copies * self._counts[_OUTPUTS[name][0]]))
        if "body_q" in self._recorded and self._loose.size:
            arguments["out.body_q"] = np.zeros((*arguments["out.body_q"].shape, 7), np.float32)
            poses = arguments["out.body_q"].reshape(self.frames, copies, -1, 7)
            poses[:, :, self._loose] = self._arrays["scene.state.body_q"][self._loose]
        return arguments | {
            "inputs.values": samples.reshape(copies * channels, samples.shape[-1]).copy(),
            "inputs.channels_per_copy": channels,
            "inputs.worlds_per_copy": self.world_count,
            "out.diverged_at": np.zeros(count, np.float32),
            "clock.fps": self.fps,
            "clock.steps": 2 * MAX_STEPS,
            "clock.own_collision": int(not self.uncovered),
            "clock.step": np.zeros(count, np.int32),
            "clock.frame": np.zeros(count, np.int32),
        }

    def run(
        self, writes: Sequence[Write] = (), inputs: Any = None, copies: int = 1, device: wp.DeviceLike = None
    ) -> dict[str, np.ndarray]:
        """Simulate `copies` of the model as worlds of one batch, and return the outputs, copies first.

        Args:
            writes: Each one's values broadcast to copies × indices.
            inputs: Copies × channels × samples. Sample i acts in step i, and the last is held.
        """
        if self._model is not None and copies > 1:  # Newton's pipeline knows the one model only
            spread = [(leaf, flat, np.broadcast_to(values, (copies, len(flat)))) for leaf, flat, values in writes]
            samples = [None] * copies if inputs is None else np.broadcast_to(inputs, (copies, *np.shape(inputs)[-2:]))
            runs = [self.run([(*write[:2], write[2][i]) for write in spread], samples[i]) for i in range(copies)]
            return {name: np.concatenate([run[name] for run in runs]) for name in runs[0]}
        target = find_device(device) if self._model is None else self._model.device
        results = launch.run(self._arguments(writes, inputs, copies, target.sm_count), target, self._model)

        singular = results["scene.memory.singular"]
        if singular.any():
            raise singular_error(*self._dof_joints, (singular.max() - 1) % self._counts["dof"])
        runs_of = {
            name: results[f"out.{name}"]
            .reshape(self.frames, copies, self._counts[_OUTPUTS[name][0]], *_OUTPUTS[name][1])
            .swapaxes(0, 1)
            for name in self._recorded
        }
        return runs_of | {
            "diverged_at": results["out.diverged_at"].reshape(copies, -1),
            "overflow": results["scene.memory.overflow"][:-1].reshape(copies, -1).astype(np.float32),
        }

    def export(self) -> dict[str, int | float | Buffer]:
        """Every leaf of the kernel's arguments, for one launch on one lane that runs the whole trajectory."""
        if self.uncovered:
            raise ValueError(f"this scene cannot run outside Python: {self.uncovered}")
        arguments = self._arguments((), None, 1, processors=0)
        exported: dict[str, int | float | Buffer] = {}
        for leaf, kind in launch.argument_types().items():
            if not hasattr(kind, "dtype"):
                exported[leaf] = arguments[leaf]
                continue
            array = arguments.get(leaf, launch.Zeros((0,) * kind.ndim))
            data = b"" if isinstance(array, launch.Zeros) else array.tobytes()
            size = wp.types.type_size_in_bytes(kind.dtype)
            exported[leaf] = Buffer(array.shape[: kind.ndim], size, data if data.strip(b"\0") else None)
        return exported
