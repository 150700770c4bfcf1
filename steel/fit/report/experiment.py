"""A fit as an experiment: the log's inputs drive the robot, each value has a slider, and the log is a ghost."""

import copy
import re
from dataclasses import replace
from typing import Any

import numpy as np

from steel import signals as s
from steel.check.report.display_model import add_sticks, lighten_meshes
from steel.experiment.experiment import Experiment
from steel.experiment.metrics import Plot, Try
from steel.experiment.parameters import Slider
from steel.experiment.variant import Variant
from steel.fit.estimator import Outcome
from steel.fit.parameters import Key, name_of, unit_of
from steel.fit.plant import EFFORT, HELD, TARGET, Plant
from steel.fit.simulator import LEAD
from steel.fit.smoothing import Smoother
from steel.logs.formulas import held, held_means, table
from steel.logs.log import Log
from steel.view.overlay import MAX_START, Overlaid, start_slider

_FPS = 100
_SECONDS = {True: 4.0, False: 1.0}  # with a servo, and without: an effort alone soon carries any error far
_PLOTS = 8


def fit_experiment(outcome: Outcome, start: dict[Key, float]) -> Experiment:
    """It shows the longest stretch of the first log, from the first window on that was fitted there."""
    windows = outcome.problem.simulator.windows
    plant, index = windows.plant, windows.log[0]
    modes, whole = plant.modes[index], windows.logs[index]
    starts = windows.rows[windows.log == index, 0]
    part = max(whole.stretches(), key=lambda own: ((own.start <= starts) & (starts < own.stop)).sum())
    first = starts[starts >= part.start][0]
    rows = slice(first, min(part.stop, np.searchsorted(whole.time, whole.time[first] + MAX_START + 5)))
    columns = {key: values[rows] for key, values in whole.columns.items()}
    log = replace(whole, time=whole.time[rows] - whole.time[first], columns=columns)
    log = replace(log, units=dict.fromkeys(columns, "1"))  # the fit has said what there is to say about them
    seconds = max(min(_SECONDS[bool(np.isin(modes, (HELD, TARGET)).all())], log.time[-1]), 2 / _FPS)
    begin, dt = start_slider(log, seconds, windows.length), outcome.problem.step / 16

    sliders = _sliders(outcome, start)
    values = outcome.values | sliders
    known = windows.log == index
    refined = windows.start[known] - whole.time[first], outcome.problem.starts(outcome.solution.point.shifts)[known]
    sets = plant.sets(values, modes) | _start(plant, log, modes, begin, windows.length, *refined)
    sets |= _inputs(plant, log, modes, values, s.t + begin, dt)
    moving = [joint for joint, mode in zip(plant.joints, modes, strict=True) if mode != HELD]
    experiment = Experiment(
        "fit",
        [Variant("simulated, with the log as a ghost", _drawable(plant))],
        title=plant.robot.name,
        seconds=seconds,
        fps=_FPS,
        dt=dt,
        collide=False,
        sets=sets,
        options=plant.options,
        parameters=[begin, *sliders.values()],
        plots=[Plot(joint.name, s.q(joint.coordinate), unit=joint.unit) for joint in moving[:_PLOTS]],
        tries=[Try("Before the fit", **{slider.name: start[key] for key, slider in sliders.items()})],
    )
    return Overlaid(experiment, log, begin)


def _drawable(plant: Plant) -> Any:
    robot = replace(plant.robot, builder=copy.deepcopy(plant.robot.builder))
    levers = [frame[:3] for frame in robot.builder.joint_X_p[1:]] + list(robot.builder.body_com)
    lighten_meshes(robot.builder)
    add_sticks(robot.builder, max(np.linalg.norm(np.array(levers, float), axis=1).max(), 0.05) / 20)
    return robot.model()


def _sliders(outcome: Outcome, start: dict[Key, float]) -> dict[Key, Slider]:
    problem, sliders = outcome.problem, {}
    names: set[str] = {"log_start"}
    for key, low, high, scale in zip(problem.keys, *vars(problem.ranges).values(), strict=True):
        value, name = outcome.values[key], re.sub(r"^(?=\d)|\W", "_", name_of(key), flags=re.ASCII)
        while name in names:
            name += "_"
        names.add(name)
        reach = float(f"{max(2 * abs(value - start[key]), 2 * value * (low >= 0), 0.1 * scale):.2g}")
        least, most = (value - reach, value + reach) if low < 0 else (low and value / 3, 1.5 * reach)
        ends = (
            min(max(float(f"{least:.2g}"), low), start[key], value),
            max(min(float(f"{most:.2g}"), high), start[key], value),
        )
        sliders[key] = Slider(name, value, *ends, unit=unit_of(problem.simulator.plant, key), label=name_of(key))
    return sliders


def _start(
    plant: Plant, log: Log, modes: np.ndarray, begin: Slider, step: float, times: np.ndarray, states: np.ndarray
) -> dict[Any, Any]:
    """The state at each of the slider's steps: as measured, or the fit's own `states` at its windows' `times`."""
    at = np.arange(round(begin.high / step) + 1) * step
    smoother = Smoother(log.time, at, np.zeros(len(at), int), np.full(len(at), len(log.time)))
    q, qd = np.zeros((2, len(at), len(plant.joints)))
    for j, joint in enumerate(plant.joints):
        position = log.columns.get((joint.name, "position"), plant.arrays["q"][[joint.coordinate]])
        q[:, j] = position[0]
        if modes[j] != HELD:
            q[:, j], qd[:, j] = (
                own.value for own in smoother.state(position, log.columns.get((joint.name, "velocity")))
            )
    place, window = np.nonzero(np.abs(at[:, None] - times) < 1e-6)
    q[place], qd[place] = np.split(states[window], 2, axis=1)
    joint_q, joint_qd = plant.state(q, qd)
    joints = [*plant.joints, *dict(plant.followers)]
    columns = {("joint_q", j.coordinate): joint_q[:, j.coordinate] for j in joints}
    columns |= {("joint_qd", j.dof): joint_qd[:, j.dof] for j in joints}
    return {key: table(x, begin / step) for key, x in columns.items()}


def _inputs(plant: Plant, log: Log, modes: np.ndarray, values: dict[Key, Any], time: Any, dt: float) -> dict[Any, Any]:
    spacing = log.spacing * np.ceil(0.002 / log.spacing - 1e-6)
    grid, sets = spacing * np.arange(log.time[-1] / spacing + 2), {}
    for joint, mode in zip(plant.joints, modes, strict=True):
        sets["joint_f", joint.dof] = values[joint.name, "bias"]
        if mode in (EFFORT, TARGET):
            means = held_means(log.time, log.columns[joint.name, "effort" if mode == EFFORT else "target"], grid)
            logged = held(means, spacing, time - values[joint.name, "delay"] + values.get(LEAD, 0.0) * log.spacing, dt)
            if mode == EFFORT:
                sets["joint_f", joint.dof] += values[joint.name, "gain"] * logged
            else:
                sets["ctrl", plant.servos[joint.name].index] = logged
    return sets
