"""Rows of mimic joints, distance joints, and the joints that close a loop.

A ball joint is a pin. A revolute joint is a pin and a hinge, and a fixed joint is a pin and a weld. Each axis that a
closing joint leaves free has a soft row for its armature and damping.
"""

import warp as wp

from steel.solver.constraints.compliance import compliance_in, is_soft, softened, softened_row
from steel.solver.constraints.rows import Rows, allocate_block, stabilization_velocity, unbounded_rows
from steel.solver.dynamics.closure_forces import closure_axis, closure_speed, is_engaged, parent_frame, virtual_inertia
from steel.solver.dynamics.coordinates import precise_coordinate
from steel.solver.dynamics.kinematics import joint_axis, jointless_twist, twist_of
from steel.solver.dynamics.spatial import frame_about, point_acceleration, rotation_vector_between
from steel.solver.lanes import extended, stage
from steel.solver.model.scene import ClosureInfo, Scene
from steel.solver.model.workspace import (
    AXIS,
    HINGE,
    MIMIC,
    PIN,
    TETHER,
    VIRTUAL_INERTIA,
    World,
    closure_end,
    coordinate_of,
    tracks_reactions,
)


@stage
def axis_inertia(s: wp.ref[Scene], w: wp.ref[World], closure: ClosureInfo) -> float:
    """Armature and implicit damping, as they would stand on the mass matrix's diagonal."""
    return s.model.joint_armature[closure.qd_start] + w.h * s.model.joint_damping[closure.qd_start]


@stage
def has_bound(s: wp.ref[Scene], closure: ClosureInfo) -> bool:
    """Whether a distance joint needs this one of its two blocks. A negative bound is none."""
    shortest = s.model.joint_limit_lower[closure.qd_start]
    longest = s.model.joint_limit_upper[closure.qd_start]
    if closure.kind == TETHER:
        return longest >= 0.0 and longest < 1.0e9
    return shortest > 0.0 and (longest < 0.0 or shortest < longest)


@stage
def allocate_closures(s: wp.ref[Scene], w: wp.ref[World]) -> None:
    for c in range(w.info.closure_start, closure_end(w)):
        closure = s.tables.closures[c]
        if w.lane == 0 and tracks_reactions(s) and not s.model.joint_enabled[closure.joint]:
            s.memory.reactions[closure.joint].broken = 0  # so that it holds when it is enabled again
        wanted = w.lane == 0 and is_engaged(s, closure.joint)
        if closure.kind == AXIS:
            wanted = wanted and axis_inertia(s, w, closure) > 0.0
        elif closure.kind == VIRTUAL_INERTIA:
            wanted = wanted and wp.max(virtual_inertia(s, w, closure)) > 0.0
        elif extended() and closure.kind >= TETHER:
            wanted = wanted and s.settings[w.index].enable_joint_limits != 0.0 and has_bound(s, closure)
        size = wp.where(closure.kind < PIN, 1, wp.where(closure.kind == HINGE, 2, 3))
        allocate_block(s, w, wanted, closure.kind, c, size)


@stage
def mimic_rows(s: wp.ref[Scene], w: wp.ref[World], closure: ClosureInfo) -> Rows:
    rows = unbounded_rows()
    rows.weight_b = 1.0
    if closure.kind == VIRTUAL_INERTIA:  # λ = a·(v − v₀) cancels the lent inertia a
        lent = virtual_inertia(s, w, closure)
        rows.dof_b = wp.where(lent[0] > 0.0, closure.dof_a, closure.dof_b)
        rows.link_b = w.dofs[rows.dof_b].link
        rows.target = wp.vec3(w.dofs[rows.dof_b].qd, 0.0, 0.0)
        rows.softness = -1.0 / wp.max(lent)
        return rows
    coeffs = s.model.joint_mimic_coeffs[closure.joint]
    rows.link_a = closure.link_a
    rows.link_b = closure.link_b
    rows.dof_a = closure.dof_a
    rows.dof_b = closure.dof_b
    rows.weight_a = -coeffs[1]
    leader = precise_coordinate(s, w, coordinate_of(w, closure.dof_a))
    follower = precise_coordinate(s, w, coordinate_of(w, closure.dof_b))
    error = float(follower - wp.float64(coeffs[0]) - wp.float64(coeffs[1]) * leader)
    rows.correction = wp.vec3(-s.settings[w.index].baumgarte / w.dt * error, 0.0, 0.0)
    return softened_row(w, rows, compliance_in(s, w, s.extras.joint_compliance, closure.joint), error)


@stage
def bias_acceleration(w: wp.ref[World], link: int, point: wp.vec3) -> wp.vec3:
    """The acceleration of a link's point while the joint speeds stay as they are."""
    if link < 0:
        return wp.vec3()
    return point_acceleration(w.links[link].bias, wp.spatial_bottom(w.links[link].twist), point - w.links[link].com)


@stage
def link_size(s: wp.ref[Scene], w: wp.ref[World], link: int, point: wp.vec3) -> float:
    """The link's radius of gyration about a point."""
    if link < 0:
        return 0.0
    body = w.links[link].info.body
    spread = 0.5 * wp.trace(s.model.body_inertia[body]) / wp.max(s.model.body_mass[body], 1.0e-20)
    return wp.sqrt(wp.length_sq(point - w.links[link].com) + spread)


