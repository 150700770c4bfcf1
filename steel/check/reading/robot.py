"""The check's view of `load_robot`'s robot: a MuJoCo model to measure, and where each of its parts is in Steel's."""

import copy
import functools
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import mujoco
import newton
import numpy as np

from steel.check.reading.actuators import Actuators, among, ranges
from steel.check.reading.dofs import Dof, dofs_of, flag_on
from steel.check.reading.rig import add_rig, floor_of, rigged
from steel.check.reading.twin import fill_in, inertias, twin_spec
from steel.robot.coordinates import coordinate_order
from steel.robot.document import UnreadableRobot
from steel.robot.robot import UNLIMITED, Robot

_HOME = re.compile("home|stand|stance|init|default|neutral|ready", re.IGNORECASE)


class Start(NamedTuple):
    """A pose that the file gives, with the controls that go with it."""

    keyframe: str | None
    q: np.ndarray
    ctrl: np.ndarray


class InNewton(NamedTuple):
    """Newton's index for each of the MuJoCo model's. The world's is −1."""

    coords: np.ndarray
    dofs: np.ndarray
    bodies: np.ndarray


@dataclass(eq=False)
class CheckedRobot:
    loaded: Robot
    model: mujoco.MjModel  # the file's own or a URDF's twin, with `add_rig`
    links: list[str]  # the first is the world
    dofs: list[Dof]
    actuators: Actuators  # the file's
    in_newton: InNewton
    redraw: Callable[[], Robot]  # loads it again, with the meshes that are only for drawing

    @property
    def name(self) -> str:
        return self.loaded.name

    @property
    def format(self) -> str:
        return self.loaded.format

    @property
    def dt(self) -> float | None:
        return None if self.loaded.mujoco is None else float(self.model.opt.timestep)

    @property
    def euler_damping(self) -> bool:
        return flag_on(self.model, "EULERDAMP")

    @property
    def gravity(self) -> np.ndarray:
        return np.asarray(self.model.opt.gravity * flag_on(self.model, "GRAVITY"))

    def mask(self, attribute: str) -> np.ndarray:
        """Which DOFs are `slides`, `free`, `actuated` or `in_loop`."""
        return np.array([getattr(dof, attribute) for dof in self.dofs], dtype=bool)

    @functools.cached_property
    def coords(self) -> np.ndarray:
        """The place in qpos of each hinge and slider, and −1 for other DOFs."""
        return np.array([-1 if dof.coord is None else dof.coord for dof in self.dofs])

    @functools.cached_property
    def bodies(self) -> np.ndarray:
        """Which are the robot's, and neither scenery nor loose objects."""
        roots = self.model.body_rootid
        return np.isin(roots, [roots[dof.body] for dof in self.dofs if not dof.free])

    @functools.cached_property
    def base(self) -> int | None:
        """The floating base, which is the first body on a free joint that has another joint below it."""
        free, parents = self.mask("free"), self.model.dof_parentid
        return next((self.dofs[p].body for i, p in enumerate(parents) if p >= 0 and free[p] and not free[i]), None)

    @property
    def floating(self) -> bool:
        return self.base is not None

    @property
    def has_loops(self) -> bool:
        return bool(self.mask("in_loop").any())

    @property
    def own_floor(self) -> bool:
        return self.loaded.mujoco is not None and floor_of(self.loaded.mujoco) is not None

    @functools.cached_property
    def limits(self) -> np.ndarray:
        """(DOF, 2), infinite where there are none. A ball joint has its largest turn either way."""
        model = self.model
        bounds = ranges(model.jnt_limited & flag_on(model, "LIMIT"), model.jnt_range)
        balls = among(model.jnt_type, mujoco.mjtJoint.mjJNT_BALL)
        bounds[balls, 0] = -bounds[balls, 1]
        return np.asarray(bounds[model.dof_jntid])

    @functools.cached_property
    def starts(self) -> list[Start]:
        """The model's own pose, and then each keyframe."""
        model, count = self.loaded.mujoco, len(self.actuators.names)
        starts = [Start(None, self.model.qpos0, np.zeros(count))]
        if model is None:
            return [starts[0]._replace(q=np.array(self.loaded.builder.joint_q, float)[self.in_newton.coords])]
        keys = [model.key(i) for i in range(model.nkey)]
        return starts + [Start(key.name or str(key.id), key.qpos, key.ctrl[model.actuator_ctrladr]) for key in keys]

    @property
    def home(self) -> Start:
        """The keyframe in which the robot is meant to start, as far as its name tells, or else its own pose."""
        own, *keys = self.starts
        return keys[0] if len(keys) == 1 else next((key for key in keys if _HOME.search(key.keyframe or "")), own)

    def owner(self, field: str, index: int) -> str:
        """The name of whatever has this entry in an array of a `Setup`."""
        if field.startswith("tendon_"):
            return str(self.model.tendon(index).name or f"tendon_{index}")
        if field.startswith("joint_"):
            return self.dofs[index].name
        return (self.links if field.startswith("body_") else self.actuators.names)[index]

    def geared(self, name: str) -> np.ndarray:
        """The `armature` or `damping` that actuators add to each DOF."""
        own = getattr(self.model, f"actuator_{name}")[: len(self.actuators.names)]
        return self.actuators.on_dofs(own * self.actuators.gear**2)

    @functools.cached_property
    def armature(self) -> np.ndarray:
        return np.asarray(self.model.dof_armature + self.geared("armature"))

    @functools.cached_property
    def effort_cap(self) -> np.ndarray:
        """Each joint's own limit on the effort of all its actuators."""
        model = self.model
        caps = np.abs(ranges(model.jnt_actfrclimited, model.jnt_actfrcrange)).max(axis=1)
        return np.asarray(np.minimum(caps, UNLIMITED)[model.dof_jntid])

    def arrays(self) -> dict[str, np.ndarray]:
        """The file's values for the arrays of a `Setup`."""
        model, actuators = self.model, self.actuators
        springs, dampers = flag_on(model, "SPRING"), flag_on(model, "DAMPER")
        compensated = (model.jnt_actgravcomp & model.jnt_actfrclimited)[model.dof_jntid].astype(bool)
        return {
            "joint_armature": self.armature.copy(),
            "joint_damping": (model.dof_damping + self.geared("damping")) * dampers,
            "joint_stiffness": model.jnt_stiffness[model.dof_jntid] * springs,
            "joint_friction": model.dof_frictionloss * flag_on(model, "FRICTIONLOSS"),
            "joint_effort_limit": np.where(compensated, self.effort_cap, np.minimum(self.effort_cap, actuators.effort)),
            "joint_target_ke": actuators.ke,
            "joint_target_kd": actuators.kd,
            "actuator_kp": actuators.kp * (actuators.dof < 0),
            "actuator_kv": actuators.kv * (actuators.dof < 0),
            "tendon_stiffness": model.tendon_stiffness * springs,
            "tendon_damping": model.tendon_damping * dampers,
            "body_mass": model.body_mass.copy(),
            "body_inertia": inertias(model),
        }


