"""Contacts from Newton's collision pipeline, and the same scenes with the rollout's own collision."""

import math

import newton
import numpy as np
import pytest
import warp as wp
from numpy.testing import assert_allclose

import steel
from tests.solver.support import DT, G, Material, Sim, add_ball, add_box, at, floor, weightless, worlds

_CUBE = newton.Mesh.create_box(0.1, 0.1, 0.1)
# Each shape stands 0.1 m high at its origin.
SHAPES = {
    "sphere": {"radius": 0.1},
    "box": {"hx": 0.15, "hy": 0.12, "hz": 0.1},
    "capsule": {"radius": 0.1, "half_height": 0.1, "xform": at(axis=(1, 0, 0), angle=math.pi / 2)},
    "cylinder": {"radius": 0.15, "half_height": 0.1},
    "ellipsoid": {"rx": 0.2, "ry": 0.15, "rz": 0.1},
    "cone": {"radius": 0.15, "half_height": 0.1},
    "convex_hull": {"mesh": _CUBE},
    "mesh": {"mesh": _CUBE},
}


def every_shape(base):
    """One body of each shape, side by side, 2 cm above the ground or a slab."""
    builder = floor() if base == "plane" else newton.ModelBuilder()
    if base == "box":
        builder.add_shape_box(-1, xform=at(z=-0.1), hx=4.0, hy=1.0, hz=0.1)
    if base == "heightfield":
        level = newton.Heightfield(np.zeros((5, 9)), 5, 9, hx=4.0, hy=1.0, min_z=0.0, max_z=0.0)
        builder.add_shape_heightfield(heightfield=level)
    for i, (shape, size) in enumerate(SHAPES.items()):
        getattr(builder, f"add_shape_{shape}")(builder.add_body(xform=at(0.8 * i - 2.9, 0.2, 0.12)), **size)
    return builder


@pytest.mark.parametrize("base", ["plane", "box", "heightfield"])
def test_every_shape_comes_to_rest_on_the_ground(base):
    sim = Sim(every_shape(base)).step(90)
    sim.solver.check_constraint_capacity()
    assert dict(zip(SHAPES, sim.body_q[:, 2], strict=True)) == pytest.approx(dict.fromkeys(SHAPES, 0.1), abs=1e-3)
    assert np.abs(sim.body_qd[:, :3]).max() < 5e-3


@pytest.mark.parametrize("ratio", [1, 30, 100])
def test_a_light_box_bears_a_heavy_one(ratio):
    builder = floor(mu=0.6)
    add_box(builder, at(z=0.08), 0.08, 0.5, mu=0.6)
    add_box(builder, at(z=0.2402), 0.08, 0.5 * ratio, mu=0.6)
    assert_allclose(Sim(builder).step(480).body_q[:, :3], [[0, 0, 0.08], [0, 0, 0.24]], atol=2e-3)


def slope(share, mu=0.5):
    """A box on level ground, under a gravity tilted to `share` of what friction can hold."""
    angle = math.atan(share * mu)
    builder = newton.ModelBuilder(gravity=(0.6 * G * math.sin(angle), 0.8 * G * math.sin(angle), -G * math.cos(angle)))
    builder.add_ground_plane(cfg=Material(mu=0.2))
    add_box(builder, at(z=0.1), mu=2 * mu - 0.2)
    return builder.finalize(), angle


def test_static_friction_does_not_creep():
    run = steel.rollout(slope(0.98)[0], seconds=11, fps=1)
    assert np.linalg.norm(run.body_q[-1, 0, :2] - run.body_q[1, 0, :2]) < 1e-5


def test_sliding_follows_coulombs_law_in_any_direction_with_the_mean_mu():
    model, angle = slope(1.3)
    right = G * (math.sin(angle) - 0.5 * math.cos(angle)) * 0.5
    assert_allclose(Sim(model).step(120).qd[:3], [0.6 * right, 0.8 * right, 0], atol=5e-3)


def test_a_sliding_ball_ends_up_rolling_at_five_sevenths():
    builder = floor(mu=0.4)
    add_ball(builder, at(z=0.1), mu=0.4)
    builder.joint_qd[0] = 2.0
    assert_allclose(Sim(builder).step(72).qd[[0, 4]], [10 / 7, 100 / 7], rtol=2e-3)


@pytest.mark.parametrize("e", [0.0, 0.5, 1.0])
def test_two_balls_part_as_their_restitution_says(e):
    builder = weightless()
    add_ball(builder, at(-0.13), mass=1.0, restitution=e)
    add_ball(builder, at(0.13), mass=3.0, restitution=e)
    builder.joint_qd[0] = 4.0
    assert_allclose(Sim(builder).step(12).qd[[0, 6]], [1 - 3 * e, 1 + e], atol=2e-3)


@pytest.mark.parametrize(
    ("speed", "options", "rebound"),
    [(0.4, {}, 0), (0.4, {"restitution_velocity_threshold": 0.1}, 0.32), (3.0, {"enable_restitution": False}, 0)],
)
def test_the_options_decide_what_bounces(speed, options, rebound):
    builder = weightless()
    builder.add_ground_plane(cfg=Material(restitution=0.8))
    add_ball(builder, at(z=0.105), restitution=0.8)
    builder.joint_qd[2] = -speed
    assert Sim(builder, **options).step(12).qd[2] == pytest.approx(rebound, abs=1e-3)


def test_a_speculative_contact_stops_a_fast_ball_at_a_thin_wall_and_not_before():
    builder = weightless()
    builder.add_shape_box(-1, hx=0.002, hy=1, hz=1, cfg=Material(gap=0.3))
    add_ball(builder, at(-1.0), radius=0.02, gap=0.3)
    builder.joint_qd[0] = 100.0
    assert Sim(builder).step(10).q[0] == pytest.approx(-0.022, abs=1e-4)
    assert Sim(builder, contact_gap_gate=0.01).step(10).q[0] > 1


