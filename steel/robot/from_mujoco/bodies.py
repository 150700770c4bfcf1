"""Bodies and joints. Each of a body's joints carries a link of its own, and only the last of those has the mass."""

import mujoco
import numpy as np
import warp as wp
from newton import JointTargetMode, JointType, ModelBuilder

from steel.robot.from_mujoco.source import Conversion, compliance, transform
from steel.solver.model.attributes import add_tendon, assign
from steel.solver.model.scene import BALL_ANGLE_TERM

FREE, BALL, SLIDE, HINGE = (
    int(getattr(mujoco.mjtJoint, f"mjJNT_{name}")) for name in ("FREE", "BALL", "SLIDE", "HINGE")
)


def add_bodies(c: Conversion) -> None:
    m, builder = c.m, c.builder
    data = mujoco.MjData(m)
    mujoco.mj_kinematics(m, data)
    trees: dict[int, list[int]] = {}
    for body in range(1, m.nbody):
        parent, mount = c.bodies[m.body_parentid[body]], transform(m.body_pos[body], m.body_quat[body])
        pose, tree = transform(data.xpos[body], data.xquat[body]), trees.setdefault(m.body_rootid[body], [])
        joints = range(m.body_jntadr[body], m.body_jntadr[body] + m.body_jntnum[body])
        for joint in joints[:-1]:
            link = builder.add_link(xform=pose, label=f"{c.name('body', body)} at {c.name('joint', joint)}")
            tree.append(_add_joint(c, joint, parent, link, mount))
            parent, mount = link, wp.transform_identity()
        link = _add_link(c, body, pose)
        if joints:
            tree.append(_add_joint(c, joints[-1], parent, link, mount))
        else:
            label = f"{c.name('body', body)} (fixed)"
            tree.append(
                builder.add_joint_fixed(parent, link, parent_xform=mount, label=label, collision_filter_parent=False)
            )
        c.bodies.append(link)
    for root, tree in trees.items():
        builder.add_articulation(tree, label=c.name("body", root))


def _add_link(c: Conversion, body: int, pose: wp.transform) -> int:
    m, axes = c.m, np.zeros((3, 3))
    mujoco.mju_quat2Mat(axes.ravel(), m.body_iquat[body])
    mass, moments = m.body_mass[body], m.body_inertia[body]
    link = c.builder.add_link(
        xform=pose,
        com=wp.vec3(*m.body_ipos[body]),
        mass=float(mass),
        inertia=wp.mat33(axes * moments @ axes.T),
        label=c.name("body", body),
        lock_inertia=True,
    )
    passive = c.on("SPRING") or c.on("DAMPER")  # with both off, MuJoCo applies no passive force at all
    assign(c.builder, "body_gravcomp", link, m.body_gravcomp[body] * passive)
    if mass > 0 and passive and (m.opt.density or m.opt.viscosity):
        sides = np.sqrt(6 * np.maximum(moments.sum() - 2 * moments, mujoco.mjMINVAL) / mass)
        fluid = [m.opt.density, m.opt.viscosity, *m.opt.wind, *sides, *np.roll(m.body_iquat[body], -1)]
        assign(c.builder, "body_fluid", link, fluid)
    return link


def _add_joint(c: Conversion, joint: int, parent: int, child: int, mount: wp.transform) -> int:
    m, builder = c.m, c.builder
    kind, axis, start = m.jnt_type[joint], wp.vec3(*m.jnt_axis[joint]), m.jnt_qposadr[joint]
    anchor, common = transform(m.jnt_pos[joint]), {"label": c.name("joint", joint), "collision_filter_parent": False}
    if kind == FREE:
        index = builder.add_joint_free(child, **common)
    else:
        # A joint's coordinate is `ref` in the pose that the file draws.
        ref, seat = float(m.qpos0[start]), wp.transform_identity()
        if kind != BALL:
            seat = (
                wp.transform(axis * ref)
                if kind == SLIDE
                else wp.transform(wp.vec3(), wp.quat_from_axis_angle(axis, ref))
            )
        axes = [ModelBuilder.JointDofConfig(axis=a) for a in (wp.vec3(*row) for row in np.eye(3)) if kind == BALL]
        axes = axes or [ModelBuilder.JointDofConfig(axis=axis)]
        index = builder.add_joint(
            {BALL: JointType.BALL, SLIDE: JointType.PRISMATIC, HINGE: JointType.REVOLUTE}[kind],
            parent,
            child,
            **{"linear_axes" if kind == SLIDE else "angular_axes": axes},
            parent_xform=mount * anchor,
            child_xform=anchor * seat,
            **common,
        )
    c.joints.append(index)
    _set_dofs(c, joint, index)
    return index


def _set_dofs(c: Conversion, joint: int, index: int) -> None:
    m, builder, kind = c.m, c.builder, c.m.jnt_type[joint]
    for k in range(sum(builder.joint_dof_dim[index])):
        theirs, dof = m.jnt_dofadr[joint] + k, c.dof(joint) + k
        builder.joint_armature[dof] = float(m.dof_armature[theirs])
        builder.joint_target_mode[dof] = int(JointTargetMode.POSITION_VELOCITY)
        if kind == FREE:
            continue
        builder.joint_stiffness[dof] = float(m.jnt_stiffness[joint]) * c.on("SPRING")
        builder.joint_damping[dof] = float(m.dof_damping[theirs]) * c.on("DAMPER")
        builder.joint_friction[dof] = float(m.dof_frictionloss[theirs])
        friction = compliance(m.dof_solref[theirs], m.dof_solimp[theirs], m.dof_invweight0[theirs])
        assign(builder, "joint_friction_compliance", dof, friction)
    if kind in (SLIDE, HINGE):
        builder.joint_rest_q[builder.joint_q_start[index]] = float(m.qpos_spring[m.jnt_qposadr[joint]])
        if m.jnt_actfrclimited[joint]:
            builder.joint_effort_limit[dof] = float(np.abs(m.jnt_actfrcrange[joint]).max())
        if m.jnt_limited[joint]:
            builder.joint_limit_lower[dof], builder.joint_limit_upper[dof] = m.jnt_range[joint].tolist()
        assign(builder, "joint_limit_compliance", dof, _limit_compliance(c, joint))


def _limit_compliance(c: Conversion, joint: int) -> list[float]:
    m = c.m
    return compliance(
        m.jnt_solref[joint], m.jnt_solimp[joint], m.dof_invweight0[m.jnt_dofadr[joint]], m.jnt_margin[joint]
    )


def joint_bodies(c: Conversion, joint: int) -> dict[str, int]:
    """The links on the two sides of a MuJoCo joint, as a tendon's term names them."""
    return {"body_a": c.builder.joint_parent[c.joints[joint]], "body_b": c.builder.joint_child[c.joints[joint]]}


def add_ball_limits(c: Conversion) -> None:
    """Each is the range of a tendon whose length is the joint's angle."""
    for joint in np.flatnonzero((c.m.jnt_type == BALL) & c.m.jnt_limited).tolist():
        term, ends = {"kind": BALL_ANGLE_TERM, **joint_bodies(c, joint)}, (-np.inf, c.m.jnt_range[joint].max())
        add_tendon(c.builder, [term], range=ends, limit_compliance=_limit_compliance(c, joint))
