"""The solver's options. Those that Newton's solver also has keep its names and defaults."""

import difflib
import math
import numbers
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np


def _option(default: Any, doc: str, *, low: float = 0.0, high: float = 3.0e38, whole: bool = False) -> Any:
    return field(default=default, metadata={"doc": doc, "low": low, "high": high, "whole": whole})


def _choice(*choices: Any, doc: str) -> Any:
    """The first choice is the default, and the kernel sees a choice as its position."""
    return field(default=choices[0], metadata={"doc": doc, "choices": choices})


def _switch(default: bool | None, doc: str) -> Any:
    return field(default=default, metadata={"doc": doc, "choices": (False, True)})


@dataclass(frozen=True)
class Options:
    integrator: str = _choice(
        "euler",
        "stable",
        "rk4",
        doc='`"euler"` is semi-implicit Euler. `"stable"` extrapolates Euler steps to third order and splits a step '
        "where the motion is fast. It takes at least six times the work."
        ' `"rk4"` is the RK4 of MuJoCo, for a robot whose file asks for it. It softens rigid contacts and limits.',
    )
    iterations: int = _option(
        12,
        "The maximum number of projected Gauss-Seidel (PGS) iterations in a step. They stop when they have converged.",
        high=100_000,
        whole=True,
    )
    velocity_iterations: int = _option(
        0,
        "Further iterations after the positions have moved, without Baumgarte stabilisation. They remove the velocity "
        "that the position correction added.",
        high=100_000,
        whole=True,
    )
    velocity_drive_mode: str = _choice(
        "freeze", "active", doc="Whether drive rows keep their impulse during velocity iterations, or go on solving."
    )
    accelerate_sweeps: bool = _switch(
        True,
        "Accelerate the iterations with momentum, and solve the contacts of a face together before visiting each. A "
        "high mass ratio then needs about the square root of the iterations. Off is plain projected Gauss-Seidel.",
    )
    baumgarte: float = _option(
        0.2,
        "Baumgarte stabilisation: the fraction of a penetration depth, a limit's overshoot or a loop's gap that one "
        "step removes.",
        high=1.0,
    )
    cfm: float = _option(
        1.0e-6, "Added to each row's inverse effective mass in an update. It slows convergence, and softens nothing."
    )
    relaxation: float = _option(1.0, "Scales each PGS update. Above 1 it is over-relaxation.", low=1.0e-6, high=2.0)
    spring_mode: str = _choice(
        "explicit", "implicit", doc="Whether `joint_stiffness` is evaluated at the step's start or at its end."
    )
    damping_mode: str = field(
        default="implicit",
        metadata={
            "doc": "Whether `joint_damping` is evaluated at the step's start or at its end.",
            "choices": ("explicit", "implicit"),
        },
    )
    gyroscopic_mode: str = _choice(
        "midpoint",
        "explicit",
        doc='`"midpoint"` keeps the energy of whatever tumbles as one rigid body on a free joint, a ball joint or a '
        'gimbal, and takes a gimbal through its lock. `"explicit"` takes the gyroscopic torque from the step\'s start, '
        "as a plain semi-implicit Euler step does.",
    )
    drive_mode: str = _choice(
        "augmented",
        "rows",
        doc='`"augmented"` adds a drive\'s implicit part to the mass matrix and holds only the explicit part to the '
        'effort limit. `"rows"` solves each drive as a row and limits all of it.',
    )
    actuator_mode: str = _choice(
        "explicit",
        "implicit",
        doc="Whether the terms in velocity of a loaded robot's actuators and tendons act from the step's start, as "
        "under MuJoCo's Euler, or from its end, as under `implicitfast`.",
    )
    enable_compliance: bool = _switch(
        True,
        "Let the limits, friction, equalities and contacts of a robot from MJCF give way as its `solref` and `solimp` "
        "say. Off, they are rigid, as those of any other model are.",
    )
    damp_after_constraints: bool = _switch(
        False,
        "Solve the constraints of a robot from MJCF first, and apply its implicit damping afterwards, as MuJoCo does. "
        "It needs `enable_compliance`, and no velocity iterations.",
    )
    enable_joint_friction: bool = _switch(False, "Apply `joint_friction` as dry friction, a row for each DOF.")
    enable_joint_limits: bool = _switch(
        False, "Enforce `joint_limit_lower` and `joint_limit_upper` on revolute, prismatic, D6 and distance joints."
    )
    joint_limit_activation_gap: float = _option(
        math.inf, "A limit further away than this at the step's start [rad or m] is ignored.", high=math.inf
    )
    enable_joint_velocity_limits: bool = _switch(
        False, "Enforce `joint_velocity_limit` on revolute, prismatic and D6 joints."
    )
    velocity_limit_activation_fraction: float = _option(
        0.0,
        "A DOF that starts a step slower than this fraction of its velocity limit gets no row for it.",
        high=math.inf,
    )
    fuse_joint_velocity_limits: bool = _switch(
        True, "With drive rows, clamp a driven DOF's speed at the end of each iteration instead of giving it rows."
    )
    friction_anchor_beta: float | None = _option(
        None,
        "The fraction of a sticking contact's drift that one step removes, so that it does not creep. None is 0.2, and "
        "0 turns the friction anchors off.",
        high=1.0,
    )
    friction_combine: str = _choice(
        "average", "min", "multiply", "max", "geometric", doc="How a contact's μ follows from those of its two shapes."
    )
    restitution_combine: str = _choice(
        "average", "min", "multiply", "max", "geometric", doc="The same for its coefficient of restitution."
    )
    contact_regularization: float = _option(
        0.0,
        "Softens each touching contact by this fraction of its inverse effective mass, so that several contacts share "
        "a load in one way only. A body on one contact sinks by this × g·dt² / `baumgarte`.",
        high=1.0e6,
    )
    contact_compliance: bool = _switch(
        False,
        "Take a contact's stiffness and damping from Newton's collision pipeline where it has them, as a hydroelastic "
        "contact does. The attribute `contact_stiffness` needs no option.",
    )
    contact_friction_scale: float = _option(1.0, "Scales every contact's μ, and its torsional and rolling friction.")
    contact_speculative_scale: float = _option(
        1.0, "The fraction of its gap that a speculative contact may close in one step."
    )
    contact_gap_gate: float | None = _option(
        None, "A contact whose gap is wider than this [m] is ignored.", high=math.inf
    )
    contact_warmstart: bool = _switch(
        False,
        "Warm start each contact from its force in the last step. Half of the iterations then find that force, and the "
        "other half correct positions.",
    )
    contact_warmstart_decay: float = _option(1.0, "Scales the force that a warm start carries over.")
    enable_restitution: bool = _switch(True, "Let contacts bounce with their two shapes' `restitution`.")
    restitution_velocity_threshold: float = _option(0.5, "An impact slower than this [m/s] does not bounce.")
    contact_torsion_device: bool | None = _switch(
        None,
        "False prepares torsion rows on the host in NumPy, as a readable reference. That serves `step` only, and "
        "cannot be captured in a graph. True or unset prepares them on the device.",
    )
    enable_sleeping: bool = _switch(
        False,
        "Let an island that is supported and at rest fall asleep. It then costs almost nothing, and still reports its "
        "forces. A touch, a force or an edit wakes it. A tree with a drive, a spring or a loop stays awake.",
    )
    sleep_linear_threshold: float = _option(0.05, "A body is at rest while it is slower than this [m/s].")
    sleep_angular_threshold: float = _option(0.15, "And while it turns slower than this [rad/s].")
    sleep_quiet_time: float = _option(
        0.5, "An island sleeps once all its bodies have been at rest for so long [s].", low=1.0e-9
    )
    articulation_constraint_max: int | None = _option(
        None,
        "The rows that a world has room for: one for a drive, friction, limit, mimic or torsion, three for a contact, "
        "and three to six for a loop. None sizes it from the model, and lets it grow.",
        high=1_000_000,
        whole=True,
    )
    free_body_constraint_max: int | None = _option(
        None,
        "Rows added to that room for the contacts of single free bodies. None sizes it likewise.",
        high=1_000_000,
        whole=True,
    )
    warn_constraint_overflow: bool = _switch(True, "Warn when a world first drops rows.")
    warn_energy_gain: bool = _switch(
        True, "Warn when a world of a `Simulation` or a rollout gains more energy than the work done on it."
    )

    def __post_init__(self) -> None:
        for name, entry in FIELDS.items():
            if (value := getattr(self, name)) is not entry.default:
                encode(name, value)


