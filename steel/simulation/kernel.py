"""Any number of steps in one launch: the solver's step in a time loop, with its own collision and recording."""

import warp as wp

from steel.simulation.channels import REGISTER, Inputs, first_channel, write_input
from steel.simulation.controllers.interpreter import (
    Controllers,
    has_controllers,
    record_probes,
    restart_controllers,
    run_controllers,
    sense_forces,
)
from steel.simulation.monitor import EnergyBalance, book_work, check_balance, is_check_due
from steel.simulation.recording import Outputs, record
from steel.simulation.workers import help_with_jobs
from steel.solver.collision.broad_phase import BroadPhase, has_broad_phase, list_pairs, world_extent
from steel.solver.collision.contacts import take_pipeline_contacts
from steel.solver.collision.narrow_phase import collide
from steel.solver.collision.persistence import forget_manifolds
from steel.solver.collision.speculation import UNKNOWN, open_allowance
from steel.solver.cpu_code import module_options
from steel.solver.dynamics.actuators import load_activations
from steel.solver.energy import energy
from steel.solver.history import clear_history
from steel.solver.lanes import on_cuda, stage
from steel.solver.model.scene import DYNAMIC, Scene
from steel.solver.model.workspace import (
    World,
    can_sleep,
    coord_count,
    has_extras,
    is_asleep,
    lane_max,
    load,
    open_workspace,
    store,
    sync,
)
from steel.solver.sleeping.waking import load_sleep, wake_islands
from steel.solver.step import advance
from steel.solver.teams import ballot

wp.set_module_options(module_options(contiguous=True))

# A world has diverged once a joint is faster than this [rad/s or m/s], or its speed is not a number.
RUNAWAY = wp.constant(1.0e6)


@wp.struct
class Status:
    """What each world keeps between launches, besides its state and the solver's memory."""

    time: wp.array[wp.float64]
    diverged_at: wp.array[float]
    energy_gain: wp.array[float]
    balance: wp.array[EnergyBalance]
    travel: wp.array[float]  # see `collision/speculation.py`: it changes no result
    alert: wp.array[int]  # one for all worlds: some flag is up, so the host should look


@wp.struct
class Clock:
    """A launch ends after `steps`, or sooner with the last frame, if there are frames."""

    start: wp.float64  # the time of frame 0
    fps: wp.float64
    steps: int
    own_collision: int  # otherwise Newton's pipeline runs between launches of one step
    speculates: int  # see `collision/speculation.py`
    gives_up: int  # a world stops once it lacks room, since the launch will be made again with more
    step: wp.array[int]  # per world, since the first sample of the inputs
    frame: wp.array[int]


@stage
def apply_inputs(s: wp.ref[Scene], w: wp.ref[World], inputs: wp.ref[Inputs], c: wp.ref[Controllers], step: int) -> None:
    sync(w)
    if w.lane == 0:
        for i in range(first_channel(inputs, w.index), inputs.channel_count):
            channel = inputs.channels[i]
            if channel.world != w.index:
                break
            value = inputs.values[i, wp.min(step, inputs.values.shape[1] - 1)]
            if channel.kind == REGISTER:
                c.registers[channel.index] = wp.float64(value)
            else:
                write_input(s, inputs, channel.kind, channel.index, value)
    sync(w)


@stage
def has_diverged(w: wp.ref[World]) -> bool:
    wild = bool(False)
    for d in range(w.lane, w.info.dof_count, w.lanes):
        wild = wild or not wp.abs(w.dofs[d].qd) < RUNAWAY
    return ballot(w.team, wild)[1] > 0


@stage
def mark_diverged(w: wp.ref[World]) -> None:
    for i in range(w.lane, w.info.link_count, w.lanes):
        info = w.links[i].info
        if info.role == DYNAMIC or is_asleep(w, i):
            for k in range(coord_count(info)):
                w.coords[info.coord + k].q = wp.nan
            for k in range(info.dof_count):
                w.dofs[info.dof + k].qd = wp.nan
    sync(w)


@stage
def restart(s: wp.ref[Scene], w: wp.ref[World]) -> None:
    sync(w)
    if w.lane == 0:
        clear_history(s, w.index)
    load(s, w, s.model.joint_q, s.model.joint_qd)
    load_sleep(s, w, True)
    if has_extras(w):
        load_activations(s, w, s.extras.act)


