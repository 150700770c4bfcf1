"""Equality constraints. A `connect` or a `weld` is a joint that closes a loop, and a linear `joint` is a mimic."""

import warnings

import mujoco
import numpy as np

from steel.robot.from_mujoco.source import Conversion, compliance, transform
from steel.robot.from_mujoco.transmissions import tendon_terms
from steel.solver.model.attributes import add_tendon, assign

_Eq = mujoco.mjtEq


def add_equalities(c: Conversion) -> None:
    m = c.m
    for i in range(m.neq):
        kind, active = _Eq(m.eq_type[i]), bool(m.eq_active0[i]) and c.on("CONSTRAINT", "EQUALITY")
        if kind in (_Eq.mjEQ_CONNECT, _Eq.mjEQ_WELD):
            _close_loop(c, i, active)
        elif active and kind == _Eq.mjEQ_JOINT:
            _couple_joints(c, i)
        elif active and kind == _Eq.mjEQ_TENDON:
            _couple_tendons(c, i)
        elif active:
            c.leave_out(f"{kind.name.removeprefix('mjEQ_').lower()} equalities", "equality", i)


def _close_loop(c: Conversion, i: int, active: bool) -> None:
    m, data = c.m, c.m.eq_data[i]
    ids, welded = [m.eq_obj1id[i], m.eq_obj2id[i]], m.eq_type[i] == int(_Eq.mjEQ_WELD)
    if m.eq_objtype[i] == int(mujoco.mjtObj.mjOBJ_SITE):
        frames, ids = [transform(m.site_pos[site], m.site_quat[site]) for site in ids], m.site_bodyid[ids].tolist()
    elif welded:
        frames = [transform(data[3:6], data[6:10]), transform(data[:3])]
    else:
        frames = [transform(data[:3]), transform(data[3:6])]
    (parent, on_parent), (child, on_child) = sorted(zip(ids, frames, strict=True), key=lambda side: side[0])
    if parent == child:
        return
    lever = 0.5 * data[10] if welded else 0.0  # MuJoCo's error is this times the angle
    add = c.builder.add_joint_fixed if lever else c.builder.add_joint_ball
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Adding a .* joint between")  # beside a joint of the tree, as it is meant
        joint = add(
            c.bodies[parent],
            c.bodies[child],
            parent_xform=on_parent,
            child_xform=on_child,
            label=c.name("equality", i),
            enabled=active,
            collision_filter_parent=False,
        )
    linear, angular = m.body_invweight0[ids].sum(axis=0)
    assign(
        c.builder,
        "joint_compliance",
        joint,
        compliance(m.eq_solref[i], m.eq_solimp[i], linear, lever and angular / lever**2, lever),
    )


def _couple_joints(c: Conversion, i: int) -> None:
    """y − y₀ = a polynomial in x − x₀. Whatever a mimic joint cannot hold is a tendon that is kept at one length."""
    m, builder = c.m, c.builder
    joints, coefs = [joint for joint in (m.eq_obj1id[i], m.eq_obj2id[i]) if joint >= 0], m.eq_data[i, :5]
    soft = compliance(m.eq_solref[i], m.eq_solimp[i], m.dof_invweight0[m.jnt_dofadr[joints]].sum())
    (y0, *x0), ours = m.qpos0[m.jnt_qposadr[joints]], [c.joints[joint] for joint in joints]
    if x0 and not coefs[2:].any() and _can_mimic(c, *ours):
        builder.set_joint_mimic(*ours, coeffs=(float(y0 + coefs[0] - coefs[1] * x0[0]), float(coefs[1])))
        assign(builder, "joint_compliance", ours[0], soft)
        return
    terms = [{"dof": c.dof(joints[0]), "a": (1, 0, 0), "b": (0, y0, 0)}]
    terms += [{"dof": c.dof(joints[1]), "a": -coefs[1:4], "b": (-coefs[4], x, 0)} for x in x0]
    add_tendon(builder, terms, is_equality=True, range=np.full(2, coefs[0]), limit_compliance=soft)


def _couple_tendons(c: Conversion, i: int) -> None:
    """y − y₀ = a₀ + a₁·(x − x₀) keeps a third tendon, y − a₁·x, at one length."""
    m = c.m
    tendons, coefs = [t for t in (m.eq_obj1id[i], m.eq_obj2id[i]) if t >= 0], m.eq_data[i, :5]
    if len(tendons) > 1 and coefs[2:].any():
        c.leave_out("the nonlinear terms of tendon equalities", "equality", i)
    factors = [1.0, -coefs[1]][: len(tendons)]
    terms = [term for t, factor in zip(tendons, factors, strict=True) for term in tendon_terms(c, t, factor)]
    soft = compliance(m.eq_solref[i], m.eq_solimp[i], m.tendon_invweight0[tendons].sum())
    length = coefs[0] + m.tendon_length0[tendons] @ factors
    add_tendon(c.builder, terms, is_equality=True, range=np.full(2, length), limit_compliance=soft)


def _can_mimic(c: Conversion, follower: int, leader: int) -> bool:
    leaders, tree = c.builder.joint_mimic_joint, c.builder.joint_articulation
    return leaders[follower] < 0 and leaders[leader] < 0 and follower not in leaders and tree[follower] == tree[leader]
