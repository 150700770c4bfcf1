"""Three perpendicular axes of rotation about one point: a D6 joint's, or three hinges with massless rings between.

Near gimbal lock the angles' rates grow without bound while the body turns as calmly as ever, and an Euler step on the
angles explodes. A gimbal that adds no inertia of its own therefore takes its step as a ball joint does, about axes that
are held still. The angles and rates that give the new rotation and angular velocity are then found exactly.
"""

import warp as wp

from steel.solver.dynamics.coordinates import move_coordinate
from steel.solver.dynamics.spatial import arctan2, axis_angle_rotation
from steel.solver.lanes import stage
from steel.solver.model.scene import DYNAMIC, FREE_GIMBAL, Scene
from steel.solver.model.workspace import (
    World,
    coordinate_of,
    has_gimbals,
    sync,
    takes_midpoint,
)

# The cosine of the middle angle under which a gimbal counts as near its lock.
NEAR_LOCK = wp.constant(0.3)
# Away from the lock, a gimbal with friction or this near a limit [rad] steps its angles, which its rows hold exactly.
NEAR_LIMIT = wp.constant(0.2)
# Float32 cannot hold an angular velocity as the difference of rates that are much more than this many times as large.
# A step that would end so near the lock ends beside it instead, by at most the inverse of this [rad].
MAX_RATE_RATIO = wp.constant(2000.0)


@stage
def gimbal_dofs(w: wp.ref[World], i: int) -> wp.vec3i:
    """From the outer axis to the inner."""
    info = w.links[i].info
    last = info.dof + info.dof_count - 1
    if info.dof_count >= 3:
        return wp.vec3i(last - 2, last - 1, last)
    middle = w.links[info.parent].info
    return wp.vec3i(w.links[middle.parent].info.dof, middle.dof, last)


@stage
def axis_of(w: wp.ref[World], d: int) -> wp.vec3:
    return wp.spatial_bottom(w.dofs[d].motion)


@stage
def is_locking(w: wp.ref[World], i: int) -> bool:
    dofs = gimbal_dofs(w, i)
    return wp.length(wp.cross(axis_of(w, dofs[0]), axis_of(w, dofs[2]))) < NEAR_LOCK


@stage
def has_locking_gimbal(w: wp.ref[World]) -> bool:
    if has_gimbals(w):
        for i in range(w.info.link_count):
            if w.links[i].info.type == FREE_GIMBAL and is_locking(w, i):
                return True
    return False


@stage
def steps_as_ball(s: wp.ref[Scene], w: wp.ref[World], i: int) -> bool:
    dofs = gimbal_dofs(w, i)
    locking = is_locking(w, i)
    free = takes_midpoint(s, w)
    for k in range(3):
        dof = w.dofs[dofs[k]]
        j = dof.index
        ring = w.links[dof.link].info
        q = w.coords[coordinate_of(w, dofs[k])].q
        room = wp.min(q - s.model.joint_limit_lower[j], s.model.joint_limit_upper[j] - q)
        added = s.model.joint_armature[j] + s.model.joint_target_ke[j] + s.model.joint_target_kd[j]
        if dof.link != i:
            added += wp.trace(s.model.body_inertia[ring.body])
        unheld = room > NEAR_LIMIT and s.model.joint_friction[j] == 0.0
        free = free and added == 0.0 and ring.role == DYNAMIC and (locking or unheld)
    return free


@stage
def mount_of(w: wp.ref[World], i: int) -> int:
    """The link that a gimbal or a ball joint is mounted on, or -1."""
    return w.links[w.dofs[gimbal_dofs(w, i)[0]].link].info.parent


@stage
def ball_bias(w: wp.ref[World], i: int, spin: wp.vec3) -> wp.vec3:
    """The link's angular acceleration at constant rates, if all three axes rode on the mount."""
    mount = mount_of(w, i)
    if mount < 0:
        return wp.vec3()
    return wp.spatial_bottom(w.links[mount].bias) + wp.cross(wp.spatial_bottom(w.links[mount].twist), spin)


@wp.func
def angles_for(outer: wp.vec3, middle: wp.vec3, inner: wp.vec3, turn: wp.vec3, guess: float) -> wp.vec3:
    """The least changes of the three angles that make a rotation vector. At the lock, the outer one is `guess`."""
    rotation = axis_angle_rotation(wp.normalize(turn), wp.length(turn))
    normal = wp.cross(outer, middle)
    goal = wp.quat_rotate(rotation, inner)
    side = wp.sign(wp.dot(goal, normal))
    flat = wp.vec2(wp.dot(goal, normal), -wp.dot(goal, middle))
    first = wp.where(wp.length(flat) > 1.0e-5, arctan2(side * flat[1], side * flat[0]), guess)
    goal = wp.quat_rotate_inv(axis_angle_rotation(outer, first), goal)
    second = arctan2(wp.dot(middle, wp.cross(inner, goal)), wp.dot(inner, goal))
    rest = wp.quat_inverse(axis_angle_rotation(outer, first) * axis_angle_rotation(middle, second)) * rotation
    along = wp.dot(wp.vec3(rest[0], rest[1], rest[2]), inner) * wp.sign(rest[3])
    return wp.vec3(first, second, 2.0 * arctan2(along, wp.abs(rest[3])))


@stage
def update_gimbal(s: wp.ref[Scene], w: wp.ref[World], i: int) -> None:
    dofs = gimbal_dofs(w, i)
    outer = axis_of(w, dofs[0])
    middle = axis_of(w, dofs[1])
    inner = axis_of(w, dofs[2])
    rates = wp.vec3(w.dofs[dofs[0]].qd, w.dofs[dofs[1]].qd, w.dofs[dofs[2]].qd)
    spin = outer * rates[0] + middle * rates[1] + inner * rates[2]
    moved = rates * w.h
    if wp.length(moved) > 1.0e-3 * wp.length(wp.cross(outer, inner)):  # or the plain step is the more precise
        exact = angles_for(outer, middle, inner, spin * w.h, moved[0])
        for k in range(3):
            move_coordinate(s, w, coordinate_of(w, dofs[k]), exact[k] - moved[k])
        moved = exact

    swing = axis_angle_rotation(outer, moved[0])
    inner = wp.quat_rotate(swing * axis_angle_rotation(middle, moved[1]), inner)
    middle = wp.quat_rotate(swing, middle)
    normal = wp.cross(outer, middle)
    cosine = wp.dot(inner, normal)
    least = wp.abs(wp.dot(spin, normal)) / (MAX_RATE_RATIO * wp.length(spin) + 1.0e-30)
    if wp.abs(cosine) < least:
        aside = wp.sign(cosine) * least
        move_coordinate(s, w, coordinate_of(w, dofs[1]), (cosine - aside) * wp.dot(inner, outer))
        cosine = aside
    inner_rate = (wp.dot(spin, normal) * cosine + 1.0e-12 * rates[2]) / (cosine * cosine + 1.0e-12)
    w.dofs[dofs[0]].qd = wp.dot(spin, outer) - wp.dot(inner, outer) * inner_rate
    w.dofs[dofs[1]].qd = wp.dot(spin, middle)
    w.dofs[dofs[2]].qd = inner_rate


@stage
def update_gimbals(s: wp.ref[Scene], w: wp.ref[World]) -> None:
    """After an Euler step, and before the axes move."""
    for i in range(w.lane, w.info.link_count, w.lanes):
        if w.links[i].info.type == FREE_GIMBAL:
            update_gimbal(s, w, i)
    sync(w)
