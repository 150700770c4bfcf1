"""Readouts and sliders' marks against the motion itself, at seeded samples of every slider's range.

Where a word speaks of the future ("never", "still rising"), a longer run of the same scene is the judge.
"""

import functools
import re

import newton
import numpy as np
import pytest

import steel
from steel import signals as s
from steel.solver.options import FIELDS
from tests.book.chapter import WITH_SCENES, prose, read

CHAPTERS = ["start/getting_started", *WITH_SCENES]
SLOW = {"frequency": 1, "damping_ratio": 2}


def sampled(experiment, count, **fixed):
    """Runs with each parameter drawn from its whole range, ends included."""
    rng = np.random.default_rng(0)
    for _ in range(count):
        values = {}
        for name, p in experiment.parameters.items():
            choices = [p.low, *p.grid(12)] if isinstance(p, steel.Slider) else p.values
            values[name] = choices[rng.integers(len(choices))]
        yield experiment.run(values | fixed)


@functools.cache
def prolonged(experiment, times):
    e = experiment
    return steel.Experiment(
        e.name,
        e.variants,
        seconds=times * e.seconds,
        fps=e.fps,
        dt=e.dt,
        collide=e.collide,
        parameters=[*e.parameters.values()],
    )


def outcomes(runs, label):
    """The run, the variant's place, its arrays and the readout's word, wherever the readout stands."""
    for run in runs:
        for row in run.experiment.readout(label):
            yield run, row["variant"], run.runs[row["variant"]], run.outcome(label, row["variant"])


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_a_readout_has_a_number_or_a_word_and_no_number_is_read_off_an_explosion(chapter):
    for experiment in {x for x in vars(read(chapter)).values() if isinstance(x, steel.Experiment)}:
        for run in sampled(experiment, 6):
            for row in experiment.readouts:
                word, diverged = run.outcome(row["label"], row["variant"]), run.evaluate(s.diverged, row["variant"])
                if row["value"].outputs() - {"diverged_at"}:
                    assert word != "–" and (word == "diverged") == diverged, (row["label"], run.values)


@pytest.mark.parametrize(
    ("chapter", "name", "label", "within", "more", "words"),
    [
        ("start/getting_started", "swing", "Within 5° after", 5, [{"damping": 0}, {}], {"never", "not yet"}),
        ("joints/springs", "springs", "Within 1° after", 1, [], {"never", "not yet", "diverged"}),
        ("joints/armature", "light_link", "Within 1° after", 1, [], {"not yet", "diverged"}),
        ("joints/pd_gains", "pd_gains", "Within 1° after", 1, [], {"not yet"}),
        ("joints/drives", "drives", "Within 1° after", 1, [{"target_ke": 300}], {"never", "not yet"}),
        ("control/rate_and_delay", "sampled", "Within 1° after", 1, [SLOW], {"oscillates", "not yet"}),
    ],
)
def test_what_has_settled_stays_and_what_never_settles_does_not_later(chapter, name, label, within, more, words):
    experiment, seen = getattr(read(chapter), name), set()
    for run, i, _, word in outcomes([*sampled(experiment, 16), *map(experiment.run, more)], label):
        seen.add(word)
        later = np.degrees(abs(prolonged(experiment, 3).run(run.values).runs[i]["joint_q"][:, 0]))
        frames = len(later) // 3
        if word is None:
            assert later[frames:].max() < 1.5 * within, run.values
        elif word == "never":
            assert later[-frames:].max() > within, run.values
    assert seen == {None, *words}


def test_an_arm_that_is_only_slow_is_not_called_weak():
    c, seen = read("joints/drives"), set()
    slow = [{"enable_joint_velocity_limits": True, "velocity_limit": 0.3}, {"target_ke": 300, "target_kd": 300}]
    for run, i, arrays, word in outcomes([*sampled(c.drives, 16), *map(c.drives.run, slow)], "Overshoot"):
        seen.add(word)
        later = np.degrees(prolonged(c.drives, 3).run(run.values).runs[i]["joint_q"][-360:, 0])
        if word is None:
            assert np.degrees(arrays["joint_q"].max()) > -2
        else:
            assert word == ("still rising" if later.min() > -2 else "cannot lift"), run.values
        measured, theory = (run.readout("Starting acceleration", theory=t)[i] for t in (False, True))
        assert np.isnan(theory) or measured == pytest.approx(theory, rel=0.02, abs=0.01), run.values
    assert seen == {None, "cannot lift", "still rising"}


