"""The files of an MJCF robot, vetted before MuJoCo opens them. What they mean is for MuJoCo alone to say."""

import os
import re
import uuid
from dataclasses import dataclass, field
from pathlib import Path

from steel.robot.document import (
    MAX_DEPTH,
    MAX_DOFS,
    MAX_FILE_BYTES,
    MAX_LINKS,
    MAX_SHAPES,
    Node,
    UnreadableRobot,
    children,
    descendants,
    limit_count,
    plain_xml,
    read_xml,
)
from steel.robot.paths import is_remote

_MAX_FILES = 200
_LIMITS = {"body": (MAX_LINKS, "bodies"), "joint": (MAX_DOFS, "joints"), "geom": (MAX_SHAPES, "shapes")}
_MAX_COPIES = 50_000  # of any element, by <replicate>, <composite> or <flexcomp>
_NAN = re.compile(r"(?:^|\s)[+-]?nan(?:\s|$)", re.IGNORECASE)
_NUMERIC = re.compile(r"[\d\s.e+\-naif]*", re.IGNORECASE)
_HINTS = {"revolute": "hinge", "continuous": "hinge", "prismatic": "slide", "spherical": "ball", "floating": "free"}


@dataclass
class Files:
    """`roots` has the main file first, and `targets` the file that each <include> or <model> stands for."""

    roots: dict[Path, Node] = field(default_factory=dict)
    targets: dict[Node, Path] = field(default_factory=dict)

    def texts(self) -> dict[str, bytes]:
        """What MuJoCo is to read in place of the files, since it knows only UTF-8, and a main file that ends in .xml.

        It looks these up without their folders, so only what lies beside the main file under a name of its own is here.
        """
        (main, root), *included = self.roots.items()
        names = [path.name.lower() for path in self.roots]
        afar = {path for node, path in self.targets.items() if Path(node.attrib["file"]).name != node.attrib["file"]}
        included = [(path, root) for path, root in included if path.parent == main.parent and path not in afar]
        texts = {str(main.with_name(f"{uuid.uuid4().hex}.xml")): plain_xml(root)}
        return texts | {str(path): plain_xml(root) for path, root in included if names.count(path.name.lower()) == 1}

    def refusal(self, message: str) -> UnreadableRobot:
        """MuJoCo's error, with the file and line. Its own lines do not say which file, and are 0 in an included one."""
        said, _, place = re.sub(r"^(XML )?Error: ", "", message.strip()).partition("\nElement ")
        said = " ".join(said.split())
        tag, name = re.match(r"'(\w+)'", place), re.match(r"name '(.+)', id", place)
        line = int(match[1]) if (match := re.search(r"line (\d+)", place)) else 0
        words = re.findall(r"'([^']+)'", said)
        nodes = [
            node
            for root in self.roots.values()
            for node in descendants(root)
            if place and (not tag or node.tag == tag[1]) and line in (0, node.line)
        ]
        named = [node for node in nodes if name and node.get("name") == name[1]]
        quoted = [node for node in nodes if any(word in (*node.keys(), *node.attrib.values()) for word in words)]
        found = named or quoted or (nodes if line or len(nodes) == 1 else [])
        if "invalid keyword" in said and words and (meant := _HINTS.get(words[0], words[0].lower())) != words[0]:
            said += f" (try '{meant}')"
        subject = f"<{tag[1]}>" if tag else name[1] if name else "it"
        where = found[0].where if found else next(iter(self.roots)).name
        return UnreadableRobot(f"{where}: MuJoCo refuses {subject}: {said}")


def read_files(path: Path, root: Node) -> Files:
    """Follow the references to other XML files, and refuse what is past a limit or on the network."""
    files, counts = Files({path: root}), dict.fromkeys(_LIMITS, 0)
    sizes = [path.stat().st_size]

    def visit(node: Node, stack: list[Path], main: Path, depth: int, copies: int) -> None:
        if depth > MAX_DEPTH:
            raise node.refuse(f"with the included files, elements are nested past the limit of {MAX_DEPTH} levels")
        _refuse_nan(node)
        if node.tag in ("replicate", "composite", "flexcomp"):
            for count in re.findall(r"\d{1,18}", node.get("count", ""))[:3]:
                copies *= max(int(count), 1)
            limit_count(node, copies, _MAX_COPIES, f"copies of what is in <{node.tag}>")
        for child in children(node):
            if child.tag in counts and node.tag in ("worldbody", "body", "frame", "replicate"):
                counts[child.tag] += copies
            if child.tag not in ("include", "model") or "file" not in child.attrib:
                visit(child, stack, main, depth + 1, copies)
                continue
            files.targets[child] = target = _target(child, main, stack)
            if len(sizes) > _MAX_FILES:
                raise child.refuse(f"the robot is past the limit of {_MAX_FILES} included files")
            included = read_xml(target, MAX_FILE_BYTES - sum(sizes))
            files.roots.setdefault(target, included)
            sizes.append(target.stat().st_size)
            visit(files.roots[target], [*stack, target], main if child.tag == "include" else target, depth, copies)

    visit(root, [path], path, 1, 1)
    for tag, (most, things) in _LIMITS.items():
        limit_count(root, counts[tag], most, things)
    return files


def _refuse_nan(node: Node) -> None:
    """MuJoCo only warns, and takes some NaNs for "not given"."""
    for key, text in node.items():
        if key not in ("name", "model", "class") and _NUMERIC.fullmatch(text) and _NAN.search(text):
            raise node.refuse(f'<{node.tag} {key}="{text}"> must be a finite number')


def _target(node: Node, main: Path, stack: list[Path]) -> Path:
    name = node.attrib["file"].replace("\\", "/")
    if is_remote(name):
        raise node.refuse(f"the included file {name} is on the network, which Steel never uses")
    path = next((p for p in (main.parent / name, stack[-1].parent / name) if os.path.exists(p)), None)
    if path is None:
        raise node.refuse(f"the included file {name} was not found")
    if any(path.samefile(other) for other in stack):
        raise node.refuse(f"{name} includes itself")
    return Path(os.path.normpath(path))
