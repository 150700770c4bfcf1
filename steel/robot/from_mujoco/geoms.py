"""Geoms, and which of them collide."""

import functools
from typing import Any

import mujoco
import numpy as np
from newton import GeoType, Heightfield, Mesh, ModelBuilder, ShapeFrictionMode

from steel.robot.from_mujoco.source import Conversion, compliance, transform
from steel.solver.model import properties
from steel.solver.model.attributes import add_pair, assign

_Geom = mujoco.mjtGeom
_PRIMITIVES = {  # Newton's type, and how many sizes it takes. A plane collides without bounds.
    _Geom.mjGEOM_PLANE: (GeoType.PLANE, 0),
    _Geom.mjGEOM_SPHERE: (GeoType.SPHERE, 1),
    _Geom.mjGEOM_CAPSULE: (GeoType.CAPSULE, 2),
    _Geom.mjGEOM_CYLINDER: (GeoType.CYLINDER, 2),
    _Geom.mjGEOM_ELLIPSOID: (GeoType.ELLIPSOID, 3),
    _Geom.mjGEOM_BOX: (GeoType.BOX, 3),
}
_GAP = 0.01  # how far ahead each shape looks for contacts [m]
_DRAWN_TRIANGLES = 60_000  # of all the meshes that are only there to be seen
_SHOWN_GROUPS = 3  # as in MuJoCo's viewer


def colliding_pairs(c: Conversion) -> np.ndarray:
    """Geom × geom, by MuJoCo's rules."""
    m = c.m
    weld = m.body_weldid[m.geom_bodyid]
    parent = m.body_weldid[m.body_parentid[weld]]
    moves = m.body_dofnum[weld] > 0
    allowed = (m.geom_contype[:, None] & m.geom_conaffinity != 0) & (weld[:, None] != weld) & (moves[:, None] | moves)
    allowed |= allowed.T
    barred = (parent[:, None] == weld) & (weld > 0) & c.on("FILTERPARENT")
    barred |= np.isin((m.geom_bodyid[:, None] << 16) + m.geom_bodyid, m.exclude_signature)
    allowed &= ~(barred | barred.T)
    allowed[m.pair_geom1, m.pair_geom2] = allowed[m.pair_geom2, m.pair_geom1] = True
    return allowed


def _hull(m: Any, mesh: int) -> Mesh:
    """MuJoCo keeps a mesh's convex hull as a graph, whose last part is its triangles."""
    graph = m.mesh_graph[m.mesh_graphadr[mesh] :]
    corners, faces = graph[:2]
    used, triangles = np.unique(graph[2 + 3 * corners + 3 * faces :][: 3 * faces], return_inverse=True)
    return Mesh(m.mesh_vert[m.mesh_vertadr[mesh] + used], triangles, compute_inertia=False)


def _drawing(m: Any, mesh: int, share: float) -> Mesh:
    """With about a `share` of its triangles."""
    vertices = m.mesh_vert[m.mesh_vertadr[mesh] :][: m.mesh_vertnum[mesh]]
    faces = m.mesh_face[m.mesh_faceadr[mesh] :][: m.mesh_facenum[mesh]]
    if len(faces) > (wanted := max(int(share * len(faces)), 300)):
        from fast_simplification import simplify

        vertices, merged = np.unique(vertices, axis=0, return_inverse=True)
        vertices, faces = simplify(vertices, merged.ravel()[faces], target_count=wanted)
    return Mesh(vertices, np.ravel(faces), compute_inertia=False)


def _height_field(m: Any, index: int) -> Heightfield:
    rows, columns, (hx, hy, top, _) = m.hfield_nrow[index], m.hfield_ncol[index], m.hfield_size[index]
    heights = top * m.hfield_data[m.hfield_adr[index] :][: rows * columns].reshape(rows, columns)
    return Heightfield(heights, int(rows), int(columns), hx=float(hx), hy=float(hy))


