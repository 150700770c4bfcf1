"""`steel.Simulation`."""

import copy
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from newton import Model

from steel.simulation.batch import RECORDED, Batch, Snapshot, Write
from steel.simulation.compiled import SENSORS, CompiledModel
from steel.simulation.controllers.runtime import constants
from steel.simulation.evaluate import evaluate_batch
from steel.simulation.expression import Expr
from steel.simulation.inputs import needs_whole_run, require_friction
from steel.simulation.targets import Targets
from steel.simulation.timing import MAX_STEPS, frame_count
from steel.simulation.trajectory import Trajectory, complaints
from steel.solver.arrays import HostModel
from steel.solver.model.capacity import NEEDS_ROOM
from steel.solver.model.checks import checked_model
from steel.solver.model.omissions import MAY_BE_OMITTED, warn_ignored
from steel.solver.model.properties import PROPERTIES
from steel.solver.validate import warn


class Simulation:
    """A model and its state, which persist: step it, read and write the state, and set parameters, in any order.

    The model is read once, and is left unchanged. However a run is split into calls, it gives the same bits.

    Args:
        model: A finalized model. The simulation runs on its device. On a CPU, many worlds or one large one
            share the cores.
        dt: The step, from a nanosecond to 100 seconds.
        collide: False turns all contacts off.
        **options: Those of `SolverSteel`.
    """

    __slots__ = ("__weakref__", "_batch", "_decided", "_lent", "_said", "_targets", "_warned")

    def __init__(self, model: Model, dt: float = 1 / 240, collide: bool = True, **options: Any) -> None:
        compiled = CompiledModel(checked_model(model), dt, collide, options)
        warned = warn_ignored(compiled.model, options)
        self._begin(Batch(compiled, device=model.device), warned)

    @classmethod
    def _of(cls, batch: Batch, warned: list[str]) -> "Simulation":
        simulation = cls.__new__(cls)
        simulation._begin(batch, warned)
        return simulation

    def _begin(self, batch: Batch, warned: list[str]) -> None:
        self._batch, self._targets = batch, Targets(batch.compiled)
        self._warned, self._decided = warned, set(batch.compiled.options)
        self._lent: dict[str, np.ndarray] = {}
        self._said: list[str] = []

    def step(self, count: int = 1) -> None:
        """Advance every world by `count` steps, at most ten million, with no Python between them."""
        if not (isinstance(count, (int, np.integer)) and 0 <= count <= MAX_STEPS):
            raise ValueError(f"count must be a whole number from 0 to {MAX_STEPS:,}, not {count!r}")
        self._take_back()
        self._batch.step(int(count))
        if self._batch.buffers.device.is_cpu:  # a GPU is not waited for until something is read
            self._report()

    def rollout(
        self, seconds: float, fps: float = 30.0, inputs: Mapping[Any, Any] | None = None, sensors: bool = False
    ) -> Trajectory:
        """Step on for so long, and return round(seconds·fps) + 1 frames, of which the first is the present.

        `inputs` maps an input, as in `set`, to its values or to a row of them for each step. The last row is held.
        `sensors` adds the joints' reactions and the shapes' contact forces.
        """
        self._take_back()
        if inputs or sensors:
            frame_count(seconds, fps)
            self._take_inputs(inputs or {}, seconds, sensors)
        run = Trajectory.from_runs(self._batch.rollout(seconds, fps, RECORDED + SENSORS * sensors))
        self._report()
        return run

    def _take_inputs(self, inputs: Mapping[Any, Any], seconds: float, sensors: bool) -> None:
        tables: dict[tuple[str, int], Expr] = {}
        formulas = {}
        for key, values in inputs.items():
            if callable(values) or isinstance(values, Expr) or np.asarray(values).dtype == object:
                formulas[key] = values
            else:
                timers = self._batch.timers
                tables |= self._targets.tables(key, values, float(timers.time.max()), float(timers.dt.min()), seconds)
        self.set(formulas)
        self._make_room([], {name for name, _ in tables} | ({"sensors"} if sensors else set()))
        batch = self._batch
        batch.schedule = batch.schedule.changed(batch.compiled, tables)

    def set(self, values: Mapping[Any, Any]) -> None:
        """Change parameters and inputs, from the next step on. If one is refused, none is changed.

        The targets are those of `Variant`, as in ``{("shape_scale", 1, 0): 0.6, "iterations": 24, "joint_f": [2, 0]}``.
        The result is that of a model whose array, or a solver whose option, had the value from the start. So a shape's
        size does not change its body's mass; ``"mass"`` does. An input holds until it is set again, and may be a
        formula of ``signals.t`` or a controller (`steel.control`). A controller that replaces one of the same form
        keeps its memory. ``joint_q`` and ``joint_qd`` set the state, and the start that ``reset`` returns to.
        """
        if not isinstance(values, (dict, Mapping)):
            raise TypeError(f"set takes a dict of targets and their values, not {type(values).__name__}")
        self._take_back()
        writes: list[Write] = []
        formulas: dict[tuple[str, int], Expr | None] = {}
        for target, entries, value in self._targets.assignments(values):
            if formulas or target.name in self._batch.schedule.names:  # whatever set these entries is replaced
                formulas |= {(target.name, entry): None for entry in entries.tolist()}
            if isinstance(value, Expr):
                feedback = value.is_feedback()
                if value.uses("slider") or value.uses("choice") or (needs_whole_run(value) and not feedback):
                    raise ValueError(f"What sets {target.name} here may depend on the present time, and on no more.")
                if feedback or value.outputs():
                    formulas |= {(target.name, entry): value for entry in entries.tolist()}
                if feedback:
                    continue
                now = {"t": self._batch.timers.time[None, :1]}
                value = evaluate_batch(value.json(), {}, now)[0]
            target.check(entries, value)
            writes.append((target, entries, value))
        names = {target.name for target, _, _ in writes}
        schedule = self._batch.schedule.changed(self._batch.compiled, formulas) if formulas else None
        if schedule and schedule.tape:
            constants(schedule.tape, {}, 1)
        if schedule and "joint_friction" in schedule.names:
            require_friction(self._batch.compiled.options, self._decided | names)
        if not names.isdisjoint(NEEDS_ROOM) or (schedule and schedule.tape):
            self._make_room(writes, names | ({"controllers"} if schedule and schedule.tape else set()))
        self._batch.write(writes, checked=True)
        if schedule:
            self._batch.schedule = schedule
        self._decided |= names
        if not names.isdisjoint(MAY_BE_OMITTED):
            self._warned = warn_ignored(self._model_as_set(), self._decided, known=self._warned)

    def _model_as_set(self) -> HostModel:
        """As far as it matters to what is omitted."""
        model = copy.copy(self._batch.compiled.model)
        vars(model)["steel"] = copy.copy(model.steel)
        for name in self._decided.intersection(MAY_BE_OMITTED):
            owner = model.steel if name in PROPERTIES else model
            setattr(owner, name, self._batch.buffers.read(self._targets[name].leaf))
        return model

    def _make_room(self, writes: list[Write], names: Collection[str]) -> None:
        """Lay the model out anew for options that can add rows, with all that has been set and simulated so far."""
        old, was = self._batch, self._batch.compiled
        options, varied = dict(was.options), {*was.varied, *NEEDS_ROOM.intersection(names)}
        for target, _, values in writes:
            if target.name == "articulation_constraint_max":
                options[target.name] = int(max(values.max(initial=0), was.room.rows))
        if (options, varied) == (was.options, {*was.varied}):
            return
        compiled = CompiledModel(was.model, was.dt, was.collide, options, varied)
        new = Batch(compiled, device=old.buffers.device)
        for leaf in compiled.arrays:
            if leaf.startswith(("scene.model.", "scene.properties.", "scene.extras.", "scene.settings")):
                new.buffers.edit(leaf)[:] = old.buffers.read(leaf)
        if options.get("articulation_constraint_max") is None:
            new.buffers.edit("scene.settings")["articulation_constraint_max"] = compiled.room.rows
        new.timers = old.timers
        new.restore(old.snapshot())
        self._batch, self._targets = new, Targets(compiled)

    def snapshot(self) -> Snapshot:
        """The time, the state, the inputs, and what contacts and controllers remember. It has no parameters."""
        self._take_back()
        return self._batch.snapshot()

    def restore(self, snapshot: Snapshot) -> None:
        """Go back to a snapshot, as often as you like. With the same parameters, the same bits follow."""
        if not isinstance(snapshot, Snapshot):
            raise TypeError(f"restore takes what snapshot() returned, not {type(snapshot).__name__}")
        if snapshot.schedule.tape:
            self._make_room([], ["controllers"])
        self._batch.restore(snapshot)
        self._lent.clear()

    @property
    def time(self) -> Any:
        """The time [s], or an array with that of each world if their steps differ."""
        time = self._batch.timers.time
        return float(time[0]) if len(time) == 1 or (time == time[0]).all() else time

    @property
    def joint_q(self) -> np.ndarray:
        """The joint coordinates. Assign it, or write into it before the next step. Later steps leave it alone."""
        return self._lend("joint_q")

    @joint_q.setter
    def joint_q(self, values: Any) -> None:
        self._assign("joint_q", values)

    @property
    def joint_qd(self) -> np.ndarray:
        """The joint velocities, which can be written in the same ways."""
        return self._lend("joint_qd")

    @joint_qd.setter
    def joint_qd(self, values: Any) -> None:
        self._assign("joint_qd", values)

    @property
    def body_q(self) -> np.ndarray:
        """Body × position and xyzw quaternion. It follows from `joint_q`, and cannot be written."""
        return self._derived("body_q")

    @property
    def body_qd(self) -> np.ndarray:
        """Body × velocity of the centre of mass and angular velocity."""
        return self._derived("body_qd")

    @property
    def diverged_at(self) -> np.ndarray:
        """As in a trajectory. A world that has diverged is NaN until it is restored, or its state is assigned."""
        return self._batch.flags()["diverged_at"].copy()

    @property
    def energy_gain(self) -> np.ndarray:
        """As in a trajectory."""
        return self._batch.flags()["energy_gain"].copy()

    @property
    def overflow(self) -> np.ndarray:
        """As in a trajectory."""
        return self._batch.flags()["overflow"].copy()

    @property
    def joint_broken(self) -> np.ndarray:
        """For each joint, whether it has broken under load. A reset mends it, and so does disabling it."""
        count = self._batch.compiled.counts["joint"]
        broken = self._batch.buffers.read("scene.memory.reactions")["broken"][:count]
        return broken != 0 if len(broken) else np.zeros(count, bool)

    @property
    def body_awake(self) -> np.ndarray:
        """For each body, False if it slept at the end of the last step."""
        compiled = self._batch.compiled
        return compiled.tree.awake(self._batch.buffers.read("scene.memory.sleepers"), compiled.counts["body"])

    def _lend(self, name: str) -> np.ndarray:
        if name not in self._lent:
            self._lent[name] = self._batch.state(name).copy()
            if not self._batch.buffers.device.is_cpu:
                self._report()
        return self._lent[name]

    def _take_back(self) -> None:
        """Take up what was written into the arrays that were handed out since the last step."""
        while self._lent:
            name, values = self._lent.popitem()
            if values.tobytes() != self._batch.state(name).tobytes():
                self._assign(name, values)

    def _assign(self, name: str, values: Any) -> None:
        present, values = self._batch.state(name), np.asarray(values, np.float32)
        if values.shape not in ((), present.shape):
            raise ValueError(f"{name} has the shape {present.shape}, not {values.shape}")
        if (~np.isfinite(values) & np.isfinite(present)).any():
            raise ValueError(f"{name} must be finite")
        self._lent.pop(name, None)
        self._batch.write_state(name, slice(None), values)

    def _derived(self, name: str) -> np.ndarray:
        self._take_back()
        values = self._batch.state(name).copy()
        values.flags.writeable = False
        self._report()
        return values

    def _report(self) -> None:
        """Raise for a singular mass matrix, and warn once of each other kind of trouble."""
        if not self._batch.buffers.read("status.alert")[0]:
            return
        self._batch.buffers.edit("status.alert")[0] = 0
        batch = self._batch
        batch.raise_if_singular()
        for kind, message in complaints(batch.flags(), batch.compiled.options, batch.advice()).items():
            if kind not in self._said:
                self._said.append(kind)
                warn(message)
