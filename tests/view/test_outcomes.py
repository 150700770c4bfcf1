"""The word that stands in place of a readout's number: in Python, in a page, in the terminal and on a map."""

import numpy as np
import pytest

import steel
from steel import signals as s
from tests.view.scenes import arm
from tests.view.test_scripts import run

STIFFNESS = steel.Slider("stiffness", 2, 0, 20_000)
DAMPING = steel.Slider("damping", 0, 0, 0.1)
STIFF_ONLY = s.where(STIFFNESS > 5, s.max(s.q(0)))
WORDS = {"slack": STIFFNESS == 0, "soft": [STIFFNESS < 3, None]}
ARMS = steel.Experiment(
    "arms",
    [steel.Variant("sprung", arm(), sets={"joint_stiffness": STIFFNESS}), steel.Variant("free", arm())],
    seconds=1,
    sets={"joint_damping": DAMPING},
    readouts=[
        steel.Readout("Widest", STIFF_ONLY, blank=WORDS),
        steel.Readout("Ends", s.diverged_at, blank="never"),
        steel.Readout("Stiffness", [STIFFNESS, None]),
    ],
    map=steel.Map(STIFFNESS, DAMPING, STIFF_ONLY, blank="soft"),
)


@pytest.mark.parametrize(
    ("stiffness", "words"),
    [
        (0, ["slack", "slack", "never", "never", None]),
        (2, ["soft", "–", "never", "never", None]),
        (6, [None, None, "never", "never", None]),
        (20_000, ["diverged", None, None, "never", None]),
    ],
)
def test_python_and_the_page_show_the_first_word_that_holds(stiffness, words):
    result = ARMS.run(stiffness=stiffness)
    assert [result.outcome(row["label"], row["variant"]) for row in ARMS.readouts] == words
    runs = [{name: {"shape": a.shape, "data": a.ravel().tolist()} for name, a in x.items()} for x in result.runs]
    outcomes = "measure(spec, values, runs).readouts.map((row) => row.outcome)"
    assert run("measure", outcomes, spec=ARMS.spec(), values=result.values, runs=runs) == words


@pytest.mark.parametrize(
    ("stiffnesses", "label"), [([2, 6], "soft"), ([6, 20_000], "diverged"), ([2, 20_000], "soft or diverged")]
)
def test_a_maps_legend_names_the_blank_cells_that_it_has(stiffnesses, label):
    assert steel.sweep(ARMS, stiffness=stiffnesses, damping=[0, 0.01], progress=False).spec()["blank"] == label


def test_a_swing_that_ends_on_its_target_has_not_settled():
    result, passing = ARMS.run(), np.cos(np.pi * s.t / 2)
    assert result.evaluate(s.settling_time(passing, 0.1)) == pytest.approx(0.936, abs=0.002)
    assert np.isnan(result.evaluate(s.settling_time(passing, 0.1, hold=0.1)))


def test_a_condition_is_one_number_and_a_variant_may_lack_a_readout():
    with pytest.raises(ValueError, match="one number"):
        steel.Readout("Widest", STIFF_ONLY, blank={"low": s.q(0) < 0}).describe(["arm"])
    with pytest.raises(ValueError, match="no readout 'Stiffness'"):
        ARMS.run().outcome("Stiffness", "free")
