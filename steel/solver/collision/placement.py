"""Where a shape is, and how far it extends."""

import warp as wp
from newton import GeoType

from steel.solver.collision.speculation import UNKNOWN
from steel.solver.dynamics.kinematics import body_pose
from steel.solver.lanes import extended, on_cuda, stage
from steel.solver.model.scene import Scene
from steel.solver.model.workspace import World

_PRIMITIVES = wp.constant(
    sum(1 << int(GeoType[name]) for name in ("SPHERE", "CAPSULE", "ELLIPSOID", "CYLINDER", "BOX", "CONE"))
)


@stage
def hull_of(s: wp.ref[Scene], shape: int) -> int:
    if extended() and s.hulls.of_shape.shape[0] > 0:
        return s.hulls.of_shape[shape]
    return -1


@stage
def middle_of(s: wp.ref[Scene], hull: int, scale: wp.vec3) -> wp.vec3:
    """In the shape's own frame. Only that of a hull may be off its origin."""
    if hull >= 0:
        return wp.cw_mul(scale, s.hulls.info[hull].centre)
    return wp.vec3()


@wp.func
def primitive_radius(kind: int, scale: wp.vec3) -> float:
    """A GPU takes no branch, at which it would wait for one shape before it asked for the next."""
    size = wp.abs(scale)
    rounded = wp.where(kind == GeoType.SPHERE, size[0], size[0] + size[1])
    if not on_cuda() and kind != GeoType.BOX and kind != GeoType.ELLIPSOID:
        return rounded
    return wp.where(kind == GeoType.BOX, wp.length(size), wp.where(kind == GeoType.ELLIPSOID, wp.max(size), rounded))


@wp.func
def is_primitive(kind: int) -> bool:
    return (_PRIMITIVES >> kind) & 1 != 0


@stage
def bounding_radius(s: wp.ref[Scene], shape: int) -> float:
    """A primitive's or a hull's follows from its scale as that is now. It is about `Placed.middle`."""
    kind = s.model.shape_type[shape]
    size = s.model.shape_scale[shape]
    if is_primitive(kind):
        return primitive_radius(kind, size)
    if hull_of(s, shape) >= 0:
        return wp.length(wp.cw_mul(wp.abs(size), s.hulls.info[hull_of(s, shape)].half))
    return s.model.shape_collision_radius[shape]


@stage
def extent_of(s: wp.ref[Scene], shape: int) -> float:
    """From its link's centre of mass. Nothing bounds the speed of a plane that moves, or of a conveyor's surface."""
    info = s.tables.shapes[shape]
    if info.link < 0:
        return wp.where(info.body >= 0 and wp.length_sq(s.state.body_qd[wp.max(info.body, 0)]) > 0.0, UNKNOWN, 0.0)
    if s.model.shape_type[shape] == GeoType.PLANE:
        return UNKNOWN
    middle = middle_of(s, hull_of(s, shape), s.model.shape_scale[shape])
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
    size: wp.vec3
    radius: float  # of a sphere or capsule, whose contacts are kept on its core
    margin: float
    bound: float  # its `bounding_radius`


@stage
def placed(s: wp.ref[Scene], w: wp.ref[World], shape: int) -> Placed:
    info = s.tables.shapes[shape]
    mount = s.model.shape_transform[shape]
    p = Placed()
    p.type = s.model.shape_type[shape]
    p.size = s.model.shape_scale[shape]
    p.margin = s.model.shape_margin[shape]
    p.body = body_pose(s, w, info.link, info.body)
    pose = p.body * mount
    p.centre = wp.transform_get_translation(pose)
    p.rotation = wp.transform_get_rotation(pose)
    p.radius = wp.where(p.type == GeoType.SPHERE or p.type == GeoType.CAPSULE, p.size[0], 0.0)
    p.bound = primitive_radius(p.type, p.size)
    if extended() and not is_primitive(p.type):  # only the convex shapes' collision asks for a plane's
        p.bound = bounding_radius(s, shape)
    p.hull = hull_of(s, shape)
    p.middle = p.centre
    if p.hull >= 0:
        p.middle = wp.transform_point(pose, middle_of(s, p.hull, p.size))
    return p


@wp.func
def axis_of(p: Placed) -> wp.vec3:
    """Its z axis, which is a plane's normal."""
    q = p.rotation
    z = 2.0 * q[2]
    return wp.vec3(q[0] * z + q[1] * q[3] * 2.0, q[1] * z - q[0] * q[3] * 2.0, (2.0 * q[3] * q[3] - 1.0) + q[2] * z)


@wp.func_native("""
#if defined(__CUDACC_RTC__)
    asm volatile("" : "+f"(pose.p.c[0]), "+f"(pose.p.c[1]), "+f"(pose.p.c[2]));
    asm volatile("" : "+f"(pose.q.x), "+f"(pose.q.y), "+f"(pose.q.z), "+f"(pose.q.w));
#endif
    return pose;
""")
def opaque(pose: wp.transform) -> wp.transform:
    """The same, with its source hidden from CUDA's optimiser."""
    ...


@wp.func
def afresh(was: Placed) -> Placed:
    """CUDA fuses a product with a sum by where its factors came from. Every tier of the kernel must round alike."""
    p = was
    pose = opaque(wp.transform(p.centre, p.rotation))
    p.body = opaque(p.body)
    p.centre = wp.transform_get_translation(pose)
    p.rotation = wp.transform_get_rotation(pose)
    return p
