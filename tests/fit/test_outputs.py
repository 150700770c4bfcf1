"""The command, the file and the page that it writes, and the picker."""

import inspect
import json

import mujoco
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import steel
from steel.bench.fit_logs import SERVO
from steel.cli import main
from steel.fit.picker import Picker
from tests.fit.samples import MOTOR, URDF, fit, motor, servo


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "servo.xml").write_text(SERVO)
    pd.DataFrame(servo().log).to_csv("log.csv", index=False)
    return tmp_path


def test_steel_fit_is_the_function_although_it_is_a_package():
    assert inspect.ismodule(steel.fit) and list(inspect.signature(steel.fit).parameters)[:2] == ["robot", "logs"]


def test_the_command_prints_json_and_writes_the_robot_and_a_page_whose_sliders_run(files, capsys, page):
    name = "<img src=x onerror=alert(1)>"
    (files / "servo.xml").write_text(SERVO.replace('model="servo"', f'model="{name.replace("<", "&lt;")}"'))
    flags = "--fit armature,damping --fit friction,delay --json --out out.xml --html fit.html"
    assert main(["fit", "servo.xml", "log.csv", *flags.split()]) == 0
    out, err = capsys.readouterr()
    found = json.loads(out)["parameters"]
    assert all(found[key]["low"] < value < found[key]["high"] for key, value in servo().truth.items())
    assert "fitting 4 values" in err and "not written: elbow.delay" in err
    model = mujoco.MjModel.from_xml_path("out.xml")
    written = [model.dof_armature[0], model.dof_damping[0], model.dof_frictionloss[0]]
    np.testing.assert_allclose(written, [own["value"] for own in found.values()][:3], rtol=1e-6)

    page.emulate_media(reduced_motion="reduce")
    page.goto((files / "fit.html").as_uri())
    expect(page.get_by_role("heading", level=1)).to_have_text(f"Fit of {name}")
    assert page.locator(".steel-frame svg").count() == 2
    explorer = page.locator(".steel-explorer")
    explorer.scroll_into_view_if_needed()
    expect(explorer.locator(".steel-readout")).to_contain_text("0.000", timeout=120_000)
    explorer.get_by_role("button", name="Before the fit").click()
    expect(explorer.locator(".steel-readout")).to_contain_text("0.1", timeout=120_000)
    page.wait_for_function("document.querySelector('.steel-explorer').parts.stage.panels[0].variantViews?.length === 2")
    assert page.problems == []


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("log.csv --out log.csv", "log.csv exists and is not a robot that Steel wrote"),
        ("log.csv --out servo.xml", "the robot's own file"),
        ("log.csv --html log.csv", "log.csv exists"),
        ("log.csv --out a.html --html a.html", "both name"),
        ("log.csv --set kp=much", "needs a number"),
        ("none.csv", "there is no log at none.csv"),
        ("servo.xml", "no column called time"),
    ],
)
def test_a_bad_command_names_its_cause_and_changes_no_file(files, capsys, words, cause):
    before = {path: path.read_bytes() for path in files.iterdir()}
    assert main(["fit", "servo.xml", *words.split()]) == 1
    assert cause in capsys.readouterr().err and {path: path.read_bytes() for path in files.iterdir()} == before


def test_gains_are_written_as_the_file_states_them(files):
    """Through a gear of 2, a quarter of the gains act at the joint. With a damping ratio, kv would follow the mass."""
    geared = SERVO.replace('kp="15" kv="0.25"', 'kp="3" dampratio="0.3" gear="2"')
    (files / "servo.xml").write_text(geared)
    before = mujoco.MjModel.from_xml_string(geared)
    result = steel.fit("servo.xml", "log.csv", "kp,armature,damping,friction,delay", values={"com_z": -0.18})
    result.write("out.xml")
    model = mujoco.MjModel.from_xml_path("out.xml")
    kp = result.parameters["elbow.kp"]
    assert kp.initial == 12 and kp.low < 15 < kp.high
    np.testing.assert_allclose(
        model.actuator_biasprm[0, 1:3], [-kp.value / 4, before.actuator_biasprm[0, 2]], rtol=1e-5
    )


def test_the_explorer_of_a_log_of_efforts_follows_it_from_any_start():
    experiment = fit(URDF, motor()).experiment()
    assert all(experiment.run(log_start=start).readout("RMS error to the log")[0] < 2e-3 for start in (0, 1.5))
    assert experiment.run(forearm_mass=0.5).readout("RMS error to the log")[0] > 0.01


def test_the_picker_fits_uploads_and_shows_what_stops_it():
    picker = Picker()
    picker.run.click()
    assert "Choose a robot" in picker.status.value
    log = pd.DataFrame(motor()).rename(columns={"effort": "<b>tau"}).to_csv(index=False).encode()
    picker.uploads["robot"].value = ({"name": "../arm.xml", "content": MOTOR.encode()},)
    picker.uploads["log"].value = ({"name": "run.csv", "content": log},)
    picker.fields["column"].value = "effort=torque"
    picker.run.click()
    assert "no column &#x27;torque&#x27;" in picker.status.value and "&lt;b&gt;tau" in picker.status.value
    picker.fields["column"].value = "effort=<b>tau"
    picker.run.click()
    assert picker.status.value == "" and picker.result.values["elbow.friction"] == pytest.approx(0.15, rel=0.03)
    assert 'download="arm.fitted.xml"' in picker.shown.children[1].value and len(picker.shown.children) == 3
