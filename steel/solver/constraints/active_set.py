"""All kinds of row together: which are needed, in what order, and what happens after they are solved."""

import warp as wp

from steel.solver.constraints.closure_rows import allocate_closures, closure_rows
from steel.solver.constraints.contact_rows import allocate_contacts, contact_rows, witnesses
from steel.solver.constraints.dense_pgs import dense_pgs, fits_dense_pgs
from steel.solver.constraints.jacobians import project
from steel.solver.constraints.joint_rows import allocate_joint_rows, fuses_speed_limits, joint_rows
from steel.solver.constraints.manifolds import find_manifolds, note_shapes
from steel.solver.constraints.pgs import pgs
from steel.solver.constraints.pool import empty_pool, has_pool, is_used_up
from steel.solver.constraints.projection import apply_impulse
from steel.solver.constraints.pull_rows import allocate_pull, pull_rows
from steel.solver.constraints.rows import Rows, build_block, dofs_of, velocity_of
from steel.solver.constraints.speed_cap_rows import allocate_speed_caps, speed_cap_rows
from steel.solver.constraints.tendon_rows import allocate_tendon_rows, project_tendon, tendon_rows
from steel.solver.constraints.torsion_rows import allocate_torsion, torsion_rows
from steel.solver.constraints.turns import pgs_in_turns, survey_blocks
from steel.solver.jobs import FILL, fork, next_chunk
from steel.solver.lanes import extended, on_cuda, stage
from steel.solver.model.scene import Scene
from steel.solver.model.workspace import (
    CONTACT,
    DRIVE,
    LOWER,
    PULL,
    SPEED_CAP,
    STRUT,
    TENDON,
    TETHER,
    TOO_FAST,
    TOO_SLOW,
    TORSION,
    UPPER,
    VIRTUAL_INERTIA,
    Block,
    World,
    block_at,
    has_closures,
    has_extras,
    sync,
)


@stage
def rows_of(s: wp.ref[Scene], w: wp.ref[World], block: wp.array[Block]) -> Rows:
    kind = block[0].kind
    source = block[0].source
    if kind >= CONTACT:
        contact = witnesses(s, w, source)
        if kind == TORSION:
            return torsion_rows(s, w, source, contact)
        return contact_rows(s, w, source, contact)
    if extended() and kind >= SPEED_CAP:
        return speed_cap_rows(s, w, block)
    if w.pulled and kind == PULL:
        return pull_rows(s, w, source)
    if has_closures(w) and kind >= VIRTUAL_INERTIA:
        return closure_rows(s, w, source)
    if has_extras(w) and kind == TENDON:
        return tendon_rows(s, w, source)
    return joint_rows(s, w, kind, source)


@stage
def has_twin(s: wp.ref[Scene], block: wp.array[Block], other: wp.array[Block]) -> bool:
    """Whether a CPU can `project` the next block with this one."""
    if has_pool(s) or block[0].kind != CONTACT or other[0].kind != CONTACT:
        return False
    c = block[0].source
    d = other[0].source
    return c != d and s.contacts.shape0[c] == s.contacts.shape0[d] and s.contacts.shape1[c] == s.contacts.shape1[d]


@stage
def fill_block(s: wp.ref[Scene], w: wp.ref[World], block: wp.array[Block], two: bool, other: wp.array[Block]) -> None:
    rows = rows_of(s, w, block)
    note_shapes(s, block)
    twin = rows
    if two:
        twin = rows_of(s, w, other)
        note_shapes(s, other)
    response = wp.mat33()
    twin_response = wp.mat33()
    velocity = wp.vec3()
    if has_extras(w) and block[0].kind == TENDON:
        along = project_tendon(s, w, block[0].source, block)
        response[0, 0] = along[0]
        velocity[0] = along[1]
    else:
        response, twin_response = project(s, w, rows, block, two, twin, other)
        velocity = velocity_of(w, rows)
    build_block(s, w, rows, response, velocity, block)
    if two:
        build_block(s, w, twin, twin_response, velocity_of(w, twin), other)


@stage
def fill_range(s: wp.ref[Scene], w: wp.ref[World], start: int, end: int) -> None:
    two = bool(False)
    for i in range(start + w.lane, end, w.lanes):
        if two:
            two = False
            continue
        other = block_at(s, w, wp.min(i + 1, end - 1))
        two = not on_cuda() and has_twin(s, block_at(s, w, i), other)
        fill_block(s, w, block_at(s, w, i), two, other)


