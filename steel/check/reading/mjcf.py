"""An MJCF file made ready for Newton's importer: includes expanded, with local meshes and plain names."""

import os
import posixpath
from collections.abc import Iterator
from pathlib import Path

from steel.check.reading.meshes import Meshes, is_remote
from steel.check.reading.source import Source
from steel.robot.document import (
    MAX_DEPTH,
    MAX_DOFS,
    MAX_FILE_BYTES,
    MAX_LINKS,
    MAX_SHAPES,
    Aliases,
    Node,
    children,
    descendants,
    drop_prefixed,
    limit_count,
    numbers,
    read_xml,
)

_MAX_INCLUDES = 200
_UNSIMULATED = {
    ".//tendon/*": "tendons",
    ".//flexcomp": "<flexcomp>",
    ".//composite": "<composite>",
    "deformable/*": "<deformable>",
    ".//replicate": "<replicate>",
    ".//attach": "<attach>",
    ".//plugin": "plugins",
    "actuator/muscle": "muscles",
    "actuator/adhesion": "adhesion actuators",
    "actuator/*[@site]": "actuators on sites",
    ".//body[@gravcomp]": "gravity compensation (gravcomp)",
    "option[@density]": "fluid forces",
    "option[@viscosity]": "fluid forces",
}
_REFERENCES = {"body": ("body", "body1", "body2", "target"), "joint": ("joint", "jointinparent", "joint1", "joint2")}
_NUMBERS = {
    "body": ("pos", "quat", "euler"),
    "inertial": ("pos", "quat", "mass", "diaginertia", "fullinertia"),
    "joint": ("pos", "axis", "range", "damping", "stiffness", "armature", "frictionloss"),
    "geom": ("pos", "quat", "euler", "size", "fromto", "mass", "density"),
    "option": ("timestep", "gravity"),
}
# Stands in for a mesh that is left out, so that whatever refers to it stays valid.
_PLACEHOLDER_MESH = {"vertex": "0 0 0 .001 0 0 0 .001 0 0 0 .001", "face": "0 2 1 0 1 3 0 3 2 1 2 3", "scale": "1 1 1"}


def prepare_mjcf(root: Node, path: Path, meshes: Meshes) -> Source:
    source = Source("MJCF", root.attrib.pop("model", ""), root, Aliases(), damping_mode="implicit")
    _expand_includes(root, path, [path.resolve()], [path.stat().st_size])
    drop_prefixed(root)
    limit_count(root, len(descendants(root, "body")), MAX_LINKS, "bodies")
    limit_count(root, len(root.findall("worldbody//joint")), MAX_DOFS, "joints")
    limit_count(root, len(root.findall(".//body/geom") + root.findall(".//frame/geom")), MAX_SHAPES, "shapes")
    for node in descendants(root):
        for attribute in _NUMBERS.get(node.tag, ()):
            numbers(node, attribute)
    source.unsimulated = list(dict.fromkeys(what for at, what in _UNSIMULATED.items() if root.find(at) is not None))
    for option in children(root, "option"):
        source.dt = next(iter(numbers(option, "timestep", 1)), source.dt)
        if source.dt is not None and source.dt <= 0:
            raise option.refuse("the timestep must be positive")
        if option.get("integrator") == "RK4" or option.find("flag[@eulerdamp='disable']") is not None:
            source.damping_mode = "explicit"
    source.dt = source.dt or 0.002  # MuJoCo's default
    _drop_scenery(root)
    _stage_meshes(root, meshes, source)
    _rename(root, source)
    return source


def _expand_includes(node: Node, main: Path, stack: list[Path], sizes: list[int], depth: int = 1) -> None:
    """`depth` is the level of `node` once everything is expanded. `sizes` gathers those of the files that were read."""
    if depth > MAX_DEPTH:
        raise node.refuse(f"with the included files, elements are nested past the limit of {MAX_DEPTH} levels")
    expanded: list[Node] = []
    for child in children(node):
        if child.tag != "include":
            _expand_includes(child, main, stack, sizes, depth + 1)
            expanded.append(child)
            continue
        name = child.get("file", "").replace("\\", "/")
        if is_remote(name):
            raise child.refuse(f"the included file {name} is on the network, which the check never uses")
        path = next((p for p in (main.parent / name, stack[-1].parent / name) if os.path.isfile(p)), None)
        if path is None:
            raise child.refuse(f"the included file {name} was not found")
        if path.resolve() in stack:
            raise child.refuse(f"{name} includes itself")
        if len(sizes) > _MAX_INCLUDES:
            raise child.refuse(f"the robot is past the limit of {_MAX_INCLUDES} included files")
        included = read_xml(path, MAX_FILE_BYTES - sum(sizes))
        sizes.append(path.stat().st_size)
        _expand_includes(included, main, [*stack, path.resolve()], sizes, depth)
        for mesh in descendants(included, "mesh"):
            mesh.attrib.setdefault("included_from", str(path.parent))
        expanded += children(included)
    node[:] = expanded


