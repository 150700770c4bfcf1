"""Every number that a piece of advice may change."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from steel.check.analysis.poses import Poses
from steel.check.analysis.settings import LARGEST_STEP, MUJOCO_INTEGRATORS, SMALLEST_STEP, Settings
from steel.check.reading.robot import CheckedRobot

TRIAL_FREQUENCY = 5.0  # Hz, of the drive of a joint whose gains nobody gave
RESOLVED = 0.5  # ω·h up to which a step follows a drive faithfully
_DEFAULT_STEP = {"steel": 1 / 240, "mujoco": 0.002}

Change = Mapping[str, Any]  # a field of Setup: its new value, or for an array {index: new value}


@dataclass(frozen=True, eq=False)
class Setup:
    """The fields have the names that the solver or `newton.Model` gives them, in the order of the MuJoCo model."""

    simulator: str
    dt: float
    integrator: str
    damping_mode: str
    spring_mode: str
    actuator_mode: str  # of the damping of actuators and tendons
    drives: str  # "explicit": a PD loop in the user's code stands in for each drive that has gains of its own
    control_rate: float | None  # of that loop; None is every step
    self_collision: bool
    own_gains: np.ndarray  # the file or the user gave them. The check's own drives are implicit in any simulator.
    servoed: np.ndarray  # the file's actuators have the gains, and nothing switches those off
    joint_armature: np.ndarray
    joint_damping: np.ndarray
    joint_stiffness: np.ndarray
    joint_friction: np.ndarray
    joint_effort_limit: np.ndarray
    joint_target_ke: np.ndarray
    joint_target_kd: np.ndarray
    actuator_kp: np.ndarray  # these two for an actuator that is not one joint's, and otherwise 0
    actuator_kv: np.ndarray
    tendon_stiffness: np.ndarray
    tendon_damping: np.ndarray
    body_mass: np.ndarray
    body_inertia: np.ndarray

    def changed(self, change: Change) -> "Setup":
        fields = integrator_modes(change.get("integrator")) | dict(change)
        for name, entries in change.items():
            if isinstance(entries, Mapping):
                fields[name] = getattr(self, name).copy()
                for index, value in entries.items():
                    fields[name][index] = value
        return dataclasses.replace(self, **fields)

    def fingerprint(self) -> bytes:
        return b"".join(v.tobytes() if isinstance(v, np.ndarray) else repr(v).encode() for v in vars(self).values())

    @property
    def steels_integrator(self) -> str:
        """MuJoCo's others are Euler, with the modes that they imply."""
        return self.integrator if self.integrator in ("stable", "rk4") else "euler"

    @property
    def decimation(self) -> int:
        """The steps from one update of the PD loop to the next."""
        return max(round(1 / (self.control_rate * self.dt)), 1) if self.control_rate else 1

    @property
    def period(self) -> float:
        return self.decimation * self.dt

    @property
    def looped(self) -> np.ndarray:
        """The DOFs that the PD loop drives."""
        return np.asarray(self.own_gains & (self.drives == "explicit"))

    @property
    def by_file(self) -> np.ndarray:
        """The DOFs that the file's servos drive."""
        return np.asarray(self.servoed & self.own_gains & ~self.looped)

    @property
    def added(self) -> np.ndarray:
        """The DOFs that get a drive of the simulator's: one of Steel's, or a position actuator."""
        return np.asarray((self.joint_target_ke + self.joint_target_kd > 0) & ~self.looped & ~self.by_file)

    def driving(self, kept: np.ndarray) -> "Setup":
        """With the other DOFs' drives off."""
        return self.changed({name: getattr(self, name) * kept for name in ("joint_target_ke", "joint_target_kd")})


def integrator_modes(integrator: str | None) -> dict[str, Any]:
    """What one of MuJoCo's integrators implies. Euler's damping is a flag of its own."""
    if integrator == "euler":
        return {"actuator_mode": "explicit"}
    if integrator not in MUJOCO_INTEGRATORS:
        return {}
    mode = "explicit" if integrator == "rk4" else "implicit"
    springs = "implicit" if integrator == "discrete" else "explicit"
    return {"actuator_mode": mode, "damping_mode": mode, "spring_mode": springs}


