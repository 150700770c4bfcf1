"""How many rows a world has room for, and where its workspace lies."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import warp as wp
from newton import GeoType, JointType, Model

from steel.solver.arrays import host, is_above, length, properties_in_use, records
from steel.solver.constraints.held import HELD
from steel.solver.jobs import JOB_WORDS
from steel.solver.lanes import BLOCKS, EXTENDED, SHARED_WORDS, THREADS, WIDE_THREADS
from steel.solver.model.properties import BREAKING_LOADS, PROPERTIES, SPEED_CAPS
from steel.solver.model.scene import (
    HAS_ANGULAR_FRICTION,
    HAS_EXTRAS,
    HAS_ISLANDS,
    Anchor,
    Island,
    Node,
    Reaction,
    Settings,
    Sleeper,
    Visit,
)
from steel.solver.model.topology import Topology
from steel.solver.model.workspace import (
    CAP_ROWS,
    HINGE,
    PIN,
    TENDON_ROWS,
    Block,
    Coord,
    Dof,
    Entry,
    Link,
    Subtree,
    padded,
    words,
)
from steel.solver.options import FIELDS, Options, encode

# How many touching contacts a shape of a robot is given room for.
_CONTACTS_A_SHAPE = {GeoType.SPHERE: 3, GeoType.CAPSULE: 3, GeoType.MESH: 64}
_CONTACTS_OTHERWISE = 16
_CANDIDATES_A_SHAPE = 512
# And a shape of a free body: the least and the most. A cube in a wall of cubes has about 12, and in a block 40.
_FREE_CONTACTS_A_SHAPE = 24, 64
_FREE_CONTACTS = 171  # a world has room for these in any case
_BYTES_A_CONTACT = 400
_SPARE_BYTES = 1 << 28
# Wide rows get a pool if the entries then take less than this share of their memory. Without one they are read sooner.
_POOLED_SHARE = 0.75
# Worlds that are too large for shared memory get a multiprocessor each, if they need not take more turns than this.
_WIDE_ROUNDS = 2
# The options and attributes that only an extended kernel has the stages for. "sensors" asks for `Memory.reactions`.
NEEDS_EXTENDED = frozenset(
    {"contact_regularization", "contact_compliance", "enable_sleeping", "controllers", "sensors", *PROPERTIES}
    - {"min_torsional_patch_radius"}
)
_NEEDS_REACTIONS = frozenset({"sensors", "joint_friction_load_coefficient", *BREAKING_LOADS})
# The parts of `scene.Memory` that no step inherits from the one before, and those that grow with a world's contacts.
SCRATCH = ("workspace", "candidates", "candidate_count", "inertias", "nodes", "visits", "islands")
GROWING = ("anchors", "dormant")
# The targets on which a world's room, or the tier of its kernel, depends.
NEEDS_ROOM = frozenset(
    {"joint_armature", "integrator", "collide", "drive_mode", "articulation_constraint_max"}
    | {"enable_joint_friction", "enable_joint_limits", "enable_joint_velocity_limits"}
    | NEEDS_EXTENDED
)


@dataclass(frozen=True)
class Capacity:
    """The needs of the busiest world."""

    links: int
    spare_links: int
    dofs: int
    coords: int
    actuators: int
    reactions: int
    islands: bool
    sleep: bool
    rows: int
    free_rows: int
    blocks: int
    usual_blocks: int  # as many as a step is likely to have: these deserve fast memory
    can_rest: bool
    support: int  # the entries in a block
    pool: int  # and those for wider rows: see `constraints/pool.py`
    candidates: int
    anchors: int
    tier: int  # of the least kernel that has all the stages
    blocks_a_contact: int
    capped: str  # the option by which the user has fixed the rows, if any
    grows: bool  # none has, and there could be more contacts than there is room for

    def grown(self, rows: int, candidates: int, entries: int) -> "Capacity":
        """With room for half as much again as a world has asked for."""
        rows = (rows + rows // 2) * self.grows
        anchors = max(self.anchors, -(-rows // 3))
        return replace(
            self,
            free_rows=max(self.free_rows, rows - self.rows),
            blocks=self.blocks + self.blocks_a_contact * (anchors - self.anchors),
            anchors=anchors,
            pool=max(self.pool, entries + entries // 2),
            candidates=max(self.candidates, candidates + candidates // 2),
        )

    def advice(self, wanted: int, limit: int) -> str:
        """For a world that has asked for so many rows, with `limit` as its `articulation_constraint_max`."""
        free = self.capped == "free_body_constraint_max" or not (self.capped or limit)
        name, other = ("free_body", limit) if free else ("articulation", self.free_rows)
        value = max(wanted + wanted // 2, limit + self.free_rows + 3) - other
        return f"One step needed {wanted} rows: set {name}_constraint_max={value}."


def _affordable(least: int, most: int, bytes_each: int) -> int:
    """The most, unless the model is so large that this would take much memory."""
    return int(np.clip(_SPARE_BYTES // max(bytes_each, 1), least, most))


def _contact_room(model: Model, tree: Topology, options: Options) -> tuple[np.ndarray, ...]:
    """Per world: room for the contacts of articulated bodies, of free ones and of candidates; and the most possible.

    Last, the contacts that articulated bodies are likely to have by the count of their own shapes alone.
    """
    count, shapes, pairs = len(tree.worlds), tree.shapes, tree.pairs
    both = np.stack([pairs["shape0"], pairs["shape1"]])
    single = (tree.links["type"] == JointType.FREE) & (tree.links["child_count"] == 0) & (tree.links["parent"] < 0)
    jointed = ~np.append(single, True)[tree.link_index(np.maximum(shapes["world"], 0), shapes["link"])]
    dense = jointed[both].any(axis=0)
    possible = [np.bincount(tree.pair_world, pairs["slot_count"] * mask, count) for mask in (dense, ~dense)]

    by_type = np.full(max(GeoType) + 1, _CONTACTS_OTHERWISE)
    by_type[list(_CONTACTS_A_SHAPE)] = list(_CONTACTS_A_SHAPE.values())
    types = host(model, "shape_type", int)
    touching = (np.bincount(both.ravel(), minlength=len(shapes)) > 0) & (shapes["world"] >= 0)
    rough = both[:, np.isin(types, (GeoType.MESH, GeoType.HFIELD))[both].any(axis=0)]
    each = by_type[types]
    each[rough] = np.maximum(each[rough], _CONTACTS_OTHERWISE)
    likely = np.bincount(shapes["world"][touching], each[touching], count)
    listed = _CANDIDATES_A_SHAPE * np.bincount(shapes["world"][touching], minlength=count)
    loose = touching & ~jointed
    most = _affordable(*_FREE_CONTACTS_A_SHAPE, int(loose.sum()) * _BYTES_A_CONTACT)
    spare = np.where(types == GeoType.SPHERE, most // 3, most)  # one contact a neighbour
    ample = np.bincount(shapes["world"][loose], np.maximum(each, spare)[loose], count).clip(min=_FREE_CONTACTS)
    free = np.minimum(possible[1], ample) if options.free_body_constraint_max is None else possible[1]
    most_possible = possible[0] + possible[1]
    own = np.bincount(shapes["world"][touching & jointed], each[touching & jointed], count)
    return np.minimum(possible[0], likely), free, np.minimum(most_possible, listed), most_possible, own


def _can_rest(tree: Topology) -> bool:
    """Whether a tree has anything to lie on. One that can touch only itself seldom does."""
    link, roots = tree.shapes["link"], np.count_nonzero(tree.links["parent"] < 0)
    return bool(
        roots > len(tree.worlds) or (np.minimum(link[tree.pairs["shape0"]], link[tree.pairs["shape1"]]) < 0).any()
    )


def _widths(tree: Topology, world: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The most entries that a row between two links can take."""
    support = np.append(tree.support, 0)
    both = support[tree.link_index(world, a)] + support[tree.link_index(world, b)]
    return padded.func(np.minimum(both, tree.worlds["dof_count"][world]))


