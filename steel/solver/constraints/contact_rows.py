"""Rows of contacts: the normal, and the pair of tangents for Coulomb friction.

A collision pass reports every pair of shapes within their gap, and most of those never touch. A contact gets rows only
when the motion solved so far would close it within the step, so none is missed and few are solved.
"""

import warp as wp

from steel.solver.collision.contacts import owner_world
from steel.solver.collision.speculation import closes_no_gap
from steel.solver.constraints.anchors import find_anchor
from steel.solver.constraints.compliance import is_soft, softened_row
from steel.solver.constraints.materials import (
    adhesion_across,
    contact_compliance,
    contact_mu,
    contact_restitution,
    contact_spring,
    is_hydroelastic,
    max_depenetration,
)
from steel.solver.constraints.ordering import keys_at, row_order, sort_contacts
from steel.solver.constraints.rows import UNBOUNDED, Rows, allocate_block, is_allocated, no_rows, stabilization_velocity
from steel.solver.dynamics.kinematics import body_point, jointless_twist, twist_of
from steel.solver.dynamics.spatial import frame_about
from steel.solver.lanes import extended, on_cuda, stage
from steel.solver.model.scene import Scene, property_of
from steel.solver.model.workspace import (
    CONTACT,
    World,
    can_sleep,
    has_extras,
    has_prescribed_motion,
    sync,
)
from steel.solver.sleeping.sleepers import contact_activity, is_dormant

# A contact gets its rows at once when the step would end this near to touching [m]. Later it must penetrate.
CONTACT_SLOP = wp.constant(1.0e-3)
# A rigid row closes a gap only to within rounding, so regularisation begins this far above it [m].
TOUCHING = wp.constant(1.0e-5)


@stage
def jointless_difference(s: wp.ref[Scene], w: wp.ref[World], c: int, rows: Rows) -> wp.spatial_vector:
    """The twist of side a less that of side b, as far as they are bodies on no joint."""
    a = jointless_twist(s, w, rows.link_a, s.tables.shapes[s.contacts.shape0[c]].body, rows.point_a)
    return a - jointless_twist(s, w, rows.link_b, s.tables.shapes[s.contacts.shape1[c]].body, rows.point_b)


@stage
def witnesses(s: wp.ref[Scene], w: wp.ref[World], c: int) -> Rows:
    """The links of a contact and the point on the surface of each. `target` is what the links' relative velocity
    must be, in the world's axes, for the surfaces to move as one."""
    a = s.tables.shapes[s.contacts.shape0[c]]
    b = s.tables.shapes[s.contacts.shape1[c]]
    normal = s.contacts.normal[c]
    rows = no_rows()
    rows.link_a = a.link
    rows.link_b = b.link
    rows.point_a = body_point(s, w, a.link, a.body, s.contacts.point0[c])
    rows.point_b = body_point(s, w, b.link, b.body, s.contacts.point1[c])
    rows.point_a += normal * s.contacts.margin0[c]
    rows.point_b -= normal * s.contacts.margin1[c]
    if has_prescribed_motion(w):
        rows.target = wp.spatial_top(jointless_difference(s, w, c, rows))
    if s.contacts.surface_velocity.shape[0] > 0:
        belt = s.contacts.surface_velocity[c]
        rows.target -= belt - normal * wp.dot(normal, belt)
    return rows


@stage
def separation_speed(w: wp.ref[World], rows: Rows, normal: wp.vec3, share: float) -> float:
    relative = twist_of(w, rows.link_b, rows.point_b, share) - twist_of(w, rows.link_a, rows.point_a, share)
    return wp.dot(normal, wp.spatial_top(relative) - rows.target)


@stage
def may_bounce(s: wp.ref[Scene], w: wp.ref[World], c: int) -> bool:
    restitution = s.model.shape_material_restitution
    # A GPU would wait longer for these loads than it saves.
    dead = not on_cuda() and restitution[s.contacts.shape0[c]] + restitution[s.contacts.shape1[c]] == 0.0
    return not dead and s.settings[w.index].enable_restitution != 0.0


@stage
def rebound_speed(s: wp.ref[Scene], w: wp.ref[World], c: int, rows: Rows, gap: float) -> float:
    """The speed at which a contact that `may_bounce` does so in this step, or 0."""
    impact = -separation_speed(w, rows, s.contacts.normal[c], 0.0)
    if not impact > s.settings[w.index].restitution_velocity_threshold:
        return 0.0
    # A force that slows the approach may turn it round within the step, and the shapes still meet on the way.
    end = separation_speed(w, rows, s.contacts.normal[c], 1.0)
    travel = wp.where(end > 0.0, 0.5 * impact * impact / (end + impact), wp.max(-end, 0.5 * (impact - end)))
    if gap > w.h * travel:
        return 0.0
    return impact * contact_restitution(s, w, s.contacts.shape0[c], s.contacts.shape1[c])


