"""Finding the files that a robot refers to, on this machine and nowhere else."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

from steel.robot.document import listed

MAX_MESH_BYTES = 100_000_000
COPIED_FROM = "<!-- Written by Steel from"
_PACKAGE = re.compile(r"(?:(?:package|model):/+|(?:file://)?\$\(find\s+)([^/)]+)\)?/(.*)")
_REMOTE = re.compile(r"//|https?:/|(?!file:///|file://localhost/)[a-z][a-z0-9+.-]+://", re.IGNORECASE)


def is_relative(reference: str) -> bool:
    """Whether this is a path from the folder of the file that it stands in."""
    return not re.match(r"[/\\$]|[a-z][a-z0-9+.-]*:", reference.strip(), re.IGNORECASE)


def relative(target: Path, folder: Path) -> str:
    """How a file in `folder` refers to `target`: from there, unless they have nothing but a drive in common."""
    target, folder = target.parent.resolve() / target.name, folder.resolve()
    near = target.parts[:2] == folder.parts[:2]
    return Path(os.path.relpath(target, folder) if near else target).as_posix()


def is_remote(reference: str) -> bool:
    """Whether this is a URL or a network share."""
    reference = reference.strip().replace("\\", "/")
    return not _PACKAGE.match(reference) and bool(_REMOTE.match(reference) or reference.startswith("file:////"))


def original_of(path: Path) -> Path | None:
    """The file that Steel wrote this one from, if it did."""
    with path.open("rb") as file:
        match = re.search(COPIED_FROM.encode() + rb" (\S+) -->", file.read(2**14).replace(b"\0", b""))
    reference = unquote(match[1].decode("latin-1")) if match else ""
    return path.parent / reference if reference and reference.isprintable() and not is_remote(reference) else None


class MissingMesh(Exception):
    """The message is the reason, such as "not found"."""


class Search:
    """Where the files of a robot in `folder` may be. A copy also looks for packages near its `original`."""

    def __init__(
        self, folder: Path, package_dirs: Sequence[str | os.PathLike[str]] = (), original: Path | None = None
    ) -> None:
        search = os.environ.get("ROS_PACKAGE_PATH", "").split(os.pathsep)
        prefixes = os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
        roots = [*package_dirs, *filter(None, search), *(Path(entry, "share") for entry in prefixes if entry)]
        self.folder = folder.absolute()
        self._roots = [Path(root).absolute() for root in roots]
        homes = [home.resolve() for home in ([original.parent] if original else []) + [self.folder]]
        self._nearby = [place for home in homes for place in (home, *home.parents)]

    def package(self, name: str) -> Path | None:
        """The folder of a ROS package, by its own name or by the one in its package.xml."""
        places = [*self._roots, *self._nearby]
        declared = re.compile(rb"<name>\s*%b\s*</name>" % re.escape(name.encode()))
        for root in places:
            if os.path.isdir(root / name):
                return root / name
        for manifest in (
            *(root / "package.xml" for root in places),
            *(found for root in self._roots for depth in (1, 2) for found in root.glob("*/" * depth + "package.xml")),
        ):
            if os.path.isfile(manifest) and declared.search(manifest.read_bytes()):
                return manifest.parent
        return None

    def mesh(self, reference: str) -> Path:
        if is_remote(reference):
            raise MissingMesh("on the network, which Steel never uses")
        path = next(filter(os.path.isfile, self._candidates(reference)), None)
        if path is None:
            raise MissingMesh("not found")
        if path.stat().st_size > MAX_MESH_BYTES:
            raise MissingMesh(f"past the limit of {MAX_MESH_BYTES // 10**6} MB")
        return path

    def _candidates(self, reference: str) -> Iterator[Path]:
        reference = reference.strip().replace("\\", "/")
        for text in dict.fromkeys([reference, unquote(reference)]):
            if match := _PACKAGE.match(text):
                package, inside = match[1], match[2].lstrip("/")
                yield from (root / package / inside for root in [*self._roots, *self._nearby])
                # A downloaded package is often in a folder of another name, such as robot_description-main.
                yield from (root / inside for root in [*self._roots, *self._nearby[:3]])
                yield from (root / inside for root in filter(None, [self.package(package)]))
            else:
                yield self.folder / re.sub(r"^file:(//(localhost)?)?(/(?=[A-Za-z]:))?", "", text)
        yield self.folder / reference.rpartition("/")[2]  # uploads and attachments lose their folders


class Losses:
    """The meshes that could not be had, and what each would have been for."""

    def __init__(self) -> None:
        self._visual: dict[str, dict[str, None]] = {}
        self._colliding: dict[str, dict[str, None]] = {}
        self._weighing: dict[str, str] = {}

    def add(self, reference: str, why: str, *, collides: bool = False, weighs: Sequence[str] = ()) -> None:
        """`weighs` are the links that take mass from it."""
        self._weighing |= dict.fromkeys(weighs, f"{reference}: {why}")
        if collides or not weighs:
            (self._colliding if collides else self._visual).setdefault(why, {})[reference] = None

    def __len__(self) -> int:
        return len(self._weighing) + sum(map(len, [*self._visual.values(), *self._colliding.values()]))

    @property
    def notes(self) -> list[str]:
        found = [f"Meshes that are not drawn ({why}): {listed([*names])}." for why, names in self._visual.items()]
        if any(_PACKAGE.match(name) for kind in (self._visual, self._colliding) for name in kind.get("not found", ())):
            found.append("--package-dir, or package_dirs in Python, says where packages are.")
        return found

    @property
    def of_contacts(self) -> list[str]:
        return [f"contacts of the meshes {listed([*names])} ({why})" for why, names in self._colliding.items()]

    @property
    def unweighed(self) -> list[str]:
        return list(self._weighing)

    @property
    def of_mass(self) -> list[str]:
        reasons = list(self._weighing.values())
        return [f"the inertia that meshes give {listed(self.unweighed)} ({reasons[0]})"] if reasons else []
