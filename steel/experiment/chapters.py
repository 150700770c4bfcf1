"""Read the experiments that a chapter declares, without a notebook kernel and without showing anything."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from steel.experiment.experiment import Experiment
from steel.experiment.parameters import Choice, Parameter


def cells(path: str | Path) -> list[tuple[str, list[str], str]]:
    """The kind, tags and text of each cell of a notebook."""
    try:
        notebook = json.loads(Path(path).read_bytes())
        return [
            (cell["cell_type"], cell.get("metadata", {}).get("tags", []), "".join(cell["source"]))
            for cell in notebook["cells"]
        ]
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"{path} is not a notebook ({type(error).__name__}: {error}).") from None


def load(path: str | Path) -> dict[str, Any]:
    """Run a notebook's code cells in this process, except those tagged ``show``, and return their variables."""
    namespace: dict[str, Any] = {"__name__": "__chapter__"}
    for number, (kind, tags, source) in enumerate(cells(path), start=1):
        if kind == "code" and "show" not in tags:
            exec(compile(source, f"{path}, cell {number}", "exec"), namespace)
    return namespace


def experiments(path: str | Path) -> list[Experiment]:
    """The experiments that a chapter gives names to, in order."""
    return list(dict.fromkeys(value for value in load(path).values() if isinstance(value, Experiment)))


def read_settings(experiments: list[Experiment], settings: Sequence[str]) -> list[dict[str, Any]]:
    """What settings such as ``NAME=VALUE`` or ``EXPERIMENT.NAME=VALUE`` ask of each experiment."""
    asked: list[dict[str, Any]] = [{} for _ in experiments]
    for setting in settings:
        key, equals, text = setting.partition("=")
        if not equals:
            raise ValueError(f"A setting is NAME=VALUE, not {setting!r}.")
        owner, _, name = key.rpartition(".")
        places = [i for i, e in enumerate(experiments) if name in e.parameters and owner in ("", e.name)]
        if not places:
            known = "; ".join(f"{e.name} has {', '.join(e.parameters) or 'none'}" for e in experiments)
            raise ValueError(f"There is no parameter {key!r}: {known}.")
        for i in places:
            asked[i][name] = _parse(experiments[i].parameters[name], text)
    return asked


def _parse(parameter: Parameter, text: str) -> Any:
    if isinstance(parameter, Choice):
        for value, label in zip(parameter.values, parameter.labels, strict=True):
            if text.casefold() in (str(value).casefold(), label.casefold()):
                return value
    try:
        number = float(text)
    except ValueError:
        return parameter.check(text)
    return parameter.check(number)
