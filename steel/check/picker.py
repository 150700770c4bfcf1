"""A file picker for a notebook: choose a robot, and read its check."""

import os
import shutil
import tempfile
from html import escape
from pathlib import Path
from typing import Any

import ipywidgets as widgets

from steel.check.pipeline import check_robot
from steel.check.report.report import Report
from steel.check.upload import Upload

_NO_KERNEL = "Choosing a file needs Python: open this chapter with <b>steel lab</b>, or run <b>steel check</b>."


class Picker(widgets.VBox):
    """Upload a URDF or MJCF file, with its meshes if you like, or type its path so that its meshes are found."""

    def __init__(self) -> None:
        off = bool(os.environ.get("STEEL_PUBLISHING"))  # a published page has no kernel to send the file to
        self.upload = Upload(description="Choose a file", disabled=off)
        self.path = widgets.Text(placeholder="or type its path and press Enter", continuous_update=False, disabled=off)
        self.step = widgets.FloatText(description="Step, ms", value=0, disabled=off, layout={"width": "12em"})
        self.step.tooltip = "0 takes the file's own step, or 1/240 s"
        self.floating = widgets.Checkbox(description="Floating base", indent=False, disabled=off)
        self.floating.layout.width = "auto"
        self.status = widgets.HTML(_NO_KERNEL if off else "")
        self.result = widgets.VBox()
        self.report: Report | None = None
        self._robot: Path | None = None
        self._uploads = tempfile.TemporaryDirectory()
        controls = [self.upload, self.path, self.step, self.floating]
        super().__init__([widgets.HBox(controls, layout={"flex_flow": "row wrap"}), self.status, self.result])
        self.upload.observe(self._uploaded, "value")
        self.path.observe(self._typed, "value")
        for option in (self.step, self.floating):
            option.observe(self._check, "value")

    def _uploaded(self, _: Any) -> None:
        if not self.upload.value:
            return
        self._robot = None
        self._clear()
        folder = Path(self._uploads.name, "robot")
        paths = [folder / Path(item["name"]).name for item in self.upload.value]
        robots = [path for path in paths if path.suffix.lower() in (".urdf", ".xml", ".mjcf", ".xacro")]
        if len(robots) > 1:
            self.status.value = "Choose one robot file. For a robot with included files, type its path."
            return
        try:
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            for path, item in zip(paths, self.upload.value, strict=True):
                path.write_bytes(item["content"])
        except OSError as error:
            self._stopped(error)
            return
        self._robot = (robots or paths)[0]
        self._check()

    def _typed(self, _: Any) -> None:
        if text := self.path.value.strip().strip('"'):
            self._robot = Path(text).expanduser()
            self._check()

    def _check(self, _: Any = None) -> None:
        if self._robot is None:
            return
        self._clear()
        options: dict[str, Any] = {"dt": self.step.value / 1000 or None, "floating": self.floating.value or None}
        try:
            self.report = check_robot(self._robot, progress=self._say, **options)
            self.result.children = [widgets.HTML(self.report._repr_html_())]
            self._say("building the explorer")
            self.result.children = [*self.result.children, self.report.explore()]
            self.status.value = ""
        except Exception as error:  # nothing else would show an error that is raised in a widget's callback
            self._stopped(error)

    def _stopped(self, error: Exception) -> None:
        self.status.value = f'<p role="alert"><b>The check stopped.</b> {escape(str(error))}</p>'

    def _clear(self) -> None:
        shown, self.result.children, self.report = self.result.children, [], None
        for widget in shown:
            widget.close()

    def _say(self, stage: str) -> None:
        self.status.value = f"{escape(stage.capitalize())}…"
