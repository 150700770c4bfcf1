import numpy as np
import pytest
from scipy.special import ellipj, ellipk

from tests.book.chapter import drawn, read


@pytest.fixture(scope="module")
def c():
    return read("joints/armature")


def period(c, armature, release=60):
    return 4 * np.sqrt((c.inertia + armature) / c.mgl) * ellipk(np.sin(np.radians(release) / 2) ** 2)


@pytest.mark.parametrize("release", [5, 60, 150])
def test_pendulums_and_their_dashed_curves_follow_the_elliptic_solution(c, release):
    run = c.pendulums.run(release=release)
    periods = period(c, np.array([0, 0.02, 0.1]), release)
    np.testing.assert_allclose(run.readout("Period"), periods, rtol=1e-3)
    np.testing.assert_allclose(run.readout("Period", theory=True), periods, rtol=1e-6)
    k = np.sin(np.radians(release) / 2)
    for i, whole in enumerate(periods):
        sn = ellipj(ellipk(k**2) * (1 + 4 * run.runs[i]["t"][:, 0] / whole), k**2)[0]
        exact = np.degrees(2 * np.arcsin(k * sn))
        np.testing.assert_allclose(run.curve("Angle", i, theory=True), exact, atol=0.05)
        np.testing.assert_allclose(run.curve("Angle", i), exact, atol=0.015 * release)
        assert abs(run.curve("Energy gained", i)).max() < 1.5


def test_the_pendulums_numbers(c):
    c.says("$I$ = {:.4f} kg·m²", c.inertia)
    c.says("$mgL$ = {:.2f} N·m", c.mgl)
    c.says("from {:.2f} s to {:.2f} s and {:.2f} s", *c.pendulums.run().readout("Period"))
    slow = c.pressed(c.pendulums, "Armature 1.0").readout("Period")[2]
    c.says("takes {:.2f} s over a swing", slow)
    assert slow > period(c, 0) * np.sqrt(9.81 / 1.62)  # on the Moon


def test_the_chain_gains_its_energy_before_the_first_strike(c):
    run = c.whip.run()
    bare, light, heavy = run.readout("Most energy gained")
    c.says("gains {:.0f}% of the energy", bare)
    c.says("at most {:.0f}%, and with 0.01 only {:.0f}%", light, heavy)
    t, gain = run.runs[0]["t"][:, 0], run.curve("Energy gained")
    apart = c.whip.run(collide=False).curve("Energy gained")
    strike = t[np.argmax(abs(gain - apart) > 1)]
    assert t[gain.argmax()] < strike == pytest.approx(3, abs=0.2)
    assert gain[(strike < t) & (t < strike + 0.5)].min() < bare / 2


def test_the_chains_suggestions(c):
    apart = c.pressed(c.whip, "No collisions")
    c.says("diverges after about {:.0f} s", apart.runs[0]["diverged_at"][0])
    c.says("the second gains {:.0f}%", apart.readout("Most energy gained")[1])
    quarter = c.pressed(c.whip, "A quarter of the step").readout("Most energy gained")[0]
    c.says("falls to about {:.0f}%", round(quarter, -1))
    c.says("The {:.0f}% does not move", c.pressed(c.whip, "100 iterations").readout("Most energy gained")[0])
    assert c.pressed(c.whip, "Nine links").runs[0]["diverged_at"][0] == pytest.approx(3.5, abs=0.2)
    stable = c.pressed(c.whip, "The stable integrator")
    assert all(abs(stable.curve("Energy gained", i)).max() < 1 for i in range(3))
    assert c.whip.run(rate=1440, collide=False).readout("Most energy gained")[0] > 10


def test_the_estimate_of_the_turn_in_a_step(c):
    run = c.whip.run()
    hanging = -sum(c.link_mass * 9.81 * (0.05 + 0.1 * i - 1) for i in range(6))
    assert run.evaluate(c.swing_energy) == pytest.approx(run.runs[0]["energy"][0, 0] - hanging, rel=1e-4)
    c.says("$E$ = {:.2f} J", run.evaluate(c.swing_energy))
    c.says("= {:.6f} kg·m². That makes φ {:.1f} rad", c.lightest(6), run.evaluate(c.turns[0]))
    c.says("{:.1f} rad with 0.001", run.evaluate(c.turns[1]))
    whole = sum(c.link_inertia + c.link_mass * (0.05 + 0.1 * i) ** 2 for i in range(6))
    c.says("is {:.0f} times the inertia", 0.001 / c.lightest(6))
    c.says("only {:.1%} of what", 0.001 / whole)


def test_the_map_diverges_where_the_text_says(c):
    found = c.whip.stability_map()
    assert found.diverged[~drawn(found, "φ = 0.5 rad")].mean() > 0.5
    assert not found.diverged[drawn(found, "φ = 0.1 rad")].any()
    calm = found.sel(armature=0.1)  # far from chaos, the gain is of first order in the step
    np.testing.assert_allclose(calm * found.axes["rate"], calm[-1] * 960, rtol=0.15)


def test_a_stiff_drive_on_a_light_link(c):
    explicit = c.light_link.run()
    assert np.isfinite(explicit.runs[0]["diverged_at"][0]) and explicit.readout("Within 1° after")[1] < 0.3
    implicit = c.pressed(c.light_link, "The solver's drive")
    assert implicit.readout("Overshoot")[0] < 0.01 and implicit.readout("Overshoot")[1] > 5
    least = explicit.evaluate(c.rotor.limit)
    assert [c.light_link.run(armature=share * least).evaluate(c.s.diverged, 1) for share in (0.9, 1.1)] == [1, 0]
