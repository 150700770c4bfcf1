"""A start for the search that does not depend on how wrong the file is: a scan, then a fit of very short windows."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from steel.fit.parameters import Key, ranges
from steel.fit.plant import TARGET
from steel.fit.search import Problem, descend
from steel.fit.simulator import Simulator

LONGEST_STEP, SHORTEST_STEP = 0.004, 0.004 / 64


def coarse_step(simulator: Simulator, values: dict[Key, float], inertia: np.ndarray) -> float:
    """The longest that follows the stiffest spring or servo: a third of its time constant."""
    step, plant = LONGEST_STEP, simulator.plant
    for joint, modes, own in zip(plant.joints, plant.modes.T, inertia, strict=True):
        gain = values[joint.name, "gain"] * (TARGET in modes)
        k = values[joint.name, "stiffness"] + gain * values.get((joint.name, "kp"), 0.0)
        d = values[joint.name, "damping"] + gain * values.get((joint.name, "kd"), 0.0)
        while step > SHORTEST_STEP and step * min(np.sqrt(k / own), k / max(d, 1e-30)) > 1 / 3:
            step /= 2
    return step


def make_problem(
    simulator: Simulator, values: dict[Key, float], keys: Sequence[Key], *, exact: bool, tick: Callable[[], None]
) -> Problem:
    inertia = simulator.probe(values)[0]
    step = coarse_step(simulator, values, inertia)
    return Problem(simulator, values, keys, ranges(simulator.windows, keys, inertia), step, exact, tick)


def rough_fit(
    simulator: Simulator, values: dict[Key, float], keys: Sequence[Key], tick: Callable[[], None]
) -> dict[Key, float]:
    """`simulator` has short windows, over which even a poor model stays near the log."""
    values = _scan(simulator, values, keys)
    problem = make_problem(simulator, values, keys, exact=False, tick=tick)
    found = descend(problem, problem.point(np.array([values[key] for key in keys])))
    return values | dict(zip(keys, found.point.x.tolist(), strict=True))


def _scan(simulator: Simulator, values: dict[Key, float], keys: Sequence[Key]) -> dict[Key, float]:
    """Try a few values of one kind on all joints at once, and give each joint the one that suits it best."""
    values, joints = dict(values), simulator.plant.joints
    for kind in ("kp", "armature", "delay"):
        inertia = simulator.probe(values)[0]
        options: dict[Key, Any] = {}
        for joint, own in zip(joints, inertia, strict=True):
            key, rates = (joint.name, kind), 5.0 * 2 ** np.arange(6)
            if key not in keys or (kind == "kp" and values[key] > 0):
                continue
            if kind == "kp":
                options |= {key: own * rates**2} | (
                    {(joint.name, "kd"): own * rates} if (joint.name, "kd") in keys else {}
                )
            elif kind == "armature":
                options[key] = values[key] + own * np.array([0, 1, 4, 16, 64, 256, 1024])
            else:
                options[key] = np.minimum(values[key] + np.array([0, 0.01, 0.02, 0.04, 0.07, 0.1, 0.15]), 0.2)
        if not options:
            continue
        tried = values | {key: own[:, None] for key, own in options.items()}
        errors = simulator.errors(tried, simulator.windows.state[None], coarse_step(simulator, values, inertia))
        cost = np.abs(errors).sum(axis=1)
        best = (cost <= 1.05 * cost.min(axis=0)).argmax(axis=0)
        chosen = dict(zip((joint.name for joint in joints), best, strict=True))
        values |= {key: float(own[chosen[key[0]]]) for key, own in options.items()}
    return values
