"""A visit of PGS: the contacts of one manifold, or a single block. All its blocks lie on the same DOFs.

Most have few DOFs. One lane then keeps their u in registers for the whole visit, which needs no barrier and no
load that waits for another. The result is the same as when all lanes share the work through memory.
"""

import warp as wp

from steel.solver.constraints.manifolds import solve_manifold
from steel.solver.constraints.projection import next_impulse, solve_block, update_sizes
from steel.solver.constraints.rows import UNBOUNDED, pressure
from steel.solver.lanes import stage
from steel.solver.model.scene import Scene
from steel.solver.model.workspace import CHUNK, World, block_at, entries_of, sync

CHUNKS = wp.constant(5)
Held = wp.types.matrix((CHUNKS, CHUNK), float)


@stage
def share_load(s: wp.ref[Scene], w: wp.ref[World], first: int, u: wp.ref[Held]) -> float:
    """`solve_manifold`, on a u that is held."""
    lead = block_at(s, w, first)
    support = lead[0].support
    end = first + lead[0].manifold
    summed = Held()
    error = float(0.0)
    least = float(UNBOUNDED)
    for i in range(first, end):
        block = block_at(s, w, i)
        entries = entries_of(block)
        own = block[0].offset[0]
        for g in range(CHUNKS):
            if support > wp.static(CHUNK * g):
                z = wp.vec3(entries[3 * g].z[0], entries[3 * g + 1].z[0], entries[3 * g + 2].z[0])
                own = own + z[0] * u[g][0] + z[1] * u[g][1] + z[2] * u[g][2]
                summed[g] = summed[g] + z
        error += own
        least = wp.min(least, pressure(block[0], block[0].impulse[0]))
    change = wp.max(-error * lead[0].manifold_step, -wp.max(least, 0.0))
    for i in range(first, end):
        block = block_at(s, w, i)
        block[0].impulse[0] = block[0].impulse[0] + change
    u += summed * change
    return change * change / lead[0].manifold_step


@stage
def visit_in_registers(s: wp.ref[Scene], w: wp.ref[World], first: int, relaxation: float, so_far: wp.vec2) -> wp.vec2:
    lead = block_at(s, w, first)
    support = lead[0].support
    places = entries_of(lead)
    sizes = wp.vec2(so_far)
    u = Held()
    for g in range(CHUNKS):
        if support > wp.static(CHUNK * g):
            u[g] = wp.vec3(
                w.dofs[places[3 * g].dof].u, w.dofs[places[3 * g + 1].dof].u, w.dofs[places[3 * g + 2].dof].u
            )
    if lead[0].manifold_step > 0.0:
        sizes[0] += share_load(s, w, first, u)
    for i in range(first, first + lead[0].manifold):
        block = block_at(s, w, i)
        entries = entries_of(block)
        b = block[0]
        error = wp.vec3(b.offset)
        for g in range(CHUNKS):
            if support > wp.static(CHUNK * g):
                held = u[g]
                error = (
                    error + entries[3 * g].z * held[0] + entries[3 * g + 1].z * held[1] + entries[3 * g + 2].z * held[2]
                )
        impulse = next_impulse(s, w, b, error, relaxation)
        update = update_sizes(b, impulse)
        sizes += update
        if update[0] > 0.0:
            change = impulse - b.impulse
            for g in range(CHUNKS):
                if support > wp.static(CHUNK * g):
                    rows = wp.matrix_from_rows(entries[3 * g].z, entries[3 * g + 1].z, entries[3 * g + 2].z)
                    u[g] = u[g] + wp.vec3(wp.dot(rows[0], change), wp.dot(rows[1], change), wp.dot(rows[2], change))
            block[0].impulse = impulse
    for g in range(CHUNKS):
        if support > wp.static(CHUNK * g):  # backwards, as padding repeats the last DOF
            w.dofs[places[3 * g + 2].dof].u = u[g][2]
            w.dofs[places[3 * g + 1].dof].u = u[g][1]
            w.dofs[places[3 * g].dof].u = u[g][0]
    return sizes


@stage
def visit(s: wp.ref[Scene], w: wp.ref[World], first: int, relaxation: float, so_far: wp.vec2) -> wp.vec2:
    """Returns `so_far` plus the `update_sizes`, to the first lane. All lanes must call this together."""
    lead = block_at(s, w, first)
    sizes = wp.vec2(so_far)
    if lead[0].support <= CHUNK * CHUNKS:
        if w.lane == 0:
            sizes = visit_in_registers(s, w, first, relaxation, sizes)
        return sizes
    sync(w)
    if lead[0].manifold_step > 0.0:
        sizes[0] += solve_manifold(s, w, first)
    for i in range(first, first + lead[0].manifold):
        sizes += solve_block(s, w, block_at(s, w, i), relaxation)
    return sizes