FIELDS = {entry.name: entry for entry in fields(Options)}
SWITCHES = {"collide"} | {name for name, entry in FIELDS.items() if "choices" in entry.metadata}

# What the kernel sees for an option that is left at None.
_UNSET = {"friction_anchor_beta": 0.2, "contact_gap_gate": math.inf, "contact_torsion_device": 1.0}

# Options of Newton's solver that only choose its algorithm or schedule for the same physics, with its defaults. Any
# value is accepted, and none has an effect here.
ACCEPTED = {
    "articulated_contact_response": "immediate",
    "bilateral_preelimination_include_mimics": True,
    "deterministic": None,
    "double_buffer": False,
    "enable_bilateral_preelimination": False,
    "friction_mode": "fixed_normal",
    "nesterov_momentum": False,
    "parallel_tree": False,
    "propagation_cached_response": True,
    "propagation_cached_response_body_max": 8,
    "propagation_color_order": "contact",
    "propagation_constraint_max": None,
    "propagation_same_articulation_rows": False,
    "reuse_kinematics": False,
    "row_schedule": "interleaved",
    "sleep_skip_constraints": True,
    "solve_mode": "serial",
    "update_mass_matrix_interval": 1,
    "use_parallel_streams": False,
}

# Options of Newton's solver that this one lacks. Each is accepted at this value only.
NEWTON_DEFAULTS = {
    "row_watermark": False,
    "contact_friction_position_iterations": -1,
    "contact_friction_gap_max": None,
    "contact_shared_anchor": False,
    "contact_friction_shared_anchor": False,
}


