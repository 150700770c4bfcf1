import newton
import numpy as np
import pytest

import steel
from tests.book.chapter import assert_within_one_cell, drawn, grid, read

H, G = 1 / 240, 9.81


@pytest.fixture(scope="module")
def c():
    return read("contact/bouncing")


@pytest.mark.parametrize("rate", [240, 1920])
@pytest.mark.parametrize(("e", "drop"), [(0.8, 0.8), (0.35, 1.0), (0.6, 0.23), (1.0, 0.5)])
def test_the_rebound_is_e_squared_times_the_drop(c, e, drop, rate):
    run = c.bouncing.run(restitution=e, drop=drop, rate=rate)
    height = np.array([e, e / 2]) ** 2 * drop
    np.testing.assert_allclose(run.readout("First rebound", theory=True), height)
    np.testing.assert_allclose(run.readout("First rebound"), height, atol=np.sqrt(2 * G * drop) / rate)


def test_every_bounce_lies_on_the_dashed_curve(c):
    run = c.bouncing.run(rate=7680)
    for i in range(2):
        np.testing.assert_allclose(run.curve("Height", i), run.curve("Height", i, theory=True), atol=0.003)
        assert np.quantile(abs(run.curve("Energy", i) - run.curve("Energy", i, theory=True)), 0.98) < 0.1


def test_the_default_run(c):
    run = c.bouncing.run()
    both, one = run.readout("First rebound")
    c.says("comes back up to {:.2f} m", both)
    c.says("comes back to only {:.2f} m", one)
    c.says("Each bounce keeps {:.0f}% of the energy", 100 * both / 0.8)
    c.says("After {:.1f} s an impact", run.readout("At rest after")[0])
    c.says("less than {:.0f} mm", 1000 * 0.5**2 / (2 * G))
    c.says("That is {:.2f} m/s at 240 Hz", G * H)


def test_the_suggestions(c):
    c.says("lands at {:.2f} m/s", np.sqrt(2 * G * 0.01))
    assert c.pressed(c.bouncing, "A 1 cm drop").readout("First rebound").max() < 1e-6
    assert c.pressed(c.bouncing, "1 cm, low threshold").readout("First rebound")[0] > 0.006
    usual, early = c.bouncing.run(), c.pressed(c.bouncing, "A threshold of 2 m/s")
    np.testing.assert_array_equal(early.curve("Height")[:200], usual.curve("Height")[:200])
    assert usual.readout("At rest after")[0] - early.readout("At rest after")[0] == pytest.approx(1, abs=0.05)
    assert c.pressed(c.bouncing, "Restitution 1").curve("Height")[-120:].max() == pytest.approx(0.8, abs=0.001)
    coarse = c.pressed(c.bouncing, "A long step")
    c.says("rebounds {:.0f} cm too high", 100 * (coarse.readout("First rebound")[0] - 0.8**3))
    assert coarse.curve("Height")[:60].min() > 0.01


def test_the_threshold_divides_the_map(c):
    found = c.bouncing.stability_map()
    drop, threshold = grid(found)
    bounces = np.sqrt(2 * G * drop) > threshold
    np.testing.assert_array_equal(drawn(found, "√(2gH) = threshold"), bounces)
    assert_within_one_cell(found.values > 50, bounces)
    assert np.all((found.values > 50) | (found.values < 1))


def test_balls_pass_when_a_step_is_longer_than_the_window(c):
    found = c.tunnelling.stability_map()
    speed, gap = grid(found)
    window = 2 * gap + 0.03 + 0.005
    np.testing.assert_array_equal(drawn(found, "v·h = window"), speed * H < window)
    assert not found.values[(speed + 0.5) * H < window].any()  # gravity adds under 0.5 m/s where it matters
    np.testing.assert_allclose(found.values, 100 * np.maximum(1 - window / (speed * H), 0), atol=100 / 8 + 2)


@pytest.mark.parametrize("speed", [4, 25, 47.3, 80])
def test_a_gap_of_one_steps_travel_lands_every_ball_on_the_surface(c, speed):
    z = c.tunnelling.run(speed=speed).runs[1]["body_q"][:, :, 2]
    assert z.min() > 0.335 - 5e-4
    np.testing.assert_allclose(z[-1], 0.335, atol=2e-4)


def test_the_tunnellings_numbers(c):
    def through(label):
        return c.pressed(c.tunnelling, label).readout("Passed through")[0]

    run = c.tunnelling.run()
    c.says("move {:.0f} mm a step", run.readout("Travel in a step, v·h")[0])
    np.testing.assert_array_equal(run.readout("Passed through"), [50, 0])
    slow, bare = c.pressed(c.tunnelling, "12 m/s"), c.pressed(c.tunnelling, "No gap")
    c.says(
        "is {:.0f} mm and the balls move {:.0f} mm", slow.readout("Window")[0], slow.readout("Travel in a step, v·h")[0]
    )
    c.says("is now {:.0f} mm, and two of the eight", bare.readout("Window")[0])
    assert through("12 m/s") == through("The default gap") == through("Half the step") == 0
    assert through("No gap") == 25 and through("The default gap at 80 m/s") > 0
    assert bare.runs[0]["body_q"][-1, :, 2].max() > 0.35
    assert newton.ModelBuilder().rigid_gap == 0.1
    c.says("up to {:.0f} m/s", c.tunnelling.run(gap=0.1).evaluate(c.speed.limit))


def test_a_wide_gap_deflects_a_near_miss(c):
    def sideways(gap):
        sets = {"shape_gap": gap, ("joint_q", 0): -0.435, ("joint_q", 2): 0.4, ("joint_qd", 2): -60.0}
        run = steel.Experiment("miss", c.table, seconds=H, fps=240, sets=sets).run()
        return abs(run.runs[0]["body_qd"][-1, 0, 0])

    assert sideways(0.001) == 0 and sideways(0.1) > 1


def test_the_table_of_combine_rules(c):
    def rebound(rule):
        sets = {("joint_q", 2): 0.86, "restitution_combine": rule}
        run = c.steel.Experiment("combined", c.court, seconds=1, fps=120, sets=sets).run()
        return run.evaluate(c.s.max(c.height, start=0.42))

    c.says('the default | 0.4 | {:.2f} m |\n| `"max"` | 0.8 | {:.2f} m |', rebound("average"), rebound("max"))
    assert all(abs(rebound(rule)) < 1e-5 for rule in ("min", "multiply", "geometric"))


def test_a_speculative_scale_closes_that_fraction_of_the_gap_in_a_step():
    drop = newton.ModelBuilder(gravity=(0, 0, 0))
    drop.add_ground_plane()
    drop.add_shape_sphere(drop.add_body(), radius=0.03)
    drop.joint_q[2], drop.joint_qd[2] = 0.03 + 0.08, -40.0
    run = steel.rollout(drop.finalize(), seconds=3 * H, fps=240, contact_speculative_scale=0.5)
    assert run.joint_q[:, 2] - 0.03 == pytest.approx([0.08, 0.04, 0.02, 0.01], rel=1e-3)
