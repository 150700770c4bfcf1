"""Running a world's part of the tape, before each step. One lane does it, in order."""

import warp as wp

from steel.simulation.channels import Inputs, write_input
from steel.simulation.controllers.operations import ONE, ZERO, Op, arithmetic, gaussian
from steel.solver.dynamics.coordinates import precise_coordinate
from steel.solver.dynamics.environment import gravity_on
from steel.solver.dynamics.spatial import twist_at
from steel.solver.energy import energy
from steel.solver.lanes import extended, stage
from steel.solver.model.scene import Scene
from steel.solver.model.workspace import World, join_lanes, split_lanes, sync, world_pose
from steel.solver.observables import drive_torque, net_contact_force


@wp.struct
class Instruction:
    """Instruction i leaves its result in register i. Some keep their memory in the two registers before that."""

    op: int
    clock: int  # a register that is negative in the steps in which this is skipped, or -1
    a: int  # the registers of the operands
    b: int
    c: int
    index: int  # of what it reads or writes: within the world if that is in the workspace, or else in the first copy
    stride: int  # of that index, from one copy to the next
    kind: int  # of the channel that it writes


@wp.struct
class Controllers:
    """All copies of a model share the instructions. Empty if there are no controllers."""

    instructions: wp.array[Instruction]
    starts: wp.array[int]  # each world's first instruction, and the end of the last
    registers: wp.array[wp.float64]  # copy × instruction
    history: wp.array2d[float]  # delay line × a ring of its last inputs


@stage
def has_controllers(c: wp.ref[Controllers]) -> bool:
    return extended() and c.instructions.shape[0] > 0


@stage
def part_of(c: wp.ref[Controllers], w: wp.ref[World]) -> wp.vec4i:
    """The world's first instruction, the end of its last, its copy, and that copy's first register."""
    worlds = c.starts.shape[0] - 1
    copy = w.index // worlds
    return wp.vec4i(c.starts[w.index % worlds], c.starts[w.index % worlds + 1], copy, copy * c.instructions.shape[0])


@stage
def gravity_torque(s: wp.ref[Scene], w: wp.ref[World], d: int) -> float:
    """The generalized force on a DOF that holds up all that it carries."""
    dof = w.dofs[d]
    total = float(0.0)
    for i in range(dof.link, w.info.link_count):
        ancestor = int(i)
        while ancestor > dof.link:
            ancestor = w.links[ancestor].info.parent
        if ancestor == dof.link:
            info = w.links[i].info
            velocity = wp.spatial_top(twist_at(dof.motion, w.links[i].com - w.links[dof.link].com))
            total -= s.model.body_mass[info.body] * wp.dot(gravity_on(s, info), velocity)
    return total


