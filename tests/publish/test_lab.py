"""The reader's copy of the notebooks."""

import json
import os
import posixpath
import re

import pytest
from markdown_it import MarkdownIt

from steel.publish.lab import MANIFEST, copy_book
from steel.publish.lab_links import lab_files
from steel.publish.source import packaged_book


@pytest.fixture
def book(tmp_path):
    folder = tmp_path / "book"
    for name in ("index.ipynb", "part/one.ipynb", "part/arm.urdf", "part/.ipynb_checkpoints/one.ipynb"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("first")
    return folder


def contents(folder):
    return {p.relative_to(folder).as_posix(): p.read_text() for p in folder.rglob("*.*") if p.name != MANIFEST}


def test_edits_survive_and_the_rest_follows_the_book(book, tmp_path):
    mine = tmp_path / "my cöpy" / "nested"
    assert copy_book(book, mine) == []
    assert contents(mine) == dict.fromkeys(["index.ipynb", "part/one.ipynb", "part/arm.urdf"], "first")
    (mine / "part/one.ipynb").write_text("edited")
    (mine / "notes.ipynb").write_text("mine")
    for edition in ("second", "third"):
        for name in ("index.ipynb", "part/one.ipynb"):
            (book / name).write_text(edition)
        assert copy_book(book, mine) == ["part/one.ipynb"]
        expected = {"index.ipynb": edition, "part/one.ipynb": "edited", "part/arm.urdf": "first", "notes.ipynb": "mine"}
        assert contents(mine) == expected
    (mine / "part/one.ipynb").unlink()
    assert copy_book(book, mine) == []
    assert (mine / "part/one.ipynb").read_text() == "third"


@pytest.mark.parametrize("record", [None, "{broken", "[1]", "3"])
def test_without_a_readable_record_no_file_is_replaced(book, tmp_path, record):
    mine = tmp_path / "mine"
    mine.mkdir()
    (mine / "index.ipynb").write_text("something else")
    if record:
        (mine / MANIFEST).write_text(record)
    assert copy_book(book, mine) == ["index.ipynb"]
    assert (mine / "index.ipynb").read_text() == "something else"


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo, lambda path: path.symlink_to("gone")])
def test_what_is_not_a_file_stays_in_its_place(book, tmp_path, make):
    (mine := tmp_path / "mine").mkdir()
    make(mine / "index.ipynb")
    (mine / "part").write_text("a file of mine")
    assert copy_book(book, mine) == ["index.ipynb", "part/arm.urdf", "part/one.ipynb"]
    assert not (mine / "index.ipynb").is_file() and (mine / "part").read_text() == "a file of mine"


def test_every_link_of_the_copy_leads_to_a_file_and_a_place_in_it():
    files, pages, anchors = lab_files(packaged_book() / "book"), {}, {}
    for name in (name for name in files if name.endswith((".ipynb", ".md"))):
        is_notebook, content = name.endswith(".ipynb"), files[name].decode()
        cells = json.loads(content)["cells"] if is_notebook else [{"cell_type": "markdown", "source": content}]
        text = "\n\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown")
        pages[name] = MarkdownIt().enable("table").render(text)
        headings = [re.sub("<.*?>", "", heading) for heading in re.findall(r"<h\d>(.*)</h\d>", pages[name])]
        anchors[name] = {"", *(h.replace(" ", "-") for h in headings), *(f"cell-id={c.get('id')}" for c in cells)}
        assert not re.search(r"\{py:|language-\{|^<p>(:::|% )", pages[name], re.MULTILINE), f"MyST is left in {name}"
    links = [
        (name, href) for name, page in pages.items() for href in re.findall(r'(?:href|src)="(?!https:)(.*?)"', page)
    ]
    assert len(links) > 150
    for name, href in links:
        path, _, anchor = href.partition("#")
        target = posixpath.normpath(posixpath.join(posixpath.dirname(name), path)) if path else name
        assert target in files and anchor in anchors.get(target, [""]), f"{href} in {name}"
    assert "--record OUT.json" in pages["reference/command.md"] and "baumgarte" in pages["reference/options.md"]
    assert "steel.rollout(model" in pages["reference/api.md"]
