"""A world's working memory for one launch.

Every vector is in world axes. A link's twists, wrenches and inertias are taken about its own centre of mass, which
keeps float32 accurate for a fingertip a metre from the base. Six-vectors are linear first, as in Newton.

CUDA reads a struct four words at a time if its size is a multiple of four (`compile.py`). Hence the order of the
fields. Every word counts: these sizes fit eight quadrupeds into a block's shared memory.
"""

import ctypes

import warp as wp
from newton import JointType

from steel.solver.lanes import extended, mechanisms, offset_address, on_cuda, shared_memory, stage
from steel.solver.model.scene import (
    ASLEEP,
    HAS_ANGULAR_FRICTION,
    HAS_EXTRAS,
    HAS_GIMBALS,
    HAS_ISLANDS,
    HAS_PRESCRIBED_MOTION,
    SHARED,
    LinkInfo,
    Node,
    Scene,
    Sleeper,
    Visit,
    WorldInfo,
)
from steel.solver.teams import One, Team, barrier, broadcast, sum_lanes, team_of


@wp.struct
class Link:
    info: LinkInfo
    pose: wp.transform
    com: wp.vec3
    twist: wp.spatial_vector
    bias: wp.spatial_vector  # the acceleration that it has when no joint accelerates
    change: wp.spatial_vector  # of the twist, over this step


@wp.struct
class Dof:
    link: int
    index: int  # in Newton's arrays
    qd: float
    change: float  # of qd, over this step
    motion: wp.spatial_vector  # S: the link's twist at unit speed
    reaction: wp.spatial_vector  # Iᴬ S / √D
    inertia: float  # armature and implicit terms, added to the pivot D
    root: float  # 1 / √D; 0 for a kinematic DOF
    u: float  # the step's impulse, in the coordinates in which the mass matrix is the identity
    u_before: float  # after the iteration before the last
    torque: float  # the drive's
    qd_start: float  # the stable integrator
    qd_sum: float
    qd_error: float


@wp.struct
class Coord:
    q: float
    start: float  # the stable integrator
    sum: float


@wp.struct
class Subtree:
    """An `articulated.Articulated` as it is kept. Of a symmetric matrix that is xx, yy, zz, xy, xz and yz."""

    mass: wp.spatial_vector
    spin: wp.spatial_vector
    coupling: wp.mat33
    impulse: wp.spatial_vector
    padding: float


@wp.struct
class Block:
    """Up to three rows on the same DOFs: a first row with bounds, and a pair whose impulse stays in a disk.

    With u from `Dof`, and z from the block's entries, the rows' velocity is
    `offset + Σ z·u` above its target, and an impulse λ adds `z·λ` to u.
    """

    offset: wp.vec3
    support: int  # the number of entries
    impulse: wp.vec3
    manifold: int  # how many blocks a visit takes: 1, or all contacts of two shapes for their first; see SUMS
    low: float
    high: float
    softness: float
    step: float  # the first row's impulse per unit of velocity error
    cone: float  # the disk's radius over the first row's impulse; negative for no bound
    response: float  # the first row's velocity per unit impulse
    coupling: wp.vec2  # the pair's velocity per unit impulse of the first row
    pair_inverse: wp.vec3  # xx, xy and yy of the inverse of the pair's response; a speed cap keeps its axis here
    pair_step: float  # 1 / the largest eigenvalue of the pair's response; 0 when there is no pair
    kind: int
    source: int  # the DOF, closure or contact that it comes from
    manifold_step: float  # the impulse for each contact of the face per unit of their summed velocity errors, or 0
    before: wp.vec3  # the impulse after the iteration before the last
    correction: wp.vec3  # the part of the target that corrects positions (Baumgarte stabilisation)
    carried: wp.vec3  # the impulse that a warm start takes to the next step
    scratch: wp.vec4  # for lanes to hand numbers to each other, and for `torsion_rows.py` and `manifolds.py`


@wp.struct
class Entry:
    z: wp.vec3
    dof: int


