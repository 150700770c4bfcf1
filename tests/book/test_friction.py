import numpy as np
import pytest
from scipy.optimize import brentq

import steel
from tests.book.chapter import assert_within_one_cell, drawn, grid, read


@pytest.fixture(scope="module")
def c():
    return read("joints/friction")


def resting_angle(mgl, f, angle):
    """Each swing ends where friction's work equals the energy lost."""
    if mgl * abs(np.sin(angle)) <= f:
        return np.degrees(angle)
    size = abs(angle)
    end = brentq(lambda x: mgl * (np.cos(x) - np.cos(size)) - f * (size - x), -size, size - 1e-6)
    return resting_angle(mgl, f, np.sign(angle) * end)


def test_the_numbers_of_the_default_run(c):
    run = c.friction.run()
    free, light, heavy = run.readout("Rests at")
    assert np.isnan(free) and run.readout("Stops after")[1] > 5
    c.says("sticks at {:.1f}°", heavy)
    c.says("comes to rest at {:.1f}°", light)
    c.says("$mgL$ = {:.2f} N·m", c.mgl)
    c.says("±{:.1f}° for 1.0 N·m", np.degrees(np.arcsin(1 / c.mgl)))
    assert np.ptp(run.curve("Angle", 2)[150:]) < 1e-4  # no creep
    for i in range(3):
        energy = run.curve("Energy", i)
        np.testing.assert_allclose(energy, run.curve("Energy", i, theory=True), atol=0.015 * energy[0])


def test_the_figure_and_its_dashed_line_follow_the_energy_balance(c):
    friction = np.linspace(0.35, 4.6, 48)
    wanted = {"measured": c.rests_at, "dashed": c.resting_angle(c.heavy)}
    found = steel.sweep(c.friction, friction=friction, value=wanted, variant=2, progress=False)
    exact = [resting_angle(c.mgl, f, np.radians(70)) for f in friction]
    np.testing.assert_allclose(found["dashed"], exact, atol=0.01)
    np.testing.assert_allclose(found["measured"], exact, atol=0.1)


def test_the_suggestions(c):
    off = c.pressed(c.friction, "The solver's default")
    np.testing.assert_array_equal(off.curve("Angle", 0), off.curve("Angle", 2))
    c.says("swings once, to {:.1f}°", c.pressed(c.friction, "Friction 2.0").readout("Rests at")[2])
    c.says("at 70° is {:.2f} N·m", c.mgl * np.sin(np.radians(70)))
    _, slipped, held = c.pressed(c.friction, "Just enough to hold").readout("Rests at")
    assert 2 < 70 - slipped < 6 and held == pytest.approx(70, abs=1e-4)


def test_the_map_holds_beyond_gravitys_torque_and_rests_inside_the_band(c):
    found = c.friction.stability_map()
    f, release = grid(found)
    holds = f > c.mgl * np.sin(np.radians(release))
    np.testing.assert_array_equal(drawn(found, "f = mgL sin θ: it never starts"), holds)
    assert_within_one_cell(abs(found.values - release) < 1e-3, holds)
    assert not (c.mgl * abs(np.sin(np.radians(found.values))) > f + 1e-3).any()


def test_a_drive_stops_short_by_friction_over_gain(c):
    short = c.dead_band.run().readout("Stops short by")
    np.testing.assert_allclose(short, [0, np.degrees(1 / 10)], atol=1e-3)
    c.says("stops {:.1f}° short", short[1])
    stiffer = c.pressed(c.dead_band, "Ten times the gain").readout("Stops short by")[1]
    assert stiffer == pytest.approx(short[1] / 10, rel=1e-3)
