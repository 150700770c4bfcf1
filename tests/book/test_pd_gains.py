import numpy as np
import pytest
from scipy.linalg import expm

import steel
from tests.book.chapter import assert_within_one_cell, drawn, grid, read

H = 1 / 240


@pytest.fixture(scope="module")
def c():
    return read("joints/pd_gains")


def ideal_overshoot(zeta):
    return 100 * np.exp(-np.pi * zeta / np.sqrt(1 - zeta**2))


def test_the_arms_follow_the_second_order_step_response(c):
    np.testing.assert_allclose(np.divide(c.inertias[1:], c.inertias[:-1]), 4, rtol=0.01)
    ke, kd = c.inertias[1] * (4 * np.pi) ** 2, 1.4 * c.inertias[1] * 4 * np.pi
    for rate, tolerance in ((240, 1.2), (1920, 0.16)):
        run = c.pd_gains.run(rate=rate)
        for i, inertia in enumerate(c.inertias):
            system = np.array([[0, 1], [-ke / inertia, -kd / inertia]])
            q, qd = (expm(run.runs[i]["t"][:, :, None].astype(float) * system) @ [1, 0]).T
            np.testing.assert_allclose(run.curve("Angle turned", i, theory=True), 60 * (1 - q), atol=1e-3)
            np.testing.assert_allclose(run.curve("Angle turned", i), 60 * (1 - q), atol=tolerance)
            energy = 100 * (q**2 + inertia / ke * qd**2)
            np.testing.assert_allclose(run.curve("Energy of arm and drive", i, theory=True), energy, atol=1e-3)
            np.testing.assert_allclose(run.curve("Energy of arm and drive", i), energy, atol=3 * tolerance)


def test_the_default_run(c):
    run = c.pd_gains.run()
    light, medium, heavy = run.readout("Overshoot")
    c.says("an overshoot of {:.0f}%. The heavy arm has the same gains and overshoots by {:.0f}%", medium, heavy)
    assert light < 1e-4
    np.testing.assert_allclose(run.readout("Overshoot"), run.readout("Overshoot", theory=True), atol=0.01)
    settled = run.readout("Within 1° after")
    assert 0.8 < settled[0] / settled[1] < 1
    c.says("this adds {:.3f}", run.readout("The step's damping, hω/2")[1])


def test_the_suggestions(c):
    tuned = c.pressed(c.pd_gains, "Tune each arm")
    assert np.ptp([tuned.curve("Angle turned", i) for i in range(3)], axis=0).max() < 1e-3
    critical = c.pressed(c.pd_gains, "Critical damping")
    assert critical.readout("Overshoot").max() < 1e-4
    np.testing.assert_allclose(critical.readout("Within 1° after"), tuned.readout("Within 1° after"), rtol=0.02)
    for label, sentence in (("No damping", "loses {:.0f}% of its"), ("No damping, small step", "loses only {:.0f}%")):
        c.says(sentence, 100 - c.pressed(c.pd_gains, label).curve("Energy of arm and drive", "medium")[-1])
    stiff = c.pressed(c.pd_gains, "Stiff, no damping")
    assert stiff.readout("Within 1° after")[1] < 0.07 and stiff.readout("target_kd")[1] == 0
    c.says("At 30 Hz it adds {:.2f}", stiff.readout("The step's damping, hω/2")[1])


@pytest.mark.parametrize("frequency", [1, 2, 3])
def test_the_step_adds_half_h_omega_to_the_damping_ratio(c, frequency):
    overshoot = c.pd_gains.run(frequency=frequency, damping_ratio=0).readout("Overshoot")[1]
    assert overshoot == pytest.approx(ideal_overshoot(H * np.pi * frequency), rel=2e-3)


def test_the_figure_of_overshoot_against_frequency(c):
    found = steel.sweep(
        c.pd_gains,
        frequency=[0.5, 60],
        value="Overshoot",
        variant="medium",
        fixed={"damping_ratio": 0.1},
        progress=False,
    )
    np.testing.assert_allclose(found["Overshoot"], [72, 12], atol=0.6)
    c.says("overshoot by {:.0f}% at every frequency", ideal_overshoot(0.1))


def test_the_maps_boundaries(c):
    found = c.pd_gains.stability_map()
    assert_within_one_cell(found.values < 10, drawn(found, "10% at this step"))
    np.testing.assert_array_equal(drawn(found, "10% on a real arm"), grid(found)[1] > 0.5912)
    found = c.sag.stability_map()
    assert_within_one_cell(found.values < 1, drawn(found, "τ/ke = 1°"))


@pytest.mark.parametrize(("payload", "ke"), [(2, 60), (0.3, 900), (6, 60), (10, 5000)])
def test_sag_is_torque_over_gain(c, payload, ke):
    run = c.sag.run(payload=payload, target_ke=ke)
    sag = np.radians(run.readout("Sag"))
    own, level = 0.8 * 9.81 * 0.25, (0.8 * 0.25 + payload * 0.5) * 9.81
    np.testing.assert_allclose(sag, (level * np.cos(sag) - [0, own, level]) / ke, rtol=1e-3, atol=1e-6)
    np.testing.assert_allclose(run.readout("Sag", theory=True), np.degrees(sag), rtol=1e-3, atol=1e-4)


def test_the_sags_numbers(c):
    sag = c.sag.run().readout("Sag")[0]
    c.says("hangs {:.0f}° low", sag)
    assert c.pressed(c.sag, "Ten times the gain").readout("Sag")[0] == pytest.approx(sag / 10, rel=0.02)
    c.says("sinks to {:.0f}°", c.pressed(c.sag, "A 6 kg load").readout("Sag")[0])


@pytest.mark.parametrize(("target_qd", "lag"), [(0.0, 4 / 50), (1.0, 0.0)])
def test_a_moving_target_is_trailed_by_kd_over_ke(c, target_qd, lag):
    sets = {"joint_target_ke": 50, "joint_target_kd": 4, "joint_target_q": c.s.t + H, "joint_target_qd": target_qd}
    run = steel.Experiment("ramp", c.arms["medium"], seconds=2, collide=False, sets=sets).run()
    assert run.evaluate(c.s.last(c.s.t - c.s.q(0))) == pytest.approx(lag, abs=1e-4)


def test_a_moving_target_needs_its_velocity(c):
    run = c.tracking.run()
    lags = [run.curve("Lag", i)[-1] for i in range(3)]
    np.testing.assert_allclose(lags, np.degrees([2 * 2 / 20, 0, 2 * c.inertias[1] / 2]), atol=0.05)
    np.testing.assert_allclose([arrays["joint_qd"][-1, 0] for arrays in run.runs], 2, atol=0.01)
    c.says("stays {:.1f}° behind", lags[0])
    c.says("makes up the {:.0f}°", lags[2])
