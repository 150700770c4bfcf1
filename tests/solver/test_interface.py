"""`SolverSteel` as Newton's solver interface: states, edits, observables and graphs."""

import subprocess
import sys

import newton
import numpy as np
import pytest
import warp as wp
from numpy.testing import assert_allclose, assert_array_equal

from tests.solver.support import (
    DT,
    G,
    Sim,
    add_ball,
    add_box,
    at,
    ball_inertia,
    edit,
    floor,
    random_tree,
    wheel,
    worlds,
)

FIELDS = ("joint_q", "joint_qd", "body_q", "body_qd")


def test_a_step_writes_all_of_its_result_and_none_of_its_input():
    builder = random_tree(0, floating=True)
    builder.add_link(xform=at(1, 2, 3), mass=1.0, inertia=ball_inertia(0.1))  # on no joint
    sim = Sim(builder)
    before = {name: getattr(sim, name) for name in FIELDS}
    for name in FIELDS:
        getattr(sim.spare, name).fill_(np.nan)
    assert isinstance(sim.solver, newton.solvers.SolverBase)
    sim.solver.step(sim.state, sim.spare, None, None, DT)
    for name in FIELDS:
        assert_array_equal(getattr(sim, name), before[name])
        assert np.isfinite(getattr(sim.spare, name).numpy()).all()
    assert_array_equal(sim.spare.body_q.numpy()[-1, :3], [1, 2, 3])


def test_a_state_can_be_stepped_in_place():
    tree = random_tree(1, floating=True)
    sim = Sim(tree)
    for _ in range(5):
        sim.solver.step(sim.state, sim.state, sim.control, None, DT)
    assert_array_equal(sim.q, Sim(tree).step(5).q)


def test_a_world_may_have_nothing_that_moves():
    still = newton.ModelBuilder()
    still.add_shape_sphere(-1)
    assert_array_equal(Sim(worlds(wheel(0.1, qd=1.0), still, wheel(0.1, qd=2.0))).step().qd, [1, 2])


def test_edits_to_the_model_and_the_options_take_effect():
    sim = Sim(wheel(0.5, friction=1.0), enable_joint_friction=False).push(2.0)
    assert sim.step().qd[0] == pytest.approx(4 * DT)
    edit(sim.model.body_inertia, 0, np.eye(3))
    sim.model.joint_armature = wp.array([1.0], dtype=float)
    sim.solver.notify_model_changed(newton.ModelFlags.BODY_INERTIAL_PROPERTIES | newton.ModelFlags.JOINT_DOF_PROPERTIES)
    assert sim.step().qd[0] == pytest.approx(5 * DT)
    sim.solver.enable_joint_friction = True
    assert sim.step().qd[0] == pytest.approx(5.5 * DT, rel=1e-4)


def test_a_body_can_be_made_kinematic_in_mid_run():
    builder = newton.ModelBuilder()
    add_ball(builder, at())
    sim = Sim(builder).step(10)
    edit(sim.model.body_flags, 0, int(newton.BodyFlags.KINEMATIC))
    sim.solver.notify_model_changed(newton.ModelFlags.BODY_PROPERTIES)
    assert sim.step(10).qd[2] == pytest.approx(-10 * G * DT, rel=1e-5)


def test_joint_reactions_are_the_weight_and_its_moment():
    builder = newton.ModelBuilder()
    upper = builder.add_link(mass=2.0, inertia=ball_inertia(0.1))
    lower = builder.add_link(mass=3.0, inertia=ball_inertia(0.1))
    joints = [
        builder.add_joint_fixed(-1, upper),
        builder.add_joint_revolute(upper, lower, axis=(0, 0, 1), parent_xform=at(0.5)),
    ]
    builder.add_articulation(joints)
    sim = Sim(builder, observe=["body_parent_f"]).step()
    assert_allclose(
        sim.observed.body_parent_f.numpy(), [[0, 0, 5 * G, 0, -1.5 * G, 0], [0, 0, 3 * G, 0, 0, 0]], atol=1e-4
    )


def test_body_accelerations_are_the_change_of_the_twists():
    sim = Sim(random_tree(2, floating=True), dt=2e-4, observe=["body_qdd"])
    before = sim.body_qd
    change = (sim.step().body_qd - before) / sim.dt
    assert_allclose(sim.observed.body_qdd.numpy(), change, atol=5e-3 * np.abs(change).max())


def test_contact_forces_carry_the_weight_and_leave_a_free_joint_unloaded():
    builder = floor()
    add_box(builder, at(z=0.1), mass=4.0)
    sim = Sim(builder, observe=["contact_f", "body_parent_f"]).step(30)
    count = sim.contacts.rigid_contact_count.numpy()[0]
    assert (sim.contacts.rigid_contact_shape0.numpy()[:count] == 0).all()  # Newton reports the force on the first shape
    assert_allclose(sim.observed.contact_f.numpy()[:count, :3].sum(0), [0, 0, -4 * G], atol=1e-2)
    assert_allclose(sim.observed.body_parent_f.numpy(), 0, atol=1e-2)


def test_a_captured_graph_replays_the_loop(device):
    if not device.is_cuda:
        pytest.skip("graphs need CUDA")
    model = worlds(*[random_tree(4, floating=True, shapes=True)] * 5, ground=True)
    sim = Sim(model).step(2)
    with wp.ScopedCapture() as capture:
        sim.step(2)
    for _ in range(49):
        wp.capture_launch(capture.graph)
    assert_array_equal(sim.q, Sim(model).step(100).q)


def test_a_gpu_agrees_with_the_cpu(device):
    if not device.is_cuda:
        pytest.skip("needs CUDA")
    tree = random_tree(4, floating=True, shapes=True, friction=0.2, target_ke=30.0, target_kd=1.0)
    options = {"drive_mode": "rows", "enable_joint_friction": True}
    on_gpu = Sim(worlds(tree, ground=True), **options).step(30).q
    with wp.ScopedDevice("cpu"):
        assert_allclose(on_gpu, Sim(worlds(tree, ground=True), **options).step(30).q, atol=1e-3)


def test_the_solver_rollouts_and_benchmarks_load_no_widget_stack():
    script = (
        "import sys, steel, steel.bench.engines\n"
        "model = steel.bench.scenes.chain().finalize()\n"
        "steel.SolverSteel(model), steel.rollout(model, seconds=0.1)\n"
        "print(*{name.partition('.')[0] for name in sys.modules})"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "warp" in loaded
    assert not {"IPython", "ipywidgets", "anywidget", "pythreejs", "traitlets", "matplotlib", "tqdm", "mujoco"} & {
        *loaded
    }


def test_each_step_takes_its_own_dt_and_its_own_arrays_even_strided_ones():
    builder = newton.ModelBuilder()
    builder.add_body(mass=2.0, inertia=wp.mat33(np.eye(3)))
    sim, speed = Sim(builder), np.zeros(3)
    for i, dt in enumerate([0.01, 0.01, 0.01, 0.002, 0.03, 0.03, 0.03, 0.01]):
        force = np.array([1.0, -2.0, 3.0]) * (i // 3)
        if i % 3 == 0:
            table = np.column_stack([np.full(6, 99.0), [*force, 0, 0, 0]])
            sim.control.joint_f = wp.array(table, dtype=float)[:, 1]
        sim.dt = dt
        speed += (force / 2.0 - [0, 0, G]) * dt
        assert_allclose(sim.step().qd[:3], speed, rtol=1e-5)
