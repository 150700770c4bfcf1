"""What a model's numbers and joints must satisfy."""

from collections.abc import Container
from typing import Any

import numpy as np
from newton import JointType, Model, solvers

from steel.solver.arrays import HostModel, host, members, view
from steel.solver.model.memo import remembered
from steel.solver.model.properties import BREAKING_LOADS, PROPERTIES
from steel.solver.model.scene import ControlArrays, ExtraArrays, ModelArrays, PropertyArrays
from steel.solver.model.topology import carries_child
from steel.solver.validate import joints_of, named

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
    *("shape_material_mu_torsional", "shape_material_mu_rolling", "shape_material_ka", *PROPERTIES),
    *("tendon_stiffness", "tendon_damping", "tendon_friction", "tendon_armature", "pair_mu", "actuator_time_constant"),
)
_MAY_BE_INFINITE = (
    "actuator_ctrl_range",
    "actuator_act_range",
    "actuator_force_range",
    "tendon_range",
    "joint_effort_limit",
    "joint_velocity_limit",
    "joint_limit_lower",
    "joint_limit_upper",
    *(name for name, found in PROPERTIES.items() if found.default == np.inf),
)
UNBREAKABLE = "infinite for a joint of a tree (to let a body break off, make it free and weld it on with a fixed joint)"
_LARGEST = float(np.finfo(np.float32).max)
_BY_COORD = ("joint_q", "joint_rest_q", "joint_target_q")
_BY_JOINT = ("joint_compliance", "joint_X_p", "joint_X_c", "joint_enabled", "joint_mimic_coeffs", *BREAKING_LOADS)
_JOINT_TYPES = [JointType[name] for name in ("PRISMATIC", "REVOLUTE", "BALL", "FIXED", "FREE", "D6", "DISTANCE")]


def value_range(field: str) -> tuple[float, float, str]:
    """The least and the greatest number that an array of a model may hold, and the same in words."""
    high, demand = (np.inf, "a number") if field in _MAY_BE_INFINITE else (_LARGEST, "finite")
    return (0.0, high, f"{demand} and not negative") if field in _NOT_NEGATIVE else (-high, high, demand)


_RANGES = {
    field: value_range(field)
    for struct in (ModelArrays, PropertyArrays, ExtraArrays, ControlArrays)
    for field in members(struct)
}


def _owner(model: Model, field: str, rows: np.ndarray) -> str:
    if field == "gravity":
        return f"world {rows[0]}"
    if field in PROPERTIES and not field.startswith("joint"):
        return named(model, PROPERTIES[field].frequency.lower(), rows)
    if not field.startswith(("joint", "body", "shape")):
        return f"{'actuator' if field in ('act', 'ctrl') else field.partition('_')[0]} {rows[0]}"
    if field in _BY_JOINT:
        return named(model, "joint", rows)
    if field.startswith("joint"):
        return named(
            model, "joint", joints_of(model, rows, "joint_q_start" if field in _BY_COORD else "joint_qd_start")
        )
    return named(model, "body" if field.startswith("body") else "shape", rows)


@remembered
def _checked_joints(model: Model) -> np.ndarray:
    """The first DOF of each distance joint. Raises for a type that cannot be simulated."""
    kinds = host(model, "joint_type", int)
    if (odd := np.flatnonzero(~np.isin(kinds, _JOINT_TYPES))).size:
        kind = JointType(kinds[odd[0]])
        raise NotImplementedError(
            f"{kind.name} joints are not supported: {named(model, 'joint', odd[kinds[odd] == kind])}"
        )
    return host(model, "joint_qd_start", int)[:-1][kinds == JointType.DISTANCE]


def checked_model(model: Any) -> HostModel:
    """The model on the host. Raises for a number or a joint that cannot be simulated."""
    if not isinstance(model, Model) and not isinstance(model, solvers.experimental.coupled.ModelView):
        raise TypeError(f"expected a newton.Model, as ModelBuilder.finalize() gives, not {type(model).__name__}")
    check_model(on_host := HostModel(model))
    return on_host


def check_model(model: Any, edited: Container[str] = _RANGES) -> None:
    """Of a model that has passed before, only the `edited` arrays need their ranges checked."""
    lengths = _checked_joints(model)
    for field in filter(edited.__contains__, _RANGES):
        low, high, demand = _RANGES[field]
        values = view(model, field)  # argmin finds a NaN as min does, and has a fifth of its overhead
        if values.size and not (values.item(values.argmin()) >= low and values.item(values.argmax()) <= high):
            bad = ~((values >= low) & (values <= high))
            owner = _owner(model, field, np.unique(np.nonzero(bad)[0]))
            raise ValueError(f"{field} must be {demand}, but is {values[bad][0]:g} for {owner}")
    if (odd := (view(model, "body_inertia").reshape(-1, 9)[:, ::4] < 0).nonzero()[0]).size:
        raise ValueError(f"body_inertia has a negative moment for {named(model, 'body', np.unique(odd))}")
    for field in BREAKING_LOADS:
        if (odd := np.isfinite(view(model, field)).nonzero()[0]).size and is_permanent(model)[odd].any():
            raise ValueError(
                f"{field} must be {UNBREAKABLE}, unlike {named(model, 'joint', odd[is_permanent(model)[odd]])}"
            )
    if lengths.size:
        shortest, longest = (view(model, f"joint_limit_{end}")[lengths] for end in ("lower", "upper"))
        if (odd := lengths[(shortest > longest) & (longest > 0)]).size:
            raise ValueError(f"min_distance is above max_distance for {named(model, 'joint', joints_of(model, odd))}")
    check_enabled(model)


def is_permanent(model: Model) -> np.ndarray:
    """For each joint, whether the coordinates have it built in, so that it can neither be disabled nor break."""
    return carries_child(model) & (host(model, "joint_type", int) != JointType.DISTANCE)


def check_enabled(model: Model, error: type[Exception] = ValueError) -> None:
    disabled = ~host(model, "joint_enabled", bool)
    if np.count_nonzero(disabled) and (off := np.flatnonzero(is_permanent(model) & disabled)).size:
        raise error(
            f"only a distance joint or one that closes a loop can be disabled, not {named(model, 'joint', off)}"
        )


def singular_error(qd_start: np.ndarray, labels: list[str], dof: int) -> ValueError:
    joint = labels[np.searchsorted(qd_start, dof, side="right") - 1]
    return ValueError(
        f"the mass matrix is singular: joint {joint!r} moves no inertia of its own. Add mass to its link, or armature."
    )
