"""The mass matrix and the gravity load of a robot, over poses drawn from its joint ranges."""

from dataclasses import dataclass

import newton
import numpy as np

from steel.check.reading.robot import Robot

POSES = 128
_SLIDE_RANGE = 0.5  # m either way, for a slider without limits
_BALL_RANGE = 0.5  # standard deviation of a ball joint's quaternion components, against w = 1


@dataclass(frozen=True)
class Poses:
    """Arrays with one row a pose. The first pose is the file's own, moved inside the limits."""

    q: np.ndarray
    mass_matrix: np.ndarray  # without armature
    gravity: np.ndarray  # the effort that holds each DOF still, with the base held
    potential: np.ndarray
    coupling: np.ndarray  # (DOF, DOF): column j is the motion of DOF j together with its mimics
    heights: np.ndarray  # of each link's centre of mass, in the first pose only
    span: float  # the robot's size: the farthest that two centres of mass or link origins get from each other


def sample_poses(robot: Robot, count: int = POSES) -> Poses:
    q = _draw(robot, count)
    model, state = robot.model, robot.model.state()
    mass, inertia, com = robot.array("body_mass"), robot.array("body_inertia"), robot.array("body_com")
    weight = mass[:, None] * robot.array("gravity")[0]
    matrices, loads, potentials, heights, span = [], [], [], [], 0.0
    for pose in q:
        state.joint_q.assign(pose.astype(np.float32))
        newton.eval_fk(model, state.joint_q, state.joint_qd, state)
        frames = state.body_q.numpy().astype(float)
        rotation = _rotations(frames[:, 3:])
        centres = frames[:, :3] + np.einsum("bij,bj->bi", rotation, com)
        jacobian = _jacobian(robot, state)
        linear, angular = jacobian[:, :3], rotation.transpose(0, 2, 1) @ jacobian[:, 3:]
        # H = Σ m Jvᵀ Jv + Jωᵀ I Jω, summed in double precision: real robots span ten orders of magnitude.
        momentum = np.concatenate([mass[:, None, None] * linear, inertia @ angular], axis=1)
        velocity = np.concatenate([linear, angular], axis=1)
        matrices.append(np.einsum("bki,bkj->ij", velocity, momentum, optimize=True))
        loads.append(-np.einsum("bk,bki->i", weight, linear))
        potentials.append(-np.sum(weight * centres))
        heights.append(centres[:, 2])
        span = max(span, float(np.linalg.norm(np.ptp(np.vstack([centres, frames[:, :3]]), axis=0))))
    coupling = np.eye(len(robot.dofs))
    for index, dof in enumerate(robot.dofs):
        if dof.follows:
            coupling[index, [index, dof.follows[0]]] = 0, dof.follows[2]
    gravity = np.array(loads) @ coupling  # a mimic's load falls on the joint that it follows
    closing = np.diag(~robot.in_tree)  # these DOFs move nothing, and must not make the matrix singular
    return Poses(q, np.array(matrices) + closing, gravity, np.array(potentials), coupling, heights[0], span)


def _draw(robot: Robot, count: int) -> np.ndarray:
    random = np.random.default_rng(0)
    q = np.tile(robot.array("joint_q"), (count, 1))
    if robot.has_loops:  # any other pose would tear the loops open
        return q[:1]
    for dof, lower, upper in zip(
        robot.dofs, robot.array("joint_limit_lower"), robot.array("joint_limit_upper"), strict=True
    ):
        if dof.coord is not None:
            home = np.clip(q[0, dof.coord], lower, upper)
            reach = (_SLIDE_RANGE if upper - lower > 1e5 else np.inf) if dof.slides else 2 * np.pi
            # One value from each equal part of the range, so that no part of it is missed.
            shares = (random.permutation(count - 1) + random.random(count - 1)) / (count - 1)
            low, high = max(lower, home - reach), min(upper, home + reach)
            q[:, dof.coord] = [home, *(low + shares * (high - low))]
    for kind, start in zip(robot.builder.joint_type, robot.builder.joint_q_start, strict=False):
        if kind == newton.JointType.BALL:
            turns = np.c_[random.normal(0, _BALL_RANGE, (count - 1, 3)), np.ones(count - 1)]
            q[1:, start : start + 4] = turns / np.linalg.norm(turns, axis=1, keepdims=True)
    for dof in robot.dofs:
        if dof.follows:
            leader, offset, multiplier = dof.follows
            q[:, dof.coord] = offset + multiplier * q[:, robot.dofs[leader].coord]
    return q


def _jacobian(robot: Robot, state: newton.State) -> np.ndarray:
    """(body, 6, DOF): each body's COM velocity and spin. Newton gives one padded block for each tree."""
    blocks = newton.eval_jacobian(robot.model, state).numpy()
    builder = robot.builder
    jacobian = np.zeros((len(robot.links), 6, len(robot.dofs)))
    trees, starts = np.array(builder.joint_articulation), robot.model.joint_qd_start.numpy()
    for tree, block in enumerate(blocks):
        joints = np.flatnonzero(trees == tree)
        first, last = starts[joints[0]], starts[joints[-1] + 1]
        rows = block[: 6 * len(joints), : last - first].reshape(len(joints), 6, last - first)
        jacobian[np.array(builder.joint_child)[joints], :, first:last] = rows
    return jacobian


def _rotations(quaternions: np.ndarray) -> np.ndarray:
    vector, w = quaternions[:, :3], quaternions[:, 3, None, None]
    cross = np.cross(np.eye(3), vector[:, None, :])
    return np.asarray(np.eye(3) + 2 * w * cross + 2 * cross @ cross)
