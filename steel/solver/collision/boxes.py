"""Box against box: the separating axis test, then one face clipped to the other, or the nearest points of two edges.

Resting boxes must keep their contacts from step to step. So a face is preferred to edges that do little better, and a
corner that lies just outside the other face counts as one contact on its rim, and not as the two crossings beside it.
Faces that share only a sliver make none, or diagonal neighbours in a wall would bear on each other by turns.
"""

import warp as wp

BOX_CONTACTS = wp.constant(8)
# As fractions of the smallest half side: by how much a later axis must be better, and the widths of rim and sliver.
PREFERENCE = wp.constant(1.0e-3)
RIM = wp.constant(0.02)
SLIVER = wp.constant(0.01)
# Edges whose common normal has a cosine above this with the best face's are left to that face.
FLAT = wp.constant(0.995)


@wp.struct
class Box:
    centre: wp.vec3
    axes: wp.mat33  # one to a row
    half: wp.vec3


@wp.func
def rolled(box: Box, first: int) -> Box:
    """The same box, with its axes counted from another."""
    turned = box
    for k in range(2):
        if k < first:
            turned.axes = wp.matrix_from_rows(turned.axes[1], turned.axes[2], turned.axes[0])
            turned.half = wp.vec3(turned.half[1], turned.half[2], turned.half[0])
    return turned


@wp.func
def separation(a: Box, b: Box, axis: wp.vec3) -> float:
    """Along a unit vector; negative if their shadows on it overlap."""
    extent = wp.dot(wp.abs(a.axes * axis), a.half) + wp.dot(wp.abs(b.axes * axis), b.half)
    return wp.abs(wp.dot(b.centre - a.centre, axis)) - extent


@wp.func
def face_separations(a: Box, b: Box) -> wp.vec3:
    """Along each of a's axes."""
    extents = wp.vec3()
    for k in range(3):
        extents += wp.abs(a.axes * b.axes[k]) * b.half[k]
    return wp.abs(a.axes * (b.centre - a.centre)) - a.half - extents


@wp.func
def furthest_edge(box: Box, direction: wp.vec3) -> wp.vec3:
    """The middle of the edge along its first axis that lies furthest in a direction."""
    along = box.axes * direction
    return box.centre + wp.vec3(0.0, wp.sign(along[1]) * box.half[1], wp.sign(along[2]) * box.half[2]) * box.axes


@wp.func
def edge_contact(a: Box, b: Box, normal: wp.vec3) -> wp.vec4:
    """Of edges along their first axes: the point between them, and how far that lies beyond the end of either."""
    p = furthest_edge(a, normal)
    q = furthest_edge(b, -normal)
    cosine = wp.dot(a.axes[0], b.axes[0])
    ours = wp.dot(a.axes[0], q - p)
    theirs = wp.dot(b.axes[0], p - q)
    x = (ours + cosine * theirs) / (1.0 - cosine * cosine)
    y = (theirs + cosine * ours) / (1.0 - cosine * cosine)
    point = 0.5 * (p + a.axes[0] * x + q + b.axes[0] * y)
    return wp.vec4(point[0], point[1], point[2], wp.max(wp.abs(x) - a.half[0], wp.abs(y) - b.half[0]))


