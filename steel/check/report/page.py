"""A report as HTML, for a notebook or a page. Every word that came from the file is escaped."""

from html import escape
from importlib.resources import files

from steel.check.report import summary
from steel.check.report.links import chapter_url
from steel.check.rules.findings import CHAPTERS


def styled(body: str) -> str:
    style = files("steel.check.report").joinpath("report.css").read_text(encoding="utf-8")
    return f'<style>{style}</style><div class="steel-report tex2jax_ignore mathjax_ignore">{body}</div>'


def table_html(header: list[str], rows: list[list[str]]) -> str:
    """The cells are HTML."""
    head = "".join(f'<th scope="col">{escape(cell)}</th>' for cell in header)
    body = "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in rows)
    table = f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
    return f'<div class="steel-scroll" tabindex="0">{table}</div>'


def caption_html(text: str) -> str:
    return styled(f'<p class="steel-quiet">{escape(text)}</p>')


def report_html(report: summary.Data, *, saved: bool = False) -> str:
    """A `saved` page stands alone, and not among the chapters."""
    limits = "".join(f"<div><dt>{escape(a)}</dt><dd>{escape(b)}</dd></div>" for a, b in summary.limits(report))
    header, *cells = summary.table(report)
    rows = [[escape(cell) for cell in row] for row in cells]
    notes = "".join(f"<li>{escape(note)}</li>" for note in report["notes"])
    return styled(
        f'<p class="steel-verdict steel-{report["verdict"].replace(" ", "-")}">{escape(summary.verdict(report))}</p>'
        f'<p class="steel-quiet">{escape(summary.conditions(report))}</p><dl class="steel-limits">{limits}</dl>'
        f"{''.join(finding_html(finding, saved=saved) for finding in report['findings'])}"
        f"<details><summary>Every joint in numbers</summary>"
        f"{table_html(header, rows)}"
        f'<p class="steel-quiet">{escape(summary.LEGEND)}</p></details>'
        + (f'<ul class="steel-quiet">{notes}</ul>' if notes else "")
    )


def finding_html(finding: summary.Data, *, saved: bool = False) -> str:
    link = f'<a href="{escape(chapter_url(finding["chapter"], saved=saved))}">{CHAPTERS[finding["chapter"]]}</a>'
    fixes = "".join(
        f"<li><b>{'Or' if index else 'Fix'}:</b> {escape(fix['advice'])} "
        f'<span class="steel-quiet">{"✓" if fix["verified"] else "✗"} {escape(summary.evidence(fix))}</span></li>'
        for index, fix in enumerate(finding["fixes"])
    )
    return (
        f'<div class="steel-finding steel-{finding["severity"]}"><p><span class="steel-severity">{finding["severity"]}'
        f"</span> <b>{escape(summary.subject(finding))}</b></p><p>{escape(finding['message'])}</p><ul>{fixes}</ul>"
        f'<p class="steel-quiet">Explained in the chapter {link}.</p></div>'
    )
