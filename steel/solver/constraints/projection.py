"""One projected update of a block: the impulse that meets its target within its bounds."""

import warp as wp

from steel.solver.constraints.pool import entries_of
from steel.solver.constraints.rounding import (
    dot_product,
    inner_product,
    multiply_add,
    plus_multiple,
    plus_scaled,
    times,
)
from steel.solver.constraints.rows import pressure, residual
from steel.solver.lanes import extended, on_cuda, stage
from steel.solver.model.scene import Scene
from steel.solver.model.workspace import TORSION, Block, Entry, World, block_at, sync
from steel.solver.teams import sum_of_eight

STRANDS = wp.constant(8)
Strands = wp.types.matrix((STRANDS, 3), float)


@wp.func
def row_in(entry: Entry, summed: bool) -> wp.vec3:
    return wp.where(summed, wp.vec3(wp.cast(entry.dof, wp.float32), 0.0, 0.0), entry.z)


@stage
def shared_velocity(
    w: wp.ref[World], entries: wp.array[Entry], places: wp.array[Entry], support: int, summed: bool
) -> wp.vec3:
    """Σ z·u of a block's entries, or of the `summed` row that they hold. All lanes must call this together.

    It is taken as eight partial sums, which lanes share if there are enough.
    """
    if on_cuda() and w.lanes >= STRANDS:
        part = wp.vec3()
        for base in range(w.lane & 7, support, 4 * STRANDS):
            for j in range(4):  # with no branch, so that the loads overlap
                k = wp.min(base + j * STRANDS, support - 1)
                u = wp.where(base + j * STRANDS < support, w.dofs[places[k].dof].u, 0.0)
                part = plus_scaled(part, row_in(entries[k], summed), u)
        return sum_of_eight(w.team, part)
    p = Strands()
    for base in range(0, support, STRANDS):
        for j in range(wp.static(STRANDS)):
            if base + j < support:
                p[j] = plus_scaled(p[j], row_in(entries[base + j], summed), w.dofs[places[base + j].dof].u)
    return ((p[0] + p[4]) + (p[2] + p[6])) + ((p[1] + p[5]) + (p[3] + p[7]))


@stage
def add_to_u(
    w: wp.ref[World], entries: wp.array[Entry], places: wp.array[Entry], support: int, impulse: wp.vec3
) -> None:
    for k in range(w.lane, support, w.lanes):
        d = places[k].dof
        w.dofs[d].u = w.dofs[d].u + inner_product(entries[k].z, impulse)
    sync(w)


@stage
def apply_impulse(
    s: wp.ref[Scene], w: wp.ref[World], block: wp.array[Block], places: wp.array[Entry], impulse: wp.vec3
) -> None:
    """Add a block's impulse to u, at the DOFs that `places` has. All lanes must call this together."""
    add_to_u(w, entries_of(s, block), places, block[0].support, impulse)


@stage
def patch_loads(s: wp.ref[Scene], w: wp.ref[World], start: int, end: int) -> wp.vec2:
    """Over the contact blocks of one patch: N, and the unused friction μN − |sliding friction|."""
    loads = wp.vec2()
    for i in range(start, end):
        b = block_at(s, w, i)[0]
        normal = pressure(b, b.impulse[0])
        loads += wp.vec2(normal, b.cone * normal - wp.length(wp.vec2(b.impulse[1], b.impulse[2])))
    return wp.max(loads, wp.vec2())


@wp.func_native("""
#if defined(__CUDACC_RTC__)
    return fminf(radius * rsqrtf(square), 1.0f);
#else
    return square > radius * radius ? radius / wp::sqrt(square) : 1.0f;
#endif
""")
def shrinkage(radius: float, square: float) -> float:  # type: ignore[empty-body]
    """The factor that brings a vector of this squared length into a disk."""
    ...


@wp.struct
class Gains:
    """A block's impulses per unit of error, with the relaxation and the sign in them."""

    step: float
    inverse: wp.vec3  # `Block.pair_inverse`
    recoil: wp.vec2  # what keeps the pair still, per unit impulse of the first row
    pair_step: float
    lean: wp.vec2  # the pair's step, per unit impulse of the first row
    beyond: float  # added to the square of the disk's radius: 0, or infinite where the pair has no bound


@wp.func
def gains_of(b: Block, relaxation: float) -> Gains:
    gains = Gains()
    gains.step = -relaxation * b.step
    # A GPU solves a pair that is not there too, since a choice would take longer.
    gains.inverse = wp.where(on_cuda() and not b.pair_step > 0.0, wp.vec3(), -relaxation * b.pair_inverse)
    gains.beyond = wp.where(b.cone > 0.0 and (b.pair_step > 0.0 or not on_cuda()), 0.0, wp.inf)
    upper = wp.vec2(gains.inverse[0], gains.inverse[1])
    lower = wp.vec2(gains.inverse[1], gains.inverse[2])
    gains.recoil = wp.vec2(dot_product(upper, b.coupling), dot_product(lower, b.coupling))
    gains.pair_step = -relaxation * b.pair_step
    gains.lean = b.coupling * gains.pair_step
    return gains


