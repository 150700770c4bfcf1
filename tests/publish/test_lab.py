"""The reader's copy of the notebooks."""

import pytest

from steel.publish.lab import MANIFEST, copy_book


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
