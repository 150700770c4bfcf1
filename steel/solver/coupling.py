"""What Newton's coupled solvers ask of a member: effective masses, gravity, and steps that can be taken again."""

from typing import Any, NoReturn

import newton
import numpy as np
import warp as wp
from newton import BodyFlags, Model, ModelFlags, State, StateFlags
from newton.solvers.experimental.coupled import CouplingInterface

from steel.solver.arrays import host
from steel.solver.model.capacity import SCRATCH

wp.set_module_options({"enable_backward": False})

# These only report.
_FLAGS = ("overflow", "demand", "singular")
# A Jacobian this far below its columns' size is rounding: the joints do not move the point, or turn the body.
_IMMOBILE = 1.0e-5


@wp.kernel
def lighten(share: wp.array[float], gravity: wp.array[wp.vec3]) -> None:
    body = wp.tid()
    gravity[body] = gravity[body] * (1.0 - share[body])


def mobilities(model: Model, bodies: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """For each body, the means over three axes of J H⁻¹ Jᵀ: for a point `offsets` from its centre of mass, and for
    its rotation. Each is 0 where no joint gives that motion. H has the armature, and is taken at `model.joint_q`."""
    result = np.zeros((len(bodies), 2))
    if not model.articulation_count or not model.joint_dof_count:
        return result
    state = model.state()
    newton.eval_fk(model, model.joint_q, model.joint_qd, state)
    jacobians = newton.eval_jacobian(model, state)
    assert jacobians is not None
    matrices = newton.eval_mass_matrix(model, state, J=jacobians)
    assert matrices is not None
    jacobian, mass_matrix, poses = jacobians.numpy(), matrices.numpy(), host(state, "body_q", float)
    child, tree = host(model, "joint_child", int), host(model, "joint_articulation", int)
    first, dof_start = host(model, "articulation_start", int), host(model, "joint_qd_start", int)
    prescribed = host(model, "body_flags", int)[child] & int(BodyFlags.KINEMATIC) != 0
    dof_tree = np.where(prescribed, -1, tree).repeat(np.diff(dof_start))
    carrier = {child[joint]: joint for joint in np.flatnonzero(tree >= 0)[::-1]}
    for row, (body, offset) in enumerate(zip(bodies, offsets, strict=True)):
        if (joint := carrier.get(body)) is None:
            continue
        index = tree[joint]
        dofs = np.flatnonzero(dof_tree[dof_start[first[index]] : dof_start[first[index + 1]]] == index)
        linear, angular = jacobian[index].reshape(-1, 2, 3, jacobian.shape[2])[joint - first[index]][:, :, dofs]
        axis, w = poses[body, 3:6], poses[body, 6]
        lever = offset + 2 * np.cross(axis, np.cross(axis, offset) + w * offset)
        inertia = mass_matrix[index][np.ix_(dofs, dofs)].astype(float)
        for column, rows in enumerate((linear + np.cross(angular.T, lever).T, angular)):
            if np.linalg.norm(rows) > _IMMOBILE * np.linalg.norm([linear, angular]):
                result[row, column] = np.trace(rows @ np.linalg.solve(inertia, rows.T)) / 3
    return result


class Coupling(CouplingInterface):
    """Steel owns bodies and lends them to another solver as proxies. The forces come back through `State.body_f`."""

    model: Model
    _arrays: dict[str, Any]
    _saved: dict[str, wp.array] | None = None

    def coupling_eval_effective_mass(
        self, endpoint_kind: wp.array, endpoint_index: wp.array, endpoint_local_pos: wp.array, out: wp.array
    ) -> None:
        """The masses of `coupling_eval_effective_mass_block` alone."""
        self.coupling_eval_effective_mass_block(endpoint_kind, endpoint_index, endpoint_local_pos, out)

    def coupling_eval_effective_mass_block(
        self,
        endpoint_kind: wp.array,
        endpoint_index: wp.array,
        endpoint_local_pos: wp.array,
        out_mass: wp.array,
        out_inertia: wp.array | None = None,
    ) -> None:
        """The mass and inertia that stand for each body together with its tree. This runs on the host.

        The mass is 3 / trace(J H⁻¹ Jᵀ). The inertia is the body's own, enlarged by as much as the tree makes the body
        harder to turn. Where the joints do not move a body, its own serve. Drives, loops and contacts do not count.
        """
        index, masses = endpoint_index.numpy(), host(self.model, "body_mass")
        rows = np.flatnonzero((endpoint_kind.numpy() == self.EndpointKind.BODY) & (index >= 0) & (index < len(masses)))
        moving, turning = mobilities(self.model, index[rows], endpoint_local_pos.numpy()[rows]).T
        mass = np.zeros(len(index), np.float32)
        mass[rows] = np.divide(1, moving, out=masses[index[rows]].astype(float), where=moving > 0)
        out_mass.assign(mass)
        if out_inertia is not None and len(out_inertia):
            own = host(self.model, "body_inertia", float).reshape(-1, 3, 3)[index[rows]]
            alone = np.trace(np.linalg.pinv(own), axis1=1, axis2=2) / 3
            ratio = np.divide(alone, turning, out=np.ones(len(rows)), where=turning > 0)
            inertia = np.zeros((len(index), 3, 3), np.float32)
            inertia[rows] = own * np.maximum(ratio, 1)[:, None, None]
            out_inertia.assign(inertia)

    def coupling_effective_mass_refresh_flags(self) -> int:
        """Besides inertias, an effective mass depends on the joints' frames and on `model.joint_q`."""
        return super().coupling_effective_mass_refresh_flags() | int(ModelFlags.JOINT_PROPERTIES)

    def coupling_supports_inertial_property_refresh(self) -> bool:
        """Every step reads the masses afresh, in a captured graph too."""
        return True

    def coupling_eval_gravity_acceleration(
        self, out_body_acceleration: wp.array | None, out_particle_acceleration: wp.array | None
    ) -> None:
        """Each body's gravity, less what is compensated or switched off."""
        super().coupling_eval_gravity_acceleration(out_body_acceleration, out_particle_acceleration)
        for name in ("body_gravcomp", "rigid_body_disable_gravity"):
            share = getattr(getattr(self.model, "steel", None), name, None)
            if share is not None and out_body_acceleration is not None:
                wp.launch(lighten, len(out_body_acceleration), [share, out_body_acceleration], device=share.device)

    def coupling_notify_iteration_restarts(self, enabled: bool) -> None:
        """If a step may be taken again, set memory aside for what it inherits: anchors, warm starts and the like."""
        if host(self.model, "actuator_dynamics").any():
            raise NotImplementedError(
                "actuators with an activation (MJCF's dyntype) cannot be coupled: Newton's coupled solvers do not "
                "carry state.steel.act from one step to the next"
            )
        self._saved = {name: wp.clone(array) for name, array in self._history().items()} if enabled else None

    def coupling_notify_input_state_update(
        self, state: State, flags: StateFlags | int, *, iteration_restart: bool = False, dt: float = 0.0
    ) -> None:
        """Save the history when a step begins, and put it back when that step begins again. A reset has no `dt`."""
        if self._saved is None or dt == 0 or not (iteration_restart or int(flags) & int(StateFlags.JOINT_Q)):
            return
        for name, array in self._history().items():
            if len(self._saved.get(name, ())) != len(array):  # an option was assigned, and resized it
                self._saved[name] = wp.clone(array)
            elif iteration_restart:
                wp.copy(array, self._saved[name])
            else:
                wp.copy(self._saved[name], array)

    def _history(self) -> dict[str, wp.array]:
        memory = {name: array for name, array in self._arrays.items() if name.startswith("scene.memory.")}
        return {
            name: array
            for name, array in memory.items()
            if name.rpartition(".")[2] not in SCRATCH + _FLAGS and len(array)
        }

    def _refuse_proxies(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise NotImplementedError(
            "Steel cannot be the destination of a Proxy, since it moves a body only through its joint. "
            "Make it the source, and the other solver the destination"
        )

    coupling_prepare_proxy_contacts = coupling_rewind_proxy_body = coupling_rewind_proxy_particle = _refuse_proxies
    coupling_harvest_proxy_wrenches = coupling_harvest_proxy_particle_forces = _refuse_proxies
