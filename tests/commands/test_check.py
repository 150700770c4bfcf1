"""The command: exit statuses, text, JSON and the page."""

import json
import os
import re
import shlex
import subprocess
import sys

import pytest

from steel.cli import main
from tests.check.samples import ARM, TINY_DAMPED_HAND, WEAK_SHOULDER, edited, wrist


def status(*arguments):
    return main(["check", *map(str, arguments)])


def test_the_status_tells_sound_from_unsound_from_unreadable(tmp_path, capsys):
    assert status(ARM) == 0
    assert capsys.readouterr().out.startswith("arm is sound for Steel at a step of 4.17 ms: nothing found.")
    assert status(edited(tmp_path, WEAK_SHOULDER)) == 1
    text = capsys.readouterr().out
    assert "1. ERROR: shoulder" in text and "Fix: Raise the effort limit" in text and "Drive saturation" in text
    assert status(edited(tmp_path, {"</robot>": ""}), "--json") == 2
    said = capsys.readouterr()
    assert "broken XML" in said.err and "Traceback" not in said.err
    assert json.loads(said.out)["verdict"] == "unchecked"


def test_a_verdict_that_lacks_something_has_its_own_status(tmp_path, capsys):
    assert status(edited(tmp_path, {'<dynamics damping="0.2"': '<Dynamics damping="0.2"'}), "--json") == 3
    report = json.loads(capsys.readouterr().out)
    assert report["verdict"] == "not checked" and "<Dynamics>" in report["left_out"][0]


def test_fix_prints_the_diff_and_a_command_that_passes(tmp_path, capsys):
    path = wrist(tmp_path, actuator='<motor joint="wrist"/>')
    loop = ["--for", "MuJoCo", "--drives", "explicit", "--control-rate", "100", "--ke", "2", "--kd", "0.1"]
    assert status(path, *loop, "--fix", tmp_path / "out.xml") == 1
    text = capsys.readouterr().out
    assert "explicit PD loop at 100 Hz" in text and re.search(r'^\+.*armature="', text, re.MULTILINE)
    assert status(*shlex.split(text.splitlines()[-1])[2:]) == 0
    before = path.read_bytes()
    assert status(path, "--fix", path) == 2 and path.read_bytes() == before


def test_a_warning_fails_only_when_strict():
    assert status(ARM, "--ke", "shoulder=30") == 0
    assert status(ARM, "--ke", "shoulder=30", "--strict") == 1


def test_options_reach_the_report(capsys):
    gains = ["--ke", "500", "--ke", "w*=20", "--kd", "elbow=7", "--armature", "0.01"]
    status(ARM, "--json", "--dt", "1/500", "--floating", "--damping-mode", "implicit", "--integrator", "stable", *gains)
    report = json.loads(capsys.readouterr().out)
    modes = {"damping_mode": "implicit", "spring_mode": "explicit", "integrator": "stable"}
    assert report["settings"].items() >= {"dt": 0.002, **modes}.items() and report["robot"]["dofs"] == 9
    assert [(joint["ke"], joint["armature"]) for joint in report["joints"]] == [(500, 0.01), (500, 0.01), (20, 0.01)]
    assert report["joints"][1]["kd"] == 7


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["gone.urdf"], "does not exist"),
        ([ARM.parent], "is not a file"),
        ([ARM, "--dt", "0"], "dt must be"),
        ([ARM, "--dt", "nan"], "dt must be"),
        ([ARM, "--dt", "1e6"], "dt must be"),
        ([ARM, "--dt", "1e-308"], "dt must be"),
        ([ARM, "--ke=-1"], "ke must be"),
        ([ARM, "--kd", "knee=1"], "The joints are shoulder, elbow and wrist"),
        ([ARM, "--package-dir", "gone"], "does not exist"),
        ([ARM, "--html", "gone/report.html"], "folder that exists"),
    ],
)
def test_a_bad_argument_is_named(capsys, arguments, cause):
    assert status(*arguments) == 2
    assert cause in capsys.readouterr().err


def test_the_page_never_replaces_the_robot(tmp_path):
    path = edited(tmp_path, {})
    assert status(path, "--html", path) == 2
    assert path.read_bytes() == ARM.read_bytes()


@pytest.mark.parametrize(
    ("name", "cause"), [("mine.html", "not a page that Steel saved"), ("new.txt", "ends in .html")]
)
def test_a_bad_page_is_refused_before_the_check(tmp_path, capsys, name, cause):
    (tmp_path / "mine.html").write_text("<html>mine")
    assert status(ARM, "--html", tmp_path / name) == 2
    said = capsys.readouterr().err
    assert cause in said and "reading the robot" not in said
    assert [path.read_text() for path in tmp_path.iterdir()] == ["<html>mine"]


def test_a_process_prints_only_json_even_in_an_ascii_locale(tmp_path):
    path = edited(tmp_path, TINY_DAMPED_HAND | {'"wrist"': '"poignée"'})
    command = [sys.executable, "-m", "steel", "check", path, "--json", "--damping-mode", "explicit"]
    done = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert done.returncode == 1
    assert json.loads(done.stdout)["findings"][0]["joint"] == "poignée"
