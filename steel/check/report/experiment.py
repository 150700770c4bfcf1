"""The explorer of a checked robot: as it was given, with sliders, beside itself with the advice taken."""

from typing import Any

import numpy as np

from steel import signals as s
from steel.check.analysis.settings import LARGEST_STEP, SMALLEST_STEP
from steel.check.analysis.setup import ARRAYS, Setup
from steel.check.analysis.theory import explicit_terms, worst_mode
from steel.check.analysis.trials import LOCKED, Trial
from steel.check.reading.robot import Robot
from steel.check.report.display_model import drawable_model
from steel.check.rules.findings import Case, Finding
from steel.experiment.experiment import Experiment
from steel.experiment.metrics import Map, Plot, Readout, Try
from steel.experiment.parameters import Choice, Slider
from steel.experiment.variant import Variant

SECONDS = 3.0
_MODES = ["explicit", "implicit"]


def robot_experiment(case: Case, findings: list[Finding], drawn: Robot) -> Experiment:
    """`drawn` is the same robot, loaded with its meshes."""
    robot, given = case.robot, case.setup
    model = drawable_model(drawn, case.poses.q[0], case.poses.span)
    for name in ARRAYS:
        getattr(model, name).assign(getattr(given, name).astype(np.float32))
    alarms = [finding for finding in findings if finding.severity != "note"]
    advised = given
    for finding in reversed(alarms):  # where two cures meet, the graver finding has its way
        advised = advised.changed(finding.cure)

    shown = _representative_trial(case, alarms)
    drives = Choice("drives", {True: "on: follow a path", False: "off: fall"}, shown.kind == "move")
    limits = Choice("limits", [True, False], label="Joint limits")
    names = {i: dof.name for i, dof in enumerate(robot.dofs) if dof.coord is not None}
    blamed = [i for finding in findings for i, name in names.items() if name == finding.joint]
    names = names or {i: dof.name for i, dof in enumerate(robot.dofs) if not dof.free}
    joint = Choice("joint", names, next(iter(blamed), max(names, key=lambda i: case.analysis.gravity[i])))
    joint.label = "Plotted joint"
    own, tries, axes = _sliders(case, drives)
    share = _explicit_share(case, shown.pose, own)
    variants = [Variant("Your settings" if advised is not given else robot.name, model, sets=own)]
    if any(finding.cure for finding in alarms):
        variants.append(Variant("With the advice", model, sets=_fixed(case, advised, drives)))

    place = s.q(joint.coded(robot.dofs[i].coord or robot.builder.joint_q_start[robot.dofs[i].joint] for i in names))
    slides = any(robot.dofs[i].slides for i in names)
    unit, effort = ("rad or m", "N·m or N") if slides else ("rad", "N·m")
    others = [None] * (len(variants) - 1)
    top_speed, speed = s.max(abs(s.qd(joint))), "rad/s or m/s" if slides else "rad/s"
    readouts = [
        Readout("Top speed of the joint", top_speed, unit=speed),
        Readout("Diverged at", s.diverged_at, unit="s", blank="never"),
    ]
    if share is not None:
        readouts.append(Readout("Share of the explicit limit", [100 * np.maximum(share, 0), *others], unit="%"))
    return Experiment(
        "robot",
        variants,
        title=robot.name,
        seconds=SECONDS,
        fps=50,  # no divisor of the usual rates, at which a joint that flips at every step would seem still
        dt=given.dt,
        collide=False,
        sets=_motion(case, shown) | {"enable_joint_limits": limits},
        options={"enable_joint_limits": True, "enable_joint_friction": True},
        plots=[
            Plot("Position", place, unit=unit),
            Plot("Drive effort", s.torque(joint), unit=effort),
            Plot("Energy change", s.energy - s.first(s.energy), unit="J"),
        ],
        readouts=readouts,
        tries=[Try("Drives off", drives=False) if drives.default else Try("Drives on", drives=True), *tries],
        map=Map(
            *axes,
            top_speed,
            label="Top speed of the joint",
            unit=speed,
            boundary=None if share is None else {"explicit limit": share < 1},
            cells=(20, 16) if len(robot.dofs) <= 20 else (12, 10),
            log=True,
        ),
    )


def _explicit_share(case: Case, pose: int, sets: dict[Any, Any]) -> Any:
    """`WorstMode.share` in one pose, as a formula of the sliders. None without springs and dampers.

    A formula cannot solve for the worst motion, so it takes the worst of those that are so at a few armatures.
    """
    setup, moves = case.setup, case.poses.coupling[:, case.poses.coupling.any(axis=0) & ~case.robot.mask("free")]
    spring, damper = (np.abs(term) for term in explicit_terms(setup))
    if not (spring + damper).any():
        return None
    h, matrix, share = sets["dt"], case.poses.mass_matrix[pose], None
    for added in (0, 1e-4, 1e-2):
        inertia = moves.T @ (matrix + np.diag(setup.joint_armature + added)) @ moves
        motion = moves @ np.linalg.eig(np.linalg.solve(inertia, moves.T * (spring + damper) @ moves)).eigenvectors.real
        held = np.einsum("im,ij,jm->m", motion, matrix + np.diag(setup.joint_armature + added), motion)
        v = motion[:, np.argmax((spring + damper) @ motion**2 / held)]

        def felt(name: str, v: np.ndarray = v) -> Any:
            weights = np.where(v**2 > 1e-4 * np.max(v**2), v**2, 0)
            values = sets.get(f"joint_{name}", np.zeros(len(v)))
            return sum(float(w) * value for w, value in zip(weights, values, strict=True) if w)

        need, has = 0.0, float(v @ matrix @ v) + felt("armature") + h * felt("target_kd") / 2
        has = has + h**2 * felt("target_ke") / 4
        for term, amount in (("spring", h**2 * felt("stiffness") / 4), ("damping", h * felt("damping") / 2)):
            explicit = sets[f"{term}_mode"] == "explicit"
            need, has = need + amount * explicit, has + amount * (1 - explicit)
        share = need / has if share is None else np.maximum(share, need / has)
    return share


