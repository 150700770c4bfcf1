"""The report's numbers, against closed forms and against MuJoCo."""

import mujoco
import numpy as np
import pytest

import steel
from steel.check.analysis.poses import sample_poses
from steel.check.reading.loading import load_robot
from tests.check.samples import WALKER, edited, joint, link, row, urdf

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
    report = steel.check_robot(pendulum(tmp_path, 40))
    assert 0.88 < report.largest_stable_step / (2 * INERTIA / 40) <= 1.001
    assert 0.999 <= report.least_armature / (H * 40 / 2 - INERTIA) < 1.3


def test_the_explorers_share_of_the_limit_is_where_its_runs_diverge(tmp_path):
    experiment = steel.check_robot(pendulum(tmp_path, 40)).experiment()
    for rate, armature in ((240, 0), (600, 0), (750, 0), (240, 0.045), (240, 0.065)):
        run = experiment.run(rate=rate, armature=armature, drives=False)
        share = 100 * 40 / (2 * rate * (INERTIA + armature))
        assert run.readout("Share of the explicit limit")[0] == pytest.approx(share, rel=1e-4)
        assert list(np.isfinite(run.readout("Diverged at"))) == [share > 100, False]


def test_mass_matrices_and_gravity_loads_are_mujocos(tmp_path):
    # Without the ball, whose coordinates differ, and with the slide first, as Newton orders a body's joints.
    twist = '<joint name="twist" axis="0 0 1" range="-1 1"/>'
    edits = {"<freejoint/>": "", 'type="ball"': 'axis="0 1 0"', twist: "", 'stiffness="2000"/>': f"/>{twist}"}
    path = edited(tmp_path, edits, WALKER)
    robot, model = load_robot(path), mujoco.MjModel.from_xml_path(str(path))
    poses, data = sample_poses(robot, 8), mujoco.MjData(model)
    assert [dof.name for dof in robot.dofs] == [model.joint(i).name for i in range(model.njnt)]
    for q, matrix, gravity in zip(poses.q, poses.mass_matrix, poses.gravity, strict=True):
        data.qpos = q
        mujoco.mj_forward(model, data)
        theirs = np.zeros_like(matrix)
        for column, unit in zip(theirs, np.eye(model.nv), strict=True):
            mujoco.mj_mulM(model, data, column, unit)
        np.testing.assert_allclose(matrix + np.diag(robot.array("joint_armature")), theirs, atol=1e-5)
        np.testing.assert_allclose(gravity, data.qfrc_bias, atol=1e-4)


def test_mjcf_actuators_give_gains_and_effort_limits():
    report = steel.check_robot(WALKER)
    roll, pitch, twist, leg = (row(report, name) for name in ("hip-roll", "hip/pitch", "twist", "spring_leg"))
    assert (roll.effort_limit, roll.own_gains) == (30, False)
    assert (pitch.ke, pitch.kd, pitch.effort_limit) == (400, 20, 50)
    assert (twist.ke, twist.kd, twist.effort_limit) == (20, 1, 8)
    assert leg.slides and leg.ke is None
    assert leg.spring_share == pytest.approx(0.004**2 * 2000 / (4 * leg.effective_inertia), rel=1e-4)