def held_inertia(poses: Poses, armature: np.ndarray) -> np.ndarray:
    """(pose, DOF): the inertia that a DOF moves while the others are held, but for those that mimic it."""
    moves = poses.coupling + np.diag(~poses.coupling.any(axis=0))
    return np.asarray(np.sum(moves * ((poses.mass_matrix + np.diag(armature)) @ moves), axis=1))


def trial_rate(dt: float) -> float:
    """The natural frequency of a trial drive, rad/s."""
    return min(2 * np.pi * TRIAL_FREQUENCY, RESOLVED / dt)


def initial_setup(robot: CheckedRobot, poses: Poses, settings: Settings) -> Setup:
    """The robot as the file and the settings give it.

    An actuated DOF without gains gets a critically damped trial drive. A `ke` without a `kd` is critically damped too.
    """
    arrays, options = robot.arrays(), _options(robot, settings)
    dt = float(np.clip(settings.dt or robot.dt or _DEFAULT_STEP[options["simulator"]], SMALLEST_STEP, LARGEST_STEP))
    armature, ke, kd = (settings.per_dof(name, robot) for name in ("armature", "ke", "kd"))
    arrays["joint_armature"] = np.where(np.isnan(armature), arrays["joint_armature"], armature)
    inertia = held_inertia(poses, arrays["joint_armature"]).max(axis=0)

    file_ke, file_kd = arrays["joint_target_ke"], arrays["joint_target_kd"]
    in_file = file_ke + file_kd > 0
    own = in_file | ~np.isnan(ke) | ~np.isnan(kd)
    driven = (own | robot.mask("actuated")) & (arrays["joint_effort_limit"] > 0)
    kd = np.where(np.isnan(kd) & np.isnan(ke) & in_file, file_kd, kd)
    ke = np.where(np.isnan(ke), np.where(in_file, file_ke, inertia * trial_rate(dt) ** 2), ke)
    kd = np.where(np.isnan(kd), 2 * np.sqrt(ke * inertia), kd)
    arrays["joint_target_ke"], arrays["joint_target_kd"] = ke * driven, kd * driven
    options.update(arrays)
    return Setup(dt=dt, own_gains=own & driven, servoed=in_file & ((file_ke > 0) | (ke == 0)), **options)


def _options(robot: CheckedRobot, settings: Settings) -> dict[str, Any]:
    """MJCF is checked for MuJoCo, unless the settings ask for what only Steel has."""
    own = list(MUJOCO_INTEGRATORS)[robot.model.opt.integrator]
    integrator = settings.integrator or own
    implied = integrator_modes(own if integrator == "stable" else integrator)
    given = {name: mode for name in ("damping_mode", "spring_mode") if (mode := getattr(settings, name))}
    modes = {"damping_mode": "implicit" if robot.euler_damping else "explicit", "spring_mode": "explicit"} | implied
    lacks = ["the stable integrator"] * (integrator == "stable")
    lacks += [
        f"{mode} {'damping' if name == 'damping_mode' else 'springs'} with {MUJOCO_INTEGRATORS.get(integrator)}"
        for name, mode in given.items()
        if mode != modes[name] and (name, integrator) != ("damping_mode", "euler")
    ]
    if lacks and settings.simulator == "mujoco":
        raise ValueError(f"MuJoCo does not have {lacks[0]}: leave that option out, or check for Steel")
    if robot.format == "MJCF" and not settings.self_collision:
        raise ValueError("self_collision is for URDF: an MJCF file says which links collide, with contype or <exclude>")
    simulator = settings.simulator or ("mujoco" if robot.format == "MJCF" and not lacks else "steel")
    return (
        modes
        | given
        | {
            "simulator": simulator,
            "integrator": integrator,
            "self_collision": bool(settings.self_collision),
            "drives": settings.drives or ("explicit" if settings.control_rate else "implicit"),
            "control_rate": settings.control_rate and float(settings.control_rate),
        }
    )
