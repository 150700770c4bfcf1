"""Room for rows, pairs and contacts grows when it runs out. Where it may not, the message says what would do."""

import re

import newton
import numpy as np
import pytest
import warp as wp

import steel
from steel.simulation import launch
from steel.solver.model import capacity, members
from tests.simulation.test_large_worlds import grid, pile
from tests.solver.support import G, Sim, add_box, at, device, floor, worlds  # noqa: F401


@pytest.fixture
def cramp(monkeypatch):
    """After a call, the defaults leave room for three contacts and one pair of each shape."""

    def cramp():
        monkeypatch.setattr(capacity, "_FREE_CONTACTS_A_SHAPE", (3, 3))
        monkeypatch.setattr(capacity, "_CONTACTS_OTHERWISE", 3)
        monkeypatch.setattr(capacity, "_FREE_CONTACTS", 3)
        monkeypatch.setattr(capacity, "_CANDIDATES_A_SHAPE", 3)
        monkeypatch.setattr(members, "PAIRS_A_SHAPE", 1)

    return cramp


def tray(spheres=6):
    """A rod on a slider lands on a row of spheres, with more contacts than a capsule usually has."""
    builder = newton.ModelBuilder()
    for i in range(spheres):
        builder.add_shape_sphere(-1, xform=at(0.1 * i), radius=0.02)
    rod = builder.add_link()
    builder.add_shape_capsule(rod, xform=at(axis=(0, 1, 0), angle=np.pi / 2), radius=0.02, half_height=0.1 * spheres)
    builder.add_articulation([builder.add_joint_prismatic(-1, rod, axis=(0, 0, 1), parent_xform=at(z=0.045))])
    return builder


def test_a_rod_on_a_row_of_rollers_touches_them_all():
    model = worlds(tray(12))
    run = steel.rollout(model, seconds=0.3)
    assert not run.overflow.any()
    np.testing.assert_equal(vars(run), vars(steel.rollout(model, seconds=0.3, articulation_constraint_max=99)))
    assert run.contact_force[-1, 0, 2] == pytest.approx(G * model.body_mass.numpy()[0], rel=1e-3)


@pytest.mark.parametrize("options", [{}, {"contact_warmstart": True, "sensors": True, "enable_sleeping": True}])
def test_a_run_that_grew_has_the_bits_of_one_with_room(cramp, options):
    model = worlds(pile(), grid(3, 3, 2, 0.1), ground=True)
    right = steel.rollout(model, seconds=0.7, **options)
    cramp()
    np.testing.assert_equal(vars(steel.rollout(model, seconds=0.7, **options)), vars(right))


def test_a_controller_runs_once_for_a_step_that_is_taken_again():
    def ends(**options):
        sim = steel.Simulation(worlds(tray(12)), **options)
        sim.set({("joint_f", 0): -steel.control.integral(1.0 + steel.signals.q(0))})
        return vars(sim.rollout(0.3))

    np.testing.assert_equal(ends(), ends(articulation_constraint_max=99))


def test_the_snapshot_of_a_simulation_that_grew_goes_on_in_a_new_one(cramp):
    cramp()
    model = worlds(grid(3, 3, 2, 0.1), ground=True)
    first, second = (steel.Simulation(model, contact_warmstart=True) for _ in range(2))
    first.step(20)
    second.restore(first.snapshot())
    for sim in (first, second):
        sim.step(5)
    np.testing.assert_array_equal(first.joint_qd, second.joint_qd)


@pytest.mark.parametrize("in_place", [False, True])
def test_the_solver_grows_between_newtons_steps(cramp, in_place):
    def speeds():
        model = worlds(grid(2, 2, 2, 0.3), grid(2, 1, 3, 0.3), ground=True)
        solver, pipeline = steel.SolverSteel(model, contact_warmstart=True), newton.CollisionPipeline(model)
        contacts, state = pipeline.contacts(), model.state()
        for _ in range(10):
            pipeline.collide(state, contacts)
            state = solver.step(state, state if in_place else model.state(), None, contacts, 1 / 240)
        solver.check_constraint_capacity()
        return state.joint_qd.numpy()

    right = speeds()
    cramp()
    np.testing.assert_array_equal(speeds(), right)


def test_newtons_pipeline_grows_under_a_simulation(monkeypatch):
    def cramped(model, rigid_contact_max, **more):
        return newton.CollisionPipeline(model, rigid_contact_max=rigid_contact_max or 2, verify_buffers=False, **more)

    builder = newton.ModelBuilder()
    builder.add_shape_plane(width=2.0, length=2.0)
    add_box(builder, at(z=0.1))
    monkeypatch.setattr(launch, "CollisionPipeline", cramped)
    run = steel.rollout(builder.finalize(), seconds=0.1)
    assert not run.overflow.any() and run.body_q[-1, 0, 2] == pytest.approx(0.1, abs=1e-4)


def advised(message):
    name, value = re.search(r"(\w+_constraint_max)=(\d+)", str(message)).groups()
    return {name: int(value)}


@pytest.mark.parametrize(
    ("scene", "option"),
    [(tray, "articulation_constraint_max"), (lambda: grid(3, 3, 1, 0.3), "free_body_constraint_max")],
)
def test_a_cap_stays_and_the_message_gives_the_value_that_would_do(scene, option):
    model = worlds(scene(), ground=scene is not tray)
    with pytest.warns(steel.SteelWarning, match=option) as said:
        assert steel.rollout(model, seconds=0.1, **{option: 4}).overflow.all()
    assert not steel.rollout(model, seconds=0.1, **advised(said[0].message)).overflow.any()
    with pytest.raises(RuntimeError, match=option) as raised:
        Sim(model, warn_constraint_overflow=False, **{option: 4}).step(24).solver.check_constraint_capacity()
    Sim(model, **advised(raised.value)).step(24).solver.check_constraint_capacity()


def replayed(model, launches, **options):
    """Raises if a captured step ran out of room."""
    sim = Sim(model, warn_constraint_overflow=False, **options).step()
    with wp.ScopedCapture() as capture:
        sim.step(2)
    for _ in range(launches):
        wp.capture_launch(capture.graph)
    assert np.isfinite(sim.state.joint_qd.numpy()).all()
    sim.solver.check_constraint_capacity()


def test_a_captured_step_cannot_grow_and_says_what_would_do():
    model = worlds(tray(12))
    with pytest.raises(RuntimeError, match="articulation_constraint_max") as raised:
        replayed(model, 12)
    replayed(model, 12, **advised(raised.value))
