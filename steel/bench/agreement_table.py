"""The book's table of real robots beside MuJoCo, from the file that steel.bench.agreement writes."""

import json
import re
from importlib.resources import files
from typing import Any

RESULTS = files("steel.bench").joinpath("agreement.json")
TOLERANCE = 0.02  # rad or m
COLUMNS = {
    "gap_gentle": "Gentle",
    "gap_hard": "Hard",
    "gap_colliding": "Hard, colliding",
    "gap_half_step": "MuJoCo, half step",
}


def agrees(gap: float | None) -> bool:
    return gap is not None and gap <= TOLERANCE


def markdown() -> str:
    results = json.loads(RESULTS.read_bytes())
    robots = results["robots"]
    whole = [robot for robot in robots if not robot["left_out"]]
    gentle, hard, colliding, itself = (sum(agrees(robot[key]) for robot in whole) for key in COLUMNS)
    summary = (
        f"Of {len(robots)} robots, {len(whole)} leave nothing out. Of those, {gentle} stay within {TOLERANCE:g} of "
        f"MuJoCo {results['mujoco']} under gentle controls, {hard} under hard controls, and {colliding} with their "
        f"links colliding as well. At half the step, MuJoCo stays that close to itself for {itself}. Larger "
        f"differences are in bold. † marks a chaotic run: MuJoCo's own result moves by more than {TOLERANCE:g} when "
        "the controls change by one part in a million."
    )
    header = ["Robot", "From", "DOFs", *COLUMNS.values(), "Left out"]
    lines = [header, ["---", "---", *["--:"] * (1 + len(COLUMNS)), "---"], *map(_row, robots)]
    return "\n".join([summary, "", *(f"| {' | '.join(line)} |" for line in lines)])


def _row(robot: dict[str, Any]) -> list[str]:
    gaps = [_gap(robot[key]) + " †" * (key in robot["chaotic"]) for key in COLUMNS]
    kinds = "; ".join(text.partition(": ")[0] for text in robot["left_out"])
    return [robot["name"], robot["collection"], str(robot["dofs"]), *gaps, re.sub(r"[\\|*_<]", r"\\\g<0>", kinds)]


def _gap(gap: float | None) -> str:
    text = "diverges" if gap is None else "< 0.0001" if gap < 1e-4 else f"{gap:g}"
    return text if agrees(gap) else f"**{text}**"
