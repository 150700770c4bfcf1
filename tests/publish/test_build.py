"""A reader's own notebook and book, published with `steel build`."""

import json
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbformat import v4

from steel.publish.build import build
from tests.publish.browsing import assert_sliders_run

ROOT = Path(__file__).parents[2]
NOTEBOOK = [
    v4.new_markdown_cell("# My arm\n\nIt obeys $h \\omega < 2$."),
    v4.new_code_cell(f"import sys; sys.path.append({str(ROOT)!r})\nimport steel\nfrom tests.publish import scenes"),
    v4.new_code_cell("steel.explore(scenes.swing())"),
    v4.new_code_cell("steel.explore(scenes.measured_in_python())"),
]


def steel_build(*arguments, cwd):
    command = [sys.executable, "-m", "steel", "build", *arguments]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)


def test_one_notebook_becomes_a_page_that_runs_the_solver(tmp_path, page):
    nbformat.write(v4.new_notebook(cells=NOTEBOOK), tmp_path / "my ärm.ipynb")
    (tmp_path / "unrelated.md").write_text("[broken](nowhere.md)")
    done = steel_build("my ärm.ipynb", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "[1/1] my ärm" in done.stderr
    assert "Python function height" in done.stderr

    page.goto(done.stdout.split()[-1])
    page.wait_for_selector("mjx-container svg")
    assert_sliders_run(page)
    replay = page.locator(".steel-explorer").nth(1)
    replay.scroll_into_view_if_needed()
    assert replay.get_attribute("data-solver") == "none"
    assert "Python function height" in replay.inner_text()
    assert page.problems == []
    download = tmp_path / "_build/html/_sources/my ärm.ipynb"
    assert download.read_bytes() == (tmp_path / "my ärm.ipynb").read_bytes()


def test_a_book_rebuilds_in_place_and_a_warning_leaves_the_last_build(tmp_path):
    out = tmp_path / "site"
    (tmp_path / "_config.yml").write_text("title: Robots at home")
    (tmp_path / "_toc.yml").write_text("{format: jb-book, root: intro, chapters: [{file: old}]}")
    (tmp_path / "intro.md").write_text("# Welcome")
    (tmp_path / "old.md").write_text("# Old")
    assert steel_build("--out", "site", cwd=tmp_path).returncode == 0
    assert "Robots at home" in (out / "old.html").read_text()
    (out / "CNAME").write_text("mine")
    first = (out / "intro.html").read_bytes()

    (tmp_path / "old.md").unlink()
    (tmp_path / "_toc.yml").write_text("{format: jb-book, root: intro}")
    (tmp_path / "intro.md").write_text("# Welcome\n\n[gone](old.md)")
    failed = steel_build("--out", "site", cwd=tmp_path)
    assert failed.returncode == 1
    assert "old.md" in failed.stderr
    assert "Traceback" not in failed.stderr
    assert (out / "intro.html").read_bytes() == first

    assert steel_build("--out", "site", "--keep-going", cwd=tmp_path).returncode == 1
    assert "gone" in (out / "intro.html").read_text()
    assert not (out / "old.html").exists()
    assert (out / "CNAME").read_text() == "mine"


def test_a_failing_cell_fails_the_build(tmp_path):
    cells = [v4.new_markdown_cell("# Wrong"), v4.new_code_cell("1 / 0")]
    nbformat.write(v4.new_notebook(cells=cells), tmp_path / "wrong.ipynb")
    done = steel_build("wrong.ipynb", cwd=tmp_path)
    assert done.returncode == 1
    assert "ZeroDivisionError" in done.stderr
    assert not (tmp_path / "_build").exists()


TOC = json.dumps({"format": "jb-book", "root": "a"})


@pytest.mark.parametrize(
    ("files", "source", "only", "words"),
    [
        ({}, "missing", [], "there is no"),
        ({}, ".", [], "has no _toc.yml"),
        ({"a.py": ""}, "a.py", [], "neither a notebook"),
        ({"a.md": ""}, "a.md", ["a"], "--only"),
        ({"_toc.yml": "root: ["}, ".", [], r"cannot read .*_toc\.yml"),
        ({"_toc.yml": "format: jb-book"}, ".", [], r"cannot read .*_toc\.yml"),
        ({"_toc.yml": TOC, "a.md": "", "_config.yml": "- a list"}, ".", [], r"cannot read .*_config\.yml"),
        ({"_toc.yml": TOC, "a.md": ""}, ".", ["b"], "no page 'b'; the book has a"),
        ({"a.md": "", "out/thesis.txt": "years of work"}, "a.md", [], "not an earlier build"),
        ({"a.md": "", "out/.buildinfo": "Sphinx", "out/index.html": "mine"}, "a.md", [], "not an earlier build"),
        ({"a.md": "", "out/.steel-files": "[]", "out/a.html": "mine"}, "a.md", [], "a.html, which Steel did not"),
        ({"a.md": "", "out/.steel-files": '["a.ht'}, "a.md", [], "damaged"),
        ({"a.md": "", "out": "a file"}, "a.md", [], "not a folder"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(tmp_path, files, source, only, words):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    with pytest.raises((ValueError, OSError), match=words):
        build(tmp_path / source, tmp_path / "out", only)
    assert {p.relative_to(tmp_path).as_posix(): p.read_text() for p in tmp_path.rglob("*") if p.is_file()} == files
