"""Reading mesh files: a convex hull to collide with, and something light enough for a page to draw."""

from collections.abc import Sequence
from typing import Any

import newton
import numpy as np
import warp as wp

from steel.robot.paths import MissingMesh, Search

_DRAWN_TRIANGLES = 4000


class Meshes:
    """The meshes of one robot. Each file is read once, and each method raises `MissingMesh`."""

    def __init__(self, search: Search) -> None:
        self.search = search
        self._read: dict[str, Any] = {}
        self._made: dict[tuple[Any, ...], newton.Mesh] = {}

    def drawing(self, reference: str, scale: Sequence[float]) -> newton.Mesh:
        if (key := (reference, *scale)) not in self._made:
            mesh = self._scaled(reference, scale)
            vertices, faces = simplified(mesh.vertices, mesh.faces, _DRAWN_TRIANGLES)
            self._made[key] = newton.Mesh(vertices, faces.ravel(), compute_inertia=False)
        return self._made[key]

    def hull(self, reference: str, scale: Sequence[float], *, weighs: bool) -> newton.Mesh:
        """If it `weighs`, it has the mass of the mesh itself, unless that is not closed and so has none."""
        if (key := (reference, *scale, weighs)) not in self._made:
            mesh = self._scaled(reference, scale)
            try:
                convex = mesh.convex_hull
            except Exception as error:  # Qhull's, or NumPy's
                raise MissingMesh("without a volume") from error
            self._made[key] = hull = newton.Mesh(convex.vertices, convex.faces.ravel(), compute_inertia=False)
            if weighs:
                solid = mesh if mesh.is_volume else convex
                hull.mass, hull.com = float(solid.volume), wp.vec3(solid.center_mass)
                hull.inertia, hull.has_inertia = wp.mat33(solid.moment_inertia), True
        return self._made[key]

    def _scaled(self, reference: str, scale: Sequence[float]) -> Any:
        import trimesh

        if reference not in self._read:
            path = self.search.mesh(reference)
            try:
                self._read[reference] = trimesh.load_mesh(path, skip_materials=True)
            except Exception:  # each format's reader has its own errors
                self._read[reference] = trimesh.Trimesh()
        mesh = self._read[reference]
        if len(mesh.faces) == 0:
            raise MissingMesh("could not be read")
        return trimesh.Trimesh(mesh.vertices * scale, mesh.faces[:, :: -1 if np.prod(scale) < 0 else 1])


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
