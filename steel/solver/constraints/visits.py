"""A visit of PGS: the contacts of one manifold, or a single block. All its blocks lie on the same DOFs.

Most have few DOFs. One lane then keeps their u in registers for the whole visit, which needs no barrier and no
load that waits for another. There is a copy of that code for each number of entries, so that it has no branch.
"""

import warp as wp

from steel.solver.constraints.held import after_impulse, row_velocities
from steel.solver.constraints.manifolds import common_impulse, solve_manifold
from steel.solver.constraints.projection import next_impulse, solve_block, update_sizes
from steel.solver.lanes import broadcast, offset_address, on_cuda, prefetch, stage, trunk
from steel.solver.model.scene import Scene
from steel.solver.model.workspace import CHUNK, TORSION, Block, World, block_at, entries_of, sync

HELD = wp.constant(5 * CHUNK)  # the most entries
Places = wp.types.vector(HELD, int)


@wp.func
def is_held(b: Block, least: int, most: int) -> bool:
    """Whether a visit that begins with this block has so many entries, and can keep their u in registers."""
    return wp.uint32(b.support - least) <= wp.uint32(most - least) and b.kind != TORSION


@stage
def share_load(s: wp.ref[Scene], w: wp.ref[World], first: int, count: int, u: wp.ref[wp.mat44]) -> float:
    """`solve_manifold`, on a u that is held. Returns the impulse to add to each contact."""
    sums = entries_of(block_at(s, w, first + 1))
    summed = wp.mat44()
    for k in range(wp.static(HELD)):
        if k < count:
            summed[k // 4, k % 4] = wp.cast(sums[k].dof, wp.float32)
    parts = wp.vec4()
    for group in range(4):
        if 4 * group < count:
            parts += wp.cw_mul(summed[group], u[group])
    change = common_impulse(s, w, first, (parts[0] + parts[2]) + (parts[1] + parts[3]))
    u += summed * change
    return change


@trunk
def visit_in_registers(
    s: wp.ref[Scene], w: wp.ref[World], start: int, end: int, count: int, relaxation: float, sizes: wp.ref[wp.vec2]
) -> int:
    """Go on while the visits have `count` entries, with their padding. Returns the block that follows."""
    i = int(start)
    block = block_at(s, w, i)
    while True:
        places = entries_of(block)
        dofs = Places()
        u = wp.mat44()
        for k in range(wp.static(HELD)):
            if k < count:
                dofs[k] = places[k].dof
                u[k // 4, k % 4] = w.dofs[dofs[k]].u
        stop = i + block[0].manifold
        common = float(0.0)
        if block[0].manifold_step > 0.0:
            common = share_load(s, w, i, count, u)
            sizes += wp.vec2(common * common / block[0].manifold_step, 0.0)
        while True:
            entries = entries_of(block)
            b = block[0]
            b.impulse = wp.vec3(b.impulse[0] + common, b.impulse[1], b.impulse[2])
            impulse = next_impulse(b, b.offset + row_velocities(entries.ptr, count, u), relaxation, False, wp.vec2())
            u = after_impulse(entries.ptr, count, u, impulse - b.impulse)
            sizes += update_sizes(b, impulse)
            block[0].impulse = impulse
            i += 1
            block = block_at(s, w, i)
            if i == stop:
                break
        for back in range(wp.static(HELD)):  # backwards, as padding repeats the last DOF
            last = HELD - 1 - back
            if last < count:
                w.dofs[dofs[last]].u = u[last // 4, last % 4]
        if i >= end or not is_held(block[0], count - CHUNK + 1, count):
            break
    return i


@trunk
def held_visits(
    s: wp.ref[Scene], w: wp.ref[World], start: int, end: int, relaxation: float, sizes: wp.ref[wp.vec2]
) -> int:
    """For one lane. Returns the block that follows them."""
    i = int(start)
    while True:
        support = block_at(s, w, i)[0].support
        if support <= 6:
            if support <= 3:
                i = visit_in_registers(s, w, i, end, 3, relaxation, sizes)
            else:
                i = visit_in_registers(s, w, i, end, 6, relaxation, sizes)
        elif support <= 9:
            i = visit_in_registers(s, w, i, end, 9, relaxation, sizes)
        elif support <= 12:
            i = visit_in_registers(s, w, i, end, 12, relaxation, sizes)
        else:
            i = visit_in_registers(s, w, i, end, 15, relaxation, sizes)
        if i >= end or not is_held(block_at(s, w, i)[0], 1, HELD):
            break
    return i


@trunk
def visit(s: wp.ref[Scene], w: wp.ref[World], first: int, end: int, relaxation: float, sizes: wp.ref[wp.vec2]) -> int:
    """Make the visit that begins at block `first`, and maybe more that begin before `end`. Returns the next block.

    The `update_sizes` are added to the first lane's `sizes`. All lanes must call this together.
    """
    lead = block_at(s, w, first)
    after = first + lead[0].manifold
    if is_held(lead[0], 1, HELD):
        if w.lane == 0:
            after = held_visits(s, w, first, end, relaxation, sizes)
        if w.lanes > 1:
            after = int(broadcast(w.mask, float(after), 0))
        return after
    if on_cuda() and after < w.block_count:
        prefetch(offset_address(block_at(s, w, after).ptr, wp.min(32 * w.lane, s.layout.block_words - 1)))
    sync(w)
    if lead[0].manifold_step > 0.0:
        sizes += wp.vec2(solve_manifold(s, w, first), 0.0)
    for i in range(first, after):
        sizes += solve_block(s, w, block_at(s, w, i), entries_of(lead), relaxation)
    return after
