"""From joint coordinates to each link's pose, twist and bias acceleration, and each DOF's motion axis."""

import warp as wp
from newton import JointType

from steel.solver.dynamics.coordinates import reduced_angle, remainder
from steel.solver.dynamics.gimbal import ball_bias, steps_as_ball
from steel.solver.dynamics.spatial import axis_angle_rotation, point_acceleration, twist_at
from steel.solver.lanes import extended, on_cuda, stage
from steel.solver.model.scene import FREE_GIMBAL, GIMBAL, Scene
from steel.solver.model.workspace import World, has_gimbals, has_prescribed_motion, has_quaternion, is_skipped, sync

# A world whose roots are all further out than this [m] is simulated about a floating origin near them.
FAR = wp.constant(32.0)


@stage
def joint_axis(s: wp.ref[Scene], i: int) -> wp.vec3:
    """Of unit length, as Newton's builder makes it, even after an edit."""
    axis = s.model.joint_axis[i]
    if wp.abs(wp.length_sq(axis) - 1.0) > 1.0e-5:
        return wp.normalize(axis)
    return axis


@stage
def quaternion_at(w: wp.ref[World], c: int) -> wp.quat:
    q = wp.quat(w.coords[c].q, w.coords[c + 1].q, w.coords[c + 2].q, w.coords[c + 3].q)
    return q * (1.0 / wp.length(q))  # wp.normalize would turn a NaN into no rotation, and hide it


@stage
def set_lever(w: wp.ref[World], i: int, lever: wp.vec3) -> None:
    """From the joint's centre to the centre of mass. It borrows the place of the bias, which is computed from it."""
    w.links[i].bias = wp.spatial_vector(lever, wp.vec3())


@stage
def lever_of(w: wp.ref[World], i: int) -> wp.vec3:
    return wp.spatial_top(w.links[i].bias)


@stage
def place_in_parent(s: wp.ref[Scene], w: wp.ref[World], i: int) -> None:
    """The link's pose and its DOFs' axes, for now in the parent body's frame."""
    info = w.links[i].info
    mount = s.model.joint_X_p[info.joint]
    position = wp.transform_get_translation(mount)
    rotation = wp.transform_get_rotation(mount)
    for k in range(info.dof_count):
        # Each axis of a D6 joint rides on the turns before it. Those of a ball joint stay with the parent.
        axis = joint_axis(s, info.qd_start + k)
        riding = wp.quat_rotate(rotation, axis)
        if k < info.linear_count:
            position += riding * w.coords[info.coord + k].q
            w.dofs[info.dof + k].motion = wp.spatial_vector(riding, wp.vec3())
        else:
            w.dofs[info.dof + k].motion = wp.spatial_vector(wp.vec3(), riding)
            if not has_quaternion(info):
                rotation = rotation * axis_angle_rotation(axis, reduced_angle(s, w, info.coord + k))
    if has_quaternion(info):
        rotation = rotation * quaternion_at(w, info.coord + info.linear_count)
    seat = s.model.joint_X_c[info.joint]
    in_place = not on_cuda() and seat == wp.transform_identity()  # as in a URDF
    if not in_place:
        rotation = rotation * wp.quat_inverse(wp.transform_get_rotation(seat))
        position -= wp.quat_rotate(rotation, wp.transform_get_translation(seat))
    w.links[i].pose = wp.transform(position, rotation)
    # A free joint's velocity is that of the centre of mass, so it turns about it.
    com = s.model.body_com[info.body]
    w.links[i].com = com
    set_lever(w, i, wp.where(info.type == JointType.FREE, wp.vec3(), com - wp.transform_get_translation(seat)))


@stage
def shift_origin(s: wp.ref[Scene], w: wp.ref[World]) -> None:
    """Choose `w.origin`, and place the roots from there with all the precision that their coordinates have."""
    w.origin = wp.vec3()
    if w.info.link_count == 0:
        return
    roots = w.links[0].info.level_end
    nearest = wp.vec3(wp.inf)
    for i in range(roots):
        position = wp.transform_get_translation(w.links[i].pose)
        if not wp.length_sq(position) > FAR * FAR:
            return
        nearest = wp.where(wp.length_sq(position) < wp.length_sq(nearest), position, nearest)
    w.origin = wp.vec3(wp.round(nearest[0] / FAR), wp.round(nearest[1] / FAR), wp.round(nearest[2] / FAR)) * FAR
    sync(w)
    for i in range(w.lane, roots, w.lanes):
        info = w.links[i].info
        rotation = wp.transform_get_rotation(w.links[i].pose)
        coarse = wp.transform_get_translation(s.model.joint_X_p[info.joint]) - w.origin
        fine = -wp.quat_rotate(rotation, wp.transform_get_translation(s.model.joint_X_c[info.joint]))
        for k in range(info.linear_count):
            axis = wp.spatial_top(w.dofs[info.dof + k].motion)
            coarse += axis * w.coords[info.coord + k].q
            fine += axis * remainder(s, w, info.coord + k)
        w.links[i].pose = wp.transform(coarse + fine, rotation)
    sync(w)


@stage
def rotate_axes_to_world(w: wp.ref[World], i: int) -> None:
    info = w.links[i].info
    pose = w.links[i].pose
    lever = wp.transform_vector(pose, lever_of(w, i))
    set_lever(w, i, lever)
    w.links[i].com = wp.transform_point(pose, w.links[i].com)
    outer = wp.quat_identity()
    if info.parent >= 0:
        outer = wp.transform_get_rotation(w.links[info.parent].pose)
    for d in range(info.dof, info.dof + info.dof_count):
        local = w.dofs[d].motion
        axis = wp.quat_rotate(outer, wp.spatial_top(local) + wp.spatial_bottom(local))
        sliding = d - info.dof < info.linear_count
        w.dofs[d].motion = wp.where(
            sliding, wp.spatial_vector(axis, wp.vec3()), wp.spatial_vector(wp.cross(axis, lever), axis)
        )


