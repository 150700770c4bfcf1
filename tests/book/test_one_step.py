import numpy as np
import pytest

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
