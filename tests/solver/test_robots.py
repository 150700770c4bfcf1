"""The robots that come with Newton."""

from pathlib import Path

import newton
import numpy as np
import pytest
from numpy.testing import assert_allclose

import steel
from steel.bench import scenes
from tests.solver.support import G, Sim, at, worlds
from tests.solver.test_dynamics import acceleration_error

pytestmark = pytest.mark.filterwarnings("ignore:Steel will not simulate")
NAMES = ["ant", "humanoid", "quadruped", "cartpole"]


def robot(name):
    if name != "cartpole":
        return scenes.robot(name)
    builder = newton.ModelBuilder()
    path = Path(newton.__file__).parent / "examples/assets/cartpole.urdf"
    builder.add_urdf(str(path), xform=at(z=4.0), floating=False, enable_self_collisions=False)
    builder.joint_q[1] = 0.3
    return builder


@pytest.mark.parametrize("name", NAMES)
def test_accelerations_match_mujoco(name):
    model = robot(name).finalize()
    for field in ("joint_target_ke", "joint_target_kd", "joint_stiffness", "joint_damping"):
        getattr(model, field).zero_()
    start = model.joint_q.numpy().copy()
    for seed in range(3):
        rng = np.random.default_rng(seed)
        q = start + rng.uniform(-0.4, 0.4, len(start))
        if name != "cartpole":
            q[3:7] /= np.linalg.norm(q[3:7])
        model.joint_q.assign(q.astype(np.float32))
        model.joint_qd.assign(rng.normal(0, 2, model.joint_dof_count).astype(np.float32))
        assert acceleration_error(model, seed, loads=seed > 0) < 1e-4


@pytest.mark.parametrize("drive_mode", ["augmented", "rows"])
@pytest.mark.parametrize("name", NAMES)
def test_ten_seconds_on_the_ground(name, drive_mode):
    model = worlds(robot(name), ground=True)
    run = steel.rollout(model, seconds=10, enable_joint_limits=True, drive_mode=drive_mode)
    assert np.isfinite(run.body_q).all() and not run.overflow.any()
    assert run.body_q[:, :, 2].min() > 0
    first = 0 if name == "cartpole" else 6
    angles = run.joint_q[:, first + (first > 0) :]
    assert (angles > model.joint_limit_lower.numpy()[first:] - 0.02).all()
    assert (angles < model.joint_limit_upper.numpy()[first:] + 0.02).all()
    if name in ("ant", "quadruped"):
        assert run.joint_q[-1, 2] > 0.4 and np.abs(run.joint_q[-1, 3:5]).max() < 0.05
        sway = np.ptp(run.body_q[-90:, :, :3], axis=0).max()
        assert sway < (1e-4 if name == "ant" else 5e-4)  # the quadruped rocks on the rims of its cylinders
        assert run.contact_force[-90:, :, 2].sum(1).mean() == pytest.approx(G * model.body_mass.numpy().sum(), rel=5e-3)


@pytest.mark.parametrize("name", ["ant", "quadruped"])
def test_the_step_loop_stands_where_a_rollout_does(name):
    model = worlds(robot(name), ground=True)
    sim = Sim(model, enable_joint_limits=True).step(360)
    sim.solver.check_constraint_capacity()
    assert_allclose(sim.q, steel.rollout(model, seconds=1.5, enable_joint_limits=True).joint_q[-1], atol=1e-3)


@pytest.mark.parametrize("name", ["ant", "quadruped", "fallen-humanoid"])
def test_a_robot_gives_the_same_bits_alone_as_in_a_crowd_that_stumbles(device, name):
    """A full GPU gives each a few lanes, with its rows in global memory, beside others that go their own ways."""

    def end(count, speeds):
        sim = steel.Simulation(scenes.model(name, count, 6, False, device.alias), enable_joint_limits=True)
        sim.joint_qd = speeds.ravel()
        sim.step(150)
        return sim.joint_q.reshape(count, -1)

    count = 4096 if device.is_cuda else 5
    speeds = np.random.default_rng(0).normal(
        size=(count, scenes.model(name, 1, 6, False, device.alias).joint_dof_count)
    )
    crowd = end(count, speeds)
    for world in np.linspace(0, count - 1, 5).astype(int):
        np.testing.assert_array_equal(crowd[world], end(1, speeds[world])[0])


def test_a_robot_gives_the_same_bits_alone_as_beside_one_with_longer_rows():
    def end(*names):
        sim = steel.Simulation(worlds(*map(scenes.robot, names), ground=True), enable_joint_limits=True)
        sim.step(150)
        return sim.joint_q

    alone = end("ant")
    np.testing.assert_array_equal(end("ant", "humanoid")[: len(alone)], alone)