@wp.func
def face_contacts(
    reference: Box, other: Box, reach: float, distances: wp.array[float], points: wp.array[wp.vec3], slot: int
) -> int:
    """The reference face is the one that its first axis points out of. In its coordinates, x is the height."""
    incident = rolled(other, int(wp.argmax(wp.abs(other.axes * reference.axes[0]))))
    slope = reference.axes * incident.axes[0]
    middle = reference.axes * (incident.centre - reference.centre) - slope * (wp.sign(slope[0]) * incident.half[0])
    u = reference.axes * incident.axes[1] * incident.half[1]
    v = reference.axes * incident.axes[2] * incident.half[2]
    bounds = reference.half + wp.vec3(RIM * wp.min(wp.min(reference.half), wp.min(incident.half)))
    area = u[1] * v[2] - u[2] * v[1]
    count = int(0)
    signs = wp.vec2(1.0, 1.0)
    for _side in range(4):
        after = wp.vec2(-signs[1], signs[0])
        start = middle + u * signs[0] + v * signs[1]
        edge = u * (after[0] - signs[0]) + v * (after[1] - signs[1])
        enters = float(0.0)  # the part of the edge within the bounds, after Liang and Barsky
        leaves = float(1.0)
        for k in range(1, 3):
            pace = 1.0 / wp.where(wp.abs(edge[k]) < 1.0e-20, 1.0e-20, edge[k])
            enters = wp.max(enters, (-wp.sign(pace) * bounds[k] - start[k]) * pace)
            leaves = wp.min(leaves, (wp.sign(pace) * bounds[k] - start[k]) * pace)
        corner = wp.vec3(-wp.inf, bounds[1] * signs[0], bounds[2] * signs[1])
        offset = corner - middle
        inside = wp.max(wp.abs(offset[1] * v[2] - offset[2] * v[1]), wp.abs(offset[2] * u[1] - offset[1] * u[2]))
        kept = wp.vec3i(int(enters < leaves), int(enters < leaves and leaves < 1.0), int(inside < wp.abs(area)))
        for which in range(3):
            if kept[which] != 0:
                p = wp.where(which == 2, corner, start + edge * wp.where(which == 0, enters, leaves))
                y = wp.clamp(p[1], -reference.half[1], reference.half[1])
                z = wp.clamp(p[2], -reference.half[2], reference.half[2])
                height = wp.max(p[0], middle[0] - (slope[1] * (y - middle[1]) + slope[2] * (z - middle[2])) / slope[0])
                if height - reference.half[0] <= reach and count < BOX_CONTACTS:
                    distances[slot + count] = height - reference.half[0]
                    points[slot + count] = (
                        reference.centre + wp.vec3(0.5 * (height + reference.half[0]), y, z) * reference.axes
                    )
                    count += 1
        signs = after
    return count


@wp.func
def box_contacts(
    a: Box, b: Box, reach: float, distances: wp.array[float], points: wp.array[wp.vec3], slot: int
) -> tuple[int, wp.vec3]:
    """Write the distances and the midpoints from `slot` on. Returns how many, and their normal from a to b."""
    of_a = face_separations(a, b)
    of_b = face_separations(b, a)
    if wp.max(wp.max(of_a), wp.max(of_b)) > reach:
        return 0, wp.vec3()
    slack = PREFERENCE * wp.min(wp.min(a.half), wp.min(b.half))
    swapped = wp.max(of_b) > wp.max(of_a) + slack
    own = wp.where(swapped, of_b, of_a)
    second = wp.max(wp.min(own[0], own[1]), wp.min(wp.max(own[0], own[1]), own[2]))
    sliver = second > -SLIVER * wp.min(wp.min(a.half), wp.min(b.half))
    reference = rolled(wp.where(swapped, b, a), int(wp.argmax(own)))
    other = wp.where(swapped, a, b)
    face = reference.axes[0] * wp.sign(wp.dot(reference.axes[0], other.centre - reference.centre))
    reference.axes = wp.matrix_from_rows(face, reference.axes[1], reference.axes[2])

    best = wp.max(own) + slack
    edges = int(-1)
    across = wp.vec3()
    for pair in range(9):
        axis = wp.cross(rolled(a, pair // 3).axes[0], rolled(b, pair % 3).axes[0])
        if wp.length_sq(axis) > 1.0e-5:
            axis = wp.normalize(axis)
            apart = separation(a, b, axis)
            if apart > best:
                best = apart
                edges = pair
                across = axis * wp.sign(wp.dot(axis, b.centre - a.centre))
    if edges >= 0 and best > reach:
        return 0, wp.vec3()
    if edges >= 0 and wp.abs(wp.dot(across, face)) < FLAT:
        found = edge_contact(rolled(a, edges // 3), rolled(b, edges % 3), across)
        if found[3] <= wp.abs(best):  # or else they do not cross
            distances[slot] = best
            points[slot] = wp.vec3(found[0], found[1], found[2])
            return 1, across
    if sliver:
        return 0, wp.vec3()
    return face_contacts(reference, other, reach, distances, points, slot), wp.where(swapped, -face, face)
