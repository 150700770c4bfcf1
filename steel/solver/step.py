"""One step of one world. `SolverSteel`, `Simulation` and the published page all run this."""

import warp as wp

from steel.solver.collision.speculation import outruns_allowance
from steel.solver.constraints.active_set import add_rows, drop_corrections, solve_rows
from steel.solver.constraints.anchors import splits_impulses, store_anchors
from steel.solver.constraints.breaking import break_joints
from steel.solver.dynamics.actuators import advance_activations, apply_actuators, settle_actuators
from steel.solver.dynamics.closure_forces import apply_closure_forces
from steel.solver.dynamics.euler import integrate_positions, integrate_velocities
from steel.solver.dynamics.factorization import factorize, propagate_impulses
from steel.solver.dynamics.forces import apply_forces
from steel.solver.dynamics.gimbal import update_gimbals
from steel.solver.dynamics.kinematics import kinematics
from steel.solver.dynamics.late_damping import damp_late
from steel.solver.dynamics.richardson import Progress, after_euler_step, begin_span
from steel.solver.dynamics.runge_kutta import after_stage
from steel.solver.energy import external_work
from steel.solver.lanes import mechanisms, stage
from steel.solver.model.scene import Scene
from steel.solver.model.workspace import (
    World,
    can_sleep,
    damps_late,
    has_closures,
    has_extras,
    has_gimbals,
    tracks_reactions,
)
from steel.solver.observables import observe
from steel.solver.reactions import has_load_friction
from steel.solver.sleeping.settling import fall_asleep, find_drowsy
from steel.solver.sleeping.waking import wake_islands

# Solving some rows can bring others into play. A step looks for more this many times at most.
ROUNDS = wp.constant(8)


@stage
def euler_step(s: wp.ref[Scene], w: wp.ref[World], counts: bool) -> None:
    """Advance q and qd by `w.h`. A trial, which `counts` for nothing, leaves anchors and joints as they are."""
    apply_forces(s, w)
    if has_extras(w):
        apply_actuators(s, w)
    if has_closures(w):
        apply_closure_forces(s, w)
    factorize(s, w, True)
    w.fresh = False
    w.last_anchor = -1
    w.block_count = 0
    w.row_count = 0
    w.row_max = int(s.settings[w.index].articulation_constraint_max) + s.layout.free_row_max
    w.touching = False
    moved = bool(False)
    for attempt in range(ROUNDS + 2):
        propagate_impulses(w)
        if moved:
            break
        if outruns_allowance(w):
            return
        iterations = int(s.settings[w.index].iterations)
        solved = int(w.block_count)
        broke = has_closures(w) and tracks_reactions(s) and counts and attempt < ROUNDS and break_joints(s, w)
        if not broke and (attempt == ROUNDS or not add_rows(s, w)):
            if counts:
                store_anchors(s, w)
            if damps_late(s, w):
                damp_late(s, w)
            integrate_positions(s, w)
            iterations = int(s.settings[w.index].velocity_iterations)
            if iterations == 0 or w.block_count == 0:
                break
            drop_corrections(s, w)
            moved = True
        solve_rows(s, w, iterations, wp.where(moved or broke, 0, solved), splits_impulses(s, w) and not moved)
    integrate_velocities(w)


@stage
def advance(s: wp.ref[Scene], w: wp.ref[World], dt: float, single: bool) -> float:
    """Advance the world by dt, which may be 0, and leave its kinematics up to date.

    A `single` step, which has a launch to itself, starts without kinematics and fills in the observables. Any other
    returns the work that was done on the world. The loop has one call of `kinematics` for before and after, so that a
    GPU fetches that code once, and rounds alike wherever a run is split.
    """
    stable = s.settings[w.index].integrator == 1.0
    rk4 = mechanisms() and s.settings[w.index].integrator == 2.0
    p = Progress(wp.where(dt > 0.0, 1.0, 0.0), 1.0, 1, 0, 0.0, 0.0)  # type: ignore[call-arg]
    w.dt = dt
    waking = single and can_sleep(s, w)
    stale = bool(single or dt == 0.0)
    while True:
        if stale:
            kinematics(s, w)
        while waking:
            waking = wake_islands(s, w)
        if not p.left > 0.0:
            break
        if (stable and p.parts == 1) or (rk4 and p.taken == 0):
            begin_span(s, w)
        w.h = dt * p.span / float(p.parts)
        counts = wp.where(stable, p.parts == 3, p.taken == 0)
        euler_step(s, w, counts)
        if w.outran:
            return 0.0
        if counts and has_extras(w):
            p.span_work += w.h * settle_actuators(s, w)
        if counts and not single:
            p.span_work += external_work(s, w)
        if has_gimbals(w):
            update_gimbals(s, w)
        if stable:
            after_euler_step(s, w, p)
        elif rk4:
            after_stage(s, w, p)
        else:
            p.left = 0.0
        settling = p.left <= 0.0 and can_sleep(s, w)
        drowsy = settling and find_drowsy(s, w)
        tracked = counts and tracks_reactions(s) and (not single or has_load_friction(s, w))
        observe(s, w, single and p.left <= 0.0, tracked, drowsy)
        if settling:
            fall_asleep(s, w, drowsy)
        stale = True
    if has_extras(w) and dt > 0.0:
        advance_activations(s, w)
    return p.work + p.span_work
