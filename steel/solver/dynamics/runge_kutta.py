"""The classical Runge-Kutta method of fourth order, which is MuJoCo's RK4.

Each stage is an Euler step of the whole length, of which only the change of speed is kept. `qd_sum` gathers those
changes, and `qd_error` the stages' speeds.
"""

import warp as wp

from steel.solver.dynamics.euler import integrate_positions
from steel.solver.dynamics.richardson import Progress, move_to
from steel.solver.lanes import stage
from steel.solver.model.scene import Scene
from steel.solver.model.workspace import World, sync


@stage
def after_stage(s: wp.ref[Scene], w: wp.ref[World], p: wp.ref[Progress]) -> None:
    """Book the stage just taken, and move to the next one's state or to the step's end."""
    last = p.taken == 3
    weight = wp.where(p.taken == 0 or last, 1.0 / 6.0, 1.0 / 3.0)
    reach = wp.where(p.taken < 2, 0.5, 1.0)
    for d in range(w.lane, w.info.dof_count, w.lanes):
        dof = w.dofs[d]
        speed = dof.qd - dof.change
        w.dofs[d].qd_sum = dof.qd_sum + weight * dof.change
        w.dofs[d].qd_error = dof.qd_error + weight * speed
        w.dofs[d].u = wp.where(last, w.dofs[d].qd_error, reach * speed)
    move_to(s, w, 0.0)
    for d in range(w.lane, w.info.dof_count, w.lanes):
        w.dofs[d].qd = w.dofs[d].u
        w.dofs[d].u = w.dofs[d].change
        w.dofs[d].change = 0.0
    sync(w)
    integrate_positions(s, w)
    for d in range(w.lane, w.info.dof_count, w.lanes):
        w.dofs[d].change = w.dofs[d].u
        w.dofs[d].qd = w.dofs[d].qd_start + wp.where(last, w.dofs[d].qd_sum, reach * w.dofs[d].change)
    sync(w)
    p.taken += 1
    if last:
        p.left = 0.0