@stage
def simulate(
    scene: wp.ref[Scene],
    w: wp.ref[World],
    inputs: wp.ref[Inputs],
    controllers: wp.ref[Controllers],
    broad: wp.ref[BroadPhase],
    out: wp.ref[Outputs],
    status: wp.ref[Status],
    clock: wp.ref[Clock],
) -> None:
    dt = scene.settings[w.index].dt
    time = status.time[w.index]
    diverged_at = status.diverged_at[w.index]
    balance = status.balance[w.index]
    step = clock.step[w.index]
    frame = clock.frame[w.index]
    frames = out.t.shape[0]
    frame_time = clock.start + wp.float64(frame) / clock.fps
    left = int(clock.steps)
    load(scene, w, scene.state.joint_q, scene.state.joint_qd)
    if has_extras(w):
        load_activations(scene, w, scene.state.act)
    load_sleep(scene, w, balance.open == 0)
    w.candidate_count = scene.memory.candidate_count[w.index]
    take_pipeline_contacts(scene, w)
    if scene.settings[w.index].collide == 0.0:
        w.candidate_count = 0
    collides = clock.own_collision != 0 and w.candidate_count > 0
    forget_manifolds(scene, w)
    w.extent = UNKNOWN
    if collides and clock.speculates != 0:
        w.extent = world_extent(scene, w, broad)
    w.most_travel = status.travel[w.index]
    w.h = dt
    w.pulled = scene.pulls.shape[0] > 0 and scene.pulls[w.index].stiffness > 0.0
    w.fresh = balance.steps == 0

    span = float(0.0)  # a pass of no time only brings the kinematics up to date
    restarted = bool(False)
    while True:
        while span > 0.0:  # an island that wakes needs its own contacts
            if collides:
                pairs = int(w.info.pair_count)
                if has_broad_phase(broad):
                    pairs = list_pairs(scene, w, broad)
                    left = wp.where(clock.gives_up != 0 and pairs > w.info.pair_count, 1, left)
                collide(scene, w, wp.min(pairs, w.info.pair_count))
            if not (can_sleep(scene, w) and wake_islands(scene, w)):
                break
        work = advance(scene, w, span, False)
        if w.outran:
            w.outran = False
            continue
        if span > 0.0:
            time += wp.float64(dt)
            step += 1
            left = wp.where(clock.gives_up != 0 and w.row_max < 0, 0, left - 1)
            book_work(balance, work)
            if has_controllers(controllers):
                sense_forces(scene, w, controllers)
            if has_diverged(w):
                diverged_at = float(time)
                mark_diverged(w)
                span = 0.0
                continue
        span = 0.0
        sound = wp.isnan(diverged_at)

        # A frame is the step nearest to its time. A world that has diverged fills all its frames at once.
        while True:
            ahead = wp.float64(0.0)
            due = frame < frames and (frame_time - time < wp.float64(dt) or not sound)
            if due:
                ahead = (frame_time - time) / wp.float64(dt) + wp.float64(0.5)
                due = ahead < wp.float64(1.0) or not sound
            if due or is_check_due(balance):
                held = energy(scene, w)
                check_balance(balance, held)
                if due:
                    record(scene, w, out, frame, held, wp.where(sound, 1.0, wp.nan))
                    if has_controllers(controllers) and out.commands.shape[0] > 0:
                        record_probes(w, controllers, out.commands, frame, wp.where(sound, 1.0, wp.nan))
                    out.t[frame, w.index] = float(time + wp.max(wp.floor(ahead), wp.float64(0.0)) * wp.float64(dt))
                    frame += 1
                    frame_time = clock.start + wp.float64(frame) / clock.fps
            if not due:
                break
        if left == 0 or not sound or (frames > 0 and frame == frames):
            break

        if inputs.channel_count > 0:
            apply_inputs(scene, w, inputs, controllers, step)
        restarted = inputs.reset[w.index] > 0.5 and not restarted
        if restarted:
            restart(scene, w)
            if has_controllers(controllers):
                restart_controllers(w, controllers)
            balance.open = 0
            w.candidate_count *= clock.own_collision  # the pipeline's contacts belong to the state that is left behind
        else:
            if has_controllers(controllers):
                run_controllers(scene, w, inputs, controllers, time)
            if collides:
                open_allowance(scene, w)
            span = dt

    sync(w)
    store(scene, w)
    travel = lane_max(w, w.most_travel)
    if w.lane == 0:
        status.travel[w.index] = travel
        if clock.own_collision == 0:
            scene.memory.candidate_count[w.index] = 0
        clock.step[w.index] = step
        clock.frame[w.index] = frame
        status.time[w.index] = time
        status.diverged_at[w.index] = diverged_at
        status.energy_gain[w.index] = balance.gain
        status.balance[w.index] = balance
        if balance.gain > 0.0 or scene.memory.overflow[w.index] or scene.memory.singular[w.index] != 0:
            status.alert[0] = 1


@wp.kernel(grid_stride=False)
def simulation_kernel(
    scene: Scene,
    inputs: Inputs,
    controllers: Controllers,
    broad: BroadPhase,
    out: Outputs,
    status: Status,
    clock: Clock,
) -> None:
    w = open_workspace(scene, wp.tid())
    if w.index >= 0:
        simulate(scene, w, inputs, controllers, broad, out, status, clock)
    elif not on_cuda():
        help_with_jobs(scene)


def cuda_simulation_kernel(
    scene: Scene,
    inputs: Inputs,
    controllers: Controllers,
    broad: BroadPhase,
    out: Outputs,
    status: Status,
    clock: Clock,
) -> None:
    """CUDA's compiler would take ten seconds over the workers' part before it found that nothing calls it."""
    w = open_workspace(scene, wp.tid())
    if w.index >= 0:
        simulate(scene, w, inputs, controllers, broad, out, status, clock)
