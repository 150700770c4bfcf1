"""`SolverSteel`: the step behind Newton's solver interface."""

import dataclasses
from typing import Any

import numpy as np
import warp as wp
from newton import Contacts, Control, Model, ModelBuilder, ModelFlags, State
from newton.solvers import SolverBase

from steel.solver.arrays import HostModel, device_array, host, members, upload
from steel.solver.checkpoint import Checkpoint
from steel.solver.collision.binning import bin_contacts, reset_worlds
from steel.solver.compile import block_dim, load_kernel
from steel.solver.constraints.host_torsion import prepare_torsion
from steel.solver.lanes import EXTENDED, TREES
from steel.solver.model import capacity, properties
from steel.solver.model.binding import Binding
from steel.solver.model.checks import check_enabled, checked_model, singular_error
from steel.solver.model.omissions import warn_ignored
from steel.solver.model.scene import (
    COLLIDED,
    GIMBAL,
    HostTorsion,
    Memory,
    Observed,
    Scene,
    Settings,
    StateArrays,
    Tables,
)
from steel.solver.model.topology import topology
from steel.solver.newton_interface import NewtonInterface
from steel.solver.options import ACCEPTED, FIELDS, NEWTON_DEFAULTS, parse, suggestion
from steel.solver.step_kernel import step_kernel
from steel.solver.validate import time_step, warn

_OTHER_CAUSES = (
    "For meshes, raise the collision pipeline's max_triangle_pairs and contact_reduction_hashtable_size_factor. "
    "A moving body outside every world can touch world 0 only."
)
_KEPT_IN_GROWING = (*capacity.GROWING, "anchor_count", "dormant_count", "sleepers")


