"""A model laid out as the kernel's arguments: plain NumPy arrays that can be written to, copied and sent away."""

import copy
import dataclasses
import math
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
import warp as wp
from newton import JointTargetMode, ShapeFlags

from steel.simulation.structure import structure
from steel.solver import options as solver_options
from steel.solver.arrays import HostModel, host, members, view
from steel.solver.lanes import EXTENDED
from steel.solver.model import capacity
from steel.solver.model.members import broad_phase_tables
from steel.solver.model.scene import ControlArrays, ExtraArrays, ModelArrays, PropertyArrays
from steel.solver.validate import time_step

# The columns of each table that index other arrays, and which.
_REFERENCES = {
    "scene.tables.worlds": {
        "link_start": "links",
        "closure_start": "closures",
        "pair_start": "pairs",
        **{f"{name}_start": f"{name}s" for name in ("actuator", "tendon", "override")},
    },
    "scene.tables.actuators": {"index": "actuators", "tendon": "tendons"},
    "scene.tables.tendons": {"index": "tendons", "term_start": "terms"},
    "scene.tables.overrides": {"index": "overrides", "shape0": "shape", "shape1": "shape"},
    "scene.tables.links": {
        "body": "body",
        "joint": "joint",
        "q_start": "coord",
        "qd_start": "dof",
        "gravity": "gravity",
    },
    "scene.tables.shapes": {"body": "body", "world": "world"},
    "scene.tables.closures": {"joint": "joint", "qd_start": "dof", "body_a": "body"},
    "broad.worlds": {"start": "member", "first_slot": "slot"},
    "scene.tables.pairs": {"shape0": "shape", "shape1": "shape", "slot": "slot"},
}
# What each output has one of in a frame, and the shape of that.
OUTPUTS: dict[str, tuple[str, tuple[int, ...]]] = {
    "t": ("world", ()),
    "energy": ("world", ()),
    "joint_q": ("coord", ()),
    "joint_qd": ("dof", ()),
    "joint_torque": ("dof", ()),
    "body_q": ("body", (7,)),
    "body_qd": ("body", (6,)),
    "contact_force": ("body", (3,)),
    "pull_force": ("world", (3,)),
    "commands": ("probe", ()),  # of the controllers' tape
    "joint_reaction": ("joint", (6,)),
    "joint_broken": ("joint", ()),
    "shape_force": ("shape", (4,)),
    "body_awake": ("body", ()),
}
SENSORS = (
    "joint_reaction",
    "joint_broken",
    "shape_force",
    "body_awake",
)  # these need "sensors" among a model's `varied`
STATE = ("joint_q", "joint_qd", "body_q", "body_qd", "act")
# The leaves that start as one of the model's arrays, and its name.
_FROM_MODEL = {
    f"scene.{part}.{name}": name
    for part, names in {
        "model": members(ModelArrays),
        "properties": members(PropertyArrays),
        "extras": members(ExtraArrays),
        "control": members(ControlArrays),
        "state": STATE,
    }.items()
    for name in names
}
_CROWD = 128  # so many worlds fill a multiprocessor
SWEPT_PAIRS = 2  # with more pairs than this for each shape, a CPU is faster with a broad phase
SPECULATES = True  # it changes no result: see `collision/speculation.py`
CONTACT_SLOTS = ("shape0", "shape1", "point0", "point1", "normal", "margin0", "margin1")


class Zeros(NamedTuple):
    """Stands for an array of zeros, which is made on the device that needs it."""

    shape: tuple[int, ...]


def _open_modes(model: HostModel) -> np.ndarray:
    """The target modes. One that only reflects a gain of zero must not keep that gain from being set."""
    mode, ke, kd = (view(model, f"joint_target_{name}") for name in ("mode", "ke", "kd"))
    effort, velocity = mode == int(JointTargetMode.EFFORT), mode == int(JointTargetMode.VELOCITY)
    overrules = np.where(effort, ke + kd, ke * velocity) > 0
    return np.where(overrules, mode, int(JointTargetMode.POSITION_VELOCITY)).astype(np.int32)


def _repeated(array: np.ndarray, copies: int) -> np.ndarray:
    """Copies end to end. As bytes, because NumPy copies records field by field. One is a view for reading only."""
    if not array.size:
        return array
    if copies == 1:
        same = array.view()
        same.setflags(write=False)
        return same
    repeated = np.tile(array.ravel().view(np.uint8), copies)
    return repeated.view(array.dtype).reshape(copies * len(array), *array.shape[1:])


