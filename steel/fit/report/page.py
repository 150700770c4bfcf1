"""A fit as HTML, for a notebook or a page. Every word that came from a file is escaped."""

from collections.abc import Sequence
from html import escape
from importlib.resources import files

import numpy as np
from matplotlib.ticker import MaxNLocator

from steel.check.report.page import styled, table_html
from steel.fit.report import text
from steel.fit.report.findings import Data, Evidence
from steel.fit.windows import Windows

_WINDOWS, _POINTS = 48, 2400  # at most, in a plot
_OPEN = 2  # joints whose plots are not folded away


def report_html(data: Data, evidence: Sequence[Evidence]) -> str:
    def box(kind: str, title: str, message: str) -> str:
        badge = f'<span class="steel-severity">{title}</span>'
        return f'<div class="steel-finding steel-{kind}"><p>{badge} {escape(message)}</p></div>'

    def table(header: list[str], rows: list[list[str]]) -> str:
        return table_html(header, [[escape(cell) for cell in row] for row in rows])

    style = files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    notes = "".join(f"<li>{escape(note)}</li>" for note in data["notes"])
    return styled(
        f'<style>{style}</style><div class="steel-fit">'
        f'<p class="steel-verdict steel-{"warning" if data["warnings"] else "sound"}">{escape(text.headline(data))}</p>'
        + "".join(box("warning", "warning", message) for message in data["warnings"])
        + table(text.VALUES_HEADER, text.value_rows(data))
        + "".join(box("note", "not determined", entry["message"]) for entry in data["undetermined"])
        + table(text.ERRORS_HEADER, text.error_rows(data))
        + f'<p class="steel-quiet">{escape(text.method(data))}</p>'
        + (f'<ul class="steel-quiet">{notes}</ul>' if notes else "")
        + "".join(_plots(own) for own in evidence)
        + "</div>"
    )


def _plots(evidence: Evidence) -> str:
    """For each log and joint the positions and the residuals, with the worst joints unfolded."""
    windows, parts = evidence.windows, []
    after = evidence.held_out if evidence.after is None else evidence.after
    for log in np.unique(windows.log):
        own = np.flatnonzero(windows.log == log)
        chosen = own[np.unique(np.linspace(0, len(own) - 1, _WINDOWS).round().astype(int))]
        samples = np.flatnonzero(np.isin(windows.owner, chosen))
        samples = samples[:: -(-len(samples) // _POINTS)]
        worst = np.argsort(-windows.rms(after, windows.log == log))[:_OPEN]
        for j, joint in enumerate(windows.plant.joints):
            if not windows.present[samples[0], j]:
                continue
            measured, before, fitted = (x[samples, j] for x in (windows.measured, evidence.before, after))
            curves = {"before": measured + before, "after": measured + fitted, "log": measured}
            title = f"{joint.name} in {windows.logs[log].name}" + " (test)" * (evidence.after is None)
            parts.append(
                f"<details{' open' * (j in worst)}><summary>{escape(title)}</summary>"
                + _plot(f"Position, {joint.unit}", curves, measured, windows, chosen, samples)
                + _plot(f"Simulated less measured, {joint.unit}", {"after": fitted}, fitted, windows, chosen, samples)
                + "</details>"
            )
    return "".join(parts)


def _plot(
    title: str,
    curves: dict[str, np.ndarray],
    fill: np.ndarray,
    windows: Windows,
    chosen: np.ndarray,
    samples: np.ndarray,
) -> str:
    """The `chosen` windows end to end, scaled to `fill`. The drawing stretches, and its labels, being HTML, do not."""
    margin = 0.15 * np.ptp(fill) or 1e-6
    low, high = fill.min() - margin, fill.max() + margin
    place = np.searchsorted(chosen, windows.owner[samples])
    x = 4000 * (place + windows.offset[samples] / windows.length) / len(chosen)
    moves = np.where(np.diff(place, prepend=-1) > 0, "M", "L")
    levels = [level for level in MaxNLocator(4).tick_values(low, high) if low <= level <= high]
    paths = [f'<path class="steel-rule" d="M0 {1000 * (high - level) / (high - low):.0f}H4000"/>' for level in levels]
    for name, values in curves.items():
        y = np.clip(1000 * (high - values) / (high - low), -2000, 3000)
        points = "".join(f"{move}{a:.0f} {b:.0f}" for move, a, b in zip(moves, x, y, strict=True))
        paths.append(f'<path class="steel-{name}" d="{points}"/>')
    ticks = [f'<i style="top:{(high - level) / (high - low):.1%}">{level + 0:.4g}</i>' for level in levels]
    for k in range(0, len(chosen), -(-len(chosen) // 5)):
        ticks.append(f'<u style="left:{k / len(chosen):.1%}">{windows.start[chosen[k]]:.4g} s</u>')
    words = {"before": "before the fit", "after": "after the fit", "log": "log"}
    legend = "".join(f'<span class="steel-{name}">{words[name]}</span>' for name in reversed(curves))
    frame = "steel-frame" + " steel-low" * (len(curves) == 1)
    about = f'role="img" aria-label="{title} against time" viewBox="0 0 4000 1000" preserveAspectRatio="none"'
    return (
        f'<div class="steel-key"><b>{title}</b>{legend}</div><div class="{frame}">'
        f"<svg {about}>{''.join(paths)}</svg>{''.join(ticks)}</div>"
    )
