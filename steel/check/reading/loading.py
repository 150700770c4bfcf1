"""From a URDF or MJCF file to a Robot, through Newton's importers."""

import copy
import dataclasses
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import tostring

import newton
import numpy as np

from steel.check.reading.actuators import apply_actuators
from steel.check.reading.meshes import Meshes
from steel.check.reading.mjcf import prepare_mjcf
from steel.check.reading.robot import UNLIMITED, Dof, Robot
from steel.check.reading.source import Source
from steel.check.reading.urdf import prepare_urdf
from steel.check.wording import listed
from steel.robot.document import MAX_DOFS, UnreadableRobot, read_xml
from steel.solver.model.omissions import omissions


def load_robot(
    path: Path, *, floating: bool | None = None, package_dirs: Sequence[Path] = (), drawn: bool = False
) -> Robot:
    """Read a robot. Meshes are opened only where a link takes its mass from one, unless the robot is to be `drawn`."""
    root = read_xml(path)
    with tempfile.TemporaryDirectory() as staging, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        meshes = Meshes(path.absolute().parent, package_dirs, Path(staging), drawn=drawn)
        if root.tag == "robot":
            source = prepare_urdf(root, meshes)
        elif root.tag == "mujoco":
            source = prepare_mjcf(root, path, meshes)
        else:
            raise root.refuse(f"the root element is <{root.tag}>, but URDF has <robot> and MJCF has <mujoco>")
        source.notes += meshes.notes()
        builder = _import(source, path, floating)
        said = [str(w.message) for w in caught if issubclass(w.category, UserWarning)]
    source.notes += [f"Newton's importer says: {source.aliases.restore(text)}" for text in dict.fromkeys(said)]

    links = [_name(source, label) for label in builder.body_label]
    joints = [_name(source, label) for label in builder.joint_label]
    dofs = _dofs(builder, source, joints)
    if all(dof.free for dof in dofs):
        raise UnreadableRobot(f"{path.name} has no hinge, slider or ball joint, so there is nothing to check")
    if len(dofs) > MAX_DOFS:
        raise UnreadableRobot(f"{path.name} has {len(dofs)} degrees of freedom, past the limit of {MAX_DOFS}")
    _validate_joints(builder, dofs, source, path)
    robot = Robot(path, source, builder, finalize(builder), links, joints, dofs, {})
    apply_actuators(robot)
    source.unsimulated += _left_out(robot)
    return robot


def _left_out(robot: Robot) -> list[str]:
    """What the solver says that it will not simulate."""
    model = copy.copy(robot.model)
    model.joint_label, model.body_label = robot.joints, robot.links
    found = omissions(model, decided=("enable_joint_friction", "enable_joint_limits"))
    return [robot.source.aliases.restore(str(omission)) for omission in found]


def finalize(builder: newton.ModelBuilder) -> newton.Model:
    """The model on the CPU, so that a verdict does not depend on the machine's GPU."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=".*[Ii]nertia.*")  # the check names each repair itself
        return builder.finalize(device="cpu")


def _import(source: Source, path: Path, floating: bool | None) -> newton.ModelBuilder:
    builder = newton.ModelBuilder()
    xml = tostring(source.root, encoding="unicode")
    try:
        if source.format == "URDF":
            builder.add_urdf(xml, floating=floating, joint_ordering=None)  # its own sort recurses once a link
        else:
            builder.add_mjcf(xml, floating=floating, parse_cameras=False)
    except Exception as error:  # the importers raise whatever the offending line raises
        reason = source.aliases.restore(f"{type(error).__name__}: {error}")
        raise UnreadableRobot(f"Newton's importer cannot read {path.name}: {reason}") from error
    # No trial uses contacts. Without colliding shapes the model is quick to build, and a page can run it.
    colliding = int(newton.ShapeFlags.COLLIDE_SHAPES | newton.ShapeFlags.COLLIDE_PARTICLES)
    builder.shape_flags[:] = [int(flags) & ~colliding for flags in builder.shape_flags]
    return builder


def _name(source: Source, label: str) -> str:
    return source.aliases.restore(label.rpartition("/")[2])


def _dofs(builder: newton.ModelBuilder, source: Source, joints: list[str]) -> list[Dof]:
    dofs = []
    for joint, (linear, angular) in enumerate(builder.joint_dof_dim):
        kind = builder.joint_type[joint]
        free = kind == newton.JointType.FREE or builder.joint_articulation[joint] < 0
        # Newton merges the joints of an MJCF body into one, slides first.
        merged = source.aliases.found_in(builder.joint_label[joint].rpartition("/")[2])
        names = [source.aliases.restore(alias) for alias in sorted(merged, key=lambda a: a not in source.slides)]
        if len(names) != linear + angular:
            names = [f"{joints[joint]}[{axis}]" for axis in range(linear + angular)]
        for axis, name in enumerate(names):
            coord = None if free or kind == newton.JointType.BALL else builder.joint_q_start[joint] + axis
            dof = Dof(name, joint, coord, axis < linear, free, coord is not None)
            if (leader := builder.joint_mimic_joint[joint]) >= 0:
                offset, multiplier = builder.joint_mimic_coeffs[joint]
                follows = (builder.joint_qd_start[leader] + axis, float(offset), float(multiplier))
                dof = dataclasses.replace(dof, actuated=False, follows=follows)
            dofs.append(dof)
    return dofs


def _validate_joints(builder: newton.ModelBuilder, dofs: list[Dof], source: Source, path: Path) -> None:
    for quantity in ("damping", "stiffness", "friction", "armature"):
        for dof, value in zip(dofs, getattr(builder, f"joint_{quantity}"), strict=True):
            if value < 0:
                raise UnreadableRobot(f"{path.name}: joint {dof.name} has a negative {quantity} ({value:g})")
    for dof, lower, upper in zip(dofs, builder.joint_limit_lower, builder.joint_limit_upper, strict=True):
        if lower > upper:
            raise UnreadableRobot(
                f"{path.name}: the lower limit of joint {dof.name} ({lower:g}) is above its upper limit ({upper:g})"
            )
    if negative := np.flatnonzero(np.array(builder.joint_effort_limit) < 0).tolist():
        source.notes.append(f"A negative effort limit is taken as none: {listed([dofs[i].name for i in negative])}.")
        for index in negative:
            builder.joint_effort_limit[index] = UNLIMITED
    # The solver leaves velocity limits off unless asked, and they would hide the speeds that the trials look for.
    builder.joint_velocity_limit[:] = [UNLIMITED] * len(dofs)
