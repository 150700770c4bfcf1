"""What a fit found, as the plain data that `--json` prints and the text and the page are made of."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from steel.fit.advice import motion_for
from steel.fit.estimator import Outcome
from steel.fit.parameters import Key, name_of, owners, unit_of
from steel.fit.simulator import LEAD
from steel.fit.windows import Windows
from steel.robot.document import listed

Data = dict[str, Any]
_HELPS = 0.9  # of the error before, the most that may be left


class Evidence(NamedTuple):
    """Errors as samples × joints: with the first values, the fitted ones, and ones fitted without that sample."""

    windows: Windows
    before: np.ndarray
    after: np.ndarray | None  # None for logs that are only tested
    held_out: np.ndarray


def parameters(outcome: Outcome, start: dict[Key, float]) -> Data:
    problem, found, x = outcome.problem, outcome.uncertainty, outcome.solution.point.x
    open_ = {*found.unexcited, *(k for group in found.confounded for k in group)}
    low, high = (
        np.maximum(x - found.half_width, problem.ranges.low),
        np.minimum(x + found.half_width, problem.ranges.high),
    )
    return {
        name_of(key): {
            "value": float(x[k]),
            "low": float(low[k]),
            "high": float(high[k]),
            "initial": start[key],
            "unit": unit_of(problem.simulator.plant, key),
            "determined": k not in open_,
        }
        for k, key in enumerate(problem.keys)
    }


def undetermined(outcome: Outcome) -> list[Data]:
    """Parameters that are not excited share an entry if the same motion would settle them."""
    keys, entries = outcome.problem.keys, []
    for group in outcome.uncertainty.confounded:
        own = [keys[k] for k in group]
        entries.append({"parameters": list(map(name_of, own)), "cause": "confounded", "motion": motion_for(own)})
    by_motion: dict[str, list[str]] = {}
    for k in outcome.uncertainty.unexcited:
        by_motion.setdefault(motion_for([keys[k]]), []).append(name_of(keys[k]))
    entries += [{"parameters": names, "cause": "not excited", "motion": motion} for motion, names in by_motion.items()]
    for entry in entries:
        cause = "cannot tell apart" if entry["cause"] == "confounded" else "does not excite enough:"
        entry["message"] = f"The log {cause} {listed(entry['parameters'], 12)}. {entry['motion']}"
    return entries


def _rms(errors: np.ndarray | None, counted: np.ndarray) -> float | None:
    return None if errors is None else float(np.sqrt(np.mean(errors[counted] ** 2)))


def errors(evidence: Sequence[Evidence]) -> Data:
    """RMS errors of position: of the fitted logs together, of each joint in them, and of each log."""

    def entry(own: Evidence, counted: np.ndarray) -> Data:
        return {name: _rms(getattr(own, name), counted) for name in ("before", "after", "held_out")}

    fitted, windows = evidence[0], evidence[0].windows
    joints = {
        joint.name: entry(fitted, counted) | {"unit": joint.unit}
        for j, joint in enumerate(windows.plant.joints)
        if (counted := windows.present & (np.arange(windows.present.shape[1]) == j)).any()
    }
    logs = [
        {"name": log.name, "fitted": own.after is not None} | entry(own, counted)
        for own in evidence
        for i, log in enumerate(windows.logs)
        if (counted := own.windows.present & (own.windows.log[own.windows.owner] == i)[:, None]).any()
    ]
    unit = " and ".join(dict.fromkeys(joint["unit"] for joint in joints.values()))
    held_out = "each log" if len(set(windows.log)) > 1 else "each quarter of the log"
    about = {"unit": unit, "window": windows.length, "windows": len(windows), "held_out_by": held_out}
    return entry(fitted, windows.present) | about | {"joints": joints, "logs": logs}


def unhelped(error: Data) -> list[str]:
    """A warning for each log that the fit does not predict better than the first values do."""
    warnings = []
    for log in error["logs"]:
        if log["held_out"] > _HELPS * log["before"]:
            verdict = "makes it worse" if log["held_out"] > 1.1 * log["before"] else "does not help"
            warnings.append(
                f"On {log['name']}, where it has not seen the data, the fit {verdict}: the error is "
                f"{log['held_out']:.3g} {error['unit']}, against {log['before']:.3g} before."
            )
    return warnings


def cautions(outcome: Outcome) -> list[str]:
    warnings, x = [], outcome.solution.point.x
    if not outcome.solution.converged:
        warnings.append("The search had not converged when it stopped. Fit fewer values, or give a shorter --window.")
    if pressed := [f"{name_of(outcome.problem.keys[k])} = {x[k]:.3g}" for k in outcome.uncertainty.pressed]:
        warnings.append(
            f"Held at a physical bound, although the log asks for more or less: {listed(pressed)}. Something else in "
            "the model is wrong, such as a mass, a gain or a delay."
        )
    if outcome.lags:
        warnings.append("The robot answers its inputs late. Add delay to --fit, or the other values make up for it.")
    return warnings


def remarks(outcome: Outcome) -> list[str]:
    windows, notes = outcome.problem.simulator.windows, []
    if lead := outcome.values.get(LEAD):
        how = "sampled, and not held until the next row" if lead < 1 else "those that led up to their row"
        notes.append(f"The inputs fit best as {how}, and are read so.")
    keys, values = outcome.problem.keys, outcome.values
    blind = [name for name in owners(windows.plant, "kp") if (name, "damping") in keys and (name, "delay") not in keys]
    if blind:
        name = max(blind, key=lambda name: values[name, "kp"])
        notes.append(
            f"The delay is not fitted, and it looks like damping: each millisecond that it is wrong by shifts "
            f"{name}.damping by about {values[name, 'kp'] / 1000:.2g}, which its interval does not include."
        )
    if windows.available > len(windows):
        notes.append(f"Of {windows.available:,} windows, {len(windows)} are fitted, spread over those with motion.")
    return notes
