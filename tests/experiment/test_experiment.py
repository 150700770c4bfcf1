import json
import math

import numpy as np
import pytest

import steel
from steel import signals as s
from steel.experiment import chapters
from tests.experiment.arms import INERTIA, hinges, sprung


def test_a_run_equals_a_rollout_of_the_model_built_with_those_values():
    experiment, builder = sprung(), hinges()
    experiment.run(stiffness=900)  # which must leave nothing behind
    builder.joint_stiffness[0], builder.joint_q[0] = 37.5, 0.25
    expected = steel.rollout(builder.finalize(), seconds=2, fps=120)
    found = experiment.run(stiffness=37.5, release=0.25).trajectories[0]
    for name in ("t", "joint_q", "joint_qd", "body_q", "energy", "diverged_at"):
        np.testing.assert_array_equal(getattr(found, name), getattr(expected, name), strict=True)


def test_an_input_follows_time_at_any_step():
    rate = steel.Slider("rate", 240, 100, 1000)
    ramp = steel.Experiment("ramp", hinges(2), seconds=1, sets={"dt": 1 / rate, ("joint_f", 1): 0.3 * s.t})
    for hertz in (240, 900):
        speeds = ramp.run(rate=hertz).runs[0]["joint_qd"][-1]
        np.testing.assert_allclose(speeds, [0, 0.3 / INERTIA * (1 - 1 / hertz) / 2], rtol=1e-4)


def test_mass_scales_inertia_and_original_is_the_scenes_value():
    builder = hinges(2)
    builder.joint_qd[:] = [1.0, 2.0]
    sets = {("mass", 1): 4, "joint_qd": 3 * s.original, "joint_f": 1}
    speeds = steel.Experiment("heavy", builder, seconds=1, sets=sets).run().runs[0]["joint_qd"][-1]
    np.testing.assert_allclose(speeds, [3 + 1 / INERTIA, 6 + 1 / (4 * INERTIA)], rtol=1e-4)


def test_a_structural_choice_builds_each_model_once():
    count, built = steel.Choice("count", [1, 3]), []

    def scene(count=count):
        built.append(count)
        return hinges(count)

    experiment = steel.Experiment("many", [steel.Variant("a", scene), steel.Variant("b", scene)], seconds=0.1)
    assert [experiment.run(count=n).runs[1]["joint_q"].shape[1] for n in (3, 1, 3)] == [3, 1, 3]
    assert built == [3, 1] and experiment.spec()["parameters"][0]["structural"]


def test_a_variants_own_settings_win():
    variants = [steel.Variant("shared", hinges()), steel.Variant("own", hinges(), sets={"joint_q": 2})]
    experiment = steel.Experiment("two", variants, sets={"joint_q": 1}, readouts=[steel.Readout("q", s.last(s.q(0)))])
    assert experiment.run().readouts["q"].tolist() == [1, 2]


def test_divergence_is_a_result():
    result = sprung().run(stiffness=1e5)
    assert result.evaluate(s.diverged) == 1 and np.isnan(result.curve("Angle")[-1])


def test_a_python_measurement_runs_and_is_named_as_an_obstacle():
    def widest(trajectory):
        return np.ptp(trajectory.joint_q)

    experiment = sprung(readouts=[steel.Readout("Range", widest)])
    assert experiment.run().readout("Range")[0] == pytest.approx(1, abs=1e-3)
    assert "widest" in experiment.obstacle and sprung().obstacle is None


def test_the_spec_is_strict_json():
    spec = sprung(tries=[steel.Try("Stiff", stiffness=100)]).spec()
    assert json.loads(json.dumps(spec, allow_nan=False)) == spec
    assert spec["tries"] == [{"label": "Stiff", "values": {"stiffness": 100, "release": 0.5}}]


def running(**sets):
    return lambda: steel.Experiment("bad", hinges(), sets=sets).run()


