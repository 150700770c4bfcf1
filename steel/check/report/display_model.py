"""A robot's model made fit to be drawn in a page: light meshes, a stand-in for missing ones, and clear of the floor."""

import newton
import numpy as np
import warp as wp

from steel.check.reading.loading import finalize
from steel.check.reading.meshes import simplified
from steel.check.reading.robot import Robot
from steel.check.rules.masses import parts

TRIANGLES = 24_000  # for the whole robot


def drawable_model(robot: Robot, pose: np.ndarray, span: float) -> newton.Model:
    """This uses up the robot's builder."""
    builder = robot.builder
    _lighten_meshes(builder)
    _add_sticks(robot, span / 50)
    state = robot.model.state()
    state.joint_q.assign(pose.astype(np.float32))
    newton.eval_fk(robot.model, state.joint_q, state.joint_qd, state)
    lowest = float(state.body_q.numpy()[:, 2].min())
    lift = wp.transform((0.0, 0.0, span / 10 - lowest if lowest < -span / 100 else 0.0), wp.quat_identity())
    for joint, parent in enumerate(builder.joint_parent):
        if parent < 0:
            builder.joint_X_p[joint] = lift * wp.transform(*builder.joint_X_p[joint])
    return finalize(builder)


def _is_visible(builder: newton.ModelBuilder, shape: int) -> bool:
    flags = builder.shape_flags[shape]
    return bool(flags & newton.ShapeFlags.VISIBLE) and not flags & newton.ShapeFlags.SITE


def _lighten_meshes(builder: newton.ModelBuilder) -> None:
    meshes = {
        shape: mesh
        for shape, mesh in enumerate(builder.shape_source)
        if isinstance(mesh, newton.Mesh) and _is_visible(builder, shape)
    }
    sizes = {s: np.linalg.norm(np.ptp(mesh.vertices, axis=0) * builder.shape_scale[s]) for s, mesh in meshes.items()}
    for shape, mesh in meshes.items():
        share = max(int(TRIANGLES * sizes[shape] / sum(sizes.values())), 24)
        vertices, faces = simplified(mesh.vertices, mesh.indices.reshape(-1, 3), share)
        builder.shape_source[shape] = newton.Mesh(vertices, faces.ravel(), compute_inertia=False)


def _add_sticks(robot: Robot, radius: float) -> None:
    """Draw each moving part that has no shape as rods, from its centre of mass to its joints."""
    builder, part = robot.builder, parts(robot)
    shown = {part[body] for shape, body in enumerate(builder.shape_body) if body >= 0 and _is_visible(builder, shape)}
    style = newton.ModelBuilder.ShapeConfig(density=0.0, has_shape_collision=False, has_particle_collision=False)
    for joint in robot.tree_joints:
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
