"""`steel.save_html`."""

import gzip

import pytest

import steel
from tests.publish import scenes
from tests.publish.browsing import assert_sliders_run
from tests.test_stored import STORED

MARKUP = "</script><!--<script><b id=bold>$title</b> é"


@pytest.mark.own_tab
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


def test_a_page_replaces_only_a_page_that_steel_saved(tmp_path):
    path = tmp_path / "page.html"
    path.write_text(mine := '<!doctype html>\n<html lang="en">\n<head>\n<title>About Steel</title>')
    with pytest.raises(ValueError, match="not a page that Steel saved"):
        steel.save_html(None, path)  # refused before anything is explored
    assert path.read_text() == mine
    path.write_bytes((STORED / "page-head.html").read_bytes())
    for title in ("First", "Second"):
        assert f"<h1>{title}" in steel.save_html(STORED / "replay.json", path, title=title).read_text("utf-8")
