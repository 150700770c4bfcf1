"""Inputs that are formulas of time, sampled once a step. publish/js/inputs.js does the same in a page."""

import functools
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from steel.simulation.channels import CHANNELS, REGISTER, Channel
from steel.simulation.compiled import CompiledModel
from steel.simulation.controllers.places import Places
from steel.simulation.controllers.tape import Key, Tape
from steel.simulation.evaluate import OVER_TIME, evaluate_batch
from steel.simulation.expression import Expr
from steel.solver.arrays import records


def needs_whole_run(expr: Expr) -> bool:
    """Whether a formula's value at one time depends on other times, as an integral's does."""
    return any(node.op in OVER_TIME for node in expr.nodes())


class Row(NamedTuple):
    """A channel of the first copy, how far its index is from the next copy's, and its name and formula."""

    world: int
    kind: int
    entry: int
    stride: int
    name: str
    value: Expr


@dataclass(frozen=True)
class Schedule:
    """The inputs that formulas set.

    `formulas` are those of time, and the `tape` has those of the state. `values` are their parameters', and `horizon`
    is the length of a whole run [s].
    """

    formulas: Mapping[Key, Expr] = field(default_factory=dict)
    values: Mapping[str, Any] = field(default_factory=dict)
    horizon: float = 0.0
    tape: Tape | None = None

    @functools.cached_property
    def is_timed(self) -> bool:
        return bool(self.formulas or (self.tape and self.tape.sampled))

    @functools.cached_property
    def names(self) -> set[str]:
        return {name for name, _ in (*self.formulas, *(self.tape.laws if self.tape else ()))}

    def changed(self, compiled: CompiledModel, new: Mapping[Key, Expr | None]) -> "Schedule":
        """With other formulas for some entries, or with none."""
        feedback = {id(expr): expr.is_feedback() for expr in {id(x): x for x in new.values() if x is not None}.values()}
        old, tape = self.tape.laws if self.tape else {}, self.tape
        formulas = {key: expr for key, expr in self.formulas.items() if key not in new}
        formulas |= {key: expr for key, expr in new.items() if expr is not None and not feedback[id(expr)]}
        if any(feedback.values()) or not old.keys().isdisjoint(new):
            laws = {key: expr for key, expr in old.items() if key not in new}
            laws |= {key: expr for key, expr in new.items() if expr is not None and feedback[id(expr)]}
            tape = Tape(compiled, laws) if laws else None
        return Schedule(formulas, self.values, self.horizon, tape)

    def rows(self, compiled: CompiledModel) -> list[Row]:
        """By world."""
        places, kinds = Places(compiled), list(CHANNELS)
        rows = [
            Row(places.world(name, entry), kinds.index(name), entry, places.size(name), name, expr)
            for (name, entry), expr in self.formulas.items()
        ]
        if tape := self.tape:
            name = "A formula of time in a controller"
            rows += [Row(world, REGISTER, at, len(tape.rows), name, x) for at, (world, x) in tape.sampled.items()]
        return sorted(rows, key=lambda row: row.world)

    def sample(self, rows: list[Row], epoch: np.ndarray, first: np.ndarray, dt: np.ndarray, count: int) -> np.ndarray:
        """Copies × channels × count values. A channel's sample i is for the time epoch + (first + i)·dt."""
        samples = np.empty((*dt.shape, count), np.float32)
        for c, (*_, name, expr) in enumerate(rows):
            step, index = dt[:, c, None], first[:, c, None] + np.arange(count)
            if needs_whole_run(expr):
                index = index + np.round(epoch[:, c, None] / step).astype(int)
                t = step * np.arange(max(index.max() + 1, int(self.horizon / step.min()) + 2))
                whole = np.broadcast_to(evaluate_batch(expr.json(), self.values, {"t": t}), t.shape)
                samples[:, c] = np.take_along_axis(whole, index, axis=1)
            else:
                samples[:, c] = evaluate_batch(expr.json(), self.values, {"t": epoch[:, c, None] + index * step})
            if (bad := samples[:, c][~np.isfinite(samples[:, c])]).size:
                raise ValueError(f"{name} must be finite at all times, not {bad[0]:g}.")
        return samples


def channels(rows: list[Row], worlds: int, copies: int) -> np.ndarray:
    """Copies × channels records of `Channel`."""
    world, kind, index, stride = np.array([row[:4] for row in rows], int).reshape(-1, 4).T
    copy = np.arange(copies)[:, None]
    return records(Channel, world=world + copy * worlds, kind=kind, index=index + copy * stride)


def require_friction(options: Mapping[str, Any], decided: Collection[str]) -> None:
    """For a formula that sets `joint_friction`."""
    if not (options.get("enable_joint_friction") or "enable_joint_friction" in decided):
        raise ValueError("A formula sets joint_friction, which has no effect without enable_joint_friction=True.")
