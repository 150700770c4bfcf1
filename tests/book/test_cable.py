import numpy as np
import pytest
from scipy.special import ellipk

import steel
from tests.book.chapter import assert_within_one_cell, drawn, grid, read
from tests.book.test_by_hand import Hand
from tests.book.test_readouts import sampled

G, MASS, LENGTH = 9.81, 2.0, 0.8
PIVOT = np.array([0, 0, 1.2])


@pytest.fixture(scope="module")
def c():
    return read("joints/cable")


def reach(poses):
    return np.linalg.norm(poses[..., :3] - PIVOT, axis=-1)


def test_a_cable_breaks_where_the_swings_tension_passes_its_strength(c):
    found = c.cable.stability_map()
    angle, strength = grid(found)
    holds = MASS * G * (3 - 2 * np.cos(np.radians(angle))) < strength
    np.testing.assert_array_equal(drawn(found, "peak tension = break force"), holds)
    assert_within_one_cell(np.isnan(found.values), holds)


def test_the_swing_follows_the_theory_and_the_readouts_name_what_happens(c):
    seen = set()
    for run in sampled(c.cable, 12):
        angle, length = np.radians(run.values["angle"]), run.values["length"]
        rod, cable, weak, _ = (reach(arrays["body_q"][:, 0]) for arrays in run.runs)
        assert run.readout("Period")[0] == pytest.approx(4 * np.sqrt(length / G) * ellipk(np.sin(angle / 2) ** 2), 0.01)
        measured, theory = (run.curve("Tension", 0, theory=x)[8:] for x in (False, True))
        np.testing.assert_allclose(measured, theory, atol=0.05 * theory.max(), err_msg=str(run.values))
        assert abs(rod - length).max() < 0.005 and cable.max() < length + 0.005
        slack, holds = run.outcome("Period", 1), run.outcome("Breaks at", 2)
        assert (cable.min() < length - 1e-3) == (slack == "goes slack"), run.values
        assert (weak.max() < length + 0.005) == (holds == "holds"), run.values
        seen |= {slack, holds}
    assert seen == {None, "goes slack", "holds"}


def test_the_swings_text(c):
    run = c.cable.run()
    for i in range(2):
        c.says("a period of {:.2f} s", run.readout("Period")[i])
        c.says(
            "weighs {:.1f} N, but at the bottom of the swing the tension is {:.1f} N",
            MASS * G,
            run.readout("Peak tension")[i],
        )
    assert run.readout("Breaks at")[2] < run.readout("Period")[0] / 4
    assert c.pressed(c.cable, "A stronger cable").outcome("Breaks at", 2) == "holds"

    thrown = c.pressed(c.cable, "Release on the upswing").runs[3]
    before, after, later = (thrown["body_qd"][round(480 * t), 0, :3] for t in (0.645, 0.66, 0.86))
    assert after[2] > 0 and np.linalg.norm(after - before) < 0.2
    assert later - after == pytest.approx([0, 0, -0.2 * G], abs=0.05)


def test_a_snap_has_the_same_impulse_at_any_step_but_not_the_same_force(c):
    height = -LENGTH * np.cos(np.radians(130))
    momentum = MASS * np.sqrt(4 * G * height) * height / LENGTH
    for label, sentence, rate, word in (
        ("Start above the pivot", "snaps tight, with {:.0f} N", 240, "holds"),
        ("The same, with half the step", "now reads {:.0f} N", 480, None),
    ):
        run = c.pressed(c.cable, label)
        c.says(sentence, peak := run.readout("Peak tension")[1])
        assert run.outcome("Breaks at", 2) == word and 0.5 < peak / (momentum * rate) < 1.02
        tension = run.curve("Tension", 1)
        first = tension[:288]  # to 0.6 s: the load swings up, and the cable goes slack again
        assert first[first > 100].sum() / 480 == pytest.approx(momentum, rel=0.05)
        assert run.curve("Tension", 0)[8] < 0 <= tension.min() + 1e-3


def test_a_hand_slackens_a_cable_but_not_a_rod_and_breaks_the_weak_one(c):
    assert "- **Lift a load.**" in c.prose
    lifted = Hand(c.cable, c.load, 0).hold(1, (-0.2, 0, 0.9)).read("body_q", 0)[:, -1]
    assert reach(lifted)[0] == pytest.approx(LENGTH, abs=1e-3) and reach(lifted)[1] < 0.5
    pulled = Hand(c.cable, c.load, 0, angle=5).press(0.5, (0, 0, -30))
    assert pulled.read("joint_broken", 0)[:, -1].tolist() == [0, 0, 1, 0]


def test_without_joint_limits_the_load_falls_and_steel_warns(c):
    with pytest.warns(steel.SteelWarning, match="enable_joint_limits"):
        run = steel.rollout(c.crane.finalize(), seconds=1)
    assert reach(run.body_q[-1, 0]) > 1.1


def test_the_weld_breaks_at_its_torque(c):
    assert c.weight == np.ceil(8 / 0.25 - 2 * G)


def test_each_joint_has_its_freedoms_and_no_error(c):
    assert [c.hung(kind).joint_dof_count for kind in c.JOINTS] == [1, 1, 3, 2, 0]
    run = c.pressed(c.joint_types, "One iteration")
    assert run.readout("Joint error").max() < 1e-3
    moves = [
        [np.ptp(run.curve(title, i)) > 0.01 for i in range(5)] for title in ("Tip's height", "Tip's sideways travel")
    ]
    assert moves == [[True, False, True, True, False], [False, True, True, True, False]]
    plain = c.pressed(c.joint_types, "No sideways force")
    for i in (2, 3):
        np.testing.assert_allclose(plain.curve("Tip's height", i), plain.curve("Tip's height", 0), atol=1e-3)
