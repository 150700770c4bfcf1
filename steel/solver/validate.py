"""What a model must satisfy, and what it asks for that a step would leave out."""

import math
import numbers
import warnings
from collections.abc import Collection
from typing import Any

import numpy as np
from newton import JointType, Model, ShapeFrictionMode

from .arrays import host, members
from .scene import ControlArrays, ModelArrays

# What a number may be, by the array that holds it. Any other must be finite.
_NOT_NEGATIVE = (
    "body_mass",
    "joint_armature",
    "joint_stiffness",
    "joint_damping",
    "joint_friction",
    "joint_target_ke",
    "joint_target_kd",
    "joint_effort_limit",
    "joint_velocity_limit",
    "shape_material_mu",
    "shape_material_restitution",
    "min_torsional_patch_radius",
)
_MAY_BE_INFINITE = ("joint_effort_limit", "joint_velocity_limit", "joint_limit_lower", "joint_limit_upper")
_BY_COORD = ("joint_q", "joint_rest_q", "joint_target_q")
_BY_JOINT = ("joint_X_p", "joint_X_c", "joint_enabled", "joint_mimic_coeffs")
_JOINT_TYPES = (JointType.PRISMATIC, JointType.REVOLUTE, JointType.BALL, JointType.FIXED, JointType.FREE, JointType.D6)
_NO_LIMIT = 1.0e6  # Newton's builder writes this, or more, for a limit that was not given


class SteelWarning(UserWarning):
    """The simulation goes on, without something that was asked for."""


def named(model: Model, kind: str, indices: Any) -> str:
    """Such as "joints 'hip', 'knee' and 40 more"."""
    labels = list(dict.fromkeys(repr(getattr(model, f"{kind}_label")[i] or f"#{i}") for i in indices[:64]))
    shown = labels[:4]
    rest = f" and {len(indices) - len(shown)} more" if len(indices) > len(shown) else ""
    noun = kind if len(indices) == 1 else {"body": "bodies"}.get(kind, f"{kind}s")
    return f"{noun} {', '.join(shown)}{rest}"


def joints_of(model: Model, indices: Any, start: str = "joint_qd_start") -> np.ndarray:
    """The joints that own these DOFs (or coordinates)."""
    return np.flatnonzero(np.bincount(np.searchsorted(host(model, start, int), indices, side="right") - 1))


def positive(name: str, value: Any) -> float:
    if not isinstance(value, numbers.Real) or not 0 < float(value) < math.inf:
        raise ValueError(f"{name} must be a positive, finite number, not {value!r}")
    return float(value)


def faults(field: str, values: np.ndarray) -> tuple[np.ndarray, str]:
    """Which values of a model's array are not allowed, and what they must be."""
    bad = np.isnan(values) if field in _MAY_BE_INFINITE else ~np.isfinite(values)
    demand = "a number" if field in _MAY_BE_INFINITE else "finite"
    if field in _NOT_NEGATIVE:
        return bad | (values < 0), f"{demand} and not negative"
    return bad, demand


def _owner(model: Model, field: str, rows: np.ndarray) -> str:
    if field == "gravity":
        return f"world {rows[0]}"
    if field in _BY_JOINT:
        return named(model, "joint", rows)
    if field.startswith("joint"):
        return named(
            model, "joint", joints_of(model, rows, "joint_q_start" if field in _BY_COORD else "joint_qd_start")
        )
    return named(model, "body" if field.startswith("body") else "shape", rows)


def check_model(model: Model) -> None:
    """Raise for a number or a joint that cannot be simulated."""
    if not isinstance(model, Model):
        raise TypeError(f"expected a newton.Model, as ModelBuilder.finalize() gives, not {type(model).__name__}")
    kinds = host(model, "joint_type", int)
    if (odd := np.flatnonzero(~np.isin(kinds, _JOINT_TYPES))).size:
        kind = JointType(kinds[odd[0]])
        raise NotImplementedError(
            f"{kind.name} joints are not supported: {named(model, 'joint', odd[kinds[odd] == kind])}"
        )
    for field in (*members(ModelArrays), *members(ControlArrays)):
        values = host(model, field)
        bad, demand = faults(field, values)
        if bad.any():
            owner = _owner(model, field, np.unique(np.nonzero(bad)[0]))
            raise ValueError(f"{field} must be {demand}, but is {values[bad][0]:g} for {owner}")
    inertia = host(model, "body_inertia").reshape(-1, 3, 3)
    if (odd := np.flatnonzero((np.diagonal(inertia, axis1=1, axis2=2) < 0).any(axis=1))).size:
        raise ValueError(f"body_inertia has a negative moment for {named(model, 'body', odd)}")


