"""Read the experiments that a chapter declares, without a notebook kernel and without showing anything."""

import json
from pathlib import Path
from typing import Any

from steel.experiment.experiment import Experiment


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