def test_velocity_iterations_push_an_overlap_apart_without_throwing():
    builder = floor()
    add_box(builder, at(z=0.05))
    thrown, eased = (steel.rollout(builder.finalize(), seconds=1, velocity_iterations=n).joint_q[:, 2] for n in (0, 8))
    assert thrown.max() > 0.2
    assert eased.max() < 0.1005 and eased[-1] == pytest.approx(0.1, abs=1e-4)


def test_a_warm_start_carries_a_load_that_few_sweeps_cannot():
    def sag(**options):
        builder, top = floor(), 0.0
        for half, mass in ((0.1, 1.0), (0.1, 1.0), (0.1, 10.0)):
            add_box(builder, at(z=top + half), half, mass)
            top += 2 * half
        run = steel.rollout(builder.finalize(), seconds=4, iterations=8, accelerate_sweeps=False, **options)
        return np.abs(top - half - run.body_q[-30:, 2, 2]).max()

    assert sag(contact_warmstart=True) < 0.05 * sag()


def test_a_kinematic_platform_carries_a_box():
    builder = newton.ModelBuilder()
    add_box(builder, at(z=-0.5), 0.5, kinematic=True)
    add_box(builder, at(z=0.1), mass=100.0)
    builder.joint_qd[:3] = [0.3, 0.0, 0.1]
    sim = Sim(builder).step(120)
    assert_allclose(sim.body_qd[:, :3], [[0.3, 0, 0.1]] * 2, atol=1e-3)
    assert_allclose(sim.body_q[:, 2], [-0.45, 0.15], atol=1e-3)


def test_a_robots_link_pushes_a_free_body():
    builder = weightless()
    ram = builder.add_link()
    builder.add_shape_sphere(ram, radius=0.1, cfg=Material(density=3 / (4 / 3 * math.pi * 1e-3)))
    builder.add_articulation([builder.add_joint_prismatic(-1, ram, axis=(1, 0, 0))])
    add_ball(builder, at(0.2), mass=1.0)
    assert_allclose(Sim(builder).push(8, 0, 0, 0, 0, 0, 0).step(24).qd[:2], 2 * 24 * DT, rtol=1e-3)


@pytest.mark.parametrize("on_device", [True, False])
def test_torsion_slows_a_spinning_ball_evenly(on_device):
    builder = floor(mu=0.5)
    steel.SolverSteel.register_custom_attributes(builder)
    add_ball(builder, at(z=0.1), mu=0.5)
    builder.joint_qd[5] = 10.0
    model = builder.finalize()
    model.steel.min_torsional_patch_radius.assign(np.array([0.002, 0.01], np.float32))
    sim = Sim(model, contact_torsion_device=on_device)
    assert sim.step(96).qd[5] == pytest.approx(10 - 0.4 * 0.01 * 0.5 * G / 0.004, rel=2e-3)
    assert sim.step(120).qd[5] == pytest.approx(0, abs=1e-4)


def test_free_bodies_need_memory_in_proportion_to_their_number():
    def solver(count):
        builder = floor()
        for i in range(count):
            add_ball(builder, at(i, 0, 0.1))
        return steel.SolverSteel(builder.finalize())

    assert solver(120)._memory_bytes < 120 * 6 * 120 * 6 * 4


def test_worlds_that_overlap_in_space_do_not_touch():
    builder = newton.ModelBuilder()
    add_box(builder, at(z=0.1))
    assert_allclose(Sim(worlds(builder, builder, ground=True)).step(20).body_q[:, :3], [[0, 0, 0.1]] * 2, atol=1e-4)


def test_rows_that_do_not_fit_flag_their_world_alone_until_reset():
    resting, flying = newton.ModelBuilder(), newton.ModelBuilder()
    add_box(resting, at(z=0.1))
    add_box(flying, at(z=9.0))
    model = worlds(flying, resting, flying, ground=True)
    sim = Sim(model, free_body_constraint_max=3, warn_constraint_overflow=False).step(2)
    assert sim.solver.constraint_overflow.numpy().tolist() == [False, True, False, False]
    with pytest.raises(RuntimeError, match="1 of 3 worlds dropped.*world 1"):
        sim.solver.check_constraint_capacity()
    sim.solver.reset(sim.state, wp.array([True, False, False, False], dtype=wp.bool))
    assert sim.solver.constraint_overflow.numpy()[1]
    sim.solver.reset(sim.state, wp.array([False, True, False, False], dtype=wp.bool))
    sim.solver.check_constraint_capacity()


def test_contacts_that_the_pipeline_lost_are_flagged():
    builder = floor()
    add_box(builder, at(z=0.1))
    sim = Sim(builder, warn_constraint_overflow=False)
    sim.pipeline = newton.CollisionPipeline(sim.model, rigid_contact_max=2, verify_buffers=False)
    sim.contacts = sim.pipeline.contacts()
    with pytest.raises(RuntimeError, match="rigid_contact_max"):
        sim.step().solver.check_constraint_capacity()


@pytest.mark.parametrize("count", [1, 2])
def test_a_contact_between_things_that_cannot_move_takes_no_rows(count):
    builder = newton.ModelBuilder()
    builder.add_shape_sphere(builder.add_link(xform=at(z=0.09)), radius=0.1)
    sim = Sim(worlds(*[builder] * count, ground=True)).step(2)
    assert sim.contacts.rigid_contact_count.numpy()[0] == count
    assert not sim.solver.constraint_overflow.numpy().any()
