"""Articulated-body inertias."""

import warp as wp

from steel.solver.dynamics.spatial import cross_rows, wrench_from
from steel.solver.model.workspace import Subtree


@wp.struct
class Articulated:
    """A subtree's articulated inertia [[mass, coupling], [couplingᵀ, spin]] and the impulse on it."""

    mass: wp.mat33
    coupling: wp.mat33
    spin: wp.mat33
    impulse: wp.spatial_vector


@wp.func
def upper_triangle(m: wp.mat33) -> wp.spatial_vector:
    return wp.spatial_vector(m[0, 0], m[1, 1], m[2, 2], m[0, 1], m[0, 2], m[1, 2])


@wp.func
def symmetric(v: wp.spatial_vector) -> wp.mat33:
    return wp.mat33(v[0], v[3], v[4], v[3], v[1], v[5], v[4], v[5], v[2])


@wp.func
def packed(a: Articulated) -> Subtree:
    return Subtree(upper_triangle(a.mass), upper_triangle(a.spin), a.coupling, a.impulse, 0.0)  # type: ignore[call-arg]


@wp.func
def unpacked(kept: Subtree) -> Articulated:
    return Articulated(symmetric(kept.mass), kept.coupling, symmetric(kept.spin), kept.impulse)  # type: ignore[call-arg]


@wp.func
def shifted(a: Articulated, r: wp.vec3) -> Articulated:
    """The inertia and impulse of a subtree that is taken about r, seen at the origin."""
    b = Articulated()
    b.mass = a.mass
    b.coupling = a.coupling - cross_rows(a.mass, r)
    b.spin = a.spin - cross_rows(wp.transpose(a.coupling), r) - wp.transpose(cross_rows(wp.transpose(b.coupling), r))
    b.impulse = wrench_from(a.impulse, r)
    return b
