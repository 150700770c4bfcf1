"""The energy balance of a world: has its energy risen by more than the work done on it?

A first-order integrator is always a little off, so a gain counts once it passes a tenth of the energy in play, which is
the most that the world has held in motion and springs, plus all the work put in.
"""

import warp as wp

from steel.solver.energy import Energy
from steel.solver.lanes import stage

SHARE = wp.constant(0.1)
# Nor does a gain count that would lift all bodies by less than this [m], or set them moving slower than this [m/s].
LIFT = wp.constant(0.005)
SPEED = wp.constant(0.1)
# The energy is checked at every recorded frame, and after this many steps.
INTERVAL = wp.constant(16)


@wp.struct
class EnergyBalance:
    """All zero, but for `gain`, opens it anew: an edit of the model or the state changes the energy for free."""

    open: int
    steps: int  # towards the next check; 0 only before the first
    start: float
    work: float
    work_in: float
    peak: float
    gain: float  # the largest that counted [J]


@stage
def book_work(b: wp.ref[EnergyBalance], work: float) -> None:
    b.work += work
    b.work_in += wp.max(work, 0.0)
    b.steps += 1


@stage
def is_check_due(b: wp.ref[EnergyBalance]) -> bool:
    return b.open == 0 or b.steps > INTERVAL


@stage
def check_balance(b: wp.ref[EnergyBalance], held: Energy) -> None:
    total = held.stored + held.height
    if b.open == 0:
        b.open = 1
        b.start = total
        b.work = 0.0
        b.work_in = 0.0
        b.peak = 0.0
    b.steps = wp.where(b.steps > INTERVAL, 1, b.steps)
    b.peak = wp.max(b.peak, held.stored)
    unnoticed = LIFT * held.weight + 0.5 * SPEED * SPEED * held.mass + 1.0e-5 * wp.abs(held.height)
    gain = total - b.start - b.work
    if gain > SHARE * (b.peak + b.work_in) + unnoticed:
        b.gain = wp.max(b.gain, gain)
