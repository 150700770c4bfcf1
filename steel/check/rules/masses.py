"""Findings about links: inertias that no body can have, and masses that do not suit their neighbours."""

import numpy as np

from steel.check.analysis.setup import Setup
from steel.check.reading.robot import CheckedRobot
from steel.check.rules.findings import Case, Finding, also_affected, worst_first
from steel.check.wording import figure, listed, rounded_up

HARMFUL_RATIO = 1000.0
_ADVISED_RATIO = 100.0
_TOKEN_MASS = 1e-3  # kg, or that share of a robot that weighs under 1 kg
_ROUNDING = 0.01  # a thin plate is on the edge of the triangle inequality, and a file's digits may push it over


def impossible_inertias(case: Case, stable: Setup) -> Finding | None:
    """Newton repairs these as it builds the model, so they are read from the file's own numbers."""
    robot = case.robot
    found = {body: fault for body, (fault, harmful) in _faults(robot).items() if harmful}
    if not found:
        return None
    links, first = [robot.links[body] for body in found], next(iter(found))
    mass = {body: abs(float(_stated_masses(robot)[body])) for body in found}
    inertia = {body: nearest_valid_inertia(_stated(robot, body), mass[body], case.poses.span) for body in found}
    message = (
        f"Link {links[0]} has {found[first]}. MuJoCo refuses such a body. Newton repairs it and carries on, with "
        f"{figure(case.setup.body_mass[first])} kg and moments of "
        f"{moments_text(np.linalg.eigvalsh(case.setup.body_inertia[first]))}, so what it simulates is not what the "
        f"file says.{f' Also repaired: {listed(links[1:])}.' if links[1:] else ''}"
    )
    advice = (
        f"Take the mass and inertia from CAD again. Until then, {links[0]} can have {figure(mass[first])} kg and "
        f"principal moments of {moments_text(np.linalg.eigvalsh(inertia[first]))}."
    )
    fix = case.passes(advice, {"body_mass": mass, "body_inertia": inertia}, stable)
    return Finding("impossible_inertia", "error", message, moving(robot, list(found)), [fix], links)


def harmless_repairs(case: Case) -> list[str]:
    links = [case.robot.links[body] for body, (_, harmful) in _faults(case.robot).items() if not harmful]
    return [f"Newton repairs the inertia of {listed(links)}, which changes next to nothing."] if links else []


def _stated(robot: CheckedRobot, body: int) -> np.ndarray:
    """The file's inertia, in which what is left of a rounded zero is zero."""
    builder, index = robot.loaded.builder, robot.in_newton.bodies[body]
    tensor = np.array(builder.body_inertia[index], float).reshape(3, 3) * (body > 0)
    return np.asarray(tensor * (np.abs(tensor).max() > 1e-12 * abs(builder.body_mass[index])))


def _stated_masses(robot: CheckedRobot) -> np.ndarray:
    return np.r_[0, np.array(robot.loaded.builder.body_mass)[robot.in_newton.bodies[1:]]]


def _faults(robot: CheckedRobot) -> dict[int, tuple[str, bool]]:
    """What is wrong with each link that Newton repairs, and whether it matters. The heaviest come first."""
    if robot.format == "MJCF":  # MuJoCo's compiler has refused them
        return {}
    part, masses = parts(robot), _stated_masses(robot)
    moments = np.array([np.linalg.eigvalsh(_stated(robot, body)) for body in range(len(masses))])
    faults = {}
    for body in np.argsort(-np.abs(masses), kind="stable").tolist():
        # A point mass is a fair model of a sensor, when it is welded to the world or to something larger.
        carried = part[body] < 0 or ((part == part[body]) & moments.any(axis=1) & (masses >= masses[body])).any()
        # So is any token inertia for a link that only marks a frame.
        token = 0 <= masses[body] <= _TOKEN_MASS * min(1.001, masses.sum()) and abs(moments[body]).max() < 1e-4
        if fault := _fault(masses[body], moments[body], bool(carried)):
            faults[body] = fault[0], fault[1] and not token
    return faults


