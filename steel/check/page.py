"""A report as HTML, for a notebook or a page. Every word that came from the file is escaped."""

from html import escape
from importlib.resources import files

from steel.check import summary
from steel.check.findings import CHAPTERS


def report_html(report: summary.Data) -> str:
    style = files("steel.check").joinpath("report.css").read_text(encoding="utf-8")
    limits = "".join(f"<div><dt>{escape(a)}</dt><dd>{escape(b)}</dd></div>" for a, b in summary.limits(report))
    head = "".join(f'<th scope="col">{escape(cell)}</th>' for cell in summary.HEADER)
    rows = "".join(f"<tr>{''.join(f'<td>{escape(cell)}</td>' for cell in row)}</tr>" for row in summary.table(report))
    notes = "".join(f"<li>{escape(note)}</li>" for note in report["notes"])
    return (
        f'<style>{style}</style><div class="steel-report tex2jax_ignore mathjax_ignore">'
        f'<p class="steel-verdict steel-{report["verdict"]}">{escape(summary.verdict(report))}</p>'
        f'<p class="steel-quiet">{escape(summary.conditions(report))}</p><dl class="steel-limits">{limits}</dl>'
        f"{''.join(map(_finding, report['findings']))}"
        f"<details><summary>Every joint in numbers</summary>"
        f'<div class="steel-scroll" tabindex="0"><table><thead><tr>{head}</tr></thead><tbody>{rows}</tbody></table></div>'
        f'<p class="steel-quiet">{escape(summary.LEGEND)}</p></details>'
        + (f'<ul class="steel-quiet">{notes}</ul>' if notes else "")
        + "</div>"
    )


def _finding(finding: summary.Data) -> str:
    fixes = "".join(
        f"<li><b>{'Or' if index else 'Fix'}:</b> {escape(fix['advice'])} "
        f'<span class="steel-quiet">{"✓" if fix["verified"] else "✗"} {escape(summary.evidence(fix))}</span></li>'
        for index, fix in enumerate(finding["fixes"])
    )
    return (
        f'<div class="steel-finding steel-{finding["severity"]}"><p><span class="steel-severity">{finding["severity"]}'
        f"</span> <b>{escape(summary.subject(finding))}</b></p><p>{escape(finding['message'])}</p><ul>{fixes}</ul>"
        f'<p class="steel-quiet">Explained in the chapter “{CHAPTERS[finding["chapter"]]}”.</p></div>'
    )
