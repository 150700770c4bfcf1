"""What the check has to say."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from steel.check.analysis.poses import Poses
from steel.check.analysis.reach import only_when_strained
from steel.check.analysis.setup import Change, Setup
from steel.check.analysis.theory import Analysis
from steel.check.analysis.trials import DRAWS, Trials
from steel.check.reading.robot import CheckedRobot
from steel.check.wording import listed

SEVERITIES = ("error", "warning", "note")

# Each kind of finding and the chapter that explains it. Within a severity, causes come before their effects.
KINDS = {
    "not_simulated": "robots/your_robot",
    "impossible_inertia": "robots/your_robot",
    "no_inertia": "joints/armature",
    "penetration": "robots/your_robot",
    "explicit_damping": "joints/springs",
    "explicit_spring": "joints/springs",
    "explicit_drive": "joints/pd_gains",
    "effort_limit": "joints/drives",
    "stance": "robots/legged",
    "stuck": "joints/friction",
    "unstable": "joints/armature",
    "unknown_mass": "robots/your_robot",
    "oversized_inertia": "robots/your_robot",
    "placeholder_inertia": "robots/your_robot",
    "mass_ratio": "contact/stacks",
    "locked": "joints/limits",
    "mimic_limits": "joints/limits",
    "no_velocity": "joints/limits",
    "no_effort": "joints/drives",
    "sag": "joints/pd_gains",
    "ringing": "joints/pd_gains",
    "fast_drive": "joints/pd_gains",
    "dead_band": "joints/friction",
}
CHAPTERS = {
    "robots/your_robot": "Your own robot",
    "robots/legged": "A legged robot",
    "joints/armature": "Armature",
    "joints/springs": "Springs and damping",
    "joints/drives": "Drive saturation",
    "joints/friction": "Dry joint friction",
    "joints/pd_gains": "PD gains",
    "joints/limits": "Joint limits",
    "contact/stacks": "Stacks and mass ratios",
}


@dataclass(frozen=True)
class Fix:
    """A piece of advice, the numbers that it changes, and what a simulation with those numbers did."""

    advice: str
    change: Change
    verified: bool
    evidence: str


@dataclass(frozen=True)
class Finding:
    kind: str
    severity: str
    message: str
    joints: list[str]  # the worst first
    fixes: list[Fix] = field(default_factory=list)
    links: list[str] = field(default_factory=list)

    @property
    def joint(self) -> str | None:
        return next(iter(self.joints), None)

    @property
    def chapter(self) -> str:
        return KINDS[self.kind]

    @property
    def rank(self) -> tuple[int, int]:
        return SEVERITIES.index(self.severity), list(KINDS).index(self.kind)

    @property
    def cure(self) -> Change:
        """The change of the first fix that worked."""
        return next((fix.change for fix in self.fixes if fix.verified), {})


@dataclass(frozen=True)
class Case:
    """What the rules look at. `setup` is the robot as it was given, with enough armature to be simulated at all."""

    robot: CheckedRobot
    poses: Poses
    setup: Setup
    analysis: Analysis
    trials: Trials

    def names(self, dofs: Sequence[int]) -> list[str]:
        return [self.robot.dofs[dof].name for dof in dofs]

    def quantities(self, values: Mapping[int, float], quantity: str) -> str:
        """'0.02 kg·m² at elbow and 0.1 kg at finger'."""
        dofs = self.robot.dofs
        return listed([f"{value:g} {dofs[dof].unit(quantity)} at {dofs[dof].name}" for dof, value in values.items()])

    def word(self, field: str) -> str:
        """What the user calls a field of a setup."""
        servo = self.robot.format == "MJCF" and self.setup.drives != "explicit" and self.setup.servoed.any()
        words = {"joint_target_ke": "kp" if servo else "ke", "joint_target_kd": "kv" if servo else "kd"}
        return words.get(field, field.partition("_")[2])

    def gains(self, ke: Mapping[int, float], kd: Mapping[int, float]) -> str:
        """The advice to use these."""
        p, d, dofs = self.word("joint_target_ke"), self.word("joint_target_kd"), self.robot.dofs
        return f"Use {listed([f'{p} = {ke[dof]:g}, {d} = {kd[dof]:g} at {dofs[dof].name}' for dof in ke])}."

    def excuse(self, setup: Setup) -> str:
        """The sentences that make the setup's explosions a warning, if they are no more than that."""
        return only_when_strained(self.robot, self.poses, self.trials, setup) * (
            " It explodes only from poses that it cannot hold, with a servo outside its control range or a spring "
            f"bent far, and survives {DRAWS} runs of random controls from its own pose. A reset or a blow can put it "
            "there."
        )

    def passes(self, advice: str, change: Change, setup: Setup) -> Fix:
        """The fix, tried by running every trial on `setup` with the change."""
        suspects = [failure.trial for failure in self.trials.failures(self.setup)[:2]]
        failure = self.trials.first_failure(setup.changed(change), suspects)
        return Fix(advice, change, not failure, f"it {failure}" if failure else "every trial passes")

    def confirmed(self, finding: Finding, setup: Setup) -> Finding:
        """A fix counts only if, beside doing its own job, it leaves every trial passing."""
        fixes = []
        for fix in finding.fixes:
            if fix.verified and not (tried := self.passes(fix.advice, fix.change, setup)).verified:
                fix = replace(fix, verified=False, evidence=f"{fix.evidence}, but {tried.evidence}")
            fixes.append(fix)
        return replace(finding, fixes=sorted(fixes, key=lambda fix: not fix.verified))


def verdict_of(findings: Sequence[Finding]) -> str:
    if any(finding.kind == "not_simulated" for finding in findings):
        return "not checked"
    return "unsound" if any(finding.severity == "error" for finding in findings) else "sound"


def worst_first(flagged: np.ndarray, badness: np.ndarray) -> list[int]:
    return sorted(np.flatnonzero(flagged).tolist(), key=lambda index: -badness[index])


def also_affected(names: Sequence[str]) -> str:
    """A sentence for the rest of a list whose first member has been described."""
    return f" The same goes for {listed(names[1:])}." if len(names) > 1 else ""
