"""From an MJCF file to a `Robot`."""

from pathlib import Path
from typing import Any

import numpy as np

from steel.robot.confined import run_confined
from steel.robot.document import MAX_DOFS, MAX_LINKS, MAX_SHAPES, Node, UnreadableRobot, limit_count
from steel.robot.mjcf.compiler import Compiled, compile_mjcf
from steel.robot.mjcf.files import read_files
from steel.robot.paths import Search
from steel.robot.robot import Robot

_FINITE = ("body_pos", "body_quat", "body_mass", "body_inertia", "body_ipos", "geom_size", "geom_pos", "qpos0")


def read_mjcf(
    path: Path, root: Node, search: Search, *, floating: bool | None, drawn: bool, extend: Any = None
) -> Robot:
    from steel.robot.from_mujoco.convert import convert

    model, losses, notes, extended = compiled(path, root, search, floating=floating, drawn=drawn, extend=extend)
    robot = convert(model)
    robot.name, robot.mujoco, robot.extended = root.get("model", ""), model, extended
    robot.unweighed = losses.unweighed
    robot.left_out_of_contacts += losses.of_contacts
    robot.left_out += losses.of_mass + losses.of_contacts
    robot.notes += losses.notes + notes
    return robot


def compiled(
    path: Path, root: Node, search: Search, *, floating: bool | None = None, drawn: bool = False, extend: Any = None
) -> Compiled:
    files = read_files(path.absolute(), root)
    attached = [target.parent for node, target in files.targets.items() if node.tag == "model"]
    folders = [search.folder, *attached]
    result = run_confined(
        f"compiling {path.name}", compile_mjcf, files.texts(), search, folders, floating, drawn, extend
    )
    if isinstance(result, str):
        raise files.refusal(result)
    model = result.model
    limit_count(root, model.nbody - 1, MAX_LINKS, "bodies")
    limit_count(root, model.nv, MAX_DOFS, "degrees of freedom")
    limit_count(root, model.ngeom, MAX_SHAPES, "shapes")
    _validate(model, path)
    return result


def _validate(model: Any, path: Path) -> None:
    """Refuse what MuJoCo compiles, but no simulator can run."""
    if not 0 < model.opt.timestep < np.inf:
        raise UnreadableRobot(f"{path.name}: the timestep must be positive and finite")
    for name in _FINITE:
        if not (np.abs(getattr(model, name)) < 1e30).all():
            raise UnreadableRobot(f"{path.name}: every {name} must be a finite number")
    for name in ("damping", "armature", "frictionloss"):
        amounts = getattr(model, f"dof_{name}")
        for dof in np.flatnonzero(~((amounts >= 0) & (amounts < 1e30))):
            joint = model.joint(model.dof_jntid[dof])
            fault = "a negative" if amounts[dof] < 0 else "an infinite"
            raise UnreadableRobot(f"{path.name}: joint {joint.name or joint.id} has {fault} {name} ({amounts[dof]:g})")
