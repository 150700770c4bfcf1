"""MuJoCo's general actuator: a force that is affine in its length, its velocity and its input, on a DOF or a tendon.

Its input is `ctrl`, or an activation that follows `ctrl`. The forces on one DOF add up, and the sum is held to the
DOF's effort limit.
"""

import warp as wp

from steel.solver.dynamics.tendons import apply_tendon_force, stretch, tendon_state, term_at, wrench_speed
from steel.solver.lanes import stage
from steel.solver.model.scene import DIRECT, EXACT_FILTER, INTEGRATOR, ActuatorInfo, Scene
from steel.solver.model.workspace import World, coordinate_of, damps_late, sync


@wp.func
def within(value: float, ends: wp.vec2) -> float:
    """Unlike `wp.clamp`, it lets a NaN through."""
    return wp.where(value < ends[0], ends[0], wp.where(value > ends[1], ends[1], value))


@stage
def actuator_at(s: wp.ref[Scene], w: wp.ref[World], k: int) -> ActuatorInfo:
    return s.tables.actuators[w.info.actuator_start + k]


@stage
def force_slot(s: wp.ref[Scene], w: wp.ref[World], k: int) -> int:
    return w.index * s.layout.actuator_max + k


@stage
def next_activation(s: wp.ref[Scene], w: wp.ref[World], info: ActuatorInfo) -> float:
    """After the whole step. Without dynamics it is the control itself."""
    i = info.index
    ctrl = within(s.control.ctrl[i], s.extras.actuator_ctrl_range[i])
    if info.dynamics == DIRECT:
        return ctrl
    act = s.result.act[i]
    share = w.dt / wp.max(s.extras.actuator_time_constant[i], 1.0e-15)
    if info.dynamics == EXACT_FILTER:
        share = float(wp.float64(1.0) - wp.exp(-wp.float64(share)))
    change = wp.where(info.dynamics == INTEGRATOR, w.dt * ctrl, share * (ctrl - act))
    return within(act + change, s.extras.actuator_act_range[i])


@stage
def load_activations(s: wp.ref[Scene], w: wp.ref[World], act: wp.array[float]) -> None:
    """A launch works on those of its result."""
    for k in range(w.lane, w.info.actuator_count, w.lanes):
        s.result.act[actuator_at(s, w, k).index] = act[actuator_at(s, w, k).index]
    sync(w)


@stage
def advance_activations(s: wp.ref[Scene], w: wp.ref[World]) -> None:
    for k in range(w.lane, w.info.actuator_count, w.lanes):
        info = actuator_at(s, w, k)
        if info.dynamics != DIRECT:
            s.result.act[info.index] = next_activation(s, w, info)
    sync(w)


@stage
def actuator_force(s: wp.ref[Scene], w: wp.ref[World], info: ActuatorInfo) -> wp.vec2:
    """The force on its DOF or tendon, and the damping there that is to be implicit."""
    i = info.index
    gear = s.extras.actuator_gear[i]
    state = wp.vec2()
    if info.tendon >= 0:
        state = tendon_state(s, w, info.tendon, 0.0)
    elif info.dof >= 0:
        state = wp.vec2(w.coords[coordinate_of(w, info.dof)].q, w.dofs[info.dof].qd)
    terms = wp.vec3(1.0, gear * state[0], gear * state[1])
    drive = s.result.act[i]
    if info.dynamics == DIRECT or info.early != 0:
        drive = next_activation(s, w, info)
    slopes = s.extras.actuator_gain[i] * drive + s.extras.actuator_bias[i]
    wanted = wp.dot(slopes, terms)
    force = within(wanted, s.extras.actuator_force_range[i])
    implicit = s.settings[w.index].actuator_mode != 0.0 and force == wanted
    return wp.vec2(gear * force, wp.where(implicit, wp.max(-slopes[2], 0.0) * gear * gear, 0.0))


