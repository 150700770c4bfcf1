"""The outcome of a check, as data."""

import dataclasses
import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

import steel
from steel.check.analysis.explicit import worst_margin
from steel.check.analysis.setup import Change
from steel.check.rules.findings import Case, Finding, verdict_of
from steel.check.rules.standing import StanceResult
from steel.robot.robot import UNLIMITED

if TYPE_CHECKING:
    from steel.check.report.mending import Mended
    from steel.experiment.experiment import Experiment


@dataclass(frozen=True)
class JointRow:
    """One degree of freedom at its worst over the sampled poses, in SI units. None: it has no such thing."""

    name: str
    slides: bool
    effective_inertia: float  # the least, with the other joints free
    held_inertia: float  # the most, with the other joints held
    armature: float
    spring_share: float  # of the explicit limit that its spring would be at, alone and if it were explicit
    damping_share: float
    own_gains: bool  # or else the check chose them
    ke: float | None
    kd: float | None
    drive_frequency: float | None  # Hz
    drive_frequency_step: float | None  # ω·h
    damping_ratio: float | None
    gravity_load: float
    effort_limit: float | None
    dead_band: float | None
    limit_share: float  # of that limit, as everything is integrated and acts together: above 1 is unstable
    stance_effort: float | None  # that it applies while the robot stands


def joint_rows(case: Case, stance: StanceResult | None) -> list[JointRow]:
    a, setup = case.analysis, case.setup
    driven = np.where(setup.joint_target_ke + setup.joint_target_kd > 0, 1, np.nan)
    columns = {
        "effective_inertia": a.least_inertia,
        "held_inertia": a.most_held,
        "armature": setup.joint_armature,
        "spring_share": a.spring_share,
        "damping_share": a.damping_share,
        "ke": setup.joint_target_ke * driven,
        "kd": setup.joint_target_kd * driven,
        "drive_frequency": a.drive_rate / (2 * np.pi),
        "drive_frequency_step": a.drive_rate * setup.dt,
        "damping_ratio": a.damping_ratio,
        "gravity_load": a.load,
        "effort_limit": np.where(setup.joint_effort_limit < UNLIMITED, setup.joint_effort_limit, np.nan),
        "dead_band": a.dead_band,
        "limit_share": worst_margin(case.poses, setup).shares,
        "stance_effort": driven * (np.nan if stance is None or stance.efforts is None else stance.efforts),
    }
    return [
        JointRow(
            name=dof.name,
            slides=dof.slides,
            own_gains=bool(setup.own_gains[i]),
            **{key: _plain(column[i]) for key, column in columns.items()},
        )
        for i, dof in enumerate(case.robot.dofs)
        if not dof.free
    ]


def _plain(value: Any) -> Any:
    """Plain JSON, with the six digits that single precision has."""
    if isinstance(value, np.ndarray):
        return [_plain(item) for item in value]
    if isinstance(value, str):
        return value
    return float(f"{value:.6g}") if math.isfinite(value) else None


@dataclass(frozen=True, repr=False)
class Report:
    findings: list[Finding]
    joints: list[JointRow]
    largest_stable_step: float | None  # s; None if no step that was tried is stable
    least_armature: float | None  # on every joint; 0 if none is needed, None if no amount that was tried is enough
    notes: list[str]
    left_out: list[str]  # what bears on the verdict, and was not checked
    _case: Case = field(compare=False)
    _stance: StanceResult | None = field(compare=False)
    _read: Callable[..., Any] = field(compare=False)  # `read_robot`, with the user's options

    @property
    def name(self) -> str:
        return self._case.robot.name

    @property
    def simulator(self) -> str:
        return self._case.setup.simulator

    @property
    def verdict(self) -> str:
        return verdict_of(self.findings)

    @property
    def sound(self) -> bool:
        """Whether it was checked in full, and no finding is an error."""
        return self.verdict == "sound"

    def to_dict(self) -> dict[str, Any]:
        """Everything in the report, as JSON."""
        robot, setup = self._case.robot, self._case.setup
        options = ("dt", "damping_mode", "spring_mode", "integrator", "simulator", "actuator_mode", "drives")
        return {
            "verdict": self.verdict,
            "robot": {
                "name": robot.name,
                "format": robot.format,
                "links": len(robot.links) - 1,
                "dofs": len(robot.dofs),
                "mass": _plain(setup.body_mass[robot.bodies].sum()),
                "floating": robot.floating,
            },
            "settings": {name: getattr(setup, name) for name in options}
            | {"self_collision": setup.self_collision}
            | {"control_rate": _plain(1 / setup.period) if setup.drives == "explicit" else None},
            "left_out": self.left_out,
            "contacts": any(trial.contacts for trial in self._case.trials.all),
            "stance": self._stance_data(),
            "poses": len(self._case.poses.q),
            "simulations": self._case.trials.runs,
            "largest_stable_step": self.largest_stable_step,
            "least_armature": self.least_armature,
            "findings": [
                {
                    **vars(finding),
                    "joint": finding.joint,
                    "chapter": finding.chapter,
                    "fixes": [vars(fix) | {"change": self._named(fix.change)} for fix in finding.fixes],
                }
                for finding in self.findings
            ],
            "joints": [dataclasses.asdict(row) for row in self.joints],
            "notes": self.notes,
        }

    def _named(self, change: Change) -> dict[str, Any]:
        robot = self._case.robot
        named = {}
        for key, value in change.items():
            many = isinstance(value, Mapping)
            named[key] = {robot.owner(key, i): _plain(v) for i, v in value.items()} if many else value
        return named

    def _stance_data(self) -> dict[str, Any] | None:
        robot, why = self._case.robot, self._case.trials.no_stance or "it explodes there"
        if not robot.floating:
            return None
        outcome = {"outcome": self._stance.outcome} if self._stance else {"outcome": "not tried", "why": why}
        return outcome | {"keyframe": robot.home.keyframe, "held_upright": bool(self._stance and self._stance.upright)}

    def fix(self, out: str | os.PathLike[str]) -> "Mended":
        """Write the robot to `out` with the verified cures, and check that file. The result prints as the diff."""
        from steel.check.report.mending import mend

        return mend(self._case, self.findings, self._read, out)

    def explore(self) -> Any:
        """The explorer of `experiment()`."""
        return steel.explore(self.experiment())

    def experiment(self) -> "Experiment":
        """The robot as it was given, with sliders, beside itself with the advice taken."""
        from steel.check.report.experiment import robot_experiment

        return robot_experiment(self._case, self.findings, self._stance)

    def save_html(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained page with the findings and the explorer."""
        from steel.check.report.page import report_html
        from steel.publish.single import check_page_path

        check_page_path(path)
        experiment = self.experiment()
        before = report_html(self.to_dict(), saved=True) + self._caption(experiment)
        steel.save_html(experiment, path, title=f"{self.name}: steel check", before=before)

    def _caption(self, experiment: "Experiment") -> str:
        from steel.check.report.experiment import explorer_caption
        from steel.check.report.page import caption_html

        return caption_html(explorer_caption(self._case, experiment))

    def __str__(self) -> str:
        from steel.check.report.text import report_text

        return report_text(self.to_dict())

    def __repr__(self) -> str:
        return f"<Report of {self.name!r}: {self.verdict}, {len(self.findings)} findings>"

    def _repr_html_(self) -> str:
        from steel.check.report.page import report_html

        return report_html(self.to_dict())
