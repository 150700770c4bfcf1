"""What an experiment can measure. Import it as ``from steel import signals as s``.

A signal is a formula with a value in each frame. Combine signals, parameters and numbers with arithmetic and NumPy's
functions, and reduce them to one number with `max`, `period`, `settling_time` and the like. A reduction that has no
answer (the joint never settles) gives NaN. An index may be negative, or a `steel.Choice`; an axis is "x", "y" or "z".
"""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from steel.simulation.expression import Expr, apply, formula

__all__ = [
    *("t", "energy", "diverged", "diverged_at", "original"),
    *("q", "qd", "torque", "position", "velocity", "spin", "tilt", "contact_force", "world_energy", "python", "where"),
    *("joint_force", "joint_moment", "broken", "shape_force", "touch", "awake"),
    *("first", "last", "at", "max", "min", "mean", "integral", "period", "time_to", "settling_time"),
]

Value = Expr | float
_python_names = (f"python_{i}" for i in itertools.count())


def _output(name: str, index: Value) -> Expr:
    return Expr("output", formula(index), data=(name,))


def _axis(axis: str) -> int:
    if axis not in ("x", "y", "z"):
        raise ValueError(f'An axis is "x", "y" or "z", not {axis!r}.')
    return "xyz".index(axis)


def _rotated(u: Sequence[Expr], w: Expr, vector: Sequence[Value], i: int) -> Expr:
    """A component of a vector that the quaternion (u, w) has turned."""
    turned = [u[k - 2] * vector[k - 1] - u[k - 1] * vector[k - 2] + w * vector[k] for k in range(3)]
    return vector[i] + 2 * (u[i - 2] * turned[i - 1] - u[i - 1] * turned[i - 2])


t = _output("t", 0)
"""Time, s."""
energy = Expr("total", data=("energy",))
"""Kinetic energy (armature included) plus that of gravity and of passive springs, summed over worlds, J."""
diverged_at = Expr("earliest", data=("diverged_at",))
"""When the first world diverged, s, or NaN."""
diverged = apply("isfinite", diverged_at)
"""1 if any world diverged, or else 0."""
original = Expr("original")
"""In ``sets``, the value that the scene itself gave each entry, as in ``{"joint_target_ke": gain * s.original}``."""


def q(coordinate: Value = 0) -> Expr:
    """An entry of ``joint_q``, rad or m."""
    return _output("joint_q", coordinate)


def qd(dof: Value = 0) -> Expr:
    """An entry of ``joint_qd``, rad/s or m/s."""
    return _output("joint_qd", dof)


def torque(dof: Value = 0) -> Expr:
    """The torque or force that a DOF's drive applied, N·m or N."""
    return _output("joint_torque", dof)


def position(body: Value, axis: str, point: Sequence[Value] | None = None) -> Expr:
    """A world coordinate of a body's origin, or of a `point` given in the body's frame, m."""
    i = _axis(axis)
    origin = _output("body_q", 7 * body + i)
    if point is None:
        return origin
    *u, w = (_output("body_q", 7 * body + 3 + k) for k in range(4))
    return origin + _rotated(u, w, point, i)


def velocity(body: Value, axis: str) -> Expr:
    """A world component of the velocity of a body's centre of mass, m/s."""
    return _output("body_qd", 6 * body + _axis(axis))


def spin(body: Value, axis: str) -> Expr:
    """A world component of a body's angular velocity, rad/s."""
    return _output("body_qd", 6 * body + 3 + _axis(axis))


def tilt(body: Value) -> Expr:
    """The angle between a body's z axis and the world's, rad."""
    x, y, z, w = (_output("body_q", 7 * body + 3 + k) for k in range(4))
    return 2 * apply("arctan2", apply("hypot", x, y), apply("hypot", z, w))


def contact_force(body: Value, axis: str) -> Expr:
    """A world component of the net contact force on a body, N."""
    return _output("contact_force", 3 * body + _axis(axis))


