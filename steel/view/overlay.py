"""A log laid over an experiment: dashed in its plots, as a ghost in its 3D view, and as an error in its readouts."""

import math
from typing import Any

import numpy as np

from steel import signals as s
from steel.experiment.experiment import Experiment
from steel.experiment.metrics import Plot, Readout
from steel.experiment.parameters import Slider
from steel.experiment.plan import Plan
from steel.logs.formulas import interpolated, on_grid
from steel.logs.joints import Joint, degrees_hints, matched, plain_joints
from steel.logs.log import Log
from steel.simulation.batch import Batch
from steel.simulation.compiled import CompiledModel
from steel.simulation.expression import Expr
from steel.simulation.targets import Targets
from steel.solver.arrays import host
from steel.solver.validate import warn
from steel.view.player import packed

MAX_START = 30.0  # s: how far into a log the slider reaches
_PLOTS = 4  # at most, that are added
_POSES = ("joint_q", "joint_X_p", "joint_X_c")


def start_slider(log: Log, seconds: float, step: float | None = None) -> Slider:
    """Where in a log the run starts."""
    most = min(max(log.time[-1] - seconds, log.time[-1] / 2), MAX_START)
    high = round(max(math.floor(most / (step or 0.1) + 1e-6), 1) * (step or 0.1), 6)
    return Slider("log_start", 0, 0, high, unit="s", label="Start in the log", step=step)


