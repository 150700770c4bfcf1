"""`steel.Simulation`: however a run is split, saved or set up, it gives the same bits."""

import copy
import warnings

import newton
import numpy as np
import pytest
import warp as wp
from numpy.testing import assert_allclose, assert_array_equal

import steel
from steel import signals as s
from steel.simulation.targets import _LEAVES, SETTINGS
from steel.solver.model.attributes import ATTRIBUTES
from steel.solver.model.properties import PROPERTIES
from steel.solver.options import FIELDS
from tests.solver.support import DT, add_ball, add_box, assign, at, device, floor, wheel, worlds  # noqa: F401
from tests.solver.test_closures import crank_pair, gears
from tests.solver.test_contacts import every_shape
from tests.solver.test_properties import CHOICES, busy_tree, random_options
from tests.solver.test_spin import gimbal

pytestmark = pytest.mark.filterwarnings("ignore::steel.SteelWarning")
STATE = ("joint_q", "joint_qd", "body_q", "body_qd")


def shared_platform():
    scene, crate = newton.ModelBuilder(), newton.ModelBuilder()
    add_box(scene, at(z=-0.5), 0.5, kinematic=True)
    scene.joint_qd[0] = 0.4
    add_box(crate, at(z=0.11))
    scene.replicate(crate, 3)
    return scene.finalize()


def far_box():
    builder = floor()
    add_box(builder, at(5000, z=0.2, axis=(1, 1, 0), angle=0.4))
    builder.joint_qd[0] = 1.0
    return builder.finalize()


SCENES = {
    **{seed: lambda seed=seed: worlds(busy_tree(seed), busy_tree(seed + 50), ground=True) for seed in range(6)},
    6: shared_platform,
    7: far_box,
    8: lambda: worlds(gimbal("d6", qd=(0.3, 8.0, 0)), crank_pair("ball", armature=0.1, f=1.0), gears(2.0, 0.1)),
    9: lambda: every_shape("plane").finalize(),  # through Newton's pipeline
}


def assert_same_state(a, b):
    for name in STATE:
        assert_array_equal(getattr(a, name), getattr(b, name), name)


@pytest.mark.parametrize("seed", SCENES)
def test_steps_a_rollout_and_a_restored_run_give_the_same_bits(seed):
    model, options = SCENES[seed](), random_options(seed, contact_warmstart=True)
    whole, split = (steel.Simulation(model, **options) for _ in range(2))
    whole.step(72)
    for count in (1, 0, 30):
        split.step(count)
        assert np.isfinite(split.body_q).all()
    saved = split.snapshot()
    for _ in range(2):
        split.step(41)
        assert_same_state(split, whole)
        assert split.time == whole.time == 72 * DT
        split.restore(saved)
    split.step(1)
    later, run = split.rollout(40 * DT), steel.rollout(model, seconds=72 * DT, **options)
    assert_same_state(split, whole)
    for name in (*STATE, "t", "energy"):
        assert_array_equal(getattr(later, name), getattr(run, name)[4:], name)
    for name in STATE:
        assert_array_equal(getattr(run, name)[-1], getattr(whole, name), name)
    assert split.time == whole.time


def test_worlds_that_share_a_platform_see_it_alike():
    sim = steel.Simulation(shared_platform())
    for _ in range(30):
        sim.step(2)
    assert_array_equal(sim.body_q[2:], [sim.body_q[1]] * 2)
    assert sim.body_q[0, 0] == pytest.approx(0.1, rel=1e-5)


def test_inputs_of_time_act_alike_in_steps_and_in_an_experiment_and_are_restored():
    sets = {"joint_f": np.where(s.t >= 0.25, np.sin(9 * s.t), 0.0)}
    sim = steel.Simulation(wheel(0.1).finalize())
    sim.set(sets)
    sim.step(70)
    saved = sim.snapshot()
    sim.set({"joint_f": 0.0})
    speed = sim.joint_qd
    sim.step(20)
    assert_array_equal(sim.joint_qd, speed)
    sim.restore(saved)
    for _ in range(50):
        sim.step()
    assert_array_equal(
        sim.joint_q, steel.Experiment("x", wheel(0.1), seconds=0.5, sets=sets).run().runs[0]["joint_q"][-1]
    )


