"""Rows on a single DOF: drives, dry friction, position limits and velocity limits."""

import warp as wp

from steel.solver.constraints.compliance import compliance_in, is_soft, softened_row
from steel.solver.constraints.rows import UNBOUNDED, Rows, allocate_block, is_allocated, no_rows, stabilization_velocity
from steel.solver.dynamics.forces import distance_to, drive_gains, is_actuated
from steel.solver.lanes import stage
from steel.solver.model.scene import Scene, property_of
from steel.solver.model.workspace import (
    DRIVE,
    FRICTION,
    LOWER,
    TOO_FAST,
    TOO_SLOW,
    UPPER,
    World,
    coordinate_of,
    has_extras,
    has_quaternion,
    tracks_reactions,
)
from steel.solver.teams import ballot

# A limit gets its row at once when the step would end this near to it [rad or m]. Later it must be crossed.
LIMIT_SLOP = wp.constant(2.0e-3)


@stage
def limit_gap(s: wp.ref[Scene], w: wp.ref[World], kind: int, d: int) -> float:
    q = w.coords[coordinate_of(w, d)].q
    i = w.dofs[d].index
    return wp.where(kind == LOWER, q - s.model.joint_limit_lower[i], s.model.joint_limit_upper[i] - q)


@wp.func
def direction(kind: int) -> float:
    """Which way a row pushes its DOF."""
    return wp.where(kind == UPPER or kind == TOO_FAST, -1.0, 1.0)


@stage
def fuses_speed_limits(s: wp.ref[Scene], w: wp.ref[World]) -> bool:
    """Whether a drive row also clamps its DOF's speed, in place of rows for that."""
    settings = s.settings[w.index]
    limited = settings.enable_joint_velocity_limits != 0.0 and settings.velocity_limit_activation_fraction <= 1.0
    return limited and settings.drive_mode != 0.0 and settings.fuse_joint_velocity_limits != 0.0


@stage
def is_driven(s: wp.ref[Scene], i: int) -> bool:
    gains = drive_gains(s, i)
    return gains[0] + gains[1] > 0.0


@stage
def friction_bound(s: wp.ref[Scene], w: wp.ref[World], d: int) -> float:
    """With the part that grows with the load, which is that of the step before."""
    bound = s.model.joint_friction[w.dofs[d].index]
    if tracks_reactions(s):
        coefficient = property_of(s.properties.joint_friction_load_coefficient, w.dofs[d].index, 0.0)
        if coefficient > 0.0:
            bound += coefficient * s.memory.reactions[w.links[w.dofs[d].link].info.joint].load
    return bound


@stage
def needs_row(s: wp.ref[Scene], w: wp.ref[World], kind: int, d: int, first: bool) -> bool:
    dof = w.dofs[d]
    if dof.root == 0.0 or not is_actuated(w, d):
        return False
    if kind == DRIVE:
        return is_driven(s, dof.index)
    if kind == FRICTION:
        return friction_bound(s, w, d) > 0.0
    if has_quaternion(w.links[dof.link].info):
        return False
    away = direction(kind) * (dof.qd + dof.change)
    if kind == LOWER or kind == UPPER:
        gap = limit_gap(s, w, kind, d)
        compliance = compliance_in(s, w, s.extras.joint_limit_compliance, dof.index)
        if is_soft(compliance):
            return first and gap < compliance[8]
        near = gap + w.h * away < wp.where(first, LIMIT_SLOP, 0.0)
        return near and gap <= s.settings[w.index].joint_limit_activation_gap
    limit = s.model.joint_velocity_limit[dof.index]
    awake = wp.abs(dof.qd) >= s.settings[w.index].velocity_limit_activation_fraction * limit
    fused = fuses_speed_limits(s, w) and is_driven(s, dof.index)
    return awake and away < -limit * wp.where(first, 0.98, 1.0) and not fused


