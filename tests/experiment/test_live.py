"""A live run: the experiment's own bits until a reader pulls, and a spring's force when they do."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import steel
from steel.experiment.live import LiveRun
from tests.solver.support import G, add_ball, at, floor, wheel


def pull(target, stiffness=200.0, max_force=1e3):
    return {
        "body": 0,
        "point": (0, 0, 0),
        "target": target,
        "stiffness": stiffness,
        "damping": 30.0,
        "max_force": max_force,
    }


@pytest.fixture(scope="module")
def ball():
    builder = floor()
    add_ball(builder, at(z=0.5), mass=2.0)
    height = steel.Slider("height", 0.5, 0.1, 1)
    return steel.Experiment(
        "ball", builder, seconds=1, sets={("joint_q", 2): height, "mass": steel.Slider("mass", 2, 0.001, 9)}
    )


def test_it_goes_on_from_a_frame_as_the_experiment_would_and_can_go_back(ball):
    live, right = LiveRun(ball, {"height": 0.8}), ball.run(height=0.8).runs[0]
    assert_array_equal(live.advance(7 / 30, 1, 30, save=0)[0]["body_q"], right["body_q"][7:8])
    live.advance(8 / 30, 9, 30, pulls=[[pull((1, 1, 1))]])
    (again,) = live.advance(8 / 30, 23, 30, restore=0, values={"height": 0.2})
    for name in ("t", "body_q", "contact_force"):
        assert_array_equal(again[name], right[name][8:])


def test_a_pull_is_a_spring_that_reports_its_force_and_gains_no_energy(ball):
    live = LiveRun(ball)
    (run,) = live.advance(0, 91, 30, pulls=[[pull((0.5, 0, 1))]])
    assert_allclose(run["body_q"][-1, 0, :3], [0.5, 0, 1 - 2 * G / 200], atol=1e-3)
    assert_allclose(run["pull_force"][-1, 0], [0, 0, 2 * G], atol=0.02)
    (run,) = live.advance(4, 60, 30, pulls=[[pull((0.5, 0, 1), 1e7)]], values={"mass": 0.001})
    assert_allclose(run["body_q"][-1, 0, :3], [0.5, 0, 1], atol=1e-4)
    assert not run["energy_gain"].any()


def test_a_pull_is_no_stronger_than_its_limit():
    (run,) = LiveRun(steel.Experiment("cart", wheel(2.0, kind="prismatic"))).advance(
        1, 1, 30, pulls=[[pull((99, 0, 0), max_force=4)]]
    )
    assert np.ravel(run["joint_qd"]) == pytest.approx(2, rel=1e-4)
