"""A report for the terminal."""

import textwrap

from steel.check.report import summary
from steel.check.report.links import chapter_file
from steel.check.rules.findings import CHAPTERS

_WIDTH = 100


def report_text(report: summary.Data) -> str:
    blocks = [f"{summary.verdict(report)}\n{_wrapped(summary.conditions(report))}"]
    for number, finding in enumerate(report["findings"], start=1):
        lines = [_wrapped(f"{number}. {finding['severity'].upper()}: {summary.subject(finding)}")]
        lines.append(_wrapped(finding["message"], "   "))
        for index, fix in enumerate(finding["fixes"]):
            lines.append(_wrapped(fix["advice"], "   Or:  " if index else "   Fix: "))
            lines.append(_wrapped(summary.evidence(fix), " " * 8))
        lines.append(f"   Read: {CHAPTERS[finding['chapter']]} ({chapter_file(finding['chapter']).as_uri()})")
        blocks.append("\n".join(lines))
    blocks.append("\n".join(_wrapped(f"{label}: {value}.") for label, value in summary.limits(report)))
    blocks.append(f"{_table(summary.table(report))}\n\n{_wrapped(summary.LEGEND)}")
    if report["notes"]:
        blocks.append("\n".join(_wrapped(note, "- ") for note in report["notes"]))
    return "\n\n".join(blocks)


def _wrapped(text: str, lead: str = "") -> str:
    rest = " " * len(lead)
    return textwrap.fill(
        text, _WIDTH, initial_indent=lead, subsequent_indent=rest, break_long_words=False, break_on_hyphens=False
    )


def _table(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows)
