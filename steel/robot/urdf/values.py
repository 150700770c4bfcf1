"""The numbers in a URDF's elements."""

import numpy as np
import warp as wp

from steel.robot.document import Node, children, numbers


def values(node: Node, path: str, attribute: str, *default: float) -> list[float]:
    """Of the first element at `path` under `node`."""
    found = children(node, path)
    return (numbers(found[0], attribute, infinite=True) if found else []) or [float(x) for x in default]


def value(node: Node, path: str, attribute: str, default: float = 0.0) -> float:
    return values(node, path, attribute, default)[0]


def origin(node: Node) -> wp.transform:
    turn = np.array(values(node, "origin", "quat_xyzw") or wp.quat_rpy(*values(node, "origin", "rpy", 0, 0, 0)), float)
    if not turn.any():
        raise node.refuse("the quaternion of its <origin> is zero")
    return wp.transform(values(node, "origin", "xyz", 0, 0, 0), (turn / np.linalg.norm(turn)).tolist())
