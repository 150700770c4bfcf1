import newton
import numpy as np
import pytest
import warp as wp

import steel
from tests.book.chapter import read


@pytest.fixture(scope="module")
def c():
    return read("inside/one_step")


def test_the_step_by_hand_is_the_solvers(c):
    np.testing.assert_allclose(c.after.joint_q.numpy(), c.position, atol=2e-7)
    np.testing.assert_allclose(c.after.joint_qd.numpy(), c.velocity, atol=3e-5)
    assert np.abs(c.velocity - c.free).min() > 0.1  # the floor had a say


def test_the_explorers_first_step_has_the_same_forces(c):
    run = c.one_step.run()
    forces = [run.curve("Floor's force", name=name)[1] for name in ("up", "along")]
    np.testing.assert_allclose(forces, c.impulse / c.h, rtol=1e-4)


def test_the_foot_lands_and_slides(c):
    c.says("Its foot is {:.0f} mm above", 1000 * c.gap)
    assert c.gap + c.h * c.J[0] @ c.free < 0
    assert c.gap + c.h * c.J[0] @ c.velocity == pytest.approx(0, abs=1e-7)
    assert c.impulse[1] == pytest.approx(c.mu * c.impulse[0]) and c.J[1] @ c.velocity < -0.1


def test_a_stop_gives_way_before_a_contact(c):
    scene = newton.ModelBuilder()
    scene.add_shape_box(arm := scene.add_link(), xform=wp.transform((0.25, 0, 0)), hx=0.25, hy=0.1, hz=0.01)
    scene.add_articulation([scene.add_joint_revolute(-1, arm, axis=(0, 1, 0), limit_lower=-1, limit_upper=0)])
    block = scene.add_body(xform=wp.transform((0.4, 0, 0.06)))
    scene.add_shape_box(block, hx=0.05, hy=0.05, hz=0.05, cfg=scene.ShapeConfig(density=7800))
    c.says("a {:.0f} kg arm rests on its stop, and carries a {:.1f} kg block", *scene.body_mass)
    model, past = scene.finalize(), {}
    for count in (1, 4, 12):
        angle, x, _, z = steel.rollout(model, seconds=1, iterations=count, enable_joint_limits=True).joint_q[-1, :4]
        assert abs(x * np.sin(angle) + z * np.cos(angle) - 0.06) < 1e-5
        past[count] = np.degrees(angle)
    c.says("| 1 | {:.2f}° | under 0.01 mm |\n| 4 | {:.2f}° |", past[1], past[4])
    assert abs(past[12]) < 0.01


def test_how_stale_a_kept_mass_matrix_would_be(c):
    knee = c.one_step.run().runs[0]["joint_q"][:, 1]
    coupling = c.leg.body_mass[1] * c.length * -c.leg.body_com[1][2]
    H = c.H + coupling * (np.cos(knee) - np.cos(c.q[1]))[:, None, None] * np.array([[2, 1], [1, 0]])
    change = [100 * (abs(H[n:] - H[:-n]).max(axis=(1, 2)) / H[n:, 0, 0]).max() for n in (4, 16)]
    c.says("up to {:.0f}% of the largest in 4 steps, and by {:.0f}% in 16", *change)


def test_newtons_scheduling_options_change_no_bit(c):
    options = {"row_schedule": "contact_then_internal", "update_mass_matrix_interval": 16, "solve_mode": "colored"}
    options |= {"articulated_contact_response": "propagation", "propagation_same_articulation_rows": True}
    options |= dict.fromkeys(["parallel_tree", "use_parallel_streams", "double_buffer", "reuse_kinematics"], True)
    plain, scheduled = (steel.rollout(c.model, seconds=1, **given).joint_q for given in ({}, options))
    np.testing.assert_array_equal(plain, scheduled)
