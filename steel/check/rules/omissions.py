"""What the verdict would need, and the check does not have."""

import numpy as np

from steel.check.analysis.setup import Setup
from steel.check.reading.robot import CheckedRobot
from steel.check.rules.findings import Finding, also_affected
from steel.check.wording import listed


def only_damping(robot: CheckedRobot) -> list[str]:
    """Rolling friction only takes energy away, so to leave it out hides no explosion."""
    return [what for what in robot.loaded.left_out if "rolling friction" in what.partition(":")[0]]


def left_out(robot: CheckedRobot, setup: Setup) -> list[str]:
    """What bears on the verdict. MuJoCo runs all of an MJCF file, whatever Steel would leave out of it."""
    loaded, model = robot.loaded, robot.model
    if setup.simulator == "steel" or loaded.mujoco is None:
        return [what for what in loaded.left_out if what not in loaded.left_out_of_contacts + only_damping(robot)]
    missing = [f"the mass of {listed(list(dict.fromkeys(loaded.unweighed)))}"] * bool(loaded.unweighed)
    if others := [robot.actuators.names[i] for i in np.flatnonzero(~robot.actuators.affine)]:
        missing.append(f"the strength and gains of actuators that are neither motors nor servos ({listed(others)})")
    return missing + ["the stiffness of flexes"] * bool(model.nflex) + ["plugins"] * bool(model.nplugin)


def omission_findings(robot: CheckedRobot, setup: Setup) -> list[Finding]:
    findings = []
    if links := list(dict.fromkeys(robot.loaded.unweighed)):
        message = (
            f"Link {links[0]} takes its mass from a mesh that could not be loaded, so that mass is missing from this "
            f"check. Supply the mesh, or state the link's <inertial>.{also_affected(links)}"
        )
        findings.append(Finding("unknown_mass", "warning", message, [], links=links))
    if missing := left_out(robot, setup):
        message = (
            f"The check leaves out {listed(missing, most=6)}. So it gives no verdict, and what follows may not hold."
        )
        if setup.simulator == "steel" and robot.format == "MJCF":
            message += " With --for mujoco, MuJoCo itself runs the file."
        findings.append(Finding("not_simulated", "warning", message, []))
    return findings
