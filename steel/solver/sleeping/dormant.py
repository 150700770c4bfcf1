"""The contacts of sleeping islands have no rows. They keep the forces that they fell asleep with, as anchors."""

import warp as wp

from steel.solver.collision.contacts import candidate
from steel.solver.collision.placement import bounding_radius
from steel.solver.constraints.anchors import REACH, anchor_at
from steel.solver.dynamics.spatial import frame_about
from steel.solver.lanes import stage
from steel.solver.model.scene import Anchor, Scene
from steel.solver.model.workspace import CONTACT, World, block_at, can_sleep, is_asleep
from steel.solver.sleeping.sleepers import contact_activity, is_dormant, sleepers_of


@stage
def dormant_range(s: wp.ref[Scene], w: wp.ref[World]) -> wp.vec2i:
    """The world's entries of `Memory.dormant`."""
    if not can_sleep(s, w):
        return wp.vec2i()
    return wp.vec2i(w.index * s.layout.anchor_max) + wp.vec2i(0, s.memory.dormant_count[w.index])


@stage
def sleeping_link(s: wp.ref[Scene], w: wp.ref[World], shape0: int, shape1: int) -> int:
    """The link under which a contact is kept, or -1 if neither is asleep."""
    a = s.tables.shapes[shape0].link
    b = s.tables.shapes[shape1].link
    return wp.where(is_asleep(w, b), b, wp.where(is_asleep(w, a), a, -1))


@stage
def keep_dormant(s: wp.ref[Scene], w: wp.ref[World], anchor: Anchor) -> None:
    link = sleeping_link(s, w, anchor.shape0, anchor.shape1)
    count = s.memory.dormant_count[w.index]
    if link >= 0 and count < s.layout.anchor_max:
        sleepers = sleepers_of(s, w)
        place = w.index * s.layout.anchor_max + count
        s.memory.dormant[place] = anchor
        s.memory.dormant[place].run = sleepers[link].anchor
        sleepers[link].anchor = count + 1
        s.memory.dormant_count[w.index] = count + 1
    elif link >= 0:
        s.memory.overflow[w.index] = True


@stage
def add_dormant(s: wp.ref[Scene], w: wp.ref[World]) -> None:
    """Move the forces of links that have just fallen asleep out of their blocks. One lane does this."""
    for i in range(w.block_count):
        block = block_at(s, w, i)
        b = block[0]
        loaded = b.kind == CONTACT and wp.length_sq(b.impulse) > 0.0
        if loaded and is_dormant(contact_activity(s, w, b.source)):
            anchor = anchor_at(s, b.source)
            anchor.force = b.impulse * frame_about(s.contacts.normal[b.source]) / w.h
            anchor.slip = wp.vec3(b.impulse[0] / w.h, 0.0, 0.0)
            keep_dormant(s, w, anchor)
            block[0].impulse = wp.vec3()


@stage
def drop_woken(s: wp.ref[Scene], w: wp.ref[World]) -> None:
    """Keep only those whose links still sleep. One lane does this."""
    old = dormant_range(s, w)
    sleepers = sleepers_of(s, w)
    for i in range(w.info.link_count):
        sleepers[i].anchor = 0
    s.memory.dormant_count[w.index] = 0
    for i in range(old[0], old[1]):
        keep_dormant(s, w, s.memory.dormant[i])


@stage
def report_dormant(s: wp.ref[Scene], w: wp.ref[World]) -> None:
    """Fill in `contact_f`: each force goes to a contact of the pipeline that is at its place. One lane does this."""
    kept = dormant_range(s, w)
    for i in range(kept[0], kept[1]):
        s.memory.dormant[i].slip[1] = 0.0  # not yet reported
    for k in range(wp.where(kept[1] > kept[0], w.candidate_count, 0)):
        c = candidate(s, w, k)
        link = int(-1)
        if wp.min(s.contacts.shape0[c], s.contacts.shape1[c]) >= 0:
            link = sleeping_link(s, w, s.contacts.shape0[c], s.contacts.shape1[c])
        if link >= 0:
            now = anchor_at(s, c)
            reach = REACH * wp.min(bounding_radius(s, now.shape0), bounding_radius(s, now.shape1))
            after = sleepers_of(s, w)[link].anchor
            while after > 0:
                old = s.memory.dormant[kept[0] + after - 1]
                same = old.shape0 == now.shape0 and old.shape1 == now.shape1 and old.slip[1] == 0.0
                if same and wp.length(old.point - now.point) < reach:
                    s.memory.dormant[kept[0] + after - 1].slip[1] = 1.0
                    s.observed.contact_f[c] = s.observed.contact_f[c] - wp.spatial_vector(old.force, wp.vec3())
                after = old.run
