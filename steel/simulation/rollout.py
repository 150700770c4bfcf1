"""`steel.rollout`: a whole trajectory in one call."""

from collections.abc import Mapping
from typing import Any

from newton import Model

from steel.simulation.reuse import SetUp
from steel.simulation.simulation import Simulation
from steel.simulation.trajectory import Trajectory


def rollout(
    model: Model,
    *,
    seconds: float = 5.0,
    dt: float = 1 / 240,
    fps: float = 30.0,
    collide: bool = True,
    inputs: Mapping[Any, Any] | None = None,
    sensors: bool = False,
    **options: Any,
) -> Trajectory:
    """Simulate every world of a model from its initial state and controls, with no Python between the steps.

    Spheres, capsules, boxes, cylinders, cones, ellipsoids and convex hulls collide inside the kernel, with each other
    and with the ground. A model that collides a triangle mesh, a height field or a finite plane goes through
    `newton.CollisionPipeline`, in a captured graph on CUDA. On the CPU, many worlds or a large one share the cores,
    and a rollout of the same small model as the last one reuses its set-up.

    Args:
        model: A finalized model. It runs on its own device, and is left unchanged.
        seconds: How long to simulate: at most ten million steps, and 8 GiB of frames.
        dt: The step, from a nanosecond to 100 seconds.
        fps: Frames to record each second, at most 10⁹. There are round(seconds·fps) + 1.
        collide: False turns all contacts off.
        inputs: For each input, such as ``"joint_f"``: its values, a row of them a step, a formula or a controller.
        sensors: Also record the joints' reactions and the shapes' contact forces.
        **options: Those of `SolverSteel`.
    """
    set_up = SetUp.take(model, dt, collide, options)
    run = Simulation._of(set_up.batch, set_up.warned).rollout(seconds, fps, inputs, sensors)
    set_up.keep(model)
    return run
