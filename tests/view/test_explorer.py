"""The explorer's Python side."""

import newton
import numpy as np
import pytest
from ipywidgets.widgets.widget import _instances

import steel
from steel import signals as s
from steel.view.chapter import colophon, table
from steel.view.scenery import MAX_WORLDS, scenery
from tests.view.scenes import MARKUP, arm, every_shape, sprung


def sent(explorer, name, variant=0):
    array = explorer._shown["runs"][variant][name]
    return np.frombuffer(array["data"], "<f4").reshape(array["shape"])


def test_assigning_values_simulates_again():
    experiment = sprung()
    explorer = steel.explore(experiment, values={"damping": 0.05}, map=False)
    explorer.values = {"stiffness": 7}
    assert explorer.values == experiment.values({"damping": 0.05, "stiffness": 7})
    np.testing.assert_array_equal(sent(explorer, "body_q"), experiment.run(explorer.values).runs[0]["body_q"])
    with pytest.raises(ValueError, match="no parameter 'mass'"):
        explorer.values = {"mass": 1}
    assert explorer.values["stiffness"] == 7


@pytest.mark.parametrize("scene", [arm, arm(), arm().finalize()], ids=["function", "builder", "model"])
def test_a_bare_scene_gets_plots_and_a_slider(scene):
    explorer = steel.explore(scene, seconds=1, dt=1 / 300, integrator="stable")
    expected = steel.rollout(arm().finalize(), seconds=1, dt=1 / 300, integrator="stable")
    assert [plot["title"] for plot in explorer._spec["plots"]] == ["Joint angle", "Energy"]
    assert explorer.values == {"rate": 300}
    np.testing.assert_array_equal(sent(explorer, "joint_q"), expected.joint_q)


@pytest.mark.parametrize(
    ("subject", "keywords", "error", "words"),
    [
        (42, {}, TypeError, "ModelBuilder"),
        (arm, {"secnods": 1}, (TypeError, ValueError), "secnods"),
        (arm, {"dt": -1}, ValueError, "dt"),
        (sprung(), {"seconds": 1}, TypeError, "seconds"),
        ("absent.json", {}, FileNotFoundError, "absent.json"),
    ],
)
def test_bad_input_is_named(subject, keywords, error, words):
    with pytest.raises(error, match=words):
        steel.explore(subject, **keywords)


def test_closing_frees_every_widget():
    before = set(_instances)
    steel.explore(arm, seconds=0.1).close()
    assert set(_instances) == before


def test_a_scene_that_a_page_cannot_run_says_so():
    experiment = sprung(plots=[steel.Plot("Own", lambda run: run.joint_q[:, 0])], map=None)
    with pytest.warns(UserWarning, match="Python function"):
        explorer = steel.explore(experiment, static=True)
    assert "Python function" in explorer._obstacle and not explorer._bundle


def test_variants_share_scenes_and_meshes():
    variants = [steel.Variant(label, every_shape()) for label in "ab"]
    drawn = scenery(steel.Experiment("shapes", variants, collide=False))
    assert drawn["structures"] == [{"values": {}, "scenes": [0, 0]}]
    assert len(drawn["scenes"][0]["shapes"]) == every_shape().shape_count
    assert len(drawn["meshes"]) == 2  # the tetrahedron, twice used, and the terrain


def test_only_so_many_worlds_are_drawn():
    many = newton.ModelBuilder()
    many.replicate(arm(), MAX_WORLDS + 6)
    explorer = steel.explore(many, seconds=0.1, plots=[steel.Plot("Last", s.q(-1))])
    scene = explorer._scenery["scenes"][0]
    assert (len(scene["shapes"]), scene["drawn"], scene["worlds"]) == (MAX_WORLDS, MAX_WORLDS, MAX_WORLDS + 6)


def test_a_column_of_numbers_aligns_right_however_many_are_missing():
    assert 'class="steel-number">3</td>' in table([["a", 3], ["b", "–"], ["c", "–"]], ["", "n"]).data


def test_a_table_keeps_text_as_text():
    page = table([[MARKUP, 1 / 3]], [MARKUP, "Share"], caption=MARKUP).data
    assert "<img" not in page and page.count(">&lt;/script&gt;&lt;img") == 3 and ">0.3333<" in page
    with pytest.raises(ValueError, match="2 columns"):
        table([[1]], ["a", "b"])


def test_the_colophon_names_versions_and_device():
    assert f"Newton {newton.__version__}" in colophon().data and " on " in colophon().data
