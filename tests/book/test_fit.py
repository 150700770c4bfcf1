"""The chapter "Fit the simulator to your robot"."""

import json

import numpy as np
import pytest

from steel.bench.fit import RESULTS
from tests.book.chapter import read

ERROR = "RMS error to the log"


@pytest.fixture(scope="module")
def c():
    return read("control/fit")


def test_the_fit_finds_mujocos_values(c):
    truth = list(c.sample.truth.values())
    c.says("armature of {} kg·m², a damping of {} N·m·s/rad, a friction of {} N·m", *truth)
    c.says("a delay of {:g} ms", 1000 * truth[3])
    for name, value in c.sample.truth.items():
        own = c.result.parameters[name]
        assert own.low < value < own.high and own.value == pytest.approx(value, rel=0.01)
    assert c.both.undetermined[0]["parameters"] == ["elbow.damping", "elbow.kd"]


def test_the_suggestions(c):
    fitted = c.fitted.run().readout(ERROR)[0]
    assert fitted < 1e-3 and c.pressed(c.fitted, "Before the fit").readout(ERROR)[0] > 0.1
    c.says("then over {} times", 50)
    assert c.fitted.run(elbow_delay=0).readout(ERROR)[0] > 50 * fitted
    traded = c.fitted.run(elbow_damping=0, elbow_friction=0.33)
    error = traded.curve("elbow") - traded.curve("elbow", name="log", theory=True)
    c.says("the error is {:.0f} times as large", error[-100:].std() / error[:100].std())
    c.says("an error of {:.0f} mrad", c.pressed(c.valley, "Neither").readout("RMS error")[0])
    only = c.pressed(c.valley, "Damping only")
    c.says("lowers it to {:.1f} mrad", only.readout("RMS error")[0])
    assert round(only.values["damping"] / c.real["elbow.damping"]) == 5


def test_the_valley_and_the_figure_follow_the_energy_balance(c):
    found = c.valley.stability_map()
    friction, damping = found.axes.values()
    below = friction <= 0.2
    floor = damping[found.values.argmin(axis=1)]
    np.testing.assert_allclose(floor[below], c.equivalent(friction[below]), atol=1.5 * damping[1])
    column, row = np.unravel_index(found.values.argmin(), found.values.shape)
    assert abs(friction[column] - 0.2) < friction[1] and abs(damping[row] - 0.1) < damping[1]
    np.testing.assert_allclose(c.made_up, c.equivalent(c.assumed), rtol=0.1, atol=0.005)


def test_the_stored_intervals_are_cautious():
    held = json.loads(RESULTS.read_bytes())["fit"]["coverage"].values()
    assert sum(own["held"] for own in held) > 0.95 * sum(own["logs"] for own in held)
