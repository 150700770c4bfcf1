import numpy as np
import pytest
from scipy.linalg import expm

import steel
from steel import signals as s
from steel.simulation.evaluate import evaluate
from tests.book.chapter import assert_within_one_cell, drawn, read

NOISE = "RMS force before the shove"


@pytest.fixture(scope="module")
def c():
    return read("control/balancing")


@pytest.mark.parametrize("weight", [0.001, 0.0037, 0.01, 0.21, 1])
def test_the_sliders_gains_are_lqrs_and_the_pole_follows_the_linear_model(c, weight):
    run, gains = c.balancing.run(weight=weight, shove=0.05), c.lqr(weight)
    np.testing.assert_allclose([run.evaluate(k) for k in c.gains], gains, rtol=1e-3)
    since = np.maximum(run.evaluate(s.t).astype(float) - 1.01, 0)
    start = [0, 0, *np.linalg.solve(c.H, [0.05, 0.05 * 0.3])]
    lean = np.degrees(expm(since[:, None, None] * (c.A - c.B * gains)) @ start)[:, 1]
    np.testing.assert_allclose(run.curve("Lean", 0, "linear model", theory=True), lean, atol=0.005)
    np.testing.assert_allclose(run.curve("Lean", 0)[102:], lean[102:], atol=0.05 * abs(lean).max())  # after the shove


def test_the_default_run(c):
    run = c.balancing.run()
    (true, _, filtered), (_, loud, quiet) = run.readout("Furthest lean"), run.readout(NOISE)
    c.says("the pole leans {:.1f}° at most", true)
    c.says("becomes {:.0f} N RMS with no filter", loud)
    c.says("cuts that to {:.0f} N, and the pole leans a little further, to {:.1f}°", quiet, filtered)
    assert true < filtered and abs(run.curve("Lean", "no filter")[:100]).max() < 0.5
    assert run.curve("Lean", 0)[105] > 0 < run.curve("Cart", 0)[120] and run.curve("Lean", 0).min() == -true
    assert abs(run.curve("Cart", 0)[-1]) < 0.01
    c.says("doubles every {:.2f} s", np.log(2) / np.linalg.eigvals(c.A).real.max())
    c.says("which is {:.0f} ms at 10 Hz", 1000 / (2 * np.pi * 10))
    assert c.balancing.run(cutoff=3 * run.evaluate(c.cutoff.limit)).readout("Furthest lean")[2] < 1.2 * true


def test_the_noise_in_the_force_over_a_long_run(c):
    gains, noise = c.lqr(0.01), np.radians(0.2)
    short = c.balancing.run()
    for i, cutoff in ((1, None), (2, 10)):
        inputs = {("joint_f", 0): c.balance(gains, c.estimate(noise, cutoff))}
        run = steel.rollout(
            c.cartpole.finalize(), seconds=20, dt=1 / 400, fps=200, enable_joint_limits=True, inputs=inputs
        )
        theory = short.readout(NOISE, theory=True)[i]
        assert run.commands[1:].std() == pytest.approx(theory, rel=0.06)
        assert short.readout(NOISE)[i] == pytest.approx(theory, rel=0.2)
    assert short.readout(NOISE, theory=True)[1] == pytest.approx(np.sqrt(2) * abs(gains[3]) * noise * 200, rel=0.03)


def test_the_suggestions(c):
    run = c.balancing.run()
    heavy = c.pressed(c.balancing, "A heavy filter")
    assert [heavy.outcome("Furthest lean", i) for i in range(3)] == [None, None, "falls"]
    c.says("the lowest stable cutoff, {:.1f} Hz", heavy.evaluate(c.cutoff.limit))
    c.says("lets {:.0f} N of noise through", c.pressed(c.balancing, "A light filter").readout(NOISE)[2])
    high, low = (c.pressed(c.balancing, label) for label in ("High gains", "Low gains"))
    less, travel, more = (x.readout("Furthest travel")[2] for x in (high, run, low))
    c.says("grows to {:.1f} N with the filter", high.readout(NOISE)[2])
    c.says("falls only to {:.1f} N, and the cart travels {:.1f} times as far", low.readout(NOISE)[2], more / travel)
    assert less < travel and abs(c.lqr(1e6)[1]) > 9.81 * (c.cart_mass + c.pole_mass)
    hard = c.pressed(c.balancing, "A hard shove")
    for i in range(3):
        assert (hard.outcome("Furthest lean", i), hard.outcome("Furthest travel", i)) == ("falls", "hits the end")


@pytest.mark.parametrize("weight", [0.001, 0.01, 1])
def test_the_mark_is_the_lowest_stable_cutoff(c, weight):
    mark = evaluate(c.cutoff.limit, c.balancing.values({"weight": weight}))
    growth = s.max(abs(s.q(1)), 4) / s.max(abs(s.q(1)), 2, 3)
    runs = (c.balancing.run(weight=weight, noise=0, shove=0.01, cutoff=share * mark) for share in (0.95, 1.05))
    below, above = (run.evaluate(growth, "filtered") for run in runs)
    assert below > 1 > above


def test_the_map(c):
    found = c.balancing.stability_map()
    stable = drawn(found, "lowest stable cutoff")
    quietest = np.nanargmin(found.values, axis=1)
    assert_within_one_cell(found.values <= found.values[:, -1:], stable)
    assert (quietest - stable.argmax(axis=1) > 0).all() and (quietest < 12).all()
    assert (np.diff(found.values[:, 12:]) > 0).all()


def test_the_python_controller_balances_the_pole(c):
    assert np.degrees(c.run.joint_q[[0, -1], 1]) == pytest.approx([5, 0], abs=0.05)
    assert c.balancing.obstacle is None
