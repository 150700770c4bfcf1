"""Compiling formulas of the state to a tape: for each world, a list of instructions that the kernel runs in order.

Whatever does not depend on the state stays with the host. A formula of parameters becomes a constant, and one of time
an input, so that neither a slider nor a sweep compiles anything.
"""

import zlib
from collections.abc import Generator, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from steel.simulation.channels import CHANNELS
from steel.simulation.compiled import CompiledModel
from steel.simulation.controllers.interpreter import Instruction
from steel.simulation.controllers.lowering import LOWERED
from steel.simulation.controllers.operations import Op
from steel.simulation.controllers.places import Places
from steel.simulation.evaluate import evaluate
from steel.simulation.expression import FUNCTIONS, Expr, formula
from steel.solver.arrays import members, record_type

Key = tuple[str, int]  # an input and one of its entries

_READS = {
    "joint_q": Op.JOINT_Q,
    "joint_qd": Op.JOINT_QD,
    "body_q": Op.BODY_Q,
    "body_qd": Op.BODY_QD,
    "joint_torque": Op.TORQUE,
    "contact_force": Op.CONTACT_FORCE,
    "energy": Op.ENERGY,
    "gravity": Op.GRAVITY,
    "joint_target_q": Op.TARGET,
}
_REMEMBERS = (Op.MEMORY, Op.TORQUE, Op.CONTACT_FORCE, Op.DELAY, Op.COPY, Op.PROBE)
_OWN = -1  # stands among a formula's free memories for the entry that it sets


class Call(NamedTuple):
    """A Python function, the registers of its keyword arguments and of its results, and the clocks that call it."""

    function: Any
    keywords: dict[str, int]
    results: dict[Key | None, int]
    clocks: set[tuple[int, int]]  # with their worlds


class Tape:
    """The controllers of one copy of a model.

    Args:
        laws: A formula for each entry of an input.
        watched: Formulas to record in `Trajectory.commands`, from its last column back.

    Attributes:
        constants: The formula of parameters for each register that has one.
        sampled: The world and the formula of time for each register that has one.
        lines: The world of each delay line, and the register of its delay.
        clocks: The world of each clock, and the register of its rate.
    """

    def __init__(self, compiled: CompiledModel, laws: Mapping[Key, Expr], watched: Sequence[Expr] = ()) -> None:
        self.laws, self.probe_count = laws, len(watched) + len(laws)
        self.constants: dict[int, Expr] = {}
        self.sampled: dict[int, tuple[int, Expr]] = {}
        self.lines: list[tuple[int, int]] = []
        self.clocks: list[tuple[int, int]] = []
        self.calls: dict[int, Call] = {}
        self.rows: list[list[int]] = []
        self.operands: list[Sequence[int]] = []
        self.names: dict[int, str] = {}
        self.ends: dict[Key, int] = {}
        self.starts = np.array(_Compiler(self, Places(compiled)).compile(watched), np.int32)
        table = np.array(self.rows, np.int32).reshape(-1, len(members(Instruction)))
        table[table[:, 0] == Op.DELAY, 6] = len(self.lines)
        self.instructions = table.view(record_type(Instruction)).ravel()

    def initial(self) -> np.ndarray:
        """The registers before the first step, but for the constants."""
        return np.where(np.isin(self.instructions["op"], (Op.MEMORY, Op.PROBE)), np.nan, 0.0)

    def memory_of(self, key: Key) -> list[tuple[str, int]]:
        """What one law carries from step to step: kinds and registers, in an order that only its form decides."""
        seen, waiting = {}, [self.ends[key]]
        while waiting:
            if (register := waiting.pop()) not in seen:
                seen[register] = self.rows[register][0]
                waiting.extend(self.operands[register])
        return [
            (self.names.get(at, Op(op).name), at) for at, op in seen.items() if op in _REMEMBERS or at in self.names
        ]


