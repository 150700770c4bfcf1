"""The contacts of two shapes, solved together before an iteration visits each.

Four points hold a face up in many ways, and Gauss-Seidel finds the one that loads the first point most. A box between
two pads then hangs from one corner and twists out, and a stack leans. A step that adds the same impulse to all points
takes the common part of the load first. It keeps every impulse positive, so it changes how fast PGS converges and not
its solution.
"""

import warp as wp

from steel.solver.constraints.projection import shared_residual
from steel.solver.constraints.rows import UNBOUNDED, pressure
from steel.solver.lanes import stage
from steel.solver.model.scene import Scene
from steel.solver.model.workspace import CONTACT, World, block_at, entries_of, sync


@stage
def same_shapes(s: wp.ref[Scene], w: wp.ref[World], i: int, j: int) -> bool:
    a = block_at(s, w, i)[0]
    b = block_at(s, w, j)[0]
    if a.kind != CONTACT or b.kind != CONTACT:
        return False
    shape0 = s.contacts.shape0
    shape1 = s.contacts.shape1
    return shape0[a.source] == shape0[b.source] and shape1[a.source] == shape1[b.source]


@stage
def summed_entry(s: wp.ref[Scene], w: wp.ref[World], first: int, count: int, k: int) -> float:
    """Entry k of the sum of the contacts' normal rows. They all lie on the same DOFs."""
    total = float(0.0)
    for i in range(first, first + count):
        total += entries_of(block_at(s, w, i))[k].z[0]
    return total


@stage
def find_manifolds(s: wp.ref[Scene], w: wp.ref[World], start: int) -> None:
    """Mark the first contact of each face among the blocks from `start` on."""
    for first in range(start + w.lane, w.block_count - 1, w.lanes):
        if first > start and same_shapes(s, w, first - 1, first):
            continue
        count = int(1)
        while first + count < w.block_count and same_shapes(s, w, first, first + count):
            other = block_at(s, w, first + count)
            other[0].manifold = 0
            count += 1
        if count > 1:
            block = block_at(s, w, first)
            block[0].manifold = count
            response = float(0.0)
            for k in range(wp.where(s.settings[w.index].accelerate_sweeps != 0.0, block[0].support, 0)):
                z = summed_entry(s, w, first, count, k)
                response += z * z
            if response > 1.0e-3 * block[0].response and block[0].step > 0.0 and block[0].softness == 0.0:
                block[0].manifold_step = 1.0 / response
    sync(w)


@stage
def solve_manifold(s: wp.ref[Scene], w: wp.ref[World], first: int) -> float:
    """Returns the squared size of the change, in units of energy."""
    lead = block_at(s, w, first)
    entries = entries_of(lead)
    count = lead[0].manifold
    error = float(0.0)
    least = float(UNBOUNDED)
    for i in range(first, first + count):
        block = block_at(s, w, i)
        error += shared_residual(w, block)[0]
        least = wp.min(least, pressure(block[0], block[0].impulse[0]))
    change = wp.max(-error * lead[0].manifold_step, -wp.max(least, 0.0))  # extrapolation may leave one below zero

    sync(w)
    for i in range(first + w.lane, first + count, w.lanes):
        block = block_at(s, w, i)
        block[0].impulse = block[0].impulse + wp.vec3(change, 0.0, 0.0)
    for k in range(w.lane, lead[0].support, w.lanes):
        d = entries[k].dof
        w.dofs[d].u = w.dofs[d].u + summed_entry(s, w, first, count, k) * change
    sync(w)
    return change * change / lead[0].manifold_step
