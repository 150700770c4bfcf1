"""Findings about limits that leave a joint no room or no speed."""

import numpy as np

from steel.check.analysis.setup import Setup
from steel.check.rules.findings import Case, Finding, also_affected
from steel.check.wording import figure, percent

CLASH = 0.5  # of a leader's range: the least that its mimic's range should leave it


def locked(case: Case, _: Setup) -> Finding | None:
    dofs, shut = case.robot.dofs, np.ptp(case.robot.limits, axis=1) == 0
    if not (names := [dof.name for dof, stays in zip(dofs, shut, strict=True) if stays and not dof.follows]):
        return None
    message = (
        f"The lower and upper limits of {names[0]} are equal, so it cannot move, and no other angle of it is checked. "
        f"CAD exporters write 0 and 0 for limits that nobody filled in. Enter its range, or make it a fixed joint."
    )
    return Finding("locked", "warning", message + also_affected(names), names)


def no_velocity(case: Case, _: Setup) -> Finding | None:
    robot = case.robot
    stopped = np.array(robot.loaded.builder.joint_velocity_limit)[robot.in_newton.dofs] == 0
    if not (names := case.names(np.flatnonzero(stopped & (robot.coords >= 0)).tolist())):
        return None
    message = (
        f"{names[0]} has a velocity limit of 0. MuJoCo ignores that, and so does Steel by default. But with "
        f"enable_joint_velocity_limits=True, or in any simulator that enforces it, the joint never moves. CAD "
        f"exporters write 0 for a limit that nobody filled in. Enter the motor's top speed."
    )
    return Finding("no_velocity", "warning", message + also_affected(names), names)


def mimic_limits(case: Case, _: Setup) -> Finding | None:
    robot, clashes = case.robot, []
    for dof, (lower, upper) in zip(robot.dofs, robot.limits, strict=True):
        if dof.follows and 0 < np.ptp(span := robot.limits[dof.follows.leader]) < 1e5:
            start = robot.model.qpos0
            moves = np.linspace(span[0], span[1], 1001) - start[robot.coords[dof.follows.leader]]
            led = start[dof.coord] + dof.follows.curve(moves)
            if (share := ((lower < led) & (led < upper)).mean()) < CLASH:
                clashes.append(
                    (share, dof.name, robot.dofs[dof.follows.leader].name, led.min(), led.max(), lower, upper)
                )
    if not clashes:
        return None
    share, follower, leader, *ends = min(clashes)
    least, most, lower, upper = (figure(end + 0.0) for end in ends)
    names = [clash[1] for clash in sorted(clashes)]
    message = (
        f"{follower} mimics {leader}, whose range takes it from {least} to {most}, but its own range is {lower} to "
        f"{upper}. So {f'{leader} keeps only {percent(share)} of its range' if share > 0.01 else 'neither can move'}. "
        f"Give {follower} the range {least} to {most}, or correct the mimic's multiplier and offset."
    )
    return Finding("mimic_limits", "warning", message + also_affected(names), [follower, leader, *names[1:]])
