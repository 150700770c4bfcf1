"""What `steel.sweep` returns."""

from typing import TYPE_CHECKING

from steel.experiment.sweep_data import SweepData

if TYPE_CHECKING:  # a sweep runs without matplotlib
    from steel.experiment.chart import Chart


class Sweep(SweepData):
    """`axes` holds each swept parameter's values, and `data` an array for each measurement, with axes in that order.

    A cell whose run diverged is NaN, and `diverged_at` says when. `fixed` has the other parameters' values.
    """

    def plot(self, label: str | None = None, *, alt: str | None = None) -> "Chart":
        """A matplotlib figure of a measurement: a curve over one parameter, or a map with its boundary over two."""
        from steel.experiment.sweep_plot import plot

        return plot(self, label or next(iter(self.data)), alt)
