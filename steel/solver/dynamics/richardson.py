"""The stable integrator: Richardson extrapolation of the Euler step, with error control.

A span of time is crossed three times, in 1, 2 and 3 Euler steps. Euler's error is a power series in its step, so
½·y₁ − 4·y₂ + 4½·y₃ cancels the first two terms and leaves a method of third order. Its distance from the second-order
3·y₃ − 2·y₂ estimates the error, and a span is shortened until that is small. Whatever all three crossings agree on,
such as a stuck joint or a resting contact, stays exact, and implicit terms stay stable. An impact is not smooth: there
the span shrinks to its floor, where the finest crossing is taken as it is. So it is near gimbal lock, where the
angles are not smooth although the motion is.
"""

import warp as wp

from steel.solver.dynamics.coordinates import LARGE, remainder, remainder_index, set_coordinate
from steel.solver.dynamics.gimbal import has_locking_gimbal
from steel.solver.dynamics.spatial import cube_root
from steel.solver.lanes import stage
from steel.solver.model.scene import Scene
from steel.solver.model.workspace import World, sync

# A span is accepted when no DOF's speed is off by more than TOLERANCE × (the fastest DOF's speed + SLOW).
TOLERANCE = wp.constant(1.0e-3)
SLOW = wp.constant(1.0)
# The shortest span, as a fraction of the step.
FLOOR = wp.constant(1.0 / 16.0)


@wp.struct
class Progress:
    """How far a step has come. Times are shares of the step."""

    left: float
    span: float
    parts: int  # the crossing in hand takes this many Euler steps
    taken: int
    work: float  # done on the world over the spans that are accepted [J]
    span_work: float  # and over the finest crossing of the span in hand


@stage
def begin_span(s: wp.ref[Scene], w: wp.ref[World]) -> None:
    for c in range(w.lane, w.info.coord_count, w.lanes):
        w.coords[c].start = w.coords[c].q
        w.coords[c].sum = 0.0
        if wp.abs(w.coords[c].q) >= LARGE:
            kept = remainder(s, w, c)
            s.memory.remainders[remainder_index(s, w, c)] = wp.vec3(w.coords[c].q, kept, kept)
    for d in range(w.lane, w.info.dof_count, w.lanes):
        w.dofs[d].qd_start = w.dofs[d].qd
        w.dofs[d].qd_sum = 0.0
        w.dofs[d].qd_error = 0.0
    sync(w)


@stage
def start_remainder(s: wp.ref[Scene], w: wp.ref[World], c: int) -> float:
    if wp.abs(w.coords[c].start) < LARGE:
        return 0.0
    return s.memory.remainders[remainder_index(s, w, c)][2]


@stage
def accumulate(s: wp.ref[Scene], w: wp.ref[World], parts: int) -> None:
    weight = wp.where(parts == 1, 0.5, wp.where(parts == 2, -4.0, 4.5))
    error_weight = wp.where(parts == 1, 0.5, wp.where(parts == 2, -2.0, 1.5))
    for c in range(w.lane, w.info.coord_count, w.lanes):
        moved = (w.coords[c].q - w.coords[c].start) + (remainder(s, w, c) - start_remainder(s, w, c))
        w.coords[c].sum = w.coords[c].sum + weight * moved
    for d in range(w.lane, w.info.dof_count, w.lanes):
        change = w.dofs[d].qd - w.dofs[d].qd_start
        w.dofs[d].qd_sum = w.dofs[d].qd_sum + weight * change
        w.dofs[d].qd_error = w.dofs[d].qd_error + error_weight * change
    sync(w)


@stage
def relative_error(w: wp.ref[World]) -> float:
    """The estimated error over the tolerance."""
    error = float(0.0)
    speed = float(0.0)
    for d in range(w.info.dof_count):
        error = wp.max(error, wp.abs(w.dofs[d].qd_error))
        speed = wp.max(speed, wp.abs(w.dofs[d].qd_start))
    sync(w)
    return error / (TOLERANCE * (speed + SLOW))


@stage
def move_to(s: wp.ref[Scene], w: wp.ref[World], share: float) -> None:
    """Go back to the span's start (0), or to its extrapolated end (1)."""
    for c in range(w.lane, w.info.coord_count, w.lanes):
        offset = start_remainder(s, w, c) + wp.where(share > 0.0, w.coords[c].sum, 0.0)
        set_coordinate(s, w, c, w.coords[c].start, offset)
    for d in range(w.lane, w.info.dof_count, w.lanes):
        w.dofs[d].qd = w.dofs[d].qd_start + wp.where(share > 0.0, w.dofs[d].qd_sum, 0.0)
    sync(w)


@stage
def after_euler_step(s: wp.ref[Scene], w: wp.ref[World], p: wp.ref[Progress]) -> None:
    """Book the Euler step just taken, and set the coordinates that the next one starts from."""
    p.taken += 1
    if p.taken < p.parts:
        return
    accumulate(s, w, p.parts)
    p.taken = 0
    if p.parts < 3:
        p.parts += 1
        move_to(s, w, 0.0)
        return

    p.parts = 1
    error = relative_error(w)
    smooth = error <= 1.0
    if smooth or p.span <= 1.5 * FLOOR:
        p.left -= p.span
        p.work += p.span_work
        if error <= 20.0 and not has_locking_gimbal(w):
            move_to(s, w, 1.0)
    else:
        move_to(s, w, 0.0)
    p.span_work = 0.0
    growth = float(0.25)
    if error < 32.0:
        growth = wp.min(0.8 / cube_root(error + 1.0e-6), 2.0)
    if p.left > 0.0:
        p.span = p.left / wp.ceil(p.left / wp.max(p.span * growth, FLOOR))  # even spans, so that none is a sliver
