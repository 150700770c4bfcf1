"""The entries of rows: their Jacobian J, in the coordinates in which the mass matrix is the identity."""

from typing import TypeAlias

import warp as wp

from steel.solver.constraints.pool import close_row, dofs_to_root, has_pool, open_row
from steel.solver.constraints.rows import Rows
from steel.solver.lanes import stage
from steel.solver.model.scene import Scene
from steel.solver.model.workspace import Block, Entry, World, own_entries

# Three wrenches side by side, with a row for each component. The fourth column fills out a CPU's vector registers.
Wrenches: TypeAlias = wp.types.matrix((6, 4), float)  # type: ignore[valid-type]
Products: TypeAlias = wp.types.matrix((3, 4), float)  # type: ignore[valid-type]


@wp.struct
class Load:
    """About the centre of mass of one link."""

    link: int
    wrenches: Wrenches
    twins: Wrenches


@wp.func
def moved(m: Wrenches, r: wp.vec3) -> Wrenches:
    """The same, about a point r further on."""
    result = m
    result[3] = m[3] + (m[1] * r[2] - m[2] * r[1])
    result[4] = m[4] + (m[2] * r[0] - m[0] * r[2])
    result[5] = m[5] + (m[0] * r[1] - m[1] * r[0])
    return result


@wp.func
def row_of(m: Wrenches, motion: wp.spatial_vector, own: float, root: float) -> wp.vec4:
    """One DOF's entry of z, where `own` is the first row's weight on that DOF itself."""
    slide = m[0] * motion[0] + m[1] * motion[1] + m[2] * motion[2]
    turn = m[3] * motion[3] + m[4] * motion[4] + m[5] * motion[5]
    return (slide + turn + wp.vec4(own, 0.0, 0.0, 0.0)) * root


@stage
def wrenches_on(w: wp.ref[World], link: int, point: wp.vec3, axes: wp.mat33, angular: bool) -> Wrenches:
    m = Wrenches()
    for k in range(3):
        column = wp.vec4(axes[0, k], axes[1, k], axes[2, k], 0.0)
        m[k] = wp.where(angular, wp.vec4(), column)
        m[k + 3] = wp.where(angular, column, wp.vec4())
    if link >= 0:
        m = moved(m, w.links[link].com - point)
    return m


@wp.func
def square(p: Products) -> wp.mat33:
    return wp.mat33(p[0, 0], p[0, 1], p[0, 2], p[1, 0], p[1, 1], p[1, 2], p[2, 0], p[2, 1], p[2, 2])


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
    near = Load(rows.link_a, wrenches_on(w, rows.link_a, rows.point_a, -rows.axes, rows.angular), Wrenches())  # type: ignore[call-arg]
    far = Load(rows.link_b, wrenches_on(w, rows.link_b, rows.point_b, rows.axes, rows.angular), Wrenches())  # type: ignore[call-arg]
    if two:
        near.twins = wrenches_on(w, rows.link_a, twin.point_a, -twin.axes, False)
        far.twins = wrenches_on(w, rows.link_b, twin.point_b, twin.axes, False)
    products = Products()
    twin_products = Products()
    count = int(0)
    while near.link >= 0 or far.link >= 0:
        if near.link > far.link:
            deeper = near
            near = far
            far = deeper
        elif near.link == far.link:
            far.wrenches += near.wrenches
            far.twins += near.twins
            near.link = -1
        info = w.links[far.link].info
        for k in range(info.dof_count):
            d = info.dof + info.dof_count - 1 - k
            dof = w.dofs[d]
            if dof.root != 0.0:
                own = wp.where(d == rows.dof_a, rows.weight_a, 0.0) + wp.where(d == rows.dof_b, rows.weight_b, 0.0)
                z = row_of(far.wrenches, dof.motion, own, dof.root)
                far.wrenches -= wp.outer(dof.reaction, z)
                products += wp.outer(wp.vec3(z[0], z[1], z[2]), z)
                if count < entries.shape[0]:
                    entries[count] = Entry(wp.vec3(z[0], z[1], z[2]), d)  # type: ignore[call-arg]
                    if two:
                        y = row_of(far.twins, dof.motion, 0.0, dof.root)
                        far.twins -= wp.outer(dof.reaction, y)
                        twin_products += wp.outer(wp.vec3(y[0], y[1], y[2]), y)
                        twin_entries[count] = Entry(wp.vec3(y[0], y[1], y[2]), d)  # type: ignore[call-arg]
                count += 1
        if info.parent >= 0:
            step = w.links[info.parent].com - w.links[far.link].com
            far.wrenches = moved(far.wrenches, step)
            if two:
                far.twins = moved(far.twins, step)
        far.link = info.parent
    if count > entries.shape[0]:  # the pool is used up, or the model's own list of pairs did not foresee these shapes
        s.memory.overflow[w.index] = True
        count = 0
        products = Products()
        twin_products = Products()
    close_row(s, block, entries, count)
    if two:
        other[0].support = count
    return square(products), square(twin_products)
