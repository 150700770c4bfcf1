"""The solver in a page, run in node and held to Python's runs."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

import steel
from steel.experiment.bundle import bundle
from steel.experiment.live import LiveRun
from steel.publish.wasm import solver_script
from tests.publish import scenes
from tests.simulation.test_capacity import cramp, tray  # noqa: F401
from tests.simulation.test_large_worlds import grid, pile
from tests.simulation.test_sparse_rows import rope_on_boxes, small_pool  # noqa: F401
from tests.solver.convex import heap
from tests.solver.support import worlds


@pytest.fixture(scope="module")
def arms():
    return scenes.arms()


@pytest.fixture(scope="module")
def in_page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    (folder / "solver.js").write_text(solver_script(), encoding="utf-8")

    def run(experiment, code, cores=2):
        (folder / "bundle").write_bytes(bundle(experiment))
        command = ["node", Path(__file__).with_name("page.mjs"), folder / "solver.js", folder / "bundle", str(cores)]
        code = f"const session = steelSolver.open(bundle);\n{code}"
        done = subprocess.run(command, input=code, capture_output=True, text=True, timeout=120, check=False)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


def assert_same(runs, expected):
    for run, native in zip(runs, expected, strict=True):
        assert set(run) == set(native)
        for name, want in native.items():
            got = np.array(run[name]["data"], float).reshape(run[name]["shape"])
            assert got.shape == want.shape, name
            np.testing.assert_array_equal(got, want, err_msg=name)


def test_runs_equal_pythons_at_values_off_any_grid(in_page, arms):
    cases = [
        {},
        {"stiffness": 3.217, "mass": 1.234, "rate": 333.3, "sway": 0.777},
        {"links": 3, "stiffness": 0.41},
        {"links": 3, "integrator": "stable", "rate": 97.1},
        {},
    ]
    code = f"const all = []; for (const v of {json.dumps(cases)}) all.push(await session.run(v)); return all;"
    results = in_page(arms, code)
    for values, runs in zip(cases, results, strict=True):
        assert_same(runs, arms.run(values).runs)
    assert results[0] == results[-1], "a run left something behind"
    assert results[0] != results[1]


def test_contacts_several_worlds_and_overflow(in_page):
    boxes = scenes.boxes()
    native = boxes.run(mu=0.313).runs
    assert [run["overflow"].tolist() for run in native] == [[0, 0], [1, 1]]
    assert native[0]["contact_force"].max() > 1
    assert_same(in_page(boxes, "return session.run({mu: 0.313})"), native)


def test_hulls_and_round_solids_collide_as_in_python(in_page):
    hulls = scenes.hulls()
    native = hulls.run(width=1.37).runs
    assert native[0]["contact_force"].any(axis=(0, 2)).all()
    assert_same(in_page(hulls, "return session.run({width: 1.37})"), native)


def test_a_world_with_a_broad_phase_runs_as_in_python(in_page):
    heap = steel.Experiment("pile", worlds(pile(), ground=True), seconds=0.5)
    assert_same(in_page(heap, "return session.run({})"), heap.run().runs)


def test_a_page_makes_room_for_more_contacts_than_a_shape_usually_has(in_page):
    rollers = steel.Experiment("rollers", tray(12), seconds=0.3)
    native = rollers.run().runs
    assert not native[0]["overflow"].any()
    assert_same(in_page(rollers, "return session.run({})"), native)


@pytest.mark.parametrize("options", [{}, {"contact_warmstart": True, "enable_sleeping": True}])
def test_a_page_that_made_room_gives_the_bits_of_a_run_that_had_it(in_page, cramp, options):  # noqa: F811
    """Whole, and live, where it returns to a moment before it grew."""

    def heaps():
        model = worlds(pile(), grid(3, 3, 2, 0.1), pile(20, seed=1), ground=True)
        return steel.Experiment("heaps", model, seconds=0.7, sets=options)

    requests = [
        {"start": 0, "frames": 2, "fps": 30, "save": 0},
        {"start": 2 / 30, "frames": 20, "fps": 30},
        {"start": 2 / 30, "frames": 9, "fps": 30, "restore": 0},
    ]
    live = LiveRun(heaps())
    right = [heaps().run().runs] + [live.advance(**request) for request in requests]
    cramp()
    code = "const all = [await session.run({})], run = session.live({});"
    code += f"for (const r of {json.dumps(requests)}) all.push(await run.advance(r));"
    for runs, expected in zip(in_page(heaps(), f"{code} return all;"), right, strict=True):
        assert not expected[0]["overflow"].any()
        assert_same(runs, expected)


def test_a_page_makes_room_for_wide_rows_and_for_the_manifolds_of_hulls(in_page, cramp, small_pool):  # noqa: F811
    def scene():
        return steel.Experiment("rope", worlds(rope_on_boxes(), heap(), ground=True), seconds=0.5)

    right = scene().run().runs
    cramp()
    small_pool()
    assert not right[0]["overflow"].any()
    assert_same(in_page(scene(), "return session.run({})"), right)


def test_controllers_run_as_in_python(in_page):
    controlled, values = scenes.controlled(), {"rate": 83.1, "delay": 0.0217}
    assert_same(in_page(controlled, f"return session.run({json.dumps(values)})"), controlled.run(values).runs)
    for name in ("rate", "delay"):
        assert name in in_page(controlled, f"return session.run({{{name}: -1}}).catch((error) => error.message)")


def test_a_live_delay_line_grows_and_is_restored_as_in_python(in_page):
    controlled = scenes.controlled()
    requests = [
        {"start": 0, "frames": 9, "fps": 30, "save": 0},
        {"start": 0.3, "frames": 9, "fps": 30, "values": {"delay": 0.2}},
        {"start": 0.3, "frames": 9, "fps": 30, "values": {"delay": 0.05}, "restore": 0},
    ]
    code = "const run = session.live({}), all = [];"
    code += f"for (const r of {json.dumps(requests)}) all.push(await run.advance(r));"
    native = LiveRun(controlled)
    for request, runs in zip(requests, in_page(controlled, f"{code} return all;"), strict=True):
        assert_same(runs, native.advance(**request))


def test_worlds_that_are_shared_among_workers_give_the_same_bits(in_page):
    code = "const runs = await session.run({mu: 0.313}); return [runs, answers.length];"
    (alone, jobs_alone), (shared, jobs_shared) = (in_page(scenes.boxes(), code, cores) for cores in (1, 4))
    assert (jobs_alone, jobs_shared) == (2, 4)
    assert shared == alone


def test_divergence_is_a_result(in_page, arms):
    sprung, driven = in_page(arms, "return session.run({stiffness: 1e5})")
    assert sprung["diverged_at"]["data"] == arms.run(stiffness=1e5).runs[0]["diverged_at"].tolist()
    assert sprung["joint_q"]["data"][-1] is None
    assert driven["diverged_at"]["data"] == [None]


def test_the_newest_request_wins(in_page, arms):
    code = """
        await session.run({});
        const first = session.run({sway: 0.1});
        await new Promise(setImmediate);
        return Promise.all([first, ...[0.2, 0.3, 0.4, 0.5].map((sway) => session.run({sway}))]);
    """
    first, *replaced, last = in_page(arms, code)
    assert replaced == [None] * 3
    assert_same(first, arms.run(sway=0.1).runs)
    assert_same(last, arms.run(sway=0.5).runs)


def test_what_python_refuses_the_page_refuses_and_then_carries_on(in_page, arms):
    refused = [
        ({"stiffness": -1}, "joint_stiffness must be finite and not negative, not -1"),
        ({"rate": 0}, "dt must be a positive"),
        ({"rate": 1e9}, "more than the limit"),
        ({"mass": 0}, "singular"),
        ({"links": 2}, "no model for these choices"),
    ]
    code = f"""
        const messages = [];
        for (const v of {json.dumps([values for values, _ in refused])})
            messages.push(await session.run(v).then(() => "accepted", (error) => error.message));
        return [messages, await session.run({{}})];
    """
    messages, runs = in_page(arms, code)
    for (values, words), message in zip(refused, messages, strict=True):
        assert words in message
        if "links" not in values and values.get("rate") != 1e9:
            with pytest.raises(ValueError, match=r"must be|singular"):
                arms.run(values)
    assert_same(runs, arms.run().runs)


def test_memory_does_not_grow_and_a_closed_session_is_forgotten(in_page, arms):
    code = """
        await session.run({links: 3, rate: 960});
        const before = answers.at(-1);
        for (let i = 0; i < 250; i++) await session.run({links: i % 2 ? 1 : 3, rate: 60 + 3 * i});
        const after = answers.at(-1);
        session.close();
        await steelSolver.open(bundle).run({});
        return [before, after, answers.at(-1), await session.run({})];
    """
    before, after, reopened, closed = in_page(arms, code, cores=1)
    assert after["memory"] == before["memory"]
    assert (after["kept"], reopened["kept"], closed) == (4, 2, None)


def test_a_bundle_is_reproducible_and_names_an_obstacle(arms):
    assert bundle(arms) == bundle(scenes.arms())
    with pytest.raises(ValueError, match="Python function height"):
        bundle(scenes.measured_in_python())


@pytest.mark.parametrize("scene", ["arms", "boxes", "oddities", "equipped", "loaded_robots"])
def test_a_live_run_gives_pythons_bits_however_it_is_split_pulled_changed_and_restored(in_page, scene):
    experiment = getattr(scenes, scene)()
    pull = {
        "body": 0,
        "point": [0.01, 0, 0.02],
        "target": [0.3, 0.2, 1],
        "stiffness": 90,
        "damping": 3,
        "max_force": 40,
    }
    changed = {name: p.default * 1.1 for name, p in experiment.parameters.items() if isinstance(p, steel.Slider)}
    requests = [
        {"start": 0, "frames": 4},
        {"start": 4 / 30, "frames": 3, "save": 1},
        {"start": 7 / 30, "frames": 5, "pulls": [[pull]] * len(experiment.variants), "values": changed},
        {"start": 7 / 30, "frames": 5, "restore": 1, "values": experiment.values()},
    ]
    code = f"""
        const [live, all] = [session.live({{}}), []];
        for (const request of {json.dumps(requests)}) all.push(await live.advance({{ fps: 30, ...request }}));
        return all;
    """
    live, results = LiveRun(experiment), in_page(experiment, code)
    for request, runs in zip(requests, results, strict=True):
        assert_same(runs, live.advance(fps=30, **request))
    for run, whole in zip(results[-1], experiment.simulate().runs, strict=True):
        np.testing.assert_array_equal(np.float32(run["joint_q"]["data"]), whole["joint_q"][7:12].ravel())
