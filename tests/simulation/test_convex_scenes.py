"""Hulls, cylinders, cones and ellipsoids in a simulation's own collision."""

import math

import newton
import numpy as np
import pytest
import warp as wp
from numpy.testing import assert_allclose, assert_array_equal

import steel
from steel.simulation.batch import Batch
from steel.simulation.compiled import CompiledModel
from steel.solver.lanes import EXTENDED
from steel.solver.model.checks import checked_model
from steel.solver.model.topology import topology
from tests.solver.convex import CUBE, heap, mesh_of, pebble, prism
from tests.solver.support import DT, G, Material, Sim, at, device, floor, rotate, worlds  # noqa: F401
from tests.solver.test_contacts import SHAPES

AWAY = np.array([3.0, -2.0, 1.0])
BLOCK = mesh_of(0.1 * CUBE + AWAY)
LYING = at(axis=(1, 0, 0), angle=math.pi / 2)
# As in SHAPES, each stands 0.1 m high at its origin.
SOLIDS = {name: (name, size) for name, size in SHAPES.items() if name != "mesh"} | {
    "far hull": ("convex_hull", {"mesh": BLOCK, "xform": at(*-AWAY)}),
    "mirrored hull": ("convex_hull", {"mesh": BLOCK, "xform": at(*-AWAY * [-1.5, 1, 1]), "scale": (-1.5, 1, 1)}),
    "drum": ("convex_hull", {"mesh": mesh_of(prism(64)), "scale": (0.15, 0.15, 0.1)}),
    "lying cylinder": ("cylinder", {"radius": 0.1, "half_height": 0.12, "xform": LYING}),
    "barrel": ("cylinder", {"radius": 0.12, "half_height": 0.1, "barrel_radius": 0.2}),
}
FLAT = ("box", "cylinder", "far hull", "mirrored hull", "drum")


def add(builder, name, pose, moves=True, **material):
    kind, size = SOLIDS[name]
    body = builder.add_body(xform=pose) if moves else -1
    place = size.get("xform", at()) if moves else pose * size.get("xform", at())
    getattr(builder, f"add_shape_{kind}")(body, **size | {"xform": place}, cfg=Material(**material))
    return builder


def compiled(model):
    return CompiledModel(checked_model(model), DT, True, {})


@pytest.mark.parametrize("base", ["plane", *FLAT])
def test_every_solid_comes_to_rest_on_every_flat_one(base):
    def scene(name):
        builder = floor() if base == "plane" else add(newton.ModelBuilder(), base, at(z=-0.1, angle=0.3), False)
        return add(builder, name, at(0.02, 0.01, 0.12))

    model = worlds(*map(scene, SOLIDS))
    assert compiled(model).uncovered is None
    run = steel.rollout(model, seconds=2, fps=2)
    assert not run.overflow.any()
    assert_allclose(run.body_q[-1, :, :3], [[0.02, 0.01, 0.1]] * len(SOLIDS), atol=5e-4)
    assert_allclose(run.body_q[-1], run.body_q[-2], atol=1e-4)
    assert_allclose(run.contact_force[-1, :, 2], G * model.body_mass.numpy(), rtol=0.01)


@pytest.mark.parametrize("warm", [False, True])
@pytest.mark.parametrize("name", FLAT[1:])
def test_a_flush_stack_stands_still(name, warm):
    builder = floor()
    for level in range(4):
        add(builder, name, at(z=0.1 + 0.2 * level))
    run = steel.rollout(builder.finalize(), seconds=4, fps=2, contact_warmstart=warm)
    assert not run.overflow.any()
    assert_allclose(run.body_q[-1], run.body_q[0], atol=1e-3)
    assert_allclose(run.body_q[-1], run.body_q[-3], atol=5e-5)


@pytest.mark.parametrize(("overhang", "stays"), [(0.095, True), (0.105, False)])
def test_a_hull_tips_over_an_edge_once_its_centre_is_past_it(overhang, stays):
    builder = add(add(newton.ModelBuilder(), "far hull", at(z=-0.1), False), "drum", at(overhang, 0, 0.1))
    height = steel.rollout(builder.finalize(), seconds=2, fps=1).body_q[-1, 0, 2]
    assert height == pytest.approx(0.1, abs=1e-4) if stays else height < 0


