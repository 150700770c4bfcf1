"""The robot as a log drove it: which joints move, what drives each, and where a parameter lies in the model."""

import copy
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from newton import JointType

from steel.fit.smoothing import noise_level
from steel.logs.joints import Joint, plain_joints
from steel.logs.log import Log
from steel.robot.document import listed
from steel.robot.robot import Robot
from steel.solver.arrays import host
from steel.solver.model.attributes import add_actuator
from steel.solver.model.scene import INTEGRATOR

Values = Mapping[tuple[str, str], Any]  # by owner and kind: a number, an array with an entry a copy, or a formula

HELD, FREE, EFFORT, TARGET = range(4)  # how a log drives a joint
_IMMOVABLE = 1e9  # the armature that holds a joint still
_OF_DOF = ("armature", "damping", "friction", "stiffness")
# Velocity terms are implicit so that any step is stable. Friction is rigid: MJCF's creeps, the more the less armature
# the file has. A log's own motion keeps within the real limits, whatever the file says.
_OPTIONS = {
    "integrator": "euler",
    "actuator_mode": "implicit",
    "damping_mode": "implicit",
    "enable_joint_friction": True,
    "enable_joint_limits": False,
    "enable_joint_velocity_limits": False,
    "enable_compliance": False,
    "warn_energy_gain": False,
}


@dataclass(frozen=True)
class Servo:
    """The actuator that takes a joint's target. `kp` and `kd` act at the joint; `name` is None if the file has none."""

    index: int
    name: str | None
    gear: float
    kp: float
    kd: float


def joints_of(robot: Robot) -> list[Joint]:
    names = ("type", "q_start", "qd_start", "limit_lower", "limit_upper")
    return plain_joints(robot.joints, {name: np.array(getattr(robot.builder, f"joint_{name}")) for name in names})


