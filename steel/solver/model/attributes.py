"""Steel's attributes of a Newton model for what MJCF has and Newton's own arrays do not.

They are custom attributes in the namespace `steel`, so they follow a builder into any number of worlds.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import warp as wp
from newton import Model, ModelBuilder

from steel.solver.model.scene import JOINT_TERM, Compliance, Fluid

_UNLIMITED = (-math.inf, math.inf)
_ACTUATOR, _TENDON, _TERM, _PAIR = (f"steel:{name}" for name in ("actuator", "tendon", "term", "pair"))
_BODY, _JOINT, _DOF, _SHAPE = (Model.AttributeFrequency[name] for name in ("BODY", "JOINT", "JOINT_DOF", "SHAPE"))


class Attribute(NamedTuple):
    frequency: Any
    dtype: Any
    default: Any = None  # zero
    references: Any = None
    assignment: str = "MODEL"


# `scene.ExtraArrays` and the tables' records say what each means.
ATTRIBUTES = {
    "ctrl": Attribute(_ACTUATOR, wp.float32, assignment="CONTROL"),
    "act": Attribute(_ACTUATOR, wp.float32, assignment="STATE"),
    "actuator_dof": Attribute(_ACTUATOR, wp.int32, -1, _DOF),
    "actuator_tendon": Attribute(_ACTUATOR, wp.int32, -1, _TENDON),
    "actuator_dynamics": Attribute(_ACTUATOR, wp.int32),
    "actuator_early": Attribute(_ACTUATOR, wp.int32),
    "actuator_gear": Attribute(_ACTUATOR, wp.float32, 1.0),
    "actuator_gain": Attribute(_ACTUATOR, wp.vec3, (1.0, 0.0, 0.0)),
    "actuator_bias": Attribute(_ACTUATOR, wp.vec3),
    "actuator_time_constant": Attribute(_ACTUATOR, wp.float32, 1.0),
    **{f"actuator_{name}_range": Attribute(_ACTUATOR, wp.vec2, _UNLIMITED) for name in ("ctrl", "act", "force")},
    **{f"tendon_{name}": Attribute(_TENDON, wp.float32) for name in ("stiffness", "damping", "friction", "armature")},
    "tendon_is_equality": Attribute(_TENDON, wp.int32),
    "tendon_rest": Attribute(_TENDON, wp.vec2),
    "tendon_range": Attribute(_TENDON, wp.vec2, _UNLIMITED),
    **{f"tendon_{name}_compliance": Attribute(_TENDON, Compliance) for name in ("limit", "friction")},
    "term_tendon": Attribute(_TERM, wp.int32, -1, _TENDON),
    "term_kind": Attribute(_TERM, wp.int32, JOINT_TERM),
    "term_dof": Attribute(_TERM, wp.int32, -1, _DOF),
    **{f"term_body_{side}": Attribute(_TERM, wp.int32, -1, _BODY) for side in "ab"},
    **{f"term_{name}": Attribute(_TERM, wp.vec3) for name in "abc"},
    **{f"pair_shape{side}": Attribute(_PAIR, wp.int32, -1, _SHAPE) for side in "01"},
    "pair_mu": Attribute(_PAIR, wp.float32),
    "pair_compliance": Attribute(_PAIR, Compliance),
    "body_gravcomp": Attribute(_BODY, wp.float32),
    "body_fluid": Attribute(_BODY, Fluid),
    "joint_compliance": Attribute(_JOINT, Compliance),
    **{f"joint_{name}_compliance": Attribute(_DOF, Compliance) for name in ("limit", "friction")},
    "shape_compliance": Attribute(_SHAPE, Compliance),
    "shape_priority": Attribute(_SHAPE, wp.int32),
}


def _value(name: str, value: Any) -> Any:
    dtype = ATTRIBUTES[name].dtype
    if dtype in (wp.int32, wp.float32):
        return (int if dtype is wp.int32 else float)(value or 0)
    return dtype() if value is None else dtype(*map(float, value))


def register(builder: ModelBuilder) -> None:
    """A model with these attributes takes the extended kernels."""
    if builder.has_custom_attribute("steel:ctrl"):
        return
    for frequency in (_ACTUATOR, _TENDON, _TERM, _PAIR):
        builder.add_custom_frequency(ModelBuilder.CustomFrequency(frequency.removeprefix("steel:"), "steel"))
    for name, (frequency, dtype, default, references, assignment) in ATTRIBUTES.items():
        where = Model.AttributeAssignment[assignment]
        builder.add_custom_attribute(
            ModelBuilder.CustomAttribute(name, dtype, frequency, where, "steel", references, _value(name, default))
        )


def assign(builder: ModelBuilder, name: str, index: int, value: Any) -> None:
    """Set an attribute of a body, a joint, a DOF or a shape."""
    register(builder)
    builder.custom_attributes[f"steel:{name}"].values[index] = _value(name, value)


def _append(builder: ModelBuilder, frequency: str, given: dict[str, Any]) -> int:
    register(builder)
    prefix = f"{frequency.removeprefix('steel:')}_"
    names = {name.removeprefix(prefix): name for name, found in ATTRIBUTES.items() if found.frequency == frequency}
    if unknown := given.keys() - names.keys():
        raise TypeError(f"{frequency} has no {unknown.pop()!r}")
    row = {f"steel:{name}": _value(name, given.get(key, ATTRIBUTES[name].default)) for key, name in names.items()}
    return next(iter(builder.add_custom_values(**row).values()))


def add_actuator(builder: ModelBuilder, **fields: Any) -> int:
    """An actuator on a `dof` or a `tendon`. The fields are the `actuator_` attributes; the defaults make a motor."""
    return _append(builder, _ACTUATOR, fields)


def add_tendon(builder: ModelBuilder, terms: Sequence[dict[str, Any]], **fields: Any) -> int:
    """A tendon whose length is the sum of `terms`, each with the fields of the `term_` attributes."""
    tendon = _append(builder, _TENDON, fields)
    for term in terms:
        _append(builder, _TERM, {"tendon": tendon, **term})
    return tendon


def add_pair(builder: ModelBuilder, **fields: Any) -> int:
    """Two shapes whose contacts have their own friction and compliance."""
    return _append(builder, _PAIR, fields)