@stage
def on_tendon(s: wp.ref[Scene], w: wp.ref[World], t: int) -> wp.vec2:
    """The sums of `actuator_force` over a tendon's actuators."""
    total = wp.vec2()
    for k in range(w.info.actuator_count):
        if actuator_at(s, w, k).tendon == t:
            total += s.memory.actuator_forces[force_slot(s, w, k)]
    return total


@stage
def add_actuator_damping(s: wp.ref[Scene], w: wp.ref[World]) -> None:
    """The implicit part of the actuators on DOFs joins the mass matrix's diagonal."""
    if w.lane == 0:
        for k in range(w.info.actuator_count):
            d = actuator_at(s, w, k).dof
            if d >= 0:
                w.dofs[d].inertia = w.dofs[d].inertia + w.h * s.memory.actuator_forces[force_slot(s, w, k)][1]
    sync(w)


@stage
def apply_actuators(s: wp.ref[Scene], w: wp.ref[World]) -> None:
    """And the tendons' springs and dampers. `u_before` holds each DOF's sum of actuator forces meanwhile."""
    for k in range(w.lane, w.info.actuator_count, w.lanes):
        s.memory.actuator_forces[force_slot(s, w, k)] = actuator_force(s, w, actuator_at(s, w, k))
    for d in range(w.lane, w.info.dof_count, w.lanes):
        w.dofs[d].u_before = 0.0
    sync(w)
    if w.lane == 0:
        for k in range(w.info.actuator_count):
            d = actuator_at(s, w, k).dof
            if d >= 0:
                w.dofs[d].u_before = w.dofs[d].u_before + s.memory.actuator_forces[force_slot(s, w, k)][0]
        for t in range(w.info.tendon_start, w.info.tendon_start + w.info.tendon_count):
            i = s.tables.tendons[t].index
            state = tendon_state(s, w, t, 0.0)
            passive = -s.extras.tendon_stiffness[i] * stretch(s, i, state[0]) - s.extras.tendon_damping[i] * state[1]
            apply_tendon_force(s, w, t, passive, on_tendon(s, w, t)[0])
    sync(w)
    for d in range(w.lane, w.info.dof_count, w.lanes):
        limit = s.model.joint_effort_limit[w.dofs[d].index]
        force_sum = within(w.dofs[d].u_before, wp.vec2(-limit, limit))
        w.dofs[d].torque = w.dofs[d].torque + force_sum
        w.dofs[d].u = w.dofs[d].u + w.h * force_sum
    for k in range(w.lane, w.info.actuator_count, w.lanes):  # a force that the joint clamps has no slope
        on = actuator_at(s, w, k).dof
        if on >= 0 and wp.abs(w.dofs[on].u_before) >= s.model.joint_effort_limit[w.dofs[on].index]:
            slot = force_slot(s, w, k)
            s.memory.actuator_forces[slot] = wp.vec2(s.memory.actuator_forces[slot][0], 0.0)
    sync(w)
    if not damps_late(s, w):
        add_actuator_damping(s, w)


@stage
def settle_actuators(s: wp.ref[Scene], w: wp.ref[World]) -> float:
    """After the step, add the implicit part to each DOF's `torque`. Returns the power that reaches no DOF that way."""
    if w.lane == 0:
        for k in range(w.info.actuator_count):
            d = actuator_at(s, w, k).dof
            if d >= 0:
                damping = s.memory.actuator_forces[force_slot(s, w, k)][1]
                w.dofs[d].torque = w.dofs[d].torque - damping * w.dofs[d].change
    power = float(0.0)
    for t in range(w.info.tendon_start, w.info.tendon_start + w.info.tendon_count):
        force = on_tendon(s, w, t)
        implicit = -force[1] * (tendon_state(s, w, t, 1.0)[1] - tendon_state(s, w, t, 0.0)[1])
        info = s.tables.tendons[t]
        for i in range(info.term_start, info.term_start + info.term_count):
            term = term_at(s, w, i)
            power += (force[0] + implicit) * wrench_speed(w, term, 0.5)
            if term.dof >= 0 and w.lane == 0:
                w.dofs[term.dof].torque = w.dofs[term.dof].torque + term.weight * implicit
    sync(w)
    return power
