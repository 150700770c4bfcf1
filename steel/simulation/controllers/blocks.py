"""Blocks: formulas that remember something from one tick of their clock to the next."""

import itertools
import math
from typing import Any

import numpy as np

from steel.simulation.expression import Expr, apply, formula

_tokens = itertools.count()

ELAPSED = Expr("elapsed")  # since the last tick
STEP = Expr("step")  # the simulation's dt


def memory() -> Any:
    """What a block stored at its last tick: NaN before the first."""
    return Expr("memory", data=(next(_tokens),))


def otherwise(stored: Expr, initial: Any) -> Any:
    return apply("where", stored == stored, stored, initial)


def block(name: str, value: Any, *updates: tuple[Expr, Any]) -> Expr:
    """`value`, after which each memory takes its update."""
    tokens = tuple(stored.data[0] for stored, _ in updates)
    return Expr("block", formula(value), *(formula(new) for _, new in updates), data=(name, tokens))


def accumulated(x: Any, limit: Any = math.inf) -> Expr:
    """By the trapezium rule."""
    total, last = memory(), memory()
    new = np.clip(otherwise(total + ELAPSED * (x + last) / 2, 0.0), -limit, limit)
    return block("integral", new, (total, new), (last, x))


def latched(x: Any) -> Expr:
    first = memory()
    value = otherwise(first, x)
    return block("first", value, (first, value))
