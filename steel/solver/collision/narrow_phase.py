"""Collision inside a simulation, writing contacts as Newton's pipeline would.

Pairs with a closed form use Newton's functions, but for two boxes (`boxes.py`). Any other two convex shapes go to
`clipping.py`.
"""

import warp as wp
from newton import GeoType
from newton.geometry import (
    collide_capsule_box,
    collide_capsule_capsule,
    collide_plane_box,
    collide_plane_cylinder,
    collide_plane_ellipsoid,
    collide_sphere_box,
    collide_sphere_capsule,
    collide_sphere_cylinder,
    collide_sphere_sphere,
)

from steel.solver.collision.boxes import BOX_CONTACTS, Box, box_contacts
from steel.solver.collision.clipping import convex_contacts
from steel.solver.collision.speculation import SLACK, UNKNOWN, speculative_margin
from steel.solver.collision.support import convex
from steel.solver.dynamics.kinematics import body_pose
from steel.solver.jobs import COLLIDE, fork, next_chunk
from steel.solver.lanes import extended, on_cuda, routine, stage
from steel.solver.model.scene import HAS_CONVEX_PAIRS, PairInfo, Scene
from steel.solver.model.workspace import World, can_sleep, sync
from steel.solver.sleeping.sleepers import activity, is_dormant
from steel.solver.teams import ballot

TwoPoints = wp.types.matrix((2, 3), float)
# The shapes that collide here, with each other and with an infinite plane.
SOLIDS = (
    *(GeoType.SPHERE, GeoType.CAPSULE, GeoType.ELLIPSOID, GeoType.CYLINDER),
    *(GeoType.BOX, GeoType.CONE, GeoType.CONVEX_MESH),
)
# The pairs that have a closed form, lower type first, and the most contacts that each makes.
COVERED = {
    (GeoType.PLANE, GeoType.SPHERE): 1,
    (GeoType.PLANE, GeoType.CAPSULE): 2,
    (GeoType.PLANE, GeoType.ELLIPSOID): 1,
    (GeoType.PLANE, GeoType.CYLINDER): 4,
    (GeoType.PLANE, GeoType.BOX): 4,
    (GeoType.SPHERE, GeoType.SPHERE): 1,
    (GeoType.SPHERE, GeoType.CAPSULE): 1,
    (GeoType.SPHERE, GeoType.CYLINDER): 1,
    (GeoType.SPHERE, GeoType.BOX): 1,
    (GeoType.CAPSULE, GeoType.CAPSULE): 2,
    (GeoType.CAPSULE, GeoType.BOX): 2,
    (GeoType.BOX, GeoType.BOX): BOX_CONTACTS,
}


@stage
def hull_of(s: wp.ref[Scene], shape: int) -> int:
    if extended() and s.hulls.of_shape.shape[0] > 0:
        return s.hulls.of_shape[shape]
    return -1


@stage
def bounding_radius(s: wp.ref[Scene], shape: int) -> float:
    """A primitive's or a hull's follows from its scale as that is now. It is about `Placed.middle`."""
    kind = s.model.shape_type[shape]
    size = wp.abs(s.model.shape_scale[shape])
    if kind == GeoType.SPHERE:
        return size[0]
    if kind == GeoType.BOX:
        return wp.length(size)
    if kind == GeoType.ELLIPSOID:
        return wp.max(size)
    if kind == GeoType.CAPSULE or kind == GeoType.CYLINDER or kind == GeoType.CONE:
        return size[0] + size[1]
    if hull_of(s, shape) >= 0:
        return wp.length(wp.cw_mul(size, s.hulls.info[hull_of(s, shape)].half))
    return s.model.shape_collision_radius[shape]


