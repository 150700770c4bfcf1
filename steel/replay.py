"""Record a script's runs as a replay file, which ``steel.explore("OUT.json")`` plays."""

import argparse
import base64
import hashlib
import importlib.metadata
import json
import math
import numbers
import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import newton
import numpy as np
import warp as wp

from steel.files import FileKind, messages_apart_from
from steel.simulation.shapes import visible_shapes
from steel.solver.arrays import host
from steel.solver.compile import find_device

__all__ = ["Recorder"]

MIN_FPS, MAX_FPS = 1e-6, 1e6
MAX_FRAMES = 10_000_000
_REPLAY = FileKind(
    "a replay file", rb'\s*\{\s*"script":\s*"([^"\\]|\\.)*",\s*"script_sha256":[^,]*,\s*"newton_commit":'
)


class Recorder:
    """Collects runs, a frame at a time. It reads ``--record OUT.json`` and ``--device D`` from the command line.

    Args:
        fps: Frames a second, from a millionth to a million.
        record: The file to write, in place of ``--record``. With neither, `save` only prints. It may replace an
            empty file or a replay, and nothing else.
        device: The device to make Warp's default, in place of ``--device``.
        script: The file that the replay names as its source; by default, the running script.
        argv: The command line, if not this process's.
    """

    def __init__(
        self,
        fps: float = 30,
        *,
        record: str | os.PathLike[str] | None = None,
        device: wp.DeviceLike = None,
        script: str | os.PathLike[str] | None = None,
        argv: Sequence[str] | None = None,
    ) -> None:
        if not (isinstance(fps, float | numbers.Real) and MIN_FPS <= fps <= MAX_FPS):
            raise ValueError(f"fps must be a number from {MIN_FPS:g} to {MAX_FPS:g}, not {fps!r}")
        parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
        parser.add_argument("--record", metavar="OUT.json")
        parser.add_argument("--device")
        given = parser.parse_known_args(argv)[0]
        self.fps, self.script, self.variants = fps, Path(script or sys.argv[0]), list[Recording]()
        self.path = _REPLAY.check(path) if (path := record or given.record) else None
        self.device = find_device(device or given.device)
        wp.set_device(self.device)

    def frames(self, seconds: float) -> int:
        """How many frames a run of this length has, with the one at its start. The limit is 10 million."""
        if not 0 <= seconds < math.inf:
            raise ValueError(f"seconds must be finite and not negative, not {seconds!r}")
        if seconds > MAX_FRAMES / self.fps:
            raise ValueError(f"{seconds} seconds at {self.fps:g} fps is past the limit of {MAX_FRAMES:,} frames")
        return round(seconds * self.fps) + 1

    def variant(
        self, label: str, model: newton.Model, *, ghost: bool = False, slot: int | None = None, scene: Any = None
    ) -> "Recording":
        """Start a run. Runs with one `slot` are drawn in one place, a `ghost` is translucent, and `scene` is kept."""
        self.variants.append(Recording(label, model, self.fps, ghost=ghost, slot=slot, scene=scene))
        return self.variants[-1]

    def save(self) -> Path | None:
        """Print a line for each run, and write the file if one was asked for."""
        for run in self.variants:
            flag = "  [constraint rows were dropped]" if run.overflow else ""
            last = json.dumps(run.metric[-1] if run.metric else {}, ensure_ascii=False)
            with messages_apart_from(self.path):
                print(f"{run.label}: {last}  {run.wall_s:.2f} s{flag}")
        if self.path is None:
            return None
        replay = {
            "script": self.script.name,
            "script_sha256": hashlib.sha256(self.script.read_bytes()).hexdigest() if self.script.is_file() else None,
            "newton_commit": _newton_commit(),
            "newton_version": newton.__version__,
            "warp_version": wp.__version__,
            "gpu": self.device.name if self.device.is_cuda else None,
            "fps": self.fps,
            "variants": [run.contents() for run in self.variants],
        }
        text = json.dumps(replay, separators=(",", ":"), allow_nan=False, default=lambda array: array.tolist())
        return _REPLAY.write(self.path, text)


class Recording:
    """One run of a `Recorder`. `wall_s` is the time from its start to its last frame."""

    def __init__(self, label: str, model: newton.Model, fps: float, **display: Any) -> None:
        self.label, self.model, self.fps, self._display = str(label), model, fps, display
        self.metric: list[dict[str, Any]] = []
        self.wall_s, self.overflow = 0.0, False
        self._shapes = list(visible_shapes(model).values())
        self._poses: list[np.ndarray] = []
        self._awake: list[list[int] | None] = []
        self._particles: list[np.ndarray] = []
        self._start = time.perf_counter()

    def frame(self, state: Any, awake: Any = None, particles: Any = None, **metrics: Any) -> None:
        """Add a frame: a state (or its `body_q`), a flag for each body, particle positions, and any numbers."""
        poses = _array(getattr(state, "body_q", state))
        if poses.size != 7 * self.model.body_count:
            raise ValueError(f"{self.label!r} has {self.model.body_count} bodies, and this state has {poses.size // 7}")
        measured = {name: _rounded(name, value) for name, value in metrics.items()}
        flags = None if awake is None else (_array(awake) != 0).astype(int).ravel().tolist()
        if particles is not None:
            self._particles.append(_array(particles).reshape(-1, 3))
        self._poses.append(poses)
        self._awake.append(flags)
        self.metric.append(measured)
        self.wall_s = time.perf_counter() - self._start

    def check(self, solver: Any) -> None:
        """Note whether the solver has dropped constraint rows."""
        self.overflow |= bool(host(solver, "constraint_overflow").any())

    def contents(self) -> dict[str, Any]:
        """The run's part of the file."""
        particles = None
        if self._particles:
            particles = {
                "count": len(self._particles[0]),
                "frames": _encoded(self._particles),
                "radius": float(host(self.model, "particle_radius").max(initial=0)),
                "tris": host(self.model, "tri_indices", int).ravel(),
            }
        return {
            "label": self.label,
            "fps": self.fps,
            **self._display,
            "bodies": self.model.body_count,
            "frames": len(self._poses),
            "poses": _encoded(self._poses),
            "shapes": self._shapes,
            "metric": self.metric,
            "awake": self._awake if any(flags is not None for flags in self._awake) else None,
            "particles": particles,
            "wall_s": round(self.wall_s, 3),
            "overflow": bool(self.overflow),
        }


def _array(values: Any) -> np.ndarray:
    """A copy: on the CPU, a Warp array's `numpy()` is a view that the next step overwrites."""
    return np.array(() if values is None else values.numpy() if isinstance(values, wp.array) else values, "<f4")


def _encoded(frames: list[np.ndarray]) -> str:
    return base64.b64encode(b"".join(frame.tobytes() for frame in frames)).decode()


def _rounded(name: str, value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [_rounded(name, item) for item in value]
    if value is None or isinstance(value, str | int):
        return value
    try:
        return round(float(value), 5) if math.isfinite(value) else None
    except TypeError:
        raise TypeError(f"the metric {name} must be a number, a word or a list of them, not {value!r}") from None


def _newton_commit() -> str | None:
    """Known when Newton was installed from a repository."""
    origin = importlib.metadata.distribution("newton").read_text("direct_url.json")
    return json.loads(origin or "{}").get("vcs_info", {}).get("commit_id")
