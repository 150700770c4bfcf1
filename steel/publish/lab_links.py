"""The book's files with links that JupyterLab can follow.

Sphinx finds a page without its suffix, and spells a heading's anchor in its own way. JupyterLab does neither. A link
that sets an explorer's sliders needs a kernel there, so it leads to a cell in a notebook of examples.
"""

import contextlib
import hashlib
import html
import json
import posixpath
import re
from pathlib import Path
from typing import Any

from .lab_markdown import plain_markdown
from .source import PAGE_SUFFIXES

API_PAGE = "reference/api.md"
EXAMPLES = "examples.ipynb"

_LINK = re.compile(r'(?P<before>\]\(|href=")(?![a-z]+:)(?P<path>[^\s)"#]*)(?:#(?P<fragment>[^\s)"]*))?(?=[)"])')
_CODE = re.compile(r"(^```.*?^```$|`[^`\n]+`)", re.MULTILINE | re.DOTALL)
_INTRODUCTION = """# Examples

Each cell opens one of the book's explorers with its sliders set. Links such as **See it** lead here. Run the cell that
a link shows you with Shift+Enter: it needs no other."""


def lab_files(book: Path) -> dict[str, bytes]:
    """The content of a reader's copy of the files under `book`, by path. A notebook that needs no change has none."""
    files = {
        path.relative_to(book).as_posix(): path.read_bytes()
        for path in sorted(book.rglob("*"))
        if path.is_file() and not any(part.startswith((".", "__")) for part in path.relative_to(book).parts)
    }
    notebooks = {}
    for name in (name for name in files if name.endswith(".ipynb")):
        with contextlib.suppress(ValueError):  # a damaged one is copied as it is
            notebooks[name] = json.loads(files[name])
    texts = {name: "\n".join(map(_text, _prose_cells(notebook))) for name, notebook in notebooks.items()}
    for name in (name for name in files if name.endswith(".md")):
        texts[name] = plain_markdown(files[name].decode(), _relative(API_PAGE, name))

    links = _Links(texts)
    for name, text in texts.items():
        if name not in notebooks:
            files[name] = links.rewrite(text, name).encode()
        elif links.rewrite(text, name) != text:
            for cell in _prose_cells(notebooks[name]):
                cell["source"] = links.rewrite(_text(cell), name).splitlines(keepends=True)
            files[name] = _saved(notebooks[name])
    if links.examples:
        files[EXAMPLES] = _saved(_examples_notebook(links.examples))
    return files


class _Links:
    """`texts` is the Markdown of each page. `examples` gathers the page and settings of links that set sliders."""

    def __init__(self, texts: dict[str, str]) -> None:
        self._headings = {name: _headings(text) for name, text in texts.items()}
        self.examples: dict[str, tuple[str, str]] = {}

    def rewrite(self, text: str, page: str) -> str:
        parts = _CODE.split(text)
        parts[::2] = [_LINK.sub(lambda link: link["before"] + self._address(link, page), part) for part in parts[::2]]
        return "".join(parts)

    def _address(self, link: re.Match[str], page: str) -> str:
        path, fragment = link["path"], html.unescape(link["fragment"] or "")
        wanted = (
            posixpath.normpath(posixpath.join(posixpath.dirname(page), path.removesuffix(".html"))) if path else page
        )
        target = next((wanted + end for end in ("", *PAGE_SUFFIXES) if wanted + end in self._headings), None)
        if target is None:
            return link[0].removeprefix(link["before"])
        if "=" in fragment:
            cell = hashlib.sha256(f"{target}#{fragment}".encode()).hexdigest()[:12]  # the same in every edition
            self.examples[cell] = target, fragment
            return f"{_relative(EXAMPLES, page)}#cell-id={cell}"
        anchor = next((heading for heading in self._headings[target] if _slug(heading) == fragment), fragment)
        return (path and _relative(target, page)) + (anchor and f"#{anchor}")


def _headings(text: str) -> list[str]:
    """JupyterLab's anchor for each heading: its text, with hyphens for spaces."""
    found = re.findall(r"^#+ (.+)$", re.sub(r"(?ms)^```.*?^```$", "", text), re.MULTILINE)
    return [re.sub(r"[`*]", "", heading).strip().replace(" ", "-") for heading in found]


def _slug(heading: str) -> str:
    return re.sub(r"[^\w-]", "", heading.lower())


def _examples_notebook(examples: dict[str, tuple[str, str]]) -> dict[str, Any]:
    cells: list[dict[str, Any]] = [{"cell_type": "markdown", "id": "examples", "metadata": {}, "source": _INTRODUCTION}]
    for cell, (chapter, fragment) in examples.items():
        arguments = ", ".join(json.dumps(text) for text in (chapter, *(s for s in fragment.split("&") if "=" in s)))
        source = "# Run this cell (Shift+Enter) to see it.\nfrom steel.view.chapter import example\n\n"
        source += f"example({arguments})"
        cells.append(
            {"cell_type": "code", "execution_count": None, "id": cell, "metadata": {}, "outputs": [], "source": source}
        )
    kernel = {"display_name": "Python 3", "language": "python", "name": "python3"}
    return {"cells": cells, "metadata": {"kernelspec": kernel}, "nbformat": 4, "nbformat_minor": 5}


def _prose_cells(notebook: dict[str, Any]) -> list[dict[str, Any]]:
    return [cell for cell in notebook["cells"] if cell["cell_type"] == "markdown"]


def _text(cell: dict[str, Any]) -> str:
    return "".join(cell["source"])


def _saved(notebook: dict[str, Any]) -> bytes:
    return (json.dumps(notebook, indent=1, ensure_ascii=False) + "\n").encode()


def _relative(target: str, page: str) -> str:
    return posixpath.relpath(target, posixpath.dirname(page) or ".")
