"""A scene does the same far from the origin, and a joint the same after many turns."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import steel
from steel.bench.scenes import chain
from tests.solver.support import Sim, add_box, at, floor, wheel, worlds
from tests.solver.test_closures import gears

INTEGRATORS = pytest.mark.parametrize("integrator", ["euler", "stable"])


@INTEGRATORS
@pytest.mark.parametrize("far", [30.0, 1e3, 1e5])
def test_a_slow_slide_goes_as_far_anywhere(far, integrator):
    builder = floor(mu=0.0)
    add_box(builder, at(far, -far, 0.1), mu=0.0)
    builder.joint_qd[0] = 0.01
    model, slack = builder.finalize(), float(np.spacing(np.float32(far))) + 1e-5
    assert Sim(model, integrator=integrator).step(480).q[0] - far == pytest.approx(0.02, abs=slack)
    assert steel.rollout(model, seconds=2, integrator=integrator).body_q[-1, 0, 0] - far == pytest.approx(
        0.02, abs=slack
    )


@INTEGRATORS
def test_a_long_spun_wheel_turns_on(integrator):
    sim = Sim(wheel(0.1, q=1e5, qd=0.5), integrator=integrator).step(480)
    assert sim.q[0] == pytest.approx(1e5 + 1, abs=0.004)
    turned = 2 * math.atan2(sim.body_q[0, 3], sim.body_q[0, 6])
    assert math.remainder(turned - (1e5 + 1), math.tau) == pytest.approx(0, abs=1e-4)


def test_a_drive_moves_a_long_spun_wheel_as_a_new_one():
    near, far = (
        Sim(wheel(0.1, q=q, target_q=q + 0.5, target_ke=10.0, target_kd=2.0)).step(120) for q in (0.0, 65536.0)
    )
    assert far.qd[0] == pytest.approx(near.qd[0], abs=1e-4)


def test_long_spun_gears_run_smoothly():
    builder = gears(3.0)
    builder.joint_q[:], builder.joint_qd[:] = [2e4, 6e4], [1.0, 3.0]
    assert_allclose(steel.rollout(builder.finalize(), seconds=1).joint_qd, [[1, 3]] * 31, atol=1e-3)


def test_a_chain_swings_alike_ten_kilometres_away():
    near, far = chain(4, armature=0.01), chain(4, armature=0.01)
    far.joint_X_p[0] = at(1e4, 1e4) * far.joint_X_p[0]
    assert_allclose(*(steel.rollout(b.finalize(), seconds=1, collide=False).joint_q for b in (far, near)), atol=2e-4)


def test_a_box_holds_on_a_far_ramp():
    builder = floor()
    builder.add_shape_box(-1, xform=at(4096, 0, 1, (0, 1, 0), 0.3), hx=1, hy=1, hz=0.1)
    add_box(builder, at(4096 + 0.2 * math.sin(0.3), 0, 1 + 0.2 * math.cos(0.3), (0, 1, 0), 0.3))
    assert np.abs(steel.rollout(builder.finalize(), seconds=2).body_qd[30:]).max() < 2e-3


def test_a_body_that_flies_far_away_costs_the_others_nothing():
    alone, builder = floor(), floor()
    for scene in (alone, builder):
        add_box(scene, at(z=0.3, axis=(1, 1, 0), angle=0.3))
    add_box(builder, at(1e5, 0, 1e3))
    assert_array_equal(*(steel.rollout(b.finalize(), seconds=1).body_q[:, 0] for b in (alone, builder)))


def test_a_hinge_turns_by_its_angle_to_within_rounding():
    angles = np.float32([0.0, 1e-6, *np.linspace(-7.9, 7.9, 40), *np.linspace(1.59, 1.61, 9)])
    turned = steel.Simulation(worlds(*(wheel(1.0, q=float(angle)) for angle in angles))).body_q
    half = angles.astype(float) / 2
    assert_allclose(turned[:, [3, 6]], np.stack([np.sin(half), np.cos(half)], 1), rtol=2e-7, atol=3e-7)
    assert turned[1, 3] == pytest.approx(half[1], rel=3e-7)
