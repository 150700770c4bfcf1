"""The MuJoCo model that is equivalent to a URDF robot.

MuJoCo's own import refuses much of what the check is there to explain, such as a link with no mass.
"""

from typing import Any

import mujoco
import newton
import numpy as np
import warp as wp
from newton import GeoType, JointType
from scipy.spatial import ConvexHull, QhullError

from steel.robot.robot import UNLIMITED

_GEOM, _JOINT = mujoco.mjtGeom, mujoco.mjtJoint
_PRIMITIVES = {
    GeoType.SPHERE: _GEOM.mjGEOM_SPHERE,
    GeoType.BOX: _GEOM.mjGEOM_BOX,
    GeoType.CAPSULE: _GEOM.mjGEOM_CAPSULE,
    GeoType.CYLINDER: _GEOM.mjGEOM_CYLINDER,
    GeoType.ELLIPSOID: _GEOM.mjGEOM_ELLIPSOID,
}


def twin_spec(builder: newton.ModelBuilder) -> mujoco.MjSpec:
    """Body b is called "b", and the joint whose first DOF is d is called "d". The masses are left to the caller."""
    spec = mujoco.MjSpec()
    spec.compiler.degree = False
    spec.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_FALSE
    bodies = {-1: spec.worldbody}
    for joint, (parent, child) in enumerate(zip(builder.joint_parent, builder.joint_child, strict=True)):
        anchor = wp.transform(*builder.joint_X_c[joint])
        frame = wp.transform(*builder.joint_X_p[joint]) * wp.transform_inverse(anchor)
        body = bodies[child] = bodies[parent].add_body(name=str(child), **_placed(frame))
        body.explicitinertial, body.mass, body.inertia, body.ipos = True, 1.0, [1.0] * 3, list(builder.body_com[child])
        body.iquat = [0.8, 0.6, 0, 0]  # so that the compiler takes no short cut that the real inertia would break
        _add_joints(body, builder, joint, anchor)
    for joint, leader in enumerate(builder.joint_mimic_joint):
        if leader >= 0:
            follower, followed = (str(builder.joint_qd_start[j]) for j in (joint, leader))
            mimic = spec.add_equality(type=mujoco.mjtEq.mjEQ_JOINT, name1=follower, name2=followed)
            mimic.objtype, mimic.data[:5] = mujoco.mjtObj.mjOBJ_JOINT, [*builder.joint_mimic_coeffs[joint], 0, 0, 0]
    _add_shapes(spec, bodies, builder)
    return spec


def _placed(frame: Any) -> dict[str, list[float]]:
    return {"pos": list(frame[:3]), "quat": [frame[6], *frame[3:6]]}


def _add_joints(body: mujoco.MjsBody, builder: newton.ModelBuilder, joint: int, anchor: wp.transform) -> None:
    first, (linear, angular) = builder.joint_qd_start[joint], builder.joint_dof_dim[joint]
    if builder.joint_type[joint] == JointType.FREE:  # MuJoCo's own has to hang on the world, and has no frame
        for axis in range(3):
            body.add_joint(name=str(first + axis), type=_JOINT.mjJNT_SLIDE, axis=np.eye(3)[axis])
        body.add_joint(name=str(first + 3), type=_JOINT.mjJNT_BALL)
        return
    for dof in range(first, first + linear + angular):
        kind = _JOINT.mjJNT_SLIDE if dof - first < linear else _JOINT.mjJNT_HINGE
        axis = wp.transform_vector(anchor, wp.vec3(*builder.joint_axis[dof]))
        body.add_joint(name=str(dof), type=kind, axis=list(axis), pos=list(anchor[:3]))


