"""Small parts of a chapter's page: a table of results, and the note of what ran it."""

import platform
from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

import newton
import warp as wp
from IPython.display import HTML

import steel
from steel.view.assets import text

__all__ = ["colophon", "example", "table"]


def _holds_numbers(column: Sequence[str]) -> bool:
    """Numbers never wrap, so a column with phrases that only start with one does not count."""
    figures = [cell for cell in column if cell.lstrip("+-−±<>≤≥≈ ")[:1].isdigit()]
    return 2 * len(figures) >= len(column) - column.count("–") and all(len(cell) <= 24 for cell in column)


def table(rows: Iterable[Sequence[Any]], header: Sequence[str], *, caption: str = "") -> HTML:
    """Rows of text or numbers under a header. Columns of numbers align right, and a wide table scrolls."""
    cells = [[f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows]
    if ragged := [row for row in cells if len(row) != len(header)]:
        raise ValueError(f"The table has {len(header)} columns, and this row has {len(ragged[0])}: {ragged[0]}.")
    numeric = [_holds_numbers([row[i] for row in cells]) for i in range(len(header))]

    def line(row: Sequence[str], tag: str) -> str:
        kinds = ("steel-number" if number and i else "steel-words" for i, number in enumerate(numeric))
        return "".join(
            f'<{tag} data-label="{escape(str(label))}" class="{kind}">{escape(cell)}</{tag}>'
            for cell, kind, label in zip(row, kinds, header, strict=True)
        )

    body = "".join(f"<tr>{line(row, 'td')}</tr>" for row in cells)
    below = f"<p>{escape(caption)}</p>" if caption else ""
    grid = f"<table><thead><tr>{line(header, 'th')}</tr></thead><tbody>{body}</tbody></table>"
    wordy = len(header) > 2 and any(len(cell) > 24 for row in cells for cell in row)  # too wide for a phone's columns
    return _styled("steel-table steel-wordy" if wordy else "steel-table", f'<div tabindex="0">{grid}</div>{below}')


def colophon() -> HTML:
    """The versions and the device that ran the chapter and, on a published page, a link to its notebook."""
    device = wp.get_device()
    where = device.name if device.is_cuda else f"the CPU ({platform.machine()})"
    versions = (
        f"Steel {steel.__version__}, Newton {newton.__version__}, Warp {wp.__version__} "
        f"and Python {platform.python_version()}"
    )
    # The book's theme knows where a page's notebook is. Elsewhere the reader already has it, and the link stays hidden.
    link = f'<a hidden download>Download this notebook</a><script type="module">{text("js/notebook_link.js")}</script>'
    return _styled("steel-colophon", f"Run with {escape(versions)}, on {escape(where)}. {link}")


def example(notebook: str, *settings: str) -> Any:
    """The explorer of a chapter's experiment, with sliders set as in a link: ``"springs.stiffness=600"``.

    It runs the chapter's cells, except those tagged ``show``, and opens the first experiment that `settings` name.
    """
    from steel.experiment import chapters

    if not (experiments := chapters.experiments(notebook)):
        raise ValueError(f"{notebook} declares no experiment.")
    asked = chapters.read_settings(experiments, settings)
    first = next((i for i, values in enumerate(asked) if values), 0)
    return steel.explore(experiments[first], values=asked[first])


def _styled(kind: str, content: str) -> HTML:
    return HTML(
        f'<style>{text("chapter.css")}</style><div class="{kind} tex2jax_ignore mathjax_ignore">{content}</div>'
    )
