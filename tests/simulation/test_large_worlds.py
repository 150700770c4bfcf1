"""Worlds of many shapes: nothing is dropped, and the broad phase changes no bit."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import newton
import numpy as np
import pytest
import warp as wp

import steel
from steel import signals as s
from steel.simulation import compiled, launch
from steel.solver import jobs
from steel.solver.arrays import record_type
from steel.solver.model import members, topology
from tests.solver.support import device, worlds  # noqa: F401


def cubes(places):
    builder = newton.ModelBuilder()
    for place in places:
        builder.add_shape_box(builder.add_body(xform=wp.transform(tuple(place))), hx=0.05, hy=0.05, hz=0.05)
    return builder


def grid(x, y, z, pitch):
    return cubes(np.argwhere(np.ones((x, y, z))) * [pitch, pitch, 0.1] + [0, 0, 0.05])


def pile(count=36, seed=0):
    """Boxes, spheres and capsules that fall on each other."""
    rng, builder = np.random.default_rng(seed), newton.ModelBuilder()
    for i in range(count):
        place = np.array([i % 3, i // 3 % 3, i // 9 + 0.5]) * 0.16 + rng.uniform(-0.01, 0.01, 3)
        body = builder.add_body(xform=wp.transform(tuple(place), wp.quat_rpy(*map(float, rng.uniform(-1, 1, 3)))))
        if i % 4 == 0:
            builder.add_shape_sphere(body, radius=0.06)
        elif i % 4 == 1:
            builder.add_shape_capsule(body, radius=0.03, half_height=0.04)
        else:
            builder.add_shape_box(body, hx=0.05, hy=0.04, hz=0.03)
    return builder


@pytest.mark.parametrize(("shape", "pitch"), [((20, 15, 1), 0.5), ((8, 8, 4), 0.3), ((5, 5, 4), 0.1)])
def test_hundreds_of_boxes_rest_with_the_default_options(shape, pitch):
    """Apart, in columns, and as one block in which each touches all its neighbours."""
    run = steel.rollout(worlds(grid(*shape, pitch), ground=True), seconds=0.25, fps=4)
    assert not run.overflow.any()
    np.testing.assert_allclose(run.body_q[-1, :, :3], run.body_q[0, :, :3], atol=2e-3)
    assert run.contact_force[-1, :, 2].mean() == pytest.approx(9.81, rel=0.02)


def test_newtons_loop_holds_them_too():
    model = worlds(grid(10, 10, 1, 0.5), ground=True)
    solver, pipeline, states = steel.SolverSteel(model), newton.CollisionPipeline(model), [model.state(), model.state()]
    contacts = pipeline.contacts()
    for _ in range(30):
        pipeline.collide(states[0], contacts)
        solver.step(*states, None, contacts, 1 / 240)
        states.reverse()
    solver.check_constraint_capacity()
    np.testing.assert_allclose(states[0].body_q.numpy()[:, 2], 0.05, atol=1e-4)


@pytest.mark.parametrize("counts", [(36, 30), (12, 7)])
def test_the_broad_phase_changes_no_bit(monkeypatch, counts):
    """The small piles have one only on a CPU."""
    model = worlds(pile(counts[0]), pile(counts[1], seed=1), cubes([(0, 0, 0.2)]), ground=True)
    swept = steel.rollout(model, seconds=0.6, contact_warmstart=True)
    monkeypatch.setattr(topology, "MANY_PAIRS", 10**9)
    monkeypatch.setattr(compiled, "SWEPT_PAIRS", 10**9)
    assert (np.abs(swept.contact_force).sum(axis=(0, 2)) > 0).all()
    np.testing.assert_equal(vars(swept), vars(steel.rollout(model, seconds=0.6, contact_warmstart=True)))


@pytest.mark.filterwarnings("ignore::steel.SteelWarning")
@pytest.mark.parametrize("cap", [{}, {"articulation_constraint_max": 9}])
def test_the_cpus_earlier_broad_phase_does_not_change_which_rows_a_cap_drops(monkeypatch, cap):
    model, cap = worlds(pile(12), ground=True), cap | {"free_body_constraint_max": 6}
    run = steel.rollout(model, seconds=0.6, **cap)
    monkeypatch.setattr(compiled, "SWEPT_PAIRS", 10**9)  # as on a GPU
    assert run.overflow.all()
    np.testing.assert_equal(vars(run), vars(steel.rollout(model, seconds=0.6, **cap)))


def test_a_sweep_of_a_pile_equals_its_single_runs():
    sets = {"shape_material_mu": steel.Slider("mu", 0.5, 0, 1)}
    readouts = [steel.Readout("Energy", s.last(s.energy))]
    heap = steel.Experiment("pile", worlds(pile(), ground=True), seconds=0.4, sets=sets, readouts=readouts)
    swept = steel.sweep(heap, mu=[0.1, 0.4, 0.9], progress=False).data["Energy"]
    np.testing.assert_array_equal(swept, [heap.run(mu=mu).readout("Energy")[0] for mu in (0.1, 0.4, 0.9)])


def beads():
    """A ball is shot at a row of beads, each of which it sets moving within a step."""
    builder = newton.ModelBuilder()
    for i in range(8):
        builder.add_shape_sphere(builder.add_body(xform=wp.transform((0.024 * i, 0, 0.01))), radius=0.01)
    builder.add_shape_sphere(builder.add_body(xform=wp.transform((-0.3, 0, 0.03))), radius=0.03)
    builder.joint_qd[-6] = 6.0
    return builder


@pytest.mark.parametrize("options", [{}, {"contact_speculative_scale": 0.3}, {"dt": 1 / 60}])
def test_the_speculative_margin_changes_no_bit(monkeypatch, options):
    """Not when a force throws a body from rest, either."""
    model = worlds(cubes([(0, 0, 0.05), (0.13, 0, 0.05)]), beads(), pile(), pile(6), ground=True)
    kick = np.zeros((round(0.5 / options.get("dt", 1 / 240)), model.joint_dof_count))
    kick[1, 0] = 4000.0

    def run():
        return vars(steel.rollout(model, seconds=0.5, inputs={"joint_f": kick}, warn_energy_gain=False, **options))

    culled = run()
    monkeypatch.setattr(compiled, "SPECULATES", False)
    np.testing.assert_equal(culled, run())


def test_small_shapes_with_a_wide_gap_list_few_pairs():
    """All 125 beads are within each other's gap, which would make 7,750 pairs."""
    builder = newton.ModelBuilder()
    for place in np.argwhere(np.ones((5, 5, 5))) * [0.025, 0.025, 0.02] + [0, 0, 0.01]:
        builder.add_shape_sphere(builder.add_body(xform=wp.transform(tuple(place))), radius=0.01)
    sim = steel.Simulation(worlds(builder, ground=True))
    sim.step(20)
    assert not sim.overflow.any() and sim._batch.compiled.counts["pairs"] <= 126 * members.PAIRS_A_SHAPE


