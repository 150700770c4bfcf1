"""The frames that a launch writes."""

import warp as wp

from steel.solver.constraints.pull_rows import pull_force
from steel.solver.energy import Energy
from steel.solver.lanes import stage
from steel.solver.model.scene import SHARED, Scene
from steel.solver.model.workspace import (
    World,
    closure_end,
    coord_count,
    is_asleep,
    sync,
    tracks_reactions,
    world_pose,
)
from steel.solver.observables import borne_force, drive_torque, force_count


@wp.struct
class Outputs:
    """Frames first. An array that is not wanted is empty."""

    t: wp.array2d[float]
    energy: wp.array2d[float]
    joint_q: wp.array2d[float]
    joint_qd: wp.array2d[float]
    joint_torque: wp.array2d[float]
    body_q: wp.array2d[wp.transform]
    body_qd: wp.array2d[wp.spatial_vector]
    contact_force: wp.array2d[wp.vec3]
    pull_force: wp.array2d[wp.vec3]
    joint_reaction: wp.array2d[wp.spatial_vector]
    joint_broken: wp.array2d[float]
    body_awake: wp.array2d[float]
    shape_force: wp.array2d[wp.vec4]
    commands: wp.array2d[float]


@stage
def add_contact_forces(s: wp.ref[Scene], w: wp.ref[World], out: wp.ref[Outputs], frame: int) -> None:
    """Each lane sums for its own links."""
    for i in range(force_count(s, w)):
        borne = borne_force(s, w, i)
        for side in range(wp.where(borne.shape0 >= 0, 2, 0)):
            shape = s.tables.shapes[wp.where(side == 0, borne.shape1, borne.shape0)]
            if shape.link >= 0 and shape.link % w.lanes == w.lane and w.links[shape.link].info.role != SHARED:
                force = borne.force * wp.where(side == 0, 1.0, -1.0)
                out.contact_force[frame, shape.body] = out.contact_force[frame, shape.body] + force


@stage
def record_joint(s: wp.ref[Scene], out: wp.ref[Outputs], frame: int, joint: int, one: float) -> None:
    if out.joint_reaction.shape[0] > 0:
        out.joint_reaction[frame, joint] = s.memory.reactions[joint].wrench * one
    if out.joint_broken.shape[0] > 0:
        out.joint_broken[frame, joint] = float(s.memory.reactions[joint].broken) * one


@stage
def record_sensors(s: wp.ref[Scene], w: wp.ref[World], out: wp.ref[Outputs], frame: int, one: float) -> None:
    for i in range(w.lane, w.info.link_count, w.lanes):
        if w.links[i].info.role != SHARED:
            record_joint(s, out, frame, w.links[i].info.joint, one)
            if out.body_awake.shape[0] > 0:
                out.body_awake[frame, w.links[i].info.body] = wp.where(is_asleep(w, i), 0.0, one)
    for c in range(w.info.closure_start + w.lane, closure_end(w), w.lanes):
        record_joint(s, out, frame, s.tables.closures[c].joint, one)
    for i in range(wp.where(w.lane == 0 and out.shape_force.shape[0] > 0, force_count(s, w), 0)):
        borne = borne_force(s, w, i)
        for side in range(wp.where(borne.shape0 >= 0, 2, 0)):
            shape = wp.where(side == 0, borne.shape1, borne.shape0)
            if s.tables.shapes[shape].world == w.index:
                force = borne.force * wp.where(side == 0, 1.0, -1.0)
                reading = wp.vec4(force[0], force[1], force[2], borne.slip[0])
                out.shape_force[frame, shape] = out.shape_force[frame, shape] + reading


@stage
def record(s: wp.ref[Scene], w: wp.ref[World], out: wp.ref[Outputs], frame: int, held: Energy, one: float) -> None:
    """Write a frame. `one` is NaN for a world that has diverged."""
    if out.energy.shape[0] > 0 and w.lane == 0:
        out.energy[frame, w.index] = (held.stored + held.height) * one
    if out.pull_force.shape[0] > 0 and w.lane == 0:
        out.pull_force[frame, w.index] = pull_force(s, w) * one
    for i in range(w.lane, w.info.link_count, w.lanes):
        info = w.links[i].info
        if info.role == SHARED:
            continue
        if out.body_q.shape[0] > 0:
            out.body_q[frame, info.body] = world_pose(w, i) * one
        if out.body_qd.shape[0] > 0:
            out.body_qd[frame, info.body] = w.links[i].twist * one
        if out.contact_force.shape[0] > 0:
            out.contact_force[frame, info.body] = wp.vec3() * one
        if out.joint_q.shape[0] > 0:
            for k in range(coord_count(info)):
                out.joint_q[frame, info.q_start + k] = w.coords[info.coord + k].q * one
        for k in range(info.dof_count):
            if out.joint_qd.shape[0] > 0:
                out.joint_qd[frame, info.qd_start + k] = w.dofs[info.dof + k].qd * one
            if out.joint_torque.shape[0] > 0:
                out.joint_torque[frame, info.qd_start + k] = drive_torque(s, w, info.dof + k) * one
    if out.contact_force.shape[0] > 0:
        add_contact_forces(s, w, out, frame)
    if tracks_reactions(s):
        record_sensors(s, w, out, frame, one)
    sync(w)
