"""Edits to an XML file that leave every other byte as it was."""

import codecs
import difflib
import re
from collections.abc import Mapping
from urllib.parse import quote
from xml.sax.saxutils import escape

from steel.robot.document import Node, children
from steel.robot.paths import COPIED_FROM

_ATTRIBUTE = re.compile(r"""(\s*)([^\s=/>]+)(\s*=\s*)("[^"]*"|'[^']*')""", re.ASCII)
_PROLOGUE = re.compile(r"(?:\ufeff|\xef\xbb\xbf)?(?:\s*<\?xml[^>]*>[ \t]*(?:\r?\n)?)?", re.ASCII)


class Text:
    """A file, and the edits to it. Its nodes must have been parsed from these bytes."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        # Latin-1 passes the bytes of every other encoding that XML allows through unchanged.
        self._codec = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}.get(data[:2], "latin-1")
        self._text = data.decode(self._codec)
        self._newline = "\r\n" if "\r\n" in self._text else "\n"
        self._values: dict[Node, dict[str, str | None]] = {}
        self._last: dict[Node, Node] = {}
        self._added: dict[Node, list[Node]] = {}

    @property
    def edited(self) -> bool:
        return bool(self._values or self._added)

    def sets(self, node: Node) -> bool:
        """Whether `set` has given it a value."""
        return node in self._values if node.line else bool(node.attrib)

    def set(self, node: Node, values: Mapping[str, str | None]) -> None:
        """None removes an attribute."""
        for key, value in values.items():
            if not node.line:  # a new one
                node.attrib = {name: text for name, text in (node.attrib | {key: value}).items() if text is not None}
            elif value != node.get(key) or key in self._values.get(node, {}):
                self._values.setdefault(node, {})[key] = value

    def child(self, parent: Node, tag: str) -> Node:
        """The first of that name, which is added if there is none."""
        found = [node for node in (*children(parent), *self._added.get(parent, [])) if node.tag == tag]
        return found[0] if found else self.add(parent, tag)

    def add(self, parent: Node, tag: str) -> Node:
        """A new first child."""
        node = Node(tag)
        if parent.line:
            self._added.setdefault(parent, []).append(node)
        else:
            parent.append(node)
        return node

    def last(self, root: Node, tag: str) -> Node:
        """One new element at the end of the file."""
        return self._last.setdefault(root, Node(tag))

    def result(self, original: str) -> bytes:
        """With a first comment that says which file it is a copy of."""
        edits = [edit for node in {*self._values, *self._added} for edit in self._edits(node)]
        for root, node in self._last.items():
            inner, close = self._lead(children(root)[-1]), self._text.rindex(f"</{root.tag}")
            end = len(self._text[:close].rstrip(" \t\r\n"))
            edits.append((end, end, inner + _element(node)))
        prologue = _PROLOGUE.match(self._text)
        assert prologue
        earlier = re.compile(rf"(?:{COPIED_FROM} \S+ -->(?:\r?\n)?)?").match(self._text, prologue.end())
        assert earlier
        edits.append((*earlier.span(), f"{COPIED_FROM} {quote(original).replace('--', '-%2D')} -->{self._newline}"))
        parts, done = [], 0
        for start, end, new in sorted(edits, key=lambda edit: edit[:2]):
            parts += [self._text[done:start], new]
            done = end
        return "".join([*parts, self._text[done:]]).encode(self._codec)

    def diff(self, result: bytes, old_name: str, new_name: str) -> str:
        codec = "utf-8" if self._codec == "latin-1" else self._codec
        old, new = (data.decode(codec, "replace").splitlines() for data in (self._data, result))
        return "".join(f"{line}\n" for line in difflib.unified_diff(old, new, old_name, new_name, n=1, lineterm=""))

    def _start(self, node: Node) -> int:
        return node.offset if self._codec == "latin-1" else len(self._data[: node.offset].decode(self._codec))

    def _edits(self, node: Node) -> list[tuple[int, int, str]]:
        edits, values = [], dict(self._values.get(node, {}))
        place = self._start(node) + 1 + len(node.tag)
        while match := _ATTRIBUTE.match(self._text, place):
            if match[2] in values:
                value = values.pop(match[2])
                edits.append(
                    (*match.span(), " " * self._text[match.end()].isalpha())
                    if value is None
                    else (*match.span(4), _quoted(value, match[4][0]))
                )
            place = match.end()
        edits.append((place, place, _attributes(values)))
        if added := self._added.get(node):
            close = self._text.index(">", place)
            own = self._lead(node)
            inner = self._lead(first) if isinstance(first := node.find("*"), Node) else own and f"{own}  "
            elements = "".join(inner + _element(child) for child in added)
            if self._text[close - 1] == "/":
                edits.append((close - 1, close + 1, f">{elements}{own}</{node.tag}>"))
            else:
                edits.append((close + 1, close + 1, elements))
        return edits

    def _lead(self, node: Node) -> str:
        """The line break and indentation before an element, or nothing if it does not start its line."""
        start = self._start(node)
        indent = self._text[self._text.rfind("\n", 0, start) + 1 : start]
        return "" if indent.strip() else self._newline + indent


def _quoted(value: str, mark: str = '"') -> str:
    text = escape(value, {mark: f"&#{ord(mark)};"})
    return mark + text.encode("ascii", "xmlcharrefreplace").decode() + mark


def _attributes(values: Mapping[str, str | None]) -> str:
    return "".join(f" {key}={_quoted(value)}" for key, value in values.items() if value is not None)


def _element(node: Node) -> str:
    inside = "".join(_element(child) for child in children(node))
    return f"<{node.tag}{_attributes(node.attrib)}" + (f">{inside}</{node.tag}>" if inside else "/>")