class SolverSteel(NewtonInterface):
    """Articulated rigid bodies in reduced coordinates, with constraints solved by projected Gauss-Seidel.

    `joint_q` and `joint_qd` are the state; `body_q` and `body_qd` follow from them. A kinematic body on a joint moves
    at its `joint_qd`. A body on no joint stays where the state has it, and its `body_qd` is the velocity of its
    surface, as of a conveyor. Every option is also an attribute, and may be assigned between steps.

    Args:
        model: A finalized model, of any number of worlds, with at most 256 DOFs in a tree.
        **options: See the options page, which also says what becomes of those of Newton's `SolverSteel`.

    Attributes:
        constraint_overflow: A device array with a flag for each world, and a last one for bodies outside every world.
            A flag is set when rows or contacts were dropped, and stays set until `reset`.
    """

    SUPPORTED_OBSERVABLES = frozenset(members(Observed))

    def __init__(self, model: Model, **options: Any) -> None:
        self._options = parse(options)
        self._newtons = ACCEPTED | NEWTON_DEFAULTS | {name: options[name] for name in options.keys() - FIELDS.keys()}
        self._decided = set(options)
        on_host = checked_model(model)
        super().__init__(model)
        self._arrays: dict[str, Any] = {}
        self._snapshot: wp.array | None = None
        self._demand, self._captured = [0] * COLLIDED, False
        self._configure(on_host)
        self._warned = warn_ignored(on_host, self._decided)
        self._probe()
        self._built = True

    def __getattr__(self, name: str) -> Any:
        if name == "articulation_constraint_max":
            return self._room.rows
        if name == "free_body_constraint_max" and self._options.free_body_constraint_max is None:
            return self._room.free_rows
        if name in FIELDS:
            return getattr(self._options, name)
        if name in ACCEPTED or name in NEWTON_DEFAULTS:
            return self._newtons[name]
        return super().__getattr__(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in FIELDS:
            self._options = dataclasses.replace(self._options, **{name: value})
            self._decided.add(name)
            self._configure(HostModel(self.model))
        elif name in ACCEPTED or name in NEWTON_DEFAULTS:
            parse({name: value})
            self._newtons[name] = value
        else:
            if type(self) is SolverSteel and "_built" in vars(self) and name[0] != "_" and not hasattr(self, name):
                message = f"SolverSteel has no option {name!r}, so assigning it changes nothing{suggestion(name)}"
                warn(message)
            super().__setattr__(name, value)

    @classmethod
    def register_custom_attributes(cls, builder: ModelBuilder) -> None:
        """Give the builder's bodies, shapes and joints the `steel:` attributes that the options page lists."""
        properties.register(builder)

    def _configure(self, model: HostModel) -> None:
        """Lay out tables and memory. An array that keeps its size is kept, so that captured graphs stay valid."""
        device, arrays = model.device, self._arrays
        tree = self._tree = topology(model)
        # An attribute that is there may be edited without notice. Room for the rows of speed caps does need one.
        editable = {name for name in properties.PROPERTIES if device_array(model.source, name) is not None}
        room = capacity.capacity(model, tree, self._options, editable.difference(properties.SPEED_CAPS))
        self._room = room.grown(*self._demand)
        self._checkpoints: dict[int, Checkpoint] = {}
        self._layout = capacity.layout(self._room, model.world_count, device.sm_count)
        self._has_gimbals = bool((tree.links["type"] == GIMBAL).any())
        self._kernel = load_kernel(step_kernel, device, self._layout["shared_words"] > 0, self._room.tier)
        self._has_jointless_bodies = tree.jointless.size > 0
        self._globals_move = bool((host(model, "body_world", int)[tree.links["body"]] < 0).any())

        tables = {name: table for name, table in tree.tables().items() if name != "pairs"}  # the pipeline has its own
        filled = {f"scene.tables.{name}": (table, members(Tables)[name].dtype) for name, table in tables.items()}
        filled["scene.settings"] = (capacity.settings(self._options, self._room, model.world_count), Settings)
        for name, (values, dtype) in filled.items():
            if arrays.get(name) is not None and len(arrays[name]) == len(values):
                arrays[name].assign(values)
            else:
                arrays[name] = upload(values, dtype, device)
        for name, (length, dtype) in capacity.memory_shapes(self._layout).items():
            if len(arrays.get(f"scene.memory.{name}", ())) != length or length == 0:
                arrays[f"scene.memory.{name}"] = wp.zeros(length, dtype=dtype, device=device)
                if name == "anchors" and "scene.memory.anchor_count" in arrays:
                    arrays["scene.memory.anchor_count"].zero_()
        self._wake()
        leaves = arrays | {f"scene.layout.{name}": value for name, value in self._layout.items()}
        # One for each of the two states that take turns in Newton's usual loop.
        self._bindings = [Binding({"scene": Scene}, leaves) for _ in range(2)]
        self.constraint_overflow = arrays["scene.memory.overflow"]

    def _checkpoint(self, state: State, result: State) -> Checkpoint:
        """A step in place overwrites its state too."""
        key = state.joint_q.ptr if state.joint_q is result.joint_q else 0
        if key not in self._checkpoints:
            kept = [self._arrays[f"scene.memory.{name}"] for name in members(Memory) if name not in capacity.SCRATCH]
            kept += [device_array(state, name) for name in members(StateArrays) if key]
            self._checkpoints = {key: Checkpoint(kept, self.model.device)}
        return self._checkpoints[key]

    def _grow(self, checkpoint: Checkpoint) -> bool:
        """If the last step lacked room, undo it and make more."""
        asked = self._arrays["scene.memory.demand"]
        demand = (asked.cptr() if asked.device.is_cpu else asked.numpy().tolist())[:COLLIDED]
        if not any(demand) or self._room.grown(*demand) == self._room:
            return False
        checkpoint.restore()
        kept = {name: self._arrays[f"scene.memory.{name}"].numpy().copy() for name in _KEPT_IN_GROWING}
        self._demand = list(map(max, self._demand, demand))
        self._configure(HostModel(self.model))
        for name, saved in kept.items():
            if len(array := self._arrays[f"scene.memory.{name}"]):
                array.assign(capacity.resized(saved, len(array), self.model.world_count))
        return True

    def _probe(self) -> None:
        """Take one step aside, to refuse a singular mass matrix now."""
        state = self.model.state()
        self._launch(state, self.model.state(), self.model, None, 1.0e-3, None, announce=False)
        singular = self._arrays["scene.memory.singular"].numpy().max()
        self.reset(state)
        if singular:
            raise singular_error(host(self.model, "joint_qd_start", int), self.model.joint_label, singular - 1)

    def _launch(
        self,
        state: State,
        result: State,
        control: Control | Model,
        contacts: Contacts | None,
        dt: float,
        observed: Any,
        announce: bool,
        grows: bool = False,
    ) -> None:
        if self._bindings[0].scene.state.joint_q is not state.joint_q:
            self._bindings.reverse()
        device, binding = self.model.device, self._bindings[0]
        binding.follow(
            self.model,
            model=self.model,
            state=state,
            result=result,
            control=control,
            observed=observed,
            contacts=contacts,
        )
        if self._room.tier == EXTENDED:
            binding.follow(self.model, properties=self.model, extras=self.model)
        scene = binding.scene
        if contacts is not None and contacts.rigid_contact_max > 0:
            if self.model.world_count > 1:
                bin_contacts(contacts, scene, device)
            self._prepare_torsion(binding, contacts)
        if self._has_jointless_bodies and result is not state:
            wp.copy(result.body_q, state.body_q)
            wp.copy(result.body_qd, state.body_qd)
        size = capacity.launch_size(self._layout, self.model.world_count)
        binding.command(self._kernel, device, size, self._layout["threads"], dt, announce, grows).launch()

    def _prepare_torsion(self, binding: Binding, contacts: Contacts) -> None:
        device = self.model.device
        if (
            self._options.contact_torsion_device is not False
            or device_array(self.model, "min_torsional_patch_radius") is None
        ):
            return
        if device.is_capturing:
            raise RuntimeError(
                "contact_torsion_device=False reads contacts on the host, so its step cannot be captured"
            )
        for name, values in prepare_torsion(contacts, host(self.model, "min_torsional_patch_radius")).items():
            binding.bind({f"scene.host_torsion.{name}": upload(values, members(HostTorsion)[name].dtype, device)})

    def step(
        self,
        state_in: State,
        state_out: State,
        control: Control | None,
        contacts: Contacts | None,
        dt: float,
        *,
        observables: SolverBase.Observables | None = None,
    ) -> State:
        """Advance by `dt` seconds and return `state_out`. The call can be captured in a CUDA graph.

        A step that lacks room for its rows is taken again with more, unless an option caps them or a step has been
        captured.

        Args:
            state_in: Read for `joint_q`, `joint_qd` and `body_f`, and never written.
            state_out: Receives `joint_q`, `joint_qd`, `body_q` and `body_qd`.
            control: Forces and targets. None takes the model's, as they are now.
            contacts: From `newton.CollisionPipeline`, or None.
            dt: The step, from a nanosecond to 100 seconds.
            observables: From `observables()`: any of `body_qdd`, `body_parent_f` and `contact_f`.
        """
        dt = time_step(dt)
        self.validate_observables(observables, contacts)
        announce = bool(self._options.warn_constraint_overflow)
        self._captured = self._captured or self.model.device.is_capturing  # a graph goes on using the present arrays
        while True:
            for name in members(Observed) if observables is not None else ():
                if (array := getattr(observables, name)) is not None:
                    array.zero_()
            grows = self._room.grows and contacts is not None and not self._captured
            if checkpoint := self._checkpoint(state_in, state_out) if grows else None:
                checkpoint.save()
            self._launch(state_in, state_out, control or self.model, contacts, dt, observables, announce, grows)
            if not (checkpoint and self._grow(checkpoint)):
                return state_out

    def reset(self, state: State, world_mask: wp.array | None = None, flags: int | None = None) -> None:
        """Clear the friction anchors, warm starts and overflow flags of some worlds, and mend their broken joints.

        The state is left as it is.

        Args:
            state: Unused, as `flags` is.
            world_mask: A flag for each world and a last one for bodies outside every world. None is all.
        """
        mask = self._normalize_reset_world_mask(world_mask)
        inputs = [self._bindings[0].scene, mask, self._globals_move]
        device = self.model.device
        wp.launch(reset_worlds, self.model.world_count + 1, inputs, device=device, block_dim=block_dim(device))

    def notify_model_changed(self, flags: ModelFlags | int, *, world_mask: wp.array | None = None) -> None:
        """Check the model again after an edit, and follow a change of structure.

        Every step reads the model's numbers afresh, so those need no notice. Making a body kinematic, changing a
        shape's type or friction mode, a first speed cap, or taking all armature off a three-axis joint does.
        It wakes every island. While a graph is being captured it does no more.
        """
        self._wake()
        if self.model.device.is_capturing:
            return
        on_host = checked_model(self.model)
        self._warned = warn_ignored(on_host, self._decided, known=self._warned)
        structural = ModelFlags.BODY_PROPERTIES | ModelFlags.SHAPE_TYPE_AND_SOURCE | ModelFlags.CONSTRAINT_PROPERTIES
        structural |= ModelFlags.SHAPE_PROPERTIES  # its friction mode
        if flags & structural or (self._has_gimbals and self._room.tier == TREES):
            self._configure(on_host)

    def notify_state_changed(self, state: State, *, world_mask: wp.array | None = None) -> None:
        """Wake every island. Only a body on no joint needs this after it is moved: a step notices any other edit."""
        self._normalize_reset_world_mask(world_mask)
        self._wake()

    def _wake(self) -> None:
        if self._room.sleep:
            self._arrays["scene.memory.sleepers"].zero_()
            self._arrays["scene.memory.dormant_count"].zero_()

    def snapshot_constraint_status(self) -> None:
        """Copy the overflow flags on the device, without waiting, for `check_constraint_capacity(snapshot=True)`."""
        if self.model.device.is_capturing:
            raise RuntimeError("snapshot_constraint_status cannot be captured")
        self._snapshot = wp.clone(self.constraint_overflow)

    def check_constraint_capacity(self, *, snapshot: bool = False) -> None:
        """Raise `RuntimeError` if a world has dropped rows or contacts since its last `reset`.

        Args:
            snapshot: Judge the flags as `snapshot_constraint_status` last copied them.
        """
        if self.model.device.is_capturing:
            raise RuntimeError("check_constraint_capacity reads flags on the host, so it cannot be captured")
        flags = self._snapshot if snapshot else self.constraint_overflow
        if flags is None:
            raise RuntimeError("there is no snapshot to check: call snapshot_constraint_status first")
        if not snapshot:
            check_enabled(self.model, RuntimeError)
        worlds = np.flatnonzero(flags.numpy()[:-1])
        if worlds.size:
            rows, candidates, _, collided = self._arrays["scene.memory.demand"].numpy().tolist()
            advice = [self._room.advice(rows, self._room.rows)] * (rows > 0)
            advice += [f"Give the collision pipeline rigid_contact_max={collided + collided // 2}."] * (collided > 0)
            advice += [f"One world had {candidates} contacts: lower its shapes' gap."] * (candidates > 0)
            raise RuntimeError(
                f"{worlds.size} of {self.model.world_count} worlds dropped constraint rows or contacts, world "
                f"{worlds[0]} first. {' '.join(advice) or _OTHER_CAUSES}"
            )

    @property
    def joint_broken(self) -> np.ndarray:
        """For each joint, whether it has broken under load since its world's last `reset`."""
        reactions = self._arrays["scene.memory.reactions"].numpy()[: self.model.joint_count]
        return reactions["broken"] != 0 if len(reactions) else np.zeros(self.model.joint_count, bool)

    @property
    def body_awake(self) -> np.ndarray:
        """For each body, False while it sleeps."""
        return self._tree.awake(self._arrays["scene.memory.sleepers"].numpy(), self.model.body_count)

    @property
    def _memory_bytes(self) -> int:
        """The device memory that the solver has allocated."""
        return sum(array.capacity for array in self._arrays.values() if array is not None) + sum(
            checkpoint.bytes for checkpoint in self._checkpoints.values()
        )
