"""The iterations of `pgs.py` on a GPU, for a world of one island whose blocks can all be held in registers.

Each lane loads one block, all at once, and then they take turns to solve theirs. A turn reads and writes only u, so it
matters little where the blocks lie. A lane has room for two small blocks or one large one. Where that is enough for
all, they are resident: loaded once, for all iterations.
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
    load_places,
    row_velocities,
    scatter,
    summed_velocity,
)
from steel.solver.constraints.joint_rows import fuses_speed_limits
from steel.solver.constraints.manifolds import (
    after_common_step,
    common_impulse,
    common_sizes,
    face_terms,
    with_common_impulse,
)
from steel.solver.constraints.momentum import (
    Momentum,
    extrapolate_blocks,
    extrapolate_dofs,
    extrapolated,
    has_converged,
)
from steel.solver.constraints.projection import Gains, gains_of, impulse_change, update_sizes
from steel.solver.constraints.rounding import times
from steel.solver.constraints.rows import UNBOUNDED, pressure
from steel.solver.lanes import extended, on_cuda, stage
from steel.solver.model.scene import Scene
from steel.solver.model.workspace import SUMS, Block, World, block_at, has_islands, own_entries, sync
from steel.solver.teams import ballot, ballot_bits, in_step, store_if, sum_pairs

SMALL = wp.constant(9)  # entries


@wp.struct
class Turn:
    """A lane's block. Entries past its own are zero, and lie on its last DOF."""

    block: Block
    gains: Gains
    z: Entries
    sums: Entries
    dofs: Places
    terms: wp.vec2  # its `face_terms`
    leads: wp.uint32  # the `ballot_bits` of the blocks that are the first of several contacts


@stage
def survey_blocks(s: wp.ref[Scene], w: wp.ref[World]) -> wp.vec2i:
    """Whether the lanes can take turns, and whether any two contacts form a face."""
    if not on_cuda() or has_islands(w) or fuses_speed_limits(s, w):
        return wp.vec2i()
    other = bool(False)
    leads = bool(False)
    for i in range(w.lane, w.block_count, w.lanes):
        b = block_at(s, w, i)[0]
        other = other or not is_held(b, 1, HELD)
        leads = leads or b.manifold > 1
    return wp.vec2i(int(ballot(w.team, other)[1] == 0), ballot(w.team, leads)[1])


@stage
def load_turn(s: wp.ref[Scene], w: wp.ref[World], i: int, faces: bool, count: int, turn: wp.ref[Turn]) -> None:
    """No load waits for another. So some are made in vain, and may run past the block (`capacity.workspace_words`)."""
    b = block_at(s, w, i)[0]
    own = own_entries(block_at(s, w, i)).ptr
    b.scratch = wp.where(b.manifold_step > 0.0, b.scratch, wp.vec4())
    turn.block = b
    turn.gains = gains_of(b, s.settings[w.index].relaxation)
    turn.z = load_entries(own, count, b.support)
    turn.dofs = load_places(w.dofs, own, count, b.support)
    if faces:
        after = own_entries(block_at(s, w, wp.min(i + 1, w.block_count - 1))).ptr
        turn.sums = load_entries(after, count, wp.where(b.manifold_step > 0.0, b.support, 0))
        of_lead = load_places(w.dofs, own_entries(block_at(s, w, wp.max(i - 1, 0))).ptr, count, b.support)
        turn.dofs = wp.where(b.manifold == SUMS, of_lead, turn.dofs)
        turn.terms = wp.where(b.manifold_step > 0.0, face_terms(s, w, i, b.manifold), wp.vec2())
        if count > SMALL:
            turn.leads = ballot_bits(w.team, b.manifold > 1)


@stage
def carry_over(w: wp.ref[World], i: int, gain: float, faces: bool, turn: wp.ref[Turn]) -> None:
    """Ready resident block i for the next iteration. It posts its pressure in DOF i's `change`, which is stale."""
    b = turn.block
    impulse = b.impulse
    b.impulse = extrapolated(impulse, b.before, gain)
    b.before = impulse
    turn.block = b
    if faces:
        store_if(i < w.block_count, w.dofs[wp.min(i, w.block_count - 1)].change, pressure(b, b.impulse[0]))


@stage
def least_posted(w: wp.ref[World], first: int, count: int) -> float:
    """As the second of the `face_terms`."""
    least = float(UNBOUNDED)
    for base in range(first, first + count, 4):
        for j in range(4):
            least = wp.min(least, w.dofs[wp.min(base + j, first + count - 1)].change)
    return wp.max(least, 0.0)


