"""The whole conversion."""

from typing import Any

import mujoco
import numpy as np
from newton import ModelBuilder

from steel.robot.coordinates import from_mujoco
from steel.robot.from_mujoco.bodies import add_ball_limits, add_bodies
from steel.robot.from_mujoco.coverage import name_unread
from steel.robot.from_mujoco.equalities import add_equalities
from steel.robot.from_mujoco.geoms import add_geoms
from steel.robot.from_mujoco.source import Conversion
from steel.robot.from_mujoco.transmissions import add_actuators, add_tendons
from steel.robot.robot import Robot
from steel.solver.model.attributes import register
from steel.solver.solver import SolverSteel

_ITERATIONS = 100  # MuJoCo's own solvers converge, and these stop once they have
_NAMES_SHOWN = 4


def convert(m: Any) -> Robot:
    """A `mujoco.MjModel` as a robot."""
    c = Conversion(m, ModelBuilder())
    c.builder.gravity = tuple((m.opt.gravity * c.on("GRAVITY")).tolist())
    register(c.builder)
    if (m.geom_condim > 3).any():
        SolverSteel.register_custom_attributes(c.builder)
    add_bodies(c)
    add_geoms(c)
    add_tendons(c)
    actuator_names = add_actuators(c)
    add_ball_limits(c)
    add_equalities(c)
    options = _options(c)
    name_unread(c)
    keyframes = {c.name("key", key): _keyframe(c, key) for key in range(m.nkey)}
    c.builder.joint_q = from_mujoco(c.builder, c.joints, m.qpos0, np.zeros(m.nv))["joint_q"].tolist()
    c.builder.joint_target_q = list(c.builder.joint_q)
    return Robot(
        name=m.names.partition(b"\0")[0].decode(errors="replace"),
        builder=c.builder,
        joints={c.name("joint", i): joint for i, joint in enumerate(c.joints)},
        dt=float(m.opt.timestep),
        options=options,
        left_out=[_described(what, list(dict.fromkeys(names))) for what, names in c.left_out.items()],
        actuator_names=actuator_names,
        keyframes=keyframes,
        mujoco=m,
    )


def _options(c: Conversion) -> dict[str, Any]:
    integrator = mujoco.mjtIntegrator(c.m.opt.integrator).name.removeprefix("mjINT_").lower()
    if integrator not in ("euler", "rk4", "implicit", "implicitfast"):
        c.leave_out(f"the integrator {integrator} (implicitfast stands in for it)")
    undamped = integrator == "rk4" or (integrator == "euler" and not c.on("EULERDAMP"))
    return {
        "integrator": "rk4" if integrator == "rk4" else "euler",
        "actuator_mode": "explicit" if integrator in ("euler", "rk4") else "implicit",
        "damping_mode": "explicit" if undamped else "implicit",
        "damp_after_constraints": not undamped and _late_damping_error(c, implicit="implicit" in integrator) < 0.005,
        "gyroscopic_mode": "explicit" if integrator in ("euler", "rk4") else "midpoint",
        "friction_combine": mujoco.mjtFricMix(c.m.opt.fricmix).name.removeprefix("mjFRICMIX_").lower(),
        "enable_joint_limits": c.on("CONSTRAINT", "LIMIT"),
        "enable_joint_friction": c.on("CONSTRAINT", "FRICTIONLOSS"),
        "iterations": _ITERATIONS,
    } | ({} if c.on("CONSTRAINT", "CONTACT") else {"collide": False})


def _late_damping_error(c: Conversion, *, implicit: bool) -> float:
    """The share by which damping after the constraints would understate a tendon's acceleration.

    A tendon's armature and implicit damping K are a row, and so come before the joints' damping D. That adds K·D / M to
    the inertia M + K + D.
    """
    m, worst = c.m, 0.0
    if m.tendon_armature.any():  # MuJoCo's inverse masses include it, and so do not tell M
        return 1.0
    slopes = np.abs(m.actuator_biasprm[:, 2]) * m.actuator_gear[m.actuator_outadr, 0] ** 2 * implicit
    on_tendon = m.actuator_trntype == int(mujoco.mjtTrn.mjTRN_TENDON)
    on_joint = m.actuator_trntype == int(mujoco.mjtTrn.mjTRN_JOINT)
    damping = m.dof_damping + np.bincount(m.actuator_trnid[on_joint, 0], slopes[on_joint], m.njnt)[m.dof_jntid]
    shares = m.opt.timestep * damping * m.dof_invweight0
    for t in range(m.ntendon):
        own = m.tendon_damping[t] * implicit + slopes[on_tendon & (m.actuator_trnid[:, 0] == t)].sum()
        k = m.opt.timestep * own * m.tendon_invweight0[t]
        d = shares[m.ten_J_colind[m.ten_J_rowadr[t] :][: m.ten_J_rownnz[t]]].max(initial=0)
        worst = max(worst, k * d / (1 + k + d))
    return worst


def _keyframe(c: Conversion, key: int) -> dict[str, np.ndarray]:
    m = c.m
    sets = from_mujoco(c.builder, c.joints, m.key_qpos[key], m.key_qvel[key])
    mocap = np.flatnonzero(m.body_mocapid >= 0)
    if not np.allclose(m.key_mpos[key], m.body_pos[mocap].ravel()) or not np.allclose(
        m.key_mquat[key], m.body_quat[mocap].ravel()
    ):
        c.leave_out("keyframes' poses of mocap bodies", "key", key)
    if m.nu:
        act = np.append(m.key_act[key], 0)[m.actuator_actadr].repeat(m.actuator_ctrlnum)
        sets |= {"ctrl": m.key_ctrl[key].copy(), "act": act}
    return sets


def _described(what: str, names: list[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN} more" * (len(names) > _NAMES_SHOWN)
    return f"{what}: {', '.join(names[:_NAMES_SHOWN])}{more}" if names else what
