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


def crank_pair(closing="revolute", **joint):
    """A parallelogram of 0.5 kg·m² about its pivots, without gravity. The second pivot closes the loop."""
    builder, hinge = weightless(), {"axis": (0, 0, 1)}
    left, bar, right = (builder.add_link(mass=mass, inertia=ball_inertia(0.1)) for mass in (1.0, 1.2, 1.0))
    joints = [
        builder.add_joint_revolute(-1, left, **hinge),
        builder.add_joint_revolute(left, bar, parent_xform=at(y=0.5), child_xform=at(-0.5), **hinge),
        builder.add_joint_revolute(bar, right, parent_xform=at(0.5), child_xform=at(y=0.5), **hinge),
    ]
    builder.add_articulation(joints)
    getattr(builder, f"add_joint_{closing}")(
        -1, right, parent_xform=at(1.0), **(hinge if closing == "revolute" else {})
    )
    for name, value in joint.items():
        getattr(builder, f"joint_{name}")[-1] = value
    return builder


@pytest.mark.parametrize("closing", ["revolute", "ball"])
@pytest.mark.parametrize(
    ("joint", "speed"),
    [({}, 1.0), ({"armature": 0.5}, 0.5), ({"armature": 9.5}, 0.05), ({"damping": 2.0}, (1 - math.exp(-2)) / 2)],
)
def test_a_closing_joint_takes_torque_armature_and_damping(closing, joint, speed):
    model = crank_pair(closing, f=1.0, **joint).finalize()
    run = steel.rollout(model, seconds=0.5)
    assert run.joint_qd[-1, 0] == pytest.approx(speed, rel=0.02)
    assert not run.energy_gain.any()
    if "damping" not in joint:
        assert run.energy[-1, 0] == pytest.approx(run.joint_q[-1, 0], rel=0.03)  # the torque's work


def pinned_arm(angles, pin, closing="ball"):
    """A planar arm of rods of 0.5 m, without gravity."""
    builder, joints = weightless(), []
    for i in range(len(angles)):
        rod = builder.add_link(mass=1.0, inertia=wp.mat33(np.diag([0.001, 0.02, 0.02])))
        frames = {"parent_xform": at(0.25 * (i > 0)), "child_xform": at(-0.25)}
        joints.append(builder.add_joint_revolute(rod - 1, rod, axis=(0, 0, 1), **frames))
    builder.add_articulation(joints)
    builder.joint_q[:] = angles
    hinge = {"axis": (0, 0, 1)} if closing == "revolute" else {}
    getattr(builder, f"add_joint_{closing}")(-1, rod, parent_xform=at(*pin), child_xform=at(0.25), **hinge)
    return builder


@pytest.mark.parametrize("closing", ["ball", "revolute"])
@pytest.mark.parametrize(
    ("angles", "pin", "gap"),
    [
        ((0.3, -0.6), (1.2, 0), 0.2),
        ((0.3, -0.6), (1.01, 0), 0.01),
        ((0.3, -0.6), (1.0, 0), 0.0),
        ((0.3, -0.6), (0, 30.0), 29.0),
        ((0.0, 0.0), (1.0, 0), 0.0),
        ((0.0, 1e-4), (0.8, 0), 0.0),
        ((0.3, -0.6, 0.2), (1.7, 0), 0.2),
        ((0.3, -0.6), (0.8, 0, 0.1), 0.1),
    ],
)
def test_a_loop_closes_as_far_as_it_can(closing, angles, pin, gap):
    run = steel.rollout(pinned_arm(angles, pin, closing).finalize(), seconds=3, warn_energy_gain=False)
    tips = run.body_q[-30:, -1, :3] + rotate(run.body_q[-30:, -1, 3:], np.array([0.25, 0, 0]))
    assert_allclose(np.linalg.norm(tips - np.pad(pin, (0, 3 - len(pin))), axis=1), gap, atol=2e-3)
    assert np.abs(run.joint_qd[-30:]).max() < 1


def geared(massless, ratio=2.0, **follower):
    """Two joints in a mimic, of which one moves 0.1 kg·m² and the other nothing."""
    builder = weightless()
    links = [
        builder.add_link(**({} if role == massless else {"mass": 1.0, "inertia": ball_inertia(0.1)}))
        for role in ("leader", "follower")
    ]
    hub = builder.add_link(mass=1.0, inertia=ball_inertia(0.1))
    joints = [builder.add_joint_fixed(-1, hub), builder.add_joint_revolute(hub, links[0], axis=(0, 0, 1))]
    joints.append(builder.add_joint_revolute(hub, links[1], axis=(1, 0, 0), **follower))
    builder.add_articulation(joints)
    builder.set_joint_mimic(joints[2], joints[1], coeffs=(0.0, ratio))
    return builder


@pytest.mark.parametrize("ratio", [2.0, -0.1, 30.0])
@pytest.mark.parametrize("massless", ["leader", "follower"])
def test_a_massless_side_of_a_mimic_passes_torque_and_adds_no_inertia(massless, ratio):
    speed = (1 + 0.5 * ratio) * 48 * DT / (0.1 * (ratio**2 if massless == "leader" else 1))
    assert_allclose(Sim(geared(massless, ratio)).push(1.0, 0.5).step(48).qd, [speed, ratio * speed], rtol=1e-3)


def test_a_massless_followers_limit_stops_its_leader():
    sim = Sim(geared("follower", limit_lower=-1.0, limit_upper=0.5), enable_joint_limits=True).push(1.0, 0).step(240)
    assert_allclose(sim.q, [0.25, 0.5], atol=2e-3)
