"""A visit of PGS: the contacts of one manifold, or a single block. All its blocks lie on the same DOFs.

Most have few DOFs. One lane then keeps their u in registers for the whole visit, which needs no barrier and no
load that waits for another. There is a copy of that code for each number of entries, so that it has no branch.
"""

import warp as wp

from steel.solver.constraints.held import after_impulse, row_velocities
from steel.solver.constraints.manifolds import solve_manifold
from steel.solver.constraints.projection import next_impulse, solve_block, update_sizes
from steel.solver.constraints.rows import UNBOUNDED, pressure
from steel.solver.lanes import offset_address, on_cuda, prefetch, stage
from steel.solver.model.scene import Scene
from steel.solver.model.workspace import CHUNK, TORSION, World, block_at, entries_of, sync

HELD = wp.constant(5 * CHUNK)  # the most entries
Places = wp.types.vector(HELD, int)


@stage
def share_load(s: wp.ref[Scene], w: wp.ref[World], first: int, count: int, u: wp.ref[wp.mat44]) -> wp.vec2:
    """`solve_manifold`, on a u that is held. Returns the impulse to add to each contact, and its squared size."""
    lead = block_at(s, w, first)
    summed = wp.mat44()
    error = float(0.0)
    least = float(UNBOUNDED)
    for i in range(first, first + lead[0].manifold):
        block = block_at(s, w, i)
        entries = entries_of(block)
        for k in range(wp.static(HELD)):
            if k < count:
                summed[k // 4, k % 4] += entries[k].z[0]
        error += block[0].offset[0]
        least = wp.min(least, pressure(block[0], block[0].impulse[0]))
    parts = wp.vec4()
    for k in range(wp.static(HELD)):
        if k < count:
            parts[k % 4] += summed[k // 4, k % 4] * u[k // 4, k % 4]
    error += (parts[0] + parts[2]) + (parts[1] + parts[3])
    change = wp.max(-error * lead[0].manifold_step, -wp.max(least, 0.0))
    u += summed * change
    return wp.vec2(change, change * change / lead[0].manifold_step)


@stage
def visit_in_registers(
    s: wp.ref[Scene], w: wp.ref[World], first: int, count: int, relaxation: float, so_far: wp.vec2
) -> wp.vec2:
    """Its blocks have `count` entries, with their padding."""
    lead = block_at(s, w, first)
    places = entries_of(lead)
    sizes = wp.vec2(so_far)
    u = wp.mat44()
    for k in range(wp.static(HELD)):
        if k < count:
            u[k // 4, k % 4] = w.dofs[places[k].dof].u
    shared = wp.vec2()
    if lead[0].manifold_step > 0.0:
        shared = share_load(s, w, first, count, u)
    sizes[0] += shared[1]
    for i in range(first, first + lead[0].manifold):
        block = block_at(s, w, i)
        entries = entries_of(block)
        b = block[0]
        b.impulse = wp.vec3(b.impulse[0] + shared[0], b.impulse[1], b.impulse[2])
        impulse = next_impulse(b, b.offset + row_velocities(entries.ptr, count, u), relaxation, False, wp.vec2())
        u = after_impulse(entries.ptr, count, u, impulse - b.impulse)
        sizes += update_sizes(b, impulse)
        block[0].impulse = impulse
    dofs = Places()
    for k in range(wp.static(HELD)):
        if k < count:
            dofs[k] = places[k].dof
    for back in range(wp.static(HELD)):  # backwards, as padding repeats the last DOF
        last = HELD - 1 - back
        if last < count:
            w.dofs[dofs[last]].u = u[last // 4, last % 4]
    return sizes


@stage
def visit(s: wp.ref[Scene], w: wp.ref[World], first: int, relaxation: float, so_far: wp.vec2) -> wp.vec2:
    """Returns `so_far` plus the `update_sizes`, to the first lane. All lanes must call this together."""
    lead = block_at(s, w, first)
    support = lead[0].support
    sizes = wp.vec2(so_far)
    if support > 0 and support <= HELD and lead[0].kind != TORSION:
        if w.lane != 0:
            return sizes
        if support <= 6:
            if support <= 3:
                return visit_in_registers(s, w, first, 3, relaxation, sizes)
            return visit_in_registers(s, w, first, 6, relaxation, sizes)
        if support <= 9:
            return visit_in_registers(s, w, first, 9, relaxation, sizes)
        if support <= 12:
            return visit_in_registers(s, w, first, 12, relaxation, sizes)
        return visit_in_registers(s, w, first, 15, relaxation, sizes)
    if on_cuda() and first + lead[0].manifold < w.block_count:
        prefetch(
            offset_address(block_at(s, w, first + lead[0].manifold).ptr, wp.min(32 * w.lane, s.layout.block_words - 1))
        )
    sync(w)
    if lead[0].manifold_step > 0.0:
        sizes[0] += solve_manifold(s, w, first)
    for i in range(first, first + lead[0].manifold):
        sizes += solve_block(s, w, block_at(s, w, i), relaxation)
    return sizes
