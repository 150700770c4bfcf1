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
        from steel.view.chapter import table

        if not self.rows:
            return f'<p class="steel-remark">{html.escape(self.note)}</p>'
        return str(table(self.rows, self.header, caption=self.note).data)
