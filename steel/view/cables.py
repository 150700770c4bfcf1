"""The distance joints that the 3D view draws as cables. js/cable.js draws them."""

from typing import Any

import numpy as np
from newton import JointType

from steel.experiment.plan import Plan
from steel.simulation.expression import Expr, formula
from steel.simulation.inputs import needs_whole_run
from steel.solver.arrays import host

_SLENDERNESS = 100  # a cable's length over its radius


def cables(plan: Plan, worlds: int) -> list[dict[str, Any]]:
    """For each in the first `worlds`: its `ends`, and formulas of its `length` and of whether it is `enabled`."""
    model = plan.model
    kind, world, dof, parent, child = (
        host(model, f"joint_{name}", int) for name in ("type", "world", "qd_start", "parent", "child")
    )
    at_parent, at_child, lower, upper = (
        host(model, f"joint_{name}") for name in ("X_p", "X_c", "limit_lower", "limit_upper")
    )
    found = []
    for j in np.flatnonzero((kind == JointType.DISTANCE) & (world < worlds)).tolist():
        size = upper[dof[j]] if 0 < upper[dof[j]] < 1e6 else max(lower[dof[j]], 0) or 1.0
        ends = [(parent[j], at_parent[j]), (child[j], at_child[j])]
        found.append(
            {
                "joint": j,
                "world": int(world[j]),
                "ends": [{"b": int(body), "x": frame.tolist()} for body, frame in ends],
                "radius": float(size) / _SLENDERNESS,
                "length": _as_set(plan, "joint_limit_upper", int(dof[j])).json(),
                "enabled": _enabled(plan, j).json(),
            }
        )
    return found


def _enabled(plan: Plan, joint: int) -> Expr:
    """The view cannot follow a controller, or a formula with a history. It then hides a cable once it is too long."""
    key = ("joint_enabled", joint)
    if (plan.tape and key in plan.tape.laws) or (key in plan.inputs and needs_whole_run(plan.inputs[key])):
        return formula(1.0)
    return plan.inputs[key] if key in plan.inputs else _as_set(plan, *key)


def _as_set(plan: Plan, name: str, entry: int) -> Expr:
    """An entry of the model's array, or the formula of parameters that the experiment puts in its place."""
    for target, entries, value in reversed(plan.writes):
        if target.name == name and entry in entries:
            return value if isinstance(value, Expr) else formula(float(value[entries == entry][-1]))
    return formula(float(host(plan.model, name)[entry]))
