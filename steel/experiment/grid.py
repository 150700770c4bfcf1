"""Run an experiment over a grid of parameter values, as worlds of one batch."""

import concurrent.futures as futures
import contextlib
import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from steel import signals
from steel.experiment.description import Description
from steel.experiment.metrics import metric
from steel.experiment.parameters import Choice, Parameter, check_cells
from steel.experiment.plan import Plan
from steel.experiment.result import python_outputs
from steel.experiment.sweep_result import Sweep
from steel.simulation.batch import RECORDED
from steel.simulation.compiled import SENSORS
from steel.simulation.evaluate import evaluate_batch
from steel.simulation.expression import Expr
from steel.solver.compile import find_device
from steel.solver.validate import positive

_POINTS = 24  # along a slider that is named without values
_IN_FLIGHT = 512  # chunks that an executor holds at once


def run_grid(
    experiment: Description,
    over: Any = None,
    more: Mapping[str, Any] | None = None,
    *,
    value: Any = None,
    variant: int | str | None = None,
    fixed: Mapping[str, Any] | None = None,
    boundary: Any = None,
    executor: futures.Executor | None = None,
    device: Any = None,
    memory: int = 256 * 2**20,
    progress: bool = True,
) -> Sweep:
    """What `steel.sweep` does. `more` has the axes that were given as keywords."""
    positive("memory", memory)
    chart = experiment.map if value is None else None
    axes = _axes(experiment, over, more or {})
    index = experiment.index(variant if variant is not None else chart.variant if chart else 0)
    values = experiment.values({**(chart.fixed if chart else {}), **(fixed or {})})
    metrics, units = _metrics(experiment, value, index)
    exprs = [*metrics.values(), signals.diverged_at]
    shape = tuple(len(axis) for axis in axes.values())

    cells = np.full((len(exprs), math.prod(shape)), np.nan)
    on_gpu = executor is None and find_device(device).is_cuda
    tasks = _tasks(experiment, index, axes, values, exprs, device, memory, 1 if on_gpu else 64 if executor else 8)
    with _progress(cells.shape[1], experiment.name, progress) as advance:
        for where, found in _finish(tasks, executor):
            cells[:, where] = found
            advance(len(where))

    *arrays, diverged_at = cells.reshape(-1, *shape)
    for expr, array in zip(metrics.values(), arrays, strict=True):
        if "diverged_at" not in expr.outputs():
            array[~np.isnan(diverged_at)] = np.nan
    style: dict[str, Any] = {"blank": chart.blank, "log": chart.log, "range": chart.range} if chart else {}
    return Sweep(
        axes=axes,
        data=dict(zip(metrics, arrays, strict=True)),
        diverged_at=diverged_at,
        units=units,
        parameters={name: experiment.parameters[name] for name in axes},
        fixed={name: number for name, number in values.items() if name not in axes},
        variant=index,
        boundary=chart.boundary if chart and boundary is None else boundary,
        **style,
    )


def _axes(experiment: Description, over: Any, more: Mapping[str, Any]) -> dict[str, np.ndarray]:
    over = [over] if isinstance(over, Parameter | str) else over or {}
    asked = {**(over if isinstance(over, Mapping) else dict.fromkeys(over, _POINTS)), **more}
    if not asked and experiment.map is None:
        raise ValueError(f"{experiment.name} has no map, so say what to sweep: {', '.join(experiment.parameters)}.")
    asked = asked or (experiment.map.axes() if experiment.map else {})
    chosen = {}
    for key, points in asked.items():
        name = key.name if isinstance(key, Parameter) else key
        experiment.values({name: experiment.parameters[name].default if name in experiment.parameters else None})
        chosen[name] = experiment.parameters[name], points
    check_cells([_length(parameter, points) for parameter, points in chosen.values()])
    axes = {}
    for name, (parameter, points) in chosen.items():
        points = parameter.grid(int(points)) if isinstance(points, int | np.integer) else points
        checked = [parameter.check(point) for point in points]
        axes[name] = np.array(checked, object if isinstance(parameter, Choice) else float)
    return axes


