"""The sentences and the table that the terminal and the page both show. They read `Report.to_dict()`."""

import math
from collections import Counter
from typing import Any

from steel.check.analysis.settings import LARGEST_STEP, SMALLEST_STEP
from steel.check.wording import figure, listed, rounded_down, step_text

Data = dict[str, Any]

HEADER = ["Joint", "Inertia", "Spring", "Damping", "Drive Hz", "ω·h", "ζ", "Gravity", "Effort", "Dead band"]
LEGEND = (
    "Each figure is the worst over the sampled poses. Inertia: with the other joints free, in kg·m² (kg on a slider). "
    "Spring, Damping: share of the explicit limit; above 100% is unstable. ω·h: the drive's frequency against the "
    "step. ζ: its damping ratio. Gravity, Effort: the load and its limit, in N·m (N). "
    "* marks gains that the check chose."
)


def verdict(report: Data) -> str:
    counts = Counter(finding["severity"] for finding in report["findings"])
    found = listed([f"{count} {severity}{'s' * (count > 1)}" for severity, count in counts.items()])
    return f"{report['robot']['name']} is {report['verdict']}: {found or 'nothing found'}."


def conditions(report: Data) -> str:
    robot, settings = report["robot"], report["settings"]
    return (
        f"{robot['dofs']} DOF{'s' * (robot['dofs'] > 1)}, {figure(robot['mass'])} kg, "
        f"{'floating' if robot['floating'] else 'fixed'} base. Step {step_text(settings['dt'])}, "
        f"{settings['spring_mode']} springs, {settings['damping_mode']} damping"
        f"{', the stable integrator' * (settings['integrator'] == 'stable')}. {report['poses']} "
        f"pose{'s' * (report['poses'] > 1)} and {report['simulations']} simulations, without contacts."
    )


def limits(report: Data) -> list[tuple[str, str]]:
    step, armature = report["largest_stable_step"], report["least_armature"]
    if step is None:
        step_words = f"none, down to {step_text(SMALLEST_STEP)}"
    else:
        step_words = step_text(step) + (", the largest tried" if step >= rounded_down(LARGEST_STEP) else "")
    if armature is None:
        armature_words = "no amount is enough"
    else:
        armature_words = f"{armature:g} kg·m² on every joint" if armature else "no more is needed"
    return [
        ("Largest stable step", step_words),
        (f"Least armature at {step_text(report['settings']['dt'])}", armature_words),
    ]


def subject(finding: Data) -> str:
    """The joint that a finding is about, or its link."""
    return str(finding["joint"] or next(iter(finding["links"]), "the whole robot"))


def evidence(fix: Data) -> str:
    return f"{'Simulated' if fix['verified'] else 'Simulated, and not enough'}: {fix['evidence']}."


def table(report: Data) -> list[list[str]]:
    return [_cells(row) for row in report["joints"]]


def _cells(row: Data) -> list[str]:
    def number(key: str) -> str:
        return "–" if row[key] is None else figure(row[key] if abs(row[key]) > 1e-6 or "inertia" in key else 0)

    def share(key: str) -> str:
        return "–" if not row[key] else "<1%" if row[key] < 0.01 else f"{float(figure(100 * row[key])):.0f}%"

    band = row["dead_band"]
    return [
        row["name"],
        number("effective_inertia"),
        share("spring_share"),
        share("damping_share"),
        number("drive_frequency") + "*" * (row["drive_frequency"] is not None and not row["own_gains"]),
        number("drive_frequency_step"),
        number("damping_ratio"),
        number("gravity_load"),
        number("effort_limit"),
        "–" if not band else f"{figure(1000 * band)} mm" if row["slides"] else f"{figure(math.degrees(band))}°",
    ]
