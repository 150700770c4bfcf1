"""Projected Gauss-Seidel: visit each block in turn, and give it the impulse that meets its target within its bounds.

Plain PGS converges slowly at a high mass ratio r: an iteration removes 1/r of the residual, so n iterations remove
about n/r. With `accelerate_sweeps` each iteration starts further along the direction of the last one, as in Nesterov's
method, and n iterations remove about n²/2r. With Coulomb friction that need not converge, so among contacts the
momentum is dropped after the first overshoot. The solve always ends with a plain iteration, so every impulse ends
within its bounds.
"""

import warp as wp

from steel.solver.constraints.joint_rows import fuses_speed_limits
from steel.solver.constraints.manifolds import solve_manifold
from steel.solver.constraints.rows import pressure, residual
from steel.solver.lanes import extended, stage
from steel.solver.model.scene import Scene
from steel.solver.model.workspace import DRIVE, TORSION, Block, World, block_at, entries_of, swap_spilled_blocks, sync

# The iterations stop once one changes the impulses by less than the root of this, relative to their size.
CONVERGED = wp.constant(1.0e-11)


@stage
def apply_impulse(w: wp.ref[World], block: wp.array[Block], impulse: wp.vec3) -> None:
    """Add an impulse to u. All lanes must call this together."""
    entries = entries_of(block)
    for k in range(w.lane, block[0].support, w.lanes):
        d = entries[k].dof
        w.dofs[d].u = w.dofs[d].u + wp.dot(entries[k].z, impulse)
    sync(w)


@stage
def patch_loads(s: wp.ref[Scene], w: wp.ref[World], start: int, end: int) -> wp.vec2:
    """Over the contact blocks of one patch: N, and the unused friction μN − |sliding friction|."""
    loads = wp.vec2()
    for i in range(start, end):
        b = block_at(s, w, i)[0]
        normal = pressure(b, b.impulse[0])
        loads += wp.vec2(normal, b.cone * normal - wp.length(wp.vec2(b.impulse[1], b.impulse[2])))
    return wp.max(loads, wp.vec2())


@wp.func
def pair_impulse(b: Block, error: wp.vec2, radius: float, relaxation: float) -> wp.vec2:
    """Stop the sliding if an impulse within the disk can. Otherwise lean against it, on the disk's edge."""
    old = wp.vec2(b.impulse[1], b.impulse[2])
    inverse = b.pair_inverse
    stop = wp.vec2(inverse[0] * error[0] + inverse[1] * error[1], inverse[1] * error[0] + inverse[2] * error[1])
    new = old - relaxation * stop
    if b.cone > 0.0 and wp.length_sq(new) > radius * radius:
        new = old - (relaxation * b.pair_step) * error
        size = wp.length(new)
        if size > radius:
            new *= radius / size
    return new


@stage
def solve_block(s: wp.ref[Scene], w: wp.ref[World], block: wp.array[Block], relaxation: float) -> wp.vec2:
    """Returns the squared sizes of the impulse's change and of the impulse, in units of energy."""
    b = block[0]
    error = residual(w, block)
    low = b.low
    high = b.high
    loads = wp.vec2()
    if b.kind == TORSION:
        loads = patch_loads(s, w, int(b.scratch[0]), int(b.scratch[1]))
        high *= wp.where(b.scratch[2] > 0.0, loads[1], loads[0])
        low = -high

    impulse = b.impulse
    impulse[0] = wp.clamp(impulse[0] - relaxation * b.step * (error[0] + b.softness * impulse[0]), low, high)
    first = impulse[0] - b.impulse[0]
    sizes = wp.vec2(first * first, impulse[0] * impulse[0]) * b.response
    if b.pair_step > 0.0:
        if extended() and b.cone < 0.0:
            error += b.softness * b.impulse
        radius = b.cone * wp.where(extended() and b.kind == TORSION, loads[0], pressure(b, impulse[0]))
        pair = pair_impulse(b, wp.vec2(error[1], error[2]) + b.coupling * first, radius, relaxation)
        moved = pair - wp.vec2(impulse[1], impulse[2])
        sizes += wp.vec2(wp.length_sq(moved), wp.length_sq(pair)) / b.pair_step
        impulse = wp.vec3(impulse[0], pair[0], pair[1])

    sync(w)  # every lane has read what is about to change
    if sizes[0] > 0.0:
        if w.lane == 0:
            block[0].impulse = impulse
        apply_impulse(w, block, impulse - b.impulse)
    return sizes


@stage
def clamp_speed(s: wp.ref[Scene], w: wp.ref[World], block: wp.array[Block]) -> float:
    """Hold a driven DOF to its velocity limit through the drive's own row, whose second impulse is free for it."""
    b = block[0]
    dof = w.dofs[b.source]
    limit = s.model.joint_velocity_limit[dof.index]
    unclamped = dof.qd + residual(w, block)[0] - b.offset[0] - b.response * b.impulse[1]
    impulse = (wp.clamp(unclamped, -limit, limit) - unclamped) / b.response
    change = impulse - b.impulse[1]
    sync(w)
    if w.lane == 0:
        block[0].impulse = wp.vec3(b.impulse[0], impulse, 0.0)
    apply_impulse(w, block, wp.vec3(change, 0.0, 0.0))
    return change * change * b.response


@stage
def extrapolate(s: wp.ref[Scene], w: wp.ref[World], gain: float) -> None:
    """Go on by `gain` times the last stride, with the impulses and with the u that they make."""
    for i in range(w.lane, w.block_count, w.lanes):
        block = block_at(s, w, i)
        impulse = block[0].impulse
        if gain > 0.0:
            block[0].impulse = impulse + gain * (impulse - block[0].before)
        block[0].before = impulse
    for d in range(w.lane, w.info.dof_count, w.lanes):
        u = w.dofs[d].u
        if gain > 0.0:
            w.dofs[d].u = u + gain * (u - w.dofs[d].u_before)
        w.dofs[d].u_before = u
    sync(w)


@wp.func
def next_gain(change: float, previous: float) -> float:
    """The momentum: the slower PGS converges, the nearer it is to 1. Updates that grow restart it."""
    return wp.where(change < previous, wp.sqrt(wp.sqrt(change / previous)), 0.0)


@stage
def pgs(s: wp.ref[Scene], w: wp.ref[World], iterations: int) -> None:
    settings = s.settings[w.index]
    fused = fuses_speed_limits(s, w)
    accelerating = settings.accelerate_sweeps != 0.0
    gain = float(0.0)
    previous = float(0.0)
    swap_spilled_blocks(s, w)
    for iteration in range(iterations):
        if accelerating and iteration > 0:
            extrapolate(s, w, gain)
        sizes = wp.vec2()
        for i in range(w.block_count):
            block = block_at(s, w, i)
            if block[0].manifold > 0:
                sizes[0] += solve_manifold(s, w, i)
            sizes += solve_block(s, w, block, settings.relaxation)
        if fused:
            for i in range(w.block_count):
                block = block_at(s, w, i)
                if block[0].kind == DRIVE:
                    sizes[0] += clamp_speed(s, w, block)
        if sizes[0] <= CONVERGED * sizes[1]:
            break
        gain = next_gain(sizes[0], previous)
        accelerating = accelerating and not (w.touching and iteration > 0 and gain == 0.0)
        previous = sizes[0]
    swap_spilled_blocks(s, w)
