"""The page that leads from each of the 79 topics to its section."""

import re

import pytest
from myst_parser.mdit_to_docutils.base import default_slugify

from steel.solver.options import ACCEPTED, NEWTON_DEFAULTS
from tests.book.chapter import BOOK, PAGES, prose

PAGE = (BOOK / "reference/topics.md").read_text("utf-8")
ROWS = re.findall(r"^\| (?:(\d\d) )?`(\w+)` ?([†‡]?) \| .+ \| (.+) \|$", PAGE, re.M)


def sections(cell):
    """The text under each heading that a cell links, as far as the next heading of its level."""
    for link in cell.split("<br>"):
        words, chapter, anchor = re.fullmatch(r"\[(.+)\]\(\.\./(.+)\.ipynb#(.+)\)", link).groups()
        assert f"book/{chapter}" in PAGES
        text = prose(chapter)
        (found,) = (x for x in re.finditer(r"^(#{2,3}) (.+)", text, re.M) if default_slugify(x[2]) == anchor)
        assert words == found[2] or text.startswith(f"# {words}\n")
        yield re.split(rf"^#{{2,{len(found[1])}}} ", text[found.end() :], flags=re.M)[0]


def test_there_are_79_topics():
    assert len({name for _, name, _, _ in ROWS}) == len(ROWS) == PAGE.count(".ipynb#") - PAGE.count("<br>") == 79
    assert [int(number) for number, *_ in ROWS[:64]] == list(range(1, 65))
    assert all(name.startswith("dr_") for _, name, _, _ in ROWS[64:])


@pytest.mark.parametrize(("mark", "cell"), [pytest.param(*row[2:], id=row[1]) for row in ROWS])
def test_a_topic_leads_to_a_section_that_has_text_and_names_its_option(mark, cell):
    texts = list(sections(cell))
    assert min(len(text.split()) for text in texts) >= 30
    if mark:
        assert set(re.findall(r"`(\w+)", " ".join(texts))) & {"†": ACCEPTED, "‡": NEWTON_DEFAULTS}[mark].keys()
