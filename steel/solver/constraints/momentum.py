"""When the iterations of PGS stop, and how far each starts along the direction of the last. See `pgs.py`."""

import warp as wp

from steel.solver.lanes import stage
from steel.solver.model.scene import Scene
from steel.solver.model.workspace import World, block_at, sync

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
    momentum.gain = next_gain(sizes[0], momentum.previous)
    momentum.on = momentum.on and not (may_drop and momentum.gain == 0.0)
    momentum.previous = sizes[0]
    return sizes[0] <= CONVERGED * sizes[1]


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
def extrapolate_world(s: wp.ref[Scene], w: wp.ref[World], gain: float) -> None:
    """Go on by `gain` times the last stride, with the impulses and with the u that they make."""
    for i in range(w.lane, w.block_count, w.lanes):
        extrapolate_block(s, w, i, gain)
    for d in range(w.lane, w.info.dof_count, w.lanes):
        extrapolate_dof(w, d, gain)
    sync(w)
