"""Formulas kept as data, so that NumPy and a web page can both evaluate what a chapter writes once."""

from __future__ import annotations

import math
import numbers
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

# The NumPy functions that a formula may use. view/js/evaluate.js has the same list.
FUNCTIONS = frozenset(
    {"add", "subtract", "multiply", "divide", "power", "remainder", "negative", "absolute", "sign", "floor", "ceil"}
    | {"sqrt", "square", "cbrt", "exp", "log", "log10", "hypot", "minimum", "maximum", "degrees", "radians"}
    | {"sin", "cos", "tan", "arcsin", "arccos", "arctan", "arctan2", "sinh", "cosh", "tanh"}
    | {"less", "less_equal", "greater", "greater_equal", "equal", "not_equal"}
    | {"logical_and", "logical_or", "logical_not", "isnan", "isfinite"}
)
# The operations that turn a signal into one number.
_REDUCTIONS = frozenset({"first", "last", "max", "min", "mean", "at", "rise", "period", "settled"})
# The operations that only a controller can evaluate, as it runs (`controllers/tape.py`).
CONTROL = frozenset({"own", "block", "memory", "elapsed", "step", "sample", "delay", "gaussian", "call"})
_SYNONYMS = {"rad2deg": "degrees", "deg2rad": "radians", "fabs": "absolute"}


def _operator(name: str, *, swapped: bool = False) -> Callable[..., Any]:
    def method(*operands: Any) -> Any:
        return apply(name, *(operands[::-1] if swapped else operands))

    return method


