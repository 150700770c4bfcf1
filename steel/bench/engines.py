"""A case made ready to be timed, round after round."""

import contextlib
import functools
import gc
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import newton
import numpy as np
import warp as wp

import steel

from . import scenes
from .cases import FALLEN, MAP_SIDE, ROBOTS, VARIANTS, Case
from .soundness import Inspector

STEPS_A_FRAME, FRAMES_A_ROUND = 8, 10
# The rows and the contacts that the other engines get room for in a large scene, for each of its bodies.
_NEWTON_ROWS = {"columns": 130, "rope": 40, "pile": 60, "hand": 30}
_MUJOCO_CONTACTS = {"columns": 8, "rope": 10, "pile": 12, "hand": 6}
_inspector = functools.cache(Inspector)


@contextlib.contextmanager
def _only_cores(count: int) -> Iterator[None]:
    if not count:
        yield
        return
    allowed = os.sched_getaffinity(0)
    if len(allowed) < count:
        raise RuntimeError(f"this case needs {count} cores, and there are {len(allowed)}")
    os.sched_setaffinity(0, sorted(allowed)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


class Timed:
    """`work` takes `steps` steps. The first `warm_ups` rounds do not count."""

    steps: int
    warm_ups = 1

    def __init__(self, case: Case, device: wp.Device) -> None:
        self.case, self.device = case, device
        limits = {"enable_joint_limits": True} if case.scene in ROBOTS + FALLEN else {}
        # The chain has friction, which only one variant solves.
        self.options = {"enable_joint_friction": False} | VARIANTS[case.variant] | limits

    def _model(self) -> newton.Model:
        case, limited = self.case, any("limits" in name for name in VARIANTS[self.case.variant])
        self.inspector = _inspector(case.scene, case.links, self.device.alias)
        return scenes.model(case.scene, case.worlds, case.links, limited, self.device.alias)

    def work(self) -> None:
        raise NotImplementedError

    def verdict(self) -> dict[str, Any]:
        raise NotImplementedError

    def round(self) -> float:
        """Milliseconds a step."""
        with _only_cores(self.case.cores):
            wp.synchronize_device(self.device)
            start = time.perf_counter()
            self.work()
            wp.synchronize_device(self.device)
            return (time.perf_counter() - start) * 1e3 / self.steps


class Loop(Timed):
    """Newton's usual loop of collide, step and swap: replayed from a graph on CUDA, and run from Python on the CPU."""

    steps = STEPS_A_FRAME * FRAMES_A_ROUND
    warm_ups = 3

    def __init__(self, case: Case, device: wp.Device) -> None:
        super().__init__(case, device)
        self.model = model = self._model()
        own_collision = case.engine == "mujoco-warp" or not scenes.collides(case.scene)
        self.pipeline = None if own_collision else newton.CollisionPipeline(model)
        self.contacts = self.pipeline.contacts() if self.pipeline else None
        self.state, self.next, self.control = model.state(), model.state(), model.control()
        newton.eval_fk(model, model.joint_q, model.joint_qd, self.state)
        self.dropped = False

        before = self._allocated()
        self.solver = self._solver()
        self._advance()
        self.memory = self.solver._memory_bytes if case.engine == "steel" else self._allocated() - before
        self.frame: Callable[[], None] = self._advance
        if device.is_cuda:
            with wp.ScopedCapture(device) as capture:
                self._advance()
            self.frame = functools.partial(wp.capture_launch, capture.graph)

    def _allocated(self) -> int:
        gc.collect()
        wp.synchronize_device(self.device)
        return wp.get_mempool_used_mem_current(self.device) if self.device.is_mempool_enabled else 0

    def _solver(self) -> Any:
        scene, links = self.case.scene, self.case.links
        if self.case.engine == "steel":
            return steel.SolverSteel(self.model, **self.options)
        if self.case.engine == "newton":
            family = "free_body" if scene in ("columns", "pile") else "articulation"
            room = {f"{family}_constraint_max": links * _NEWTON_ROWS[scene]} if scene in _NEWTON_ROWS else {}
            return newton.solvers.SolverSteel(self.model, **self.options, **room)
        room = {"njmax": 20, "nconmax": 4} if scene == "chain" else {"njmax": 220, "nconmax": 50}
        if scene in _MUJOCO_CONTACTS:
            contacts = links * _MUJOCO_CONTACTS[scene]
            room = {"njmax": 4 * contacts, "nconmax": contacts}
            room["njmax_nnz"] = 4 * contacts * (links if scene == "rope" else 12)
        method = "cg" if scene == "rope" else "newton"  # whose accelerations are NaN once the rope lands
        solver = newton.solvers.SolverMuJoCo(
            self.model, solver=method, integrator="implicitfast", iterations=12, ls_iterations=10, **room
        )
        solver.mjw_model.opt.warn_overflow = 0  # its kernels would spend the timed rounds printing
        if scene in _MUJOCO_CONTACTS:
            solver.mjw_model.geom_gap.zero_()  # as MuJoCo's own default is
        return solver

    def _advance(self) -> None:
        for _ in range(STEPS_A_FRAME):
            if self.pipeline:
                self.pipeline.collide(self.state, self.contacts)
            self.solver.step(self.state, self.next, self.control, self.contacts, scenes.DT)
            self.state, self.next = self.next, self.state

    def _has_dropped(self) -> bool:
        if self.case.engine == "mujoco-warp":
            from mujoco_warp import OverflowType

            unconverged = int(OverflowType.ITERATIONS) | int(OverflowType.LS_ITERATIONS)
            return bool((self.solver.mjw_data.overflow.numpy() & ~unconverged).any())
        contacts = self.contacts
        lost = contacts is not None and contacts.rigid_contact_count.numpy()[0] > contacts.rigid_contact_max
        return bool(lost or self.solver.constraint_overflow.numpy().any())

    def work(self) -> None:
        for _ in range(FRAMES_A_ROUND):
            self.frame()

    def round(self) -> float:
        self.frame()  # takes the device back from whichever engine ran last
        ms = super().round()
        self.dropped |= self._has_dropped()
        return ms

    def verdict(self) -> dict[str, Any]:
        return self.inspector.verdict(self.state.body_q.numpy(), self.dropped) | {"memory_bytes": self.memory or None}


class Stepped(Timed):
    """A `Simulation`, stepped a frame at a time from Python."""

    steps = Loop.steps
    warm_ups = Loop.warm_ups

    def __init__(self, case: Case, device: wp.Device) -> None:
        super().__init__(case, device)
        self.sim = steel.Simulation(self._model(), scenes.DT, scenes.collides(case.scene), **self.options)
        with _only_cores(case.cores):  # the first step starts the worker threads
            self.sim.step()

    def work(self) -> None:
        for _ in range(FRAMES_A_ROUND):
            self.sim.step(STEPS_A_FRAME)

    def verdict(self) -> dict[str, Any]:
        buffers = self.sim._batch.buffers
        arrays = map(buffers.array, buffers.values)
        memory = sum({array.ptr: array.capacity for array in arrays if isinstance(array, wp.array)}.values())
        return self.inspector.verdict(self.sim.body_q, self.sim.overflow.any()) | {"memory_bytes": memory}


class Cold(Timed):
    """From a finalized model to the end of its first step, in a new process with an empty kernel cache."""

    steps, warm_ups = 1, 0
    _SCRIPT = """if True:
        import sys, time
        import steel
        from steel.bench import scenes
        model = scenes.model(sys.argv[1], 1, 6, False, sys.argv[2])
        start = time.perf_counter()
        sim = steel.Simulation(model)
        sim.step()
        assert abs(sim.joint_q - model.joint_q.numpy()).max() < 0.01
        print(time.perf_counter() - start)
    """

    def round(self) -> float:
        with tempfile.TemporaryDirectory() as cache:
            command = [sys.executable, "-c", self._SCRIPT, self.case.scene, self.device.alias]
            settings = os.environ | {"WARP_CACHE_PATH": cache, "CUDA_CACHE_DISABLE": "1"}
            return 1e3 * float(subprocess.check_output(command, env=settings).split()[-1])

    def verdict(self) -> dict[str, Any]:
        return {"faults": []}


def _rollout_seconds(case: Case, device: wp.Device) -> int:
    if "chain" not in case.scene:
        return 10 if case.scene in ROBOTS + FALLEN else 2
    return 100 if case.worlds == 1 and not device.is_cuda else 30


class Rollout(Timed):
    """One whole call of `steel.rollout`, with its set-up and the copy of its frames, one a second, to the host."""

    def __init__(self, case: Case, device: wp.Device) -> None:
        super().__init__(case, device)
        self.seconds = _rollout_seconds(case, device)
        self.steps = round(self.seconds / scenes.DT)
        self.call = functools.partial(
            steel.rollout, self._model(), dt=scenes.DT, fps=1.0, collide=scenes.collides(case.scene), **self.options
        )
        self.call(seconds=1)

    def work(self) -> None:
        self.trajectory = self.call(seconds=self.seconds)

    def verdict(self) -> dict[str, Any]:
        start = time.perf_counter()
        self.call(seconds=scenes.DT)
        overhead = {"overhead_ms": (time.perf_counter() - start) * 1e3}
        return self.inspector.verdict(self.trajectory.body_q[-1], self.trajectory.overflow.any()) | overhead


class Control(Timed):
    """A Python loop that reads a `Simulation`'s state, sets the force that balances a cartpole, and takes one step."""

    steps = 5000
    _GAINS = np.array([2.0, 40.0]), np.array([3.0, 9.0])

    def __init__(self, case: Case, device: wp.Device) -> None:
        super().__init__(case, device)
        self.sim = steel.Simulation(self._model(), dt=scenes.DT)
        self.start = self.sim.snapshot()

    def work(self) -> None:
        sim, (kp, kd) = self.sim, self._GAINS
        sim.restore(self.start)
        for _ in range(self.steps):
            sim.set({("joint_f", 0): kp @ sim.joint_q + kd @ sim.joint_qd})
            sim.step()

    def verdict(self) -> dict[str, Any]:
        return {"faults": [] if (np.abs(self.sim.joint_q) < 1e-3).all() else ["the pole is not balanced"]}


class Map(Timed):
    """One whole call of `steel.sweep`: the energy that a passive chain gains in 8 s, by armature and start angle."""

    steps = round(8 / scenes.DT)
    warm_ups = 0

    def __init__(self, case: Case, device: wp.Device) -> None:
        from steel import signals

        super().__init__(case, device)
        armature = steel.Slider("armature", 0.01, 1e-3, 1e-1, log=True)
        angle = steel.Slider("angle", 1.2, 0.1, 1.2)
        experiment = steel.Experiment(
            "map", scenes.chain(), sets={"joint_armature": armature, ("joint_q", 0): angle}, seconds=8.0
        )
        gain = signals.max(signals.energy) - signals.first(signals.energy)
        self.call = lambda side: steel.sweep(
            experiment, {armature: side, angle: side}, value={"gain": gain}, device=device, progress=False
        )
        self.call(2)

    def work(self) -> None:
        self.sweep = self.call(MAP_SIDE)

    def verdict(self) -> dict[str, Any]:
        diverged = np.isfinite(self.sweep.diverged_at).mean()
        return {"faults": [f"{diverged:.0%} of the runs diverged"] if diverged > 0.01 else []}


def mjcf_of_chain(model: newton.Model) -> str:
    """The first chain of a model as MJCF, with the same inertias and no geometry."""
    mass, inertia, armature = model.body_mass.numpy(), model.body_inertia.numpy(), model.joint_armature.numpy()
    bodies = ""
    for i in reversed(range(model.body_count // model.world_count)):
        bodies = (
            f'<body pos="0 0 {-0.1 if i else 0.95}"><joint axis="0 1 0" pos="0 0 0.05" armature="{armature[i]}"/>'
            f'<inertial pos="0 0 0" mass="{mass[i]}" diaginertia="{" ".join(map(str, np.diag(inertia[i])))}"/>'
            f"{bodies}</body>"
        )
    option = f'<option timestep="{scenes.DT}"><flag contact="disable" autoreset="disable"/></option>'
    return f"<mujoco>{option}<worldbody>{bodies}</worldbody></mujoco>"


class MuJoCo(Timed):
    """MuJoCo's C engine, in one call of `mj_step` that records nothing. Newton converts any scene but a chain."""

    def __init__(self, case: Case, device: wp.Device) -> None:
        import mujoco

        super().__init__(case, device)
        source = self._model()
        self.steps = round(_rollout_seconds(case, device) / scenes.DT)
        if case.mode == "simulation":
            self.steps, self.warm_ups = Stepped.steps, Stepped.warm_ups
        if case.scene == "passive-chain":
            self.model = mujoco.MjModel.from_xml_string(mjcf_of_chain(source))
            self.data, self.bodies = mujoco.MjData(self.model), np.arange(source.body_count) + 1
            self.data.qpos = source.joint_q.numpy()
        else:
            room = {"nconmax": 20 * case.links + 100, "njmax": 80 * case.links + 400}
            solver = newton.solvers.SolverMuJoCo(source, use_mujoco_cpu=True, integrator="implicitfast", **room)
            solver.mj_model.geom_gap[:] = 0  # as MuJoCo's own default is
            solver.step(source.state(), source.state(), source.control(), None, scenes.DT)  # which sets the controls
            self.model, self.data = solver.mj_model, solver.mj_data
            self.bodies = np.argsort(solver.mjc_body_to_newton.numpy()[0])[-source.body_count :]
        self.start, self.step = (self.data.qpos.copy(), self.data.qvel.copy()), mujoco.mj_step

    def work(self) -> None:
        if self.case.mode == "rollout":
            self.data.qpos, self.data.qvel = self.start
        self.step(self.model, self.data, self.steps)

    def verdict(self) -> dict[str, Any]:
        poses = np.hstack([self.data.xpos, np.roll(self.data.xquat, -1, axis=1)])[self.bodies]
        verdict = self.inspector.verdict(poses, False)
        return verdict | {"faults": verdict["faults"] + ["MuJoCo warned"] * bool(self.data.warning.number.any())}


def prepare(case: Case, device: wp.Device) -> Timed:
    modes = {"step": Loop, "rollout": Rollout, "map": Map, "control": Control, "simulation": Stepped, "cold": Cold}
    kind = MuJoCo if case.engine == "mujoco" else modes[case.mode]
    # In a large world, MuJoCo Warp picks a block size that one of its kernels cannot be launched with.
    suggest = wp.get_suggested_block_size
    with mock.patch.object(
        wp, "get_suggested_block_size", lambda *given: (min(suggest(*given)[0], 512), suggest(*given)[1])
    ):
        return kind(case, device)
