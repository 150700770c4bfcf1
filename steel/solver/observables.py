"""Forces that a step implies: drive torques, contact forces, and Newton's observables."""

import warp as wp

from steel.solver.dynamics.forces import augmented_drive_torque
from steel.solver.dynamics.spatial import frame_about
from steel.solver.lanes import extended, stage
from steel.solver.model.scene import SHARED, Anchor, Scene
from steel.solver.model.workspace import CONTACT, DRIVE, Block, World, block_at, can_sleep, sync
from steel.solver.reactions import find_reactions, parent_wrench
from steel.solver.sleeping.dormant import dormant_range, report_dormant


@stage
def contact_force(s: wp.ref[Scene], w: wp.ref[World], b: Block) -> wp.vec3:
    """The force on the contact's second shape."""
    return b.impulse * frame_about(s.contacts.normal[b.source]) / w.h


@stage
def force_count(s: wp.ref[Scene], w: wp.ref[World]) -> int:
    """How many `borne_force` has."""
    kept = dormant_range(s, w)
    return w.block_count + kept[1] - kept[0]


@stage
def borne_force(s: wp.ref[Scene], w: wp.ref[World], i: int) -> Anchor:
    """A contact of the last step, awake or asleep, as `Memory.dormant` has it. A block of another kind has shape -1."""
    if extended() and i >= w.block_count:
        return s.memory.dormant[w.index * s.layout.anchor_max + i - w.block_count]
    b = block_at(s, w, i)[0]
    borne = Anchor()
    borne.shape0 = -1
    if b.kind == CONTACT:
        borne.shape0 = s.contacts.shape0[b.source]
        borne.shape1 = s.contacts.shape1[b.source]
        borne.force = contact_force(s, w, b)
        borne.slip = wp.vec3(b.impulse[0] / w.h, 0.0, 0.0)
    return borne


@stage
def net_contact_force(s: wp.ref[Scene], w: wp.ref[World], link: int) -> wp.vec3:
    total = wp.vec3()
    for i in range(force_count(s, w)):
        borne = borne_force(s, w, i)
        if borne.shape0 >= 0 and s.tables.shapes[borne.shape1].link == link:
            total += borne.force
        if borne.shape0 >= 0 and s.tables.shapes[borne.shape0].link == link:
            total -= borne.force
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
def observe(s: wp.ref[Scene], w: wp.ref[World], last: bool, tracked: bool, drowsy: bool) -> None:
    """While the poses are still those of the step's start. Newton's observables are for the `last` Euler step.

    The joints' reactions are also found if they are `tracked`, or links are `drowsy`, which will keep theirs.
    """
    observed = s.observed.body_qdd.shape[0] | s.observed.contact_f.shape[0] | s.observed.body_parent_f.shape[0]
    if not ((last and observed != 0) or tracked or drowsy):  # one jump over all of it
        return
    if last and s.observed.body_qdd.shape[0] > 0:
        for i in range(w.lane, w.info.link_count, w.lanes):
            link = w.links[i]
            if link.info.role != SHARED:
                s.observed.body_qdd[link.info.body] = link.bias + link.change / w.h
    if last and s.observed.contact_f.shape[0] > 0:
        for i in range(w.lane, w.block_count, w.lanes):
            b = block_at(s, w, i)[0]
            if b.kind == CONTACT:
                s.observed.contact_f[b.source] = wp.spatial_vector(-contact_force(s, w, b), wp.vec3())
        if can_sleep(s, w):
            sync(w)
            if w.lane == 0:
                report_dormant(s, w)
    wanted = last and s.observed.body_parent_f.shape[0] > 0
    if wanted or tracked or drowsy:
        find_reactions(s, w, tracked)
    if wanted:
        for i in range(w.lane, w.info.link_count, w.lanes):
            if w.links[i].info.role != SHARED:
                s.observed.body_parent_f[w.links[i].info.body] = parent_wrench(w, i)
        sync(w)