def _representative_trial(case: Case, alarms: list[Finding]) -> Trial:
    """The trial that shows the gravest finding best."""
    for finding in alarms:
        if finding.kind in ("effort_limit", "sag"):
            dof = [dof.name for dof in case.robot.dofs].index(finding.joints[0])
            return Trial("move", int(case.analysis.heaviest_pose[dof]))
        if finding.kind in ("explicit_damping", "explicit_spring", "unstable"):
            trials = [failure.trial for failure in case.trials.failures(case.setup) if failure.trial.kind != "nudge"]
            fallback = Trial("fall", worst_mode(case.poses, case.setup).pose)
            return min(trials, key=lambda trial: (trial.adrift, trial.pose, trial.kind != "move"), default=fallback)
    return Trial("move", 0)


def _motion(case: Case, trial: Trial) -> dict[Any, Any]:
    """Start as the trial does. The drives' targets go a part of the way to another pose, and back."""
    q, start = case.poses.q, case.trials.start(case.setup, Trial("fall", trial.pose))
    sets: dict[Any, Any] = {"joint_q": q[trial.pose], "joint_qd": start["joint_qd"]}
    there_and_back = 0.15 * (1 - np.cos(2 * np.pi * s.t / SECONDS))
    for dof, ke in zip(case.robot.dofs, case.setup.joint_target_ke, strict=True):
        if dof.coord is not None and ke > 0:
            here, there = q[trial.pose, dof.coord], q[(trial.pose + 1) % len(q), dof.coord]
            sets["joint_target_q", dof.coord] = float(here) + float(there - here) * there_and_back
    return sets


def _scaled(values: np.ndarray, factor: Any) -> list[Any]:
    return [factor * float(value) if value else 0.0 for value in values]


def _fixed(case: Case, setup: Setup, drives: Choice) -> dict[Any, Any]:
    changed = {name: getattr(setup, name) for name in ARRAYS if getattr(setup, name) is not getattr(case.setup, name)}
    return changed | {
        "dt": setup.dt,
        "damping_mode": setup.damping_mode,
        "spring_mode": setup.spring_mode,
        "integrator": setup.integrator,
        "joint_armature": np.where(case.robot.mask("free"), LOCKED, setup.joint_armature),
        "joint_target_ke": _scaled(setup.joint_target_ke, drives),
        "joint_target_kd": _scaled(setup.joint_target_kd, drives),
    }


def _sliders(case: Case, drives: Choice) -> tuple[dict[Any, Any], list[Try], tuple[Slider, Slider]]:
    """What the sliders set in the robot as it was given, some things to try, and the axes of the map."""
    setup, free = case.setup, case.robot.mask("free")
    slowest, fastest = 1 / LARGEST_STEP, min(max(2000, 2 / setup.dt), 1 / SMALLEST_STEP)
    now = float(np.clip(round(1 / setup.dt, 6), slowest, fastest))
    rate = Slider("rate", now, slowest, fastest, unit="Hz", label="Steps a second", log=True)
    armature = Slider("armature", 0, 0, 1, unit="kg·m²", label="Added armature", log=True, floor=1e-6)
    gain = Slider("gain", 1, 0.01, 100, unit="×", label="Drive stiffness", log=True)
    effort = Slider("effort", 1, 0.01, 100, unit="×", label="Effort limits", log=True)
    sets = {
        "dt": 1 / rate,
        "damping_mode": setup.damping_mode,
        "spring_mode": setup.spring_mode,
        "integrator": Choice("integrator", ["euler", "stable"], setup.integrator),
        "joint_armature": [
            LOCKED if f else armature + float(a) for f, a in zip(free, setup.joint_armature, strict=True)
        ],
        "joint_target_ke": _scaled(setup.joint_target_ke, drives * gain),
        "joint_target_kd": _scaled(setup.joint_target_kd, drives * np.sqrt(gain)),  # the damping ratio stays
        "joint_effort_limit": _scaled(setup.joint_effort_limit, effort),
    }
    tries = [Try("A quarter of the step", rate=min(4 * now, fastest)), Try("Armature 0.01", armature=0.01)]
    for term, field, label in (("damping", "damping", "Joint damping"), ("spring", "stiffness", "Joint springs")):
        values, mode = getattr(setup, f"joint_{field}"), getattr(setup, f"{term}_mode")
        if values.any():
            sets[f"joint_{field}"] = _scaled(
                values, Slider(field, 1, 0, 100, unit="×", label=label, log=True, floor=1e-4)
            )
            sets[f"{term}_mode"] = Choice(f"{term}_mode", _MODES, mode)
            other = _MODES[mode == "explicit"]
            tries.append(Try(f"{other.capitalize()} {term}", **{f"{term}_mode": other}))
    return sets, tries, (rate, armature)
