"""The smooth forces of a step, as impulses: gravity, inertia, applied loads, springs, dampers and augmented drives.

A force that is taken at the step's end, τ − c·Δq̇, moves its second term to the other side of the equations of motion,
where h·c joins the armature on the mass matrix's diagonal. That is all that "implicit" means here.
"""

import warp as wp
from newton import JointTargetMode, JointType

from steel.solver.dynamics.articulated import Articulated, packed
from steel.solver.dynamics.coordinates import remainder
from steel.solver.dynamics.environment import body_damping, damping_rates, fluid_drag, gravity_compensation, gravity_on
from steel.solver.dynamics.gyroscopic import is_lone_free_body, midpoint_spin
from steel.solver.dynamics.kinematics import quaternion_at
from steel.solver.dynamics.spatial import rotated_inertia, rotation_vector_between
from steel.solver.lanes import extended, stage
from steel.solver.model.scene import Scene
from steel.solver.model.workspace import World, damps_late, has_extras, is_skipped, sync, takes_midpoint


@stage
def distance_to(s: wp.ref[Scene], w: wp.ref[World], d: int, goal: wp.array[float]) -> float:
    """goal − q for one DOF, where `goal` is laid out like `joint_q`."""
    info = w.links[w.dofs[d].link].info
    k = d - info.dof
    g = info.q_start
    if info.type == JointType.BALL:
        return rotation_vector_between(
            quaternion_at(w, info.coord), wp.quat(goal[g], goal[g + 1], goal[g + 2], goal[g + 3])
        )[k]
    return (goal[g + k] - w.coords[info.coord + k].q) - remainder(s, w, info.coord + k)


@stage
def is_actuated(w: wp.ref[World], d: int) -> bool:
    """Whether springs, dampers, drives and friction act on a DOF. A free joint has none."""
    return w.links[w.dofs[d].link].info.type != JointType.FREE


@stage
def drive_gains(s: wp.ref[Scene], i: int) -> wp.vec2:
    """A DOF's ke and kd, as far as its target mode lets them act.

    Newton's builder writes NONE for a DOF whose gains come later, and POSITION for one with both gains and both
    targets. So those two modes take nothing away.
    """
    mode = s.model.joint_target_mode[i]
    ke = wp.where(mode == JointTargetMode.VELOCITY, 0.0, s.model.joint_target_ke[i])
    return wp.where(mode == JointTargetMode.EFFORT, wp.vec2(), wp.vec2(ke, s.model.joint_target_kd[i]))


@stage
def joint_impulse(s: wp.ref[Scene], w: wp.ref[World], d: int) -> None:
    i = w.dofs[d].index
    h = w.h
    qd = w.dofs[d].qd
    inertia = s.model.joint_armature[i]
    force = float(0.0)
    drive = float(0.0)
    stiffness = s.model.joint_stiffness[i]  # all are loaded before any branch, so that a GPU waits once
    damping = s.model.joint_damping[i]
    gains = drive_gains(s, i)
    applied = s.control.joint_f[i]
    limit = s.model.joint_effort_limit[i]
    target_qd = s.control.joint_target_qd[i]
    if is_actuated(w, d):
        settings = s.settings[w.index]
        ke = gains[0]
        kd = gains[1]
        force = applied - damping * qd
        w.forced = w.forced or applied != 0.0 or ke + kd != 0.0
        if settings.damping_mode != 0.0 and not damps_late(s, w):
            inertia += h * damping

        if stiffness != 0.0:
            force += stiffness * distance_to(s, w, d, s.model.joint_rest_q)
            if settings.spring_mode != 0.0:
                force -= stiffness * h * qd
                inertia += h * h * stiffness

        # An augmented drive: only the explicit part meets the effort limit.
        if settings.drive_mode == 0.0 and ke + kd > 0.0:
            pull = ke * (distance_to(s, w, d, s.control.joint_target_q) - h * qd)
            drive = wp.clamp(pull + kd * (target_qd - qd), -limit, limit)
            inertia += h * (kd + h * ke)
    w.dofs[d].inertia = inertia
    w.dofs[d].torque = drive
    w.dofs[d].u = h * (force + drive)


@stage
def augmented_drive_torque(s: wp.ref[Scene], w: wp.ref[World], d: int) -> float:
    """What an augmented drive applied in the last step, its implicit part included."""
    dof = w.dofs[d]
    gains = drive_gains(s, dof.index)
    return wp.where(is_actuated(w, d), dof.torque - (gains[1] + w.h * gains[0]) * dof.change, 0.0)


@stage
def world_inertia(s: wp.ref[Scene], w: wp.ref[World], i: int) -> wp.mat33:
    return rotated_inertia(wp.transform_get_rotation(w.links[i].pose), s.model.body_inertia[w.links[i].info.body])


@stage
def unbalanced_wrench(
    s: wp.ref[Scene], w: wp.ref[World], i: int, inertia: wp.mat33, accel: wp.spatial_vector
) -> wp.spatial_vector:
    """Gravity and `State.body_f` on a link, less what it takes to give it the acceleration `accel`."""
    info = w.links[i].info
    spin = wp.spatial_bottom(w.links[i].twist)
    if is_lone_free_body(info) and takes_midpoint(s, w):
        spin = midpoint_spin(inertia, spin, w.h)
    force = s.model.body_mass[info.body] * (gravity_on(s, info) - wp.spatial_top(accel))
    torque = -(inertia * wp.spatial_bottom(accel)) - wp.cross(spin, inertia * spin)
    wrench = wp.spatial_vector(force, torque) + s.state.body_f[info.body]
    if extended() and wp.max(damping_rates(s, info.body)) > 0.0:
        wrench += body_damping(s, w, i, inertia, accel)
    if has_extras(w):
        wrench += gravity_compensation(s, w, i) + fluid_drag(s, w, i)
    return wrench


@stage
def link_impulse(s: wp.ref[Scene], w: wp.ref[World], i: int) -> None:
    info = w.links[i].info
    own = Articulated()
    own.mass = wp.diag(wp.vec3(s.model.body_mass[info.body]))
    own.spin = world_inertia(s, w, i)
    wrench = unbalanced_wrench(s, w, i, own.spin, w.links[i].bias)
    applied = wp.length_sq(s.state.body_f[info.body])
    if info.type == JointType.FREE:  # Newton gives its joint_f as a wrench in the world
        for k in range(6):
            wrench[k] += s.control.joint_f[info.qd_start + k]
            applied += wp.abs(s.control.joint_f[info.qd_start + k])
    w.forced = w.forced or applied != 0.0
    own.impulse = wrench * w.h
    if extended():  # the implicit part of its damping
        rates = damping_rates(s, info.body)
        own.mass = own.mass * (1.0 + w.h * rates[0])
        own.spin = own.spin * (1.0 + w.h * rates[1])
    w.articulated[i] = packed(own)


@stage
def apply_forces(s: wp.ref[Scene], w: wp.ref[World]) -> None:
    w.forced = False
    for d in range(w.lane, w.info.dof_count, w.lanes):
        if not is_skipped(w, w.dofs[d].link):
            joint_impulse(s, w, d)
    for i in range(w.lane, w.info.link_count, w.lanes):
        if not is_skipped(w, i):
            link_impulse(s, w, i)
    sync(w)
