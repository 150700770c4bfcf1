"""Polyhedra at rest against each other keep their contacts within a launch. That changes no bit."""

import newton
import numpy as np
import pytest
import warp as wp

import steel
from steel.bench import scenes
from steel.simulation import compiled
from tests.simulation.test_convex_scenes import FLAT, add
from tests.solver.convex import heap
from tests.solver.support import at, device, floor, worlds  # noqa: F401


def stacked():
    builder = add(newton.ModelBuilder(), "box", at(z=0.1, angle=0.3))
    return add(add(builder, "far hull", at(0.02, 0.01, 0.31)), "drum", at(0.0, 0.02, 0.52))


@pytest.mark.parametrize("scene", [scenes.hand, stacked, heap])
def test_kept_contacts_are_those_that_a_new_pass_would_find(monkeypatch, scene):
    """A launch of one step keeps none. Nor does the speculative margin, with which they are kept, change them."""
    model = worlds(scene(), scene(), ground=True)

    def end(launches):
        sim = steel.Simulation(model)
        for _ in range(launches):
            sim.step(180 // launches)
        return sim.joint_q, sim.joint_qd

    kept = end(1)
    np.testing.assert_equal(end(180), kept)
    monkeypatch.setattr(compiled, "SPECULATES", False)
    np.testing.assert_equal(end(1), kept)


def manifolds(sim):
    array = sim._batch.buffers.values["scene.manifolds"]
    return np.array(array.numpy() if isinstance(array, wp.array) else array)


def test_a_held_cube_is_collided_once_a_step_and_keeps_its_place_on_the_grid():
    """The drives would throw the fingers further than their speed allows for, if it were not for the cube."""
    sim = steel.Simulation(worlds(scenes.hand(), ground=True))
    sim.step(120)
    before = manifolds(sim)
    sim.step(100)
    after = manifolds(sim)
    touching = (after["count"] > 0) & (after["collision"] > 0)
    assert touching.sum() == 8 and (after["collision"][touching] == 100).all()
    assert (after["pose"] == before["pose"]).all(axis=1)[touching].mean() > 0.5


@pytest.mark.parametrize("edit", [{("shape_scale", 1, 2): 1.001}, {("shape_margin", 1): 0.003}])
def test_a_shape_that_is_edited_at_rest_gets_new_contacts(edit):
    """The hull's mesh lies 1 m from its origin, so the scale lifts it by 0.9 mm."""
    sim = steel.Simulation(worlds(add(floor(), "far hull", at(z=0.1))))
    sim.step(60)
    sim.set(edit)
    sim.step(120)
    assert sim.joint_q[2] == pytest.approx(0.103 if ("shape_margin", 1) in edit else 0.0991, abs=2e-5)


@pytest.mark.parametrize("base", ["plane", *FLAT])
def test_the_rounding_does_not_tilt_the_face_that_a_hull_lies_on(base):
    """Without friction, a slope of 1e-4 rad would take it 8 mm in 4 s."""
    builder = floor() if base == "plane" else add(newton.ModelBuilder(), base, at(z=-0.1, angle=0.3), False)
    body = builder.add_body(xform=at(0.02, 0.01, 0.031, axis=(0.6, 0.0, 0.8), angle=0.01))
    builder.add_shape_convex_hull(body, mesh=newton.Mesh.create_box(0.02, 0.03, 0.03), xform=wp.transform_identity())
    run = steel.rollout(worlds(builder), seconds=4, fps=1, contact_friction_scale=0)
    np.testing.assert_allclose(run.body_q[-1, 0, :3], [0.02, 0.01, 0.03], atol=1e-4)
