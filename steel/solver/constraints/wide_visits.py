"""Visits of PGS to rows that are too wide for one lane's registers, such as the contacts of a rope.

On a GPU, each of eight lanes takes every eighth entry, and keeps the u of those in registers for a whole visit. That
gives the bits of `visit_in_memory`, which takes any other visit.
"""

from typing import TypeAlias

import warp as wp

from steel.solver.constraints.held import HELD, is_held
from steel.solver.constraints.manifolds import (
    common_impulse,
    common_sizes,
    face_terms,
    solve_manifold,
    with_common_impulse,
)
from steel.solver.constraints.pool import entries_of
from steel.solver.constraints.projection import (
    STRANDS,
    gains_of,
    impulse_change,
    row_in,
    solve_block,
    update_sizes,
)
from steel.solver.constraints.rounding import inner_product, multiply_add, plus_scaled
from steel.solver.lanes import offset_address, on_cuda, prefetch, stage
from steel.solver.model.scene import Scene
from steel.solver.model.workspace import Block, World, block_at, sync
from steel.solver.teams import in_step, store_if, sum_of_eight

STRAND_LENGTH = wp.constant(8)  # the most entries that a lane takes
Strand: TypeAlias = wp.types.vector(STRAND_LENGTH, float)  # type: ignore[valid-type]
StrandIndices: TypeAlias = wp.types.vector(STRAND_LENGTH, int)  # type: ignore[valid-type]
StrandRows: TypeAlias = wp.types.matrix((STRAND_LENGTH, 3), float)  # type: ignore[valid-type]


@stage
def prefetch_block(s: wp.ref[Scene], w: wp.ref[World], i: int) -> None:
    if on_cuda():
        block = block_at(s, w, wp.min(i, w.block_count - 1))
        prefetch(offset_address(block.ptr, wp.min(32 * w.lane, s.layout.block_words - 1)))


@stage
def visit_in_memory(s: wp.ref[Scene], w: wp.ref[World], first: int, relaxation: float, sizes: wp.ref[wp.vec2]) -> int:
    """Any lanes share the entries of each block. Returns the block that follows."""
    lead = block_at(s, w, first)
    after = first + lead[0].manifold
    prefetch_block(s, w, after)
    places = entries_of(s, lead)
    sync(w)
    if lead[0].manifold_step > 0.0:
        sizes += solve_manifold(s, w, first, places)
    for i in range(first, after):
        sizes += solve_block(s, w, block_at(s, w, i), places, relaxation)
    return after


@stage
def solve_in_strands(
    s: wp.ref[Scene],
    w: wp.ref[World],
    block: wp.array[Block],
    at: StrandIndices,
    present: int,
    count: int,
    common: float,
    relaxation: float,
    u: wp.ref[Strand],
) -> wp.vec2:
    """As `solve_block`, after its face's `common` impulse."""
    entries = entries_of(s, block)
    b = with_common_impulse(block[0], common)
    z = StrandRows()
    part = wp.vec3()
    for j in range(STRAND_LENGTH):
        if j < count:
            z[j] = entries[at[j]].z
            part = plus_scaled(part, z[j], u[j])
    impulse = b.impulse + impulse_change(b, gains_of(b, relaxation), sum_of_eight(w.team, part), False, wp.vec2())
    sizes = update_sizes(b, impulse)
    moves = sizes[0] > 0.0
    after = Strand()
    for j in range(STRAND_LENGTH):
        if j < count:
            after[j] = wp.where(moves and j < present, u[j] + inner_product(z[j], impulse - b.impulse), u[j])
    u = after
    in_step(w.team)  # every lane has read what is about to change
    block[0].impulse = wp.where(moves, impulse, b.impulse)
    return sizes


@stage
def visit_in_strands(
    s: wp.ref[Scene], w: wp.ref[World], first: int, count: int, relaxation: float, sizes: wp.ref[wp.vec2]
) -> int:
    """Of at most `count` entries a lane. Any further lanes repeat the first eight, which spares a branch."""
    lead = block_at(s, w, first)
    after = first + lead[0].manifold
    step = lead[0].manifold_step
    strand = w.lane % STRANDS
    present = (lead[0].support - strand + STRANDS - 1) // STRANDS
    places = entries_of(s, lead)
    prefetch_block(s, w, after)
    at = StrandIndices()  # past its last entry a lane repeats that one, with a u of 0
    dofs = StrandIndices()
    u = Strand()
    for j in range(STRAND_LENGTH):
        if j < count:
            at[j] = strand + STRANDS * wp.min(j, present - 1)
            dofs[j] = places[at[j]].dof
            u[j] = wp.where(j < present, w.dofs[dofs[j]].u, 0.0)
    common = float(0.0)
    if step > 0.0:
        entries = entries_of(s, block_at(s, w, first + 1))
        sums = Strand()
        part = float(0.0)
        for j in range(STRAND_LENGTH):
            if j < count:
                sums[j] = row_in(entries[at[j]], True)[0]
        terms = face_terms(s, w, first, after - first)
        for j in range(STRAND_LENGTH):
            if j < count:
                part = multiply_add(sums[j], u[j], part)
        common = common_impulse(step, terms, sum_of_eight(w.team, wp.vec3(part, 0.0, 0.0))[0])
        for j in range(STRAND_LENGTH):
            if j < count:
                u[j] = wp.where(j < present, multiply_add(sums[j], common, u[j]), 0.0)
        sizes += common_sizes(step, common)
    for i in range(first, after):
        sizes += solve_in_strands(s, w, block_at(s, w, i), at, present, count, common, relaxation, u)
    for j in range(STRAND_LENGTH):
        if j < count:
            store_if(j < present, w.dofs[dofs[j]].u, u[j])
    in_step(w.team)
    return after


@stage
def fits_strands(w: wp.ref[World], b: Block) -> bool:
    return on_cuda() and w.lanes >= STRANDS and is_held(b, HELD + 1, STRANDS * STRAND_LENGTH)


@stage
def visit_together(
    s: wp.ref[Scene], w: wp.ref[World], first: int, end: int, relaxation: float, sizes: wp.ref[wp.vec2]
) -> int:
    """Make the visit that begins at block `first`, and maybe more up to `end`. Returns the next block."""
    if not fits_strands(w, block_at(s, w, first)[0]):
        return visit_in_memory(s, w, first, relaxation, sizes)
    sync(w)
    i = int(first)
    while True:
        if block_at(s, w, i)[0].support <= STRANDS * 4:
            i = visit_in_strands(s, w, i, 4, relaxation, sizes)
        else:
            i = visit_in_strands(s, w, i, STRAND_LENGTH, relaxation, sizes)
        if i >= end or not fits_strands(w, block_at(s, w, i)[0]):
            break
    return i
