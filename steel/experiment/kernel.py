"""A whole trajectory in one launch: the solver's step in a time loop, with its own collision and recording."""

import warp as wp

from steel.solver.collision.narrow_phase import collide
from steel.solver.dynamics.forces import energy
from steel.solver.dynamics.kinematics import kinematics
from steel.solver.lanes import MODULE_OPTIONS, ballot, stage
from steel.solver.model.scene import SHARED, Scene
from steel.solver.model.workspace import CONTACT, World, block_at, coord_count, load, open_workspace, store, sync
from steel.solver.observables import contact_force, drive_torque
from steel.solver.step import advance

wp.set_module_options(MODULE_OPTIONS)

# A world has diverged once a joint is faster than this [rad/s or m/s], or its speed is not a number.
RUNAWAY = wp.constant(1.0e6)

# What an input can set: Channel.kind is a position in this.
CHANNELS = ("joint_target_q", "joint_target_qd", "joint_f", "body_f", "joint_enabled", "reset")


@wp.struct
class Channel:
    world: int
    kind: int
    index: int


@wp.struct
class Inputs:
    channels: wp.array[Channel]
    values: wp.array2d[float]  # channel × step; the last value is held
    channels_per_copy: int
    worlds_per_copy: int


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
    diverged_at: wp.array[float]


@wp.struct
class Clock:
    fps: float
    steps: int  # the most that one launch takes
    own_collision: int  # otherwise Newton's pipeline runs between launches of one step
    step: wp.array[int]
    frame: wp.array[int]


@stage
def apply_inputs(s: wp.ref[Scene], w: wp.ref[World], inputs: wp.ref[Inputs], step: int) -> bool:
    """Write this step's inputs, and say whether one of them resets the world."""
    reset = bool(False)
    first = w.index // inputs.worlds_per_copy * inputs.channels_per_copy
    for c in range(first, first + inputs.channels_per_copy):
        channel = inputs.channels[c]
        value = inputs.values[c, wp.min(step, inputs.values.shape[1] - 1)]
        if channel.world == w.index and channel.kind == 5:
            reset = reset or value > 0.5
        elif channel.world == w.index and w.lane == 0:
            if channel.kind == 0:
                s.control.joint_target_q[channel.index] = value
            elif channel.kind == 1:
                s.control.joint_target_qd[channel.index] = value
            elif channel.kind == 2:
                s.control.joint_f[channel.index] = value
            elif channel.kind == 3:
                wrench = s.state.body_f[channel.index // 6]
                wrench[channel.index % 6] = value
                s.state.body_f[channel.index // 6] = wrench
            else:
                s.model.joint_enabled[channel.index] = value > 0.5
    sync(w)
    return reset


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
def record(s: wp.ref[Scene], w: wp.ref[World], out: wp.ref[Outputs], frame: int, one: float) -> None:
    """Write a frame. `one` is NaN for a world that has diverged."""
    if out.energy.shape[0] > 0 and w.lane == 0:
        out.energy[frame, w.index] = energy(s, w) * one
    for i in range(w.lane, w.info.link_count, w.lanes):
        info = w.links[i].info
        if info.role == SHARED:
            continue
        if out.body_q.shape[0] > 0:
            out.body_q[frame, info.body] = w.links[i].pose * one
        if out.body_qd.shape[0] > 0:
            out.body_qd[frame, info.body] = w.links[i].twist * one
        if out.contact_force.shape[0] > 0:
            out.contact_force[frame, info.body] = net_contact_force(s, w, i) * one
        if out.joint_q.shape[0] > 0:
            for k in range(coord_count(info)):
                out.joint_q[frame, info.q_start + k] = w.coords[info.coord + k].q * one
        for k in range(info.dof_count):
            if out.joint_qd.shape[0] > 0:
                out.joint_qd[frame, info.qd_start + k] = w.dofs[info.dof + k].qd * one
            if out.joint_torque.shape[0] > 0:
                out.joint_torque[frame, info.qd_start + k] = drive_torque(s, w, info.dof + k) * one
    sync(w)


@stage
def has_diverged(w: wp.ref[World]) -> bool:
    wild = bool(False)
    for d in range(w.lane, w.info.dof_count, w.lanes):
        wild = wild or not wp.abs(w.dofs[d].qd) < RUNAWAY
    return ballot(w.mask, wild)[1] > 0


@wp.kernel(grid_stride=False)
def rollout_kernel(scene: Scene, inputs: Inputs, out: Outputs, clock: Clock) -> None:
    w = open_workspace(scene, wp.tid())
    if w.index < 0:
        return
    dt = scene.settings[w.index].dt
    step = clock.step[w.index]
    frame = clock.frame[w.index]
    last_step = step + clock.steps
    diverged_at = wp.where(step == 0, wp.nan, out.diverged_at[w.index])
    listed = wp.min(scene.memory.candidate_count[w.index], scene.layout.candidate_max)
    w.candidate_count = wp.where(scene.settings[w.index].collide != 0.0, listed, 0)
    w.h = dt
    w.fresh = step == 0

    stale = bool(True)
    restart = bool(step == 0)
    while frame < out.t.shape[0]:
        if stale:
            if restart:
                load(scene, w, scene.model.joint_q, scene.model.joint_qd)
            else:
                load(scene, w, scene.state.joint_q, scene.state.joint_qd)
            kinematics(scene, w)
            stale = False

        due = int(float(frame) / (clock.fps * dt) + 0.5)
        if due <= step or not wp.isnan(diverged_at):
            record(scene, w, out, frame, wp.where(wp.isnan(diverged_at), 1.0, wp.nan))
            out.t[frame, w.index] = float(due) * dt
            frame += 1
        elif step == last_step:
            break
        elif apply_inputs(scene, w, inputs, step) and not restart:
            scene.memory.anchor_count[w.index] = 0
            w.candidate_count *= clock.own_collision  # the pipeline's contacts belong to the state that is left behind
            stale = True
            restart = True
        else:
            if clock.own_collision != 0 and w.candidate_count > 0:
                collide(scene, w)
            advance(scene, w, dt, False)
            restart = False
            step += 1
            if has_diverged(w):
                diverged_at = float(step) * dt

    sync(w)
    if clock.own_collision == 0:
        if wp.isnan(diverged_at) and not stale:
            store(scene, w)
        scene.memory.candidate_count[w.index] = 0
    clock.step[w.index] = step
    clock.frame[w.index] = frame
    out.diverged_at[w.index] = diverged_at