def _entry_room(tree: Topology, joint_rows: np.ndarray, contacts: np.ndarray, blocks_a_contact: int) -> tuple[int, int]:
    """The entries of the widest row, and of a pool for those that are too wide to be held in registers.

    A world has so many `joint_rows`, and its articulated bodies are likely to have so many `contacts`.
    """
    worlds, count, link = tree.worlds, len(tree.worlds), tree.shapes["link"]
    closure_world = np.arange(count).repeat(worlds["closure_count"])
    of_pairs = _widths(tree, tree.pair_world, link[tree.pairs["shape0"]], link[tree.pairs["shape1"]])
    of_closures = _widths(tree, closure_world, tree.closures["link_a"], tree.closures["link_b"])
    of_tendons = padded.func(worlds["dof_count"]) * (worlds["tendon_count"] > 0)
    of_joints, of_contacts = padded.func(tree.support.max(initial=0)), of_pairs.max(initial=0)
    widest = int(max(of_joints, of_contacts, of_closures.max(initial=0), of_tendons.max()))
    if widest <= HELD:
        return widest, 0
    possible = np.bincount(tree.pair_world, tree.pairs["slot_count"] * of_pairs * (of_pairs > HELD), count)
    pool = blocks_a_contact * np.minimum(possible, 2 * contacts * of_contacts) + joint_rows * of_joints
    pool = pool + np.bincount(closure_world, of_closures, count) + TENDON_ROWS * worlds["tendon_count"] * of_tendons
    return widest, int(pool.max())


