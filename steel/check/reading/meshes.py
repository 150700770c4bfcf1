"""Finding a robot's mesh files on this machine, and making them light enough for a page."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from steel.check.wording import listed

MAX_MESH_BYTES = 100_000_000
_STAGED_TRIANGLES = 4000
_PACKAGE = re.compile(r"(?:(?:package|model):/+|(?:file://)?\$\(find\s+)([^/)]+)\)?/(.*)")
_REMOTE = re.compile(r"//|(?!file:///|file://localhost/)[a-z][a-z0-9+.-]+://", re.IGNORECASE)


def is_remote(reference: str) -> bool:
    """Whether this is a URL or a network share."""
    reference = reference.strip().replace("\\", "/")
    return not _PACKAGE.match(reference) and bool(_REMOTE.match(reference) or reference.startswith("file:////"))


class Meshes:
    """The meshes of one robot. Newton's importers are handed local files only, and only the ones that are needed."""

    def __init__(self, folder: Path, package_dirs: Sequence[Path], staging: Path, *, drawn: bool) -> None:
        self._folder, self._staging, self._drawn = folder, staging, drawn
        search = os.environ.get("ROS_PACKAGE_PATH", "").split(os.pathsep)
        prefixes = os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
        self._package_dirs = [
            *package_dirs,
            *(Path(entry) for entry in search if entry),
            *(Path(entry, "share") for entry in prefixes if entry),
        ]
        self._staged: dict[tuple[str, bool], Path | None] = {}
        self._left_out: dict[str, dict[str, None]] = {}

    def stage(self, reference: str, *, weighs: bool) -> Path | None:
        """A file for the importer, or None to leave the mesh out. `weighs`: a link takes its mass from it."""
        if (reference, weighs) not in self._staged:
            self._staged[reference, weighs] = self._stage(reference, weighs)
        return self._staged[reference, weighs]

    def notes(self) -> list[str]:
        return [f"Meshes left out because {why}: {listed(list(names))}." for why, names in self._left_out.items()]

    def _leave_out(self, reference: str, why: str) -> None:
        self._left_out.setdefault(why, {})[reference] = None

    def _stage(self, reference: str, weighs: bool) -> Path | None:
        if is_remote(reference):
            self._leave_out(reference, "they are on the network, which the check never uses")
        elif (path := next(filter(os.path.isfile, self._candidates(reference)), None)) is None:
            self._leave_out(reference, "they were not found (--package-dir says where packages are)")
        elif path.stat().st_size > MAX_MESH_BYTES:
            self._leave_out(reference, f"they are past the limit of {MAX_MESH_BYTES // 10**6} MB")
        elif weighs and path.suffix.lower() == ".msh":  # MuJoCo's own format, which only Newton reads
            return path
        elif weighs or self._drawn:
            return self._convert(reference, path, weighs)
        return None

    def _convert(self, reference: str, path: Path, weighs: bool) -> Path | None:
        import trimesh

        try:
            mesh = trimesh.load_mesh(path, skip_materials=True)
        except Exception:  # each format's reader has its own errors
            mesh = trimesh.Trimesh()
        if len(mesh.faces) == 0:
            self._leave_out(reference, "they could not be read")
            return None
        if not weighs:
            mesh = trimesh.Trimesh(*simplified(mesh.vertices, mesh.faces, _STAGED_TRIANGLES))
        staged = self._staging / f"{len(self._staged)}.stl"
        mesh.export(staged)
        return staged

    def _candidates(self, reference: str) -> Iterator[Path]:
        reference = reference.strip().replace("\\", "/")
        for text in dict.fromkeys([reference, unquote(reference)]):
            if match := _PACKAGE.match(text):
                package, inside = match[1], match[2].lstrip("/")
                nearby = [self._folder, *self._folder.parents]
                yield from (root / package / inside for root in [*self._package_dirs, *nearby])
                # A downloaded package is often in a folder of another name, such as robot_description-main.
                yield from (root / inside for root in [*self._package_dirs, *nearby[:3]])
            else:
                yield self._folder / re.sub(r"^file://(localhost)?(/(?=[A-Za-z]:))?", "", text)
        yield self._folder / reference.rpartition("/")[2]  # uploads and attachments lose their folders


def simplified(vertices: np.ndarray, faces: np.ndarray, triangles: int) -> tuple[np.ndarray, np.ndarray]:
    """The mesh with at most about `triangles` faces, for drawing."""
    if len(faces) <= triangles:
        return vertices, faces
    import fast_simplification
    import trimesh

    whole = trimesh.Trimesh(vertices, faces)  # joins the vertices that a file repeats for each face
    size = whole.scale  # the decimator's thresholds are absolute
    points, cells = fast_simplification.simplify(whole.vertices / size, whole.faces, target_count=triangles)
    if not 0 < len(cells) <= 1.5 * triangles:  # a heap of loose parts has no edges to collapse
        hull = whole.convex_hull
        points, cells = hull.vertices / size, hull.faces
        if len(cells) > triangles:
            points, cells = fast_simplification.simplify(points, cells, target_count=triangles)
    return points * size, cells