def test_an_input_follows_its_own_worlds_time():
    sets = {("dt", 1): DT / 4, "joint_f": s.t}
    run = steel.Experiment("x", worlds(wheel(1.0), wheel(1.0)), seconds=1, sets=sets).run().runs[0]
    assert_allclose(run["joint_qd"][-1], 0.5, atol=3e-3)


def rich_scene(seed):
    builder = floor()
    steel.SolverSteel.register_custom_attributes(builder)
    builder.add_builder(busy_tree(seed))
    builder.add_builder(gears(2.0, 0.1))
    builder.add_builder(crank_pair(f=1.0))
    add_box(builder, at(2, z=0.11))
    add_ball(builder, at(2.02, z=0.32), restitution=0.4)
    builder.joint_qd[-1] = 5.0
    return builder


def other_values(name, values, model, rng):
    """Values for an array of the model that are valid and differ from its own."""
    noise = rng.uniform(0.5, 1.5, values.shape).astype(np.float32)
    if name == "joint_enabled":
        return model.joint_articulation.numpy() >= 0
    if name.startswith("joint_break"):
        return np.where(np.arange(len(values)) == model.joint_count - 2, 0.5, np.inf)
    if name.startswith("rigid_body_max") or name == "contact_stiffness":
        return noise * (1e4 if name == "contact_stiffness" else 0.05 if "depenetration" in name else 1)
    if name == "body_inertia":
        return values * noise[:, :1, :1]
    if name in ("joint_X_p", "joint_X_c", "shape_transform"):
        return values + 0.02 * (noise - 1) * (np.arange(7) < 3)
    if name in (
        "shape_scale",
        "body_mass",
        "joint_q",
        "joint_axis",
        "shape_gap",
        "joint_limit_lower",
        "joint_limit_upper",
    ):
        return values * noise * (1.3 if name == "shape_scale" else 0.5 if "limit" in name else 1)
    return values * noise + 0.01 * noise


ARRAYS = sorted(_LEAVES.keys() - {*SETTINGS, *ATTRIBUTES, "body_f", "body_qd", "reset", "shape_collision_radius"})


@pytest.mark.parametrize("name", ARRAYS)
def test_a_set_array_gives_the_result_of_a_model_built_with_it(name):
    seed = ARRAYS.index(name)
    builder = rich_scene(seed)
    if name in PROPERTIES or name.endswith(("torsional", "rolling", "_ka")):
        builder.gravity = (0, 0, -9.81)
        builder.shape_material_friction_mode[:] = [7] * builder.shape_count
        builder.add_joint_fixed(-1, add_box(builder, at(4, z=1)), parent_xform=at(4.2, z=1), child_xform=at(0.2))
        add_ball(builder, at(3, z=0.105))
        assign(builder, contact_stiffness={builder.shape_count - 1: 1e4}, adhesion={builder.shape_count - 1: 5.0})
        assign(builder, contact_stiffness={0: 1e5} if name == "contact_damping" else {})
    options = random_options(
        seed, enable_joint_friction=True, enable_joint_limits=True, enable_joint_velocity_limits=True
    )
    model, rebuilt = builder.finalize(), copy.deepcopy(builder)
    values = getattr(model.steel if name in PROPERTIES else model, name).numpy()
    values = other_values(name, values, model, np.random.default_rng(seed))
    if isinstance(getattr(rebuilt, name, None), list):
        kinds = {"joint_X_p": wp.transform, "joint_X_c": wp.transform, "shape_transform": wp.transform}
        kind = (kinds | {"body_inertia": wp.mat33}).get(name)
        setattr(rebuilt, name, [kind(*row.ravel().tolist()) for row in values] if kind else values.tolist())
        rebuilt = rebuilt.finalize()
    else:
        rebuilt = rebuilt.finalize()
        getattr(rebuilt.steel if name in PROPERTIES else rebuilt, name).assign(values)
    sim, right, unset = (steel.Simulation(m, **options) for m in (model, rebuilt, model))
    sim.set({name: values})
    for each in (sim, right, unset):
        each.step(60)
    assert np.isfinite(right.body_q).all()
    assert_same_state(sim, right)
    assert name == "shape_gap" or (sim.joint_q != unset.joint_q).any()


OPTIONS = {
    name: FIELDS[name].metadata.get("choices") or CHOICES.get(name, [0.3]) for name in SETTINGS if name in FIELDS
}
OPTIONS |= {"articulation_constraint_max": [4, 2000], "dt": [0.002], "collide": [False, True]}


