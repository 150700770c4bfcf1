"""A URDF's links and joints, and the reason when they do not form a tree."""

from typing import NamedTuple

from steel.robot.document import MAX_DOFS, MAX_LINKS, MAX_SHAPES, Node, children, limit_count, listed, numbers

JOINT_DOFS = {"revolute": 1, "continuous": 1, "prismatic": 1, "fixed": 0, "floating": 6, "planar": 3}


class Tree(NamedTuple):
    """By name, depth first from the root link. Joint i carries link i + 1."""

    links: dict[str, Node]
    joints: dict[str, Node]


def read_tree(root: Node) -> Tree:
    links, joints = _by_name(root, "link"), _by_name(root, "joint")
    if not links:
        raise root.refuse("the robot has no <link>")
    limit_count(root, len(links), MAX_LINKS, "links")
    limit_count(root, len(root.findall("link/visual") + root.findall("link/collision")), MAX_SHAPES, "shapes")
    for name, joint in joints.items():
        _validate_joint(name, joint, links)
    ordered = _depth_first(root, links, joints)
    limit_count(root, sum(JOINT_DOFS[joint.attrib["type"]] for joint in ordered), MAX_DOFS, "degrees of freedom")
    names = [end(ordered[0], "parent"), *(end(joint, "child") for joint in ordered)] if ordered else list(links)
    return Tree({name: links[name] for name in names}, {joint.attrib["name"]: joint for joint in ordered})


def _by_name(root: Node, tag: str) -> dict[str, Node]:
    found: dict[str, Node] = {}
    for node in children(root, tag):
        name = node.get("name")
        if not name:
            raise node.refuse(f"a <{tag}> has no name")
        if name in found:
            raise node.refuse(f"there are two {tag}s called {name}")
        found[name] = node
    return found


def end(joint: Node, tag: str) -> str:
    """The name of the link that is the joint's parent or child."""
    node = joint.find(tag)
    return "" if node is None else node.get("link", "")


def _validate_joint(name: str, joint: Node, links: dict[str, Node]) -> None:
    kind = joint.get("type")
    if kind not in JOINT_DOFS:
        raise joint.refuse(f"joint {name} has the type {kind!r}; URDF's types are {listed([*JOINT_DOFS], most=6)}")
    for tag in ("parent", "child"):
        if not end(joint, tag):
            raise joint.refuse(f'joint {name} has no <{tag} link="...">')
        if end(joint, tag) not in links:
            raise joint.refuse(f"the {tag} of joint {name} is {end(joint, tag)}, but no link has that name")
    if kind in ("fixed", "floating"):  # exporters leave these behind, often empty
        joint[:] = [child for child in joint if child.tag not in ("axis", "mimic", "limit", "dynamics")]
    for axis in children(joint, "axis"):
        if not any(numbers(axis, "xyz", 3) or [1.0]):
            raise axis.refuse(f"the axis of joint {name} is zero")


def _depth_first(root: Node, links: dict[str, Node], joints: dict[str, Node]) -> list[Node]:
    """The joints from the root link outwards, or the reason why they do not form a tree."""
    parents: dict[str, str] = {}
    for joint in joints.values():
        child = end(joint, "child")
        if child in parents:
            raise joint.refuse(f"link {child} is the child of two joints, but a URDF must be a tree")
        parents[child] = end(joint, "parent")
    roots = [name for name in links if name not in parents]
    if len(roots) > 1:
        raise root.refuse(f"no joint connects {listed(roots)}, but a URDF must have one root link")
    below: dict[str, list[Node]] = {name: [] for name in links}
    for joint in joints.values():
        below[end(joint, "parent")].append(joint)
    ordered, waiting = [], below[roots[0]][::-1] if roots else []
    while waiting:
        ordered.append(joint := waiting.pop())
        waiting += reversed(below[end(joint, "child")])
    reached = {*roots, *(end(joint, "child") for joint in ordered)}
    for name, link in links.items():
        if name not in reached:
            raise link.refuse(f"the joints above link {name} form a loop, but a URDF must be a tree")
    return ordered
