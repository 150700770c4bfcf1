"""Controllers that run inside the step, with real hardware's faults. Import it as ``from steel import control as c``.

A controller is a formula of `steel.signals` that sets an input: ``{"joint_f": -20 * s.q(0) - s.qd(0)}``. The functions
here are the blocks of a block diagram, and any number among their arguments may be a slider or an array. Each block
runs before every step, or at the rate of the `sample` that it is inside.
"""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from steel import signals as s
from steel.simulation.controllers.blocks import ELAPSED, STEP, accumulated, block, latched, memory, otherwise
from steel.simulation.expression import Expr, apply, elements, formula

__all__ = [
    *("position", "velocity", "target", "gravity", "pid", "state_feedback", "python"),
    *("sample", "delay", "sensor", "noisy", "quantize", "low_pass", "derivative", "integral"),
    *("dc_motor", "backlash", "gearbox", "stribeck"),
]

position: Any = Expr("own", data=("joint_q", "coord"))
"""The position of the joint that the input acts on, so that one formula serves every joint of every world."""
velocity: Any = Expr("own", data=("joint_qd", "dof"))
"""That joint's velocity."""
target: Any = Expr("own", data=("joint_target_q", "coord"))
"""That joint's ``joint_target_q``, which a policy may set between steps."""

_calls = itertools.count()


def _elementwise(function: Callable[..., Any]) -> Callable[..., Any]:
    """Arrays among the arguments give an array of formulas."""

    @functools.wraps(function)
    def broadcast(*args: Any, **keywords: Any) -> Any:
        arrays = np.broadcast_arrays(*map(elements, (*args, *keywords.values(), 0)))[: len(args) + len(keywords) or 1]
        result = np.empty(arrays[0].shape, object)
        for index in np.ndindex(result.shape):
            cells = [array[index] for array in arrays]
            result[index] = function(*cells[: len(args)], **dict(zip(keywords, cells[len(args) :], strict=False)))
        return result[()] if not result.ndim else result

    return broadcast


def _checked(name: str, value: Any, *, zero: bool = False) -> Any:
    """A parameter as a formula. A number must be positive, or may be `zero`."""
    expr = formula(value)
    if expr.op == "number" and not (float(expr.data[0]) > 0 or (zero and expr.data[0] == 0)):
        raise ValueError(f"{name} must be {'0 or more' if zero else 'more than 0'}, not {value!r}.")
    return expr


def _is_zero(value: Any) -> bool:
    return not isinstance(value, Expr) and value == 0


@_elementwise
def gravity(dof: int | None = None) -> Any:
    """Gravity compensation: the effort that holds a DOF still against gravity, by default the input's own."""
    return Expr("own", data=("gravity", "dof")) if dof is None else Expr("output", formula(dof), data=("gravity",))


@_elementwise
def pid(
    target: Any,
    kp: Any,
    kd: Any = 0,
    ki: Any = 0,
    *,
    position: Any = position,
    velocity: Any = velocity,
    windup: Any = math.inf,
) -> Any:
    """kp·e − kd·velocity + ∫ki·e dt, with e = target − position. The integral term stays within ±`windup`."""
    error = formula(target) - position
    effort = kp * error - kd * formula(velocity)
    return effort if _is_zero(ki) else effort + integral(ki * error, windup)


def state_feedback(gains: Any, state: Sequence[Any], goal: Any = 0) -> Any:
    """−K·(x − goal): one formula for a row of gains, or an array of them for a matrix."""
    matrix, errors = elements(gains), apply("subtract", list(state), goal)
    if matrix.ndim not in (1, 2) or matrix.shape[-1] != len(errors):
        raise ValueError(
            f"The gains need a column for each of {len(errors)} states, and have the shape {matrix.shape}."
        )
    rows = [-sum(k * x for k, x in zip(row, errors, strict=True) if not _is_zero(k)) for row in np.atleast_2d(matrix)]
    return rows[0] if matrix.ndim == 1 else elements(rows)


def python(function: Callable[..., Any], **parameters: Any) -> Any:
    """A Python function as a controller. A published page then has only its replay.

    ``function(state, **parameters)`` returns a number for each entry that the formula sets. The state has ``time``,
    ``joint_q``, ``joint_qd``, ``body_q``, ``body_qd`` and ``memory``, a dict for the function's own use. Inside
    `sample` it is called at that rate, with no Python in the steps between.
    """
    if not callable(function):
        raise TypeError(f"A Python controller is a function of the state, not {function!r}.")
    return Expr("call", *map(formula, parameters.values()), data=(next(_calls), tuple(parameters)), source=function)


@_elementwise
def sample(x: Any, rate: Any) -> Any:
    """A control rate [Hz] with zero-order hold: `x` is computed in the step nearest to each tick, and held."""
    return Expr("sample", formula(x), _checked("rate", rate))


@_elementwise
def delay(x: Any, seconds: Any, initial: Any = 0.0) -> Any:
    """`x` as it was so long ago, and `initial` until then. For a position target, pass ``initial=s.original``.

    A delay need not be a whole number of steps: each step gets the mean of the delayed signal over its length. What is
    inside runs at every step, unless it has a `sample` of its own.
    """
    return Expr("delay", formula(x), _checked("delay", seconds, zero=True), formula(initial))


