"""The gyroscopic torque ω × Iω, by the implicit midpoint rule.

Taken at the step's start, as the other velocity terms are, it makes a tumbling body gain energy at every step. Taken at
the midpoint, it keeps the energy exactly. That holds for whatever turns as one rigid body on a free joint, a ball joint
or a gimbal: a link with all that is fixed to it, or held to it by stiff drives.
"""

import warp as wp
from newton import JointType

from steel.solver.dynamics.articulated import Articulated, shifted
from steel.solver.dynamics.coordinates import move_coordinate
from steel.solver.dynamics.gimbal import mount_of
from steel.solver.dynamics.spatial import axis_angle_rotation, solve_positive_definite, wrench_from
from steel.solver.lanes import stage
from steel.solver.model.scene import DYNAMIC, FREE_GIMBAL, LinkInfo, Scene
from steel.solver.model.workspace import World, takes_midpoint

# A body that turns less than this in a step [rad] gains under a millionth of its energy in it, and is left alone.
SLOW_TURN = wp.constant(1.0e-3)


@wp.func
def midpoint_spin(inertia: wp.mat33, spin: wp.vec3, h: float) -> wp.vec3:
    """The m of I·(m − ω) + ½h·m × I·m = 0, by Newton's method."""
    m = spin
    for _ in range(wp.where(wp.length_sq(spin) * h * h > 0.01, 3, 1)):
        momentum = inertia * m
        slope = wp.matrix_from_cols(wp.cross(m, inertia[0]), wp.cross(m, inertia[1]), wp.cross(m, inertia[2]))
        slope = inertia + 0.5 * h * (slope - wp.skew(momentum))
        scale = 1.0 / wp.max(wp.trace(inertia), 1.0e-30)
        m -= wp.inverse(slope * scale) * (scale * (inertia * (m - spin) + 0.5 * h * wp.cross(m, momentum)))
    return m


@wp.func
def is_lone_free_body(info: LinkInfo) -> bool:
    """Its inertia is known before the factorization, so `forces.py` takes its torque at the midpoint at once."""
    return info.type == JointType.FREE and info.child_count == 0


@stage
def needs_midpoint(s: wp.ref[Scene], w: wp.ref[World], i: int) -> bool:
    info = w.links[i].info
    if not (info.type == JointType.FREE or info.type == JointType.BALL or info.type == FREE_GIMBAL):
        return False
    fast = wp.length(wp.spatial_bottom(w.links[i].twist)) * w.dt > SLOW_TURN
    return fast and info.role == DYNAMIC and not is_lone_free_body(info) and takes_midpoint(s, w)


@stage
def has_fixed_pivot(w: wp.ref[World], i: int) -> bool:
    """Whether no force can move the point that the link turns about."""
    if w.links[i].info.linear_count > 0:
        return False
    above = mount_of(w, i)
    while above >= 0:
        if w.links[above].info.dof_count > 0 and w.links[above].info.role == DYNAMIC:
            return False
        above = w.links[above].info.parent
    return True


@wp.func
def central_inertia(a: Articulated) -> wp.mat33:
    """The rotational inertia of a subtree that is free to translate: a Schur complement."""
    lightness = wp.inverse(a.mass)
    t = wp.transpose(a.coupling)
    return a.spin - wp.matrix_from_rows(t * (lightness * t[0]), t * (lightness * t[1]), t * (lightness * t[2]))


@wp.func
def is_rigid(inertia: wp.mat33) -> bool:
    """A rigid body's moments meet the triangle inequality. Those of a subtree with loose joints need not."""
    scaled = inertia / wp.max(wp.trace(inertia), 1.0e-30)
    return wp.determinant(scaled) > 1.0e-6 and wp.determinant(wp.diag(wp.vec3(0.5005)) - scaled) > 0.0


@stage
def keep_momentum(
    s: wp.ref[Scene], w: wp.ref[World], i: int, a: Articulated, before: wp.vec3, after: wp.vec3
) -> wp.spatial_vector:
    """A free joint follows its own link's centre of mass, and it is that of the whole that must go straight."""
    info = w.links[i].info
    mass = wp.trace(a.mass) / 3.0
    c = a.coupling
    r = wp.vec3(c[1, 2] - c[2, 1], c[2, 0] - c[0, 2], c[0, 1] - c[1, 0]) / wp.max(2.0 * mass, 1.0e-30)
    turned = wp.quat_rotate(axis_angle_rotation(wp.normalize(after), w.h * wp.length(after)), r)
    shift = w.h * wp.cross(after, turned) - (turned - r)
    for k in range(3):
        move_coordinate(s, w, info.coord + k, wp.dot(shift, wp.spatial_top(w.dofs[info.dof + k].motion)))
    speed = w.h * wp.cross(before, wp.cross(before, r)) - wp.cross(after, turned - r)
    return wrench_from(wp.spatial_vector(mass * speed, wp.vec3()), r)


@stage
def midpoint_impulse(s: wp.ref[Scene], w: wp.ref[World], i: int, a: Articulated) -> wp.spatial_vector:
    """What to add to the impulse on a link's subtree `a`, in which the torque is that of the step's start."""
    info = w.links[i].info
    spin = wp.spatial_bottom(w.links[i].twist)
    inertia = central_inertia(a)
    applied = wp.vec3()
    if has_fixed_pivot(w, i):  # as a heavy top, whose weight turns it within the step too
        lever = s.model.body_com[info.body] - wp.transform_get_translation(s.model.joint_X_c[info.joint])
        about_pivot = shifted(a, wp.transform_vector(w.links[i].pose, lever))
        inertia = about_pivot.spin
        applied = wp.spatial_bottom(about_pivot.impulse) + w.h * wp.cross(spin, inertia * spin)
    if not is_rigid(inertia):
        return wp.spatial_vector()
    resisting = inertia + wp.diag(wp.vec3(w.dofs[info.dof + info.dof_count - 1].inertia))
    middle = midpoint_spin(resisting, spin + 0.5 * solve_positive_definite(resisting, applied), w.h)
    impulse = wp.spatial_vector(wp.vec3(), w.h * (wp.cross(spin, inertia * spin) - wp.cross(middle, inertia * middle)))
    if info.type == JointType.FREE:
        impulse += keep_momentum(s, w, i, a, spin, 2.0 * middle - spin)
    return impulse