@wp.func
def pair_change(b: Block, gains: Gains, error: wp.vec2, push: float, radius: float) -> wp.vec2:
    """Stop the sliding if an impulse within the disk can. Otherwise lean against it, on the disk's edge.

    The `error` is that before the first row's impulse changed by `push`, which comes in last as it is known last.
    """
    old = wp.vec2(b.impulse[1], b.impulse[2])
    if not on_cuda() and radius == 0.0 and b.cone > 0.0:  # an open contact, as the rest would find more slowly
        return -old
    upper = wp.vec2(gains.inverse[0], gains.inverse[1])
    lower = wp.vec2(gains.inverse[1], gains.inverse[2])
    change = plus_multiple(wp.vec2(dot_product(upper, error), dot_product(lower, error)), gains.recoil, push)
    slides = dot_product(old + change, old + change) >= multiply_add(radius, radius, gains.beyond)
    if slides or on_cuda():  # where a branch would cost more than the arithmetic
        leaning = plus_multiple(plus_multiple(old, error, gains.pair_step), gains.lean, push)
        size = multiply_add(leaning[1], leaning[1], multiply_add(leaning[0], leaning[0], 1.0e-37))
        change = wp.where(slides, plus_multiple(-old, leaning, shrinkage(radius, size)), change)
    return change


@stage
def impulse_change(b: Block, gains: Gains, velocity: wp.vec3, torsion: bool, loads: wp.vec2) -> wp.vec3:
    """From the block's Σ z·u and, for a `torsion` row, its `patch_loads`.

    Each update waits for the one before, so the arithmetic is ordered for the shortest path from `velocity`.
    """
    low = b.low
    high = b.high
    if torsion:
        high *= wp.where(b.scratch[2] > 0.0, loads[1], loads[0])
        low = -high
    at_rest = times(gains.step, multiply_add(b.softness, b.impulse[0], b.offset[0]))
    push = wp.clamp(multiply_add(gains.step, velocity[0], at_rest), low - b.impulse[0], high - b.impulse[0])
    pair = wp.vec2()
    if b.pair_step > 0.0 or on_cuda():
        offset = wp.vec2(b.offset[1], b.offset[2])
        if extended() and b.cone < 0.0:
            offset = plus_multiple(offset, wp.vec2(b.impulse[1], b.impulse[2]), b.softness)
        radius = b.cone * wp.where(extended() and torsion, loads[0], pressure(b, b.impulse[0] + push))
        pair = pair_change(b, gains, offset + wp.vec2(velocity[1], velocity[2]), push, radius)
    return wp.vec3(push, pair[0], pair[1])


@wp.func
def squared_size(b: Block, impulse: wp.vec3) -> float:
    """In units of energy."""
    pair = wp.vec2(impulse[1], impulse[2])
    weight = wp.where(b.pair_step > 0.0, 1.0 / b.pair_step, 0.0)
    return multiply_add(impulse[0] * impulse[0], b.response, times(dot_product(pair, pair), weight))


@wp.func
def update_sizes(b: Block, impulse: wp.vec3) -> wp.vec2:
    """Of the impulse's change, and of the impulse."""
    return wp.vec2(squared_size(b, impulse - b.impulse), squared_size(b, impulse))


@stage
def solve_block(
    s: wp.ref[Scene], w: wp.ref[World], block: wp.array[Block], places: wp.array[Entry], relaxation: float
) -> wp.vec2:
    """Returns its `update_sizes`. All lanes must call this together."""
    b = block[0]
    loads = wp.vec2()
    if b.kind == TORSION:
        loads = patch_loads(s, w, int(b.scratch[0]), int(b.scratch[1]))
    entries = entries_of(s, block)
    velocity = shared_velocity(w, entries, places, b.support, False)
    impulse = b.impulse + impulse_change(b, gains_of(b, relaxation), velocity, b.kind == TORSION, loads)
    sizes = update_sizes(b, impulse)
    sync(w)  # every lane has read what is about to change
    if sizes[0] > 0.0:
        if w.lane == 0:
            block[0].impulse = impulse
        add_to_u(w, entries, places, b.support, impulse - b.impulse)
    return sizes


@stage
def clamp_speed(s: wp.ref[Scene], w: wp.ref[World], i: int) -> float:
    """Hold a driven DOF to its velocity limit through the drive's own row, whose second impulse is free for it."""
    block = block_at(s, w, i)
    b = block[0]
    dof = w.dofs[b.source]
    limit = s.model.joint_velocity_limit[dof.index]
    unclamped = dof.qd + residual(s, w, i)[0] - b.offset[0] - b.response * b.impulse[1]
    impulse = (wp.clamp(unclamped, -limit, limit) - unclamped) / b.response
    change = impulse - b.impulse[1]
    sync(w)
    if w.lane == 0:
        block[0].impulse = wp.vec3(b.impulse[0], impulse, 0.0)
    apply_impulse(s, w, block, entries_of(s, block), wp.vec3(change, 0.0, 0.0))
    return change * change * b.response
