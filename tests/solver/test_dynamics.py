"""Smooth dynamics, against MuJoCo and against closed forms."""

import newton
import numpy as np
import pytest
import warp as wp
from numpy.testing import assert_allclose

import steel
from steel.bench import scenes
from tests.solver.oracle import Oracle
from tests.solver.support import DT, G, Sim, at, ball_inertia, edit, momentum, random_tree, rotate, weightless, wheel


def acceleration_error(model, seed, loads=True, **options):
    """Relative to MuJoCo's. The step is explicit here, so a long one only spares float32 a small difference."""
    rng, sim = np.random.default_rng(seed), Sim(model, dt=0.125, collide=False, gyroscopic_mode="explicit", **options)
    joint_f = rng.normal(0, 2, model.joint_dof_count) * loads
    joint_f[: 6 * (model.joint_type.numpy()[0] == newton.JointType.FREE)] = 0
    body_f = rng.normal(0, 3, (model.body_count, 6)) * loads
    sim.push(*joint_f).state.body_f.assign(body_f.astype(np.float32))
    q, qd = sim.q, sim.qd
    right = Oracle(model).acceleration(q, qd, joint_f, body_f)
    return np.linalg.norm((sim.step().qd - qd) / sim.dt - right) / np.linalg.norm(right)


@pytest.mark.parametrize("floating", [False, True])
@pytest.mark.parametrize("seed", range(8))
def test_random_trees_accelerate_as_in_mujoco(seed, floating):
    model = random_tree(seed, links=6 + seed, floating=floating, speed=2.0, armature=0.01 * (seed % 3)).finalize()
    assert acceleration_error(model, seed) < 1e-4


@pytest.mark.parametrize("seed", range(4))
def test_body_poses_and_twists_follow_the_joints(seed):
    sim = Sim(random_tree(seed, links=11, floating=seed % 2)).step(5)
    right = Oracle(sim.model).poses(sim.q)
    assert_allclose(sim.body_q[:, :3], right[:, :3], atol=1e-5)
    assert_allclose(np.abs((sim.body_q[:, 3:] * right[:, 3:]).sum(1)), 1, atol=1e-5)
    newton.eval_fk(sim.model, sim.state.joint_q, sim.state.joint_qd, sim.spare)
    assert_allclose(sim.body_qd, sim.spare.body_qd.numpy(), atol=1e-4)


@pytest.mark.parametrize("links", [128, 256])
def test_large_trees_accelerate_as_in_mujoco(links):
    model = random_tree(links, links=links, kinds=["revolute"], speed=0.3, armature=0.05).finalize()
    assert model.joint_dof_count == links
    assert acceleration_error(model, 0) < 1e-4


def test_a_tree_past_the_limit_is_refused():
    with pytest.raises(ValueError, match="more than 256 DOFs"):
        steel.SolverSteel(scenes.chain(257).finalize())


def test_massless_links_between_joints_accelerate_as_in_mujoco():
    builder = newton.ModelBuilder()
    joints = []
    for i, kind in enumerate(["prismatic", "prismatic", "revolute", "revolute", "revolute"]):
        load = {"mass": 3.0, "inertia": wp.mat33(np.diag([0.02, 0.03, 0.04])), "com": wp.vec3(0.1, 0.2, -0.1)}
        link = builder.add_link(**(load if i == 4 else {}))
        joints.append(getattr(builder, f"add_joint_{kind}")(i - 1, link, axis=wp.vec3(*np.eye(3)[i % 3])))
    builder.add_articulation(joints)
    builder.joint_q, builder.joint_qd = [0.1, 0.2, 0.3, -0.4, 0.5], [1.0, -1.0, 2.0, 1.0, -3.0]
    model = builder.finalize()
    assert not model.body_mass.numpy()[:4].any()
    assert acceleration_error(model, 0) < 1e-4


def test_several_trees_in_a_world_do_not_disturb_each_other():
    trees = [random_tree(seed, links=4 + seed, floating=seed == 1) for seed in range(3)]
    together = newton.ModelBuilder()
    for tree in trees:
        together.add_builder(tree)
    assert_allclose(Sim(together).step(20).q, np.concatenate([Sim(tree).step(20).q for tree in trees]), atol=1e-6)


def test_a_step_is_symplectic_euler():
    builder = newton.ModelBuilder()
    builder.add_body(mass=2.0, inertia=ball_inertia(0.1))
    sim = Sim(builder).step(100)
    assert_allclose([sim.qd[2], sim.q[2]], [-G * DT * 100, -G * DT**2 * 100 * 101 / 2], rtol=1e-5)


