"""`steel.fit`."""

import math
import numbers
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from steel.fit import parameters as catalogue
from steel.fit.diagnosis import POOR, diagnose, unexplained
from steel.fit.estimator import estimate
from steel.fit.guess import rough_fit
from steel.fit.parameters import Key, covers
from steel.fit.plant import FREE, Plant, joints_of
from steel.fit.report.findings import Evidence
from steel.fit.report.result import Fit
from steel.fit.screening import free_stretches, without_bad_velocities
from steel.fit.simulator import Simulator
from steel.fit.validation import cross_validate, replay
from steel.fit.windows import Windows
from steel.logs.joints import degrees_hints, matched
from steel.logs.log import Log
from steel.logs.read import read_log
from steel.robot.document import listed
from steel.robot.load import read_robot
from steel.robot.robot import Robot
from steel.solver.validate import warn

WINDOW = 0.5
# Windows are capped so that a Jacobian takes about this many runs of one joint, within these ends.
_BUDGET, _FEWEST, _MOST = 30_000, 60, 600


def fit(
    robot: Robot | str | os.PathLike[str],
    logs: Any,
    parameters: str | Iterable[str] | None = None,
    *,
    test: Any = (),
    values: Mapping[str, float] | None = None,
    input: str | None = None,
    window: float | None = None,
    contacts: bool = True,
    progress: Callable[[str], None] | None = None,
    **reading: Any,
) -> Fit:
    """Find the values with which a simulation of the robot repeats its logs. Warnings come as one `SteelWarning`.

    Args:
        robot: What `load_robot` returned, or the path of a file. Its base must be fixed.
        logs: One log or a list of them, each anything that `read_log` takes or returns.
        parameters: Names in a list or between commas: armature, damping, friction, stiffness, bias, delay, gain, kp,
            kd, mass and com. Each stands for all joints or links, or names some: ``"elbow.damping"``,
            ``"wrist_*.friction"``. By default armature, damping and friction; the delay of a joint that has a target;
            and the mass of a robot with one link and logged efforts.
        test: Logs that are not fitted, and only measure the error.
        values: Values in place of the file's, by the same names, as in ``{"kp": 100}``. A fitted one starts there.
        input: ``"target"`` or ``"effort"``, for a joint that has both. By default the target if its servo is known.
        window: How long the simulation runs from each measured state, by default 0.5 s.
        contacts: False says that the robot touched nothing, even where the shapes of its MJCF file overlap.
        progress: Called with the name of each stage.
        **reading: `read_log`'s keywords.

    Raises:
        ValueError: A log cannot be read, or does not suit the robot. The message names the cause.
    """
    if input not in (None, "target", "effort"):
        raise ValueError(f'input must be "target" or "effort", not {input!r}')
    if window is not None and not (isinstance(window, numbers.Real) and 0.01 <= window <= 10):
        raise ValueError(f"the window must be from 0.01 to 10 s, not {window!r}")
    wanted = None if parameters is None else catalogue.parse(parameters)
    given = [(catalogue.parse(name), value) for name, value in (values or {}).items()]
    stage = _Stages(progress or (lambda _: None))
    robot = robot if isinstance(robot, Robot) else read_robot(robot)
    named = [*(wanted or []), *(pattern for patterns, _ in given for pattern in patterns)]
    tuned = [name for name in robot.joints if any(kind == "kp" and covers(own, name) for own, kind in named)]
    data = _prepare(robot, logs, test, tuned, input, contacts, stage, reading)
    plant = data.plant
    start = plant.original() | (overrides := _given(plant, given))

    stage("making a first guess")
    length = window or _window_length(data)
    short = Simulator(data.windows(min(max(0.1, 6 * data.spacing), length), 80))
    keys = catalogue.select(plant, wanted or catalogue.default_patterns(plant, short.probe(start)[1], list(overrides)))
    rough = rough_fit(short, start, keys, stage.tick)

    stage(f"fitting {len(keys)} value{'s' * (len(keys) > 1)}")
    joints = len(plant.joints)
    most = int(np.clip(_BUDGET / joints / (len(keys) + 2 * joints), _FEWEST, _MOST) * WINDOW / length) + 3
    simulator = Simulator(data.windows(length, most))
    outcome = estimate(simulator, rough, keys, stage.tick)

    stage("checking on data that the fit did not see")
    step = outcome.problem.step
    before, after = (replay(simulator, own, step) for own in (start, outcome.values))
    evidence = [Evidence(simulator.windows, before, after, cross_validate(outcome.problem, outcome.solution))]
    if data.tested:
        tester = Simulator(data.windows(length, most, tested=True))
        tested = replay(tester, outcome.values, step)
        evidence.append(Evidence(tester.windows, replay(tester, start, step), None, tested))
    if (shares := unexplained(simulator.windows, after)).max() > POOR:
        stage("looking for the cause of a poor fit")
        data.warnings.append(diagnose(simulator.windows, data.stretches(), shares, start, keys, stage.tick))
    result = Fit(robot, outcome, start, list(overrides), evidence, data.warnings, data.notes)
    if result.warnings:
        warn(" ".join(result.warnings))
    return result


