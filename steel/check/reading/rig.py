"""What the trials add to a MuJoCo model. This runs in the compiler's own process."""

import math
from collections.abc import Collection

import mujoco


def add_rig(spec: mujoco.MjSpec, ground: bool, idle: Collection[str] = ()) -> None:
    """A position actuator with no gains for each hinge and slider that is not `idle`, and on request a floor."""
    model = spec.compile()
    for joint in sorted(spec.joints, key=lambda joint: joint.id):
        if joint.type in (mujoco.mjtJoint.mjJNT_HINGE, mujoco.mjtJoint.mjJNT_SLIDE) and joint.name not in idle:
            joint.name = joint.name or f"steel check: joint {joint.id}"
            drive = spec.add_actuator(target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
            # It starts out with the file's defaults.
            drive.gaintype, drive.biastype = mujoco.mjtGain.mjGAIN_FIXED, mujoco.mjtBias.mjBIAS_AFFINE
            drive.dyntype, drive.actdim = mujoco.mjtDyn.mjDYN_NONE, 0
            drive.ctrllimited = drive.forcelimited = drive.actlimited = mujoco.mjtLimited.mjLIMITED_FALSE
            drive.gainprm[:] = drive.biasprm[:] = drive.damping[:] = drive.actrange[:] = 0
            drive.armature = drive.inheritrange = drive.delay = drive.nsample = drive.ctrlspec = 0
            drive.gear = [1, 0, 0, 0, 0, 0]
    if ground and floor_of(model) is None:
        floor = spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1], pos=[0, 0, 0])
        floor.quat, floor.alt.type, floor.fromto[0] = [1, 0, 0, 0], mujoco.mjtOrientation.mjORIENTATION_QUAT, math.nan
        floor.meshname, floor.contype, floor.conaffinity = "", 2**31 - 1, 2**31 - 1


def rigged(spec: mujoco.MjSpec) -> mujoco.MjModel:
    """An MJCF file's model with the rig. Only a floating robot needs the ground."""
    add_rig(spec, any(joint.type == mujoco.mjtJoint.mjJNT_FREE for joint in spec.joints))
    return spec.compile()


def floor_of(model: mujoco.MjModel) -> int | None:
    """The level plane or the height field on which things can stand."""
    paired = {*model.pair_geom1.tolist(), *model.pair_geom2.tolist()}
    for geom in range(model.ngeom):
        ground = model.geom_type[geom] in (int(mujoco.mjtGeom.mjGEOM_PLANE), int(mujoco.mjtGeom.mjGEOM_HFIELD))
        level = abs(model.geom_quat[geom, 1:3]).max() < 0.2
        if ground and level and (model.geom_contype[geom] or model.geom_conaffinity[geom] or geom in paired):
            return geom
    return None
