"""A world's energy, and the work that a step does on it from outside. Whatever else it gains is numerical error."""

import warp as wp
from newton import JointType

from steel.solver.constraints.contact_rows import separation_speed, witnesses
from steel.solver.dynamics.closure_forces import closure_speed, is_closed_axis, parent_frame
from steel.solver.dynamics.environment import fluid_drag, gravity_compensation, gravity_on, wind_at
from steel.solver.dynamics.forces import (
    augmented_drive_torque,
    distance_to,
    is_actuated,
    unbalanced_wrench,
    world_inertia,
)
from steel.solver.dynamics.kinematics import jointless_twist, twist_of
from steel.solver.dynamics.spatial import frame_about, twist_at
from steel.solver.dynamics.tendons import stretch, tendon_state
from steel.solver.lanes import extended, stage
from steel.solver.model.scene import DYNAMIC, Scene
from steel.solver.model.workspace import (
    CONTACT,
    DRIVE,
    PIN,
    PULL,
    STRUT,
    TETHER,
    Block,
    World,
    add_in_order,
    block_at,
    closure_end,
    has_closures,
    has_extras,
    has_prescribed_motion,
    is_asleep,
    sync,
)
from steel.solver.teams import ballot


@wp.struct
class Energy:
    stored: float  # in motion, armature's included, and in passive springs [J]
    height: float  # the potential of gravity [J]
    mass: float  # of the links that can move
    weight: float


@stage
def link_energy(s: wp.ref[Scene], w: wp.ref[World], i: int) -> Energy:
    """With its joint's."""
    held = Energy()
    link = w.links[i]
    if link.info.role == DYNAMIC or is_asleep(w, i):
        mass = s.model.body_mass[link.info.body]
        gravity = gravity_on(s, link.info)
        spin = wp.quat_rotate_inv(wp.transform_get_rotation(link.pose), wp.spatial_bottom(link.twist))
        held.stored = 0.5 * wp.dot(spin, s.model.body_inertia[link.info.body] * spin)
        held.stored += 0.5 * mass * wp.length_sq(wp.spatial_top(link.twist))
        held.height = -mass * wp.dot(gravity, link.com + w.origin)
        if link.info.dof_count > 0 or link.info.parent >= 0:
            held.mass = mass
            held.weight = mass * wp.length(gravity)
    for d in range(link.info.dof, link.info.dof + link.info.dof_count):
        index = w.dofs[d].index
        held.stored += 0.5 * s.model.joint_armature[index] * w.dofs[d].qd * w.dofs[d].qd
        if is_actuated(w, d) and s.model.joint_stiffness[index] != 0.0:
            x = distance_to(s, w, d, s.model.joint_rest_q)
            held.stored += 0.5 * s.model.joint_stiffness[index] * x * x
    return held


@stage
def energy(s: wp.ref[Scene], w: wp.ref[World]) -> Energy:
    held = Energy()
    for base in range(0, w.info.link_count, w.lanes):
        own = link_energy(s, w, wp.min(base + w.lane, w.info.link_count - 1))
        count = w.info.link_count - base
        held.stored = add_in_order(w, held.stored, own.stored, count)
        held.height = add_in_order(w, held.height, own.height, count)
        held.mass = add_in_order(w, held.mass, own.mass, count)
        held.weight = add_in_order(w, held.weight, own.weight, count)
    if has_extras(w):
        for t in range(w.info.tendon_start, w.info.tendon_start + w.info.tendon_count):
            i = s.tables.tendons[t].index
            state = tendon_state(s, w, t, 0.0)
            x = stretch(s, i, state[0])
            held.stored += 0.5 * (
                s.extras.tendon_stiffness[i] * x * x + s.extras.tendon_armature[i] * state[1] * state[1]
            )
    for c in range(w.info.closure_start, closure_end(w)):
        closure = s.tables.closures[c]
        if is_closed_axis(s, closure):
            speed = closure_speed(s, w, closure, 0.0)
            held.stored += 0.5 * s.model.joint_armature[closure.qd_start] * speed * speed
    return held


@stage
def prescribed_twist(w: wp.ref[World], link: int, point: wp.vec3) -> wp.spatial_vector:
    """The part of a link's twist that it has from a kinematic root."""
    root = int(link)
    while root >= 0 and w.links[root].info.parent >= 0:
        root = w.links[root].info.parent
    if root < 0 or w.links[root].info.role == DYNAMIC or not has_prescribed_motion(w):
        return wp.spatial_vector()
    return twist_at(w.links[root].twist, point - w.links[root].com)


