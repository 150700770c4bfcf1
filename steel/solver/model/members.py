"""The tables of the broad phase, for a model whose worlds have too many pairs of shapes to test them all."""

import numpy as np

from steel.solver.arrays import records
from steel.solver.collision.broad_phase import CONVEX, Members
from steel.solver.model.scene import PairInfo
from steel.solver.model.topology import Topology

PAIRS_A_SHAPE = 16  # there is room for these at first: a cube in a block of cubes has 13


def broad_phase_tables(tree: Topology, types: np.ndarray, wanted: int = 0) -> dict[str, np.ndarray]:
    """The arrays of `BroadPhase`, and the `worlds` and `pairs` of `Tables` with room for at least `wanted` pairs."""
    pairs, world, count = tree.pairs, tree.pair_world, len(tree.worlds)
    by_type = np.argsort(types, kind="stable")
    keys = world * len(types) + np.argsort(by_type)[[pairs["shape0"], pairs["shape1"]]]
    members = np.union1d(np.unique(keys[0]), np.unique(keys[1]))
    sizes = np.bincount(members // len(types), minlength=count)
    starts, cells = np.cumsum(sizes) - sizes, sizes * (sizes - 1) // 2
    first, second = np.searchsorted(members, keys) - starts[world]
    kind_start, kinds = np.cumsum(cells) - cells, np.zeros(cells.sum(), np.uint8)
    kinds[kind_start[world] + second * (second - 1) // 2 + first] = pairs["slot_count"] + CONVEX * pairs["convex"]

    width = int(pairs["slot_count"].max())
    worlds = tree.worlds.copy()
    worlds["pair_count"] = room = np.minimum(worlds["pair_count"], np.maximum(PAIRS_A_SHAPE * sizes, wanted))
    worlds["pair_start"] = np.cumsum(room) - room
    slots = width * np.arange(room.sum())
    return {
        "broad.worlds": records(
            Members,
            start=starts,
            count=sizes,
            kind_start=kind_start,
            first_slot=width * worlds["pair_start"],
            width=width,
        ),
        "broad.shapes": by_type[members % len(types)].astype(np.int32),
        "broad.kinds": kinds,
        "scene.tables.worlds": worlds,
        "scene.tables.pairs": records(PairInfo, shape0=-1, shape1=-1, slot=slots, slot_count=width, convex=0),
    }
