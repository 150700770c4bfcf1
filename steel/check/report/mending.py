"""`--fix`: the robot's file with the verified cures, which is then checked again."""

import functools
import os
import shlex
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from steel.check.analysis.settings import MUJOCO_INTEGRATORS, Settings
from steel.check.analysis.setup import Setup, initial_setup
from steel.check.reading.robot import CheckedRobot, checked_robot
from steel.check.rules.examine import examine
from steel.check.rules.findings import Case, Finding, Fix, verdict_of
from steel.check.simulators.runs import effort_caps, laws_of
from steel.check.wording import listed
from steel.robot.changes import Change
from steel.robot.robot import Robot
from steel.robot.write import Written, check_output, write_robot

_ROUNDS = 4  # a cure may bring out another fault, such as a heavier link a weak motor
_IN_URDF = {"joint_damping", "joint_effort_limit", "body_mass", "body_inertia"}
_NOT_IN_MJCF = {"tendon_stiffness", "tendon_damping", "spring_mode", "drives", "control_rate"}
_OPTIONS = ("simulator", "integrator", "dt", "drives", "control_rate", "damping_mode", "spring_mode", "self_collision")


@dataclass(frozen=True)
class Mended:
    """What was written, and the verdict on it. `options` are those of `check_robot` with which that holds."""

    path: Path
    written: Written
    verdict: str
    remaining: list[str]  # the kinds of its errors and warnings
    options: dict[str, Any]

    @property
    def command(self) -> str:
        words = ["steel", "check", str(self.path)]
        for name, value in self.options.items():
            flag = "--for" if name == "simulator" else f"--{name.replace('_', '-')}"
            if isinstance(value, bool):
                words.append(flag if value else f"--no-{flag[2:]}")
            elif isinstance(value, dict):
                words += [f"{flag}={joint}={number:.9g}" for joint, number in value.items()]
            else:
                words += [
                    word for item in (value if isinstance(value, list) else [value]) for word in (flag, str(item))
                ]
        return shlex.join(words)

    def to_dict(self) -> dict[str, Any]:
        written = {
            "files": list(map(str, self.written.files)),
            "diff": self.written.diff,
            "snippets": self.written.snippets,
        }
        return written | {"verdict": self.verdict, "remaining": self.remaining, "command": self.command}

    def __str__(self) -> str:
        left = f", with {listed([kind.replace('_', ' ') for kind in self.remaining])} left" * bool(self.remaining)
        return f"{self.written}\nWrote {self.path}. Checked again, it is {self.verdict}{left}:\n{self.command}"


def mend(case: Case, findings: Sequence[Finding], read: Callable[..., Robot], out: str | os.PathLike[str]) -> Mended:
    robot = case.robot
    assert robot.loaded.path is not None
    check_output(robot.loaded.path, out)
    setup, pinned = _cured(robot, case.setup, findings), np.zeros(len(robot.actuators.names), bool)
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch, "mended.urdf" if robot.format == "URDF" else "mended.xml")
        for _ in range(_ROUNDS):
            changes = list(_changes(robot, case.setup, setup, pinned))
            write_robot(robot.loaded, changes, draft)
            copy = checked_robot(functools.partial(read, draft))
            # A servo with a damping ratio takes another kv when its inertia changes.
            drifted = ~np.isclose(copy.actuators.kv, -laws_of(robot, setup).bias[:, 2].clip(max=0), rtol=1e-3) & ~pinned
            if drifted.any():
                pinned |= drifted
                changes = list(_changes(robot, case.setup, setup, pinned))
                write_robot(robot.loaded, changes, draft)
                copy = checked_robot(functools.partial(read, draft))
            options = _options(copy, case, setup)
            again, findings, _ = examine(copy, Settings(**options))
            excused = again.excuse(again.setup)  # a mended file is not left with such an explosion either
            errors = [f for f in findings if f.severity == "error" or (excused and f.message.endswith(excused))]
            if not any(finding.cure for finding in errors):
                break
            setup = _cured(robot, again.setup, errors)
    given = getattr(read, "keywords", {})
    options |= {"floating": given["floating"]} if given.get("floating") is not None else {}
    options |= {"package_dirs": list(map(str, given["package_dirs"]))} if given.get("package_dirs") else {}
    remaining = [finding.kind for finding in findings if finding.severity != "note"]
    return Mended(Path(out), write_robot(robot.loaded, changes, out), verdict_of(findings), remaining, options)


