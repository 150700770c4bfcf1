"""Mimic joints, and joints that close a loop."""

import math

import newton
import numpy as np
import pytest
import warp as wp
from numpy.testing import assert_allclose

import steel
from tests.solver.support import DT, G, Sim, at, ball_inertia, edit, rotate, weightless

pytestmark = pytest.mark.filterwarnings("ignore:Adding a .* joint between parent -1")


def gears(ratio, offset=0.0):
    builder = weightless()
    hub = builder.add_link(mass=1.0, inertia=ball_inertia(0.1))
    joints = [builder.add_joint_fixed(-1, hub)]
    for inertia in (0.2, 0.05):
        gear = builder.add_link(mass=1.0, inertia=ball_inertia(inertia))
        joints.append(builder.add_joint_revolute(hub, gear, axis=(0, 0, 1)))
    builder.add_articulation(joints)
    builder.set_joint_mimic(joints[2], joints[1], coeffs=(offset, ratio))
    return builder


@pytest.mark.parametrize("ratio", [1.0, -1.0, 3.0])
def test_a_mimic_joint_is_a_gear_that_passes_torque_both_ways(ratio):
    sim = Sim(gears(ratio)).push(1.0, 0.5).step(48)
    speed = (1.0 + 0.5 * ratio) / (0.2 + 0.05 * ratio**2) * 48 * DT
    assert_allclose(sim.qd, [speed, ratio * speed], rtol=1e-4)
    assert sim.q[1] == pytest.approx(ratio * sim.q[0], abs=1e-5)


def test_a_mimic_joint_closes_its_offset_at_the_baumgarte_rate():
    sim = Sim(gears(2.0, offset=0.3), baumgarte=0.1).step(10)
    assert sim.q[1] - 2 * sim.q[0] - 0.3 == pytest.approx(-0.3 * 0.9**10, rel=1e-3)


def parallelogram(closing, angle=1.0):
    """Two cranks of 0.4 m and 1 kg that carry a level bar of 2 kg: a pendulum in all but shape."""
    builder = newton.ModelBuilder()
    crank = {"mass": 1.0, "com": wp.vec3(0, 0, -0.2), "inertia": ball_inertia(0.015)}
    left, right = builder.add_link(**crank), builder.add_link(**crank)
    bar = builder.add_link(mass=2.0, com=wp.vec3(0.25, 0, 0), inertia=ball_inertia(0.04))
    hinge = {"axis": (0, 1, 0)}
    first = builder.add_joint_revolute(-1, left, **hinge)
    builder.add_articulation([first, builder.add_joint_revolute(left, bar, parent_xform=at(z=-0.4), **hinge)])
    builder.add_articulation([builder.add_joint_revolute(-1, right, parent_xform=at(0.5), **hinge)])
    ends = {"parent_xform": at(0.5), "child_xform": at(z=-0.4)}
    getattr(builder, f"add_joint_{closing}")(bar, right, **ends, **(hinge if closing == "revolute" else {}))
    builder.joint_q[:3] = [angle, -angle, angle]
    return builder


@pytest.mark.parametrize("integrator", ["euler", "stable"])
@pytest.mark.parametrize("closing", ["ball", "revolute"])
def test_a_closed_linkage_swings_as_its_equivalent_pendulum(closing, integrator):
    run = steel.rollout(parallelogram(closing).finalize(), seconds=2, fps=240, integrator=integrator)
    bar, crank = run.body_q[:, 2], run.body_q[:, 1]
    gap = (
        bar[:, :3]
        + rotate(bar[:, 3:], np.array([0.5, 0, 0]))
        - crank[:, :3]
        - rotate(crank[:, 3:], np.array([0, 0, -0.4]))
    )
    assert np.linalg.norm(gap, axis=1).max() < 5e-4

    inertia, weight = 2 * (0.015 + 0.2**2) + 2 * 0.4**2, G * (2 * 0.2 + 2 * 0.4)
    angle, speed, right = 1.0, 0.0, []
    for _ in run.t:
        right.append(angle)
        for _ in range(50):
            speed -= weight / inertia * math.sin(angle) * DT / 50
            angle += speed * DT / 50
    assert_allclose(run.joint_q[:, 0], right, atol=0.03 if integrator == "euler" else 0.005)


def welded(kind):
    builder = newton.ModelBuilder()
    body = builder.add_body(xform=at(z=1.0), mass=3.0, inertia=ball_inertia(0.05), com=wp.vec3(0.2, 0.1, 0))
    hinge = {"axis": (1, 0, 0)} if kind == "revolute" else {}
    return builder, getattr(builder, f"add_joint_{kind}")(-1, body, parent_xform=at(z=1.0), **hinge)


def test_a_weld_holds_until_it_is_disabled():
    builder, weld = welded("fixed")
    sim = Sim(builder).step(120)
    assert_allclose(sim.body_q[0], [0, 0, 1, 0, 0, 0, 1], atol=1e-4)
    edit(sim.model.joint_enabled, weld, False)
    assert_allclose(sim.step(24).body_qd[0], [0, 0, -G * 0.1, 0, 0, 0], atol=1e-3)


def test_a_closing_hinge_leaves_only_its_own_axis_free():
    sim = Sim(welded("revolute")[0]).step()
    assert_allclose(sim.body_qd[0, 3:] / DT, [-3 * G * 0.1 / (0.05 + 3 * 0.1**2), 0, 0], atol=0.2)
    assert_allclose(sim.step(200).body_q[0, [0, 1, 2, 4, 5]], [0, 0, 1, 0, 0], atol=1e-3)


def test_a_loop_through_a_slider_is_refused_by_name():
    builder, _ = welded("fixed")
    builder.add_joint_prismatic(-1, 0, label="rail")
    with pytest.raises(NotImplementedError, match="'rail'"):
        steel.SolverSteel(builder.finalize())
