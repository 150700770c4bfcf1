"""The mass matrix and the gravity load of a robot, over poses drawn from its joint ranges."""

from dataclasses import dataclass

import mujoco
import numpy as np

from steel.check.reading.robot import CheckedRobot

POSES = 128
_SLIDE_RANGE = 0.5  # m either way, for a slider without limits
_BALL_RANGE = 1.0  # rad about each axis, as a standard deviation


@dataclass(frozen=True)
class Poses:
    """Arrays with one row a pose. The first pose is the file's own, moved inside the limits."""

    q: np.ndarray
    mass_matrix: np.ndarray  # without armature
    gravity: np.ndarray  # the effort that holds each DOF still, with the base held, after gravity compensation
    load: np.ndarray  # the same, with any compensation that counts against the joint's effort limit
    potential: np.ndarray
    actuator_length: np.ndarray
    actuator_rows: np.ndarray  # (pose, actuator, DOF): the Jacobian of those lengths
    tendon_length: np.ndarray
    tendon_rows: np.ndarray
    coupling: np.ndarray  # (DOF, DOF): column j is the motion of DOF j together with its mimics
    heights: np.ndarray  # of each link's centre of mass, in the first pose only
    span: float  # the robot's size: the farthest that two centres of mass or link origins get from each other


def sample_poses(robot: CheckedRobot, count: int = POSES) -> Poses:
    model, data = robot.model, mujoco.MjData(robot.model)
    q = _draw(robot, data, count)
    found = [_measure(robot, data, pose) for pose in q]
    rows = {name: np.array([row[name] for row in found]) for name in found[0]}
    coupling = np.eye(model.nv)
    for index, dof in enumerate(robot.dofs):
        if dof.follows:
            coupling[index, [index, dof.follows.leader]] = 0, dof.follows.multiplier
    for name in ("gravity", "load"):
        rows[name] = rows[name] @ coupling  # a mimic's load falls on the joint that it follows
    heights, span = rows.pop("heights")[0], float(rows.pop("span").max())
    return Poses(q, coupling=coupling, heights=heights, span=span, **rows)


def place(model: mujoco.MjModel, data: mujoco.MjData, q: np.ndarray) -> None:
    """Work out where everything is."""
    data.qpos = q
    for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_flex, mujoco.mj_tendon, mujoco.mj_transmission):
        stage(model, data)


def _measure(robot: CheckedRobot, data: mujoco.MjData, q: np.ndarray) -> dict[str, np.ndarray]:
    model, outputs = robot.model, robot.model.actuator_outadr[: len(robot.actuators.names)]
    place(model, data, q)
    matrix, weight = np.zeros((model.nv, model.nv)), np.zeros(model.nv)
    mujoco.mj_makeM(model, data)
    mujoco.mj_fullM(model, data, matrix)
    mujoco.mj_comVel(model, data)
    mujoco.mj_passive(model, data)
    mujoco.mj_rne(model, data, 0, weight)
    moments = _dense(model.nv, data.actuator_moment, data.moment_rownnz, data.moment_rowadr, data.moment_colind)
    through_drive = (model.jnt_actgravcomp & model.jnt_actfrclimited)[model.dof_jntid].astype(bool)
    points = np.vstack([data.xipos[robot.bodies], data.xpos[robot.bodies]])
    return {
        "mass_matrix": matrix - np.diag(robot.armature),
        "gravity": weight - data.qfrc_gravcomp,
        "load": weight - data.qfrc_gravcomp * ~through_drive,
        "potential": -model.body_mass @ data.xipos @ robot.gravity,
        "actuator_length": data.actuator_length[outputs],
        "actuator_rows": moments[outputs],
        "tendon_length": data.ten_length.copy(),
        "tendon_rows": _dense(model.nv, data.ten_J, model.ten_J_rownnz, model.ten_J_rowadr, model.ten_J_colind),
        "heights": data.xipos[:, 2].copy(),
        "span": np.array(np.linalg.norm(np.ptp(points, axis=0))),
    }


def _dense(width: int, values: np.ndarray, counts: np.ndarray, starts: np.ndarray, columns: np.ndarray) -> np.ndarray:
    matrix = np.zeros((len(counts), width))
    if matrix.size:
        mujoco.mju_sparse2dense(matrix, values, counts, starts, columns)
    return matrix


def _ranges(robot: CheckedRobot) -> np.ndarray:
    """The joints' limits, narrowed to what the limits of their linear mimics allow."""
    limits, start = robot.limits.copy(), robot.model.qpos0
    for dof, own in zip(robot.dofs, robot.limits, strict=True):
        if dof.follows and dof.follows.curve.trim().degree() == 1:
            leader, offset = dof.follows.leader, start[dof.coord] + dof.follows.curve(0)
            allowed = np.sort(start[robot.coords[leader]] + (own - offset) / dof.follows.multiplier)
            limits[leader] = allowed.clip(*limits[leader])
    return limits


def inside_limits(robot: CheckedRobot, q: np.ndarray) -> np.ndarray:
    """Poses moved into the joints' ranges, with each mimic where its leader puts it. Closed loops stay closed."""
    q, hinges, start = q.copy(), (robot.coords >= 0) & ~robot.mask("in_loop"), robot.model.qpos0
    q[..., robot.coords[hinges]] = np.clip(q[..., robot.coords[hinges]], *_ranges(robot)[hinges].T)
    for dof in robot.dofs:
        if dof.follows:
            leader = robot.coords[dof.follows.leader]
            q[..., dof.coord] = start[dof.coord] + dof.follows.curve(q[..., leader] - start[leader])
    return q


def _draw(robot: CheckedRobot, data: mujoco.MjData, count: int) -> np.ndarray:
    """The joints of a closed loop keep the first pose, because any other would tear it open."""
    random, model = np.random.default_rng(0), robot.model
    home = inside_limits(robot, robot.home.q)
    if (robot.mask("in_loop") | robot.mask("free")).all():
        return home[None]
    ways = np.zeros((count, model.nv))
    for index, (dof, (lower, upper)) in enumerate(zip(robot.dofs, _ranges(robot), strict=True)):
        if dof.free or dof.in_loop:
            continue
        if dof.coord is None:
            ways[1:, index] = random.normal(0, _BALL_RANGE, count - 1).clip(lower / 3**0.5, upper / 3**0.5)
            continue
        reach = (_SLIDE_RANGE if upper - lower > 1e5 else np.inf) if dof.slides else 2 * np.pi
        # One value from each equal part of the range, so that no part of it is missed.
        shares = (random.permutation(count - 1) + random.random(count - 1)) / (count - 1)
        low, high = max(lower - home[dof.coord], -reach), min(upper - home[dof.coord], reach)
        ways[1:, index] = low + shares * (high - low)
    return np.array([_towards(robot, data, home, way) for way in ways])


def _towards(robot: CheckedRobot, data: mujoco.MjData, home: np.ndarray, way: np.ndarray) -> np.ndarray:
    """As far along the way as the tendons' ranges allow."""
    model, limited = robot.model, robot.model.tendon_limited.astype(bool)
    for share in 0.7 ** np.arange(12):
        q = home.copy()
        mujoco.mj_integratePos(model, q, way, share)
        q = inside_limits(robot, q)
        if limited.any():
            place(model, data, q)
        lengths, (lower, upper) = data.ten_length[limited], model.tendon_range[limited].T
        if ((lower <= lengths) & (lengths <= upper)).all():
            return q
    return home
