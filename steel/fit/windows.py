"""Logs cut into short windows, each with its measured start, its samples and its inputs."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from steel.fit.plant import EFFORT, HELD, TARGET, Plant
from steel.fit.smoothing import Smoother, noise_level
from steel.logs.log import Log

MAX_DELAY = 0.25
_BINS = 50  # a window's residuals are averaged into at most so many
_MIN_SAMPLES = 4


class Windows:
    """At most `most` windows of `length` seconds, in the order of the logs and of time.

    Attributes:
        log, start: Each window's log, and when in it the window starts.
        modes: Window × joint, as in `Plant`.
        state, spread: Window × the joints' positions and then their velocities, and the standard error of each.
        acceleration: Window × joint, at the start.
        owner, offset, measured: For each sample its window, its time in the window, and each joint's position.
        noise: Each joint's position noise.
        available: How many windows the logs have.
    """

    def __init__(
        self, plant: Plant, logs: Sequence[Log], stretches: Sequence[Sequence[slice]], length: float, most: int
    ) -> None:
        self.plant, self.logs, self.length = plant, logs, length
        noise = [[noise_level(self._positions(i, j)) for j in range(len(plant.joints))] for i in range(len(logs))]
        self.noise = np.max(noise, axis=0)
        table = np.concatenate([self._tile(i, part) for i, parts in enumerate(stretches) for part in parts])
        self.available = len(table)
        table = self._choose(table, most)
        self.start, self.log = table[:, 0], table[:, 1].astype(int)
        self.rows, bounds = table[:, 2:4].astype(int), table[:, 4:].astype(int)
        self.modes, count, joints = plant.modes[self.log], len(table), len(plant.joints)
        self.state, self.spread = np.zeros((2, count, 2 * joints))
        self.acceleration = np.zeros((count, joints))
        for i in np.unique(self.log):
            self._estimate_starts(i, bounds[self.log == i], noise[i])
        self.owner = np.arange(count).repeat(np.diff(self.rows).ravel())
        spans = [(i, slice(*rows)) for i, rows in zip(self.log, self.rows, strict=True)]
        self.offset = np.concatenate([logs[i].time[rows] for i, rows in spans]) - self.start[self.owner]
        columns = [np.concatenate([self._positions(i, j)[rows] for i, rows in spans]) for j in range(joints)]
        self.measured = np.column_stack(columns)
        self.present = self.modes[self.owner] != HELD
        self.bins = max(min(_BINS, int(np.diff(self.rows).max())), 1)
        place = self.owner * self.bins + np.minimum(self.offset / length * self.bins, self.bins - 1).astype(int)
        self.filled = np.bincount(place, minlength=count * self.bins).reshape(count, self.bins)
        weights = 1 / np.sqrt(self.filled.ravel()[place])  # so that white noise keeps its size
        self.binning = sparse.csr_array((weights, (place, np.arange(len(place)))), (count * self.bins, len(place)))
        self._areas = [self._area(j) for j in range(joints)]

    def __len__(self) -> int:
        return len(self.start)

    def _positions(self, log: int, joint: int) -> np.ndarray:
        own = self.plant.joints[joint]
        rest = np.broadcast_to(self.plant.arrays["q"][own.coordinate], self.logs[log].time.shape)
        return self.logs[log].columns.get((own.name, "position"), rest)

    def _tile(self, log: int, part: slice) -> np.ndarray:
        """A row for each window: its start, its log, the ends of its rows, and those of its stretch."""
        time = self.logs[log].time[part]
        starts = time[0] + self.length * np.arange(int((time[-1] - time[0]) / self.length + 0.75))
        first, last = (part.start + np.searchsorted(time, starts + x - 1e-9) for x in (0, self.length))
        table = np.column_stack(np.broadcast_arrays(starts, log, first, last, part.start, part.stop))
        return table[last - first >= _MIN_SAMPLES]

    def _choose(self, table: np.ndarray, most: int) -> np.ndarray:
        """Windows spread evenly over those in which something moves."""
        if len(table) < 3:
            raise ValueError(
                f"the log is too short or has too many gaps: a fit needs 3 windows of {self.length:.3g} s, with "
                f"{_MIN_SAMPLES} rows each, and it has {len(table)}. Record for longer, or give a shorter --window."
            )
        if len(table) <= most:
            return table
        moves = np.zeros(len(table), bool)
        for i, j in np.argwhere(self.plant.modes != HELD):
            own = table[:, 1] == i
            probes = np.linspace(table[own, 2], table[own, 3] - 1, 8).astype(int)
            moves[own] |= np.ptp(self._positions(i, j)[probes], axis=0) > 8 * self.noise[j]
        table = table[moves] if moves.sum() >= 3 else table
        return table[np.unique(np.linspace(0, len(table) - 1, most).round().astype(int))]

    def _estimate_starts(self, log: int, bounds: np.ndarray, noise: list[float]) -> None:
        own, joints = self.log == log, len(noise)
        smoother = Smoother(self.logs[log].time, self.start[own], *bounds.T)
        for j, joint in enumerate(self.plant.joints):
            if self.plant.modes[log, j] == HELD:
                self.state[own, j] = self._positions(log, j)[0]
                continue
            q, qd = smoother.state(self._positions(log, j), self.logs[log].columns.get((joint.name, "velocity")))
            self.acceleration[own, j] = smoother.estimate(self._positions(log, j), noise[j], 2).value
            for place, found in ((j, q), (joints + j, qd)):
                self.state[own, place], self.spread[own, place] = found.value, np.sqrt(found.variance)

    def _area(self, joint: int) -> tuple[np.ndarray, np.ndarray]:
        """The integral of a joint's held input against a clock on which the windows follow each other."""
        clock, values = [], []
        for w, (i, start, mode) in enumerate(zip(self.log, self.start, self.modes[:, joint], strict=True)):
            log, quantity = self.logs[i], {EFFORT: "effort", TARGET: "target"}.get(mode, "")
            column = log.columns.get((self.plant.joints[joint].name, quantity))
            before, after = np.searchsorted(log.time, start + np.array([-2 * MAX_DELAY, self.length + MAX_DELAY]))
            rows = np.arange(before - 1, after).clip(0)
            clock.append(self._origin(w) + np.append(-3 * MAX_DELAY, log.time[rows[1:]] - start))
            rows = rows + np.append(np.diff(log.time[rows]) > log.gap, False)  # in a gap, the input that follows it
            values.append(np.zeros(len(rows)) if column is None else column[rows])
        edges = np.append(np.concatenate(clock), self._origin(len(self)))
        return edges, np.append(0, np.cumsum(np.concatenate(values) * np.diff(edges)))

    def _origin(self, window: np.ndarray | int) -> np.ndarray | float:
        return window * (self.length + 6 * MAX_DELAY)

    def inputs(self, joint: int, delay: np.ndarray, step: float, count: int) -> np.ndarray:
        """The input's mean about the start of each step, which is smooth in the delay. `delay` is any × window."""
        times = (self._origin(np.arange(len(self))) - delay)[..., None] + step * (np.arange(count + 1) - 0.5)
        return np.diff(np.interp(times, *self._areas[joint])) / step

    def sampling(self, spacing: float, frames: int) -> sparse.csr_array:
        """From frames, window after window, to the samples, by cubic interpolation."""
        x = np.maximum(self.offset, 0) / spacing
        first = np.clip(np.floor(x).astype(int) - 1, 0, frames - 4)
        nodes, x = np.arange(4), (x - first)[:, None]
        weights = np.column_stack(
            [np.prod((x - nodes[nodes != k]) / (k - nodes[nodes != k]), axis=1) for k in range(4)]
        )
        columns = (self.owner * frames + first)[:, None] + nodes
        return sparse.csr_array(
            (weights.ravel(), columns.ravel(), 4 * np.arange(len(x) + 1)), (len(x), len(self) * frames)
        )

    def rms(self, errors: np.ndarray, windows: np.ndarray | None = None) -> np.ndarray:
        """For each joint, over the samples of all windows or of those marked."""
        counted = self.present if windows is None else self.present & windows[self.owner, None]
        return np.sqrt((errors**2 * counted).sum(0) / np.maximum(counted.sum(0), 1))
