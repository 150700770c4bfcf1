"""Findings about links: inertias that no body can have, and masses that do not suit their neighbours."""

import numpy as np

from steel.check.findings import Case, Finding, likewise, worst_first
from steel.check.robot import Robot
from steel.check.setup import Setup
from steel.check.wording import figure, listed, rounded_up

HARMFUL_RATIO = 1000.0
_ADVISED_RATIO = 100.0
_ROUNDING = 0.01  # a thin plate is on the edge of the triangle inequality, and a file's digits may push it over


def impossible_inertias(case: Case, stable: Setup) -> list[Finding]:
    """Newton repairs these as it builds the model, so they are read from the file's own numbers."""
    robot, part = case.robot, parts(case.robot)
    masses, tensors = np.array(robot.builder.body_mass), np.array(robot.builder.body_inertia).reshape(-1, 3, 3)
    faults: dict[str, dict[int, str]] = {"error": {}, "note": {}}
    for body in np.argsort(-np.abs(masses), kind="stable").tolist():
        # Nothing turns with a link that is welded to the world, or to another that has an inertia.
        welded = part[body] < 0 or any(tensors[other].any() for other in np.flatnonzero(part == part[body]))
        if fault := _fault(masses[body], np.linalg.eigvalsh(tensors[body].astype(float)), welded):
            faults[fault[0]][body] = fault[1]
    findings = []
    for severity, found in faults.items():
        if not found:
            continue
        links, first = [robot.links[body] for body in found], next(iter(found))
        mass = {body: float(abs(masses[body])) for body in found}
        inertia = {body: _possible(tensors[body], mass[body], case.poses.span) for body in found}
        repaired = np.linalg.eigvalsh(case.setup.body_inertia[first])
        message = (
            f"Link {links[0]} has {found[first]}. Newton repairs this and carries on, with "
            f"{figure(case.setup.body_mass[first])} kg and moments of {_moments(repaired)}, so what it simulates is "
            f"not what the file says.{f' Also repaired: {listed(links[1:])}.' if links[1:] else ''}"
        )
        advice = (
            f"Take the mass and inertia from CAD again. Until then, {links[0]} can have {figure(mass[first])} kg and "
            f"principal moments of {_moments(np.linalg.eigvalsh(inertia[first]))}."
        )
        fix = case.passes(advice, {"body_mass": mass, "body_inertia": inertia}, stable)
        findings.append(Finding("impossible_inertia", severity, message, _joints(robot, list(found)), [fix], links))
    return findings


def _fault(mass: float, moments: np.ndarray, welded: bool) -> tuple[str, str] | None:
    """The severity and a description of what is wrong with a body, if anything is."""
    least, middle, most = moments
    if mass < 0:
        return "error", f"a negative mass, {figure(mass)} kg"
    if mass == 0:
        return ("note", f"no mass, but principal moments of {_moments(moments)}") if moments.any() else None
    if not moments.any():
        return "note" if welded else "error", f"a mass of {figure(mass)} kg but no inertia at all"
    if least < -_ROUNDING * abs(most):
        return "error", f"an impossible inertia: of its principal moments, {_moments(moments)}, one is negative"
    if least + middle < (1 - _ROUNDING) * most:
        return "error", (
            f"an impossible inertia: its principal moments are {_moments(moments)}, "
            "but in a real body none exceeds the sum of the other two"
        )
    if least < max(1e-6 * most, 1e-10) or least + middle < most * (1 - 2e-7) - 1e-10:  # Newton's tolerances
        return "note", f"an inertia on the edge of the possible, with principal moments of {_moments(moments)}"
    return None


def _moments(moments: np.ndarray) -> str:
    return f"{listed([figure(moment) for moment in moments])} kg·m²"


def _possible(tensor: np.ndarray, mass: float, span: float) -> np.ndarray:
    """A real body's inertia near to this one; for none at all, that of a ball a twentieth of the robot across."""
    moments, axes = np.linalg.eigh(tensor.astype(float))
    moments = np.abs(moments) if moments.any() else np.full(3, 0.4 * mass * (max(span, 0.1) / 40) ** 2)
    order = np.argsort(moments)
    least, middle, most = (rounded_up(moment) for moment in np.maximum(moments[order], moments.max() / 1000))
    moments[order] = least, middle, min(most, float(f"{0.95 * (least + middle):.3g}"))
    return np.asarray(axes @ np.diag(moments) @ axes.T * (mass > 0))


