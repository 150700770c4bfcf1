"""Falling asleep: an island does when it is supported, and all its links have been slow and left alone for a while.

A tree with a drive, a spring, an actuator, a tendon or a loop stays awake, and so does one that adheres to something or
lies on a moving surface: their inputs can change without a force on the link to show it.
"""

import warp as wp
from newton import JointType

from steel.solver.constraints.islands import label_islands, nodes_of
from steel.solver.lanes import stage
from steel.solver.model.scene import DYNAMIC, Scene
from steel.solver.model.workspace import CONTACT, World, block_at, closure_end, sync
from steel.solver.reactions import parent_wrench
from steel.solver.sleeping.dormant import add_dormant
from steel.solver.sleeping.sleepers import AWAKE, STILL, can_move, checksum, contact_activity, is_forced, sleepers_of
from steel.solver.sleeping.waking import put_to_sleep
from steel.solver.teams import ballot


@stage
def disturb(s: wp.ref[Scene], w: wp.ref[World], link: int, dof: int) -> None:
    """Start the wait anew for a link and for that of a DOF. Either may be -1."""
    sleepers = sleepers_of(s, w)
    if link >= 0:
        sleepers[link].quiet = 0.0
    if dof >= 0:
        sleepers[w.dofs[dof].link].quiet = 0.0


@stage
def time_quiet_links(s: wp.ref[Scene], w: wp.ref[World]) -> bool:
    """Says whether any has waited long enough."""
    settings = s.settings[w.index]
    sleepers = sleepers_of(s, w)
    for i in range(w.lane, w.info.link_count, w.lanes):
        if w.links[i].info.role == DYNAMIC:
            twist = w.links[i].twist + w.links[i].change
            slow = wp.length(wp.spatial_top(twist)) < settings.sleep_linear_threshold
            slow = slow and wp.length(wp.spatial_bottom(twist)) < settings.sleep_angular_threshold
            sleepers[i].quiet = wp.where(slow and not is_forced(s, w, i), sleepers[i].quiet + w.dt, 0.0)
    sync(w)
    for c in range(w.info.closure_start + w.lane, closure_end(w), w.lanes):
        disturb(s, w, s.tables.closures[c].link_a, -1)
        disturb(s, w, s.tables.closures[c].link_b, -1)
    for a in range(w.info.actuator_start + w.lane, w.info.actuator_start + w.info.actuator_count, w.lanes):
        disturb(s, w, -1, s.tables.actuators[a].dof)
    for t in range(w.info.tendon_start + w.lane, w.info.tendon_start + w.info.tendon_count, w.lanes):
        for k in range(s.tables.tendons[t].term_count):
            term = s.tables.terms[s.tables.tendons[t].term_start + k]
            disturb(s, w, term.link_a, term.dof)
            disturb(s, w, term.link_b, -1)
    sync(w)
    ready = bool(False)
    for i in range(w.lane, w.info.link_count, w.lanes):
        ready = ready or (sleepers[i].quiet >= settings.sleep_quiet_time and can_move(w, i))
    return ballot(w.team, ready)[1] > 0


@stage
def find_drowsy(s: wp.ref[Scene], w: wp.ref[World]) -> bool:
    """After a step, give each link that is to fall asleep its island, and say whether there are any.

    An island's first node notes whether it is supported in `flags`, and whether it must stay awake in `member_count`.
    """
    if not time_quiet_links(s, w):
        return False
    label_islands(s, w)  # a block that joins over two trees is a tendon's, and those stay awake
    nodes = nodes_of(s, w)
    sleepers = sleepers_of(s, w)
    for i in range(w.lane, w.info.link_count, w.lanes):
        info = w.links[i].info
        if can_move(w, i) and sleepers[i].quiet < s.settings[w.index].sleep_quiet_time:
            nodes[nodes[i].label].member_count = 1
        if info.role != DYNAMIC and wp.length_sq(w.links[i].twist) > 0.0:
            nodes[nodes[i].label].member_count = 1
        if info.parent < 0 and (info.type != JointType.FREE or info.role != DYNAMIC):
            nodes[nodes[i].label].flags = 1
    for i in range(w.lane, w.block_count, w.lanes):
        b = block_at(s, w, i)[0]
        if b.kind == CONTACT and b.support > 0:
            both = contact_activity(s, w, b.source)
            shape = wp.where(both[0] == AWAKE, s.contacts.shape0[b.source], s.contacts.shape1[b.source])
            other = wp.where(both[0] == AWAKE, both[1], both[0])
            first = nodes[s.tables.shapes[shape].link].label
            if b.low < 0.0 or (other != AWAKE and other != STILL):
                nodes[first].member_count = 1
            elif other == STILL and b.impulse[0] > 0.0:
                nodes[first].flags = 1
    sync(w)
    drowsy = bool(False)
    for i in range(w.lane, w.info.link_count, w.lanes):
        first = nodes[i].label
        if nodes[first].flags != 0 and nodes[first].member_count == 0 and can_move(w, i):
            sleepers[i].island = first + 1
            drowsy = True
    sync(w)
    return ballot(w.team, drowsy)[1] > 0


@stage
def fall_asleep(s: wp.ref[Scene], w: wp.ref[World], drowsy: bool) -> None:
    """At the end of a step. If some links are `drowsy`, their reactions must have been found."""
    sleepers = sleepers_of(s, w)
    for i in range(w.lane, w.info.link_count, w.lanes):
        falls = drowsy and w.links[i].info.role == DYNAMIC and sleepers[i].island > 0
        if falls:
            sleepers[i].wrench = parent_wrench(w, i)
            put_to_sleep(w, i)
        if falls or (w.links[i].info.role != DYNAMIC and sleepers[i].island == 0):
            sleepers[i].checksum = checksum(s, w, i)
    sync(w)
    if drowsy:
        w.posed = False
        if w.lane == 0:
            add_dormant(s, w)
        sync(w)
