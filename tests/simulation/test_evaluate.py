"""Formulas give what NumPy and closed forms give, and a page gives the same."""

import itertools
import json
import math
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import steel
from steel import signals as s
from steel.simulation import evaluate as module
from steel.simulation.evaluate import evaluate, evaluate_batch
from steel.simulation.expression import FUNCTIONS, apply, formula

SCRIPT = (Path(steel.__file__).parent / "view/js/evaluate.js").read_text().replace("\nexport ", "\n")
AWKWARD = [0.0, 1.0, -1.0, 0.5, -2.5, 3.0, 7.25, 1e-30, 1e30, math.inf, -math.inf, math.nan]
T = np.linspace(0, 4, 801)

x, y = steel.Slider("x", 0.3, -1, 1), steel.Slider("y", 2, 0, 5)
mode, count = steel.Choice("mode", ["a", "b"]), steel.Choice("count", [1, 2, 3])
VALUES = {"x": 0.3, "y": 2.0, "mode": "b", "count": 2}


def run_of(*columns, t=T):
    return {"t": t[:, None], "joint_q": np.transpose(columns)}


def random_run(rng, frames=40, diverged=False):
    shapes = {"energy": (2,), "joint_q": (3,), "joint_qd": (3,), "joint_torque": (3,), "python_x": ()}
    shapes |= {"body_q": (2, 7), "body_qd": (2, 6), "contact_force": (2, 3)}
    run = {name: rng.normal(size=(frames, *shape)).astype(np.float32) for name, shape in shapes.items()}
    run["joint_q"][:, 2] *= 0.7 ** np.arange(frames)  # one that settles
    run["joint_q"][:, 1] = rng.integers(-1, 2, frames)  # and one that lands on a level exactly
    for array in run.values():
        array[frames // 2 :] = np.nan if diverged else array[frames // 2 :]
    t = np.repeat(np.arange(frames, dtype=np.float32)[:, None] / 30, 2, axis=1)
    return run | {"t": t, "diverged_at": np.array([np.nan, 0.6 if diverged else np.nan], np.float32)}


def assert_page_agrees(page, exprs, run):
    sent = {name: {"shape": a.shape, "data": [repr(float(v)) for v in a.flat]} for name, a in run.items()}
    found = page.evaluate(
        "(text) => {"
        + SCRIPT
        + """const [exprs, values, run] = JSON.parse(text);
        for (const a of Object.values(run)) a.data = Float32Array.from(a.data, (v) => +v.replace("inf", "Infinity"));
        return exprs.map((e) => evaluate(e, values, run)).map((v) => (typeof v === "number" ? v : [...v]));}""",
        json.dumps([[expr.json() for expr in exprs], VALUES, sent], allow_nan=False),
    )
    for expr, value in zip(exprs, found, strict=True):
        expected = evaluate(expr, VALUES, run)
        assert np.shape(value) == np.shape(expected), expr.json()
        np.testing.assert_allclose(value, expected, rtol=1e-9, atol=1e-12, err_msg=str(expr.json()))


def test_a_page_agrees_on_every_function_at_awkward_numbers(page):
    pairs = np.array(list(itertools.product(AWKWARD, repeat=2)), np.float32)
    a, b = s.q(0), s.q(1)
    exprs = [apply(name, *operands[: getattr(np, name).nin]) for name in FUNCTIONS for operands in ((a, b), (x, y))]
    exprs += [np.where(a, b, x), np.clip(a, -x, y), *(formula(number) for number in AWKWARD)]
    assert_page_agrees(page, exprs, run_of(*pairs.T, t=np.arange(len(pairs), dtype=np.float32)))


@pytest.mark.parametrize(("frames", "diverged"), [(40, False), (40, True), (2, False)])
def test_a_page_agrees_on_every_signal_and_reduction(page, frames, diverged):
    python = steel.simulation.expression.Expr("python", data=("python_x",))
    exprs = [s.t, s.energy, s.diverged, s.diverged_at, s.world_energy(1), s.qd(-1), s.torque(count), s.tilt(1), python]
    exprs += [s.position(1, "x", (x, 0, 1)), s.velocity(0, "y"), s.spin(-1, "z"), s.contact_force(1, "z")]
    exprs += [mode == "a", mode != "a", mode.pick({"a": x, "b": y}), count * 2]
    for signal in (s.q(0), s.q(1), s.q(2), s.where(s.q(0) > 0, s.q(0)), x, formula(math.nan)):
        exprs += [f(signal) for f in (s.first, s.last, s.max, s.min, s.mean, s.integral, s.period)]
        exprs += [s.max(signal, 0.2, 0.5), s.mean(signal, 9), apply("series", signal)]
        exprs += [s.at(signal, time) for time in (-1, 0.02, s.at(s.t, 9), 9, math.nan)]
        exprs += [f(signal, level) for f in (s.time_to, s.settling_time) for level in (0, x, 1, 99)]
    assert {node.op for expr in exprs for node in expr.nodes()} >= set(module.OVER_TIME)
    rng = np.random.default_rng(frames + diverged)
    for _ in range(3):
        assert_page_agrees(page, exprs, random_run(rng, frames, diverged))


def test_reductions_match_closed_forms():
    run = run_of(np.cos(5 * T), np.exp(-2 * T))
    wave, decay = s.q(0), s.q(1)
    for expr, expected in [
        (s.period(wave), 2 * np.pi / 5),
        (s.period(wave + 3, about=3), 2 * np.pi / 5),
        (s.period(decay), np.nan),
        (s.time_to(wave, 0.5), np.pi / 15),
        (s.time_to(-wave, 0), np.pi / 10),
        (s.time_to(wave, 2), np.nan),
        (s.settling_time(decay, 0.1), np.log(10) / 2),
        (s.settling_time(decay, 5), 0),
        (s.settling_time(wave, 0.1), np.nan),
        (s.at(decay, 0.7531), np.exp(-1.5062)),
        (s.max(decay, 1, 2), np.exp(-2)),
        (s.min(decay, 1, 2), np.exp(-4)),
        (s.mean(s.t, 1, 2), 1.5),
        (s.integral(wave), np.sin(5 * T) / 5),
    ]:
        np.testing.assert_allclose(evaluate(expr, {}, run), expected, atol=1e-4)


def test_a_point_on_a_body_and_its_tilt():
    turn, point = Rotation.random(5, np.random.default_rng(0)), (0.1, -0.2, 0.3)
    run = {"t": np.arange(5.0)[:, None], "body_q": np.c_[np.ones((5, 3)), turn.as_quat()][:, None]}
    found = [evaluate(s.position(0, axis, point), {}, run) for axis in "xyz"]
    np.testing.assert_allclose(np.transpose(found), 1 + turn.apply(point))
    np.testing.assert_allclose(evaluate(s.tilt(0), {}, run), np.arccos(turn.apply([0, 0, 1])[:, 2]))


def test_operators_keep_their_order_and_a_batch_equals_its_runs():
    def mixed(a, b):
        return (1 - a) / (2**b) - 3 / b + (-a) ** 2 % 0.07 + 5 % b + abs(a - b) * ((a < b) & ~(b >= 4)) + (a > 0)

    xs, ys = np.array([0.3, -0.9, 1.0]), np.array([2.0, 4.5, 0.25])
    np.testing.assert_allclose(evaluate_batch(mixed(x, y).json(), {"x": xs, "y": ys})[:, 0], mixed(xs, ys))


@pytest.mark.parametrize(
    ("write", "words"),
    [
        (lambda: x if x > 0 else y, "np.where"),
        (lambda: math.sin(x), "not those of math"),
        (lambda: np.mean(s.q(0)), "steel.signals"),
        (lambda: np.gcd(x, y), "np.gcd"),
        (lambda: x + "1", "not '1'"),
        (lambda: mode * 2, "pick"),
        (lambda: mode == "c", "one of"),
        (lambda: mode.pick({"a": 1}), "a case for each"),
        (lambda: s.position(0, "w"), "axis"),
        (lambda: evaluate(s.q(5), {}, run_of(T)), "entry 5 of joint_q"),
        (lambda: evaluate(s.q(0), {}), "only parameters"),
    ],
)
def test_a_formula_that_cannot_work_says_why(write, words):
    with pytest.raises((TypeError, ValueError), match=words):
        write()
