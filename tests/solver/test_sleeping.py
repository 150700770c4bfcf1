"""Islands at rest fall asleep, keep their forces, and wake for whatever would have moved them."""

import newton
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import steel
from tests.simulation.test_large_worlds import grid, pile
from tests.solver.support import DT, G, Sim, add_ball, add_box, at, edit, floor, wheel, worlds

SLEEP = {"enable_sleeping": True}


def towers(count=2, height=3):
    builder = floor()
    for x, level in np.ndindex(count, height):
        add_box(builder, at(x, z=0.1 + 0.2 * level))
    return builder


def asleep(builder=None, **options):
    sim = Sim(builder or towers(), **SLEEP, **options).step(150)
    assert not sim.solver.body_awake[:6].any()
    return sim


@pytest.mark.parametrize("integrator", ["euler", "stable"])
def test_a_tower_sleeps_after_its_quiet_time_and_keeps_its_place_and_its_forces(integrator):
    options = SLEEP | {"sleep_quiet_time": 0.25, "integrator": integrator}
    run = steel.rollout(towers().finalize(), seconds=1, fps=240, sensors=True, **options)
    assert run.body_awake[:60].all() and not run.body_awake[62:].any()
    assert_array_equal(run.body_q[62], run.body_q[-1])
    assert not run.body_qd[62:].any()
    assert_allclose(run.contact_force[20:, :, 2], G, rtol=0.02)
    assert_allclose(run.shape_force[-1, 1:4, 3], np.array([5, 3, 1]) * G, rtol=0.02)
    assert_allclose(run.energy, run.energy[0, 0], rtol=1e-3)


def test_newtons_observables_outlast_sleep():
    builder = towers()
    arm = builder.add_link(mass=2.0, inertia=np.eye(3))
    builder.add_articulation([builder.add_joint_revolute(-1, arm, axis=(0, 0, 1), parent_xform=at(y=3, z=1))])
    sim = asleep(builder, observe=["contact_f", "body_parent_f"])
    assert not sim.solver.body_awake[arm]
    on_ground = sim.contacts.rigid_contact_shape0.numpy() == 0
    assert sim.observed.contact_f.numpy()[: len(on_ground)][on_ground, 2].sum() == pytest.approx(-6 * G, rel=0.01)
    assert_allclose(sim.observed.body_parent_f.numpy()[:, 2], [0] * 6 + [2 * G], atol=1e-3)


@pytest.mark.parametrize("count", [2, 12])
def test_a_blow_wakes_the_whole_tower_in_time_and_no_other(count):
    builder = towers(count)
    add_ball(builder, at(z=3.0))
    right, run = (
        steel.rollout(builder.finalize(), seconds=0.9, sensors=True, enable_sleeping=on) for on in (False, True)
    )
    assert not run.body_awake[18, :-1].any()
    assert run.body_awake[-1].tolist() == [1] * 3 + [0] * (3 * count - 3) + [1]
    assert_allclose(run.body_q[..., :3], right.body_q[..., :3], atol=1e-3)


@pytest.mark.parametrize(
    "change",
    [
        lambda sim: edit(sim.state.body_f, (2, 0), 0.1),
        lambda sim: edit(sim.control.joint_f, 12, 0.1),
        lambda sim: edit(sim.state.joint_qd, 0, 0.01),
        lambda sim: edit(sim.state.joint_q, 0, -0.5),
    ],
)
def test_a_force_or_an_edit_of_the_state_wakes_its_island(change):
    sim = asleep()
    change(sim)
    assert sim.step().solver.body_awake.tolist() == [True] * 3 + [False] * 3


@pytest.mark.parametrize(
    "change",
    [
        lambda sim: sim.model.set_gravity((5, 0, -G)),
        lambda sim: sim.solver.notify_model_changed(newton.ModelFlags.SHAPE_PROPERTIES),
        lambda sim: sim.solver.notify_state_changed(sim.state),
        lambda sim: sim.solver.reset(sim.state),
        lambda sim: setattr(sim.solver, "enable_sleeping", False),
    ],
)
def test_an_edit_of_the_model_or_a_reset_wakes_all(change):
    sim = asleep()
    change(sim)
    assert sim.step().solver.body_awake.all()


@pytest.mark.parametrize("way", ["joint_q", "joint_qd"])
def test_a_box_falls_when_its_kinematic_shelf_is_taken_away(way):
    builder = newton.ModelBuilder()
    add_box(builder, at(), kinematic=True)
    box = add_box(builder, at(z=0.2))
    loop, sim = Sim(builder, **SLEEP).step(150), steel.Simulation(builder.finalize(), **SLEEP)
    sim.step(150)
    assert not loop.solver.body_awake[box] and not sim.body_awake[box]
    edit(getattr(loop.state, way), 2, -5.0)
    newton.eval_fk(loop.model, loop.state.joint_q, loop.state.joint_qd, loop.state)
    getattr(sim, way)[2] = -5.0
    sim.step(24)
    assert_allclose([loop.step(24).qd[8], sim.joint_qd[8]], -G * 24 * DT, rtol=1e-3)


def test_what_drifts_is_driven_or_rides_a_slow_belt_stays_awake():
    adrift = newton.ModelBuilder(gravity=(0, 0, 0))
    add_ball(adrift, at())
    adrift.joint_qd[0] = 0.01
    belt = newton.ModelBuilder()
    belt.add_shape_box(belt.add_link(is_kinematic=True), hx=1, hy=1, hz=0.1)
    belt.body_qd[0] = (0.01, 0, 0, 0, 0, 0)
    add_box(belt, at(z=0.2))
    for builder in (adrift, belt, wheel(1.0, target_kd=1e3, target_qd=0.01)):
        sim = steel.Simulation(builder.finalize(), **SLEEP)
        sim.step(480)
        assert sim.body_awake.all() and sim.joint_q[0] == pytest.approx(0.02, rel=0.02)


def test_sleep_gives_the_same_bits_in_any_steps_after_a_restore_and_among_others():
    options = SLEEP | {"sleep_quiet_time": 0.1}
    alone, crowd = worlds(pile(20), ground=True), worlds(grid(2, 2, 2, 0.3), pile(20), ground=True)
    run = steel.rollout(alone, seconds=1.5, sensors=True, **options)
    assert 0 < run.body_awake[-20:].mean() < 1
    assert_array_equal(steel.rollout(crowd, seconds=1.5, **options).body_q[:, 8:], run.body_q)
    sim = steel.Simulation(alone, **options)
    for _ in range(260):
        sim.step()
    saved = sim.snapshot()
    sim.step(50)
    sim.restore(saved)
    sim.step(100)
    assert_array_equal(sim.body_q, run.body_q[-1])
