"""Forces that a step implies: drive torques, contact forces, and Newton's observables."""

import warp as wp

from steel.solver.dynamics.forces import augmented_drive_torque
from steel.solver.dynamics.spatial import frame_about
from steel.solver.lanes import stage
from steel.solver.model.scene import SHARED, Scene
from steel.solver.model.workspace import CONTACT, DRIVE, Block, World, block_at, sync, tracks_reactions
from steel.solver.reactions import find_reactions, parent_wrench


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
def observe(s: wp.ref[Scene], w: wp.ref[World], last: bool, counts: bool) -> None:
    """While the poses are still those of the step's start. Newton's observables are for the `last` Euler step."""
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
    wanted = last and s.observed.body_parent_f.shape[0] > 0
    tracked = counts and tracks_reactions(s)
    if wanted or tracked:
        find_reactions(s, w, tracked)
    if wanted:
        for i in range(w.lane, w.info.link_count, w.lanes):
            if w.links[i].info.role != SHARED:
                s.observed.body_parent_f[w.links[i].info.body] = parent_wrench(w, i)
        sync(w)
