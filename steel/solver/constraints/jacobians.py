"""The entries of rows: their Jacobian J, in the coordinates in which the mass matrix is the identity."""

from typing import TypeAlias

import warp as wp

from steel.solver.constraints.pool import close_row, dofs_to_root, has_pool, open_row
from steel.solver.constraints.rows import Rows
from steel.solver.lanes import stage
from steel.solver.model.scene import Scene
from steel.solver.model.workspace import Block, Entry, World, own_entries

# A number for each of a block's three rows, and for each of its twin's. Two more fill out a CPU's vector register.
ByRow: TypeAlias = wp.types.vector(8, float)  # type: ignore[valid-type]
Wrenches: TypeAlias = wp.types.matrix((6, 8), float)  # type: ignore[valid-type]
Products: TypeAlias = wp.types.matrix((3, 8), float)  # type: ignore[valid-type]


@wp.struct
class Load:
    """About the centre of mass of one link."""

    link: int
    wrenches: Wrenches


@wp.func
def by_row(own: wp.vec3, twin: wp.vec3) -> ByRow:
    return ByRow(own[0], own[1], own[2], 0.0, twin[0], twin[1], twin[2], 0.0)


@wp.func
def by_block(own: float, twin: float) -> ByRow:
    return ByRow(own, own, own, own, twin, twin, twin, twin)


@wp.func
def moved(m: Wrenches, r: wp.vec3, twin_r: wp.vec3) -> Wrenches:
    """The same, about a point r further on."""
    x = by_block(r[0], twin_r[0])
    y = by_block(r[1], twin_r[1])
    z = by_block(r[2], twin_r[2])
    result = m
    result[3] = m[3] + (wp.cw_mul(m[1], z) - wp.cw_mul(m[2], y))
    result[4] = m[4] + (wp.cw_mul(m[2], x) - wp.cw_mul(m[0], z))
    result[5] = m[5] + (wp.cw_mul(m[0], y) - wp.cw_mul(m[1], x))
    return result


@wp.func
def row_of(m: Wrenches, motion: wp.spatial_vector, own: float, root: float) -> ByRow:
    """One DOF's entry of z, where `own` is the first row's weight on that DOF itself."""
    slide = m[0] * motion[0] + m[1] * motion[1] + m[2] * motion[2]
    turn = m[3] * motion[3] + m[4] * motion[4] + m[5] * motion[5]
    return (slide + turn + by_row(wp.vec3(own, 0.0, 0.0), wp.vec3())) * root


@stage
def load_on(
    w: wp.ref[World], link: int, sign: float, rows: Rows, point: wp.vec3, twin: Rows, twin_point: wp.vec3
) -> Load:
    m = Wrenches()
    for k in range(3):
        column = by_row(wp.transpose(rows.axes)[k], wp.transpose(twin.axes)[k]) * sign
        m[k] = wp.where(rows.angular, ByRow(), column)
        m[k + 3] = wp.where(rows.angular, column, ByRow())
    if link >= 0:
        m = moved(m, w.links[link].com - point, w.links[link].com - twin_point)
    return Load(link, m)  # type: ignore[call-arg]


@wp.func
def square(p: Products, first: int) -> wp.mat33:
    m = wp.mat33()
    for k in range(3):
        m[k] = wp.vec3(p[k, first], p[k, first + 1], p[k, first + 2])
    return m


@stage
def project(
    s: wp.ref[Scene],
    w: wp.ref[World],
    rows: Rows,
    block: wp.array[Block],
    two: bool,
    twin: Rows,
    other: wp.array[Block],
) -> tuple[wp.mat33, wp.mat33]:
    """Write z = Kᵀ·Jᵀ by carrying unit impulses to the root, and return the response J·H⁻¹·Jᵀ = zᵀ·z.

    Only the ancestors of the two links take part. The deeper side climbs first, and the two merge where they meet.
    Each DOF waits for the one before, so a CPU does `two` at the price of one: a contact's `twin` has the same links.
    """
    most = int(0)
    if has_pool(s):
        most = wp.min(dofs_to_root(w, rows.link_a) + dofs_to_root(w, rows.link_b), w.info.dof_count)
    entries = open_row(s, w, block, most)
    twin_entries = own_entries(other)
    near = load_on(w, rows.link_a, -1.0, rows, rows.point_a, twin, twin.point_a)
    far = load_on(w, rows.link_b, 1.0, rows, rows.point_b, twin, twin.point_b)
    products = Products()
    count = int(0)
    while near.link >= 0 or far.link >= 0:
        if near.link > far.link:
            deeper = near
            near = far
            far = deeper
        elif near.link == far.link:
            far.wrenches += near.wrenches
            near.link = -1
        info = w.links[far.link].info
        for k in range(info.dof_count):
            d = info.dof + info.dof_count - 1 - k
            dof = w.dofs[d]
            if dof.root != 0.0:
                own = wp.where(d == rows.dof_a, rows.weight_a, 0.0) + wp.where(d == rows.dof_b, rows.weight_b, 0.0)
                z = row_of(far.wrenches, dof.motion, own, dof.root)
                far.wrenches -= wp.outer(dof.reaction, z)
                for j in range(3):
                    products[j] = products[j] + wp.cw_mul(by_block(z[j], z[4 + j]), z)
                if count < entries.shape[0]:
                    entries[count] = Entry(wp.vec3(z[0], z[1], z[2]), d)  # type: ignore[call-arg]
                    if two:
                        twin_entries[count] = Entry(wp.vec3(z[4], z[5], z[6]), d)  # type: ignore[call-arg]
                count += 1
        if info.parent >= 0:
            step = w.links[info.parent].com - w.links[far.link].com
            far.wrenches = moved(far.wrenches, step, step)
        far.link = info.parent
    if count > entries.shape[0]:  # the pool is used up, or the model's own list of pairs did not foresee these shapes
        s.memory.overflow[w.index] = True
        count = 0
        products = Products()
    close_row(s, block, entries, count)
    if two:
        other[0].support = count
    return square(products, 0), square(products, 4)
