"""The check from end to end."""

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from steel.check.analysis.settings import PerJoint, Settings
from steel.check.analysis.sweeps import largest_stable_step, least_armature
from steel.check.reading.robot import checked_robot
from steel.check.report.notes import notes
from steel.check.report.report import Report, joint_rows
from steel.check.rules.examine import examine
from steel.check.rules.omissions import left_out
from steel.robot.load import read_robot


def check_robot(
    path: str | os.PathLike[str],
    *,
    simulator: str | None = None,
    dt: float | None = None,
    floating: bool | None = None,
    ke: PerJoint = None,
    kd: PerJoint = None,
    armature: PerJoint = None,
    damping_mode: str | None = None,
    spring_mode: str | None = None,
    integrator: str | None = None,
    drives: str | None = None,
    control_rate: float | None = None,
    self_collision: bool = True,
    xacro_args: Mapping[str, Any] | Sequence[str] = (),
    package_dirs: Sequence[str | os.PathLike[str]] = (),
    progress: Callable[[str], object] | None = None,
) -> Report:
    """Find what will go wrong when a URDF, xacro or MJCF robot is simulated, and what cures it.

    The report has `verdict` ("sound", "unsound" or "not checked"), `sound`, `simulator`, `findings` (worst first),
    `left_out`, `joints`, `largest_stable_step`, `least_armature`, `to_dict()`, `experiment()`, `explore()`,
    `save_html(path)` and `fix(path)`, and prints as text. A file that cannot be read raises a ValueError that says why.

    Args:
        path: The robot's file.
        simulator: "mujoco" or "steel": the one to answer for, and to run the trials in. By default MuJoCo for MJCF,
            unless another option asks for what only Steel has, and Steel for URDF.
        dt: The step in seconds. By default an MJCF file's own, or else 1/240 for Steel and 0.002 for MuJoCo.
        floating: Whether the base is free. By default as the file has it, which for URDF is fixed.
        ke: Drive stiffness: one number, or numbers by joint name, where ``*`` is a wildcard. By default the file's,
            or else that of a 5 Hz drive.
        kd: Drive damping, likewise. By default the file's, or else critical.
        armature: Armature, likewise, in place of the file's.
        damping_mode: "explicit" or "implicit". By default as an MJCF file has it, or else implicit.
        spring_mode: "explicit" or "implicit". By default as an MJCF file has it, or else explicit.
        integrator: "euler", Steel's "stable", or MuJoCo's "rk4", "implicit", "implicitfast" or "discrete". By default
            an MJCF file's own, or else "euler".
        drives: "explicit" if your own code computes the PD torque, as in reinforcement learning. By default
            "implicit": the simulator's drives or the file's actuators do.
        control_rate: How often your code does so, in Hz. By default at every step. It implies explicit drives.
        self_collision: False if the links of a URDF robot do not collide with each other in your simulator.
        xacro_args: A xacro file's arguments, as a mapping or as words of the form ``name:=value``.
        package_dirs: Folders in which to look for ``package://`` meshes.
        progress: Called with a few words as each stage begins.
    """
    settings = Settings(
        simulator, dt, ke, kd, armature, drives, control_rate, damping_mode, spring_mode, integrator, self_collision
    )
    stage = progress or (lambda _: None)
    folders = [Path(folder) for folder in ([package_dirs] if isinstance(package_dirs, str) else package_dirs)]
    if missing := [str(folder) for folder in folders if not folder.is_dir()]:
        raise ValueError(f"the package folder {missing[0]} does not exist")
    stage("reading the robot")
    read = functools.partial(read_robot, floating=floating, package_dirs=folders)
    robot = checked_robot(functools.partial(read, path, xacro_args=xacro_args))
    case, findings, stance = examine(robot, settings, stage)

    stage("sweeping the step and the armature")
    step = largest_stable_step(case.trials, case.setup)
    robot = case.robot
    return Report(
        findings=findings,
        joints=joint_rows(case, stance),
        largest_stable_step=step,
        least_armature=least_armature(robot, case.trials, case.setup),
        notes=notes(case, settings, step),
        left_out=left_out(robot, case.setup),
        _case=case,
        _stance=stance,
        _read=read,
    )