@stage
def add_rows(s: wp.ref[Scene], w: wp.ref[World]) -> bool:
    """Add the rows that the motion solved so far calls for, and say whether there were any.

    Drives come first, so they are the last to be dropped. Velocity limits come last, so they have the last word.
    """
    listed = w.block_count
    if w.row_max < 0:
        return False
    if w.pulled and listed == 0:
        allocate_pull(s, w)
    allocate_joint_rows(s, w, DRIVE, UPPER, listed)
    if has_extras(w):
        allocate_tendon_rows(s, w, listed)
    if listed == 0:
        allocate_closures(s, w)
    before_contacts = int(w.block_count)
    allocate_contacts(s, w, listed)
    allocate_torsion(s, w, before_contacts)
    if extended() and s.properties.rigid_body_max_linear_velocity.shape[0] > 0:
        allocate_speed_caps(s, w, listed)
    allocate_joint_rows(s, w, TOO_SLOW, TOO_FAST, listed)
    if w.block_count == listed:
        return False

    if listed == 0:
        empty_pool(s, w)
    sync(w)
    chunk = fork(s, w, FILL, listed, w.block_count, w.block_count - listed, wp.vec2i())
    while True:
        fill_range(s, w, chunk[0], chunk[1])
        chunk = next_chunk(s, chunk)
        if chunk[2] == 0:
            break
    sync(w)
    if not is_used_up(s, w) and w.candidate_count > 1:  # the rows of a face must have the same entries
        find_manifolds(s, w, listed)
    if s.settings[w.index].contact_warmstart != 0.0:
        for i in range(listed, w.block_count):
            block = block_at(s, w, i)
            apply_impulse(s, w, block, dofs_of(s, w, i), block[0].impulse)
    return True


@stage
def hold_corrections(s: wp.ref[Scene], w: wp.ref[World], hold: bool) -> None:
    """Take the contacts' position correction out of their targets, or put it back and note the impulses without it."""
    for i in range(w.lane, w.block_count, w.lanes):
        block = block_at(s, w, i)
        b = block[0]
        if not hold:
            block[0].offset = b.offset - b.carried
            block[0].carried = b.impulse
        elif b.kind == CONTACT and (b.correction[0] >= 0.0 or b.impulse[0] > 0.0):
            block[0].offset = b.offset + b.correction
            block[0].carried = b.correction
        else:
            block[0].carried = wp.vec3()
    sync(w)


@stage
def solve_rows(s: wp.ref[Scene], w: wp.ref[World], iterations: int, solved: int, warm: bool) -> None:
    """Run PGS. For a `warm` start, the first half of the iterations finds the forces without position correction."""
    for half in range(wp.where(warm, 2, 1)):
        if warm:
            hold_corrections(s, w, half == 0)
        count = wp.where(warm and iterations > 1, (iterations + half) // 2, iterations)
        if fits_dense_pgs(w) and not fuses_speed_limits(s, w):
            dense_pgs(s, w, count)
            continue
        survey = survey_blocks(s, w)
        if survey[0] != 0:
            pgs_in_turns(s, w, count, survey[1] != 0)
        else:
            pgs(s, w, count, wp.where(warm, 0, solved))


@stage
def drop_corrections(s: wp.ref[Scene], w: wp.ref[World]) -> None:
    """Ready the rows for velocity iterations. Only a gap that is still open keeps its allowance."""
    for i in range(w.lane, w.block_count, w.lanes):
        block = block_at(s, w, i)
        b = block[0]
        one_sided = b.kind == CONTACT or b.kind == LOWER or b.kind == UPPER or (b.kind == TENDON and b.low == 0.0)
        one_sided = one_sided or (extended() and (b.kind == TETHER or b.kind == STRUT) and b.low == 0.0)
        if not (one_sided and b.correction[0] < 0.0 and b.impulse[0] == 0.0):
            block[0].offset = b.offset + b.correction
        regularized = b.softness > 0.0 and b.softness == s.settings[w.index].contact_regularization * b.response
        if extended() and b.kind == CONTACT and regularized and b.step > 0.0:
            block[0].softness = 0.0  # or it would sink at the speed that the correction made up for
            block[0].step = 1.0 / (b.response + s.settings[w.index].cfm)
        if b.kind == DRIVE and s.settings[w.index].velocity_drive_mode == 0.0:
            block[0].low = b.impulse[0]
            block[0].high = b.impulse[0]
    sync(w)
