"""Everything that a step reads from, or leaves in, device memory.

The fields of `ModelArrays`, `ControlArrays` and `StateArrays` are Newton's own arrays under Newton's names, so an edit
in place reaches the next step. `Tables` is what `topology.py` works out about the model's structure.
"""

import warp as wp

from steel.solver.lanes import extended


@wp.struct
class ModelArrays:
    gravity: wp.array[wp.vec3]
    body_mass: wp.array[float]
    body_com: wp.array[wp.vec3]
    body_inertia: wp.array[wp.mat33]
    joint_X_p: wp.array[wp.transform]
    joint_X_c: wp.array[wp.transform]
    joint_enabled: wp.array[wp.bool]
    joint_mimic_coeffs: wp.array[wp.vec2]
    joint_q: wp.array[float]
    joint_qd: wp.array[float]
    joint_rest_q: wp.array[float]
    joint_axis: wp.array[wp.vec3]
    joint_armature: wp.array[float]
    joint_stiffness: wp.array[float]
    joint_damping: wp.array[float]
    joint_friction: wp.array[float]
    joint_target_mode: wp.array[int]
    joint_target_ke: wp.array[float]
    joint_target_kd: wp.array[float]
    joint_effort_limit: wp.array[float]
    joint_velocity_limit: wp.array[float]
    joint_limit_lower: wp.array[float]
    joint_limit_upper: wp.array[float]
    shape_type: wp.array[int]
    shape_transform: wp.array[wp.transform]
    shape_scale: wp.array[wp.vec3]
    shape_margin: wp.array[float]
    shape_gap: wp.array[float]
    shape_collision_radius: wp.array[float]  # read for meshes and planes only: see `placement.bounding_radius`
    shape_material_friction_mode: wp.array[int]
    shape_material_mu: wp.array[float]
    shape_material_restitution: wp.array[float]
    min_torsional_patch_radius: wp.array[float]  # empty when the attribute is not registered


@wp.struct
class PropertyArrays:
    """What only an extended kernel reads of a model: `properties.py`, and three of Newton's own arrays."""

    shape_material_mu_torsional: wp.array[float]
    shape_material_mu_rolling: wp.array[float]
    shape_material_ka: wp.array[float]  # the distance over which adhesion acts
    contact_stiffness: wp.array[float]
    contact_damping: wp.array[float]
    adhesion: wp.array[float]
    rigid_body_linear_damping: wp.array[float]
    rigid_body_angular_damping: wp.array[float]
    rigid_body_max_linear_velocity: wp.array[float]
    rigid_body_max_angular_velocity: wp.array[float]
    rigid_body_max_depenetration_velocity: wp.array[float]
    rigid_body_disable_gravity: wp.array[float]
    joint_friction_load_coefficient: wp.array[float]
    joint_break_force: wp.array[float]
    joint_break_torque: wp.array[float]


@wp.func
def property_of(array: wp.array[float], i: int, default: float) -> float:
    """An entry of one of `PropertyArrays`, which is empty if it is not registered. The static world has the default."""
    if extended() and array.shape[0] > 0 and i >= 0:
        return array[i]
    return default


# How a soft constraint gives way, as in MuJoCo (`constraints/compliance.py`): solref (2), solimp (5), the inverse of
# its effective mass, and two more numbers. They are a limit's margin, or a weld's inverse moment and the length that
# makes a distance of its angle. All zero is rigid.
Compliance = wp.types.vector(10, float)
# The density and viscosity around a body, the wind (3), and the sides (3) and rotation (4) of a box of its inertia.
Fluid = wp.types.vector(12, float)