@stage
def is_active(s: wp.ref[Scene], w: wp.ref[World], c: int, first: bool) -> bool:
    if wp.min(s.contacts.shape0[c], s.contacts.shape1[c]) < 0:
        return False
    if owner_world(s.tables.shapes[s.contacts.shape0[c]], s.tables.shapes[s.contacts.shape1[c]]) < 0:
        return False
    if can_sleep(s, w) and is_dormant(contact_activity(s, w, c)):
        return False
    settings = s.settings[w.index]
    rows = witnesses(s, w, c)
    normal = s.contacts.normal[c]
    gap = wp.dot(normal, rows.point_b - rows.point_a)
    if extended() and adhesion_across(s, s.contacts.shape0[c], s.contacts.shape1[c], gap) > 0.0:
        return first
    if has_extras(w) and is_soft(contact_compliance(s, w, s.contacts.shape0[c], s.contacts.shape1[c])):
        return first and gap < 0.0
    room = wp.where(gap > 0.0, gap * settings.contact_speculative_scale, gap)
    closes = room + w.h * separation_speed(w, rows, normal, 1.0) < wp.where(first, CONTACT_SLOP, 0.0)
    closes = closes or (first and may_bounce(s, w, c) and rebound_speed(s, w, c, rows, gap) > 0.0)
    active = closes and gap <= settings.contact_gap_gate
    w.clearance = wp.where(active, w.clearance, wp.min(w.clearance, room))
    return active


@stage
def allocate_contacts(s: wp.ref[Scene], w: wp.ref[World], listed: int) -> None:
    """Add the contacts that the motion so far would close, beyond the `listed` blocks that are solved.

    With `marks`, a candidate that has its rows is kept as its complement, which saves searching the blocks for it.
    """
    if listed == 0:
        w.clearance = UNBOUNDED
    elif closes_no_gap(w):
        return
    start = w.block_count
    marks = w.candidate_count <= s.layout.candidate_max
    for base in range(0, w.candidate_count, w.lanes):
        c = base + w.lane
        place = w.index * s.layout.candidate_max + c
        wanted = bool(False)
        marked = bool(False)
        if c < w.candidate_count:
            if marks or not w.alone:
                entry = s.memory.candidates[place]
                marked = marks and entry < 0
                c = wp.where(w.alone, c, wp.where(entry < 0, ~entry, entry))
            if marked and listed == 0:
                s.memory.candidates[place] = c
            if listed == 0 or not marked:
                wanted = is_active(s, w, c, listed == 0) and (marks or not is_allocated(s, w, listed, CONTACT, c))
        index = allocate_block(s, w, wanted, CONTACT, c, 3)
        if index >= 0:
            keys = keys_at(s, w, index)
            keys[0] = row_order(s, c)
            if marks:
                s.memory.candidates[place] = ~c
    end = w.block_count
    if end > start:
        w.touching = True
        sync(w)
        sort_contacts(s, w, start, end)


@stage
def as_spring(w: wp.ref[World], rigid: Rows, spring: wp.vec2, gap: float) -> Rows:
    """λ = h·(−k·(gap + h·v) − c·v), solved for v. The damper acts only in penetration."""
    gain = wp.where(gap > 0.0, 0.0, spring[1]) + w.h * spring[0]
    rows = rigid
    rows.target[0] -= spring[0] * gap / gain
    rows.correction[0] = 0.0
    rows.softness = 1.0 / (w.h * gain)
    return rows


@stage
def contact_rows(s: wp.ref[Scene], w: wp.ref[World], c: int, contact: Rows) -> Rows:
    """From the contact's `witnesses`."""
    rows = contact
    normal = s.contacts.normal[c]
    settings = s.settings[w.index]
    a = s.contacts.shape0[c]
    b = s.contacts.shape1[c]
    rows.axes = frame_about(normal)
    rows.high = UNBOUNDED
    rows.cone = contact_mu(s, w, a, b) * settings.contact_friction_scale

    gap = wp.dot(normal, rows.point_b - rows.point_a)
    least = stabilization_velocity(s, w, gap) * wp.where(gap > 0.0, settings.contact_speculative_scale, 1.0)
    rebound = float(0.0)
    if may_bounce(s, w, c):
        rebound = rebound_speed(s, w, c, rows, gap)
    spring = wp.vec2()
    if extended():
        least = wp.min(least, wp.min(max_depenetration(s, a), max_depenetration(s, b)))
        rows.low = -w.h * adhesion_across(s, a, b, gap)
        spring = contact_spring(s, w, c)
        rebound = wp.where(spring[0] > 0.0, 0.0, rebound)
        if is_hydroelastic(s, w, c) and property_of(s.contacts.friction, c, 0.0) > 0.0:
            rows.cone *= s.contacts.friction[c]
    rows.target = rows.axes * rows.target + wp.vec3(rebound, 0.0, 0.0)
    if rebound > 0.0:
        least = 0.0

    anchor = find_anchor(s, w, c)
    back = rows.axes * anchor.slip * (-settings.friction_anchor_beta / w.dt)
    rows.correction = wp.vec3(least, back[1], back[2])
    if settings.contact_warmstart != 0.0:
        rows.impulse = rows.axes * anchor.force * (w.h * settings.contact_warmstart_decay)
    if spring[0] > 0.0:
        return as_spring(w, rows, spring, gap)
    if extended() and gap <= TOUCHING and rebound == 0.0:
        rows.regularization = settings.contact_regularization
    return softened_row(w, rows, contact_compliance(s, w, a, b), gap)
