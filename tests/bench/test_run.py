"""The command, its processes and its soundness checks. Times are only required to exist."""

import argparse
import contextlib
import json

import numpy as np
import pytest
import warp as wp

import steel
from steel.bench import engines, results, runner, scenes
from steel.bench.cases import Case, select
from steel.bench.soundness import Inspector
from steel.bench.worker import Worker
from steel.commands import bench as command


def bench(*arguments):
    parser = argparse.ArgumentParser()
    command.add_arguments(parser)
    return command.main(parser.parse_args(list(map(str, arguments))))


def test_a_run_replaces_its_suite_and_keeps_the_others(tmp_path, suites, capsys):
    out = tmp_path / "résultats 1.json"
    results.save(out, suites)
    narrowed = ["--worlds", 2, "--variants", "plain", "rows", "--rounds", 2]
    assert bench("--suites", "cost", "--device", "cpu", *narrowed, "--out", out) == 0
    found = results.load(out)
    assert found["gpu"] == suites["gpu"] and found["cost"]["machine"]["versions"]["Warp"] == wp.__version__
    assert [record["variant"] for record in found["cost"]["cases"]] == ["plain", "rows"]
    for record in found["cost"]["cases"]:
        assert len(record["samples"]) == 2 and record["ms_per_step"] > 0 and not results.trouble(record)
    assert "2/2 chain x2 steel rows" in capsys.readouterr().out


def test_a_worker_outlives_a_failure_and_a_dead_one_is_an_answer():
    with contextlib.closing(Worker()) as worker:
        assert "KeyError" in worker.ask("prepare", Case("chain", 1, variant="none such"), "cpu", 300)["error"]
        assert "no prepare within" in worker.ask("prepare", Case("humanoid", 2000), "cpu", 0.01)["error"]
        assert worker.ask("prepare", Case("long-chain", 1), "cpu", 300)["steps"] == 80
        worker.kill()
        assert "process ended" in worker.ask("round", Case("long-chain", 1), "cpu", 300)["error"]


def test_rivals_take_turns_and_one_that_fails_drops_out(monkeypatch):
    calls = []

    class Scripted:
        def ask(self, action, case, device, limit):
            calls.append((action, case.engine))
            if case.engine == "mujoco-warp" and action == "round":
                return {"error": "broke"}
            return {"prepare": {"warm_ups": 1}, "round": {"ms": float(len(calls))}, "verdict": {"faults": []}}[action]

        def close(self):
            pass

    monkeypatch.setattr(runner, "Worker", Scripted)
    jobs = [runner.Job("gpu", "cpu", case) for case in select("gpu", True, scenes=["ant"], worlds=[4])]
    ours, theirs, broken = (r for _, r in runner.measure(jobs, processes=1, setup_limit=9, rounds=3, say=print))
    assert [engine for action, engine in calls[6:] if action == "round"] == ["steel", "newton"] * 3
    assert (ours["samples"], ours["ms_per_step"], theirs["ms_per_step"]) == ([7, 9, 11], 9, 10)
    assert results.trouble(broken) == "broke"


def test_merging_takes_whole_suites(tmp_path, suites):
    for name in ("gpu", "cpu"):
        results.save(tmp_path / name, {name: suites[name]})
    (tmp_path / "both").touch()
    assert bench("--merge", tmp_path / "gpu", tmp_path / "cpu", "--out", tmp_path / "both") == 0
    assert results.load(tmp_path / "both") == {name: suites[name] for name in ("gpu", "cpu")}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("notes", "not a results file"),
        ("[]", "not a results file"),
        (json.dumps({"format": 99}), "format 99"),
        ('{"format": 1, "suites": ["mine"]}', "damaged"),
    ],
)
def test_another_file_is_never_overwritten(tmp_path, capsys, content, words):
    (out := tmp_path / "mine.json").write_text(content)
    assert bench("--out", out) == 2
    assert words in capsys.readouterr().err and out.read_text() == content


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--device", "cuda:99"], "no device 'cuda:99'"),
        (["--device", "cpu", "--suites", "gpu"], "needs a CUDA device"),
        (["--suites", "links", "--scenes", "ant"], "no case matches"),
        (["--out", "no/such/folder.json"], "folder that exists"),
    ],
)
def test_bad_arguments(arguments, words, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert bench(*arguments) == 2
    assert words in capsys.readouterr().err and not list(tmp_path.iterdir())


@pytest.mark.parametrize("option", ["--worlds", "--rounds"])
def test_an_absurd_count_is_refused(option, capsys):
    with pytest.raises(SystemExit):
        bench(option, 2_000_000)
    assert "whole number from 1 to" in capsys.readouterr().err


def test_the_inspector_measures_overlap_and_sag_in_the_worst_world():
    inspector = Inspector("stack", 6, "cpu")
    poses = np.tile([0, 0, 0, 0, 0, 0, 1.0], (2, 8, 1))
    poses[:, :, 2] = 0.05 + 0.1 * np.arange(8)
    poses[1, 3:, 2] -= 0.002
    poses[1, 6:, 2] -= 0.001
    found = inspector.verdict(poses.reshape(-1, 7), False)
    assert found == {"penetration": pytest.approx(0.002, abs=1e-5), "sag": pytest.approx(0.003), "faults": []}
    poses[0, 7, 2] = 0.05
    assert inspector.verdict(poses.reshape(-1, 7), True)["faults"] == ["dropped rows or contacts", "the stack fell"]
    assert inspector.verdict(poses.reshape(-1, 7) * np.nan, False)["faults"] == ["not finite"]


def test_a_robot_that_has_not_landed_is_unsound():
    timed = engines.prepare(Case("ant", 2), wp.get_device())
    timed.state.body_q.assign(timed.state.body_q.numpy() + np.array([0, 0, 1, 0, 0, 0, 0], np.float32))
    assert "base at" in timed.verdict()["faults"][0]
    for _ in range(4):
        timed.round()
    assert timed.verdict()["faults"] == []


@pytest.mark.parametrize("case", [Case("chain", 2, mode="rollout"), Case("chain", 9, mode="map")], ids=str)
def test_whole_calls_are_timed_and_sound(case, monkeypatch):
    monkeypatch.setattr(engines, "MAP_SIDE", 3)
    timed = engines.prepare(case, wp.get_device())
    assert timed.round() > 0 and timed.verdict()["faults"] == []


def test_mujoco_is_timed_on_the_same_chain():
    timed = engines.prepare(Case("passive-chain", 1, "mujoco", mode="rollout"), wp.get_device("cpu"))
    timed.steps = 480
    timed.round()
    ours = steel.rollout(scenes.model("passive-chain", 1, 6, False, "cpu"), seconds=2, collide=False)
    np.testing.assert_allclose(timed.data.qpos, ours.joint_q[-1], atol=1e-4)
    assert timed.verdict()["faults"] == []


@pytest.mark.parametrize(
    ("scene", "links", "fault"), [("columns", 4, "box"), ("pile", 4, "ground"), ("hand", 13, "cube")]
)
def test_a_large_scene_that_has_fallen_through_the_ground_is_not_sound(scene, links, fault):
    inspector = Inspector(scene, links, "cpu")
    assert inspector.verdict(inspector.start, False)["faults"] == []
    assert fault in inspector.verdict(inspector.start - np.eye(7)[2], False)["faults"][0]
