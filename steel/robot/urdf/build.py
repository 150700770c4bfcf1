"""From a URDF's elements to a `Robot`.

Newton's importer is not used: it loses a planar joint's turn and a capsule's length, collides meshes as triangles,
cannot take every name, and downloads what a file points it to.
"""

import itertools
import math

import newton
import numpy as np
import warp as wp

from steel.robot.document import Node, children, listed
from steel.robot.meshes import Meshes
from steel.robot.robot import UNLIMITED, Robot
from steel.robot.urdf.links import Links
from steel.robot.urdf.tree import JOINT_DOFS, Tree, end, read_tree
from steel.robot.urdf.values import origin, value, values
from steel.robot.urdf.vocabulary import vet
from steel.solver.model.attributes import add_actuator


def build_urdf(root: Node, meshes: Meshes, *, floating: bool, drawn: bool) -> Robot:
    tree = read_tree(root)
    robot = Robot(root.get("name", ""), newton.ModelBuilder(), {}, format="URDF")
    robot.left_out, robot.notes = vet(root)
    links = Links(robot, root, meshes, drawn=drawn)
    for name, link in tree.links.items():
        links.add(name, link)
    _add_joints(robot, tree, floating)
    _add_mimics(robot, tree)
    _add_motors(robot, tree)
    _exclude_neighbours(robot.builder)
    robot.unweighed = links.losses.unweighed
    robot.left_out_of_contacts += links.losses.of_contacts
    robot.left_out += links.losses.of_mass + robot.left_out_of_contacts
    robot.notes += links.losses.notes
    # A velocity limit is the motor's rating, and not a stop: a falling link passes it. MuJoCo ignores it too.
    robot.options = {"enable_joint_limits": True, "enable_joint_friction": True, "enable_joint_velocity_limits": False}
    return robot


def _add_joints(robot: Robot, tree: Tree, floating: bool) -> None:
    builder, bodies = robot.builder, {name: body for body, name in enumerate(tree.links)}
    # A massless root, usually called world, that already has a floating joint stays where it is.
    on_root = [joint.get("type") for joint in tree.joints.values() if bodies[end(joint, "parent")] == 0]
    if floating and not (on_root == ["floating"] and builder.body_mass[0] == 0):
        name = next(name for i in itertools.count() if (name := "floating_base" + "_" * i) not in tree.joints)
        robot.joints[name] = builder.add_joint_free(0, label=name)
    else:
        builder.add_joint_fixed(-1, 0, label="fixed_base")
    for name, joint in tree.joints.items():
        kind, parent, child = joint.attrib["type"], bodies[end(joint, "parent")], bodies[end(joint, "child")]
        common = {"parent": parent, "child": child, "parent_xform": origin(joint), "label": name}
        common["collision_filter_parent"] = kind != "floating"
        if kind == "fixed":
            builder.add_joint_fixed(**common)
        elif kind == "floating":
            robot.joints[name] = index = builder.add_joint_free(**common)
            start = builder.joint_q_start[index]
            builder.joint_q[start : start + 7] = wp.transform_identity()
        elif kind == "planar":
            slides, turn = _planar_axes(joint)
            robot.joints[name] = builder.add_joint_d6(linear_axes=slides, angular_axes=[turn], **common)
        else:
            add = builder.add_joint_prismatic if kind == "prismatic" else builder.add_joint_revolute
            robot.joints[name] = add(axis=_dof(joint, _axis(joint), limited=kind != "continuous"), **common)
    builder.add_articulation(list(range(builder.joint_count)), label=robot.name or None)
    for key in ("effort", "velocity"):
        if negative := [name for name, joint in tree.joints.items() if value(joint, "limit", key) < 0]:
            robot.notes.append(f"A negative {key} limit is taken as none: {listed(negative)}.")


def _axis(joint: Node) -> np.ndarray:
    axis = np.array(values(joint, "axis", "xyz", 1.0, 0.0, 0.0))
    axis /= np.abs(axis).max()
    return axis / np.linalg.norm(axis)


def _planar_axes(joint: Node) -> tuple[list[newton.ModelBuilder.JointDofConfig], newton.ModelBuilder.JointDofConfig]:
    """As in MuJoCo: x and y, after the shortest turn that takes z to the plane's normal."""
    normal = _axis(joint)
    turn = np.array([-normal[1], normal[0], 0, 1 + normal[2]]) if normal[2] > -1 + 1e-12 else np.array([1.0, 0, 0, 0])
    frame = np.reshape(wp.quat_to_matrix(wp.quat(*turn / np.linalg.norm(turn))), (3, 3))
    return [_dof(joint, frame[:, i], limited=True) for i in (0, 1)], _dof(joint, normal, limited=False)


