"""The broad phase of a world with many pairs: sweep and prune, on bounding spheres.

It lists the pairs that are within reach in the world's part of `Tables.pairs`. A world with few pairs has them all
there for good. The narrow phase makes the same contacts of either list.
"""

import warp as wp
from newton import GeoType

from steel.solver.collision.placement import axis_of, extent_of, placed
from steel.solver.collision.speculation import speculative_margin
from steel.solver.lanes import mechanisms, stage
from steel.solver.model.scene import COLLIDED, PairInfo, Scene
from steel.solver.model.workspace import World, can_sleep, lane_max, sync
from steel.solver.sleeping.sleepers import AWAKE, activity, is_dormant
from steel.solver.sorting import first_pass, is_sorted_before, next_pass, partner
from steel.solver.teams import ballot

# Shapes are sorted along this unit vector, so that no grid or column of them lies across it.
SWEEP_AXIS = wp.constant(wp.vec3(0.8, 0.48, 0.36))
NEIGHBOUR_PASSES = wp.constant(8)  # before a sort from the start
ENDLESS = wp.constant(1.0e18)  # the radius of a plane
CONVEX = wp.constant(128)  # in `BroadPhase.kinds`


@wp.struct
class Members:
    """Where a world's entries lie in the other tables."""

    start: int
    count: int
    kind_start: int
    first_slot: int
    width: int  # the slots that each listed pair gets


@wp.struct
class Bound:
    centre: wp.vec3
    radius: float  # with the shape's margins
    low: float  # along the axis
    member: int
    activity: int  # see `sleeping/sleepers.py`
    placed: int  # it has been in the list before


@wp.struct
class BroadPhase:
    """Empty if the model has none (`model/members.py`)."""

    worlds: wp.array[Members]
    shapes: wp.array[int]  # of each world, by type
    kinds: wp.array[wp.uint8]  # for members i < j, at j·(j − 1)/2 + i: their contacts at most, or 0 if they never touch
    bounds: wp.array[Bound]


@stage
def has_broad_phase(broad: wp.ref[BroadPhase]) -> bool:
    return mechanisms() and broad.worlds.shape[0] > 0