@stage
def extent_of(s: wp.ref[Scene], shape: int) -> float:
    """From its link's centre of mass. Nothing bounds the speed of a plane that moves, or of a conveyor's surface."""
    info = s.tables.shapes[shape]
    if info.link < 0:
        return wp.where(info.body >= 0 and wp.length_sq(s.state.body_qd[wp.max(info.body, 0)]) > 0.0, UNKNOWN, 0.0)
    if s.model.shape_type[shape] == GeoType.PLANE:
        return UNKNOWN
    middle = wp.vec3()
    if hull_of(s, shape) >= 0:
        middle = wp.cw_mul(s.model.shape_scale[shape], s.hulls.info[hull_of(s, shape)].centre)
    lever = wp.transform_point(s.model.shape_transform[shape], middle) - s.model.body_com[info.body]
    return wp.length(lever) + bounding_radius(s, shape) + s.model.shape_margin[shape]


@wp.struct
class Placed:
    """A shape where it is now."""

    type: int
    body: wp.transform
    centre: wp.vec3
    middle: wp.vec3  # the same, but for a hull, which may lie far from its origin
    hull: int
    rotation: wp.quat
    axis: wp.vec3
    size: wp.vec3
    radius: float  # of a sphere or capsule, whose contacts are kept on its core
    margin: float


@stage
def placed(s: wp.ref[Scene], w: wp.ref[World], shape: int) -> Placed:
    info = s.tables.shapes[shape]
    p = Placed()
    p.type = s.model.shape_type[shape]
    p.body = body_pose(s, w, info.link, info.body)
    pose = p.body * s.model.shape_transform[shape]
    p.centre = wp.transform_get_translation(pose)
    p.rotation = wp.transform_get_rotation(pose)
    p.axis = wp.quat_rotate(p.rotation, wp.vec3(0.0, 0.0, 1.0))
    p.size = s.model.shape_scale[shape]
    p.radius = wp.where(p.type == GeoType.SPHERE or p.type == GeoType.CAPSULE, p.size[0], 0.0)
    p.margin = s.model.shape_margin[shape]
    p.hull = hull_of(s, shape)
    p.middle = p.centre
    if p.hull >= 0:
        p.middle = wp.transform_point(pose, wp.cw_mul(p.size, s.hulls.info[p.hull].centre))
    return p


@stage
def found(s: wp.ref[Scene], slot: int, distance: float, midpoint: wp.vec3, normal: wp.vec3) -> None:
    """Note a contact in its slot, in world coordinates until `finish` has been over it."""
    s.contacts.margin0[slot] = distance
    s.contacts.point0[slot] = midpoint
    s.contacts.normal[slot] = normal


@stage
def against_plane(s: wp.ref[Scene], slot: int, a: Placed, b: Placed, reach: float) -> None:
    if b.type == GeoType.SPHERE or b.type == GeoType.CAPSULE:
        half = wp.where(b.type == GeoType.CAPSULE, b.size[1], 0.0)
        for end in range(wp.where(b.type == GeoType.CAPSULE, 2, 1)):
            core = b.centre + b.axis * wp.where(end == 0, half, -half)
            distance = wp.dot(core - a.centre, a.axis) - b.radius
            found(s, slot + end, distance, core - a.axis * (b.radius + 0.5 * distance), a.axis)
    elif b.type == GeoType.ELLIPSOID:
        distance, point, normal = collide_plane_ellipsoid(
            a.axis, a.centre, b.centre, wp.quat_to_matrix(b.rotation), b.size
        )
        found(s, slot, distance, point, normal)
    else:
        if b.type == GeoType.BOX:
            distances, points, normal = collide_plane_box(
                a.axis, a.centre, b.centre, wp.quat_to_matrix(b.rotation), b.size, reach
            )
        else:
            distances, points, normal = collide_plane_cylinder(a.axis, a.centre, b.centre, b.axis, b.size[0], b.size[1])
        for k in range(4):
            found(s, slot + k, distances[k], points[k], normal)


@stage
def against_sphere(s: wp.ref[Scene], slot: int, a: Placed, b: Placed) -> None:
    if b.type == GeoType.SPHERE:
        distance, point, normal = collide_sphere_sphere(a.centre, a.radius, b.centre, b.radius)
    elif b.type == GeoType.CAPSULE:
        distance, point, normal = collide_sphere_capsule(a.centre, a.radius, b.centre, b.axis, b.radius, b.size[1])
    elif b.type == GeoType.CYLINDER:
        distance, point, normal = collide_sphere_cylinder(a.centre, a.radius, b.centre, b.axis, b.size[0], b.size[1])
    else:
        distance, point, normal = collide_sphere_box(
            a.centre, a.radius, b.centre, wp.quat_to_matrix(b.rotation), b.size
        )
    found(s, slot, distance, point, normal)


