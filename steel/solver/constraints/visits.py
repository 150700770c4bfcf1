"""A visit of PGS: the contacts of one manifold, or a single block. All its blocks lie on the same DOFs.

Most have few DOFs. One lane then keeps their u in registers for the whole visit. There is a copy of that code for
each number of entries, so that it has no branch.
"""

import warp as wp

from steel.solver.constraints.held import (
    HELD,
    after_common_impulse,
    after_impulse,
    gather,
    is_held,
    load_entries,
    load_places,
    row_velocities,
    scatter,
    summed_velocity,
)
from steel.solver.constraints.manifolds import (
    after_common_step,
    common_impulse,
    common_sizes,
    face_terms,
    with_common_impulse,
)
from steel.solver.constraints.projection import gains_of, impulse_change, update_sizes
from steel.solver.constraints.wide_visits import visit_together
from steel.solver.lanes import mechanisms, on_cuda, stage
from steel.solver.model.scene import Scene
from steel.solver.model.workspace import CHUNK, World, block_at, own_entries
from steel.solver.teams import broadcast


@stage
def has_one_copy() -> bool:
    """A GPU's least kernel mostly takes `turns.py`, and compiles sooner with the largest copy alone."""
    return on_cuda() and not mechanisms()


@stage
def visit_in_registers(
    s: wp.ref[Scene], w: wp.ref[World], start: int, end: int, count: int, relaxation: float, sizes: wp.ref[wp.vec2]
) -> int:
    """Go on while the visits have `count` entries, with their padding. Returns the block that follows."""
    i = int(start)
    block = block_at(s, w, i)
    while True:
        present = wp.where(has_one_copy(), block[0].support, count)
        dofs = load_places(w.dofs, own_entries(block).ptr, count, present)
        u = gather(w.dofs, dofs, count)
        stop = i + block[0].manifold
        step = block[0].manifold_step
        start_u = u  # from which the next contact's velocity is taken
        common = float(0.0)
        coupled = wp.vec4()
        if step > 0.0:
            sums = load_entries(own_entries(block_at(s, w, i + 1)).ptr, count, present)
            common = common_impulse(step, face_terms(s, w, i, stop - i), summed_velocity(sums, count, u))
            u = after_common_impulse(sums, count, u, common)
            coupled = block[0].scratch
        shared = common_sizes(step, common)
        while True:
            z = load_entries(own_entries(block).ptr, count, present)
            velocity = after_common_step(row_velocities(z, count, start_u), coupled, common)
            b = with_common_impulse(block[0], common)
            change = impulse_change(b, gains_of(b, relaxation), velocity, False, wp.vec2())
            u = after_impulse(z, count, u, change)
            start_u = u
            impulse = b.impulse + change
            sizes += update_sizes(b, impulse) + shared
            shared = wp.vec2()
            coupled = wp.vec4()
            block[0].impulse = impulse
            i += 1
            block = block_at(s, w, i)
            if i == stop:
                break
        scatter(w.dofs, dofs, count, u, True)
        if i >= end or not is_held(block[0], wp.where(has_one_copy(), 1, count - CHUNK + 1), count):
            break
    return i


@stage
def visit_alone(
    s: wp.ref[Scene], w: wp.ref[World], first: int, end: int, relaxation: float, sizes: wp.ref[wp.vec2]
) -> int:
    support = wp.where(has_one_copy(), HELD, block_at(s, w, first)[0].support)
    if support <= 6:
        if support <= 3:
            return visit_in_registers(s, w, first, end, 3, relaxation, sizes)
        return visit_in_registers(s, w, first, end, 6, relaxation, sizes)
    if support <= 9:
        return visit_in_registers(s, w, first, end, 9, relaxation, sizes)
    if support <= 12:
        return visit_in_registers(s, w, first, end, 12, relaxation, sizes)
    return visit_in_registers(s, w, first, end, 15, relaxation, sizes)


@stage
def visit(
    s: wp.ref[Scene],
    w: wp.ref[World],
    first: int,
    end: int,
    relaxation: float,
    sizes: wp.ref[wp.vec2],
) -> int:
    """Make the visit that begins at block `first`, and maybe more up to `end`. Returns the next block.

    The `update_sizes` are added to the first lane's `sizes`. All lanes must call this together.
    """
    if not is_held(block_at(s, w, first)[0], 1, HELD):
        return visit_together(s, w, first, end, relaxation, sizes)
    after = int(0)
    if w.lane == 0:
        after = visit_alone(s, w, first, end, relaxation, sizes)
    if w.lanes > 1:
        after = int(broadcast(w.team, float(after), 0))
    return after
