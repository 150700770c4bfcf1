"""Findings about contacts: links that start inside each other, and a floating robot that cannot stand."""

import dataclasses
from dataclasses import dataclass

import mujoco
import numpy as np

from steel.check.analysis.poses import place
from steel.check.analysis.setup import Setup
from steel.check.analysis.stance import braced, stands
from steel.check.analysis.trials import FPS, Trial, duration
from steel.check.reading.robot import Start
from steel.check.rules.findings import Case, Finding, Fix, also_affected, worst_first
from steel.check.rules.masses import moving
from steel.check.simulators.in_mujoco import quietly
from steel.check.wording import figure, listed, rounded_up
from steel.robot.robot import UNLIMITED

PENETRATION = 0.002  # m
_SATURATED = 0.98


def _penetrations(case: Case, start: Start) -> dict[tuple[int, int], float]:
    """The depth of each pair of the robot's links that collide, by their convex hulls."""
    model, data = case.robot.model, mujoco.MjData(case.robot.model)
    found: dict[tuple[int, int], float] = {}
    place(model, data, start.q)
    with quietly():
        mujoco.mj_collision(model, data)
    for geoms, distance in zip(data.contact.geom, data.contact.dist, strict=True):
        a, b = sorted(model.geom_bodyid[geoms].tolist())
        if geoms.min() >= 0 and -distance > PENETRATION and case.robot.bodies[[a, b]].all():
            found[a, b] = max(found.get((a, b), 0.0), float(-distance))
    return found


def overlaps(case: Case, stable: Setup) -> Finding | None:
    robot = case.robot
    found = [(d, i, pair) for i, start in enumerate(robot.starts) for pair, d in _penetrations(case, start).items()]
    if not found:
        return None
    found.sort(reverse=True)
    (depth, index, (a, b)), links = found[0], robot.links
    start = robot.starts[index]
    where = "the start pose" if start.keyframe is None else f"the keyframe {start.keyframe}"
    pairs = list(dict.fromkeys(f"{links[a]} with {links[b]}" for *_, (a, b) in found))
    mend = "exclude the pair under <contact>" if robot.format == "MJCF" else "turn off collision between the pair"
    message = (
        f"Links {links[a]} and {links[b]} penetrate each other by {figure(1000 * depth)} mm in {where}"
        f"{_thrown(case, stable, start)}. Change the pose, shrink their collision shapes, or {mend}."
        f"{also_affected(pairs)}"
    )
    bodies = list(dict.fromkeys(body for *_, pair in found for body in pair[::-1]))
    return Finding("overlap", "warning", message, moving(robot, bodies), links=[links[body] for body in bodies])


def _thrown(case: Case, stable: Setup, start: Start) -> str:
    """What the contact does to a weightless robot with its drives off."""
    robot = case.robot
    if not case.trials.has_contacts or robot.floating:  # which would meet the ground too
        return ""
    still = case.trials.still(stable.driving(np.zeros(len(robot.dofs))), 0)
    runs = [dataclasses.replace(still, q=start.q, weight=False, contacts=on) for on in (True, False)]
    touching, apart = (np.nanmax(m.speed, axis=0) for m in case.trials.simulate(runs, 0.1, 1 / stable.dt))
    dof = int((touching - apart).argmax())
    speed = f"{figure(round(touching[dof], 1))} {robot.dofs[dof].unit('speed')}"
    return f", and the contact throws {robot.dofs[dof].name} at {speed}" * bool(touching[dof] > apart[dof] + 0.1)


@dataclass(frozen=True)
class Standing:
    stands: bool
    efforts: np.ndarray  # that each DOF's drive applies, as the mean of the last quarter of the run


