"""The explorer of a checked robot: as it was given, with sliders, beside itself with the advice taken.

Each setting of its "Drives" and "Base" is one of the check's own trials, so it shows what the report says.
"""

from typing import Any

import numpy as np

from steel import control as c
from steel import signals as s
from steel.check.analysis.explicit import worst_margin
from steel.check.analysis.setup import Setup
from steel.check.analysis.trials import FPS, RUNAWAY, Trial, duration
from steel.check.report.display_model import drawable
from steel.check.report.sliders import Sliders
from steel.check.rules.findings import Case, Finding
from steel.check.rules.standing import StanceResult
from steel.check.simulators.in_steel import InSteel
from steel.check.simulators.runs import Run
from steel.check.wording import listed
from steel.experiment.experiment import Experiment
from steel.experiment.metrics import Map, Plot, Readout, Try
from steel.experiment.parameters import Choice
from steel.experiment.variant import Variant
from steel.simulation.expression import Expr

Sets = dict[str, Any]
_LOOP = ("loop_ke", "loop_kd", "loop_effort")


def robot_experiment(case: Case, findings: list[Finding], stance: StanceResult | None) -> Experiment:
    robot, given = case.robot, case.setup
    solver = InSteel(robot, given, drawable(robot, case.poses))
    alarms = [finding for finding in findings if finding.severity != "note"]
    advised = given
    for finding in reversed(alarms):  # where two cures meet, the graver finding has its way
        advised = advised.changed(finding.cure)

    shown = _representative_trial(case, alarms, solver.has_contacts)
    passive = (given.joint_target_ke + given.joint_target_kd)[~given.servoed].any() or not given.servoed.any()
    drives = Choice("drives", {True: "on", False: "off: let go" if passive else "hold still"}, shown.driven)
    grounded = case.trials.stance is not None and solver.has_contacts
    base = Choice("base", {True: "on the ground", False: "in the air"}, shown.contacts) if grounded else None
    limits = Choice("limits", [True, False], not shown.gentle, label="Joint limits")

    def sets(setup: Setup) -> Sets:
        def run(driven: bool, on_ground: bool) -> Sets:
            trial = _trial(case, shown, driven, on_ground, grounded)
            return _sets(case, solver, case.trials.run(setup, trial), duration(given))

        def either(on_ground: bool) -> Sets:
            return _chosen(drives, run(True, on_ground), run(False, on_ground))

        found = either(shown.contacts) if base is None else _chosen(base, either(True), either(False))
        return found | {"enable_joint_limits": limits} if solver.options["enable_joint_limits"] else found

    sliders = Sliders(case)
    own = _with_loop(case, sliders.applied(sets(given)), sliders.control_rate)
    variants = [Variant("Your settings" if advised is not given else robot.name, solver.model, sets=own)]
    if any(finding.cure for finding in alarms):
        cured = _with_loop(case, sets(advised), 1 / advised.period if advised.decimation > 1 else None)
        variants.append(Variant("With the advice", solver.model, sets=cured))

    coords, dofs, _ = robot.in_newton
    names = {i: dof.name for i, dof in enumerate(robot.dofs) if dof.coord is not None}
    blamed = [i for finding in findings for i, name in names.items() if name == finding.joint]
    names = names or {i: dof.name for i, dof in enumerate(robot.dofs) if not dof.free}
    load = case.analysis.load if stance is None or stance.efforts is None else stance.efforts
    joint = Choice("joint", names, next(iter(blamed), max(names, key=lambda i: load[i])))
    joint.label = "Plotted joint"
    dof, starts = joint.coded(int(dofs[i]) for i in names), robot.model.jnt_qposadr[robot.model.dof_jntid]
    slides = any(robot.dofs[i].slides for i in names)
    unit, effort, speed = ("rad or m", "N·m or N", "rad/s or m/s") if slides else ("rad", "N·m", "rad/s")
    efforts = [s.torque(dof)] * len(variants)
    for k, variant in enumerate(variants):
        if (loop := variant.sets.get("joint_f")) is not None:
            held = sum(s.where(dof == int(dofs[i]), loop[dofs[i]], 0) for i in names)
            efforts[k] = efforts[k] + s.where(s.t > 0, held, 0)  # it has no value before the first step
    top_speed = s.max(abs(s.qd(dof)))
    readouts = [
        Readout("Top speed of the joint", top_speed, unit=speed),
        Readout("Diverged at", s.diverged_at, unit="s", blank="never"),
    ]
    if (share := sliders.share()) is not None:
        readouts.append(Readout("Share of the explicit limit", [100 * share, *[None] * (len(variants) - 1)], unit="%"))
    switch = Try("Drives off", drives=False) if drives.default else Try("Drives on", drives=True)
    collide = grounded or (shown.contacts and solver.has_contacts)
    return Experiment(
        "robot",
        variants,
        title=robot.name,
        seconds=duration(given),
        fps=FPS,  # no divisor of the usual rates, at which a joint that flips at every step would seem still
        dt=given.dt,
        collide=collide,
        sets={} if base is None else {"collide": base},
        options=solver.options,
        plots=[
            Plot("Position", s.q(joint.coded(int(coords[starts[i]]) for i in names)), unit=unit),
            Plot("Drive effort", efforts, unit=effort),
            Plot("Energy change", s.energy - s.first(s.energy), unit="J"),
        ],
        readouts=readouts,
        tries=([switch] if passive else []) + sliders.tries,
        map=Map(
            sliders.rate,
            sliders.armature,
            top_speed,
            label="Top speed of the joint",
            unit=speed,
            boundary=None if share is None else {"explicit limit": share < 1},
            cells=(8, 6) if collide else (20, 16) if len(robot.dofs) <= 20 else (12, 10),
            log=True,
        ),
    )


