"""A log as arrays, and the checks that every source of one must pass."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from steel.logs.formulas import held, held_means, interpolated, on_grid
from steel.signals import t
from steel.simulation.expression import Expr

Key = tuple[str, str]  # a joint, or "" where the log names none, and a quantity
TIME: Key = ("", "time")

MAX_BYTES = 16 * 10**9
MAX_NUMBERS = 500_000_000  # an hour of 30 joints at 1 kHz, with four columns for each, has 436 million
MIN_ROWS = 10


@dataclass(frozen=True, eq=False, repr=False)
class Log:
    """What a robot did, in SI units and radians.

    Attributes:
        name: The file's name.
        time: Seconds since the first row, rising.
        columns: For each ``(joint, quantity)`` a value a row. A quantity is position, velocity, effort or target.
        units: The unit that the file or an option gave, for the columns that have one.
        unused: The columns that were not read.
        notes: What there is to know about how it was read.
    """

    name: str
    time: np.ndarray
    columns: Mapping[Key, np.ndarray]
    units: Mapping[Key, str] = field(default_factory=dict)
    unused: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"Log({self.name!r}, {self.time[-1]:g} s, {len(self.time)} rows, {[label(k) for k in self.columns]})"

    @functools.cached_property
    def spacing(self) -> float:
        """The usual time between rows."""
        return float(np.median(np.diff(self.time)))

    @property
    def gap(self) -> float:
        """Rows that are further apart than this have a gap between them."""
        return max(5.5 * self.spacing, 0.025)

    def signal(self, name: str) -> Expr:
        """The first minute of a column, such as ``"elbow.position"``, as a formula of time for an `Experiment`.

        An effort or a target holds until the next row, and can be an input. The others are interpolated.
        """
        keys = {label(key): key for key in self.columns}
        if name not in keys:
            raise ValueError(f"{self.name} has no column {name!r}. It has: {', '.join(keys)}.")
        values, spacing = self.columns[keys[name]], max(self.spacing, 0.001)
        grid = spacing * np.arange(min(self.time[-1], 60) / spacing + 2)
        if keys[name][1] in ("effort", "target"):
            return held(held_means(self.time, values, grid), spacing, t + spacing / 100)
        return interpolated(on_grid(self.time, values, grid, self.gap), spacing, t)

    def stretches(self) -> list[slice]:
        """The runs of rows between gaps."""
        gaps = np.flatnonzero(np.diff(self.time) > self.gap) + 1
        return [slice(a, b) for a, b in zip([0, *gaps], [*gaps, len(self.time)], strict=True)]


def label(key: Key) -> str:
    return ".".join(filter(None, key))


def check_size(name: str, size: int = 0, numbers: int = 0) -> None:
    if size > MAX_BYTES or numbers > MAX_NUMBERS:
        raise ValueError(
            f"{name} is past the limit of {MAX_BYTES / 1e9:g} GB or {MAX_NUMBERS / 1e6:g} million numbers in a log: "
            "cut out the part in which the robot moves"
        )


def assemble(
    name: str,
    columns: dict[Key, np.ndarray],
    units: Mapping[Key, str],
    where: Callable[[int], str],
    unused: tuple[str, ...] = (),
    notes: tuple[str, ...] = (),
) -> Log:
    """A log of `columns`, which include the time and have NaN for a missing value. `where` names a row."""
    said, rows = list(notes), np.arange(len(columns[TIME]))
    if len(rows) < MIN_ROWS:
        raise ValueError(f"{name} has {len(rows)} rows of data, and a log needs at least {MIN_ROWS}")
    complete = np.ones(len(rows), bool)
    for key, values in columns.items():
        if np.isinf(values).any():
            raise ValueError(f"{name}, {where(int(np.isinf(values).argmax()))}: {label(key)} is infinite")
        if (missing := np.isnan(values)).any():
            complete &= ~missing
            found = f"{label(key)} has no value in {missing.sum():,} of {len(rows):,} rows, first in "
            found += where(int(missing.argmax()))
            if complete.mean() < 0.5:
                raise ValueError(f"{name}: {found}. Fill the column, or remove it.")
            said.append(f"{name}: {found}. Such rows are left out.")
    rows = rows[complete]
    time, scale = _seconds(columns.pop(TIME)[rows], TIME in units)
    if scale:
        said.append(f"{name}: its time stamps are read as {scale} since 1970.")
    steps = np.diff(time)
    if (steps < 0).any():
        at = int((steps < 0).argmax())
        raise ValueError(
            f"{name}, {where(rows[at + 1])}: time goes back by {-steps[at]:g} s. Sort the rows, or give each run its "
            "own file."
        )
    if (repeated := steps == 0).any():
        found = f"{repeated.sum():,} rows repeat the time of the row before, first {where(rows[repeated.argmax() + 1])}"
        if repeated.mean() > 0.2:
            raise ValueError(f"{name}: {found}. Save the time with more digits.")
        said.append(f"{name}: {found}. They are left out.")
        rows, time = rows[np.append(True, ~repeated)], time[np.append(True, ~repeated)]
    if len(rows) < MIN_ROWS:
        raise ValueError(f"{name} has {len(rows)} complete rows, and a log needs at least {MIN_ROWS}")
    for key, values in columns.items():
        columns[key] = values if len(rows) == len(values) else values[rows]
    log = Log(name, time, columns, dict(units), unused, tuple(said))
    if log.spacing >= 0.5 and TIME not in units:
        raise ValueError(
            f"{name}: the rows are {log.spacing:g} apart in time, which is too slow to be seconds. Give the unit, as "
            "in --unit time=ms."
        )
    return log


def _seconds(time: np.ndarray, stated: bool) -> tuple[np.ndarray, str]:
    """Since the first row. The size of an absolute stamp gives its unit away, which is returned unless it is s."""
    for unit, per_second in (("milliseconds", 1e3), ("microseconds", 1e6), ("nanoseconds", 1e9)):
        if not stated and 1e9 < time[0] / per_second < 5e9 and np.median(np.diff(time)) >= max(per_second / 1e5, 0.5):
            return (time - time[0]) / per_second, unit
    return time - time[0], ""