def test_a_free_joints_force_is_a_wrench_about_the_centre_of_mass():
    builder = weightless()
    builder.add_body(xform=at(1, 2, 3, (1, 1, 0), 1.0), mass=2.0, inertia=ball_inertia(0.5), com=wp.vec3(0.3, 0, 0))
    assert_allclose(Sim(builder).push(2, 4, 6, 1, 0, -1).step().qd / DT, [1, 2, 3, 2, 0, -2], atol=1e-4)


def test_a_tumbling_body_keeps_its_energy_and_flips_about_its_middle_axis():
    builder = weightless()
    builder.add_body(mass=1.0, inertia=wp.mat33(np.diag([0.02, 0.03, 0.045])), com=wp.vec3(0.1, 0, 0))
    builder.joint_qd[3:] = [0.1, 10.0, 0.1]
    model = builder.finalize()
    run = steel.rollout(model, seconds=5)
    assert_allclose(run.energy, run.energy[0, 0], rtol=2e-3)
    assert_allclose(momentum(model, run.body_q[-1], run.body_qd[-1]), [0, 0, 0, 0.002, 0.3, 0.0045], atol=3e-3)
    assert rotate(run.body_q[:, 0, 3:], np.array([0, 1.0, 0]))[:, 1].min() < -0.99


@pytest.mark.parametrize("kind", ["revolute", "prismatic"])
@pytest.mark.parametrize("spring_mode", ["explicit", "implicit"])
@pytest.mark.parametrize("damping_mode", ["explicit", "implicit"])
def test_springs_and_dampers_take_their_documented_step(kind, spring_mode, damping_mode):
    inertia, armature, k, d, q, qd, rest = 0.1, 0.02, 900.0, 7.0, 0.5, -2.0, 0.2
    scene = wheel(inertia, q, qd, kind, stiffness=k, damping=d, rest_q=rest, armature=armature)
    sim = Sim(scene, spring_mode=spring_mode, damping_mode=damping_mode).step()
    spring_late, damper_late = spring_mode == "implicit", damping_mode == "implicit"
    force = k * (rest - q - spring_late * DT * qd) - d * qd
    right = qd + DT * force / (inertia + armature + damper_late * DT * d + spring_late * DT**2 * k)
    assert_allclose([sim.qd[0], sim.q[0]], [right, q + DT * right], rtol=1e-5)


@pytest.mark.parametrize("inertia", [1e-2, 1e-4, 1e-6])
def test_default_damping_stops_a_light_link_without_a_swing_back(inertia):
    run = steel.rollout(wheel(inertia, qd=20.0, damping=5.0).finalize(), seconds=0.1, fps=240)
    assert_allclose(run.joint_qd[:, 0], 20 * (1 + DT * 5 / inertia) ** -np.arange(25.0), atol=1e-4)


def test_a_ball_joints_drive_turns_it_to_its_target():
    builder = weightless()
    link = builder.add_link(mass=1.0, inertia=wp.mat33(np.diag([0.02, 0.03, 0.04])))
    builder.add_articulation([builder.add_joint_ball(-1, link, parent_xform=at(axis=(1, 2, 3), angle=1.0))])
    goal = np.array(at(axis=(1, -1, 2), angle=2.5).q)
    builder.joint_target_q, builder.joint_target_ke, builder.joint_target_kd = goal.tolist(), [20.0] * 3, [2.0] * 3
    for mode in ("augmented", "rows"):
        assert_allclose(steel.rollout(builder.finalize(), seconds=2, drive_mode=mode).joint_q[-1], goal, atol=1e-4)


def test_a_kinematic_base_follows_its_velocity_whatever_pushes_it():
    builder = newton.ModelBuilder()
    base = builder.add_link(mass=1.0, inertia=ball_inertia(0.01), is_kinematic=True)
    bob = builder.add_link(mass=50.0, inertia=ball_inertia(0.01), com=wp.vec3(0.5, 0, 0))
    builder.add_articulation([builder.add_joint_free(base), builder.add_joint_revolute(base, bob, axis=(0, 1, 0))])
    builder.joint_qd[0] = 0.5
    sim = Sim(builder).push(9, 9, 9, 9, 9, 9, 0).step()
    assert sim.qd[6] / DT == pytest.approx(50 * G * 0.5 / (50 * 0.25 + 0.01), rel=1e-4)
    assert_allclose(sim.step(47).q[:7], [0.1, 0, 0, 0, 0, 0, 1], atol=1e-6)


def test_each_world_has_its_own_gravity():
    body, scene = newton.ModelBuilder(), newton.ModelBuilder()
    body.add_body(mass=1.0, inertia=ball_inertia(0.1))
    scene.replicate(body, 2)
    sim = Sim(scene)
    edit(sim.model.gravity, 1, (1.0, 0, -2.0))
    assert_allclose(sim.step().body_qd[:, :3] / DT, [[0, 0, -G], [1, 0, -2]], atol=1e-5)
