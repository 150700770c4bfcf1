"""The mass matrix, factored along the tree without ever being formed.

Featherstone's articulated-body recursion is a factorisation H⁻¹ = K·Kᵀ. The pass towards the root applies Kᵀ: it turns
impulses into u. The pass towards the leaves applies K: it turns u into velocities. Both take time and memory in
proportion to the number of DOFs, and trees that only touch share nothing.
"""

import warp as wp

from steel.solver.dynamics.articulated import packed, shifted, symmetric, unpacked, upper_triangle
from steel.solver.dynamics.gyroscopic import is_lone_free_body, midpoint_impulse, needs_midpoint
from steel.solver.dynamics.spatial import twist_at
from steel.solver.lanes import on_cuda, stage
from steel.solver.model.scene import DYNAMIC, GIMBAL, OUTER_RING, Scene
from steel.solver.model.workspace import World, is_skipped, sync

# A pivot this far under the inertia around it is rounding error.
SINGULAR = wp.constant(2.0e-7)
# At its lock a gimbal has two axes in one line. The outer one's pivot is kept above this fraction instead.
LOCKED = wp.constant(4.0e-6)


@stage
def take_pivot(s: wp.ref[Scene], w: wp.ref[World], d: int, pivot: float, around: float) -> float:
    """1 / √pivot. It is checked against the inertia `around` it."""
    if w.fresh and pivot <= SINGULAR * around:
        s.memory.singular[w.index] = w.dofs[d].index + 1
    return 1.0 / wp.sqrt(pivot)


@stage
def keep_factor(w: wp.ref[World], d: int, root: float, reaction: wp.spatial_vector, impulse: float) -> float:
    """Returns the DOF's u, with the `impulse` of its subtree along its axis."""
    u = root * (w.dofs[d].u + impulse)
    w.dofs[d].reaction = reaction
    w.dofs[d].root = root
    w.dofs[d].u = u
    return u


@stage
def eliminate(s: wp.ref[Scene], w: wp.ref[World], i: int, first: bool) -> None:
    """Gather a link's subtree, let its joint's DOFs give way one by one, and hand the rest to the parent."""
    info = w.links[i].info
    total = w.articulated[i]
    for c in range(info.first_child, info.first_child + info.child_count):
        child = w.articulated[c]
        total.mass += child.mass
        total.spin += child.spin
        total.coupling += child.coupling
        total.impulse += child.impulse
    a = unpacked(total)
    if first and needs_midpoint(s, w, i):
        a.impulse += midpoint_impulse(s, w, i, a)

    for k in range(info.dof_count):
        d = info.dof + info.dof_count - 1 - k
        motion = w.dofs[d].motion
        slide = wp.spatial_top(motion)
        turn = wp.spatial_bottom(motion)
        force = a.mass * slide + a.coupling * turn
        torque = slide * a.coupling + a.spin * turn
        pivot = wp.dot(slide, force) + wp.dot(turn, torque) + w.dofs[d].inertia
        root = float(0.0)
        if info.role == DYNAMIC:
            around = wp.trace(a.mass) * wp.length_sq(slide) + wp.trace(a.spin) * wp.length_sq(turn)
            if info.type >= GIMBAL and (info.type == OUTER_RING or k == 2):
                pivot = wp.max(pivot, LOCKED * around)
            root = take_pivot(s, w, d, pivot, around)
        force *= root
        torque *= root
        u = keep_factor(w, d, root, wp.spatial_vector(force, torque), wp.dot(motion, a.impulse))
        a.mass = symmetric(upper_triangle(a.mass - wp.outer(force, force)))
        a.coupling -= wp.outer(force, torque)
        a.spin = symmetric(upper_triangle(a.spin - wp.outer(torque, torque)))
        a.impulse -= wp.spatial_vector(force, torque) * u

    if info.parent >= 0:
        w.articulated[i] = packed(shifted(a, w.links[i].com - w.links[info.parent].com))


@stage
def eliminate_axis(
    s: wp.ref[Scene], w: wp.ref[World], d: int, turns: bool, inertia: wp.ref[wp.mat33], impulse: wp.ref[wp.vec3]
) -> None:
    axis = wp.where(turns, wp.spatial_bottom(w.dofs[d].motion), wp.spatial_top(w.dofs[d].motion))
    reaction = inertia * axis
    root = take_pivot(s, w, d, wp.dot(axis, reaction) + w.dofs[d].inertia, wp.trace(inertia) * wp.length_sq(axis))
    reaction *= root
    spatial = wp.where(turns, wp.spatial_vector(wp.vec3(), reaction), wp.spatial_vector(reaction, wp.vec3()))
    u = keep_factor(w, d, root, spatial, wp.dot(axis, impulse))
    inertia = symmetric(upper_triangle(inertia - wp.outer(reaction, reaction)))
    impulse -= reaction * u


@stage
def eliminate_free_body(s: wp.ref[Scene], w: wp.ref[World], i: int) -> None:
    """The same to the bit, for a lone one. Its turning and sliding are uncoupled, so a CPU does both at once."""
    a = unpacked(w.articulated[i])
    mass = a.mass
    spin = a.spin
    linear = wp.spatial_top(a.impulse)
    angular = wp.spatial_bottom(a.impulse)
    for k in range(3):
        eliminate_axis(s, w, w.links[i].info.dof + 5 - k, True, spin, angular)
        eliminate_axis(s, w, w.links[i].info.dof + 2 - k, False, mass, linear)


@stage
def factorize(s: wp.ref[Scene], w: wp.ref[World], first: bool) -> None:
    """From the leaves to the roots: factor the mass matrix, and turn the smooth impulses into u.

    The `first` of a step also moves the gyroscopic torque to the midpoint.
    """
    end = w.info.link_count
    while end > 0:
        start = w.links[end - 1].info.level_start
        for i in range(start + w.lane, end, w.lanes):
            info = w.links[i].info
            if not on_cuda() and is_lone_free_body(info) and info.parent < 0 and info.role == DYNAMIC:
                eliminate_free_body(s, w, i)
            elif not is_skipped(w, i):
                eliminate(s, w, i, first)
        sync(w)
        end = start


@stage
def propagate_impulses(w: wp.ref[World]) -> None:
    """From the roots to the leaves: the change of every joint speed and link twist that u makes."""
    start = int(0)
    while start < w.info.link_count:
        end = w.links[start].info.level_end
        for i in range(start + w.lane, end, w.lanes):
            if is_skipped(w, i):
                continue
            info = w.links[i].info
            change = wp.spatial_vector()
            if info.parent >= 0:
                change = twist_at(w.links[info.parent].change, w.links[i].com - w.links[info.parent].com)
            for d in range(info.dof, info.dof + info.dof_count):
                dof = w.dofs[d]
                speed = dof.root * (dof.u - wp.dot(dof.reaction, change))
                w.dofs[d].change = speed
                change += dof.motion * speed
            w.links[i].change = change
        sync(w)
        start = end
