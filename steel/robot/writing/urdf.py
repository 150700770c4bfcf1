"""Changes to a URDF."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from steel.robot.changes import Change, written
from steel.robot.document import Node, children, descendants
from steel.robot.paths import MissingMesh, Search, is_relative, relative
from steel.robot.robot import Robot
from steel.robot.writing.text import Text

_OF_JOINT = {"damping": "dynamics", "friction": "dynamics", "effort": "limit", "velocity": "limit"}


def edit_urdf(robot: Robot, root: Node, text: Text, changes: Sequence[Change]) -> list[Change]:
    """Returns those that URDF cannot hold."""
    unheld = []
    joints, links = ({node.get("name"): node for node in children(root, tag)} for tag in ("joint", "link"))
    for change in changes:
        joint = joints.get(change.name) if change.kind in ("joint", "actuator") else None
        if change.kind == "link":
            _edit_link(robot, text, links[change.name], change)
        elif joint is None or joint.get("type") == "floating" or not _edit_joint(text, joint, change):
            unheld.append(change)
    return unheld


def _edit_joint(text: Text, joint: Node, change: Change) -> bool:
    if change.quantity in _OF_JOINT:
        text.set(text.child(joint, _OF_JOINT[change.quantity]), {change.quantity: written(change.value)})
    elif change.quantity == "force_range" and change.value[0] == -change.value[1]:
        text.set(text.child(joint, "limit"), {"effort": written(change.value[1])})
    elif change.quantity == "range":
        text.set(text.child(joint, "limit"), {"lower": written(change.value[0]), "upper": written(change.value[1])})
        if joint.get("type") == "continuous":
            text.set(joint, {"type": "revolute"})
    else:
        return False
    return True


def _edit_link(robot: Robot, text: Text, link: Node, change: Change) -> None:
    builder, body = robot.builder, robot.builder.body_label.index(change.name)
    inertial = text.child(link, "inertial")
    own = {"mass": builder.body_mass[body], "com": builder.body_com[body], "inertia": builder.body_inertia[body]}
    # A link that was weighed by its shapes now has to state all three.
    whole = inertial.find("mass") is None or inertial.find("inertia") is None
    for quantity, value in ((own if whole else {}) | {change.quantity: change.value}).items():
        node = text.child(inertial, "origin" if quantity == "com" else quantity)
        if quantity == "inertia":
            tensor = np.reshape(value, (3, 3))
            values = {f"i{'xyz'[i]}{'xyz'[j]}": written(tensor[i, j]) for i in range(3) for j in range(i, 3)}
            for origin in children(inertial, "origin"):
                text.set(origin, {"quat_xyzw": None} | ({"rpy": "0 0 0"} if _turns(origin) else {}))
        else:
            values = {"value" if quantity == "mass" else "xyz": written(value)}
        if quantity == change.quantity or not text.sets(node):
            text.set(node, values)


def _turns(origin: Node) -> bool:
    return any(map(float, origin.get("rpy", "").split()))


def move_urdf(root: Node, text: Text, search: Search, folder: Path) -> None:
    """Point relative paths from `folder`. Those into packages stay as they are, for ROS."""
    if search.folder.resolve() == folder.resolve():
        return
    for node in descendants(root):
        reference = node.get("filename", "")
        if node.tag in ("mesh", "texture") and reference and is_relative(reference):
            try:
                target = search.mesh(reference)
            except MissingMesh:
                target = search.folder / reference
            text.set(node, {"filename": relative(target, folder)})
