"""The finding about links that start inside each other."""

import dataclasses

import numpy as np

from steel.check.analysis.penetration import penetrations
from steel.check.analysis.settings import SIMULATORS
from steel.check.analysis.setup import Setup
from steel.check.analysis.trials import Trial
from steel.check.reading.robot import CheckedRobot, Start
from steel.check.rules.findings import Case, Finding, also_affected
from steel.check.rules.masses import moving
from steel.check.simulators.choice import simulator_for
from steel.check.wording import figure


def penetration(case: Case, stable: Setup, robot: CheckedRobot) -> Finding | None:
    """`robot` is as the file has it, and not `parted`."""
    depths = [penetrations(robot, start.q) for start in robot.starts]
    found = sorted(((d, i, pair) for i, pairs in enumerate(depths) for pair, d in pairs.items()), reverse=True)
    if not (found and stable.self_collision):
        return None
    (depth, index, (a, b)), links = found[0], robot.links
    start, urdf = robot.starts[index], robot.format == "URDF"
    where = "the start pose" if start.keyframe is None else f"the keyframe {start.keyframe}"
    effect, explodes = _effect(case, stable, robot, start)
    clear = [other.keyframe for other, pairs in zip(robot.starts, depths, strict=True) if other.keyframe and not pairs]
    pose = f"Start from the keyframe {robot.home.keyframe}" if robot.home.keyframe in clear else "Change the pose"
    pairs = list(dict.fromkeys(f"{links[a]} with {links[b]}" for *_, (a, b) in found))
    message = (
        f"Links {links[a]} and {links[b]} penetrate each other by {figure(1000 * depth)} mm in {where}{effect}."
        f"{also_affected(pairs)} {pose}, shrink their collision shapes, or "
        f"{'turn off collision between them' if urdf else 'exclude the pair under <contact>'}."
        f"{' The rest of this report has it off for these pairs.' * urdf}"
    )
    advice = "Turn off self-collision in your simulator (here, --no-self-collision)."
    fixes = [case.passes(advice, {"self_collision": False}, stable)] if urdf and explodes else []
    bodies = list(dict.fromkeys(body for *_, pair in found for body in pair[::-1]))
    severity = "error" if explodes else "warning"
    return Finding("penetration", severity, message, moving(robot, bodies), fixes, [links[body] for body in bodies])


def _effect(case: Case, stable: Setup, robot: CheckedRobot, start: Start) -> tuple[str, bool]:
    """What the contact does to a weightless robot with its drives off, and whether that is an explosion."""
    trials, q = case.trials, start.q.copy()
    if not trials.has_contacts or (robot.floating and trials.stance is None):
        return "", False
    if trials.stance:
        q += 10 * (trials.stance.height + case.poses.span) * trials.stance.up  # clear of the ground
    still = trials.still(stable.driving(np.zeros(len(robot.dofs))), 0)
    runs = [dataclasses.replace(still, q=q, weight=False, contacts=on) for on in (True, False)]
    motions = simulator_for(robot, stable).simulate(runs, 0.1, 1 / stable.dt)
    touching, apart = (trials.judge(Trial("start", 0), run, motion) for run, motion in zip(runs, motions, strict=True))
    if touching or apart:
        return f", and in {SIMULATORS[stable.simulator]} the contact makes the robot explode" * (not apart), not apart
    pushed, alone = (motion.speed.max(axis=0) for motion in motions)
    dof = int((pushed - alone).argmax())
    speed = f"{figure(round(pushed[dof], 1))} {robot.dofs[dof].unit('speed')}"
    return f", and the contact throws {robot.dofs[dof].name} at {speed}" * bool(pushed[dof] > alone[dof] + 0.1), False
