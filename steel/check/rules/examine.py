"""All the rules in turn. Each tries its advice on the robot with the cures of those before it."""

import functools
from collections.abc import Callable
from typing import NamedTuple

from steel.check.analysis.penetration import parted
from steel.check.analysis.poses import sample_poses
from steel.check.analysis.settings import SIMULATORS, Settings
from steel.check.analysis.setup import Setup, initial_setup
from steel.check.analysis.theory import analyse
from steel.check.analysis.trials import Trials
from steel.check.reading.robot import CheckedRobot
from steel.check.rules import drives, explicit, limits, masses, placeholders, stability, standing
from steel.check.rules.findings import Case, Finding
from steel.check.rules.omissions import omission_findings
from steel.check.rules.penetration import penetration
from steel.check.simulators.choice import simulator_for

Rule = Callable[[Case, Setup], Finding | None]

_RULES: tuple[Rule, ...] = (
    masses.impossible_inertias,
    placeholders.oversized_inertias,
    placeholders.placeholder_inertias,
    masses.mass_ratios,
    *drives.RULES,
    limits.locked,
    limits.mimic_limits,
    limits.no_velocity,
)


class Examined(NamedTuple):
    case: Case
    findings: list[Finding]  # worst first
    stance: standing.StanceResult | None


def examine(robot: CheckedRobot, settings: Settings, stage: Callable[[str], object] = lambda _: None) -> Examined:
    stage("sampling poses")
    whole, robot = robot, parted(robot, settings.self_collision)
    poses = sample_poses(robot)
    given = initial_setup(robot, poses, settings)
    added = stability.missing_inertia(poses, given)
    setup = given.changed({"joint_armature": added})

    in_steel = setup.simulator == "steel"
    stage(f"running trials in {SIMULATORS[setup.simulator]}{' (a first run compiles the solver)' * in_steel}")
    trials = Trials(robot, poses, setup, simulator_for(robot, setup))
    case, findings = Case(robot, poses, setup, analyse(poses, setup), trials), omission_findings(robot, setup)
    trials.failures(setup)

    def apply(rule: Rule, on: Setup) -> Setup:
        if not (finding := rule(case, on)):
            return on
        findings.append(finding := case.confirmed(finding, on))
        return on.changed(finding.cure)

    stage("trying the advice")
    stable = apply(stability.long_step, apply(explicit.explicit_limit, setup))
    cured = apply(functools.partial(stability.no_inertia, given=analyse(poses, given), added=added), stable)
    for rule in _RULES:
        cured = apply(rule, cured)
    cured = apply(functools.partial(penetration, robot=whole), cured)
    stance = standing.stance_result(case, stable)
    apply(functools.partial(standing.stance, result=stance, given=stable), cured)
    return Examined(case, sorted(findings, key=lambda finding: finding.rank), stance)