@wp.struct
class ExtraArrays:
    """The arrays of `attributes.py`, which are all empty unless the world `HAS_EXTRAS`."""

    act: wp.array[float]  # at the start
    actuator_gear: wp.array[float]
    actuator_gain: wp.array[wp.vec3]  # force = gain·(1, length, velocity) × its input + bias·(1, length, velocity)
    actuator_bias: wp.array[wp.vec3]
    actuator_time_constant: wp.array[float]
    actuator_ctrl_range: wp.array[wp.vec2]
    actuator_act_range: wp.array[wp.vec2]
    actuator_force_range: wp.array[wp.vec2]
    tendon_stiffness: wp.array[float]
    tendon_damping: wp.array[float]
    tendon_friction: wp.array[float]
    tendon_armature: wp.array[float]
    tendon_rest: wp.array[wp.vec2]  # its spring is slack between these lengths
    tendon_range: wp.array[wp.vec2]
    tendon_limit_compliance: wp.array[Compliance]
    tendon_friction_compliance: wp.array[Compliance]
    pair_mu: wp.array[float]
    pair_compliance: wp.array[Compliance]
    body_gravcomp: wp.array[float]  # the fraction of its weight that is compensated
    body_fluid: wp.array[Fluid]
    joint_compliance: wp.array[Compliance]  # of a mimic or loop-closing joint
    joint_limit_compliance: wp.array[Compliance]
    joint_friction_compliance: wp.array[Compliance]
    shape_compliance: wp.array[Compliance]
    shape_priority: wp.array[int]  # of two shapes, the higher decides a contact's friction and compliance alone


@wp.struct
class ControlArrays:
    ctrl: wp.array[float]
    joint_f: wp.array[float]
    joint_target_q: wp.array[float]
    joint_target_qd: wp.array[float]


@wp.struct
class StateArrays:
    joint_q: wp.array[float]
    joint_qd: wp.array[float]
    body_q: wp.array[wp.transform]
    body_qd: wp.array[wp.spatial_vector]
    body_f: wp.array[wp.spatial_vector]
    act: wp.array[float]  # each actuator's activation


@wp.struct
class Manifold:
    """What the contacts in a pair's slots were made for: see `collision/persistence.py`."""

    collision: int  # the last pass that used them
    shape0: int
    shape1: int
    count: int
    pose: wp.transform
    margins: float
    normal: wp.vec3  # in the frame of the larger shape


@wp.struct
class ContactArrays:
    """`newton.Contacts.rigid_contact_*`. A point is in its body's frame, `margin` short of the shape's surface."""

    shape0: wp.array[int]
    shape1: wp.array[int]
    point0: wp.array[wp.vec3]
    point1: wp.array[wp.vec3]
    normal: wp.array[wp.vec3]  # from shape 0 to shape 1, in the world
    margin0: wp.array[float]
    margin1: wp.array[float]
    # Only Newton's pipeline has the rest. The first three are a hydroelastic contact's; `friction` scales its μ.
    stiffness: wp.array[float]
    damping: wp.array[float]
    friction: wp.array[float]
    surface_velocity: wp.array[wp.vec3]  # of shape 1 relative to shape 0, where a mesh is a conveyor
    counters: wp.array[int]  # [0]: the contacts that it found; [2]: whether its mesh reduction dropped any


@wp.struct
class WorldInfo:
    """Where a world's entries lie in the other tables."""

    link_start: int
    link_count: int
    dof_count: int
    coord_count: int
    closure_start: int
    closure_count: int
    pair_start: int
    pair_count: int
    features: int
    actuator_start: int
    actuator_count: int
    tendon_start: int
    tendon_count: int
    override_start: int
    override_count: int


# Bits of WorldInfo.features, so that a world skips the stages that it has no use for.
HAS_GIMBALS = wp.constant(1)
HAS_PRESCRIBED_MOTION = wp.constant(2)  # kinematic or jointless bodies
HAS_CONVEX_PAIRS = wp.constant(4)  # see `PairInfo.convex`
HAS_EXTRAS = wp.constant(8)  # the attributes of `attributes.py`
HAS_ANGULAR_FRICTION = wp.constant(16)  # a shape's friction mode is torsional or rolling
HAS_ISLANDS = wp.constant(32)  # it has enough trees for their islands to be solved apart


@wp.struct
class LinkInfo:
    """A body and the joint that carries it. A world's links are sorted by depth, with siblings side by side."""

    # Indices into Newton's arrays.
    body: int
    joint: int
    q_start: int
    qd_start: int
    gravity: int
    # Indices within the world.
    parent: int
    first_child: int
    level_start: int
    level_end: int
    dof: int
    coord: int
    # What the joint is.
    type: int
    child_count: int
    dof_count: int
    linear_count: int  # the sliding DOFs come before the turning ones
    role: int


