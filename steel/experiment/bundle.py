"""An experiment packed for a page: the kernel's arguments for each of its models, and the formulas that vary them."""

import base64
import gzip
import json
import os
from typing import Any

import numpy as np
import warp as wp

from steel.experiment.experiment import Experiment
from steel.experiment.plan import Plan
from steel.simulation.batch import PERSISTENT
from steel.simulation.buffers import argument_types
from steel.simulation.compiled import CONTACT_SLOTS, OUTPUTS, STATE, CompiledModel, Zeros
from steel.simulation.controllers.runtime import MAX_HISTORY
from steel.simulation.expression import Expr, formula
from steel.simulation.inputs import channels, needs_whole_run
from steel.simulation.launch import is_saved
from steel.simulation.targets import Target
from steel.simulation.timing import MAX_STEPS
from steel.solver.collision.broad_phase import Members
from steel.solver.model.scene import DYNAMIC, WorldInfo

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
        {"values": values, "plans": [places.setdefault(plan, len(places)) for plan in experiment.plans(values)]}
        for values in experiment.structures()
    ]
    packed = {"defaults": experiment.values(), "structures": structures, "plans": [_plan(p) for p in places]}
    return gzip.compress(json.dumps(packed, separators=(",", ":"), allow_nan=False).encode(), mtime=0)


def _plan(plan: Plan) -> dict[str, Any]:
    compiled, schedule, tree = plan.compiled.for_cpu(), plan.schedule({}), plan.compiled.tree
    rows, tape = schedule.rows(compiled), plan.tape
    counts = compiled.counts | {"probe": tape.probe_count if tape else 0}
    values = compiled.arguments(1, processors=0) | {
        "inputs.channels": channels(rows, compiled.world_count, 1).ravel(),
        "inputs.channel_count": len(rows),
    }
    if tape:
        values |= {"controllers.instructions": tape.instructions, "controllers.starts": tape.starts}
        values |= {"controllers.registers": tape.initial(), "controllers.history": Zeros((len(tape.lines), 1))}
    link = np.arange(len(tree.links)) - tree.worlds["link_start"][tree.link_world]
    movable = np.column_stack([tree.links["body"], tree.link_world, link])[tree.links["role"] == DYNAMIC]
    return {
        "frames": plan.frames,
        "fps": plan.fps,
        "dt": compiled.dt,
        "horizon": schedule.horizon,
        "maxSteps": MAX_STEPS,
        "worlds": compiled.world_count,
        "arguments": {leaf: _argument(kind, values.get(leaf)) for leaf, kind in argument_types().items()},
        "outputs": {
            name: [counts[OUTPUTS[name][0]], *OUTPUTS[name][1]]
            for name in compiled.outputs
            if tape or name != "commands"
        },
        "state": STATE,
        "persistent": PERSISTENT,
        "room": _room(compiled) if compiled.can_grow else None,
        "sharesLinks": compiled.shares_links,
        "constant": {name: rows.tolist() for name, rows in compiled.constant.items()},
        "links": {body: place for body, *place in movable.tolist()},
        "inputs": [
            {"name": row.name, "world": row.world, "value": row.value.json(), "whole": needs_whole_run(row.value)}
            for row in rows
        ],
        "controllers": {
            "constants": [[at, expr.json()] for at, expr in tape.constants.items()] if tape else [],
            "lines": tape.lines if tape else [],
            "clocks": tape.clocks if tape else [],
            "maxHistory": MAX_HISTORY,
        },
        "writes": [_write(*write) for write in plan.writes],
    }


def _room(compiled: CompiledModel) -> dict[str, Any]:
    """What steel/publish/js/room.js needs to make more of it."""
    room, arrays = compiled.room, [leaf for leaf, kind in argument_types().items() if hasattr(kind, "dtype")]
    found = {
        "growsRows": room.grows,
        "articulationRows": room.rows,
        "blocksAContact": room.blocks_a_contact,
        "overwritten": [leaf for leaf in arrays if is_saved(leaf) and not leaf.startswith("out.")],
    }
    if (members := compiled.arrays.get("broad.worlds")) is None:
        return found
    columns: dict[str, Any] = {"pair_start": WorldInfo, "pair_count": WorldInfo, "first_slot": Members}
    return found | {
        "slotsAPair": int(members["width"][0]),
        "columns": {name: getattr(struct.ctype, name).offset // 4 for name, struct in columns.items()},
        "contacts": [f"scene.contacts.{name}" for name in CONTACT_SLOTS],
    }


def _argument(kind: Any, value: Any) -> dict[str, Any]:
    """A number with its type, or an array, whose `data` is None when it is all zeros."""
    if not hasattr(kind, "dtype"):
        return {"type": {wp.float64: "Float64", wp.float32: "Float32"}.get(kind, "Int32"), "value": value or 0}
    array = Zeros((0,) * kind.ndim) if value is None else value
    data = b"" if isinstance(array, Zeros) else array.tobytes()
    return {
        "shape": array.shape[: kind.ndim],
        "itemBytes": wp.types.type_size_in_bytes(kind.dtype),
        "data": base64.b64encode(data).decode() if data.strip(b"\0") else None,
    }


def _write(target: Target, entries: np.ndarray, value: Any) -> dict[str, Any]:
    """A formula comes with the ranges that Python holds it to, so that the page refuses the same."""
    write = {
        "name": target.name,
        "leaf": target.leaf,
        "entries": entries.tolist(),
        "at": target.places[entries].tolist(),
    }
    if not isinstance(value, Expr):
        target.check(entries, value)
        return write | {"numbers": list(map(_number, value))}
    ranges = []
    for covered, *ends, demand in target.ranges:
        if (inside := entries[np.ravel(covered)[entries]]).size:
            low, high = (np.broadcast_to(end, target.entries.shape).ravel()[inside] for end in ends)
            ranges.append({"low": _number(low.max()), "high": _number(high.min()), "demand": demand})
    return write | {"value": value.json(), "ranges": ranges}


def _number(value: float) -> Any:
    """As JavaScript's Number() reads it: JSON has no infinity."""
    return formula(value).data[0]
