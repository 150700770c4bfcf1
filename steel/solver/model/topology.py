"""A model's structure as the tables that the kernels walk. Array code throughout, for tens of thousands of worlds."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from newton import BodyFlags, GeoType, JointType, Model, ShapeFrictionMode

from steel.solver.arrays import host, is_above, length, records
from steel.solver.collision.clipping import MAX_CONTACTS
from steel.solver.collision.primitives import COVERED
from steel.solver.lanes import EXTENDED, MECHANISMS, TREES
from steel.solver.model.gimbals import find_gimbals
from steel.solver.model.scene import (
    DYNAMIC,
    GIMBAL,
    HAS_ANGULAR_FRICTION,
    HAS_CONVEX_PAIRS,
    HAS_EXTRAS,
    HAS_GIMBALS,
    HAS_ISLANDS,
    HAS_PRESCRIBED_MOTION,
    KINEMATIC,
    OUTER_RING,
    SHARED,
    ClosureInfo,
    LinkInfo,
    PairInfo,
    ShapeInfo,
    WorldInfo,
)
from steel.solver.model.transmissions import transmissions
from steel.solver.model.workspace import AXIS, HINGE, MIMIC, PIN, STRUT, TETHER, VIRTUAL_INERTIA, WELD
from steel.solver.validate import named

MAX_TREE_DOFS = 256
# The most contacts that Newton's pipeline is expected to make for two convex shapes, and where a mesh takes part.
CONVEX_CONTACTS = 5
MESH_CONTACTS = 256
# A world with more pairs of shapes than this gets a broad phase, and searches that cost more to set up.
MANY_PAIRS = 400
# One with more trees than this solves its islands apart.
MANY_TREES = 9

# The kind of each block of a closing joint, and the axis that it is about.
_CLOSURE_BLOCKS = {
    JointType.BALL: ((AXIS, 0), (AXIS, 1), (AXIS, 2), (PIN, 0)),
    JointType.REVOLUTE: ((AXIS, 0), (PIN, 0), (HINGE, 0)),
    JointType.FIXED: ((PIN, 0), (WELD, 0)),
    JointType.DISTANCE: ((TETHER, 0), (STRUT, 0)),  # one that carries its child has these too, and is a free joint
}


@dataclass
class Topology:
    """`worlds`, `links`, `shapes`, `closures` and `pairs` are the records of `scene.Tables`."""

    worlds: np.ndarray
    links: np.ndarray
    shapes: np.ndarray
    closures: np.ndarray
    pairs: np.ndarray
    link_world: np.ndarray
    pair_world: np.ndarray
    support: np.ndarray  # per link: the DOFs from it to its root
    jointless: np.ndarray  # bodies that no joint carries
    transmissions: dict[str, np.ndarray]  # the other records of `scene.Tables`

    @property
    def is_crowded(self) -> bool:
        return bool(self.worlds["pair_count"].max() > MANY_PAIRS)

    def tier(self, armature: np.ndarray | None, rk4: bool) -> int:
        """The least kernel that has every world's stages. `armature` says which DOFs have any, unless it may change."""
        features = np.bitwise_or.reduce(self.worlds["features"])
        if features & (HAS_CONVEX_PAIRS | HAS_EXTRAS | HAS_ANGULAR_FRICTION) or (self.closures["kind"] >= TETHER).any():
            return EXTENDED
        gimbals = self.links[self.links["type"] == GIMBAL]  # one with armature steps as any other joint does
        free = gimbals.size and (armature is None or not armature[gimbals["qd_start"] + gimbals["dof_count"] - 1].all())
        rare = free or self.closures.size or features & (HAS_PRESCRIBED_MOTION | HAS_ISLANDS) or self.is_crowded
        return MECHANISMS if rare or rk4 else TREES

    def tables(self) -> dict[str, np.ndarray]:
        return {
            name: getattr(self, name) for name in ("worlds", "links", "shapes", "closures", "pairs")
        } | self.transmissions

    def awake(self, sleepers: np.ndarray, body_count: int) -> np.ndarray:
        """For each body, from `Memory.sleepers`."""
        awake = np.ones(body_count, bool)
        if len(sleepers):
            place = np.arange(len(self.links)) - self.worlds["link_start"][self.link_world]
            awake[self.links["body"]] = sleepers["island"].reshape(len(self.worlds), -1)[self.link_world, place] == 0
        return awake

    def link_index(self, world: np.ndarray, link: np.ndarray) -> np.ndarray:
        """From a link's index within its world to its row of `links`; -1 stays -1."""
        return np.where(link >= 0, self.worlds["link_start"][world] + link, -1)


