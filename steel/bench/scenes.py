"""The benchmark's scenes."""

import functools
import math
from pathlib import Path
from typing import Any

import newton
import numpy as np
import warp as wp
from newton import Model, ModelBuilder

DT = 1 / 240
BOXES, BOX_HALF = 8, 0.05
HAND_HEIGHT = 0.3
LIMITS = {"limit_lower": -1.25, "limit_upper": 1.25, "velocity_limit": 2.0}  # of the chain, where a variant has any

# Each robot's file among Newton's examples, and the height that its base is dropped from.
_ROBOTS = {"ant": ("nv_ant.xml", 0.7), "quadruped": ("quadruped.urdf", 0.7), "humanoid": ("nv_humanoid.xml", 1.4)}


def shifted(x: float = 0.0, z: float = 0.0) -> wp.transform:
    return wp.transform(wp.vec3(x, 0.0, z), wp.quat_identity())


def chain(links: int = 6, angle: float = 1.2, **joint: Any) -> ModelBuilder:
    """Capsules of 10 cm that hang from a height of 1 m, swung out by `angle`."""
    builder = ModelBuilder()
    parent, anchor, joints = -1, shifted(z=1.0), []
    for i in range(links):
        link = builder.add_link(xform=shifted(z=0.95 - i / 10))
        builder.add_shape_capsule(link, radius=0.02, half_height=0.03)
        frames = {"parent_xform": anchor, "child_xform": shifted(z=0.05)}
        joints.append(builder.add_joint_revolute(parent, link, axis=(0, 1, 0), **frames, **joint))
        parent, anchor = link, shifted(z=-0.05)
    builder.add_articulation(joints)
    builder.joint_q[0] = angle
    return builder


def stack() -> ModelBuilder:
    """Boxes of 1 kg, each 0.2 mm above the last."""
    builder = ModelBuilder()
    material = ModelBuilder.ShapeConfig(mu=0.6, density=(2 * BOX_HALF) ** -3)
    for level in range(BOXES):
        box = builder.add_body(xform=shifted(z=BOX_HALF + level * (2 * BOX_HALF + 2e-4)))
        builder.add_shape_box(box, hx=BOX_HALF, hy=BOX_HALF, hz=BOX_HALF, cfg=material)
    return builder


def cartpole() -> ModelBuilder:
    """A pole of 0.1 kg and 1 m that leans by 0.1 rad on a cart of 1 kg."""
    builder = ModelBuilder()
    cart = builder.add_link(mass=1.0, inertia=wp.mat33(np.eye(3) / 100))
    pole = builder.add_link(mass=0.1, com=wp.vec3(0, 0, 0.5), inertia=wp.mat33(np.diag([1, 1, 0.01]) / 120))
    rail = builder.add_joint_prismatic(-1, cart, axis=(1, 0, 0))
    builder.add_articulation([rail, builder.add_joint_revolute(cart, pole, axis=(0, 1, 0))])
    builder.joint_q[1] = 0.1
    return builder


def robot(name: str) -> ModelBuilder:
    """A floating robot whose PD drives hold it as near its zero pose as the limits allow."""
    file, height = _ROBOTS[name]
    path = str(Path(newton.__file__).parent / "examples" / "assets" / file)
    builder = ModelBuilder()
    if file.endswith(".urdf"):
        builder.default_joint_cfg.armature = 0.01
        builder.add_urdf(path, floating=True, enable_self_collisions=False, ignore_inertial_definitions=True)
    else:
        builder.add_mjcf(path, ignore_names=["floor", "ground"], up_axis="Z", enable_self_collisions=False)
    builder.joint_q[2] = height
    count = builder.joint_dof_count - 6
    low, high = np.array(builder.joint_limit_lower[6:]), np.array(builder.joint_limit_upper[6:])
    builder.joint_q[-count:] = builder.joint_target_q[-count:] = np.clip(0.0, low + 0.1, high - 0.1).tolist()
    builder.joint_target_ke[6:], builder.joint_target_kd[6:] = [150.0] * count, [5.0] * count
    builder.joint_target_mode[6:] = [int(newton.JointTargetMode.POSITION)] * count
    return builder


def fallen(name: str) -> ModelBuilder:
    """The same on its face, with its drives' stiffness off. The ant, whose legs point every way, is on its back."""
    builder = robot(name)
    builder.joint_target_ke = [0.0] * builder.joint_dof_count
    builder.joint_q[2:7] = [0.3, 0.0, 1.0, 0.0, 0.0] if name == "ant" else [0.3, 0.0, 0.5**0.5, 0.0, 0.5**0.5]
    return builder


