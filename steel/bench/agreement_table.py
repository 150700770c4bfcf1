"""The book's table of real robots beside MuJoCo, from the file that steel.bench.agreement writes."""

import json
import re
from importlib.resources import files
from typing import Any

RESULTS = files("steel.bench").joinpath("agreement.json")
TOLERANCE = 0.02  # rad or m
_HEADER = ["Robot", "From", "DOFs", "No contacts", "Links colliding", "MuJoCo at half the step", "Left out"]


def agrees(gap: float | None) -> bool:
    return gap is not None and gap <= TOLERANCE


def markdown() -> str:
    results = json.loads(RESULTS.read_bytes())
    robots = results["robots"]
    whole = [robot for robot in robots if not robot["left_out"]]
    free, colliding = (sum(agrees(robot[key]) for robot in whole) for key in ("gap", "gap_colliding"))
    summary = (
        f"Of {len(robots)} robots, {len(whole)} leave nothing out. Of those, {free} stay within {TOLERANCE:g} of "
        f"MuJoCo {results['mujoco']} with no contacts, and {colliding} with their links colliding. Larger "
        "differences are in bold."
    )
    lines = [_HEADER, ["---", "---", "--:", "--:", "--:", "--:", "---"], *map(_row, robots)]
    return "\n".join([summary, "", *(f"| {' | '.join(line)} |" for line in lines)])


def _row(robot: dict[str, Any]) -> list[str]:
    gaps = [_gap(robot[key]) for key in ("gap", "gap_colliding", "gap_half_step")]
    kinds = "; ".join(text.partition(": ")[0] for text in robot["left_out"])
    return [robot["name"], robot["collection"], str(robot["dofs"]), *gaps, re.sub(r"[\\|*_<]", r"\\\g<0>", kinds)]


def _gap(gap: float | None) -> str:
    text = "diverges" if gap is None else "< 0.0001" if gap < 1e-4 else f"{gap:g}"
    return text if agrees(gap) else f"**{text}**"
