"""A tendon's length, its velocity, and where a force along it acts."""

import warp as wp

from steel.solver.dynamics.closure_forces import add_impulse
from steel.solver.dynamics.kinematics import body_pose, quaternion_at, twist_of
from steel.solver.dynamics.spatial import rotation_vector_between, wrench_from
from steel.solver.lanes import stage
from steel.solver.model.scene import BALL_TERM, JOINT_TERM, SEGMENT_TERM, WRENCH_TERM, Scene
from steel.solver.model.workspace import World, coordinate_of


@wp.struct
class Term:
    """A term's length and its Jacobian: a weight on one DOF, or a wrench on link b and its opposite on link a."""

    length: float
    dof: int
    weight: float
    link_a: int
    link_b: int
    point_a: wp.vec3
    point_b: wp.vec3
    wrench: wp.spatial_vector


@stage
def term_at(s: wp.ref[Scene], w: wp.ref[World], i: int) -> Term:
    info = s.tables.terms[i]
    term = Term()
    term.dof = info.dof
    term.link_a = info.link_a
    term.link_b = info.link_b
    if info.kind == JOINT_TERM:
        x = w.coords[coordinate_of(w, info.dof)].q - info.b[1]
        term.length = x * (info.a[0] + x * (info.a[1] + x * (info.a[2] + x * info.b[0])))
        term.weight = info.a[0] + x * (2.0 * info.a[1] + x * (3.0 * info.a[2] + x * 4.0 * info.b[0]))
        return term
    pose = body_pose(s, w, info.link_b, -1)
    term.point_b = wp.transform_point(pose, info.b)
    if info.kind == SEGMENT_TERM:
        term.point_a = wp.transform_point(body_pose(s, w, info.link_a, -1), info.a)
        term.length = info.c[0] * wp.length(term.point_b - term.point_a)
        term.wrench = wp.spatial_vector(info.c[0] * wp.normalize(term.point_b - term.point_a), wp.vec3())
    elif info.kind == WRENCH_TERM:
        term.wrench = wp.spatial_vector(wp.transform_vector(pose, info.a), wp.transform_vector(pose, info.c))
    else:
        rotation = quaternion_at(w, w.links[info.link_b].info.coord)
        turn = rotation_vector_between(wp.quat_identity(), rotation)  # the same in the parent's axes as in the child's
        axis = wp.where(info.kind == BALL_TERM, info.a + wp.quat_rotate_inv(rotation, info.b), wp.normalize(turn))
        term.length = wp.dot(turn, axis)
        term.wrench = wp.spatial_vector(wp.vec3(), wp.transform_vector(pose, axis))
    return term


@stage
def wrench_speed(w: wp.ref[World], term: Term, share: float) -> float:
    """The part of a term's velocity that is not a DOF's, with `share` of this step's change in it."""
    relative = twist_of(w, term.link_b, term.point_b, share) - twist_of(w, term.link_a, term.point_a, share)
    return wp.dot(term.wrench, relative)


@stage
def tendon_state(s: wp.ref[Scene], w: wp.ref[World], t: int, share: float) -> wp.vec2:
    """Its length, and its velocity with `share` of this step's change in it."""
    info = s.tables.tendons[t]
    state = wp.vec2()
    for i in range(info.term_start, info.term_start + info.term_count):
        term = term_at(s, w, i)
        speed = wrench_speed(w, term, share)
        if term.dof >= 0:
            speed = term.weight * (w.dofs[term.dof].qd + wp.where(share != 0.0, share * w.dofs[term.dof].change, 0.0))
        state += wp.vec2(term.length, speed)
    return state


@stage
def stretch(s: wp.ref[Scene], index: int, length: float) -> float:
    rest = s.extras.tendon_rest[index]
    return length - wp.clamp(length, rest[0], rest[1])


@stage
def apply_at(w: wp.ref[World], link: int, impulse: wp.spatial_vector, point: wp.vec3) -> None:
    if link >= 0:
        add_impulse(w, link, wrench_from(impulse, point - w.links[link].com))


@stage
def apply_tendon_force(s: wp.ref[Scene], w: wp.ref[World], t: int, passive: float, active: float) -> None:
    """Forces that lengthen it. What the `active` one puts on a DOF joins the actuators' sum in `u_before`."""
    info = s.tables.tendons[t]
    for i in range(info.term_start, info.term_start + info.term_count):
        term = term_at(s, w, i)
        if term.dof >= 0:
            w.dofs[term.dof].u = w.dofs[term.dof].u + w.h * term.weight * passive
            w.dofs[term.dof].u_before = w.dofs[term.dof].u_before + term.weight * active
        impulse = term.wrench * (w.h * (passive + active))
        apply_at(w, term.link_b, impulse, term.point_b)
        apply_at(w, term.link_a, -impulse, term.point_a)