def add_geoms(c: Conversion) -> None:
    m, allowed = c.m, colliding_pairs(c)
    # A geom that nothing in the file can touch still meets a ground that is added later.
    collides = allowed.any(axis=1) | (m.geom_contype | m.geom_conaffinity != 0)
    rgba = np.where((m.geom_matid >= 0)[:, None], np.vstack([m.mat_rgba, np.ones(4)])[m.geom_matid], m.geom_rgba)
    shown = (m.geom_group < _SHOWN_GROUPS) & (rgba[:, 3] > 0)
    shown |= collides & ~np.isin(m.geom_bodyid, m.geom_bodyid[shown]) & (m.geom_bodyid > 0)
    drawn = m.geom_dataid[shown & (m.geom_type == int(_Geom.mjGEOM_MESH))]
    share = _DRAWN_TRIANGLES / max(m.mesh_facenum[drawn].sum(), 1)
    hull, drawing = (functools.cache(functools.partial(make, m)) for make in (_hull, _drawing))

    for geom in np.flatnonzero(collides | shown).tolist():
        kind, data = _Geom(m.geom_type[geom]), m.geom_dataid[geom]
        solid, visible = bool(collides[geom]), bool(shown[geom])
        add = functools.partial(_add_shape, c, geom, rgba[geom].tolist())
        if kind in _PRIMITIVES:
            shape, count = _PRIMITIVES[kind]
            add(shape, solid, visible, scale=(m.geom_size[geom] * (np.arange(3) < count)).tolist())
        elif kind == _Geom.mjGEOM_HFIELD:
            add(GeoType.HFIELD, solid, visible, src=_height_field(m, data))
        elif kind == _Geom.mjGEOM_MESH:
            if visible:
                add(GeoType.MESH, False, True, src=drawing(data, share))
            if solid:
                add(GeoType.CONVEX_MESH, True, False, src=hull(data))
        else:
            c.leave_out("geoms that are signed distance fields", "geom", geom)
    _add_pairs(c, allowed)


def _add_shape(
    c: Conversion, geom: int, rgba: list[float], shape: GeoType, solid: bool, visible: bool, **form: Any
) -> None:
    m, builder, body = c.m, c.builder, c.m.geom_bodyid[geom]
    index = builder.add_shape(
        body=c.bodies[body],
        type=shape,
        xform=transform(m.geom_pos[geom], m.geom_quat[geom]),
        cfg=_config(m, geom, solid, visible),
        color=tuple(rgba[:3]),
        opacity=rgba[3] or 1.0,
        label=c.name("geom", geom),
        **form,
    )
    if solid:
        c.shapes[geom] = index
        soft = compliance(m.geom_solref[geom], m.geom_solimp[geom], m.body_invweight0[body, 0])
        assign(builder, "shape_compliance", index, soft)
        assign(builder, "shape_priority", index, m.geom_priority[geom])
        if m.geom_adhesion[geom]:
            properties.register(builder)
            builder.custom_attributes["steel:adhesion"].values[index] = float(m.geom_adhesion[geom])
        mu, spin, _ = m.geom_friction[geom].tolist()
        if m.geom_condim[geom] > 3 and mu > 0:
            builder.custom_attributes["steel:min_torsional_patch_radius"].values[index] = spin / mu


def _config(m: Any, geom: int, solid: bool, visible: bool) -> ModelBuilder.ShapeConfig:
    modes = {1: ShapeFrictionMode.NONE, 6: ShapeFrictionMode.SLIDING_ROLLING}  # a patch radius resists the spin
    return ModelBuilder.ShapeConfig(
        density=0.0,
        mu=float(m.geom_friction[geom, 0]),
        mu_rolling=float(m.geom_friction[geom, 2]),
        friction_mode=modes.get(int(m.geom_condim[geom]), ShapeFrictionMode.SLIDING),
        ka=float(m.geom_gap[geom]),
        margin=float(m.geom_margin[geom]),
        gap=max(_GAP, float(m.geom_gap[geom]) * m.geom_adhesion.any()),
        collision_filter_parent=False,
        has_shape_collision=solid,
        has_particle_collision=False,
        is_visible=visible,
    )


def _add_pairs(c: Conversion, allowed: np.ndarray) -> None:
    m, geoms = c.m, np.array(list(c.shapes), int)
    for a, b in geoms[np.argwhere(np.triu(~allowed[np.ix_(geoms, geoms)], 1))]:
        c.builder.add_shape_collision_filter_pair(c.shapes[a], c.shapes[b])
    for i, (a, b) in enumerate(zip(m.pair_geom1, m.pair_geom2, strict=True)):
        if a in c.shapes and b in c.shapes:
            mu, soft = m.pair_friction[i, 0] * (m.pair_dim[i] > 1), compliance(m.pair_solref[i], m.pair_solimp[i], 0)
            add_pair(c.builder, shape0=c.shapes[a], shape1=c.shapes[b], mu=mu, compliance=soft)
