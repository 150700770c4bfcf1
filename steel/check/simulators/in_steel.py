"""Runs in Steel, on the model that `load_robot` gives, as copies side by side."""

import copy
import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from steel.check.analysis.setup import Setup
from steel.check.reading.robot import CheckedRobot, built
from steel.check.simulators.runs import Motion, Run, effort_caps
from steel.robot.robot import Robot
from steel.simulation.batch import Batch, Write
from steel.simulation.compiled import CompiledModel
from steel.simulation.targets import Targets
from steel.solver.model.attributes import add_actuator
from steel.solver.model.checks import checked_model

_OUTPUTS = ("energy", "joint_q", "joint_qd", "joint_torque")
_PER_DOF = ("joint_damping", "joint_stiffness", "joint_friction")


class InSteel:
    """A PD loop that runs at every step is a set of explicit actuators, after the file's. A slower one is Python's."""

    def __init__(self, robot: CheckedRobot, setup: Setup, loaded: Robot | None = None) -> None:
        self._robot, self._dt, self._file = robot, setup.dt, robot.arrays()
        loaded, self._looped = loaded or robot.loaded, np.flatnonzero(setup.looped)
        if self._looped.size:
            loaded = dataclasses.replace(loaded, builder=copy.deepcopy(loaded.builder))
            for dof in robot.in_newton.dofs[self._looped]:
                add_actuator(loaded.builder, dof=dof, gain=(0, 0, 0))
        self.model = built(loaded, ground=robot.floating and not robot.own_floor)
        # The solver refuses a singular model, and `setup` has its cure.
        self.model.joint_armature.numpy()[robot.in_newton.dofs] = setup.joint_armature
        self.options = {name: value for name, value in loaded.options.items() if name != "collide"}
        self.options["integrator"] = setup.steels_integrator
        self._collides = loaded.options.get("collide", True)
        self._targets = functools.cache(self._compile)

    def _compile(self, contacts: bool) -> Targets:
        return Targets(CompiledModel(checked_model(self.model), self._dt, contacts and self._collides, self.options))

    @property
    def has_contacts(self) -> bool:
        return self._targets(True).compiled.uncovered is None

    def _own(self, name: str) -> np.ndarray:
        return np.array(self._targets(False)[name].original, float)

    def _placed(self, name: str, where: np.ndarray, values: np.ndarray) -> np.ndarray:
        array = self._own(name)
        array[where] = values
        return array

    def sets(self, run: Run, *, sampled: bool = False) -> dict[str, Any]:
        """Everything that a run writes into the model before it starts. A `sampled` PD loop is left to the caller."""
        robot, setup, (coords, dofs, bodies) = self._robot, run.setup, self._robot.in_newton
        per_dof = {name: getattr(setup, name) for name in _PER_DOF} | {
            "joint_qd": run.qd,
            "joint_armature": run.armature,
            "joint_target_ke": setup.joint_target_ke * setup.added,
            "joint_target_kd": setup.joint_target_kd * setup.added,
            "joint_effort_limit": np.where(setup.added, setup.joint_effort_limit, effort_caps(robot, setup)),
        }
        sets: dict[str, Any] = {name: self._placed(name, dofs, values) for name, values in per_dof.items()}
        sets["joint_q"] = self._placed("joint_q", coords, run.q)
        sets["joint_rest_q"] = self._own("joint_rest_q") if run.rest is None else sets["joint_q"]
        for name in ("body_mass", "body_inertia"):
            new = (getattr(setup, name) != self._file[name]).reshape(len(bodies), -1).any(axis=1)
            sets[name] = self._placed(name, bodies[new], getattr(setup, name)[new])
        sets |= {
            "dt": setup.dt,
            "actuator_mode": setup.actuator_mode,
            "gravity": self._own("gravity") * run.weight,
            "integrator": setup.steels_integrator,
            "damping_mode": setup.damping_mode,
            "spring_mode": setup.spring_mode,
            "enable_joint_limits": run.limits and self.options["enable_joint_limits"],
        }
        if robot.format == "MJCF":
            sets |= self._of_mjcf(run)
        return sets | (self._actuators(run, sampled) if robot.actuators.names or self._looped.size else {})

    def _of_mjcf(self, run: Run) -> dict[str, Any]:
        setup, tendons = run.setup, np.arange(self._robot.model.ntendon)
        explicit = setup.integrator in ("euler", "rk4")
        sets: dict[str, Any] = {"gyroscopic_mode": "explicit" if explicit else "midpoint"}
        if tendons.size:
            geared = self._own("tendon_damping")[tendons] - self._file["tendon_damping"]
            rest = self._own("tendon_rest")[tendons] if run.rest is None else run.rest[1][:, None]
            values = {
                "stiffness": setup.tendon_stiffness,
                "damping": np.maximum(setup.tendon_damping + geared, 0),
                "rest": rest,
            }
            sets |= {f"tendon_{name}": self._placed(f"tendon_{name}", tendons, v) for name, v in values.items()}
        return sets

    def _actuators(self, run: Run, sampled: bool) -> dict[str, Any]:
        setup, robot = run.setup, self._robot
        rows = robot.model.actuator_ctrladr[: len(run.act)]
        sets = {f"actuator_{n}": self._placed(f"actuator_{n}", rows, a) for n, a in run.laws(robot)._asdict().items()}
        sets["act"] = self._placed("act", rows, run.act)
        if not run.has_loop or sampled:
            return sets
        ke, kd, effort = (
            getattr(setup, f"joint_{n}")[self._looped] for n in ("target_ke", "target_kd", "effort_limit")
        )
        loop = slice(-len(self._looped), None)
        sets["actuator_gain"][loop, 0], sets["actuator_bias"][loop, 1:] = ke, -np.c_[ke, kd]
        sets["actuator_force_range"][loop] = np.c_[-effort, effort]
        return sets | {"actuator_mode": "explicit"}

    def inputs(self, run: Run, part: int) -> dict[str, np.ndarray]:
        robot = self._robot
        inputs = {"joint_target_q": self._placed("joint_q", robot.in_newton.coords, run.goals[part])}
        if robot.actuators.names or self._looped.size:
            ctrl = inputs["ctrl"] = self._placed("ctrl", robot.model.actuator_ctrladr[: len(run.act)], run.ctrl[part])
            ctrl[len(ctrl) - len(self._looped) :] = run.goals[part, robot.coords[self._looped]]
        return inputs

    def simulate(self, runs: Sequence[Run], seconds: float, fps: float) -> list[Motion]:
        groups: dict[tuple[bool, int, bool], list[Run]] = {}
        for run in runs:
            groups.setdefault((run.contacts, len(run.goals), run.has_loop), []).append(run)
        found: dict[Run, Motion] = {}
        for group in groups.values():
            found.update(zip(group, self._together(group, seconds, fps), strict=True))
        return [found[run] for run in runs]

    def _together(self, runs: list[Run], seconds: float, fps: float) -> list[Motion]:
        first, targets, (coords, dofs, _) = runs[0], self._targets(runs[0].contacts), self._robot.in_newton
        batch, dt = Batch(targets.compiled, len(runs), "cpu"), first.setup.dt
        mixed = first.setup.actuator_mode == "implicit" and first.setup.actuator_kv.any()
        staged = first.setup.integrator == "rk4"  # whose stages would each see an actuator anew
        sampled = first.has_loop and bool(first.setup.decimation > 1 or mixed or staged)
        batch.write(_writes(targets, [self.sets(run, sampled=sampled) for run in runs]))
        edges = np.round(np.linspace(0, round(seconds * fps), len(first.goals) + 1)).astype(int)
        pieces = []
        for part, (start, end) in enumerate(zip(edges, edges[1:], strict=False)):
            batch.write(_writes(targets, [self.inputs(run, part) for run in runs]))
            frames = range(start + (part > 0), end + 1)
            if sampled:
                pieces += [self._controlled(batch, runs, part, round(frame / fps / dt)) for frame in frames]
            else:
                pieces.append(batch.record(frames[0] / fps, len(frames), fps, _OUTPUTS))
        out = {name: np.concatenate([piece[name] for piece in pieces], axis=1) for name in ("t", *_OUTPUTS)}
        return [
            Motion(
                t=np.arange(edges[-1] + 1) / fps,
                q=out["joint_q"][i][:, coords].astype(float),
                speed=np.abs(out["joint_qd"][i][:, dofs]),
                effort=out["joint_torque"][i][:, dofs],
                energy=out["energy"][i][:, 0],
                diverged_at=float(pieces[-1]["diverged_at"][i, 0]),
            )
            for i in range(len(runs))
        ]

    def _controlled(self, batch: Batch, runs: list[Run], part: int, until: int) -> dict[str, np.ndarray]:
        """Run the PD loop up to a step, and give that one frame."""
        (coords, dofs, _), every = self._robot.in_newton, runs[0].setup.decimation
        while (step := int(batch.timers.steps[0])) < until:
            if step % every == 0:
                q, qd = (batch.state(name).reshape(len(runs), -1) for name in ("joint_q", "joint_qd"))
                efforts = [run.loop_effort(self._robot, part, q[i, coords], qd[i, dofs]) for i, run in enumerate(runs)]
                batch.buffers.edit("scene.control.joint_f").reshape(len(runs), -1)[:, dofs] = np.nan_to_num(efforts)
            batch.step(min(every - step % every, until - step))
        frame = batch.record(float(batch.timers.time[0]), 1, 1.0, _OUTPUTS)
        applied = batch.buffers.read("scene.control.joint_f").reshape(len(runs), 1, -1)
        return frame | {"joint_torque": frame["joint_torque"] + applied}


def _writes(targets: Targets, copies: list[dict[str, Any]]) -> list[Write]:
    writes = []
    for target in map(targets.__getitem__, copies[0]):
        rows = [np.broadcast_to(np.ravel(target.encode(sets[target.name])), target.entries.size) for sets in copies]
        writes.append((target, target.entries.ravel(), np.array(rows, float)))
    return writes
