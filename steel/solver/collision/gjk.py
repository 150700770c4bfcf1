"""The signed distance of two convex shapes a and b, from the set of their differences a - b.

Apart, it is that set's distance from the origin: Gilbert, Johnson and Keerthi's algorithm (GJK). Where they overlap,
van den Bergen's expanding polytope (EPA) finds the shortest way out. Shapes that overlap or all but touch are then
drawn a little apart that way and measured again, which gives the nearest points and sharpens the normal.
"""

import warp as wp

from steel.solver.collision.support import HUGE, ONE, TINY, ZERO, Convex, perpendicular, real, support, unit
from steel.solver.lanes import stage
from steel.solver.model.scene import Hulls

ITERATIONS = wp.constant(64)
PASSES = wp.constant(5)
VERTICES = wp.constant(32)  # of the polytope: one bit of a word for each
FACES = wp.constant(2 * VERTICES - 4)
# Lengths, as shares of the smaller shape's size.
CONVERGED = wp.constant(real(1.0e-11))
TOUCHING = wp.constant(real(1.0e-6))
NEAR = wp.constant(real(1.0e-3))
DRAWN_APART = wp.constant(real(1.0e-2))


@wp.struct
class Separation:
    distance: wp.float64  # minus the penetration depth, if they overlap
    normal: wp.vec3d  # from a to b
    point: wp.vec3d  # on a


@stage
def nearest_on_simplex(points: wp.array[wp.vec3d], last: int) -> tuple[wp.vec3d, wp.vec4d]:
    """The point nearest to the origin, and its weights. It lies on a part of the simplex that has the `last` point."""
    w = points[last]
    nearest = wp.vec3d(w)
    weights = wp.vec4d()
    for i in range(last):
        e = points[i] - w
        share = wp.clamp(-wp.dot(w, e) / (wp.length_sq(e) + TINY), ZERO, ONE)
        if wp.length_sq(w + e * share) < wp.length_sq(nearest):
            nearest = w + e * share
            weights = wp.vec4d()
            weights[i] = share
        for j in range(i):
            f = points[j] - w
            n = wp.cross(e, f)
            area = wp.length_sq(n) + TINY
            s = wp.dot(wp.cross(f, w), n) / area
            t = wp.dot(wp.cross(w, e), n) / area
            sliver = area < real(1.0e-10) * wp.length_sq(e) * wp.length_sq(f)  # whose normal cannot be trusted
            foot = wp.where(sliver, w + e * s + f * t, n * (wp.dot(n, w) / area))
            if s > ZERO and t > ZERO and s + t < ONE and wp.length_sq(foot) <= wp.length_sq(nearest):
                nearest = foot
                weights = wp.vec4d()
                weights[i] = s
                weights[j] = t
    weights[last] = ONE - weights[0] - weights[1] - weights[2]
    if last == 3:
        x = points[0] - w
        y = points[1] - w
        z = points[2] - w
        volume = wp.dot(x, wp.cross(y, z))
        if volume * volume > real(1.0e-24) * wp.length_sq(x) * wp.length_sq(y) * wp.length_sq(z):
            inside = wp.vec3d(wp.dot(w, wp.cross(z, y)), wp.dot(w, wp.cross(x, z)), wp.dot(w, wp.cross(y, x))) / volume
            rest = ONE - inside[0] - inside[1] - inside[2]
            if wp.min(inside) > ZERO and rest > ZERO:
                nearest = wp.vec3d()
                weights = wp.vec4d(inside[0], inside[1], inside[2], rest)
    return nearest, weights


@stage
def gjk(
    hulls: Hulls, a: Convex, b: Convex, guess: wp.vec3d, size: real, reach: real, points: wp.array[wp.vec3d]
) -> tuple[Separation, int]:
    """The distance is 0 if the shapes touch, and huge beyond `reach`. Also counts the simplex, left in `points`."""
    on_a = wp.empty(shape=4, dtype=wp.vec3d)
    found = Separation()
    found.normal = guess
    found.distance = HUGE
    at_least = real(-HUGE)
    count = int(0)
    for _ in range(ITERATIONS):
        on_a[count] = support(hulls, a, found.normal)
        points[count] = on_a[count] - support(hulls, b, -found.normal)
        at_least = wp.max(at_least, -wp.dot(points[count], found.normal))
        # Shapes that are far apart need less care.
        slack = CONVERGED * size + real(1.0e-6) * wp.max(at_least - real(0.05) * size, ZERO)
        if at_least > reach or found.distance - at_least <= slack:
            break
        nearest, weights = nearest_on_simplex(points, count)
        distance = wp.length(nearest)
        if not distance < found.distance:
            break
        found.distance = distance
        found.point = wp.vec3d()
        kept = int(0)
        for i in range(count + 1):
            if weights[i] > ZERO:
                found.point += on_a[i] * weights[i]
                on_a[kept] = on_a[i]
                points[kept] = points[i]
                kept += 1
        count = kept
        if distance <= TOUCHING * size or count == 4:
            break
        found.normal = nearest / -distance
    if at_least > reach:
        found.distance = HUGE
    elif count > 0 and (found.distance <= TOUCHING * size or at_least <= ZERO):
        found.distance = ZERO
    return found, count


