"""A build touches only the files that an earlier one wrote."""

import pytest

from steel.publish.site import MANIFEST, install


def tree(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("mine", ["_static/new.css", "_static", "part/new.html/notes.txt"])
def test_a_file_that_the_user_added_stops_the_build_before_any_change(tmp_path, mine):
    out = tmp_path / "out"
    install(tree(tmp_path / "first", {"a.html": "1"}), out)
    before = contents(tree(out, {mine: "mine"}))
    with pytest.raises(ValueError, match="Steel did not write"):
        install(tree(tmp_path / "second", {"a.html": "2", "_static/new.css": "2", "part/new.html": "2"}), out)
    assert contents(out) == before


def test_a_link_in_place_of_a_page_is_not_written_through(tmp_path):
    out = tree(tmp_path / "out", {MANIFEST: '["a.html"]'})
    (out / "a.html").symlink_to(tree(tmp_path, {"mine.html": "mine"}) / "mine.html")
    with pytest.raises(ValueError, match="a.html"):
        install(tree(tmp_path / "built", {"a.html": "2"}), out)
    assert (out / "a.html").read_text() == "mine"
