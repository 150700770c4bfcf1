"""Tendons, and the actuators on joints, tendons and sites."""

from typing import Any

import mujoco
import numpy as np

from steel.robot.coordinates import rotated
from steel.robot.from_mujoco.bodies import BALL, FREE, joint_bodies
from steel.robot.from_mujoco.source import Conversion, compliance, span
from steel.solver.model import scene
from steel.solver.model.attributes import add_actuator, add_tendon

_Wrap, _Trn, _Dyn, _Gain, _Bias = mujoco.mjtWrap, mujoco.mjtTrn, mujoco.mjtDyn, mujoco.mjtGain, mujoco.mjtBias
_DYNAMICS = {
    int(_Dyn.mjDYN_NONE): scene.DIRECT,
    int(_Dyn.mjDYN_INTEGRATOR): scene.INTEGRATOR,
    int(_Dyn.mjDYN_FILTER): scene.FILTER,
    int(_Dyn.mjDYN_FILTEREXACT): scene.EXACT_FILTER,
}


def tendon_terms(c: Conversion, tendon: int, factor: float = 1.0) -> list[dict[str, Any]]:
    """Of `factor` times its length. A spatial one runs from site to site, and a branch after a pulley counts less."""
    m, terms, scale, last = c.m, [], factor, None
    for wrap in range(m.tendon_adr[tendon], m.tendon_adr[tendon] + m.tendon_num[tendon]):
        kind, target, number = _Wrap(m.wrap_type[wrap]), m.wrap_objid[wrap], m.wrap_prm[wrap]
        if kind == _Wrap.mjWRAP_JOINT:
            terms.append({"dof": c.dof(target), "a": (factor * number, 0, 0)})
        elif kind == _Wrap.mjWRAP_PULLEY:
            scale, last = factor / number, None
        elif kind == _Wrap.mjWRAP_SITE:
            if last is not None:
                ends = {"body_a": c.bodies[m.site_bodyid[last]], "body_b": c.bodies[m.site_bodyid[target]]}
                points = {"a": m.site_pos[last], "b": m.site_pos[target], "c": (scale, 0, 0)}
                terms.append({"kind": scene.SEGMENT_TERM, **ends, **points})
            last = target
        else:
            c.leave_out("the wrapping of tendons round geoms", "tendon", tendon)
    return terms


def _reflected(m: Any, name: str, kinds: tuple[Any, ...], target: int) -> float:
    """The `armature` or `damping` that a joint's or a tendon's actuators add to it through their gears."""
    own = np.isin(m.actuator_trntype, list(map(int, kinds))) & (m.actuator_trnid[:, 0] == target)
    return float((getattr(m, f"actuator_{name}") * m.actuator_gear[m.actuator_outadr, 0] ** 2)[own].sum())


def add_tendons(c: Conversion) -> None:
    """The file's come first, so that they keep their numbers."""
    m = c.m
    for t in range(m.ntendon):
        terms, inverse_mass = tendon_terms(c, t), m.tendon_invweight0[t]
        armature, damping = (
            getattr(m, f"tendon_{name}")[t] + _reflected(m, name, (_Trn.mjTRN_TENDON,), t)
            for name in ("armature", "damping")
        )
        if armature and any("dof" not in term for term in terms):
            c.leave_out("the velocity terms of a spatial tendon's armature", "tendon", t)
        add_tendon(
            c.builder,
            terms,
            stiffness=m.tendon_stiffness[t] * c.on("SPRING"),
            rest=m.tendon_lengthspring[t],
            damping=damping * c.on("DAMPER"),
            armature=armature,
            friction=m.tendon_frictionloss[t],
            range=span(m.tendon_limited[t], m.tendon_range[t]),
            limit_compliance=compliance(
                m.tendon_solref_lim[t], m.tendon_solimp_lim[t], inverse_mass, m.tendon_margin[t]
            ),
            friction_compliance=compliance(m.tendon_solref_fri[t], m.tendon_solimp_fri[t], inverse_mass),
        )


