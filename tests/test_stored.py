"""Files that a release wrote must open in every later one. Those in `stored/` are never rewritten."""

from pathlib import Path

import numpy as np

import steel
from steel.bench import results, targets

STORED = Path(__file__).with_name("stored")


def test_a_replay_opens_with_its_poses_and_numbers():
    (run,) = steel.explore(STORED / "replay.json")._shown["runs"]
    poses, heights = (np.frombuffer(run[name]["data"], "<f4") for name in ("body_q", "metric height"))
    assert poses[2::7].tolist() == heights.tolist() == [1.0, 0.75, 0.25]


def test_benchmark_results_of_format_1_give_their_ratio():
    first = targets.targets(results.load(STORED / "bench-1.json"))[0]
    assert (first.work, first.worlds, first.measured) == ("GPU, chain", 1, f"{0.23741 / 0.043545:.2f}×")
