"""`steel.rollout`: a whole trajectory in one call."""

import warnings
from typing import Any

from newton import Model

from steel.solver.validate import SteelWarning

from .program import Program
from .trajectory import Trajectory


def rollout(
    model: Model, *, seconds: float = 5.0, dt: float = 1 / 240, fps: float = 30.0, collide: bool = True, **options: Any
) -> Trajectory:
    """Simulate every world of a model from its initial state and controls, with no Python between the steps.

    Spheres, capsules and boxes collide inside the kernel, with each other and with the ground. Any other pair of
    shapes goes through `newton.CollisionPipeline`, in a captured graph on CUDA. On the CPU, worlds use all cores.

    Args:
        model: A finalized model. It runs on its own device, and is left unchanged.
        seconds: How long to simulate.
        dt: The step [s].
        fps: Frames to record each second. There are round(seconds·fps) + 1.
        collide: False turns all contacts off.
        **options: Those of `SolverSteel`.
    """
    program = Program(model, seconds=seconds, fps=fps, dt=dt, collide=collide, options=options)
    trajectory = Trajectory.from_runs(program.run(device=model.device))
    if trajectory.overflow.any() and options.get("warn_constraint_overflow", True):
        message = f"{trajectory.overflow.sum()} worlds dropped constraint rows. Raise articulation_constraint_max."
        warnings.warn(message, SteelWarning, stacklevel=2)
    return trajectory