@stage
def take_turns(w: wp.ref[World], turn: wp.ref[Turn], turns: int, faces: bool, count: int) -> wp.vec4:
    """Returns the change of the lane's impulse, and before that the one that its face has in common."""
    b = turn.block
    spare = w.info.coord_count  # this coordinate takes that part from a face's first contact to the others
    follows = wp.where(b.manifold > 0, 0.0, 1.0)  # as a factor: a choice would put off the load until it is needed
    result = wp.vec4()
    sync(w)
    for lane in range(turns):  # every lane goes through every turn, since a branch that parts them would cost more
        u = gather(w.dofs, turn.dofs, count)
        velocity = row_velocities(turn.z, count, u)
        common = float(0.0)
        raised = b
        if faces:  # even a branch that all take costs as much as a small face's step
            common = times(w.coords[spare].q, follows)
            raised = with_common_impulse(b, common)
            if count <= SMALL or turn.leads >> wp.uint32(lane & 31) & wp.uint32(1) != wp.uint32(0):
                own = common_impulse(b.manifold_step, turn.terms, summed_velocity(turn.sums, count, u))
                u = after_common_impulse(turn.sums, count, u, own)
                velocity = after_common_step(velocity, b.scratch, own)
                raised = with_common_impulse(raised, own)  # which is 0 for a contact that follows
                common += own
                store_if(lane == w.lane, w.coords[spare].q, common)
        change = impulse_change(raised, turn.gains, velocity, False, wp.vec2())
        scatter(w.dofs, turn.dofs, count, after_impulse(turn.z, count, u, change), lane == w.lane)
        result = wp.where(lane == w.lane, wp.vec4(change[0], change[1], change[2], common), result)
        in_step(w.team)
    return result


@stage
def solve_from(
    s: wp.ref[Scene],
    w: wp.ref[World],
    first: int,
    loaded: bool,
    faces: bool,
    count: int,
    turn: wp.ref[Turn],
    sizes: wp.ref[wp.vec2],
) -> None:
    """A block for each lane. Their `update_sizes` are added to `sizes`."""
    turns = wp.min(w.block_count - first, w.lanes)
    i = first + wp.min(w.lane, turns - 1)
    if not loaded:
        load_turn(s, w, i, faces, count, turn)
    elif faces:
        turn.terms = wp.vec2(turn.terms[0], least_posted(w, i, wp.max(turn.block.manifold, 1)))
    result = take_turns(w, turn, turns, faces, count)
    b = with_common_impulse(turn.block, result[3])
    impulse = b.impulse + wp.vec3(result[0], result[1], result[2])
    if w.lane < turns:
        block = block_at(s, w, i)
        block[0].impulse = impulse
    shared = common_sizes(wp.where(faces, b.manifold_step, 0.0), result[3])
    sizes = sum_pairs(w.team, sizes, update_sizes(b, impulse) + shared, turns)
    b.impulse = impulse
    turn.block = b


@stage
def is_resident(w: wp.ref[World], faces: bool, room: int) -> bool:
    return w.block_count <= wp.where(faces, wp.min(room, w.info.dof_count), room)


@stage
def iterate_in_turns(s: wp.ref[Scene], w: wp.ref[World], iterations: int, faces: bool, count: int, two: bool) -> None:
    """No block has more than `count` entries, and none leads a manifold unless there are `faces`.

    With `two` blocks for each lane, all are resident.
    """
    momentum = Momentum(s.settings[w.index].accelerate_sweeps != 0.0, 0.0, 0.0)  # type: ignore[call-arg]
    resident = two or is_resident(w, faces, w.lanes)
    turn = Turn()
    second = Turn()
    for iteration in range(iterations):
        loaded = iteration > 0 and resident
        if loaded:
            gain = wp.where(momentum.on, momentum.gain, 0.0)
            carry_over(w, w.lane, gain, faces, turn)
            if two:
                carry_over(w, w.lanes + w.lane, gain, faces, second)
        if momentum.on and iteration > 0:
            if not resident:
                extrapolate_blocks(s, w, momentum.gain)
            extrapolate_dofs(w, momentum.gain)
        if faces:
            sync(w)
        sizes = wp.vec2()
        first = int(0)
        while True:
            solve_from(s, w, first, loaded, faces, count, turn, sizes)
            first += w.lanes
            if two or first >= w.block_count:
                break
        if two:
            solve_from(s, w, w.lanes, loaded, faces, count, second, sizes)
        if has_converged(momentum, sizes, w.touching and iteration > 0):
            break
    if extended() and faces and resident:  # no later stage would clear the `change` of a body that sleeps
        for d in range(w.lane, w.block_count, w.lanes):
            w.dofs[d].change = 0.0
    sync(w)


@stage
def pgs_in_turns(s: wp.ref[Scene], w: wp.ref[World], iterations: int, faces: bool) -> None:
    """There is a copy of the code for each size of block, one for feet that are points, and one for two blocks a lane.

    The last is short of registers, which slows each turn.
    """
    w.coords[w.info.coord_count].q = 0.0  # see `take_turns`
    if s.layout.support_max > 12:
        iterate_in_turns(s, w, iterations, True, HELD, False)
    elif s.layout.support_max > SMALL:
        iterate_in_turns(s, w, iterations, True, 12, False)
    elif w.block_count > w.lanes and is_resident(w, True, 2 * w.lanes):
        iterate_in_turns(s, w, iterations, True, SMALL, True)
    elif faces:
        iterate_in_turns(s, w, iterations, True, SMALL, False)
    else:
        iterate_in_turns(s, w, iterations, False, SMALL, False)
