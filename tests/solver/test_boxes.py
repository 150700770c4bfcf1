"""Box against box, held to the general convex collision, which shares no code with it."""

import newton
import numpy as np
import pytest
import warp as wp

import steel
from steel.solver.model import topology
from tests.solver.support import G, add_box, at, device, floor, weightless, worlds  # noqa: F401


def deepest(model):
    """Each world's least distance, and the normal there, from the contacts of its first step."""
    sim = steel.Simulation(model, dt=1e-9, warn_energy_gain=False)
    poses = sim.body_q
    sim.step()
    read, found = (lambda name: sim._batch.buffers.read(f"scene.contacts.{name}")), {}
    for c in np.flatnonzero(read("shape0") >= 0):
        a, b = (
            wp.transform_point(wp.transform(*poses[read(f"shape{i}")[c]]), wp.vec3(read(f"point{i}")[c]))
            for i in (0, 1)
        )
        normal, world = read("normal")[c].copy(), read("shape0")[c] // 2
        if (distance := np.array(b - a) @ normal) < found.get(world, (np.inf,))[0]:
            found[world] = distance, normal
    return found


def test_the_penetration_depth_is_that_of_gjk_and_epa(monkeypatch):
    rng, pairs = np.random.default_rng(0), []
    for _ in range(300):
        pairs.append(builder := weightless())
        for side in (0, 1):
            body = builder.add_body(xform=at(0.22 * side, axis=rng.normal(size=3), angle=rng.uniform(0, 3)))
            builder.add_shape_box(body, **dict(zip(("hx", "hy", "hz"), rng.uniform(0.06, 0.12, 3), strict=True)))
    model = worlds(*pairs)
    ours = deepest(model)
    boxes = newton.GeoType.BOX, newton.GeoType.BOX
    monkeypatch.setattr(topology, "COVERED", {pair: n for pair, n in topology.COVERED.items() if pair != boxes})
    right = deepest(model)
    touching = [world for world, (distance, _) in right.items() if -0.02 < distance < -0.001]
    assert len(touching) > 40
    errors = np.array([ours[world][0] - right[world][0] for world in touching])
    assert np.median(np.abs(errors)) < 1e-6 and np.abs(errors).max() < 2e-3  # a face may stand in for a level edge
    assert all(right[world][0] < 1e-4 for world, (distance, _) in ours.items() if distance < 0)


@pytest.mark.parametrize("angle", [0.0, 1e-4, 0.3, np.pi / 4])
def test_equal_boxes_rest_on_each_other_with_a_steady_force(angle):
    builder = floor()
    for level in range(3):
        add_box(builder, at(z=0.1 + 0.2 * level, angle=angle * level))
    run = steel.rollout(builder.finalize(), seconds=1.5, contact_warmstart=True)
    np.testing.assert_allclose(run.contact_force[-10:, :, 2], G, rtol=2e-3)
    np.testing.assert_allclose(run.body_q[-1, :, :3], run.body_q[0, :, :3], atol=1e-4)
