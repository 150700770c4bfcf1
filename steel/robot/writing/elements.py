"""Which element of which MJCF file a compiled joint, body or actuator came from."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from steel.robot.document import Node, children
from steel.robot.mjcf.files import Files

_TAGS = {"link": ("body",), "joint": ("joint", "freejoint")}


class Element(NamedTuple):
    node: Node
    path: Path  # of the file that it stands in
    main: Path  # of the model that it belongs to, which is another if that is attached


class Elements:
    def __init__(self, files: Files) -> None:
        self._files, self.main = files, next(iter(files.roots))
        self.mains = [self.main, *(path for node, path in files.targets.items() if node.tag == "model")]

    def root(self, main: Path) -> Element:
        return Element(self._files.roots[main], main, main)

    def under(self, parent: Element, *tags: str) -> list[Element]:
        """Its children, looking through includes and frames. With `tags`, only those."""
        found = []
        for node in children(parent.node):
            if node.tag == "include" and node in self._files.targets:
                path = self._files.targets[node]
                found += self.under(Element(self._files.roots[path], path, parent.main), *tags)
            elif node.tag in ("frame", "replicate"):
                found += self.under(parent._replace(node=node), *tags)
            elif not tags or node.tag in tags:
                found.append(parent._replace(node=node))
        return found

    def setting(self, main: Path, tag: str, attribute: str) -> Element | None:
        """The <compiler> or <option> that has the last word on an attribute."""
        return next((e for e in reversed(self.under(self.root(main), tag)) if attribute in e.node.attrib), None)

    def all(self, kind: str, main: Path) -> list[Element]:
        """In the order in which MuJoCo numbers them."""
        if kind == "actuator":
            return [e for section in self.under(self.root(main), "actuator") for e in self.under(section)]
        bodies, waiting = [], [e for w in self.under(self.root(main), "worldbody") for e in self.under(w, "body")][::-1]
        while waiting:
            bodies.append(body := waiting.pop())
            waiting += reversed(self.under(body, "body"))
        return bodies if kind == "link" else [e for body in bodies for e in self.under(body, *_TAGS["joint"])]

    def sources(self, kind: str, names: list[str]) -> list[Element | None]:
        """For each of the compiled `names`. <attach> puts a prefix before a name, and <replicate> a number after it."""
        own = self.all(kind, self.main)
        if [element.node.get("name", "") for element in own] == names:
            return list(own)
        named = {e.node.get("name"): e for main in reversed(self.mains) for e in self.all(kind, main)}
        attached = [node for root in self._files.roots.values() for node in root.iter("attach")]
        prefixes = "|".join(re.escape(node.get("prefix", "")) for node in attached)
        stems = sorted(filter(None, named), key=len, reverse=True)

        def source(name: str) -> Any:
            fits = (
                stem
                for stem in stems
                if stem in name and re.fullmatch(f"(?:{prefixes}){{0,4}}{re.escape(stem)}[\\W_\\d]*", name)
            )
            return named.get(next(fits, ""))

        return [source(name) if name else None for name in names]
