"""The pairs of shapes that have a closed form. They use Newton's functions, but for two boxes (`boxes.py`)."""

from typing import TypeAlias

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

from steel.solver.collision.boxes import BOX_CONTACTS
from steel.solver.collision.placement import Placed, axis_of
from steel.solver.lanes import routine, stage

TwoPoints: TypeAlias = wp.types.matrix((2, 3), float)  # type: ignore[valid-type]
FourPoints: TypeAlias = wp.types.matrix((4, 3), float)  # type: ignore[valid-type]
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


@wp.struct
class Found:
    """Up to four contacts, in the world. All after the first have the second normal."""

    distances: wp.vec4
    midpoints: FourPoints
    normals: TwoPoints


@wp.func
def two_found(distances: wp.vec2, first: wp.vec3, second: wp.vec3, normals: TwoPoints) -> Found:
    found = Found()
    found.distances = wp.vec4(distances[0], distances[1], wp.inf, wp.inf)
    found.midpoints = wp.matrix_from_rows(first, second, second, second)
    found.normals = normals
    return found


@wp.func
def one_found(distance: float, midpoint: wp.vec3, normal: wp.vec3) -> Found:
    return two_found(wp.vec2(distance, wp.inf), midpoint, midpoint, wp.matrix_from_rows(normal, normal))


@wp.func
def without_first(found: Found) -> Found:
    """A GPU keeps them in registers, which it cannot index."""
    rest = Found()
    rest.distances = wp.vec4(found.distances[1], found.distances[2], found.distances[3], wp.inf)
    rest.midpoints = wp.matrix_from_rows(found.midpoints[1], found.midpoints[2], found.midpoints[3], found.midpoints[3])
    rest.normals = wp.matrix_from_rows(found.normals[1], found.normals[1])
    return rest


@stage
def against_plane(a: Placed, b: Placed, reach: float) -> Found:
    up = axis_of(a)
    if b.type == GeoType.SPHERE or b.type == GeoType.CAPSULE:
        half = wp.where(b.type == GeoType.CAPSULE, b.size[1], 0.0)
        top = b.centre + axis_of(b) * half
        bottom = b.centre + axis_of(b) * -half
        gaps = wp.vec2(wp.dot(top - a.centre, up) - b.radius, wp.dot(bottom - a.centre, up) - b.radius)
        top -= up * (b.radius + 0.5 * gaps[0])
        bottom -= up * (b.radius + 0.5 * gaps[1])
        return two_found(gaps, top, bottom, wp.matrix_from_rows(up, up))
    if b.type == GeoType.ELLIPSOID:
        distance, point, normal = collide_plane_ellipsoid(up, a.centre, b.centre, wp.quat_to_matrix(b.rotation), b.size)
        return one_found(distance, point, normal)
    if b.type == GeoType.BOX:
        distances, points, normal = collide_plane_box(
            up, a.centre, b.centre, wp.quat_to_matrix(b.rotation), b.size, reach
        )
    else:
        distances, points, normal = collide_plane_cylinder(up, a.centre, b.centre, axis_of(b), b.size[0], b.size[1])
    return Found(distances, points, wp.matrix_from_rows(normal, normal))  # type: ignore[call-arg]


@stage
def against_sphere(a: Placed, b: Placed) -> Found:
    if b.type == GeoType.SPHERE:
        distance, point, normal = collide_sphere_sphere(a.centre, a.radius, b.centre, b.radius)
    elif b.type == GeoType.CAPSULE:
        distance, point, normal = collide_sphere_capsule(a.centre, a.radius, b.centre, axis_of(b), b.radius, b.size[1])
    elif b.type == GeoType.CYLINDER:
        distance, point, normal = collide_sphere_cylinder(
            a.centre, a.radius, b.centre, axis_of(b), b.size[0], b.size[1]
        )
    else:
        distance, point, normal = collide_sphere_box(
            a.centre, a.radius, b.centre, wp.quat_to_matrix(b.rotation), b.size
        )
    return one_found(distance, point, normal)


@routine
def capsule_and_box(
    centre: wp.vec3, axis: wp.vec3, radius: float, half: float, box: wp.vec3, rotation: wp.quat, size: wp.vec3
) -> tuple[wp.vec2, TwoPoints, TwoPoints]:
    distances, points, normals = collide_capsule_box(centre, axis, radius, half, box, wp.quat_to_matrix(rotation), size)
    return distances, points, normals


@stage
def against_capsule(a: Placed, b: Placed) -> Found:
    if b.type == GeoType.CAPSULE:
        distances, points, normal = collide_capsule_capsule(
            a.centre, axis_of(a), a.radius, a.size[1], b.centre, axis_of(b), b.radius, b.size[1]
        )
        return two_found(distances, points[0], points[1], wp.matrix_from_rows(normal, normal))
    gaps, midpoints, normals = capsule_and_box(a.centre, axis_of(a), a.radius, a.size[1], b.centre, b.rotation, b.size)
    return two_found(gaps, midpoints[0], midpoints[1], normals)


@stage
def closed_form(a: Placed, b: Placed, reach: float) -> Found:
    """Shape a is a plane, a sphere or a capsule."""
    if a.type == GeoType.PLANE:
        return against_plane(a, b, reach)
    if a.type == GeoType.SPHERE:
        return against_sphere(a, b)
    return against_capsule(a, b)
