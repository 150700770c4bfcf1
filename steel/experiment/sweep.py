"""`steel.sweep`."""

import concurrent.futures as futures
from collections.abc import Iterable, Mapping
from typing import Any

from steel.experiment.experiment import Experiment
from steel.experiment.grid import run_grid
from steel.experiment.parameters import Parameter
from steel.experiment.sweep_result import Sweep


def sweep(
    experiment: Any,
    over: Mapping[Any, Any] | Iterable[Parameter | str] | None = None,
    *,
    value: Any = None,
    variant: int | str | None = None,
    fixed: Mapping[str, Any] | None = None,
    boundary: Any = None,
    executor: futures.Executor | None = None,
    device: Any = None,
    memory: int = 256 * 2**20,
    progress: bool = True,
    **more: Any,
) -> Sweep:
    """Measure one variant at every combination of the values in `over`, and return labelled arrays.

    ``sweep(springs)`` runs the experiment's map; ``sweep(springs, stiffness=[1, 10], damping=[0, 1])`` runs your own
    grid. `over` maps parameters or their names to values, or to how many to spread along the slider, or simply lists
    them. In place of an experiment you may give a scene, with `Experiment`'s keywords. A sweep has at most 32 axes
    and 16,777,216 cells.

    `value` is a formula that gives one number, a function of the trajectory, a readout's label, or a dict of those. It
    defaults to the map's, or else to all readouts. `fixed` holds other parameters away from their defaults, and
    `boundary` is as in `Map`.

    Cells run on the `device`'s GPU or on all CPU cores, in chunks that need about `memory` bytes. With an `executor`,
    such as Dask's ``client.get_executor()``, each chunk is a task, and `device` is the worker's.
    """
    if not isinstance(experiment, Experiment):
        given = [p for p in over or () if isinstance(p, Parameter)]
        experiment, more = Experiment("sweep", experiment, parameters=more.pop("parameters", given), **more), {}
    measure = {"value": value, "variant": variant, "fixed": fixed, "boundary": boundary}
    return run_grid(
        experiment, over, more, **measure, executor=executor, device=device, memory=memory, progress=progress
    )
