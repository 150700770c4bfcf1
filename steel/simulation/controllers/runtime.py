"""The host's share of running a tape: its constants, the room for its delay lines, and its Python functions.

publish/js/controllers.js does the first two in a page.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from steel.simulation.buffers import Buffers
from steel.simulation.controllers.tape import Call, Tape
from steel.simulation.evaluate import evaluate_batch
from steel.solver.validate import warn

MAX_HISTORY = 1 << 28  # numbers, in all delay lines together
_STATE = ("joint_q", "joint_qd", "body_q", "body_qd")
LEAVES = ("controllers.registers", "controllers.history")


@dataclass(frozen=True, eq=False)
class State:
    """What a Python controller is given: the whole model's state before a step, as `Simulation` has it.

    `memory` is the function's own. It is part of a snapshot, and each run of a sweep has another.
    """

    time: float
    joint_q: np.ndarray
    joint_qd: np.ndarray
    body_q: np.ndarray
    body_qd: np.ndarray
    memory: dict[Any, Any]


def constants(tape: Tape, values: Mapping[str, Any], copies: int) -> np.ndarray:
    """Copies × the tape's constants."""
    found: dict[int, Any] = {}
    table = np.empty((copies, len(tape.constants)))
    for i, expr in enumerate(tape.constants.values()):
        if id(expr) not in found:
            found[id(expr)] = float(expr.data[0]) if expr.op == "number" else evaluate_batch(expr.json(), values)[:, 0]
        table[:, i] = found[id(expr)]
    for users, what, demand, good in (
        (tape.lines, "A delay", "0 or more seconds", lambda x: (x >= 0) & (x < np.inf)),
        (tape.clocks, "A rate", "more than 0 Hz", lambda x: x > 0),
    ):
        numbers = table[:, np.searchsorted(list(tape.constants), [register for _, register in users]).astype(int)]
        if not good(numbers).all():
            raise ValueError(f"{what} must be {demand}, not {numbers[~good(numbers)][0]:g}.")
    return table


