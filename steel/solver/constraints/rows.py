"""The one kind of row, and how it becomes a block that PGS can solve.

A drive, a joint's friction, a limit, a loop closure, a contact and its torsion each fill in a `Rows`: where the impulse
acts, which velocity it aims for, how softly and within which bounds. Nothing after that tells them apart.
"""

import warp as wp

from steel.solver.constraints.pool import entries_of
from steel.solver.dynamics.kinematics import twist_of
from steel.solver.dynamics.spatial import solve_positive_definite
from steel.solver.lanes import extended, mechanisms, stage
from steel.solver.model.scene import ROWS, Scene
from steel.solver.model.workspace import CHUNK, SUMS, Block, Entry, World, block_at, padded
from steel.solver.teams import ballot

UNBOUNDED = wp.constant(1.0e30)


@wp.struct
class Rows:
    """Up to three rows. A positive impulse pushes side b along an axis, and side a against it."""

    link_a: int
    link_b: int
    point_a: wp.vec3
    point_b: wp.vec3
    axes: wp.mat33  # one to a row; zero for a row in joint space
    angular: bool  # the impulses are torques
    dof_a: int  # in joint space the first row's velocity is qd[dof_b]·weight_b + qd[dof_a]·weight_a
    dof_b: int
    weight_a: float
    weight_b: float
    target: wp.vec3
    correction: wp.vec3  # added to the target while positions are solved for
    misfit: float  # how far a loop's correction closes its gap in a step, as a fraction of the mechanism's size
    kept: wp.vec3  # a compliant row adds this fraction of its starting velocity to its target
    softness: float  # negative for a row that takes inertia away
    regularization: float  # more of it, as a fraction of the first row's response
    low: float
    high: float
    cone: float
    impulse: wp.vec3  # to start from


@wp.func
def no_rows() -> Rows:
    rows = Rows()
    rows.link_a = -1
    rows.link_b = -1
    rows.dof_a = -1
    rows.dof_b = -1
    return rows


@wp.func
def unbounded_rows() -> Rows:
    rows = no_rows()
    rows.low = -UNBOUNDED
    rows.high = UNBOUNDED
    return rows


