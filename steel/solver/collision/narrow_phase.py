"""Collision inside a simulation, writing contacts as Newton's pipeline would.

Pairs with a closed form go to `primitives.py` or `boxes.py`, and any other two convex shapes to `clipping.py`.
"""

import warp as wp
from newton import GeoType

from steel.solver.collision.boxes import Box, box_contacts
from steel.solver.collision.clipping import convex_contacts
from steel.solver.collision.persistence import LEEWAY, is_current, is_larger, persists, placed_at, rounded_pose
from steel.solver.collision.placement import Placed, afresh, axis_of, placed
from steel.solver.collision.primitives import Found, closed_form, one_found, without_first
from steel.solver.collision.speculation import SLACK, speculative_margin
from steel.solver.collision.support import convex
from steel.solver.jobs import COLLIDE, fork, next_chunk
from steel.solver.lanes import at_once, extended, on_cuda, stage
from steel.solver.model.scene import HAS_CONVEX_PAIRS, Manifold, PairInfo, Scene
from steel.solver.model.workspace import World, can_sleep, sync
from steel.solver.sleeping.sleepers import activity, is_dormant
from steel.solver.teams import ballot

# The shapes that collide here, with each other and with an infinite plane.
SOLIDS = (
    *(GeoType.SPHERE, GeoType.CAPSULE, GeoType.ELLIPSOID, GeoType.CYLINDER),
    *(GeoType.BOX, GeoType.CONE, GeoType.CONVEX_MESH),
)


@stage
def against_box(s: wp.ref[Scene], slot: int, a: Placed, b: Placed, reach: float) -> tuple[int, wp.vec3]:
    """This and the next leave each distance in `margin0`, and each midpoint in `point0`."""
    first = Box(a.centre, wp.transpose(wp.quat_to_matrix(a.rotation)), a.size)  # type: ignore[call-arg]
    second = Box(b.centre, wp.transpose(wp.quat_to_matrix(b.rotation)), b.size)  # type: ignore[call-arg]
    count, normal = box_contacts(first, second, reach, s.contacts.margin0, s.contacts.point0, slot)
    return count, normal


@stage
def against_convex(
    s: wp.ref[Scene], pair: PairInfo, a: Placed, b: Placed, reach: float, margins: float
) -> tuple[int, wp.vec3]:
    """Of the cores of spheres and capsules."""
    count, normal = convex_contacts(
        s.hulls,
        convex(a.type, a.hull, a.centre, a.rotation, a.size),
        convex(b.type, b.hull, b.centre, b.rotation, b.size),
        b.middle - a.middle,
        wp.vec2(a.bound, b.bound),
        reach + a.radius + b.radius,
        margins + a.radius + b.radius,
        pair.slot_count,
        s.contacts.margin0,
        s.contacts.point0,
        pair.slot,
    )
    return count, normal


@stage
def keep_contact(
    s: wp.ref[Scene], w: wp.ref[World], c: int, pair: PairInfo, a: Placed, b: Placed, found: Found
) -> None:
    """The first that was found, as a point in either body's frame."""
    normal = found.normals[0]
    on_a = found.midpoints[0] - normal * (0.5 * found.distances[0] + a.radius)
    on_b = found.midpoints[0] + normal * (0.5 * found.distances[0] + b.radius)
    point0 = wp.transform_point(wp.transform_inverse(a.body), on_a)
    point1 = wp.transform_point(wp.transform_inverse(b.body), on_b)
    margin0 = a.radius + a.margin
    margin1 = b.radius + b.margin
    if wp.length_sq(w.origin) > 0.0:  # a far point of the static world rounds, and the gap must not
        margin0 += wp.dot(normal, on_a - wp.transform_point(a.body, point0))
        margin1 -= wp.dot(normal, on_b - wp.transform_point(b.body, point1))
    s.contacts.shape1[c] = pair.shape1
    s.contacts.point0[c] = point0
    s.contacts.point1[c] = point1
    s.contacts.normal[c] = normal
    s.contacts.margin0[c] = margin0
    s.contacts.margin1[c] = margin1


@stage
def fill_slots(
    s: wp.ref[Scene], w: wp.ref[World], pair: PairInfo, a: Placed, b: Placed, reach: float, margins: float
) -> tuple[int, wp.vec3]:
    """With the contacts that are within their `margins`. Returns how many slots may have one, and their normal."""
    general = extended() and pair.convex != 0
    in_slots = general or a.type == GeoType.BOX
    found = Found()
    count = int(pair.slot_count)
    normal = wp.vec3()
    if general:
        count, normal = against_convex(s, pair, a, b, reach, margins)
    elif in_slots:
        count, normal = against_box(s, pair.slot, a, b, reach)
    else:
        found = closed_form(a, b, reach)
    for c in range(pair.slot, pair.slot + count):
        if in_slots:
            found = one_found(s.contacts.margin0[c], s.contacts.point0[c], normal)
        if general:  # from the cores to the surfaces
            midpoint = found.midpoints[0] + normal * (0.5 * (a.radius - b.radius))
            found = one_found(found.distances[0] - a.radius - b.radius, midpoint, normal)
        s.contacts.shape0[c] = wp.where(found.distances[0] <= margins, pair.shape0, -1)
        if found.distances[0] <= margins:
            keep_contact(s, w, c, pair, a, b, found)
        found = without_first(found)
    empty_slots(s, pair, count)
    return count, normal


@stage
def margins_of(s: wp.ref[Scene], w: wp.ref[World], pair: PairInfo, a: Placed, b: Placed) -> float:
    """Shapes that are further apart get no contacts."""
    return speculative_margin(s, w, pair.shape0) + speculative_margin(s, w, pair.shape1) + a.margin + b.margin


