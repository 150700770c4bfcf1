"""Why a model does not explain a log. Each usual mistake in a log is undone in turn, to see whether it then does."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from steel.fit.guess import rough_fit
from steel.fit.parameters import Key
from steel.fit.plant import FREE, TARGET
from steel.fit.simulator import Simulator
from steel.fit.validation import replay
from steel.fit.windows import Windows
from steel.robot.document import listed

POOR = 0.25  # of `unexplained`
_WINDOWS = 24


def unexplained(windows: Windows, errors: np.ndarray) -> np.ndarray:
    """For each joint the error beyond noise, against that of no model: standing still, or keeping the first speed."""
    q, qd = np.split(windows.state[windows.owner], 2, axis=1)
    still, coasting = (windows.rms(q + qd * windows.offset[:, None] * k - windows.measured) for k in (0, 1))
    start = windows.rms(np.split(windows.spread[windows.owner], 2, axis=1)[1] * windows.offset[:, None])
    beyond = np.maximum(windows.rms(errors) - 1.5 * np.hypot(windows.noise, start), 0.0)
    return beyond / np.maximum(np.minimum(still, coasting), 1e-12)


def _suspicions(windows: Windows, shares: np.ndarray) -> Iterator[tuple[dict[Key, float], str]]:
    """Factors for some columns, and what it means if they help."""
    joints, modes = windows.plant.joints, windows.plant.modes
    worst = [[j] for j in np.argsort(-shares)[:2] if shares[j] > POOR and len(joints) > 1]
    for scope in [list(range(len(joints))), *worst]:
        names = [joints[j].name for j in scope]
        prefix = f"{names[0]}." if len(scope) == 1 else ""
        word = "target" if TARGET in modes[:, scope] else "effort"
        cases: list[tuple[tuple[str, ...], float, str]] = [((word,), -1.0, "-1")] * bool((modes[:, scope] > FREE).any())
        cases += [(("position", "velocity"), -1.0, "-1")] * (word == "effort")
        if scope not in worst and all(joints[j].turns for j in scope):
            cases += [(("position", "velocity", "target"), np.pi / 180, "deg")]
            cases += [((one,), np.pi / 180, "deg") for one in ("target", "position") if word == "target"]
        for quantities, factor, unit in cases:
            column = prefix + quantities[0]
            what = "looks like degrees" if unit == "deg" else "seems to have its sign reversed"
            text = f"{'Every ' * (not prefix)}{column} {what}: the model fits far better with --unit {column}={unit}"
            text += " --unit target=rad" * (quantities == ("position",)) + "."
            yield {(name, quantity): factor for name in names for quantity in quantities}, text


def diagnose(
    windows: Windows,
    stretches: Sequence[Sequence[slice]],
    shares: np.ndarray,
    values: dict[Key, float],
    keys: Sequence[Key],
    tick: Callable[[], None],
) -> str:
    """The warning for a poor fit. `values` are those that it began with."""

    def share(factors: dict[Key, float]) -> float:
        logs = [
            replace(log, columns={key: x * factors[key] if key in factors else x for key, x in log.columns.items()})
            for log in windows.logs
        ]
        short = Simulator(Windows(windows.plant, logs, stretches, windows.length / 2, _WINDOWS))
        errors = replay(short, rough_fit(short, values, keys, tick), 1.0)
        return float(unexplained(short.windows, errors)[shares > POOR].mean())

    poor = [joint.name for joint, own in zip(windows.plant.joints, shares, strict=True) if own > POOR]
    found = f"The fitted model does not explain the motion of {listed(poor)}, so do not trust the values."
    best, cause = share({}) / 3, ""
    for factors, text in _suspicions(windows, shares):
        if (own := share(factors)) < best:
            best, cause = own / 1.5, text
    return f"{found} " + (
        cause
        or "Check the log's units and each joint's zero, and that nothing touched the robot. Or fit more: mass, com, "
        "gain, bias or delay."
    )
