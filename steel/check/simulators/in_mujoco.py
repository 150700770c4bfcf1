"""Runs in MuJoCo, on the file's own model."""

import contextlib
import copy
from collections.abc import Iterator, Sequence

import mujoco
import numpy as np

from steel.check.analysis.settings import MUJOCO_INTEGRATORS
from steel.check.analysis.setup import Setup
from steel.check.reading.robot import CheckedRobot
from steel.check.reading.twin import set_inertias
from steel.check.simulators.runs import Motion, Run, effort_caps
from steel.robot.robot import UNLIMITED

_OFF = {
    name: int(getattr(mujoco.mjtDisableBit, f"mjDSBL_{name}"))
    for name in ("CONTACT", "LIMIT", "EULERDAMP", "ACTUATION")
}
_UNSTABLE = [int(getattr(mujoco.mjtWarning, f"mjWARN_BAD{name}")) for name in ("QPOS", "QVEL", "QACC")]
_HOPELESS = 1e5  # a speed at which there is no need to go on


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """MuJoCo would print each explosion, and log it to a file in the user's folder."""
    before = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(lambda _: None)
    try:
        yield
    finally:
        mujoco.set_mju_user_warning(before)


class InMujoco:
    has_contacts = True

    def __init__(self, robot: CheckedRobot) -> None:
        self._robot, self._model = robot, copy.copy(robot.model)
        self._model.opt.enableflags |= int(mujoco.mjtEnableBit.mjENBL_ENERGY)
        self._model.opt.disableactuator = 0  # the file's disabled actuators have no gains
        self._data, self._inertias = mujoco.MjData(self._model), b""
        self._warnings, self._qvel = self._data.warning.number, self._data.qvel  # views, which are slow to make

    def simulate(self, runs: Sequence[Run], seconds: float, fps: float) -> list[Motion]:
        with quietly():
            return [self._simulate(run, seconds, fps) for run in runs]

    def _simulate(self, run: Run, seconds: float, fps: float) -> Motion:
        robot, model, data, setup = self._robot, self._model, self._data, run.setup
        self._prepare(run)
        marks = np.round(np.arange(round(seconds * fps) + 1) / fps / setup.dt).astype(int)
        parts = np.round(np.arange(len(run.goals)) * seconds / len(run.goals) / setup.dt).astype(int)
        looped = run.has_loop
        updates = np.arange(0, marks[-1], setup.decimation) if looped else parts
        events = np.unique(np.r_[marks, parts, updates]).tolist()
        frames = {name: np.full((len(marks), size), np.nan) for name, size in self._sizes().items()}
        count, frame, part, diverged_at = len(robot.actuators.names), 0, -1, np.nan
        for step, following in zip(events, [*events[1:], events[-1]], strict=True):
            if part + 1 < len(parts) and step >= parts[part + 1]:
                part += 1
                data.ctrl[model.actuator_ctrladr[:count]] = run.ctrl[part]
                data.ctrl[model.actuator_ctrladr[count:]] = run.goals[part, robot.coords[robot.coords >= 0]]
            if looped and step % setup.decimation == 0:
                data.qfrc_applied = run.loop_effort(robot, part, data.qpos, data.qvel)
            while frame < len(marks) and marks[frame] == step:
                if step == 0:
                    with contextlib.suppress(mujoco.FatalError):  # the first step will meet it again
                        mujoco.mj_forward(model, data)
                frames["q"][frame], frames["speed"][frame] = data.qpos, np.abs(data.qvel)
                frames["effort"][frame], frames["energy"][frame] = (
                    data.qfrc_actuator + data.qfrc_applied,
                    sum(data.energy),
                )
                frame += 1
            if not self._advance(following - step):
                diverged_at = following * setup.dt
                break
        return Motion(
            marks * setup.dt, frames["q"], frames["speed"], frames["effort"], frames["energy"][:, 0], diverged_at
        )

    def _sizes(self) -> dict[str, int]:
        return {"q": self._model.nq, "speed": self._model.nv, "effort": self._model.nv, "energy": 1}

    def _advance(self, steps: int) -> bool:
        """False if it has exploded, at which MuJoCo resets itself or stops with an error."""
        try:
            mujoco.mj_step(self._model, self._data, steps)
        except mujoco.FatalError:
            return False
        # Plain Python, because NumPy's overhead on so few numbers is more than a step.
        unstable = any(map(self._warnings.item, _UNSTABLE))
        return not unstable and all(-_HOPELESS < speed < _HOPELESS for speed in self._qvel.tolist())

    def _prepare(self, run: Run) -> None:
        robot, model, data, setup, own = self._robot, self._model, self._data, run.setup, self._robot.model
        model.qpos_spring, model.tendon_lengthspring, model.opt.wind = (
            own.qpos_spring,
            own.tendon_lengthspring,
            own.opt.wind,
        )
        self._set_inertias(setup)
        # With this armature an explicit drive is an implicit one, so the check's own drives cannot be at fault.
        implicit = setup.dt * (setup.joint_target_kd + setup.dt * setup.joint_target_ke) * ~setup.own_gains
        model.dof_armature = run.armature - robot.geared("armature") + implicit
        model.dof_damping, model.dof_frictionloss = setup.joint_damping - robot.geared("damping"), setup.joint_friction
        model.jnt_stiffness = setup.joint_stiffness[model.jnt_dofadr]
        model.tendon_stiffness, model.tendon_damping = setup.tendon_stiffness, setup.tendon_damping
        model.opt.timestep, model.opt.integrator = setup.dt, list(MUJOCO_INTEGRATORS).index(setup.integrator)
        model.opt.gravity = own.opt.gravity * run.weight
        off = _OFF["CONTACT"] * (not run.contacts) | _OFF["LIMIT"] * (not run.limits)
        off |= _OFF["EULERDAMP"] * (setup.damping_mode == "explicit")
        model.opt.disableflags = own.opt.disableflags & ~_OFF["EULERDAMP"] & ~_OFF["ACTUATION"] | off
        if run.rest is not None:
            model.qpos_spring, model.tendon_lengthspring, model.opt.wind = run.q, run.rest[1][:, None], 0
        self._set_actuators(run)
        mujoco.mj_resetData(model, data)
        data.qpos, data.qvel = run.q, run.qd
        active = np.flatnonzero(robot.actuators.affine & (model.actuator_actadr[: len(run.act)] >= 0))
        data.act[model.actuator_actadr[active]] = run.act[active]

    def _set_inertias(self, setup: Setup) -> None:
        """The softness of MuJoCo's constraints follows from the inertias, as it would in a file that had them."""
        key = b"".join(array.tobytes() for array in (setup.joint_armature, setup.body_mass, setup.body_inertia))
        if key != self._inertias:
            self._inertias, self._model.dof_armature = key, setup.joint_armature - self._robot.geared("armature")
            set_inertias(self._model, setup.body_mass, setup.body_inertia)
            mujoco.mj_setConst(self._model, self._data)

    def _set_actuators(self, run: Run) -> None:
        """The model has the file's actuators, and then a position actuator for each hinge and slider."""
        robot, model, setup = self._robot, self._model, run.setup
        laws, at = run.laws(robot), np.flatnonzero(robot.actuators.affine)
        model.actuator_gainprm[at, :3], model.actuator_biasprm[at, :3] = laws.gain[at], laws.bias[at]
        model.actuator_forcerange[at], model.actuator_ctrlrange[model.actuator_ctrladr[at]] = laws[2][at], laws[3][at]
        added, hinges = slice(len(robot.actuators.names), None), robot.coords >= 0
        ke, kd = ((gains * setup.added)[hinges] for gains in (setup.joint_target_ke, setup.joint_target_kd))
        model.actuator_gainprm[added, 0], model.actuator_biasprm[added, 1:3] = ke, -np.c_[ke, kd]
        model.actuator_forcerange[added] = np.outer(setup.joint_effort_limit[hinges], [-1, 1])
        caps = effort_caps(robot, setup)[model.jnt_dofadr]
        raised = (caps > robot.effort_cap[model.jnt_dofadr])[:, None]
        model.jnt_actfrcrange = np.where(raised, np.outer(caps, [-1, 1]), robot.model.jnt_actfrcrange)
        model.actuator_forcelimited[added] = setup.joint_effort_limit[hinges] < UNLIMITED
