"""What a script asks of the solver is done, or named."""

import inspect
import warnings

import newton
import numpy as np
import pytest
import warp as wp

import steel
from tests.solver.support import DT, Sim, add_box, at, ball_inertia, floor, wheel
from tests.solver.test_bad_input import both

Mode = newton.JointTargetMode
DRIVE = {"target_ke": 50.0, "target_kd": 5.0, "target_q": 1.0, "target_qd": 3.0}


@pytest.mark.parametrize("drive_mode", ["augmented", "rows"])
@pytest.mark.parametrize(("mode", "speed"), [(Mode.VELOCITY, 3.0), (Mode.EFFORT, 0.0)])
def test_a_target_mode_turns_gains_off_and_says_so(mode, speed, drive_mode):
    model = wheel(0.1, actuator_mode=mode, **DRIVE).finalize()
    with pytest.warns(steel.SteelWarning, match=f"{mode.name} of joint 'axle'"):
        run, sim = steel.rollout(model, seconds=1, drive_mode=drive_mode), Sim(model, drive_mode=drive_mode)
    assert [run.joint_qd[-1, 0], sim.step(240).qd[0], run.joint_torque[-1, 0]] == pytest.approx(
        [speed, speed, 0], abs=1e-3
    )


def test_gains_without_a_mode_drive_with_a_warning_even_if_they_come_later():
    sim = Sim(wheel(0.1))
    sim.model.joint_target_kd.fill_(5.0)
    sim.control.joint_target_qd.fill_(3.0)
    with pytest.warns(steel.SteelWarning, match="'axle'.*NONE"):
        sim.solver.notify_model_changed(newton.ModelFlags.JOINT_DOF_PROPERTIES)
    assert sim.step(240).qd[0] == pytest.approx(3.0, rel=1e-4)
    with pytest.warns(steel.SteelWarning, match="'axle'.*NONE"):
        steel.rollout(sim.model, seconds=0.1)


@pytest.mark.parametrize("replace", [False, True])
def test_without_a_control_the_models_targets_act_as_they_are_now(replace):
    sim = Sim(wheel(0.1, target_kd=1e4)).step()
    if replace:
        sim.model.joint_target_qd = wp.array([2.0], dtype=float)
    else:
        sim.model.joint_target_qd.fill_(2.0)
    sim.solver.step(sim.state, sim.spare, None, None, DT)
    assert sim.spare.joint_qd.numpy()[0] == pytest.approx(2, rel=0.01)


@both
def test_gradients_are_named(start):
    with pytest.warns(steel.SteelWarning, match="requires_grad"):
        start(wheel(0.1).finalize(requires_grad=True))


def test_a_state_that_asks_for_gradients_is_named():
    sim = Sim(wheel(0.1))
    with pytest.warns(steel.SteelWarning, match="requires_grad"):
        sim.solver.step(sim.model.state(requires_grad=True), sim.spare, None, None, DT)


@both
def test_actuators_are_named(start):
    builder = wheel(0.1)
    builder.add_actuator(newton.actuators.DrivePD, index=0, kp=10.0)
    with pytest.warns(steel.SteelWarning, match="model.actuators"):
        start(builder.finalize())


@both
def test_a_body_on_no_joint_that_would_be_expected_to_fall_is_named(start):
    builder = wheel(0.1)
    builder.add_link(mass=1.0, inertia=ball_inertia(0.1), label="crate")
    with pytest.warns(steel.SteelWarning, match="'crate' on no joint"):
        start(builder.finalize())


@both
def test_each_attribute_of_newtons_solver_is_simulated_and_any_other_is_named(start):
    theirs, builder = newton.ModelBuilder(), floor()
    newton.solvers.SolverSteel.register_custom_attributes(theirs)
    steel.SolverSteel.register_custom_attributes(builder)
    assert {name for name in theirs.custom_attributes if name.startswith("steel:")} <= set(builder.custom_attributes)
    add_box(builder, at(z=0.1))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        start(builder.finalize())
    model = builder.finalize()
    model.steel.contact_damping.fill_(0.5)
    model.steel.buoyancy = wp.ones(1)
    with pytest.warns(steel.SteelWarning, match="contact_damping.*steel:buoyancy"):
        start(model)


def test_assigning_what_the_solver_lacks():
    solver = steel.SolverSteel(wheel(0.1).finalize())
    with pytest.warns(steel.SteelWarning, match="'iteration'.*'iterations'"):
        solver.iteration = 3
    with pytest.raises(NotImplementedError, match="row_watermark"):
        solver.row_watermark = True
    solver.solve_mode = "colored"
    assert (solver.solve_mode, solver.row_watermark, solver.iterations) == ("colored", False, 12)


def test_newtons_choices_of_algorithm_change_nothing():
    builder = floor()
    add_box(builder, at(z=0.12))
    algorithms = {"articulated_contact_response": "propagation", "solve_mode": "colored", "row_schedule": "phased"}
    algorithms |= {"update_mass_matrix_interval": 4, "friction_mode": "bisection", "nesterov_momentum": True}
    np.testing.assert_array_equal(Sim(builder, **algorithms).step(30).q, Sim(builder).step(30).q)


def test_every_public_method_of_newtons_solver_is_there():
    sim = Sim(wheel(0.1, friction=1.0), enable_joint_friction=True, articulation_constraint_max=0)
    theirs = inspect.getmembers_static(newton.solvers.SolverSteel, lambda member: not inspect.isclass(member))
    assert not [name for name, _ in theirs if name[0] != "_" and not hasattr(sim.solver, name)]
    with pytest.raises(NotImplementedError, match="destination of a Proxy"):
        sim.solver.coupling_prepare_proxy_contacts(sim.state, None)
    sim.solver.notify_state_changed(sim.state)
    sim.solver.snapshot_constraint_status()
    sim.step().solver.check_constraint_capacity(snapshot=True)
    sim.solver.snapshot_constraint_status()
    with pytest.raises(RuntimeError, match="dropped"):
        sim.solver.check_constraint_capacity(snapshot=True)


def test_a_joint_of_a_tree_that_is_disabled_later_is_named():
    sim = Sim(wheel(0.1))
    sim.model.joint_enabled.fill_(False)
    with pytest.raises(RuntimeError, match="'axle'"):
        sim.step().solver.check_constraint_capacity()