class _Stages:
    """Names each stage, and then counts its Jacobians."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self._say, self._name, self._count = say, "", 0

    def __call__(self, name: str) -> None:
        self._name, self._count = name, 0
        self._say(name)

    def tick(self) -> None:
        self._count += 1
        self._say(f"{self._name}, round {self._count}")


@dataclass
class _Data:
    """The logs to fit, and after them the last `tested`."""

    plant: Plant
    logs: list[Log]
    free: list[list[slice]]
    tested: int
    warnings: list[str]
    notes: list[str]

    @property
    def spacing(self) -> float:
        return max(log.spacing for log in self.logs)

    def stretches(self, tested: bool = False) -> list[list[slice]]:
        return [parts * ((i >= len(self.logs) - self.tested) == tested) for i, parts in enumerate(self.free)]

    def windows(self, length: float, most: int, tested: bool = False) -> Windows:
        return Windows(self.plant, self.logs, self.stretches(tested), length, most)


def _prepare(
    robot: Robot,
    logs: Any,
    test: Any,
    tuned: Sequence[str],
    prefer: str | None,
    contacts: bool,
    stage: _Stages,
    reading: Mapping[str, Any],
) -> _Data:
    fitted, tested = (list(own) if isinstance(own, list | tuple) else [own] for own in (logs, test))
    if not fitted:
        raise ValueError("a fit needs one or more logs")
    joints, read, warnings = joints_of(robot), [], []
    for source in fitted + tested:
        stage(f"reading {os.path.basename(source)}" if isinstance(source, str | os.PathLike) else "reading a log")
        log = matched(read_log(source, **reading), joints, robot.name)
        warnings += degrees_hints(log, joints)
        log, found = without_bad_velocities(log)
        read.append(log)
        warnings += found
    plant = Plant(robot, read, tuned, prefer)
    notes, free = [note for log in read for note in log.notes] + plant.notes, []
    for log, modes in zip(read, plant.modes, strict=True):
        parts, found = free_stretches(plant, log, modes, contacts)
        free.append(parts)
        notes += found + [f"{log.name}: not used are the columns {listed(log.unused)}."] * bool(log.unused)
        if loose := [joint.name for joint, mode in zip(plant.joints, modes, strict=True) if mode == FREE]:
            text = f"{log.name} has no effort and no target for {listed(loose)}: taken as moving freely, motor off."
            (warnings if log.unused else notes).append(text + " If a column has them, name it with --column.")
    if left_out := [text for text in robot.left_out if text not in robot.left_out_of_contacts]:
        warnings.append(f"The fit does not simulate this of {robot.name}: {'; '.join(left_out)}.")
    return _Data(plant, read, free, len(tested), warnings, list(dict.fromkeys(notes)))


def _given(plant: Plant, given: Sequence[tuple[list[Key], Any]]) -> dict[Key, float]:
    values = {}
    for patterns, value in given:
        for key in catalogue.select(plant, patterns):
            signed, positive = key[1] == "bias" or key[1].startswith("com"), key[1] in ("mass", "gain", "kp")
            most = catalogue.MAX_DELAY if key[1] == "delay" else 1e9
            least = -1e9 if signed else math.ulp(0) if positive else 0
            if not (isinstance(value, numbers.Real) and least <= float(value) <= most):
                demand = f"{'above 0 and up' if positive else f'from {least:g}'} to {most:g}"
                raise ValueError(f"{catalogue.name_of(key)} must be a number {demand}, not {value!r}")
            values[key] = float(value)
    return values


def _window_length(data: _Data) -> float:
    """Shorter for a short or broken log, so that it has six windows, and longer for one with few rows a second."""
    parts = zip(data.logs, data.stretches(), strict=True)
    spans = np.array([log.time[part.stop - 1] - log.time[part.start] for log, own in parts for part in own])
    length = WINDOW
    while length > 0.02 and np.floor(spans / length + 0.25).sum() < 6:
        length /= 2
    return max(length, 8 * data.spacing)
