"""The report's numbers, against closed forms and against Newton."""

import functools

import newton
import numpy as np
import pytest

import steel
from steel.check.analysis.poses import sample_poses
from steel.check.reading.robot import checked_robot
from steel.robot.load import read_robot
from tests.check.samples import WALKER, joint, link, row, urdf

MASS, ARM, INERTIA, H = 2.0, 0.1, 0.03, 1 / 240  # INERTIA is about the hinge


def pendulum(folder, damping):
    more = f'<limit effort="9"/><dynamics damping="{damping}" friction="0.1"/>'
    return urdf(folder, link("bob", MASS, 0.01, f"{ARM} 0 0"), joint("hinge", "world", "bob", more=more))


def test_a_pendulums_row(tmp_path):
    (hinge,) = steel.check_robot(pendulum(tmp_path, 0.4), ke=300, kd=2, armature=0.02).joints
    inertia = INERTIA + 0.02
    expected = {
        "effective_inertia": inertia,
        "held_inertia": inertia,
        "damping_share": H * 0.4 / (2 * inertia),
        "drive_frequency": np.sqrt(300 / inertia) / (2 * np.pi),
        "drive_frequency_step": np.sqrt(300 / inertia) * H,
        "damping_ratio": 2.4 / (2 * np.sqrt(300 * inertia)),
        "gravity_load": MASS * 9.81 * ARM,
        "effort_limit": 9,
        "dead_band": 0.1 / 300,
    }
    assert {name: getattr(hinge, name) for name in expected} == pytest.approx(expected, rel=1e-4)


def test_the_sweeps_find_the_explicit_limit_to_within_a_cell(tmp_path):
    report = steel.check_robot(pendulum(tmp_path, 40), damping_mode="explicit")
    assert 0.88 < report.largest_stable_step / (2 * INERTIA / 40) <= 1.001
    assert 0.999 <= report.least_armature / (H * 40 / 2 - INERTIA) < 1.3


def test_the_explorers_share_of_the_limit_is_where_its_runs_diverge(tmp_path):
    experiment = steel.check_robot(pendulum(tmp_path, 40), damping_mode="explicit").experiment()
    for rate, armature in ((240, 0), (600, 0), (750, 0), (240, 0.045), (240, 0.065)):
        run = experiment.run(rate=rate, armature=armature, drives=False)
        share = 100 * 40 / (2 * rate * (INERTIA + armature))
        assert run.readout("Share of the explicit limit")[0] == pytest.approx(share, rel=1e-4)
        assert list(np.isfinite(run.readout("Diverged at"))) == [share > 100, False]


def test_the_twin_of_a_urdf_has_newtons_mass_matrix(tmp_path):
    kinds = ["continuous", "prismatic", "planar", "fixed", "continuous"]
    parts = [
        link(i, 1 + i, 0.02, "0.1 0.2 -0.1").replace('ixy="0"', 'ixy="0.004"')
        + joint(i, i - 1 if i else "world", i, kind, '0.1 0 0.3" rpy="0.3 -0.5 1', "0.6 0 0.8")
        for i, kind in enumerate(kinds)
    ]
    robot = checked_robot(functools.partial(read_robot, urdf(tmp_path, *parts)))
    poses, model, (coords, dofs, _) = sample_poses(robot, 4), robot.loaded.model(device="cpu"), robot.in_newton
    state = model.state()
    for q, matrix in zip(poses.q, poses.mass_matrix, strict=True):
        state.joint_q.numpy()[coords] = q
        newton.eval_fk(model, state.joint_q, state.joint_qd, state)
        np.testing.assert_allclose(
            matrix, newton.eval_mass_matrix(model, state).numpy()[0][np.ix_(dofs, dofs)], atol=1e-4
        )


def test_mjcf_actuators_give_gains_and_effort_limits():
    report = steel.check_robot(WALKER)
    roll, pitch, twist, leg = (row(report, name) for name in ("hip-roll", "hip/pitch", "twist", "spring_leg"))
    assert (roll.effort_limit, roll.own_gains) == (30, False)
    assert (pitch.ke, pitch.kd, pitch.effort_limit) == (400, 20, 50)
    assert (twist.ke, twist.kd, twist.effort_limit) == (20, 1, 8)
    assert leg.slides and leg.ke is None
    assert leg.spring_share == pytest.approx(0.004**2 * 2000 / (4 * leg.effective_inertia), rel=1e-4)
