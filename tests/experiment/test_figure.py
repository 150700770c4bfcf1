from xml.etree import ElementTree

import numpy as np
import pytest

import steel
from steel import signals as s
from tests.experiment.arms import INERTIA, sprung


def test_a_plot_is_drawn_beside_its_theory():
    axes = steel.figure(sprung(), values={"stiffness": 2.5}).axes[0]
    measured, theory = axes.lines[:2]
    assert (measured.get_linestyle(), theory.get_linestyle(), axes.get_ylabel()) == ("-", "--", "Angle (rad)")
    np.testing.assert_allclose(theory.get_ydata(), 0.5 * np.cos(5 * theory.get_xdata()), atol=1e-5)
    np.testing.assert_allclose(measured.get_ydata(), theory.get_ydata(), atol=6e-3)


def test_a_readout_is_drawn_against_a_slider():
    measured, theory = steel.figure(sprung(), "Period", over="stiffness", span=(4, 100), points=5).axes[0].lines[:2]
    assert len(measured.get_xdata()) == 5
    for line in (measured, theory):
        np.testing.assert_allclose(line.get_ydata(), 2 * np.pi * np.sqrt(INERTIA / line.get_xdata()), rtol=2e-3)


def test_a_logarithmic_plot_keeps_its_scale_and_range():
    experiment = sprung(plots=[steel.Plot("Energy", s.energy, log=True, range=(0.01, 10))])
    axes = steel.figure(experiment).axes[0]
    assert (axes.get_yscale(), axes.get_ylim()) == ("log", (0.01, 10)) and experiment.spec()["plots"][0]["log"]


def test_a_page_gets_a_described_picture_in_its_own_ink_with_text_as_text():
    title = '<script>"$x^$'
    svg = ElementTree.fromstring(
        steel.figure(sprung(plots=[steel.Plot(title, s.t)]))._repr_html_().replace("xlink:", "")
    )
    assert title in svg.get("aria-label") and title in svg.itertext()
    assert "currentColor" in ElementTree.tostring(svg, "unicode") and svg.find(".//script") is None


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"title": "Speed"}, "no plot 'Speed'"),
        ({"over": "mass"}, "no slider 'mass'"),
        ({"variants": [2]}, "no variant"),
    ],
)
def test_bad_input_is_named(keywords, words):
    with pytest.raises(ValueError, match=words):
        steel.figure(sprung(), **keywords)
