"""Distance joints, joint reactions, and what they decide: friction that grows with load, and breaking."""

import newton
import numpy as np
import pytest
import warp as wp
from scipy.special import ellipk

import steel
from steel import signals as s
from tests.solver.support import DT, G, Sim, add_ball, add_box, assign, at, ball_inertia, floor, random_tree, weightless
from tests.solver.test_properties import busy_tree, random_options

LIMITS = {"enable_joint_limits": True}


def hanging(position, shortest=-1.0, longest=1.0, closing=False, builder=None):
    """A point mass of 2 kg on a distance joint from the origin."""
    builder = builder or newton.ModelBuilder()
    add = builder.add_body if closing else builder.add_link
    body = add(xform=at(*position), mass=2.0, inertia=ball_inertia(0.01))
    joint = builder.add_joint_distance(-1, body, min_distance=shortest, max_distance=longest, label="cable")
    if not closing:
        builder.add_articulation([joint])
        builder.joint_q[:3] = position
    return builder


@pytest.mark.parametrize("closing", [False, True])
@pytest.mark.parametrize("shortest", [-1.0, 1.0])
def test_a_tether_or_a_rod_swings_as_a_pendulum_and_bears_its_tension(shortest, closing):
    angle = 1.0
    builder = hanging((np.sin(angle), 0, -np.cos(angle)), shortest, closing=closing)
    period = 4 * np.sqrt(1 / G) * ellipk(np.sin(angle / 2) ** 2)
    run = steel.rollout(builder.finalize(), seconds=3 * period, fps=240, sensors=True, **LIMITS)
    position = run.body_q[:, 0, :3]
    np.testing.assert_allclose(np.linalg.norm(position, axis=1), 1, atol=2e-5)
    assert position[-1, 0] == pytest.approx(np.sin(angle), abs=2e-3)
    tension = np.linalg.norm(run.joint_reaction[1:, -1, :3], axis=1)
    np.testing.assert_allclose(tension, 2 * G * (-3 * position[:-1, 2] - 2 * np.cos(angle)), atol=0.3)


def test_a_slack_tether_lets_its_load_fall_and_a_rod_or_a_strut_holds_it_up():
    slack = steel.rollout(hanging((0, 0, 0.5)).finalize(), seconds=1, fps=4, **LIMITS).body_q[:, 0, 2]
    np.testing.assert_allclose(slack, np.maximum(0.5 - 0.5 * G * np.arange(5) ** 2 / 16, -1), atol=0.011)
    for longest in (-1.0, 0.5, 2.0):
        sim = Sim(hanging((0, 0, 0.5), 0.5, longest), **LIMITS).step(240)
        assert sim.q[2] == pytest.approx(0.5, abs=1e-5)


def test_a_tether_of_no_length_is_a_ball_joint():
    builder = hanging((0, 0, 0), longest=0.0)
    builder.joint_qd[:3] = [1, 2, 0]
    np.testing.assert_allclose(Sim(builder, **LIMITS).step(20).q[:3], 0, atol=1e-5)


def test_a_rope_between_two_bodies_is_an_inelastic_collision():
    builder = weightless()
    a, b = add_ball(builder, at(), mass=1.0), add_ball(builder, at(x=0.5), mass=3.0)
    builder.add_joint_distance(a, b, max_distance=1.0)
    builder.joint_qd[6] = 2.0
    sim = Sim(builder, **LIMITS).step(240)
    np.testing.assert_allclose(sim.qd[[0, 6]], 1.5, rtol=1e-4)
    assert sim.q[7] - sim.q[0] == pytest.approx(1, abs=1e-4)


def test_newtons_solver_swings_a_tether_alike():
    model = hanging((0.6, 0, -0.5)).finalize()
    ours, theirs = Sim(model, **LIMITS), Sim(model, **LIMITS)
    solver = newton.solvers.SolverSteel(model, **LIMITS)
    for _ in range(240):
        solver.step(theirs.state, theirs.spare, theirs.control, None, DT)
        theirs.state, theirs.spare = theirs.spare, theirs.state
    np.testing.assert_allclose(ours.step(240).q[:3], theirs.q[:3], atol=0.02)


def test_a_length_that_is_not_enforced_or_cannot_be_is_named():
    with pytest.warns(steel.SteelWarning, match="'cable'.*enable_joint_limits"):
        steel.Simulation(hanging((0, 0, -1)).finalize())
    model = hanging((0, 0, -1)).finalize()
    model.joint_limit_lower.fill_(2.0)
    with pytest.raises(ValueError, match="min_distance.*'cable'"):
        steel.Simulation(model)


def cantilever(**attributes):
    """A free plank of 2 kg, welded to the world half a metre from its centre."""
    builder = newton.ModelBuilder()
    plank = builder.add_body(xform=at(x=0.5), mass=2.0, inertia=ball_inertia(0.2))
    weld = builder.add_joint_fixed(-1, plank, child_xform=at(x=-0.5), label="weld")
    return assign(builder, **{name: {weld: value} for name, value in attributes.items()})


