"""What `steel.fit` returns."""

import copy
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from steel.fit.estimator import Outcome
from steel.fit.parameters import Key, name_of
from steel.fit.report import findings
from steel.fit.report.changes import UNWRITTEN, changes
from steel.fit.report.findings import Evidence
from steel.fit.report.text import as_text
from steel.robot.robot import Robot
from steel.robot.write import write_robot

_INVITATION = (
    "<h2>Try other values</h2><p>The log's inputs drive the robot from one state of the log, with no restarts. "
    "The log is dashed in the plots, and yellow in the 3D view.</p>"
)


class Estimate(NamedTuple):
    """A fitted `value`, its 95% interval from `low` to `high`, and the `initial` one. Units are SI."""

    value: float
    low: float
    high: float
    initial: float
    unit: str
    determined: bool


class Fit:
    """Print it, or show it in a notebook.

    Attributes:
        parameters: An `Estimate` for each name, such as ``"elbow.armature"``.
        error: RMS errors of position: ``before``, ``after`` and ``held_out``, and the same for its ``joints`` and
            ``logs``.
        helps: Whether the error on data that the fit did not see fell by a tenth or more, in every log.
        undetermined: The parameters that the logs do not settle, with the ``cause`` and the ``motion`` that would.
        warnings: Reasons to doubt the values.
        notes: How the logs were read and used.
    """

    def __init__(
        self,
        robot: Robot,
        outcome: Outcome,
        start: dict[Key, float],
        given: Sequence[Key],
        evidence: Sequence[Evidence],
        warnings: Sequence[str],
        notes: Sequence[str],
    ) -> None:
        self._robot, self._outcome, self._start, self._given, self._evidence = robot, outcome, start, given, evidence
        self.parameters = {name: Estimate(**own) for name, own in findings.parameters(outcome, start).items()}
        self.error, self.undetermined = findings.errors(evidence), findings.undetermined(outcome)
        self.helps = not (unhelped := findings.unhelped(self.error))
        self.warnings = [*warnings, *unhelped, *findings.cautions(outcome)]
        self.notes = [*notes, *findings.remarks(outcome)]

    @property
    def values(self) -> dict[str, float]:
        """Each fitted value by its name."""
        return {name: own.value for name, own in self.parameters.items()}

    def to_dict(self) -> dict[str, Any]:
        """What ``--json`` prints."""
        parameters = {name: own._asdict() for name, own in self.parameters.items()}
        rest = {name: getattr(self, name) for name in ("error", "helps", "undetermined", "warnings", "notes")}
        return {"robot": self._robot.name, "parameters": parameters, **copy.deepcopy(rest)}

    def __repr__(self) -> str:
        return as_text(self.to_dict())

    def write(self, path: str | os.PathLike[str]) -> str:
        """Write the robot's file to `path` with the values, and return the diff and what the file cannot hold."""
        outcome = self._outcome
        keys = [key for key in [*outcome.problem.keys, *self._given] if outcome.values[key] != self._start[key]]
        keys = list(dict.fromkeys([*keys, *self._given]))
        text = str(write_robot(self._robot, changes(outcome.problem.simulator.plant, outcome.values, keys), path))
        if rest := [f"{name_of(key)} = {outcome.values[key]:.4g}" for key in keys if key[1] in UNWRITTEN]:
            text += f"\nThese belong in your controller's model, and are not written: {', '.join(rest)}.\n"
        return text

    def _repr_html_(self) -> str:
        from steel.fit.report.page import report_html

        return report_html(self.to_dict(), self._evidence)

    def experiment(self) -> Any:
        """The first log's inputs driving the robot, with a slider for each fitted value and the log laid over it."""
        from steel.fit.report.experiment import fit_experiment

        return fit_experiment(self._outcome, self._start)

    def explore(self) -> Any:
        """The explorer of `experiment`."""
        from steel.view.explorer import explore

        return explore(self.experiment())

    def save_html(self, path: str | os.PathLike[str]) -> Path:
        """Write one page with the values, the log against the simulation, the residuals and the explorer."""
        from steel.publish.single import check_page_path, save_html

        check_page_path(path)
        return save_html(
            self.explore(), path, title=f"Fit of {self._robot.name}", before=self._repr_html_() + _INVITATION
        )
