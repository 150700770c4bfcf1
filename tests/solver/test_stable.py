"""`integrator="stable"`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import steel
from steel.bench.scenes import chain
from tests.solver.support import Sim, add_box, at, floor, random_tree, wheel


def energy_change(links, seconds, **options):
    """As a share of the starting swing energy."""
    hanging = steel.rollout(chain(links, 0.0).finalize(), seconds=0.1, collide=False).energy[0, 0]
    energy = steel.rollout(chain(links).finalize(), seconds=seconds, fps=240, collide=False, **options).energy[:, 0]
    return (energy - energy[0]) / (energy[0] - hanging)


@pytest.mark.parametrize(("links", "seconds", "low", "high"), [(6, 8, -0.02, 0.02), (9, 30, -0.1, 0.02)])
def test_a_light_chain_keeps_the_energy_that_euler_blows_up(links, seconds, low, high):
    change = energy_change(links, seconds, integrator="stable")
    assert low < change.min() and change.max() < high
    assert np.nanmax(energy_change(links, seconds)) > 1


@pytest.mark.parametrize(("integrator", "least", "most"), [("euler", 0.8, 1.3), ("stable", 2.0, 4.0)])
def test_order_of_convergence(integrator, least, most):
    model = random_tree(1, links=5, floating=True, kinds=["revolute", "ball"], gravity=0.0).finalize()

    def end(rate, integrator):
        return steel.rollout(model, seconds=1, fps=1, dt=1 / rate, integrator=integrator).body_q[-1].astype(float)

    errors = [np.linalg.norm(end(rate, integrator) - end(128, "stable")) for rate in (12, 24)]
    assert least < np.log2(errors[0] / errors[1]) < most


def test_a_damped_spring_follows_its_closed_form():
    run = steel.rollout(wheel(0.1, 1.0, stiffness=40.0, damping=0.2).finalize(), seconds=2, integrator="stable")
    rate = np.sqrt(399.0)
    assert_allclose(run.joint_q[:, 0], np.exp(-run.t) * (np.cos(rate * run.t) + np.sin(rate * run.t) / rate), atol=1e-3)


@pytest.mark.parametrize("mode", ["augmented", "rows"])
def test_a_drive_follows_its_step_response(mode):
    model = wheel(0.1, target_ke=10.0, target_kd=2.0, target_q=1.0).finalize()
    run = steel.rollout(model, seconds=1, integrator="stable", drive_mode=mode)
    assert_allclose(run.joint_q[:, 0], 1 - (1 + 10 * run.t) * np.exp(-10 * run.t), atol=1e-4)


def test_a_stiff_drive_on_a_light_link_stays_stable():
    model = wheel(1e-6, target_ke=1e4, target_kd=10.0, target_q=1.0).finalize()
    assert steel.rollout(model, seconds=1, integrator="stable").joint_q[-1, 0] == pytest.approx(1, abs=1e-4)


def test_friction_and_limits_hold():
    options = {"integrator": "stable", "enable_joint_friction": True, "enable_joint_limits": True}
    assert Sim(wheel(0.2, qd=3.0, friction=0.8), **options).step(240).q[0] == pytest.approx(3**2 / (2 * 4), abs=1e-3)
    run = steel.rollout(wheel(0.2, qd=9.0, limit_lower=-1, limit_upper=0.5).finalize(), seconds=1, fps=240, **options)
    assert run.joint_q.max() < 0.501 and run.joint_q[-1, 0] == pytest.approx(0.5, abs=1e-3)


def test_a_thrown_box_lands_slides_and_rests():
    builder = floor(mu=0.5)
    add_box(builder, at(z=0.15), mu=0.5)
    builder.joint_qd[0] = 2.0
    model = builder.finalize()
    for q in (
        Sim(model, integrator="stable").step(180).q,
        steel.rollout(model, seconds=0.75, fps=4, integrator="stable").joint_q[-1],
    ):
        fall = np.sqrt(2 * 0.05 / 9.81)
        assert_allclose(q[:3], [2 * fall + (2 - 0.5 * 9.81 * fall) ** 2 / 9.81, 0, 0.1], atol=3e-3)
