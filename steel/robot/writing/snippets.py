"""Changes that a file cannot hold, as code for the simulators that load it."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from steel.robot.changes import Change

_NEWTON = {
    "armature": "joint_armature",
    "damping": "joint_damping",
    "friction": "joint_friction",
    "stiffness": "joint_stiffness",
    "effort": "joint_effort_limit",
    "velocity": "joint_velocity_limit",
    "kp": "joint_target_ke",
    "kv": "joint_target_kd",
    "mass": "body_mass",
    "com": "body_com",
    "inertia": "body_inertia",
}
_ISAAC_LAB = {
    "armature": "armature",
    "friction": "friction",
    "damping": "viscous_friction",
    "effort": "effort_limit_sim",
    "velocity": "velocity_limit_sim",
    "kp": "stiffness",
    "kv": "damping",
}


def snippets(changes: Sequence[Change]) -> dict[str, str]:
    """Python for "Newton", "MuJoCo" and "Isaac Lab". What one of them has no setting for is a comment there."""
    if not changes:
        return {}
    return {"Newton": _newton(changes), "MuJoCo": _mujoco(changes), "Isaac Lab": _isaac_lab(changes)}


def _literal(value: Any) -> str:
    if isinstance(value, str | bool | int):
        return repr(value)
    return repr(np.vectorize(lambda x: float(f"{x:.6g}"))(value).tolist())


def _by_hand(change: Change) -> str:
    subject = change.quantity if change.kind == "option" else f"{change.quantity} of {change.kind} {change.name!r}"
    return f"# No one setting is the {subject}: {_literal(change.value)}"


def _newton(changes: Sequence[Change]) -> str:
    lines = ["# Before builder.finalize()"]
    if any(change.kind != "option" for change in changes):
        lines.append('find = lambda labels, name: [f"/{label}".endswith(f"/{name}") for label in labels].index(True)')
    for change in changes:
        field, value = _NEWTON.get(change.quantity), _literal(change.value)
        dof = f"builder.joint_qd_start[find(builder.joint_label, {change.name!r})]"
        if change.kind == "option":
            lines.append(f"dt = {value}  # for solver.step" if change.quantity == "timestep" else _by_hand(change))
        elif change.kind == "link":
            value = {"mass": "{}", "com": "wp.vec3({})", "inertia": "wp.mat33({})"}[change.quantity].format(value)
            lines.append(f"builder.{field}[find(builder.body_label, {change.name!r})] = {value}")
        elif change.quantity == "range":
            lines.append(f"builder.joint_limit_lower[{dof}], builder.joint_limit_upper[{dof}] = {value}")
        else:
            lines.append(f"builder.{field}[{dof}] = {value}" if field else _by_hand(change))
    return "\n".join(lines)


def _mujoco(changes: Sequence[Change]) -> str:
    lines = ["# After spec = mujoco.MjSpec.from_file(path), and before spec.compile()"]
    drives: dict[str, dict[str, str]] = {}
    for change in changes:
        quantity, value = change.quantity, _literal(change.value)
        joint, body = f"spec.joint({change.name!r})", f"spec.body({change.name!r})"
        if change.kind == "option":
            if quantity == "integrator":
                value = f"mujoco.mjtIntegrator.mjINT_{change.value.upper()}"
            plain = quantity == "integrator" or not isinstance(change.value, str | bool)
            lines.append(f"spec.option.{quantity} = {value}" if plain and quantity.isidentifier() else _by_hand(change))
        elif quantity in ("kp", "kv"):
            drives.setdefault(change.name, {"kp": "0.0"})[quantity] = value
        elif quantity in ("damping", "stiffness"):
            lines.append(f"{joint}.{quantity}[0] = {value}")
        elif quantity in ("armature", "friction"):
            lines.append(f"{joint}.{'frictionloss' if quantity == 'friction' else quantity} = {value}")
        elif quantity == "mass":
            lines.append(f"{body}.mass = {value}  # of a body with an <inertial>")
        else:
            lines.append(_by_hand(change))
    for name, gains in drives.items():
        arguments = ", ".join(f"{key}={value}" for key, value in gains.items())
        lines.append(
            f"spec.add_actuator(target={name!r}, trntype=mujoco.mjtTrn.mjTRN_JOINT).set_to_position({arguments})"
        )
    return "\n".join(lines)


def _isaac_lab(changes: Sequence[Change]) -> str:
    lines: list[str] = []
    settings: dict[str, list[str]] = {}
    for change in changes:
        if change.kind in ("joint", "actuator") and change.quantity in _ISAAC_LAB:  # its keys are regular expressions
            entry = f"{re.escape(change.name)!r}: {_literal(change.value)}"
            settings.setdefault(_ISAAC_LAB[change.quantity], []).append(entry)
        elif change.quantity == "timestep":
            lines += ["# In the environment's SimulationCfg", f"dt={_literal(change.value)},"]
        else:
            lines.append(_by_hand(change))
    if settings:
        lines.append("# In the ImplicitActuatorCfg of these joints")
    return "\n".join(lines + [f"{key}={{{', '.join(entries)}}}," for key, entries in settings.items()])
