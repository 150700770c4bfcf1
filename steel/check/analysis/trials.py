"""The simulations that decide whether a setup is stable, and that show what one joint's drive does."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from steel.check.analysis.explicit import margin
from steel.check.analysis.poses import Poses
from steel.check.analysis.setup import Setup
from steel.check.analysis.stance import Stance, braced, find_stance, supporting, why_no_stance
from steel.check.analysis.theory import mass_matrices
from steel.check.reading.robot import CheckedRobot
from steel.check.simulators.runs import Motion, Run, Simulator, laws_of
from steel.check.wording import figure, rounded_up

SECONDS, FPS = 2.0, 50
FALLS, MOVES, SHAKES = 6, 3, 4
JUMPS = 8  # in a shake
DRAWS = 48  # more shakes from the robot's own pose, since only some sequences of controls make it explode
_DRAWN_ALWAYS, _DRAWN_WORK = 16, 16_000  # so many of them are always run, within so many steps times DOFs
RUNAWAY = 1000.0  # rad/s or m/s: no joint of a robot is this fast
_HIGH_SPEED = 100.0  # rad/s, or a tenth of that in m/s
ENERGY_GAIN = 0.5  # of the energy that a fall can release
NUDGE_GROWTH = 100.0  # an explicit spring's energy swings by less, until it is within 2% of its limit
_MOST_STEPS = 8000  # in a trial
_MOST_STARTS = 4
_AT_ONCE = 1e-4  # s

_WHEN = {
    "nudge": "when nudged",
    "hold": "when nudged while its drives hold it",
    "fall": "when it is let go",
    "move": "when its drives move it",
    "shake": "when its controls jump within their ranges",
    "start": "when it starts as the file has it",
    "rattle": "when its controls jump, with contacts on",
    "stand": "when it stands on the ground",
    "drop": "when it is let go on the ground",
}


@dataclass(frozen=True)
class Trial:
    """One run from a sampled pose. "Let go" turns off every drive but the file's own servos.

    nudge: let go with a slight push, and with every spring at rest. This tests the explicit limit.
    hold: the same, with the user's drives on.
    fall: let go under gravity, against its limits and friction.
    move: the drives take it a fifth of the way to the next pose.
    shake: the file's controls and the user's targets jump at random.

    These have contacts, and start from a pose that the file gives:

    start: the file's own pose or a keyframe, with its controls, as a viewer would run it.
    rattle: a shake from there.
    stand: a floating robot holds its pose on the ground.
    drop: it is let go there.
    """

    kind: str
    pose: int
    adrift: bool = False  # weightless, and a floating base is free; otherwise that base is held
    draw: int = 0  # of the random numbers

    @property
    def gentle(self) -> bool:
        return self.kind in ("nudge", "hold")

    @property
    def driven(self) -> bool:
        return self.kind not in ("nudge", "fall", "drop", "start")

    @property
    def contacts(self) -> bool:
        return self.kind in ("start", "rattle", "stand", "drop")


@dataclass(frozen=True)
class Failure:
    trial: Trial
    time: float
    dof: int  # the fastest, just before
    gain: float | None  # of energy, as a share of the fall's; None if it exploded
    chatter: bool = False  # it shakes by itself, but an effort limit holds that in

    def __str__(self) -> str:
        if self.gain is not None:
            return f"gains {figure(round(100 * self.gain))}% of its energy {_WHEN[self.trial.kind]}"
        what = "shakes by itself" if self.chatter else "explodes"
        return f"{what} within {rounded_up(self.time):g} s {_WHEN[self.trial.kind]}"


def duration(setup: Setup) -> float:
    return min(SECONDS, _MOST_STEPS * setup.dt)


class Trials:
    """Runs the same trials for any setup, and remembers the outcomes."""

    def __init__(self, robot: CheckedRobot, poses: Poses, setup: Setup, simulator: Simulator) -> None:
        self._robot, self._poses, self._simulator = robot, poses, simulator
        self._outcomes: dict[tuple[bytes, Trial], Failure | None] = {}
        self.runs = 0
        self.support = supporting(robot, poses)
        self.no_stance = why_no_stance(robot) if robot.floating else "its base is fixed"
        if not (self.no_stance or simulator.has_contacts):
            self.no_stance = "its shapes need Newton's collision pipeline"
        self.stance: Stance | None = None if self.no_stance else find_stance(robot, poses)

        some = list(dict.fromkeys([0, int(poses.potential.argmax()), *range(len(poses.q))]))[:FALLS]
        users = bool((setup.own_gains & ~setup.servoed).any())
        self.nudges = [
            Trial(kind, pose, True)
            for kind in ["nudge"] + ["hold"] * users
            for pose in dict.fromkeys([margin(poses, setup, driven=kind == "hold").pose, 0])
        ]
        passive = ~setup.servoed & ~robot.mask("free")
        self.all = [*self.nudges, *(Trial("fall", pose) for pose in some[: FALLS if passive.any() else 1])]
        self.all += [Trial("move", pose) for pose in some[:MOVES]]
        if robot.floating:
            self.all += [Trial("fall", some[-1], True), Trial("move", some[-1], True)]
        shaken = robot.actuators.names or setup.looped.any() or (users and setup.simulator == "mujoco")
        if shaken:
            self.all += [Trial("shake", pose) for pose in dict.fromkeys([self.nudges[0].pose, *some])][:SHAKES]
        self.draws = [Trial("shake", 0, draw=i + 1) for i in range(DRAWS) if shaken and setup.simulator == "mujoco"]
        if robot.format == "MJCF" and simulator.has_contacts:
            self.all += [Trial("start", i) for i in range(min(len(robot.starts), _MOST_STARTS))]
            self.all += [Trial("rattle", 0)] * bool(shaken)
        if self.stance:
            self.all += [Trial("stand", 0), Trial("drop", 0)]

    @property
    def has_contacts(self) -> bool:
        return self._simulator.has_contacts

    def of(self, setup: Setup) -> list[Trial]:
        """`all`, and some of the `draws`: more at a long step, where they cost least and find most."""
        affordable = int(_DRAWN_WORK * setup.dt / SECONDS / len(self._robot.dofs))
        return self.all + self.draws[: min(_DRAWN_ALWAYS, affordable)]

    def failures(self, setup: Setup, trials: Sequence[Trial] | None = None) -> list[Failure]:
        """Those of the trials that the setup fails, explosions first."""
        key, trials = setup.fingerprint(), trials or self.of(setup)
        if new := [trial for trial in trials if (key, trial) not in self._outcomes]:
            runs = [self.run(setup, trial) for trial in new]
            for trial, run, motion in zip(new, runs, self.simulate(runs, duration(setup), FPS), strict=True):
                self._outcomes[key, trial] = self.judge(trial, run, motion)
        failed = [failure for trial in trials if (failure := self._outcomes[key, trial])]
        return sorted(failed, key=lambda failure: (-(failure.gain or np.inf), failure.time))

    def first_failure(self, setup: Setup, suspects: Sequence[Trial] = ()) -> Failure | None:
        """Sooner than `failures`: this tries the `suspects` first, and the costly trials with contacts last."""
        groups = (suspects, [trial for trial in self.all if not trial.contacts], self.of(setup))
        return next((found[0] for group in groups if group and (found := self.failures(setup, group))), None)

    def simulate(self, runs: Sequence[Run], seconds: float, fps: float) -> list[Motion]:
        self.runs += len(runs)
        return self._simulator.simulate(runs, seconds, fps)

    def run(self, setup: Setup, trial: Trial) -> Run:
        robot, poses, free = self._robot, self._poses, self._robot.mask("free")
        pose, random = 0 if trial.contacts else trial.pose, np.random.default_rng([trial.pose, trial.draw])
        push = poses.coupling @ (random.choice([-1.0, 1.0], len(free)) * np.where(robot.mask("slides"), 0.1, 1) * ~free)
        # Some files lock a joint with a huge damping. A push on it would put as huge a force into its closed loop.
        stopped = setup.joint_damping * _AT_ONCE > np.diag(poses.mass_matrix[pose]) + setup.joint_armature
        push *= ~(stopped & robot.mask("in_loop") & (setup.damping_mode == "implicit"))
        if not trial.driven:
            setup = setup.driving(setup.servoed)
        elif trial.kind not in ("move", "stand"):
            setup = setup.driving(setup.own_gains)
        run = dataclasses.replace(self.still(setup, pose), weight=not trial.adrift, contacts=trial.contacts)
        run = dataclasses.replace(run, locked=free & (not (trial.adrift or trial.contacts)))
        if trial.gentle:
            rest, smooth = (poses.actuator_length[pose], poses.tendon_length[pose]), {"joint_friction": 0 * push}
            return dataclasses.replace(run, setup=setup.changed(smooth), qd=push / 100, limits=False, rest=rest)
        if trial.kind == "fall":
            return dataclasses.replace(run, qd=push)
        if trial.kind == "move":
            return self._aimed(run, pose, 0.2 * self._way(pose, pose + 1)[None])
        if trial.kind in ("shake", "rattle"):
            run = self._shaken(run, pose, random)
        return self._among_things(run, trial, push) if trial.contacts else run

    def still(self, setup: Setup, pose: int) -> Run:
        """At rest in a pose, which is also every drive's target, with the base held."""
        q, actuators = self._poses.q[pose], self._robot.actuators
        held = actuators.holding(self._poses.actuator_length[pose])
        ctrl = held * ~actuators.integrates
        return Run(setup, q, np.zeros(len(self._robot.dofs)), q[None], ctrl[None], held, self._robot.mask("free"))

    def _way(self, pose: int, other: int) -> np.ndarray:
        q, coords = self._poses.q, self._robot.coords
        return np.asarray((q[other % len(q)] - q[pose])[coords] * (coords >= 0))

    def _aimed(self, run: Run, pose: int, ways: np.ndarray) -> Run:
        """With the targets so far from the pose: a row of DOFs for each part of the run."""
        robot, poses, hinges = self._robot, self._poses, self._robot.coords >= 0
        goals = np.tile(run.q, (len(ways), 1))
        goals[:, robot.coords[hinges]] += ways[:, hinges]
        held = robot.actuators.holding(poses.actuator_length[pose] + ways @ poses.actuator_rows[pose].T)
        integrates = robot.actuators.integrates
        return dataclasses.replace(
            run, goals=goals, ctrl=held * ~integrates, act=np.where(integrates, held[0], run.act)
        )

    def _shaken(self, run: Run, pose: int, random: np.random.Generator) -> Run:
        """A control with a range is drawn from it. A target without one stays within 1 rad."""
        actuators = self._robot.actuators
        ways = np.array([self._way(pose, other) for other in random.integers(len(self._poses.q), size=JUMPS)])
        run = self._aimed(run, pose, ways.clip(-1, 1))
        bounds = laws_of(self._robot, run.setup).ctrl_range
        ranged = np.isfinite(bounds).all(axis=1)
        low, high = np.where(ranged[:, None], bounds, [-1, 1]).T
        drawn = random.uniform(low, high, size=run.ctrl.shape)
        rates = actuators.integrates | ((actuators.kp == 0) & (actuators.kv > 0))
        return dataclasses.replace(run, ctrl=np.where(ranged | rates, drawn, run.ctrl))

    def _among_things(self, run: Run, trial: Trial, push: np.ndarray) -> Run:
        robot, stance = self._robot, self.stance
        if trial.kind == "start":
            start = robot.starts[trial.pose]
            weight = not robot.floating or robot.own_floor
            if weight or stance is None:  # a robot that comes with no floor would start inside the one that was added
                return dataclasses.replace(run, q=start.q, goals=start.q[None], ctrl=start.ctrl[None], contacts=weight)
        if stance is None:
            return dataclasses.replace(run, contacts=not robot.floating or robot.own_floor)
        run = dataclasses.replace(run, q=stance.q, qd=push / 10)
        if trial.kind != "rattle" and robot.home.ctrl.any():
            run = dataclasses.replace(run, ctrl=np.where(robot.actuators.motors, 0, robot.home.ctrl)[None])
        if trial.kind == "stand":
            chosen = self.support & run.setup.added & ~run.setup.own_gains
            run = dataclasses.replace(run, setup=braced(robot, stance, run.setup, chosen))
        return run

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
        runs, robot = [], self._robot
        idle = ("joint_stiffness", "tendon_stiffness", "actuator_kp", "actuator_kv")
        for dof, pose, step in zip(dofs, poses, steps, strict=True):
            moves = np.array([dof in (i, d.follows and d.follows.leader) for i, d in enumerate(robot.dofs)])
            alone = {name: 0 * getattr(setup, name) for name in idle} | {"joint_friction": setup.joint_friction * moves}
            run = self._aimed(self.still(setup.changed(alone), pose), pose, step * np.eye(len(moves))[[dof]])
            runs.append(dataclasses.replace(run, locked=~moves, weight=weight, limits=limits))
        motions = self.simulate(runs, max(seconds, 50 * setup.dt), 1 / setup.dt)
        moved = np.array([motion.q[:, robot.coords[dof]] for motion, dof in zip(motions, dofs, strict=True)], float)
        return np.asarray(moved - moved[:, :1])

    def judge(self, trial: Trial, run: Run, motion: Motion) -> Failure | None:
        robot, speed, energy = self._robot, motion.speed, motion.energy.astype(float)
        # Limits can hold an explosion in: the joint then crosses its whole range at every step.
        high = _HIGH_SPEED * np.where(robot.mask("slides"), 0.1, 1)
        most = np.minimum(np.maximum(0.9 * np.ptp(robot.limits, axis=1) / run.setup.dt, high), RUNAWAY)
        if trial.kind in ("shake", "rattle"):  # a motor at full effort does make a light link that fast
            most = np.full(len(most), RUNAWAY * (10 if robot.actuators.motors.any() else 1))
        exploded = ~(speed < most).all(axis=1)
        exploded[-1] |= np.isfinite(motion.diverged_at)
        grown = np.zeros(len(energy), bool)
        if trial.gentle and not robot.has_loops and robot.actuators.affine.all():  # closing a loop takes energy too
            grown = energy > NUDGE_GROWTH * energy[0]
        gain = np.zeros(len(energy))
        if trial.kind == "fall" and self._conservative(run):
            gain = (energy - energy[0]) / self._energy_scale(trial, run)
        failed = exploded | grown | (gain > ENERGY_GAIN)
        if not failed.any():
            return None
        frame = int(failed.argmax())
        seen = speed[frame if np.isfinite(speed[frame]).all() else max(frame - 1, 0)]
        dof = int(np.where(robot.mask("free"), -1, seen).argmax())
        if exploded.any():
            return Failure(trial, float(np.fmin(motion.t[exploded.argmax()], motion.diverged_at)), dof, None)
        if grown.any():
            return Failure(trial, float(motion.t[frame]), dof, None, chatter=True)
        return Failure(trial, float(motion.t[frame]), dof, float(gain.max()))

    def _conservative(self, run: Run) -> bool:
        """Whether nothing but gravity and the joints' springs can give it energy."""
        robot, model = self._robot, self._robot.model
        pushes = robot.actuators.laws.bias[:, :2].any() or not robot.actuators.affine.all()
        outside = model.body_gravcomp.any() or model.opt.wind.any() or run.setup.tendon_stiffness.any()
        return not (pushes or outside or run.setup.joint_target_ke.any())

    def _energy_scale(self, trial: Trial, run: Run) -> float:
        """The energy that a fall has to play with: its push, its springs, and gravity's range over the poses."""
        robot, poses = self._robot, self._poses
        scale = 0.5 * run.qd @ mass_matrices(poses, run.armature)[trial.pose] @ run.qd
        stretch = np.where(robot.coords >= 0, (run.q - robot.model.qpos_spring)[robot.coords], np.pi)
        scale += 0.5 * run.setup.joint_stiffness @ stretch**2
        if not trial.adrift:
            scale += max(np.abs(poses.gravity[0]).max() * robot.has_loops, np.ptp(poses.potential))
        return float(scale)
