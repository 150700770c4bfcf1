"""The first page, getting started, and writing a chapter."""

import re

import numpy as np
import pytest

from tests.book.chapter import BOOK, CHAPTERS, PAGES, read


def test_only_one_of_the_first_pages_chains_gains_energy():
    c = read("index")
    run = c.welcome.run()
    assert run.curve("Energy gained", 0).max() > 100 and abs(run.curve("Energy gained", 1)).max() < 6
    c.says("tutorials of Skild AI's Steel solver (Apache-2.0)")


def test_the_rollout_and_the_loop_give_the_same_motion():
    c = read("start/getting_started")
    assert c.state.joint_q.numpy()[0] == pytest.approx(c.run.joint_q[-1, 0], abs=1e-5)
    settling = c.found.values
    assert min(settling[0], settling[-1]) > 2 * settling.min()


def test_the_example_chapter_agrees_with_its_theory():
    c = read("inside/writing_a_chapter")
    found = c.dropped.stability_map()
    np.testing.assert_allclose(
        found.values, 2 * 9.81 * found.axes["mass"] / found.axes["stiffness"][:, None], rtol=0.02
    )
    run = c.dropped.run()
    np.testing.assert_allclose(run.curve("Depth"), run.curve("Depth", theory=True), atol=3e-3)


def test_the_first_page_has_a_picture_of_each_chapter():
    cards = re.findall(r"^\| !\[.+\]\((.+)\) \| \[.+\]\((.+)\)<br>", read("index").prose, re.MULTILINE)
    assert [chapter.removesuffix(".ipynb") for _, chapter in cards] == CHAPTERS
    assert {BOOK / picture for picture, _ in cards} == set(BOOK.glob("pictures/*"))


def test_every_page_is_in_the_table_of_contents():
    pages = [path for pattern in ("*.ipynb", "*.md", "[!.]*/*.ipynb", "[!.]*/*.md") for path in BOOK.glob(pattern)]
    assert sorted(path.relative_to(BOOK.parent).with_suffix("").as_posix() for path in pages) == sorted(PAGES)
