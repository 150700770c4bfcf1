"""The picker of "Your own robot", worked from Python. tests/book/test_lab_copy.py works it in JupyterLab."""

import base64
import inspect
import re

import ipywidgets
import pytest

import steel
from steel.check.picker import Picker
from tests.check.samples import ARM, WEAK_SHOULDER, edited, wrist


@pytest.fixture
def picker(monkeypatch):
    monkeypatch.setattr(steel.check.report.report.Report, "_caption", lambda *_: "")
    monkeypatch.setattr(steel, "explore", lambda experiment: ipywidgets.Label(experiment.title))
    return Picker()


def upload(picker, *paths):
    picker.upload.value = tuple({"name": path.name, "content": path.read_bytes()} for path in paths)


def shown(picker):
    return "".join(child.value for child in picker.result.children)


def test_every_option_of_the_check_has_a_control(picker):
    assert set(picker.controls) == set(inspect.signature(steel.check_robot).parameters) - {"path", "progress"}


def test_the_flag_that_the_advice_names_is_a_control_that_checks_again(picker, tmp_path):
    picker.path.value = str(wrist(tmp_path))
    assert "is unsound for MuJoCo" in shown(picker)
    flag, value = re.search(r"here, (--\S+) (\w+)\)", shown(picker)).groups()
    next(control for control in picker.controls.values() if control.description == flag).value = value
    assert "is sound for MuJoCo" in shown(picker) and picker.mend.layout.display == "none"


def test_typed_options_are_read_as_the_command_reads_them(picker):
    picker.controls["dt"].value, picker.controls["ke"].value = "1/500", "500 w*=20"
    picker.path.value = str(ARM)
    assert "at a step of 2 ms" in shown(picker) and [row.ke for row in picker.report.joints] == [500, 500, 20]


def test_no_report_outlives_its_file_or_its_options(picker, tmp_path):
    picker.path.value = str(path := edited(tmp_path, {}))
    assert picker.report.sound and picker.explorer.children
    edited(tmp_path, WEAK_SHOULDER)
    picker.again.click()
    assert not picker.report.sound
    for control, value, cause in (
        (picker.controls["kd"], "<b>", "--kd: &#x27;&lt;b&gt;&#x27; is neither"),
        (picker.path, f"{path}.gone", "does not exist"),
        (picker.path, "", ""),
    ):
        before, control.value = control.value, value
        assert cause in picker.status.value and picker.report is None and not picker.path.disabled
        assert (shown(picker), picker.explorer.children, picker.mend.layout.display) == ("", (), "none")
        control.value = before
        assert picker.report is not None


def test_an_uploaded_xacro_finds_its_include_and_is_offered_mended(picker, tmp_path):
    xacro = 'xmlns:xacro="http://www.ros.org/wiki/xacro"'
    (part := tmp_path / "effort.xacro").write_text(f'<robot {xacro}><xacro:arg name="effort" default="40"/></robot>')
    edits = {'name="arm">': f'name="arm" {xacro}><xacro:include filename="effort.xacro"/>', '"40"': '"$(arg effort)"'}
    upload(picker, part, edited(tmp_path, edits, name="arm.urdf.xacro"))
    assert picker.main.value == "arm.urdf.xacro" and picker.report.sound
    picker.controls["xacro_args"].value = "effort:=8"
    assert not picker.report.sound and picker.mend.layout.display is None
    picker.mend.click()
    name, data = re.search(r'download="(.+?)" href="data:.*?base64,(.+?)"', picker.mended.value).groups()
    (tmp_path / name).write_bytes(base64.b64decode(data))
    assert name == "arm.mended.urdf" and steel.check_robot(tmp_path / name).findings == []
    picker.controls["xacro_args"].value = ""
    assert picker.mended.value == ""
