import numpy as np
import pytest

import steel
from tests.book.chapter import assert_within_one_cell, drawn, read
from tests.book.test_by_hand import Hand
from tests.book.test_readouts import sampled

MU, H = "Contact's μ, from the slip", 1 / 240


@pytest.fixture(scope="module")
def c():
    return read("contact/materials")


def grip(c, run):
    return [rule for rule in c.shown if run.outcome(MU, rule) == "grips"]


def test_the_foot_grips_where_the_mean_passes_tan_theta(c):
    found = c.floors.stability_map()
    assert_within_one_cell(np.isnan(found.values), drawn(found, "mean μ = tan θ"))


def test_at_any_values_the_slip_gives_the_rules_mu(c):
    seen = set()
    for run in sampled(c.floors, 12):
        measured, theory = run.readout(MU), run.readout(MU, theory=True)
        slips = np.isfinite(measured)
        np.testing.assert_allclose(measured[slips], theory[slips], atol=0.002)
        np.testing.assert_array_equal([run.curve("Distance", i)[-1] > 0.001 for i in range(4)], slips)
        seen |= set(slips)
    assert seen == {False, True}


def test_the_ramps_numbers(c):
    run, tan = c.floors.run(), np.tan(np.radians(25))
    average, least, product, most = run.readout(MU, theory=True)
    c.says("tan 25°, which is {:.2f}", tan)
    c.says('it has {:.2f} and under `"max"` {:.2f}', average, most)
    c.says('it has {:.2f} and under `"multiply"` {:.2f}', least, product)
    assert grip(c, run) == grip(c, c.pressed(c.floors, "Ice")) == ["average", "max"]
    assert grip(c, c.pressed(c.floors, "The same material")) == ["average", "min", "max"]
    assert grip(c, c.pressed(c.floors, "Scale 0.7")) == ["max"]
    np.testing.assert_allclose(c.pressed(c.floors, "A foot of 1").readout(MU)[1:3], 0.3, atol=1e-3)
    c.says("with μ above {:.2f} grips", 2 * tan)
    assert "average" in grip(c, c.floors.run(foot=0.94, floor=0))
    c.says(r"\mu$, which is {:.2f}", tan / average)
    assert ["average" in grip(c, c.floors.run(scale=scale)) for scale in (0.77, 0.79)] == [False, True]


def test_every_rule_gives_its_distance_and_its_rebound(c):
    for rule in c.RULES:
        run = c.terrain.run(friction_combine=rule, restitution_combine=rule, puck=0.9, ball=0.6)
        for label, shift, within in (("Stopping distance", c.SPEED * H / 2, 1e-3), ("Rebound", 0, 0.3)):
            np.testing.assert_allclose(run.readout(label), run.readout(label, theory=True) - shift, atol=within)
    slow = c.terrain.run(friction_combine="multiply", puck=0.3)
    assert slow.outcome("Stopping distance", 0) == "still sliding" and slow.runs[0]["joint_qd"][-1, 0] > 0.5


def test_the_floors_numbers(c):
    mean, decided = c.terrain.run(), c.pressed(c.terrain, "Let the floor decide")
    c.says("only run from {2:.2f} m to {0:.2f} m", *mean.readout("Stopping distance"))
    c.says("they run from {2:.2f} m to {0:.2f} m", *decided.readout("Stopping distance"))
    c.says(
        'back to {:.0f} cm, and with `"max"` to {:.0f} cm', mean.readout("Rebound")[2], decided.readout("Rebound")[2]
    )
    assert {c.pressed(c.terrain, "Multiply both").outcome("Rebound", i) for i in range(3)} == {"no bounce"}
    for label, numbers in c.pressed(c.terrain, "Multiply, with a ball of 1").readouts.items():
        np.testing.assert_allclose(numbers, decided.readout(label), rtol=1e-5)


def test_each_world_slides_on_its_own_floor(c):
    c.says("{:.0f} mm by which", 1000 * 1.5 * H / 2)
    np.testing.assert_allclose(c.sim.body_q[:, 0], 1.5**2 / (2 * 9.81 * c.mu[:, c.ground]) - 1.5 * H / 2, atol=1e-3)


def test_the_scale_has_a_value_for_each_world(c):
    sim, factors = steel.Simulation(c.model), np.linspace(0.2, 1, 32)
    sim.set({"contact_friction_scale": factors})
    sim.step(24)
    np.testing.assert_allclose(sim.joint_qd[::6], 1.5 - factors * 9.81 * 0.1, atol=1e-3)


def test_by_hand_two_feet_stay_where_they_are_left(c):
    hand = Hand(c.floors, c.foot, 1.5).hold(1, (-0.2, 0, 0.34), force=15).wait(1.5)
    slid = np.ptp(hand.read("body_q", c.foot, 0)[:, 24:], axis=1)
    assert (slid[[0, 3]] < 0.001).all() and (slid[[1, 2]] > 0.3).all()