def _lengthened(history: np.ndarray, length: int) -> np.ndarray:
    """Lengths are powers of two, so a ring that is repeated keeps each entry at its place."""
    return np.tile(history, (1, length // history.shape[1]))


class Runtime:
    """A tape on the copies of a batch. `dt` is always copies × worlds."""

    def __init__(self, buffers: Buffers, copies: int) -> None:
        self.buffers, self.copies = buffers, copies
        self.tape: Tape | None = None
        self.memories: dict[tuple[Any, int], dict[Any, Any]] = {}
        self._steps: np.ndarray | None = None  # the dt that the delay lines were last sized for

    def _registers(self) -> np.ndarray:
        return self.buffers.read("controllers.registers").reshape(self.copies, -1)

    def load(self, tape: Tape | None, values: Mapping[str, Any]) -> None:
        """A law that has the form of the one that it replaces takes over its memory."""
        if tape is None:
            if self.tape is not None:
                self.buffers.put({"controllers.instructions": None})
            self.tape = None
            return
        numbers = constants(tape, values, self.copies)
        if tape is not self.tape:
            self._replace(tape)
        self.buffers.edit("controllers.registers").reshape(self.copies, -1)[:, list(tape.constants)] = numbers
        self._steps = None

    def _replace(self, tape: Tape) -> None:
        old, registers = self.tape, np.tile(tape.initial(), (self.copies, 1))
        was = self.history() if old else np.zeros((0, 1), np.float32)
        history = np.zeros((self.copies, len(tape.lines), was.shape[1]), np.float32)
        for key in tape.laws.keys() & (old.laws.keys() if old else ()):
            new, kept = tape.memory_of(key), old.memory_of(key)  # type: ignore[union-attr]
            if old and [kind for kind, _ in new] == [kind for kind, _ in kept]:
                for (kind, to), (_, at) in zip(new, kept, strict=True):
                    registers[:, to] = self._registers()[:, at]
                    if kind == "DELAY":
                        line = old.instructions["index"][at]
                        history[:, tape.instructions["index"][to]] = was[line :: len(old.lines)]
        self.set_arrays(tape, registers.ravel(), history.reshape(-1, was.shape[1]))

    def history(self) -> np.ndarray:
        return self.buffers.read("controllers.history")

    def set_arrays(self, tape: Tape, registers: np.ndarray, history: np.ndarray) -> None:
        tables = {"controllers.instructions": tape.instructions, "controllers.starts": tape.starts}
        self.buffers.put(tables | dict(zip(LEAVES, (registers, history), strict=True)))
        self.tape, self._steps = tape, None

    def prepare(self, dt: np.ndarray) -> None:
        """Before a launch: make room for the longest delay."""
        tape = self.tape
        if tape is None or np.array_equal(dt, self._steps):  # type: ignore[arg-type]
            return
        if tape.lines:
            worlds, delays = np.array(tape.lines).T
            steps = (self._registers()[:, delays] / dt[:, worlds]).max()
            if (steps + 3) * self.copies * len(delays) > MAX_HISTORY / 2:
                raise ValueError(
                    f"A delay of {steps:.3g} steps is too long: all together may span {MAX_HISTORY // 2:,} steps."
                )
            if (length := 1 << math.ceil(math.log2(steps + 3))) > self.history().shape[1]:
                self.buffers.put({"controllers.history": _lengthened(self.history(), length)})
        if tape.clocks:
            worlds, rates = np.array(tape.clocks).T
            if (ticks := (self._registers()[:, rates] * dt[:, worlds]).max()) > 1.001:
                warn(f"A controller's rate is {ticks:.3g} times 1/dt, and it can run only once a step: lower dt.")
        self._steps = dt.copy()

    def call(self, dt: np.ndarray, busy: np.ndarray, state: Callable[[str], np.ndarray]) -> int:
        """Call the Python functions that are due in a `busy` world. Returns a number of steps in which no more are."""
        assert self.tape is not None
        time, free = self.buffers.read("status.time").reshape(dt.shape), math.inf
        dt = dt.astype(np.float32).astype(float)  # as the kernel has it
        for call in self.tape.calls.values():
            worlds, clocks = np.array(list(call.clocks)).T
            now, step, registers = time[:, worlds], dt[:, worlds], self._registers()
            rate = np.where(clocks < 0, np.inf, registers[:, self.tape.instructions["a"][clocks]])
            rate = np.minimum(rate, 1 / step)
            number = np.floor((now + 0.5 * step) * rate)
            due = ((clocks < 0) | (number != registers[:, clocks - 1])) & busy[:, worlds]
            for copy in np.flatnonzero(due.any(axis=1)):
                self._call(call, int(copy), float(now[copy][due[copy]].max()), state)
            free = min(free, (((number + 1) / rate - now) / step - 0.501).min())
        return max(math.ceil(free), 1)

    def _call(self, call: Call, copy: int, time: float, state: Callable[[str], np.ndarray]) -> None:
        assert self.tape is not None
        arrays = {name: np.split(state(name), self.copies)[copy].copy() for name in _STATE}
        keywords = {name: float(self._registers()[copy, at]) for name, at in call.keywords.items()}
        memory = self.memories.setdefault((call.function, copy), {})
        result = np.asarray(call.function(State(time, memory=memory, **arrays), **keywords), float)
        name, count = getattr(call.function, "__name__", "A Python controller"), len(call.results)
        if result.ndim and result.size != count:
            raise ValueError(
                f"{name} must return a number for each of the {count} entries that it sets, not {result.size}."
            )
        if not np.isfinite(result).all() and all(np.isfinite(array).all() for array in arrays.values()):
            raise ValueError(f"{name} returned {result[~np.isfinite(result)].flat[0]} at {time:g} s.")
        places = [call.results[key] for key in self.tape.laws if key in call.results]
        self.buffers.edit("controllers.registers").reshape(self.copies, -1)[copy, places] = result.ravel()