def built(loaded: Robot, *, ground: bool = False) -> newton.Model:
    """On the CPU, so that a verdict does not depend on the machine's GPU, and for Steel's own collisions only.

    Newton takes seconds to prepare the faces of a large hull for its pipeline. So it is shown only the vertices.
    """
    builder, sources = copy.copy(loaded.builder), loaded.builder.shape_source
    builder.shape_source = [
        newton.Mesh(mesh.vertices, [0, 0, 0], compute_inertia=False) if kind == newton.GeoType.CONVEX_MESH else mesh
        for kind, mesh in zip(builder.shape_type, sources, strict=True)
    ]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=".*[Ii]nertia.*")  # the check names each repair itself
        warnings.filterwarnings("ignore", message="Convex support")  # about Newton's own collision code
        model = replace(loaded, builder=builder).model(ground=ground, device="cpu")
    model.shape_source[: len(sources)] = sources
    return model


def checked_robot(read: Callable[..., Robot]) -> CheckedRobot:
    """`read` is `read_robot` with the file and the user's options."""
    loaded = read(drawn=False, extend=rigged)
    if all(loaded.builder.joint_type[joint] == newton.JointType.FREE for joint in loaded.joints.values()):
        name = loaded.path.name if loaded.path else loaded.name
        raise UnreadableRobot(f"{name} has no hinge, slider or ball joint, so there is nothing to check")
    model, in_newton = twin_of(loaded) if loaded.mujoco is None else (loaded.extended, _places(loaded))
    builder = loaded.builder
    names = {joint: name for name, joint in loaded.joints.items()}
    joints = np.repeat(np.arange(builder.joint_count), np.sum(builder.joint_dof_dim, axis=1))[in_newton.dofs]
    free = np.array(builder.joint_type)[joints] == newton.JointType.FREE
    actuators = Actuators.of(model, 0 if loaded.mujoco is None else loaded.mujoco.nactuator)
    actuated = np.isin(np.arange(model.nv), actuators.dof) | (not actuators.names)
    dofs = dofs_of(model, [names[joint] for joint in joints], free, actuated)
    links = ["world", *(builder.body_label[body] for body in in_newton.bodies[1:])]
    return CheckedRobot(loaded, model, links, dofs, actuators, in_newton, functools.partial(read, drawn=True))


def _places(loaded: Robot) -> InNewton:
    builder, joints, model = loaded.builder, list(loaded.joints.values()), loaded.mujoco
    dofs = [builder.joint_qd_start[j] + axis for j in joints for axis in range(sum(builder.joint_dof_dim[j]))]
    links = {label: link for link, label in enumerate(builder.body_label)}
    bodies = [-1, *(links[model.body(body).name or f"body_{body}"] for body in range(1, model.nbody))]
    return InNewton(coordinate_order(builder, joints), np.array(dofs), np.array(bodies))


def twin_of(loaded: Robot) -> tuple[mujoco.MjModel, InNewton]:
    builder, spec = loaded.builder, twin_spec(loaded.builder)
    free = [j for j in loaded.joints.values() if builder.joint_type[j] == newton.JointType.FREE]
    add_rig(spec, bool(free), idle=[str(builder.joint_qd_start[j] + axis) for j in free for axis in range(3)])
    model = spec.compile()
    firsts = np.array([int(model.joint(joint).name) for joint in range(model.njnt)])
    dofs = (firsts - model.jnt_dofadr)[model.dof_jntid] + np.arange(model.nv)
    owners = np.repeat(np.arange(builder.joint_count), np.sum(builder.joint_dof_dim, axis=1))[dofs]
    bodies = np.array([-1, *(int(model.body(body).name) for body in range(1, model.nbody))])
    fill_in(model, built(loaded), dofs, bodies)
    return model, InNewton(coordinate_order(builder, list(dict.fromkeys(owners.tolist()))), dofs, bodies)
