"""Joints that break under load. The step is solved again without one, so it carries no more than it could bear."""

import warp as wp

from steel.solver.constraints.pool import entries_of
from steel.solver.constraints.projection import apply_impulse
from steel.solver.dynamics.closure_forces import is_broken
from steel.solver.lanes import stage
from steel.solver.model.scene import Scene, property_of
from steel.solver.model.workspace import AXIS, HINGE, PIN, STRUT, WELD, World, block_at, sync


@stage
def break_joints(s: wp.ref[Scene], w: wp.ref[World]) -> bool:
    """Break the joint that is furthest past its force or its torque, which may relieve the others, if one is."""
    worst = float(1.0)
    joint = int(-1)
    for i in range(w.block_count):
        b = block_at(s, w, i)[0]
        if b.kind >= PIN and b.kind <= STRUT:
            own = s.tables.closures[b.source].joint
            bearable = property_of(s.properties.joint_break_force, own, wp.inf)
            if b.kind == HINGE or b.kind == WELD:
                bearable = property_of(s.properties.joint_break_torque, own, wp.inf)
            load = wp.length(b.impulse) / w.h
            if load > worst * bearable:
                worst = load / wp.max(bearable, 1.0e-20)
                joint = own
    if joint < 0:
        return False
    sync(w)
    s.memory.reactions[joint].broken = 1
    sync(w)
    for i in range(w.block_count):
        block = block_at(s, w, i)
        b = block[0]
        if b.kind >= AXIS and b.kind <= STRUT and is_broken(s, s.tables.closures[b.source].joint):
            sync(w)
            block[0].impulse = wp.vec3()
            block[0].low = 0.0
            block[0].high = 0.0
            block[0].pair_step = 0.0
            apply_impulse(s, w, block, entries_of(s, block), -b.impulse)
    return True