# LinkInfo.role. A kinematic body outside every world is a link of each, and only world 0 writes it out.
DYNAMIC = wp.constant(0)
KINEMATIC = wp.constant(1)
SHARED = wp.constant(2)
ASLEEP = wp.constant(3)  # in the workspace only: a dynamic link that steps as a kinematic one at rest

# LinkInfo.type is Newton's joint type, or one of these for a gimbal (`dynamics/gimbal.py`).
GIMBAL = wp.constant(100)  # a D6 joint with three axes of rotation, or the last of three hinges about one point
FREE_GIMBAL = wp.constant(101)  # in the workspace only: a gimbal that takes this step as a ball joint
OUTER_RING = wp.constant(102)  # the first of the three hinges


@wp.struct
class ShapeInfo:
    body: int
    link: int  # -1: the shape does not move
    world: int  # -1: any world may touch it


@wp.struct
class ClosureInfo:
    """One block of a loop-closing, mimic or distance joint. Side b is the joint's child, or the follower.

    `qd_start` is the joint's first DOF in Newton's arrays or, for a block about one axis, that axis's DOF.
    """

    kind: int
    joint: int
    qd_start: int
    body_a: int
    link_a: int
    link_b: int
    dof_a: int
    dof_b: int


@wp.struct
class PairInfo:
    """Two shapes that a rollout tests, the one of lower type first, and the contact slots that they fill."""

    shape0: int
    shape1: int
    slot: int
    slot_count: int
    convex: int  # 1: they have no closed form, and collide as any two convex shapes do


MAX_CORNERS = wp.constant(16)  # of a face. One that has more makes do with these.


@wp.struct
class HullInfo:
    centre: wp.vec3  # of its bounding box
    half: wp.vec3
    cube_map: int  # in `Hulls.indices`: for each cell on a cube of directions, the furthest vertex
    cells: int  # along an edge of that cube


@wp.struct
class HullVertex:
    point: wp.vec3
    edge: int  # the first of those that start here
    edge_count: int


@wp.struct
class HullEdge:
    end: int
    left: int  # the faces beside it
    right: int


@wp.struct
class HullFace:
    normal: wp.vec3
    corner: int  # the first, in `Hulls.indices`
    count: int


@wp.struct
class Hulls:
    """The convex hulls of meshes, before any scale (`hulls.py`). Empty when Newton's pipeline finds the contacts."""

    of_shape: wp.array[int]  # -1 for a shape that collides as none
    info: wp.array[HullInfo]
    vertices: wp.array[HullVertex]
    edges: wp.array[HullEdge]
    faces: wp.array[HullFace]
    indices: wp.array[int]  # of vertices


@wp.struct
class ActuatorInfo:
    index: int  # in the attributes' arrays
    dof: int  # within the world, or -1
    tendon: int  # in `Tables.tendons`, or -1
    dynamics: int
    early: int  # the force comes from the activation at the step's end


# ActuatorInfo.dynamics: how the activation follows ctrl.
DIRECT = wp.constant(0)
INTEGRATOR = wp.constant(1)
FILTER = wp.constant(2)
EXACT_FILTER = wp.constant(3)


@wp.struct
class TendonInfo:
    """Any length that is a sum of terms: also a ball joint's angle, an equality's error or a thruster's line."""

    index: int
    term_start: int
    term_count: int
    is_equality: int  # it is held at the lower end of its range from both sides


@wp.struct
class TermInfo:
    kind: int
    dof: int
    link_a: int
    link_b: int
    a: wp.vec3
    b: wp.vec3
    c: wp.vec3


# TermInfo.kind
JOINT_TERM = wp.constant(0)  # a₀x + a₁x² + a₂x³ + b₀x⁴, where x is the DOF's coordinate less b₁
SEGMENT_TERM = wp.constant(1)  # c₀ times the distance from the point a of link a to the point b of link b
BALL_TERM = wp.constant(2)  # the rotation vector of link b's ball joint, along a in the child and along b in the parent
BALL_ANGLE_TERM = wp.constant(3)  # the size of that rotation
WRENCH_TERM = wp.constant(4)  # no length: a force a and a torque c at the point b, all fixed in link b


