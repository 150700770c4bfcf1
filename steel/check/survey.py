"""The book's table of public robots, from the file that steel.bench.robots writes."""

import json
from html import escape
from importlib.resources import files
from typing import Any

from steel.check.analysis.settings import LARGEST_STEP
from steel.check.report.page import finding_html, styled, table_html
from steel.check.wording import figure, rounded_down

RESULTS = files("steel.check").joinpath("survey.json")
HEADER = ["Robot", "Kind", "DOFs", "Worst finding", "Largest step", "Least armature", "Took"]


class Survey:
    """Shows in a notebook as a table, with each robot's findings folded up below it."""

    def __init__(self) -> None:
        self.data: dict[str, Any] = json.loads(RESULTS.read_bytes())

    def _repr_html_(self) -> str:
        data, robots = self.data, self.data["robots"]
        method = (
            f"example-robot-data {data['example_robot_data']}, checked for Steel at 240 Hz, with a floating base for "
            f"legged robots. Steps are in ms and armature in kg·m². Took: seconds of CPU time for the whole command "
            f"once the solver is compiled, on {data['machine']}."
        )
        folded = "".join(
            f"<details><summary>{escape(robot['name'])}</summary>{''.join(map(finding_html, robot['findings']))}"
            "</details>"
            for robot in robots
            if robot["findings"]
        )
        return styled(
            f'<div class="steel-survey">{table_html(HEADER, [_row(robot) for robot in robots])}</div>'
            f'<p class="steel-quiet">{escape(method)}</p><p>The findings in full:</p>{folded}'
        )


def _row(robot: dict[str, Any]) -> list[str]:
    worst = "none"
    if robot["findings"]:
        first = robot["findings"][0]
        worst = f'<span class="steel-dot steel-{first["severity"]}" title="{first["severity"]}"></span>'
        worst += f"{first['kind'].replace('_', ' ')}{' (warning)' * (first['severity'] == 'warning')}"
    armature = robot["least_armature"]
    return [
        escape(robot["name"]),
        escape(robot["kind"]),
        str(robot["dofs"]),
        worst,
        _step(robot["largest_stable_step"]),
        "none helps" if armature is None else f"{armature:g}",
        f"{robot['cpu_seconds']:.1f}",
    ]


def _step(dt: float | None) -> str:
    return "< 0.1" if dt is None else "≥ " * (dt >= rounded_down(LARGEST_STEP)) + figure(1000 * dt)
