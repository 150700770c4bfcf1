"""Rows along a tendon: its armature and implicit damping, its friction, and the two ends of its range."""

import warp as wp

from steel.solver.constraints.compliance import compliance_in, is_soft, softened_row
from steel.solver.constraints.joint_rows import LIMIT_SLOP
from steel.solver.constraints.pool import close_row, open_row
from steel.solver.constraints.rows import (
    UNBOUNDED,
    Rows,
    allocate_block,
    is_allocated,
    stabilization_velocity,
    unbounded_rows,
)
from steel.solver.dynamics.actuators import on_tendon
from steel.solver.dynamics.spatial import wrench_from
from steel.solver.dynamics.tendons import tendon_state, term_at
from steel.solver.lanes import stage
from steel.solver.model.scene import Scene
from steel.solver.model.workspace import TENDON, TENDON_ROWS, Block, Entry, World

# A block's source is TENDON_ROWS × the tendon + one of these.
INERTIA = wp.constant(0)
FRICTION = wp.constant(1)
SHORTEST = wp.constant(2)
LONGEST = wp.constant(3)


@stage
def tendon_inertia(s: wp.ref[Scene], w: wp.ref[World], t: int) -> float:
    i = s.tables.tendons[t].index
    damping = wp.where(s.settings[w.index].actuator_mode != 0.0, s.extras.tendon_damping[i], 0.0)
    return s.extras.tendon_armature[i] + w.h * (damping + on_tendon(s, w, t)[1])


@stage
def limit_state(s: wp.ref[Scene], w: wp.ref[World], source: int, share: float) -> wp.vec2:
    """The gap to an end of the range, and the speed away from it."""
    t = source // TENDON_ROWS
    ends = s.extras.tendon_range[s.tables.tendons[t].index]
    state = tendon_state(s, w, t, share)
    return wp.where(source % TENDON_ROWS == LONGEST, wp.vec2(ends[1], 0.0) - state, state - wp.vec2(ends[0], 0.0))


@stage
def needs_tendon_row(s: wp.ref[Scene], w: wp.ref[World], source: int, first: bool) -> bool:
    info = s.tables.tendons[source // TENDON_ROWS]
    role = source % TENDON_ROWS
    settings = s.settings[w.index]
    if role == INERTIA:
        return first and tendon_inertia(s, w, source // TENDON_ROWS) > 0.0
    if role == FRICTION:
        return first and settings.enable_joint_friction != 0.0 and s.extras.tendon_friction[info.index] > 0.0
    if info.is_equality != 0:
        return first and role == SHORTEST
    if settings.enable_joint_limits == 0.0:
        return False
    state = limit_state(s, w, source, 1.0)
    compliance = compliance_in(s, w, s.extras.tendon_limit_compliance, info.index)
    if is_soft(compliance):
        return first and state[0] < compliance[8]
    return state[0] + w.h * state[1] < wp.where(first, LIMIT_SLOP, 0.0)


@stage
def allocate_tendon_rows(s: wp.ref[Scene], w: wp.ref[World], listed: int) -> None:
    end = (w.info.tendon_start + w.info.tendon_count) * TENDON_ROWS
    for base in range(w.info.tendon_start * TENDON_ROWS, end, w.lanes):
        source = base + w.lane
        wanted = source < end and needs_tendon_row(s, w, source, listed == 0)
        allocate_block(s, w, wanted and not is_allocated(s, w, listed, TENDON, source), TENDON, source, 1)


@stage
def tendon_rows(s: wp.ref[Scene], w: wp.ref[World], source: int) -> Rows:
    info = s.tables.tendons[source // TENDON_ROWS]
    role = source % TENDON_ROWS
    rows = unbounded_rows()
    if role == INERTIA:  # λ = −inertia·(v − v₀)
        rows.softness = 1.0 / tendon_inertia(s, w, source // TENDON_ROWS)
        rows.kept = wp.vec3(1.0, 0.0, 0.0)
        return rows
    if role == FRICTION:
        rows.high = w.h * s.extras.tendon_friction[info.index]
        rows.low = -rows.high
        return softened_row(w, rows, compliance_in(s, w, s.extras.tendon_friction_compliance, info.index), 0.0)
    gap = limit_state(s, w, source, 0.0)[0]
    pull = -s.settings[w.index].baumgarte * gap / w.dt
    rows.correction = wp.vec3(wp.where(info.is_equality != 0, pull, stabilization_velocity(s, w, gap)), 0.0, 0.0)
    rows.low = wp.where(info.is_equality != 0, -UNBOUNDED, 0.0)
    compliance = compliance_in(s, w, s.extras.tendon_limit_compliance, info.index)
    return softened_row(w, rows, compliance, gap - compliance[8])


@stage
def carry_to_root(
    w: wp.ref[World], entries: wp.array[Entry], start: int, wrench: wp.spatial_vector, dof: int, weight: float
) -> None:
    """Add Kᵀ·Jᵀ of a wrench about a link's centre of mass and of a weight on one of its DOFs: see `jacobians.py`."""
    link = int(start)
    load = wrench * 1.0
    while link >= 0:
        info = w.links[link].info
        for k in range(info.dof_count):
            d = info.dof + info.dof_count - 1 - k
            z = w.dofs[d].root * (wp.dot(w.dofs[d].motion, load) + wp.where(d == dof, weight, 0.0))
            load -= w.dofs[d].reaction * z
            entries[w.info.dof_count - 1 - d].z = entries[w.info.dof_count - 1 - d].z + wp.vec3(z, 0.0, 0.0)
        if info.parent >= 0:
            load = wrench_from(load, w.links[link].com - w.links[info.parent].com)
        link = info.parent


@stage
def project_tendon(s: wp.ref[Scene], w: wp.ref[World], source: int, block: wp.array[Block]) -> wp.vec2:
    """Write an entry for each DOF that the tendon moves, which may be any. Returns its response and its velocity."""
    entries = open_row(s, w, block, w.info.dof_count)
    if entries.shape[0] < w.info.dof_count:  # the pool is used up
        s.memory.overflow[w.index] = True
        block[0].support = 0
        return wp.vec2()
    for k in range(w.info.dof_count):
        entries[k].z = wp.vec3()
        entries[k].dof = w.info.dof_count - 1 - k
    sign = wp.where(source % TENDON_ROWS == LONGEST, -1.0, 1.0)
    info = s.tables.tendons[source // TENDON_ROWS]
    for i in range(info.term_start, info.term_start + info.term_count):
        term = term_at(s, w, i)
        for side in range(wp.where(term.dof >= 0, 1, 2)):
            link = wp.where(side == 0, term.link_b, term.link_a)
            if term.dof >= 0:
                link = w.dofs[term.dof].link
            if link >= 0:
                lever = wp.where(side == 0, term.point_b, term.point_a) - w.links[link].com
                wrench = wrench_from(term.wrench * wp.where(side == 0, sign, -sign), lever)
                carry_to_root(w, entries, link, wrench, term.dof, sign * term.weight)
    response = float(0.0)
    count = int(0)
    for k in range(w.info.dof_count):
        entry = entries[k]
        if entry.z[0] != 0.0:
            response += entry.z[0] * entry.z[0]
            entries[count] = entry
            count += 1
    close_row(s, block, entries, count)
    return wp.vec2(response, sign * tendon_state(s, w, source // TENDON_ROWS, 0.0)[1])
