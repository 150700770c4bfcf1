"""The flat part of a convex shape that faces a direction: a polygon, a segment, or none where the shape is round."""

import math

import warp as wp
from newton import GeoType

from steel.solver.collision.support import HALF, HUGE, ONE, ZERO, Convex, hull_vertex, radial, real, unit
from steel.solver.lanes import stage
from steel.solver.model.scene import MAX_CORNERS, Hulls

# A round cap is a polygon that is fixed in its shape, so that its contacts stay put.
COS_STEP = wp.constant(real(round(math.cos(2 * math.pi / MAX_CORNERS), 12)))
SIN_STEP = wp.constant(real(round(math.sin(2 * math.pi / MAX_CORNERS), 12)))


@stage
def hull_feature(
    hulls: Hulls, shape: Convex, d: wp.vec3d, corners: wp.array[wp.vec3d], at: int
) -> tuple[int, wp.vec3d]:
    """The most level edge at the furthest vertex or, unless both are steep, the more level face beside it."""
    size = shape.size
    vertex = hulls.vertices[hull_vertex(hulls, shape.hull, wp.cw_mul(size, d))]
    top = wp.cw_mul(size, wp.vec3d(vertex.point))
    corners[at] = top
    level = int(vertex.edge)
    least = real(HUGE)
    for e in range(vertex.edge, vertex.edge + vertex.edge_count):
        end = wp.cw_mul(size, wp.vec3d(hulls.vertices[hulls.edges[e].end].point))
        drop = wp.dot(unit(top - end), d)
        if drop < least:
            least = drop
            level = e
            corners[at + 1] = end
    # A normal scales by the inverse, here without a division.
    inverse = wp.vec3d(size[1] * size[2], size[0] * size[2], size[0] * size[1]) * wp.sign(size[0] * size[1] * size[2])
    edge = hulls.edges[level]
    left = unit(wp.cw_mul(inverse, wp.vec3d(hulls.faces[edge.left].normal)))
    right = unit(wp.cw_mul(inverse, wp.vec3d(hulls.faces[edge.right].normal)))
    on_left = wp.dot(left, d) > wp.dot(right, d)
    normal = wp.where(on_left, left, right)
    if wp.dot(normal, d) < HALF:
        return 2, normal
    face = hulls.faces[wp.where(on_left, edge.left, edge.right)]
    for k in range(face.count):
        corners[at + k] = wp.cw_mul(size, wp.vec3d(hulls.vertices[hulls.indices[face.corner + k]].point))
    return face.count, normal


@stage
def feature(hulls: Hulls, shape: Convex, d: wp.vec3d, corners: wp.array[wp.vec3d], at: int) -> tuple[int, wp.vec3d]:
    """Write the corners from `at` on, and return their number and a polygon's normal. All is in the shape's frame."""
    if shape.type == GeoType.CONVEX_MESH:
        return hull_feature(hulls, shape, d, corners, at)
    size = shape.size
    up = wp.vec3d(ZERO, ZERO, size[1])
    normal = wp.vec3d()
    count = int(0)
    if shape.type == GeoType.BOX:
        axis = int(wp.argmax(wp.abs(d)))
        normal[axis] = wp.sign(d[axis])
        count = 4
        for k in range(count):
            corner = wp.vec3d(normal)
            corner[(axis + 1) % 3] = wp.where(k < 2, ONE, -ONE)
            corner[(axis + 2) % 3] = wp.where(k == 0 or k == 3, ONE, -ONE)
            corners[at + k] = wp.cw_mul(size, corner)
    elif shape.type == GeoType.CAPSULE:
        count = 2
        corners[at] = -up
        corners[at + 1] = up
    elif shape.type == GeoType.CYLINDER or shape.type == GeoType.CONE:
        cone = shape.type == GeoType.CONE
        out = radial(d)
        side = wp.where(cone, unit(out * (size[1] + size[1]) + wp.vec3d(ZERO, ZERO, size[0])), out)
        normal[2] = wp.where(cone, -ONE, wp.sign(d[2]))
        if wp.dot(normal, d) > wp.max(wp.dot(side, d), HALF):
            count = MAX_CORNERS
            spoke = wp.vec3d(size[0], ZERO, size[1] * normal[2])
            for k in range(count):
                corners[at + k] = spoke
                spoke = wp.vec3d(
                    COS_STEP * spoke[0] - SIN_STEP * spoke[1], SIN_STEP * spoke[0] + COS_STEP * spoke[1], spoke[2]
                )
        elif cone or size[2] == ZERO:  # the side of a barrel is round
            count = 2
            corners[at] = out * size[0] - up
            corners[at + 1] = wp.where(cone, up, out * size[0] + up)
    return count, normal