def test_an_overshoot_is_shown_only_after_its_peak():
    c, seen = read("joints/pd_gains"), set()
    for run, i, _, word in outcomes(sampled(c.pd_gains, 8, frequency=0.5), "Overshoot"):
        seen.add(word)
        later = prolonged(c.pd_gains, 3).run(run.values).evaluate(c.overshoot, i)
        assert word or run.readout("Overshoot")[i] == pytest.approx(later, abs=0.1), run.values
    assert seen == {None, "still turning"}


def test_a_loop_that_is_called_unstable_never_calms_down_and_one_with_a_margin_does():
    c, seen = read("control/rate_and_delay"), set()
    for run, i, _, word in outcomes(sampled(c.sampled, 16), "Delay margin"):
        seen.add(word)
        speed = abs(prolonged(c.sampled, 3).run(run.values).runs[i]["joint_qd"][:, 0])
        early, late = speed[:250].max(), speed[-500:].max()
        assert (late > early / 2) == (word == "unstable"), run.values
    assert seen == {None, "unstable"}


def test_play_is_a_number_only_for_an_arm_that_rests_on_both_sides():
    c, seen = read("control/motors"), set()
    for run, i, arrays, word in outcomes(sampled(c.backlash, 16), "Play"):
        seen.add(word)
        speed = max(abs(arrays["joint_qd"][frame : frame + 20, 0]).max() for frame in (155, 255))
        assert speed > 0.05 if word else speed < 0.2, run.values
        theory = run.readout("Play", theory=True)[i]
        assert np.isnan(theory) or run.readout("Play")[i] == pytest.approx(theory, rel=0.05), run.values
    assert seen == {None, "rattles"}


def test_a_joint_is_called_stuck_only_if_it_stands_still():
    seen = set()
    for run, _, arrays, word in outcomes(sampled(read("control/motors").hunting, 12), "Moves after 4 s by"):
        seen.add(word)
        assert (abs(arrays["joint_qd"][200:]).mean() < 3e-5) == (word == "stuck"), run.values
    assert seen == {None, "stuck"}


def test_a_pole_that_falls_stays_down_and_a_cart_hits_the_end_at_its_limit():
    experiment, seen = read("control/balancing").balancing, set()
    for run, i, arrays, word in outcomes(sampled(experiment, 16), "Furthest lean"):
        seen |= {word, end := run.outcome("Furthest travel", i)}
        travel, lean = abs(arrays["joint_q"]).T
        assert (lean[-1] > np.pi / 4) == (word == "falls") and (travel.max() > 0.599) == (end == "hits the end"), (
            run.values
        )
    assert seen == {None, "falls", "hits the end"}


def test_a_crate_slides_on_only_beyond_the_limit():
    c, seen = read("contact/slope"), set()
    more = [{"angle": 25, "push": 0.6}, {"angle": 27, "push": 0}]
    for run, i, _, word in outcomes([*sampled(c.slope, 16), *map(c.slope.run, more)], "Stopping distance"):
        seen.add(word)
        distance, speed = run.curve("Distance", i), run.curve("Speed", i)
        if distance.max() > 0.999:
            assert word == "hits the lip"
        elif abs(speed[-1]) < 1e-3:
            assert word is None
        else:
            assert word == ("still slowing" if speed[-1] < speed[-10] else "slides on"), run.values
        assert word != "slides on" or run.readout("tan θ ÷ μ")[i] >= 1
    assert seen == {None, "hits the lip", "still slowing", "slides on"}


def test_slip_is_not_called_creep():
    creep = read("contact/slope").creep
    words = [creep.run(load=load, iterations=32).outcome("Creep in 10 s") for load in (98, 100.2, 102)]
    assert words == [None, "slips", "hits the lip"]


def test_a_stack_that_sinks_upright_has_not_fallen():
    c, seen = read("contact/stacks"), set()
    sinking = c.stacks.run(mass=112, iterations=3, rate=160, accelerate_sweeps=True, budget=1)
    for _, _, arrays, word in outcomes([*sampled(c.stacks, 8), sinking], "Sag"):
        seen.add(word)
        poses = arrays["body_q"]
        in_line = abs(poses[:, :, :2]).max() < 0.05 and abs(poses[:, 4, 3:5]).max() < 0.1
        assert in_line or word != "sank in"
        assert word != "fell" or abs(poses[:, :, :2]).max() > 0.01
        assert word or poses[-1, 4, 2] > poses[0, 4, 2] - 0.05
    assert {None, "fell"} <= seen


