"""What a model asks for that a step would leave out."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from newton import BodyFlags, JointTargetMode, JointType, Model, ParticleFlags, ShapeFrictionMode

from steel.solver.arrays import host, is_above, is_below, is_own, is_zero, length, view
from steel.solver.model.memo import question, remembered
from steel.solver.model.topology import carries_child
from steel.solver.validate import joints_of, named, warn

_NO_LIMIT = 1.0e6  # Newton's builder writes this, or more, for a limit that was not given
# The arrays in which a new value can be one that is left out.
MAY_BE_OMITTED = frozenset(
    f"joint_{name}" for name in ("friction", "limit_lower", "limit_upper", "velocity_limit", "stiffness", "damping")
) | {"joint_friction_load_coefficient", "contact_damping"}


class Omission(NamedTuple):
    """`text` names the parts of the model, and `option` is the one that would have them simulated, if there is one."""

    kind: str
    text: str
    option: str | None = None

    def __str__(self) -> str:
        return f"{self.text} (set {self.option}=True)" if self.option else self.text


def _of_joints(model: Model, decided: Collection[str]) -> Iterator[Omission]:
    """What joints set that an option or their target mode leaves off, or that their type has no use for."""
    dofs = host(model, "joint_dof_dim", int).reshape(-1, 2).sum(1)
    kind, in_tree = host(model, "joint_type", int).repeat(dofs), carries_child(model).repeat(dofs)
    distance = kind == JointType.DISTANCE
    free = (kind == JointType.FREE) | distance
    actuated = in_tree & ~free
    plain = actuated & (kind != JointType.BALL)
    friction, spring, damper, ke, kd = (
        is_above(model, f"joint_{name}") for name in ("friction", "stiffness", "damping", "target_ke", "target_kd")
    )
    if (by_load := is_above(model, "joint_friction_load_coefficient")).size:
        friction |= by_load
    mode = host(model, "joint_target_mode", int)
    limited = is_above(model, "joint_limit_lower", -_NO_LIMIT) | is_below(model, "joint_limit_upper", _NO_LIMIT)
    capped = is_below(model, "joint_velocity_limit", _NO_LIMIT)
    span = distance & np.isin(np.arange(len(kind)), host(model, "joint_qd_start", int))  # its first DOF
    limited &= ~span
    forced = friction | spring | ke | kd
    for mask, what, text, option in (
        (friction & actuated, "friction", "the friction of", "enable_joint_friction"),
        (limited & plain, "position limits", "the position limits of", "enable_joint_limits"),
        (span, "position limits", "the length of distance", "enable_joint_limits"),
        (capped & plain, "velocity limits", "the velocity limits of", "enable_joint_velocity_limits"),
        (
            (forced | damper) & free,
            "free joint forces",
            "drives, springs, damping and friction on free or distance",
            None,
        ),
        (forced & ~in_tree, "closing joint forces", "drives, springs and friction on loop-closing", None),
        ((limited | capped) & ~plain, "other limits", "limits on ball, free or loop-closing", None),
        (ke & actuated & (mode == JointTargetMode.VELOCITY), "target mode", "target_ke in the mode VELOCITY of", None),
        ((ke | kd) & actuated & (mode == JointTargetMode.EFFORT), "target mode", "gains in the mode EFFORT of", None),
    ):
        if mask.any() and option not in decided:
            yield Omission(what, f"{text} {named(model, 'joint', joints_of(model, np.flatnonzero(mask)))}", option)


@question
def _sticks_harder(model: Model) -> np.ndarray:
    return view(model, "shape_material_mu_static") > view(model, "shape_material_mu")


def _of_shapes(model: Model) -> Iterator[Omission]:
    modes = host(model, "shape_material_friction_mode", int)
    pairs = host(model, "shape_contact_pairs", int) if (modes == ShapeFrictionMode.NONE).any() else np.zeros(0, int)
    pairs = pairs.reshape(-1, 2)
    frictionless = modes[pairs] == ShapeFrictionMode.NONE
    overruled = np.setdiff1d(pairs[frictionless], pairs[frictionless.all(axis=1)])
    if overruled.size and not length(model, "shape_priority"):  # MJCF has the same rule, so its authors know
        reason = "a contact is frictionless only if both of its shapes say so"
        yield Omission("friction mode", f"the friction mode NONE of {named(model, 'shape', overruled)} ({reason})")
    damped = is_above(model, "contact_damping")
    for mask, what in (
        (damped & is_zero(model, "contact_stiffness"), "contact_damping (it needs a contact_stiffness)"),
        (_sticks_harder(model), "mu_static (mu serves for both)"),
    ):
        if mask.any():
            yield Omission(what.partition(" (")[0], f"shapes' {what}: {mask.sum()}")


@question
def _foreign_parts(model: Model) -> list[Omission]:
    mujoco, equalities = getattr(model, "mujoco", None), 0
    if (enabled := host(mujoco, "equality_constraint_enabled", bool)).size:
        equalities = int(np.count_nonzero(enabled & (view(mujoco, "equality_constraint_target") < 0)))
    counts = {
        "particles": np.count_nonzero(host(model, "particle_flags", int) & int(ParticleFlags.ACTIVE)),
        "tendons": model.tendon_count + model.custom_frequency_counts.get("mujoco:tendon", 0),
        "muscles": model.muscle_count,
        "MuJoCo equality constraints": equalities,
    }
    found = [Omission(what, f"{what}: {count}") for what, count in counts.items() if count]
    if model.actuators:
        found.append(Omission("actuators", "model.actuators (they act only if you step them yourself, into a Control)"))
    return found


@question
def _unknown_attributes(model: Model) -> list[str]:
    namespace = getattr(model, "steel", None)
    names = vars(getattr(namespace, "source", namespace)) if namespace else ()
    return [name for name in names if name[0] != "_" and not is_own(name)]


def _of_the_rest(model: Model) -> Iterator[Omission]:
    yield from _foreign_parts(model)
    if model.requires_grad:
        yield Omission("gradients", "gradients (with requires_grad=True they stay zero through a step)")
    heavy = host(model, "body_flags", int) & int(BodyFlags.KINEMATIC | BodyFlags.PROXY) == 0
    heavy &= is_above(model, "body_mass")
    heavy[host(model, "joint_child", int)] = False
    if (stuck := np.flatnonzero(heavy)).size:
        yield Omission("jointless bodies", f"the motion of {named(model, 'body', stuck)} on no joint (use add_body)")
    yield from (Omission(name, f"the attribute steel:{name}") for name in _unknown_attributes(model))


def omissions(model: Model, decided: Collection[str] = ()) -> list[Omission]:
    """An option that the caller has `decided`, either way, omits nothing."""
    return [*_of_joints(model, decided), *_of_shapes(model), *_of_the_rest(model)]


def _drives_without_mode(model: Model) -> str | None:
    gains = is_above(model, "joint_target_ke") | is_above(model, "joint_target_kd")
    kind = host(model, "joint_type", int).repeat(np.diff(host(model, "joint_qd_start", int)))
    free = np.isin(kind, (JointType.FREE, JointType.DISTANCE))
    dofs = np.flatnonzero(gains & ~free & (host(model, "joint_target_mode", int) == JointTargetMode.NONE))
    if not dofs.size:
        return None
    return f"drives {named(model, 'joint', joints_of(model, dofs))} although joint_target_mode is NONE: set the mode"


@remembered
def _texts(model: Model, *, decided: frozenset[str]) -> tuple[list[str], str | None]:
    return list(map(str, omissions(model, decided))), _drives_without_mode(model)


def ignored(model: Model, decided: Collection[str], known: Sequence[str] = ()) -> tuple[str, list[str]]:
    """One message, if any, for all of it that is not `known` from an earlier call; and what is known now."""
    omitted, drives = _texts(model, decided=frozenset(decided))
    left_out = [text for text in omitted if text not in known]
    driven = [drives] if drives and drives not in known else []
    sentences = [f"will not simulate {'; '.join(left_out)}"] * bool(left_out) + driven
    return f"Steel {'. It '.join(sentences)}" if sentences else "", [*known, *left_out, *driven]


def warn_ignored(model: Model, decided: Collection[str], known: Sequence[str] = ()) -> list[str]:
    message, now_known = ignored(model, decided, known)
    if message:
        warn(message)
    return now_known
