"""The spring by which a reader pulls a body: a soft row along each axis, which no stiffness can make unstable."""

import warp as wp

from steel.solver.constraints.rows import Rows, allocate_block, no_rows
from steel.solver.lanes import stage
from steel.solver.model.scene import Scene
from steel.solver.model.workspace import PULL, World, block_at


@stage
def allocate_pull(s: wp.ref[Scene], w: wp.ref[World]) -> None:
    w.row_max += 3  # it has room of its own
    for axis in range(3):
        allocate_block(s, w, w.lane == 0, PULL, axis, 1)


@stage
def pull_rows(s: wp.ref[Scene], w: wp.ref[World], axis: int) -> Rows:
    pull = s.pulls[w.index]
    direction = wp.identity(3, dtype=float)[axis]
    gain = pull.damping + w.h * pull.stiffness
    rows = no_rows()
    rows.link_b = pull.link
    rows.point_b = wp.transform_point(w.links[pull.link].pose, pull.point)
    rows.axes = wp.matrix_from_rows(direction, wp.vec3(), wp.vec3())
    rows.target = wp.vec3(pull.stiffness * wp.dot(direction, pull.target - w.origin - rows.point_b) / gain, 0.0, 0.0)
    rows.softness = 1.0 / (w.h * gain)
    rows.high = w.h * pull.max_force
    rows.low = -rows.high
    return rows


@stage
def pull_force(s: wp.ref[Scene], w: wp.ref[World]) -> wp.vec3:
    """In the last step. Its blocks are the first."""
    force = wp.vec3()
    for i in range(wp.min(w.block_count, 3)):
        b = block_at(s, w, i)[0]
        if b.kind == PULL:
            force += wp.identity(3, dtype=float)[b.source] * (b.impulse[0] / w.h)
    return force
