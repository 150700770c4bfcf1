"""Draw a sweep: a curve over one parameter, or a map over two."""

import itertools

import numpy as np
from matplotlib import colors, patheffects
from matplotlib.axis import Axis

from steel.experiment.chart import Chart, chart, colour, plain_ticks, titled
from steel.experiment.sweep_data import SweepData


def plot(sweep: SweepData, label: str, alt: str | None) -> Chart:
    if len(sweep.axes) > 2:
        raise ValueError(f"A plot shows one or two parameters, and this sweep has {len(sweep.axes)}: use sel().")
    names, measured = list(sweep.axes), titled(label, sweep.units[label])
    titles = [titled(p.label, p.unit) for p in sweep.parameters.values()]
    z = np.ma.masked_invalid(sweep[label])
    extent = f"from {z.min():.3g} to {z.max():.3g}" if z.count() else "with no values"
    blank = sweep.blank_label(label)
    alt = alt or f"{measured} against {' and '.join(titles)}, {extent}. {np.ma.count_masked(z)} runs: {blank}."
    with chart(titles[0], titles[1] if titles[1:] else measured, alt) as (figure, axes):
        axes.set_xscale("log" if sweep.is_log(names[0]) else "linear")
        x = _positions(sweep, names[0], axes.xaxis)
        if len(names) == 1:
            axes.plot(np.sort(x), z[np.argsort(x)], "o-", color=colour(0), markersize=4)
            axes.grid()
            return figure
        axes.set_yscale("log" if sweep.is_log(names[1]) else "linear")
        y = _positions(sweep, names[1], axes.yaxis)
        x_edges, y_edges = _edges(x, sweep.is_log(names[0])), _edges(y, sweep.is_log(names[1]))
        if np.ma.is_masked(z):
            axes.fill_between(x_edges, y_edges[0], y_edges[-1], fc="none", ec="#888888", hatch="////", label=blank)
        low, high = sweep.range or (None, None)
        positive = z[z > 0].compressed()
        if sweep.log and len(positive):
            z = np.ma.maximum(z, positive.min())
        norm = colors.LogNorm(low, high) if sweep.log and len(positive) else colors.Normalize(low, high)
        mesh = axes.pcolormesh(x_edges, y_edges, z[np.ix_(np.argsort(x), np.argsort(y))].T, norm=norm, rasterized=True)
        plain_ticks(figure.colorbar(mesh, label=measured).ax.yaxis)
        outline = [patheffects.withStroke(linewidth=3.5, foreground="black")]
        for (name, lines), style in zip(sweep.boundaries().items(), itertools.cycle(("--", ":", "-."))):
            for i, line in enumerate(lines):
                axes.plot(*line.T, style, color="white", path_effects=outline, label=None if i else name)
        axes.set(xlim=x_edges[[0, -1]], ylim=y_edges[[0, -1]])
    return figure


def _positions(sweep: SweepData, name: str, axis: Axis) -> np.ndarray:
    """Where a parameter's values stand on an axis. A choice's are evenly spaced and named."""
    values = sweep.axes[name]
    if values.dtype != object:
        return values
    axis.set_ticks(range(len(values)), [str(value) for value in values])
    return np.arange(len(values), dtype=float)


def _edges(centres: np.ndarray, log: bool) -> np.ndarray:
    c = np.sort(np.log(centres) if log else centres)
    c = np.pad(c, 1, "reflect", reflect_type="odd") if len(c) > 1 else c + np.array([-1.0, 0.0, 1.0])
    return np.exp((c[1:] + c[:-1]) / 2) if log else (c[1:] + c[:-1]) / 2
