"""What must hold on any tree under any combination of options. Every case is seeded."""

import newton
import numpy as np
import pytest
import warp as wp
from numpy.testing import assert_array_equal

import steel
from tests.solver.support import DT, Sim, assign, at, edit, momentum, random_tree, worlds

SEEDS = range(10)
CHOICES = {
    "integrator": ["euler", "euler", "stable"],
    "drive_mode": ["augmented", "rows"],
    "spring_mode": ["explicit", "implicit"],
    "damping_mode": ["explicit", "implicit"],
    "enable_joint_friction": [False, True],
    "enable_joint_limits": [False, True],
    "enable_joint_velocity_limits": [False, True],
    "fuse_joint_velocity_limits": [False, True],
    "accelerate_sweeps": [False, True],
    "contact_warmstart": [False, True],
    "friction_anchor_beta": [None, 0.0],
    "iterations": [3, 12, 40],
    "velocity_iterations": [0, 0, 3],
    "velocity_drive_mode": ["freeze", "active"],
    "relaxation": [1.0, 0.8],
    "gyroscopic_mode": ["midpoint", "midpoint", "explicit"],
    "restitution_combine": ["average", "min", "multiply", "max"],
    "contact_regularization": [0.0, 0.0, 0.5],
}
JOINT = {
    **{"target_ke": 60.0, "target_kd": 2.0, "target_q": 0.2, "effort_limit": 3.0, "friction": 0.4},
    **{"stiffness": 2.0, "damping": 0.05, "limit_lower": -0.32, "limit_upper": 0.32, "velocity_limit": 2.5},
}


def random_options(seed, **fixed):
    rng = np.random.default_rng(1000 + seed)
    return {name: values[rng.integers(len(values))] for name, values in CHOICES.items()} | fixed


def busy_tree(seed, **changes):
    """A floating tree that lands on the ground and strikes itself, with every kind of row."""
    builder = random_tree(seed, **{"links": 5 + seed % 4, "floating": True, "shapes": True, **JOINT} | changes)
    lowest = Sim(builder, collide=False, **random_options(0)).body_q[:, 2].min()
    builder.joint_q[2] += 0.12 - lowest
    builder.joint_qd[2] = -2.0 * abs(builder.joint_qd[2]) - abs(builder.joint_qd[0])
    return builder


def equipped_tree(seed):
    """A busy tree on a cable that may snap, with rolling friction and every attribute on some of its parts."""
    builder, rng = busy_tree(seed), np.random.default_rng(seed)
    bodies, count = range(builder.body_count), builder.body_count
    cable = builder.add_joint_distance(-1, count - 1, parent_xform=at(z=1.2), max_distance=1.1, min_distance=0.2)
    builder.shape_material_friction_mode[::2] = [7] * len(bodies[::2])
    builder.shape_material_mu_rolling[:] = rng.uniform(0, 0.02, count).tolist()
    builder.shape_material_restitution[:] = rng.uniform(0, 0.5, count).tolist()
    usual = {"rigid_body_linear_damping": 1.0, "rigid_body_angular_damping": 2.0, "rigid_body_disable_gravity": 1.0}
    usual |= {"rigid_body_max_linear_velocity": 2.0, "rigid_body_max_angular_velocity": 3.0, "adhesion": 4.0}
    usual |= {
        "rigid_body_max_depenetration_velocity": 0.3,
        "contact_stiffness": 3e4,
        "min_torsional_patch_radius": 0.01,
    }
    usual |= {"joint_friction_load_coefficient": 0.01}
    chosen = {name: {i: value for i in bodies if rng.random() < 0.3} for name, value in usual.items()}
    chosen["joint_friction_load_coefficient"] = {
        6 + i: 0.01 for i in chosen["joint_friction_load_coefficient"] if i < 3
    }
    return assign(builder, joint_break_force={cable: 200.0 * 3 ** (seed % 3)}, **chosen)


