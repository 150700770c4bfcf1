"""Small pieces of rigid-body algebra."""

import math

import warp as wp


@wp.func
def twist_at(twist: wp.spatial_vector, r: wp.vec3) -> wp.spatial_vector:
    """The same motion, seen at a point r further on."""
    spin = wp.spatial_bottom(twist)
    return wp.spatial_vector(wp.spatial_top(twist) + wp.cross(spin, r), spin)


@wp.func
def wrench_from(wrench: wp.spatial_vector, r: wp.vec3) -> wp.spatial_vector:
    """A wrench that acts at r, seen at the origin."""
    force = wp.spatial_top(wrench)
    return wp.spatial_vector(force, wp.spatial_bottom(wrench) + wp.cross(r, force))


@wp.func
def point_acceleration(accel: wp.spatial_vector, spin: wp.vec3, r: wp.vec3) -> wp.vec3:
    """The acceleration of the point r further on in a spinning body."""
    return wp.spatial_top(twist_at(accel, r)) + wp.cross(spin, wp.cross(spin, r))


@wp.func
def cross_rows(m: wp.mat33, r: wp.vec3) -> wp.mat33:
    """Each row crossed with r, which is m·[r]×."""
    return wp.matrix_from_rows(wp.cross(m[0], r), wp.cross(m[1], r), wp.cross(m[2], r))


@wp.func
def rotated_inertia(rotation: wp.quat, inertia: wp.mat33) -> wp.mat33:
    """R·I·Rᵀ, by rows: Warp's matrix product calls a fused multiply-add that WebAssembly lacks."""
    r = wp.quat_to_matrix(rotation)
    return wp.matrix_from_rows(r * (inertia * r[0]), r * (inertia * r[1]), r * (inertia * r[2]))


@wp.func
def frame_about(n: wp.vec3) -> wp.mat33:
    """The rows n, t₁, t₂ of a right-handed frame."""
    t = wp.normalize(wp.where(wp.abs(n[0]) < 0.8, wp.vec3(0.0, n[2], -n[1]), wp.vec3(-n[2], 0.0, n[0])))
    return wp.matrix_from_rows(n, t, wp.cross(n, t))


def _series(first: int) -> str:
    """Taylor's for the cosine (0) or for the sine over x (1), by Estrin's scheme. Up to x = 0.8 it is within 1e-13."""
    c = [repr((-1) ** k / math.factorial(2 * k + first)) for k in range(8)]
    pairs = [f"({c[k]} + {c[k + 1]} * x2)" for k in range(0, 8, 2)]
    return f"(({pairs[0]} + {pairs[1]} * x4) + ({pairs[2]} + {pairs[3]} * x4) * (x4 * x4))"


@wp.func_native(f"""
#if defined(__CUDACC_RTC__)
    float sine, cosine;
    sincospif(angle * 0.15915494309f, &sine, &cosine);  // fast math would make sinf too coarse for a slow turn
#else
    const double x = 0.5 * angle, x2 = x * x, x4 = x2 * x2;  // C libraries' sinf differ in the last bit
    const float sine = x2 < 0.64 ? x * {_series(1)} : wp::sin(x);
    const float cosine = x2 < 0.64 ? {_series(0)} : wp::cos(x);
#endif
    return wp::quat(axis[0] * sine, axis[1] * sine, axis[2] * sine, cosine);
""")
def axis_angle_rotation(axis: wp.vec3, angle: float) -> wp.quat:
    """The rotation by an angle about a unit axis."""
    ...


@wp.func_native("""
#if defined(__CUDA_ARCH__)
    return atan2f(y, x);
#else
    return wp::atan2((double)y, (double)x);
#endif
""")
def arctan2(y: float, x: float) -> float:  # type: ignore[empty-body]
    """Rounded from double precision off the GPU, as the sine above is, so that a page gives the CPU's bits."""
    ...


@wp.func_native("""
#if defined(__CUDA_ARCH__)
    return cbrtf(x);
#else
    return wp::cbrt((double)x);
#endif
""")
def cube_root(x: float) -> float:  # type: ignore[empty-body]
    """Rounded in the same way."""
    ...


@wp.func
def solve_positive_definite(a: wp.mat33, b: wp.vec3) -> wp.vec3:
    """By elimination, which stays accurate where the cofactors of a nearly singular matrix do not."""
    second = a[1] - a[0] * (a[1, 0] / a[0, 0])
    third = a[2] - a[0] * (a[2, 0] / a[0, 0])
    y = b[1] - b[0] * (a[1, 0] / a[0, 0])
    share = third[1] / second[1]
    z = (b[2] - b[0] * (a[2, 0] / a[0, 0]) - share * y) / (third[2] - share * second[2])
    y = (y - second[2] * z) / second[1]
    return wp.vec3((b[0] - a[0, 1] * y - a[0, 2] * z) / a[0, 0], y, z)


@wp.func
def integrate_rotation(rotation: wp.quat, turn: wp.vec3) -> wp.quat:
    """The rotation after a further turn, given as a rotation vector in the outer frame."""
    return wp.normalize(axis_angle_rotation(wp.normalize(turn), wp.length(turn)) * rotation)


@wp.func
def rotation_vector_between(start: wp.quat, end: wp.quat) -> wp.vec3:
    """The shortest rotation vector that takes `start` to `end`, in the outer frame."""
    d = end * wp.quat_inverse(start)
    axis = wp.vec3(d[0], d[1], d[2]) * wp.sign(d[3])
    return wp.normalize(axis) * (2.0 * arctan2(wp.length(axis), wp.abs(d[3])))
