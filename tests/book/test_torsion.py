import numpy as np
import pytest

from tests.book.chapter import assert_within_one_cell, drawn, grid, read

FRAME = 1 / 240


@pytest.fixture(scope="module")
def c():
    return read("contact/torsion")


def stop_time(radius, mu=0.6):
    """Iω/(rμmg) for a solid ball, whose I/m is 2R²/5."""
    return 0.4 * 0.06**2 * 20 / (radius * mu * 9.81)


def test_the_balls_slow_down_along_straight_lines(c):
    run = c.torsion.run()
    t = run.runs[0]["t"][:, 0]
    for i, stop in enumerate([np.inf, stop_time(0.01), stop_time(0.05)]):
        for theory in (False, True):
            np.testing.assert_allclose(run.curve("Spin", i, theory=theory), 20 * np.maximum(1 - t / stop, 0), atol=0.02)
    np.testing.assert_allclose(run.readout("Stops after"), [np.nan, stop_time(0.01), stop_time(0.05)], atol=FRAME)
    np.testing.assert_allclose(
        run.readout("Stops after", theory=True)[1:], stop_time(np.array([0.01, 0.05])), rtol=1e-5
    )
    c.says("| `mu` | | {:g} |", c.top.ShapeConfig().mu)
    c.says("that takes {:.2f} s", run.readout("Stops after")[1])


def test_the_suggestions(c):
    slippery = c.pressed(c.torsion, "Ground μ 0.2").readout("Stops after")[1]
    assert slippery == pytest.approx(stop_time(0.01, 0.4), abs=FRAME)
    c.says("The stop takes {:.2f} s", stop_time(0.01, 0.4))
    pushed = c.pressed(c.torsion, "Push with half the grip")
    assert pushed.readout("Stops after")[1] == pytest.approx(2 * stop_time(0.01), abs=FRAME)
    assert abs(pushed.readout("Slides")).max() < 0.01
    sliding = c.pressed(c.torsion, "Push until it slides")
    assert sliding.curve("Spin", 2)[-1] == pytest.approx(20, abs=1e-2)
    np.testing.assert_allclose(sliding.readout("Slides"), 1000 * 0.01 * 0.6 * 9.81 * 4**2 / 2, rtol=5e-3)
    assert np.isnan(c.pressed(c.torsion, "A hard ball").readout("Stops after")[1])


def test_every_cell_of_the_map_follows_the_formula(c):
    found = c.torsion.stability_map()
    radius, ground_mu = grid(found)
    exact, stopped = stop_time(radius / 100, (0.6 + ground_mu) / 2), np.isfinite(found.values)
    np.testing.assert_array_equal(drawn(found, "Iω/(rμmg) = 4 s"), exact < 4)
    assert_within_one_cell(stopped, exact < 4)
    np.testing.assert_allclose(found.values[stopped], exact[stopped], atol=FRAME, rtol=1e-3)


def test_rows_prepared_on_the_host_give_the_same_curve(c):
    device, host = c.spin_down(True), c.spin_down(False)
    np.testing.assert_allclose(host, device, atol=1e-4)
    np.testing.assert_allclose(host, 20 * np.maximum(1 - np.arange(1, 145) / 240 / stop_time(0.01), 0), atol=0.02)