class _Compiler:
    def __init__(self, tape: Tape, places: Places) -> None:
        self.tape, self.places = tape, places
        self.world = 0
        self.bound: dict[int, Any] = {}  # each memory's register, and the key in hand
        self.done: dict[Any, int] = {}
        self.first: dict[int, int] = {}  # the first register of each formula
        self.facts: dict[int, tuple[Expr, bool, bool, frozenset[int]]] = {}
        self.lowered: dict[int, Expr] = {}

    def compile(self, watched: Sequence[Expr]) -> list[int]:
        tape, worlds = self.tape, range(self.places.compiled.world_count)
        laws: list[list[tuple[int, Key]]] = [[] for _ in worlds]
        for probe, key in enumerate(sorted(tape.laws)):
            laws[self.places.world(*key)].append((probe, key))
        homes = [self._home(expr) for expr in watched]
        starts = [0]
        for self.world in worlds:
            self.done.clear()
            for probe, key in laws[self.world]:
                self.bound[_OWN], (name, entry) = key, key
                value = self._register(tape.laws[key])
                kind = list(CHANNELS).index(name)
                self._emit(Op.WRITE, -1, [value], entry, self.places.size(name), kind)
                tape.ends[key] = self._emit(Op.PROBE, -1, [value], probe, tape.probe_count)
            self.bound[_OWN] = None
            for probe in (i for i, home in enumerate(homes) if home == self.world):
                value = (
                    self.first[id(watched[probe])]
                    if id(watched[probe]) in self.first
                    else self._register(watched[probe])
                )
                self._emit(Op.PROBE, -1, [value], tape.probe_count - 1 - probe, tape.probe_count)
            starts.append(len(tape.rows))
        return starts

    def _home(self, expr: Expr) -> int:
        """The world of the first law that a formula is part of, or else that of what it reads."""
        holders = {id(law): key for key, law in reversed(list(self.tape.laws.items()))}
        homes = [
            self.places.world(*key) for key in holders.values() if any(n is expr for n in self.tape.laws[key].nodes())
        ]
        reads = (self._reading(node) for node in expr.nodes() if node.op == "output" and node.data[0] != "t")
        return min(homes or [self.places.world(*read) for read in reads], default=0)

    def _emit(
        self, op: Op, clock: int, operands: Sequence[int] = (), index: int = 0, stride: int = 0, kind: int = 0
    ) -> int:
        self.tape.rows.append([op, clock, *[*operands, 0, 0, 0][:3], index, stride, kind])
        self.tape.operands.append(operands)
        return len(self.tape.rows) - 1

    def _memories(self, count: int) -> list[int]:
        return [self._emit(Op.MEMORY, -1) for _ in range(count)]

    def _study(self, expr: Expr) -> tuple[Expr, bool, bool, frozenset[int]]:
        """A formula, whether it depends on the state, whether on time, and which memories are free in it."""
        for node in () if id(expr) in self.facts else expr.nodes():
            parts = [self.facts[id(arg)] for arg in node.args]
            free = frozenset().union(*(part[3] for part in parts))
            if node.op == "memory":
                free = frozenset(node.data)
            elif node.op == "block":
                free -= set(node.data[1])
            elif node.op in ("own", "original", "call") or (node.op == "gaussian" and not node.args[0].is_feedback()):
                free |= {_OWN}
            live = node.is_of_state() or any(part[1] for part in parts)
            self.facts[id(node)] = node, live, node.op == "output" or any(part[2] for part in parts), free
        return self.facts[id(expr)]

    def _register(self, expr: Expr) -> int:
        """`_visit` with a stack of its own, because a long sum is deeper than Python's."""
        stack, value = [self._visit(expr, -1)], None
        while stack:
            try:
                stack.append(self._visit(*stack[-1].send(value)))  # type: ignore[arg-type]
                value = None
            except StopIteration as result:
                stack.pop()
                value = result.value
        return int(value)  # type: ignore[arg-type]

    def _visit(self, node: Expr, clock: int) -> Generator[tuple[Expr, int], int, int]:
        _, live, timed, free = self._study(node)
        clock = -1 if node.op in ("sample", "delay") or not live else clock
        key = (id(node), clock, *(self.bound.get(token) for token in sorted(free)))
        if key not in self.done:
            self.done[key] = (yield from self._instructions(node, clock)) if live else self._from_host(node, timed)
            self.first.setdefault(id(node), self.done[key])
        return self.done[key]

    def _from_host(self, node: Expr, timed: bool) -> int:
        if _OWN in self._study(node)[3]:
            name, entry = self._key("s.original")
            compiled = self.places.compiled
            leaf = next(leaf for leaf in compiled.arrays if leaf.endswith(f".{name}"))
            node = node.replace("original", formula(compiled.arrays[leaf].flat[entry]))
        register = self._emit(Op.CONSTANT, -1)
        if timed:
            self.tape.sampled[register] = self.world, node
        else:
            self.tape.constants[register] = node
        return register

    def _key(self, what: str) -> Key:
        if self.bound[_OWN] is None:
            raise ValueError(f"{what} belongs to the input that a controller sets, and this formula is part of none.")
        return self.bound[_OWN]

    def _parameters(self, what: str, exprs: Iterable[Expr]) -> None:
        if any(any(self._study(expr)[1:3]) for expr in exprs):
            raise ValueError(f"{what} must be a number or a formula of parameters: it cannot change as the run goes.")

    def _reading(self, node: Expr) -> tuple[str, int]:
        if node.op == "own":
            name, kind = node.data
            return name, self.places.own(*self._key("The position of a controller's own joint"))[kind]
        if node.op == "total":
            if self.places.compiled.world_count > 1:
                raise ValueError("A controller cannot read the energy of all worlds: use s.world_energy.")
            return "energy", 0
        if node.data[0] not in _READS:
            raise ValueError(
                f"A controller cannot read {node.data[0]}. Of the forces, it has s.contact_force and s.torque."
            )
        if node.args[0].uses("slider") or node.args[0].uses("choice") or node.args[0].outputs():
            raise ValueError(f"A controller reads a fixed entry of {node.data[0]}: its index must be a number.")
        return node.data[0], self.places.entry(node.data[0], evaluate(node.args[0], {}))

    def _read(self, node: Expr, clock: int) -> int:
        name, entry = self._reading(node)
        if name not in ("energy", "joint_target_q"):
            return self._emit(_READS[name], clock, (), self.places.local(name, entry, self.world))
        if self.places.world(name, entry) != self.world:
            raise ValueError(f"A controller of world {self.world} cannot read {name} of another world.")
        if (name, entry) in self.tape.laws and self.bound[_OWN] == (name, entry):
            raise ValueError("A controller cannot read the target that it sets itself.")
        return self._emit(_READS[name], clock, (), entry, self.places.compiled.counts["coord"] * (name != "energy"))

    def _instructions(self, node: Expr, clock: int) -> Generator[tuple[Expr, int], int, int]:
        tape, op, args = self.tape, node.op, node.args
        if op in ("output", "own", "total"):
            return self._read(node, clock)
        if op in LOWERED:
            if id(node) not in self.lowered:
                self.lowered[id(node)] = LOWERED[op](*args)
            return (yield self.lowered[id(node)], clock)
        if op == "memory":
            return self.bound[node.data[0]]
        if op in ("elapsed", "step"):
            return clock if op == "elapsed" and clock >= 0 else self._emit(Op.STEP, -1)
        if op == "sample":
            self._parameters("A rate", args[1:])
            tape.clocks.append((self.world, rate := (yield args[1], -1)))
            own = self._emit(Op.CLOCK, -1, [rate, *self._memories(2)])
            return self._emit(Op.COPY, own, [(yield args[0], own), own])
        if op == "gaussian":
            reads = [
                self._reading(n)
                for n in args[0].nodes()
                if n.op != "output" or n.data[0] != "t"
                if n.op in ("output", "own", "total")
            ]
            stream = zlib.crc32(repr(reads or self._key("Noise on no sensor")).encode()) >> 1
            return self._emit(
                Op.GAUSSIAN, clock, [(yield args[1], clock), max(clock - 1, 0)][: 1 + (clock >= 0)], stream
            )
        if op == "block":
            self.bound |= zip(node.data[1], memories := self._memories(len(node.data[1])), strict=True)
        elif op not in (*FUNCTIONS, "where", "delay", "call"):
            raise ValueError(
                f"A controller cannot use {op!r}, which needs the whole run. It has s.integral and s.first."
            )
        operands = []
        for arg in args:
            operands.append((yield arg, clock))
        if op == "block":
            result = self._emit(Op.COPY, clock, [*operands, *memories])
            tape.names[result] = node.data[0]
            for stored, new in zip(memories, operands[1:], strict=True):
                self._emit(Op.STORE, clock, [new, stored])
            return result
        if op == "delay":
            self._parameters("A delay", args[1:2])
            tape.lines.append((self.world, operands[1]))
            return self._emit(Op.DELAY, -1, [*operands, *self._memories(2)], len(tape.lines) - 1)
        if op == "call":
            self._parameters("An argument of a Python controller", args)
            keywords = dict(zip(node.data[1], operands, strict=True))
            call = tape.calls.setdefault(node.data[0], Call(node.source, keywords, {}, set()))
            call.clocks.add((self.world, clock))
            key = self._key("A Python controller")
            if key not in call.results:
                call.results[key] = self._emit(Op.CONSTANT, -1)
            return call.results[key]
        return self._emit(Op[op.upper()], clock, operands)