class CompiledModel:
    """What never changes in a `Simulation`, and the values that it starts with. It needs no device.

    Args:
        model: From `checked_model`.
        varied: What will be set, "collide", "pull", "controllers" and "sensors" among them, to leave room for.
    """

    def __init__(
        self, model: HostModel, dt: float, collide: bool, options: Mapping[str, Any], varied: Collection[str] = ()
    ) -> None:
        self.model, self.dt, self.collide, self.options, self.varied = model, time_step(dt), collide, options, varied
        chosen = solver_options.parse(options)
        if chosen.contact_torsion_device is False and host(model, "min_torsional_patch_radius").any():
            raise ValueError("contact_torsion_device=False needs Python between steps: use SolverSteel.step for it")
        if chosen.contact_compliance and (host(model, "shape_flags", int) & int(ShapeFlags.HYDROELASTIC)).any():
            raise ValueError("hydroelastic contacts need your own collision pipeline: use SolverSteel.step for them")
        found = self.structure = structure(model, chosen, collide=bool(collide), varied=frozenset(varied))
        self.tree, self.uncovered, self.room, self.tier = found.tree, found.uncovered, found.room, found.room.tier
        self.hulls, self.joints, self.constant, self.counts = found.hulls, found.joints, found.constant, found.counts
        self.world_count, self.body_world, self.shape_world = model.world_count, found.body_world, found.shape_world
        self.labels = {"joint": list(model.joint_label), "shape": list(model.shape_label)}
        self.collided = 0  # the broad phase's pairs, or the pipeline's contacts, that it has grown to hold
        self.kinds: np.ndarray | None = None  # the broad phase's, if there is one
        self.arrays = {
            **{leaf: view(model, name) for leaf, name in _FROM_MODEL.items()},
            **{f"scene.tables.{name}": table for name, table in self.tree.tables().items()},
            "scene.hulls.of_shape": found.hull_of_shape,
            "scene.model.joint_target_mode": _open_modes(model),
            "scene.state.body_f": np.zeros((model.body_count, 6), np.float32),
            "scene.settings": capacity.settings(chosen, self.room, model.world_count, dt, collide),
            "inputs.reset": np.zeros(model.world_count, np.float32),
            "status.diverged_at": np.full(model.world_count, np.nan, np.float32),
        }
        if self.tree.is_crowded and not self.uncovered:
            self._use_broad_phase()

    def _use_broad_phase(self, tables: Mapping[str, np.ndarray] | None = None) -> None:
        tables = dict(tables or broad_phase_tables(self.tree, self.structure.shape_types, self.collided))
        self.kinds, pairs = tables.pop("broad.kinds"), tables["scene.tables.pairs"]
        counts = {"member": len(tables["broad.shapes"]), "pairs": len(pairs), "slot": int(pairs["slot_count"].sum())}
        self.arrays, self.counts = self.arrays | tables, self.counts | counts

    def for_cpu(self) -> "CompiledModel":
        """The same, to the bit. One lane gains from a broad phase sooner than a GPU's many do.

        Under a cap on the rows, the order of the pairs decides which are dropped, so that order stays fixed.
        """
        if self.kinds is not None or self.uncovered or self.room.capped:
            return self
        if len(self.tree.pairs) <= SWEPT_PAIRS * self.structure.colliding_shapes:
            return self
        other = copy.copy(self)
        other.model, other.collided = self.model, int(self.tree.worlds["pair_count"].max())
        other._use_broad_phase(self.structure.full_broad_phase)
        return other

    def __getstate__(self) -> dict[str, Any]:
        """Another process needs Newton's model only for its collision pipeline."""
        return vars(self) | ({} if self.uncovered else {"model": None})

    @property
    def outputs(self) -> list[str]:
        """Those that it can record."""
        return [name for name in OUTPUTS if name not in SENSORS or "sensors" in self.varied]

    def with_sensors(self) -> "CompiledModel":
        """The same, but able to record `SENSORS`."""
        other = copy.copy(self)
        other.model, other.varied, other.tier = self.model, {*self.varied, "sensors"}, EXTENDED
        other.room = dataclasses.replace(self.room, reactions=-(-self.counts["joint"] // self.world_count))
        return other

    @property
    def can_grow(self) -> bool:
        return self.room.grows or self.tree.is_crowded or bool(self.uncovered)

    def grown(self, rows: int = 0, candidates: int = 0, entries: int = 0, collided: int = 0) -> "CompiledModel":
        """With room for what `Memory.demand` asks, or itself if it has that or may not grow."""
        room = self.room.grown(rows, candidates, entries)
        if room == self.room and collided <= self.collided:
            return self
        other = copy.copy(self)
        other.model, other.room, other.collided = self.model, room, max(self.collided, collided + collided // 2)
        if self.kinds is not None and other.collided > self.collided:
            other._use_broad_phase()
        return other

    def frame_bytes(self, outputs: Collection[str]) -> int:
        return sum(4 * self.counts[kind] * math.prod(shape) for kind, shape in map(OUTPUTS.__getitem__, outputs))

    @property
    def bytes_per_copy(self) -> int:
        """About how much memory each copy takes, without its frames."""
        shapes = capacity.memory_shapes(capacity.layout(self.room, _CROWD, processors=1)).values()
        solver = sum(n * wp.types.type_size_in_bytes(kind) for n, kind in shapes) * self.world_count // _CROWD
        return solver + sum(array.nbytes for array in self.arrays.values()) + 56 * self.counts["slot"]

    def arguments(self, copies: int, processors: int) -> dict[str, Any]:
        """The kernel's arguments by dotted name, for copies of the model side by side as the worlds of one batch."""
        values: dict[str, Any] = {leaf: _repeated(array, copies) for leaf, array in self.arrays.items()}
        for leaf, columns in _REFERENCES.items() if copies > 1 else ():
            rows = len(self.arrays.get(leaf, ()))
            copy = np.arange(1, copies).repeat(rows)
            for column, target in columns.items() if rows else ():
                indices = values[leaf][column][rows:]
                indices += (copy * self.counts[target] * (indices >= 0)).astype(np.int32)

        values |= {f"scene.hulls.{name}": table for name, table in self.hulls.items()}  # one for all copies
        if self.kinds is not None:
            listed = self.counts["member"]
            values["broad.shapes"] = values["broad.shapes"] + (
                np.arange(copies).repeat(listed) * self.counts["shape"]
            ).astype(np.int32)
            values |= {"broad.kinds": self.kinds, "broad.bounds": Zeros((copies * listed,))}
        count = copies * self.world_count
        fields = capacity.layout(self.room, count, processors)
        values |= {f"scene.layout.{name}": value for name, value in fields.items()}
        values |= {f"scene.memory.{name}": Zeros((n,)) for name, (n, _) in capacity.memory_shapes(fields).items()}
        per_world = [
            "status.time",
            "status.energy_gain",
            "status.balance",
            "status.travel",
            "clock.step",
            "clock.frame",
        ]
        values |= dict.fromkeys(per_world + ["scene.pulls"] * ("pull" in self.varied), Zeros((count,)))
        values |= {"status.alert": Zeros((1,))}
        return values if self.uncovered else values | _own_collision(values)

    @property
    def shares_links(self) -> bool:
        """Whether several worlds read one link's state, which a launch must then not overwrite."""
        return len(self.tree.links) + len(self.tree.jointless) > self.counts["body"]


def _own_collision(values: Mapping[str, Any]) -> dict[str, Any]:
    """Room for the kernel's own contacts, with every slot of a world listed as its candidate."""
    worlds, pairs = values["scene.tables.worlds"], values["scene.tables.pairs"]
    starts = np.append(pairs["slot"], pairs["slot_count"].sum())
    first, end = starts[worlds["pair_start"]], starts[worlds["pair_start"] + worlds["pair_count"]]
    most = int((end - first).max())
    return {f"scene.contacts.{name}": Zeros((int(starts[-1]),)) for name in CONTACT_SLOTS} | {
        "scene.manifolds": Zeros((len(pairs) * bool(len(values["scene.hulls.info"])),)),
        "scene.memory.candidates": (first[:, None] + np.arange(most)).astype(np.int32).ravel(),
        "scene.memory.candidate_count": (end - first).astype(np.int32),
        "scene.layout.candidate_max": most,
        "clock.own_collision": 1,
        "clock.speculates": int(SPECULATES),
    }
