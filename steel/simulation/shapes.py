"""A model's visible shapes as plain data, for replay files and the 3D view."""

from typing import Any

import numpy as np
from newton import GeoType, Mesh, Model, ShapeFlags

from steel.solver.arrays import host

MESHES = (GeoType.MESH, GeoType.CONVEX_MESH)
PRIMITIVES = (
    GeoType.PLANE,
    GeoType.SPHERE,
    GeoType.CAPSULE,
    GeoType.ELLIPSOID,
    GeoType.CYLINDER,
    GeoType.BOX,
    GeoType.CONE,
)


def visible_shapes(model: Model) -> dict[int, dict[str, Any]]:
    """Each shape by its index: body `b`, type `t`, scale `s`, local transform `x`, and a mesh's flat `v` and `i`.

    A heightfield is given as a mesh.
    """
    body, kind, flags = (host(model, f"shape_{name}", int) for name in ("body", "type", "flags"))
    scale, place = host(model, "shape_scale"), host(model, "shape_transform")
    shapes = {}
    for index in map(int, np.flatnonzero(flags & int(ShapeFlags.VISIBLE))):
        shape = {"b": int(body[index]), "t": int(kind[index]), "s": scale[index].tolist(), "x": place[index].tolist()}
        source = model.shape_source[index]
        if shape["t"] == GeoType.HFIELD:
            source, shape["t"] = _terrain(source), int(GeoType.MESH)
        if shape["t"] in MESHES:
            shape |= {"v": np.ravel(source.vertices).astype(np.float32), "i": np.ravel(source.indices)}
        if shape["t"] in MESHES + PRIMITIVES:
            shapes[index] = shape
    return shapes


def _terrain(field: Any) -> Mesh:
    heights = field.min_z + field.data * (field.max_z - field.min_z)
    return Mesh.create_heightfield(heights.T, 2 * field.hx, 2 * field.hy, ground_z=field.min_z, compute_inertia=False)
