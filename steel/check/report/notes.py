"""What the check assumed, and what it did not judge."""

from collections.abc import Iterator

import numpy as np

from steel.check.analysis.settings import LARGEST_STEP, Settings
from steel.check.rules.findings import Case
from steel.check.rules.masses import harmless_repairs
from steel.check.rules.omissions import only_damping
from steel.check.wording import figure, listed, rounded_down, step_text


def notes(case: Case, settings: Settings, largest_step: float | None) -> list[str]:
    dt = case.setup.dt
    close = largest_step is not None and dt <= largest_step < min(1.25 * dt, rounded_down(LARGEST_STEP))
    margin = ["The step is near the largest stable one, so a motion that no trial made may still explode."] * close
    return [*margin, *case.robot.loaded.notes, *harmless_repairs(case), *_of_robot(case), *_of_settings(case, settings)]


def _of_robot(case: Case) -> Iterator[str]:
    robot, loaded = case.robot, case.robot.loaded

    def names(mask: np.ndarray) -> str:
        return listed(case.names(np.flatnonzero(mask).tolist()))

    if loaded.left_out_of_contacts:
        yield f"No contact has {listed(loaded.left_out_of_contacts)}."
    if loaded.weighed_by_shape:
        links = listed(loaded.weighed_by_shape)
        yield f"With no full <inertial>, a link is weighed by its collision shapes, at 1000 kg/m³: {links}."
    if outside := names(~np.isclose(robot.home.q, case.poses.q[0], atol=1e-4)[robot.coords] & (robot.coords >= 0)):
        yield f"The file's own pose breaks the limit or the mimic of {outside}; the check corrects it."
    if robot.has_loops:
        looped = names(robot.mask("in_loop"))
        yield f"The joints of closed loops keep their pose, and their drives and loads are not judged: {looped}."
    if shared := [robot.actuators.names[i] for i in np.flatnonzero(robot.actuators.dof < 0)]:
        yield f"An actuator that is not one joint's is judged for stability, but not for strength: {listed(shared)}."
    if case.trials.support.any():
        yield f"These joints bear the robot, and are judged by its stance alone: {names(case.trials.support)}."


def _of_settings(case: Case, settings: Settings) -> Iterator[str]:
    robot, setup = case.robot, case.setup
    if settings.dt is None and robot.dt not in (None, setup.dt):
        yield f"The file's step is outside the check's range, so it uses {step_text(setup.dt)}."
    if settings.simulator is None and (robot.format, setup.simulator) == ("MJCF", "steel"):
        yield "The options ask for what MuJoCo does not have, so the check is for Steel."
    if setup.simulator == "steel" and (omitted := only_damping(robot)):
        yield f"Steel leaves out {listed(omitted)}. That does not bear on the verdict."
    if setup.control_rate and abs(setup.control_rate * setup.period - 1) > 0.01:
        rate = figure(1 / setup.period)
        yield f"A PD loop runs every whole number of steps, so here at {rate} Hz, and not {figure(setup.control_rate)}."
    if setup.drives == "explicit" and (unknown := np.flatnonzero(setup.added & ~setup.own_gains).tolist()):
        joints = listed(case.names(unknown))
        yield f"The PD loop is not judged where it has no gains. Give them with --ke and --kd: {joints}."
    if setup.simulator == "mujoco" and (setup.added & setup.own_gains).any():
        yield "Your gains are those of <position> actuators. If your code computes the torque, use --drives explicit."
