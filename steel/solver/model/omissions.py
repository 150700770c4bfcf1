"""What a model asks for that a step would leave out."""

import warnings
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from newton import JointType, Model, ShapeFrictionMode

from steel.solver.arrays import host
from steel.solver.validate import SteelWarning, joints_of, named

_NO_LIMIT = 1.0e6  # Newton's builder writes this, or more, for a limit that was not given


class Omission(NamedTuple):
    """`text` names the parts of the model, and `option` is the one that would have them simulated, if there is one."""

    kind: str
    text: str
    option: str | None = None

    def __str__(self) -> str:
        return f"{self.text} (set {self.option}=True)" if self.option else self.text


def _left_off(model: Model, decided: Collection[str]) -> list[Omission]:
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
        Omission(what, f"the {what} of {named(model, 'joint', joints_of(model, np.flatnonzero(mask)))}", option)
        for mask, what, option in cases
        if mask.any() and option not in decided
    ]
    for mask, what in (
        (forced & ~actuated, "drives, springs, damping and friction on free or loop-closing"),
        ((limited | capped) & ~plain, "limits on ball, free or loop-closing"),
    ):
        if mask.any():
            lines.append(Omission(what, f"{what} {named(model, 'joint', joints_of(model, np.flatnonzero(mask)))}"))
    return lines


def _not_simulated(model: Model) -> list[Omission]:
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
    lines = [Omission(what, f"{what}: {count}") for what, count in counts.items() if count]
    attributes = [name for name in vars(getattr(model, "steel", SteelWarning())) if not name.startswith("_")]
    return lines + [
        Omission(name, f"the attribute steel:{name}") for name in attributes if name != "min_torsional_patch_radius"
    ]


def omissions(model: Model, decided: Collection[str] = ()) -> list[Omission]:
    """An option that the caller has `decided`, either way, omits nothing."""
    return _left_off(model, decided) + _not_simulated(model)


def warn_ignored(model: Model, decided: Collection[str], stacklevel: int) -> None:
    """One warning for all of it."""
    if found := omissions(model, decided):
        warnings.warn("Steel will not simulate " + "; ".join(map(str, found)), SteelWarning, stacklevel=stacklevel + 1)
