"""Scenes and the step loop that the solver's tests share."""

import newton
import numpy as np
import pytest
import warp as wp

import steel

DT = 1 / 240
G = 9.81
Material = newton.ModelBuilder.ShapeConfig
Axis = newton.ModelBuilder.JointDofConfig
JOINT_KINDS = ("revolute", "prismatic", "ball", "fixed", "d6")


@pytest.fixture(autouse=True, params=[str(found) for found in wp.get_devices()[:2]])
def device(request):
    """Every test runs on the CPU, and again on a GPU if there is one."""
    with wp.ScopedDevice(request.param), wp.ScopedLogLevel(wp.LOG_WARNING):
        yield wp.get_device()


def at(x=0.0, y=0.0, z=0.0, axis=(0, 0, 1), angle=0.0):
    return wp.transform((x, y, z), wp.quat_from_axis_angle(wp.normalize(wp.vec3(*axis)), angle))


def rotate(quaternion, vector):
    axis, w = quaternion[..., :3], quaternion[..., 3:]
    return vector + 2 * np.cross(axis, np.cross(axis, vector) + w * vector)


def edit(array, index, value):
    values = array.numpy().copy()
    values[index] = value
    array.assign(values)


def weightless():
    return newton.ModelBuilder(gravity=(0, 0, 0))


def ball_inertia(moment):
    return wp.mat33(np.eye(3) * moment)


def wheel(inertia, q=0.0, qd=0.0, kind="revolute", **joint):
    """One DOF of the given inertia or mass, without gravity."""
    builder = weightless()
    link = builder.add_link(mass=inertia if kind == "prismatic" else 1.0, inertia=ball_inertia(inertia))
    builder.add_articulation([getattr(builder, f"add_joint_{kind}")(-1, link, axis=(1, 0, 0), label="axle", **joint)])
    builder.joint_q[0], builder.joint_qd[0] = q, qd
    return builder


def floor(**material):
    builder = newton.ModelBuilder()
    builder.add_ground_plane(cfg=Material(**material))
    return builder


def add_box(builder, pose, half=0.1, mass=1.0, kinematic=False, **material):
    body = builder.add_body(xform=pose, is_kinematic=kinematic)
    builder.add_shape_box(body, hx=half, hy=half, hz=half, cfg=Material(density=mass / (2 * half) ** 3, **material))
    return body


def add_ball(builder, pose, radius=0.1, mass=1.0, **material):
    body = builder.add_body(xform=pose)
    builder.add_shape_sphere(body, radius=radius, cfg=Material(density=mass / (4 / 3 * np.pi * radius**3), **material))
    return body


def assign(builder, **attributes):
    """Register Steel's attributes, and give each that is named a value at some indices."""
    steel.SolverSteel.register_custom_attributes(builder)
    for name, values in attributes.items():
        builder.custom_attributes[f"steel:{name}"].values.update(values)
    return builder


def worlds(*builders, ground=False):
    """A model with a world for each builder."""
    scene = newton.ModelBuilder(gravity=builders[0].gravity)
    if ground:
        scene.add_ground_plane()
    for builder in builders:
        scene.add_world(builder)
    return scene.finalize()


def _direction(rng, size=3):
    vector = rng.normal(size=size)
    return vector / np.linalg.norm(vector)


def _pose(rng, reach):
    return wp.transform(rng.uniform(-reach, reach, 3), wp.quat(*_direction(rng, 4)))


