import re

import numpy as np
import pytest

import steel
from tests.book.chapter import assert_within_one_cell, drawn, read
from tests.book.test_by_hand import Hand

COUNTED, AWAKE, TRAVEL = "Steps that count", "Bodies awake, on average", "Puck's travel"


@pytest.fixture(scope="module")
def c():
    return read("training/throughput")


def test_waiting_wastes_the_steps_that_the_formula_says(c):
    run = c.resets.run()
    c.says("Only {:.0f}% of its steps belong to an episode. In the second batch {:.0f}% do", *run.readout(COUNTED))
    uneven, even = c.pressed(c.resets, "One very good world"), c.pressed(c.resets, "Equal episodes")
    c.says("Only {:.0f}% of the first batch's", uneven.readout(COUNTED)[0])
    assert even.readout(COUNTED)[0] > 80
    for each in (run, uneven, even, c.resets.run(worst=2, best=25)):
        waiting, masked = each.readout(COUNTED)
        assert waiting == pytest.approx(each.readout(COUNTED, theory=True)[0], abs=2) and masked > 90


def test_a_world_among_others_moves_as_alone_and_has_the_room_of_the_largest(c):
    for links, angles in zip((1, 4, 2), c.angles, strict=True):
        alone = steel.Simulation(c.batch([links]))
        alone.step(60)
        np.testing.assert_array_equal(angles, alone.joint_q)
    small, mixed, large = (
        steel.SolverSteel(c.batch(sizes))._memory_bytes for sizes in ([1] * 8, [1] * 7 + [6], [6] * 8)
    )
    assert mixed > (small + large) / 2


def test_only_the_tower_that_is_hit_wakes_and_a_sleeping_one_keeps_its_force(c):
    run = c.sleeping.run()
    awake, time = run.runs[1]["body_awake"], run.runs[1]["t"][:, 0]
    assert run.readout(AWAKE)[0] == 7
    c.says("The towers sleep after {:.1f} s", time[awake[:, 1:].any(axis=1).argmin()])
    assert awake[time > 0.6].any(axis=0).tolist() == [True] * 3 + [False] * 4
    c.says("On average {:.1f} of the 7", run.readout(AWAKE)[1])
    c.says("On average {:.1f} bodies", c.pressed(c.sleeping, "Sleep sooner").readout(AWAKE)[1])
    force = "Floor's force on a far tower"
    np.testing.assert_allclose(run.readout(force), run.readout(force, theory=True), rtol=1e-3)
    np.testing.assert_allclose(*run.readout(TRAVEL), atol=0.005)


def test_a_puck_under_the_threshold_freezes(c):
    found = c.sleeping.stability_map()
    assert_within_one_cell(np.isfinite(found.values), drawn(found, "speed = threshold"))
    slow = c.pressed(c.sleeping, "A slow puck")
    assert slow.outcome(TRAVEL, 1) == "frozen on its way"
    assert slow.curve(TRAVEL, 1)[-1] == pytest.approx(0.04 * 0.5, abs=1e-3)
    going = c.pressed(c.sleeping, "A slow puck, and a lower threshold")
    np.testing.assert_allclose(going.readout(TRAVEL), 0.04 * 2.5, rtol=1e-3)


def test_by_hand_a_pole_starts_again_and_a_tower_wakes_and_sleeps_again(c):
    lean = Hand(c.resets, 3, 0).press(0.3, (1, 0, 0), (0, 0, 0.5)).read("joint_q", 3)[1]
    assert c.FALLEN < lean.max() < 1.3 * c.FALLEN and lean[lean.argmax() + 1] < 0.02
    hand = Hand(c.sleeping, 6, 2.5).press(0.1, (0, 0, -1))
    assert hand.read("body_awake")[1, -1].tolist()[3:] == [0, 0, 1, 1]
    assert not hand.wait(0.7).read("body_awake")[1, -1].any()


def test_the_cost_table_times_worlds_that_sleep_and_worlds_that_do_not(c):
    ways = {str(on): lambda count, on=on: c.at_rest(count, enable_sleeping=on) for on in (False, True)}
    (ratio,) = re.findall(r"\(([\d.]+)×\)", c.cost(ways, 2, counts=[64]).data)
    assert 0 < float(ratio) < 1
