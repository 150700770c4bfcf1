"""Drives, dry friction and limits, each against its closed form."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import steel
from steel.bench.scenes import chain
from tests.solver.support import DT, Sim, edit, random_tree, wheel

KINDS = ["revolute", "prismatic"]


def pushed(builder, force, seconds, **options):
    builder.joint_f[0] = force
    return steel.rollout(builder.finalize(), seconds=seconds, fps=1 / DT, **options)


@pytest.mark.parametrize("mode", ["augmented", "rows"])
def test_an_unsaturated_drive_is_backward_euler(mode):
    inertia, ke, kd, q, qd, goal, speed = 0.05, 800.0, 6.0, 0.1, 1.0, 0.7, -0.5
    sim = Sim(wheel(inertia, q, qd, target_ke=ke, target_kd=kd), drive_mode=mode)
    sim.control.joint_target_q.fill_(goal)
    sim.control.joint_target_qd.fill_(speed)
    right = (inertia * qd + DT * (ke * (goal - q) + kd * speed)) / (inertia + DT * kd + DT**2 * ke)
    assert sim.step().qd[0] == pytest.approx(right, rel=1e-4)


def test_both_drive_modes_agree_on_a_tree_until_one_saturates():
    tree = random_tree(3, target_ke=40.0, target_kd=2.0, target_q=0.2)
    assert_allclose(Sim(tree, drive_mode="rows", iterations=200).step(30).q, Sim(tree).step(30).q, atol=1e-4)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("inertia", "effort"), [(1e-6, 1e-4), (2e-4, 0.03), (5.0, 40.0)])
def test_a_saturated_drive_row_gives_all_of_its_effort_and_no_more(kind, inertia, effort):
    scene = wheel(inertia, kind=kind, target_ke=2000.0, target_kd=30.0, target_q=-2.0, effort_limit=effort)
    run = steel.rollout(scene.finalize(), seconds=4 * DT, fps=1 / DT, drive_mode="rows")
    assert_allclose(np.diff(run.joint_qd[:, 0]) / DT, -effort / inertia, rtol=1e-3)
    assert_allclose(run.joint_torque[1:, 0], -effort, rtol=1e-3)


def test_an_augmented_drive_limits_only_its_explicit_part():
    sim = Sim(wheel(0.01, target_ke=2000.0, target_kd=30.0, target_q=2.0, effort_limit=3.0)).step()
    assert sim.qd[0] == pytest.approx(DT * 3.0 / (0.01 + DT * 30 + DT**2 * 2000), rel=1e-4)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("inertia", [1e-4, 0.3, 50.0])
def test_friction_holds_without_creep_and_yields_to_more(kind, inertia):
    def run(force):
        return pushed(wheel(inertia, kind=kind, friction=2.0), force, 5.0, enable_joint_friction=True)

    assert np.abs(run(1.98).joint_q).max() < 1e-6
    assert run(-2.5).joint_qd[24, 0] == pytest.approx(-0.5 / inertia * 24 * DT, rel=1e-3)


def test_friction_stops_a_wheel_when_it_should_and_for_good():
    run = pushed(wheel(0.2, qd=3.0, friction=0.8), 0.0, 2.0, enable_joint_friction=True)
    assert_allclose(run.joint_qd[:, 0], np.maximum(3.0 - 4.0 * run.t, 0.0), atol=1e-4)


def test_friction_holds_every_joint_of_a_loaded_chain():
    run = steel.rollout(chain(3, friction=2.0, armature=0.01).finalize(), seconds=5, enable_joint_friction=True)
    assert_allclose(run.joint_q[-1], run.joint_q[0], atol=1e-4)


def test_friction_is_read_at_every_step():
    sim = Sim(wheel(0.5, friction=3.0), enable_joint_friction=True).push(2.0).step(10)
    assert sim.qd[0] == pytest.approx(0, abs=1e-7)
    edit(sim.model.joint_friction, 0, 1.0)
    assert sim.step(10).qd[0] == pytest.approx(10 * DT * 2.0, rel=1e-4)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("sign", [1, -1])
def test_a_velocity_limit_caps_the_travel_as_well_as_the_speed(kind, sign):
    run = pushed(wheel(0.2, kind=kind, velocity_limit=1.5), sign * 7.0, 1.0, enable_joint_velocity_limits=True)
    speed = sign * np.minimum(35.0 * run.t, 1.5)
    assert_allclose(run.joint_qd[:, 0], speed, atol=1e-4)
    assert_allclose(run.joint_q[:, 0], np.cumsum(speed) * DT, atol=1e-4)


@pytest.mark.parametrize(
    "options", [{}, {"drive_mode": "rows"}, {"drive_mode": "rows", "fuse_joint_velocity_limits": False}]
)
def test_a_velocity_limit_beats_a_drive(options):
    scene = wheel(0.05, target_ke=500.0, target_kd=5.0, target_q=3.0, velocity_limit=2.0)
    run = pushed(scene, 0.0, 1.0, enable_joint_velocity_limits=True, **options)
    assert_allclose(run.joint_qd[1:, 0], 2.0, rtol=1e-3)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("speed", [3.0, -200.0])
def test_a_position_limit_stops_a_joint_at_any_speed(kind, speed):
    scene = wheel(0.1, qd=speed, kind=kind, limit_lower=-0.4, limit_upper=0.5)
    run = pushed(scene, 0.0, 0.5, enable_joint_limits=True)
    assert_allclose(run.joint_q[:, 0], np.clip(speed * run.t, -0.4, 0.5), atol=1e-4)


def test_a_limit_lets_go():
    sim = Sim(wheel(0.1, q=0.5, limit_lower=-1.0, limit_upper=0.5), enable_joint_limits=True).push(4.0).step(10)
    assert sim.q[0] == pytest.approx(0.5, abs=1e-6)
    assert sim.push(-4.0).step().qd[0] == pytest.approx(-40 * DT, rel=1e-3)


def test_velocity_iterations_mend_an_overshoot_without_leaving_speed():
    def after(**options):
        return Sim(wheel(0.1, q=0.6, limit_lower=-1.0, limit_upper=0.5), enable_joint_limits=True, **options).step()

    plain, calm = after(), after(velocity_iterations=4)
    assert_allclose([plain.q[0], plain.qd[0]], [0.58, -0.02 / DT], rtol=1e-4)
    assert_allclose([calm.q[0], calm.qd[0]], [0.58, 0.0], atol=1e-4)


@pytest.mark.parametrize("accelerated", [False, True])
@pytest.mark.parametrize(("links", "friction"), [(2, 0.3), (3, 0.0), (4, 0.3), (7, 0.0), (8, 0.0)])
def test_a_few_rows_take_the_same_unfinished_sweeps_as_many(links, friction, accelerated):
    drive = {"target_ke": 4000.0, "target_kd": 50.0, "target_q": 0.2, "effort_limit": 300.0, "friction": friction}
    tree = random_tree(links, links, kinds=KINDS, **drive)
    options = {"drive_mode": "rows", "enable_joint_friction": True, "accelerate_sweeps": accelerated, "iterations": 4}
    few = Sim(tree, **options).step().qd
    general = Sim(tree, enable_joint_velocity_limits=True, **options).step().qd  # fused limits, far out of reach
    assert_allclose(few, general, atol=2e-5 * np.abs(general).max())
