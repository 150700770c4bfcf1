"""The nearest points of two convex shapes: in closed form on a plane or a box's face, and otherwise by `gjk.py`."""

import warp as wp
from newton import GeoType

from steel.solver.collision.gjk import Separation, separation
from steel.solver.collision.support import ONE, ZERO, Convex, real, support, unit
from steel.solver.lanes import stage
from steel.solver.model.scene import Hulls


@stage
def plane_separation(
    hulls: Hulls, origin: wp.vec3d, normal: wp.vec3d, height: real, other: Convex
) -> tuple[Separation, wp.vec3d]:
    """From the plane that lies at `height` above `origin`. Also returns the other's lowest point."""
    lowest = support(hulls, other, -normal)
    found = Separation()
    found.normal = normal
    found.distance = wp.dot(lowest - origin, normal) - height
    found.point = lowest - normal * found.distance
    return found, lowest


@stage
def face_separation(hulls: Hulls, box: Convex, other: Convex, between: wp.vec3d) -> tuple[Separation, bool]:
    """Along the normal of the face that `between` leads out of. That is a lower bound: this says if it is exact.

    It is if the other's lowest point lies over the face. It is too if that point lies in the box, and no other face is
    nearer to it, since no shorter move would take it out.
    """
    half = wp.abs(box.size)
    towards = between * box.rotation
    axis = int(wp.argmax(wp.abs(towards) - half))
    face = wp.vec3d()
    face[axis] = wp.sign(towards[axis])
    found, lowest = plane_separation(hulls, box.origin, box.rotation * face, half[axis], other)
    inside = half - wp.abs((lowest - box.origin) * box.rotation)
    inside[axis] = half[axis]
    return found, wp.min(inside) >= wp.max(-found.distance, ZERO)


@stage
def nearest_points(hulls: Hulls, a: Convex, b: Convex, between: wp.vec3d, size: real, furthest: real) -> Separation:
    """Shape a may be a plane. Beyond `furthest` the distance is only a bound."""
    if a.type == GeoType.PLANE:
        above, _lowest = plane_separation(hulls, a.origin, a.rotation * wp.vec3d(ZERO, ZERO, ONE), ZERO, b)
        return above
    first = a.type == GeoType.BOX
    if first != (b.type == GeoType.BOX):  # two boxes have `boxes.py`, which is tested against GJK and EPA
        way = wp.where(first, between, -between)
        nearest, exact = face_separation(hulls, wp.where(first, a, b), wp.where(first, b, a), way)
        if exact or nearest.distance > furthest:
            if not first:
                nearest.point += nearest.normal * nearest.distance
                nearest.normal = -nearest.normal
            return nearest
    guess = wp.where(wp.length_sq(between) > real(1.0e-30), unit(between), wp.vec3d(ZERO, ZERO, ONE))
    return separation(hulls, a, b, guess, size, furthest)