def random_tree(seed, links=7, floating=False, kinds=JOINT_KINDS, shapes=False, gravity=-G, speed=1.0, **joint):
    """A branching tree in a random state, with skewed frames and inertias. `joint` goes to every DOF but a ball's."""
    rng = np.random.default_rng(seed)
    builder, joints = newton.ModelBuilder(gravity=(0, 0, gravity)), []
    for i, kind in enumerate(rng.permutation(np.resize(kinds, links)).tolist()):
        mass, turn = rng.uniform(0.5, 3.0), np.linalg.qr(rng.normal(size=(3, 3)))[0]
        inertia = turn @ np.diag(mass * rng.uniform(0.011, 0.02, 3)) @ turn.T
        link = builder.add_link(mass=mass, inertia=wp.mat33(inertia), com=wp.vec3(*rng.uniform(-0.1, 0.1, 3)))
        if shapes:
            builder.add_shape_capsule(link, radius=0.05, half_height=0.06, cfg=Material(density=0, mu=0.7))
        parent = int(rng.integers(max(i - 3, 0), i)) if i else -1
        frames = {"parent_xform": _pose(rng, 0.25) if i else at(z=0.6), "child_xform": _pose(rng, 0.1)}
        if i == 0 and floating:
            joints.append(builder.add_joint_free(link, **frames))
        elif kind in ("revolute", "prismatic") or i == 0:
            add = builder.add_joint_prismatic if kind == "prismatic" else builder.add_joint_revolute
            joints.append(add(parent, link, axis=wp.vec3(*_direction(rng)), **frames, **joint))
        elif kind == "d6":
            linear, angular = (
                [Axis(axis=wp.vec3(*row), **joint) for row in np.eye(3)[:n]] for n in rng.integers(1, 4, 2)
            )
            joints.append(builder.add_joint_d6(parent, link, linear_axes=linear[1:], angular_axes=angular, **frames))
        else:
            joints.append(getattr(builder, f"add_joint_{kind}")(parent, link, **frames))
    builder.add_articulation(joints)
    q = rng.uniform(-0.3, 0.3, builder.joint_coord_count)
    for kind, start in zip(builder.joint_type, builder.joint_q_start, strict=True):
        if kind in (newton.JointType.BALL, newton.JointType.FREE):
            first = start + 3 * (kind == newton.JointType.FREE)
            q[first : first + 4] = _direction(rng, 4)
    builder.joint_q = q.tolist()
    builder.joint_qd = rng.normal(0, speed, builder.joint_dof_count).tolist()
    return builder


class Sim:
    """Newton's usual loop: collide, step, swap. Unknown attributes are the state's arrays, in float64."""

    def __init__(self, scene, dt=DT, collide=None, observe=(), **options):
        self.model = model = scene.finalize() if isinstance(scene, newton.ModelBuilder) else scene
        collide = model.shape_count > 0 if collide is None else collide
        self.pipeline = newton.CollisionPipeline(model) if collide else None
        self.contacts = self.pipeline.contacts() if collide else None
        self.solver, self.dt = steel.SolverSteel(model, **options), dt
        self.observed = self.solver.observables(observe, contacts=self.contacts) if observe else None
        self.state, self.spare, self.control = model.state(), model.state(), model.control()
        newton.eval_fk(model, model.joint_q, model.joint_qd, self.state)

    def step(self, count=1):
        for _ in range(count):
            if self.pipeline:
                self.pipeline.collide(self.state, self.contacts)
            self.solver.step(self.state, self.spare, self.control, self.contacts, self.dt, observables=self.observed)
            self.state, self.spare = self.spare, self.state
        return self

    def push(self, *joint_f):
        self.control.joint_f.assign(np.array(joint_f, np.float32))
        return self

    def __getattr__(self, name):
        return getattr(self.state, {"q": "joint_q", "qd": "joint_qd"}.get(name, name)).numpy().astype(float)


def momentum(model, body_q, body_qd):
    """Linear momentum, and angular momentum about the origin."""
    mass, turn = model.body_mass.numpy()[:, None], body_q[:, 3:].astype(float)
    centre = body_q[:, :3] + rotate(turn, model.body_com.numpy())
    own = np.einsum("bij,bj->bi", model.body_inertia.numpy(), rotate(turn * [-1, -1, -1, 1], body_qd[:, 3:]))
    linear = mass * body_qd[:, :3]
    return np.concatenate([linear.sum(0), (np.cross(centre, linear) + rotate(turn, own)).sum(0)])