# Block.kind
DRIVE = wp.constant(0)
FRICTION = wp.constant(1)
LOWER = wp.constant(2)
UPPER = wp.constant(3)
TOO_SLOW = wp.constant(4)
TOO_FAST = wp.constant(5)
TENDON = wp.constant(6)
VIRTUAL_INERTIA = wp.constant(7)
MIMIC = wp.constant(8)
# The rows above are in joint space, and those below act at points or about axes in space.
AXIS = wp.constant(9)
PIN = wp.constant(10)
HINGE = wp.constant(11)
WELD = wp.constant(12)
TETHER = wp.constant(13)  # a distance joint's upper bound, or both if they are equal
STRUT = wp.constant(14)  # and its lower bound
PULL = wp.constant(15)
SPEED_CAP = wp.constant(16)
SPIN_CAP = wp.constant(17)
CONTACT = wp.constant(18)
TORSION = wp.constant(19)  # with rolling friction as its pair
# Block.manifold is 0 for a manifold's later contacts, whose DOFs are those of the first. So the second has room, in
# place of its DOFs, for the sum of all their normal rows. It is then marked with this.
SUMS = wp.constant(-1)
CHUNK = wp.constant(3)  # a block's entries are padded to a multiple of this, with zeros
TENDON_ROWS = wp.constant(4)  # for each tendon: see `constraints/tendon_rows.py`
CAP_ROWS = wp.constant(3)  # at most, for each cap: see `constraints/speed_cap_rows.py`


def words(struct: type) -> int:
    """The size of a Warp struct in 4-byte words."""
    return ctypes.sizeof(struct.ctype) // 4  # type: ignore[attr-defined]


BLOCK_WORDS = wp.constant(words(Block))
ENTRY_WORDS = wp.constant(words(Entry))
NODE_WORDS = wp.constant(words(Node))
VISIT_WORDS = wp.constant(words(Visit))
SLEEPER_WORDS = wp.constant(words(Sleeper))
SUBTREE_WORDS = wp.constant(words(Subtree))


@wp.struct
class World:
    """One lane's handle on its world."""

    index: int  # -1 for a thread without one
    info: WorldInfo
    lane: int
    lanes: int
    team: Team
    links: wp.array[Link]
    dofs: wp.array[Dof]
    coords: wp.array[Coord]
    articulated: wp.array[Subtree]  # done with before the first block is written over it
    spill: wp.uint64  # where block 0 would lie if it had spilled
    candidate_count: int
    collisions: int  # the passes of its own collision in this launch
    origin: wp.vec3  # positions in the workspace are taken from here; zero unless the whole world is far away
    alone: bool  # every contact is this world's, so that none needed listing in `Memory.candidates`
    last_anchor: int  # where this lane last found a pair's first anchor, to search on from
    block_count: int
    row_count: int
    row_max: int  # -1 once a row has been dropped
    extent: float  # this and the next five: see `collision/speculation.py`
    allowance: float
    travel: float  # of this lane's links, with the motion solved so far
    most_travel: float  # in this step
    clearance: float  # the least gap of this lane's contacts that have no rows
    outran: bool
    forced: bool  # a drive or an applied force acts on one of this lane's links or DOFs
    pulled: bool  # `Scene.pulls` has a pull on it
    touching: bool  # some of the blocks are contacts
    fresh: bool  # no step has been taken: a vanishing pivot is then the model's fault, not a divergence
    posed: bool  # the links that sleep have their poses
    dt: float  # the whole step
    h: float  # the Euler step in hand: dt, or a part of it under the stable integrator