def value_range(name: str) -> tuple[float, float, str]:
    """The least and the greatest number that the kernel may see for an option, and the same in words."""
    if name in SWITCHES:
        return 0.0, len(FIELDS[name].metadata["choices"]) - 1.0 if name in FIELDS else 1.0, "one of its choices"
    low, high, whole = (FIELDS[name].metadata[key] for key in ("low", "high", "whole"))
    span = f"from {low:g} to {high:g}" if high < 1.0e38 else f"of at least {low:g}"
    return low, high, f"a {'whole ' * whole}number {span}"


def encode(name: str, value: Any) -> float:
    """An option's value as the kernel reads it. NaN stands for a capacity that the model decides."""
    return _ENCODED_DEFAULTS[name] if value is FIELDS[name].default else _encode(name, value)


def _encode(name: str, value: Any) -> float:
    entry = FIELDS[name]
    if value is None and entry.default is None:
        return _UNSET.get(name, math.nan)
    if "choices" in entry.metadata:
        choices = entry.metadata["choices"]
        if not isinstance(value, str | numbers.Real | np.bool_) or value not in choices:
            raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}")
        return float(choices.index(value))
    low, high, demand = value_range(name)
    if (
        not isinstance(value, numbers.Real)
        or not low <= float(value) <= high
        or (entry.metadata["whole"] and float(value) % 1)
    ):
        raise ValueError(f"{name} must be {demand}, not {value!r}")
    return float(value)


_ENCODED_DEFAULTS = {name: _encode(name, entry.default) for name, entry in FIELDS.items()}


def suggestion(name: str, others: Collection[str] = ()) -> str:
    """The end of a message about an unknown name: the option, or one of `others`, that is nearest to it."""
    near = difflib.get_close_matches(name, [*FIELDS, *others], n=1)
    return f"; did you mean {near[0]!r}?" if near and near[0] != name else ""


def parse(given: Mapping[str, Any]) -> Options:
    """Options from keywords, which may have been written for Newton's solver."""
    for name, value in given.items():
        if name in NEWTON_DEFAULTS:
            if value != NEWTON_DEFAULTS[name]:
                raise NotImplementedError(
                    f"{name}={value!r} is an option of Newton's solver that Steel lacks. "
                    f"Leave it out, or at {NEWTON_DEFAULTS[name]!r}."
                )
        elif name not in FIELDS and name not in ACCEPTED:
            raise TypeError(f"unknown option {name!r}{suggestion(name)}")
    return Options(**{name: value for name, value in given.items() if name in FIELDS})
