"""Rolling and spinning friction, rules that combine materials, and compliant, regularised and adhesive contacts."""

import newton
import numpy as np
import pytest
import warp as wp
from newton import ShapeFrictionMode as Mode

import steel
from tests.robot.mjcf_scenes import robot
from tests.solver.support import DT, G, Material, Sim, add_ball, add_box, assign, at, ball_inertia, floor

RADIUS = 0.1


def ball(qd, **material):
    builder = floor(mu=1.0, mu_rolling=0.0, mu_torsional=0.0)
    add_ball(builder, at(z=RADIUS), **material)
    builder.joint_qd[:] = qd
    return builder


@pytest.mark.parametrize("heading", [0.0, 0.7])
def test_rolling_friction_slows_a_ball_by_its_closed_form_and_stops_it(heading):
    x, y = np.cos(heading), np.sin(heading)
    builder = ball([x, y, 0, -y / RADIUS, x / RADIUS, 0], friction_mode=Mode.SLIDING_ROLLING, mu_rolling=0.01)
    run = steel.rollout(builder.finalize(), seconds=2)
    speed = np.maximum(1 - 0.01 * G / (1.4 * RADIUS) * run.t, 0)
    np.testing.assert_allclose(run.body_qd[:, 0, :2], speed[:, None] * [x, y], atol=3e-3)


@pytest.mark.parametrize(("mode", "acts"), [(Mode.SLIDING, 0), (Mode.SLIDING_ROLLING, 0), (Mode.SLIDING_TORSIONAL, 1)])
def test_spinning_friction_follows_the_friction_mode_and_its_scale(mode, acts):
    builder = ball([0, 0, 0, 0, 0, 25], friction_mode=mode, mu_torsional=0.01)
    sim = Sim(builder, contact_friction_scale=0.5).step(120)
    assert sim.qd[5] == pytest.approx(25 - acts * 0.5 * 0.01 * G / (0.4 * RADIUS**2) * 0.5, rel=1e-3)


@pytest.mark.parametrize(("fraction", "rolls"), [(0.95, False), (1.05, True)])
def test_a_ball_rests_on_a_slope_up_to_its_rolling_friction(fraction, rolls):
    builder = ball([0] * 6, friction_mode=Mode.SLIDING_TORSIONAL_ROLLING, mu_rolling=0.01)
    sim = steel.Simulation(builder.finalize())
    sim.set({"gravity": [G * fraction * 0.01 / RADIUS, 0, -G]})
    sim.step(480)
    assert (sim.joint_q[0] > 0.05) if rolls else (abs(sim.joint_q[0]) < 1e-4)


def test_rolling_friction_acts_on_a_link_of_a_robot():
    builder = floor()
    cart, wheel = builder.add_link(mass=2.0, inertia=ball_inertia(0.1)), builder.add_link()
    cfg = Material(density=1 / (4 / 3 * np.pi * RADIUS**3), friction_mode=Mode.SLIDING_ROLLING, mu_rolling=0.01)
    builder.add_shape_sphere(wheel, radius=RADIUS, cfg=cfg)
    slides = [newton.ModelBuilder.JointDofConfig(axis=axis) for axis in ((1, 0, 0), (0, 0, 1))]
    rail = builder.add_joint_d6(-1, cart, linear_axes=slides, parent_xform=at(z=RADIUS))
    builder.add_articulation([rail, builder.add_joint_revolute(cart, wheel, axis=(0, 1, 0))])
    builder.joint_qd[:] = [1, 0, 1 / RADIUS]
    assert Sim(builder).step(120).qd[0] == pytest.approx(1 - 0.5 * 0.01 * 3 * G / RADIUS / 3.4, rel=2e-3)


@pytest.mark.parametrize(("rule", "e"), [("average", 0.65), ("min", 0.4), ("multiply", 0.36), ("max", 0.9)])
def test_restitution_combines_by_its_rule(rule, e):
    builder = floor(restitution=0.4)
    add_ball(builder, at(z=RADIUS + 0.001), restitution=0.9)
    builder.joint_qd[2] = -3.0
    assert Sim(builder, restitution_combine=rule).step().qd[2] == pytest.approx(3 * e, rel=1e-3)


@pytest.mark.parametrize(("own", "ground", "series"), [(1e3, 0, 1e3), (0, 1e4, 1e4), (3e3, 6e3, 2e3)])
def test_a_compliant_contact_sinks_by_hookes_law_at_each_point(own, ground, series):
    builder = floor()
    add_box(builder, at(z=0.1), mass=2.0)
    assign(
        builder, contact_stiffness={0: ground, 1: own}, contact_damping={0: 30.0 * bool(ground), 1: 30.0 * bool(own)}
    )
    run = steel.rollout(builder.finalize(), seconds=2)
    assert 0.1 - run.body_q[-1, 0, 2] == pytest.approx(2 * G / (4 * series), rel=2e-3)


def test_a_compliant_contact_is_a_damped_oscillator_and_stable_at_any_stiffness():
    builder = floor()
    add_ball(builder, at(z=RADIUS))
    assign(builder, contact_stiffness={1: 400.0}, contact_damping={1: 8.0})
    run = steel.rollout(builder.finalize(), seconds=1, dt=1e-4)
    rate, frequency = 4.0, np.sqrt(400 - 16)
    ringing = np.exp(-rate * run.t) * (np.cos(frequency * run.t) + rate / frequency * np.sin(frequency * run.t))
    np.testing.assert_allclose(RADIUS - run.body_q[:, 0, 2], G / 400 * (1 - ringing), atol=1e-4)
    sim = steel.Simulation(builder.finalize())
    sim.set({("contact_stiffness", 1): 1e12})
    sim.step(240)
    assert sim.joint_q[2] == pytest.approx(RADIUS, abs=1e-6)