def _fault(mass: float, moments: np.ndarray, carried: bool) -> tuple[str, bool] | None:
    least, middle, most = moments
    if mass < 0:
        return f"a negative mass, {figure(mass)} kg", True
    if mass == 0:
        return ("an inertia but no mass", False) if moments.any() else None
    if not moments.any():
        return f"a mass of {figure(mass)} kg but no inertia at all", not carried
    if least < -_ROUNDING * abs(most):
        return f"an impossible inertia: of its principal moments, {moments_text(moments)}, one is negative", True
    if least + middle < (1 - _ROUNDING) * most:
        rule = "in a real body none exceeds the sum of the other two"
        return f"an impossible inertia: its principal moments are {moments_text(moments)}, but {rule}", True
    if least < max(1e-6 * most, 1e-10) or least + middle < most * (1 - 2e-7) - 1e-10:  # Newton's tolerances
        return "an inertia on the edge of the possible", False
    return None


def moments_text(moments: np.ndarray) -> str:
    shown = np.where(np.abs(moments) > 1e-7 * np.abs(moments).max(), moments, 0)
    return f"{listed([figure(moment) for moment in shown])} kg·m²"


def nearest_valid_inertia(tensor: np.ndarray, mass: float, span: float) -> np.ndarray:
    """A real body's inertia near to this one; for none at all, that of a ball a twentieth of the robot across."""
    moments, axes = np.linalg.eigh(tensor.astype(float))
    moments = np.abs(moments) if moments.any() else np.full(3, 0.4 * mass * (max(span, 0.1) / 40) ** 2)
    order = np.argsort(moments)
    least, middle, most = (rounded_up(moment) for moment in np.maximum(moments[order], moments.max() / 1000))
    moments[order] = least, middle, min(most, float(f"{0.95 * (least + middle):.3g}"))
    return np.asarray(axes @ np.diag(moments) @ axes.T * (mass > 0))


def mass_ratios(case: Case, stable: Setup) -> Finding | None:
    """A light part that has to pass on the weight of heavy ones: between them, or as a floating robot's foot."""
    robot, setup, part = case.robot, case.setup, parts(case.robot)
    own = np.bincount(part[part >= 0], setup.body_mass[part >= 0], minlength=len(part))
    subtree = robot.model.body_subtreemass * robot.bodies
    carried = subtree - own
    heights = case.poses.heights
    low = np.isin(
        np.arange(len(part)), part[heights < heights[robot.bodies].min() + 0.1 * np.ptp(heights[robot.bodies])]
    )
    load = np.where((carried < 1e-9 * subtree) & low & robot.floating, subtree.max() - own, carried)
    ratio = np.divide(load, own, out=np.zeros_like(own), where=own > 0)
    bodies = worst_first(ratio > HARMFUL_RATIO, ratio)
    if not bodies:
        return None
    links, first = [robot.links[body] for body in bodies], bodies[0]
    bears = "carries" if load[first] == carried[first] else "stands under"
    message = (
        f"Link {links[0]} weighs {figure(own[first])} kg and {bears} "
        f"{figure(load[first])} kg, {figure(ratio[first])} times as much. Contacts and limits on such a link converge "
        f"slowly, so it sinks or jitters under load, and solvers in maximal coordinates stretch its joints."
    )
    mass, inertia = {}, {}
    for body in bodies:
        members = np.flatnonzero(part == body)
        heaviest = int(members[setup.body_mass[members].argmax()])
        mass[heaviest] = rounded_up(load[body] / _ADVISED_RATIO)
        # More mass in the same size, but a dummy link's inertia is often far too large for its mass already.
        ball = nearest_valid_inertia(np.zeros((3, 3)), mass[heaviest], case.poses.span)
        inertia[heaviest] = max(setup.body_inertia[heaviest], ball, key=np.trace)
    values = listed([f"{robot.links[body]} to {value:g} kg" for body, value in mass.items()])
    fix = case.passes(
        f"Raise {values}, with an inertia to match.", {"body_mass": mass, "body_inertia": inertia}, stable
    )
    return Finding("mass_ratio", "warning", message + also_affected(links), moving(robot, bodies), [fix], links)


def parts(robot: CheckedRobot) -> np.ndarray:
    """For each link, the first of the links that are welded to it, or −1 if it is welded to the world."""
    first = robot.model.body_weldid
    return np.asarray(np.where((robot.model.body_dofnum[first] > 0) & robot.bodies, first, -1))


def moving(robot: CheckedRobot, bodies: list[int]) -> list[str]:
    """The joints that move these links."""
    moved_by = {dof.body: dof.name for dof in robot.dofs if not dof.free}
    return list(dict.fromkeys(moved_by[part] for part in parts(robot)[bodies] if part in moved_by))
