"""Whatever turns as one rigid body keeps its energy, on any joint, and a gimbal passes through its lock."""

import newton
import numpy as np
import pytest
import warp as wp
from numpy.testing import assert_allclose

import steel
from tests.solver.support import Axis, at, ball_inertia, momentum, rotate, weightless

UNEVEN = wp.mat33(np.diag([0.01, 0.02, 0.028]))
SPIN = [10.0, 20.0, 5.0]
TUMBLERS = ["massless frame", "offset child", "massless root", "held child", "ball", "offset ball", "mounted ball"]


def tumbler(kind, spin=SPIN):
    builder = weightless()
    heavy = {"mass": 1.0, "inertia": UNEVEN}
    if "ball" in kind:
        base = builder.add_link(**heavy) if kind == "mounted ball" else -1
        joints = [builder.add_joint_fixed(-1, base)] if base >= 0 else []
        body = builder.add_link(**heavy, com=wp.vec3(0.1, 0.05, 0) * float(kind != "ball"))
        joints.append(builder.add_joint_ball(base, body))
        builder.joint_qd[:3] = spin
    else:
        root = builder.add_link(**({} if kind == "massless root" else heavy))
        child = builder.add_link(**({} if kind == "massless frame" else heavy))
        mount = {"parent_xform": at(0.2, 0.1, axis=(1, 2, 3), angle=0.7)}
        joints = [builder.add_joint_free(root)]
        if kind == "held child":
            joints.append(builder.add_joint_revolute(root, child, axis=(0, 0, 1), target_ke=1e9, **mount))
        else:
            joints.append(builder.add_joint_fixed(root, child, **mount))
        builder.joint_qd[3:6] = spin
    builder.add_articulation(joints)
    return builder


@pytest.mark.parametrize("scale", [0.1, 1, 4])
@pytest.mark.parametrize("kind", TUMBLERS)
def test_a_tumbling_body_keeps_its_energy(kind, scale):
    run = steel.rollout(tumbler(kind, np.multiply(SPIN, scale).tolist()).finalize(), seconds=5)
    assert_allclose(run.energy, run.energy[0, 0], rtol=0.01)
    assert not run.energy_gain.any()


def test_explicit_mode_gains_energy_and_says_so():
    with pytest.warns(steel.SteelWarning, match="gained energy"):
        run = steel.rollout(tumbler("massless frame").finalize(), seconds=5, gyroscopic_mode="explicit")
    assert run.energy[-1, 0] > 2 * run.energy[0, 0]


@pytest.mark.parametrize("kind", ["offset child", "massless root"])
def test_the_common_centre_of_mass_goes_straight(kind):
    model = tumbler(kind).finalize()
    run, mass = steel.rollout(model, seconds=3), model.body_mass.numpy()
    linear = momentum(model, run.body_q[0], run.body_qd[0])[:3]
    assert_allclose(momentum(model, run.body_q[-1], run.body_qd[-1])[:3], linear, atol=5e-3)
    assert_allclose(mass @ (run.body_q[-1, :, :3] - run.body_q[0, :, :3]), 3 * linear, atol=0.01)


def test_a_heavy_top_keeps_its_energy_and_precesses_at_mgl_over_its_momentum():
    builder = newton.ModelBuilder()
    top = builder.add_link(mass=1.0, inertia=wp.mat33(np.diag([0.003, 0.003, 0.005])), com=wp.vec3(0, 0, 0.03))
    builder.add_articulation([builder.add_joint_ball(-1, top)])
    builder.joint_q[:4] = list(at(axis=(1, 0, 0), angle=0.6).q)
    builder.joint_qd[:3] = (60 * rotate(np.array(builder.joint_q), np.array([0, 0, 1.0]))).tolist()
    run = steel.rollout(builder.finalize(), seconds=10)
    axis = rotate(run.joint_q, np.array([0, 0, 1.0]))
    heading = np.unwrap(np.arctan2(axis[:, 1], axis[:, 0]))
    assert (heading[-1] - heading[0]) / 10 == pytest.approx(9.81 * 0.03 / (0.005 * 60), rel=0.03)
    assert_allclose(run.energy, run.energy[0, 0], rtol=2e-3)


def gimbal(kind, q=(0, 0, 0), qd=(0.03, 2.0, 0), inertia=None, axes=(0, 1, 2)):
    builder, units = weightless(), [wp.vec3(*np.eye(3)[k]) for k in axes]
    body = {"mass": 1.0, "inertia": inertia or ball_inertia(0.01)}
    if kind == "d6":
        joints = [builder.add_joint_d6(-1, builder.add_link(**body), angular_axes=[Axis(axis=a) for a in units])]
    else:
        links = [builder.add_link(), builder.add_link(), builder.add_link(**body)]
        joints = [builder.add_joint_revolute(link - 1, link, axis=a) for link, a in zip(links, units, strict=True)]
    builder.add_articulation(joints)
    builder.joint_q[:], builder.joint_qd[:] = q, qd
    return builder


@pytest.mark.parametrize("kind", ["d6", "hinges"])
@pytest.mark.parametrize("integrator", ["euler", "stable"])
@pytest.mark.parametrize(
    "start",
    [{"qd": (miss, 2.0, 0)} for miss in (0.3, 0.03, 1e-3, 1e-5, 0.0)]
    + [{"q": (0, np.pi / 2, 0), "qd": (1.0, 2.0, 0)}, {"q": (0.2, 1.5, 0.1), "qd": (3.0, 30.0, 2.0)}],
)
def test_a_ball_keeps_its_spin_through_gimbal_lock(kind, integrator, start):
    run = steel.rollout(gimbal(kind, **start).finalize(), seconds=2, integrator=integrator)
    spin, size = run.body_qd[:, -1, 3:], np.linalg.norm(start["qd"])
    assert_allclose(spin, np.broadcast_to(spin[0], spin.shape), atol=0.02 * size)
    axis = spin[0] / np.linalg.norm(spin[0])
    fixed = rotate(run.body_q[0, -1, 3:] * [-1, -1, -1, 1], axis)  # the body's point on the axis stays there
    assert_allclose(rotate(run.body_q[-1, -1, 3:], fixed), axis, atol=0.03)


@pytest.mark.parametrize(("kind", "axes"), [("d6", (0, 1, 2)), ("d6", (2, 1, 0)), ("hinges", (2, 0, 2))])
def test_a_body_tumbles_in_a_gimbal_as_on_a_ball_joint(kind, axes):
    run = steel.rollout(gimbal(kind, (0.1, 0.4, 0.2), SPIN, UNEVEN, axes).finalize(), seconds=3)
    ball = tumbler("ball", run.body_qd[0, -1, 3:].tolist())
    ball.joint_q[:4] = run.body_q[0, -1, 3:].tolist()
    assert_allclose(run.body_qd[:15, -1], steel.rollout(ball.finalize(), seconds=3).body_qd[:15, -1], atol=0.05)
    assert_allclose(run.energy, run.energy[0, 0], rtol=0.01)
