"""Convex shapes for tests, and their contacts from a kernel that does nothing else."""

from types import SimpleNamespace
from typing import NamedTuple

import newton
import numpy as np
import warp as wp
from newton import GeoType
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from steel.solver.arrays import members, upload
from steel.solver.collision.clipping import MAX_CONTACTS, convex_contacts
from steel.solver.collision.support import convex
from steel.solver.cpu_code import module_options
from steel.solver.model.hulls import hull_tables
from steel.solver.model.scene import Hulls
from tests.solver.support import at, floor

wp.set_module_options(module_options(contiguous=False))

CUBE = np.array([[x, y, z] for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)], float)


def mesh_of(points):
    hull = ConvexHull(points)
    corners = points[hull.simplices]
    outward = (np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) * hull.equations[:, :3]).sum(1)
    return newton.Mesh(points, np.where(outward[:, None] > 0, hull.simplices, hull.simplices[:, ::-1]).ravel())


def pebble(seed, count):
    """Points on a unit sphere."""
    points = np.random.default_rng(seed).normal(size=(count, 3))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def prism(sides):
    angle = np.arange(sides) * 2 * np.pi / sides
    return np.array([[np.cos(a), np.sin(a), z] for a in angle for z in (-1, 1)])


class Shape(NamedTuple):
    kind: GeoType
    size: tuple
    at: tuple = (0, 0, 0)
    turn: Rotation = Rotation.identity()
    vertices: np.ndarray | None = None

    @property
    def radius(self):
        """By which a sphere or a capsule is larger than its core."""
        return self.size[0] if self.kind in (GeoType.SPHERE, GeoType.CAPSULE) else 0.0

    def bounds(self):
        if self.vertices is None:
            return np.array(self.at), 1e6 if self.kind == GeoType.PLANE else np.linalg.norm(self.size)
        low, high = self.vertices.min(0) * self.size, self.vertices.max(0) * self.size
        return self.at + self.turn.apply((low + high) / 2), np.linalg.norm(high - low) / 2

    def extent(self, directions):
        """How far the shape reaches along unit vectors, in closed form."""
        d, size = self.turn.inv().apply(directions).reshape(-1, 3), np.array(self.size)
        across, along = size[0] * np.hypot(d[:, 0], d[:, 1]), size[1] * d[:, 2]
        reach = {
            GeoType.SPHERE: lambda: size[0],
            GeoType.CAPSULE: lambda: size[0] + abs(along),
            GeoType.ELLIPSOID: lambda: np.linalg.norm(d * size, axis=1),
            GeoType.CYLINDER: lambda: across + abs(along),
            GeoType.BOX: lambda: abs(d) @ size,
            GeoType.CONE: lambda: np.maximum(along, across - along),
            GeoType.CONVEX_MESH: lambda: (d @ (self.vertices * size).T).max(1),
        }
        return reach[self.kind]() + np.reshape(directions, (-1, 3)) @ self.at


@wp.kernel
def _collide(
    hulls: Hulls,
    kind: wp.array[int],
    hull: wp.array[int],
    rows: wp.array2d[float],
    reach: float,
    distances: wp.array[float],
    points: wp.array[wp.vec3],
    normals: wp.array[wp.vec3],
):
    i = wp.tid()
    p = rows[2 * i]
    q = rows[2 * i + 1]
    a = convex(
        kind[2 * i], hull[2 * i], wp.vec3(p[0], p[1], p[2]), wp.quat(p[3], p[4], p[5], p[6]), wp.vec3(p[7], p[8], p[9])
    )
    b = convex(
        kind[2 * i + 1],
        hull[2 * i + 1],
        wp.vec3(q[0], q[1], q[2]),
        wp.quat(q[3], q[4], q[5], q[6]),
        wp.vec3(q[7], q[8], q[9]),
    )
    between = wp.vec3(q[10] - p[10], q[11] - p[11], q[12] - p[12])
    sizes = wp.vec2(p[13], q[13])
    _count, normal = convex_contacts(
        hulls, a, b, between, sizes, reach, reach, MAX_CONTACTS, distances, points, i * MAX_CONTACTS
    )
    normals[i] = normal


def contacts(pairs, reach=10.0):
    """For each pair of shapes: the distances of its contacts, their midpoints and their normal."""
    shapes = [shape for pair in pairs for shape in pair]
    kinds = np.array([shape.kind for shape in shapes], np.int32)
    model = SimpleNamespace(shape_type=kinds, shape_count=len(shapes), shape_source=shapes)
    of_shape, tables = hull_tables(model, np.arange(len(shapes)))
    hulls = Hulls()
    for name, table in tables.items():
        setattr(hulls, name, upload(table, members(Hulls)[name].dtype, wp.get_device()))
    rows = np.array([np.hstack([s.at, s.turn.as_quat(), s.size, *s.bounds()]) for s in shapes], np.float32)
    slots = len(pairs) * MAX_CONTACTS
    found = [wp.full(slots, np.inf), wp.zeros(slots, dtype=wp.vec3), wp.zeros(len(pairs), dtype=wp.vec3)]
    given = [wp.array(kinds), wp.array(np.resize(of_shape, len(shapes))), wp.array(rows)]
    wp.launch(_collide, len(pairs), [hulls, *given, reach, *found])
    distances, points, normals = (array.numpy().astype(float) for array in found)
    each = zip(pairs, distances.reshape(len(pairs), -1), points.reshape(len(pairs), -1, 3), normals, strict=True)
    return [
        (d[d < np.inf] - a.radius - b.radius, p[d < np.inf] + n * (a.radius - b.radius) / 2, n)
        for (a, b), d, p, n in each
    ]


def heap():
    """One of each solid, falling on each other and on the ground."""
    builder = floor()
    rock = mesh_of(0.1 * pebble(3, 200) + [1, 0, 0])
    solids = [
        ("convex_hull", {"mesh": mesh_of(prism(24)), "scale": (0.3, 0.25, 0.05)}),
        ("cylinder", {"radius": 0.1, "half_height": 0.06}),
        ("convex_hull", {"mesh": rock, "scale": (-1, 1, 0.7), "xform": at(1)}),
        ("cone", {"radius": 0.1, "half_height": 0.07}),
        ("ellipsoid", {"rx": 0.12, "ry": 0.08, "rz": 0.06}),
        ("capsule", {"radius": 0.04, "half_height": 0.04}),
        ("box", {"hx": 0.1, "hy": 0.07, "hz": 0.04}),
        ("sphere", {"radius": 0.06}),
    ]
    for i, (kind, size) in enumerate(solids):
        pose = at(0.13 * (i % 2), 0.01 * i, 0.05 + 0.08 * i, axis=(1, i, 0), angle=0.2 * i)
        getattr(builder, f"add_shape_{kind}")(builder.add_body(xform=pose), **size)
    return builder
