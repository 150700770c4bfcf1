"""The kernel's side of the scenes that readers have grabbed. js/solvers.js sends the messages."""

from collections.abc import Collection, Sequence
from typing import Any

from steel.experiment.experiment import Experiment
from steel.experiment.live import LiveRun

MAX_OPEN = 4  # a browser that goes away does not close its run


class LiveRuns:
    """An explorer's live runs, one for each view of it. `outputs` are those that each variant's frames have."""

    def __init__(self, experiment: Experiment, outputs: Sequence[Collection[str]]) -> None:
        self._experiment, self._outputs = experiment, outputs
        self._open: dict[str, LiveRun] = {}  # the least recently used first

    def answer(self, message: dict[str, Any]) -> tuple[dict[str, Any], list[bytes]]:
        """Open, advance or close the run named `live`. The answer has each array's shape, and a buffer for each."""
        key = message["live"]
        try:
            run = self._open.pop(key, None)
            if "advance" not in message:
                return {"live": key, "runs": []}, []
            if "open" in message:
                run = LiveRun(self._experiment, message["open"])
            if run is None:
                raise ValueError(f"An explorer keeps {MAX_OPEN} live scenes, and newer ones have replaced this one.")
            self._open = dict([*self._open.items(), (key, run)][-MAX_OPEN:])
            runs = [
                {name: array for name, array in frames.items() if name == "pull_force" or name in wanted}
                for frames, wanted in zip(run.advance(**message["advance"]), self._outputs, strict=True)
            ]
        except Exception as error:
            return {"live": key, "error": str(error) or type(error).__name__}, []
        shapes = [[(name, array.shape) for name, array in frames.items()] for frames in runs]
        return {"live": key, "runs": shapes}, [a.astype("<f4").tobytes() for frames in runs for a in frames.values()]
