"""Rows that hold both ways: mimic joints, and the joints that close a loop.

A ball joint is a pin. A revolute joint is a pin and a hinge, and a fixed joint is a pin and a weld.
"""

import warp as wp

from steel.solver.constraints.rows import UNBOUNDED, Rows, allocate_block, no_rows
from steel.solver.dynamics.kinematics import body_pose
from steel.solver.dynamics.spatial import frame_about, point_acceleration, rotation_vector_between
from steel.solver.lanes import stage
from steel.solver.model.scene import Scene
from steel.solver.model.workspace import HINGE, MIMIC, PIN, World


@stage
def allocate_closures(s: wp.ref[Scene], w: wp.ref[World]) -> None:
    for c in range(w.info.closure_start, w.info.closure_start + w.info.closure_count):
        closure = s.tables.closures[c]
        size = wp.where(closure.kind == MIMIC, 1, wp.where(closure.kind == HINGE, 2, 3))
        allocate_block(s, w, w.lane == 0 and s.model.joint_enabled[closure.joint], closure.kind, c, size)


@stage
def coordinate(w: wp.ref[World], d: int) -> float:
    info = w.links[w.dofs[d].link].info
    return w.coords[info.coord + d - info.dof].q


@stage
def bias_acceleration(w: wp.ref[World], link: int, point: wp.vec3) -> wp.vec3:
    """The acceleration of a link's point while the joint speeds stay as they are."""
    if link < 0:
        return wp.vec3()
    return point_acceleration(w.links[link].bias, wp.spatial_bottom(w.links[link].twist), point - w.links[link].com)


@stage
def closure_rows(s: wp.ref[Scene], w: wp.ref[World], c: int) -> Rows:
    closure = s.tables.closures[c]
    rate = s.settings[w.index].baumgarte / w.dt
    rows = no_rows()
    rows.link_a = closure.link_a
    rows.link_b = closure.link_b
    rows.low = -UNBOUNDED
    rows.high = UNBOUNDED
    if closure.kind == MIMIC:
        coeffs = s.model.joint_mimic_coeffs[closure.joint]
        rows.dof_a = closure.dof_a
        rows.dof_b = closure.dof_b
        rows.weight_a = -coeffs[1]
        rows.weight_b = 1.0
        error = coordinate(w, closure.dof_b) - coeffs[0] - coeffs[1] * coordinate(w, closure.dof_a)
        rows.correction = wp.vec3(-rate * error, 0.0, 0.0)
        return rows

    a = body_pose(s, w, closure.link_a, closure.body_a) * s.model.joint_X_p[closure.joint]
    b = w.links[closure.link_b].pose * s.model.joint_X_c[closure.joint]
    rows.point_a = wp.transform_get_translation(a)
    rows.point_b = wp.transform_get_translation(b)
    rows.axes = wp.identity(3, dtype=float)
    rows.angular = closure.kind != PIN
    rows.cone = -1.0
    if closure.kind == PIN:
        # The anchors travel on arcs, which part by ½h²·(their difference in acceleration) within the step.
        parting = (
            0.5
            * w.h
            * (bias_acceleration(w, rows.link_b, rows.point_b) - bias_acceleration(w, rows.link_a, rows.point_a))
        )
        rows.correction = rate * (rows.point_a - rows.point_b) - parting
    elif closure.kind == HINGE:
        axis = s.model.joint_axis[closure.qd_start]
        rows.axes = frame_about(wp.transform_vector(a, axis))
        rows.correction = rate * (rows.axes * wp.cross(wp.transform_vector(b, axis), rows.axes[0]))
        rows.low = 0.0  # the turn about the hinge itself is free
        rows.high = 0.0
    else:
        rows.correction = rate * rotation_vector_between(wp.transform_get_rotation(b), wp.transform_get_rotation(a))
    return rows
