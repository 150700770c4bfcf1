"""A file picker for a notebook: choose a robot and its logs, read the fit, and take the fitted file."""

import base64
import os
import shlex
import shutil
import tempfile
import warnings
from html import escape
from pathlib import Path
from typing import Any

import ipywidgets as widgets

from steel.check.report.page import styled
from steel.check.upload import Upload
from steel.fit.pipeline import fit
from steel.fit.report.result import Fit
from steel.robot.load import read_robot
from steel.solver.validate import SteelWarning

_NO_KERNEL = "Choosing a file needs Python: open this chapter with <b>steel lab</b>, or run <b>steel fit</b>."
_ROBOTS = (".urdf", ".xml", ".mjcf", ".xacro")
_FIELDS = {
    "fit": "armature,damping,friction",
    "set": "kp=100 kd=2",
    "column": "time=stamp elbow.position=q1",
    "unit": "position=deg time=ms",
    "topic": "/joint_states",
    "target-topic": "/joint_commands",
}


class Picker(widgets.VBox):
    """Upload a robot and one or more logs, or type their paths. `fields` has a text for each flag of the command."""

    def __init__(self) -> None:
        look = {"style": {"description_width": "8em"}, "layout": {"width": "22em", "max_width": "95%"}}
        self.uploads = {"robot": Upload(description="Choose a robot"), "log": Upload(description="Choose logs")}
        self.paths = {name: widgets.Text(placeholder="or type its path") for name in self.uploads}
        self.fields = {
            flag: widgets.Text(description=f"--{flag}", placeholder=f"such as {example}", **look)
            for flag, example in _FIELDS.items()
        }
        self.switches = {
            flag: widgets.Checkbox(description=f"--{flag}", indent=False, layout={"width": "10em"})
            for flag in ("no-floating", "no-contacts")
        }
        self.run = widgets.Button(description="Fit", button_style="primary")
        self.status, self.shown = widgets.HTML(), widgets.VBox()
        self.result: Fit | None = None
        self._folder = tempfile.TemporaryDirectory()
        rows = [[self.uploads[name], self.paths[name]] for name in self.uploads]
        rows += [list(self.fields.values()), [*self.switches.values(), self.run]]
        self._inputs = [widget for row in rows for widget in row]
        boxes = [widgets.HBox(row, layout={"flex_flow": "row wrap"}) for row in rows]
        super().__init__([*boxes, self.status, self.shown])
        for name, upload in self.uploads.items():
            upload.observe(lambda _, name=name: setattr(self.paths[name], "value", ""), "value")
        self.run.on_click(self._fit)
        if os.environ.get("STEEL_PUBLISHING"):  # a published page has no kernel to send the files to
            self.status.value = _NO_KERNEL
            self._enable(False)

    def _enable(self, on: bool) -> None:
        for widget in self._inputs:
            widget.disabled = not on

    def _files(self, name: str) -> list[Path]:
        """A typed path comes before what was uploaded."""
        if typed := self.paths[name].value.strip().strip('"'):
            return [Path(typed).expanduser()]
        if not self.uploads[name].value:
            raise ValueError(f"Choose a {name}, or type its path.")
        shutil.rmtree(folder := Path(self._folder.name, name), ignore_errors=True)
        folder.mkdir()
        files = {folder / Path(item["name"]).name: item["content"] for item in self.uploads[name].value}
        for path, content in files.items():
            path.write_bytes(content)
        return [folder] if folder / "metadata.yaml" in files else list(files)  # which makes them a ROS 2 bag

    def _pairs(self, flag: str) -> dict[str, str]:
        pairs = dict(word.partition("=")[::2] for word in shlex.split(self.fields[flag].value))
        if not all(pairs.values()):
            raise ValueError(f"--{flag} takes names with values, such as {_FIELDS[flag]}")
        return pairs

    def _fit(self, _: Any = None) -> None:
        before, self.shown.children, self.result = self.shown.children, [], None
        for widget in before:
            widget.close()
        self._enable(False)
        try:
            self.result = result = self._result()
            self.shown.children = [widgets.HTML(result._repr_html_()), widgets.HTML(self._download(result))]
            self._say("building the explorer")
            self.shown.children = [*self.shown.children, result.explore()]
            self.status.value = ""
        except Exception as error:  # nothing else would show an error that is raised in a widget's callback
            self.status.value = f'<p role="alert"><b>The fit stopped.</b> {escape(str(error))}</p>'
        finally:
            self._enable(True)

    def _result(self) -> Fit:
        files, logs = self._files("robot"), self._files("log")
        robots = [path for path in files if path.suffix.lower() in _ROBOTS] or files[:1]
        if len(robots) > 1:
            raise ValueError("Choose one robot file. For a robot with included files, type its path.")
        self._robot = read_robot(robots[0], floating=False if self.switches["no-floating"].value else None)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", SteelWarning)  # the result has them
            return fit(
                self._robot,
                logs,
                self.fields["fit"].value.strip() or None,
                values={name: float(text) for name, text in self._pairs("set").items()},
                contacts=not self.switches["no-contacts"].value,
                progress=self._say,
                columns=self._pairs("column"),
                units=self._pairs("unit"),
                topic=self.fields["topic"].value.strip() or None,
                target_topic=self.fields["target-topic"].value.strip() or None,
            )

    def _download(self, result: Fit) -> str:
        """For an uploaded robot. One that was named by its path is the reader's own to write beside."""
        path = Path(str(self._robot.path))
        if not path.is_relative_to(self._folder.name):
            return styled('<p>To write the robot with these values, call <code>picker.result.write("PATH")</code>.</p>')
        out = path.with_name(f"{path.name.split('.')[0]}.fitted{'.urdf' if self._robot.format == 'URDF' else '.xml'}")
        text = result.write(out).replace(f"{out.parent}{os.sep}", "")
        data, name = base64.b64encode(out.read_bytes()).decode(), escape(out.name)
        link = f'<a download="{name}" href="data:application/octet-stream;base64,{data}">{name}</a>'
        return styled(f'<p>Download, and keep beside the original: {link}</p><pre tabindex="0">{escape(text)}</pre>')

    def _say(self, stage: str) -> None:
        self.status.value = f"{escape(stage[0].upper() + stage[1:])}…"
