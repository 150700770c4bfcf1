"""The convex hulls of a model's meshes, as the tables of `scene.Hulls`. Each is worked out and stored once."""

import functools
from typing import Any

import numpy as np
from newton import GeoType, Model

from steel.solver.arrays import host, record_type, records
from steel.solver.model.memo import question
from steel.solver.model.scene import MAX_CORNERS, HullEdge, HullFace, HullInfo, HullVertex
from steel.solver.validate import named

# Triangles form one face when they lie within this share of the hull's radius of one plane.
_COPLANAR = 2.0e-5
_TABLES = {
    "info": record_type(HullInfo),
    "vertices": record_type(HullVertex),
    "edges": record_type(HullEdge),
    "faces": record_type(HullFace),
    "indices": np.dtype(np.int32),
}


def _solid(points: np.ndarray, noise: float) -> np.ndarray:
    """The points, with a thickness of a few roundings if they lie in a plane or on a line."""
    centred = points - points.mean(axis=0)
    for axis in np.linalg.eigh(centred.T @ centred)[1].T:
        if np.ptp(centred @ axis) < noise:
            points = np.concatenate([points - noise * axis, points + noise * axis])
    return points.astype(np.float32).astype(float)


def _coplanar_groups(corners: np.ndarray, planes: np.ndarray, neighbours: np.ndarray, slack: float) -> np.ndarray:
    """For each triangle, the largest one of its face. A face grows from that one, so it cannot bend bit by bit."""
    heights = np.einsum("tnck,tk->tnc", corners[neighbours], planes[:, :3]) + planes[:, 3, None, None]
    area = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1)
    seeds = np.flatnonzero((heights.min(axis=2) > -slack).any(axis=1))
    group = np.full(len(corners), -1)
    for seed in seeds[np.argsort(-area[seeds], kind="stable")]:
        front, normal = np.array([seed] if group[seed] < 0 else [], int), planes[seed, :3]
        while front.size:
            group[front] = seed
            near = np.unique(neighbours[front])
            flat = (corners[near] @ normal).min(axis=1) + planes[seed, 3] > -slack
            front = near[flat & (group[near] < 0) & (planes[near, :3] @ normal > 0.9)]
    return np.where(group < 0, np.arange(len(group)), group)


