"""Findings about inertias that a body can have, but not this one: placeholders, and numbers in the wrong units."""

import itertools

import mujoco
import numpy as np

from steel.check.analysis.setup import Setup
from steel.check.reading.robot import CheckedRobot
from steel.check.rules.findings import Case, Finding, also_affected, worst_first
from steel.check.rules.masses import moments_text, moving, nearest_valid_inertia, parts
from steel.check.wording import figure

OUTSIDE = 2.0  # times the reach of a link's shapes: its mass cannot lie that far out
ROUND_OFF = 10.0  # times what its shapes give, either way, for three equal moments that are a power of ten
_GEOM = mujoco.mjtGeom
_CORNERS = np.array(list(itertools.product((-1, 1), repeat=3)))


def _felt(case: Case, moments: np.ndarray) -> np.ndarray:
    """Dummy links of a microgram are out of all proportion too, but they add nothing to any joint."""
    robot, part = case.robot, parts(case.robot)
    least = {dof.body: held for dof, held in zip(robot.dofs, case.analysis.least_held, strict=True) if not dof.free}
    lightest = case.analysis.least_held[~robot.mask("free")].min()
    return np.asarray((part >= 0) & (moments > 0.1 * np.array([least.get(first, lightest) for first in part])))


def _gyration(setup: Setup) -> np.ndarray:
    """The root mean square distance of each link's mass from its centre."""
    return np.asarray(np.sqrt(np.trace(setup.body_inertia, axis1=1, axis2=2) / 2 / np.maximum(setup.body_mass, 1e-30)))


def _oversized(case: Case) -> np.ndarray:
    far = _gyration(case.setup) > 2 * max(case.poses.span, 0.5)
    return np.asarray(far & _felt(case, case.setup.body_inertia.max(axis=(1, 2))))


def oversized_inertias(case: Case, stable: Setup) -> Finding | None:
    """A placeholder such as 1 1 1, or g·mm² taken for kg·m², puts a link's mass far outside the robot."""
    robot, setup, radius = case.robot, case.setup, _gyration(case.setup)
    if not (bodies := worst_first(_oversized(case), setup.body_mass * radius**2)):
        return None
    message = (
        f"The inertia of link {robot.links[bodies[0]]} is too large for its {figure(setup.body_mass[bodies[0]])} kg: "
        f"that mass would have to lie {figure(radius[bodies[0]])} m from its centre, in a robot about "
        f"{figure(case.poses.span)} m across. It may be a placeholder, or in other units than kg·m²."
    )
    return _finding(case, stable, "oversized_inertia", message, bodies)


def placeholder_inertias(case: Case, stable: Setup) -> Finding | None:
    """An inertia that the link's own shapes rule out."""
    robot, setup = case.robot, case.setup
    stated = np.linalg.eigvalsh(stable.body_inertia)  # one that has a finding already has been replaced
    shaped, reach = np.full(len(stated), np.nan), np.full(len(stated), np.nan)
    for body in np.flatnonzero((parts(robot) >= 0) & (setup.body_mass > 0)).tolist():
        if (tensor := _from_shapes(robot, body, setup.body_mass[body])) is not None:
            shaped[body], reach[body] = np.linalg.eigvalsh(tensor)[-1], _reach(robot, body)
    most = np.maximum(stated[:, -1], 1e-30)
    power = np.log10(most)
    typed = (np.ptp(stated, axis=1) < 1e-5 * most) & (np.abs(power - power.round()) < 1e-5)
    off = np.maximum(most / shaped, shaped / most)
    wrong = (_gyration(stable) > OUTSIDE * reach) | (typed & (off > ROUND_OFF))
    if not (bodies := worst_first(wrong & _felt(case, np.abs(most - shaped)) & ~_oversized(case), off)):
        return None
    first = bodies[0]
    message = (
        f"The inertia of link {robot.links[first]} looks like a placeholder. Its moments are "
        f"{moments_text(stated[first])}, but {figure(setup.body_mass[first])} kg spread over its shapes would have at "
        f"most {figure(shaped[first])} kg·m²."
    )
    return _finding(case, stable, "placeholder_inertia", message, bodies)


