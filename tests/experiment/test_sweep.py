import json
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import steel
from steel import signals as s
from tests.experiment.arms import INERTIA, hinges, sprung

GRID = {"stiffness": [4, 10, 50, 5e4], "release": [0.2, 0.9, 0.5]}


@pytest.fixture(scope="module")
def arm():
    return sprung()


def quiet(*arguments, **keywords):
    return steel.sweep(*arguments, progress=False, **keywords)


def test_each_cell_equals_its_run_alone(arm):
    found = quiet(arm, GRID, value={"Period": "Period", "end": s.last(s.q(0))})
    for i, j in np.ndindex(3, 3):
        alone = arm.run(stiffness=GRID["stiffness"][i], release=GRID["release"][j])
        assert found["Period"][i, j] == alone.readout("Period")[0]
        assert found["end"][i, j] == alone.curve("Angle")[-1]
    assert found.diverged[:, 0].tolist() == [False, False, False, True] and np.isnan(found["Period"][3]).all()
    assert found.sel(stiffness=11, release=0.5) == pytest.approx(2 * np.pi * np.sqrt(INERTIA / 10), rel=1e-3)
    assert found.units == {"Period": "s", "end": ""}


def test_chunks_and_threads_change_nothing(arm):
    whole = quiet(arm)
    assert whole.values.shape == (9, 4)
    np.testing.assert_array_equal(quiet(arm, memory=1), whole)
    with ThreadPoolExecutor(2) as pool:
        np.testing.assert_array_equal(quiet(arm, memory=1, executor=pool), whole)


def test_a_dask_cluster_gives_the_same_cells(arm):
    distributed = pytest.importorskip("distributed")
    value = {"Period": "Period", "python": lambda trajectory: trajectory.joint_q[-1, 0]}
    here = quiet(arm, stiffness=12, release=4, value=value)
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        there = quiet(arm, stiffness=12, release=4, value=value, executor=client.get_executor())
    np.testing.assert_equal(there.data, here.data)
    np.testing.assert_array_equal(there.diverged_at, here.diverged_at)


def test_memory_stays_within_its_bound(arm):
    quiet(arm)
    tracemalloc.start()
    quiet(arm, stiffness=60, release=60, memory=2**20)  # in one piece, the angles alone would take 3.5 MB
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * 2**20


def test_progress_counts_the_runs(arm, capsys):
    steel.sweep(arm)
    assert "36/36" in capsys.readouterr().err


def test_a_scene_sweeps_over_structure_options_and_inputs():
    count, mode = steel.Choice("count", [1, 2]), steel.Choice("mode", ["explicit", "implicit"])
    push = steel.Slider("push", 1, 0, 3)
    found = quiet(
        lambda count=count: hinges(count),
        {count: [1, 2], mode: ["explicit", "implicit"], push: [1, 2]},
        seconds=1,
        sets={"joint_damping": 60, "damping_mode": mode, "joint_f": push * np.minimum(2 * s.t, 1)},
        value=s.last(s.energy),
    )
    assert np.isnan(found.sel(mode="explicit")).all()
    expected = np.outer([1, 2], INERTIA / 2 * (np.array([1, 2]) / 60) ** 2)
    np.testing.assert_allclose(found.sel(mode="implicit"), expected, rtol=1e-4)


def test_the_map_as_json_and_as_a_figure(arm):
    found = arm.stability_map()
    spec = json.loads(json.dumps(found.spec(), allow_nan=False))
    assert np.shape(spec["z"]) == (4, 9) and spec["z"][0][-1] is None
    np.testing.assert_allclose(np.concatenate(spec["boundary"])[:, 0], 23_040, rtol=1e-3)
    axes = found.plot().axes[0]
    assert (axes.get_xscale(), axes.get_xlabel()) == ("log", "Stiffness (N·m/rad)")
    np.testing.assert_array_equal(axes.collections[-1].get_array().filled(np.nan), found.values.T)
    line = quiet(arm, release=[0.9, 0.2], value="Top").plot().axes[0].lines[0]
    np.testing.assert_allclose(line.get_xydata(), [[0.2, 0.2], [0.9, 0.9]], rtol=1e-3)


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"stifness": [1]}, "no parameter 'stifness'"),
        ({"stiffness": []}, "one or more values"),
        ({"stiffness": 2.5}, "one or more values"),
        ({"stiffness": [1, np.nan]}, "finite"),
        ({"stiffness": [-1]}, "joint_stiffness must be"),
        ({"stiffness": 10**6, "release": 10**6}, "at most"),
        ({"stiffness": np.int64(10**6), "release": np.int64(10**6)}, "at most"),
        ({"stiffness": range(10**10)}, "at most"),
        ({"stiffness": range(10**30, 0, -3)}, "at most"),
        ({"stiffness": np.broadcast_to(1.0, 10**11)}, "at most"),
        ({"stiffness": 10**11, "release": 0}, "one or more values"),
        ({"stiffness": 10**11, "release": -1}, "one or more values"),
        ({"stiffness": [range(10**11)]}, "finite number"),
        ({"value": s.q(0), "stiffness": 2}, "one number a run"),
        ({"value": "Speed", "stiffness": 2}, "no readout 'Speed'"),
        ({"variant": 3}, "no variant 3"),
        ({"fixed": {"mass": 1}}, "no parameter 'mass'"),
        ({"device": "cuda:99"}, "cuda:99"),
        ({"memory": float("nan")}, "memory must be"),
    ],
)
def test_bad_input_is_named(arm, keywords, words):
    with pytest.raises(ValueError, match=words):
        quiet(arm, **keywords)


def test_an_error_in_a_task_reaches_the_caller(arm):
    with ThreadPoolExecutor(1) as pool, pytest.raises(ValueError, match="joint_stiffness must be"):
        quiet(arm, stiffness=[1, -1], executor=pool)


@pytest.mark.parametrize(("axes", "count", "words"), [(30, 2, "cells"), (70, 1, "32 axes")])
def test_too_many_axes_are_refused(axes, count, words):
    with pytest.raises(ValueError, match=words):
        steel.sweep(hinges(), {steel.Slider(f"p{i}", 1, 0, 2): count for i in range(axes)})


@pytest.mark.parametrize("cells", [(10**5, 10**5), (10**11, 1), (10**11, 0), (24,), (2.5, 4)])
def test_a_map_of_impossible_cells_is_refused_as_it_is_declared(cells):
    with pytest.raises(ValueError, match="cells"):
        steel.Map(steel.Slider("a", 1, 0, 2), steel.Slider("b", 1, 0, 2), s.diverged, cells=cells)