def incline(name, angle, **material):
    builder = newton.ModelBuilder(gravity=(G * math.sin(angle), 0, -G * math.cos(angle)))
    builder.add_shape_convex_hull(-1, xform=at(z=-0.1), mesh=mesh_of(CUBE), scale=(3, 1, 0.1), cfg=Material(**material))
    return add(builder, name, at(z=0.1), **material).finalize()


@pytest.mark.parametrize("name", ["far hull", "cylinder", "cone"])
def test_friction_holds_without_creep_and_slides_by_coulombs_law(name):
    held = steel.rollout(incline(name, math.atan(0.95 * 0.4), mu=0.4), seconds=6, fps=1)
    assert np.abs(held.body_q[-1, 0, :3] - held.body_q[1, 0, :3]).max() < 2e-5
    speed = steel.rollout(incline(name, 0.5, mu=0.4), seconds=1, fps=1).body_qd[-1, 0, 0]
    assert speed == pytest.approx(G * (math.sin(0.5) - 0.4 * math.cos(0.5)), rel=0.01)


def test_a_cylinder_rolls_down_a_hull_at_two_thirds():
    velocity = steel.rollout(incline("lying cylinder", 0.2), seconds=1, fps=1).body_qd[-1, 0]
    speed = 2 / 3 * G * math.sin(0.2)
    assert_allclose(velocity, [speed, 0, 0, 0, speed / 0.1, 0], rtol=0.01, atol=5e-3)


@pytest.mark.parametrize("name", ["far hull", "lying cylinder", "drum", "ellipsoid"])
def test_two_hulls_hold_a_solid_between_them(name):
    half = {"drum": 0.15, "ellipsoid": 0.2}.get(name, 0.1)
    builder = add(newton.ModelBuilder(), name, at(), density=100)
    for side in (-1, 1):
        pad = builder.add_link()
        builder.add_shape_convex_hull(pad, mesh=mesh_of(CUBE), scale=(0.02, 0.06, 0.05))
        frame = at(side * (half + 0.02))
        builder.add_articulation([builder.add_joint_prismatic(-1, pad, axis=(-side, 0, 0), parent_xform=frame)])
        builder.joint_f[-1] = 30.0
    run = steel.rollout(builder.finalize(), seconds=4, fps=1)
    assert np.abs(run.body_q[-1, 0, :3]).max() < 1e-3
    assert abs(run.body_q[-1, 0, 2] - run.body_q[1, 0, 2]) < 2e-5


@pytest.mark.parametrize("count", [12, 150, 3000])
@pytest.mark.parametrize("base", ["plane", "hull"])
def test_dropped_pebbles_settle_on_their_lowest_vertices(base, count):
    points, scenes = pebble(count, count) * [0.12, 0.08, 0.03], []
    mesh = mesh_of(points)
    for seed in range(6):
        scenes.append(builder := floor() if base == "plane" else newton.ModelBuilder())
        if base == "hull":
            builder.add_shape_convex_hull(-1, xform=at(z=-0.1), mesh=mesh_of(CUBE), scale=(3, 3, 0.1))
        builder.add_shape_convex_hull(builder.add_body(xform=at(z=0.2, axis=(1, seed, 2), angle=1.0 + seed)), mesh=mesh)
    run = steel.rollout(worlds(*scenes), seconds=8, fps=10, iterations=200)
    lowest = (run.body_q[:, :, None, 2] + rotate(run.body_q[:, :, None, 3:], points)[..., 2]).min(axis=2)
    assert lowest.min() > -3e-3
    assert np.abs(lowest[-10:]).max() < 5e-5
    assert np.abs(run.body_qd[-10:]).max() < (1e-3 if count < 1000 else 0.2)  # nothing damps a round one's rocking


def test_a_speculative_contact_stops_a_fast_hull_at_a_thin_one():
    builder = newton.ModelBuilder(gravity=(0, 0, 0))
    builder.add_shape_convex_hull(-1, mesh=mesh_of(CUBE), scale=(0.002, 1, 1), cfg=Material(gap=0.3))
    add(builder, "far hull", at(-1.0), gap=0.3).joint_qd[0] = 100.0
    run = steel.rollout(builder.finalize(), seconds=10 * DT, fps=1 / DT, iterations=100)
    assert run.joint_q[:, 0].max() == pytest.approx(-0.102, abs=1e-4)


