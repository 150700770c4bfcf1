import numpy as np
import pytest

import steel
from steel import signals as s
from tests.book.chapter import assert_within_one_cell, drawn, read


@pytest.fixture(scope="module")
def c():
    return read("control/motors")


@pytest.mark.parametrize(("load", "ratio"), [(0.05, 50), (0.002, 400), (0.3, 20)])
def test_the_arms_follow_the_torque_speed_curve(c, load, ratio):
    run = c.gearing.run(load=load, ratio=ratio)
    for i, n in enumerate((10, ratio, 200)):
        lag = (load + n**2 * 2e-5) * 300 / (n**2 * 0.05)
        speed = 300 / n * (1 - np.exp(-run.evaluate(s.t) / lag))
        np.testing.assert_allclose(run.curve("Speed", i, theory=True), speed, rtol=1e-5)
        np.testing.assert_allclose(run.curve("Speed", i), speed, rtol=0.01)
        torque = n * 0.05 * (1 - n * run.curve("Speed", i) / 300)
        np.testing.assert_allclose(run.curve("Torque", i)[1:], torque[:-1], atol=1e-4)
        np.testing.assert_allclose(run.curve("Torque", i, theory=True), torque, atol=0.005 * n * 0.05)
    for label in ("Starting acceleration", "Turns 90° in"):
        measured, theory = run.readout(label), run.readout(label, theory=True)
        np.testing.assert_allclose(measured, np.where(np.isnan(measured), np.nan, theory), rtol=0.01)


def test_the_gearings_numbers(c):
    low, best, high = c.gearing.run().readout("Starting acceleration")
    c.says("more slowly: {:.0f} against {:.0f} rad/s²", high, best)
    assert low < best / 2
    twice = c.pressed(c.gearing, "Twice the ratio").readout("Starting acceleration")[1]
    c.says("acceleration falls by {:.0f}%", 100 * (1 - twice / best))
    light, heavy = (c.pressed(c.gearing, label) for label in ("A light load", "A heavy load"))
    c.says("The best ratio is now {:.0f}", light.evaluate(c.best_ratio))
    c.says("the best ratio is {:.0f}", heavy.evaluate(c.best_ratio))
    assert [run.readout("Starting acceleration").argmax() for run in (light, heavy)] == [0, 2]
    assert light.readout("Starting acceleration")[2] == pytest.approx(high, rel=0.07)
    turns = steel.sweep(c.gearing, ratio=np.arange(15, 55, 5), value="Turns 90° in", variant=1, progress=False)
    c.says("is at a ratio of about {:.0f}", turns.axes["ratio"][turns.values.argmin()])


def test_the_maps_ridge_is_where_the_reflected_inertia_equals_the_load(c):
    found = c.gearing.stability_map()
    rising = np.arange(len(found.values))[:, None] < found.values.argmax(axis=0)
    assert_within_one_cell(rising, drawn(found, "reflected inertia = load"))
    np.testing.assert_allclose(found.values.max(axis=0), 100, rtol=0.006)


def test_what_backlash_does_with_each_encoder(c):
    run, tight = c.backlash.run(), c.pressed(c.backlash, "No backlash")
    motor, _, both = run.readout("Play")
    c.says("The arm has {:.1f}° of play", motor)
    c.says("and has {:.1f}° of play", both)
    np.testing.assert_allclose(run.readout("Play"), run.readout("Play", theory=True), rtol=0.01)
    assert run.outcome("Play", "joint encoder") == "rattles"
    assert motor - tight.readout("Play")[0] == pytest.approx(3, abs=0.01)
    np.testing.assert_allclose(tight.readout("Play"), both, rtol=0.04)


def jumps(run):
    return np.count_nonzero(np.diff(1 * (abs(run.evaluate(s.qd(0), "PID")) > 0.05)) > 0)


def test_stiction_and_an_integral_term_hunt(c):
    label, run = "Moves after 4 s by", c.hunting.run()
    short, smooth, _ = run.readout("Final error")
    c.says("the first stops {:.1f}° short", short)
    c.says("brings it to within {:.1f}°", np.ceil(10 * smooth) / 10)
    jump, theory = run.readout(label)[2], run.readout(label, theory=True)[2]
    c.says("which is {:.1f}° here, against a measured {:.1f}°", theory, jump)
    assert jump == pytest.approx(theory, rel=0.06) and theory == pytest.approx(np.degrees(0.4 / 4))
    faster, stickier = (c.pressed(c.hunting, name) for name in ("Twice the integral gain", "More stiction"))
    assert jumps(faster) > 1.4 * jumps(run) and faster.readout(label)[2] == pytest.approx(jump, rel=0.1)
    assert stickier.readout(label)[2] == pytest.approx(2 * jump, rel=0.1)
    calm = c.pressed(c.hunting, "A dead band")
    assert calm.outcome(label, "PID") == "stuck" and calm.readout("Final error")[2] < 4
    assert np.ptp(calm.curve("Torque", "PID")[200:]) < 1e-5  # so it will never break away
