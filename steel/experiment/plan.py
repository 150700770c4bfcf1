"""A plan: a variant's program, and the formulas that turn parameter values into its numbers."""

import dataclasses
import difflib
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import newton
import numpy as np

from steel.experiment.evaluate import evaluate_batch
from steel.experiment.expression import Expr, elements, formula
from steel.experiment.parameters import Choice
from steel.experiment.program import MAX_STEPS, Program
from steel.solver.options import Options
from steel.solver.validate import positive

_OPTIONS = {field.name for field in dataclasses.fields(Options)}
_ALWAYS_INPUTS = {"joint_f", "body_f", "joint_enabled", "reset"}
_INPUTS = _ALWAYS_INPUTS | {"joint_target_q", "joint_target_qd"}

Write = tuple[str, np.ndarray, Expr]


class Plan:
    """`writes` are ``(leaf, flat indices, formula)``, `inputs` has a formula of time a channel, and `dt` is one too."""

    def __init__(
        self,
        model: newton.Model,
        sets: Mapping[Any, Any],
        options: Mapping[str, Any],
        *,
        seconds: float,
        fps: float,
        dt: float,
        collide: bool,
        record: Collection[str] | None = None,
    ) -> None:
        self.model, self.seconds, self.fps = model, seconds, fps
        self.frames = round(seconds * fps) + 1
        self.dt = formula(sets.get("dt", dt))
        settings = list(_settings(model, sets))
        timed = [(name, entry, expr) for name, entries, expr in settings if _is_input(name, expr) for entry in entries]
        self.inputs = [expr for _, _, expr in timed]
        self._input_names = [name for name, _, _ in timed]
        self.program = Program(
            model,
            seconds=seconds,
            fps=fps,
            dt=dt,
            collide=collide or any(name == "collide" for name, _, _ in settings),
            options=dict(options),
            varied=tuple(dict.fromkeys(name for name, _, _ in settings if name in _OPTIONS)),
            inputs=[(name, int(entry)) for name, entry, _ in timed],
            record=None if record is None else tuple(record),
        )
        self.writes: list[Write] = []
        for name, entries, expr in settings:
            if not _is_input(name, expr):
                leaf, flat = self.program.locate(name)
                self.writes.append((leaf, np.ravel(flat)[entries], expr))

    def arguments(self, values: Mapping[str, Any], copies: int = 1) -> dict[str, Any]:
        """What `Program.run` takes for these values, each of which may be an array with an entry a copy."""
        writes = [(leaf, flat, evaluate_batch(expr.json(), values)) for leaf, flat, expr in self.writes]
        return {"writes": writes, "inputs": self._samples(values, copies) if self.inputs else None, "copies": copies}

    def sample_count(self, values: Mapping[str, Any]) -> int:
        """How many samples each input needs: one a step at the smallest dt, unless all are constant."""
        if not any(expr.outputs() for expr in self.inputs):
            return 1
        steps = evaluate_batch(self.dt.json(), values)
        dt = min(positive("dt", float(extreme)) for extreme in (steps.min(), steps.max()))
        if self.seconds / dt > MAX_STEPS:
            raise ValueError(f"{self.seconds:g} s at dt={dt:g} is more than the limit of {MAX_STEPS:,} steps.")
        return int((self.seconds + 1 / self.fps) / dt) + 2

    def _samples(self, values: Mapping[str, Any], copies: int) -> np.ndarray:
        count = self.sample_count(values)
        clock = {"t": evaluate_batch(self.dt.json(), values) * np.arange(count)}
        channels = [np.broadcast_to(evaluate_batch(x.json(), values, clock), (copies, count)) for x in self.inputs]
        for name, channel in zip(self._input_names, channels, strict=True):
            if not np.isfinite(channel).all():
                raise ValueError(f"{name} must be finite at all times, not {channel[~np.isfinite(channel)][0]:g}.")
        return np.stack(channels, axis=1).astype(np.float32)


def _is_input(name: str, expr: Expr) -> bool:
    if expr.outputs() - {"t"}:
        raise ValueError(f"What sets {name} cannot depend on the run ({', '.join(sorted(expr.outputs()))}).")
    if expr.outputs() and name not in _INPUTS:
        raise ValueError(f"{name} cannot change with time. These can: {', '.join(sorted(_INPUTS))}.")
    return name in _ALWAYS_INPUTS or bool(expr.outputs())


def _original(model: newton.Model, name: str) -> np.ndarray:
    """The scene's own values of a target. One that the model has no array for has an entry a world."""
    if name == "body_f":
        return np.zeros((model.body_count, 6))
    array = getattr(model, name, getattr(getattr(model, "steel", None), name, None))
    if array is None and name == "min_torsional_patch_radius":
        return np.zeros(model.shape_count)
    if array is None and name in _OPTIONS | {"dt", "collide", "reset"}:
        return np.full(max(model.world_count, 1), np.nan)
    if array is None or not hasattr(array, "numpy"):
        near = difflib.get_close_matches(name, [*vars(model), *_OPTIONS, *_INPUTS, "mass"], n=1)
        hint = f"; did you mean {near[0]!r}?" if near and near[0] != name else "."
        raise ValueError(f"Cannot set {name!r}: it is not an array of this model, a solver option or an input{hint}")
    return array.numpy()


def _settings(model: newton.Model, sets: Mapping[Any, Any]) -> Iterator[tuple[str, np.ndarray, Expr]]:
    """Each target's name, flat entries of it, and the formula that they share."""
    for target, value in sets.items():
        name, *index = target if isinstance(target, tuple) else (target,)
        original = _original(model, "body_mass" if name == "mass" else name)
        try:
            entries = np.arange(original.size).reshape(original.shape)[tuple(index)]
            cells = np.broadcast_to(elements(value), np.shape(entries))
        except (IndexError, ValueError) as error:
            raise ValueError(f"Cannot set {target!r} in an array of shape {original.shape}: {error}") from None
        groups: dict[tuple[int, float | None], tuple[Expr, list[int]]] = {}
        for entry, cell in zip(np.ravel(entries), cells.flat, strict=True):
            expr = _encoded(name, cell)
            own = float(original.flat[entry]) if expr.uses("original") else None
            expr = expr if own is None else expr.replace("original", formula(own))
            groups.setdefault((id(cell), own), (expr, []))[1].append(entry)
        for expr, members in groups.values():
            yield from _masses(model, members, expr) if name == "mass" else [(name, np.array(members), expr)]


def _masses(model: newton.Model, bodies: list[int], mass: Expr) -> Iterator[tuple[str, np.ndarray, Expr]]:
    """A body's density changes and its shape does not, so that inertia follows mass."""
    yield "body_mass", np.array(bodies), mass
    masses, entries = model.body_mass.numpy()[bodies], (9 * np.array(bodies)[:, None] + np.arange(9))
    per_kg = model.body_inertia.numpy().ravel()[entries] / np.where(masses > 0, masses, np.inf)[:, None]
    for share in np.unique(per_kg[per_kg != 0]):
        yield "body_inertia", entries[per_kg == share], mass * float(share)


def _encoded(name: str, value: Any) -> Expr:
    if name in _OPTIONS and isinstance(value, Choice):
        return value.coded(Program.encode(name, choice) for choice in value.values)
    return formula(Program.encode(name, value) if name in _OPTIONS and not isinstance(value, Expr) else value)
