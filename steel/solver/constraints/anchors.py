"""What contacts carry from step to step: how far each has slipped while stuck, and its force, for warm starting.

PGS stops early, and leaves a sticking contact a small sliding speed. Summed up and fed back into the friction rows'
target, it cannot turn into creep. A contact finds its past by its two shapes and its position, so this needs no contact
matching from the collision pipeline.
"""

import warp as wp

from steel.solver.collision.placement import bounding_radius
from steel.solver.constraints.rows import UNBOUNDED, pressure, residual
from steel.solver.dynamics.spatial import frame_about
from steel.solver.lanes import at_once, mechanisms, on_cuda, stage
from steel.solver.model.scene import Anchor, Scene
from steel.solver.model.workspace import CONTACT, World, block_at, lane_max, sync
from steel.solver.teams import ballot

# A contact at the Coulomb limit lets go of its anchor once it has slipped this far [m].
RELEASE = wp.constant(1.0e-4)
# A contact is the same as an earlier one within this fraction of the smaller shape's bounding radius.
REACH = wp.constant(0.1)
# Among more contacts than this, bisection and merging beat looking at each.
MANY_CONTACTS = wp.constant(48)


@stage
def splits_impulses(s: wp.ref[Scene], w: wp.ref[World]) -> bool:
    """Whether a warm start must leave out the position correction, which would add up and shake a stack apart."""
    settings = s.settings[w.index]
    return settings.contact_warmstart * settings.contact_warmstart_decay * (1.0 + settings.baumgarte) > 1.0


@stage
def anchor_at(s: wp.ref[Scene], c: int) -> Anchor:
    anchor = Anchor()
    anchor.shape0 = s.contacts.shape0[c]
    anchor.shape1 = s.contacts.shape1[c]
    first = bounding_radius(s, anchor.shape0) < bounding_radius(s, anchor.shape1)
    anchor.point = wp.where(first, s.contacts.point0[c], s.contacts.point1[c])
    return anchor


@wp.func
def has_same_shapes(a: Anchor, b: Anchor) -> bool:
    return (a.shape0 ^ b.shape0) | (a.shape1 ^ b.shape1) == 0


@wp.func
def has_same_pair(a: Anchor, b: Anchor) -> bool:
    """In either order."""
    return has_same_shapes(a, b) or (a.shape0 == b.shape1 and a.shape1 == b.shape0)


@wp.func
def has_lower_shapes(a: Anchor, b: Anchor) -> bool:
    """The order of `ordering.row_order`."""
    ours = wp.min(a.shape0, a.shape1)
    theirs = wp.min(b.shape0, b.shape1)
    return ours < theirs or (ours == theirs and wp.max(a.shape0, a.shape1) < wp.max(b.shape0, b.shape1))


@stage
def first_not_below(s: wp.ref[Scene], start: int, end: int, anchor: Anchor) -> int:
    low = int(start)
    high = int(end)
    while low < high:
        middle = (low + high) // 2
        if has_lower_shapes(s.memory.anchors[middle], anchor):
            low = middle + 1
        else:
            high = middle
    return low


@stage
def begins_run(s: wp.ref[Scene], i: int, end: int) -> bool:
    return i == end or (i < end and has_lower_shapes(s.memory.anchors[i], s.memory.anchors[i - 1]))


@stage
def mark_runs(s: wp.ref[Scene], w: wp.ref[World], start: int, end: int) -> None:
    """Each round of a step adds its contacts in order of their shapes, so the anchors are a few sorted runs."""
    first = int(start)
    for base in range(start + 1, end + 1, w.lanes):
        own = base + w.lane
        begins = begins_run(s, own, end)
        for _run in range(ballot(w.team, begins)[1]):
            i = -int(lane_max(w, wp.where(begins and own > first, -float(w.lane), -float(w.lanes)))) + base
            s.memory.anchors[first].run = i - first
            first = i