def test_a_weld_and_a_fixed_joint_report_the_same_reaction_in_any_frame():
    builder = newton.ModelBuilder()
    plank = builder.add_link(mass=2.0, inertia=ball_inertia(0.2), com=wp.vec3(0.5, 0, 0))
    builder.add_articulation([builder.add_joint_fixed(-1, plank, parent_xform=at(axis=(1, 0, 0), angle=np.pi / 2))])
    for scene in (builder, cantilever()):
        run = steel.rollout(scene.finalize(), seconds=1, sensors=True, iterations=60)
        np.testing.assert_allclose(run.joint_reaction[-1, -1], [0, 0, 2 * G, 0, -G, 0], atol=2e-3)
    readouts = [steel.Readout(axis, s.last(s.joint_force(0, axis, frame=0))) for axis in "xyz"]
    readouts.append(steel.Readout("moment", s.last(s.joint_moment(0, "z", frame=0))))
    found = steel.Experiment("plank", builder, readouts=readouts, seconds=0.1).run().readouts
    np.testing.assert_allclose(np.ravel(list(found.values())), [0, 2 * G, 0, G], atol=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_reactions_equal_body_parent_f_and_leave_the_motion_alone(seed):
    model, options = busy_tree(seed, shapes=False).finalize(), random_options(seed, integrator="euler")
    run = steel.rollout(model, seconds=10 * DT, fps=240, sensors=True, **options)
    sim = Sim(model, observe=["body_parent_f"], **options).step(10)
    np.testing.assert_allclose(run.joint_reaction[-1, :, :3], sim.observed.body_parent_f.numpy()[:, :3], atol=0.02)
    np.testing.assert_allclose(
        run.joint_q, steel.rollout(model, seconds=10 * DT, fps=240, **options).joint_q, atol=1e-5
    )


def test_each_shape_reads_its_own_contacts():
    builder = floor()
    add_box(builder, at(z=0.1), mass=3.0)
    add_ball(builder, at(z=0.3), mass=1.0)
    readings = steel.rollout(builder.finalize(), seconds=1, sensors=True).shape_force[-1] / G
    np.testing.assert_allclose(readings[1:], [[0, 0, 3, 5], [0, 0, 1, 1]], atol=2e-3)


@pytest.mark.parametrize(("name", "load"), [("joint_break_force", 2 * G), ("joint_break_torque", G)])
@pytest.mark.parametrize(("fraction", "breaks"), [(0.97, True), (1.03, False)])
def test_a_weld_breaks_past_its_load(name, load, fraction, breaks):
    sim = Sim(cantilever(**{name: fraction * load}), iterations=60).step(24)
    assert sim.qd[2] == pytest.approx(-G * 0.1 * breaks, abs=1e-3)
    assert sim.solver.joint_broken.tolist() == [False, breaks]
    sim.solver.reset(sim.state)
    assert not sim.solver.joint_broken.any()


def test_a_cable_snaps_under_a_shock_takes_nothing_from_it_and_is_mended_by_a_restore():
    sim = steel.Simulation(assign(hanging((0, 0, -0.5)), joint_break_force={0: 100.0}).finalize(), **LIMITS)
    saved = sim.snapshot()
    sim.step(240)
    assert sim.joint_broken[0] and sim.joint_qd[2] == pytest.approx(-G, rel=1e-4)
    sim.restore(saved)
    sim.set({"joint_break_force": 1e5})
    sim.step(240)
    assert not sim.joint_broken[0] and sim.joint_q[2] == pytest.approx(-1, abs=1e-4)


def test_a_joint_of_a_tree_cannot_break():
    builder = random_tree(0, links=2)
    with pytest.raises(ValueError, match="joint_break_force.*tree"):
        steel.Simulation(assign(builder).finalize()).set({"joint_break_force": 5.0})
    with pytest.raises(ValueError, match="joint_break_force.*tree"):
        steel.SolverSteel(assign(builder, joint_break_force={1: 5.0}).finalize())


@pytest.mark.parametrize("payload", [0.0, 4.0])
def test_joint_friction_grows_with_the_load_that_contacts_put_on_it(payload):
    builder = newton.ModelBuilder()
    carriage = builder.add_link()
    builder.add_shape_box(carriage, hx=5, hy=0.5, hz=0.05, cfg=newton.ModelBuilder.ShapeConfig(density=2.0, mu=0))
    builder.add_articulation([builder.add_joint_prismatic(-1, carriage, axis=(1, 0, 0), friction=0.001)])
    builder.joint_qd[0] = 0.02
    if payload:
        add_ball(builder, at(z=0.15), mass=payload, mu=0)
    assign(builder, joint_friction_load_coefficient={0: 0.001})
    speed = steel.rollout(builder.finalize(), seconds=0.2, fps=10, enable_joint_friction=True).joint_qd[:, 0]
    assert (speed[1] - speed[2]) / 0.1 == pytest.approx((0.001 + 0.001 * (2 + payload) * G) / 2, rel=0.01)
