"""Semi-implicit (symplectic) Euler: positions move with the velocities that the step ends on."""

import warp as wp
from newton import JointType

from steel.solver.dynamics.coordinates import move_coordinate
from steel.solver.dynamics.kinematics import quaternion_at
from steel.solver.dynamics.spatial import integrate_rotation
from steel.solver.lanes import stage
from steel.solver.model.scene import Scene
from steel.solver.model.workspace import World, has_quaternion, is_asleep, sync


@stage
def travel(w: wp.ref[World], d: int) -> float:
    return w.h * (w.dofs[d].qd + w.dofs[d].change)


@stage
def integrate_positions(s: wp.ref[Scene], w: wp.ref[World]) -> None:
    for i in range(w.lane, w.info.link_count, w.lanes):
        if is_asleep(w, i):
            continue
        info = w.links[i].info
        swing = wp.vec3()
        plain = info.dof_count
        if has_quaternion(info):
            plain = info.linear_count
            d = info.dof + plain
            before = quaternion_at(w, info.coord + plain)
            after = integrate_rotation(before, wp.vec3(travel(w, d), travel(w, d + 1), travel(w, d + 2)))
            for k in range(4):
                w.coords[info.coord + plain + k].q = after[k]
            if info.type == JointType.FREE:
                # The centre of mass moves in a straight line, and the joint's frame swings about it.
                com = wp.transform_point(
                    wp.transform_inverse(s.model.joint_X_c[info.joint]), s.model.body_com[info.body]
                )
                swing = wp.quat_rotate(before, com) - wp.quat_rotate(after, com)
        for k in range(plain):
            extra = wp.where(k == 0, swing[0], wp.where(k == 1, swing[1], swing[2]))
            move_coordinate(s, w, info.coord + k, travel(w, info.dof + k) + extra)
    sync(w)


@stage
def integrate_velocities(w: wp.ref[World]) -> None:
    for d in range(w.lane, w.info.dof_count, w.lanes):
        w.dofs[d].qd = w.dofs[d].qd + w.dofs[d].change
    sync(w)
