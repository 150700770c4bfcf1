"""Reading a robot's XML, with errors that name the line."""

import bisect
import math
import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat
from xml.sax.saxutils import quoteattr

MAX_FILE_BYTES = 10_000_000
MAX_DEPTH = 200
MAX_LINKS = 1000
MAX_DOFS = 256
MAX_SHAPES = 5000
MAX_NAME = 4096  # characters, of a name or a path
_BLANKS = bytes(byte if byte in b"\r\n" else ord(" ") for byte in range(256))
_PATHS = ("filename", "file")
_QUOTED = 1000  # characters of a message, which may quote any amount of the file


class UnreadableRobot(ValueError):
    """The file does not describe a robot that can be loaded. The message says why."""

    def __init__(self, message: str) -> None:
        half = _QUOTED // 2
        super().__init__(message if len(message) <= _QUOTED else f"{message[:half]}…{message[-half:]}")


class Node(Element):
    """An element that remembers where it stood."""

    where = "the file"
    line = 0
    offset = 0  # of its "<", in bytes

    def refuse(self, reason: str) -> UnreadableRobot:
        return UnreadableRobot(f"{self.where}: {reason}")


def read_xml(path: Path, allowance: int = MAX_FILE_BYTES) -> Node:
    """The root element of `path`."""
    return parse_xml(read_bytes(path, allowance), path.name)


def read_bytes(path: Path, allowance: int = MAX_FILE_BYTES) -> bytes:
    try:
        if not path.is_file():
            raise UnreadableRobot(f"{path} is not a file" if path.exists() else f"{path} does not exist")
        if path.stat().st_size > allowance:
            raise UnreadableRobot(f"{path.name} takes the robot past the limit of {MAX_FILE_BYTES // 10**6} MB of XML")
        data = path.read_bytes()
    except OSError as error:
        raise UnreadableRobot(f"cannot read {path}: {error.strerror}") from error
    if not data:
        raise UnreadableRobot(f"{path.name} is empty")
    return data


def parse_xml(data: bytes, name: str) -> Node:
    """Prefixes stay part of the names, as in ROS's own parser: many real files use some that they never declare."""
    parser, tree = expat.ParserCreate(), TreeBuilder(element_factory=Node)
    data, added = _tolerated(data)
    depth = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        node = tree.start(tag, attributes)
        assert isinstance(node, Node)
        node.line, node.where = parser.CurrentLineNumber, f"{name}, line {parser.CurrentLineNumber}"
        node.offset = parser.CurrentByteIndex - bisect.bisect(added, parser.CurrentByteIndex)
        depth += 1
        if depth > MAX_DEPTH:
            raise node.refuse(f"elements are nested past the limit of {MAX_DEPTH} levels")
        for key in ("name", "model", "file", "filename", "meshdir", "assetdir"):
            if len(attributes.get(key, "")) > MAX_NAME:
                raise node.refuse(f"the {key} of <{tag}> is past the limit of {MAX_NAME} characters")

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        tree.end(tag)

    def entity(word: str, *_: object) -> None:
        raise UnreadableRobot(f"{name} declares the XML entity {word!r}; write its value out instead")

    parser.StartElementHandler, parser.EndElementHandler, parser.EntityDeclHandler = start, end, entity
    try:
        parser.Parse(data, True)
    except UnreadableRobot:
        raise
    except expat.ExpatError as error:
        place = f"line {error.lineno}, column {error.offset + 1}"
        raise UnreadableRobot(f"{name}, {place}: broken XML: {expat.ErrorString(error.code)}") from error
    except (LookupError, ValueError) as error:
        raise UnreadableRobot(f"{name}: its declared encoding cannot be read ({error}); save it as UTF-8") from error
    root = tree.close()
    assert isinstance(root, Node)
    return root


def _tolerated(data: bytes) -> tuple[bytes, list[int]]:
    """Strict XML, with every element on its own line still, and the places of the spaces that were added.

    ROS and MuJoCo allow anything in a comment, blank lines before the declaration, and no space between attributes.
    """
    added: list[int] = []

    def spaced(value: re.Match[bytes]) -> bytes:
        if value[2]:
            added.append(value.end(1) + len(added))
        return b" ".join(filter(None, value.groups()))

    data = re.sub(rb"(?s)<!--(.*?)(-->|\Z)", lambda m: b"<!--" + m[1].translate(_BLANKS) + m[2], data)
    data = re.sub(rb"""(=\s*+(?:"[^"<]*+"|'[^'<]*+'))([A-Za-z])?""", spaced, data)
    return re.sub(rb"\A(\s+)(<\?xml[^>]*>)", rb"\2\1", data), added


def plain_xml(root: Node) -> bytes:
    """The elements in UTF-8, each on the line that it came from."""
    parts: list[str] = []
    line = 1

    def write(node: Node) -> None:
        nonlocal line
        attributes = "".join(f" {key}={quoteattr(value)}" for key, value in node.items())
        parts.append("\n" * (node.line - line) + f"<{node.tag}{attributes}>")
        line = node.line
        for child in children(node):
            write(child)
        parts.append(f"</{node.tag}>")

    write(root)
    return "".join(parts).encode()


def uses_xacro(root: Node) -> bool:
    # Expanded files keep `$(find ...)` in mesh paths and anything at all under <gazebo>, so those prove nothing.
    return any(
        node.tag.startswith("xacro:") or any(_is_macro(value) for key, value in node.items() if key not in _PATHS)
        for top in children(root)
        if top.tag != "gazebo"
        for node in descendants(top)
    )


def _is_macro(value: str) -> bool:
    return "}" in value.partition("${")[2] or "$(arg " in value or "$(eval " in value


def limit_count(root: Node, count: int, most: int, things: str) -> None:
    if count > most:
        raise root.refuse(f"the robot has {count} {things}, past the limit of {most}")


def children(node: Element, path: str = "*") -> list[Node]:
    return [child for child in node.findall(path) if isinstance(child, Node)]


def descendants(node: Element, tag: str | None = None) -> list[Node]:
    """`node` and everything under it, or those of them called `tag`."""
    return [child for child in node.iter(tag) if isinstance(child, Node)]


def numbers(node: Node, attribute: str, count: int | None = None, *, infinite: bool = False) -> list[float]:
    """The numbers in an attribute, or none if it is absent."""
    text = node.get(attribute)
    if text is None:
        return []
    try:
        values = [float(word) for word in text.split()]
    except ValueError:
        values = [math.nan]
    if not all(abs(value) < 1e30 or (infinite and not math.isnan(value)) for value in values) or count not in (
        None,
        len(values),
    ):
        wanted = {None: "finite numbers", 1: "a finite number"}.get(count, f"{count} finite numbers")
        hint = " (write decimals with a point, and put spaces between numbers)" if "," in text else ""
        raise node.refuse(f'<{node.tag} {attribute}="{text}"> must be {wanted}{hint}')
    return values


def listed(items: Sequence[str], most: int = 4) -> str:
    """'a', 'a and b', or 'a, b, c, d and 7 more'."""
    shown = [*items[:most], f"{len(items) - most} more"] if len(items) > most + 1 else list(items)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