@stage
def limits_out_of_reach(s: wp.ref[Scene], w: wp.ref[World]) -> int:
    """A bit for LOWER, and one for UPPER, if no DOF is near such a limit. All lanes must call this together."""
    below = float(UNBOUNDED)
    above = float(UNBOUNDED)
    for d in range(w.lane, w.info.dof_count, w.lanes):
        travel = w.h * (w.dofs[d].qd + w.dofs[d].change)
        below = wp.min(below, limit_gap(s, w, LOWER, d) + travel)
        above = wp.min(above, limit_gap(s, w, UPPER, d) - travel)
    lower = wp.where(ballot(w.team, below < 2.0 * LIMIT_SLOP)[1] == 0, 1 << LOWER, 0)
    return lower | wp.where(ballot(w.team, above < 2.0 * LIMIT_SLOP)[1] == 0, 1 << UPPER, 0)


@stage
def allocate_joint_rows(s: wp.ref[Scene], w: wp.ref[World], first_kind: int, last_kind: int, listed: int) -> None:
    """Add the rows of these kinds that the motion so far calls for, beyond the `listed` blocks that are solved."""
    settings = s.settings[w.index]
    kinds = wp.where(settings.drive_mode != 0.0 and listed == 0, 1 << DRIVE, 0)
    kinds |= wp.where(settings.enable_joint_friction != 0.0 and listed == 0, 1 << FRICTION, 0)
    kinds |= wp.where(settings.enable_joint_limits != 0.0, 1 << LOWER | 1 << UPPER, 0)
    kinds |= wp.where(settings.enable_joint_velocity_limits != 0.0, 1 << TOO_SLOW | 1 << TOO_FAST, 0)
    kinds &= (2 << last_kind) - (1 << first_kind)
    limits = wp.static(1 << LOWER | 1 << UPPER)
    if kinds & limits != 0 and not has_extras(w):
        kinds &= ~limits_out_of_reach(s, w)
    kind = int(first_kind)
    while kinds >> kind != 0:
        for base in range(0, wp.where(kinds >> kind & 1 != 0, w.info.dof_count, 0), w.lanes):
            d = base + w.lane
            wanted = d < w.info.dof_count and needs_row(s, w, kind, d, listed == 0)
            allocate_block(s, w, wanted and not is_allocated(s, w, listed, kind, d), kind, d, 1)
        kind += 1


@stage
def joint_rows(s: wp.ref[Scene], w: wp.ref[World], kind: int, d: int) -> Rows:
    i = w.dofs[d].index
    rows = no_rows()
    rows.link_b = w.dofs[d].link
    rows.dof_b = d
    rows.weight_b = direction(kind)
    rows.high = UNBOUNDED
    if kind == DRIVE:
        # λ = h·(ke·(q* − q − h·v) + kd·(v* − v)), solved for v. With no limit it equals the augmented drive.
        gains = drive_gains(s, i)
        ke = gains[0]
        kd = gains[1]
        gain = kd + w.h * ke
        pull = ke * distance_to(s, w, d, s.control.joint_target_q) + kd * s.control.joint_target_qd[i]
        rows.target = wp.vec3(pull / gain, 0.0, 0.0)
        rows.softness = 1.0 / (w.h * gain)
        rows.high = w.h * s.model.joint_effort_limit[i]
        rows.low = -rows.high
    elif kind == FRICTION:
        rows.high = w.h * friction_bound(s, w, d)
        rows.low = -rows.high
        rows = softened_row(w, rows, compliance_in(s, w, s.extras.joint_friction_compliance, i), 0.0)
    elif kind == TOO_SLOW or kind == TOO_FAST:
        rows.target = wp.vec3(-s.model.joint_velocity_limit[i], 0.0, 0.0)
    else:
        gap = limit_gap(s, w, kind, d)
        rows.correction = wp.vec3(stabilization_velocity(s, w, gap), 0.0, 0.0)
        compliance = compliance_in(s, w, s.extras.joint_limit_compliance, i)
        rows = softened_row(w, rows, compliance, gap - compliance[8])
    return rows
