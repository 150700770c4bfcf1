import newton
import numpy as np
import pytest
import warp as wp

import steel
from tests.book.chapter import assert_within_one_cell, drawn, grid, read

H, G = 1 / 240, 9.81
MUS = np.array([0.3, 0.5, 0.8])


@pytest.fixture(scope="module")
def c():
    return read("contact/slope")


def test_the_crate_holds_up_to_tan_theta_equals_mu(c):
    found = c.slope.stability_map()
    angle, mu = grid(found)
    holds = np.tan(np.radians(angle)) < mu
    np.testing.assert_array_equal(drawn(found, "tan θ = μ"), holds)
    assert not found.diverged.any()
    assert_within_one_cell(found.values <= 0.001, holds)
    c.says("the limit is {:.1f}°", np.degrees(np.arctan(0.5)))
    assert abs(c.pressed(c.slope, "At rest on 26°").curve("Distance", 1)[-1]) < 1e-5
    slid = c.pressed(c.slope, "At rest on 27°").curve("Distance", 1)[-1]
    assert slid == pytest.approx(G * (np.sin(np.radians(27)) - 0.5 * np.cos(np.radians(27))) * 1.5**2 / 2, rel=0.03)


@pytest.mark.parametrize("speed", [0.7, 1, 2, 2.3])
def test_the_stopping_distance_on_the_level(c, speed):
    run = c.slope.run(angle=0, push=speed)
    distance = speed**2 / (2 * MUS * G)
    np.testing.assert_allclose(run.readout("Stopping distance", theory=True), distance)
    np.testing.assert_allclose(run.readout("Stopping distance"), distance - speed * H / 2, atol=1e-4)


def test_the_curves_follow_their_theory(c):
    run = c.slope.run()
    for i in range(3):
        for title, tolerance in (("Distance", 0.003), ("Speed", 0.005), ("Energy lost", 0.02)):
            theory = run.curve(title, i, theory=True)
            known = np.isfinite(theory)
            assert known.sum() > 40
            np.testing.assert_allclose(run.curve(title, i)[known], theory[known], atol=tolerance)


def test_the_numbers_in_the_text(c):
    distance = c.slope.run().readout("Stopping distance")
    c.says("tan θ is {:.2f}", np.tan(np.radians(20)))
    c.says("stop after {:.2f} m and {:.2f} m", *distance[1:])
    assert np.isnan(distance[0])
    level = c.pressed(c.slope, "Level ground")
    far = level.readout("Stopping distance")[1]
    c.says("stops in {:.2f} m", far)
    c.says("That is {:.0f} mm from 2 m/s", 1000 * (level.readout("Stopping distance", theory=True)[1] - far))
    assert c.pressed(c.slope, "Half the speed").readout("Stopping distance")[1] == pytest.approx(far / 4, rel=0.02)


@pytest.mark.parametrize(("ramp", "crate", "mean"), [(0.2, 1.0, 0.6), (1.0, 0.0, 0.5)])
def test_a_contact_takes_the_mean(c, ramp, crate, mean):
    sets = {**c.placed(0.0, 2.0), "shape_material_mu": [ramp, ramp, crate]}
    run = steel.Experiment("mixed", c.hill, seconds=0.2, sets=sets).run()
    assert run.evaluate(c.s.last(c.s.velocity(c.crate, "x"))) == pytest.approx(2 - mean * G * 0.2, rel=1e-3)


def test_anchors_keep_creep_under_10_micrometres_at_98_percent(c):
    run = c.creep.run()
    anchored, loose = run.curve("Creep", "anchors"), run.curve("Creep", "no anchors")
    assert run.values["load"] == 98 and np.abs(anchored).max() < 10
    every_step = steel.Experiment("every_step", c.creep.variants[0], seconds=10, fps=240).run()
    travelled = 1e6 * H * np.cumsum(every_step.evaluate(c.downhill(c.lean, c.s.velocity)))
    assert np.abs(travelled).max() < 10 and np.ptp(travelled[240:]) < 1  # no speed hides in the position's rounding
    assert loose[-1] > 500 and loose[150] == pytest.approx(loose[-1] / 2, rel=0.02)