@routine
def capsule_and_box(
    centre: wp.vec3, axis: wp.vec3, radius: float, half: float, box: wp.vec3, rotation: wp.quat, size: wp.vec3
) -> tuple[wp.vec2, TwoPoints, TwoPoints]:  # type: ignore[valid-type]
    distances, points, normals = collide_capsule_box(centre, axis, radius, half, box, wp.quat_to_matrix(rotation), size)
    return distances, points, normals


@stage
def against_capsule(s: wp.ref[Scene], slot: int, a: Placed, b: Placed) -> None:
    if b.type == GeoType.CAPSULE:
        distances, points, normal = collide_capsule_capsule(
            a.centre, a.axis, a.radius, a.size[1], b.centre, b.axis, b.radius, b.size[1]
        )
        for k in range(2):
            found(s, slot + k, distances[k], points[k], normal)
    else:
        distances, points, normals = capsule_and_box(
            a.centre, a.axis, a.radius, a.size[1], b.centre, b.rotation, b.size
        )
        for k in range(2):
            found(s, slot + k, distances[k], points[k], normals[k])


@stage
def against_box(s: wp.ref[Scene], slot: int, a: Placed, b: Placed, reach: float) -> None:
    first = Box(a.centre, wp.transpose(wp.quat_to_matrix(a.rotation)), a.size)  # type: ignore[call-arg]
    second = Box(b.centre, wp.transpose(wp.quat_to_matrix(b.rotation)), b.size)  # type: ignore[call-arg]
    count, normal = box_contacts(first, second, reach, s.contacts.margin0, s.contacts.point0, slot)
    for c in range(slot, slot + count):
        s.contacts.normal[c] = normal


@stage
def against_convex(s: wp.ref[Scene], pair: PairInfo, a: Placed, b: Placed, reach: float, margins: float) -> None:
    count, normal = convex_contacts(
        s.hulls,
        convex(a.type, a.hull, a.centre, a.rotation, a.size),
        convex(b.type, b.hull, b.centre, b.rotation, b.size),
        b.middle - a.middle,
        wp.vec2(bounding_radius(s, pair.shape0), bounding_radius(s, pair.shape1)),
        reach + a.radius + b.radius,
        margins + a.radius + b.radius,
        pair.slot_count,
        s.contacts.margin0,
        s.contacts.point0,
        pair.slot,
    )
    for c in range(pair.slot, pair.slot + count):  # from the cores to the surfaces
        midpoint = s.contacts.point0[c] + normal * (0.5 * (a.radius - b.radius))
        found(s, c, s.contacts.margin0[c] - a.radius - b.radius, midpoint, normal)


@stage
def finish(s: wp.ref[Scene], w: wp.ref[World], pair: PairInfo, a: Placed, b: Placed, reach: float) -> None:
    """Keep the contacts within reach, each as a point in either body's frame."""
    for c in range(pair.slot, pair.slot + pair.slot_count):
        distance = s.contacts.margin0[c]
        s.contacts.shape0[c] = wp.where(distance <= reach, pair.shape0, -1)
        if distance <= reach:
            midpoint = s.contacts.point0[c]
            normal = s.contacts.normal[c]
            on_a = midpoint - normal * (0.5 * distance + a.radius)
            on_b = midpoint + normal * (0.5 * distance + b.radius)
            s.contacts.shape1[c] = pair.shape1
            s.contacts.point0[c] = wp.transform_point(wp.transform_inverse(a.body), on_a)
            s.contacts.point1[c] = wp.transform_point(wp.transform_inverse(b.body), on_b)
            s.contacts.margin0[c] = a.radius + a.margin
            s.contacts.margin1[c] = b.radius + b.margin
            if wp.length_sq(w.origin) > 0.0:  # a far point of the static world rounds, and the gap must not
                s.contacts.margin0[c] += wp.dot(normal, on_a - wp.transform_point(a.body, s.contacts.point0[c]))
                s.contacts.margin1[c] -= wp.dot(normal, on_b - wp.transform_point(b.body, s.contacts.point1[c]))


