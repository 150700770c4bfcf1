"""Joint reactions, by Newton-Euler from the leaves up: a joint gives what the motion takes and nothing else does."""

import warp as wp

from steel.solver.constraints.active_set import rows_of
from steel.solver.dynamics.closure_forces import closure_torque, is_closed_axis
from steel.solver.dynamics.forces import unbalanced_wrench, world_inertia
from steel.solver.dynamics.spatial import wrench_from
from steel.solver.lanes import stage
from steel.solver.model.scene import SHARED, Scene, property_of
from steel.solver.model.workspace import AXIS, MIMIC, STRUT, World, block_at, closure_end, is_asleep, sync
from steel.solver.sleeping.sleepers import sleepers_of
from steel.solver.teams import ballot


@stage
def parent_wrench(w: wp.ref[World], i: int) -> wp.spatial_vector:
    """About the link's centre of mass. It has the place of the bias, which the step is done with."""
    return w.links[i].bias


@stage
def add_to(w: wp.ref[World], link: int, wrench: wp.spatial_vector, point: wp.vec3) -> None:
    if link >= 0:
        w.links[link].bias = parent_wrench(w, link) + wrench_from(wrench, point - w.links[link].com)


@stage
def add_to_closure(s: wp.ref[Scene], joint: int, wrench: wp.spatial_vector) -> None:
    s.memory.reactions[joint].wrench = s.memory.reactions[joint].wrench + wrench


@stage
def add_constraints(s: wp.ref[Scene], w: wp.ref[World], tracked: bool) -> None:
    for c in range(w.info.closure_start, closure_end(w)):
        if tracked and s.tables.closures[c].kind > MIMIC:
            s.memory.reactions[s.tables.closures[c].joint].wrench = wp.spatial_vector()
    for c in range(w.info.closure_start, closure_end(w)):
        closure = s.tables.closures[c]
        if is_closed_axis(s, closure):
            torque = closure_torque(s, w, closure)
            add_to(w, closure.link_a, torque, wp.vec3())
            add_to(w, closure.link_b, -torque, wp.vec3())
            if tracked:
                add_to_closure(s, closure.joint, torque)
    for i in range(w.block_count):
        block = block_at(s, w, i)
        if block[0].kind >= AXIS:
            rows = rows_of(s, w, block)
            load = block[0].impulse * rows.axes / w.h
            wrench = wp.where(rows.angular, wp.spatial_vector(wp.vec3(), load), wp.spatial_vector(load, wp.vec3()))
            if block[0].kind <= STRUT:
                joint = s.tables.closures[block[0].source].joint
                if joint == w.links[rows.link_b].info.joint:  # a distance joint that carries its child
                    continue
                if tracked:
                    add_to_closure(s, joint, wrench)
            add_to(w, rows.link_a, wrench, rows.point_a)
            add_to(w, rows.link_b, -wrench, rows.point_b)


@stage
def has_load_friction(s: wp.ref[Scene], w: wp.ref[World]) -> bool:
    found = bool(False)
    for d in range(w.lane, w.info.dof_count, w.lanes):
        found = found or property_of(s.properties.joint_friction_load_coefficient, w.dofs[d].index, 0.0) > 0.0
    return ballot(w.team, found)[1] > 0


@stage
def find_reactions(s: wp.ref[Scene], w: wp.ref[World], tracked: bool) -> None:
    """Find each link's `parent_wrench` and, if they are `tracked`, fill in `Memory.reactions`."""
    sync(w)
    for i in range(w.lane, w.info.link_count, w.lanes):
        accel = w.links[i].bias + w.links[i].change / w.h
        w.links[i].bias = -unbalanced_wrench(s, w, i, world_inertia(s, w, i), accel)
    sync(w)
    if w.lane == 0:
        add_constraints(s, w, tracked)
        for k in range(w.info.link_count):
            i = w.info.link_count - 1 - k
            link = w.links[i]
            if is_asleep(w, i):
                w.links[i].bias = sleepers_of(s, w)[i].wrench
            wrench = parent_wrench(w, i)
            add_to(w, link.info.parent, wrench, link.com)
            if tracked and link.info.role != SHARED:
                seat = wp.transform_point(link.pose, wp.transform_get_translation(s.model.joint_X_c[link.info.joint]))
                s.memory.reactions[link.info.joint].wrench = wrench_from(wrench, link.com - seat)
                load = wp.length(wp.spatial_top(wrench)) + wp.length(wp.spatial_bottom(wrench))
                s.memory.reactions[link.info.joint].load = load
    sync(w)