@wp.func
def bounds_apart(a: Placed, b: Placed) -> float:
    """The distance of their bounding spheres, or of a plane from a capsule round a cylinder."""
    if a.type == GeoType.PLANE:
        up = axis_of(a)
        below = b.bound
        if b.type == GeoType.CYLINDER and b.size[2] == 0.0:
            below = 1.001 * (b.size[0] + b.size[1] * wp.abs(wp.dot(axis_of(b), up)))
        return wp.dot(b.middle - a.centre, up) - below
    return wp.length(b.middle - a.middle) - a.bound - b.bound


@stage
def empty_slots(s: wp.ref[Scene], pair: PairInfo, first: int) -> None:
    for c in range(pair.slot + first, pair.slot + pair.slot_count):
        s.contacts.shape0[c] = -1


@stage
def collide_pair(s: wp.ref[Scene], w: wp.ref[World], i: int) -> None:
    pair = s.tables.pairs[i]
    if can_sleep(s, w) and is_dormant(wp.vec2i(activity(s, w, pair.shape0), activity(s, w, pair.shape1))):
        empty_slots(s, pair, 0)
        return
    a = placed(s, w, pair.shape0)
    b = placed(s, w, pair.shape1)
    reach = s.model.shape_gap[pair.shape0] + s.model.shape_gap[pair.shape1] + a.margin + b.margin
    margins = margins_of(s, w, pair, a, b)
    if not bounds_apart(a, b) <= margins:
        empty_slots(s, pair, 0)
        return
    persistent = persists(w, a, b)
    current = bool(False)
    kept = Manifold()
    frame = wp.quat()
    if persistent:
        first = is_larger(a, b)
        frame = wp.where(first, a.rotation, b.rotation)
        pose = rounded_pose(wp.where(first, a, b), wp.where(first, b, a))
        kept = s.manifolds[i]
        current = is_current(w, kept, pair, pose, margins)
        if not current:
            a = placed_at(s, pair.shape0, a, first, pose)
            b = placed_at(s, pair.shape1, b, not first, pose)
            margins = wp.min(LEEWAY * margins, reach)
            kept = Manifold(0, pair.shape0, pair.shape1, 0, pose, margins, wp.vec3())  # type: ignore[call-arg]
    if not current:
        count, normal = fill_slots(s, w, pair, afresh(a), afresh(b), reach, margins)
        kept.count = count
        kept.normal = normal
    if persistent:
        kept.collision = w.collisions
        s.manifolds[i] = kept
        turned = wp.quat_rotate(frame, kept.normal)
        for c in range(pair.slot, pair.slot + kept.count):
            s.contacts.normal[c] = turned


@stage
def lists_near_pairs(w: wp.ref[World]) -> bool:
    """Lanes wait for the slowest, so the few convex pairs that take long had better come in one turn."""
    return on_cuda() and extended() and w.info.features & HAS_CONVEX_PAIRS != 0 and w.info.pair_count > w.lanes


@stage
def list_near_pairs(s: wp.ref[Scene], w: wp.ref[World], count: int) -> int:
    """In place of the candidates, which are listed afterwards. Returns how many."""
    listed = int(0)
    for base in range(0, count, w.lanes):
        near = bool(False)
        i = w.info.pair_start + base + w.lane
        if base + w.lane < count:
            pair = s.tables.pairs[i]
            a = placed(s, w, pair.shape0)
            b = placed(s, w, pair.shape1)
            near = bounds_apart(a, b) <= margins_of(s, w, pair, a, b) + SLACK
            if not near:
                empty_slots(s, pair, 0)
        place = ballot(w.team, near)
        if near:
            s.memory.candidates[w.index * s.layout.candidate_max + listed + place[0]] = i
        listed += place[1]
    sync(w)
    return listed


@stage
def collide_range(s: wp.ref[Scene], w: wp.ref[World], start: int, end: int) -> None:
    """Of the world's pairs, or of those that are listed."""
    for k in range(start + w.lane, end, w.lanes):
        i = w.info.pair_start + k
        if lists_near_pairs(w):
            i = s.memory.candidates[w.index * s.layout.candidate_max + k]
        collide_pair(s, w, i)


@stage
def list_filled_slots(s: wp.ref[Scene], w: wp.ref[World], count: int) -> None:
    """As the only candidates, or every round would pass over the empty ones."""
    w.candidate_count = 0
    if count > 0:
        last = s.tables.pairs[w.info.pair_start + count - 1]
        end = last.slot + last.slot_count
        for base in range(s.tables.pairs[w.info.pair_start].slot + w.lane, end + w.lane, at_once() * w.lanes):
            shapes = wp.vec4i()
            for j in range(4):
                if j < at_once():
                    shapes[j] = s.contacts.shape0[wp.min(base + j * w.lanes, end - 1)]
            for j in range(4):
                if j < at_once():
                    c = base + j * w.lanes
                    place = ballot(w.team, c < end and shapes[j] >= 0)
                    if c < end and shapes[j] >= 0:
                        s.memory.candidates[w.index * s.layout.candidate_max + w.candidate_count + place[0]] = c
                    w.candidate_count += place[1]
    sync(w)


@stage
def collide(s: wp.ref[Scene], w: wp.ref[World], count: int) -> None:
    """Fill the contact slots of the world's first `count` pairs. An empty one has shape -1."""
    w.collisions += 1
    near = int(count)
    if lists_near_pairs(w):
        near = list_near_pairs(s, w, count)
    chunk = fork(s, w, COLLIDE, 0, near, near, wp.vec2i())
    while True:
        collide_range(s, w, chunk[0], chunk[1])
        chunk = next_chunk(s, chunk)
        if chunk[2] == 0:
            break
    sync(w)
    list_filled_slots(s, w, count)