def _outline(points: np.ndarray, members: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """A face's corners in order, without the inner points and, if they are too many, those that add the least area."""
    spokes = points[members] - points[members].mean(axis=0)
    first = spokes[np.argmax((spokes**2).sum(axis=1))]
    ring = members[np.argsort(np.arctan2(spokes @ np.cross(normal, first), spokes @ first))]
    while len(ring) > 3:
        sides = points[ring] - points[np.roll(ring, 1)]
        turn = np.cross(sides, np.roll(sides, -1, axis=0)) @ normal
        if len(ring) <= MAX_CORNERS and turn.min() > 0:
            break
        ring = np.delete(ring, turn.argmin())
    return ring


def _cube_map(points: np.ndarray, cells: int) -> np.ndarray:
    """The furthest point towards the middle of each cell on a cube's faces, in the order of `support.hull_vertex`."""
    ticks = (np.arange(cells) + 0.5) * 2 / cells - 1
    sides = np.stack(np.meshgrid([-1.0, 1.0], ticks, ticks, indexing="ij"), axis=-1).reshape(-1, 3)
    return np.array([(points @ way).argmax() for axis in range(3) for way in np.roll(sides, axis, axis=1)])


@functools.lru_cache(maxsize=256)
def _hull(vertices: bytes) -> dict[str, np.ndarray]:
    """The tables of one hull. A mesh need not be convex, so only its vertices count."""
    from scipy.spatial import ConvexHull  # only a model with a hull needs SciPy

    points = np.frombuffer(vertices, np.float32).reshape(-1, 3).astype(float)
    noise = 4 * float(np.finfo(np.float32).eps) * max(np.abs(points).max(), 1.0e-9)
    points = _solid(points, noise)
    low, high = points.min(axis=0), points.max(axis=0)
    middle = (low + high) / 2
    hull = ConvexHull(points - middle)
    used, triangles = np.unique(hull.simplices, return_inverse=True)
    points, triangles, planes = points[used] - middle, triangles.reshape(-1, 3), hull.equations

    slack = _COPLANAR * float(np.linalg.norm(high - middle)) + noise / 2
    group = _coplanar_groups(points[triangles], planes, hull.neighbors, slack)
    seeds, face, sizes = np.unique(group, return_inverse=True, return_counts=True)
    outlines = list(triangles[seeds])
    for i in np.flatnonzero(sizes > 1):
        outlines[i] = _outline(points, np.unique(triangles[face == i]), planes[seeds[i], :3])
    counts = np.array([len(outline) for outline in outlines])

    # Neighbour k of a triangle lies opposite its corner k. An edge within one of Qhull's own facets is of no use.
    own, k = np.nonzero((planes[hull.neighbors] != planes[:, None]).any(axis=2))
    other, ends = hull.neighbors[own, k], np.sort([triangles[own, (k + 1) % 3], triangles[own, (k + 2) % 3]], axis=0)
    start, end = np.where(own < other, ends, ends[::-1])
    order = np.lexsort((end, start))
    degree = np.bincount(start, minlength=len(points))
    linked = np.flatnonzero(degree)
    cells = min(int(np.sqrt(len(points) / 6)) + 1, 16)
    return {
        "info": _with_vectors(HullInfo, cells=[cells], cube_map=counts.sum(), centre=middle, half=high - middle),
        "vertices": _with_vectors(
            HullVertex, edge=np.cumsum(degree) - degree, edge_count=degree, point=points + middle
        ),
        "edges": records(HullEdge, end=end[order], left=face[own[order]], right=face[other[order]]),
        "faces": _with_vectors(HullFace, corner=np.cumsum(counts) - counts, count=counts, normal=planes[seeds, :3]),
        "indices": np.concatenate([*outlines, linked[_cube_map(points[linked], cells)]]).astype(np.int32),
    }


def _with_vectors(struct: Any, **columns: Any) -> np.ndarray:
    """As `records`, where some fields are vectors. The first column gives the length."""
    table = np.zeros(len(next(iter(columns.values()))), record_type(struct))
    for name, column in columns.items():
        table[name] = column
    return table


def _joined(hulls: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """The tables of several hulls end to end, with their indices moved along."""
    parts: dict[str, list[np.ndarray]] = {name: [np.zeros(0, kind)] for name, kind in _TABLES.items()}
    start = dict.fromkeys(_TABLES, 0)
    for hull in hulls:
        moved = {name: table.copy() for name, table in hull.items()}
        moved["info"]["cube_map"] += start["indices"]
        moved["vertices"]["edge"] += start["edges"]
        moved["edges"]["end"] += start["vertices"]
        moved["edges"]["left"] += start["faces"]
        moved["edges"]["right"] += start["faces"]
        moved["faces"]["corner"] += start["indices"]
        moved["indices"] += start["vertices"]
        for name, table in moved.items():
            parts[name].append(table)
            start[name] += len(table)
    return {name: np.concatenate(tables, dtype=_TABLES[name]) for name, tables in parts.items()}


@question
def _meshes(model: Model, shapes: tuple[int, ...]) -> tuple[np.ndarray, list[bytes]]:
    """For each shape, which of the distinct sets of vertices it has; and those."""
    by_mesh: dict[int, int] = {}
    by_vertices: dict[bytes, int] = {}
    meshes = [model.shape_source[shape] for shape in shapes]
    for shape, mesh in zip(shapes, meshes, strict=True):
        if id(mesh) not in by_mesh:
            vertices = np.asarray(getattr(mesh, "vertices", ()), np.float32)
            if not (vertices.size and np.isfinite(vertices).all()):
                raise ValueError(f"the mesh of {named(model, 'shape', [shape])} must have vertices, all finite")
            by_mesh[id(mesh)] = by_vertices.setdefault(vertices.tobytes(), len(by_vertices))
    return np.array([by_mesh[id(mesh)] for mesh in meshes], np.int32), list(by_vertices)


def hull_tables(model: Model, shapes: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """`Hulls.of_shape`, which is empty if none of `shapes` is a hull, and the other tables."""
    shapes = np.unique(shapes[host(model, "shape_type", int)[shapes] == GeoType.CONVEX_MESH])
    of_shape = np.full(model.shape_count if shapes.size else 0, -1, np.int32)
    of_shape[shapes], distinct = _meshes(model, tuple(shapes.tolist()))
    return of_shape, _joined([_hull(vertices) for vertices in distinct])