def oversized_inertias(case: Case, stable: Setup) -> list[Finding]:
    """A placeholder such as 1 1 1, or g·mm² taken for kg·m², puts a link's mass far outside the robot."""
    robot, setup = case.robot, case.setup
    radius = np.sqrt(np.trace(setup.body_inertia, axis1=1, axis2=2) / 2 / np.maximum(setup.body_mass, 1e-30))
    size = max(case.poses.span, 0.5)
    # Dummy links of a microgram are out of all proportion too, but they add nothing to any joint.
    felt = setup.body_inertia.max(axis=(1, 2)) > 0.1 * case.analysis.least_held[~robot.mask("free")].min()
    bodies = worst_first((radius > 2 * size) & (parts(robot) >= 0) & felt, setup.body_mass * radius**2)
    if not bodies:
        return []
    links = [robot.links[body] for body in bodies]
    message = (
        f"The inertia of link {links[0]} is too large for its {figure(setup.body_mass[bodies[0]])} kg: that mass would "
        f"have to lie {figure(radius[bodies[0]])} m from its centre, in a robot about {figure(case.poses.span)} m "
        f"across. It may be a placeholder, or in other units than kg·m².{likewise(links)}"
    )
    inertia = {body: _possible(np.zeros((3, 3)), setup.body_mass[body], 4 * case.poses.span) for body in bodies}
    advice = (
        f"Take the inertia from CAD again. Until then, {links[0]} can have a ball's: "
        f"{figure(inertia[bodies[0]][0, 0])} kg·m² about each axis."
    )
    fix = case.passes(advice, {"body_inertia": inertia}, stable)
    return [Finding("oversized_inertia", "warning", message, _joints(robot, bodies), [fix], links)]


def mass_ratios(case: Case, stable: Setup) -> list[Finding]:
    """A light part that has to pass on the weight of heavy ones: between them, or under a floating robot."""
    robot, setup, part = case.robot, case.setup, parts(case.robot)
    own = np.bincount(part[part >= 0], setup.body_mass[part >= 0], minlength=len(part))
    subtree = setup.body_mass.copy()
    for joint in reversed(robot.tree_joints):
        if robot.builder.joint_parent[joint] >= 0:
            subtree[robot.builder.joint_parent[joint]] += subtree[robot.builder.joint_child[joint]]
    carried = subtree - own
    load = np.where((carried < 1e-9 * subtree) & robot.floating, subtree.max() - own, carried)
    ratio = np.divide(load, own, out=np.zeros_like(own), where=own > 0)
    bodies = worst_first(ratio > HARMFUL_RATIO, ratio)
    if not bodies:
        return []
    links, first = [robot.links[body] for body in bodies], bodies[0]
    message = (
        f"Link {links[0]} weighs {figure(own[first])} kg and {'carries' if load[first] == carried[first] else 'may bear'} "
        f"{figure(load[first])} kg, {figure(ratio[first])} times as much. Contacts and limits on such a link converge "
        f"slowly, so it sinks or jitters under load, and solvers in maximal coordinates stretch its joints."
    )
    mass, inertia = {}, {}
    for body in bodies:
        members = np.flatnonzero(part == body)
        heaviest = int(members[setup.body_mass[members].argmax()])
        mass[heaviest] = rounded_up(load[body] / _ADVISED_RATIO)
        # More mass in the same size, but a dummy link's inertia is often far too large for its mass already.
        ball = _possible(np.zeros((3, 3)), mass[heaviest], case.poses.span)
        inertia[heaviest] = max(setup.body_inertia[heaviest], ball, key=np.trace)
    values = listed([f"{robot.links[body]} to {value:g} kg" for body, value in mass.items()])
    fix = case.passes(
        f"Raise {values}, with an inertia to match.", {"body_mass": mass, "body_inertia": inertia}, stable
    )
    return [Finding("mass_ratio", "warning", message + likewise(links), _joints(robot, bodies), [fix], links)]


def parts(robot: Robot) -> np.ndarray:
    """For each link, the first of the links that are welded to it, or −1 if it is welded to the world."""
    builder, part = robot.builder, np.arange(len(robot.links))
    for joint in robot.tree_joints:
        if sum(builder.joint_dof_dim[joint]) == 0:
            parent = builder.joint_parent[joint]
            part[builder.joint_child[joint]] = part[parent] if parent >= 0 else -1
    return part


def _joints(robot: Robot, bodies: list[int]) -> list[str]:
    """The joints that move these links."""
    moved_by = {robot.builder.joint_child[dof.joint]: dof.name for dof in robot.dofs if not dof.free}
    return list(dict.fromkeys(moved_by[part] for part in parts(robot)[bodies] if part in moved_by))