@stage
def margins_of(s: wp.ref[Scene], w: wp.ref[World], pair: PairInfo, a: Placed, b: Placed) -> float:
    """Shapes that are further apart get no contacts."""
    return speculative_margin(s, w, pair.shape0) + speculative_margin(s, w, pair.shape1) + a.margin + b.margin


@stage
def bounds_apart(s: wp.ref[Scene], pair: PairInfo, a: Placed, b: Placed) -> float:
    """The distance of their bounding spheres."""
    apart = wp.length(b.middle - a.middle) - bounding_radius(s, pair.shape0)
    if a.type == GeoType.PLANE:
        apart = wp.dot(b.middle - a.centre, a.axis)
    return apart - bounding_radius(s, pair.shape1)


@stage
def empty_slots(s: wp.ref[Scene], pair: PairInfo) -> None:
    for c in range(pair.slot, pair.slot + pair.slot_count):
        s.contacts.shape0[c] = -1


@stage
def collide_pair(s: wp.ref[Scene], w: wp.ref[World], pair: PairInfo) -> None:
    if can_sleep(s, w) and is_dormant(wp.vec2i(activity(s, w, pair.shape0), activity(s, w, pair.shape1))):
        empty_slots(s, pair)
        return
    a = placed(s, w, pair.shape0)
    b = placed(s, w, pair.shape1)
    reach = s.model.shape_gap[pair.shape0] + s.model.shape_gap[pair.shape1] + a.margin + b.margin
    margins = margins_of(s, w, pair, a, b)
    if bounds_apart(s, pair, a, b) <= margins:
        for c in range(pair.slot, pair.slot + pair.slot_count):
            s.contacts.margin0[c] = wp.inf
        if extended() and pair.convex != 0:
            against_convex(s, pair, a, b, reach, margins)
        elif a.type == GeoType.PLANE:
            against_plane(s, pair.slot, a, b, reach)
        elif a.type == GeoType.SPHERE:
            against_sphere(s, pair.slot, a, b)
        elif a.type == GeoType.CAPSULE:
            against_capsule(s, pair.slot, a, b)
        else:
            against_box(s, pair.slot, a, b, reach)
        finish(s, w, pair, a, b, margins)
    else:
        empty_slots(s, pair)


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
            near = bounds_apart(s, pair, a, b) <= margins_of(s, w, pair, a, b) + SLACK
            if not near:
                empty_slots(s, pair)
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
        collide_pair(s, w, s.tables.pairs[i])


@stage
def list_filled_slots(s: wp.ref[Scene], w: wp.ref[World], count: int) -> None:
    """As the only candidates, or every round would pass over the empty ones."""
    w.candidate_count = 0
    if count > 0:
        last = s.tables.pairs[w.info.pair_start + count - 1]
        end = last.slot + last.slot_count
        for base in range(s.tables.pairs[w.info.pair_start].slot + w.lane, end + w.lane, 4 * w.lanes):
            shapes = wp.vec4i()
            for j in range(4):  # so that the loads overlap
                shapes[j] = s.contacts.shape0[wp.min(base + j * w.lanes, end - 1)]
            for j in range(4):
                filled = base + j * w.lanes < end and shapes[j] >= 0
                place = ballot(w.team, filled)
                if filled:
                    s.memory.candidates[w.index * s.layout.candidate_max + w.candidate_count + place[0]] = (
                        base + j * w.lanes
                    )
                w.candidate_count += place[1]
    sync(w)


@stage
def collide(s: wp.ref[Scene], w: wp.ref[World], count: int) -> None:
    """Fill the contact slots of the world's first `count` pairs. An empty one has shape -1."""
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
