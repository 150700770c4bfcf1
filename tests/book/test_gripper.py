import numpy as np
import pytest
from scipy.optimize import brentq

from tests.book.chapter import assert_within_one_cell, drawn, grid, read

G = 9.81


@pytest.fixture(scope="module")
def c():
    return read("robots/gripper")


def test_the_page_can_run_it(c):
    assert c.gripper.obstacle is None and c.twisting.obstacle is None


@pytest.mark.parametrize(("mu", "mass", "shake"), [(0.6, 0.5, 10), (0.3, 0.2, 4), (1.2, 1.5, 18)])
def test_it_slips_when_friction_is_less_than_the_load(c, mu, mass, shake):
    limit = mass * (G + shake) / (2 * mu)
    under, over = (c.gripper.run(grip=k * limit, mu=mu, mass=mass, shake=shake) for k in (0.98, 1.02))
    assert under.evaluate(c.grip.limit) == pytest.approx(limit)
    assert under.readout("Slip")[1] > 10
    assert abs(over.curve("Slip", "shaken")).max() < 0.05


def test_the_staircase_is_coulombs_law_integrated(c):
    run, h = c.gripper.run(grip=8), 1e-4
    t = np.arange(0, 2.5 + h, h)
    lift = np.where(t < 0.5, 0, -10 * np.sign(np.cos(8 * np.pi * (t - 0.5))))
    speed = [0.0]
    for a in lift[:-1]:
        speed.append(max(0.0, speed[-1] + h * (G + a - 2 * 0.6 * 8 / 0.5)))
    slip = np.interp(run.runs[1]["t"][:, 0], t, 1000 * h * np.cumsum(speed))
    np.testing.assert_allclose(run.curve("Slip", "shaken", theory=True), slip, atol=0.15)
    np.testing.assert_allclose(run.curve("Slip", "shaken"), slip, atol=0.06 * slip[-1])


def test_the_jaws_move_together_and_share_the_motors_force(c):
    run = c.gripper.run()
    motor = -run.evaluate(c.gripper.variants[0].sets["joint_f", 1])
    pads = run.runs[0]["contact_force"][-1, 1:3, 0]
    np.testing.assert_allclose(pads, [motor / 2, -motor / 2], rtol=2e-3)
    c.says("needs {:.0f} N to put {:.1f} N on each pad", motor, pads[0])
    assert run.readout("Jaws differ by").max() < 0.05
    assert abs(run.runs[1]["joint_q"][-1, 1:3]).max() < 1e-4  # with the carton gone, they meet in the middle


def test_the_numbers_and_the_suggestions(c):
    run = c.gripper.run()
    c.says("with {:.1f} times the friction", run.readout("2μF ÷ m(g + a)")[0])
    assert run.evaluate(c.s.at(c.slip, 0.8), "shaken") == pytest.approx(16, abs=1)
    c.says("slides 16 mm")
    assert np.isnan(run.readout("Slip")).tolist() == [False, True, False]
    c.says("The limit is {:.2f} N", run.evaluate(c.grip.limit))
    assert c.pressed(c.gripper, "Grip 8.1 N").readout("Slip")[1] > 10
    assert abs(c.pressed(c.gripper, "Grip 8.4 N").readout("Slip")).max() < 0.05
    wet = c.pressed(c.gripper, "A wet carton")
    assert np.isnan(wet.readout("Slip")).all()
    np.testing.assert_allclose(wet.curve("Slip", 2)[:75], run.curve("Slip", 1)[:75], atol=1)
    crude = c.pressed(c.gripper, "One iteration, no anchors")
    assert crude.readout("2μF ÷ m(g + a)")[0] == pytest.approx(2, abs=0.1)
    c.says("creeps {:.0f} mm all the same", abs(crude.readout("Slip")[0]))
    assert abs(c.gripper.run(crude.values, anchors=True).readout("Slip")[0]) < 0.1


def test_the_slip_map_lies_within_one_cell_of_theory(c):
    found = c.gripper.stability_map()
    grip, shake = grid(found)
    holds = 2 * 0.6 * grip > 0.5 * (G + shake)
    assert_within_one_cell(abs(found.values) < 0.1, holds)
    np.testing.assert_array_equal(drawn(found, "2μF = m(g + a)"), holds)


def test_a_bar_twists_until_friction_has_used_up_its_fall(c):
    run, weight = c.twisting.run(), 0.3 * G
    assert 2 * 0.6 * 15 / weight == pytest.approx(6, abs=0.2)
    stop = np.degrees(brentq(lambda x: weight * 0.03 * np.sin(x) - 0.005 * (2 * 0.6 * 15 - weight) * x, 0.01, np.pi))
    hard, soft, flat = run.readout("Widest twist")
    assert run.readout("Widest twist", theory=True)[1] == pytest.approx(stop)
    assert hard > 170 and soft == pytest.approx(stop, abs=1) and flat < 0.1
    c.says("that takes {:.1f} N. At 15 N the bar turns by {:.0f}°", run.evaluate(c.squeeze.limit), stop)
    assert c.pressed(c.twisting, "Grip 100 N").readout("Widest twist")[0] > 170
    for label in ("Grip 18 N", "Nearer the centre"):
        assert c.pressed(c.twisting, label).readout("Widest twist")[1] < 0.1


def test_the_twist_map_lies_within_one_cell_of_theory(c):
    found = c.twisting.stability_map()
    grip, offset = grid(found)
    assert_within_one_cell(found.values < 1, 2 * 0.6 * grip > 0.3 * G * (1 + offset / 5))