def _finding(case: Case, stable: Setup, kind: str, message: str, bodies: list[int]) -> Finding:
    robot, mass, links = case.robot, case.setup.body_mass, [case.robot.links[body] for body in bodies]
    shaped = {body: _from_shapes(robot, body, mass[body]) for body in bodies}
    inertia = {
        body: nearest_valid_inertia(np.zeros((3, 3)) if tensor is None else tensor, mass[body], 4 * case.poses.span)
        for body, tensor in shaped.items()
    }
    source = "a ball's" if shaped[bodies[0]] is None else "that of its shapes"
    advice = (
        f"Take the inertia from CAD again. Until then, {links[0]} can have {source}: principal moments of "
        f"{moments_text(np.linalg.eigvalsh(inertia[bodies[0]]))}."
    )
    fix = case.passes(advice, {"body_inertia": inertia}, stable)
    return Finding(kind, "warning", message + also_affected(links), moving(robot, bodies), [fix], links)


def _geoms(robot: CheckedRobot, body: int) -> list[tuple[int, np.ndarray]]:
    """A link's shapes with their rotations, less the specks that stand in for meshes which were not opened."""
    model, found = robot.model, []
    for geom in np.flatnonzero((model.geom_bodyid == body) & (model.geom_aabb[:, 3:].max(axis=1) > 0.0025)):
        mujoco.mju_quat2Mat(turn := np.zeros(9), model.geom_quat[geom])
        found.append((int(geom), turn.reshape(3, 3)))
    return found


def _reach(robot: CheckedRobot, body: int) -> float:
    """How far the link can extend from its centre of mass: to its shapes, its own joint and those of its children."""
    model = robot.model
    points = [np.zeros((1, 3)), model.body_pos[model.body_parentid == body]]
    for geom, turn in _geoms(robot, body):
        centre, half = model.geom_aabb[geom].reshape(2, 3)
        points.append(model.geom_pos[geom] + (centre + _CORNERS * half) @ turn.T)
    return float(np.linalg.norm(np.vstack(points) - model.body_ipos[body], axis=1).max())


def _from_shapes(robot: CheckedRobot, body: int, mass: float) -> np.ndarray | None:
    """The inertia of that mass at an even density over the link's shapes, about their own centre."""
    model, solids = robot.model, []
    for geom, turn in _geoms(robot, body):
        volume, centre, spread = _solid(model, geom)
        solids.append((volume, model.geom_pos[geom] + turn @ centre, turn @ spread @ turn.T))
    if not (total := sum(volume for volume, _, _ in solids)):
        return None
    middle = sum(volume * centre for volume, centre, _ in solids) / total
    spread = np.sum([v * (own + np.outer(at - middle, at - middle)) for v, at, own in solids], axis=0) / total
    return np.asarray(mass * (np.trace(spread) * np.eye(3) - spread))


def _solid(model: mujoco.MjModel, geom: int) -> tuple[float, np.ndarray, np.ndarray]:
    """A shape's volume, and the mean and covariance of its points. A mesh counts as the ellipsoid in its box."""
    centre, half = model.geom_aabb[geom].reshape(2, 3)
    if model.geom_type[geom] == int(_GEOM.mjGEOM_BOX):
        return 8 * half.prod(), centre, np.diag(half**2 / 3)
    if model.geom_type[geom] == int(_GEOM.mjGEOM_CYLINDER):
        return 2 * np.pi * half.prod(), centre, np.diag(half**2 / [4, 4, 3])
    if model.geom_type[geom] == int(_GEOM.mjGEOM_CAPSULE):
        r, h = model.geom_size[geom, :2]
        tube, caps = 2 * np.pi * r**2 * h, 4 / 3 * np.pi * r**3
        across, along = tube * r**2 / 4 + caps * r**2 / 5, tube * h**2 / 3 + caps * (r**2 / 5 + 3 * r * h / 4 + h**2)
        return tube + caps, centre, np.diag([across, across, along]) / (tube + caps)
    return 4 / 3 * np.pi * half.prod(), centre, np.diag(half**2 / 5)
