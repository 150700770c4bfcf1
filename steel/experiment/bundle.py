"""An experiment packed for a page: the kernel's arguments for each of its models, and the formulas that vary them."""

import base64
import gzip
import json
import os
from typing import Any

import numpy as np
import warp as wp

from steel.experiment.experiment import Experiment
from steel.experiment.launch import argument_types
from steel.experiment.plan import Plan
from steel.experiment.program import MAX_STEPS, Buffer
from steel.solver.model.checks import faults

PUBLISHING = "STEEL_PUBLISHING"


def publishing() -> bool:
    """Whether this notebook is being executed for a published page."""
    return bool(os.environ.get(PUBLISHING))


def bundle(experiment: Experiment) -> bytes:
    """Gzipped JSON, which steel/publish/js/solver.js opens."""
    if obstacle := experiment.obstacle:
        raise ValueError(f"A page cannot simulate {experiment.name}: {obstacle}")
    places: dict[Plan, int] = {}
    structures = [
        {"values": values, "programs": [places.setdefault(plan, len(places)) for plan in experiment.plans(values)]}
        for values in experiment.structures()
    ]
    packed = {"defaults": experiment.values(), "structures": structures, "programs": [_program(p) for p in places]}
    return gzip.compress(json.dumps(packed, separators=(",", ":"), allow_nan=False).encode(), mtime=0)


def _program(plan: Plan) -> dict[str, Any]:
    return {
        "seconds": plan.seconds,
        "fps": plan.fps,
        "maxSteps": MAX_STEPS,
        "arguments": {leaf: _argument(leaf, value) for leaf, value in plan.program.export().items()},
        "dt": plan.dt.json(),
        "inputs": [expr.json() for expr in plan.inputs],
        "timed": any(expr.outputs() for expr in plan.inputs),
        "writes": [
            {"leaf": leaf, "at": flat.tolist(), "value": expr.json(), **_demands(leaf)}
            for leaf, flat, expr in plan.writes
        ],
    }


def _argument(leaf: str, value: int | float | Buffer) -> dict[str, Any]:
    if not isinstance(value, Buffer):
        return {"float": float(value)} if argument_types()[leaf] is wp.float32 else {"int": int(value)}
    data = value.data and base64.b64encode(value.data).decode()
    return {"shape": value.shape, "itemBytes": value.item_bytes, "data": data}


def _demands(leaf: str) -> dict[str, Any]:
    """What Python refuses to write to a leaf, so that the page refuses it too."""
    field = leaf.rpartition(".")[2]
    if field == "settings":
        return {"name": "a solver option", "negative": False, "infinite": True, "demand": "a number and not negative"}
    bad, demand = faults(field, np.array([-1.0, np.inf]))
    return {"name": field, "negative": not bad[0], "infinite": not bad[1], "demand": demand}