class Overlaid(Experiment):
    """The experiment, with a log of the hinges and sliders of each variant's first world.

    `start` is the slider for where in the log it starts, if it has one already.
    """

    def __init__(self, experiment: Experiment, log: Log, start: Slider | None = None) -> None:
        vars(self).update({name: value for name, value in vars(experiment).items() if name != "readings"})
        self.log, self.start = log, start_slider(log, self.seconds) if start is None else start
        if self.parameters.get(self.start.name, self.start) is not self.start:
            raise ValueError(f"{self.name} has a parameter called {self.start.name}, which a log needs for itself.")
        self.parameters = {self.start.name: self.start, **self.parameters}
        reach = min(self.seconds + self.start.high, log.time[-1])
        self._grid = np.arange(math.ceil(reach * self.fps) + 2) / self.fps
        found = [self._columns(plan, strict=False) for plan in self.plans()]
        if not any(found):
            self._columns(self.plans()[0], strict=True)
        time = s.t + self.start
        signals = [{key: interpolated(x, 1 / self.fps, time) for key, x in columns.items()} for columns in found]
        self._add_curves(signals)
        errors = [
            [(s.q(j.coordinate) - x) ** 2 for (j, what), x in own.items() if what == "position"] for own in signals
        ]
        unit = " and ".join(dict.fromkeys(joint.unit for own in signals for joint, _ in own))
        rms = [np.sqrt(s.mean(sum(own[1:], own[0])) / len(own)) if own else None for own in errors]
        labels = [variant.label for variant in self.variants]
        self.readouts = self.readouts + Readout("RMS error to the log", rms, unit=unit, blank="no log").describe(labels)

    def _columns(self, plan: Plan, strict: bool) -> dict[tuple[Joint, str], np.ndarray]:
        """The positions and velocities in each frame. A variant without the log's joints has none."""
        model = plan.model
        arrays = {
            key: host(model, f"joint_{key}") for key in ("type", "q_start", "qd_start", "limit_lower", "limit_upper")
        }
        labels = {model.joint_label[i]: i for i in np.flatnonzero(host(model, "joint_world") <= 0).tolist()}
        short = {label.rpartition("/")[2]: i for label, i in labels.items()}
        known = {name.lower() for name, _ in self.log.columns}
        use_short = len(short) == len(labels) and known.isdisjoint(map(str.lower, labels))
        joints = plain_joints(short if use_short else labels, arrays)
        try:
            log = matched(self.log, joints, self.title)
        except ValueError:
            if strict:
                raise
            return {}
        for hint in degrees_hints(log, joints):
            warn(hint)
        return {
            (joint, what): on_grid(log.time, log.columns[joint.name, what], self._grid, log.gap)
            for joint in joints
            for what in ("position", "velocity")
            if (joint.name, what) in log.columns
        }

    def _add_curves(self, signals: list[dict[tuple[Joint, str], Expr]]) -> None:
        """A curve that reads only what the log has gets a twin. A joint that no such curve shows gets a plot."""
        shown, plots = set(), []
        for plot in self.plots:
            twins = []
            for curve in (curve for curve in plot["curves"] if not curve["theory"]):
                value, joints = _of_log(curve["value"], signals[curve["variant"]])
                if value is not None:
                    twins.append(
                        curve | {"value": value, "theory": True, "name": "log", "label": f"{curve['label']}, log"}
                    )
                    shown |= joints
            plots.append(plot | {"curves": plot["curves"] + twins})
        rest = list({j.name: j for own in signals for j, _ in own if j.name not in shown}.values())[:_PLOTS]
        for joint in rest:
            own = [next((j for j, _ in found if j.name == joint.name), None) for found in signals]
            logged = [j and found[j, "position"] for j, found in zip(own, signals, strict=True)]
            added = Plot(joint.name, [j and s.q(j.coordinate) for j in own], unit=joint.unit, theory={"log": logged})
            plots.append(added.describe([variant.label for variant in self.variants]))
        self.plots = plots

    def ghosts(self, structure: dict[str, Any]) -> list[dict[str, Any] | None]:
        """For each variant, the poses of its bodies in each frame of the log, as they travel to the browser."""
        return [self._ghost(plan) for plan in self.plans(structure)]

    def _ghost(self, plan: Plan) -> dict[str, Any] | None:
        columns = {joint: x for (joint, what), x in self._columns(plan, strict=False).items() if what == "position"}
        if not columns:
            return None
        compiled, frames = CompiledModel(plan.compiled.model, self.dt, False, {}), len(self._grid)
        batch, targets = Batch(compiled, frames), Targets(compiled)
        batch.write([(targets[t.name], *rest) for t, *rest in plan.numbers(self.values()) if t.name in _POSES])  # type: ignore[misc]
        q = batch.state("joint_q").reshape(frames, -1).copy()
        leader, coefficients = host(plan.model, "joint_mimic_joint"), host(plan.model, "joint_mimic_coeffs")
        for joint, x in columns.items():
            q[:, joint.coordinate] = x = np.interp(self._grid, self._grid[np.isfinite(x)], x[np.isfinite(x)])
            for follower in np.flatnonzero(leader == joint.index):
                q[:, compiled.joints["q_start"][follower]] = coefficients[follower, 0] + coefficients[follower, 1] * x
        batch.write_state("joint_q", slice(None), q)
        run = {"t": self._grid, "body_q": batch.state("body_q").reshape(frames, -1, 7)}
        return {"run": packed(run), "start": self.start.name}


def _of_log(expr: Expr, signals: dict[tuple[Joint, str], Expr]) -> tuple[Expr | None, set[str]]:
    """The formula with the log in place of the run, and the joints that it reads. None if it reads anything else."""
    places = {
        ("joint_q", j.coordinate) if what == "position" else ("joint_qd", j.dof): (j.name, x)
        for (j, what), x in signals.items()
    }
    new: dict[int, Expr] = {}
    joints = set()
    for node in expr.nodes():
        if node.outputs() - {"t"} and node.op in ("output", "total", "earliest", "python"):
            fixed = node.op == "output" and node.args[0].op == "number"
            if not (fixed and (key := (node.data[0], node.args[0].data[0])) in places):
                return None, set()
            name, new[id(node)] = places[key]
            joints.add(name)
        else:
            new[id(node)] = Expr(node.op, *(new[id(arg)] for arg in node.args), data=node.data) if node.args else node
    return (new[id(expr)], joints) if joints else (None, set())