@pytest.mark.parametrize(
    ("act", "words"),
    [
        (lambda: steel.Slider("a b", 1, 0, 2), "identifier"),
        (lambda: steel.Slider("a", 3, 0, 2), "low ≤ default ≤ high"),
        (lambda: steel.Slider("a", 1, -1, 2, log=True), "logarithmic"),
        (lambda: steel.Slider("a", 1, 0, math.inf), "a must be a finite"),
        (lambda: steel.Slider("a", 1, 0, 2, step=0), "positive step"),
        (lambda: steel.Choice("a", [1, 1]), "distinct"),
        (lambda: steel.Choice("a", [1, 2], default=3), "one of"),
        (lambda: steel.Experiment("a b", hinges()), "name"),
        (lambda: steel.Experiment("a", "robot.urdf"), "ModelBuilder"),
        (lambda: steel.Experiment("a", []), "one or more variants"),
        (lambda: steel.Experiment("a", lambda links: hinges()), "takes 'links'"),
        (lambda: steel.Experiment("a", lambda: None).run(), "returned None"),
        (lambda: sprung(dt=-1), "dt must be"),
        (lambda: sprung(seconds=math.nan), "seconds must be"),
        (lambda: sprung(seconds="2"), "seconds must be"),
        (lambda: sprung(options={"iteration": 3}).run(), "did you mean 'iterations'"),
        (lambda: sprung(parameters=[steel.Slider("release", 1, 0, 2)]), "Two different parameters"),
        (lambda: sprung(tries=[steel.Try("Far", release=5)]), "off its slider"),
        (lambda: sprung(plots=[steel.Plot("P", [s.t, s.t])]), "2 formulas for 1 variants"),
        (lambda: sprung(plots=[steel.Plot("P", s.t, range=(1, 0))]), "lower first"),
        (lambda: sprung(plots=[steel.Plot("P", s.t, range=(0, 1), log=True)]), "above zero"),
        (lambda: sprung(readouts=[steel.Readout("Angle", s.q(0))]), "one number"),
        (lambda: sprung(readouts=[steel.Readout("R", s.max(s.q(7)))]).run(), "entry 7 of joint_q"),
        (lambda: sprung().run(stifness=1), "no parameter 'stifness'"),
        (lambda: sprung().run(stiffness=math.nan), "stiffness must be a finite"),
        (lambda: sprung().run(stiffness=-1), "joint_stiffness must be"),
        (lambda: sprung().run().readout("Speed"), "no readout 'Speed'"),
        (lambda: sprung().run().curve("Angle", "other"), "no variant 'other'"),
        (running(joint_stifness=1), "did you mean 'joint_stiffness'"),
        (running(joint_stiffness=[1, 2]), "shape"),
        (running(joint_stiffness=s.t), "cannot change with time"),
        (running(joint_damping=-s.q(0)), "cannot depend on the run"),
        (running(joint_f=math.nan), "joint_f must be finite"),
        (running(mass=-1), "mass must be"),
        (running(dt=0), "dt must be"),
        (running(dt=1e-8, joint_f=s.t), "limit"),
        (running(drive_mode="row"), "drive_mode must be"),
    ],
)
def test_bad_input_is_named(act, words):
    with pytest.raises((TypeError, ValueError), match=words):
        act()


def test_a_model_may_be_the_scene():
    model = hinges().finalize()
    result = steel.Experiment("given", model, seconds=1, sets={"joint_qd": 2}).run()
    assert result.evaluate(s.last(s.q(0))) == pytest.approx(2, rel=1e-4) and model.joint_qd.numpy()[0] == 0


@pytest.mark.parametrize("text", ["", "[1]", '{"cells": [3]}'])
def test_a_damaged_notebook_is_named(tmp_path, text):
    (tmp_path / "broken.ipynb").write_text(text)
    with pytest.raises(ValueError, match="broken.ipynb is not a notebook"):
        chapters.load(tmp_path / "broken.ipynb")
