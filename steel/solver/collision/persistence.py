"""Persistent contact manifolds: two polyhedra that have not moved against each other keep their contacts.

They are collided in the frame of the larger, with the smaller's pose there rounded to a fine grid. Each contact is a
point of either surface, whose gap a step measures with the true poses. While the rounded pose stays the same, so would
the contacts, and they are left in their slots. So keeping them changes no bit, and a launch starts without any.
"""

import warp as wp
from newton import GeoType

from steel.solver.collision.placement import Placed, middle_of
from steel.solver.lanes import extended, stage
from steel.solver.model.scene import Manifold, PairInfo, Scene
from steel.solver.model.workspace import World, sync

# The grid's steps, which the jitter of PGS seldom crosses: of a position, as a share of the shape's bounding radius,
# and of a quaternion's components. A normal is off by 1e-4 rad at most, and that of the larger's face not at all.
SHIFT = wp.constant(2.0**-11)
TURN = wp.constant(2.0**-14)
# Contacts are kept for this multiple of the speculative margin, which changes with the speeds.
LEEWAY = wp.constant(1.25)


@stage
def forget_manifolds(s: wp.ref[Scene], w: wp.ref[World]) -> None:
    """Shapes may be edited between launches."""
    if extended() and s.manifolds.shape[0] > 0:
        for i in range(w.info.pair_start + w.lane, w.info.pair_start + w.info.pair_count, w.lanes):
            s.manifolds[i].collision = -1
        sync(w)


@stage
def persists(w: wp.ref[World], a: Placed, b: Placed) -> bool:
    """Far from the world's origin, the points of a static shape need a correction that changes with the step."""
    flat = a.type == GeoType.PLANE or a.type == GeoType.BOX or a.type == GeoType.CONVEX_MESH
    return extended() and flat and b.type == GeoType.CONVEX_MESH and wp.length_sq(w.origin) == 0.0


@wp.func
def is_larger(a: Placed, b: Placed) -> bool:
    return a.type == GeoType.PLANE or a.bound >= b.bound


@wp.func
def rounded_pose(larger: Placed, smaller: Placed) -> wp.transform:
    """Of the smaller's middle, in steps of the grid."""
    back = wp.quat_inverse(larger.rotation)
    p = wp.quat_rotate(back, smaller.middle - larger.centre) / (SHIFT * wp.max(smaller.bound, 1.0e-6))
    q = (back * smaller.rotation) * (1.0 / TURN)
    position = wp.vec3(wp.rint(p[0]), wp.rint(p[1]), wp.rint(p[2]))
    return wp.transform(position, wp.quat(wp.rint(q[0]), wp.rint(q[1]), wp.rint(q[2]), wp.rint(q[3])))


@stage
def placed_at(s: wp.ref[Scene], shape: int, was: Placed, larger: bool, rounded: wp.transform) -> Placed:
    """One of the two, in the larger's frame."""
    p = was
    middle = middle_of(s, p.hull, p.size)
    p.rotation = wp.where(larger, wp.quat_identity(), wp.normalize(wp.transform_get_rotation(rounded)))
    p.middle = wp.where(larger, middle, wp.transform_get_translation(rounded) * (SHIFT * wp.max(p.bound, 1.0e-6)))
    p.centre = p.middle - wp.quat_rotate(p.rotation, middle)
    p.body = wp.transform(p.centre, p.rotation) * wp.transform_inverse(s.model.shape_transform[shape])
    return p


@stage
def is_current(w: wp.ref[World], kept: Manifold, pair: PairInfo, rounded: wp.transform, margins: float) -> bool:
    """Whether the slots have these contacts from the collision pass before."""
    same = kept.collision == w.collisions - 1 and kept.shape0 == pair.shape0 and kept.shape1 == pair.shape1
    return same and kept.pose == rounded and margins <= kept.margins
