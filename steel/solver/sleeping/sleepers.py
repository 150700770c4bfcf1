"""What keeps a link awake, and what a contact has to do with sleep."""

import warp as wp
from newton import JointType

from steel.solver.dynamics.environment import gravity_on
from steel.solver.lanes import offset_address, stage
from steel.solver.model.scene import DYNAMIC, Scene, Sleeper
from steel.solver.model.workspace import SLEEPER_WORDS, World, coord_count, is_asleep

# What a shape is doing.
STILL = wp.constant(0)  # it is static, or kinematic and at rest
SLEEPING = wp.constant(1)
AWAKE = wp.constant(2)
DRIVEN = wp.constant(3)  # it moves by decree


@stage
def sleepers_of(s: wp.ref[Scene], w: wp.ref[World]) -> wp.array[Sleeper]:
    first = offset_address(s.memory.sleepers.ptr, w.index * s.layout.link_max * SLEEPER_WORDS)
    return wp.array(ptr=first, shape=(0,), dtype=Sleeper)


@stage
def can_move(w: wp.ref[World], link: int) -> bool:
    """Whether a force can move it now: some joint between it and the world is dynamic, awake and has a DOF."""
    i = int(link)
    while i >= 0:
        if w.links[i].info.dof_count > 0 and w.links[i].info.role == DYNAMIC:
            return True
        i = w.links[i].info.parent
    return False


@stage
def activity(s: wp.ref[Scene], w: wp.ref[World], shape: int) -> int:
    info = s.tables.shapes[shape]
    if is_asleep(w, info.link):
        return SLEEPING
    if can_move(w, info.link):
        return AWAKE
    twist = wp.spatial_vector()
    if info.link >= 0:
        twist = w.links[info.link].twist
    elif info.body >= 0:
        twist = s.state.body_qd[info.body]
    return wp.where(wp.length_sq(twist) > 0.0, DRIVEN, STILL)


@stage
def contact_activity(s: wp.ref[Scene], w: wp.ref[World], c: int) -> wp.vec2i:
    """Of its two shapes. One whose surface moves, as a conveyor's does, is driven."""
    both = wp.vec2i(activity(s, w, s.contacts.shape0[c]), activity(s, w, s.contacts.shape1[c]))
    if s.contacts.surface_velocity.shape[0] > 0 and wp.length_sq(s.contacts.surface_velocity[c]) > 0.0:
        both[wp.where(both[0] == STILL, 0, wp.where(both[1] == STILL or both[0] == SLEEPING, 1, 0))] = DRIVEN
    return both


@wp.func
def is_dormant(both: wp.vec2i) -> bool:
    """Whether two shapes with these activities need no contacts."""
    return wp.max(both) == SLEEPING


@stage
def is_forced(s: wp.ref[Scene], w: wp.ref[World], i: int) -> bool:
    """Whether a force is applied to the link or at its joint, or its joint has a drive or a spring."""
    info = w.links[i].info
    forced = wp.length_sq(s.state.body_f[info.body]) != 0.0 or (w.pulled and s.pulls[w.index].link == i)
    for d in range(info.qd_start, info.qd_start + info.dof_count):
        forced = forced or s.control.joint_f[d] != 0.0
        if info.type != JointType.FREE:
            gains = s.model.joint_target_ke[d] + s.model.joint_target_kd[d] + s.model.joint_stiffness[d]
            forced = forced or gains != 0.0
    return forced


@stage
def checksum(s: wp.ref[Scene], w: wp.ref[World], i: int) -> int:
    info = w.links[i].info
    gravity = gravity_on(s, info)
    total = wp.uint32(0)
    for k in range(coord_count(info) + 3):
        value = gravity[k % 3]
        if k >= 3:
            value = w.coords[info.coord + k - 3].q
        total = (total ^ (total >> wp.uint32(15)) ^ wp.cast(value, wp.uint32)) * wp.uint32(16777619)
    return int(total)