def capacity(model: Model, tree: Topology, options: Options, varied: Collection[str] = ()) -> Capacity:
    """Leave room for every row that the options allow, whatever the gains now are.

    A `varied` option may be on, and a varied attribute may have any value. "pull" among them leaves room for a pull.
    """

    def on(name: str) -> bool:
        return name in varied or encode(name, getattr(options, name)) != 0

    used = {*varied, *properties_in_use(model), *(name for name in NEEDS_EXTENDED & FIELDS.keys() if on(name))}
    armature = None if "joint_armature" in varied else is_above(model, "joint_armature")
    tier = tree.tier(armature, rk4="integrator" in varied or options.integrator == "rk4")
    count, links, kinds = len(tree.worlds), tree.links, tree.closures["kind"]
    actuated = np.bincount(tree.link_world, links["dof_count"] * (links["type"] != JointType.FREE), count)
    always = actuated * (on("drive_mode") + on("enable_joint_friction"))
    joint_rows = always + actuated * (2 * on("enable_joint_limits") + 2 * on("enable_joint_velocity_limits"))
    joint_rows = joint_rows + TENDON_ROWS * tree.worlds["tendon_count"]
    joint_rows = joint_rows + CAP_ROWS * len(used.intersection(SPEED_CAPS)) * tree.worlds["link_count"]
    closures = tree.worlds["closure_count"]
    closure_rows = np.bincount(np.arange(count).repeat(closures), 3 - (kinds == HINGE) - 2 * (kinds < PIN), count)
    dense, free, candidates, possible, articulated = _contact_room(model, tree, options)
    angular = (tree.worlds["features"] & HAS_ANGULAR_FRICTION).any()
    torsion = 3 if angular else int(length(model, "min_torsional_patch_radius") > 0)

    rows = int((joint_rows + closure_rows + (3 + torsion) * dense).max())
    if options.articulation_constraint_max is not None:
        rows = int(options.articulation_constraint_max)
    free_rows = (3 + torsion) * int(free.max())
    if options.free_body_constraint_max is not None:
        free_rows = min(int(options.free_body_constraint_max), free_rows)
    anchors = min(int(candidates.max()), (rows + free_rows) // 3)
    pull_rows = 3 * ("pull" in varied)
    single = np.bincount(tree.link_world, (links["type"] == JointType.FREE) & (links["child_count"] == 0), count)
    usual = always + closures + np.minimum(dense, tree.worlds["link_count"] * 0.7) + np.minimum(free, 4 * single)
    blocks = min(rows + free_rows, int((joint_rows + closures).max()) + (1 + bool(torsion)) * anchors)
    capped = "free_body_constraint_max" * (free_rows == options.free_body_constraint_max)
    if options.articulation_constraint_max is not None or "articulation_constraint_max" in varied:
        capped = capped or "articulation_constraint_max"
    support, pool = _entry_room(tree, joint_rows + pull_rows, articulated, 1 + bool(torsion))
    if capped or blocks * HELD + pool > _POOLED_SHARE * blocks * support:
        pool = 0
    return Capacity(
        links=int(tree.worlds["link_count"].max()),
        spare_links=int(tree.worlds["link_count"][tree.worlds["features"] & HAS_EXTRAS != 0].max(initial=0)),
        dofs=int(tree.worlds["dof_count"].max()),
        coords=int(tree.worlds["coord_count"].max()),
        actuators=int(tree.worlds["actuator_count"].max()),
        reactions=-(-model.joint_count // count) if used & _NEEDS_REACTIONS else 0,
        islands="enable_sleeping" in used or bool((tree.worlds["features"] & HAS_ISLANDS).any()),
        sleep="enable_sleeping" in used,
        rows=rows,
        free_rows=free_rows,
        blocks=blocks + pull_rows,
        usual_blocks=min(blocks, int(usual.max())),
        can_rest=_can_rest(tree),
        support=HELD if pool else support,
        pool=pool,
        candidates=int(candidates.max()),
        anchors=anchors,
        tier=EXTENDED if used & NEEDS_EXTENDED or pool else tier,
        blocks_a_contact=1 + bool(torsion),
        capped=capped,
        grows=not capped and bool(pool or (dense + free < possible).any() or anchors < possible.max()),
    )


def _aligned(count: int) -> int:
    return -(-count // 4) * 4


def _shared_words(worlds: int) -> int:
    """A world's part of a block's shared memory: an odd multiple of four, so that worlds start in different banks."""
    return (SHARED_WORDS // worlds - 4) // 8 * 8 + 4


def _worlds_per_block(least: int, wanted: int, per_processor: float) -> int:
    """How many worlds share a CUDA block and its memory, or 0 if not even one has its `least` words there.

    Few worlds spread out, and have many lanes and their `wanted` words. Many crowd in, so that all run at once.
    """
    fitting = [worlds for worlds in (1, 2, 4, 8, 16, 32) if least <= _shared_words(worlds)]
    for worlds in fitting:
        roomy = worlds < 32 and wanted <= _shared_words(2 * worlds)
        if (worlds >= max(THREADS // 32, per_processor)) if roomy else (BLOCKS * worlds >= per_processor):
            return worlds
    return max(fitting, default=0)


def layout(room: Capacity, world_count: int, processors: int) -> dict[str, int]:
    """The fields of `scene.Layout` for a GPU's multiprocessors, or for a CPU if there are 0."""
    scratch_offset = room.dofs * words(Dof)
    coord_words = _aligned((room.coords + 1) * words(Coord))  # see `constraints/turns.py`
    link_words = room.links * words(Link)
    block_words = (words(Block) + room.support * words(Entry)) | 4  # so that neighbouring lanes use other banks

    pool_words = (room.pool + bool(room.pool)) * words(Entry)

    def size(blocks: int) -> int:
        scratch = _aligned(max(room.links * words(Subtree), blocks * block_words, 1))
        return scratch_offset + scratch + coord_words + link_words

    def cut(total: int) -> dict[str, int]:
        coord_offset = total - link_words - coord_words
        return {
            "coord_offset": coord_offset,
            "link_offset": total - link_words,
            "near_blocks": min(room.blocks, (coord_offset - scratch_offset) // block_words),
        }

    whole = size(room.blocks) + pool_words
    fields = cut(whole) | {
        "first_world": 0,
        "world_count": world_count,
        "threads": 1,
        "worlds_per_block": 1,
        "lanes": 1,
        "shared_words": 0,
        "global_words": 0,
        "scratch_offset": scratch_offset,
        "block_words": block_words,
        "block_max": room.blocks,
        "support_max": room.support,
        "pool_offset": whole - link_words - coord_words - pool_words,
        "pool_max": room.pool,
        "free_row_max": room.free_rows,
        "candidate_max": room.candidates,
        "anchor_max": room.anchors,
        "coord_max": room.coords,
        "link_max": room.links,
        "actuator_max": room.actuators,
        "has_islands": int(room.islands),
        "has_sleep": int(room.sleep),
        "reaction_max": room.reactions,
        "spare_links": room.spare_links,
    }
    if processors:  # a world gives up lanes only if it is left with a block to spare
        sharing = _worlds_per_block(size(0), size(min(room.usual_blocks + 1, room.blocks)), world_count / processors)
        if sharing == 1 and room.can_rest and size(room.usual_blocks) > _shared_words(1):
            sharing = 0  # most rows would spill, and are read faster if the cache has the room of the shared memory
        threads = THREADS if sharing else WIDE_THREADS
        worlds = sharing or (1 if world_count <= _WIDE_ROUNDS * processors else threads // 32)
        lanes = min(threads // worlds, threads if room.islands and not sharing else 32)
        fields |= {"threads": threads, "worlds_per_block": worlds, "lanes": lanes, "global_words": whole}
        if sharing:
            fields |= cut(_shared_words(worlds)) | {"shared_words": _shared_words(worlds)}
            spilled = (room.blocks - fields["near_blocks"]) * block_words
            fields |= {"pool_offset": spilled, "global_words": spilled + pool_words}
    if workspace_words(fields) >= 2**31 or world_count * max(room.anchors * words(Anchor), room.candidates) >= 2**30:
        raise ValueError(
            f"{world_count} worlds with room for {room.rows + room.free_rows} rows each are too many for one solver"
        )
    return fields


def workspace_words(fields: dict[str, int]) -> int:
    """Each world's part on a GPU. On a CPU, the worlds of a launch take turns on one, which ends with a `Job`."""
    if fields["threads"] > 1:
        spilled = fields["world_count"] * fields["global_words"]
        return spilled + HELD * words(Entry) if spilled else 1  # a lane may read so far past its block
    return fields["link_offset"] + fields["link_max"] * words(Link) + JOB_WORDS


def launch_size(fields: dict[str, int], worlds: int) -> int:
    return -(-worlds // fields["worlds_per_block"]) * fields["threads"]


def memory_shapes(fields: dict[str, int]) -> dict[str, tuple[int, type]]:
    """The length and the type of each array of `scene.Memory`."""
    count = fields["world_count"]
    apart, asleep = count * fields["has_islands"], count * fields["has_sleep"]
    return {
        "workspace": (workspace_words(fields), wp.float32),
        "candidates": (count * fields["candidate_max"], wp.int32),
        "candidate_count": (count, wp.int32),
        "anchors": (count * fields["anchor_max"], Anchor),
        "anchor_count": (count, wp.int32),
        "remainders": (count * fields["coord_max"], wp.vec3),
        "actuator_forces": (count * fields["actuator_max"], wp.vec2),
        "inertias": (count * fields["spare_links"] * words(Subtree), wp.float32),
        "reactions": (count * fields["reaction_max"], Reaction),
        "nodes": (apart * fields["link_max"], Node),
        "visits": (apart * fields["block_max"], Visit),
        "islands": (apart * fields["link_max"], Island),
        "sleepers": (asleep * fields["link_max"], Sleeper),
        "dormant": (asleep * fields["anchor_max"], Anchor),
        "dormant_count": (asleep, wp.int32),
        "overflow": (count + 1, wp.bool),
        "demand": (4, wp.int32),
        "singular": (count, wp.int32),
    }


def resized(saved: np.ndarray, length: int, worlds: int) -> np.ndarray:
    """One of the arrays of `scene.Memory`, with another amount of room for each world."""
    array = np.zeros((worlds, length // worlds), saved.dtype)
    room = min(length, len(saved)) // worlds
    array[:, :room] = saved.reshape(worlds, len(saved) // worlds)[:, :room]
    return array.ravel()


def settings(options: Options, room: Capacity, world_count: int, dt: float = 0.0, collide: bool = True) -> np.ndarray:
    values = {name: encode(name, getattr(options, name)) for name in FIELDS}
    values |= {"articulation_constraint_max": room.rows, "collide": collide}
    return records(Settings, dt=np.full(world_count, dt), **values)
