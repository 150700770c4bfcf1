"""Run a chapter's experiments from the command line, and record them as a replay."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import warp as wp

from steel.experiment import chapters
from steel.experiment.result import Result
from steel.files import messages_apart_from
from steel.replay import Recorder


def run_chapter(
    notebook: str | os.PathLike[str],
    *,
    record: str | os.PathLike[str] | None = None,
    device: wp.DeviceLike = None,
    settings: Sequence[str] = (),
) -> None:
    """Run every experiment that a notebook declares, print its readouts, and write a replay file if asked to.

    Each of `settings` is ``NAME=VALUE``, for every experiment with that parameter, or ``EXPERIMENT.NAME=VALUE``.
    """
    with messages_apart_from(record), wp.ScopedDevice(None):  # a recorder changes the default device
        recorder = Recorder(record=record, device=device, script=notebook, argv=[])
        experiments = chapters.experiments(Path(notebook))
        if not experiments:
            raise ValueError(f"{notebook} declares no experiment to run.")
        recorder.fps = experiments[0].fps
        for experiment, values in zip(experiments, chapters.read_settings(experiments, settings), strict=True):
            start = time.perf_counter()
            result = experiment.simulate(values)
            _record(recorder, result, time.perf_counter() - start, prefix=len(experiments) > 1)
            print(*_report(result), "", sep="\n")
        recorder.save()


def _record(recorder: Recorder, result: Result, wall_s: float, *, prefix: bool) -> None:
    """Add each variant's poses, with its measured curves as metrics."""
    experiment = result.experiment
    for i, (plan, run) in enumerate(zip(experiment.plans(result.values), result.runs, strict=True)):
        label = f"{experiment.name}: " * prefix + experiment.variants[i].label
        recording = recorder.variant(label, plan.model, scene=experiment.name)
        curves = {
            ", ".join(filter(None, (plot["title"], curve["name"]))) + _unit(plot, " ({})"): result.evaluate(
                curve["value"], i
            )
            for plot in experiment.plots
            for curve in plot["curves"]
            if curve["variant"] == i and not curve["theory"]
        }
        for frame, poses in enumerate(run["body_q"]):
            recording.frame(poses, **{name: curve[frame] for name, curve in curves.items()})
        recording.fps, recording.overflow = experiment.fps, bool(run["overflow"].any())
        recording.wall_s = wall_s / len(result.runs)


def _report(result: Result) -> Iterator[str]:
    """The parameters, and each variant's readouts beside their theory."""
    experiment = result.experiment
    values = (
        f"{name}={value:g}" if isinstance(value, float) else f"{name}={value}" for name, value in result.values.items()
    )
    yield f"{experiment.name}: {' '.join(values)}"
    for i, variant in enumerate(experiment.variants):
        yield f"  {variant.label}"
        diverged_at = result.runs[i]["diverged_at"]
        if np.isfinite(diverged_at).any():
            yield f"    Diverged at {np.nanmin(diverged_at):.3g} s"
        if (gain := result.runs[i]["energy_gain"].max()) > 0:
            yield f"    Gained {gain:.3g} J that no force put in"
        if result.runs[i]["overflow"].any():
            yield "    Dropped constraint rows or contacts"
        for row in experiment.readouts:
            if row["variant"] == i:
                theory = np.nan if row["theory"] is None else result.evaluate(row["theory"], i)
                beside = f" (theory: {_number(theory, row)})" * bool(np.isfinite(theory))
                shown = result.outcome(row["label"], i) or _number(result.evaluate(row["value"], i), row)
                yield f"    {row['label']}: {shown}{beside}"


def _number(value: float, row: Mapping[str, Any]) -> str:
    return f"{value:.4g}{_unit(row, ' {}')}"


def _unit(item: Mapping[str, Any], form: str) -> str:
    return form.format(item["unit"]) if item["unit"] else ""
