"""The contacts of two shapes, solved together before an iteration visits each.

Four points hold a face up in many ways, and Gauss-Seidel finds the one that loads the first point most. A box between
two pads then hangs from one corner and twists out, and a stack leans. A step that adds the same impulse to all points
takes the common part of the load first. It keeps every impulse positive, so it changes how fast PGS converges and not
its solution.
"""

import warp as wp

from steel.solver.constraints.pool import entries_of
from steel.solver.constraints.projection import shared_velocity
from steel.solver.constraints.rounding import multiply_add, plus_scaled, times
from steel.solver.constraints.rows import UNBOUNDED, pressure
from steel.solver.lanes import at_once, on_cuda, stage
from steel.solver.model.scene import Scene
from steel.solver.model.workspace import CHUNK, CONTACT, SUMS, Block, Entry, World, block_at, sync


@stage
def note_shapes(s: wp.ref[Scene], block: wp.array[Block]) -> None:
    """Of a contact, as the bits of `Block.before`, where `find_manifolds` has them with one load."""
    if block[0].kind == CONTACT:
        a = wp.cast(s.contacts.shape0[block[0].source], wp.float32)
        block[0].before = wp.vec3(a, wp.cast(s.contacts.shape1[block[0].source], wp.float32), 0.0)


@stage
def shapes_of(s: wp.ref[Scene], w: wp.ref[World], i: int) -> wp.vec2i:
    """Of a contact's block. Those of any other, or past the last, are like none else."""
    block = block_at(s, w, wp.clamp(i, 0, w.block_count - 1))
    noted = wp.vec2i(wp.cast(block[0].before[0], wp.int32), wp.cast(block[0].before[1], wp.int32))
    return wp.where(block[0].kind == CONTACT and i < w.block_count, noted, wp.vec2i(-1, i))


@stage
def sum_normal_rows(s: wp.ref[Scene], w: wp.ref[World], first: int, count: int) -> None:
    """Leave the sum with the second contact (see `SUMS`), and the step along it with the first.

    The first's scratch gets the velocity of its rows per unit of that step.
    """
    lead = block_at(s, w, first)
    second = block_at(s, w, first + 1)
    second[0].manifold = SUMS
    sums = entries_of(s, second)
    own = entries_of(s, lead)
    response = float(0.0)
    coupled = wp.vec3()
    for k in range(0, lead[0].support, CHUNK):
        total = wp.vec3()
        for base in range(0, count, at_once()):
            for i in range(4):
                if i < at_once():
                    entries = entries_of(s, block_at(s, w, first + wp.min(base + i, count - 1)))
                    row = wp.vec3(entries[k].z[0], entries[k + 1].z[0], entries[k + 2].z[0])
                    total += wp.where(base + i < count, row, wp.vec3())
        for j in range(wp.static(CHUNK)):
            sums[k + j].dof = wp.cast(total[j], wp.int32)
            response += total[j] * total[j]
            coupled += own[k + j].z * total[j]
    lead[0].scratch = wp.vec4(coupled[0], coupled[1], coupled[2], 0.0)
    if response > 1.0e-3 * lead[0].response and lead[0].step > 0.0 and lead[0].softness == 0.0:
        lead[0].manifold_step = 1.0 / response


@stage
def find_manifolds(s: wp.ref[Scene], w: wp.ref[World], start: int) -> None:
    """Mark the first contact of each face among the blocks from `start` on."""
    for first in range(start + w.lane, w.block_count - 1, w.lanes):
        shapes = shapes_of(s, w, first)
        follows = shapes_of(s, w, first - 1) == shapes
        count = int(1)
        same = not (follows and first > start)
        while same:
            after = first + count
            for j in range(4):
                if j < at_once():
                    alike = shapes_of(s, w, after + j) == shapes
                    same = same and alike
                    count += int(same)
        for i in range(first + 1, first + count):
            other = block_at(s, w, i)
            other[0].manifold = 0
        if count > 1:
            block = block_at(s, w, first)
            block[0].manifold = count
            if s.settings[w.index].accelerate_sweeps != 0.0:
                sum_normal_rows(s, w, first, count)
    sync(w)


@stage
def face_terms(s: wp.ref[Scene], w: wp.ref[World], first: int, count: int) -> wp.vec2:
    """The sum of the contacts' normal offsets, and their least pressure. No other visit changes them."""
    offset = float(0.0)
    least = float(UNBOUNDED)
    for base in range(0, wp.max(count, 1), at_once()):  # the first loads need not wait for the count
        for j in range(4):
            if j < at_once():
                b = block_at(s, w, wp.where(on_cuda(), wp.min(first + base + j, w.block_count - 1), first + base))[0]
                counts = base + j < count or not on_cuda()
                offset += wp.where(counts, b.offset[0], 0.0)
                borne = wp.where(counts, pressure(b, b.impulse[0]), UNBOUNDED)
                least = wp.where(borne < least, borne, least)
    return wp.vec2(offset, wp.max(least, 0.0))  # extrapolation may leave a pressure below zero


@wp.func
def common_impulse(step: float, terms: wp.vec2, velocity: float) -> float:
    """What to add to each contact's normal impulse, where `velocity` is Σ z·u of their summed row."""
    return wp.max(-step * (terms[0] + velocity), -terms[1])


@wp.func
def with_common_impulse(block: Block, impulse: float) -> Block:
    b = block
    b.impulse = wp.vec3(b.impulse[0] + impulse, b.impulse[1], b.impulse[2])
    return b


@wp.func
def after_common_step(velocity: wp.vec3, coupled: wp.vec4, impulse: float) -> wp.vec3:
    """The Σ z·u of a face's first contact, from that before the step: the two are then worked out side by side."""
    return plus_scaled(velocity, wp.vec3(coupled[0], coupled[1], coupled[2]), impulse)


@wp.func
def common_sizes(step: float, impulse: float) -> wp.vec2:
    """What that adds to the `update_sizes`."""
    return wp.vec2(wp.where(step > 0.0, times(impulse * impulse, 1.0 / step), 0.0), 0.0)


@stage
def solve_manifold(s: wp.ref[Scene], w: wp.ref[World], first: int, places: wp.array[Entry]) -> wp.vec2:
    """Returns its `common_sizes`. All lanes must call this together."""
    lead = block_at(s, w, first)
    sums = entries_of(s, block_at(s, w, first + 1))
    end = first + lead[0].manifold
    terms = face_terms(s, w, first, end - first)
    change = common_impulse(lead[0].manifold_step, terms, shared_velocity(w, sums, places, lead[0].support, True)[0])
    sync(w)
    for i in range(first + w.lane, end, w.lanes):
        block = block_at(s, w, i)
        block[0].impulse = block[0].impulse + wp.vec3(change, 0.0, 0.0)
    for k in range(w.lane, lead[0].support, w.lanes):
        d = places[k].dof
        w.dofs[d].u = multiply_add(wp.cast(sums[k].dof, wp.float32), change, w.dofs[d].u)
    sync(w)
    return common_sizes(lead[0].manifold_step, change)