@stage
def allocate_block(s: wp.ref[Scene], w: wp.ref[World], wanted: bool, kind: int, source: int, size: int) -> int:
    """Give a block of `size` rows to each lane that wants one, in lane order. All lanes must call this together.

    Returns the block's index, or -1. From the first row that does not fit, all are dropped but still counted, and
    the world is flagged.
    """
    place = ballot(w.team, wanted)
    index = int(-1)
    if place[1] > 0:
        granted = wp.min(place[1], wp.min((w.row_max - w.row_count) // size, s.layout.block_max - w.block_count))
        granted = wp.max(granted, 0)
        if wanted and place[0] < granted:
            index = w.block_count + place[0]
            block = block_at(s, w, index)
            block[0].kind = kind
            block[0].source = source
        w.block_count += granted
        w.row_count += place[1] * size
        if granted < place[1]:
            w.row_max = -1
            s.memory.overflow[w.index] = True
            wp.atomic_max(s.memory.demand, ROWS, w.row_count)
    return index


@stage
def is_allocated(s: wp.ref[Scene], w: wp.ref[World], count: int, kind: int, source: int) -> bool:
    """Whether one of the first `count` blocks is this one already."""
    for i in range(count):
        block = block_at(s, w, i)
        if block[0].source == source and block[0].kind == kind:
            return True
    return False


@stage
def velocity_of(w: wp.ref[World], rows: Rows) -> wp.vec3:
    """The rows' velocity at the start of the step."""
    if rows.dof_b >= 0:
        speed = rows.weight_b * w.dofs[rows.dof_b].qd
        if rows.dof_a >= 0:
            speed += rows.weight_a * w.dofs[rows.dof_a].qd
        return wp.vec3(speed, 0.0, 0.0)
    relative = twist_of(w, rows.link_b, rows.point_b, 0.0) - twist_of(w, rows.link_a, rows.point_a, 0.0)
    return rows.axes * wp.where(rows.angular, wp.spatial_bottom(relative), wp.spatial_top(relative))


@wp.func
def damped_correction(response: wp.mat33, correction: wp.vec3, misfit: float) -> wp.vec3:
    """Damped least squares (Levenberg-Marquardt), with a damping that grows with the loop's gap.

    Near a singular pose, closing a gap would take unbounded joint speeds, and a loop that cannot close ends in one.
    Directions in which the mechanism moves freely keep their correction, and the others lose it: with a
    response a and a damping μ, the fraction that is kept is 1 − (μ / (a + μ))⁸.
    """
    scale = wp.trace(response)
    if not scale > 0.0:
        return correction
    damping = wp.max(8.0 * misfit, 1.0e-5)
    damped = response / scale + wp.diag(wp.vec3(damping))
    total = wp.vec3()
    term = correction / damping
    for _ in range(8):
        term = damping * solve_positive_definite(damped, term)
        total += term
    return response * total / scale


@stage
def build_block(
    s: wp.ref[Scene], w: wp.ref[World], rows: Rows, a: wp.mat33, velocity: wp.vec3, block: wp.array[Block]
) -> None:
    """From the rows, their response `a` and their velocity at the step's start."""
    cfm = s.settings[w.index].cfm
    correction = rows.correction
    if mechanisms() and rows.misfit > 0.0:
        correction = damped_correction(a, correction, rows.misfit)
    block[0].offset = velocity - rows.target - correction
    if extended():
        block[0].offset = block[0].offset - wp.cw_mul(rows.kept, velocity)
    block[0].correction = correction
    softness = rows.softness
    if extended():
        softness += rows.regularization * a[0, 0]
    block[0].softness = softness
    block[0].low = rows.low
    block[0].high = rows.high
    block[0].cone = rows.cone
    block[0].impulse = rows.impulse
    block[0].manifold = 1
    block[0].manifold_step = 0.0
    entries = entries_of(s, block)
    support = block[0].support
    for k in range(support, padded(support)):
        padding = Entry()
        padding.dof = entries[support - 1].dof
        entries[k] = padding
    block[0].response = a[0, 0]
    block[0].coupling = wp.vec2(a[0, 1], a[0, 2])

    # A row along which nothing can move has only rounding error to act on, so it takes no step.
    noise = 1.0e-9 * wp.trace(a) + 1.0e-20
    slope = wp.where(softness < 0.0, softness, a[0, 0] + softness + cfm)
    block[0].step = wp.where(a[0, 0] > noise, 1.0 / slope, 0.0)
    yielding = wp.where(extended() and rows.cone < 0.0, rows.softness, 0.0)  # a soft closure's pair is soft too
    trace = a[1, 1] + a[2, 2] + 2.0 * yielding
    pair_step = float(0.0)
    if trace > noise and rows.cone != 0.0:
        xx = (a[1, 1] + yielding + cfm) / trace + 1.0e-4  # a planar mechanism gives the pair a response of rank one
        yy = (a[2, 2] + yielding + cfm) / trace + 1.0e-4
        xy = a[1, 2] / trace
        block[0].pair_inverse = wp.vec3(yy, -xy, xx) / (trace * (xx * yy - xy * xy))
        pair_step = 2.0 / (trace * (xx + yy + wp.sqrt((xx - yy) * (xx - yy) + 4.0 * xy * xy)))
    block[0].pair_step = pair_step


@stage
def dofs_of(s: wp.ref[Scene], w: wp.ref[World], i: int) -> wp.array[Entry]:
    """Entries that have the DOFs of block i."""
    return entries_of(s, block_at(s, w, wp.where(block_at(s, w, i)[0].manifold == SUMS, i - 1, i)))


@stage
def residual(s: wp.ref[Scene], w: wp.ref[World], i: int) -> wp.vec3:
    """How far the velocity of a block's rows is above its target."""
    block = block_at(s, w, i)
    entries = entries_of(s, block)
    places = dofs_of(s, w, i)
    total = block[0].offset
    for base in range(0, block[0].support, CHUNK):
        for k in range(wp.static(CHUNK)):
            total += entries[base + k].z * w.dofs[places[base + k].dof].u
    return total


@stage
def stabilization_velocity(s: wp.ref[Scene], w: wp.ref[World], gap: float) -> float:
    """A unilateral row's least velocity: close a gap within the step, or apply Baumgarte stabilisation."""
    return wp.where(gap > 0.0, -gap / w.h, -s.settings[w.index].baumgarte * gap / w.dt)


@wp.func
def pressure(b: Block, impulse: float) -> float:
    """What a contact's normal impulse leaves for its surfaces to bear, once its adhesion is added."""
    return wp.where(extended(), impulse - b.low, impulse)
