"""A robot's model made fit to be drawn in a page: light meshes, a stand-in for missing ones, and clear of the floor."""

import mujoco
import newton
import numpy as np
import warp as wp

from steel.check.analysis.poses import Poses, place
from steel.check.reading.robot import CheckedRobot
from steel.robot.meshes import simplified
from steel.robot.robot import Robot

TRIANGLES = 24_000  # for the whole robot


def drawable(robot: CheckedRobot, poses: Poses) -> Robot:
    drawn = robot.redraw()
    builder, span = drawn.builder, poses.span
    lighten_meshes(builder)
    add_sticks(builder, span / 50)
    place(robot.model, data := mujoco.MjData(robot.model), poses.q[0])
    lowest = float(data.xpos[robot.bodies, 2].min())
    anchored = robot.own_floor or robot.floating or robot.has_loops or robot.model.ntendon
    if lowest < -span / 100 and not anchored:
        lift = wp.transform((0.0, 0.0, span / 10 - lowest), wp.quat_identity())
        for frames, owners in (
            (builder.joint_X_p, builder.joint_parent),
            (builder.shape_transform, builder.shape_body),
        ):
            for index in np.flatnonzero(np.array(owners) < 0):
                frames[index] = lift * wp.transform(*frames[index])
    return drawn


def _is_visible(builder: newton.ModelBuilder, shape: int) -> bool:
    flags = builder.shape_flags[shape]
    return bool(flags & newton.ShapeFlags.VISIBLE) and not flags & newton.ShapeFlags.SITE


def lighten_meshes(builder: newton.ModelBuilder) -> None:
    meshes = {
        shape: mesh
        for shape, mesh in enumerate(builder.shape_source)
        if isinstance(mesh, newton.Mesh)
        and _is_visible(builder, shape)
        and not builder.shape_flags[shape] & newton.ShapeFlags.COLLIDE_SHAPES
    }
    sizes = {s: np.linalg.norm(np.ptp(mesh.vertices, axis=0) * builder.shape_scale[s]) for s, mesh in meshes.items()}
    for shape, mesh in meshes.items():
        share = max(int(TRIANGLES * sizes[shape] / sum(sizes.values())), 24)
        vertices, faces = simplified(mesh.vertices, mesh.indices.reshape(-1, 3), share)
        builder.shape_source[shape] = newton.Mesh(vertices, faces.ravel(), compute_inertia=False)


def add_sticks(builder: newton.ModelBuilder, radius: float) -> None:
    """Draw each moving part that has no shape as rods, from its centre of mass to its joints."""
    tree = [joint for joint, articulation in enumerate(builder.joint_articulation) if articulation >= 0]
    part = np.arange(builder.body_count)  # the first of the links that each is welded to, or −1 for the world
    for joint in (joint for joint in tree if builder.joint_type[joint] == newton.JointType.FIXED):
        part[builder.joint_child[joint]] = part[parent] if (parent := builder.joint_parent[joint]) >= 0 else -1
    shown = {part[body] for shape, body in enumerate(builder.shape_body) if body >= 0 and _is_visible(builder, shape)}
    style = newton.ModelBuilder.ShapeConfig(density=0.0, has_shape_collision=False, has_particle_collision=False)
    for joint in tree:
        ends = (
            (builder.joint_parent[joint], builder.joint_X_p[joint]),
            (builder.joint_child[joint], builder.joint_X_c[joint]),
        )
        for body, anchor in ends:
            if body < 0 or part[body] in shown or (part[body] < 0 and shown):
                continue
            start, end = wp.vec3(*builder.body_com[body]), wp.vec3(*anchor[:3])
            length = float(wp.length(end - start))
            if length > radius:
                turn = wp.quat_between_vectors(wp.vec3(0.0, 0.0, 1.0), (end - start) / length)
                place = wp.transform((start + end) / 2.0, turn)
                builder.add_shape_capsule(body, xform=place, radius=radius, half_height=length / 2, cfg=style)
            elif builder.body_mass[body] > 0:
                builder.add_shape_sphere(body, xform=wp.transform(start, wp.quat_identity()), radius=radius, cfg=style)
