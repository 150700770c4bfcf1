"""`SolverSteel`: the step behind Newton's solver interface."""

import dataclasses
from typing import Any

import numpy as np
import warp as wp
from newton import Contacts, Control, Model, ModelBuilder, ModelFlags, State
from newton.solvers import SolverBase

from steel.solver.arrays import assemble, device_array, host, members, upload
from steel.solver.collision.binning import bin_contacts, reset_worlds
from steel.solver.compile import block_dim, load_kernel
from steel.solver.constraints.host_torsion import prepare_torsion
from steel.solver.model import capacity
from steel.solver.model.binding import Binding
from steel.solver.model.checks import check_model, singular_error
from steel.solver.model.omissions import warn_ignored
from steel.solver.model.scene import HostTorsion, Observed, Scene, Settings, Tables
from steel.solver.model.topology import topology
from steel.solver.options import FIELDS, parse
from steel.solver.step_kernel import step_kernel
from steel.solver.validate import positive


class SolverSteel(SolverBase):
    """Articulated rigid bodies in reduced coordinates, with constraints solved by projected Gauss-Seidel.

    `joint_q` and `joint_qd` are the state; `body_q` and `body_qd` follow from them. A body that hangs on no joint stays
    where it is. Every option is also an attribute, and may be assigned between steps.

    Args:
        model: A finalized model, of any number of worlds, with at most 256 DOFs in a tree.
        **options: See the options page. A script written for Newton's `SolverSteel` needs only its import changed.

    Attributes:
        constraint_overflow: A device array with a flag for each world, and a last one for bodies outside every world.
            A flag is set when rows or contacts were dropped, and stays set until `reset`.
    """

    SUPPORTED_OBSERVABLES = frozenset(members(Observed))

    def __init__(self, model: Model, **options: Any) -> None:
        self._options = parse(options)
        check_model(model)
        super().__init__(model)
        self._control = model.control(clone_variables=False)
        self._arrays: dict[str, Any] = {}
        self._configure()
        warn_ignored(model, options, stacklevel=2)
        self._probe()

    def __getattr__(self, name: str) -> Any:
        if name == "articulation_constraint_max":
            return self._room.rows
        if name in FIELDS:
            return getattr(self._options, name)
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        if name in FIELDS:
            self._options = dataclasses.replace(self._options, **{name: value})
            self._configure()
        else:
            super().__setattr__(name, value)

    @classmethod
    def register_custom_attributes(cls, builder: ModelBuilder) -> None:
        """Give the builder's shapes `steel:min_torsional_patch_radius` [m]. Above 0 it turns torsional friction on."""
        builder.add_custom_attribute(
            ModelBuilder.CustomAttribute(
                name="min_torsional_patch_radius",
                namespace="steel",
                frequency=Model.AttributeFrequency.SHAPE,
                assignment=Model.AttributeAssignment.MODEL,
                dtype=wp.float32,
                default=0.0,
                usd_attribute_name="physxCollision:minTorsionalPatchRadius",
            )
        )

    def _configure(self) -> None:
        """Lay out tables and memory. An array that keeps its size is kept, so that captured graphs stay valid."""
        model, device, arrays = self.model, self.model.device, self._arrays
        tree = topology(model)
        self._room = capacity.capacity(model, tree, self._options)
        self._layout = capacity.layout(self._room, model.world_count, device.sm_count)
        self._kernel = load_kernel(step_kernel, device, shared=self._layout["shared_words"] > 0)
        self._has_loose_bodies = tree.loose.size > 0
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
        leaves = arrays | {f"scene.layout.{name}": value for name, value in self._layout.items()}
        # One for each of the two states that take turns in Newton's usual loop.
        self._bindings = [Binding(model, assemble(Scene, "scene", leaves)) for _ in range(2)]
        self.constraint_overflow = arrays["scene.memory.overflow"]

    def _probe(self) -> None:
        """Take one step aside, to refuse a singular mass matrix now."""
        state = self.model.state()
        self._launch(state, self.model.state(), self._control, None, 1.0e-3, None, warn=False)
        singular = self._arrays["scene.memory.singular"].numpy().max()
        self.reset(state)
        if singular:
            raise singular_error(host(self.model, "joint_qd_start", int), self.model.joint_label, singular - 1)

    def _launch(
        self,
        state: State,
        result: State,
        control: Control,
        contacts: Contacts | None,
        dt: float,
        observed: Any,
        warn: bool,
    ) -> None:
        if self._bindings[0].scene.state.joint_q is not state.joint_q:
            self._bindings.reverse()
        device, binding = self.model.device, self._bindings[0]
        binding.bind(
            model=self.model, state=state, result=result, control=control, observed=observed, contacts=contacts
        )
        scene = binding.scene
        unbinned = None
        if contacts is not None and contacts.rigid_contact_max > 0:
            if self.model.world_count == 1:
                unbinned = contacts.rigid_contact_count
            else:
                bin_contacts(contacts, scene, device)
            self._prepare_torsion(scene, contacts)
        if self._has_loose_bodies and result is not state:
            wp.copy(result.body_q, state.body_q)
            wp.copy(result.body_qd, state.body_qd)
        size = capacity.launch_size(self._layout, self.model.world_count)
        inputs = [scene, dt, warn, unbinned]
        wp.launch(self._kernel, size, inputs, device=device, block_dim=block_dim(device), record_tape=False)

    def _prepare_torsion(self, scene: Any, contacts: Contacts) -> None:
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
            setattr(scene.host_torsion, name, upload(values, members(HostTorsion)[name].dtype, device))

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

        Args:
            state_in: Read for `joint_q`, `joint_qd` and `body_f`, and never written.
            state_out: Receives `joint_q`, `joint_qd`, `body_q` and `body_qd`.
            control: Forces and targets. None takes the model's.
            contacts: From `newton.CollisionPipeline`, or None.
            dt: The step [s].
            observables: From `observables()`: any of `body_qdd`, `body_parent_f` and `contact_f`.
        """
        dt = positive("dt", dt)
        self.validate_observables(observables, contacts)
        for name in members(Observed) if observables is not None else ():
            if (array := getattr(observables, name)) is not None:
                array.zero_()
        warn = bool(self._options.warn_constraint_overflow)
        self._launch(state_in, state_out, control or self._control, contacts, dt, observables, warn)
        return state_out

    def reset(self, state: State, world_mask: wp.array | None = None, flags: int | None = None) -> None:
        """Clear the friction anchors, warm starts and overflow flags of some worlds. The state is left as it is.

        Args:
            state: Unused, as `flags` is.
            world_mask: A flag for each world and a last one for bodies outside every world. None is all.
        """
        mask = self._normalize_reset_world_mask(world_mask)
        inputs = [mask, self._bindings[0].scene.memory, self._globals_move]
        device = self.model.device
        wp.launch(reset_worlds, self.model.world_count + 1, inputs, device=device, block_dim=block_dim(device))

    def notify_model_changed(self, flags: ModelFlags | int, *, world_mask: wp.array | None = None) -> None:
        """Check the model again after an edit, and follow a change of structure.

        Every step reads the model's numbers afresh, so those need no notice. Making a body kinematic or changing a
        shape's type does. While a graph is being captured this does nothing.
        """
        if self.model.device.is_capturing:
            return
        check_model(self.model)
        if flags & (ModelFlags.BODY_PROPERTIES | ModelFlags.SHAPE_TYPE_AND_SOURCE | ModelFlags.CONSTRAINT_PROPERTIES):
            self._configure()

    def check_constraint_capacity(self) -> None:
        """Raise `RuntimeError` if a world has dropped rows or contacts since its last `reset`."""
        if self.model.device.is_capturing:
            raise RuntimeError("check_constraint_capacity reads flags on the host, so it cannot be captured")
        worlds = np.flatnonzero(self.constraint_overflow.numpy()[:-1])
        if worlds.size:
            raise RuntimeError(
                f"{worlds.size} of {self.model.world_count} worlds dropped constraint rows or contacts, world "
                f"{worlds[0]} first. Raise articulation_constraint_max (now {self._room.rows}), "
                f"free_body_constraint_max (now {self._options.free_body_constraint_max}) or the collision pipeline's "
                "rigid_contact_max. A moving body outside every world can touch world 0 only."
            )

    @property
    def _memory_bytes(self) -> int:
        """The device memory that the solver has allocated."""
        return sum(array.capacity for array in self._arrays.values() if array is not None)
