import numpy as np
import pytest

import steel
from tests.book.chapter import assert_within_one_cell, drawn, grid, read
from tests.book.test_by_hand import Hand
from tests.book.test_readouts import sampled

G, SPEED, TORQUE = 9.81, "Table speed at 3 s", "Motor torque at 3 s"


@pytest.fixture(scope="module")
def c():
    return read("joints/gearbox")


def test_the_table_binds_where_friction_passes_the_geared_torque(c):
    found = c.gearbox.stability_map()
    payload, ratio = grid(found)
    turns = 0.3 * ratio > 0.1 + 0.01 * payload * G
    np.testing.assert_array_equal(drawn(found, "friction = geared torque"), turns)
    assert_within_one_cell(np.isfinite(found.values), turns)
    assert c.gearbox.run(payload=40, ratio=1).outcome(SPEED, 1) is None


def test_speeds_follow_the_theory_and_a_table_that_binds_stands_still(c):
    seen = set()
    for run in sampled(c.gearbox, 16):
        for i in range(3):
            seen.add(word := run.outcome(SPEED, i))
            speed, theory = (run.curve("Table speed", i, theory=x) for x in (False, True))
            np.testing.assert_allclose(speed, theory, atol=0.03 * theory.max() + 0.05, err_msg=str(run.values))
            assert (np.ptp(run.runs[i]["joint_q"][-60:, c.bearing]) < 1e-3) == (word == "binds"), run.values
    assert seen == {None, "binds"}


def test_the_text(c):
    run = c.gearbox.run()
    up = [run.evaluate(c.s.time_to(c.s.qd(c.bearing), 0.98 * 5), i) for i in range(3)]
    for time in up[:2]:
        c.says("up to speed in {:.1f} s", time)
    c.says("takes {:.1f} s, and its motor still gives {:.2f} N·m", up[2], run.readout(TORQUE)[2])
    assert run.readout(TORQUE)[:2] == pytest.approx([0, 0.1 / 4], abs=1e-3)

    heavy = c.pressed(c.gearbox, "A heavier payload")
    assert heavy.outcome(SPEED, 2) == "binds" and heavy.readout(TORQUE)[2] == 0.3
    assert heavy.readout(SPEED)[:2] == pytest.approx(run.readout(SPEED)[:2], abs=1e-3)
    c.says("The limit is {:.1f} kg", limit := run.evaluate(c.payload.limit))
    assert [c.gearbox.run(payload=share * limit).outcome(SPEED, 2) for share in (0.99, 1.01)] == [None, "binds"]
    geared = c.pressed(c.gearbox, "Heavier, with a higher ratio")
    assert geared.readout(SPEED) == pytest.approx(2 / 3 * run.readout(SPEED), rel=2e-3)
    for label in ("A target past the top speed", "The same, not fused"):
        fast = c.pressed(c.gearbox, label)
        assert fast.readout(SPEED) == pytest.approx([30 / 4] * 3, abs=1e-3)
        assert fast.readout(TORQUE) == pytest.approx([0.6] * 3)


def test_a_table_that_is_held_back_stalls_its_motor(c):
    assert "- **Hold a table back.**" in c.prose
    hand = Hand(c.gearbox, c.table, 0).hold(2, (0.2, 0, 0.03), (0.2, 0, 0), stiffness=500, damping=30)
    assert abs(hand.read("joint_qd")[0, -1]).max() < 1e-2
    assert 500 * 0.2**2 * np.sin(hand.read("joint_q", c.bearing)[0, -1]) == pytest.approx(4 * 0.3, rel=0.01)


def test_the_gears_keep_their_ratio_and_pass_the_torque_less_their_loss(c):
    angles = c.gearbox.run().runs[2]["joint_q"]
    np.testing.assert_allclose(angles[:, c.motor], -4 * angles[:, c.bearing], atol=1e-3)
    assert c.measured == pytest.approx(0.7 * 4 * 0.3 / (0.1**2 + 4**2 * 0.001), rel=0.01)


def driven(c, **options):
    sim = steel.Simulation(c.drive.finalize(), collide=False, **c.on, **options)
    sim.set({("joint_target_qd", c.motor): -20})
    sim.step(240)
    return sim


def test_both_velocity_drive_modes_reach_the_same_speed(c):
    speeds = [driven(c, velocity_iterations=4, velocity_drive_mode=mode).joint_qd for mode in ("freeze", "active")]
    np.testing.assert_allclose(speeds, [driven(c).joint_qd] * 2, atol=1e-3)


def test_a_shift_throws_the_gears_unless_it_sets_the_offset(c):
    assert c.sim.joint_qd == pytest.approx([10, -20], abs=0.06)
    smooth, thrown = driven(c), driven(c)
    c.shift(smooth, 2)
    thrown.set({("joint_mimic_coeffs", c.motor, 1): -2})
    for sim in (smooth, thrown):
        sim.step(1)
    assert abs(smooth.joint_qd).max() < 21 and abs(thrown.joint_qd).max() > 100
    live = Hand(c.gearbox, c.table, 1).run.advance(1 + 1 / 240, 2, 240, values={"ratio": 2})
    assert abs(live[0]["joint_qd"]).max() > 100
