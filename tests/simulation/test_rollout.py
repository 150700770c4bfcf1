"""`steel.rollout` against the step loop."""

import math

import newton
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import steel
from steel.bench.scenes import chain
from steel.simulation import launch
from steel.solver.validate import SteelWarning
from tests.solver.support import DT, G, Sim, add_box, at, device, floor, random_tree, wheel, worlds  # noqa: F401
from tests.solver.test_closures import gears, parallelogram
from tests.solver.test_contacts import SHAPES, every_shape
from tests.solver.test_properties import JOINT, busy_tree, random_options

FIELDS = ("joint_q", "joint_qd", "body_q", "body_qd")


def assert_agrees(model, steps, atol, collide=True, **options):
    run = steel.rollout(model, seconds=steps * DT, fps=1 / (4 * DT), collide=collide, **options)
    sim = Sim(model, collide=collide and model.shape_count > 0, **options)
    for frame in range(len(run.t)):
        for name in FIELDS:
            slack = atol / DT if name.endswith("qd") else atol
            assert_allclose(getattr(run, name)[frame], getattr(sim, name), atol=slack, err_msg=f"{name}, frame {frame}")
        sim.step(4)
    assert np.isfinite(run.energy).all()
    return run


@pytest.mark.parametrize("seed", range(6))
def test_random_trees_and_options_without_contact(seed):
    trees = [random_tree(seed + i, links=4 + 3 * i, floating=i == 1, **JOINT) for i in range(3)]
    assert_agrees(worlds(*trees), 40, 2e-5, **random_options(seed))


@pytest.mark.parametrize("seed", range(6))
def test_random_trees_that_land_and_strike_themselves(seed):
    """Only for a few impacts: each one magnifies the rounding by which the two collision passes differ."""
    run = assert_agrees(worlds(busy_tree(seed), ground=True), 24, 1e-4, **random_options(seed, iterations=100))
    assert run.contact_force.any()


@pytest.mark.parametrize("scene", [lambda: gears(2.0, 0.3), lambda: parallelogram("revolute")], ids=["mimic", "loop"])
def test_closures(scene):
    assert_agrees(scene().finalize(), 40, 2e-5)


@pytest.mark.parametrize("lower", ["sphere", "capsule", "box", "cylinder"])
@pytest.mark.parametrize("upper", ["sphere", "capsule", "box", "ellipsoid"])
def test_one_shape_dropped_on_another(lower, upper):
    builder = floor()
    for shape, pose in ((lower, at(z=0.1)), (upper, at(0.03, 0.02, 0.31, angle=0.4))):
        getattr(builder, f"add_shape_{shape}")(builder.add_body(xform=pose), **SHAPES[shape])
    run = assert_agrees(builder.finalize(), 32, 2e-3, iterations=100)
    assert run.contact_force[:, 1, 2].max() > 0


def test_shapes_that_need_the_collision_pipeline():
    model = worlds(every_shape("plane"), every_shape("box"))
    assert "collision pipeline" in steel.Experiment("shapes", model).obstacle
    run = assert_agrees(model, 40, 1e-4)
    assert_allclose(run.body_q[-1, :, 2], 0.1, atol=1e-3)
    assert_allclose(run.contact_force[-1, :, 2], G * model.body_mass.numpy(), rtol=0.02)


def test_collision_filters_and_the_switch_are_honoured():
    builder = floor()
    add_box(builder, at(z=0.1))
    add_box(builder, at(z=0.3))
    builder.add_shape_collision_filter_pair(1, 2)
    model = builder.finalize()
    assert_allclose(steel.rollout(model, seconds=1).body_q[-1, :, 2], 0.1, atol=1e-3)
    assert steel.rollout(model, seconds=1, collide=False).body_q[-1, :, 2].max() < -4


@pytest.mark.parametrize(("dt", "fps"), [(1 / 240, 30), (0.007, 25), (0.05, 60)])
def test_a_frame_is_the_nearest_step(dt, fps):
    run = steel.rollout(worlds(wheel(0.5, qd=2.0), wheel(0.5, qd=-1.0)), seconds=1, dt=dt, fps=fps)
    assert run.body_q.shape == (fps + 1, 2, 7)
    assert np.abs(run.t - np.arange(fps + 1) / fps).max() <= dt / 2 + 1e-6
    assert_allclose(run.joint_q, np.outer(run.t, [2, -1]), atol=1e-5)
    assert_allclose(run.energy, [[1.0, 0.25]] * (fps + 1), rtol=1e-6)


def test_the_model_is_left_unchanged():
    for model in (worlds(busy_tree(0), ground=True), every_shape("plane").finalize()):
        before = {name: getattr(model, name).numpy().copy() for name in FIELDS}
        first = steel.rollout(model, seconds=0.2, **random_options(0))
        for name in FIELDS:
            assert_array_equal(getattr(model, name).numpy(), before[name])
        assert_array_equal(steel.rollout(model, seconds=0.2, **random_options(0)).body_q, first.body_q)


def test_divergence_is_a_result_of_its_world_alone():
    limit = 4 * 0.1 / DT**2
    run = steel.rollout(worlds(*(wheel(0.1, 0.1, stiffness=share * limit) for share in (0.98, 1.02, 0.5))), seconds=2)
    assert np.isnan(run.diverged_at[::2]).all() and 0 < run.diverged_at[1] < 1
    assert np.isfinite(run.joint_q[:, ::2]).all()
    assert_array_equal(np.isnan(run.joint_q[:, 1]), run.t >= run.diverged_at[1])
    assert_array_equal(np.isnan(run.energy[:, 1]), run.t >= run.diverged_at[1])


def test_the_number_of_cores_changes_no_bit(monkeypatch):
    model = worlds(*(chain(3 + i % 4, 0.1 * i, armature=0.01) for i in range(23)), ground=True)
    runs = []
    for count in (1, 3):
        monkeypatch.setattr(launch, "cores", lambda count=count: count)
        runs.append(steel.rollout(model, seconds=1).body_q)
    assert np.isfinite(runs[0]).all()
    assert_array_equal(*runs)


def test_dropped_rows_are_reported():
    model = worlds(chain(2, friction=0.1), chain(6, friction=0.1))
    with pytest.warns(SteelWarning, match="articulation_constraint_max"):
        run = steel.rollout(model, seconds=0.1, enable_joint_friction=True, articulation_constraint_max=3)
    assert run.overflow.tolist() == [False, True]


def test_a_model_with_nothing_that_moves():
    builder = newton.ModelBuilder()
    builder.add_ground_plane()
    assert steel.rollout(builder.finalize(), seconds=0.1).joint_q.shape == (4, 0)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"seconds": -1}, "seconds"),
        ({"seconds": math.inf}, "seconds"),
        ({"fps": 0}, "fps"),
        ({"dt": 1e-8}, "limit of .* steps"),
        ({"fps": 1e9}, "GiB"),
        ({"fps": 1e308}, "fps"),
        ({"seconds": 1e308}, "GiB"),
        ({"seconds": 1e308, "fps": 1e-308}, "limit of .* steps"),
        ({"dt": 1e6}, "dt"),
        ({"dt": 1e-12}, "dt"),
    ],
)
def test_a_run_that_cannot_be_made_is_refused_at_once(arguments, words):
    with pytest.raises(ValueError, match=words):
        steel.rollout(wheel(0.1).finalize(), **arguments)