def of_world(model, array, world, kind):
    """A world's part of an array of coordinates or DOFs."""
    owner = model.joint_world.numpy().repeat(np.diff(getattr(model, f"joint_{kind}_start").numpy()))
    return array[..., owner == world]


@pytest.mark.parametrize("seed", SEEDS)
def test_no_inner_impulse_changes_the_momentum(seed):
    """From rest, one step's velocities at the poses that it started from hold no momentum at all.

    Friction acts on each shape's own surface, as in Newton's solver, so across an overlap it is a small couple.
    """
    options = random_options(seed, integrator="euler", contact_friction_scale=seed % 2)
    sim = Sim(busy_tree(seed, gravity=0.0, speed=0.0), **options)
    start = sim.state.joint_q
    qd = sim.step().state.joint_qd
    posed = sim.model.state()
    newton.eval_fk(sim.model, start, qd, posed)
    twists = posed.body_qd.numpy()
    scale = np.abs(sim.model.body_mass.numpy()[:, None] * twists[:, :3]).sum()
    assert scale > 1e-3
    assert np.abs(momentum(sim.model, posed.body_q.numpy(), twists))[: 3 if seed % 2 else 6].max() < 1e-4 * scale


@pytest.mark.parametrize("seed", SEEDS)
def test_momentum_is_kept_in_flight_to_the_order_of_the_step(seed):
    model = busy_tree(seed, gravity=0.0, shapes=False).finalize()

    def drift(dt):
        run = steel.rollout(model, seconds=0.5, fps=2, dt=dt, **random_options(seed))
        before, after = (momentum(model, run.body_q[i], run.body_qd[i]) for i in (0, -1))
        return np.linalg.norm(after - before) / np.linalg.norm(before)

    assert drift(DT / 8) < min(max(0.25 * drift(DT), 1e-4), 5e-3)


@pytest.mark.parametrize("seed", SEEDS)
def test_contact_impulses_push_and_stay_within_the_friction_cone(seed):
    sim = Sim(worlds(busy_tree(seed), ground=True), observe=["contact_f"], **random_options(seed))
    mu, hardest = sim.model.shape_material_mu.numpy(), 0.0
    for _ in range(50):
        count = sim.step().contacts.rigid_contact_count.numpy()[0]
        normal, first, second = (
            getattr(sim.contacts, f"rigid_contact_{name}").numpy()[:count] for name in ("normal", "shape0", "shape1")
        )
        force = -sim.observed.contact_f.numpy()[:count, :3]
        pressing = (force * normal).sum(1)
        sliding = np.linalg.norm(force - pressing[:, None] * normal, axis=1)
        assert (pressing >= 0).all()
        assert (sliding <= (mu[first] + mu[second]) / 2 * pressing * 1.0001 + 1e-5).all()
        hardest = max(hardest, pressing.max(initial=0))
    assert hardest > 10
    sim.solver.check_constraint_capacity()


@pytest.mark.parametrize("seed", SEEDS)
def test_drive_rows_stay_within_their_effort_limit(seed):
    model = worlds(busy_tree(seed), ground=True)
    run = steel.rollout(model, seconds=0.5, fps=240, **random_options(seed, drive_mode="rows"))
    assert np.abs(run.joint_torque).max() == pytest.approx(3.0, rel=1e-5)


@pytest.mark.parametrize("seed", SEEDS)
def test_joint_friction_stays_within_its_bound(seed):
    """The friction torques are what explains the difference from a step without them."""
    tree = random_tree(seed, kinds=["revolute", "prismatic", "d6"], speed=0.05, friction=1.5)
    options = random_options(seed, integrator="euler")

    def stepped(force, on):
        return Sim(tree, **options | {"enable_joint_friction": on}).push(*force).step().qd

    unit = np.eye(tree.joint_dof_count)
    free = stepped(0 * unit[0], False)
    response = np.array([stepped(100 * force, False) - free for force in unit]).T / 100
    torque = np.linalg.solve(response, stepped(0 * unit[0], True) - free)
    assert np.abs(torque).max() == pytest.approx(1.5, abs=5e-3)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("way", ["step loop", "rollout"])
