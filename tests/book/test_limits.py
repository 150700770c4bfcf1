import numpy as np
import pytest

import steel
from tests.book.chapter import drawn, grid, read

H, STOP = 1 / 240, np.pi / 2
OVERSHOOT = "Overshoot, against its bound"


@pytest.fixture(scope="module")
def c():
    return read("joints/limits")


@pytest.mark.parametrize(("speed", "rate"), [(13, 240), (3.3, 480), (40, 60), (22, 97)])
def test_the_gate_reaches_the_stop_on_time_and_stays(c, speed, rate):
    run = c.limits.run(speed=speed, rate=rate)
    arrival = np.sqrt(2 * STOP / (speed**2 / np.pi))
    np.testing.assert_allclose(run.readout("Time to the stop", theory=True)[:3], arrival)
    np.testing.assert_allclose(run.readout("Time to the stop")[:3], arrival, atol=1 / rate)
    assert run.curve("Angle", "no limits")[-1] > 120
    landed = run.runs[1]["t"][:, 0] > arrival + 2 / rate
    np.testing.assert_allclose(run.curve("Angle", "limited")[landed], 90, atol=1e-4)
    assert run.readout(OVERSHOOT)[1] < 1e-4 and run.curve("Kinetic energy", "limited")[landed].max() < 1e-9


@pytest.mark.parametrize(("speed", "cap"), [(13, 2), (5, 3.7), (30, 12)])
def test_the_angle_under_a_speed_cap(c, speed, cap):
    run = c.limits.run(speed=speed, velocity_limit=cap)
    t, alpha = run.runs[3]["t"][:, 0], speed**2 / np.pi
    q = np.degrees(np.minimum(np.where(t < cap / alpha, alpha * t**2 / 2, cap * t - cap**2 / (2 * alpha)), STOP))
    np.testing.assert_allclose(run.curve("Angle", 3, theory=True), q, atol=1e-3)
    np.testing.assert_allclose(run.curve("Angle", 3), q, atol=np.degrees(cap * H / 2) + 1e-3)
    assert run.curve("Speed", 3).max() == pytest.approx(cap, rel=1e-5)
    assert run.readout("Time to the stop")[3] == pytest.approx(run.readout("Time to the stop", theory=True)[3], abs=H)


def test_the_default_run(c):
    run = c.limits.run()
    c.says("reaches the stop after {:.2f} s", run.readout("Time to the stop")[1])
    c.says("goes {:.1f}° past the stop", run.readout(OVERSHOOT)[2])
    assert run.readout("Time to the stop")[3] == pytest.approx(0.80, abs=0.005)


def test_the_suggestions(c):
    fast = c.pressed(c.limits, "Fast, with a long step")
    overshoot, kick = fast.readout(OVERSHOOT), fast.readout("Kick back")
    c.says("a gate moves {:.0f}° in one step", np.degrees(22 / 60))
    c.says("ends up {:.0f}° past its stop, and comes back at {:.1f} rad/s", overshoot[2], kick[2])
    assert kick[2] == pytest.approx(0.2 * np.radians(overshoot[2]) * 60, rel=1e-3)
    assert overshoot[1] < 1e-4 and kick[1] < 1e-4
    assert c.pressed(c.limits, "Fast, with a wide gap").readout(OVERSHOOT)[2] < 1e-4
    calm = c.pressed(c.limits, "Fast, with velocity iterations")
    assert calm.readout(OVERSHOOT)[2] == pytest.approx(overshoot[2]) and calm.readout("Kick back")[2] < 1e-4
    assert calm.curve("Angle", 2)[-1] == pytest.approx(90, abs=1e-3)


def test_a_start_outside_the_range(c):
    launch = c.pressed(c.limits, "Start 20° outside").readout("Speed after one step")[1]
    c.says("launches it at {:.0f} rad/s", launch)
    assert launch == pytest.approx(0.2 * np.radians(20) / H, rel=1e-4)
    assert c.limits.run(outside=20, rate=480).readout("Speed after one step")[1] == pytest.approx(2 * launch, rel=1e-4)
    free, limited, *_ = c.pressed(c.limits, "20° outside, with velocity iterations").readout("Speed after one step")
    assert limited == pytest.approx(free, abs=1e-4)


def test_overshoot_against_speed_and_step(c):
    found = c.limits.stability_map()
    speed, rate = grid(found)
    overshoot, stride = (
        np.radians(np.where(found.values > 0.01, found.values, 0)),
        (speed + speed**2 / np.pi / rate) / rate,
    )
    assert not found.diverged.any() and not overshoot[drawn(found, "v·h = gap")].any()
    assert np.all(overshoot <= np.maximum(stride - 0.02, 0))
    share = (overshoot / (stride - 0.02))[stride > 0.1]
    assert share.max() > 0.95 and 0.3 < share.mean() < 0.6


def test_the_brake_ignores_the_effort_limit_and_the_stop_its_gains(c):
    sets = {"joint_f": 50.0, "joint_effort_limit": 0.01}
    options = {"enable_joint_limits": True, "enable_joint_velocity_limits": True}
    model = c.gate.finalize()
    model.joint_limit_ke.fill_(1.0)
    run = steel.Experiment("pushed", model, seconds=1, collide=False, sets=sets, options=options).run()
    assert run.evaluate(c.s.max(c.s.qd(0))) == pytest.approx(2, rel=1e-4)
    assert run.evaluate(c.s.max(c.s.q(0))) == pytest.approx(STOP, abs=1e-5)


@pytest.mark.parametrize(("fraction", "steps_over"), [(0, 0), (0.9, 1)])
def test_a_gated_velocity_limit_acts_one_step_late(c, fraction, steps_over):
    options = {"enable_joint_velocity_limits": True, "enable_joint_limits": True}
    options |= {"velocity_limit_activation_fraction": fraction, "collide": False}
    run = steel.rollout(c.gate.finalize(), seconds=0.1, fps=240, inputs={"joint_f": 300 * c.inertia}, **options)
    assert np.count_nonzero(run.joint_qd > 2.001) == steps_over and run.joint_qd[-1, 0] == pytest.approx(2, abs=1e-3)
