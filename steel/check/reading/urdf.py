"""A URDF file made ready for Newton's importer: validated, with local meshes and plain names."""

from steel.check.reading.meshes import Meshes
from steel.check.reading.source import Source
from steel.check.wording import listed
from steel.robot.document import (
    MAX_DOFS,
    MAX_LINKS,
    MAX_SHAPES,
    Aliases,
    Node,
    children,
    descendants,
    drop_prefixed,
    limit_count,
    numbers,
)

_JOINT_DOFS = {"revolute": 1, "continuous": 1, "prismatic": 1, "fixed": 0, "floating": 6, "planar": 2}
_NUMBERS = {  # element: {attribute: how many}
    "origin": {"xyz": 3, "rpy": 3},
    "axis": {"xyz": 3},
    "mass": {"value": 1},
    "inertia": dict.fromkeys(("ixx", "ixy", "ixz", "iyy", "iyz", "izz"), 1),
    "limit": dict.fromkeys(("lower", "upper", "effort", "velocity"), 1),
    "dynamics": {"damping": 1, "friction": 1},
    "mimic": {"multiplier": 1, "offset": 1},
    "box": {"size": 3},
    "sphere": {"radius": 1},
    "cylinder": {"radius": 1, "length": 1},
    "mesh": {"scale": 3},
}
_HARMLESS = {"link", "joint", "material"}


def prepare_urdf(root: Node, meshes: Meshes) -> Source:
    source = Source("URDF", root.get("name", ""), root, Aliases())
    _name_what_is_ignored(root, source)
    root[:] = [node for node in root if node.tag in _HARMLESS]
    root.attrib = {}
    drop_prefixed(root)
    links, joints = _by_name(root, "link"), _by_name(root, "joint")
    if not links:
        raise root.refuse("the robot has no <link>")
    limit_count(root, len(links), MAX_LINKS, "links")
    limit_count(root, len(root.findall("link/visual") + root.findall("link/collision")), MAX_SHAPES, "shapes")
    for name, joint in joints.items():
        _validate_joint(name, joint, links)
    for name, joint in joints.items():
        _drop_dangling_mimic(name, joint, joints, source)
    for node in descendants(root):
        node[:] = [child for child in node if child.tag != "texture"]  # the importer would download it
        for attribute, count in _NUMBERS.get(node.tag, {}).items():
            numbers(node, attribute, count)
    root[:] = [node for node in root if node.tag != "joint"] + _depth_first(root, links, joints)
    limit_count(
        root, sum(_JOINT_DOFS[joint.attrib["type"]] for joint in joints.values()), MAX_DOFS, "degrees of freedom"
    )
    for name, link in links.items():
        _stage_meshes(name, link, meshes, source)

    link_alias = {name: source.aliases.new(name) for name in links}
    joint_alias = {name: source.aliases.new(name) for name in joints}
    for name, link in links.items():
        link.set("name", link_alias[name])
    for name, joint in joints.items():
        joint.set("name", joint_alias[name])
        for end in (*children(joint, "parent"), *children(joint, "child")):
            end.set("link", link_alias.get(end.get("link", ""), ""))
        for mimic in children(joint, "mimic"):
            mimic.set("joint", joint_alias[mimic.attrib["joint"]])
    return source


def _name_what_is_ignored(root: Node, source: Source) -> None:
    tags = [node.tag for node in root if node.tag not in _HARMLESS]
    tags += [node.tag for node in root.findall("joint/safety_controller") + root.findall("link/contact")]
    if tags:
        names = listed([f"<{tag}>" for tag in dict.fromkeys(tags)], most=12)
        source.notes.append(f"Newton's importer ignores {names}, so nothing that they set is checked.")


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


def _end(joint: Node, tag: str) -> str:
    node = joint.find(tag)
    return "" if node is None else node.get("link", "")


def _validate_joint(name: str, joint: Node, links: dict[str, Node]) -> None:
    kind = joint.get("type")
    if kind not in _JOINT_DOFS:
        raise joint.refuse(f"joint {name} has the type {kind!r}; URDF's types are {listed([*_JOINT_DOFS], most=6)}")
    for tag in ("parent", "child"):
        if not _end(joint, tag):
            raise joint.refuse(f'joint {name} has no <{tag} link="...">')
        if _end(joint, tag) not in links:
            raise joint.refuse(f"the {tag} of joint {name} is {_end(joint, tag)}, but no link has that name")
    if kind in ("fixed", "floating"):  # exporters leave these behind, often empty
        joint[:] = [child for child in joint if child.tag not in ("axis", "mimic", "limit", "dynamics")]
    for axis in children(joint, "axis"):
        if not any(numbers(axis, "xyz", 3) or [1.0]):
            raise axis.refuse(f"the axis of joint {name} is zero")


def _drop_dangling_mimic(name: str, joint: Node, joints: dict[str, Node], source: Source) -> None:
    for mimic in children(joint, "mimic"):
        leader = joints.get(mimic.get("joint", ""))
        if leader is None or leader.get("type") in ("fixed", "floating"):
            joint.remove(mimic)
            source.unsimulated.append(f"the mimic of {name} (no moving joint is called {mimic.get('joint')})")


def _depth_first(root: Node, links: dict[str, Node], joints: dict[str, Node]) -> list[Node]:
    """The joints from the root link outwards, or the reason why they do not form a tree."""
    parents: dict[str, str] = {}
    for joint in joints.values():
        child = _end(joint, "child")
        if child in parents:
            raise joint.refuse(f"link {child} is the child of two joints, but a URDF must be a tree")
        parents[child] = _end(joint, "parent")
    roots = [name for name in links if name not in parents]
    if len(roots) > 1:
        raise root.refuse(f"no joint connects {listed(roots)}, but a URDF must have one root link")
    below: dict[str, list[Node]] = {name: [] for name in links}
    for joint in joints.values():
        below[_end(joint, "parent")].append(joint)
    ordered, waiting = [], below[roots[0]][::-1] if roots else []
    while waiting:
        ordered.append(joint := waiting.pop())
        waiting += reversed(below[_end(joint, "child")])
    reached = {*roots, *(_end(joint, "child") for joint in ordered)}
    for name, link in links.items():
        if name not in reached:
            raise link.refuse(f"the joints above link {name} form a loop, but a URDF must be a tree")
    return ordered


def _stage_meshes(name: str, link: Node, meshes: Meshes, source: Source) -> None:
    stated = link.find("inertial/mass") is not None and link.find("inertial/inertia") is not None
    if not stated and link.find("collision") is not None:
        source.weighed_by_shape.append(name)
    has_visual = link.find("visual") is not None
    for shape in (*children(link, "visual"), *children(link, "collision")):
        weighs = shape.tag == "collision" and not stated
        for mesh in children(shape, "geometry/mesh")[:1]:
            needed = weighs or shape.tag == "visual" or not has_visual
            staged = meshes.stage(mesh.get("filename", ""), weighs=weighs) if needed else None
            if staged is None:
                link.remove(shape)
                source.unweighed += [name] if weighs else []
            else:
                mesh.set("filename", str(staged))
                shape[:] = [child for child in shape if child.tag != "geometry"]
                shape.append(geometry := Node("geometry"))
                geometry.append(mesh)  # and no other: only this path has been vetted