def _dof(joint: Node, axis: np.ndarray, *, limited: bool) -> newton.ModelBuilder.JointDofConfig:
    name = joint.get("name")
    lower = value(joint, "limit", "lower", -math.inf) if limited else -math.inf
    upper = value(joint, "limit", "upper", math.inf) if limited else math.inf
    if lower > upper:
        raise joint.refuse(f"the lower limit of joint {name} ({lower:g}) is above its upper limit ({upper:g})")
    if lower > UNLIMITED or upper < -UNLIMITED:
        raise joint.refuse(f"the limits of joint {name} leave it no finite position")
    dynamics = {key: value(joint, "dynamics", key) for key in ("damping", "friction")}
    for key, amount in dynamics.items():
        if amount < 0:
            raise joint.refuse(f"joint {name} has a negative {key} ({amount:g})")
    stated = {key: value(joint, "limit", key, UNLIMITED) for key in ("effort", "velocity")}
    return newton.ModelBuilder.JointDofConfig(
        axis=axis.tolist(),
        limit_lower=max(lower, -newton.MAXVAL),
        limit_upper=min(upper, newton.MAXVAL),
        actuator_mode=newton.JointTargetMode.POSITION_VELOCITY,
        **{f"{key}_limit": most if 0 <= most < UNLIMITED else UNLIMITED for key, most in stated.items()},
        **dynamics,
    )


def _add_mimics(robot: Robot, tree: Tree) -> None:
    """Each follower is tied to the head of its chain, and starts where that puts it."""
    builder, mimics = robot.builder, {}
    for name, joint in tree.joints.items():
        for mimic in children(joint, "mimic")[:1]:
            leader = tree.joints.get(mimic.get("joint", ""))
            if leader is not None and JOINT_DOFS[leader.attrib["type"]] == JOINT_DOFS[joint.attrib["type"]] == 1:
                mimics[name] = mimic
            else:
                robot.left_out.append(f"the mimic of {name} (no hinge or slider is called {mimic.get('joint')})")
    for name in mimics:
        chain, offset, multiplier = [name], 0.0, 1.0
        while (mimic := mimics.get(chain[-1])) is not None:  # type: ignore[assignment]
            if mimic.attrib["joint"] in chain:
                raise mimic.refuse(f"the mimics of {listed(chain)} go round in a circle")
            offset += multiplier * value(mimic, ".", "offset")
            multiplier *= value(mimic, ".", "multiplier", 1.0)
            chain.append(mimic.attrib["joint"])
        builder.set_joint_mimic(robot.joints[name], robot.joints[chain[-1]], coeffs=(offset, multiplier))
        builder.joint_q[builder.joint_q_start[robot.joints[name]]] = offset


def _add_motors(robot: Robot, tree: Tree) -> None:
    """A control is an effort, which the joint's effort limit clamps. A mimic has no motor of its own."""
    builder = robot.builder
    for name, joint in tree.joints.items():
        if JOINT_DOFS[joint.attrib["type"]] == 1 and builder.joint_mimic_joint[robot.joints[name]] < 0:
            add_actuator(builder, dof=builder.joint_qd_start[robot.joints[name]])
            robot.actuator_names.append(name)


def _exclude_neighbours(builder: newton.ModelBuilder) -> None:
    """Links on fixed joints are one part, and a part collides neither with itself nor with the one that it hangs on."""
    part, pairs = list(range(builder.body_count)), []
    for kind, parent, child in zip(builder.joint_type, builder.joint_parent, builder.joint_child, strict=True):
        if parent >= 0 and kind == newton.JointType.FIXED:
            part[child] = part[parent]
        elif parent >= 0 and kind != newton.JointType.FREE:
            pairs.append((part[parent], child))
    shapes: dict[int, list[int]] = {body: [] for body in part}
    for shape, body in enumerate(builder.shape_body):
        if builder.shape_flags[shape] & newton.ShapeFlags.COLLIDE_SHAPES:
            shapes[part[body]].append(shape)
    above = {child: parent for parent, child in pairs}
    for child, parent in above.items():  # a universal or ball joint is written as hinges with bare links between
        while not shapes[parent] and parent in above:
            pairs.append((parent := above[parent], child))
    within = (pair for own in shapes.values() for pair in itertools.combinations(own, 2))
    between = (pair for a, b in pairs for pair in itertools.product(shapes[a], shapes[b]))
    for a, b in itertools.chain(within, between):
        if builder.shape_body[a] != builder.shape_body[b]:
            builder.add_shape_collision_filter_pair(a, b)