class Expr:
    """A formula of parameters and signals, built with arithmetic, comparisons, ``& | ~`` and NumPy's functions.

    ``op`` names the operation, ``args`` are its operands and ``data`` its literal settings. ``source`` is the Python
    object behind a leaf (a parameter, a function), which stays behind when the formula becomes JSON.
    """

    def __init__(self, op: str, *args: Expr, data: tuple[Any, ...] = (), source: Any = None) -> None:
        self.op, self.args, self.data, self.source = op, args, data, source

    __add__, __radd__ = _operator("add"), _operator("add", swapped=True)
    __sub__, __rsub__ = _operator("subtract"), _operator("subtract", swapped=True)
    __mul__, __rmul__ = _operator("multiply"), _operator("multiply", swapped=True)
    __truediv__, __rtruediv__ = _operator("divide"), _operator("divide", swapped=True)
    __pow__, __rpow__ = _operator("power"), _operator("power", swapped=True)
    __mod__, __rmod__ = _operator("remainder"), _operator("remainder", swapped=True)
    __and__ = __rand__ = _operator("logical_and")
    __or__ = __ror__ = _operator("logical_or")
    __neg__, __abs__, __invert__ = _operator("negative"), _operator("absolute"), _operator("logical_not")
    __lt__, __le__ = _operator("less"), _operator("less_equal")
    __gt__, __ge__ = _operator("greater"), _operator("greater_equal")
    __eq__, __ne__ = _operator("equal"), _operator("not_equal")
    __hash__ = object.__hash__

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **keywords: Any) -> Any:
        name = _SYNONYMS.get(ufunc.__name__, ufunc.__name__)
        if method != "__call__" or keywords or name not in FUNCTIONS:
            raise TypeError(f"A formula cannot use np.{ufunc.__name__} here. It has: {', '.join(sorted(FUNCTIONS))}.")
        return apply(name, *operands)

    def __array_function__(self, function: Any, types: Any, args: Any, keywords: Any) -> Any:
        if function is np.where and len(args) == 3:
            return apply("where", *args)
        if function is np.clip and len(args) == 3:
            return apply("minimum", apply("maximum", args[0], args[1]), args[2])
        raise TypeError(f"A formula cannot use np.{function.__name__}; reductions over time are in steel.signals.")

    def __bool__(self) -> bool:
        raise TypeError("A formula is not true or false until it runs: use np.where, np.minimum, & and | on it.")

    def __float__(self) -> float:
        raise TypeError("A formula is not a number until it runs: use NumPy's functions on it, not those of math.")

    def __repr__(self) -> str:
        return f"<formula: {self.op} of {len(self.nodes()) - 1} terms>"

    def nodes(self) -> list[Expr]:
        """Every distinct part of the formula, operands first and itself last."""
        order: dict[int, Expr] = {}
        stack = [self]
        while stack:
            waiting = [arg for arg in stack[-1].args if id(arg) not in order]
            if waiting:
                stack.extend(reversed(waiting))
            else:
                node = stack.pop()
                order.setdefault(id(node), node)
        return list(order.values())

    def json(self) -> list[list[Any]]:
        """The formula as steps ``[op, [earlier steps], *data]``. The last gives its value; shared parts stand once."""
        nodes = self.nodes()
        place = {id(node): i for i, node in enumerate(nodes)}
        return [[node.op, [place[id(arg)] for arg in node.args], *node.data] for node in nodes]

    def uses(self, op: str) -> bool:
        return any(node.op == op for node in self.nodes())

    def is_signal(self) -> bool:
        """Whether the formula has a value in each frame. What a Python function returns is not known until it runs."""
        signals: set[int] = set()
        for node in self.nodes():
            inherits = node.op not in _REDUCTIONS and any(id(arg) in signals for arg in node.args)
            if inherits or node.op in ("output", "total", "series", "integral", *CONTROL):
                signals.add(id(node))
        return id(self) in signals

    def is_of_state(self) -> bool:
        """Whether the last operation itself reads the run, other than its time."""
        return self.op in ("total", "earliest", "python", *CONTROL) or (self.op == "output" and self.data[0] != "t")

    def is_feedback(self) -> bool:
        """Whether, as an input, the formula is a controller."""
        return any(node.is_of_state() for node in self.nodes())

    def outputs(self) -> set[str]:
        """The names of the run's arrays that the formula reads."""
        return {node.data[0] for node in self.nodes() if node.op in ("output", "total", "earliest", "python")}

    def replace(self, op: str, value: Expr) -> Expr:
        """The formula with `value` in the place of every leaf of the kind `op`."""
        return self.rewritten(lambda node: value if node.op == op else None)

    def rewritten(self, rule: Callable[[Expr], Expr | None]) -> Expr:
        """The formula with what `rule` gives, where that is not None, in the place of each part."""
        new: dict[int, Expr] = {}
        for node in self.nodes():
            found, args = rule(node), [new[id(arg)] for arg in node.args]
            if found is None and any(map(operator.is_not, args, node.args)):
                found = Expr(node.op, *args, data=node.data, source=node.source)
            new[id(node)] = node if found is None else found
        return new[id(self)]


def formula(value: Any) -> Expr:
    """A number or a formula, as a formula."""
    if isinstance(value, Expr):
        return value.as_number() if hasattr(value, "as_number") else value
    if isinstance(value, np.ndarray) and value.ndim == 0:
        return formula(value.item())
    if not isinstance(value, numbers.Real | np.bool_):
        raise TypeError(f"Expected a number or a formula, not {value!r}.")
    number = float(value)
    if math.isfinite(number):
        return Expr("number", data=(number,))
    # JSON has no NaN or infinity. Python's float() and JavaScript's Number() both read these words.
    return Expr("number", data=("NaN" if math.isnan(number) else "Infinity" if number > 0 else "-Infinity",))


def elements(value: Any) -> np.ndarray:
    """A number, a formula, or a sequence or array of them, as an array of objects."""
    if isinstance(value, Expr):
        box = np.empty((), object)
        box[()] = value
        return box
    return np.asarray(value, dtype=object)


def apply(op: str, *operands: Any) -> Any:
    """`op` of the operands. An array among them gives an array of formulas: one for each world, say."""
    if not any(isinstance(x, list | tuple) or (isinstance(x, np.ndarray) and x.ndim) for x in operands):
        return Expr(op, *map(formula, operands))
    arrays = np.broadcast_arrays(*map(elements, operands))
    result = np.empty(arrays[0].shape, object)
    for index in np.ndindex(result.shape):
        result[index] = apply(op, *(array[index] for array in arrays))
    return result