@stage
def open_workspace(s: wp.ref[Scene], thread: int) -> World:
    """Find the thread's world, its lane there and the workspace."""
    w = World()
    w.index = s.layout.first_world + thread
    w.lanes = 1
    base = s.memory.workspace.ptr
    if on_cuda():
        w.lanes = wp.max(s.layout.lanes, 1)
        group = (thread % s.layout.threads) // w.lanes
        w.index = (thread // s.layout.threads) * s.layout.worlds_per_block + group
        w.lane = thread % w.lanes
        w.team = team_of(thread, w.lanes)
        own = offset_address(base, w.index * s.layout.global_words)
        w.spill = offset_address(own, -s.layout.near_blocks * s.layout.block_words)
        base = shared_memory(group * s.layout.shared_words, own)
        if group >= s.layout.worlds_per_block or w.index >= s.layout.world_count:
            w.index = -1
    # The views state no length: Warp would only use it to wrap negative indices, and none is negative.
    w.links = wp.array(ptr=offset_address(base, s.layout.link_offset), shape=(0,), dtype=Link)
    w.dofs = wp.array(ptr=base, shape=(0,), dtype=Dof)
    w.coords = wp.array(ptr=offset_address(base, s.layout.coord_offset), shape=(0,), dtype=Coord)
    w.articulated = wp.array(ptr=offset_address(base, s.layout.scratch_offset), shape=(0,), dtype=Subtree)
    return w


@stage
def has_closures(w: wp.ref[World]) -> bool:
    return mechanisms() and w.info.closure_count > 0


@stage
def has_gimbals(w: wp.ref[World]) -> bool:
    return mechanisms() and w.info.features & HAS_GIMBALS != 0


@stage
def has_prescribed_motion(w: wp.ref[World]) -> bool:
    return mechanisms() and w.info.features & HAS_PRESCRIBED_MOTION != 0


@stage
def closure_end(w: wp.ref[World]) -> int:
    return w.info.closure_start + wp.where(has_closures(w), w.info.closure_count, 0)


@stage
def has_extras(w: wp.ref[World]) -> bool:
    return extended() and w.info.features & HAS_EXTRAS != 0


@stage
def has_angular_friction(w: wp.ref[World]) -> bool:
    return extended() and w.info.features & HAS_ANGULAR_FRICTION != 0


@stage
def tracks_reactions(s: wp.ref[Scene]) -> bool:
    return extended() and s.memory.reactions.shape[0] > 0


@stage
def has_islands(w: wp.ref[World]) -> bool:
    return mechanisms() and w.info.features & HAS_ISLANDS != 0


@stage
def can_sleep(s: wp.ref[Scene], w: wp.ref[World]) -> bool:
    return extended() and s.layout.has_sleep != 0 and s.settings[w.index].enable_sleeping != 0.0


@stage
def is_asleep(w: wp.ref[World], link: int) -> bool:
    return extended() and link >= 0 and w.links[link].info.role == ASLEEP


@stage
def is_skipped(w: wp.ref[World], link: int) -> bool:
    """Whether it is asleep and a tree by itself, so that no stage of the dynamics need visit it."""
    return is_asleep(w, link) and w.links[link].info.parent < 0 and w.links[link].info.child_count == 0


@stage
def damps_late(s: wp.ref[Scene], w: wp.ref[World]) -> bool:
    """See `dynamics/late_damping.py`. Rigid rows would not hold under it, and velocity iterations could not follow."""
    if not has_extras(w):
        return False
    settings = s.settings[w.index]
    return settings.damp_after_constraints * settings.enable_compliance != 0.0 and settings.velocity_iterations == 0.0


@stage
def takes_midpoint(s: wp.ref[Scene], w: wp.ref[World]) -> bool:
    """See `dynamics/gyroscopic.py`. A stage of RK4 needs the plain acceleration."""
    return s.settings[w.index].gyroscopic_mode == 0.0 and s.settings[w.index].integrator != 2.0


@stage
def sync(w: wp.ref[World]) -> None:
    barrier(w.team)


@stage
def split_lanes(w: wp.ref[World], apart: bool) -> wp.vec3i:
    """If `apart`, let this lane act as the only one until `join_lanes` is given what this returns."""
    together = wp.vec3i(w.lane, w.lanes, int(w.team[0]))
    if on_cuda() and apart:
        first = wp.max(w.team[0] & ~(w.team[0] - wp.uint32(1)), wp.uint32(1))
        w.team = Team(first << wp.uint32(w.lane & 31), w.team[1], w.team[2])
        w.lane = 0
        w.lanes = 1
    return together


@stage
def join_lanes(w: wp.ref[World], together: wp.vec3i) -> None:
    w.lane = together[0]
    w.lanes = together[1]
    w.team = Team(wp.uint32(together[2]), w.team[1], w.team[2])
    sync(w)


@stage
def add_in_order(w: wp.ref[World], total: float, term: float, count: int) -> float:
    """`total` plus the terms of the first `count` lanes, one by one. All lanes must call this together."""
    return sum_lanes(w.team, One(total), One(term), wp.min(count, w.lanes))[0]


@stage
def lane_max(w: wp.ref[World], value: float) -> float:
    """The largest of all the lanes' values."""
    result = float(value)
    distance = int(1)
    while distance < w.lanes:
        result = wp.max(result, broadcast(w.team, result, w.lane ^ distance))
        distance *= 2
    return result


@stage
def block_at(s: wp.ref[Scene], w: wp.ref[World], i: int) -> wp.array[Block]:
    """Block i, as an array of one so that its fields can be assigned."""
    first = wp.where(on_cuda() and i >= s.layout.near_blocks, w.spill, w.articulated.ptr)
    return wp.array(ptr=offset_address(first, i * s.layout.block_words), shape=(0,), dtype=Block)


@stage
def own_entries(block: wp.array[Block]) -> wp.array[Entry]:
    """Those that follow it in memory. A wider row has others: see `constraints/pool.py`."""
    return wp.array(ptr=offset_address(block.ptr, BLOCK_WORDS), shape=(0,), dtype=Entry)


@wp.func
def padded(entries: int) -> int:
    return (entries + CHUNK - 1) // CHUNK * CHUNK


@wp.func
def has_quaternion(info: LinkInfo) -> bool:
    return info.type == JointType.BALL or info.type == JointType.FREE


@wp.func
def coord_count(info: LinkInfo) -> int:
    return info.dof_count + wp.where(has_quaternion(info), 1, 0)


@stage
def coordinate_of(w: wp.ref[World], d: int) -> int:
    """The coordinate of a DOF that is not part of a quaternion."""
    info = w.links[w.dofs[d].link].info
    return info.coord + d - info.dof


@stage
def load(s: wp.ref[Scene], w: wp.ref[World], joint_q: wp.array[float], joint_qd: wp.array[float]) -> None:
    """Bring the world's structure and coordinates into the workspace."""
    w.info = s.tables.worlds[w.index]
    for i in range(w.lane, w.info.link_count, w.lanes):
        info = s.tables.links[w.info.link_start + i]
        w.links[i].info = info
        for k in range(info.dof_count):
            w.dofs[info.dof + k].link = i
            w.dofs[info.dof + k].index = info.qd_start + k
            w.dofs[info.dof + k].qd = joint_qd[info.qd_start + k]
            w.dofs[info.dof + k].torque = 0.0
            w.dofs[info.dof + k].change = 0.0
        for k in range(coord_count(info)):
            w.coords[info.coord + k].q = joint_q[info.q_start + k]
    sync(w)


@stage
def world_pose(w: wp.ref[World], i: int) -> wp.transform:
    pose = w.links[i].pose
    return wp.transform(wp.transform_get_translation(pose) + w.origin, wp.transform_get_rotation(pose))


@stage
def store(s: wp.ref[Scene], w: wp.ref[World]) -> None:
    """Write coordinates, poses and twists to the resulting state."""
    for i in range(w.lane, w.info.link_count, w.lanes):
        info = w.links[i].info
        if info.role != SHARED:
            s.result.body_q[info.body] = world_pose(w, i)
            s.result.body_qd[info.body] = w.links[i].twist
            for k in range(info.dof_count):
                s.result.joint_qd[info.qd_start + k] = w.dofs[info.dof + k].qd
            for k in range(coord_count(info)):
                s.result.joint_q[info.q_start + k] = w.coords[info.coord + k].q
