"""Caps on the speed and the spin of a body, as rows, so that whatever it is joined to or touches slows with it.

A cap is a sphere in the space of velocities, and a row is the plane that touches it where the motion solved so far
leaves it. If the body then leaves it elsewhere, it gets another.
"""

import warp as wp

from steel.solver.constraints.rows import UNBOUNDED, Rows, allocate_block, is_allocated, no_rows
from steel.solver.lanes import stage
from steel.solver.model.scene import DYNAMIC, Scene, property_of
from steel.solver.model.workspace import CAP_ROWS, SPEED_CAP, SPIN_CAP, Block, World, block_at


@stage
def cap_of(s: wp.ref[Scene], kind: int, body: int) -> float:
    if kind == SPEED_CAP:
        return property_of(s.properties.rigid_body_max_linear_velocity, body, wp.inf)
    return property_of(s.properties.rigid_body_max_angular_velocity, body, wp.inf)


@stage
def allocate_speed_caps(s: wp.ref[Scene], w: wp.ref[World], listed: int) -> None:
    """A block's source is CAP_ROWS × its link + the number of rows that the cap had before it."""
    for kind in range(SPEED_CAP, SPIN_CAP + 1):
        for base in range(0, w.info.link_count, w.lanes):
            i = wp.min(base + w.lane, w.info.link_count - 1)
            twist = w.links[i].twist + w.links[i].change + w.links[i].bias * w.h
            velocity = wp.where(kind == SPEED_CAP, wp.spatial_top(twist), wp.spatial_bottom(twist))
            wanted = i == base + w.lane and w.links[i].info.role == DYNAMIC
            wanted = wanted and wp.length(velocity) > cap_of(s, kind, w.links[i].info.body) * 1.0001
            source = int(CAP_ROWS * i)
            while wanted and is_allocated(s, w, listed, kind, source):
                source += 1
                wanted = source < CAP_ROWS * (i + 1)
            index = allocate_block(s, w, wanted, kind, source, 1)
            if index >= 0:
                block = block_at(s, w, index)
                block[0].pair_inverse = -wp.normalize(velocity)


@stage
def speed_cap_rows(s: wp.ref[Scene], w: wp.ref[World], block: wp.array[Block]) -> Rows:
    rows = no_rows()
    rows.link_b = block[0].source // CAP_ROWS
    link = w.links[rows.link_b]
    rows.point_b = link.com
    rows.angular = block[0].kind == SPIN_CAP
    rows.axes = wp.matrix_from_rows(block[0].pair_inverse, wp.vec3(), wp.vec3())
    turning = rows.axes * wp.where(rows.angular, wp.spatial_bottom(link.bias), wp.spatial_top(link.bias))
    rows.target = wp.vec3(-cap_of(s, block[0].kind, link.info.body), 0.0, 0.0) - w.h * turning
    rows.high = UNBOUNDED
    return rows
