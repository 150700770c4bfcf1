"""The results file: `{"format": 1, "suites": {name: {"machine": ..., "cases": [...]}}}`."""

import contextlib
import datetime
import importlib.metadata
import json
import os
import platform
import re
from pathlib import Path
from typing import Any

import steel
from steel.files import FileKind

from .cases import Case
from .schema import check_suites

FORMAT = 1
PACKAGED = Path(__file__).with_name("results.json")
RESULTS_FILE = FileKind("a results file of `steel bench`", rb'\s*\{\s*"format":\s*1,\s*"suites":')

Record = dict[str, Any]
Suites = dict[str, dict[str, Any]]


def load(path: str | os.PathLike[str] = PACKAGED) -> Suites:
    """The suites of a results file."""
    try:
        content = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not a results file of `steel bench`, or is cut short ({error})") from None
    if not isinstance(content, dict) or type(content.get("format")) is not int:
        raise ValueError(f"{path} is not a results file of `steel bench`: it has no format number")
    if content["format"] != FORMAT:
        raise ValueError(f"{path} has results in format {content['format']}, and this Steel reads format {FORMAT}")
    try:
        check_suites(content.get("suites"))
    except ValueError as error:
        raise ValueError(f"{path} is a damaged results file: {error}") from None
    return dict(content["suites"])


def save(path: str | os.PathLike[str], suites: Suites) -> None:
    text = json.dumps({"format": FORMAT, "suites": suites}, indent=1)
    RESULTS_FILE.write(path, re.sub(r"\n {5,}|\n {4}(?=})", " ", text) + "\n")  # a case to a line


def case_of(record: Record) -> Case:
    return Case(**{name: record[name] for name in Case.__dataclass_fields__})


def find(suites: Suites, suite: str, case: Case) -> Record | None:
    return next((record for record in suites.get(suite, {}).get("cases", ()) if case_of(record) == case), None)


def trouble(record: Record | None) -> str:
    """Why a record's time cannot be used, or nothing."""
    if record is None:
        return "not measured"
    return str(record.get("error") or "; ".join(record.get("faults", ())))


def _processor() -> str:
    with contextlib.suppress(OSError):
        if name := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            return name[1]
    return platform.processor() or platform.machine()


def machine(device: str) -> dict[str, Any]:
    """The hardware and the versions that a suite runs on."""
    import newton
    import warp as wp

    from steel.simulation.launch import cores

    found = wp.get_device(device)
    versions = {"Steel": steel.__version__, "Newton": newton.__version__, "Warp": wp.__version__}
    for title, package in (("MuJoCo", "mujoco-core"), ("MuJoCo Warp", "mujoco-warp")):
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions[title] = importlib.metadata.version(package)
    return {
        "gpu": found.name if found.is_cuda else None,
        "cpu": _processor(),
        "cores": cores(),
        "system": f"{platform.system()} {platform.machine()}",
        "versions": versions | {"Python": platform.python_version()},
        "date": datetime.date.today().isoformat(),
    }


def describe(stamp: dict[str, Any]) -> str:
    hardware = stamp["gpu"] or f"{stamp['cores']} cores of {stamp['cpu']}"
    versions = ", ".join(f"{name} {version}" for name, version in stamp["versions"].items())
    return f"{hardware}, {stamp['system']}; {versions}; {stamp['date']}"