@stage
def link_power(s: wp.ref[Scene], w: wp.ref[World], i: int) -> float:
    """Of the forces applied to a link and at its joint, and of a kinematic root in carrying it."""
    info = w.links[i].info
    if info.role != DYNAMIC:
        return 0.0
    twist = w.links[i].twist + 0.5 * w.links[i].change
    power = wp.dot(s.state.body_f[info.body], twist)
    if has_extras(w):
        power += wp.dot(gravity_compensation(s, w, i), twist)
        if wp.length_sq(wind_at(s, w, i)) > 0.0:
            power += wp.dot(fluid_drag(s, w, i), twist)
    for k in range(info.dof_count):
        d = info.dof + k
        force = s.control.joint_f[info.qd_start + k]
        if info.type == JointType.FREE:
            power += force * twist[k]
        else:
            if w.dofs[d].inertia != 0.0 and s.settings[w.index].drive_mode == 0.0:
                force += augmented_drive_torque(s, w, d)
            else:
                force += w.dofs[d].torque
            power += force * (w.dofs[d].qd - 0.5 * w.dofs[d].change)
    if has_prescribed_motion(w) and info.parent >= 0:
        accel = w.links[i].bias + w.links[i].change / w.h
        surplus = unbalanced_wrench(s, w, i, world_inertia(s, w, i), accel)
        power -= wp.dot(surplus, prescribed_twist(w, i, w.links[i].com))
    return power


@stage
def has_moving_surfaces(s: wp.ref[Scene], w: wp.ref[World]) -> bool:
    return has_prescribed_motion(w) or s.contacts.surface_velocity.shape[0] > 0


@stage
def block_work(s: wp.ref[Scene], w: wp.ref[World], b: Block) -> float:
    """Of a drive, a pull or adhesion, and of whatever moves by decree on either side of a contact or a joint."""
    if b.kind == DRIVE:
        return b.impulse[0] * (w.dofs[b.source].qd - 0.5 * w.dofs[b.source].change)
    if w.pulled and b.kind == PULL:
        pull = s.pulls[w.index]
        held = wp.transform_point(w.links[pull.link].pose, pull.point)
        return b.impulse[0] * twist_of(w, pull.link, held, 0.5)[b.source]
    adhering = extended() and b.kind == CONTACT and b.impulse[0] < 0.0
    if not (adhering or has_moving_surfaces(s, w)):
        return 0.0
    if b.kind == CONTACT:
        rows = witnesses(s, w, b.source)
        normal = s.contacts.normal[b.source]
        lead = prescribed_twist(w, rows.link_a, rows.point_a) - prescribed_twist(w, rows.link_b, rows.point_b)
        work = wp.dot(b.impulse * frame_about(normal), wp.spatial_top(lead) + rows.target)
        if adhering:
            work += b.impulse[0] * wp.min(separation_speed(w, rows, normal, 0.5), 0.0)
        return work
    if has_closures(w) and (b.kind == PIN or b.kind == TETHER or b.kind == STRUT):
        closure = s.tables.closures[b.source]
        pin = wp.transform_get_translation(parent_frame(s, w, closure))
        lead = prescribed_twist(w, closure.link_a, pin) - prescribed_twist(w, closure.link_b, pin)
        impulse = b.impulse
        if extended() and b.cone == 0.0:  # a distance joint's one row, along the line between its ends
            seat = w.links[closure.link_b].pose * s.model.joint_X_c[closure.joint]
            along = wp.normalize(wp.transform_get_translation(seat) - pin)
            impulse = along * wp.where(b.kind == TETHER, -b.impulse[0], b.impulse[0])
        return wp.dot(impulse, wp.spatial_top(lead + jointless_twist(s, w, closure.link_a, closure.body_a, pin)))
    return 0.0


@stage
def external_work(s: wp.ref[Scene], w: wp.ref[World]) -> float:
    """In the Euler step just taken [J]. Each force meets the mean of its velocities before and after."""
    work = float(0.0)
    forced = ballot(w.team, w.forced)[1] > 0 or has_extras(w) or has_prescribed_motion(w)
    for base in range(0, wp.where(forced, w.info.link_count, 0), w.lanes):
        power = link_power(s, w, wp.min(base + w.lane, w.info.link_count - 1))
        work = add_in_order(w, work, w.h * power, w.info.link_count - base)
    adhesive = extended() and s.properties.adhesion.shape[0] > 0
    if w.pulled or s.settings[w.index].drive_mode != 0.0 or has_moving_surfaces(s, w) or adhesive:
        for base in range(0, w.block_count, w.lanes):
            block = block_at(s, w, wp.min(base + w.lane, w.block_count - 1))
            work = add_in_order(w, work, block_work(s, w, block[0]), w.block_count - base)
    for c in range(w.info.closure_start, closure_end(w)):
        closure = s.tables.closures[c]
        if is_closed_axis(s, closure):
            work += w.h * s.control.joint_f[closure.qd_start] * closure_speed(s, w, closure, 0.5)
    sync(w)
    return work
