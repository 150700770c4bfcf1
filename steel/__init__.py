"""Steel: a solver for articulated robots, and the experiments that the book runs on it."""

import importlib
from typing import Any

__version__ = "0.1.0"

# Each public name and its home. They load on first use, so that the solver needs none of the widget stack.
_HOMES = {
    "SolverSteel": "steel.solver.solver",
    "Simulation": "steel.simulation.simulation",
    "SteelWarning": "steel.solver.validate",
    "rollout": "steel.simulation.rollout",
    "load_robot": "steel.robot.load",
    "Experiment": "steel.experiment.experiment",
    "Variant": "steel.experiment.variant",
    "Slider": "steel.experiment.parameters",
    "Choice": "steel.experiment.parameters",
    "Plot": "steel.experiment.metrics",
    "Readout": "steel.experiment.metrics",
    "Try": "steel.experiment.metrics",
    "Map": "steel.experiment.metrics",
    "sweep": "steel.experiment.sweep",
    "figure": "steel.view.figure",
    "explore": "steel.view.explorer",
    "check_robot": "steel.check.pipeline",
    "fit": "steel.fit.pipeline",
    "read_log": "steel.logs.read",
    "save_html": "steel.publish.single",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'steel' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return list(_HOMES)
