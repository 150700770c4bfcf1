"""The part of a compiled model that its masses, gains and state do not change. It is kept for the next like it."""

import functools
from dataclasses import dataclass

import numpy as np
from newton import GeoType

from steel.solver.arrays import HostModel, host, is_zero, length
from steel.solver.collision.narrow_phase import SOLIDS
from steel.solver.model import capacity
from steel.solver.model.checks import is_permanent
from steel.solver.model.hulls import hull_tables
from steel.solver.model.members import broad_phase_tables
from steel.solver.model.memo import remembered
from steel.solver.model.topology import Topology, carries_child, topology, use_own_collision
from steel.solver.options import Options
from steel.solver.validate import named


@dataclass(frozen=True)
class Structure:
    """Simulations share it, so nothing in it may be changed."""

    tree: Topology
    uncovered: str | None  # why the kernel's own collision does not do, if it does not
    room: capacity.Capacity
    hull_of_shape: np.ndarray
    hulls: dict[str, np.ndarray]
    joints: dict[str, np.ndarray]
    # The rows of each output that no step writes: those of bodies on no joint, and of joints that close a loop.
    constant: dict[str, np.ndarray]
    counts: dict[str, int]
    body_world: np.ndarray
    shape_world: np.ndarray
    shape_types: np.ndarray

    @functools.cached_property
    def colliding_shapes(self) -> int:
        pairs = self.tree.pairs
        return int(np.count_nonzero(np.bincount(np.concatenate([pairs["shape0"], pairs["shape1"]]))))

    @functools.cached_property
    def full_broad_phase(self) -> dict[str, np.ndarray]:
        """The tables of a broad phase with room for every pair."""
        return broad_phase_tables(self.tree, self.shape_types, int(self.tree.worlds["pair_count"].max()))


def _uncovered(model: HostModel, tree: Topology) -> str | None:
    types, endless = host(model, "shape_type", int), is_zero(model, "shape_scale").reshape(-1, 3)[:, :2].all(axis=1)
    a, b = tree.pairs["shape0"], tree.pairs["shape1"]
    solid, ground = np.isin(types, SOLIDS), (types == GeoType.PLANE) & endless
    missed = np.flatnonzero(~((solid | ground)[a] & solid[b]))
    if not missed.size:
        return None
    pair = [a[missed[0]], b[missed[0]]]
    kinds = " and ".join(f"a {GeoType(types[i]).name.lower().replace('_', ' ')}" for i in pair)
    return f"collision between {kinds} ({named(model, 'shape', pair)}) needs Newton's collision pipeline"


@remembered
def structure(model: HostModel, options: Options, *, collide: bool, varied: frozenset[str]) -> Structure:
    tree = topology(model)
    if not (collide or "collide" in varied):
        tree.pairs, tree.pair_world = tree.pairs[:0], tree.pair_world[:0]
        tree.worlds["pair_start"] = tree.worlds["pair_count"] = 0
    uncovered = _uncovered(model, tree)
    if not uncovered:
        use_own_collision(model, tree)
    convex = tree.pairs[tree.pairs["convex"] != 0]
    hull_of_shape, hulls = hull_tables(model, np.concatenate([convex["shape0"], convex["shape1"]]))
    joints = {name: host(model, f"joint_{name}", int) for name in ("q_start", "qd_start", "world")}
    joints |= {"in_tree": carries_child(model), "permanent": is_permanent(model)}
    closing = {
        f"joint_{name}": np.flatnonzero(~joints["in_tree"].repeat(np.diff(joints[f"{name}_start"])))
        for name in ("q", "qd")
    }
    counts = {name: len(table) for name, table in tree.tables().items()} | {
        "member": 0,
        "world": model.world_count,
        "body": model.body_count,
        "joint": model.joint_count,
        "coord": model.joint_coord_count,
        "dof": model.joint_dof_count,
        "shape": model.shape_count,
        "gravity": length(model, "gravity"),
        "probe": 0,
        "slot": int(tree.pairs["slot_count"].sum()),
    }
    return Structure(
        tree=tree,
        uncovered=uncovered,
        room=capacity.capacity(model, tree, options, varied),
        hull_of_shape=hull_of_shape,
        hulls=hulls,
        joints=joints,
        constant={"body_q": tree.jointless, "body_qd": tree.jointless, **closing},
        counts=counts,
        body_world=host(model, "body_world", int),
        shape_world=host(model, "shape_world", int),
        shape_types=host(model, "shape_type", int),
    )
