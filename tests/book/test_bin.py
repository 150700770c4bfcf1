import re

import newton
import numpy as np
import pytest

import steel
from tests.book.chapter import assert_within_one_cell, drawn, read
from tests.book.test_readouts import sampled

G = 9.81


@pytest.fixture(scope="module")
def c():
    return read("contact/bin")


def test_parts_leap_out_unless_their_depenetration_is_limited(c):
    run = c.popcorn.run()
    (wild, calm), outside = run.readout("Highest"), run.readout("Parts outside at the end")
    assert wild > 2 * 0.12 and calm < 0.17 and outside[0] > 0 and outside[1] == 0
    assert run.curve("Energy gained", 0)[2] > 5 * run.curve("Energy gained", 1).max() > 0
    assert c.pressed(c.popcorn, "Half the time step").readout("Highest")[0] > 2 * wild
    assert not c.pressed(c.popcorn, "Gentle correction").readout("Parts outside at the end").any()
    assert c.pressed(c.popcorn, "A loose limit").readout("Highest")[1] == pytest.approx(wild, rel=0.2)


def test_parts_with_room_only_fall(c):
    run = c.pressed(c.popcorn, "Room for each part")
    for arrays in run.runs:
        heights = arrays["body_q"][:, :, 2]
        assert (heights <= heights[0] + 0.001).all() and not arrays["energy_gain"].any()
    assert not run.readout("Parts outside at the end").any()


@pytest.mark.parametrize(("depth", "rate", "beta"), [(20, 240, 0.2), (10, 480, 0.2), (40, 120, 0.3), (20, 240, 0.8)])
def test_the_hop_is_that_of_the_separating_velocity(c, depth, rate, beta):
    run = c.sunk.run(depth=depth, rate=rate, baumgarte=beta)
    v = beta * depth / 1000 * rate
    free, limited, iterated = run.readout("Hop")
    assert free == pytest.approx(1000 * (v**2 / (2 * G) + v / rate / 2) - depth, abs=0.15)
    assert limited <= 1000 * 0.2**2 / (2 * G) and iterated < 0.01
    assert run.curve("Upward speed", 1).max() == pytest.approx(0.2, rel=1e-3)
    assert abs(run.curve("Upward speed", 2)).max() < 1e-3
    measured, theory = (run.curve("Height above the floor", theory=t) for t in (False, True))
    np.testing.assert_allclose(measured[np.isfinite(theory)], theory[np.isfinite(theory)], atol=0.05)


def test_the_numbers_in_the_text(c):
    run = c.sunk.run()
    c.says("leaves at {:.2f} m/s and hops {:.0f} mm", run.evaluate(c.launches[0]), run.readout("Hop")[0])
    c.says("hops {:.0f} cm", c.pressed(c.sunk, "Strong correction").readout("Hop")[0] / 10)
    c.says("falls to {:.0f} mm", c.pressed(c.sunk, "Half the depth").readout("Hop")[0])
    c.says("needs {:.1f} s to get out", c.pressed(c.sunk, "A tight limit").readout("Out after")[1])
    c.says("which is {:.0f} mm at 0.2 m/s", 1000 * 0.2**2 / (2 * G))


def test_the_box_hops_beyond_the_maps_line(c):
    found = c.sunk.stability_map()
    assert_within_one_cell(np.isfinite(found.values), drawn(found, "v²/2g = d"))


def test_a_hop_is_a_number_only_after_its_peak(c):
    seen = set()
    for run in sampled(c.sunk, 24):
        for i, arrays in enumerate(run.runs):
            seen.add(word := run.outcome("Hop", i))
            height = arrays["body_q"][:, 0, 2] - 0.06
            assert height[-1] > height[-2] if word else height.max() > -1e-4, run.values
            assert word or height[-1] < height.max() or abs(height[-1]) < 1e-4, run.values
    assert seen == {None, "still rising"}


def test_each_shape_rests_on_its_lowest_point_and_the_hull_is_solid(c):
    lowest = np.array([0.04, 0.04, 0.04, 0.03, 0.04, 0.045, 0.03])
    for name, surface in (("Ground", 0), ("Mesh", 0), ("Its hull", 0.1)):
        np.testing.assert_allclose(c.resting[name], surface + lowest, atol=5e-4, err_msg=name)
    c.says("they all rest {:.0f} mm higher", 1000 * np.mean(c.resting["Its hull"] - c.resting["Mesh"]))


def test_the_code_for_the_limit(c):
    names = {"steel": steel, "builder": (builder := newton.ModelBuilder())}
    exec(re.search(r"```python\n(.*?)```", c.prose, re.S)[1], names)
    builder.add_shape_sphere(names["part"], radius=0.05)
    builder.add_ground_plane()
    run = steel.rollout(builder.finalize(), seconds=0.5, warn_energy_gain=False)
    assert run.body_qd[:, 0, 2].max() == pytest.approx(0.2, rel=1e-3)