@pytest.mark.parametrize(("name", "label"), [("gripper", "Slip"), ("twisting", "Widest twist")])
def test_a_part_is_dropped_when_the_jaws_have_closed_on_nothing(name, label):
    c, seen = read("robots/gripper"), set()
    experiment = getattr(c, name)
    for run, _, arrays, word in outcomes([*sampled(experiment, 12), experiment.run(grip=3)], label):
        seen.add(word)
        opening = arrays["joint_q"][-1, 1:3].sum()
        assert opening > 0.035 or word == "dropped", run.values
        assert word != "dropped" or arrays["body_q"][-1, c.part, 2] < arrays["body_q"][-1, 0, 2] - 0.075
    assert {None, "dropped"} <= seen


@pytest.mark.parametrize("name", ["legged", "many"])
def test_a_robot_stands_only_upright_and_on_its_feet(name):
    c, seen = read("robots/legged"), set()
    runs = list(sampled(getattr(c, name), 16))
    labels = ["Stands at"] if name == "legged" else [f"World {world} stands at" for world in range(c.count)]
    for world, label in enumerate(labels):
        for run, _, arrays, word in outcomes(runs, label):
            seen.add(word)
            torso, forces = (arrays[key][-1, c.bodies * world :][: c.bodies] for key in ("body_q", "contact_force"))
            height, up = torso[0, 2], 1 - 2 * (torso[0, 3] ** 2 + torso[0, 4] ** 2)
            if word is None:
                assert height > 0.15 and up > 0.97 and not forces[0].any() and forces[:, 2].sum() > 0, run.values
            assert (word == "fell") == (height < 0.15 or up < 0.7), run.values
    assert {None, "fell"} <= seen


@pytest.mark.parametrize(
    ("chapter", "name", "slider", "variants", "safe", "fixed"),
    [
        ("joints/springs", "springs", "stiffness", [1, 2, 3], -1, {"spring_mode": "explicit", "as_drive": False}),
        ("joints/springs", "springs", "damping", [2], -1, {"damping_mode": "explicit"}),
        ("joints/springs", "springs", "heavy_damping", [3], -1, {"damping_mode": "explicit"}),
        ("joints/armature", "light_link", "armature", [1], 1, {"explicit": True}),
    ],
)
def test_a_mark_divides_stable_from_diverged_wherever_the_other_sliders_are(
    chapter, name, slider, variants, safe, fixed
):
    experiment, checked = getattr(read(chapter), name), 0
    p = experiment.parameters[slider]
    for run in sampled(experiment, 40, **fixed):
        if p.floor < (mark := run.evaluate(p.limit)) < p.high:
            checked += 1
            for side, grows in ((safe, False), (-safe, True)):
                arrays = experiment.run(run.values | {slider: mark * (1 + 0.03 * side)}).runs
                speeds = np.nan_to_num([abs(arrays[i]["joint_qd"][:, 0]) for i in variants], nan=np.inf)
                growth = speeds[:, -90:].max(axis=1) / speeds[:, :90].max(axis=1).clip(max=1e9)
                assert (growth > 2).any() == grows, run.values
    assert checked > 8


def test_the_gaps_mark_and_the_bound_hold_for_a_gate_that_starts_outside():
    c, label = read("joints/limits"), "Overshoot, against its bound"
    for run in sampled(c.limits, 30):
        assert run.readout(label)[2] <= run.readout(label, theory=True)[2] + 1e-3, run.values
        assert c.limits.run(run.values, activation_gap=run.evaluate(c.gap.limit)).readout(label)[2] < 1e-3


def test_friction_that_is_off_has_no_mark():
    c = read("joints/friction")
    assert np.isnan(c.friction.run(enable_joint_friction=False).evaluate(c.heavy.limit))


def test_the_tables_of_key_parameters_give_the_real_defaults():
    builder, checked = newton.ModelBuilder(), 0
    defaults = vars(builder.default_joint_cfg) | vars(builder.ShapeConfig()) | {"gap": builder.rigid_gap}
    defaults |= {name: entry.default for name, entry in FIELDS.items()}
    for chapter in CHAPTERS:
        for name, stated in re.findall(r'^\| `(\w+)` \|[^|]*\| ([\d.e]+|`"?\w+"?`) \|', prose(chapter), re.MULTILINE):
            if (default := defaults.get(name)) is not None:
                checked += 1
                assert stated.strip('`"') == str(default) or float(stated) == default, (chapter, name)
    assert checked > 30
