import re

import numpy as np
import pytest

from steel.simulation.evaluate import evaluate
from tests.book.chapter import assert_within_one_cell, drawn, grid, read
from tests.book.test_by_hand import Hand

G = 9.81


@pytest.fixture(scope="module")
def c():
    return read("robots/force_sensors")


def shares(c, run, theory=False):
    """Variant × leg."""
    return np.transpose([run.readout(name.capitalize(), theory=theory) for name in c.corners])


@pytest.mark.parametrize("values", [{}, {"angle": 150, "mass": 0.2}, {"angle": 30, "mass": 5, "push": 10}])
def test_the_wrist_reads_weight_inertia_and_the_push(c, values):
    run = c.wrist_sensor.run(values)
    smooth = np.arange(121) % 60 != 0  # not the first frame, nor that in which the push starts
    for i in range(2):
        measured, theory = (run.curve("Reading along the tool", i, theory=t)[smooth] for t in (False, True))
        np.testing.assert_allclose(measured, theory, atol=0.015 * abs(theory).max())


def test_the_wrists_text(c):
    run = c.wrist_sensor.run()
    held, swinging = run.readout("Greatest reading")
    c.says("the held sensor reads {:.1f} N", held)
    c.says("reads up to {:.1f} N", swinging)
    c.says("still wrong by {:.0f} N", run.readout("Error, less weight")[1])
    c.says("right to {:.1f} N", run.readout("Error, less inertia too")[1])
    np.testing.assert_allclose(c.pressed(c.wrist_sensor, "Hanging still").readout("Greatest reading"), G, rtol=1e-4)
    pushed = c.pressed(c.wrist_sensor, "A push of 5 N").curve("Estimate of the push", 1, "less weight and inertia")
    assert abs(pushed[1:60]).max() < 0.15 and abs(pushed[61:] - 5).max() < 0.15
    c.says("an error of {:.1f} N", c.pressed(c.wrist_sensor, "A small swing").readout("Error, less weight")[1])


def test_the_chains_top_joint_gives_what_its_momentum_takes(c):
    masses = np.array(c.chain.body_mass)
    momentum = c.run.body_qd[:, :, 2] @ masses
    np.testing.assert_allclose(c.upwards, G * masses.sum() + 240 * np.diff(momentum), atol=0.05)
    assert f"{c.upwards.mean():.1f}" == f"{G * masses.sum():.1f}"


def test_only_the_regularised_table_shares_its_load_as_springs_do(c):
    run = c.legs.run()
    (rigid, soft), springs = shares(c, run), shares(c, run, theory=True)[0]
    np.testing.assert_allclose(soft, springs, atol=0.1)
    np.testing.assert_allclose(run.readout("All four"), 10 * G, rtol=1e-4)
    np.testing.assert_allclose(rigid - springs, (rigid - springs)[0] * np.array([1, -1, -1, 1]), atol=0.05)
    c.says("puts {:.0f} N on its front left leg, where equal springs put {:.0f} N", rigid[0], springs[0])
    c.says("sinking {:.1f} mm", sinks := run.readout("Sinks by")[1])

    np.testing.assert_allclose(shares(c, c.pressed(c.legs, "Load in the middle")), 10 * G / 4, atol=0.05)
    np.testing.assert_allclose(shares(c, c.pressed(c.legs, "200 iterations")), [rigid, soft], atol=0.1)
    np.testing.assert_allclose(
        shares(c, c.pressed(c.legs, "Load on a corner")), [[0, 2 * G, 2 * G, 6 * G]] * 2, atol=0.3
    )
    softer = c.pressed(c.legs, "Ten times softer")
    c.says("change by only {:.1f} N", abs(shares(c, softer)[1] - soft).max())
    assert softer.readout("Sinks by")[1] == pytest.approx(10 * sinks, rel=0.02)
    c.says("has {:.0f} N after 48 iterations", shares(c, c.pressed(c.legs, "Barely soft"))[1, 0])
    np.testing.assert_allclose(shares(c, c.legs.run(regularization=0.01, iterations=200))[1], springs, atol=0.6)


def test_the_lightest_leg_follows_the_springs_until_it_lifts(c):
    found = c.legs.stability_map()
    x, y = grid(found)
    least = 10 * G / 4 * (1 - 0.6 * (x / 0.3 + y / 0.2))
    np.testing.assert_array_equal(drawn(found, "a leg lifts"), least > 0)
    assert_within_one_cell(np.isfinite(found.values), least > 0)
    np.testing.assert_allclose(np.nan_to_num(found.values), np.maximum(least, 0), atol=0.3)


def test_a_stiffness_also_makes_the_shares_unique(c):
    sim = c.steel.Simulation(c.room.finalize(), iterations=48)
    sim.set({"mass": [4, 6], ("contact_stiffness", 0): 5e4})
    sim.joint_q = [*sim.joint_q[:7], 0.15, 0.08, *sim.joint_q[9:]]
    touch = sim.rollout(seconds=2, sensors=True).shape_force[-1, c.feet, 3]
    np.testing.assert_allclose(touch, shares(c, c.legs.run(), theory=True)[0], atol=0.1)


def test_the_towers_sensors(c):
    np.testing.assert_allclose(c.net, G, atol=0.02)
    np.testing.assert_allclose(c.touch, G * np.array([7, 5, 3, 1]), atol=0.1)
    names = {"steel": c.steel, "newton": c.newton, "tower": c.tower}
    exec(re.search(r"```python\n(.*?)```", c.prose, re.S)[1], names)
    assert [names["from_floor"], names["from_above"]] == pytest.approx([4 * G, -3 * G], abs=0.2)
    c.says("# {:.0f} N and {:.0f} N", names["from_floor"], names["from_above"])


def test_a_sleeping_tower_keeps_its_readings(c):
    run = c.steel.rollout(c.tower.finalize(), seconds=1, sensors=True, enable_sleeping=True)
    assert not run.body_awake[-1].any()
    np.testing.assert_allclose(run.shape_force[-1], c.stacked.shape_force[-1], atol=0.1)


def test_by_hand_the_wrist_reads_a_pull_and_a_leg_takes_a_push(c):
    hand = Hand(c.wrist_sensor, c.tool, 0.5).press(0.3, (0, 0, -10), (0, 0, -0.05))
    reading = evaluate(c.along, c.wrist_sensor.values(), hand.runs[0])[-1]
    assert reading == pytest.approx((G + 10) * np.cos(np.radians(80)), abs=0.02)
    assert abs(hand.degrees()[0] - 80).max() < 0.01
    hand = Hand(c.legs, c.desk, 0.8)
    before = hand.read("shape_force")[:, -1, c.feet, 3]
    more = hand.press(0.5, (0, 0, -10), (c.a, c.b, 0)).read("shape_force")[:, -1, c.feet, 3] - before
    np.testing.assert_allclose(more[1], [-2.5, 2.5, 2.5, 7.5], atol=0.1)