def explorer_caption(case: Case, experiment: Experiment) -> str:
    """What the explorer runs, and where that differs from what the verdict rests on."""
    robot, setup = case.robot, case.setup
    words = ["The explorer runs Steel's solver on one of the check's trials."]
    if setup.simulator == "mujoco" and robot.format == "MJCF" and robot.loaded.left_out:
        words.append(f"Unlike MuJoCo, it leaves out {listed(robot.loaded.left_out)}.")
    run = experiment.simulate().trajectories[0]
    explodes = not (np.abs(run.joint_qd) < 10 * RUNAWAY).all()
    if explodes and not case.trials.failures(setup):
        words.append("Steel explodes in this trial, where the verdict's simulation does not: see --for steel.")
    elif setup.simulator == "mujoco":
        words.append("The verdict comes from MuJoCo, whose integrators, limits and contacts differ in detail.")
    return " ".join(words)


def _representative_trial(case: Case, alarms: list[Finding], contacts: bool) -> Trial:
    """The trial that shows the gravest finding best. A floating robot is on the ground if that does."""
    grounded = case.trials.stance is not None and contacts
    failed = [f.trial for f in case.trials.failures(case.setup) if contacts or not f.trial.contacts]
    if failed:
        return min(failed, key=lambda t: (t.contacts != grounded, t.gentle, t.adrift, t.pose, t.kind != "move"))
    for finding in alarms if not grounded else []:
        if finding.kind in ("effort_limit", "sag"):
            dof = [dof.name for dof in case.robot.dofs].index(finding.joints[0])
            heaviest = [trial for trial in case.trials.all if trial.kind == "move" and not trial.adrift]
            return max(heaviest, key=lambda trial: abs(case.poses.load[trial.pose, dof]))
        if finding.kind in ("explicit_damping", "explicit_spring"):
            return Trial("nudge", worst_margin(case.poses, case.setup).pose, True)
    return Trial("stand" if grounded else "move", 0)


def _trial(case: Case, shown: Trial, driven: bool, contacts: bool, grounded: bool) -> Trial:
    """The one that is shown, or the nearest of the check's trials for another setting of the choices."""
    if (shown.driven, shown.contacts) == (driven, contacts):
        return shown
    if contacts:
        return Trial("stand" if driven else "drop", 0) if grounded else Trial("move" if driven else "start", 0)
    near = Trial("move" if driven else "fall", shown.pose)
    return near if near in case.trials.all else Trial(near.kind, 0)


def _sets(case: Case, solver: InSteel, run: Run, seconds: float) -> Sets:
    """With the inputs as formulas of time, and the numbers of a PD loop for `_with_loop`."""
    sets, parts, setup = solver.sets(run, sampled=True), len(run.goals), run.setup
    if setup.looped.any():
        for name, values in zip(
            _LOOP, (setup.joint_target_ke, setup.joint_target_kd, setup.joint_effort_limit), strict=True
        ):
            sets[name] = values * setup.looped
    for part in range(parts):
        later = s.t >= round(part * round(seconds * FPS) / parts) / FPS - 1e-6
        inputs = solver.inputs(run, part)
        sets |= _chosen(later, inputs, {name: sets[name] for name in inputs}) if part else inputs
    return sets


def _with_loop(case: Case, sets: Sets, rate: Any) -> Sets:
    """The PD loop as a controller that holds its effort at a `rate`, or with None runs at every step."""
    if _LOOP[0] not in sets:
        return sets
    ke, kd, most = (sets[name] for name in _LOOP)
    (coords, dofs, _), efforts = case.robot.in_newton, np.zeros(len(sets["joint_qd"]), object)
    for i in np.flatnonzero(case.setup.looped):
        coord, dof = int(coords[case.robot.coords[i]]), int(dofs[i])
        pd = c.pid(sets["joint_target_q"][coord], ke[i], kd[i], position=s.q(coord), velocity=s.qd(dof))
        effort = np.clip(pd, -most[i], most[i])
        efforts[dof] = effort if rate is None else c.sample(effort, rate)
    return {name: value for name, value in sets.items() if name not in _LOOP} | {"joint_f": efforts}


def _chosen(condition: Any, then: Sets, otherwise: Sets) -> Sets:
    """Entry by entry, a formula only where the two differ."""

    def entry(a: Any, b: Any) -> Any:
        return a if not isinstance(a, Expr) and not isinstance(b, Expr) and a == b else s.where(condition, a, b)

    chosen = dict(then)
    for name, values in then.items():
        if isinstance(values, np.ndarray):
            cells = np.empty(values.size, object)
            for i, pair in enumerate(zip(values.flat, otherwise[name].flat, strict=True)):
                cells[i] = entry(*pair)
            chosen[name] = cells.reshape(values.shape)
    return chosen
