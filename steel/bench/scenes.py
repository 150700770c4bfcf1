"""The benchmark's scenes."""

import functools
from pathlib import Path
from typing import Any

import newton
import numpy as np
import warp as wp
from newton import Model, ModelBuilder

DT = 1 / 240
BOXES, BOX_HALF = 8, 0.05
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


def collides(scene: str) -> bool:
    """The scenes that time the dynamics alone have neither a ground nor a collision pass."""
    return scene not in ("passive-chain", "long-chain", "cartpole")


@functools.cache
def _one_world(scene: str, links: int, limited: bool) -> ModelBuilder:
    if scene in _ROBOTS:
        return robot(scene)
    if scene in ("stack", "cartpole"):
        return stack() if scene == "stack" else cartpole()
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
    return builder.finalize(device=device)
