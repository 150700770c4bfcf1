"""MuJoCo's soft constraints, as rows.

A soft constraint with the error r and the velocity v takes the force f for which a + R·f = −b·v − k·d·r. The impedance
d, from 0 to 1, grows with |r| as `solimp` says; k and b follow from `solref`; and R = (1 − d) / d over the effective
mass. Over a step that is a row with the softness R and the target (1 − h·b)·v − h·k·d·r.
"""

import warp as wp

from steel.solver.constraints.rows import Rows
from steel.solver.lanes import stage
from steel.solver.model.scene import Compliance, Scene
from steel.solver.model.workspace import World, has_extras


@stage
def compliance_in(s: wp.ref[Scene], w: wp.ref[World], array: wp.array[Compliance], i: int) -> Compliance:
    if has_extras(w) and s.settings[w.index].enable_compliance != 0.0:
        return array[i]
    return Compliance()


@wp.func
def is_soft(c: Compliance) -> bool:
    return c[3] > 0.0


@wp.func
def raised(x: float, power: float) -> float:
    """In double precision unless it is the usual square, so that a page gives the CPU's bits."""
    if power == 2.0:
        return x * x
    return float(wp.pow(wp.float64(x), wp.float64(power)))


@wp.func
def impedance(c: Compliance, error: float) -> float:
    """From solimp's first number at no error to its second at its width, along two power curves that meet."""
    x = wp.min(error / wp.max(c[4], 1.0e-15), 1.0)
    rising = x <= c[5]
    part = wp.where(rising, c[5], 1.0 - c[5])
    curve = part * raised(wp.where(rising, x, 1.0 - x) / part, c[6])
    return c[2] + (c[3] - c[2]) * wp.where(rising, curve, 1.0 - curve)


@stage
def softened(w: wp.ref[World], rows: Rows, c: Compliance, error: wp.vec3, size: float, which: wp.vec3) -> Rows:
    """The rows for which `which` is 1 made soft, with no other correction. `size` is the constraint's |r|."""
    time = wp.max(c[0], 2.0 * w.dt)
    stiffness = wp.where(c[0] > 0.0, 1.0 / (time * time * c[1] * c[1]), -c[0]) / (c[3] * c[3])
    damping = wp.where(c[0] > 0.0, 2.0 / time, -c[1]) / c[3]
    d = impedance(c, size)
    soft = rows
    soft.kept = which * (1.0 - w.h * damping)
    soft.target = rows.target - wp.cw_mul(soft.kept, rows.target) - (w.h * stiffness * d) * error
    soft.correction = rows.correction - wp.cw_mul(which, rows.correction)
    soft.misfit = 0.0
    soft.softness = (1.0 - d) / d * c[7]
    return soft


@stage
def softened_row(w: wp.ref[World], rows: Rows, c: Compliance, error: float) -> Rows:
    """The first row made soft, if the compliance is not that of a rigid one."""
    if has_extras(w) and is_soft(c):
        return softened(w, rows, c, wp.vec3(error, 0.0, 0.0), wp.abs(error), wp.vec3(1.0, 0.0, 0.0))
    return rows
