"""When the iterations of PGS stop, and how far each starts along the direction of the last. See `pgs.py`."""

import warp as wp

from steel.solver.constraints.rounding import plus_scaled
from steel.solver.lanes import on_cuda, stage
from steel.solver.model.scene import Scene
from steel.solver.model.workspace import World, block_at

# The iterations stop once one changes the impulses by less than the root of this, relative to their size.
CONVERGED = wp.constant(1.0e-11)


@wp.struct
class Momentum:
    on: bool
    gain: float
    previous: float  # the size of the last iteration's change


@wp.func
def next_gain(change: float, previous: float) -> float:
    """The slower PGS converges, the nearer it is to 1. Updates that grow restart it."""
    return wp.where(change < previous, wp.sqrt(wp.sqrt(change / previous)), 0.0)


@stage
def has_converged(momentum: wp.ref[Momentum], sizes: wp.vec2, may_drop: bool) -> bool:
    """After an iteration with these `update_sizes`. An overshoot ends the momentum if it `may_drop`."""
    if momentum.on or on_cuda():
        momentum.gain = next_gain(sizes[0], momentum.previous)
    momentum.on = momentum.on and not (may_drop and momentum.gain == 0.0)
    momentum.previous = sizes[0]
    return sizes[0] <= CONVERGED * sizes[1]


@wp.func
def extrapolated(impulse: wp.vec3, before: wp.vec3, gain: float) -> wp.vec3:
    """Further on by `gain` times the last stride."""
    return wp.where(gain > 0.0, plus_scaled(impulse, impulse - before, gain), impulse)


@stage
def extrapolate_block(s: wp.ref[Scene], w: wp.ref[World], i: int, gain: float) -> None:
    block = block_at(s, w, i)
    impulse = block[0].impulse
    if gain > 0.0:
        block[0].impulse = extrapolated(impulse, block[0].before, gain)
    block[0].before = impulse


@stage
def extrapolate_dof(w: wp.ref[World], d: int, gain: float) -> None:
    u = w.dofs[d].u
    if gain > 0.0:
        w.dofs[d].u = u + gain * (u - w.dofs[d].u_before)
    w.dofs[d].u_before = u


@stage
def extrapolate_blocks(s: wp.ref[Scene], w: wp.ref[World], gain: float) -> None:
    for i in range(w.lane, w.block_count, w.lanes):
        extrapolate_block(s, w, i, gain)


@stage
def extrapolate_dofs(w: wp.ref[World], gain: float) -> None:
    """The u that those impulses make."""
    for d in range(w.lane, w.info.dof_count, w.lanes):
        extrapolate_dof(w, d, gain)
