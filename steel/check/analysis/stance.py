"""A floating robot on the ground: how it is put there, and whether a run leaves it standing."""

from dataclasses import dataclass

import mujoco
import numpy as np

from steel.check.analysis.poses import Poses, place
from steel.check.analysis.setup import Setup
from steel.check.reading.dofs import chain
from steel.check.reading.rig import floor_of
from steel.check.reading.robot import CheckedRobot

SUNK = 0.6  # of the height of its centre of mass
TILTED = np.radians(30)
_FOOT = 0.1  # of that height: a link that reaches so low is a foot
_STIFF = 10.0  # times the stiffness at which a joint would buckle under the whole robot


@dataclass(frozen=True)
class Stance:
    q: np.ndarray  # the first pose, lowered or raised until it touches
    height: float  # of the centre of mass
    weight: float
    on_base: bool  # it lies on its base, and has no legs to stand on
    up: np.ndarray  # the change of q that raises it by 1 m
    turns: np.ndarray  # which DOFs turn its base


def _clearances(robot: CheckedRobot, data: mujoco.MjData) -> np.ndarray:
    """Each link's distance from the floor; infinite if nothing of it collides."""
    model, floor, gaps = robot.model, floor_of(robot.model), np.full(robot.model.nbody, np.inf)
    solid = (model.geom_contype | model.geom_conaffinity) > 0
    solid[model.pair_geom1] = solid[model.pair_geom2] = True
    for geom in np.flatnonzero(solid & _carried(robot)[model.geom_bodyid]):
        body = model.geom_bodyid[geom]
        gaps[body] = min(gaps[body], mujoco.mj_geomDistance(model, data, floor, geom, 1e4, None))
    return gaps


def _carried(robot: CheckedRobot) -> np.ndarray:
    """The base, and the links that hang on it."""
    root = max(chain(robot.model, robot.base or 0))
    return np.array([root in chain(robot.model, body) for body in range(robot.model.nbody)])


def why_no_stance(robot: CheckedRobot) -> str | None:
    """What keeps a floating robot from being put on the ground."""
    model, floor = robot.model, floor_of(robot.model)
    if robot.loaded.left_out_of_contacts:
        return "some of its collision shapes are missing"
    if not robot.gravity[2] < -0.9 * np.linalg.norm(robot.gravity):
        return "gravity does not pull it down"
    if model.opt.disableflags & (
        int(mujoco.mjtDisableBit.mjDSBL_CONTACT) | int(mujoco.mjtDisableBit.mjDSBL_CONSTRAINT)
    ):
        return "the file turns contacts off"
    if floor is None or model.geom_type[floor] != int(mujoco.mjtGeom.mjGEOM_PLANE):
        return "its ground is not a plane"
    data = mujoco.MjData(model)
    place(model, data, robot.home.q)
    return None if np.isfinite(_clearances(robot, data).min()) else "it has no collision shapes"


def find_stance(robot: CheckedRobot, poses: Poses) -> Stance:
    model, data, q, base = robot.model, mujoco.MjData(robot.model), poses.q[0].copy(), robot.base
    place(model, data, q)
    gaps, rise = _clearances(robot, data), np.zeros((3, model.nv))
    mujoco.mj_jacBody(model, data, rise, None, base)
    rise[2, ~np.isin(np.arange(model.nv), model.body_dofadr[base] + np.arange(3))] = 0
    mujoco.mj_integratePos(model, q, rise[2], 1.0)
    up = q - poses.q[0]
    q = poses.q[0] - gaps.min() * up
    place(model, data, q)
    height = float(data.subtree_com[base, 2] - data.geom_xpos[floor_of(model), 2])
    on_base = gaps[model.body_weldid == base].min() - gaps.min() < _FOOT * height
    turns = np.isin(np.arange(model.nv), model.body_dofadr[base] + np.arange(3, 6))
    return Stance(q, height, float(-robot.gravity[2] * model.body_subtreemass[base]), bool(on_base), up, turns)


def supporting(robot: CheckedRobot, poses: Poses) -> np.ndarray:
    """The DOFs between a floating base and its feet. They carry the robot, and never its legs in the air."""
    if not robot.floating:
        return np.zeros(len(robot.dofs), bool)
    model, data, carried = robot.model, mujoco.MjData(robot.model), _carried(robot)
    place(model, data, poses.q[0])
    low = np.where(carried, poses.heights, np.inf)
    if why_no_stance(robot) is None:
        low = _clearances(robot, data)
    feet = np.flatnonzero(low <= low.min() + 2 * _FOOT * np.ptp(poses.heights[carried]))
    dofs = set().union(*(chain(model, int(foot)) for foot in feet))
    return np.isin(np.arange(model.nv), list(dofs)) & ~robot.mask("free")


def braced(robot: CheckedRobot, stance: Stance, setup: Setup, dofs: np.ndarray) -> Setup:
    """With trial drives on these DOFs that are stiff enough to carry the robot."""
    height = max(stance.height, 1e-3)
    ke = _STIFF * stance.weight * np.where(robot.mask("slides"), _STIFF / height, height)
    ke = np.where(dofs, np.maximum(ke, setup.joint_target_ke), setup.joint_target_ke)
    kd = np.where(dofs, np.maximum(0.03 * ke, setup.joint_target_kd), setup.joint_target_kd)
    return setup.changed({"joint_target_ke": ke, "joint_target_kd": kd, "own_gains": setup.own_gains & ~dofs})


def stands(robot: CheckedRobot, stance: Stance, q: np.ndarray) -> bool:
    """Whether in this pose it is neither sunk nor tilted, nor down on its base."""
    if not np.isfinite(q).all():
        return False
    model, data, base = robot.model, mujoco.MjData(robot.model), robot.base
    place(model, data, stance.q)
    up, top = data.xmat[base].reshape(3, 3)[2].copy(), float(data.subtree_com[base, 2])
    place(model, data, q)
    sunk = top - data.subtree_com[base, 2] > (1 - SUNK) * stance.height
    down = not stance.on_base and _clearances(robot, data)[model.body_weldid == base].min() < 1e-3
    return not (sunk or down or data.xmat[base].reshape(3, 3)[2] @ up < np.cos(TILTED))