@wp.func
def corner_of(face: int, k: int) -> int:
    """A face of the polytope holds three indices, a byte each, anticlockwise from outside."""
    return (face >> (8 * k)) & 255


@stage
def face_normal(points: wp.array[wp.vec3d], face: int) -> wp.vec3d:
    first = points[corner_of(face, 0)]
    return unit(wp.cross(points[corner_of(face, 1)] - first, points[corner_of(face, 2)] - first))


@stage
def expand(points: wp.array[wp.vec3d], new: int, faces: wp.array[int], count: int, slack: real) -> int:
    """Replace the faces that a new point sees by a fan from it to their horizon. Returns the number of faces."""
    edges = wp.zeros(shape=VERTICES, dtype=int)  # bit j of word i: a face that goes had the edge from i to j
    kept = int(0)
    for f in range(count):
        face = faces[f]
        if wp.dot(face_normal(points, face), points[new] - points[corner_of(face, 0)]) > slack:
            for k in range(3):
                edges[corner_of(face, k)] = edges[corner_of(face, k)] | (1 << corner_of(face, (k + 1) % 3))
        else:
            faces[kept] = face
            kept += 1
    for i in range(new):
        for j in range(wp.where(edges[i] == 0, 0, new)):
            if (edges[i] >> j) & 1 != 0 and (edges[j] >> i) & 1 == 0 and kept < FACES:
                faces[kept] = i | (j << 8) | (new << 16)
                kept += 1
    return kept


@stage
def epa(
    hulls: Hulls, a: Convex, b: Convex, size: real, points: wp.array[wp.vec3d], given: int
) -> tuple[wp.vec3d, real]:
    """The way for b to leave a, and how far, from a simplex of `given` points that holds or touches the origin."""
    faces = wp.empty(shape=FACES, dtype=int)
    faces[0] = (1 << 8) | (2 << 16)  # the two sides of the first triangle
    faces[1] = (2 << 8) | (1 << 16)
    face_count = int(2)
    normal = wp.vec3d(ZERO, ZERO, ONE)
    depth = real(HUGE)
    for count in range(wp.min(given, 3), VERTICES):
        if count >= given:
            direction = wp.vec3d(ZERO, ZERO, ONE)
            at_least = real(TOUCHING * size)
            if count == 2:
                direction = perpendicular(points[1] - points[0])
            elif count > 2:
                at_least = HUGE
                for f in range(face_count):
                    outward = face_normal(points, faces[f])
                    height = wp.dot(outward, points[corner_of(faces[f], 0)])
                    if height < at_least and wp.length_sq(outward) > real(0.5):
                        at_least = height
                        direction = outward
            points[count] = support(hulls, a, direction) - support(hulls, b, -direction)
            extent = wp.dot(points[count], direction)
            if extent < depth:
                depth = extent
                normal = direction
            if depth - at_least <= TOUCHING * size:
                break
        if count > 2:
            face_count = expand(points, count, faces, face_count, wp.where(count == 3, ZERO, CONVERGED * size))
    return normal, depth


@stage
def separation(hulls: Hulls, a: Convex, b: Convex, guess: wp.vec3d, size: real, reach: real) -> Separation:
    """`guess` is a unit vector from a to b, and `size` the smaller one's. Beyond `reach`, the distance is huge."""
    points = wp.empty(shape=VERTICES, dtype=wp.vec3d)
    way = wp.vec3d(guess)
    shift = real(0.0)
    result = Separation()
    result.distance = HUGE
    for attempt in range(PASSES):
        moved = Convex(b.type, b.hull, b.origin + way * shift, b.rotation, b.size)  # type: ignore[call-arg]
        found, count = gjk(hulls, a, moved, way, size, wp.where(attempt == 0, wp.max(reach, ZERO), HUGE), points)
        if found.distance == HUGE or (attempt > 0 and found.distance == ZERO):
            break
        agreement = wp.dot(way, found.normal)
        result = found
        result.distance = found.distance - shift * agreement
        if wp.where(attempt == 0, found.distance > NEAR * size, agreement > ONE - real(1.0e-7)):
            break
        if found.distance == ZERO:
            normal, depth = epa(hulls, a, b, size, points, count)
            result.normal = normal
            result.distance = -depth
        way = result.normal
        shift = DRAWN_APART * size - result.distance
    return result
