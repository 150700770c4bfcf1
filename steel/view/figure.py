"""The printed figure of a chapter: measurement against theory, from the experiment's own description."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from steel.experiment.chart import INK, Chart, chart, colour, titled
from steel.experiment.experiment import Experiment
from steel.experiment.parameters import Slider
from steel.experiment.sweep import sweep
from steel.simulation.evaluate import evaluate_batch


def figure(
    experiment: Experiment,
    title: str | None = None,
    *,
    over: Slider | str | None = None,
    span: tuple[float, float] | None = None,
    points: int = 16,
    variants: Sequence[int | str] | None = None,
    values: Mapping[str, Any] | None = None,
    log: bool = False,
    alt: str | None = None,
) -> Chart:
    """A matplotlib figure of one of an experiment's plots against time, or of a readout `over` a slider.

    `title` is the plot's title or the readout's label; by default, the first that has a theory. `span` limits the
    horizontal axis, along which a readout is measured at `points` places. `values` sets parameters, `variants` keeps
    only some, `log` makes the vertical axis logarithmic, and `alt` describes the figure to those who cannot see it.
    """
    shown = [experiment.index(v) for v in (range(len(experiment.variants)) if variants is None else variants)]
    if over is None:
        drawn = _against_time(experiment, title, span, shown, experiment.values(values), log)
    else:
        name = over.name if isinstance(over, Slider) else over
        slider = experiment.parameters.get(name)
        if not isinstance(slider, Slider):
            raise ValueError(f"{experiment.name} has no slider {name!r}.")
        drawn = _against_slider(
            experiment, title, slider, slider.grid(points, span), shown, experiment.values(values), log
        )
    drawn.alt = alt or drawn.alt
    return drawn


def _default(titles: list[tuple[str, bool]], kind: str) -> str:
    if not titles:
        raise ValueError(f"The experiment has no {kind} to draw.")
    return max(titles, key=lambda item: item[1])[0]


def _against_time(
    experiment: Experiment,
    title: str | None,
    span: tuple[float, float] | None,
    shown: list[int],
    values: dict[str, Any],
    log: bool,
) -> Chart:
    titles = [(plot["title"], any(curve["theory"] for curve in plot["curves"])) for plot in experiment.plots]
    plot, result = experiment.plot(title or _default(titles, "plot")), experiment.simulate(values)
    curves = [curve for curve in plot["curves"] if curve["variant"] in shown]
    start, end = span or (0, experiment.seconds)
    y_label = titled(plot["title"], plot["unit"])
    alt = f"{y_label} from {start:g} to {end:g} s. Curves: {'; '.join(curve['label'] for curve in curves)}."

    def points(variant: int, *exprs: Any) -> list[np.ndarray]:
        t = result.runs[variant]["t"][:, 0]
        inside = (t >= start - 1 / experiment.fps) & (t <= end + 1 / experiment.fps)
        return [t[inside], *(result.evaluate(expr, variant)[inside] for expr in exprs)]

    with chart("Time (s)", y_label, alt) as (drawn, axes):
        for curve in curves:
            if curve["theory"]:
                axes.plot(*points(curve["variant"], curve["value"]), "--", color=INK, linewidth=1)
            else:
                style: dict[str, Any] = {"color": colour(curve["colour"]), "linewidth": 2.2, "label": curve["label"]}
                axes.plot(*points(curve["variant"], curve["value"]), **style)
        if theories := dict.fromkeys(curve["name"] for curve in curves if curve["theory"]):
            named = len(theories) == 1 and not any(c["name"] in theories for c in curves if not c["theory"])
            axes.plot([], [], "--", color=INK, linewidth=1, label=(named and next(iter(theories))) or "theory")
        for i, band in enumerate(band for band in plot["bands"] if band["variant"] in shown):
            t, low, high = points(band["variant"], band["low"], band["high"])
            label = None if i else band["label"] or None
            axes.fill_between(t, low, high, color=colour(band["variant"]), alpha=0.15, linewidth=0, label=label)
        axes.set(xlim=(start, end), yscale="log" if log or plot["log"] else "linear")
        if plot["range"] and (plot["log"] or not log):
            axes.set_ylim(*plot["range"])
        axes.grid()
    return drawn


def _against_slider(
    experiment: Experiment,
    label: str | None,
    slider: Slider,
    x: np.ndarray,
    shown: list[int],
    values: dict[str, Any],
    log: bool,
) -> Chart:
    label = label or _default([(row["label"], row["theory"] is not None) for row in experiment.readouts], "readout")
    rows = [row for row in experiment.readout(label) if row["variant"] in shown]
    x_label, y_label = titled(slider.label, slider.unit), titled(label, experiment.readout(label)[0]["unit"])
    alt = f"{y_label} against {x_label} from {x[0]:g} to {x[-1]:g}: dots are measured, and a dashed line is the theory."
    fine = slider.grid(400, (x[0], x[-1]))
    with chart(x_label, y_label, alt) as (drawn, axes):
        for row in rows:
            theory, variant = row["theory"], row["variant"]
            wanted = {"measured": row["value"]} | (
                {"theory": theory} if theory is not None and theory.outputs() else {}
            )
            found = sweep(experiment, {slider.name: x}, value=wanted, variant=variant, fixed=values, progress=False)
            name = experiment.variants[variant].label if len(rows) > 1 else "measured"
            axes.plot(x, found["measured"], "o", color=colour(variant), markersize=6, label=name)
            if "theory" in wanted:
                axes.plot(x, found["theory"], "--", color=INK, linewidth=1)
            elif theory is not None:
                line = evaluate_batch(theory.json(), values | {slider.name: fine})[:, 0]
                axes.plot(fine, np.broadcast_to(line, fine.shape), "--", color=INK, linewidth=1)
        if any(row["theory"] is not None for row in rows):
            axes.plot([], [], "--", color=INK, linewidth=1, label="theory")
        axes.set(xscale="log" if slider.log else "linear", yscale="log" if log else "linear")
        axes.grid()
    return drawn
