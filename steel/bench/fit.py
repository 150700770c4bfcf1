"""How accurate, how fast and how honest `steel fit` is, on logs that MuJoCo made with known values.

    python -m steel.bench.fit [--only arm coverage]

The arm has seven joints and a noisy log of 20 s, from which Steel and `mujoco.sysid` each fit 21 values. Coverage is
how often a 95% interval holds the truth, over 50 one-joint logs. The status is 1 if a target is missed.
"""

import argparse
import importlib
import json
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from steel.bench import fit_logs
from steel.bench.fit_logs import Sample
from steel.bench.results import describe, machine
from steel.files import FileKind
from steel.fit.pipeline import WINDOW, fit
from steel.robot.load import load_robot
from steel.robot.robot import Robot
from steel.solver.validate import SteelWarning

RESULTS = Path(__file__).with_name("fit_results.json")
_RESULTS_FILE = FileKind("the results of the fit's benchmark", rb'\s*\{\s*"fit":')
MAX_ERROR, MAX_SECONDS, LOGS, COVERED = 0.1, 60.0, 50, 40


def robot_of(sample: Sample) -> Robot:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "robot.xml")).write_text(sample.xml, encoding="utf-8")
        return load_robot(path)


def by_sysid(sample: Sample) -> dict[str, float]:
    """With its default optimiser, on the same windows, all in one threaded rollout at the file's step.

    Each value starts at half of the truth, where Steel starts at zero.
    """
    sysid = importlib.import_module("mujoco.sysid")  # by name, or mypy would look for types in all of MuJoCo
    spec, log = mujoco.MjSpec.from_string(sample.xml), sample.log
    names = [joint.name for joint in spec.joints]
    for name in names:
        spec.add_sensor(
            name=name, type=mujoco.mjtSensor.mjSENS_JOINTPOS, objtype=mujoco.mjtObj.mjOBJ_JOINT, objname=name
        )
    q, qd, effort = (
        np.column_stack([log[f"{name}.{x}"] for name in names]) for x in ("position", "velocity", "effort")
    )
    model, rows = spec.compile(), int(np.searchsorted(log["time"], WINDOW))
    clock, starts = log["time"][: rows + 1], range(0, len(q) - rows, rows)
    windows = sysid.ModelSequences(
        "arm",
        spec,
        [str(row) for row in starts],
        [sysid.create_initial_state(model, q[row], qd[row], np.zeros(0)) for row in starts],
        [sysid.TimeSeries(clock, effort[row : row + rows + 1]) for row in starts],
        # MuJoCo stamps a step's sensors with the time at its end, although it reads them at its start.
        [sysid.TimeSeries.from_names(clock[1:], q[row : row + rows], model) for row in starts],
    ).measured_rollout

    def modify(spec: Any, parameter: Any) -> None:
        name, _, kind = parameter.name.partition(".")
        if kind == "damping":
            spec.joint(name).damping[0] = parameter.value[0]
        else:
            setattr(spec.joint(name), "frictionloss" if kind == "friction" else kind, parameter.value[0])

    def residual(x: np.ndarray, parameters: Any) -> Any:
        def build(own: Any) -> Any:
            return sysid.apply_param_modifiers(own, spec)

        found, *rest = sysid.model_residual(x, parameters, build, windows, modify_residual=_difference)
        if x.ndim > 1:  # it has a column for each window of each vector
            found = found.T.reshape(x.shape[1], -1).T
        return [found], *rest

    parameters = sysid.ParameterDict()
    for name, truth in sample.truth.items():
        parameters.add(sysid.Parameter(name, nominal=truth / 2, min_value=0.0, max_value=10.0, modifier=modify))
    fitted, _ = sysid.optimize(parameters, residual, verbose=False)
    return {name: float(fitted[name].value[0]) for name in sample.truth}


def _difference(_: Any, simulated: Any, measured: Any, *more: Any, **keywords: Any) -> Any:
    """In radians. Its own residual is relative to each window's angles, and so overrates those near zero."""
    count = min(len(simulated.times), len(measured.times))
    return simulated.data[:count] - measured.data[:count], simulated, measured


def _timed(sample: Sample, run: Callable[[], dict[str, float]]) -> dict[str, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    values = run()
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    errors = [abs(values[name] / truth - 1) for name, truth in sample.truth.items()]
    spread = {"worst_error": round(max(errors), 4), "median_error": round(float(np.median(errors)), 4)}
    return {"seconds": round(wall, 1), "cpu_seconds": round(cpu, 1), **spread}


def arm(sample: Sample) -> dict[str, Any]:
    robot = robot_of(sample)
    robot.rollout(0.01)  # compiles the solver
    return {
        "values": len(sample.truth),
        "steel": _timed(sample, lambda: fit(robot, sample.log, list(sample.truth)).values),
        "mujoco.sysid": _timed(sample, lambda: by_sysid(sample)),
    }


def coverage(seeds: Iterable[int]) -> dict[str, Any]:
    """For each parameter, how many logs have it, how many intervals hold it, and their median half-width over it."""
    found: dict[str, list[tuple[bool, float]]] = {}
    for seed in seeds:
        sample = fit_logs.one_joint(seed)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", SteelWarning)
            result = fit(robot_of(sample), sample.log, list(sample.truth))
        for name, truth in sample.truth.items():
            own = result.parameters[name]
            found.setdefault(name.partition(".")[2], []).append(
                (own.low <= truth <= own.high, (own.high - own.low) / 2 / truth)
            )
    return {
        kind: {
            "logs": len(own),
            "held": sum(held for held, _ in own),
            "half_width": round(float(np.median([w for _, w in own])), 4),
        }
        for kind, own in found.items()
    }


def missed(results: dict[str, Any]) -> list[str]:
    ours, theirs = results["arm"]["steel"], results["arm"]["mujoco.sysid"]
    targets = {
        f"every value of the arm within {MAX_ERROR:.0%}": ours["worst_error"] <= MAX_ERROR,
        f"the arm in {MAX_SECONDS:g} s": ours["seconds"] <= MAX_SECONDS,
        "faster than mujoco.sysid": all(ours[key] < theirs[key] for key in ("seconds", "cpu_seconds")),
    }
    for kind, own in results["coverage"].items():
        targets[f"{COVERED} of {LOGS} intervals hold the {kind}"] = own["held"] * LOGS >= COVERED * own["logs"]
    return [target for target, met in targets.items() if not met]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parts = {"arm": lambda: arm(fit_logs.arm()), "coverage": lambda: coverage(range(LOGS))}
    parser.add_argument("--only", nargs="+", choices=list(parts), default=list(parts), help="keep the other's results")
    parser.add_argument("--output", type=Path, default=RESULTS, help="default: the file that the book reads")
    args = parser.parse_args()
    try:
        _RESULTS_FILE.check(args.output)
    except ValueError as error:
        parser.error(str(error))
    results = json.loads(RESULTS.read_bytes())["fit"]
    for name in args.only:
        results[name] = parts[name]()
        print(name, json.dumps(results[name], indent=1), flush=True)
    if "arm" in args.only:
        results["arm"] |= {"machine": describe(machine("cpu"))}
    _RESULTS_FILE.write(args.output, json.dumps({"fit": results}, indent=1) + "\n")
    for target in missed(results):
        print(f"missed: {target}")
    return int(bool(missed(results)))


if __name__ == "__main__":
    sys.exit(main())