def test_margins_keep_hulls_apart():
    builder = add(add(newton.ModelBuilder(), "drum", at(z=-0.1), False, margin=0.01), "cone", at(z=0.2), margin=0.02)
    assert steel.rollout(builder.finalize(), seconds=1).body_q[-1, 0, 2] == pytest.approx(0.13, abs=1e-4)


def test_a_tilted_fall_follows_newtons_pipeline():
    names = [name for name in SOLIDS if name not in ("sphere", "capsule")]
    slab = {"xform": at(z=-0.1), "mesh": mesh_of(CUBE), "scale": (1, 1, 0.1)}
    scenes = [add(newton.ModelBuilder(), name, at(z=0.15, axis=(1, 2, 0), angle=0.15)) for name in names]
    for builder in scenes:
        builder.add_shape_convex_hull(-1, **slab)
    model = worlds(*scenes)
    run = steel.rollout(model, seconds=48 * DT, iterations=100)
    assert_allclose(run.body_q[-1, :, :3], Sim(model, iterations=100).step(48).body_q[:, :3], atol=3e-3)


def test_a_limp_robot_of_hulls_has_room_to_lie_on_the_ground():
    builder, joints = floor(), []
    limb = mesh_of(prism(32)[:, ::-1] * [0.07, 0.03, 0.03])
    for i in range(17):
        link = builder.add_link()
        for y in (-0.03, 0.03):
            builder.add_shape_convex_hull(link, xform=at(y=y), mesh=limb)
        frames = {"parent_xform": at(0.08), "child_xform": at(-0.08), "axis": (0, i % 2, 1 - i % 2)}
        joints.append(builder.add_joint_revolute(i - 1, link, **frames) if i else builder.add_joint_free(link))
    builder.add_articulation(joints)
    builder.joint_q[2] = 0.1
    run = steel.rollout(builder.finalize(), seconds=1)
    assert not run.overflow.any()
    assert_allclose(run.body_q[-1, :, 2], 0.03, atol=5e-4)


def test_a_set_scale_gives_the_bits_of_a_model_built_with_it():
    def scene(scale):
        builder = floor()
        builder.add_shape_cone(builder.add_body(xform=at(0.3, 0, 0.9)), radius=0.1, half_height=0.1)
        body = builder.add_body(xform=at(z=0.4), mass=1.0, inertia=wp.mat33(0.02 * np.eye(3)))
        mesh = mesh_of(0.05 * pebble(0, 30) + [-0.04, 0, 0])
        builder.add_shape_convex_hull(body, mesh=mesh, scale=scale, cfg=Material(density=0))
        return steel.Simulation(builder.finalize())

    sim, right = scene((1, 1, 1)), scene((-6, 5, 4))
    sim.set({("shape_scale", 2): (-6, 5, 4)})
    found, expected = (each.rollout(1.0) for each in (sim, right))
    assert expected.contact_force[:15, 0].any()
    assert_array_equal(found.body_q, expected.body_q)


def test_a_mesh_is_stored_once_and_copies_and_worlds_give_the_same_bits():
    alone, several = compiled(heap().finalize()), compiled(worlds(heap(), heap()))
    one, many = Batch(alone), Batch(several, copies=3)
    for name in alone.hulls:
        assert_array_equal(many.buffers.read(f"scene.hulls.{name}"), one.buffers.read(f"scene.hulls.{name}"))
    one.step(120)
    many.step(120)
    assert_array_equal(many.state("joint_q"), np.tile(one.state("joint_q"), 6))


def test_only_a_simulation_with_such_pairs_needs_the_extended_kernel():
    model = heap().finalize()
    assert compiled(model).tier == EXTENDED
    assert topology(checked_model(model)).tier(None, rk4=False) < EXTENDED
    assert compiled(add(floor(), "cylinder", at(z=0.1)).finalize()).tier < EXTENDED