def fill_in(model: mujoco.MjModel, built: newton.Model, dofs: np.ndarray, bodies: np.ndarray) -> None:
    """Write what the compiler might refuse. `dofs` and `bodies` have Newton's index for each of MuJoCo's."""

    def per_dof(name: str) -> np.ndarray:
        return np.array(getattr(built, f"joint_{name}").numpy(), float)[dofs]

    model.opt.gravity = built.gravity.numpy()[0]
    model.dof_damping, model.dof_frictionloss = per_dof("damping"), per_dof("friction")
    bounds = np.c_[per_dof("limit_lower"), per_dof("limit_upper")][model.jnt_dofadr].clip(-1e10, 1e10)
    model.jnt_range, model.jnt_limited = bounds, (np.abs(bounds) < UNLIMITED).any(axis=1)
    effort = per_dof("effort_limit")[model.jnt_dofadr].clip(max=UNLIMITED)
    model.jnt_actfrcrange, model.jnt_actfrclimited = np.c_[-effort, effort], effort < UNLIMITED
    inertias = built.body_inertia.numpy()[bodies[1:]]
    set_inertias(model, np.r_[0, built.body_mass.numpy()[bodies[1:]]], np.vstack([np.zeros((1, 3, 3)), inertias]))
    model.dof_armature = 1.0  # the mass matrix may be singular, and this call inverts it
    mujoco.mj_setConst(model, mujoco.MjData(model))
    model.dof_armature = per_dof("armature")


def inertias(model: mujoco.MjModel) -> np.ndarray:
    """Each body's inertia about its centre of mass, along its own axes."""
    axes = np.zeros((model.nbody, 9))
    for row, quaternion in zip(axes, model.body_iquat, strict=True):
        mujoco.mju_quat2Mat(row, quaternion)
    return np.asarray(np.einsum("bik,bk,bjk->bij", axes.reshape(-1, 3, 3), model.body_inertia, axes.reshape(-1, 3, 3)))


def set_inertias(model: mujoco.MjModel, masses: np.ndarray, tensors: np.ndarray) -> None:
    model.body_mass = masses
    for body in np.flatnonzero(~np.isclose(inertias(model), tensors, rtol=1e-9, atol=1e-18).all(axis=(1, 2))):
        model.body_inertia[body], axes = np.linalg.eigh(tensors[body])
        mujoco.mju_mat2Quat(model.body_iquat[body], (axes * np.sign(np.linalg.det(axes))).ravel())
        model.body_sameframe[body] = 0
        model.geom_sameframe[model.geom_bodyid == body] = model.site_sameframe[model.site_bodyid == body] = 0


def _add_shapes(spec: mujoco.MjSpec, bodies: dict[int, mujoco.MjsBody], builder: newton.ModelBuilder) -> None:
    collides = [bool(flags & newton.ShapeFlags.COLLIDE_SHAPES) for flags in builder.shape_flags]
    for shape, body in enumerate(builder.shape_body):
        kind, scale, mesh = builder.shape_type[shape], np.array(builder.shape_scale[shape]), builder.shape_source[shape]
        with_others = collides[shape] and builder.shape_collision_group[shape] > 0  # or else only with the floor
        geom: dict[str, Any] = {"contype": collides[shape], "conaffinity": with_others}
        geom |= _placed(builder.shape_transform[shape])
        if kind in _PRIMITIVES:
            bodies[body].add_geom(type=_PRIMITIVES[kind], size=np.maximum(np.abs(scale), 1e-6), **geom)
        elif isinstance(mesh, newton.Mesh) and (hull := _hull(mesh.vertices * scale)) is not None:
            spec.add_mesh(name=str(shape), uservert=hull.ravel()).inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
            bodies[body].add_geom(type=_GEOM.mjGEOM_MESH, meshname=str(shape), **geom)
    pairs = {
        tuple(sorted((builder.shape_body[a], builder.shape_body[b])))
        for a, b in builder.shape_collision_filter_pairs
        if collides[a] and collides[b]
    }
    for a, b in sorted(pairs):
        if 0 <= a < b:
            spec.add_exclude(bodyname1=str(a), bodyname2=str(b))


def _hull(points: np.ndarray) -> np.ndarray | None:
    """None for a flat mesh, or a speck."""
    try:
        hull = ConvexHull(points)
    except QhullError:
        return None
    return points[hull.vertices] if hull.volume > 1e-10 else None
