"""Waking: an island wakes as a whole, when a force acts on it, its state is edited, or something awake touches it."""

import warp as wp

from steel.solver.collision.contacts import candidate
from steel.solver.constraints.contact_rows import is_active
from steel.solver.lanes import extended, stage
from steel.solver.model.scene import ASLEEP, DYNAMIC, Scene, Sleeper
from steel.solver.model.workspace import World, can_sleep, is_asleep, sync
from steel.solver.sleeping.dormant import drop_woken
from steel.solver.sleeping.sleepers import AWAKE, SLEEPING, checksum, contact_activity, is_forced, sleepers_of
from steel.solver.teams import ballot


@stage
def put_to_sleep(w: wp.ref[World], i: int) -> None:
    w.links[i].info.role = ASLEEP
    w.links[i].change = wp.spatial_vector()
    for d in range(w.links[i].info.dof, w.links[i].info.dof + w.links[i].info.dof_count):
        w.dofs[d].qd = 0.0
        w.dofs[d].change = 0.0
        w.dofs[d].root = 0.0
        w.dofs[d].u = 0.0
        w.dofs[d].torque = 0.0
        w.dofs[d].inertia = 0.0


@stage
def load_sleep(s: wp.ref[Scene], w: wp.ref[World], edited: bool) -> None:
    """After `load`. An island whose state has changed is roused. All wake if the model is `edited`."""
    w.posed = False
    if not extended() or s.layout.has_sleep == 0:
        return
    sleepers = sleepers_of(s, w)
    moved = bool(edited or not can_sleep(s, w))
    for i in range(w.lane, w.info.link_count, w.lanes):  # a support may have been taken from under an island
        moved = moved or (w.links[i].info.role != DYNAMIC and sleepers[i].checksum != checksum(s, w, i))
    if ballot(w.team, moved)[1] > 0:
        for i in range(w.lane, w.info.link_count, w.lanes):
            sleepers[i] = Sleeper()
            sleepers[i].checksum = checksum(s, w, i)
        s.memory.dormant_count[w.index] = 0
    sync(w)
    for i in range(w.lane, w.info.link_count, w.lanes):
        if sleepers[i].island > 0:
            info = w.links[i].info
            changed = sleepers[i].checksum != checksum(s, w, i)
            for d in range(info.dof, info.dof + info.dof_count):
                changed = changed or w.dofs[d].qd != 0.0
            if changed:
                sleepers[sleepers[i].island - 1].roused = 1
    sync(w)
    woke = wake_roused(s, w)
    for i in range(w.lane, w.info.link_count, w.lanes):
        if sleepers[i].island > 0:
            put_to_sleep(w, i)
    sync(w)
    if woke and w.lane == 0:
        drop_woken(s, w)
    sync(w)


@stage
def wake_roused(s: wp.ref[Scene], w: wp.ref[World]) -> bool:
    """Says whether any island was."""
    sleepers = sleepers_of(s, w)
    woke = bool(False)
    for i in range(w.lane, w.info.link_count, w.lanes):
        if sleepers[i].island > 0 and sleepers[sleepers[i].island - 1].roused != 0:
            sleepers[i].island = 0
            sleepers[i].quiet = 0.0
            w.links[i].info.role = DYNAMIC
            w.links[i].bias = wp.spatial_vector()
            woke = True
    sync(w)
    woke = ballot(w.team, woke)[1] > 0
    for i in range(w.lane, wp.where(woke, w.info.link_count, 0), w.lanes):
        sleepers[i].roused = 0
    sync(w)
    return woke


@stage
def wake_islands(s: wp.ref[Scene], w: wp.ref[World]) -> bool:
    """With the poses and the contacts of the step's start. If any wakes, it may touch others in turn."""
    sleepers = sleepers_of(s, w)
    for i in range(w.lane, w.info.link_count, w.lanes):
        w.links[i].change = wp.spatial_vector()
        if is_asleep(w, i) and is_forced(s, w, i):
            sleepers[sleepers[i].island - 1].roused = 1
    sync(w)
    for k in range(w.lane, w.candidate_count, w.lanes):
        c = candidate(s, w, k)
        if wp.min(s.contacts.shape0[c], s.contacts.shape1[c]) >= 0:
            both = contact_activity(s, w, c)
            sleeper = wp.where(both[0] == SLEEPING, s.contacts.shape0[c], s.contacts.shape1[c])
            if wp.min(both) == SLEEPING and wp.max(both) >= AWAKE and is_active(s, w, c, True):
                sleepers[sleepers[s.tables.shapes[sleeper].link].island - 1].roused = 1
    sync(w)
    woke = wake_roused(s, w)
    if woke and w.lane == 0:
        drop_woken(s, w)
    sync(w)
    return woke