def test_an_island_owes_nothing_to_the_others():
    """A heap of twelve and a column move alike whether the other is there or not."""
    column = [(5.0, 0.003 * level, 0.05 + 0.101 * level) for level in range(4)]
    others = [(x, 9.0, 0.05) for x in range(10)]
    both = cubes(column + others)
    both.add_builder(pile(12))
    right, found = (steel.rollout(worlds(scene, ground=True), seconds=0.5) for scene in (cubes(column + others), both))
    np.testing.assert_array_equal(found.body_q[:, :4], right.body_q[:, :4])


def test_level_scheduling_gives_the_result_of_taking_the_blocks_in_turn(monkeypatch):
    """Without momentum or an early stop, columns are plain Gauss-Seidel in either order."""
    model, options = worlds(grid(2, 2, 6, 0.3), ground=True), {"accelerate_sweeps": False, "iterations": 3}
    by_levels = steel.rollout(model, seconds=1 / 240, fps=240, **options)
    monkeypatch.setattr(topology, "MANY_TREES", 10**9)
    np.testing.assert_equal(vars(by_levels), vars(steel.rollout(model, seconds=1 / 240, fps=240, **options)))


def test_a_coloured_island_converges_to_the_same_motion(monkeypatch):
    """Without friction, the speeds after a step are unique, whatever the order of the rows."""
    block = grid(3, 3, 3, 0.1)
    block.joint_qd = np.random.default_rng(0).uniform(-0.1, 0.1, block.joint_dof_count).tolist()
    model, options = worlds(block, ground=True), {"contact_friction_scale": 0, "iterations": 1000}
    coloured = steel.rollout(model, seconds=1 / 240, fps=240, **options).joint_qd[-1]
    monkeypatch.setattr(topology, "MANY_TREES", 10**9)
    in_turn = steel.rollout(model, seconds=1 / 240, fps=240, **options).joint_qd[-1]
    assert (coloured != in_turn).any()
    np.testing.assert_allclose(coloured, in_turn, atol=1e-4)


def test_a_large_world_gives_the_same_bits_alone_as_among_hundreds():
    """On a GPU it has a whole thread block in the one case, and a warp in the other."""
    scene, ends = grid(4, 4, 4, 0.1), []
    for count in (1, 300):
        ends.append(steel.rollout(worlds(*[scene] * count, ground=True), seconds=1 / 120, fps=120).joint_qd[-1])
    np.testing.assert_array_equal(ends[1].reshape(300, -1), np.tile(ends[0], (300, 1)))


def town():
    """Enough pairs and rows to be shared among cores."""
    scene = cubes(np.argwhere(np.ones((6, 6, 3))) * [0.3, 0.3, 0.102] + [2, 0, 0.051])
    scene.add_builder(pile())
    with wp.ScopedDevice("cpu"):
        return worlds(scene, ground=True)


@pytest.mark.parametrize("options", [{}, {"contact_warmstart": True, "enable_sleeping": True}])
def test_worlds_that_share_the_cores_give_the_bits_of_one_core(monkeypatch, options):
    model = town()

    def end(_=None):
        sim = steel.Simulation(model, **options)
        for _ in range(10):
            sim.step(12)
        job = sim._batch.buffers.read("scene.memory.workspace")[-jobs.JOB_WORDS :].view(record_type(jobs.Job))
        assert (job["kind"] == jobs.SOLVE) == (launch.cores() > 1) and job["unfinished"] == 0
        return sim.joint_q.copy(), sim.joint_qd.copy()

    monkeypatch.setattr(launch, "cores", lambda: 1)
    right = end()
    monkeypatch.setattr(launch, "cores", lambda: 4)
    with ThreadPoolExecutor(3) as pool:
        np.testing.assert_equal(list(pool.map(end, range(3))), [right] * 3)


def test_many_simulations_take_no_more_threads_or_files_than_one(monkeypatch):
    monkeypatch.setattr(launch, "cores", lambda: 4)
    with wp.ScopedDevice("cpu"):
        model, sims, used = worlds(grid(4, 3, 1, 0.3), ground=True), [], []
    for _ in range(20):
        sims.append(steel.Simulation(model))
        sims[-1].step()
        used.append((sum(thread.name == "steel" for thread in threading.enumerate()), len(os.listdir("/dev/fd"))))
    assert 3 <= used[0][0] == used[-1][0] and used[-1][1] <= used[0][1]