def _starts(counts: np.ndarray) -> np.ndarray:
    return np.cumsum(counts) - counts


def _runs(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each of some sorted keys that are not negative, where its equals start and end."""
    counts = np.bincount(keys)
    return _starts(counts)[keys], np.cumsum(counts)[keys]


def _at(values: np.ndarray, index: np.ndarray, otherwise: Any = -1) -> np.ndarray:
    """values[index], with `otherwise` where the index is -1."""
    return np.append(values, otherwise).astype(values.dtype)[index]


def carries_child(model: Model) -> np.ndarray:
    """For each joint, whether it is the one that its child hangs on. Any other closes a loop."""
    joints = np.flatnonzero(host(model, "joint_articulation", int) >= 0)
    child, first = host(model, "joint_child", int), np.full(model.body_count, model.joint_count)
    np.minimum.at(first, child[joints], joints)
    return first[child] == np.arange(model.joint_count)


def _tree_joints(model: Model) -> np.ndarray:
    """For each body, the joint that carries it, or -1."""
    child, joints = host(model, "joint_child", int), np.flatnonzero(carries_child(model))
    carrier = np.full(model.body_count, -1)
    carrier[child[joints]] = joints
    if (stray := np.flatnonzero(carrier[child] < 0)).size:
        raise ValueError(f"{named(model, 'joint', stray)} must be in an articulation: call add_articulation")
    tree = carrier[carrier >= 0]
    parent = host(model, "joint_parent", int)[tree]
    if (stray := tree[(parent >= 0) & (carrier[parent] < 0)]).size:
        raise ValueError(f"the parent of {named(model, 'joint', stray)} hangs on no joint; give it one, or use -1")
    return carrier


def _depths(model: Model, joints: np.ndarray, parent: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each link's depth and root, by pointer jumping."""
    depth = (parent >= 0).astype(int)
    root = np.where(parent >= 0, parent, np.arange(len(parent)))
    for _ in range(len(parent).bit_length()):
        if (parent[root] < 0).all():
            break
        depth, root = depth + depth[root], root[root]
    if (circular := parent[root] >= 0).any():
        raise ValueError(f"{named(model, 'joint', joints[circular])} form a loop with no root")
    return depth, root


def _links(model: Model, carrier: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The link records in the kernels' order, and each one's world and support."""
    body = np.flatnonzero(carrier >= 0)
    joint = carrier[body]
    link_of_body = np.full(model.body_count, -1)
    link_of_body[body] = np.arange(len(body))
    parent = _at(link_of_body, host(model, "joint_parent", int)[joint])
    depth, root = _depths(model, joint, parent)
    sliding, turning = host(model, "joint_dof_dim", int).reshape(-1, 2)[joint].T
    dofs = sliding + turning
    if (large := np.bincount(root, dofs, len(root)) > MAX_TREE_DOFS).any():
        raise ValueError(f"the tree of {named(model, 'joint', joint[large])} has more than {MAX_TREE_DOFS} DOFs")
    children = np.bincount(parent[parent >= 0], minlength=len(body))
    home = host(model, "body_world", int)[body]
    kinematic = host(model, "body_flags", int)[body] & int(BodyFlags.KINEMATIC) != 0
    shared = kinematic & (home < 0) & (parent < 0) & (children == 0) & (model.world_count > 1)

    # A shared link appears once more in each further world, at the same place.
    extra = np.tile(np.flatnonzero(shared), model.world_count - 1)
    source = np.concatenate([np.arange(len(body)), extra])
    world = np.concatenate([np.maximum(home[root], 0), np.arange(1, model.world_count).repeat(shared.sum())])
    role = np.concatenate([np.where(kinematic, KINEMATIC, DYNAMIC), np.full(len(extra), SHARED)])
    parent, depth = parent[source], depth[source]

    rank, support = np.zeros(len(source), int), dofs[source]
    by_depth = np.argsort(depth, kind="stable")
    for level in np.split(by_depth, np.cumsum(np.bincount(depth))[:-1]):
        ordered = level[np.lexsort((joint[source[level]], ~shared[source[level]], _at(rank, parent[level])))]
        rank[ordered] = np.arange(len(level))
        support[level] += _at(support, parent[level], 0)
    order = np.lexsort((rank, depth, world))
    source, world, depth, role = source[order], world[order], depth[order], role[order]
    first, place = _runs(world)[0], np.empty_like(order)
    place[order] = np.arange(len(order))
    parent = _at(place, parent[order])
    first_child = np.zeros(len(order), int)
    child = np.flatnonzero((parent >= 0) & (np.diff(parent, prepend=-1) != 0))  # siblings are side by side
    first_child[parent[child]] = child - first[child]

    joint, kind = joint[source], host(model, "joint_type", int)[joint[source]]
    kind[kind == JointType.DISTANCE] = JointType.FREE
    dofs = dofs[source]
    coords = dofs + np.isin(kind, (JointType.BALL, JointType.FREE))
    outer, inner = find_gimbals(model, joint, parent, children[source])
    kind[outer], kind[inner] = OUTER_RING, GIMBAL
    level_start, level_end = _runs(world * (depth.max(initial=0) + 1) + depth)
    last_gravity = length(model, "gravity") - 1 if model.world_count > 1 else 0
    links = records(
        LinkInfo,
        body=body[source],
        joint=joint,
        q_start=host(model, "joint_q_start", int)[joint],
        qd_start=host(model, "joint_qd_start", int)[joint],
        gravity=np.where(home[source] >= 0, home[source], last_gravity),
        parent=np.where(parent >= 0, parent - first, -1),
        first_child=first_child,
        level_start=level_start - first,
        level_end=level_end - first,
        dof=_starts(dofs) - _starts(dofs)[first],
        coord=_starts(coords) - _starts(coords)[first],
        type=kind,
        child_count=children[source],
        dof_count=dofs,
        linear_count=sliding[source],
        role=role,
    )
    return links, world, support[order]


def _closures(model: Model, carrier: np.ndarray, bodies: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The closure records by world, and each one's world."""
    child, parent, kind = (host(model, f"joint_{name}", int) for name in ("child", "parent", "type"))
    loops = np.flatnonzero(carrier[child] != np.arange(len(child)))
    if (odd := loops[~np.isin(kind[loops], list(_CLOSURE_BLOCKS))]).size:
        raise NotImplementedError(
            f"a loop closes with a ball, revolute, fixed or distance joint, unlike {named(model, 'joint', odd)}"
        )
    # Columns: joint, kind, side a's body, axis.
    parts = [np.zeros((0, 4), int)]
    for joint_type, blocks in _CLOSURE_BLOCKS.items():
        joints = (
            np.flatnonzero(kind == joint_type) if joint_type == JointType.DISTANCE else loops[kind[loops] == joint_type]
        )
        for block, axis in blocks if joints.size else ():
            parts.append(np.column_stack(np.broadcast_arrays(joints, block, parent[joints], axis)))
    leader = host(model, "joint_mimic_joint", int)
    dofs = host(model, "joint_dof_dim", int).reshape(-1, 2).sum(1)
    followers = np.flatnonzero(leader >= 0)
    if (odd := followers[np.isin(followers, loops) | np.isin(leader[followers], loops)]).size:
        raise NotImplementedError(
            f"{named(model, 'joint', odd)} cannot mimic: a joint that closes a loop has no coordinate"
        )
    for axis in range(dofs[followers].max(initial=0)):
        joints = followers[dofs[followers] > axis]
        for block in (VIRTUAL_INERTIA, MIMIC):
            parts.append(np.column_stack(np.broadcast_arrays(joints, block, child[leader[joints]], axis)))

    table = np.concatenate(parts)
    world = np.maximum(bodies["world"][child[table[:, 0]]], 0)
    order = np.lexsort((table[:, 3], table[:, 1], table[:, 0], world))
    (joint, block, body_a, axis), world = table[order].T, world[order]
    other = _at(bodies["world"], body_a)
    if (odd := joint[(other >= 0) & (other != world)]).size:
        raise NotImplementedError(f"{named(model, 'joint', np.unique(odd))} would tie two worlds together")
    closures = records(
        ClosureInfo,
        kind=block,
        joint=joint,
        qd_start=host(model, "joint_qd_start", int)[joint] + axis,
        body_a=body_a,
        link_a=_at(bodies["link"], body_a),
        link_b=bodies["link"][child[joint]],
        dof_a=_at(bodies["dof"], body_a) + axis,
        dof_b=bodies["dof"][child[joint]] + axis,
    )
    return closures, world


def _pairs(model: Model, shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of shapes that may touch, by world, and each one's world."""
    a, b = host(model, "shape_contact_pairs", int).reshape(-1, 2).T
    types = host(model, "shape_type", int)
    a, b = np.minimum(a, b), np.maximum(a, b)
    world = np.maximum(shapes["world"][a], shapes["world"][b])
    order = np.lexsort((a * len(shapes) + b, world))
    order = order[world[order] >= 0]
    a, b, world = a[order], b[order], world[order]
    a, b = np.where(types[a] > types[b], (b, a), (a, b))

    most = np.full((max(GeoType) + 1,) * 2, CONVEX_CONTACTS)
    for rough in (GeoType.MESH, GeoType.HFIELD):
        most[rough, :] = most[:, rough] = MESH_CONTACTS
    for covered, count in COVERED.items():
        most[covered] = count
    most[GeoType.CAPSULE, GeoType.BOX] = CONVEX_CONTACTS  # the pipeline treats it as any two convex shapes
    counts = most[types[a], types[b]]
    return records(PairInfo, shape0=a, shape1=b, slot=_starts(counts), slot_count=counts, convex=0), world


def use_own_collision(model: Model, tree: Topology) -> None:
    """Mark the pairs that have no closed form, and give them the slots that the kernel's own collision fills."""
    types, pairs = host(model, "shape_type", int), tree.pairs
    barrel = (types == GeoType.CYLINDER) & is_above(model, "shape_scale").reshape(-1, 3)[:, 2]
    a, b = pairs["shape0"], pairs["shape1"]
    closed = np.zeros((max(GeoType) + 1,) * 2, bool)
    closed[tuple(np.array(list(COVERED)).T)] = True
    convex = ~closed[types[a], types[b]] | barrel[a] | barrel[b]
    most = np.full(max(GeoType) + 1, MAX_CONTACTS)
    most[[GeoType.SPHERE, GeoType.ELLIPSOID, GeoType.CAPSULE]] = 1, 1, 3  # a capsule's two ends, and its nearest point
    pairs["convex"] = convex
    pairs["slot_count"][convex] = np.minimum(most[types[a]], most[types[b]])[convex]
    pairs["slot"] = _starts(pairs["slot_count"])
    tree.worlds["features"][tree.pair_world[convex]] |= HAS_CONVEX_PAIRS


def topology(model: Model) -> Topology:
    carrier = _tree_joints(model)
    links, link_world, support = _links(model, carrier)
    count = model.world_count
    link_count = np.bincount(link_world, minlength=count)

    own = links["role"] != SHARED
    bodies = {name: np.full(model.body_count, -1) for name in ("link", "world", "dof")}
    bodies["link"][links["body"][own]] = (np.arange(len(links)) - _starts(link_count)[link_world])[own]
    bodies["dof"][links["body"][own]] = links["dof"][own]
    bodies["world"][links["body"][own]] = link_world[own]
    bodies["world"][links["body"][~own]] = -1

    body = host(model, "shape_body", int)
    shapes = records(ShapeInfo, body=body, link=_at(bodies["link"], body), world=_at(bodies["world"], body))
    closures, closure_world = _closures(model, carrier, bodies)
    pairs, pair_world = _pairs(model, shapes)
    closure_count, pair_count = (np.bincount(world, minlength=count) for world in (closure_world, pair_world))
    quaternions = np.isin(links["type"], (JointType.BALL, JointType.FREE))
    jointless = np.flatnonzero(carrier < 0)
    gimbals = np.bincount(link_world, links["type"] == GIMBAL, count) > 0
    prescribed = (np.bincount(link_world, links["role"] != DYNAMIC, count) > 0) | (jointless.size > 0)
    islands = np.bincount(link_world, (links["parent"] < 0) & (links["role"] == DYNAMIC), count) > MANY_TREES
    extras = HAS_EXTRAS * (length(model, "body_gravcomp") > 0)
    angular = HAS_ANGULAR_FRICTION * (host(model, "shape_material_friction_mode") > ShapeFrictionMode.SLIDING).any()
    tables, columns = transmissions(model, links, link_world, bodies, shapes)
    worlds = records(
        WorldInfo,
        link_start=_starts(link_count),
        link_count=link_count,
        dof_count=np.bincount(link_world, links["dof_count"], count),
        coord_count=np.bincount(link_world, links["dof_count"] + quaternions, count),
        closure_start=_starts(closure_count),
        closure_count=closure_count,
        pair_start=_starts(pair_count),
        pair_count=pair_count,
        features=HAS_GIMBALS * gimbals + HAS_PRESCRIBED_MOTION * prescribed + HAS_ISLANDS * islands + extras + angular,
        **columns,
    )
    return Topology(worlds, links, shapes, closures, pairs, link_world, pair_world, support, jointless, tables)
