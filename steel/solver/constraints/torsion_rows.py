"""Torsional and rolling friction: a block for each patch, which is the contacts of two shapes that share a normal.

Its first row turns about the normal, and its pair resists rolling. Their bounds are coefficients here, and PGS
multiplies them by the patch's load (`projection.patch_loads`).
"""

import warp as wp

from steel.solver.constraints.contact_rows import jointless_difference
from steel.solver.constraints.materials import angular_friction
from steel.solver.constraints.rows import Rows, allocate_block
from steel.solver.dynamics.spatial import frame_about
from steel.solver.lanes import stage
from steel.solver.model.scene import Scene
from steel.solver.model.workspace import TORSION, World, block_at, has_angular_friction

# Contacts of two shapes share a patch when the cosine between their normals is above this.
SAME_PATCH = wp.constant(0.999)


@stage
def torsion_radius(s: wp.ref[Scene], c: int) -> float:
    if s.host_torsion.radius.shape[0] > 0:
        return s.host_torsion.radius[c]
    radius = s.model.min_torsional_patch_radius
    if radius.shape[0] == 0:
        return 0.0
    return wp.max(radius[s.contacts.shape0[c]], radius[s.contacts.shape1[c]])


@stage
def share_a_patch(s: wp.ref[Scene], c: int, other: int) -> bool:
    if s.host_torsion.group.shape[0] > 0:
        return s.host_torsion.group[c] == s.host_torsion.group[other]
    same = s.contacts.shape0[c] == s.contacts.shape0[other] and s.contacts.shape1[c] == s.contacts.shape1[other]
    return same and wp.dot(s.contacts.normal[c], s.contacts.normal[other]) > SAME_PATCH


@stage
def allocate_torsion(s: wp.ref[Scene], w: wp.ref[World], start: int) -> None:
    """Add a block for each patch among the contacts from block `start` on. Its scratch has their range and radius."""
    end = int(w.block_count)
    if start == end or not (s.model.min_torsional_patch_radius.shape[0] > 0 or has_angular_friction(w)):
        return
    for base in range(start, end, w.lanes):
        i = base + w.lane
        last = i + 1
        c = int(0)
        leads = bool(False)
        if i < end:
            c = block_at(s, w, i)[0].source
            leads = torsion_radius(s, c) > 0.0
            if has_angular_friction(w) and not leads:
                leads = wp.max(angular_friction(s, w, s.contacts.shape0[c], s.contacts.shape1[c])) > 0.0
            if leads and i > start:
                leads = not share_a_patch(s, c, block_at(s, w, i - 1)[0].source)
            while leads and last < end:
                if not share_a_patch(s, block_at(s, w, last)[0].source, block_at(s, w, last - 1)[0].source):
                    break
                last += 1
        index = allocate_block(s, w, leads, TORSION, c, wp.where(has_angular_friction(w), 3, 1))
        if index >= 0:
            block = block_at(s, w, index)
            block[0].scratch = wp.vec4(float(i), float(last), torsion_radius(s, c), 0.0)


@stage
def torsion_rows(s: wp.ref[Scene], w: wp.ref[World], c: int, contact: Rows) -> Rows:
    """From the contact's `witnesses`. A patch radius takes the place of the torsional coefficient."""
    rows = contact
    normal = s.contacts.normal[c]
    if s.host_torsion.axis.shape[0] > 0:
        normal = s.host_torsion.axis[c]
    rows.axes = wp.matrix_from_rows(normal, wp.vec3(), wp.vec3())
    rows.angular = True
    rows.high = torsion_radius(s, c)
    if has_angular_friction(w):
        mu = angular_friction(s, w, s.contacts.shape0[c], s.contacts.shape1[c])
        rows.axes = frame_about(normal)
        rows.high = wp.where(rows.high > 0.0, rows.high, mu[0])
        rows.cone = mu[1]
    rows.target = rows.axes * wp.spatial_bottom(jointless_difference(s, w, c, rows))
    return rows
