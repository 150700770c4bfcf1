"""The sentences and the table that the terminal and the page both show. They read `Report.to_dict()`."""

import math
from collections import Counter
from typing import Any

from steel.check.analysis.settings import LARGEST_STEP, MUJOCO_INTEGRATORS, SIMULATORS, SMALLEST_STEP
from steel.check.wording import figure, listed, of_limit, rounded_down, step_text

Data = dict[str, Any]

LEGEND = (
    "Each figure is the worst over the sampled poses. Inertia: the effective inertia, with the other joints free, in "
    "kg·m² (kg on a slider). Limit: the share of the stability limit of whatever is integrated explicitly; above 100% "
    "is unstable. ω·h: the drive's natural frequency times the step. ζ: its damping ratio. Gravity: the load with the "
    "base held, in N·m (N). Standing: the load on the ground. Effort: the limit. * marks gains that the check chose."
)
_STANCES = {
    "lies": "it lies on its base",
    "topples": "it falls over even with stiff and unlimited drives, so it needs another pose",
    "too weak": "it falls, because its effort limits are too low",
    "too soft": "it sinks or falls, because its drives are too soft",
}


def verdict(report: Data) -> str:
    """What was checked, for which simulator, and at which step."""
    settings, counts = report["settings"], Counter(finding["severity"] for finding in report["findings"])
    found = listed([f"{count} {severity}{'s' * (count > 1)}" for severity, count in counts.items()]) or "nothing found"
    how = [f"{MUJOCO_INTEGRATORS.get(settings['integrator'], 'stable')} integrator"]
    if settings["simulator"] == "steel" and settings["integrator"] not in ("stable", "rk4"):
        how = []
    if not settings["self_collision"]:
        how.append("no self-collision")
    if settings["drives"] == "explicit":
        how.append(f"explicit PD loop at {figure(settings['control_rate'])} Hz")
    return (
        f"{report['robot']['name']} is {report['verdict']} for {SIMULATORS[settings['simulator']]} at a step of "
        f"{step_text(settings['dt'])}{f' ({listed(how)})' * bool(how)}: {found}."
    )


def conditions(report: Data) -> str:
    robot, settings = report["robot"], report["settings"]
    actuators = f", {settings['actuator_mode']} actuators" * (robot["format"] == "MJCF")
    return (
        f"{robot['dofs']} DOF{'s' * (robot['dofs'] > 1)}, {figure(robot['mass'])} kg, "
        f"{'floating' if robot['floating'] else 'fixed'} base, {settings['spring_mode']} springs, "
        f"{settings['damping_mode']} damping{actuators}. {report['poses']} pose{'s' * (report['poses'] > 1)} and "
        f"{report['simulations']} simulations, {'some with' if report['contacts'] else 'without'} contacts."
    )


def _stance(report: Data) -> str:
    return "it needs balancing. Held upright, " * report["stance"]["held_upright"] + _standing(report)


def _standing(report: Data) -> str:
    stance = report["stance"]
    if stance["outcome"] == "not tried":
        return f"not tried, because {stance['why']}"
    if stance["outcome"] != "stands":
        return _STANCES[stance["outcome"]]
    if not (rows := [row for row in report["joints"] if row["stance_effort"] is not None]):
        return "it stands"
    row = max(rows, key=lambda row: (row["stance_effort"] / (row["effort_limit"] or math.inf), row["stance_effort"]))
    effort = f"{figure(round(row['stance_effort'], 4))} {'N' if row['slides'] else 'N·m'}"
    limit = f" of its {figure(row['effort_limit'])}" if row["effort_limit"] else ""
    return f"it stands, and {row['name']} works hardest, at {effort}{limit}"


def limits(report: Data) -> list[tuple[str, str]]:
    step, armature = report["largest_stable_step"], report["least_armature"]
    if step is None:
        step_words = f"none, down to {step_text(SMALLEST_STEP)}"
    else:
        step_words = step_text(step) + (", the largest tried" if step >= rounded_down(LARGEST_STEP) else "")
    if report["verdict"] == "sound" and armature != 0:
        step_words += ". At yours it does not explode, but it gains energy"
    if armature is None:
        armature_words = "no amount is enough"
    else:
        armature_words = f"{armature:g} kg·m² on every joint" if armature else "no more is needed"
    stance = report["stance"] or {}
    pose = "its own pose" if stance.get("keyframe") is None else f"the keyframe {stance['keyframe']}"
    return [
        *([(f"On the ground, in {pose}", _stance(report))] if stance else []),
        ("Largest stable step", step_words),
        (f"Least armature at {step_text(report['settings']['dt'])}", armature_words),
    ]


def subject(finding: Data) -> str:
    """The joint that a finding is about, or its link."""
    return str(finding["joint"] or next(iter(finding["links"]), "the whole robot"))


def evidence(fix: Data) -> str:
    return f"{'Simulated' if fix['verified'] else 'Simulated, and not enough'}: {fix['evidence']}."


def table(report: Data) -> list[list[str]]:
    """With its header."""
    rows = [_cells(row) for row in report["joints"]]
    header = [name for name in rows[0] if name != "Standing" or any(row[name] != "–" for row in rows)]
    return [header, *([row[name] for name in header] for row in rows)]


def _cells(row: Data) -> dict[str, str]:
    def number(key: str) -> str:
        return "–" if row[key] is None else figure(row[key] if abs(row[key]) > 1e-6 or "inertia" in key else 0)

    band = row["dead_band"]
    return {
        "Joint": row["name"],
        "Inertia": number("effective_inertia"),
        "Limit": of_limit(row["limit_share"]) if row["limit_share"] else "–",
        "Drive Hz": number("drive_frequency") + "*" * (row["drive_frequency"] is not None and not row["own_gains"]),
        "ω·h": number("drive_frequency_step"),
        "ζ": number("damping_ratio"),
        "Gravity": number("gravity_load"),
        "Standing": number("stance_effort"),
        "Effort": number("effort_limit"),
        "Dead band": "–"
        if not band
        else f"{figure(1000 * band)} mm"
        if row["slides"]
        else f"{figure(math.degrees(band))}°",
    }
