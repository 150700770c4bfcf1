"""Projected Gauss-Seidel: visit each block in turn, and give it the impulse that meets its target within its bounds.

Plain PGS converges slowly at a high mass ratio r: an iteration removes 1/r of the residual, so n iterations remove
about n/r. With `accelerate_sweeps` each iteration starts further along the direction of the last one, as in Nesterov's
method, and n iterations remove about n²/2r. With Coulomb friction that need not converge, so among contacts the
momentum is dropped after the first overshoot. The solve always ends with a plain iteration, so every impulse ends
within its bounds.
"""

import warp as wp

from steel.solver.constraints.islands import label_islands, list_islands, nodes_of, visits_of
from steel.solver.constraints.joint_rows import fuses_speed_limits
from steel.solver.constraints.momentum import (
    Momentum,
    extrapolate_block,
    extrapolate_blocks,
    extrapolate_dof,
    extrapolate_dofs,
    has_converged,
)
from steel.solver.constraints.projection import clamp_speed
from steel.solver.constraints.visits import visit
from steel.solver.jobs import SOLVE, fork, next_chunk
from steel.solver.lanes import mechanisms, stage
from steel.solver.model.scene import Island, Scene
from steel.solver.model.workspace import (
    DRIVE,
    World,
    block_at,
    has_islands,
    join_lanes,
    split_lanes,
    sync,
)
from steel.solver.teams import ballot, broadcast, sum_pairs

# How the rows in hand are solved.
WHOLE_WORLD = wp.constant(0)  # as one island, whose visits are the blocks themselves
ONE_LANE = wp.constant(1)
BY_LEVELS = wp.constant(2)


@stage
def extrapolate_island(s: wp.ref[Scene], w: wp.ref[World], island: Island, gain: float) -> None:
    for v in range(island.visit_start + w.lane, island.visit_end, w.lanes):
        first = visits_of(s, w)[v].block
        for i in range(first, first + block_at(s, w, first)[0].manifold):
            extrapolate_block(s, w, i, gain)
    for m in range(island.member_start + w.lane, island.member_end, w.lanes):
        dofs = nodes_of(s, w)[m].member
        for d in range(dofs[0], dofs[0] + dofs[1]):
            extrapolate_dof(w, d, gain)
    sync(w)


@stage
def iterate(s: wp.ref[Scene], w: wp.ref[World], island: Island, way: int, relaxation: float) -> wp.vec2:
    """One iteration. Returns the sum of the `update_sizes`."""
    listed = mechanisms() and way != WHOLE_WORLD
    levels = mechanisms() and way == BY_LEVELS
    sizes = wp.vec2()
    v = int(island.visit_start)
    while v < island.visit_end:
        first = int(v)
        count = int(1)
        if listed:
            visits = visits_of(s, w)
            own = wp.min(v + w.lane, island.visit_end - 1)
            first = visits[own].block
            if levels:
                count = ballot(w.team, own == v + w.lane and visits[own].level == visits[v].level)[1]
        part = wp.where(levels, wp.vec2(), sizes)
        busy = not levels or w.lane < count
        together = split_lanes(w, levels)
        if busy:
            after = visit(s, w, first, wp.where(listed, first, island.visit_end), relaxation, part)
            count = wp.where(listed, count, after - first)
        if levels:
            join_lanes(w, together)
            part = sum_pairs(w.team, sizes, part, count)
        sizes = part
        v += count
    sync(w)
    if fuses_speed_limits(s, w):
        for i in range(island.visit_start, island.visit_end):
            at = int(i)
            if listed:
                at = visits_of(s, w)[i].block
            if block_at(s, w, at)[0].kind == DRIVE:
                sizes[0] += clamp_speed(s, w, at)
    if w.lanes > 1:
        sizes = wp.vec2(broadcast(w.team, sizes[0], 0), broadcast(w.team, sizes[1], 0))
    return sizes


@stage
def solve_island(s: wp.ref[Scene], w: wp.ref[World], island: Island, way: int, iterations: int) -> None:
    momentum = Momentum(s.settings[w.index].accelerate_sweeps != 0.0, 0.0, 0.0)  # type: ignore[call-arg]
    relaxation = s.settings[w.index].relaxation
    for iteration in range(iterations):
        if momentum.on and iteration > 0:
            if mechanisms() and way != WHOLE_WORLD:
                extrapolate_island(s, w, island, momentum.gain)
            else:
                extrapolate_blocks(s, w, momentum.gain)
                extrapolate_dofs(w, momentum.gain)
                sync(w)
        if has_converged(momentum, iterate(s, w, island, way, relaxation), island.touching != 0 and iteration > 0):
            break


@stage
def solve_range(
    s: wp.ref[Scene], w: wp.ref[World], start: int, end: int, apart: bool, small_count: int, iterations: int
) -> None:
    """Of the islands that are listed, if they are `apart`."""
    k = int(start)
    while k < end:
        island = Island(0, w.block_count, 0, 0, int(w.touching))  # type: ignore[call-arg]
        small = apart and k < small_count
        own = wp.where(small, k + w.lane, k)
        busy = not small or own < small_count
        if apart and busy:
            island = s.memory.islands[w.index * s.layout.link_max + own]
        k = wp.where(small, wp.min(k + w.lanes, small_count), k + 1)
        together = split_lanes(w, small)
        if busy:
            solve_island(s, w, island, wp.where(apart, wp.where(small, ONE_LANE, BY_LEVELS), WHOLE_WORLD), iterations)
        join_lanes(w, together)


@stage
def pgs(s: wp.ref[Scene], w: wp.ref[World], iterations: int, solved: int) -> None:
    """An island that has only the first `solved` blocks is left as it is."""
    apart = has_islands(w) and label_islands(s, w)
    counts = wp.vec2i(0, 1)
    if apart:
        counts = list_islands(s, w, solved)
    chunk = fork(s, w, SOLVE, 0, counts[1], w.block_count, wp.vec2i(counts[0], iterations))
    while True:
        solve_range(s, w, chunk[0], chunk[1], apart, counts[0], iterations)
        chunk = next_chunk(s, chunk)
        if chunk[2] == 0:
            break
