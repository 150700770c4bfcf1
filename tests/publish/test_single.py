"""`steel.save_html`."""

import gzip

import pytest

import steel
from tests.publish import scenes
from tests.publish.browsing import assert_sliders_run

MARKUP = "</script><!--<script><b id=bold>$title</b> é"


def test_one_file_runs_the_solver_and_keeps_text_as_text(tmp_path, page):
    path = steel.save_html(scenes.swing(MARKUP), tmp_path / "a #b.html", title=MARKUP, before="<p id=mine>Hello</p>")
    assert list(tmp_path.iterdir()) == [path]
    assert len(gzip.compress(path.read_bytes())) < 3.5e6
    requests = []
    page.on("request", lambda request: request.url.startswith(("blob:", "data:")) or requests.append(request.url))
    page.goto(path.as_uri())
    assert_sliders_run(page)
    assert page.title() == page.inner_text("h1") == MARKUP
    assert page.inner_text("#mine") == "Hello"
    assert page.locator("#bold").count() == 0
    assert requests == [path.as_uri()]
    assert page.problems == []


def test_an_experiment_that_needs_python_says_so_and_is_saved(tmp_path):
    with pytest.warns(UserWarning, match="Python function height"):
        path = steel.save_html(steel.explore(scenes.measured_in_python()), tmp_path / "replay.html")
    assert "Python function height" in path.read_text(encoding="utf-8")


@pytest.mark.parametrize(("name", "words"), [("no/a.html", "folder that exists"), ("robot.urdf", "ends in .html")])
def test_a_bad_path_is_refused(tmp_path, name, words):
    with pytest.raises(ValueError, match=words):
        steel.save_html(scenes.swing(), tmp_path / name)
    assert list(tmp_path.iterdir()) == []