@stage
def distance_row(s: wp.ref[Scene], w: wp.ref[World], closure: ClosureInfo, pin: Rows) -> Rows:
    """In place of the rows that would pin the same two points together."""
    apart = pin.point_b - pin.point_a
    length = wp.length(apart)
    along = wp.where(length > 1.0e-9, apart / length, wp.vec3(0.0, 0.0, -1.0))
    relative = twist_of(w, pin.link_b, pin.point_b, 1.0) - twist_of(w, pin.link_a, pin.point_a, 1.0)
    velocity = wp.spatial_top(relative - jointless_twist(s, w, closure.link_a, closure.body_a, pin.point_a))
    # Motion across the line lengthens it too. With that in the target, as in SHAKE, a pendulum keeps its energy.
    across = wp.min(w.h * w.h * wp.length_sq(velocity - along * wp.dot(along, velocity)), length * length)
    lengthening = across / wp.max(length + wp.sqrt(length * length - across), 1.0e-9) / w.h
    lengthening += wp.dot(along, -pin.correction)
    shortest = s.model.joint_limit_lower[closure.qd_start]
    longest = s.model.joint_limit_upper[closure.qd_start]
    sign = wp.where(closure.kind == TETHER, -1.0, 1.0)
    gap = sign * (length - wp.where(closure.kind == TETHER, longest, shortest))
    rows = pin
    rows.axes = wp.matrix_from_rows(sign * along, wp.vec3(), wp.vec3())
    rows.cone = 0.0
    least = -s.settings[w.index].baumgarte * gap / w.dt
    if closure.kind != TETHER or shortest < longest:  # not a rod
        rows.low = 0.0
        least = stabilization_velocity(s, w, gap)
    rows.correction = wp.vec3(least - sign * lengthening, 0.0, 0.0)
    return rows


@stage
def closure_rows(s: wp.ref[Scene], w: wp.ref[World], c: int) -> Rows:
    closure = s.tables.closures[c]
    if closure.kind <= MIMIC:
        return mimic_rows(s, w, closure)
    error = wp.vec3()
    a = parent_frame(s, w, closure)
    b = w.links[closure.link_b].pose * s.model.joint_X_c[closure.joint]
    rows = unbounded_rows()
    rows.link_a = closure.link_a
    rows.link_b = closure.link_b
    rows.point_a = wp.transform_get_translation(a)
    rows.point_b = wp.transform_get_translation(b)
    rows.axes = wp.identity(3, dtype=float)
    rows.angular = closure.kind != PIN and closure.kind < TETHER
    rows.cone = -1.0
    reach = float(1.0)
    if closure.kind == AXIS:  # λ = −armature·(v − v₀) − h·damping·v
        rows.axes = wp.matrix_from_rows(closure_axis(s, w, closure), wp.vec3(), wp.vec3())
        rows.softness = 1.0 / axis_inertia(s, w, closure)
        momentum = s.model.joint_armature[closure.qd_start] * closure_speed(s, w, closure, 0.0)
        rows.target = wp.vec3(momentum * rows.softness, 0.0, 0.0)
        rows.cone = 0.0
    elif not rows.angular:
        # The anchors travel on arcs, which part by ½h²·(their difference in acceleration) within the step.
        parting = bias_acceleration(w, rows.link_b, rows.point_b) - bias_acceleration(w, rows.link_a, rows.point_a)
        error = rows.point_b - rows.point_a
        rows.correction = -0.5 * w.h * parting
        size = wp.max(link_size(s, w, rows.link_a, rows.point_a), link_size(s, w, rows.link_b, rows.point_b))
        reach = wp.max(size, 1.0e-3)
        pinned = closure.kind == PIN or (closure.kind == TETHER and s.model.joint_limit_upper[closure.qd_start] == 0.0)
        if extended() and not pinned:
            rows = distance_row(s, w, closure, rows)
            error = wp.vec3()
    elif closure.kind == HINGE:
        axis = joint_axis(s, closure.qd_start)
        rows.axes = frame_about(wp.transform_vector(a, axis))
        error = rows.axes * wp.cross(rows.axes[0], wp.transform_vector(b, axis))
        rows.low = 0.0  # the turn about the hinge itself is free
        rows.high = 0.0
    else:
        error = -rotation_vector_between(wp.transform_get_rotation(b), wp.transform_get_rotation(a))
    parted = rows.correction
    rows.correction -= s.settings[w.index].baumgarte / w.dt * error
    rows.misfit = s.settings[w.index].baumgarte * wp.length(error) / reach
    carried = jointless_twist(s, w, closure.link_a, closure.body_a, rows.point_a)
    rows.target += rows.axes * wp.where(rows.angular, wp.spatial_bottom(carried), wp.spatial_top(carried))
    compliance = compliance_in(s, w, s.extras.joint_compliance, closure.joint)
    if is_soft(compliance) and closure.kind != AXIS and closure.kind < TETHER:
        compliance[7] = wp.where(rows.angular, compliance[8], compliance[7])
        twist = compliance[9] * rotation_vector_between(wp.transform_get_rotation(b), wp.transform_get_rotation(a))
        size = wp.sqrt(wp.length_sq(rows.point_b - rows.point_a) + wp.length_sq(twist))
        rows = softened(w, rows, compliance, error, size, wp.vec3(1.0))
        rows.correction = 2.0 * parted  # MuJoCo holds the anchors' acceleration, and not their travel in the step
    return rows
