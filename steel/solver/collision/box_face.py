"""The signed distance of a convex shape from one face of a box, which spares GJK and EPA for a part on a table."""

import warp as wp

from steel.solver.collision.gjk import Separation
from steel.solver.collision.support import ZERO, Convex, support
from steel.solver.lanes import stage
from steel.solver.model.scene import Hulls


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
    found = Separation()
    found.normal = box.rotation * face
    lowest = support(hulls, other, -found.normal)
    local = (lowest - box.origin) * box.rotation
    found.distance = wp.dot(local, face) - half[axis]
    found.point = lowest - found.normal * found.distance
    inside = half - wp.abs(local)
    inside[axis] = half[axis]
    return found, wp.min(inside) >= wp.max(-found.distance, ZERO)
