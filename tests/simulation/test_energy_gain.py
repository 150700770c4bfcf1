"""A run whose energy rises by more than the work done on it says so, and no other does."""

import warnings

import newton
import numpy as np
import pytest
import warp as wp

import steel
from steel import signals as s
from steel.bench.scenes import chain
from tests.solver.support import add_ball, add_box, at, ball_inertia, device, floor, random_tree, rotate, wheel, worlds  # noqa: F401


def turntable_pendulum():
    """A kinematic base, whose spin swings a bob outwards."""
    builder = newton.ModelBuilder()
    base = builder.add_link(mass=1.0, inertia=ball_inertia(0.1), is_kinematic=True)
    bob = builder.add_link(mass=2.0, inertia=ball_inertia(0.01), com=wp.vec3(0, 0, -0.3))
    joints = [builder.add_joint_revolute(-1, base, axis=(0, 0, 1))]
    builder.add_articulation([*joints, builder.add_joint_revolute(base, bob, axis=(0, 1, 0), parent_xform=at(0.3))])
    builder.joint_qd[0] = 6.0
    return builder


def lift():
    builder = newton.ModelBuilder()
    add_box(builder, at(z=-0.5), 0.5, kinematic=True)
    add_box(builder, at(z=0.1))
    builder.joint_qd[2] = 0.5
    return builder


def bouncing():
    builder = floor(restitution=1.0)
    add_ball(builder, at(z=1.0), restitution=1.0)
    return builder


def test_a_chain_that_gains_energy_is_flagged_in_its_world_with_one_warning():
    model = worlds(chain(6, armature=0.02), chain(6))
    with pytest.warns(steel.SteelWarning, match="gained energy.*world 1") as caught:
        run = steel.rollout(model, seconds=3, collide=False)
    assert len(caught) == 1
    assert run.energy_gain[0] == 0
    assert run.energy_gain[1] == pytest.approx((run.energy[:, 1] - run.energy[0, 1]).max(), rel=0.2)


def test_an_experiment_warns_unless_it_shows_the_gain_on_purpose():
    with pytest.warns(steel.SteelWarning, match="'Chain'.*gained energy"):
        steel.Experiment("chain", chain(6), seconds=3).run()
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        meant = steel.Experiment("chain", chain(6), seconds=3, options={"warn_energy_gain": False}).run()
    assert meant.trajectories[0].energy_gain[0] > 0


@pytest.mark.parametrize("seed", range(30))
def test_no_passive_scene_gains_energy_without_a_sign(seed):
    builder = random_tree(seed, links=2 + seed % 5, floating=True, shapes=True, speed=[0.0, 3.0, 25.0][seed % 3])
    builder.joint_q[2] -= 0.6 * (seed % 2)  # into the ground
    model = worlds(builder, ground=True)
    run = steel.rollout(model, seconds=2, warn_energy_gain=False)
    height = -run.body_q[:, :, 2] - com_height(model, run)
    kinetic = run.energy[:, 0] + 9.81 * height @ model.body_mass.numpy()
    gain, weight = np.nanmax(run.energy) - run.energy[0, 0], 9.81 * model.body_mass.numpy().sum()
    if gain > 0.11 * np.nanmax(kinetic) + 0.006 * weight:
        assert run.energy_gain[0] > 0
    if run.energy_gain[0] > 0:
        assert steel.rollout(model, seconds=2, fps=240, warn_energy_gain=False).energy_gain[0] >= run.energy_gain[0]
        assert gain > 0 or np.isfinite(run.diverged_at[0])


def com_height(model, run):
    return rotate(run.body_q[:, :, 3:], model.body_com.numpy())[:, :, 2]


@pytest.mark.parametrize("integrator", ["euler", "stable"])
@pytest.mark.parametrize(
    ("scene", "sets"),
    [
        (lambda: wheel(0.1), {"joint_f": 2.0}),
        (lambda: wheel(0.1, stiffness=10.0), {"joint_f": np.sin(10 * s.t)}),
        (lambda: wheel(0.1, target_ke=40.0), {"joint_target_q": 2.0}),
        (lambda: wheel(0.1, target_kd=1.0), {"joint_target_qd": 20.0, "drive_mode": "rows"}),
        (bouncing, {("body_f", 0, 2): 30.0}),
        (bouncing, {("joint_f", 2): 30.0}),
        (bouncing, {"shape_material_restitution": 0.5, "reset": abs(s.t - 1.5) < 0.01}),
        (turntable_pendulum, {}),
        (lift, {}),
    ],
)
def test_work_that_is_done_on_a_world_is_no_gain(scene, sets, integrator):
    sim = steel.Simulation(scene().finalize(), integrator=integrator)
    sim.set(sets)
    energy = sim.rollout(2).energy[:, 0]
    assert (energy - np.minimum.accumulate(energy)).max() > 0.5
    assert sim.energy_gain[0] == 0


def test_a_gain_is_found_under_a_drive_too():
    sim = steel.Simulation(chain(6).finalize(), collide=False)
    sim.set({("joint_f", 0): 0.02})
    with pytest.warns(steel.SteelWarning, match="gained energy"):
        sim.step(720)
        assert sim.energy_gain[0] > 0 and sim.joint_q.size


def test_an_edit_is_no_gain():
    sim = steel.Simulation(bouncing().finalize())
    for change in (lambda: sim.set({"mass": 5.0}), lambda: setattr(sim, "joint_qd", 9.0), lambda: None):
        sim.step(40)
        change()
    assert sim.energy_gain[0] == 0