class Plant:
    """`joints` are those that some log has, and `modes` has a row for each log with a column for each of them.

    Args:
        logs: From `matched`.
        tuned: The joints whose kp is given or is to be fitted.
        prefer: "target" or "effort", for a joint that has both.
    """

    def __init__(self, robot: Robot, logs: Sequence[Log], tuned: Collection[str], prefer: str | None = None) -> None:
        self.robot = replace(robot, builder=copy.deepcopy(robot.builder))
        self.notes: list[str] = []
        builder, every = self.robot.builder, joints_of(robot)
        leader = {j.index: builder.joint_mimic_joint[j.index] for j in every}
        logged = [j for j in every if any((j.name, "position") in log.columns for log in logs)]
        self.joints = [j for j in logged if leader[j.index] < 0]
        self.followers = [(j, k) for j in every for k, own in enumerate(self.joints) if leader[j.index] == own.index]
        if stray := [j.name for j in logged if j not in self.joints and j not in dict(self.followers)]:
            raise ValueError(f"{listed(stray)} only mimics another joint: log that one")
        self.options = {name: value for name, value in robot.options.items() if name != "collide"} | _OPTIONS
        self.model = self.robot.model()
        self.servos = self._servos()
        self.modes = np.array([[self._mode(log, j, tuned, prefer) for j in self.joints] for log in logs])
        if (self.modes == HELD).all():
            raise ValueError(f"no joint moves in {listed([log.name for log in logs])}, so there is nothing to fit")
        for joint, modes in zip(self.joints, self.modes.T, strict=True):
            if TARGET in modes and joint.name not in self.servos:
                self.servos[joint.name] = Servo(add_actuator(builder, dof=joint.dof), None, 1.0, 0.0, 0.0)
        if any(servo.name is None for servo in self.servos.values()):
            self.model = self.robot.model()
        self.arrays = {name: host(self.model, f"joint_{name}", float) for name in (*_OF_DOF, "q", "mimic_coeffs")}
        self.arrays |= {name: host(self.model, f"body_{name}", float) for name in ("mass", "com", "inertia")}
        self._check_structure()

    def _servos(self) -> dict[str, Servo]:
        dof, gear, dynamics = (host(self.model, f"actuator_{name}") for name in ("dof", "gear", "dynamics"))
        gain, bias = (host(self.model, f"actuator_{name}", float).reshape(-1, 3) for name in ("gain", "bias"))
        servos = {}
        for joint in self.joints:
            found = np.flatnonzero((dof == joint.dof) & (bias[:, 1] < 0) & (gain[:, 0] != 0) & (dynamics != INTEGRATOR))
            for i in found[:1].tolist():
                kp, kd = -bias[i, 1:] * gear[i] ** 2
                servos[joint.name] = Servo(i, self.robot.actuator_names[i], float(gear[i]), kp, kd + 0.0)
        return servos

    def _mode(self, log: Log, joint: Joint, tuned: Collection[str], prefer: str | None) -> int:
        has = {quantity for name, quantity in log.columns if name == joint.name}
        position = log.columns.get((joint.name, "position"))
        if position is None or np.ptp(position) <= 10 * noise_level(position):
            return HELD
        known = joint.name in self.servos or joint.name in tuned
        if {"target", "effort"} <= has:
            use = prefer or ("target" if known else "effort")
            if not prefer:
                other = "effort" if known else "target"
                self.notes.append(f"{log.name} has targets and efforts. The {use}s are used, unless --input {other}.")
            has = {use}
        if "target" in has and not known:
            raise ValueError(
                f"{log.name} has a target for {joint.name}, but {self.robot.name} has no position servo there. Give "
                "its gains, as in --set kp=100 --set kd=2, or add kp and kd to --fit."
            )
        return TARGET if "target" in has else EFFORT if "effort" in has else FREE

    def chain(self, body: int) -> list[int]:
        """The joints from a body to the world."""
        builder, joints = self.robot.builder, []
        while body >= 0 and body in builder.joint_child:
            joints.append(builder.joint_child.index(body))
            body = builder.joint_parent[joints[-1]]
        return joints

    def _check_structure(self) -> None:
        """Refuse a robot whose state at a window's start does not follow from the log."""
        builder = self.robot.builder
        known = {j.index for j in [*self.joints, *dict(self.followers)]}
        names = {index: name for name, index in self.robot.joints.items()}
        for joint in self.joints:
            if any(builder.joint_type[j] == JointType.FREE for j in self.chain(builder.joint_child[joint.index])):
                raise ValueError(
                    f"{self.robot.name} has a floating base, and a log has neither its motion nor its contacts. Record "
                    "the robot on a stand with its limbs in the air, and give --no-floating."
                )
        ties = [
            set(self.chain(builder.joint_parent[j])) ^ set(self.chain(builder.joint_child[j]))
            for j in range(builder.joint_count)
            if builder.joint_child.index(builder.joint_child[j]) != j and builder.joint_enabled[j]
        ]
        tendon, dof = host(self.model, "term_tendon"), host(self.model, "term_dof")
        for t in np.flatnonzero(host(self.model, "tendon_is_equality")):
            ties.append(set(np.searchsorted(builder.joint_qd_start, dof[tendon == t], side="right") - 1))
        for tie in ties:
            if tie & known and (missing := [names[j] for j in sorted(tie - known) if j in names]):
                raise ValueError(
                    f"{self.robot.name} has a closed loop, and the log lacks the position of {listed(missing)} in it. "
                    "A fit needs every joint of a loop, each a hinge or a slider."
                )
        if absent := [name for index, name in names.items() if index not in known]:
            self.notes.append(f"No log has {listed(absent)}: held still, in the file's pose.")

    def links(self) -> list[str]:
        """Those that have mass, and that a logged joint moves."""
        builder, moving = self.robot.builder, {j.index for j in self.joints}
        bodies = (b for b in range(builder.body_count) if self.arrays["mass"][b] > 0 and moving & set(self.chain(b)))
        return [builder.body_label[body] for body in bodies]

    def original(self) -> dict[tuple[str, str], float]:
        """Every parameter's value in the file."""
        values: dict[tuple[str, str], float] = {}
        for joint in self.joints:
            values |= {(joint.name, kind): self.arrays[kind][joint.dof] for kind in _OF_DOF}
            values |= {(joint.name, "bias"): 0.0, (joint.name, "delay"): 0.0, (joint.name, "gain"): 1.0}
            if servo := self.servos.get(joint.name):
                values |= {(joint.name, "kp"): servo.kp, (joint.name, "kd"): servo.kd}
        for link in self.links():
            body = self.robot.builder.body_label.index(link)
            values[link, "mass"] = self.arrays["mass"][body]
            values |= {(link, f"com_{axis}"): x for axis, x in zip("xyz", self.arrays["com"][body], strict=True)}
        return {key: float(f"{value:.7g}") for key, value in values.items()}

    def sets(self, values: Values, modes: np.ndarray) -> dict[tuple[Any, ...], Any]:
        """The entries of the model's arrays that `values` give. `modes` has a mode, or one a copy, for each joint."""
        sets: dict[tuple[Any, ...], Any] = {}
        moving = {j.dof for j in [*self.joints, *dict(self.followers)]}
        sets |= {("joint_armature", d): _IMMOVABLE for d in range(self.model.joint_dof_count) if d not in moving}
        dof = host(self.model, "actuator_dof")
        gain, bias = (host(self.model, f"actuator_{name}", float).reshape(-1, 3) for name in ("gain", "bias"))
        for joint, mode in zip(self.joints, modes, strict=True):
            sets |= {(f"joint_{kind}", joint.dof): values[joint.name, kind] for kind in _OF_DOF}
            sets["joint_armature", joint.dof] = values[joint.name, "armature"] + _IMMOVABLE * (mode == HELD)
            servo, share = self.servos.get(joint.name), values[joint.name, "gain"] * (1.0 * (mode == TARGET))
            for i in np.flatnonzero(dof == joint.dof).tolist():
                gains, biases = list(gain[i]), list(bias[i])
                if servo and servo.index == i:  # its control becomes the joint's target
                    kp, kd = values[joint.name, "kp"], values[joint.name, "kd"]
                    gains[0], biases[1:] = kp / servo.gear, [-kp / servo.gear**2, -kd / servo.gear**2]
                    ends = host(self.model, "actuator_ctrl_range", float)[i]
                    ends = np.sort(ends * gain[i, 0] * servo.gear / servo.kp) if servo.name else ends
                    sets |= {("actuator_ctrl_range", i, k): ends[k] for k in range(2)}
                sets |= {("actuator_gain", i, k): gains[k] * share for k in range(3)}
                sets |= {("actuator_bias", i, k): biases[k] * share for k in range(3)}
        for i in np.flatnonzero(dof < 0).tolist():  # on tendons: no log says what they did
            sets |= {(f"actuator_{name}", i, k): 0.0 for name in ("gain", "bias") for k in range(3)}
        for link in (owner for owner, kind in values if kind == "mass"):
            body = self.robot.builder.body_label.index(link)
            sets["body_mass", body] = mass = values[link, "mass"]
            sets |= {("body_com", body, k): values[link, f"com_{axis}"] for k, axis in enumerate("xyz")}
            per_kg = self.arrays["inertia"][body] / self.arrays["mass"][body]
            sets |= {("body_inertia", body, i, k): mass * per_kg[i, k] for i, k in np.argwhere(per_kg).tolist()}
        return sets

    def state(self, q: np.ndarray, qd: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rows of the model's `joint_q` and `joint_qd`, for rows of those of `joints`."""
        joint_q, joint_qd = np.tile(self.arrays["q"], (len(q), 1)), np.zeros((len(q), self.model.joint_dof_count))
        joint_q[:, [j.coordinate for j in self.joints]], joint_qd[:, [j.dof for j in self.joints]] = q, qd
        for joint, k in self.followers:
            offset, ratio = self.arrays["mimic_coeffs"][joint.index]
            joint_q[:, joint.coordinate], joint_qd[:, joint.dof] = offset + ratio * q[:, k], ratio * qd[:, k]
        return joint_q, joint_qd
