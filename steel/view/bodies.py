"""What the explorer has to know of the bodies that a reader can grab. js/pull.js makes a pull of it."""

from typing import Any

import numpy as np
import warp as wp
from newton import JointType

from steel.experiment.plan import Plan
from steel.simulation.expression import Expr
from steel.solver.arrays import host
from steel.solver.model.scene import DYNAMIC

FLOATING = (JointType.FREE, JointType.DISTANCE)  # their coordinates are a position and a quaternion


def grabbable(plan: Plan, worlds: int) -> list[dict[str, Any]]:
    """For each of the first `worlds`, its `origin` on the ground and the `bodies` that a force can move.

    A body's `mass` is a number or a formula. Its `axis` is that of all the hinges that carry it, if they share one.
    """
    model, tree = plan.model, plan.compiled.tree
    at_parent, at_child, axes, start = (host(model, f"joint_{name}") for name in ("X_p", "X_c", "axis", "q"))
    masses, kinds = _masses(plan), host(model, "joint_type", int)
    found = []
    for world, first in enumerate(tree.worlds["link_start"][:worlds]):
        links = tree.links[tree.link_world == world]
        origin = np.zeros(3)
        if len(links):
            root = tree.links[first]
            origin += at_parent[root["joint"], :3]
            origin += start[root["q_start"] :][:3] if kinds[root["joint"]] in FLOATING else 0
            origin[model.up_axis] = 0

        bodies: list[dict[str, Any]] = []
        carried: list[tuple[Any, list[Any], bool]] = []  # a link's rotation, its hinges' axes, and whether it moves
        for link in links:
            rotation, hinges, moves = (
                carried[link["parent"]] if link["parent"] >= 0 else (wp.quat_identity(), [], False)
            )
            dofs = link["dof_count"] * (link["role"] == DYNAMIC)
            if dofs - link["linear_count"] > 1:
                hinges = [(1, 0, 0), (0, 1, 0)]
            elif len(hinges) < 2:  # a hinge turns about its own axis, so those that share one keep it in every pose
                rotation = rotation * wp.quat(*at_parent[link["joint"], 3:])
                if dofs > link["linear_count"]:
                    axis = np.array(wp.quat_rotate(rotation, wp.vec3(*axes[link["qd_start"] + dofs - 1])))
                    hinges = hinges if hinges and abs(axis @ hinges[0]) > 0.999 else [*hinges, axis]
                rotation = rotation * wp.quat_inverse(wp.quat(*at_child[link["joint"], 3:]))
            carried.append((rotation, hinges, moves or dofs > 0))
            if link["role"] == DYNAMIC and carried[-1][2]:
                body = int(link["body"])
                about = {"name": model.body_label[body].rpartition("/")[2], "mass": masses[body]}
                bodies.append({"body": body, **about, "axis": hinges[0].tolist() if len(hinges) == 1 else None})
        found.append({"origin": origin.tolist(), "bodies": sorted(bodies, key=lambda entry: entry["body"])})
    return found


def _masses(plan: Plan) -> list[Any]:
    masses = host(plan.model, "body_mass").tolist()
    for target, bodies, value in plan.writes:
        if target.name == "body_mass":
            given = (
                [value.json()] * len(bodies)
                if isinstance(value, Expr)
                else np.broadcast_to(value, len(bodies)).tolist()
            )
            for body, mass in zip(bodies, given, strict=True):
                masses[body] = mass
    return masses
