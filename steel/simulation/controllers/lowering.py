"""The functions of a formula that the tape has no instruction for, in terms of those that it has."""

import math
from collections.abc import Callable

import numpy as np

from steel.simulation.controllers.blocks import accumulated, latched
from steel.simulation.expression import Expr, apply


def _holds(x: Expr) -> Expr:
    return apply("where", x, 1.0, 0.0)


def _sign(x: Expr) -> Expr:
    return apply("where", x == x, (x > 0) - (x < 0), x)


LOWERED: dict[str, Callable[..., Expr]] = {
    "negative": lambda x: -1.0 * x,
    "remainder": lambda x, y: x - y * np.floor(x / y),
    "sign": _sign,
    "ceil": lambda x: -np.floor(-x),
    "square": lambda x: x * x,
    "cbrt": lambda x: _sign(x) * abs(x) ** (1 / 3),
    "log10": lambda x: np.log(x) / math.log(10),
    "hypot": lambda x, y: np.sqrt(x * x + y * y),
    "degrees": lambda x: x * (180 / math.pi),
    "radians": lambda x: x * (math.pi / 180),
    "tan": lambda x: np.sin(x) / np.cos(x),
    "arcsin": lambda x: np.arctan2(x, np.sqrt(1 - x * x)),
    "arccos": lambda x: np.arctan2(np.sqrt(1 - x * x), x),
    "arctan": lambda x: np.arctan2(x, 1.0),
    "sinh": lambda x: np.tanh(x) * np.cosh(x),
    "cosh": lambda x: (np.exp(x) + np.exp(-x)) / 2,
    "greater": lambda x, y: y < x,
    "greater_equal": lambda x, y: y <= x,
    "not_equal": lambda x, y: 1 - (x == y),
    "logical_and": lambda x, y: _holds(x) * _holds(y),
    "logical_or": lambda x, y: apply("where", x, 1.0, _holds(y)),
    "logical_not": lambda x: x == 0,
    "isnan": lambda x: x != x,
    "isfinite": lambda x: abs(x) < math.inf,
    "integral": accumulated,
    "first": latched,
}
