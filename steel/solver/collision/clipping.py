"""All the contacts of two convex shapes at once, by clipping the features that face each other.

The work is done in a frame at the nearest point of shape a, with z along the normal. Seen along z, the features overlap
in a polygon, and its corners are the contacts, each with the distance that the two surfaces have there. Which corners
are kept depends on their places and not on their distances, so shapes at rest keep the same ones.
"""

import warp as wp
from newton import GeoType

from steel.solver.collision.features import feature
from steel.solver.collision.nearest import nearest_points
from steel.solver.collision.support import HALF, HUGE, ONE, TINY, ZERO, Convex, perpendicular, real
from steel.solver.lanes import routine, stage
from steel.solver.model.scene import MAX_CORNERS, Hulls

MAX_CONTACTS = wp.constant(8)
CORNERS = wp.constant(2 * MAX_CORNERS)
CANDIDATES = wp.constant(CORNERS + 4)
# Lengths, as shares of the smaller shape's size.
FLUSH = wp.constant(real(5.0e-4))  # a corner this far outside a feature is still on it
DISTINCT = wp.constant(real(1.5e-3))  # the least by which a further contact must widen the patch
DEEPER = wp.constant(real(1.0e-5))  # the nearest point is a contact if it is this much nearer than all the others
# Corners of a regular patch tie for the furthest. A slant of this much decides, where otherwise rounding would.
SLANT = wp.constant(real(0.0173))


@wp.struct
class Feature:
    start: int  # among the corners
    count: int
    plane: wp.vec3d  # its z is plane · (x, y, 1)
    winding: wp.float64  # 1 if the corners go anticlockwise, or else -1


@wp.func
def height_at(f: Feature, p: wp.vec3d) -> real:
    return f.plane[0] * p[0] + f.plane[1] * p[1] + f.plane[2]


@wp.func
def flat(p: wp.vec3d) -> wp.vec2d:
    return wp.vec2d(p[0], p[1])


@wp.func
def following(k: int, count: int) -> int:
    """Round a polygon."""
    return wp.where(k + 1 < count, k + 1, 0)


@wp.func
def cross2(a: wp.vec2d, b: wp.vec2d) -> real:
    return a[0] * b[1] - a[1] * b[0]


@stage
def facing_feature(
    hulls: Hulls, shape: Convex, side: int, frame: wp.mat33d, origin: wp.vec3d, corners: wp.array[wp.vec3d]
) -> Feature:
    """That of shape a for side 0, and of b for side 1. A plane's, and a segment that is seen end on, has no corners."""
    f = Feature()
    f.start = side * MAX_CORNERS
    count, local = feature(hulls, shape, frame[2] * shape.rotation * real(1 - 2 * side), corners, f.start)
    for k in range(f.start, f.start + count):
        corners[k] = frame * (shape.rotation * corners[k] + (shape.origin - origin))
    first = corners[f.start]
    slope = wp.vec2d()
    if count == 2:
        along = corners[f.start + 1] - first
        run = wp.length_sq(flat(along))
        slope = flat(along) * (along[2] / (run + TINY))
        count = wp.where(run > real(0.01) * wp.length_sq(along), 2, 0)
    elif count > 2:
        normal = frame * (shape.rotation * local)
        slope = flat(normal) / -normal[2]
    area = real(0.0)
    for k in range(f.start + 2, f.start + count):
        area += cross2(flat(corners[k - 1] - first), flat(corners[k] - first))
    f.count = count
    f.winding = wp.sign(area)
    if count > 0:
        f.plane = wp.vec3d(slope[0], slope[1], first[2] - wp.dot(slope, flat(first)))
    return f


@stage
def clip(start: wp.vec3d, end: wp.vec3d, f: Feature, corners: wp.array[wp.vec3d], slack: real) -> wp.vec2d:
    """From what share of its length to what share a segment lies over a feature."""
    enters = real(0.0)
    leaves = real(1.0)
    for k in range(wp.where(f.count == 2, 4, f.count)):
        at = wp.where(f.count == 2, k & 1, k)
        corner = corners[f.start + at]
        side = flat(corners[f.start + following(at, f.count)] - corner)
        inward = wp.where(k < f.count, wp.vec2d(-side[1], side[0]) * f.winding, side)  # a segment has two ends too
        before = wp.dot(inward, flat(start - corner))
        after = wp.dot(inward, flat(end - corner))
        if before >= ZERO and after >= ZERO:
            continue
        spare = slack * wp.length(side)
        before += spare
        after += spare
        if before < ZERO and after < ZERO:
            leaves = -ONE
            break
        if before < ZERO:
            enters = wp.max(enters, before / (before - after))
        elif after < ZERO:
            leaves = wp.min(leaves, before / (before - after))
    return wp.vec2d(enters, leaves)