@pytest.mark.parametrize("name", OPTIONS)
def test_a_set_option_gives_the_result_of_a_solver_built_with_it(name):
    seed = list(OPTIONS).index(name)
    model, options = rich_scene(seed).finalize(), random_options(seed) | {"collide": name != "collide"}
    options.pop(name, None) if name != "collide" else None
    for value in dict.fromkeys(OPTIONS[name]):
        sim, right = steel.Simulation(model, **options), steel.Simulation(model, **options | {name: value})
        sim.set({name: value})
        sim.step(40)
        right.step(40)
        assert_same_state(sim, right)
        assert sim.time == right.time


@pytest.mark.parametrize("seed", [0, 1, 4, 7, 8, 9, 10])
def test_a_larger_kernel_gives_the_same_bits(seed):
    model = rich_scene(seed).finalize()
    options = {k: v for k, v in random_options(seed).items() if k not in ("contact_compliance", "enable_sleeping")}
    larger, least = (steel.Simulation(model, **options | {"collide": True}) for _ in range(2))
    larger.set({"contact_compliance": False})
    assert larger._batch.compiled.tier > least._batch.compiled.tier
    larger.step(40)
    least.step(40)
    assert_same_state(larger, least)


def test_an_option_that_needs_more_room_loses_nothing_in_mid_run():
    model = rich_scene(0).finalize()
    sims = [steel.Simulation(model, contact_warmstart=True) for _ in range(2)]
    for sim in sims:
        sim.set({"shape_material_mu": 0.3, "dt": 0.003, "iterations": 5, ("joint_f", 7): np.cos(s.t)})
        sim.step(30)
    saved = sims[0].snapshot()
    sims[0].set({"enable_joint_friction": True, "enable_joint_limits": False})
    sims[0].step(5)
    sims[0].set({"enable_joint_friction": False})
    sims[0].restore(saved)
    for sim in sims:
        sim.step(30)
    assert_same_state(*sims)


def test_mass_scales_inertia_and_a_grown_sphere_rests_at_its_radius():
    builder = floor()
    add_ball(builder, at(z=1.0))
    sim = steel.Simulation(builder.finalize())
    sim.set({("shape_scale", 1, 0): 0.6, "mass": 4.0, ("joint_f", 5): 0.016})
    sim.step(240)
    assert_allclose([sim.joint_q[2], sim.joint_qd[5]], [0.6, 1.0], rtol=1e-3)


def test_the_collision_pipeline_sees_what_is_set():
    builder = floor()
    builder.add_shape_mesh(builder.add_body(xform=at(z=0.3)), mesh=newton.Mesh.create_box(0.2, 0.2, 0.1))
    model = builder.finalize()
    sim = steel.Simulation(model)
    sim.step(120)
    sim.set({("shape_transform", 0, 2): -0.3})
    sim.step(180)
    assert sim.joint_q[2] == pytest.approx(-0.2, abs=2e-3)
    assert model.shape_transform.numpy()[0, 2] == 0
    with pytest.raises(ValueError, match="shape_scale.*pipeline"):
        sim.set({("shape_scale", 1, 0): 0.3})


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"joint_armatur": 1}, "'joint_armatur'.*'joint_armature'"),
        ({"shape_type": 1}, "shape_type"),
        ({"body_inv_mass": 1}, "body_inv_mass"),
        ({"free_body_constraint_max": 1}, "free_body_constraint_max"),
        ({"min_torsional_patch_radius": 1}, "register_custom_attributes"),
        ({("shape_scale", 0, 0): 2.0}, "shape_scale.*plane"),
        ({("shape_scale", 1, 0): -2.0}, "shape_scale"),
        ({("joint_f", 6): 1}, "joint_f"),
        ({"joint_f": [1, 2]}, "joint_f"),
        ({"joint_f": np.nan}, "joint_f"),
        ({"joint_damping": s.q(0)}, "joint_damping"),
        ({"joint_f": s.last(s.t)}, "joint_f"),
        ({"joint_enabled": False}, "joint_enabled"),
        ({"mass": -1}, "body_mass"),
        ({"mass": s.t}, "body_mass"),
        ({("body_inertia", 0, 1, 1): -1}, "body_inertia"),
        ({"iterations": 2.5}, "iterations"),
        ({"drive_mode": "row"}, "drive_mode"),
        ({"dt": 1e6}, "dt"),
    ],
)
def test_what_cannot_be_set_is_refused_by_name_and_changes_nothing(values, words):
    builder = floor()
    add_ball(builder, at(z=1.0))
    sim = steel.Simulation(builder.finalize())
    with pytest.raises(ValueError, match=words):
        sim.set({"gravity": 0.0, **values})
    sim.step()
    assert sim.joint_qd[2] == pytest.approx(-9.81 * DT)


