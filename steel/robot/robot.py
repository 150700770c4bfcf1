"""What a robot file says, as a Newton model and the solver options that it needs."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import newton
import numpy as np
import warp as wp

from steel.robot.coordinates import to_qpos, to_qvel
from steel.simulation.simulation import Simulation
from steel.simulation.trajectory import Trajectory
from steel.solver.compile import quiet

UNLIMITED = 1e6  # Newton's effort and velocity limit where a file gives none


@dataclass(frozen=True, eq=False)
class RobotTrajectory(Trajectory):
    """A trajectory with a frame for every step.

    Attributes:
        qpos: Frame × the coordinates of `joint_names`, as MuJoCo has them: a quaternion is w, x, y, z.
        qvel: Frame × their velocities. A free joint's are those of its body's origin, and angular ones are in the
            body's frame.
    """

    qpos: np.ndarray = field(kw_only=True)
    qvel: np.ndarray = field(kw_only=True)


@dataclass(eq=False, repr=False)
class Robot:
    """A robot as its file describes it.

    Attributes:
        name: The file's own name for it.
        builder: One world with the robot, and whatever else the file has. Its labels are the file's names, and its
            masses and inertias are as the file states them: Newton repairs impossible ones in the `model`.
        joints: Each joint that moves, by its name and in the file's order: its index in the model.
        dt: The file's step [s].
        options: The solver's options that give the file's physics.
        left_out: What the file asks for that Steel does not simulate.
        actuator_names: In the order of ``ctrl``. A URDF has a motor on each hinge and slider that is no mimic.
        keyframes: The file's, by name, each as the targets that `Simulation.set` takes.
        mujoco: For MJCF, the compiled ``mujoco.MjModel``.
        path: The file.
        format: ``"MJCF"`` or ``"URDF"``, which is also what xacro expands to.
        package_dirs: Where its packages were looked for.
        notes: What else there is to know about how the file was read. None of it changes the motion.
        left_out_of_contacts: Those of `left_out` that are collision shapes, and matter only to contacts.
        weighed_by_shape: The links of a URDF that state no mass, and take it from their collision shapes.
        unweighed: The links whose mass should come from a mesh that could not be read.
        expansion: For xacro, the URDF that it expands to.
    """

    name: str
    builder: newton.ModelBuilder
    joints: dict[str, int]
    dt: float = 1 / 240
    options: dict[str, Any] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)
    actuator_names: list[str] = field(default_factory=list)
    keyframes: Mapping[str, Mapping[str, np.ndarray]] = field(default_factory=dict)
    mujoco: Any = None
    extended: Any = None  # see `read_robot`
    path: Path | None = None
    format: str = "MJCF"
    notes: list[str] = field(default_factory=list)
    left_out_of_contacts: list[str] = field(default_factory=list)
    weighed_by_shape: list[str] = field(default_factory=list)
    unweighed: list[str] = field(default_factory=list)
    expansion: bytes | None = None
    package_dirs: list[Path] = field(default_factory=list)

    def __repr__(self) -> str:
        return f"Robot({self.name!r}, {len(self.joints)} joints, {len(self.actuator_names)} actuators)"

    @property
    def joint_names(self) -> list[str]:
        """In the order of ``qpos``."""
        return list(self.joints)

    @property
    def floating(self) -> bool:
        """Whether anything moves on a free joint."""
        return any(self.builder.joint_type[joint] == newton.JointType.FREE for joint in self.joints.values())

    def model(self, worlds: int = 1, *, ground: bool = False, device: wp.DeviceLike = None) -> newton.Model:
        """The Newton model, with a copy of the robot in each world, and on request a `ground` plane under all."""
        if not (isinstance(worlds, int | np.integer) and worlds >= 1):
            raise ValueError(f"worlds must be a whole number of at least 1, not {worlds!r}")
        if worlds == 1:
            # Meshes are shared, as `replicate` shares them: Newton keeps a hull's tables on its mesh.
            scene = copy.deepcopy(self.builder, {id(source): source for source in self.builder.shape_source})
        else:
            scene = newton.ModelBuilder(gravity=self.builder.gravity)
            scene.replicate(self.builder, int(worlds))
        if ground:
            scene.add_ground_plane()
        with quiet():  # MuJoCo's compiler has checked its inertias, and Newton's would alter the smallest
            return scene.finalize(device=device, skip_validation_inertia=self.mujoco is not None)

    def simulation(
        self, worlds: int = 1, *, keyframe: str | int | None = None, ground: bool = False, **options: Any
    ) -> Simulation:
        """A `Simulation` at the file's step and with its options, unless `options` give others."""
        options = {"dt": self.dt, **self.options, **options}
        sim = Simulation(self.model(worlds, ground=ground), **options)
        if keyframe is not None:
            sim.set({name: np.tile(values, worlds) for name, values in self.keyframe(keyframe).items()})
        return sim

    def keyframe(self, key: str | int) -> Mapping[str, np.ndarray]:
        """One of `keyframes`, by its name or number."""
        if key in self.keyframes:
            return self.keyframes[str(key)]
        if isinstance(key, int) and 0 <= key < len(self.keyframes):
            return list(self.keyframes.values())[key]
        raise ValueError(f"{self.name} has no keyframe {key!r}. It has: {', '.join(self.keyframes) or 'none'}.")

    def rollout(
        self, seconds: float = 1.0, ctrl: Any = None, keyframe: str | int | None = None, **options: Any
    ) -> RobotTrajectory:
        """Simulate at the file's step, and record every step.

        Args:
            seconds: How long.
            ctrl: A value for each actuator, a row of them a step, or a controller. By default the keyframe's, or zero.
            keyframe: The name or number of the one to start from.
            **options: Those of `simulation`, such as `ground`, and the solver's.
        """
        dt = options.get("dt", self.dt)
        sim = self.simulation(keyframe=keyframe, **options)
        run = sim.rollout(seconds, fps=1 / dt, inputs=None if ctrl is None else {"ctrl": ctrl})
        joints = list(self.joints.values())
        qvel = to_qvel(self.builder, joints, run.joint_q, run.joint_qd)
        return RobotTrajectory(**vars(run), qpos=to_qpos(self.builder, joints, run.joint_q), qvel=qvel)
