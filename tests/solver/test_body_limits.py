"""A body's damping, its caps on speed and depenetration, and its gravity."""

import newton
import numpy as np
import pytest
import warp as wp

import steel
from tests.solver.support import DT, G, Sim, add_ball, add_box, assign, at, floor, momentum, random_tree, weightless


def test_damping_decays_speed_and_spin_and_gives_a_terminal_speed():
    builder = newton.ModelBuilder()
    add_ball(builder, at())
    builder.joint_qd[:] = [2, 0, 0, 0, 0, 6]
    assign(builder, rigid_body_linear_damping={0: 3.0}, rigid_body_angular_damping={0: 0.5})
    run = steel.rollout(builder.finalize(), seconds=4)
    np.testing.assert_allclose(run.body_qd[:, 0, 0], 2 * np.exp(-3 * run.t), atol=5e-3)
    np.testing.assert_allclose(run.body_qd[:, 0, 5], 6 * np.exp(-0.5 * run.t), atol=5e-3)
    assert run.body_qd[-1, 0, 2] == pytest.approx(-G / 3, rel=1e-4)


@pytest.mark.parametrize("rate", [2.0, 1e5])
def test_equal_damping_of_every_link_scales_a_trees_momentum_at_any_rate(rate):
    builder = random_tree(3, floating=True, gravity=0.0, speed=0.01)
    rates = dict.fromkeys(range(builder.body_count), rate)
    sim = Sim(assign(builder, rigid_body_linear_damping=rates, rigid_body_angular_damping=rates))
    before = sim.qd
    np.testing.assert_allclose(sim.step().qd, before / (1 + rate * DT), atol=2e-5)


def test_newtons_own_attributes_act_as_in_its_solver():
    """Along one axis: that solver caps each component of a velocity, and this one its length."""
    builder = newton.ModelBuilder()
    newton.solvers.SolverSteel.register_custom_attributes(builder)
    add_ball(builder, at())
    builder.joint_qd[:] = [0, 0, 1, 0, 0, 6]
    model = builder.finalize()
    model.steel.rigid_body_linear_damping.fill_(0.5)
    model.steel.rigid_body_max_linear_velocity.fill_(3.0)
    ours, theirs = Sim(model, collide=False), Sim(model, collide=False)
    solver = newton.solvers.SolverSteel(model)
    for _ in range(240):
        solver.step(theirs.state, theirs.spare, theirs.control, None, DT)
        theirs.state, theirs.spare = theirs.spare, theirs.state
    np.testing.assert_allclose(ours.step(240).qd, theirs.qd, atol=0.01)


def test_a_speed_cap_keeps_the_direction():
    builder = weightless()
    add_ball(builder, at())
    builder.joint_qd[:] = [3, 4, 0, 0, 60, 80]
    sim = Sim(assign(builder, rigid_body_max_linear_velocity={0: 1.0}, rigid_body_max_angular_velocity={0: 10.0}))
    np.testing.assert_allclose(sim.step().qd, [0.6, 0.8, 0, 0, 6, 8], rtol=1e-4, atol=1e-6)
    sim.solver.check_constraint_capacity()


@pytest.mark.parametrize("seed", range(3))
def test_caps_hold_on_the_links_of_a_tree(seed):
    builder = random_tree(seed, links=4, floating=True, speed=0.2)
    assign(builder, rigid_body_max_linear_velocity={3: 1.0}, rigid_body_max_angular_velocity={1: 1.0})
    run = steel.rollout(builder.finalize(), seconds=1, fps=240, iterations=40)
    assert np.linalg.norm(run.body_qd[1:, 3, :3], axis=1).max() == pytest.approx(1, abs=0.03)
    assert np.linalg.norm(run.body_qd[1:, 1, 3:], axis=1).max() == pytest.approx(1, abs=0.03)
    assert not run.overflow.any()


def test_a_cap_that_is_set_later_gets_its_room():
    builder = newton.ModelBuilder()
    add_ball(builder, at())
    sim = steel.Simulation(assign(builder).finalize())
    sim.step(120)
    sim.set({"rigid_body_max_linear_velocity": 2.0})
    sim.step(10)
    assert sim.joint_qd[2] == pytest.approx(-2, rel=1e-4)


@pytest.mark.parametrize(("cap", "speed"), [(np.inf, 0.2 * 0.05 / DT), (0.2, 0.2)])
def test_the_speed_of_depenetration_is_capped(cap, speed):
    builder = floor()
    add_box(builder, at(z=0.05))
    sim = Sim(assign(builder, rigid_body_max_depenetration_velocity={0: cap}))
    assert sim.step().qd[2] == pytest.approx(speed, rel=1e-3)


def test_a_body_without_gravity_floats_and_keeps_its_mass():
    builder = newton.ModelBuilder()
    add_ball(builder, at(z=1), mass=2.0)
    add_ball(builder, at(x=1, z=1))
    model = assign(builder, rigid_body_disable_gravity={0: 1.0}).finalize()
    run = steel.rollout(model, seconds=1, inputs={("body_f", 0, 2): 4.0})
    assert momentum(model, run.body_q[-1], run.body_qd[-1])[2] == pytest.approx(4 - G, rel=1e-4)
    assert not run.energy_gain.any()


@pytest.mark.parametrize("name", ["rigid_body_linear_damping", "rigid_body_max_angular_velocity", "adhesion"])
@pytest.mark.parametrize("value", [-1.0, np.nan])
def test_a_bad_value_is_refused_by_name(name, value):
    builder = weightless()
    builder.add_shape_sphere(builder.add_body(xform=wp.transform(), label="puck"), label="puck")
    with pytest.raises(ValueError, match=f"{name}.*'puck'"):
        steel.Simulation(assign(builder, **{name: {0: value}}).finalize())
