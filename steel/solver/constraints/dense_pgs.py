"""The iterations of `pgs.py` for a handful of single rows, such as an arm's drives, friction and limits.

So few rows fit in registers, together with the response of each to every other. A visit then takes a dozen
instructions and no barrier. Every lane does all the iterations, and comes to the same impulses.
"""

import warp as wp

from steel.solver.constraints.momentum import CONVERGED, next_gain
from steel.solver.constraints.pool import entries_of
from steel.solver.constraints.projection import apply_impulse
from steel.solver.constraints.rows import residual
from steel.solver.lanes import stage
from steel.solver.model.scene import Scene
from steel.solver.model.workspace import Block, World, block_at, sync

DENSE_ROWS = wp.constant(8)
# The response is symmetric, so a block's scratch need only hold that to the next four blocks, counted round the eight.
AHEAD = wp.constant(4)

Column = wp.types.vector(DENSE_ROWS, float)
Square = wp.types.matrix((DENSE_ROWS, DENSE_ROWS), float)


@stage
def fits_dense_pgs(w: wp.ref[World]) -> bool:
    return w.block_count <= DENSE_ROWS and w.row_count == w.block_count


@stage
def mutual_response(s: wp.ref[Scene], a: wp.array[Block], b: wp.array[Block]) -> float:
    """The velocity of one row per unit impulse of the other. Both list their entries by falling DOF."""
    ours = entries_of(s, a)
    theirs = entries_of(s, b)
    total = float(0.0)
    i = int(0)
    j = int(0)
    while i < a[0].support and j < b[0].support:
        x = ours[i]
        y = theirs[j]
        total += wp.where(x.dof == y.dof, x.z[0] * y.z[0], 0.0)
        i += wp.where(x.dof >= y.dof, 1, 0)
        j += wp.where(y.dof >= x.dof, 1, 0)
    return total


@stage
def build_delassus(s: wp.ref[Scene], w: wp.ref[World]) -> None:
    """Leave each block's responses in its scratch, and its present error in `before`."""
    for pair in range(w.lane, w.block_count * AHEAD, w.lanes):
        block = block_at(s, w, pair // AHEAD)
        other = (pair // AHEAD + pair % AHEAD + 1) % DENSE_ROWS
        response = float(0.0)
        if other < w.block_count:
            response = mutual_response(s, block, block_at(s, w, other))
        block[0].scratch[pair % AHEAD] = response
    for i in range(w.lane, w.block_count, w.lanes):
        block = block_at(s, w, i)
        block[0].before = residual(s, w, i)
    sync(w)


@stage
def dense_pgs(s: wp.ref[Scene], w: wp.ref[World], iterations: int) -> None:
    settings = s.settings[w.index]
    build_delassus(s, w)
    # A row past the last has no room between its bounds. Softness is part of a row's error and of its own response.
    response = Square()
    error = Column()
    impulse = Column()
    low = Column()
    high = Column()
    step = Column()
    weight = Column()
    for i in range(DENSE_ROWS):
        if i < w.block_count:
            b = block_at(s, w, i)[0]
            error[i] = b.before[0] + b.softness * b.impulse[0]
            impulse[i] = b.impulse[0]
            low[i] = b.low
            high[i] = b.high
            step[i] = settings.relaxation * b.step
            weight[i] = b.response
            response[i, i] = b.response + b.softness
            for k in range(AHEAD):
                response[i, (i + k + 1) % DENSE_ROWS] = b.scratch[k]
                response[(i + k + 1) % DENSE_ROWS, i] = b.scratch[k]

    gain = float(0.0)
    previous = float(0.0)
    stride = Column()
    drift = Column()
    for _iteration in range(iterations):
        impulse_before = impulse
        error_before = error
        impulse += gain * stride
        error += gain * drift
        moved = float(0.0)
        size = float(0.0)
        for i in range(DENSE_ROWS):
            new = wp.clamp(impulse[i] - step[i] * error[i], low[i], high[i])
            change = new - impulse[i]
            impulse[i] = new
            error += response[i] * change
            moved += change * change * weight[i]
            size += new * new * weight[i]
        if moved <= CONVERGED * size:
            break
        stride = impulse - impulse_before
        drift = error - error_before
        gain = settings.accelerate_sweeps * next_gain(moved, previous)
        previous = moved

    sync(w)  # every lane has read what is about to change
    for i in range(DENSE_ROWS):
        if i < w.block_count and w.lane == 0:
            block = block_at(s, w, i)
            block[0].before = wp.vec3(impulse[i] - block[0].impulse[0], 0.0, 0.0)
            block[0].impulse = wp.vec3(impulse[i], 0.0, 0.0)
    sync(w)
    for i in range(w.block_count):
        block = block_at(s, w, i)
        apply_impulse(s, w, block, entries_of(s, block), block[0].before)
