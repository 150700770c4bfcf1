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
from steel.solver.constraints.projection import clamp_speed
from steel.solver.constraints.visits import visit
from steel.solver.jobs import SOLVE, fork, next_chunk
from steel.solver.lanes import ballot, broadcast, mechanisms, stage, trunk
from steel.solver.model.scene import Island, Scene
from steel.solver.model.workspace import (
    DRIVE,
    World,
    add_in_order,
    block_at,
    has_islands,
    join_lanes,
    split_lanes,
    swap_spilled_blocks,
    sync,
)

# The iterations stop once one changes the impulses by less than the root of this, relative to their size.
CONVERGED = wp.constant(1.0e-11)
# How the rows in hand are solved.
WHOLE_WORLD = wp.constant(0)  # as one island, whose visits are the blocks themselves
ONE_LANE = wp.constant(1)
BY_LEVELS = wp.constant(2)


@stage
def extrapolate_block(s: wp.ref[Scene], w: wp.ref[World], i: int, gain: float) -> None:
    block = block_at(s, w, i)
    impulse = block[0].impulse
    if gain > 0.0:
        block[0].impulse = impulse + gain * (impulse - block[0].before)
    block[0].before = impulse


@stage
def extrapolate_dof(w: wp.ref[World], d: int, gain: float) -> None:
    u = w.dofs[d].u
    if gain > 0.0:
        w.dofs[d].u = u + gain * (u - w.dofs[d].u_before)
    w.dofs[d].u_before = u


@stage
def extrapolate(s: wp.ref[Scene], w: wp.ref[World], island: Island, way: int, gain: float) -> None:
    """Go on by `gain` times the last stride, with the impulses and with the u that they make."""
    if mechanisms() and way != WHOLE_WORLD:
        for v in range(island.visit_start + w.lane, island.visit_end, w.lanes):
            first = visits_of(s, w)[v].block
            for i in range(first, first + block_at(s, w, first)[0].manifold):
                extrapolate_block(s, w, i, gain)
        for m in range(island.member_start + w.lane, island.member_end, w.lanes):
            dofs = nodes_of(s, w)[m].member
            for d in range(dofs[0], dofs[0] + dofs[1]):
                extrapolate_dof(w, d, gain)
    else:
        for i in range(w.lane, w.block_count, w.lanes):
            extrapolate_block(s, w, i, gain)
        for d in range(w.lane, w.info.dof_count, w.lanes):
            extrapolate_dof(w, d, gain)
    sync(w)


@wp.func
def next_gain(change: float, previous: float) -> float:
    """The momentum: the slower PGS converges, the nearer it is to 1. Updates that grow restart it."""
    return wp.where(change < previous, wp.sqrt(wp.sqrt(change / previous)), 0.0)


@trunk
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
                count = ballot(w.mask, own == v + w.lane and visits[own].level == visits[v].level)[1]
        part = wp.where(levels, wp.vec2(), sizes)
        busy = not levels or w.lane < count
        together = split_lanes(w, levels)
        if busy:
            after = visit(s, w, first, wp.where(listed, first, island.visit_end), relaxation, part)
            count = wp.where(listed, count, after - first)
        if levels:
            join_lanes(w, together)
            part = wp.vec2(add_in_order(w, sizes[0], part[0], count), add_in_order(w, sizes[1], part[1], count))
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
    return wp.vec2(broadcast(w.mask, sizes[0], 0), broadcast(w.mask, sizes[1], 0))


@trunk
def solve_island(s: wp.ref[Scene], w: wp.ref[World], island: Island, way: int, iterations: int) -> None:
    accelerating = s.settings[w.index].accelerate_sweeps != 0.0
    relaxation = s.settings[w.index].relaxation
    gain = float(0.0)
    previous = float(0.0)
    for iteration in range(iterations):
        if accelerating and iteration > 0:
            extrapolate(s, w, island, way, gain)
        sizes = iterate(s, w, island, way, relaxation)
        if sizes[0] <= CONVERGED * sizes[1]:
            break
        gain = next_gain(sizes[0], previous)
        accelerating = accelerating and not (island.touching != 0 and iteration > 0 and gain == 0.0)
        previous = sizes[0]


@trunk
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


@trunk
def pgs(s: wp.ref[Scene], w: wp.ref[World], iterations: int, solved: int) -> None:
    """An island that has only the first `solved` blocks is left as it is."""
    apart = has_islands(w) and label_islands(s, w)
    counts = wp.vec2i(0, 1)
    if apart:
        counts = list_islands(s, w, solved)
    swap_spilled_blocks(s, w)
    chunk = fork(s, w, SOLVE, 0, counts[1], w.block_count, wp.vec2i(counts[0], iterations))
    while True:
        solve_range(s, w, chunk[0], chunk[1], apart, counts[0], iterations)
        chunk = next_chunk(s, chunk)
        if chunk[2] == 0:
            break
    swap_spilled_blocks(s, w)
