import re

from tests.book.chapter import BOOK

ROOT = BOOK.parent
TOUR = (BOOK / "inside/code_tour.md").read_text("utf-8")


def test_every_file_that_the_tour_names_exists():
    files = re.findall(r"`([\w/]+\.(?:py|js|yml))`", TOUR)
    assert len(files) > 30
    assert [name for name in files if not (ROOT / name).exists() and not any(ROOT.glob(f"steel/*/{name}"))] == []


def test_the_diagram_and_the_readme_show_every_folder():
    folders = {path.parent.name for path in ROOT.glob("steel/*/__init__.py")}
    diagram = (BOOK / "inside/code_tour.svg").read_text("utf-8")
    assert folders <= set(re.findall(r'class="name"[^>]*>(\w+)<', diagram))
    assert folders <= set(re.findall(r"^\| `steel/(\w+)`", (ROOT / "README.md").read_text("utf-8"), re.M))