_delayed = delay


@_elementwise
def sensor(x: Any, *, noise: Any = 0, resolution: Any = 0, delay: Any = 0, cutoff: Any = None, seed: Any = 0) -> Any:
    """`x` as it is measured: late, then `noisy`, then `quantize`d, and then through `low_pass`."""
    x = x if _is_zero(delay) else _delayed(x, delay, latched(x))
    x = x if _is_zero(noise) else noisy(x, noise, seed)
    x = x if _is_zero(resolution) else quantize(x, resolution)
    return x if cutoff is None else low_pass(x, cutoff)


@_elementwise
def noisy(x: Any, deviation: Any, seed: Any = 0) -> Any:
    """`x` plus white Gaussian noise, drawn at each tick. Each signal and each seed has a sequence of its own."""
    return block("noisy", x + _checked("noise", deviation, zero=True) * Expr("gaussian", formula(x), formula(seed)))


@_elementwise
def quantize(x: Any, resolution: Any) -> Any:
    """Quantisation: the nearest multiple of `resolution`, or `x` itself if that is 0."""
    step = _checked("resolution", resolution, zero=True)
    return s.where(step > 0, np.floor(x / step + 0.5) * step, x)


@_elementwise
def low_pass(x: Any, cutoff: Any) -> Any:
    """A first-order low-pass filter with its corner at `cutoff` [Hz]. It starts at the first value."""
    last = memory()
    new = otherwise(x + (last - x) * np.exp(-2 * math.pi * _checked("cutoff", cutoff) * ELAPSED), x)
    return block("low_pass", new, (last, new))


@_elementwise
def derivative(x: Any) -> Any:
    """The backward difference over one tick, as a velocity is estimated from an encoder. It starts at 0."""
    last = memory()
    return block("derivative", s.where(last == last, (x - last) / ELAPSED, 0.0), (last, x))


@_elementwise
def integral(x: Any, limit: Any = math.inf) -> Any:
    """The running integral, clamped to ±`limit` against windup."""
    return accumulated(x, _checked("limit", limit, zero=True))


@_elementwise
def dc_motor(
    effort: Any, stall_torque: Any, no_load_speed: Any, limit: Any = math.inf, *, velocity: Any = velocity
) -> Any:
    """The effort that a DC motor can give. Its torque–speed curve is a line from the stall torque to the no-load speed.

    `limit` is the torque at the current limit. Put it outside any `sample`: back-EMF does not wait for the controller.
    """
    stall, most = _checked("stall_torque", stall_torque), _checked("limit", limit)
    lost = stall * velocity / _checked("no_load_speed", no_load_speed)
    return block("dc_motor", np.clip(np.minimum(np.maximum(effort, -stall - lost), stall - lost), -most, most))


@_elementwise
def backlash(x: Any, gap: Any) -> Any:
    """Backlash in a position: the result stays put until `x` has taken up the play, which is `gap` in all."""
    last, half = memory(), _checked("gap", gap, zero=True) / 2
    new = np.clip(otherwise(last, x), x - half, x + half)
    return block("backlash", new, (last, new))


@_elementwise
def gearbox(effort: Any, *, backlash: Any, inertia: Any, stiffness: Any, damping: Any = 0) -> Any:
    """Backlash in an effort: a rotor of its own that drives the input's joint through a gap and a spring.

    All is measured at the joint. `inertia` is the rotor's reflected inertia, in place of the joint's armature. The
    spring is explicit: dt²·stiffness + 2·dt·damping must be under twice the lesser of that and the link's inertia.
    `effort` may be a function of the rotor's position and velocity, for an encoder on the motor's side.
    """
    half, rotor = _checked("backlash", backlash, zero=True) / 2, _checked("inertia", inertia)
    k, d = _checked("stiffness", stiffness), _checked("damping", damping, zero=True)
    stored = memory(), memory()
    angle, speed = block("rotor", otherwise(stored[0], position)), block("rotor", otherwise(stored[1], velocity))
    driven = speed + STEP * (effort(angle, speed) if callable(effort) else effort) / rotor
    twist = angle - position
    strain = twist - np.clip(twist, -half, half)
    force = k * strain + d * (speed - velocity)
    passed = s.where((force * strain > 0) | (half == 0), force, 0.0)  # teeth push, and never pull
    new = driven - STEP * passed / rotor
    return block("gearbox", passed, (stored[0], angle + STEP * new), (stored[1], new))


@_elementwise
def stribeck(static: Any, sliding: Any, speed: Any = 0.01, *, velocity: Any = velocity) -> Any:
    """Stiction, for the input ``joint_friction``: `static` at rest, which falls to `sliding` past about `speed`."""
    rest, moving = _checked("static", static, zero=True), _checked("sliding", sliding, zero=True)
    return moving + (rest - moving) * np.exp(-np.square(velocity / _checked("speed", speed)))
