"""Articulated-body inertias."""

import warp as wp

from steel.solver.dynamics.spatial import cross_rows, wrench_from
from steel.solver.model.workspace import Articulated


@wp.func
def shifted(a: Articulated, r: wp.vec3) -> Articulated:
    """The inertia and impulse of a subtree that is taken about r, seen at the origin."""
    b = Articulated()
    b.mass = a.mass
    b.coupling = a.coupling - cross_rows(a.mass, r)
    b.spin = a.spin - cross_rows(wp.transpose(a.coupling), r) - wp.transpose(cross_rows(wp.transpose(b.coupling), r))
    b.impulse = wrench_from(a.impulse, r)
    return b
