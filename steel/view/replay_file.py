"""Read a file that `steel.replay.Recorder` wrote, and play it."""

import base64
import json
import os
import re
import reprlib
from pathlib import Path
from typing import Any

import numpy as np
from newton import GeoType

from steel.simulation.shapes import MESHES, PRIMITIVES
from steel.view.player import Player, packed
from steel.view.scenery import Scenery

MAX_BYTES = 256 * 2**20
MAX_PARTICLES = 2000  # drawn
_MAX_PLOTS = 8
_UNMOVED = [0, 0, 0, 0, 0, 0, 1]


def open_replay(path: str | os.PathLike[str]) -> Player:
    file = Path(path)
    if file.stat().st_size > MAX_BYTES:
        raise ValueError(f"{file} is over {MAX_BYTES >> 20} MiB, the most that the player opens.")
    try:
        replay = json.loads(file.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{file} is not a replay file, or is cut short: it is not JSON ({error}).") from None

    scenery, variants, scenes, runs, where = Scenery(), [], [], [], ""
    try:
        for number, variant in enumerate(_field(replay, "variants", list), start=1):
            where = f"in variant {number}, "
            shapes, sheet, run = _read(variant)
            slot = variant.get("slot")
            label = _field(variant, "label", str)
            variants.append(
                {"label": label, "ghost": bool(variant.get("ghost")), "slot": None if slot is None else str(slot)}
            )
            scenes.append(scenery.add(shapes, sheet))
            runs.append(run)
        if not runs:
            raise ValueError("it has no variants")
    except ValueError as error:
        raise ValueError(f"{file} is a damaged replay file: {where}{error}.") from None

    spec = {
        "name": re.sub(r"\W", "_", file.stem),
        "title": str(replay.get("script") or file.name),
        "seconds": max(float(run["t"][-1, 0]) for run in runs) or 1.0,
        "fps": max(variant["fps"] for variant in replay["variants"]),
        "variants": variants,
        "parameters": [],
        "tries": [],
        "replay": True,
        **_metrics(runs, [variant["label"] for variant in variants]),
    }
    shown = {"values": {}, "runs": [packed(run) for run in runs]}
    return Player(spec, scenery.data([{"values": {}, "scenes": scenes}]), shown)


def _field(record: Any, name: str, kind: Any) -> Any:
    if not isinstance(record, dict) or name not in record:
        raise ValueError(f"{name!r} is missing")
    if not isinstance(record[name], kind) or isinstance(record[name], bool):
        raise ValueError(f"{name!r} cannot be {reprlib.repr(record[name])}")
    return record[name]


def _numbers(record: Any, name: str, count: int | None = None) -> np.ndarray:
    """A list of finite numbers: `count` of them, or else any number of threes."""
    items = _field(record, name, list)
    fits = len(items) % 3 == 0 if count is None else len(items) == count
    if not (fits and all(isinstance(x, int | float) and abs(x) < 1e30 for x in items)):
        raise ValueError(f"a shape's {name!r} must be {count or 'threes of'} finite numbers")
    return np.array(items, float)


def _decoded(record: Any, name: str, *shape: int) -> np.ndarray:
    text = _field(record, name, str)
    try:
        return np.frombuffer(base64.b64decode(text, validate=True), "<f4").reshape(shape)
    except ValueError:
        raise ValueError(f"{name!r} is not base64 of {' × '.join(map(str, shape))} float32 numbers") from None


def _shape(record: Any, bodies: int) -> dict[str, Any]:
    body, kind = _field(record, "b", int), _field(record, "t", int)
    if not -1 <= body < bodies:
        raise ValueError(f"a shape is on body {body}, and there are {bodies}")
    if kind not in MESHES + PRIMITIVES:
        raise ValueError(f"a shape has the unknown type {kind}")
    shape = {"b": body, "t": kind, "s": _numbers(record, "s", 3).tolist(), "x": _numbers(record, "x", 7).tolist()}
    if kind in MESHES:
        shape |= {"v": _numbers(record, "v"), "i": _numbers(record, "i")}
        if not np.isin(shape["i"], np.arange(len(shape["v"]) // 3)).all():
            raise ValueError("a mesh's 'i' names a vertex that it does not have")
    return shape


def _read(variant: Any) -> tuple[list[dict[str, Any]], dict[str, Any] | None, dict[str, np.ndarray]]:
    """A variant's shapes, its cloth, and its run in the form of an experiment's."""
    fps, frames, bodies = (
        _field(variant, "fps", int | float),
        _field(variant, "frames", int),
        _field(variant, "bodies", int),
    )
    if not (1e-9 < fps < 1e9 and frames > 0 and bodies >= 0):
        raise ValueError(f"it cannot have {frames} frames of {bodies} bodies at {fps} fps")
    poses, metric = _decoded(variant, "poses", frames, bodies, 7), _field(variant, "metric", list)
    if len(metric) != frames or not all(isinstance(row, dict) for row in metric):
        raise ValueError(f"'metric' must have an entry for each of {frames} frames")
    shapes = [_shape(shape, bodies) for shape in _field(variant, "shapes", list)]
    t = np.arange(frames) / fps
    broken = t[~np.isfinite(poses).all(axis=(1, 2))]
    run = {"t": t[:, None], "body_q": poses, "diverged_at": np.append(broken, np.nan)[:1]}
    sheet = None

    if particles := variant.get("particles"):
        count, radius = _field(particles, "count", int), _field(particles, "radius", int | float)
        if count < 0:
            raise ValueError(f"it cannot have {count} particles")
        places = _decoded(particles, "frames", frames, count, 3)
        if (corners := _triangles(particles.get("tris"), places[0])).size:
            used, corners = np.unique(corners, return_inverse=True)
            run["particle_q"], places = places[:, used], np.delete(places, used, axis=1)
            sheet = {"s": [1, 1, 1], "x": _UNMOVED, "v": run["particle_q"][0], "i": corners}
        places = places[:, :: places.shape[1] // MAX_PARTICLES + 1]  # each that is in no triangle is a small body
        ball = {"t": int(GeoType.SPHERE), "s": [radius or 0.005, 0, 0], "x": _UNMOVED}
        shapes += [_shape({"b": bodies + i, **ball}, bodies + count) for i in range(places.shape[1])]
        upright = np.broadcast_to(_UNMOVED[3:], (*places.shape[:2], 4))
        run["body_q"] = np.concatenate([poses, np.concatenate([places, upright], axis=2)], axis=1)

    run["overflow"] = np.array([bool(variant.get("overflow"))])
    for name in dict.fromkeys(name for row in metric for name, value in row.items() if _is_number(value)):
        run[f"metric {name}"] = np.array([row[name] if _is_number(row.get(name)) else np.nan for row in metric], float)
    return shapes, sheet, run


def _triangles(corners: Any, start: np.ndarray) -> np.ndarray:
    """A cloth's corners, or none if they do not fit the particles: a script may record only some of its model's."""
    fits = isinstance(corners, list) and len(corners) % 3 == 0
    fits = fits and all(type(i) is int and 0 <= i < len(start) for i in corners)
    return np.array(corners if fits and np.isfinite(start[corners]).all() else [], int)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and abs(value) < 1e38


def _metrics(runs: list[dict[str, np.ndarray]], labels: list[str]) -> dict[str, Any]:
    """A plot of each of the first metrics, and a readout of every one's last value."""
    plots, readouts = [], []
    for key in dict.fromkeys(key for run in runs for key in run if key.startswith("metric ")):
        title, having = key.removeprefix("metric "), [i for i, run in enumerate(runs) if key in run]
        series, last = ([["python", [], key], [op, [0]]] for op in ("series", "last"))
        curves = [
            {"label": labels[i], "name": "", "variant": i, "colour": i, "value": series, "theory": False}
            for i in having
        ]
        plots.append({"title": title, "unit": "", "range": None, "curves": curves, "bands": []})
        row = {"label": f"Last {title}", "unit": "", "blank": "–", "value": last, "theory": None}
        readouts += [row | {"variant": i} for i in having]
    return {"plots": plots[:_MAX_PLOTS], "readouts": readouts}
