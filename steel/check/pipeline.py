"""The check from end to end."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from steel.check.analysis.poses import sample_poses
from steel.check.analysis.settings import LARGEST_STEP, PerJoint, Settings
from steel.check.analysis.setup import Setup, initial_setup
from steel.check.analysis.sweeps import largest_stable_step, least_armature
from steel.check.analysis.theory import analyse, worst_mode
from steel.check.analysis.trials import Trials
from steel.check.reading.loading import load_robot
from steel.check.reading.robot import Robot
from steel.check.report.report import Report, joint_rows
from steel.check.rules import masses, stability
from steel.check.rules.drives import drive_findings
from steel.check.rules.findings import Case, Finding, also_affected
from steel.check.wording import listed, rounded_down, step_text


def check_robot(
    path: str | os.PathLike[str],
    *,
    dt: float | None = None,
    floating: bool | None = None,
    ke: PerJoint = None,
    kd: PerJoint = None,
    armature: PerJoint = None,
    damping_mode: str | None = None,
    spring_mode: str = "explicit",
    integrator: str = "euler",
    package_dirs: Sequence[str | os.PathLike[str]] = (),
    progress: Callable[[str], object] | None = None,
) -> Report:
    """Find what will go wrong when a URDF or MJCF robot is simulated, and what cures it.

    The report has `sound`, `findings` (worst first), `joints`, `largest_stable_step`, `least_armature`, `to_dict()`,
    `experiment()`, `explore()` and `save_html(path)`, and prints as text. A file that cannot be read raises a
    ValueError that says why.

    Args:
        path: The robot's file.
        dt: The step in seconds. By default an MJCF file's own, or 1/240.
        floating: Whether the base is free. By default as the file has it, which for URDF is fixed.
        ke: Drive stiffness: one number, or numbers by joint name, where ``*`` is a wildcard. By default the file's,
            or else that of a 5 Hz drive.
        kd: Drive damping, likewise. By default the file's, or else critical.
        armature: Armature, likewise, in place of the file's.
        damping_mode: "explicit" or "implicit". By default an MJCF file's own; for URDF, which does not say, explicit.
        spring_mode: "explicit" or "implicit".
        integrator: "euler" or "stable".
        package_dirs: Folders in which to look for ``package://`` meshes.
        progress: Called with a few words as each stage begins.
    """
    settings = Settings(dt, ke, kd, armature, damping_mode, spring_mode, integrator)
    stage = progress or (lambda _: None)
    folders = [Path(folder) for folder in ([package_dirs] if isinstance(package_dirs, str) else package_dirs)]
    if missing := [str(folder) for folder in folders if not folder.is_dir()]:
        raise ValueError(f"the package folder {missing[0]} does not exist")
    stage("reading the robot")
    robot = load_robot(Path(path), floating=floating, package_dirs=folders)

    stage("sampling poses")
    poses = sample_poses(robot)
    given, own_gains = initial_setup(robot, poses, settings)
    as_given = analyse(poses, given)
    added = stability.missing_inertia(poses, given)
    setup = given.changed({"joint_armature": added})

    stage("running trials (a first run compiles the solver)")
    trials = Trials(robot, poses, setup, worst_mode(poses, setup).pose)
    case = Case(robot, poses, setup, own_gains, analyse(poses, setup), trials)
    findings, stable = _stabilise(case)

    stage("trying the advice")
    findings += stability.no_inertia(case, as_given, added, stable)
    for rule in (masses.impossible_inertias, masses.oversized_inertias, masses.mass_ratios, drive_findings):
        findings += rule(case, stable)
    findings += _locked(robot) + _unchecked(robot)

    stage("sweeping the step and the armature")
    step = largest_stable_step(trials, setup)
    close = step is not None and setup.dt <= step < min(1.25 * setup.dt, rounded_down(LARGEST_STEP))
    margin = ["The step is near the largest stable one, so a motion that no trial made may still explode."] * close
    return Report(
        findings=sorted(findings, key=lambda finding: finding.rank),
        joints=joint_rows(case),
        largest_stable_step=step,
        least_armature=least_armature(robot, trials, setup),
        notes=[*margin, *robot.source.notes, *masses.harmless_repairs(case), *_assumptions(case, settings)],
        _case=case,
        _reload=lambda: load_robot(robot.path, floating=floating, package_dirs=folders, drawn=True),
    )


def _stabilise(case: Case) -> tuple[list[Finding], Setup]:
    """The findings about stability, and the setup with their cures, on which other advice can be tried."""
    findings, setup = stability.explicit_limit(case), case.setup
    if findings and findings[0].severity == "error":
        setup = setup.changed(findings[0].cure)
    for finding in stability.long_step(case, setup):
        findings.append(finding)
        setup = setup.changed(finding.cure)
    return findings, setup


def _locked(robot: Robot) -> list[Finding]:
    shut = robot.array("joint_limit_lower") == robot.array("joint_limit_upper")
    names = [dof.name for dof, stays in zip(robot.dofs, shut, strict=True) if stays and not dof.follows]
    if not names:
        return []
    message = (
        f"The lower and upper limits of {names[0]} are equal, so it cannot move, and no other angle of it is checked. "
        f"CAD exporters write 0 and 0 for limits that nobody filled in. Enter its range, or make it a fixed joint."
    )
    return [Finding("locked", "warning", message + also_affected(names), names)]


def _unchecked(robot: Robot) -> list[Finding]:
    findings = []
    if links := list(dict.fromkeys(robot.source.unweighed)):
        message = (
            f"Link {links[0]} takes its mass from a mesh that could not be loaded, so that mass is missing from this "
            f"check. Supply the mesh, or state the link's <inertial>.{also_affected(links)}"
        )
        findings.append(Finding("unknown_mass", "warning", message, [], links=links))
    if robot.source.unsimulated:
        message = f"The file asks for what the check does not simulate: {listed(robot.source.unsimulated, most=6)}."
        findings.append(Finding("not_simulated", "warning", message, []))
    return findings


def _assumptions(case: Case, settings: Settings) -> list[str]:
    robot, notes = case.robot, []
    if settings.dt is None and robot.source.dt not in (None, case.setup.dt):
        notes.append(f"The file's step is outside the check's range, so it uses {step_text(case.setup.dt)}.")
    if robot.source.weighed_by_shape:
        links = listed(robot.source.weighed_by_shape)
        notes.append(f"With no full <inertial>, Newton weighs the collision shapes, at 1000 kg/m³: {links}.")
    start = robot.array("joint_q")
    if outside := [d.name for d in robot.dofs if d.coord is not None and start[d.coord] != case.poses.q[0, d.coord]]:
        notes.append(f"The file's own pose breaks the limit or the mimic of {listed(outside)}; the check corrects it.")
    if robot.has_loops:
        notes.append("The robot has closed loops, so only its own pose is used, and drives and loads are not judged.")
    if robot.floating:
        notes.append("Gravity loads are those of the limbs with the base held in the air. Standing takes more.")
    return notes
