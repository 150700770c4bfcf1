"""The iterations of `pgs.py` on a GPU, for a world of one island whose blocks can all be held in registers.

Each lane loads one block, all at once, and then they take turns to solve theirs. A turn reads and writes only u, so it
matters little where the blocks lie. Where there is a lane for every block, they are loaded once for all iterations.
"""

import warp as wp

from steel.solver.constraints.held import (
    HELD,
    Entries,
    Places,
    after_common_impulse,
    after_impulse,
    gather,
    is_held,
    load_entries,
    row_velocities,
    summed_velocity,
)
from steel.solver.constraints.joint_rows import fuses_speed_limits
from steel.solver.constraints.manifolds import common_impulse, common_sizes, face_terms
from steel.solver.constraints.momentum import Momentum, extrapolate_world, has_converged
from steel.solver.constraints.projection import next_impulse, update_sizes
from steel.solver.lanes import on_cuda, stage
from steel.solver.model.scene import Scene
from steel.solver.model.workspace import SUMS, Block, World, block_at, entries_of, has_islands, sync
from steel.solver.teams import ballot, in_step, store_if, sum_pairs


@wp.struct
class Turn:
    """A lane's block. Entries past its own are zero, and lie on its last DOF."""

    block: Block
    z: Entries
    sums: Entries
    dofs: Places


@stage
def can_take_turns(s: wp.ref[Scene], w: wp.ref[World]) -> bool:
    if not on_cuda() or has_islands(w) or fuses_speed_limits(s, w):
        return False
    other = bool(False)
    for i in range(w.lane, w.block_count, w.lanes):
        other = other or not is_held(block_at(s, w, i)[0], 1, HELD)
    return ballot(w.team, other)[1] == 0


@stage
def load_turn(s: wp.ref[Scene], w: wp.ref[World], i: int, count: int, turn: wp.ref[Turn]) -> None:
    """No load waits for another. So some are made in vain, and may run past the block (`capacity.workspace_words`)."""
    b = block_at(s, w, i)[0]
    own = entries_of(block_at(s, w, i))
    before = entries_of(block_at(s, w, wp.max(i - 1, 0)))
    after = entries_of(block_at(s, w, wp.min(i + 1, w.block_count - 1)))
    turn.block = b
    turn.z = load_entries(own.ptr, count, b.support)
    turn.sums = load_entries(after.ptr, count, wp.where(b.manifold_step > 0.0, b.support, 0))
    dofs = Places()
    dof = int(0)
    for k in range(wp.static(HELD)):
        if k < count:
            ours = own[k].dof
            theirs = before[k].dof
            dof = wp.where(k < b.support, wp.where(b.manifold == SUMS, theirs, ours), dof)
            dofs[k] = dof
    turn.dofs = dofs


@stage
def take_turns(
    w: wp.ref[World], turn: wp.ref[Turn], turns: int, faces: bool, terms: wp.vec2, count: int, relaxation: float
) -> wp.vec4:
    """Returns the lane's new impulse, and the part of it that its face has in common."""
    b = turn.block
    spare = w.info.coord_count  # this coordinate takes that part from a face's first contact to the others
    result = wp.vec4()
    sync(w)
    for lane in range(turns):  # every lane goes through every turn, since a branch would cost more
        u = gather(w, turn.dofs, count)
        common = float(0.0)
        if faces:
            handed = w.coords[spare].q
            common = common_impulse(b.manifold_step, terms, summed_velocity(turn.sums, count, u))
            u = after_common_impulse(turn.sums, count, u, common)
            common = wp.where(b.manifold > 0, common, handed)
        raised = b
        raised.impulse = wp.vec3(b.impulse[0] + common, b.impulse[1], b.impulse[2])
        new = next_impulse(raised, row_velocities(turn.z, count, u), relaxation, False, wp.vec2())
        u = after_impulse(turn.z, count, u, new - raised.impulse)
        for back in range(wp.static(HELD)):  # backwards, as padding repeats the last DOF
            k = HELD - 1 - back
            if k < count:
                store_if(lane == w.lane, w.dofs[turn.dofs[k]].u, u[k // 4, k % 4])
        if faces:
            store_if(lane == w.lane, w.coords[spare].q, common)
        result = wp.where(lane == w.lane, wp.vec4(new[0], new[1], new[2], common), result)
        in_step(w.team)
    return result


@stage
def iterate_in_turns(s: wp.ref[Scene], w: wp.ref[World], iterations: int, faces: bool, count: int) -> None:
    """No block has more than `count` entries, and none leads a manifold unless there are `faces`."""
    momentum = Momentum(s.settings[w.index].accelerate_sweeps != 0.0, 0.0, 0.0)  # type: ignore[call-arg]
    relaxation = s.settings[w.index].relaxation
    turn = Turn()
    for iteration in range(iterations):
        if momentum.on and iteration > 0:
            extrapolate_world(s, w, momentum.gain)
        sizes = wp.vec2()
        for first in range(0, w.block_count, w.lanes):
            turns = wp.min(w.block_count - first, w.lanes)
            i = first + wp.min(w.lane, turns - 1)
            block = block_at(s, w, i)
            before = block[0].impulse
            if iteration == 0 or w.block_count > w.lanes:
                load_turn(s, w, i, count, turn)
            b = turn.block
            b.impulse = before
            turn.block = b
            terms = wp.vec2()
            if faces:
                terms = wp.where(b.manifold_step > 0.0, face_terms(s, w, i, b.manifold), terms)
            result = take_turns(w, turn, turns, faces, terms, count, relaxation)
            impulse = wp.vec3(result[0], result[1], result[2])
            if w.lane < turns:
                block[0].impulse = impulse
            b.impulse = wp.vec3(before[0] + result[3], before[1], before[2])
            shared = common_sizes(wp.where(faces, b.manifold_step, 0.0), result[3])
            sizes = sum_pairs(w.team, sizes, update_sizes(b, impulse) + shared, turns)
        sync(w)
        if has_converged(momentum, sizes, w.touching and iteration > 0):
            break


@stage
def pgs_in_turns(s: wp.ref[Scene], w: wp.ref[World], iterations: int) -> None:
    """There is a copy of the code for each size of block, and one for feet that are points."""
    if s.layout.support_max <= 9:
        leads = bool(False)
        for i in range(w.lane, w.block_count, w.lanes):
            leads = leads or block_at(s, w, i)[0].manifold > 1
        if ballot(w.team, leads)[1] > 0:
            iterate_in_turns(s, w, iterations, True, 9)
        else:
            iterate_in_turns(s, w, iterations, False, 9)
    elif s.layout.support_max <= 12:
        iterate_in_turns(s, w, iterations, True, 12)
    else:
        iterate_in_turns(s, w, iterations, True, 15)