def boxes(count: int, height: int) -> ModelBuilder:
    """Boxes of 1 kg in slightly leaning columns, 25 cm apart."""
    builder, side = ModelBuilder(), math.ceil(math.sqrt(count / height))
    for i in range(count):
        column, level = divmod(i, height)
        place = wp.vec3(0.25 * (column % side) + 0.005 * level, 0.25 * (column // side), 0.051 + 0.102 * level)
        box = builder.add_body(xform=wp.transform(place, wp.quat_identity()))
        builder.add_shape_box(box, hx=BOX_HALF, hy=BOX_HALF, hz=BOX_HALF, cfg=ModelBuilder.ShapeConfig(mu=0.6))
    return builder


def pile(count: int) -> ModelBuilder:
    """Boxes, spheres, capsules and cylinders that fall into a bin 90 cm wide, 25 to a layer."""
    builder, rng = ModelBuilder(), np.random.default_rng(0)
    material = ModelBuilder.ShapeConfig(mu=0.6, gap=0.02)
    for x, y in ((1, 0), (-1, 0), (0, 1), (0, -1)):
        wall = wp.transform(wp.vec3(0.5 * x, 0.5 * y, 0.7), wp.quat_identity())
        builder.add_shape_box(-1, xform=wall, hx=0.05 if x else 0.55, hy=0.05 if y else 0.55, hz=0.7, cfg=material)
    for i in range(count):
        place = 0.16 * np.array([i % 5 - 2, i // 5 % 5 - 2, i // 25 + 0.5]) + rng.uniform(-0.004, 0.004, 3)
        body = builder.add_body(xform=wp.transform(wp.vec3(*place), wp.quat_rpy(*rng.uniform(-1, 1, 3).tolist())))
        if i % 4 == 0:
            builder.add_shape_box(body, hx=0.05, hy=0.04, hz=0.035, cfg=material)
        elif i % 4 == 1:
            builder.add_shape_sphere(body, radius=0.055, cfg=material)
        elif i % 4 == 2:
            builder.add_shape_capsule(body, radius=0.035, half_height=0.04, cfg=material)
        else:
            builder.add_shape_cylinder(body, radius=0.05, half_height=0.04, cfg=material)
    return builder


def hand() -> ModelBuilder:
    """Four fingers of three links, each a convex mesh, that close on a cube of 6 cm and hold it over the ground."""
    builder, material = ModelBuilder(), ModelBuilder.ShapeConfig(mu=1.0, gap=0.005)
    mesh = newton.Mesh.create_cylinder(0.01, 0.017, up_axis=newton.Axis.Z, segments=16)
    drive: dict[str, Any] = {"target_ke": 2.0, "target_kd": 0.05, "armature": 1e-3, "axis": (0, 1, 0)}
    for finger in range(4):
        turn = wp.quat_from_axis_angle(wp.vec3(0, 0, 1), finger * math.pi / 2)
        parent, joints = -1, []
        anchor = wp.transform(wp.quat_rotate(turn, wp.vec3(0.041, 0, 0)) + wp.vec3(0, 0, HAND_HEIGHT + 0.09), turn)
        for _ in range(3):
            link = builder.add_link()
            builder.add_shape_convex_hull(link, mesh=mesh, cfg=material)
            frames = {"parent_xform": anchor, "child_xform": shifted(z=0.02)}
            joints.append(builder.add_joint_revolute(parent, link, target_q=0.1, **frames, **drive))
            parent, anchor = link, shifted(z=-0.02)
        builder.add_articulation(joints)
    builder.add_shape_box(builder.add_body(xform=shifted(z=HAND_HEIGHT)), hx=0.03, hy=0.03, hz=0.03, cfg=material)
    return builder


def collides(scene: str) -> bool:
    """The scenes that time the dynamics alone have neither a ground nor a collision pass."""
    return scene not in ("passive-chain", "long-chain", "cartpole")


@functools.cache
def _one_world(scene: str, links: int, limited: bool) -> ModelBuilder:
    if scene in _ROBOTS:
        return robot(scene)
    if scene.startswith("fallen-"):
        return fallen(scene.removeprefix("fallen-"))
    if scene in ("stack", "cartpole", "hand"):
        return {"stack": stack, "cartpole": cartpole, "hand": hand}[scene]()
    if scene in ("boxes", "columns"):
        return boxes(links, 4 if scene == "columns" else 1)
    if scene in ("pile", "rope"):
        return pile(links) if scene == "pile" else chain(links, 1.5, armature=0.001)
    if scene == "passive-chain":
        return chain(links, 0.5, armature=0.01)
    joint: dict[str, Any] = {"target_ke": 50.0, "target_kd": 1.0, "armature": 0.001, "friction": 0.01}
    return chain(links, 1.2 if scene == "chain" else 0.1, **joint, **(LIMITS if limited else {}))


@functools.cache
def model(scene: str, worlds: int, links: int, limited: bool, device: str) -> Model:
    builder = ModelBuilder()
    if collides(scene):
        builder.add_ground_plane()
    builder.replicate(_one_world(scene, links, limited), worlds)
    model = builder.finalize(device=device)
    newton.eval_fk(model, model.joint_q, model.joint_qd, model)
    return model
