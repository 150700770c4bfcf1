"""Setting the base of an MJCF robot free, or holding it, with the keyframes carried over."""

import itertools
from typing import Any

import mujoco
import numpy as np


def set_free(spec: Any, model: Any) -> Any:
    """Give a free joint to each base that is welded to the world."""
    tops = [body for body in spec.worldbody.bodies if not body.mocap]
    bases = [body for body in tops if not body.joints and (len(tops) == 1 or body.find_all("joint"))]
    if not bases:
        return model
    ids = [body.id for body in bases]
    keys = _detach_keys(spec)
    for count, body in enumerate(bases):
        name = "floating_base" + (f"_{count}" if count else "")
        body.add_freejoint(name="" if spec.joint(name) else name)
    return _recompiled(spec, model, ids, keys)


def hold(spec: Any, model: Any) -> Any:
    """Take the free joint from each base. A loose object, with no joint below it, stays free."""
    free = [joint for joint in spec.joints if joint.type == mujoco.mjtJoint.mjJNT_FREE]
    bases = [joint for joint in free if len(free) == 1 or len(joint.parent.find_all("joint")) > 1]
    if not bases:
        return model
    ids = [joint.parent.id for joint in bases]
    _exclude_children(spec, model, ids)
    keys = _detach_keys(spec)
    for joint in bases:
        spec.delete(joint)
    return _recompiled(spec, model, ids, keys)


def _exclude_children(spec: Any, model: Any, bases: list[int]) -> None:
    """MuJoCo does not collide a link with its parent, unless that is welded to the world, as a held base will be."""
    if model.opt.disableflags & int(mujoco.mjtDisableBit.mjDSBL_FILTERPARENT):
        return
    bodies, part = {body.id: body for body in spec.bodies}, model.body_weldid
    solid, above = model.body_geomnum > 0, part[model.body_parentid[part]]
    for base in bases:
        for a, b in itertools.product(np.flatnonzero(solid & (part == base)), np.flatnonzero(solid & (above == base))):
            if (a << 16) + b not in model.exclude_signature and (b << 16) + a not in model.exclude_signature:
                bodies[a].name, bodies[b].name = bodies[a].name or f"body_{a}", bodies[b].name or f"body_{b}"
                spec.add_exclude(bodyname1=bodies[a].name, bodyname2=bodies[b].name)


def _detach_keys(spec: Any) -> list[str]:
    names = [key.name for key in spec.keys]
    for key in spec.keys:
        spec.delete(key)
    return names


def _recompiled(spec: Any, old: Any, bases: list[int], names: list[str]) -> Any:
    for name in names:
        spec.add_key(name=name)
    new = spec.compile()
    keys = min(old.nkey, new.nkey)
    (old_q, old_v), (new_q, new_v) = (_shared(model, bases) for model in (old, new))
    new.key_qpos[:keys, new_q], new.key_qvel[:keys, new_v] = old.key_qpos[:keys, old_q], old.key_qvel[:keys, old_v]
    for field in ("key_time", "key_act", "key_ctrl", "key_mpos", "key_mquat"):
        getattr(new, field)[:keys] = getattr(old, field)[:keys]
    return new


def _shared(model: Any, bases: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """Which entries of `qpos` and `qvel` do not belong to the bases."""
    owners = np.repeat(model.jnt_bodyid, np.diff([*model.jnt_qposadr, model.nq]))
    return ~np.isin(owners, bases), ~np.isin(model.dof_bodyid, bases)