def standing(case: Case, setup: Setup, *, stiff: bool = False, strong: bool = False) -> Standing:
    """Hold the first pose on the ground: on request with `stiff` trial drives, or `strong` ones with no limit."""
    robot, trials, stance = case.robot, case.trials, case.trials.stance
    assert stance is not None
    driven = setup.joint_target_ke > 0
    if strong:
        setup = setup.changed({"joint_effort_limit": np.where(driven, UNLIMITED, setup.joint_effort_limit)})
    if stiff:
        setup = braced(robot, stance, setup, driven & trials.support)
    (motion,) = trials.simulate([trials.run(setup, Trial("stand", 0))], duration(setup), FPS)
    efforts = np.abs(motion.effort[-len(motion.t) // 4 :].mean(axis=0))
    return Standing(stands(robot, stance, motion.q[-1]), np.minimum(efforts, setup.joint_effort_limit))


@dataclass(frozen=True)
class StanceResult:
    """`outcome` is "stands", "lies", "topples", "too weak" or "too soft". `efforts` are those that standing takes."""

    outcome: str
    efforts: np.ndarray | None


def stance_result(case: Case, stable: Setup) -> StanceResult | None:
    if case.trials.stance is None or case.trials.failures(stable, [Trial("stand", 0)]):
        return None
    if case.trials.stance.on_base:
        return StanceResult("lies", None)
    if (given := standing(case, stable)).stands:
        return StanceResult("stands", given.efforts)
    if not (best := standing(case, stable, stiff=True, strong=True)).stands:
        return StanceResult("topples", None)
    return StanceResult("too soft" if standing(case, stable, stiff=True).stands else "too weak", best.efforts)


def stance(case: Case, stable: Setup, result: StanceResult | None, given: Setup) -> Finding | None:
    """`result` is that of the `given` setup, which lacks the cures for its masses and drives."""
    if result is None or result.efforts is None:
        return None
    limit, efforts = given.joint_effort_limit, result.efforts
    driven = (stable.joint_target_ke > 0) & case.trials.support
    use = efforts / np.maximum(limit, 1e-30)
    if result.outcome == "too soft":
        return _too_soft(case, stable, worst_first(driven & stable.own_gains, efforts))
    dofs = worst_first(driven & (use >= _SATURATED), use)
    if not driven.any() or (result.outcome == "stands" and not dofs):
        return None
    dofs = dofs or worst_first(driven & (use >= use[driven].max() / 2), use)
    names, unit = case.names(dofs), case.robot.dofs[dofs[0]].unit("effort")
    if result.outcome == "stands":
        message = f"The robot stands, but {names[0]} is at its effort limit of {figure(limit[dofs[0]])} {unit}."
        efforts = standing(case, stable, strong=True).efforts
    else:
        message = (
            f"The robot is too weak to stand: on the ground it collapses. Holding its pose takes "
            f"{figure(efforts[dofs[0]])} {unit} at {names[0]}, whose effort limit is {figure(limit[dofs[0]])} {unit}."
        )
    for reserve in (1.5, 3, 10):
        needed = reserve * np.maximum(efforts, (reserve > 1.5) * efforts[dofs].max() / 4)
        raised = {
            dof: rounded_up(needed[dof]) for dof in worst_first(driven & (needed > stable.joint_effort_limit), use)
        }
        after = standing(case, stable.changed({"joint_effort_limit": raised}), stiff=result.outcome != "stands")
        if after.stands:
            break
    advice = f"Raise the effort limit to {case.quantities(raised, 'effort')}, or lighten the robot."
    evidence = "it stands, if its drives are stiff enough" if after.stands else "it still falls"
    if after.stands and standing(case, stable.changed({"joint_effort_limit": raised})).stands:
        evidence = "it stands"
    fixes = [Fix(advice, {"joint_effort_limit": raised}, after.stands, evidence)] * bool(raised)
    return Finding(
        "stance", "warning" if result.outcome == "stands" else "error", message + also_affected(names), names, fixes
    )


def _too_soft(case: Case, stable: Setup, dofs: list[int]) -> Finding | None:
    if not dofs:
        return None
    names = case.names(dofs)
    message = (
        f"The drives of {listed(names)} are too soft to hold the robot up by themselves: on the ground it sinks or "
        f"falls, where stiffer ones keep it standing. That is no fault if a controller balances it."
    )
    for factor in (2, 4, 8, 16, 32):
        ke = {dof: rounded_up(factor * stable.joint_target_ke[dof]) for dof in dofs}
        kd = {dof: rounded_up(factor**0.5 * stable.joint_target_kd[dof]) for dof in dofs}
        change = {"joint_target_ke": ke, "joint_target_kd": kd}
        if holds := standing(case, stable.changed(change)).stands:
            break
    advice = f"Make them {factor} times as stiff: ke = {ke[dofs[0]]:g}, kd = {kd[dofs[0]]:g} at {names[0]}."
    return Finding(
        "stance", "warning", message, names, [Fix(advice, change, holds, "it stands" if holds else "it still falls")]
    )
