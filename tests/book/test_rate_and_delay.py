import re

import numpy as np
import pytest
from scipy import optimize, signal

import steel
from steel import signals as s
from steel.simulation.evaluate import evaluate
from tests.book.chapter import BOOK, assert_within_one_cell, drawn, read
from tests.simulation.control_scenes import wheel
from tests.simulation.test_controllers import spectral_radius

LATE = "sampled and late"


@pytest.fixture(scope="module")
def c():
    return read("control/rate_and_delay")


def radius(rate, delay, frequency=4, damping_ratio=0.7):
    """The largest eigenvalue of the exact sampled loop, for the sliders' values."""
    omega = 2 * np.pi * frequency
    return spectral_radius(omega**2, 2 * damping_ratio * omega, 1, 1 / rate, delay / 1000)


def test_the_closed_form_agrees_with_the_eigenvalues_over_every_sliders_range(c):
    rng, seen = np.random.default_rng(0), set()
    for _ in range(300):
        values = {name: float(rng.choice(p.grid(23))) for name, p in c.sampled.parameters.items()}
        margin = evaluate(c.sampled.readout("Delay margin")[1]["value"], values)
        seen.add(stable := radius(**values) < 1)
        assert np.isfinite(margin) == stable, values
        if stable:
            edge = values["delay"] + margin
            assert radius(**values | {"delay": 0.995 * edge}) < 1 < radius(**values | {"delay": 1.005 * edge + 0.01})
    assert seen == {True, False}


def test_the_maps_edge_is_within_five_percent_of_the_discrete_time_theory(c):
    found = c.sampled.stability_map()
    rates, measured = found.axes["rate"], c.measured_edge(found)
    exact = np.array([optimize.brentq(lambda delay, rate=rate: radius(rate, delay) - 1, 0, 40) for rate in rates])
    np.testing.assert_allclose(measured, exact, rtol=0.05)
    c.says("within {:.0f}% of the discrete-time theory", np.ceil(100 * abs(measured / exact - 1).max()))
    assert_within_one_cell(found.values < 100, drawn(found, "discrete-time theory"))
    np.testing.assert_allclose(measured[[0, -1]], [12, 28], atol=0.7)  # the figure's alt text
    short = exact - (evaluate(c.budget, c.sampled.values()) - 500 / rates)
    assert short.min() > 0 and short.argmax() == 0
    c.says("by {:.1f} ms at 25 Hz", short[0])


@pytest.mark.parametrize(("rate", "frequency", "ratio"), [(30, 3, 0.7), (73, 6, 0.4), (200, 4, 1.5), (500, 10, 0.7)])
def test_the_sliders_mark_is_within_five_percent_of_the_edge_for_other_gains(c, rate, frequency, ratio):
    values = c.sampled.values({"rate": rate, "frequency": frequency, "damping_ratio": ratio})
    mark = evaluate(c.delay.limit, values)
    growth = s.max(abs(s.q(0)), 1.5) / s.max(abs(s.q(0)), 0.5, 1)
    below, above = (c.sampled.run(values, delay=share * mark).evaluate(growth, LATE) for share in (0.95, 1.05))
    assert below < 0.9 and above > 0.98  # at the torque limit it grows no further


def test_the_default_run(c):
    run = c.sampled.run()
    drive, sampled, late = run.readout("Within 1° after")
    c.says("is within 1° after {:.2f} s", drive)
    c.says("overshoots by {:.0f}%, and needs {:.2f} s", 100 * run.curve("Angle", LATE).max() / 15, late)
    c.says("The late arm has {:.1f} ms left", run.readout("Delay margin")[2])
    assert sampled <= drive
    omega, t = 8 * np.pi, run.evaluate(s.t)
    ideal = 15 * (signal.step(([omega**2], [1, 1.4 * omega, omega**2]), T=np.linspace(0, 2, len(t)))[1] - 1)
    np.testing.assert_allclose(run.curve("Angle", 0, "ideal controller", theory=True), ideal, atol=1e-3)
    np.testing.assert_allclose(run.curve("Angle", 0), ideal, atol=0.2)
    assert len(set(run.curve("Torque", "sampled")[1:51])) == 10  # a staircase
    c.says("a decimation of {:.0f}", 1 / (c.rate.default * c.sampled.dt))


def test_the_half_period_rule(c):
    for frequency in (1, 4, 12):
        seconds = evaluate(c.budget, c.sampled.values({"frequency": frequency})) / 1000
        c.says("the right side is ${:.2f}/f$", seconds * frequency)
    budget = evaluate(c.budget, c.sampled.values())
    c.says("which is {:.0f} ms at 4 Hz", budget)
    c.says("no rate makes more than {:.0f} ms stable", budget)
    assert radius(5000, 0.99 * budget) < 1 < radius(5000, budget)
    assert c.sampled.run(delay=budget / 2 - 10).curve("Angle", LATE).max() < 0.1 * 15


def test_the_suggestions(c):
    past = c.pressed(c.sampled, "Past the margin")
    c.says("shakes at {:.0f} Hz", 1 / past.evaluate(s.period(s.q(0)), LATE))
    faster, softer = (c.pressed(c.sampled, label) for label in ("A faster controller", "Softer gains"))
    assert faster.outcome("Within 1° after", LATE) is None
    c.says("At 2 Hz the delay margin is {:.0f} ms", softer.readout("Delay margin")[2])
    assert np.ptp([softer.curve("Angle", i) for i in range(3)], axis=0).max() < 2
    stiff = c.pressed(c.sampled, "Gains from the simulator")
    c.says("the implicit drive settles in {:.2f} s", stiff.readout("Within 1° after")[0])
    for run in (past, stiff, c.pressed(c.sampled, "More damping")):
        assert [run.outcome(label, LATE) for label in ("Within 1° after", "Delay margin")] == ["oscillates", "unstable"]
        assert np.ptp(run.curve("Torque", LATE)[-100:]) == 50


def test_a_late_target_leaves_a_drive_stable_and_a_smaller_step_does_not_cure_a_late_torque(c):
    def swing(sets, dt):
        return steel.Experiment("x", c.arm, seconds=2, dt=dt, fps=250, sets=sets).run().evaluate(c.swing_left)

    kp, kd = (evaluate(gain, c.sampled.values({"frequency": 10})) for gain in (c.kp, c.kd))
    target = c.c.delay(c.c.sample(0.0, 50), 0.1, initial=-0.26)
    assert swing({"joint_target_ke": kp, "joint_target_kd": kd, "joint_target_q": target}, 1e-3) < 1e-3
    assert swing({"joint_f": c.controller(kp, kd, 50, 0.012)}, 1e-4) > 100


def test_the_half_period_rule_is_shorter_with_less_inertia(c):
    heavy, light = (c.sampled.values({"frequency": 4 * k, "damping_ratio": 0.7 * k}) for k in (1, 1.4))
    assert evaluate(c.budget, light) < evaluate(c.budget, heavy)


def test_the_manuals_controller_brings_every_joint_to_its_target():
    manual = (BOOK / "reference/api.md").read_text("utf-8")
    names = {"steel": steel, "np": np, "model": wheel(worlds=2).finalize()}
    exec(re.search(r"## Controllers\n.*?```python\n(.*?)```", manual, re.S)[1], names)
    assert names["run"].joint_q[-1] == pytest.approx([0.5, 0.5], abs=0.005)
    assert names["run"].commands.shape == names["run"].joint_q.shape
