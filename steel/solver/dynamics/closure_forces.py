"""What mimic and loop-closing joints add to the smooth dynamics. Their rows are in `constraints/closure_rows.py`."""

import warp as wp

from steel.solver.dynamics.forces import world_inertia
from steel.solver.dynamics.kinematics import body_pose, joint_axis, jointless_twist, twist_of
from steel.solver.dynamics.spatial import twist_at
from steel.solver.lanes import stage
from steel.solver.model.scene import DYNAMIC, ClosureInfo, Scene
from steel.solver.model.workspace import AXIS, VIRTUAL_INERTIA, World, closure_end, sync, tracks_reactions


@stage
def parent_frame(s: wp.ref[Scene], w: wp.ref[World], closure: ClosureInfo) -> wp.transform:
    return body_pose(s, w, closure.link_a, closure.body_a) * s.model.joint_X_p[closure.joint]


@stage
def closure_axis(s: wp.ref[Scene], w: wp.ref[World], closure: ClosureInfo) -> wp.vec3:
    return wp.transform_vector(parent_frame(s, w, closure), joint_axis(s, closure.qd_start))


@stage
def closure_speed(s: wp.ref[Scene], w: wp.ref[World], closure: ClosureInfo, share: float) -> float:
    """The rate about an AXIS, with `share` of this step's change in it."""
    relative = twist_of(w, closure.link_b, wp.vec3(), share) - twist_of(w, closure.link_a, wp.vec3(), share)
    relative -= jointless_twist(s, w, closure.link_a, closure.body_a, wp.vec3())
    return wp.dot(closure_axis(s, w, closure), wp.spatial_bottom(relative))


@stage
def is_broken(s: wp.ref[Scene], joint: int) -> bool:
    return tracks_reactions(s) and s.memory.reactions[joint].broken != 0


@stage
def is_engaged(s: wp.ref[Scene], joint: int) -> bool:
    return s.model.joint_enabled[joint] and not is_broken(s, joint)


@stage
def is_closed_axis(s: wp.ref[Scene], closure: ClosureInfo) -> bool:
    return closure.kind == AXIS and is_engaged(s, closure.joint)


@stage
def closure_torque(s: wp.ref[Scene], w: wp.ref[World], closure: ClosureInfo) -> wp.spatial_vector:
    """The `joint_f` of an AXIS, as the wrench on side b."""
    return wp.spatial_vector(wp.vec3(), closure_axis(s, w, closure) * s.control.joint_f[closure.qd_start])


@stage
def moved_inertia(s: wp.ref[Scene], w: wp.ref[World], d: int) -> float:
    """A DOF's armature, and the inertia about it of the first link of its subtree that has any."""
    dof = w.dofs[d]
    total = s.model.joint_armature[dof.index]
    for i in range(dof.link, w.info.link_count):
        above = int(i)
        while above > dof.link:
            above = w.links[above].info.parent
        if above == dof.link:
            motion = twist_at(dof.motion, w.links[i].com - w.links[dof.link].com)
            total += s.model.body_mass[w.links[i].info.body] * wp.length_sq(wp.spatial_top(motion))
            total += wp.dot(wp.spatial_bottom(motion), world_inertia(s, w, i) * wp.spatial_bottom(motion))
            if total > 0.0:
                break
    return total


@stage
def virtual_inertia(s: wp.ref[Scene], w: wp.ref[World], closure: ClosureInfo) -> wp.vec2:
    """For a mimic joint's leader and follower: an inertia to lend the one that moves none, or else zero.

    The mass matrix is then regular, and a row takes the inertia back. A quarter of the partner's is enough to pass
    loads through the mimic row, and little enough for that row to converge in a few iterations.
    """
    leader = moved_inertia(s, w, closure.dof_a)
    follower = moved_inertia(s, w, closure.dof_b)
    ratio = s.model.joint_mimic_coeffs[closure.joint][1]
    if follower == 0.0:
        prescribed = w.links[closure.link_a].info.role != DYNAMIC
        return wp.vec2(0.0, wp.where(prescribed, 1.0, 0.25 * leader / wp.max(ratio * ratio, 1.0e-4)))
    return wp.vec2(wp.where(leader == 0.0, 0.25 * follower * ratio * ratio, 0.0), 0.0)


@stage
def add_impulse(w: wp.ref[World], link: int, impulse: wp.spatial_vector) -> None:
    if link >= 0:
        w.articulated[link].impulse = w.articulated[link].impulse + impulse


@stage
def apply_closure_forces(s: wp.ref[Scene], w: wp.ref[World]) -> None:
    if w.lane == 0:
        for c in range(w.info.closure_start, closure_end(w)):
            closure = s.tables.closures[c]
            if is_closed_axis(s, closure):
                impulse = closure_torque(s, w, closure) * w.h
                add_impulse(w, closure.link_b, impulse)
                add_impulse(w, closure.link_a, -impulse)
            elif closure.kind == VIRTUAL_INERTIA:
                lent = virtual_inertia(s, w, closure)
                w.dofs[closure.dof_a].inertia = w.dofs[closure.dof_a].inertia + lent[0]
                w.dofs[closure.dof_b].inertia = w.dofs[closure.dof_b].inertia + lent[1]
    sync(w)
