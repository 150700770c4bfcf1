"""Inputs that are formulas of time, sampled once a step. publish/js/inputs.js does the same in a page."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from steel.simulation.compiled import CompiledModel
from steel.simulation.evaluate import OVER_TIME, evaluate_batch
from steel.simulation.expression import Expr
from steel.simulation.kernel import CHANNELS, Channel
from steel.solver.arrays import records

_COUNTED_IN = dict(zip(CHANNELS, ("coord", "dof", "dof", "body", "joint", "world", "actuators"), strict=True))


def needs_whole_run(expr: Expr) -> bool:
    """Whether a formula's value at one time depends on other times, as an integral's does."""
    return any(node.op in OVER_TIME for node in expr.nodes())


def world_of(compiled: CompiledModel, name: str, entry: int) -> int:
    if name == "reset":
        return entry
    if name == "ctrl":
        row = np.flatnonzero(compiled.tree.transmissions["actuators"]["index"] == entry)[0]
        return int(np.searchsorted(np.cumsum(compiled.tree.worlds["actuator_count"]), row, side="right"))
    if name == "body_f":
        return max(compiled.body_world[entry // 6], 0)
    if name != "joint_enabled":
        starts = compiled.joints["q_start" if name == "joint_target_q" else "qd_start"]
        entry = int(np.searchsorted(starts, entry, side="right")) - 1
    return max(compiled.joints["world"][entry], 0)


@dataclass(frozen=True)
class Schedule:
    """A formula for each (target, entry), the `values` of their parameters, and the length of a whole run [s]."""

    formulas: Mapping[tuple[str, int], Expr] = field(default_factory=dict)
    values: Mapping[str, Any] = field(default_factory=dict)
    horizon: float = 0.0

    def channels(self, compiled: CompiledModel, copies: int) -> np.ndarray:
        """Copies × channels records of `kernel.Channel`."""
        rows = [
            (world_of(compiled, name, entry), CHANNELS.index(name), entry, compiled.counts[_COUNTED_IN[name]])
            for name, entry in self.formulas
        ]
        world, kind, index, size = np.array(rows, int).reshape(-1, 4).T
        copy, size = np.arange(copies)[:, None], size * np.where(kind == CHANNELS.index("body_f"), 6, 1)
        return records(Channel, world=world + copy * compiled.world_count, kind=kind, index=index + copy * size)

    def sample(self, epoch: np.ndarray, first: np.ndarray, dt: np.ndarray, count: int) -> np.ndarray:
        """Copies × channels × count values. A channel's sample i is for the time epoch + (first + i)·dt."""
        samples = np.empty((*dt.shape, count), np.float32)
        for c, ((name, _), expr) in enumerate(self.formulas.items()):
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
