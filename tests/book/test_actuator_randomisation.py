import numpy as np
import pytest

import steel
from tests.book.chapter import assert_within_one_cell, drawn, read
from tests.book.test_by_hand import Hand
from tests.book.test_readouts import sampled

ERROR = "Final error, against its bound"


@pytest.fixture(scope="module")
def c():
    return read("training/actuator_randomisation")


def test_the_arm_reaches_the_post_where_the_formula_says(c):
    found = c.motor.stability_map()
    assert_within_one_cell(found.values > c.CLEARANCE, drawn(found, "reaches the post"))


def test_at_any_values_the_theory_holds_and_the_words_name_the_motion(c):
    seen, compared = set(), 0
    for run in [*sampled(c.motor, 20), *sampled(c.motor, 12, effort_limit=40, velocity_limit=40)]:
        values, speed = run.values, run.curve("Speed", 1)
        gap = run.curve("Angle", 1) - run.curve("Angle", 1, theory=True)
        compared += np.isfinite(gap).any()
        assert not (abs(gap) > 3).any(), values
        assert abs(run.curve("Torque", 1)).max() <= 1.001 * values["effort_limit"]
        assert abs(speed).max() <= 1.001 * values["velocity_limit"]
        assert not run.readout(ERROR)[1] > run.readout(ERROR, theory=True)[1] + 0.5, values
        assert (run.outcome(ERROR, 1) is None) == (abs(speed[-26:]).max() < 0.01)
        seen.add(word := run.outcome("Time to 80°", 1))
        assert (word is None) == (run.curve("Angle", 1).max() >= 80)
        assert word != "stuck short" or abs(speed[-1]) < 0.01
    assert compared >= 10 and seen == {None, "stuck short", "not yet"}


def test_the_numbers_in_the_text(c):
    run = c.motor.run()
    c.says("model overshoots by {:.0f}°", run.readout("Overshoot")[0])
    c.says("It overshoots by {:.0f}°", run.readout("Overshoot")[1])
    np.testing.assert_array_equal(*(x["joint_q"] for x in c.pressed(c.motor, "As modelled").runs))
    c.says("arm overshoots by {:.0f}°", c.pressed(c.motor, "Half the kd").readout("Overshoot")[1])
    times = c.pressed(c.motor, "Cold grease").readout("Time to 80°")
    c.says("{1:.2f} s to reach 80°, where the model needs {0:.2f} s", *times)
    c.says("stops the arm {:.1f}° short", 90 - c.pressed(c.motor, "A tight seal").curve("Angle", 1)[-1])
    weak = c.pressed(c.motor, "A weak motor")
    c.says("needs {:.2f} s to reach 80°", weak.readout("Time to 80°")[1])
    assert weak.curve("Speed", 1)[1] / 0.004 == pytest.approx(weak.evaluate(c.theory["start"][1]), rel=0.01)
    assert c.pressed(c.motor, "A low top speed").readout("Top speed")[1] == pytest.approx(3)
    c.says("asks for {:.1f} N·m at most", c.nominal["joint_target_ke"] * c.STEP)
    kd, b = c.nominal["joint_target_kd"], c.nominal["joint_damping"]
    c.says(r"changes $\zeta$ by {:.0%}", b / (kd + b))


def test_only_a_fit_covers_the_log_with_a_narrow_band(c):
    labels = outside, nearest, band = "Log outside the band by", "Nearest draw is off by", "Widest part of the band"
    c.says("leaves the band by {:.1f}°", *c.coverage.run().readout(outside))
    c.says("outside by {:.1f}°", *c.pressed(c.coverage, "All six").readout(outside))
    wide, fitted = c.pressed(c.coverage, "Gains, very widely"), c.pressed(c.coverage, "Fit first")
    assert wide.outcome(outside) == fitted.outcome(outside) == "covered"
    c.says("{2:.0f}° wide. Even the nearest draw is {1:.0f}° off", *(wide.readout(label)[0] for label in labels))
    c.says("The band is {:.0f}° wide", *fitted.readout(band))
    assert fitted.readout(nearest) < 1


def test_a_redraw_changes_only_the_worlds_that_are_done_and_stays_in_range(c):
    randomiser = c.Randomiser(c.model, c.RANGES, seed=3)
    before = {name: values.copy() for name, values in randomiser.redraw(np.ones(64, bool)).items()}
    done = np.arange(64) % 3 == 0
    for _ in range(10):
        after = randomiser.redraw(done)
    for name, (low, high) in c.RANGES.items():
        np.testing.assert_array_equal(after[name] != before[name], done)
        factors = after[name] / c.nominal[name]
        assert low <= factors.min() < np.sqrt(low * high) < factors.max() <= high
    with pytest.raises(ValueError, match="joint_stiffness is zero"):
        c.Randomiser(c.model, {"joint_stiffness": (0.5, 2)})


def test_a_world_and_an_episode_reproduce_the_loops_motion(c):
    assert 0 < len(c.hits) < c.episodes / 2 and c.randomiser.episode.min() >= 2
    alone = steel.Simulation(c.worlds(1).finalize(), collide=False, **c.OPTIONS)
    start = alone.snapshot()
    for world in range(0, 64, 4):
        alone.restore(start)
        alone.set(c.randomiser.draw(world, c.randomiser.episode[world]))
        alone.step(4 * c.age[world])
        assert alone.joint_q[0] == c.sim.joint_q[world]


def test_by_hand_only_the_arm_without_friction_returns_to_its_target(c):
    hand = Hand(c.motor, c.link, 1.5, armature=0.02, friction=1).press(0.5, (0, 15, 0), (0.3, 0, 0)).wait(1.5)
    model, sealed = abs(hand.degrees()[:, -1] - 90)
    assert model < 0.25 and 1 < sealed < 11.5
