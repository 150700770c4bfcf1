"""A table that shows as HTML in a notebook, and as text elsewhere."""

import html
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, repr=False)
class Table:
    """Cells are plain text. A table without rows shows its note alone."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""

    def __repr__(self) -> str:
        lines = [self.header, *self.rows] if self.rows else []
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "\n".join(["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines] + [self.note]).strip()

    def _repr_html_(self) -> str:
        def row(tag: str, cells: Sequence[str]) -> str:
            styles = [
                f"text-align:left;{'white-space:nowrap' if len(cell) < 22 else 'min-width:11em'}" for cell in cells
            ]
            if tag == "th":
                styles = ["text-align:left"] * len(cells)
            pairs = zip(styles, cells, strict=True)
            return (
                "<tr>"
                + "".join(f'<{tag} style="{style}">{html.escape(cell)}</{tag}>' for style, cell in pairs)
                + "</tr>"
            )

        table = (
            '<div style="overflow-x:auto" tabindex="0"><table class="table" style="font-variant-numeric:tabular-nums">'
            f"<thead>{row('th', self.header)}</thead><tbody>{''.join(row('td', cells) for cells in self.rows)}</tbody>"
            "</table></div>"
        )
        return table * bool(self.rows) + f'<p style="font-size:0.85em">{html.escape(self.note)}</p>' * bool(self.note)
