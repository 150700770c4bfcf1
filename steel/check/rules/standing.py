"""Findings about a floating robot that cannot stand."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from steel.check.analysis.setup import Setup
from steel.check.analysis.stance import braced, stands
from steel.check.analysis.trials import FPS, Trial, duration
from steel.check.rules.findings import Case, Finding, Fix, also_affected, worst_first
from steel.check.wording import figure, listed, rounded_up
from steel.robot.robot import UNLIMITED

_SATURATED = 0.98


@dataclass(frozen=True)
class Standing:
    stands: bool
    efforts: np.ndarray  # that each DOF's drive applies, as the mean of the last quarter of the run


def standing(case: Case, setup: Setup, upright: bool, *, stiff: bool = False, strong: bool = False) -> Standing:
    """Hold the first pose on the ground: on request with `stiff` trial drives, or `strong` ones with no limit.

    A base that is held `upright` cannot turn, but its weight is still on the legs.
    """
    robot, trials, stance = case.robot, case.trials, case.trials.stance
    assert stance is not None
    driven = setup.joint_target_ke > 0
    if strong:
        setup = setup.changed({"joint_effort_limit": np.where(driven, UNLIMITED, setup.joint_effort_limit)})
    if stiff:
        setup = braced(robot, stance, setup, driven & trials.support)
    run = dataclasses.replace(trials.run(setup, Trial("stand", 0)), locked=stance.turns & upright)
    (motion,) = trials.simulate([run], duration(setup), FPS)
    efforts = np.abs(motion.effort[-len(motion.t) // 4 :].mean(axis=0))
    return Standing(stands(robot, stance, motion.q[-1]), np.minimum(efforts, setup.joint_effort_limit))


@dataclass(frozen=True)
class StanceResult:
    """`outcome` is "stands", "lies", "topples", "too weak" or "too soft". `efforts` are those that standing takes."""

    outcome: str
    efforts: np.ndarray | None
    upright: bool = False  # it needs balancing, so its base was held upright


def stance_result(case: Case, stable: Setup) -> StanceResult | None:
    if case.trials.stance is None or case.trials.failures(stable, [Trial("stand", 0)]):
        return None
    if case.trials.stance.on_base:
        return StanceResult("lies", None)
    for upright in (False, True):
        if (given := standing(case, stable, upright)).stands:
            return StanceResult("stands", given.efforts, upright)
        if (best := standing(case, stable, upright, stiff=True, strong=True)).stands:
            outcome = "too soft" if standing(case, stable, upright, stiff=True).stands else "too weak"
            return StanceResult(outcome, best.efforts, upright)
    return StanceResult("topples", None)


def stance(case: Case, stable: Setup, result: StanceResult | None, given: Setup) -> Finding | None:
    """`result` is that of the `given` setup, which lacks the cures for its masses and drives."""
    if result is None or result.efforts is None:
        return None
    limit, efforts, upright = given.joint_effort_limit, result.efforts, result.upright
    driven = (stable.joint_target_ke > 0) & case.trials.support
    use = efforts / np.maximum(limit, 1e-30)
    if result.outcome == "too soft":
        return _too_soft(case, stable, worst_first(driven & stable.own_gains, efforts), upright)
    dofs = worst_first(driven & (use >= _SATURATED), use)
    if not driven.any() or (result.outcome == "stands" and not dofs):
        return None
    dofs = dofs or worst_first(driven & (use >= use[driven].max() / 2), use)
    names, unit = case.names(dofs), case.robot.dofs[dofs[0]].unit("effort")
    takes = f"{figure(efforts[dofs[0]])} {unit} at {names[0]}, whose effort limit is {figure(limit[dofs[0]])} {unit}"
    # One that falls although no joint is short of effort at rest has lost its balance, which a controller may keep.
    collapses = result.outcome == "too weak" and use[dofs[0]] >= _SATURATED
    if result.outcome == "stands":
        message = f"The robot stands, but {names[0]} is at its effort limit of {figure(limit[dofs[0]])} {unit}."
        efforts = standing(case, stable, upright, strong=True).efforts
    elif collapses:
        message = f"The robot is too weak to stand: on the ground it collapses. Holding its pose takes {takes}."
    else:
        message = f"On the ground the robot falls, where stronger drives keep it standing. Its pose takes {takes}."
    for reserve in (1.5, 3, 10):
        needed = reserve * np.maximum(efforts, (reserve > 1.5) * efforts[dofs].max() / 4)
        lacking = worst_first(driven & (needed > stable.joint_effort_limit), use)
        raised = {dof: rounded_up(needed[dof]) for dof in lacking}
        stronger = stable.changed({"joint_effort_limit": raised})
        if holds := standing(case, stronger, upright, stiff=result.outcome != "stands").stands:
            break
    advice = f"Raise the effort limit to {case.quantities(raised, 'effort')}, or lighten the robot."
    evidence = "it still falls"
    if holds:
        evidence = "it stands" + ", if its drives are stiff enough" * (not standing(case, stronger, upright).stands)
    fixes = [Fix(advice, {"joint_effort_limit": raised}, holds, evidence)] * bool(raised)
    return Finding("stance", "error" if collapses else "warning", message + also_affected(names), names, fixes)


def _too_soft(case: Case, stable: Setup, dofs: list[int], upright: bool) -> Finding | None:
    if not dofs:
        return None
    names = case.names(dofs)
    message = (
        f"The drives of {listed(names)} are too soft to hold the robot up by themselves: on the ground it sinks or "
        f"falls, where stiffer ones keep it standing. That is no fault if a controller balances it."
    )
    for factor in (1, 2, 4, 8, 16, 32):  # the cures of other findings may be enough
        ke = {dof: rounded_up(factor * stable.joint_target_ke[dof]) for dof in dofs}
        kd = {dof: rounded_up(factor**0.5 * stable.joint_target_kd[dof]) for dof in dofs}
        change = {"joint_target_ke": ke, "joint_target_kd": kd}
        if standing(case, stable.changed(change), upright).stands:
            return Finding("stance", "warning", message, names, [Fix(case.gains(ke, kd), change, True, "it stands")])
    return Finding("stance", "warning", message, names)