@wp.struct
class OverrideInfo:
    """Two shapes with a friction and a compliance of their own, the lower index first."""

    index: int
    shape0: int
    shape1: int


@wp.struct
class Tables:
    actuators: wp.array[ActuatorInfo]
    tendons: wp.array[TendonInfo]
    terms: wp.array[TermInfo]
    overrides: wp.array[OverrideInfo]
    worlds: wp.array[WorldInfo]
    links: wp.array[LinkInfo]
    shapes: wp.array[ShapeInfo]
    closures: wp.array[ClosureInfo]
    pairs: wp.array[PairInfo]


@wp.struct
class Settings:
    """One world's options (`options.py`), all as floats so that a slider or a sweep can write any of them."""

    dt: float  # dt and collide serve rollouts only
    collide: float
    integrator: float
    iterations: float
    velocity_iterations: float
    velocity_drive_mode: float
    accelerate_sweeps: float
    baumgarte: float
    cfm: float
    relaxation: float
    spring_mode: float
    damping_mode: float
    gyroscopic_mode: float
    drive_mode: float
    actuator_mode: float
    enable_compliance: float
    damp_after_constraints: float
    friction_combine: float
    restitution_combine: float
    contact_regularization: float
    contact_compliance: float
    enable_joint_friction: float
    enable_joint_limits: float
    joint_limit_activation_gap: float
    enable_joint_velocity_limits: float
    velocity_limit_activation_fraction: float
    fuse_joint_velocity_limits: float
    friction_anchor_beta: float
    contact_friction_scale: float
    contact_speculative_scale: float
    contact_gap_gate: float
    contact_warmstart: float
    contact_warmstart_decay: float
    enable_restitution: float
    restitution_velocity_threshold: float
    enable_sleeping: float
    sleep_linear_threshold: float
    sleep_angular_threshold: float
    sleep_quiet_time: float
    articulation_constraint_max: float


@wp.struct
class Layout:
    """How threads map to worlds and how a world's workspace is cut up, in 4-byte words (`capacity.py`)."""

    first_world: int
    world_count: int
    threads: int  # in a CUDA block; 1 elsewhere
    worlds_per_block: int
    lanes: int
    shared_words: int  # a world's part of CUDA shared memory; 0 when the whole workspace is in `Memory.workspace`
    global_words: int  # a world's part of `Memory.workspace`; 0 when the worlds take turns on one workspace
    scratch_offset: int  # the DOFs come first
    coord_offset: int
    link_offset: int
    block_words: int
    near_blocks: int  # this many blocks lie in the scratch area, and the rest spill into `Memory.workspace`
    block_max: int
    support_max: int  # the entries that a block has room for
    pool_offset: int  # in a world's part of `Memory.workspace`
    pool_max: int  # entries: see `constraints/pool.py`
    free_row_max: int
    candidate_max: int
    anchor_max: int
    coord_max: int
    link_max: int
    actuator_max: int
    has_islands: int  # whether `Memory` has the arrays for them
    has_sleep: int
    reaction_max: int  # `Memory.reactions` has this many entries for each world
    spare_links: int  # a world's part of `Memory.inertias`


@wp.struct
class Anchor:
    """What a contact remembers for the next step."""

    shape0: int
    shape1: int
    point: wp.vec3  # in the frame of the smaller shape's body
    slip: wp.vec3
    force: wp.vec3
    run: int  # how many from this one on are in order of their shapes, where that is known; or the next dormant one


@wp.struct
class Reaction:
    """What a joint's parent applied to its child in the last step, in world axes."""

    wrench: wp.spatial_vector  # about the joint's frame on the child
    load: float  # |force| + |torque about the child's centre of mass|
    broken: int