def _component(first: Value, axis: str, frame: Value | None) -> Expr:
    """Of the vector that starts at an entry of the joints' reactions, in the world's axes or in a body's."""
    i, v = _axis(axis), [_output("joint_reaction", first + k) for k in range(3)]
    if frame is None:
        return v[i]
    *u, w = (_output("body_q", 7 * frame + 3 + k) for k in range(4))
    return _rotated(u, -w, v, i)


def joint_force(joint: Value, axis: str, frame: Value | None = None) -> Expr:
    """A component of the force that a joint's parent applies to its child, N: in world axes, or the body `frame`'s."""
    return _component(6 * joint, axis, frame)


def joint_moment(joint: Value, axis: str, frame: Value | None = None) -> Expr:
    """The same of its torque about the joint, N·m. With `joint_force`, it is a force-torque sensor's reading."""
    return _component(6 * joint + 3, axis, frame)


def broken(joint: Value) -> Expr:
    """1 once a joint has broken under load, or else 0."""
    return _output("joint_broken", joint)


def shape_force(shape: Value, axis: str) -> Expr:
    """A world component of the net contact force on one shape of a moving body, N."""
    return _output("shape_force", 4 * shape + _axis(axis))


def touch(shape: Value) -> Expr:
    """The sum of the normal forces on one shape of a moving body, as a touch sensor reads it, N."""
    return _output("shape_force", 4 * shape + 3)


def awake(body: Value) -> Expr:
    """0 while a body sleeps, or else 1."""
    return _output("body_awake", body)


def world_energy(world: Value) -> Expr:
    """The `energy` of one world, J."""
    return _output("energy", world)


def python(function: Callable[[Any], Any]) -> Expr:
    """What `function` makes of a trajectory: a number, or one a frame. A published page then has only its replay."""
    return Expr("python", data=(next(_python_names),), source=function)


def where(condition: Value, then: Value, otherwise: Value = math.nan) -> Expr:
    """`then` where the condition holds. The default leaves a gap, which plots, `max`, `min` and `mean` pass over."""
    return apply("where", condition, then, otherwise)


def first(x: Value) -> Expr:
    """The value in the first frame."""
    return apply("first", x)


def last(x: Value) -> Expr:
    """The value in the last frame."""
    return apply("last", x)


def at(x: Value, time: Value) -> Expr:
    """The value at a time, interpolated between frames."""
    return apply("at", x, time)


def _window(x: Value, start: Value, end: Value) -> Expr:
    slack = 1e-6  # t is float32, and a frame on the window's edge counts
    return where((t >= start * (1 - slack)) & (t <= end * (1 + slack)), x)


def max(x: Value, start: Value = 0.0, end: Value = math.inf) -> Expr:
    """The greatest value between two times, up to a divergence."""
    return apply("max", _window(x, start, end))


def min(x: Value, start: Value = 0.0, end: Value = math.inf) -> Expr:
    """The least value between two times, up to a divergence."""
    return apply("min", _window(x, start, end))


def mean(x: Value, start: Value = 0.0, end: Value = math.inf) -> Expr:
    """The mean of the frames between two times, up to a divergence."""
    return apply("mean", _window(x, start, end))


def integral(x: Value) -> Expr:
    """The running integral over time, by the trapezium rule: a signal."""
    return apply("integral", x)


def period(x: Value, about: Value = 0.0) -> Expr:
    """Twice the mean time between crossings of the level `about`, s."""
    return apply("period", x - about)


def time_to(x: Value, level: Value) -> Expr:
    """When the signal first reaches a level, from whichever side it starts on, s."""
    return apply("rise", (x - level) * np.sign(first(level - x)))


def settling_time(x: Value, within: Value, target: Value = 0.0, hold: Value = 0.0) -> Expr:
    """When the signal comes `within` a distance of `target` to stay, s. Of a speed, this is the stopping time.

    It must stay for at least `hold` seconds, so that a swing which passes the target as the run ends does not count.
    """
    time = apply("settled", abs(x - target) - within)
    return where(time + hold <= last(t), time)
