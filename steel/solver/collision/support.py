"""Convex shapes by their support functions: the point of each that lies furthest in a direction.

The search for two shapes' nearest points runs in double precision. Shapes at rest are a rounding apart, and in single
precision the direction from one to the other would be noise.
"""

import warp as wp
from newton import GeoType

from steel.solver.lanes import stage
from steel.solver.model.scene import Hulls

real = wp.float64
ZERO = wp.constant(real(0.0))
HALF = wp.constant(real(0.5))
ONE = wp.constant(real(1.0))
HUGE = wp.constant(real(1.0e30))
TINY = wp.constant(real(1.0e-60))


@wp.struct
class Convex:
    """A shape in the world. Of a sphere or a capsule this is the core: a point or a segment."""

    type: int
    hull: int
    origin: wp.vec3d
    rotation: wp.mat33d
    size: wp.vec3d  # Newton's scale


@wp.func
def convex(kind: int, hull: int, origin: wp.vec3, rotation: wp.quat, size: wp.vec3) -> Convex:
    shape = Convex()
    shape.type = kind
    shape.hull = hull
    shape.origin = wp.vec3d(origin)
    shape.rotation = wp.quat_to_matrix(wp.normalize(wp.quatd(rotation)))
    shape.size = wp.vec3d(size)
    return shape


@wp.func
def unit(v: wp.vec3d) -> wp.vec3d:
    """Unlike `wp.normalize`, whatever the length."""
    return v * (ONE / wp.sqrt(wp.length_sq(v) + TINY))


@wp.func
def perpendicular(v: wp.vec3d) -> wp.vec3d:
    mostly_x = v[0] * v[0] > real(0.64) * wp.length_sq(v)
    return unit(wp.where(mostly_x, wp.vec3d(-v[2], ZERO, v[0]), wp.vec3d(ZERO, v[2], -v[1])))


@wp.func
def radial(direction: wp.vec3d) -> wp.vec3d:
    """The unit vector across the z axis that is nearest to a direction."""
    across = wp.vec3d(direction[0], direction[1], ZERO)
    return wp.where(wp.length_sq(across) > real(1.0e-30), unit(across), wp.vec3d(ONE, ZERO, ZERO))


@stage
def hull_vertex(hulls: Hulls, hull: int, direction: wp.vec3d) -> int:
    """The furthest vertex of an unscaled hull. A cube map gives one that is near, and the edges lead uphill from it."""
    info = hulls.info[hull]
    way = wp.vec3(direction)
    axis = int(wp.argmax(wp.abs(way)))
    cell = 2 * axis + wp.where(way[axis] > 0.0, 1, 0)
    for k in range(1, 3):
        across = way[(axis + k) % 3] / wp.max(wp.abs(way[axis]), 1.0e-30)
        cell = cell * info.cells + wp.clamp(int((across + 1.0) * 0.5 * float(info.cells)), 0, info.cells - 1)
    best = int(hulls.indices[info.cube_map + cell])
    height = wp.dot(wp.vec3d(hulls.vertices[best].point), direction)
    here = int(-1)
    while here != best:
        here = best
        vertex = hulls.vertices[here]
        for e in range(vertex.edge, vertex.edge + vertex.edge_count):
            end = hulls.edges[e].end
            there = wp.dot(wp.vec3d(hulls.vertices[end].point), direction)
            if there > height:
                height = there
                best = end
    return best


@stage
def support(hulls: Hulls, shape: Convex, direction: wp.vec3d) -> wp.vec3d:
    """For a unit direction."""
    d = direction * shape.rotation
    size = shape.size
    up = wp.vec3d(ZERO, ZERO, size[1])
    point = wp.vec3d()
    if shape.type == GeoType.CONVEX_MESH:
        point = wp.cw_mul(size, wp.vec3d(hulls.vertices[hull_vertex(hulls, shape.hull, wp.cw_mul(size, d))].point))
    elif shape.type == GeoType.BOX:
        point = wp.cw_mul(size, wp.vec3d(wp.sign(d[0]), wp.sign(d[1]), wp.sign(d[2])))
    elif shape.type == GeoType.ELLIPSOID:
        point = wp.cw_mul(size, unit(wp.cw_mul(size, d)))
    elif shape.type == GeoType.CAPSULE:
        point = up * wp.sign(d[2])
    elif shape.type != GeoType.SPHERE:
        out = radial(d)
        point = out * size[0] + up * wp.sign(d[2])
        if shape.type == GeoType.CONE:
            point = out * size[0] - up
            point = wp.where(wp.dot(up - point, d) > ZERO, up, point)
        elif size[2] > ZERO and wp.abs(d[2]) * size[2] < size[1]:  # the arc of a barrel
            point = out * (size[0] - wp.sqrt(wp.max(size[2] * size[2] - size[1] * size[1], ZERO))) + d * size[2]
    return shape.origin + shape.rotation * point