def test_the_creeps_suggestions(c):
    def crept(label):
        return c.pressed(c.creep, label).readout("Creep in 10 s")

    assert crept("Half the load").max() < 1
    anchored, loose = crept("4 iterations")
    assert anchored < 500 and loose > 10_000
    assert min(c.pressed(c.creep, "2 iterations").curve("Creep", i)[-1] for i in range(2)) > 20_000
    assert crept("Warm start").max() < 10
    assert crept("Accelerated iterations").max() < 100


@pytest.mark.parametrize("accelerated", [False, True])
def test_iterations_shrink_creep_and_anchors_do_not_stop_slip(c, accelerated):
    many = {"iterations": 120, "accelerate_sweeps": accelerated}
    assert c.creep.run(many).readout("Creep in 10 s")[1] < 10
    theta = np.arctan(0.5 * 1.002)
    slip = 1e6 * G * (np.sin(theta) - 0.5 * np.cos(theta)) * 10**2 / 2
    slipping = c.creep.run(many, load=100.2)
    np.testing.assert_allclose([slipping.curve("Creep", i)[-1] for i in range(2)], slip, rtol=0.02)


def test_the_table_of_creep_against_iterations(c):
    def crept(iterations):
        run = c.creep.run(load=90, iterations=iterations)
        return [abs(run.curve("Creep", variant)[90]) / 1000 for variant in ("no anchors", "anchors")]

    c.says("| 1 | {:.0f} mm | {:.0f} mm |", *crept(1))
    c.says("| 2 | {:.0f} mm | {:.3f} mm |", *crept(2))
    c.says("| 4 | {:.2f} mm | {:.3f} mm |", *crept(4))
    assert max(crept(12)) < 0.001


def crate_on_slab(depth, free):
    """A crate that slides at 2 m/s, this deep in a slab."""
    scene = newton.ModelBuilder(gravity=(0, 0, 0 if free else -G))
    rough = scene.ShapeConfig(mu=0.5)
    scene.add_shape_box(scene.add_body(xform=wp.transform((0, 0, 0.1 - depth))), hx=0.1, hy=0.1, hz=0.05, cfg=rough)
    scene.add_shape_box(scene.add_body() if free else -1, hx=0.6, hy=0.2, hz=0.05, cfg=rough)
    scene.joint_qd[0], scene.joint_qd[2] = 2, -0.5 * free
    return scene


def test_shapes_that_are_apart_take_no_rows_however_wide_the_gap():
    scene = crate_on_slab(-0.03, free=False)
    no_room = {"articulation_constraint_max": 0, "free_body_constraint_max": 0}
    assert 2 * scene.rigid_gap > 0.03
    assert not steel.rollout(scene.finalize(), seconds=1 / 30, **no_room).overflow.any()
    with pytest.warns(steel.SteelWarning, match="rows"):
        assert steel.rollout(scene.finalize(), seconds=0.2, **no_room).overflow.any()


@pytest.mark.parametrize("depth", [0, 0.003, 0.03])
def test_the_false_torque_is_the_friction_force_times_the_depth(depth):
    scene = crate_on_slab(depth, free=True)
    run = steel.rollout(scene.finalize(), seconds=H, fps=1 / H, baumgarte=0)
    change, mass = np.diff(run.joint_qd, axis=0).reshape(2, 6), np.array(scene.body_mass)
    spin = sum(inertia[1, 1] * row[4] for inertia, row in zip(scene.body_inertia, change, strict=True))
    orbit = mass @ np.cross(run.body_q[0, :, :3], change[:, :3])[:, 1]
    friction = mass[1] * change[1, 0]
    assert friction > 0.5 and spin + orbit == pytest.approx(friction * depth, abs=1e-5)


def test_a_crate_deep_in_a_fixed_slab_stays_level():
    run = steel.rollout(crate_on_slab(0.03, free=False).finalize(), seconds=0.5, fps=1 / H, baumgarte=0)
    assert abs(run.joint_qd[:, 3:]).max() < 1e-3 and run.joint_q[-1, 0] == pytest.approx(4 / G - H, abs=1e-3)
