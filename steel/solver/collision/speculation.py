"""The speculative margin: shapes that are too far apart to meet in this step are not collided, whatever their gap.

A step is given an `allowance` for how far any point may travel: twice what the fastest would at its present speed, or
more if the last step needed it, as it does while a drive presses on a contact. If a force or an impact takes one
further, the step has `outran` it, and begins again with a larger one. So the contacts that get rows are the same as
without. An allowance of 0 stands for none.
"""

import warp as wp

from steel.solver.lanes import extended, stage
from steel.solver.model.scene import Scene
from steel.solver.model.workspace import World, lane_max
from steel.solver.teams import ballot

# A body at rest is allowed this acceleration [m/s²].
ACCELERATION = wp.constant(40.0)
# Above the distances within which a contact gets rows, or adheres, without closing [m].
SLACK = wp.constant(1.5e-3)
# The `extent` is the distance from a link's centre of mass to its furthest point. This one turns the margin off.
UNKNOWN = wp.constant(1.0e9)


@stage
def furthest_travel(w: wp.ref[World], share: float) -> float:
    """Of this lane's links in this step, with `share` of their change of velocity."""
    speed = float(0.0)
    for i in range(w.lane, w.info.link_count, w.lanes):
        twist = w.links[i].twist
        if share != 0.0:
            twist += w.links[i].change * share
        own = wp.length(wp.spatial_top(twist)) + wp.length(wp.spatial_bottom(twist)) * w.extent
        speed = wp.max(speed, wp.where(own < UNKNOWN, own, UNKNOWN))
    return speed * w.h


@stage
def open_allowance(s: wp.ref[Scene], w: wp.ref[World]) -> None:
    """Only a plain Euler step can begin again."""
    w.allowance = 0.0
    if w.extent < UNKNOWN and s.settings[w.index].integrator == 0.0:
        at_this_speed = 2.0 * furthest_travel(w, 0.0) + ACCELERATION * w.h * w.h
        w.allowance = lane_max(w, wp.max(at_this_speed, 1.25 * w.most_travel))
    w.most_travel = 0.0


@stage
def outruns_allowance(w: wp.ref[World]) -> bool:
    """With the motion solved so far."""
    if w.allowance > 0.0:
        w.travel = furthest_travel(w, 1.0)
        w.most_travel = wp.max(w.most_travel, w.travel)
        w.outran = ballot(w.team, w.travel > w.allowance)[1] > 0
        if w.outran:
            w.allowance = 2.0 * lane_max(w, w.travel)
    return w.outran


@stage
def closes_no_gap(w: wp.ref[World]) -> bool:
    """Whether that motion is too small to close any contact that has no rows. All lanes must call this together."""
    return w.allowance > 0.0 and ballot(w.team, not w.clearance > 2.01 * lane_max(w, w.travel))[1] == 0


@stage
def speculative_margin(s: wp.ref[Scene], w: wp.ref[World], shape: int) -> float:
    """Two shapes that are further apart than the sum of theirs make no rows in this step."""
    gap = s.model.shape_gap[shape]
    if w.allowance == 0.0:
        return gap
    margin = (2.0 * w.allowance + SLACK) / wp.clamp(s.settings[w.index].contact_speculative_scale, 1.0e-9, 1.0)
    if extended() and s.properties.adhesion.shape[0] > 0:
        margin += 2.0 * s.properties.shape_material_ka[shape]
    return wp.min(margin, gap)
