import numpy as np
import pytest
from scipy.linalg import expm

from tests.book.chapter import assert_within_one_cell, drawn, grid, read

H = 1 / 240


@pytest.fixture(scope="module")
def c():
    return read("joints/springs")


def diverged(run):
    return [bool(np.isfinite(arrays["diverged_at"][0])) for arrays in run.runs]


def test_the_arms_and_their_dashed_curves_follow_the_matrix_exponential(c):
    run = c.springs.run()
    for i, (k, d) in enumerate([(0, 0), (6, 0), (6, 0.3), (6, 2)]):
        system = np.array([[0, 1], [-k / c.inertia, -d / c.inertia]])
        q, qd = (expm(run.runs[i]["t"][:, :, None].astype(float) * system) @ [np.radians(60), -1]).T
        np.testing.assert_allclose(run.curve("Angle", i, theory=True), np.degrees(q), atol=1e-3)
        np.testing.assert_allclose(run.curve("Angle", i), np.degrees(q), atol=1.2)
        energy = (c.inertia * qd**2 + k * q**2) / 2
        np.testing.assert_allclose(run.curve("Energy", i, theory=True), energy, atol=1e-4)
        np.testing.assert_allclose(run.curve("Energy", i), energy, atol=H * np.sqrt(6 / c.inertia) * energy[0])
    assert run.curve("Angle", "heavily damped").min() > 0


def test_the_numbers_of_the_default_run(c):
    run, turn = c.springs.run(), H * np.sqrt(6 / c.inertia)
    c.says("$I$ = {:.4f} kg·m²", c.inertia)
    c.says("once every {:.2f} s", run.evaluate(c.s.period(c.s.q(0)), "spring"))
    c.says("settings it is {:.2f}", turn)
    energy = run.curve("Energy", "spring")
    assert np.ptp(energy) / 2 / energy.mean() == pytest.approx(turn / 2, rel=0.02)


def test_the_suggestions(c):
    c.says("At {:.2f} the third arm", 2 * np.sqrt(6 * c.inertia))
    assert c.pressed(c.springs, "Critical damping").curve("Angle", 2).min() > -1e-3
    stiff = c.pressed(c.springs, "Stiffness 600")
    assert not any(diverged(stiff))
    assert stiff.evaluate(c.s.period(c.s.q(0)), 1) == pytest.approx(0.081, rel=0.01)
    under = c.pressed(c.springs, "Stiffness 22,000")
    c.says("the limit is then {:,.0f}.", round(under.evaluate(c.stiffness.limit), -2))
    assert not any(diverged(under)) and 4.5 < under.curve("Angle", 1).max() / 60 < 5
    assert diverged(c.pressed(c.springs, "Stiffness 24,000")) == [False, True, True, True]
    assert c.pressed(c.springs, "24,000, implicit").readout("Within 1° after")[1] < 5 * H
    dragged = c.pressed(c.springs, "Damping 50")
    assert diverged(dragged) == [False, False, False, True]
    c.says("Its limit here is {:.1f}", dragged.evaluate(c.heavy.limit))
    left = c.pressed(c.springs, "The spring as target_ke").readout("Energy left")[1]
    c.says("loses {:.0f}% of its energy", 100 - left)
    assert left == pytest.approx(100 * np.exp(-5 * H * 6 / c.inertia), rel=0.02)  # as if damped by h·k


def test_the_maps_boundary_lies_within_one_cell_of_theory(c):
    found = c.springs.stability_map()
    k, d = grid(found)
    stable = (H**2 * k + 2 * H * d) / c.inertia < 4
    assert_within_one_cell(~found.diverged, stable)
    np.testing.assert_array_equal(drawn(found, "h²k/I + 2hd/I = 4"), stable)
    k, d = np.concatenate(found.spec()["boundary"]).T
    np.testing.assert_allclose((H**2 * k + 2 * H * d) / c.inertia, 4, rtol=1e-3)


def test_the_chains_lightest_motion_sets_its_limit(c):
    limit = 2 * c.lightest / H
    c.says("it is {:,.0f} per kg·m², so damping is unstable above {:.4f}", round(1 / c.lightest, -2), limit)
    assert c.inertia / c.lightest == pytest.approx(4000, rel=0.02)
    calm = c.damped_chain.run(damping=0.99 * limit).readout("Fourth joint's top speed")
    assert calm[0] == pytest.approx(calm[1], rel=0.2)
    for run in (c.damped_chain.run(damping=1.01 * limit), c.pressed(c.damped_chain, "Damping 0.013")):
        explicit, implicit = run.readout("Fourth joint's top speed")
        assert explicit > 5 * implicit and not any(diverged(run))
    lost = c.pressed(c.damped_chain, "Damping 0.05")
    assert diverged(lost) == [True, False] and lost.readout("Diverges at")[0] < 0.1
    assert not any(diverged(c.pressed(c.damped_chain, "0.05 with armature")))
