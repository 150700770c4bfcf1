"""Links that start inside each other, and a URDF robot with collision between them turned off."""

import copy
import dataclasses
import itertools

import mujoco
import numpy as np

from steel.check.analysis.poses import inside_limits, place
from steel.check.reading.robot import CheckedRobot, twin_of
from steel.check.simulators.in_mujoco import quietly
from steel.robot.robot import Robot

PENETRATION = 0.002  # m


def penetrations(robot: CheckedRobot, q: np.ndarray, least: float = PENETRATION) -> dict[tuple[int, int], float]:
    """The penetration depth of each pair of the robot's links that collide, by their convex hulls."""
    model, data = robot.model, mujoco.MjData(robot.model)
    place(model, data, q)
    with quietly():
        mujoco.mj_collision(model, data)
    found: dict[tuple[int, int], float] = {}
    for geoms, distance in zip(data.contact.geom, data.contact.dist, strict=True):
        a, b = sorted(model.geom_bodyid[geoms].tolist())
        if geoms.min() >= 0 and -distance > least and robot.bodies[[a, b]].all():
            found[a, b] = max(found.get((a, b), 0.0), float(-distance))
    return found


def parted(robot: CheckedRobot, self_collision: bool) -> CheckedRobot:
    """URDF cannot say which links collide. Those that start inside each other would spoil every trial with contacts."""
    if robot.format != "URDF":
        return robot
    pairs = penetrations(robot, robot.home.q, 0) | penetrations(robot, inside_limits(robot, robot.home.q), 0)
    if self_collision and not pairs:
        return robot

    def without(loaded: Robot) -> Robot:
        builder = copy.deepcopy(loaded.builder)
        owners = np.array(builder.shape_body)
        for pair in pairs:
            shapes = (np.flatnonzero(owners == robot.in_newton.bodies[body]).tolist() for body in pair)
            for a, b in itertools.product(*shapes):
                builder.add_shape_collision_filter_pair(a, b)
        if not self_collision:
            builder.shape_collision_group = [-1] * len(owners)  # a negative group collides with all but itself
        return dataclasses.replace(loaded, builder=builder)

    loaded = without(robot.loaded)
    return dataclasses.replace(robot, loaded=loaded, model=twin_of(loaded)[0], redraw=lambda: without(robot.redraw()))