@stage
def span_in_run(s: wp.ref[Scene], w: wp.ref[World], start: int, end: int, now: Anchor) -> wp.vec2i:
    """Of the anchors of these shapes, in a sorted run. Contacts come in that order, so it is near the last one's."""
    first = int(w.last_anchor)
    if start <= first and first < end and not has_lower_shapes(now, s.memory.anchors[first]) and not on_cuda():
        while first < end and has_lower_shapes(s.memory.anchors[first], now):
            first += 1
    else:
        first = first_not_below(s, start, end, now)
    after = int(first)
    while after < end and has_same_pair(now, s.memory.anchors[after]):
        after += 1
    if after > first:
        w.last_anchor = first
    return wp.vec2i(first, after)


@stage
def span_among(s: wp.ref[Scene], start: int, end: int, now: Anchor) -> wp.vec2i:
    """From the first to the last of these shapes, in any order."""
    span = wp.vec2i(end, 0)
    for base in range(start, end, 8):
        for j in range(8):  # with no branch, so that the loads overlap
            i = wp.min(base + j, end - 1)
            span = wp.where(has_same_shapes(s.memory.anchors[i], now), wp.vec2i(wp.min(span[0], i), i + 1), span)
    return span


@stage
def find_anchor(s: wp.ref[Scene], w: wp.ref[World], c: int) -> Anchor:
    """The contact's anchor of the last step, or one without slip or force."""
    now = anchor_at(s, c)
    reach = REACH * wp.min(bounding_radius(s, now.shape0), bounding_radius(s, now.shape1))
    nearest = reach * reach
    found = int(-1)
    start = w.index * s.layout.anchor_max
    end = start + s.memory.anchor_count[w.index]
    while start < end:
        stop = int(end)
        if mechanisms() and s.memory.anchors[start].run > 0:
            stop = wp.min(start + s.memory.anchors[start].run, end)
            span = span_in_run(s, w, start, stop, now)
        else:
            span = span_among(s, start, stop, now)
        for base in range(span[0], span[1], at_once()):
            for j in range(4):
                if j < at_once():
                    i = wp.min(base + j, span[1] - 1)
                    distance = wp.length_sq(s.memory.anchors[i].point - now.point)
                    distance = wp.where(has_same_shapes(s.memory.anchors[i], now), distance, UNBOUNDED)
                    found = wp.where(distance < nearest, i, found)
                    nearest = wp.where(distance < nearest, distance, nearest)
        start = stop
    if found >= 0:
        return s.memory.anchors[found]
    return now


@stage
def store_anchors(s: wp.ref[Scene], w: wp.ref[World]) -> None:
    """Keep an anchor for each contact that bears a load."""
    beta = s.settings[w.index].friction_anchor_beta
    count = int(0)
    for base in range(0, w.block_count, w.lanes):
        b = block_at(s, w, wp.min(base + w.lane, w.block_count - 1))[0]
        borne = wp.where(splits_impulses(s, w), b.carried, b.impulse)
        loaded = (
            base + w.lane < w.block_count
            and b.kind == CONTACT
            and pressure(b, borne[0]) + pressure(b, b.impulse[0]) > 0.0
        )
        place = ballot(w.team, loaded)
        if loaded and count + place[0] < s.layout.anchor_max:
            anchor = anchor_at(s, b.source)
            axes = frame_about(s.contacts.normal[b.source])
            anchor.force = borne * axes / w.h
            if beta > 0.0:
                slip = (residual(s, w, base + w.lane) + b.correction) * w.h - b.correction * (w.dt / beta)
                slip[0] = 0.0
                sliding = wp.length(wp.vec2(b.impulse[1], b.impulse[2])) >= 0.999 * b.cone * pressure(b, b.impulse[0])
                if not (sliding and wp.length(slip) > RELEASE):
                    anchor.slip = slip * axes
            s.memory.anchors[w.index * s.layout.anchor_max + count + place[0]] = anchor
        count += place[1]
    count = wp.min(count, s.layout.anchor_max)
    if mechanisms() and count > wp.where(on_cuda(), MANY_CONTACTS, 0):
        sync(w)
        mark_runs(s, w, w.index * s.layout.anchor_max, w.index * s.layout.anchor_max + count)
    if w.lane == 0:
        s.memory.anchor_count[w.index] = count
    sync(w)
