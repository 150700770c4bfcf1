"""Every window under several sets of values, as the worlds of one batch."""

import functools
import math
from collections import defaultdict
from typing import Any

import numpy as np

from steel.fit.plant import EFFORT, HELD, TARGET, Plant, Values
from steel.fit.windows import Windows
from steel.signals import t
from steel.simulation.batch import Batch, Snapshot
from steel.simulation.compiled import CompiledModel
from steel.simulation.expression import Expr
from steel.simulation.inputs import Schedule
from steel.simulation.targets import Targets
from steel.solver.model.checks import checked_model

LEAD = ("", "lead")  # among the values: by how many rows the inputs act before their own
_NUMBERS_AT_ONCE = 2**24


@functools.lru_cache(maxsize=1)
def _targets(plant: Plant) -> Targets:
    varied = {"joint_armature", "joint_friction"}
    return Targets(CompiledModel(checked_model(plant.model), 0.001, False, plant.options, varied))


def _new_batch(compiled: CompiledModel, copies: int) -> tuple[Batch, Snapshot]:
    batch = Batch(compiled, copies)
    return batch, batch.snapshot()


class Simulator:
    """A value broadcasts to cases × windows, and a start is cases × windows × positions and velocities."""

    def __init__(self, windows: Windows) -> None:
        self.windows, self.plant, self._targets = windows, windows.plant, _targets(windows.plant)
        self._sampling = functools.cache(windows.sampling)
        self._batches = functools.lru_cache(4)(functools.partial(_new_batch, self._targets.compiled))
        self._spacing = np.array([log.spacing for log in windows.logs])[windows.log]
        moved = np.abs(windows.measured - windows.state[windows.owner, : len(self.plant.joints)]).max(axis=0)
        self._worst = 10 * moved + 1e-3  # the error of a run that diverges

    def errors(self, values: Values, starts: np.ndarray, step: float, *, exact: bool = False) -> np.ndarray:
        """Simulated less measured positions, as cases × samples × joints.

        Euler's error is proportional to its step. For an `exact` result two runs, at a half and a quarter of the
        step, are extrapolated to a step of zero.
        """
        shape = np.broadcast_shapes(starts.shape[:2], *map(np.shape, values.values()))
        size = len(self.windows) * self._targets.compiled.counts["coord"] * self.windows.length / step * (1 + 3 * exact)
        parts = []
        for cases in np.array_split(np.arange(shape[0]), min(math.ceil(shape[0] * size / _NUMBERS_AT_ONCE), shape[0])):
            own = {key: np.broadcast_to(x, shape)[cases] if np.ndim(x) else x for key, x in values.items()}
            start = np.broadcast_to(starts, (*shape, starts.shape[2]))[cases]
            if exact:
                coarse, fine = (self._positions(own, start, step / split, step / 2) for split in (2, 4))
                parts.append(2 * fine - coarse)
            else:
                parts.append(self._positions(own, start, step, step))
        errors = np.concatenate(parts) - self.windows.measured
        return (
            np.clip(np.where(np.isnan(errors), self._worst, errors), -self._worst, self._worst) * self.windows.present
        )

    def residuals(self, values: Values, starts: np.ndarray, step: float, *, exact: bool = False) -> np.ndarray:
        """The errors in bins, as cases × windows × bins × joints."""
        errors, windows = self.errors(values, starts, step, exact=exact), self.windows
        return np.stack([windows.binning @ case for case in errors]).reshape(len(errors), *windows.filled.shape, -1)

    def _positions(self, values: Values, starts: np.ndarray, step: float, spacing: float) -> np.ndarray:
        frames, joints = max(math.ceil(self.windows.length / spacing) + 2, 4), self.plant.joints
        batch = self._batch(values, starts, step)
        batch.schedule = self._schedule(batch, values, starts.shape[:2], step, round(frames * spacing / step))
        q = batch.record(0.0, frames, 1 / spacing, ["joint_q"])["joint_q"][:, :, [j.coordinate for j in joints]]
        return np.stack([self._sampling(spacing, frames) @ case for case in q.reshape(len(starts), -1, len(joints))])

    def _batch(self, values: Values, starts: np.ndarray, step: float) -> Batch:
        shape, targets = starts.shape[:2], self._targets
        entries: dict[str, dict[int, Any]] = defaultdict(dict)
        for (name, *index), value in self.plant.sets(values, self.windows.modes.T).items():
            entries[name][targets[name].entries[tuple(index)]] = np.broadcast_to(value, shape).ravel()
        arrays = {name: (np.array(list(own)), np.column_stack(list(own.values()))) for name, own in entries.items()}
        joint_q, joint_qd = self.plant.state(*np.split(starts.reshape(-1, starts.shape[2]), 2, axis=1))
        for name, rows in (("joint_q", joint_q), ("joint_qd", joint_qd), ("dt", np.array([[step]]))):
            arrays[name] = np.arange(rows.shape[1]), rows
        batch, unused = self._batches(math.prod(shape))
        batch.restore(unused)
        batch.write([(targets[name], *found) for name, found in arrays.items()])
        return batch

    def _schedule(self, batch: Batch, values: Values, shape: tuple[int, ...], step: float, count: int) -> Schedule:
        tables = {}
        for j, joint in enumerate(self.plant.joints):
            mode = self.windows.modes[:, j]
            delay = values[joint.name, "delay"] - values.get(LEAD, 0.0) * self._spacing
            logged = self.windows.inputs(j, delay, step, count)
            gain, bias = (np.asarray(values[joint.name, kind])[..., None] for kind in ("gain", "bias"))
            tables["joint_f", joint.dof] = bias + gain * logged * (mode == EFFORT)[:, None]
            if TARGET in mode:
                servo = self.plant.servos[joint.name].index
                tables["ctrl", servo] = logged
                first = np.broadcast_to(logged[..., 0], shape).reshape(-1, 1)
                batch.buffers.edit("scene.state.act").reshape(batch.copies, -1)[:, [servo]] = first
        row = Expr("slider", data=("first",)) + t / step
        tables = {key: np.broadcast_to(table, (*shape, count)).astype(np.float32) for key, table in tables.items()}
        formulas = {key: Expr("table", row, data=(table.ravel(),)) for key, table in tables.items()}
        return Schedule(formulas, {"first": count * np.arange(batch.copies)})

    def probe(self, values: Values) -> tuple[np.ndarray, np.ndarray]:
        """Each joint's effective inertia, and the effort that gravity puts on it, over the windows' starts."""
        joints, step = self.plant.joints, 1e-4
        passive = {key: 0.0 for key in values if key[1] in ("damping", "friction", "stiffness", "kp", "kd")}
        starts = np.tile(self.windows.state, (len(joints) + 1, 1, 1))
        starts[:, :, len(joints) :] = 0
        batch, dofs = self._batch({**values, **passive}, starts, step), [j.dof for j in joints]
        pushes = np.eye(len(joints) + 1)[:, 1:].repeat(len(self.windows), axis=0)
        batch.write([(self._targets["joint_f"], np.array(dofs), pushes)])
        batch.step(1)
        batch.raise_if_singular()
        speed = batch.state("joint_qd").reshape(*starts.shape[:2], -1)[:, :, dofs].astype(float)
        response = np.einsum("jwj->wj", speed[1:] - speed[0]) / step
        moving = np.ma.masked_where((self.windows.modes == HELD) | ~(response > 0), response)
        inertia = (1 / np.ma.median(moving, axis=0)).filled(1.0)
        return inertia, inertia * np.sqrt(np.mean((speed[0] / step) ** 2, axis=0))
