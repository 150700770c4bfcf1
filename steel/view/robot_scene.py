"""The experiment that `steel.explore` makes of a robot."""

import copy
import dataclasses
import math
from typing import Any

import newton
import numpy as np

from steel import signals as s
from steel.experiment.experiment import Experiment
from steel.experiment.parameters import Slider
from steel.robot.ground import has_ground, set_down
from steel.robot.robot import Robot
from steel.solver.arrays import host
from steel.view.bodies import FLOATING
from steel.view.quick import quick_experiment

_SECONDS = 3.0
_SWAY = 0.5  # Hz, of the motion that the drives are asked for


def robot_experiment(
    robot: Robot, *, keyframe: str | int | None = None, ground: bool | None = None, **keywords: Any
) -> Experiment:
    """It starts from the file's first keyframe. One that floats is set down on a ground, if the file has none."""
    start = dict(robot.keyframe(keyframe or 0)) if robot.keyframes or keyframe is not None else {}
    builder = copy.deepcopy(robot.builder)
    for name in {"joint_q", "joint_qd"} & start.keys():
        setattr(builder, name, start.pop(name).tolist())
    builder.joint_target_q = list(builder.joint_q)
    placed = dataclasses.replace(robot, builder=builder)
    if ground is None:
        ground = robot.floating and not has_ground(builder) and bool(np.any(builder.gravity))
    if ground and robot.floating:
        set_down(builder, placed.model(device="cpu"))
    model = placed.model(ground=bool(ground))
    keywords = {"title": robot.name, "seconds": _SECONDS, "dt": robot.dt, **robot.options, **keywords}
    keywords |= keywords.pop("options", None) or {}
    sets = {name: values for name, values in start.items() if values.any()}
    sets |= keywords.pop("sets", None) or _sliders(model, keywords["dt"], start.get("ctrl"), robot.floating)
    return quick_experiment(model, "robot", sets=sets, **keywords)


def _sliders(model: newton.Model, dt: float, ctrl: np.ndarray | None, floating: bool) -> dict[Any, Any]:
    now = float(f"{1 / dt:.12g}")
    sets: dict[Any, Any] = {"dt": 1 / Slider("rate", now, now / 16, now * 4, unit="Hz", label="Step rate", log=True)}
    counts = np.diff(host(model, "joint_qd_start", int))
    jointed = ~np.isin(host(model, "joint_type", int), FLOATING) & (host(model, "joint_articulation", int) >= 0)
    dofs = np.flatnonzero(jointed.repeat(counts))
    if (gain := host(model, "actuator_gain").reshape(-1, 3)).size:
        motion = Slider("motion", 0 if floating else 0.2, 0, 1, label="Motion, as a share of the range")
        servos = host(model, "actuator_bias").reshape(-1, 3)[:, 1] < 0
        sets |= _servos(model, np.flatnonzero(servos), np.zeros(len(gain)) if ctrl is None else ctrl, motion)
        sets |= _drives(model, np.flatnonzero(~servos & (gain[:, 0] != 0)), np.flatnonzero(servos), motion)
    if dofs.size:
        armature = Slider("armature", 0, 0, 1, unit="kg·m²", label="Added armature", log=True, floor=1e-5)
        damping = Slider("damping", 0, 0, 100, unit="N·m·s/rad", label="Added damping", log=True, floor=1e-3)
        every = tuple(dofs.tolist())
        sets |= {("joint_armature", every): s.original + armature, ("joint_damping", every): s.original + damping}
    return sets


def _sway(index: int) -> Any:
    """From rest, and each at its own pace."""
    return np.sin(2 * math.pi * _SWAY * (1 + 0.2 * (index % 4)) * s.t)


def _servos(model: newton.Model, servos: np.ndarray, ctrl: np.ndarray, motion: Slider) -> dict[Any, Any]:
    """The file's own position actuators."""
    if not servos.size:
        return {}
    stiffer = Slider("kp_scale", 1, 0.01, 100, unit="×", label="Servos' kp", log=True)
    damped = Slider("kv_scale", 1, 0.01, 100, unit="×", label="Servos' kv", log=True)
    every, ranges = tuple(servos.tolist()), host(model, "actuator_ctrl_range").reshape(-1, 2)
    sets = {("actuator_gain", every, 0): stiffer * s.original}
    sets |= {("actuator_bias", every, term): stiffer * s.original for term in (0, 1)}
    if host(model, "actuator_bias").reshape(-1, 3)[servos, 2].any():
        sets["actuator_bias", every, 2] = damped * s.original
    reach = np.where(np.isfinite(ranges).all(axis=1), np.ptp(ranges, axis=1) / 2, 1.0)
    return sets | {("ctrl", i): float(ctrl[i]) + motion * float(reach[i]) * _sway(i) for i in every}  # type: ignore[operator]


def _drives(model: newton.Model, motors: np.ndarray, servos: np.ndarray, motion: Slider) -> dict[Any, Any]:
    """A PD drive on each joint that has only a motor, as strong as that is. Without one the robot would collapse."""
    starts = host(model, "joint_qd_start", int)
    on = host(model, "actuator_dof", int)
    motors = motors[(on[motors] >= 0) & ~np.isin(on[motors], on[servos])]
    if not motors.size:
        return {}
    control, force = (np.abs(host(model, f"actuator_{k}_range").reshape(-1, 2)).max(1) for k in ("ctrl", "force"))
    gain, gear = np.abs(host(model, "actuator_gain").reshape(-1, 3)[:, 0]), np.abs(host(model, "actuator_gear"))
    effort = np.bincount(on[motors], np.minimum(control[motors] * gain[motors], force[motors]) * gear[motors])
    dofs = np.unique(on[motors])
    joints = np.searchsorted(starts, dofs, side="right") - 1
    # Stiff enough that the robot's weight, on a lever of its own size, bends a joint by a tenth of a radian.
    span = np.linalg.norm(host(model, "joint_X_p").reshape(-1, 7)[joints, :3], axis=1).max()
    usual = float(f"{max(10 * 9.81 * host(model, 'body_mass').sum() * max(span, 0.1), 0.01):.1g}")
    kp = Slider("kp", usual, 0, 100 * usual, unit="N·m/rad", label="PD drives' kp", log=True)
    kd = Slider("kd", usual / 50, 0, usual, unit="N·m·s/rad", label="PD drives' kd", log=True)
    every = tuple(dofs.tolist())
    sets = {("joint_target_ke", every): kp, ("joint_target_kd", every): kd}
    sets["joint_effort_limit", every] = np.minimum(effort[dofs], host(model, "joint_effort_limit")[dofs])
    lower, upper, rest = (host(model, f"joint_{name}") for name in ("limit_lower", "limit_upper", "q"))
    for dof, coord in zip(every, host(model, "joint_q_start", int)[joints].tolist(), strict=True):
        reach, middle = min((upper[dof] - lower[dof]) / 2, 1.0), np.clip(rest[coord], lower[dof], upper[dof])
        sets["joint_target_q", coord] = float(middle) + motion * float(reach) * _sway(dof)
    return sets
