"""Executing a notebook for a page, and finding what would spoil the page."""

import os
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError

from steel.experiment.bundle import PUBLISHING

from .fork_server import ForkProvisioner, ForkServer

_QUIET_WARP = "--IPKernelApp.exec_lines=__import__('warp').config.log_level = __import__('warp').LOG_WARNING"
# Lines that redraw themselves to show progress, and what Warp says on every machine that has no GPU.
_HARMLESS = re.compile(r"\r.|Warp CUDA warning: Could not find or load the NVIDIA CUDA driver")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


@dataclass
class Executed:
    """`faults` fail a build, and `notes` are only told."""

    notebook: Any
    faults: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def text(self) -> str:
        return nbformat.writes(self.notebook)


def read(path: Path) -> Any:
    try:
        return nbformat.reads(path.read_text(encoding="utf-8-sig"), as_version=4)
    except (ValueError, AttributeError, TypeError, nbformat.ValidationError) as error:
        raise ValueError(f"{path} is not a notebook: {error}") from None


def environment() -> dict[str, str]:
    return {**os.environ, PUBLISHING: "1"}


def execute(notebook: Any, folder: Path, timeout: int | None, server: ForkServer | None = None) -> Executed:
    """Run a notebook in a fresh kernel of this Python, in `folder`. `timeout` is in seconds, for each cell."""
    result = Executed(notebook)
    notebook.metadata.pop("widgets", None)
    client = NotebookClient(
        notebook,
        kernel_name="python3",
        timeout=timeout,
        record_timing=False,
        extra_arguments=[_QUIET_WARP],
    )
    if server:
        manager: Any = client.create_kernel_manager()
        manager.provisioner = ForkProvisioner(kernel_spec=manager.kernel_spec, parent=manager)
        manager.provisioner.server = server
    try:
        client.execute(cwd=str(folder), env=environment(), stderr=subprocess.DEVNULL)
    except (CellExecutionError, CellTimeoutError, DeadKernelError) as error:
        result.faults.append(_COLOUR.sub("", str(error)).strip())
        client.set_widgets_metadata()
    for number, cell in enumerate(notebook.cells, start=1):
        if cell.cell_type == "code":
            result.faults += [f"cell {number} wrote to stderr:\n{text}" for text in _take_stderr(cell.outputs)]
    for state in _widget_states(notebook):
        outputs = state.get("outputs", []) if state.get("_model_name") == "OutputModel" else []
        result.faults += [f"a widget wrote to stderr:\n{text}" for text in _take_stderr(outputs)]
        errors = (output for output in outputs if output["output_type"] == "error")
        result.faults += [f"a widget shows a traceback: {error['ename']}: {error['evalue']}" for error in errors]
        if state.get("_obstacle"):
            result.notes.append(
                f"an explorer keeps its replay, but its sliders and grabbing are off. {state['_obstacle']}"
            )
    return result


def _widget_states(notebook: Any) -> Iterator[Any]:
    stored = notebook.metadata.get("widgets", {}).get("application/vnd.jupyter.widget-state+json", {})
    return (model["state"] for model in stored.get("state", {}).values())


def _take_stderr(outputs: list[Any]) -> Iterator[str]:
    """Remove what went to stderr, and give it back unless it was all harmless."""
    text = "".join("".join(output["text"]) for output in outputs if output.get("name") == "stderr")
    outputs[:] = [output for output in outputs if output.get("name") != "stderr"]
    if kept := "\n".join(line for line in text.split("\n") if not _HARMLESS.search(line)).strip():
        yield _COLOUR.sub("", kept)