@stage
def world_extent(s: wp.ref[Scene], w: wp.ref[World], broad: wp.ref[BroadPhase]) -> float:
    """The largest `extent_of` the shapes that can touch."""
    members = Members()
    members.count = 2 * w.info.pair_count
    if has_broad_phase(broad):
        members = broad.worlds[w.index]
    extent = float(0.0)
    for k in range(w.lane, members.count, w.lanes):
        if has_broad_phase(broad):
            shape = broad.shapes[members.start + k]
        else:
            pair = s.tables.pairs[w.info.pair_start + k // 2]
            shape = wp.where(k % 2 == 0, pair.shape0, pair.shape1)
        extent = wp.max(extent, extent_of(s, shape))
    return lane_max(w, extent)


@stage
def order_bounds(broad: wp.ref[BroadPhase], i: int, j: int) -> bool:
    """Says whether they had to be swapped. Ties go by member, so that the order owes nothing to the last."""
    a = broad.bounds[i]
    b = broad.bounds[j]
    if b.low < a.low or (b.low == a.low and b.member < a.member):
        broad.bounds[i] = b
        broad.bounds[j] = a
        return True
    return False


@stage
def sort_bounds(s: wp.ref[Scene], w: wp.ref[World], broad: wp.ref[BroadPhase], members: Members) -> None:
    """They start in the order of the last step, which seldom needs much mending."""
    for i in range(members.start + w.lane, members.start + members.count, w.lanes):
        bound = broad.bounds[i]
        bound.member = wp.where(bound.placed != 0, bound.member, i - members.start)
        bound.placed = 1
        shape = broad.shapes[members.start + bound.member]
        p = placed(s, w, shape)
        bound.centre = p.middle
        reach = p.bound + speculative_margin(s, w, shape) + p.margin
        bound.radius = wp.where(p.type == GeoType.PLANE, ENDLESS, 1.001 * reach + 1.0e-6 * wp.length(p.middle))
        bound.low = wp.dot(p.middle, SWEEP_AXIS) - bound.radius
        bound.low = wp.where(wp.isnan(bound.low), wp.inf, bound.low)
        bound.activity = AWAKE
        if can_sleep(s, w):
            bound.activity = activity(s, w, shape)
        broad.bounds[i] = bound
    sync(w)
    for attempt in range(NEIGHBOUR_PASSES):  # odd-even transposition
        swapped = bool(False)
        for i in range(attempt % 2 + 2 * w.lane, members.count - 1, 2 * w.lanes):
            swapped = order_bounds(broad, members.start + i, members.start + i + 1) or swapped
        sync(w)
        if ballot(w.team, swapped)[1] == 0 and attempt > 0:
            return
    now = first_pass()
    while not is_sorted_before(now, members.count):
        for i in range(w.lane, members.count, w.lanes):
            j = partner(i, now)
            if i < j and j < members.count:
                order_bounds(broad, members.start + i, members.start + j)
        sync(w)
        now = next_pass(now)


@stage
def plane_of(s: wp.ref[Scene], w: wp.ref[World], shape: int) -> wp.vec4:
    """Its normal, and its margins."""
    p = placed(s, w, shape)
    up = axis_of(p)
    margins = 1.001 * (speculative_margin(s, w, shape) + p.margin) + 1.0e-6 * wp.length(p.centre)
    return wp.vec4(up[0], up[1], up[2], margins)


@stage
def list_pairs(s: wp.ref[Scene], w: wp.ref[World], broad: wp.ref[BroadPhase]) -> int:
    """Returns how many, which may be more than there was room for. Their slots become the world's candidates."""
    members = broad.worlds[w.index]
    sort_bounds(s, w, broad, members)
    end = members.start + members.count
    count = int(0)
    for i in range(members.start, end):
        a = broad.bounds[i]
        plane = wp.vec4()
        if a.radius == ENDLESS:
            plane = plane_of(s, w, broad.shapes[members.start + a.member])
        for base in range(i + 1, end, w.lanes):
            if not broad.bounds[base].low <= a.low + 2.0 * a.radius:
                break
            b = broad.bounds[wp.min(base + w.lane, end - 1)]
            first = wp.min(a.member, b.member)
            second = wp.max(a.member, b.member)
            kind = int(0)
            near = wp.length_sq(a.centre - b.centre) <= (a.radius + b.radius) * (a.radius + b.radius)
            if a.radius == ENDLESS:
                near = wp.dot(b.centre - a.centre, wp.vec3(plane[0], plane[1], plane[2])) <= plane[3] + b.radius
            if base + w.lane < end and near and not is_dormant(wp.vec2i(a.activity, b.activity)):
                kind = int(broad.kinds[members.kind_start + second * (second - 1) // 2 + first])
            place = ballot(w.team, kind != 0)
            if kind != 0 and count + place[0] < w.info.pair_count:
                pair = PairInfo()
                pair.shape0 = broad.shapes[members.start + first]
                pair.shape1 = broad.shapes[members.start + second]
                pair.slot = members.first_slot + (count + place[0]) * members.width
                pair.slot_count = kind % CONVEX
                pair.convex = kind // CONVEX
                s.tables.pairs[w.info.pair_start + count + place[0]] = pair
                for c in range(pair.slot + pair.slot_count, pair.slot + members.width):
                    s.contacts.shape0[c] = -1
            count += place[1]
    if count > w.info.pair_count:
        s.memory.overflow[w.index] = True
        wp.atomic_max(s.memory.demand, COLLIDED, count)
    w.candidate_count = wp.min(count, w.info.pair_count) * members.width
    sync(w)
    return count
