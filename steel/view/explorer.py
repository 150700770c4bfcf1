"""`steel.explore`: an experiment's sliders, 3D view, plots, readouts and map."""

import os
import warnings
from collections.abc import Mapping
from typing import Any

from steel.experiment.bundle import bundle, publishing
from steel.experiment.experiment import Experiment
from steel.experiment.result import Result
from steel.logs.read import read_log
from steel.robot.robot import Robot
from steel.solver.validate import SteelWarning
from steel.view.controls import control, move
from steel.view.live_runs import LiveRuns
from steel.view.overlay import Overlaid
from steel.view.player import Player, packed
from steel.view.quick import quick_experiment
from steel.view.replay_file import open_replay
from steel.view.robot_scene import robot_experiment
from steel.view.scenery import scenery

MAX_RUN_BYTES = 256 * 2**20
_ALWAYS_SENT = frozenset({"t", "body_q", "diverged_at", "overflow", "energy_gain", "joint_broken"})


def explore(
    subject: Any,
    *,
    values: Mapping[str, Any] | None = None,
    static: bool | None = None,
    map: Any = True,
    log: Any = None,
    **more: Any,
) -> Player:
    """An explorer of an `Experiment`, of a scene, of a robot, or of a replay file.

    Moving a slider simulates again: in the notebook's kernel, or on a published page in the browser. Dragging a
    body pulls it, and the scene runs on live.

    Args:
        subject: An `Experiment`; or a ``ModelBuilder``, a ``Model``, a function that returns one, or a list of
            `Variant`; or what `load_robot` returned; or the path of a file that `steel.replay.Recorder` wrote.
        values: Where the sliders start, if not at their defaults.
        static: Whether to carry what a page needs to simulate without Python. By default, only in ``steel build``.
        map: False leaves out the experiment's map, and the time that it takes. For a scene it may be a `Map`.
        log: A log to lay over it, as anything that `read_log` takes or returns. Its joints appear dashed in the plots
            and as a ghost in the 3D view. A slider moves the run's start up to 30 s into the log.
        **more: For a scene, `Experiment`'s keywords and the solver's options. Without `plots` it plots the joints and
            the energy, and without any parameter it gets a slider for the step rate. A robot also takes `keyframe`
            and `ground`, and has sliders for its drives, armature and damping unless you give `sets`.

    The explorer has `controls`, each parameter's ipywidgets control by name; `values`, which you may assign; and
    `result`, the run that it shows.
    """
    if log is not None and isinstance(subject, Player | str | os.PathLike):
        raise TypeError("A log goes over an experiment, a scene or a robot, and not over a replay or an explorer.")
    if isinstance(subject, Player):
        return subject
    if isinstance(subject, Experiment | str | os.PathLike) and (more or not isinstance(map, bool)):
        raise TypeError(f"{next(iter(more), 'map')} describes a scene: an experiment or a replay has its own.")
    if isinstance(subject, str | os.PathLike):
        if values:
            raise TypeError("A replay has no sliders to give values to.")
        return open_replay(subject)
    if not isinstance(subject, Experiment):
        describe = robot_experiment if isinstance(subject, Robot) else quick_experiment
        subject = describe(subject, map=None if isinstance(map, bool) else map, **more)
    if log is not None:
        subject = Overlaid(subject, read_log(log))
    return Explorer(subject, values=values, static=static, map=bool(map))


class Explorer(Player):
    """A player whose controls run an experiment again."""

    def __init__(
        self,
        experiment: Experiment,
        *,
        values: Mapping[str, Any] | None = None,
        static: bool | None = None,
        map: bool = True,
    ) -> None:
        self.experiment = experiment
        self._outputs = [
            _ALWAYS_SENT.union(*(x.outputs() for x in experiment.formulas(i))) for i in range(len(experiment.variants))
        ]
        self._live_runs = LiveRuns(experiment, self._outputs)
        shown = self._simulate(values)
        spec = experiment.spec() | {"map": experiment.stability_map().spec() if map and experiment.map else None}
        controls = {name: control(p, self.result.values[name]) for name, p in experiment.parameters.items()}
        drawn = scenery(experiment)
        for structure in drawn["structures"] if isinstance(experiment, Overlaid) else ():
            structure["ghosts"] = experiment.ghosts(structure["values"])  # type: ignore[attr-defined]
        super().__init__(spec, drawn, shown, controls)
        self._attempted = self.values
        for widget in controls.values():
            widget.observe(self._on_control, "value")
        self.on_msg(self._on_request)
        if publishing() if static is None else static:
            self.include_solver()

    def include_solver(self) -> None:
        if self._bundle:
            return
        self._obstacle = self.experiment.obstacle or ""
        if not self._obstacle:
            self._bundle = bundle(self.experiment)
        elif not publishing():  # a build reports it from the trait
            message = f"A page will have only the replay of {self.title!r}, and cannot simulate it: {self._obstacle}"
            warnings.warn(message, SteelWarning, stacklevel=2)

    @property
    def values(self) -> dict[str, Any]:
        """Every parameter's present value. Assigning some moves their controls, and leaves the others."""
        return {name: widget.value for name, widget in self.controls.items()}

    @values.setter
    def values(self, given: Mapping[str, Any]) -> None:
        self._shown = self._simulate({**self.values, **given})
        self._attempted = dict(self.result.values)
        move(self.controls, self._attempted)

    def _simulate(self, values: Mapping[str, Any] | None) -> dict[str, Any]:
        result: Result = self.experiment.simulate(values)
        runs = [
            {name: array for name, array in run.items() if name in wanted}
            for run, wanted in zip(result.runs, self._outputs, strict=True)
        ]
        if (size := sum(array.nbytes for run in runs for array in run.values())) > MAX_RUN_BYTES:
            raise ValueError(
                f"This run is {size >> 20} MiB, and an explorer shows at most {MAX_RUN_BYTES >> 20} MiB: "
                "use fewer worlds, seconds or fps."
            )
        self.result = result
        return {"values": result.values, "runs": [packed(run) for run in runs]}

    def _on_control(self, change: Any) -> None:
        if self.values == self._attempted:
            return
        self._attempted = self.values
        try:
            self._shown = self._simulate(self.values)
        except Exception as error:
            self._report(error)
            raise

    def _on_request(self, _: Any, request: dict[str, Any], buffers: Any) -> None:
        """Run, then move the controls. Every request gets an answer, because the browser sends no other until then."""
        if "live" in request:
            self.send(*self._live_runs.answer(request))
            return
        try:
            with self.hold_sync():
                self._attempted = self.experiment.values(self.values | request["values"])
                changes = {name: self._attempted[name] for name in request["values"]}
                try:
                    self._shown = self._simulate(self._attempted)
                finally:
                    move(self.controls, changes, from_browser=True)
                self._shown = self._shown | {"request": request["request"]}
        except Exception as error:
            self._report(error, request=request["request"])

    def _report(self, error: Exception, **about: Any) -> None:
        self.send({"values": self.values, "error": str(error) or type(error).__name__, **about})