def _cured(robot: CheckedRobot, setup: Setup, findings: Sequence[Finding]) -> Setup:
    """With the first verified fix of each finding that the file can hold, or else its first."""

    def held(fix: Fix) -> bool:
        if robot.format == "URDF":
            return fix.change.keys() <= _IN_URDF
        return not fix.change.keys() & _NOT_IN_MJCF and fix.change.get("integrator") != "stable"

    for finding in reversed(findings):  # where two cures meet, the graver finding has its way
        if verified := [fix for fix in finding.fixes if fix.verified]:
            setup = setup.changed(next(filter(held, verified), verified[0]).change)
    return setup


def _changes(robot: CheckedRobot, given: Setup, setup: Setup, pinned: np.ndarray) -> Iterator[Change]:
    """Where the setup differs from the file. What the user gave as an option is part of the robot that was checked."""
    file, mjcf = robot.arrays(), robot.format == "MJCF"
    if setup.dt != (robot.dt or given.dt):
        yield Change("option", "", "timestep", setup.dt)
    own = list(MUJOCO_INTEGRATORS)[robot.model.opt.integrator] if mjcf else given.integrator
    if setup.integrator not in (own, "stable"):
        yield Change("option", "", "integrator", MUJOCO_INTEGRATORS[setup.integrator])
    if mjcf and setup.integrator == "euler" and robot.euler_damping != (setup.damping_mode == "implicit"):
        yield Change("option", "", "eulerdamp", not robot.euler_damping)

    def per_joint(quantity: str, new: np.ndarray, old: np.ndarray) -> Iterator[Change]:
        """A joint with several DOFs has one value for all."""
        joints = np.array([dof.joint for dof in robot.dofs])
        for joint in dict.fromkeys(joints[new != old].tolist()):
            values = new[(joints == joint) & (new != old)]
            yield Change(
                "joint", joint, quantity, max(float(values.max() if quantity == "armature" else values.min()), 0)
            )

    for name in ("armature", "damping", "stiffness"):
        geared = 0 if name == "stiffness" else robot.geared(name)
        yield from per_joint(name, getattr(setup, f"joint_{name}") - geared, file[f"joint_{name}"] - geared)
    yield from per_joint("effort", effort_caps(robot, setup), robot.effort_cap)
    users = setup.own_gains & ~setup.servoed
    yield from per_joint("kp", setup.joint_target_ke * users, given.joint_target_ke * users)
    yield from per_joint("kv", setup.joint_target_kd * users, given.joint_target_kd * users)
    for quantity in ("mass", "inertia"):
        new, old = getattr(setup, f"body_{quantity}"), file[f"body_{quantity}"]
        for body in range(1, len(new)):
            if not np.allclose(new[body], old[body], rtol=1e-5, atol=1e-5 * np.abs(old[body]).max()):
                yield Change("link", robot.links[body], quantity, new[body])
    yield from _actuator_changes(robot, setup, pinned)


def _actuator_changes(robot: CheckedRobot, setup: Setup, pinned: np.ndarray) -> Iterator[Change]:
    new, old = laws_of(robot, setup), robot.actuators.laws
    for i, name in enumerate(robot.actuators.names):
        for quantity, column in (("kp", 1), ("kv", 2)):
            if not np.isclose(new.bias[i, column], old.bias[i, column], 1e-6, 0) or (quantity == "kv" and pinned[i]):
                yield Change("actuator", name, quantity, float(f"{-new.bias[i, column]:.6g}") + 0.0)
        for quantity in ("force_range", "ctrl_range"):
            if not np.allclose(bounds := getattr(new, quantity)[i], getattr(old, quantity)[i], 1e-6, 0):
                yield Change("actuator", name, quantity, [float(f"{bound:.6g}") for bound in bounds])


def _options(copy: CheckedRobot, case: Case, setup: Setup) -> dict[str, Any]:
    """The options that make the copy into this setup: whatever its file does not hold."""
    options: dict[str, Any] = {}

    def result() -> Setup:
        return initial_setup(copy, case.poses, Settings(**options))

    for name in _OPTIONS:
        if not (
            getattr(result(), name) == (value := getattr(setup, name))
            or (name == "dt" and np.isclose(result().dt, value, 1e-6, 0))
        ):
            options[name] = value
    for name, field in (("armature", "joint_armature"), ("ke", "joint_target_ke"), ("kd", "joint_target_kd")):
        found = result()
        new, old = getattr(setup, field), getattr(found, field)
        differs = ~np.isclose(new, old, rtol=1e-4, atol=0)
        wanted = differs & (new > old) if name == "armature" else setup.own_gains & (differs | ~found.own_gains)
        if wanted.any():
            options[name] = {copy.dofs[dof].name: float(new[dof]) for dof in np.flatnonzero(wanted)}
    return options