def _length(parameter: Parameter, points: Any) -> int:
    """How many values an axis has, without making them."""
    if isinstance(points, int | np.integer):
        length = len(parameter.values) if isinstance(parameter, Choice) else int(points)
    elif isinstance(points, range):  # whose len() overflows
        length = -((points.start - points.stop) // points.step)
    else:
        is_list = isinstance(points, Sequence) and not isinstance(points, str | bytes)
        length = len(points) if is_list or np.ndim(points) == 1 else 0
    if length < 1:
        raise ValueError(
            f"{parameter.name} needs a list of one or more values, or a count; hold it at one value with fixed."
        )
    return length


def _metrics(experiment: Description, value: Any, variant: int) -> tuple[dict[str, Expr], dict[str, str]]:
    """The formulas to measure and their units, by label."""
    if value is None and experiment.map:
        label = experiment.map.label or "value"
        return {label: experiment.map.value}, {label: experiment.map.unit}
    rows = {row["label"]: row for row in experiment.readouts if row["variant"] == variant}
    if value is None:
        value = {label: label for label in rows} or {"diverged": signals.diverged}
    metrics, units = {}, {}
    named = value if isinstance(value, Mapping) else {value if isinstance(value, str) else "value": value}
    for label, item in named.items():
        if isinstance(item, str) and item not in rows:
            raise ValueError(f"This variant of {experiment.name} has no readout {item!r}. It has: {list(rows)}.")
        metrics[label] = rows[item]["value"] if isinstance(item, str) else metric(item)
        units[label] = rows[item]["unit"] if isinstance(item, str) else ""
    return metrics, units


def _outputs(exprs: list[Expr]) -> list[str]:
    """What a run must record for these formulas. A Python function may read anything."""
    read = {"t"}.union(*(RECORDED if expr.uses("python") else expr.outputs() for expr in exprs))
    return [name for name in (*RECORDED, *SENSORS) if name in read]


class _Chunk:
    """Cells that run as one batch. It pickles, so that an executor can send it to another process."""

    def __init__(self, plan: Plan, exprs: list[Expr], values: dict[str, Any], count: int, device: Any) -> None:
        self.plan, self.exprs, self.values, self.count = plan, exprs, values, count
        self.device = None if device is None else str(device)
        self.outputs = _outputs(exprs)

    def __call__(self) -> np.ndarray:
        runs = self.plan.run(self.values, self.count, self.device, self.outputs)
        if any(expr.uses("python") for expr in self.exprs):
            each = [python_outputs(self.exprs, {k: array[i] for k, array in runs.items()}) for i in range(self.count)]
            runs |= {name: np.stack([outputs[name] for outputs in each]) for name in each[0]}
        found = [evaluate_batch(expr.json(), self.values, runs) for expr in self.exprs]
        if any(array.shape[1] > 1 for array in found):
            raise ValueError("A sweep needs one number a run: reduce a signal with s.max, s.last or the like.")
        return np.array([np.broadcast_to(array[:, 0], self.count) for array in found])


def _tasks(
    experiment: Description,
    variant: int,
    axes: dict[str, np.ndarray],
    values: dict[str, Any],
    exprs: list[Expr],
    device: Any,
    memory: int,
    pieces: int,
) -> Iterator[tuple[np.ndarray, _Chunk]]:
    """Each chunk, after the flat indices of its cells. Cells of one structure share a plan."""
    shape = [len(axis) for axis in axes.values()]
    grid = np.arange(math.prod(shape)).reshape(shape)
    places: list[Any] = [
        range(len(axis)) if name in experiment.structural else [slice(None)] for name, axis in axes.items()
    ]

    def at(cells: np.ndarray) -> dict[str, Any]:
        return values | {name: axes[name][i] for name, i in zip(axes, np.unravel_index(cells, shape), strict=True)}

    for place in itertools.product(*places):
        structure = {name: axes[name][i] for name, i in zip(axes, place, strict=True) if isinstance(i, int)}
        plan, members = experiment.plan(variant, values | structure), np.ravel(grid[place])

        # A formula holds a float64 a frame (or an input's sample) for each of its terms, and a few while it reduces.
        size = plan.compiled.bytes_per_copy + plan.frames * plan.compiled.frame_bytes(_outputs(exprs))
        size += 8 * plan.frames * (8 + sum(len(expr.nodes()) for expr in exprs))
        timed = [*plan.inputs.values(), *(expr for _, expr in (plan.tape.sampled.values() if plan.tape else ()))]
        size += 4 * plan.frames * plan.tape.probe_count + 8 * len(plan.tape.rows) if plan.tape else 0
        if timed:
            samples = max(plan.most_steps(at(part)) for part in np.array_split(members, len(members) // 4096 + 1))
            size += 8 * samples * sum(len(expr.nodes()) + 1 for expr in timed)
        length = max(1, min(int(memory // size), max(math.ceil(len(members) / pieces), 16)))
        for start in range(0, len(members), length):
            cells = members[start : start + length]
            yield cells, _Chunk(plan, exprs, at(cells), len(cells), device)


def _finish(
    tasks: Iterator[tuple[np.ndarray, _Chunk]], executor: futures.Executor | None
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    if executor is None:
        yield from ((cells, chunk()) for cells, chunk in tasks)
        return
    running: dict[futures.Future[np.ndarray], np.ndarray] = {}
    try:
        while True:
            for cells, chunk in itertools.islice(tasks, _IN_FLIGHT - len(running)):
                running[executor.submit(chunk)] = cells
            if not running:
                return
            for future in futures.wait(running, return_when=futures.FIRST_COMPLETED).done:
                yield running.pop(future), future.result()
    finally:
        for future in running:
            future.cancel()


@contextlib.contextmanager
def _progress(total: int, name: str, shown: bool) -> Iterator[Callable[[int], Any]]:
    if not shown:
        yield lambda count: None
        return
    from tqdm.auto import tqdm

    with tqdm(total=total, desc=name, unit=" runs") as bar:
        yield bar.update
