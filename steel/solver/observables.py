"""Forces that a step implies: drive torques, contact forces and the wrench through each joint."""

import warp as wp

from steel.solver.constraints.active_set import rows_of
from steel.solver.dynamics.closure_forces import closure_torque, is_closed_axis
from steel.solver.dynamics.forces import augmented_drive_torque, unbalanced_wrench, world_inertia
from steel.solver.dynamics.spatial import frame_about, wrench_from
from steel.solver.lanes import stage
from steel.solver.model.scene import SHARED, Scene
from steel.solver.model.workspace import AXIS, CONTACT, DRIVE, Block, World, block_at, closure_end, sync


@stage
def contact_force(s: wp.ref[Scene], w: wp.ref[World], b: Block) -> wp.vec3:
    """The force on the contact's second shape."""
    return b.impulse * frame_about(s.contacts.normal[b.source]) / w.h


@stage
def net_contact_force(s: wp.ref[Scene], w: wp.ref[World], link: int) -> wp.vec3:
    total = wp.vec3()
    for i in range(w.block_count):
        b = block_at(s, w, i)[0]
        if b.kind == CONTACT:
            if s.tables.shapes[s.contacts.shape1[b.source]].link == link:
                total += contact_force(s, w, b)
            if s.tables.shapes[s.contacts.shape0[b.source]].link == link:
                total -= contact_force(s, w, b)
    return total


@stage
def drive_torque(s: wp.ref[Scene], w: wp.ref[World], d: int) -> float:
    """What the drive and the actuators applied in the last step, their implicit parts included."""
    if s.settings[w.index].drive_mode != 0.0:
        for i in range(w.block_count):
            b = block_at(s, w, i)[0]
            if b.kind == DRIVE and b.source == d:
                return w.dofs[d].torque + b.impulse[0] / w.h
        return w.dofs[d].torque
    return augmented_drive_torque(s, w, d)


@stage
def add_to(s: wp.ref[Scene], w: wp.ref[World], link: int, wrench: wp.spatial_vector, point: wp.vec3) -> None:
    if link >= 0 and w.links[link].info.role != SHARED:
        body = w.links[link].info.body
        s.observed.body_parent_f[body] = s.observed.body_parent_f[body] + wrench_from(wrench, point - w.links[link].com)


@stage
def joint_wrenches(s: wp.ref[Scene], w: wp.ref[World]) -> None:
    """Newton-Euler from the leaves up: a joint supplies what the motion takes and nothing else gives."""
    for i in range(w.block_count):
        b = block_at(s, w, i)[0]
        if b.kind >= AXIS:
            rows = rows_of(s, w, b.kind, b.source)
            load = b.impulse * rows.axes / w.h
            wrench = wp.where(rows.angular, wp.spatial_vector(wp.vec3(), load), wp.spatial_vector(load, wp.vec3()))
            add_to(s, w, rows.link_a, wrench, rows.point_a)
            add_to(s, w, rows.link_b, -wrench, rows.point_b)
    for c in range(w.info.closure_start, closure_end(w)):
        closure = s.tables.closures[c]
        if is_closed_axis(s, closure):
            add_to(s, w, closure.link_a, closure_torque(s, w, closure), wp.vec3())
            add_to(s, w, closure.link_b, -closure_torque(s, w, closure), wp.vec3())
    for k in range(w.info.link_count):
        link = w.links[w.info.link_count - 1 - k]
        if link.info.parent >= 0:
            add_to(s, w, link.info.parent, s.observed.body_parent_f[link.info.body], link.com)


@stage
def observe(s: wp.ref[Scene], w: wp.ref[World]) -> None:
    """Fill in the observables that were asked for, while the poses are still those of the step's start."""
    reactions = s.observed.body_parent_f.shape[0] > 0
    if reactions or s.observed.body_qdd.shape[0] > 0:
        for i in range(w.lane, w.info.link_count, w.lanes):
            link = w.links[i]
            accel = link.bias + link.change / w.h
            if link.info.role != SHARED:
                if s.observed.body_qdd.shape[0] > 0:
                    s.observed.body_qdd[link.info.body] = accel
                if reactions:
                    wrench = unbalanced_wrench(s, w, i, world_inertia(s, w, i), accel)
                    s.observed.body_parent_f[link.info.body] = -wrench
        sync(w)
        if reactions and w.lane == 0:
            joint_wrenches(s, w)
        sync(w)
    if s.observed.contact_f.shape[0] > 0:
        for i in range(w.lane, w.block_count, w.lanes):
            b = block_at(s, w, i)[0]
            if b.kind == CONTACT:
                s.observed.contact_f[b.source] = wp.spatial_vector(-contact_force(s, w, b), wp.vec3())