@pytest.mark.parametrize("on", [False, True])
def test_the_pipelines_own_stiffness_counts_with_contact_compliance(on):
    sim = Sim(ball([0] * 6), contact_compliance=on)
    size = sim.contacts.rigid_contact_max
    stiffness, damping = wp.full(size, 2000.0), wp.full(size, 60.0)
    for _ in range(240):
        sim.pipeline.collide(sim.state, sim.contacts)
        sim.contacts.rigid_contact_stiffness, sim.contacts.rigid_contact_damping = stiffness, damping
        sim.solver.step(sim.state, sim.spare, None, sim.contacts, DT)
        sim.contacts.rigid_contact_stiffness = sim.contacts.rigid_contact_damping = None
        sim.state, sim.spare = sim.spare, sim.state
    assert RADIUS - sim.q[2] == pytest.approx(on * G / 2000, abs=1e-5)


@pytest.mark.parametrize("velocity_iterations", [0, 4])
def test_regularisation_sinks_a_body_by_its_closed_form(velocity_iterations):
    sim = Sim(ball([0] * 6), contact_regularization=2.0, velocity_iterations=velocity_iterations).step(480)
    assert RADIUS - sim.q[2] == pytest.approx(2.0 * G * DT**2 / 0.2, rel=0.01)
    assert abs(sim.qd[2]) < 1e-4


def test_regularisation_shares_a_tables_load_as_four_equal_springs_do():
    builder, legs = floor(), np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]]) * [0.4, 0.3]
    table = builder.add_body(xform=at(z=0.05), mass=10.0, inertia=ball_inertia(100.0), com=wp.vec3(0.1, 0.05, 0.0))
    for x, y in legs:
        builder.add_shape_sphere(table, xform=at(x, y), radius=0.05, cfg=Material(density=0))
    run = steel.rollout(builder.finalize(), seconds=3, sensors=True, contact_regularization=1.0, iterations=100)
    np.testing.assert_allclose(
        run.shape_force[-1, 1:, 3], 10 * G / 4 * (1 + legs @ [0.1 / 0.16, 0.05 / 0.09]), rtol=0.02
    )


def under_a_ceiling(adhesion, add=add_box, **material):
    builder = newton.ModelBuilder()
    builder.add_shape_box(-1, xform=at(z=1.2), hx=1, hy=1, hz=0.1, cfg=Material(**material))
    add(builder, at(z=1.0), **material)
    return assign(builder, adhesion={0: adhesion / 4, 1: adhesion * 3 / 4})


@pytest.mark.parametrize(("add", "points"), [(add_box, 4), (add_ball, 1)])
@pytest.mark.parametrize(("fraction", "holds"), [(0.97, False), (1.03, True)])
def test_adhesion_holds_up_to_its_force_at_each_point(add, points, fraction, holds):
    run = steel.rollout(under_a_ceiling(fraction * G / points, add).finalize(), seconds=1)
    assert run.body_q[-1, 0, 2] == pytest.approx(1.0, abs=1e-5) if holds else run.body_q[-1, 0, 2] < 0


@pytest.mark.parametrize(("fraction", "slides"), [(0.9, False), (1.2, True)])
def test_friction_has_what_is_left_of_the_adhesion(fraction, slides):
    sim = steel.Simulation(under_a_ceiling(3 * G, add_box, mu=0.5).finalize())
    limit = 0.5 * (12 * G - G)
    sim.set({("body_f", 0, 0): fraction * limit})
    sim.step(24)
    assert sim.joint_qd[0] == pytest.approx(slides * (fraction - 1) * limit * 0.1, abs=0.02)


def test_suction_is_an_input_that_a_formula_switches_off():
    t = steel.signals.t
    inputs = {("adhesion", 1): steel.signals.where(t < 0.5, 20.0, 0.0)}
    run = steel.rollout(under_a_ceiling(0.0).finalize(), seconds=1, inputs=inputs)
    np.testing.assert_allclose(run.body_qd[:, 0, 2], -G * np.maximum(run.t - 0.5, 0), atol=0.05)


@pytest.mark.parametrize("adhesion", [2.0, 3.0])
def test_adhesion_and_rolling_friction_come_from_mjcf_as_mujoco_has_them(adhesion):
    import mujoco

    xml = f"""<mujoco><option cone="elliptic"/><worldbody>
    <geom type="plane" size="1 1 1"/><geom type="box" size="1 1 .1" pos="0 3 1.1"/>
    <body pos="0 0 .1"><freejoint/><geom size=".1" condim="6" friction="1 .005 .01"/></body>
    <body pos="0 3 .897"><freejoint/><geom type="box" size=".1 .1 .1" mass="1" adhesion="{adhesion}" gap=".01"/></body>
    </worldbody><keyframe><key name="go" qvel="1 0 0 0 10 0 0 0 0 0 0 0"/></keyframe></mujoco>"""
    loaded, model = robot(xml), mujoco.MjModel.from_xml_string(xml)
    assert not loaded.left_out
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, 0)
    mujoco.mj_step(model, data, 1000)
    found = loaded.rollout(seconds=2.0, keyframe="go").qpos[-1]
    assert found[0] == pytest.approx(data.qpos[0], rel=0.1)
    assert found[9] == pytest.approx(data.qpos[9], abs=2e-3)
