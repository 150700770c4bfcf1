"""Putting a floating robot on the ground."""

import newton
import numpy as np
from newton import GeoType, JointType

from steel.robot.coordinates import rotated

_CLEARANCE = 0.001  # m


def has_ground(builder: newton.ModelBuilder) -> bool:
    return any(kind in (GeoType.PLANE, GeoType.HFIELD) for kind in builder.shape_type)


def set_down(builder: newton.ModelBuilder, model: newton.Model) -> None:
    """Move the free joints of `builder`, from which `model` was made, until its lowest shape is just above z = 0."""
    state = model.state()
    newton.eval_fk(model, model.joint_q, model.joint_qd, state)
    free = [joint for joint, kind in enumerate(builder.joint_type) if kind == JointType.FREE]
    carried = {builder.joint_child[joint] for joint in free}
    for parent, child, tree in zip(builder.joint_parent, builder.joint_child, builder.joint_articulation, strict=True):
        carried |= {child} if tree >= 0 and parent in carried else set()
    shapes = [shape for shape, body in enumerate(builder.shape_body) if body in carried]
    solid = [shape for shape in shapes if builder.shape_flags[shape] & newton.ShapeFlags.COLLIDE_SHAPES] or shapes
    poses = state.body_q.numpy()
    lowest = min((_lowest(builder, shape, poses[builder.shape_body[shape]]) for shape in solid), default=0.0)
    for joint in free:
        start, mount = builder.joint_q_start[joint], np.array(builder.joint_X_p[joint])
        up = _up(poses[builder.joint_parent[joint]]) if builder.joint_parent[joint] >= 0 else np.array([0.0, 0, 1])
        lift = (_CLEARANCE - lowest) * _up(mount, up)
        builder.joint_q[start : start + 3] = (builder.joint_q[start : start + 3] + lift).tolist()


def _up(pose: np.ndarray, up: np.ndarray | tuple[float, ...] = (0.0, 0.0, 1.0)) -> np.ndarray:
    """`up`, in the frame of `pose`."""
    return rotated(pose[3:] * [-1, -1, -1, 1], np.asarray(up))


def _lowest(builder: newton.ModelBuilder, shape: int, body_pose: np.ndarray) -> float:
    mount, size, kind = np.array(builder.shape_transform[shape]), builder.shape_scale[shape], builder.shape_type[shape]
    up = _up(mount, _up(body_pose))
    if kind in (GeoType.MESH, GeoType.CONVEX_MESH):
        depth = -(builder.shape_source[shape].vertices @ (up * size)).min()
    elif kind in (GeoType.SPHERE, GeoType.CAPSULE):
        depth = size[0] + size[1] * abs(up[2]) * (kind == GeoType.CAPSULE)
    elif kind == GeoType.CYLINDER:
        depth = size[0] * np.hypot(up[0], up[1]) + size[1] * abs(up[2])
    else:
        depth = np.linalg.norm(up * size, 2 if kind == GeoType.ELLIPSOID else 1)
    return float(body_pose[2] + _up(body_pose) @ mount[:3] - depth)
