"""Implicit damping after the constraints, in MuJoCo's order.

The rows are solved with the mass matrix M alone, which gives the change Δ₁ of the speeds. The step then takes the Δ of
(M + h·D)·Δ = M·Δ₁, where D is the damping of joints and actuators. Without rows that is the plain implicit step.
"""

import warp as wp

from steel.solver.dynamics.actuators import add_actuator_damping
from steel.solver.dynamics.articulated import Articulated, packed
from steel.solver.dynamics.factorization import factorize, propagate_impulses
from steel.solver.dynamics.forces import is_actuated, world_inertia
from steel.solver.lanes import offset_address, stage
from steel.solver.model.scene import Scene
from steel.solver.model.workspace import SUBTREE_WORDS, Subtree, World, sync


@stage
def damp_late(s: wp.ref[Scene], w: wp.ref[World]) -> None:
    """The blocks lie where the articulated inertias did, and are still needed. So this factorises elsewhere."""
    usual = w.articulated
    spare = offset_address(s.memory.inertias.ptr, w.index * s.layout.spare_links * SUBTREE_WORDS)
    w.articulated = wp.array(ptr=spare, shape=(0,), dtype=Subtree)
    for i in range(w.lane, w.info.link_count, w.lanes):
        mass = s.model.body_mass[w.links[i].info.body]
        change = w.links[i].change
        own = Articulated()
        own.mass = wp.diag(wp.vec3(mass))
        own.spin = world_inertia(s, w, i)
        own.impulse = wp.spatial_vector(mass * wp.spatial_top(change), own.spin * wp.spatial_bottom(change))
        w.articulated[i] = packed(own)
    for d in range(w.lane, w.info.dof_count, w.lanes):
        w.dofs[d].u = w.dofs[d].inertia * w.dofs[d].change
        if is_actuated(w, d) and s.settings[w.index].damping_mode != 0.0:
            w.dofs[d].inertia = w.dofs[d].inertia + w.h * s.model.joint_damping[w.dofs[d].index]
    sync(w)
    add_actuator_damping(s, w)
    factorize(s, w, False)
    propagate_impulses(w)
    w.articulated = usual