@stage
def read_state(s: wp.ref[Scene], w: wp.ref[World], op: int, index: int) -> wp.float64:
    if op == Op.JOINT_Q:
        return precise_coordinate(s, w, index)
    value = float(0.0)
    if op == Op.JOINT_QD:
        value = w.dofs[index].qd
    elif op == Op.BODY_Q:
        value = world_pose(w, index // 7)[index % 7]
    elif op == Op.BODY_QD:
        value = w.links[index // 6].twist[index % 6]
    elif op == Op.ENERGY:
        held = energy(s, w)
        value = held.stored + held.height
    elif op == Op.GRAVITY:
        value = gravity_torque(s, w, index)
    else:
        value = s.control.joint_target_q[index]
    return wp.float64(value)


@stage
def tick(c: wp.ref[Controllers], at: int, rate: wp.float64, time: wp.float64, dt: wp.float64) -> wp.float64:
    """The time since a clock's last tick if this step is the nearest to the next, or else -1.

    It remembers that tick's number and time.
    """
    number = wp.floor((time + wp.float64(0.5) * dt) * wp.min(rate, ONE / dt))
    if number == c.registers[at - 1]:
        return -ONE
    last = c.registers[at - 2]
    c.registers[at - 1] = number
    c.registers[at - 2] = time
    return wp.where(last < time, time - last, ZERO)


@stage
def delayed(
    c: wp.ref[Controllers], at: int, line: int, x: wp.float64, steps: wp.float64, initial: wp.float64
) -> wp.float64:
    """The mean over this step of the input so many steps ago. It remembers how many it has taken, and has kept."""
    length = c.history.shape[1]
    taken = wp.where(wp.isnan(c.registers[at - 1]), ZERO, c.registers[at - 1])
    kept = wp.min(wp.where(taken > ZERO, c.registers[at - 2], ZERO) + ONE, wp.float64(length))
    c.registers[at - 1] = taken + ONE
    c.registers[at - 2] = kept
    newest = int(wp.int64(taken) % wp.int64(length))
    c.history[line, newest] = float(x)
    back = wp.floor(steps + wp.float64(1.0e-4))  # dt is a float32, so a whole number of steps is seldom exact
    share = wp.where(steps - back > wp.float64(1.0e-4), steps - back, ZERO)
    total = wp.float64(0.0)
    for k in range(2):
        value = wp.float64(c.history[line, (newest + length - int(wp.min(back, kept - ONE))) % length])
        total += wp.where(back > taken, initial, value) * wp.where(k == 0, ONE - share, share)
        back += ONE
    return total


@stage
def run_controllers(
    s: wp.ref[Scene], w: wp.ref[World], inputs: wp.ref[Inputs], c: wp.ref[Controllers], time: wp.float64
) -> None:
    part = part_of(c, w)
    base = part[3]
    dt = wp.float64(s.settings[w.index].dt)
    end = wp.where(w.lane == 0, part[1], 0)
    together = split_lanes(w, True)  # or `energy` would wait for the others
    for i in range(part[0], end):
        it = c.instructions[i]
        if it.op <= Op.CONTACT_FORCE or (it.clock >= 0 and c.registers[base + it.clock] < ZERO):
            continue
        x = c.registers[base + it.a]
        y = c.registers[base + it.b]
        index = it.index + part[2] * it.stride
        if it.op >= Op.ADD:
            x = arithmetic(it.op, x, y)
        elif it.op == Op.WHERE:
            x = wp.where(x != ZERO, y, c.registers[base + it.c])
        elif it.op <= Op.TARGET:
            x = read_state(s, w, it.op, index)
        elif it.op == Op.STEP:
            x = dt
        elif it.op == Op.CLOCK:
            x = tick(c, base + i, x, time, dt)
        elif it.op == Op.DELAY:
            x = delayed(c, base + i, index, x, y / dt, c.registers[base + it.c])
        elif it.op == Op.GAUSSIAN:
            x = gaussian(index, x, wp.where(it.clock < 0, time / dt + wp.float64(0.5), c.registers[base + it.b]))
        elif it.op == Op.STORE:
            c.registers[base + it.b] = x
        elif it.op == Op.WRITE:
            write_input(s, inputs, it.kind, index, float(x))
        c.registers[base + i] = x
    join_lanes(w, together)


@stage
def sense_forces(s: wp.ref[Scene], w: wp.ref[World], c: wp.ref[Controllers]) -> None:
    """After a step, because its rows do not outlast the launch."""
    part = part_of(c, w)
    for i in range(part[0] + w.lane, part[1], w.lanes):
        it = c.instructions[i]
        if it.op == Op.TORQUE:
            c.registers[part[3] + i] = wp.float64(drive_torque(s, w, it.index))
        elif it.op == Op.CONTACT_FORCE:
            c.registers[part[3] + i] = wp.float64(net_contact_force(s, w, it.index // 3)[it.index % 3])
    sync(w)


@stage
def restart_controllers(w: wp.ref[World], c: wp.ref[Controllers]) -> None:
    part = part_of(c, w)
    for i in range(part[0] + w.lane, part[1], w.lanes):
        op = c.instructions[i].op
        if op != Op.CONSTANT and op <= Op.CONTACT_FORCE:
            c.registers[part[3] + i] = wp.where(op == Op.MEMORY, wp.float64(wp.nan), ZERO)
    sync(w)


@stage
def record_probes(w: wp.ref[World], c: wp.ref[Controllers], out: wp.array2d[float], frame: int, one: float) -> None:
    part = part_of(c, w)
    for i in range(part[0] + w.lane, part[1], w.lanes):
        it = c.instructions[i]
        if it.op == Op.PROBE:
            out[frame, it.index + part[2] * it.stride] = float(c.registers[part[3] + i]) * one
    sync(w)