def _transmission(c: Conversion, i: int) -> dict[str, Any] | None:
    """An actuator's DOF or tendon and its gear, or None if it has a kind that Steel lacks."""
    m = c.m
    kind, (target, other), gear = (
        _Trn(m.actuator_trntype[i]),
        m.actuator_trnid[i],
        m.actuator_gear[m.actuator_outadr[i]],
    )
    if kind == _Trn.mjTRN_TENDON:
        return {"tendon": target, "gear": gear[0]}
    if kind == _Trn.mjTRN_SITE and other < 0:
        force, torque = rotated(np.roll(m.site_quat[target], -1), gear.reshape(2, 3))
        term = {"kind": scene.WRENCH_TERM, "a": force, "b": m.site_pos[target], "c": torque}
        return {"tendon": add_tendon(c.builder, [term | {"body_b": c.bodies[m.site_bodyid[target]]}])}
    if kind not in (_Trn.mjTRN_JOINT, _Trn.mjTRN_JOINTINPARENT) or m.jnt_type[target] == FREE:
        return None
    if m.jnt_type[target] == BALL:
        term = {"kind": scene.BALL_TERM, "a" if kind == _Trn.mjTRN_JOINT else "b": gear[:3]}
        return {"tendon": add_tendon(c.builder, [term | joint_bodies(c, target)])}
    return {"dof": c.dof(target), "gear": gear[0]}


def _is_affine(m: Any, i: int) -> bool:
    gain, bias = _Gain(m.actuator_gaintype[i]), _Bias(m.actuator_biastype[i])
    known = gain in (_Gain.mjGAIN_FIXED, _Gain.mjGAIN_AFFINE) and bias in (_Bias.mjBIAS_NONE, _Bias.mjBIAS_AFFINE)
    return known and m.actuator_dyntype[i] in _DYNAMICS and m.actuator_ctrlnum[i] == 1 and m.actuator_plugin[i] < 0


def add_actuators(c: Conversion) -> list[str]:
    """One for each entry of `ctrl`, whose names are returned. One that is left out or disabled exerts no force."""
    m, builder, names = c.m, c.builder, []
    for joint in range(m.njnt):
        armature, damping = (
            _reflected(m, name, (_Trn.mjTRN_JOINT, _Trn.mjTRN_JOINTINPARENT), joint) for name in ("armature", "damping")
        )
        for dof in range(c.dof(joint), c.dof(joint) + sum(builder.joint_dof_dim[c.joints[joint]])):
            builder.joint_armature[dof] += armature
            builder.joint_damping[dof] += damping * c.on("DAMPER")
    for i in range(m.nactuator):
        names += [
            c.name("actuator", i) + f"[{k}]" * int(m.actuator_ctrlnum[i] > 1) for k in range(m.actuator_ctrlnum[i])
        ]
        transmission = _transmission(c, i) if _is_affine(m, i) else None
        if transmission is None:
            what = "actuators that are muscles, DC motors, PID or plugins"
            c.leave_out(
                "actuators on free joints, bodies, cranks or two sites" if _is_affine(m, i) else what, "actuator", i
            )
            for _ in range(m.actuator_ctrlnum[i]):
                add_actuator(builder, dof=0, gain=(0, 0, 0))
            continue
        on = c.on("ACTUATION") and not (
            0 <= m.actuator_group[i] <= 30 and m.opt.disableactuator >> m.actuator_group[i] & 1
        )
        ctrl, affine = m.actuator_ctrladr[i], m.actuator_gaintype[i] == int(_Gain.mjGAIN_AFFINE)
        add_actuator(
            builder,
            **transmission,
            gain=m.actuator_gainprm[i, :3] * [1, affine, affine] * on,
            bias=m.actuator_biasprm[i, :3] * (m.actuator_biastype[i] == int(_Bias.mjBIAS_AFFINE)) * on,
            dynamics=_DYNAMICS[m.actuator_dyntype[i]],
            time_constant=max(m.actuator_dynprm[i, 0], 0),
            early=m.actuator_actearly[i],
            ctrl_range=span(m.actuator_ctrllimited[ctrl] and c.on("CLAMPCTRL"), m.actuator_ctrlrange[ctrl]),
            act_range=span(m.actuator_actlimited[i], m.actuator_actrange[i]),
            force_range=span(m.actuator_forcelimited[i] and on, m.actuator_forcerange[i]),
        )
    return names
