"""Joint coordinates that stay precise when they are large, by compensated (Kahan) summation.

At 1 km, or 1,000 rad, float32 resolves 6e-5, which is more than a slow body moves in a step. So what rounding takes
from a large coordinate is kept in `Memory.remainders` as (the coordinate, its remainder, the remainder at the start of
the stable integrator's span). A remainder counts only while the coordinate is still the one that it was kept for.
"""

import math

import warp as wp

from steel.solver.lanes import stage
from steel.solver.model.scene import Scene
from steel.solver.model.workspace import World

# Under this [m or rad], float32 resolves a micrometre or a microradian, and no remainder is kept.
LARGE = wp.constant(8.0)


@stage
def remainder_index(s: wp.ref[Scene], w: wp.ref[World], c: int) -> int:
    return w.index * s.layout.coord_max + c


@stage
def remainder(s: wp.ref[Scene], w: wp.ref[World], c: int) -> float:
    q = w.coords[c].q
    if wp.abs(q) < LARGE:
        return 0.0
    kept = s.memory.remainders[remainder_index(s, w, c)]
    return wp.where(kept[0] == q, kept[1], 0.0)


@stage
def precise_coordinate(s: wp.ref[Scene], w: wp.ref[World], c: int) -> wp.float64:
    return wp.float64(w.coords[c].q) + wp.float64(remainder(s, w, c))


@stage
def reduced_angle(s: wp.ref[Scene], w: wp.ref[World], c: int) -> float:
    """The coordinate less a multiple of 4π, which leaves its quaternion as it is."""
    if wp.abs(w.coords[c].q) < LARGE:
        return w.coords[c].q
    angle = precise_coordinate(s, w, c)
    period = wp.float64(wp.static(4.0 * math.pi))
    return float(angle - period * wp.floor(angle / period + wp.float64(0.5)))


@stage
def set_coordinate(s: wp.ref[Scene], w: wp.ref[World], c: int, base: float, offset: float) -> None:
    q = base + offset
    w.coords[c].q = q
    if wp.abs(q) >= LARGE:
        i = remainder_index(s, w, c)
        s.memory.remainders[i] = wp.vec3(q, offset - (q - base), s.memory.remainders[i][2])


@stage
def move_coordinate(s: wp.ref[Scene], w: wp.ref[World], c: int, distance: float) -> None:
    set_coordinate(s, w, c, w.coords[c].q, distance + remainder(s, w, c))