@stage
def overlap(
    a: Feature, b: Feature, corners: wp.array[wp.vec3d], slack: real, reach: real, found: wp.array[wp.vec3d]
) -> int:
    """The corners of the overlap that are within reach, as x, y and the distance. Returns their number.

    They are the ends of one feature's clipped edges, and the other's corners that lie over it. A segment is the one
    that is clipped, so that its contacts lie exactly on it.
    """
    count = int(0)
    b_first = a.count != 2
    for turn in range(wp.where(a.count > 2 and b.count > 2, 2, 1)):
        of_b = b_first == (turn == 0)
        own = wp.where(of_b, b, a)
        other = wp.where(of_b, a, b)
        for k in range(wp.where(own.count == 2, 1, own.count)):
            start = corners[own.start + k]
            end = corners[own.start + wp.where(turn == 0, following(k, own.count), k)]
            span = clip(start, end, other, corners, slack)
            if span[0] <= span[1]:
                for which in range(wp.where(span[1] < ONE or own.count == 2, 2, 1)):
                    p = start + (end - start) * span[which]
                    distance = (p[2] - height_at(other, p)) * wp.where(of_b, ONE, -ONE)
                    if distance <= reach and count < CANDIDATES:
                        found[count] = wp.vec3d(p[0], p[1], distance)
                        count += 1
    return count


@stage
def widest(found: wp.array[wp.vec3d], count: int, most: int, least: real, kept: wp.array[wp.vec3d]) -> int:
    """Keep up to `most` points, in order round the patch: each time the one that adds the most area to it."""
    size = int(0)
    while size < wp.min(most, count):
        best = real(-HUGE)
        choice = int(-1)
        place = int(0)
        for k in range(wp.max(size, 1)):
            start = flat(kept[k])
            side = flat(kept[following(k, size)]) - start
            length = wp.length(side)
            for i in range(count):
                p = flat(found[i]) - start
                gain = real(0.87) * p[0] + real(0.49) * p[1]
                wider = bool(True)
                if size == 1:
                    gain = wp.length(p) + SLANT * p[1]
                    wider = wp.length_sq(p) > least * least
                elif size > 1:
                    gain = (cross2(p, side) + SLANT * wp.dot(p, side)) * (ONE + SLANT * real(k))
                    wider = cross2(p, side) > least * length
                if wider and gain > best:
                    best = gain
                    choice = i
                    place = wp.min(k + 1, size)
        if choice < 0:
            break
        for k in range(size - place):
            kept[size - k] = kept[size - k - 1]
        kept[place] = found[choice]
        size += 1
    return size


@stage
def with_nearest(kept: wp.array[wp.vec3d], count: int, most: int, distance: real, size: real) -> int:
    """Add the shapes' nearest point, unless the patch has one as near. It replaces a lone or a neighbouring one."""
    neighbour = int(0)
    shallower = real(HUGE)
    for k in range(count):
        shallower = wp.min(shallower, kept[k][2] - distance)
        if wp.length_sq(flat(kept[k])) < wp.length_sq(flat(kept[neighbour])):
            neighbour = k
    beside = count > 0 and wp.length(flat(kept[neighbour])) <= DISTINCT * size
    if shallower <= DEEPER * size and not (count == 1 and beside):
        return count
    place = wp.where(beside or count == most, neighbour, count)
    kept[place] = wp.vec3d(ZERO, ZERO, distance)
    return wp.max(count, place + 1)


@routine
def convex_contacts(
    hulls: Hulls,
    a: Convex,
    b: Convex,
    between: wp.vec3,
    sizes: wp.vec2,
    reach: float,
    margins: float,
    most: int,
    distances: wp.array[float],
    midpoints: wp.array[wp.vec3],
    slot: int,
) -> tuple[int, wp.vec3]:
    """Write up to `most` contacts within `reach` from `slot` on, and return their number and normal, from a to b.

    Shape a may be a plane. `sizes` are the two bounding radii, and `between` leads from a's middle to b's. Shapes
    further apart than their `margins` make none.
    """
    furthest = real(margins)
    size = real(wp.max(wp.min(sizes), 1.0e-6))
    nearest = nearest_points(hulls, a, b, wp.vec3d(between), size, furthest)
    if not nearest.distance <= furthest:
        return 0, wp.vec3()

    smaller = wp.where(sizes[0] < sizes[1], a.rotation, b.rotation)  # the frame turns with it
    across = smaller * perpendicular(nearest.normal * smaller)
    frame = wp.matrix_from_rows(across, wp.cross(nearest.normal, across), nearest.normal)
    corners = wp.empty(shape=CORNERS, dtype=wp.vec3d)
    on_a = Feature()
    on_b = Feature()
    for side in range(wp.where(most > 1, 2, 0)):
        on_a = on_b
        on_b = facing_feature(hulls, wp.where(side == 0, a, b), side, frame, nearest.point, corners)
    found = wp.empty(shape=CANDIDATES, dtype=wp.vec3d)
    count = int(0)
    if on_b.count > 0 and (on_a.count > 0 or a.type == GeoType.PLANE):
        count = overlap(on_a, on_b, corners, FLUSH * size, real(reach), found)
    kept = wp.zeros(shape=MAX_CONTACTS, dtype=wp.vec3d)
    count = with_nearest(kept, widest(found, count, most, DISTINCT * size, kept), most, nearest.distance, size)
    for k in range(count):
        p = kept[k]
        distance = wp.max(p[2], nearest.distance)
        height = wp.where(p[0] == ZERO and p[1] == ZERO, ZERO, height_at(on_a, p))
        distances[slot + k] = float(distance)
        midpoints[slot + k] = wp.vec3(nearest.point + wp.vec3d(p[0], p[1], height + HALF * distance) * frame)
    return count, wp.vec3(nearest.normal)
