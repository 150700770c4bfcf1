import numpy as np
import pytest

import steel
from tests.book.chapter import assert_within_one_cell, drawn, grid, read
from tests.book.test_readouts import sampled

H, G, R = 1 / 240, 9.81, 0.05


@pytest.fixture(scope="module")
def c():
    return read("contact/rolling")


def test_a_ball_rolls_on_at_the_speed_that_its_angular_momentum_gives(c):
    found = c.thrown.stability_map()
    speed, backspin = grid(found)
    rolls_at, onward = (5 * speed - 2 * backspin * R) / 7, np.isfinite(found.values)
    np.testing.assert_array_equal(drawn(found, "2ωr = 5v"), rolls_at > 0)
    assert_within_one_cell(onward, rolls_at > 0)
    np.testing.assert_allclose(found.values[onward], rolls_at[onward], atol=2e-3)


@pytest.mark.parametrize(("speed", "mu_rolling", "mu"), [(1, 4, 0.5), (2, 10, 0.3), (0.2, 0.5, 1)])
def test_rolling_friction_stops_it_on_time(c, speed, mu_rolling, mu):
    run = c.thrown.run(speed=speed, mu_rolling=mu_rolling, mu=mu)
    assert run.readout("Stops after")[1] == pytest.approx(speed * R / (mu_rolling / 1000 * G), abs=0.015)
    for i in range(2):
        np.testing.assert_allclose(run.curve("Speed", i), run.curve("Speed", i, theory=True), atol=5e-3)


def test_the_throws_text(c):
    run = c.thrown.run()
    c.says("after {:.2f} s they roll", run.evaluate(c.s.time_to(c.v - c.rim, 1e-3)))
    c.says("keeps {:.3f} m/s", kept := run.readout("Speed after 3 s")[0])
    c.says("stops after {:.2f} s", stop := run.readout("Stops after", theory=True)[1])
    damped = run.curve("Speed", 2)[120::120]
    assert damped[2] / damped[1] == pytest.approx(damped[1] / damped[0], rel=0.01) and damped[2] > 0.01
    assert c.pressed(c.thrown, "More sliding friction").readout("Speed after 3 s")[0] == pytest.approx(kept, abs=2e-4)
    assert c.pressed(c.thrown, "Twice the rolling friction").readout("Stops after")[1] == pytest.approx(
        stop / 2, abs=0.01
    )
    weak = c.pressed(c.thrown, "Newton's default")
    c.says("would roll for {:.0f} s", 3 * kept / (kept - weak.readout("Speed after 3 s")[1]))
    for arrays in c.pressed(c.thrown, "Heavy backspin").runs:
        assert arrays["body_q"][-1, 0, 0] < arrays["body_q"][:, 0, 0].max() - 0.02


def test_a_ball_that_never_stops_does_not_slow_down(c):
    seen = set()
    for run in sampled(c.thrown, 16):
        for i in range(3):
            seen.add(word := run.outcome("Stops after", i))
            before, last = abs(run.curve("Speed", i)[[-60, -1]])
            assert (last <= 1e-4) == (word is None), run.values
            assert word is None or (last > 0.9995 * before) == (word == "never"), run.values
    assert seen == {None, "never", "still slowing"}


@pytest.mark.parametrize(("share", "holds"), [(0.95, True), (1.05, False)])
def test_rolling_friction_holds_a_ball_on_a_slope(c, share, holds):
    slope = np.arctan(share * 0.004 / R)
    sim = steel.Simulation(c.resisted.finalize())
    sim.set({"gravity": G * np.array([np.sin(slope), 0, -np.cos(slope)])})
    sim.step(480)
    assert sim.joint_q[0] < 1e-4 if holds else sim.joint_q[0] > 0.05


def test_each_mode_adds_one_kind_of_friction(c):
    def stops(run):
        return np.array([run.readout(label)[2] for label in ("Spin stops after", "Roll stops after")])

    run = c.condim.run()
    for title, tolerance in (("Spin", 0.05), ("Rolling speed", 2e-3)):
        for i in range(3):
            np.testing.assert_allclose(run.curve(title, i), run.curve(title, i, theory=True), atol=tolerance)
    exact = np.array([0.4 * R**2 * 25 / (0.005 * G), 1.4 * 0.5 * R / (0.004 * G)])
    np.testing.assert_allclose(stops(run), exact, atol=0.01)
    c.says("stops the spin after {:.2f} s", exact[0])
    c.says("stops that one after {:.2f} s", exact[1])
    np.testing.assert_allclose(stops(c.pressed(c.condim, "Three times the friction")), exact / 3, atol=0.01)
    np.testing.assert_allclose(stops(c.pressed(c.condim, "A small patch")), [np.nan, exact[1]], atol=0.01)


def test_the_floors_rolling_friction_stops_an_ordinary_ball(c):
    assert abs(c.run.body_qd[-1]).max() < 1e-3
    assert c.run.body_q[-1, 0, 0] == pytest.approx((5 / 7) * R / (2 * 0.004 * G), rel=0.02)


def test_the_three_exact_cases(c):
    (slid, distance), (rolls, speed), (slip, _) = c.exact.values()
    assert slid == pytest.approx(distance - 1000 * H, abs=0.1) and rolls == pytest.approx(speed, abs=1e-3)
    assert abs(slip) < 0.01
    runs = [
        steel.rollout(c.room.finalize(), seconds=0.2, friction_mode=mode).joint_q
        for mode in ("fixed_normal", "bisection")
    ]
    np.testing.assert_array_equal(*runs)
