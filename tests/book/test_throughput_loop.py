"""The training chapter's environment, on every device, from a file as a reader saves it."""

import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import warp as wp

from steel.experiment.chapters import cells
from tests.solver.support import device, edit  # noqa: F401

CHAPTER = Path(__file__).parents[2] / "book/training/throughput.ipynb"


def script():
    """The first cell's imports, and the cells of the environment. Warp reads a kernel's source from its file."""
    code = [(tags, text) for kind, tags, text in cells(CHAPTER) if kind == "code"]
    imports = re.findall(r"^import .*", code[0][1], re.MULTILINE)
    return "\n".join(imports + [text for tags, text in code if tags == ["show"]])


@pytest.fixture(scope="module")
def taken(tmp_path_factory):
    path = tmp_path_factory.mktemp("reader") / "environment.py"
    path.write_text(script(), "utf-8")
    return SimpleNamespace(**runpy.run_path(str(path), run_name="__main__"))


def arrays(env):
    names = "q qd mass mu observation last_observation reward terminated truncated age episode faults"
    return SimpleNamespace(**{name: getattr(env.worlds, name).numpy().copy() for name in names.split()})


def play(taken, env, steps):
    for _ in range(steps):
        wp.launch(taken.policy, env.count, [env.worlds])
        env.step()
    return arrays(env)


def test_the_loop_runs_as_shown(taken):
    assert taken.env.graph and taken.ended.min() >= 2 and not taken.faults.any()


def test_the_graph_gives_the_bits_of_the_launches_through_resets(taken):
    captured, eager = (play(taken, taken.Environment(16, graph=graph), 40) for graph in (True, False))
    assert captured.episode.max() > 1
    for name, values in vars(captured).items():
        np.testing.assert_array_equal(values, getattr(eager, name), name)


def test_only_a_world_that_is_done_starts_again_and_draws_again(taken):
    env, arrived, timed_out = taken.Environment(16, time_limit=25), 0, 0
    before = arrays(env)
    for _ in range(40):
        after = play(taken, env, 1)
        done = after.terminated | after.truncated
        for changed in (after.mass != before.mass, after.mu[:, 0] != before.mu[:, 0], after.age == 0):
            np.testing.assert_array_equal(changed, done)
        np.testing.assert_array_equal((after.observation != after.last_observation).any(axis=1), done)
        np.testing.assert_array_equal(after.reward == 10, after.terminated)
        assert not after.qd[done].any() and (before.age[after.truncated] == 24).all()
        np.testing.assert_allclose(env.state.body_q.numpy(), after.q, atol=1e-6)
        arrived, timed_out, before = arrived + after.terminated.sum(), timed_out + after.truncated.sum(), after
    assert arrived > 3 and timed_out > 3


def test_the_mass_and_friction_drawn_inside_the_graph_move_the_puck(taken):
    env = taken.Environment(16, time_limit=3)
    env.worlds.action.fill_(wp.vec2(0.6, 0.0))
    for _ in range(5):  # the last two steps are the second episode's
        env.step()
    now = arrays(env)
    assert (now.episode == 2).all() and np.ptp(now.mass) > 0.5 and np.ptp(now.mu[:, 0]) > 0.2
    np.testing.assert_allclose(now.qd[:, 0], (12 / now.mass - now.mu[:, 0] * 9.81) * 8 / 240, atol=2e-3)


def test_draws_depend_on_the_seed_and_the_world_and_not_on_the_batch(taken):
    few, many, other = (arrays(taken.Environment(n, seed, graph=False)) for n, seed in ((4, 0), (8, 0), (4, 1)))
    np.testing.assert_array_equal(few.observation, many.observation[:4])
    assert (few.mass == many.mass[:4]).all() and (few.mass != other.mass).all()


def test_a_world_that_diverges_or_drops_rows_is_counted_and_starts_again(taken):
    env, sound = taken.Environment(4), taken.Environment(4)
    edit(env.worlds.qd, 1, np.nan)
    edit(env.solver.constraint_overflow, 2, True)
    first = play(taken, env, 1)
    assert first.terminated.tolist() == [False, True, True, False] and (first.reward <= 0).all()
    assert np.isfinite(first.last_observation).all()
    later, expected = play(taken, env, 5), play(taken, sound, 6)
    assert later.faults.tolist() == [0, 1, 1, 0] and np.isfinite(later.q).all()
    np.testing.assert_array_equal(later.q[[0, 3]], expected.q[[0, 3]])