@stage
def propagate_motion(s: wp.ref[Scene], w: wp.ref[World], i: int) -> None:
    """Go from the parent's centre of mass to the joint, through it, and on to the link's centre of mass."""
    info = w.links[i].info
    lever = lever_of(w, i)
    velocity = wp.vec3()
    accel = wp.vec3()
    parent_spin = wp.vec3()
    spin_rate = wp.vec3()
    if info.parent >= 0:
        parent = w.links[info.parent]
        reach = w.links[i].com - lever - parent.com
        parent_spin = wp.spatial_bottom(parent.twist)
        velocity = wp.spatial_top(twist_at(parent.twist, reach))
        accel = point_acceleration(parent.bias, parent_spin, reach)
        spin_rate = wp.spatial_bottom(parent.bias)
    spin = parent_spin
    for d in range(info.dof, info.dof + info.dof_count):
        rate = w.dofs[d].motion * w.dofs[d].qd
        if d - info.dof < info.linear_count:
            velocity += wp.spatial_top(rate)
            accel += 2.0 * wp.cross(parent_spin, wp.spatial_top(rate))
        else:
            spin_rate += wp.cross(wp.where(has_quaternion(info), parent_spin, spin), wp.spatial_bottom(rate))
            spin += wp.spatial_bottom(rate)
    if has_gimbals(w) and (info.type == GIMBAL or info.type == FREE_GIMBAL):
        as_ball = steps_as_ball(s, w, i)
        w.links[i].info.type = wp.where(as_ball, FREE_GIMBAL, GIMBAL)
        if as_ball:
            spin_rate = ball_bias(w, i, spin)
    w.links[i].twist = twist_at(wp.spatial_vector(velocity, spin), lever)
    w.links[i].bias = wp.spatial_vector(point_acceleration(wp.spatial_vector(accel, spin_rate), spin, lever), spin_rate)


@stage
def keeps_pose(w: wp.ref[World], i: int) -> bool:
    """Whether the link sleeps where it is. It must be near, so that the origin stays where it is too."""
    if not (extended() and w.posed and is_skipped(w, i)):
        return False
    return wp.length_sq(wp.transform_get_translation(w.links[i].pose)) <= FAR * FAR


@stage
def kinematics(s: wp.ref[Scene], w: wp.ref[World]) -> None:
    """Only two light passes follow the tree, a level at a time. The rest is work for all links at once."""
    count = w.info.link_count
    for i in range(w.lane, count, w.lanes):
        if not keeps_pose(w, i):
            place_in_parent(s, w, i)
    sync(w)
    shift_origin(s, w)
    w.posed = w.posed and wp.length_sq(w.origin) == 0.0

    start = int(0)
    if count > 0:
        start = w.links[0].info.level_end
    while start < count:
        end = w.links[start].info.level_end
        for i in range(start + w.lane, end, w.lanes):
            w.links[i].pose = w.links[w.links[i].info.parent].pose * w.links[i].pose
        sync(w)
        start = end

    for i in range(w.lane, count, w.lanes):
        if not keeps_pose(w, i):
            rotate_axes_to_world(w, i)
    sync(w)

    start = int(0)
    while start < count:
        end = w.links[start].info.level_end
        for i in range(start + w.lane, end, w.lanes):
            if not keeps_pose(w, i):
                propagate_motion(s, w, i)
        sync(w)
        start = end
    w.posed = wp.length_sq(w.origin) == 0.0


@stage
def body_pose(s: wp.ref[Scene], w: wp.ref[World], link: int, body: int) -> wp.transform:
    """The pose of a link, of a body that no joint carries, or of the world."""
    if link >= 0:
        return w.links[link].pose
    pose = wp.transform_identity()
    if body >= 0:
        pose = s.state.body_q[body]
    return wp.transform(wp.transform_get_translation(pose) - w.origin, wp.transform_get_rotation(pose))


@stage
def body_point(s: wp.ref[Scene], w: wp.ref[World], link: int, body: int, point: wp.vec3) -> wp.vec3:
    """Where a point of that body is."""
    if not on_cuda() and link < 0 and body < 0:
        return point - w.origin
    return wp.transform_point(body_pose(s, w, link, body), point)


@stage
def jointless_twist(s: wp.ref[Scene], w: wp.ref[World], link: int, body: int, point: wp.vec3) -> wp.spatial_vector:
    """A body on no joint stays where the state has it, and its `body_qd` is the velocity of its surface."""
    if link >= 0 or body < 0 or not has_prescribed_motion(w):
        return wp.spatial_vector()
    com = wp.transform_point(body_pose(s, w, link, body), s.model.body_com[body])
    return twist_at(s.state.body_qd[body], point - com)


@stage
def twist_of(w: wp.ref[World], link: int, point: wp.vec3, share: float) -> wp.spatial_vector:
    """A link's twist at a point, with `share` of this step's change in it. Link -1 stands still."""
    if link < 0:
        return wp.spatial_vector()
    twist = w.links[link].twist
    if share != 0.0:
        twist += w.links[link].change * share
    return twist_at(twist, point - w.links[link].com)