def test_a_world_gives_the_same_bits_at_any_index_among_any_others(seed, way):
    tree, others, options = busy_tree(seed), [busy_tree(seed + 50), busy_tree(seed + 51, links=3)], random_options(seed)
    alone, crowd = worlds(tree, ground=True), worlds(others[0], tree, others[1], tree, ground=True)
    if way == "rollout":
        right, among = (steel.rollout(model, seconds=1, **options).joint_q for model in (alone, crowd))
    else:
        sims = [Sim(model, **options) for model in (alone, crowd)]
        # On CUDA, the widest tree of a model chooses the kernel of `newton.eval_fk`, and with it the poses' last bits.
        edit(sims[1].state.body_q, np.isin(crowd.body_world.numpy(), (1, 3)), np.tile(sims[0].body_q, (2, 1)))
        right, among = (sim.step(40).q for sim in sims)
    assert np.isfinite(right).all()
    for world in (1, 3):
        assert_array_equal(of_world(crowd, among, world, "q"), right)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_nan_stays_in_its_world_and_a_reset_heals_it(seed):
    model, options = worlds(*[busy_tree(seed)] * 3, ground=True), random_options(seed, warn_constraint_overflow=False)
    sim, clean = Sim(model, **options).step(15), Sim(model, **options)
    fresh = clean.step(10).q.reshape(3, -1)[1]
    source = [sim.control.joint_f, sim.state.joint_qd, sim.state.joint_q][seed % 3]
    edit(source, len(source) // 2, np.inf if seed % 2 else np.nan)
    got = sim.step(5).q.reshape(3, -1)
    assert not np.isfinite(got[1]).all()
    assert_array_equal(got[::2], clean.step(10).q.reshape(3, -1)[::2])

    sim.control.joint_f.zero_()
    start = Sim(model, **options).state
    for name in ("joint_q", "joint_qd", "body_q", "body_qd"):
        third = len(getattr(start, name)) // 3
        edit(getattr(sim.state, name), slice(third, 2 * third), getattr(start, name).numpy()[:third])
    sim.solver.reset(sim.state, wp.array([False, True, False, False], dtype=wp.bool))
    got = sim.step(10).q.reshape(3, -1)
    assert_array_equal(got[1], fresh)
    assert_array_equal(got[::2], clean.step(10).q.reshape(3, -1)[::2])


@pytest.mark.parametrize("seed", SEEDS)
def test_a_tree_that_is_left_alone_on_the_ground_ends_with_less_energy(seed):
    builder = busy_tree(seed, target_ke=0.0, target_kd=0.0)
    run = steel.rollout(worlds(builder, ground=True), seconds=3, **random_options(seed, iterations=12))
    assert run.energy[-15:].max() < run.energy[0, 0]
    assert run.body_q[-1, :, 2].min() > 0.04


@pytest.mark.parametrize("seed", SEEDS)
def test_a_tree_with_every_attribute_is_sound_and_the_same_in_a_crowd_and_after_a_restore(seed):
    tree, options = equipped_tree(seed), random_options(seed, enable_joint_limits=True, iterations=40)
    alone, crowd = worlds(tree, ground=True), worlds(equipped_tree(seed + 50), tree, ground=True)
    right, among = (steel.rollout(model, seconds=1, sensors=True, **options) for model in (alone, crowd))
    assert np.isfinite(right.joint_q).all() and not right.overflow.any()
    assert np.abs(right.body_qd[-1]).max() < 10
    assert_array_equal(of_world(crowd, among.joint_q, 1, "q"), right.joint_q)
    assert_array_equal(among.joint_reaction[:, crowd.joint_world.numpy() == 1], right.joint_reaction)
    sim = steel.Simulation(alone, **options)
    sim.step(30)
    saved = sim.snapshot()
    sim.step(100)
    sim.restore(saved)
    sim.step(210)
    assert_array_equal(sim.joint_q, right.joint_q[-1])
