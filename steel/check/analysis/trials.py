"""The simulations that decide whether a setup is stable, and that show what one joint's drive does."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from steel.check.analysis.poses import Poses
from steel.check.analysis.setup import ARRAYS, Setup
from steel.check.analysis.theory import mass_matrices
from steel.check.reading.robot import Robot
from steel.check.wording import figure, rounded_up
from steel.simulation.batch import run_copies
from steel.simulation.compiled import CompiledModel
from steel.simulation.inputs import Schedule
from steel.simulation.targets import Targets
from steel.solver.model.checks import checked_model

SECONDS = 2.0
FALLS, MOVES = 6, 3
RUNAWAY = 1000.0  # rad/s or m/s: no joint of a robot is this fast
_HIGH_SPEED = 100.0  # rad/s, or a tenth of that in m/s
ENERGY_GAIN = 0.5  # of the energy that a fall can release
NUDGE_GROWTH = 100.0  # an explicit spring's energy swings by less, until it is within 2% of its limit
LOCKED = 1e8  # armature that holds a DOF still

_WHEN = {
    "nudge": "when nudged with its drives off",
    "fall": "when it falls with its drives off",
    "move": "when its drives move it",
}


@dataclass(frozen=True)
class Trial:
    """One run from a sampled pose.

    nudge: a slight push, with springs and dampers alone. This tests the explicit limit.
    fall: let go under gravity with the drives off, against its limits and friction.
    move: the drives take it a fifth of the way to the next pose.
    """

    kind: str
    pose: int
    adrift: bool = False  # weightless, and a floating base is free; otherwise that base is held


@dataclass(frozen=True)
class Failure:
    trial: Trial
    time: float
    dof: int  # the fastest, just before
    gain: float | None  # of energy, as a share of the fall's; None if it exploded

    def __str__(self) -> str:
        what = (
            f"explodes within {rounded_up(self.time):g} s"
            if self.gain is None
            else f"gains {figure(round(100 * self.gain))}% of its energy"
        )
        return f"{what} {_WHEN[self.trial.kind]}"


class Trials:
    """Runs the same trials for any setup, as copies of one model, and remembers the outcomes."""

    def __init__(self, robot: Robot, poses: Poses, setup: Setup, weakest_pose: int) -> None:
        self._robot, self._poses = robot, poses
        for name in ARRAYS:  # the solver refuses a singular model, and `setup` has its cure
            getattr(robot.model, name).assign(getattr(setup, name).astype(np.float32))
        options = {"enable_joint_limits": True, "enable_joint_friction": True}
        self._targets = Targets(CompiledModel(checked_model(robot.model), setup.dt, False, options))
        self._ranges = robot.array("joint_limit_upper") - robot.array("joint_limit_lower")
        self._outcomes: dict[tuple[bytes, Trial], Failure | None] = {}
        some = list(dict.fromkeys([0, int(poses.potential.argmax()), *range(len(poses.q))]))[:FALLS]
        self.nudges = [Trial("nudge", pose, True) for pose in dict.fromkeys([weakest_pose, 0])]
        self.all = [*self.nudges, *(Trial("fall", pose) for pose in some)]
        self.all += [Trial("move", pose) for pose in some[:MOVES]]
        if robot.floating:
            self.all += [Trial("fall", some[-1], True), Trial("move", some[-1], True)]
        self.runs = 0

    def failures(self, setup: Setup, trials: Sequence[Trial] | None = None) -> list[Failure]:
        """Those of the trials that the setup fails, explosions first."""
        key, trials = setup.fingerprint(), trials or self.all
        if new := [trial for trial in trials if (key, trial) not in self._outcomes]:
            starts = [self.start(setup, trial) for trial in new]
            runs = self._run(starts, SECONDS, 30, ("energy", "joint_qd"))
            for copy, (trial, start) in enumerate(zip(new, starts, strict=True)):
                self._outcomes[key, trial] = self._judge(trial, start, {k: v[copy] for k, v in runs.items()})
        failed = [failure for trial in trials if (failure := self._outcomes[key, trial])]
        return sorted(failed, key=lambda failure: (-(failure.gain or np.inf), failure.time))

    def start(self, setup: Setup, trial: Trial) -> dict[str, Any]:
        """Everything that a trial writes into its copy of the model."""
        robot, q = self._robot, self._poses.q
        push = np.random.default_rng(trial.pose).choice([-1.0, 1.0], len(robot.dofs))
        push *= np.where(robot.mask("slides"), 0.1, 1.0) * ~robot.mask("free")
        for index, dof in enumerate(robot.dofs):
            if dof.follows:
                push[index] = dof.follows[2] * push[dof.follows[0]]
        start = self._at_rest(setup, trial.pose, weightless=trial.adrift)
        start["joint_armature"] = np.where(robot.mask("free") & (not trial.adrift), LOCKED, setup.joint_armature)
        if trial.kind == "move":
            hinges = [dof.coord for dof in robot.dofs if dof.coord is not None]
            start["joint_target_q"][hinges] += 0.2 * (q[(trial.pose + 1) % len(q)] - q[trial.pose])[hinges]
        else:
            start |= {"joint_target_ke": 0.0, "joint_target_kd": 0.0, "joint_qd": push}
        if trial.kind == "nudge":
            start |= {"joint_qd": push / 100, "joint_rest_q": q[trial.pose], "joint_friction": 0.0}
        start["enable_joint_limits"] = trial.kind != "nudge"
        return start

    def follow(
        self,
        setup: Setup,
        dofs: Sequence[int],
        poses: Sequence[int],
        steps: np.ndarray,
        *,
        weight: bool,
        seconds: float,
        limits: bool = False,
    ) -> np.ndarray:
        """How far each DOF has moved at every step, (DOF, step), with its target `steps` away and the others held."""
        starts, robot = [], self._robot
        for dof, pose, step in zip(dofs, poses, steps, strict=True):
            moves = [i == dof or (d.follows is not None and d.follows[0] == dof) for i, d in enumerate(robot.dofs)]
            start = self._at_rest(setup, pose, weightless=not weight)
            start["joint_target_q"][robot.dofs[dof].coord] += step
            start["joint_armature"] = np.where(moves, setup.joint_armature, LOCKED)
            start["joint_friction"] = setup.joint_friction * moves
            starts.append(start | {"joint_stiffness": 0.0, "enable_joint_limits": limits})
        q = self._run(starts, max(seconds, 50 * setup.dt), 1 / setup.dt, ("joint_q",))["joint_q"]
        moved = np.array([q[copy, :, robot.dofs[dof].coord] for copy, dof in enumerate(dofs)], dtype=float)
        return np.asarray(moved - moved[:, :1])

    def _at_rest(self, setup: Setup, pose: int, *, weightless: bool) -> dict[str, Any]:
        return vars(setup) | {
            "joint_q": self._poses.q[pose],
            "joint_qd": np.zeros(len(self._robot.dofs)),
            "joint_target_q": self._poses.q[pose].copy(),
            "joint_rest_q": self._robot.array("joint_rest_q"),
            "gravity": self._robot.array("gravity") * (not weightless),
        }

    def _run(
        self, starts: list[dict[str, Any]], seconds: float, fps: float, outputs: Sequence[str]
    ) -> dict[str, np.ndarray]:
        writes = []
        for target in map(self._targets.__getitem__, starts[0]):
            rows = [
                np.broadcast_to(np.ravel(target.encode(start[target.name])), target.entries.size) for start in starts
            ]
            writes.append((target, target.entries.ravel(), np.array(rows, float)))
        self.runs += len(starts)
        return run_copies(self._targets.compiled, writes, Schedule(), len(starts), "cpu", seconds, fps, outputs)

    def _judge(self, trial: Trial, start: dict[str, Any], run: dict[str, np.ndarray]) -> Failure | None:
        t, speed, energy = run["t"][:, 0], np.abs(run["joint_qd"]), run["energy"][:, 0].astype(float)
        # Limits can hold an explosion in: the joint then crosses its whole range at every step.
        slamming = np.maximum(
            0.9 * self._ranges / start["dt"], _HIGH_SPEED * np.where(self._robot.mask("slides"), 0.1, 1)
        )
        exploded = ~(speed < np.minimum(slamming, RUNAWAY)).all(axis=1)
        if trial.kind == "nudge" and not self._robot.has_loops:  # closing a loop takes energy of its own
            exploded |= energy > NUDGE_GROWTH * energy[0]
        gain = (
            (energy - energy[0]) / self._energy_scale(trial, start) if trial.kind == "fall" else np.zeros(len(energy))
        )
        failed = exploded | (gain > ENERGY_GAIN)
        if not failed.any():
            return None
        frame = int(failed.argmax())
        seen = speed[frame if np.isfinite(speed[frame]).all() else max(frame - 1, 0)]
        dof = int(np.where(self._robot.mask("free"), -1, seen).argmax())
        if exploded.any():
            return Failure(trial, float(np.fmin(t[exploded.argmax()], run["diverged_at"][0])), dof, None)
        return Failure(trial, float(t[frame]), dof, float(gain.max()))

    def _energy_scale(self, trial: Trial, start: dict[str, Any]) -> float:
        """The energy that a fall has to play with: its push, its springs, and gravity's range over the poses."""
        robot, poses, push = self._robot, self._poses, start["joint_qd"]
        scale = 0.5 * push @ mass_matrices(poses, start["joint_armature"])[trial.pose] @ push
        for dof, stiffness in zip(robot.dofs, start["joint_stiffness"], strict=True):
            stretch = 1.0 if dof.coord is None else start["joint_q"][dof.coord] - start["joint_rest_q"][dof.coord]
            scale += 0.5 * stiffness * stretch**2
        if not trial.adrift:
            scale += np.abs(poses.gravity[0]).max() if robot.has_loops else np.ptp(poses.potential)
        return float(scale)
