"""A matplotlib figure that a notebook shows in the page's own text colour, light or dark, with alt text."""

import contextlib
import html
import io
import re
from collections.abc import Iterator
from typing import Any

import matplotlib
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

PALETTE = ("#3b82f6", "#f97316", "#10b981", "#d946ef", "#eab308", "#06b6d4", "#ef4444", "#8b5cf6")
INK = "#1f2329"  # stands for the page's text colour

_STYLE: dict[Any, Any] = {
    **dict.fromkeys(("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"), INK),
    "axes.facecolor": "none",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "font.size": 9.5,
    "grid.color": "#888888",
    "grid.alpha": 0.25,
    "hatch.color": "#888888",
    "legend.frameon": False,
    "svg.fonttype": "none",
    "text.parse_math": False,
}


class Chart(Figure):
    """An ordinary figure, with a description in `alt`."""

    alt = ""

    def _repr_html_(self) -> str:
        with matplotlib.rc_context(_STYLE), io.StringIO() as file:
            self.savefig(file, format="svg", transparent=True, dpi=150)
            svg = file.getvalue()
        body = re.sub(r"<(metadata|style)\b.*?</\1>", "", svg[svg.index(">", svg.index("<svg")) + 1 :], flags=re.S)
        width, height = self.get_size_inches() * 72
        return (
            f'<svg class="steel-figure" role="img" aria-label="{html.escape(self.alt)}" viewBox="0 0 {width} {height}" '
            f'style="display:block;margin:auto;width:100%;max-width:{1.6 * width:.0f}px;stroke-linejoin:round">'
            + body.replace(INK, "currentColor")
        )


@contextlib.contextmanager
def chart(x_label: str, y_label: str, alt: str) -> Iterator[tuple[Chart, Axes]]:
    """A figure and its axes to draw on. Labelled artists get a legend above."""
    with matplotlib.rc_context(_STYLE):
        figure = Chart(figsize=(5.6, 3.6), layout="constrained")
        figure.alt = alt
        axes = figure.add_subplot(xlabel=x_label, ylabel=y_label)
        yield figure, axes
        for axis in (axes.xaxis, axes.yaxis):
            plain_ticks(axis)
        if labels := axes.get_legend_handles_labels()[1]:
            widths = [len(label) + 7 for label in labels]  # in characters, of which a row holds about 75
            columns = len(labels) if sum(widths) <= 75 else max(1, 75 // max(widths))
            figure.legend(loc="outside upper center", ncols=columns)


def plain_ticks(axis: Axis) -> None:
    """Label a logarithmic axis 0.1, 1, 10, with 2 and 5 between where it is short."""
    if axis.get_scale() == "log":
        low, high = sorted(axis.get_view_interval())
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
        axis.set_major_formatter(lambda x, _: f"{x:,.7f}".rstrip("0").rstrip(".") if 1e-6 < x < 1e7 else f"{x:g}")
        axis.set_minor_formatter(ticker.NullFormatter())


def titled(label: str, unit: str) -> str:
    return f"{label} ({unit})" if unit else label


def colour(index: int) -> str:
    return PALETTE[index % len(PALETTE)]