def singular_error(qd_start: np.ndarray, labels: list[str], dof: int) -> ValueError:
    joint = labels[np.searchsorted(qd_start, dof, side="right") - 1]
    return ValueError(
        f"the mass matrix is singular: joint {joint!r} moves no inertia of its own. Add mass to its link, or armature."
    )


def _left_off(model: Model, decided: Collection[str]) -> list[str]:
    """What joints set that an option leaves off, or that their type has no use for."""
    dofs = host(model, "joint_dof_dim", int).reshape(-1, 2).sum(1)
    kind = host(model, "joint_type", int).repeat(dofs)
    in_tree = (host(model, "joint_articulation", int) >= 0).repeat(dofs)
    actuated = in_tree & (kind != JointType.FREE)
    plain = actuated & (kind != JointType.BALL)
    friction = host(model, "joint_friction") > 0
    limited = (host(model, "joint_limit_lower") > -_NO_LIMIT) | (host(model, "joint_limit_upper") < _NO_LIMIT)
    capped = host(model, "joint_velocity_limit") < _NO_LIMIT
    forced = friction | (sum(host(model, f"joint_{x}") for x in ("stiffness", "damping", "target_ke", "target_kd")) > 0)
    cases = [
        (friction & actuated, "friction", "enable_joint_friction"),
        (limited & plain, "position limits", "enable_joint_limits"),
        (capped & plain, "velocity limits", "enable_joint_velocity_limits"),
    ]
    lines = [
        f"the {what} of {named(model, 'joint', joints_of(model, np.flatnonzero(mask)))} (set {option}=True)"
        for mask, what, option in cases
        if mask.any() and option not in decided
    ]
    for mask, what in (
        (forced & ~actuated, "drives, springs, damping and friction on free or loop-closing"),
        ((limited | capped) & ~plain, "limits on ball, free or loop-closing"),
    ):
        if mask.any():
            lines.append(f"{what} {named(model, 'joint', joints_of(model, np.flatnonzero(mask)))}")
    return lines


def _not_simulated(model: Model) -> list[str]:
    mujoco = getattr(model, "mujoco", None)
    equalities = host(mujoco, "equality_constraint_enabled", bool) & (host(mujoco, "equality_constraint_target") < 0)
    modes = host(model, "shape_material_friction_mode", int)
    spinning = modes & (ShapeFrictionMode.SLIDING_TORSIONAL ^ ShapeFrictionMode.SLIDING) != 0
    counts = {
        "particles": model.particle_count,
        "tendons": model.tendon_count + model.custom_frequency_counts.get("mujoco:tendon", 0),
        "muscles": model.muscle_count,
        "MuJoCo equality constraints": equalities.sum(),
        "shapes' rolling friction": (
            modes & (ShapeFrictionMode.SLIDING_ROLLING ^ ShapeFrictionMode.SLIDING) != 0
        ).sum(),
        "shapes' mu_torsional (set min_torsional_patch_radius)": spinning.sum()
        * (not host(model, "min_torsional_patch_radius").any()),
        "shapes' mu_static (mu serves for both)": (
            host(model, "shape_material_mu_static") > host(model, "shape_material_mu")
        ).sum(),
    }
    lines = [f"{what}: {count}" for what, count in counts.items() if count]
    attributes = [name for name in vars(getattr(model, "steel", SteelWarning())) if not name.startswith("_")]
    return lines + [f"the attribute steel:{name}" for name in attributes if name != "min_torsional_patch_radius"]


def warn_ignored(model: Model, decided: Collection[str], stacklevel: int) -> None:
    """One warning for all of it. An option that the caller has `decided`, either way, needs none."""
    if lines := _left_off(model, decided) + _not_simulated(model):
        warnings.warn("Steel will not simulate " + "; ".join(lines), SteelWarning, stacklevel=stacklevel + 1)
