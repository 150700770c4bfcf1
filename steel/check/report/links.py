"""Where a reader finds the chapter that explains a finding."""

import os
from pathlib import Path

from steel.publish.source import packaged_book


def chapter_file(chapter: str) -> Path:
    """Its page, if the installed book has been built, and otherwise its notebook."""
    page = packaged_book() / "_build" / "html" / "book" / f"{chapter}.html"
    return page if page.is_file() else packaged_book() / "book" / f"{chapter}.ipynb"


def chapter_url(chapter: str, *, saved: bool) -> str:
    """A report in a chapter links to its neighbour, in the published book as in JupyterLab."""
    if address := os.environ.get("STEEL_BOOK_URL"):
        return f"{address.rstrip('/')}/book/{chapter}.html"
    if not saved and Path("..", f"{chapter}.ipynb").is_file():
        return f"../{chapter}.{'html' if os.environ.get('STEEL_PUBLISHING') else 'ipynb'}"
    return chapter_file(chapter).as_uri()