@wp.struct
class Node:
    """A link, in the search for islands. The counts and the flags are kept by an island's first root."""

    tree: int  # its root
    label: int  # towards that first root
    level: int  # above every visit to its tree
    taken: int  # a bit for each of the first levels that has one
    visit_count: int
    member_count: int
    flags: int
    member: wp.vec2i  # not of this link: an entry of the islands' lists of DOFs, as a first and a count


@wp.struct
class Visit:
    """The blocks of one manifold, or a single block. Visits of one level share no tree."""

    block: int
    level: int
    # The rest is by block, or by level, while the visits are put in order.
    trees: wp.vec2i
    next: int
    head: int


@wp.struct
class Island:
    """Where its visits and its members lie."""

    visit_start: int
    visit_end: int
    member_start: int
    member_end: int
    touching: int  # some of its blocks are contacts


@wp.struct
class Sleeper:
    """A link, for `sleeping/`."""

    island: int  # 0 while it is awake, or else 1 + the first link of the island that it fell asleep with
    quiet: float  # for how long it has been slow and left alone [s]
    roused: int  # of an island's first link: it is about to wake
    anchor: int  # 1 + the first of its entries in `Memory.dormant`, or 0
    checksum: int  # of its coordinates and gravity, by which an edit is noticed
    wrench: wp.spatial_vector  # through its joint, as it fell asleep


@wp.struct
class Memory:
    workspace: wp.array[float]
    candidates: wp.array[int]  # world × candidate_max: indices of the contacts that a world may need
    candidate_count: wp.array[int]
    anchors: wp.array[Anchor]  # world × anchor_max
    anchor_count: wp.array[int]
    remainders: wp.array[wp.vec3]  # world × coord_max: see `dynamics/coordinates.py`
    actuator_forces: wp.array[wp.vec2]  # world × actuator_max: in the step in hand, and its implicit damping
    inertias: wp.array[float]  # world × spare_links × `Subtree`: see `dynamics/late_damping.py`
    reactions: wp.array[Reaction]  # by joint; empty unless something reads them
    nodes: wp.array[Node]  # world × link_max
    visits: wp.array[Visit]  # world × block_max
    islands: wp.array[Island]  # world × link_max
    sleepers: wp.array[Sleeper]  # world × link_max
    dormant: wp.array[Anchor]  # world × anchor_max: the contacts of sleeping islands, with the normal force as slip[0]
    dormant_count: wp.array[int]
    overflow: wp.array[wp.bool]
    demand: wp.array[int]  # the most that any world has asked for and not had room for, or 0
    singular: wp.array[int]  # per world: 1 + a DOF that was found without inertia, or 0


# The entries of Memory.demand.
ROWS = wp.constant(0)
CANDIDATES = wp.constant(1)
ENTRIES = wp.constant(2)  # of the pool
COLLIDED = wp.constant(3)  # the broad phase's pairs, or the contacts of Newton's pipeline


@wp.struct
class HostTorsion:
    """Per contact, from `host_torsion.py`. Empty when the device prepares the torsion rows."""

    group: wp.array[int]
    axis: wp.array[wp.vec3]
    radius: wp.array[float]


@wp.struct
class Observed:
    """Newton's observables; each is empty unless it was asked for."""

    body_qdd: wp.array[wp.spatial_vector]
    body_parent_f: wp.array[wp.spatial_vector]
    contact_f: wp.array[wp.spatial_vector]


@wp.struct
class Pull:
    """A spring and damper from a point of a body to a target. One without stiffness is off."""

    link: int
    point: wp.vec3  # in the body's frame
    target: wp.vec3
    stiffness: float
    damping: float
    max_force: float  # along each axis of the world


@wp.struct
class Scene:
    model: ModelArrays
    properties: PropertyArrays
    extras: ExtraArrays
    control: ControlArrays
    state: StateArrays
    result: StateArrays
    contacts: ContactArrays
    host_torsion: HostTorsion
    observed: Observed
    manifolds: wp.array[Manifold]  # one for each of `Tables.pairs`, or empty if there are no hulls
    pulls: wp.array[Pull]  # one a world, or empty
    tables: Tables
    hulls: Hulls
    settings: wp.array[Settings]
    layout: Layout
    memory: Memory