def test_a_set_value_that_the_options_leave_off_is_named_once():
    sim = steel.Simulation(wheel(0.1).finalize())
    with pytest.warns(steel.SteelWarning, match="enable_joint_friction"):
        sim.set({"joint_friction": 1.0})
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        sim.set({"joint_friction": 2.0})


def test_a_mass_that_is_set_to_nothing_is_singular():
    sim = steel.Simulation(wheel(0.1).finalize())
    sim.step(3)
    sim.set({"mass": 0.0})
    with pytest.raises(ValueError, match="singular.*'axle'"):
        sim.step()
        assert sim.joint_q


def test_the_state_is_assigned_or_written_into_and_what_was_read_stays():
    sim = steel.Simulation(wheel(0.1, kind="prismatic").finalize())
    sim.joint_q = [2.0]
    assert sim.body_q[0, 0] == 2
    sim.joint_qd[0] = 3.0
    before = sim.joint_q
    sim.step(80)
    assert (before[0], sim.joint_q[0], sim.body_qd[0, 0]) == pytest.approx((2, 3, 3), rel=1e-5)
    for name, value, error in (
        ("joint_q", [1, 2], ValueError),
        ("joint_qd", np.nan, ValueError),
        ("jointq", 0, AttributeError),
    ):
        with pytest.raises(error, match=name):
            setattr(sim, name, value)
    with pytest.raises(ValueError, match="read-only"):
        sim.body_q[0, 0] = 1


def test_a_diverged_world_is_nan_until_its_state_is_assigned():
    sim = steel.Simulation(worlds(wheel(0.1, 0.1, stiffness=1e6), wheel(0.1, qd=1.0)))
    sim.step(240)
    assert np.isnan(sim.joint_q).tolist() == [True, False] and sim.diverged_at[0] < 1
    sim.set({"joint_stiffness": 0.0})
    sim.joint_q[0], sim.joint_qd[0] = 0.0, 2.0
    run = sim.rollout(1)
    assert_allclose([*run.joint_q[-1], run.t[-1], sim.time], 2, rtol=1e-4)
    assert np.isnan(sim.diverged_at).all()


def test_another_models_snapshot_and_a_bad_count_are_refused():
    sim = steel.Simulation(wheel(0.1).finalize())
    with pytest.raises(ValueError, match="another model"):
        sim.restore(steel.Simulation(far_box()).snapshot())
    for count in (-1, 1.5, 10**12):
        with pytest.raises(ValueError, match="count"):
            sim.step(count)


def test_each_array_of_the_model_is_read_from_its_device_once(monkeypatch):
    model, reads, interface, numpy = rich_scene(0).finalize(), [], wp.array.__array_interface__, wp.array.numpy
    own = {id(array): name for name, array in vars(model).items() if isinstance(array, wp.array)}

    def counted(read):
        return lambda array: reads.append(own.get(id(array))) or read(array)

    if model.device.is_cuda:
        monkeypatch.setattr(wp.array, "numpy", counted(numpy))
    else:
        monkeypatch.setattr(wp.array, "__array_interface__", property(counted(interface.fget)))  # `numpy()` reads it
    steel.rollout(model, seconds=0.1)
    reads = [name for name in reads if name]
    assert "body_mass" in reads and len(reads) == len(set(reads))


def test_a_conveyors_speed_can_be_set_and_no_other_bodys():
    builder = newton.ModelBuilder()
    belt = builder.add_link(is_kinematic=True)
    builder.add_shape_box(belt, hx=2, hy=1, hz=0.1)
    box = add_box(builder, at(z=0.2))
    sim = steel.Simulation(builder.finalize())
    sim.set({("body_qd", belt, 0): 0.5})
    sim.step(120)
    assert sim.joint_qd[0] == pytest.approx(0.5, rel=1e-3)
    with pytest.raises(ValueError, match="joint_qd"):
        sim.set({("body_qd", box, 0): 0.5})
