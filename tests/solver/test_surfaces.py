"""Surfaces that move, have no friction, or are struck as a force pulls the other way."""

import newton
import numpy as np
import pytest
import warp as wp
from numpy.testing import assert_allclose

import steel
from tests.solver.support import DT, Material, Sim, add_ball, add_box, at, edit, floor, weightless


def slab(twist, builder=None):
    builder = builder or newton.ModelBuilder()
    body = builder.add_link(xform=at(z=-0.1), is_kinematic=True)
    builder.add_shape_box(body, hx=3, hy=3, hz=0.1)
    builder.body_qd[body] = wp.spatial_vector(*twist)
    return builder


def test_a_jointless_body_stays_put_and_carries_what_lies_on_it():
    builder = slab((0.5, -0.2, 0, 0, 0, 0))
    add_box(builder, at(z=0.1))
    run = steel.rollout(builder.finalize(), seconds=0.5)
    for twists, poses in ((run.body_qd[-1], run.body_q[-1]), ((sim := Sim(builder).step(120)).body_qd, sim.body_q)):
        assert_allclose(twists, [[0.5, -0.2, 0, 0, 0, 0]] * 2, atol=2e-3)
        assert_allclose(poses[0, :3], [0, 0, -0.1])
    assert not run.energy_gain.any()


def test_a_jointless_turntable_takes_a_box_round():
    builder = slab((0, 0, 0, 0, 0, 1.0))
    add_box(builder, at(0.5, z=0.1))
    run = steel.rollout(builder.finalize(), seconds=1)
    x, y = run.body_q[-1, 1, :2]
    assert_allclose(run.body_qd[-1, 1], [-y, x, 0, 0, 0, 1], atol=0.01)


def test_torsional_friction_spins_a_ball_up_with_a_turntable():
    builder = newton.ModelBuilder()
    steel.SolverSteel.register_custom_attributes(builder)
    add_ball(slab((0, 0, 0, 0, 0, 2.0), builder), at(z=0.1))
    model = builder.finalize()
    model.steel.min_torsional_patch_radius.fill_(0.02)
    assert steel.rollout(model, seconds=0.5).body_qd[-1, 1, 5] == pytest.approx(2, rel=1e-3)


def test_a_mesh_with_surface_velocity_is_a_conveyor():
    corners = np.array([(-2, -2, 0), (2, -2, 0), (2, 2, 0), (-2, 2, 0)], np.float32)
    belt = newton.Mesh(corners, [0, 1, 2, 0, 2, 3], compute_inertia=False, enable_surface_velocity=True)
    builder = newton.ModelBuilder()
    builder.add_shape_mesh(-1, mesh=belt)
    add_box(builder, at(-0.7, 0.7, 0.1))
    model = builder.finalize()
    belt.mesh.velocities.fill_(wp.vec3(0.3, 0.4, 0))
    run = steel.rollout(model, seconds=0.4)
    assert_allclose([Sim(model).step(96).qd[:3], run.joint_qd[-1, :3]], [[0.3, 0.4, 0]] * 2, atol=5e-3)
    assert not run.energy_gain.any()


def test_a_contact_is_frictionless_if_both_shapes_say_so_and_one_alone_is_named():
    def slide(*modes):
        builder = floor(friction_mode=modes[0])
        add_box(builder, at(z=0.1), friction_mode=modes[1])
        builder.joint_qd[0] = 1.0
        return Sim(builder).step(120).qd[0]

    none, sliding = newton.ShapeFrictionMode.NONE, newton.ShapeFrictionMode.SLIDING
    assert slide(none, none) == pytest.approx(1, abs=1e-5)
    with pytest.warns(steel.SteelWarning, match="friction mode NONE"):
        assert slide(sliding, none) == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize(
    ("gap", "pull", "bounces"), [(0, 0.5, True), (0.003, 0.5, True), (0, 50, True), (0.006, 0.5, False)]
)
def test_a_ball_bounces_if_it_arrives_before_a_force_turns_it_round(gap, pull, bounces):
    builder = weightless()
    builder.add_ground_plane(cfg=Material(restitution=0.5))
    add_ball(builder, at(z=0.1 + gap), mass=0.001, restitution=0.5)
    builder.joint_qd[2], free = -2.0, -2 + pull * DT / 0.001
    assert Sim(builder).push(0, 0, pull, 0, 0, 0).step().qd[2] == pytest.approx(
        max(1, free) if bounces else free, rel=1e-3
    )


def test_contacts_that_the_pipelines_mesh_reduction_dropped_raise_the_flag():
    builder = floor()
    add_box(builder, at(z=0.1))
    sim = Sim(builder, warn_constraint_overflow=False).step()
    sim.solver.check_constraint_capacity()
    edit(sim.contacts.contact_counters, 2, 1)
    sim.solver.step(sim.state, sim.spare, None, sim.contacts, DT)
    with pytest.raises(RuntimeError, match="max_triangle_pairs"):
        sim.solver.check_constraint_capacity()
