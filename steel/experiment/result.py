"""One run of an experiment, and the numbers that its description asks for."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from steel.experiment.description import Description
from steel.experiment.metrics import metric
from steel.simulation.evaluate import evaluate
from steel.simulation.expression import Expr
from steel.simulation.trajectory import Trajectory


def python_outputs(exprs: list[Expr], run: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """What the Python functions in these formulas make of one run, under the names that the formulas read."""
    functions = {node.data[0]: node.source for expr in exprs for node in expr.nodes() if node.op == "python"}
    outputs = {}
    for name, function in functions.items():
        outputs[name] = np.atleast_1d(np.asarray(function(trajectory(run)), np.float32))
        if outputs[name].shape not in ((1,), run["t"].shape[:1]):
            called, shape = getattr(function, "__name__", function), outputs[name].shape
            raise ValueError(f"{called} must return a number, or one for each of {len(run['t'])} frames, not {shape}.")
    return outputs


def trajectory(run: Mapping[str, np.ndarray]) -> Trajectory:
    return Trajectory.from_runs({name: a[None] for name, a in run.items() if not name.startswith("python_")})


class Result:
    """`values` are the parameters', and `runs` holds each variant's arrays by name, frames first."""

    def __init__(self, experiment: Description, values: dict[str, Any], runs: list[dict[str, np.ndarray]]) -> None:
        self.experiment, self.values = experiment, values
        self.runs: list[dict[str, np.ndarray]] = []
        for i, run in enumerate(runs):
            leaves = experiment.readings[i]
            self.runs.append(run | python_outputs(leaves, run))
            for leaf in leaves:  # an index that the scene lacks is reported here, and not later in a page
                evaluate(leaf, values, self.runs[i])

    @property
    def trajectories(self) -> list[Trajectory]:
        """Each variant's run."""
        return [trajectory(run) for run in self.runs]

    def evaluate(self, value: Any, variant: int | str = 0) -> Any:
        """Any formula or function on one variant's run: a float, or an array with an entry a frame."""
        expr, run = metric(value), self.runs[self.experiment.index(variant)]
        return evaluate(expr, self.values, {**python_outputs([expr], run), **run})

    def curve(self, title: str, variant: int | str = 0, name: str = "", *, theory: bool = False) -> np.ndarray:
        """A curve of the plot with this title."""
        wanted = (self.experiment.index(variant), name, theory)
        for curve in self.experiment.plot(title)["curves"]:
            if (curve["variant"], curve["name"], curve["theory"]) == wanted:
                return self.evaluate(curve["value"], variant)
        raise ValueError(
            f"{title!r} has no {'theory' if theory else 'measured'} curve {name!r} for variant {variant!r}."
        )

    def readout(self, label: str, *, theory: bool = False) -> np.ndarray:
        """The readout with this label, for each variant: NaN where a variant has none."""
        numbers = np.full(len(self.runs), np.nan)
        for row in self.experiment.readout(label):
            if (expr := row["theory" if theory else "value"]) is not None:
                numbers[row["variant"]] = self.evaluate(expr, row["variant"])
        return numbers

    def outcome(self, label: str, variant: int | str = 0) -> str | None:
        """The word that a readout shows in place of its number, or None. view/js/measure.js does the same in a page."""
        i = self.experiment.index(variant)
        row = next((row for row in self.experiment.readout(label) if row["variant"] == i), None)
        if row is None:
            raise ValueError(f"Variant {variant!r} has no readout {label!r}.")
        diverged = np.isfinite(self.runs[i]["diverged_at"])
        if row["needs_whole_run"] and diverged.all():
            return "diverged"
        if not np.isnan(self.evaluate(row["value"], i)):
            return None
        words = (case["word"] for case in row["outcomes"] if self.evaluate(case["when"], i))
        return "diverged" if diverged.any() else next(words, row["blank"])

    @property
    def curves(self) -> dict[str, dict[str, np.ndarray]]:
        """Every curve, by the plot's title and the curve's label."""
        return {
            plot["title"]: {curve["label"]: self.evaluate(curve["value"], curve["variant"]) for curve in plot["curves"]}
            for plot in self.experiment.plots
        }

    @property
    def readouts(self) -> dict[str, np.ndarray]:
        """Every readout by its label, with an entry a variant."""
        return {label: self.readout(label) for label in dict.fromkeys(row["label"] for row in self.experiment.readouts)}