def _drop_scenery(root: Node) -> None:
    """The trials use no contacts, textures or sensors, and some of these name files."""
    unused = {"texture", "hfield", "skin", "model", "sensor", "contact", "keyframe", "tendon", "camera", "light"}
    for node in descendants(root):
        node[:] = [child for child in node if child.tag not in unused and child.get("tendon") is None]
        if node.tag == "worldbody":
            node[:] = [child for child in node if child.tag != "geom"]
        if node.tag == "material":
            node.attrib.pop("texture", None)
            node[:] = []
        if node.tag != "mesh":
            node.attrib.pop("file", None)
    for mesh in root.findall(".//default/mesh"):
        mesh.attrib.pop("file", None)


def _stage_meshes(root: Node, meshes: Meshes, source: Source) -> None:
    compiler = {key: value for node in children(root, "compiler") for key, value in node.items()}
    for node in children(root, "compiler"):
        node.attrib = {key: value for key, value in node.items() if key not in ("meshdir", "assetdir", "strippath")}
    weighing: dict[str, list[str]] = {}  # mesh: the bodies that take mass from it
    for body, geom, settings in _with_defaults(root, "geom"):
        from_shapes = compiler.get("inertiafromgeom") == "true" or body.find("inertial") is None
        if from_shapes and "mesh" in settings and float(settings.get("mass", settings.get("density", 1))) != 0:
            weighing.setdefault(settings["mesh"], []).append(body.get("name", geom.where))
    for mesh in children(root, "asset/mesh"):
        origin = mesh.attrib.pop("included_from", None)
        file = mesh.attrib.pop("file", "").replace("\\", "/")
        if not file:
            continue
        name = mesh.attrib.setdefault("name", Path(file).stem)
        file = posixpath.basename(file) if compiler.get("strippath") == "true" else file
        if not is_remote(file):
            beside = Path(origin, file) if origin else None
            folder = compiler.get("meshdir", compiler.get("assetdir", ""))
            file = str(beside) if beside and os.path.isfile(beside) else posixpath.join(folder, file)
        mesh.attrib.pop("content_type", None)
        if staged := meshes.stage(file, weighs=name in weighing):
            mesh.set("file", str(staged))
        else:
            mesh.attrib.update(_PLACEHOLDER_MESH)
            source.unweighed += weighing.get(name, [])


def _with_defaults(root: Node, tag: str) -> Iterator[tuple[Node, Node, dict[str, str]]]:
    """Each `tag` of each body, as (body, element, its attributes with those of its default class)."""
    classes: dict[str, dict[str, str]] = {"main": {}}

    def read_class(default: Node, inherited: dict[str, str]) -> None:
        own = {key: value for node in children(default, tag) for key, value in node.items()}
        classes[default.get("class", "main")] = settings = inherited | own
        for child in children(default, "default"):
            read_class(child, settings)

    def walk(node: Node, body: Node | None, active: str) -> Iterator[tuple[Node, Node, dict[str, str]]]:
        for child in children(node):
            if child.tag == tag and body is not None:
                yield body, child, classes.get(child.get("class", active), {}) | child.attrib
            elif child.tag in ("body", "frame"):
                yield from walk(child, child if child.tag == "body" else body, child.get("childclass", active))

    for default in children(root, "default"):
        read_class(default, classes["main"])
    for world in children(root, "worldbody"):
        yield from walk(world, None, "main")


def _rename(root: Node, source: Source) -> None:
    slides = [joint for _, joint, settings in _with_defaults(root, "joint") if settings.get("type") == "slide"]
    for kind, tags in (("body", ("body",)), ("joint", ("joint", "freejoint"))):
        alias: dict[str, str] = {}
        for node in (node for world in children(root, "worldbody") for node in descendants(world) if node.tag in tags):
            name = node.get("name") or f"({kind} at {node.where})"
            if node.get("name") in alias:
                raise node.refuse(f"there are two elements <{kind}> called {name}")
            alias[name] = node.attrib["name"] = source.aliases.new(name)
        for node in descendants(root):
            for attribute in set(_REFERENCES[kind]) & set(node.keys()):
                name = node.attrib[attribute]
                if name not in alias and name != "world":
                    raise node.refuse(f"<{node.tag}> refers to the {kind} {name}, but there is none of that name")
                node.set(attribute, alias.get(name, name))
    source.slides = {joint.attrib["name"] for joint in slides}
