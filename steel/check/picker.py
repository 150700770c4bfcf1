"""A file picker for a notebook: choose a robot, read its check, and take the mended file."""

import base64
import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import Any

import ipywidgets as widgets

import steel
from steel.check.form import chosen_options, option_controls
from steel.check.pipeline import check_robot
from steel.check.report.mending import Mended
from steel.check.report.page import caption_html, styled
from steel.check.report.report import Report
from steel.check.upload import Upload

_NO_KERNEL = "Choosing a file needs Python: open this chapter with <b>steel lab</b>, or run <b>steel check</b>."
_SUFFIXES = (".urdf", ".xml", ".mjcf", ".xacro")


class Picker(widgets.VBox):
    """Upload a URDF, xacro or MJCF file with the files that it names, or type its path so that they are found.

    `controls` has the widget for each keyword of `check_robot`. A change of any of them checks the robot again.
    """

    def __init__(self) -> None:
        self.upload = Upload(description="Choose a file")
        self.path = widgets.Text(placeholder="or type its path and press Enter", continuous_update=False)
        self.main = widgets.Dropdown(description="Main file", layout={"display": "none"})
        self.again = widgets.Button(description="Check again", tooltip="Read the file again, after you have edited it")
        self.mend = widgets.Button(description="Write the mended file", layout={"width": "auto", "display": "none"})
        self.controls = option_controls()
        self.status, self.result, self.mended = widgets.HTML(), widgets.VBox(), widgets.HTML()
        self.explorer = widgets.VBox()
        self.report: Report | None = None
        self._robot: Path | None = None
        self._uploads, self._busy = tempfile.TemporaryDirectory(), False
        rows = [[self.upload, self.path, self.main, self.again], list(self.controls.values())]
        self._inputs = [*rows[0], *rows[1], self.mend]
        boxes = [widgets.HBox(row, layout={"flex_flow": "row wrap"}) for row in rows]
        super().__init__([*boxes, self.status, self.result, widgets.HBox([self.mend]), self.mended, self.explorer])
        self.upload.observe(self._uploaded, "value")
        self.path.observe(self._typed, "value")
        self.main.observe(self._picked, "value")
        self.again.on_click(self._check)
        self.mend.on_click(self._mend)
        for control in self.controls.values():
            control.observe(self._check, "value")
        if os.environ.get("STEEL_PUBLISHING"):  # a published page has no kernel to send the file to
            self.status.value = _NO_KERNEL
            self._enable(False)

    @property
    def _folder(self) -> Path:
        return Path(self._uploads.name, "robot")

    def _uploaded(self, _: Any) -> None:
        if not self.upload.value:
            return
        with self._working():
            self._robot, self.path.value = None, ""
            self._clear()
            files = {Path(item["name"]).name: item["content"] for item in self.upload.value}
            shutil.rmtree(self._folder, ignore_errors=True)
            self._folder.mkdir()
            for name, content in files.items():
                (self._folder / name).write_bytes(content)
            robots = [name for name in files if name.lower().endswith(_SUFFIXES)] or list(files)[:1]
            # The main file is one that no other includes.
            included = [name for name in robots if any(f'{name}"'.encode() in files[o] for o in robots if o != name)]
            robots.sort(key=included.__contains__)
            self._offer(robots)
            self._robot = self._folder / robots[0]
        self._check()

    def _offer(self, robots: list[str]) -> None:
        self.main.options, self.main.layout.display = robots, None if robots[1:] else "none"
        self.main.value = next(iter(robots), None)

    def _picked(self, _: Any) -> None:
        if not self._busy:
            self._robot = self._folder / self.main.value
            self._check()

    def _typed(self, _: Any) -> None:
        if self._busy:
            return
        with self._working():
            self._robot = None
            self._clear()
            self._offer([])
            if text := self.path.value.strip().strip('"'):
                self._robot = Path(text).expanduser()
        self._check()

    def _check(self, _: Any = None) -> None:
        if self._robot is None:
            return
        with self._working():
            self._clear()
            self.report = report = check_robot(self._robot, progress=self._say, **chosen_options(self.controls))
            self.result.children = [widgets.HTML(caption_html(self._robot.name) + report._repr_html_())]
            self.mend.layout.display = None if any(finding.cure for finding in report.findings) else "none"
            self._say("building the explorer")
            experiment = report.experiment()
            self.explorer.children = [widgets.HTML(report._caption(experiment)), steel.explore(experiment)]

    def _mend(self, _: Any) -> None:
        """The copy goes beside the robot, so that its paths to meshes and includes stay as they are."""
        if self.report is None or self._robot is None:
            return
        with self._working():
            self._say("writing the mended file and checking it")
            stem = self._robot.name.removesuffix(".xacro").rsplit(".", 1)[0]
            suffix = ".urdf" if self.report.to_dict()["robot"]["format"] == "URDF" else ".xml"
            mended = self.report.fix(self._robot.with_name(f"{stem}.mended{suffix}"))
            self.mended.value = _mended_html(mended, str(mended).replace(f"{self._folder}{os.sep}", ""))

    @contextlib.contextmanager
    def _working(self) -> Iterator[None]:
        """The controls are off meanwhile, so that they never show options that the report is not for."""
        self._busy = True
        self._enable(False)
        try:
            yield
            self.status.value = ""
        except Exception as error:  # nothing else would show an error that is raised in a widget's callback
            self.status.value = f'<p role="alert"><b>The check stopped.</b> {escape(str(error))}</p>'
        finally:
            self._busy = False
            self._enable(True)

    def _enable(self, on: bool) -> None:
        for widget in self._inputs:
            widget.disabled = not on

    def _clear(self) -> None:
        shown = [*self.result.children, *self.explorer.children]
        self.result.children, self.explorer.children, self.report = [], [], None
        self.mended.value, self.mend.layout.display = "", "none"
        for widget in shown:
            widget.close()

    def _say(self, stage: str) -> None:
        self.status.value = f"{escape(stage[0].upper() + stage[1:])}…"


def _mended_html(mended: Mended, text: str) -> str:
    def link(path: Path) -> str:
        data, name = base64.b64encode(path.read_bytes()).decode(), escape(path.name)
        return f'<a download="{name}" href="data:application/octet-stream;base64,{data}">{name}</a>'

    links = ", ".join(map(link, mended.written.files))
    return styled(f'<p>Download, and keep beside the original: {links}</p><pre tabindex="0">{escape(text)}</pre>')
