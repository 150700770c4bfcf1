"""The command `steel`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import steel
from steel.cli import COMMANDS, main
from steel.experiment.chapters import cells

ROOT = Path(__file__).parents[2]


def test_help_for_every_command_loads_nothing_heavy():
    code = f"""
import contextlib, sys
from steel.cli import main
for arguments in [["--version"], *([name, "--help"] for name in {list(COMMANDS)})]:
    with contextlib.suppress(SystemExit):
        main(arguments)
assert not {{"warp", "newton", "sphinx", "ipywidgets", "matplotlib", "yaml", "filelock"}} & set(sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert f"steel {steel.__version__}" in done.stdout
    for name in ("build", "lab", "run", "bench", "check"):
        assert f"usage: steel {name}" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["run", "sprngs"], "no page 'sprngs'; the book has"),
        (["run", "springs", "--device", "cuda:99"], "no device 'cuda:99'"),
        (["run", "springs", "--set", "stifness=1"], "stifness"),
        (["run", "springs", "--record", "no/folder.json"], "no"),
        (["run", "options"], "not a notebook"),
        (["run", "a file"], "not a notebook"),
        (["lab", "sprngs"], "no page 'sprngs'"),
        (["lab", "--dir", "a file"], "is a file"),
        (["build", "nowhere"], "there is no"),
    ],
)
def test_bad_input_gets_one_line_that_names_it(arguments, words, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("a file").write_text("words")
    assert main(arguments) == 1
    last = capsys.readouterr().err.splitlines()[-1]
    assert last.startswith(f"steel {arguments[0]}: ")
    assert words in last
    assert [path.name for path in tmp_path.iterdir()] == ["a file"]


@pytest.mark.parametrize("arguments", [[], ["fly"], ["build", "--fast"]])
def test_a_command_line_that_cannot_be_read_exits_with_2(arguments):
    with pytest.raises(SystemExit) as stop:
        main(arguments)
    assert stop.value.code == 2


def test_run_records_a_chapter_by_name_from_any_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["run", "springs", "--record", "out.json", "--device", "cpu", "--set", "stiffness=600"]) == 0
    assert json.loads(Path("out.json").read_bytes())["variants"][0]["frames"] > 1


def test_lab_opens_the_readers_copy_and_keeps_an_edit(tmp_path, monkeypatch, capsys):
    launched = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("os.environ", dict(os.environ))
    monkeypatch.setattr("jupyterlab.labapp.LabApp.launch_instance", launched.append)
    assert main(["lab", "--copy-only"]) == 0
    mine = tmp_path / "steel-book/joints/springs.ipynb"
    copied, original = (
        [cell for cell in cells(path) if cell[0] == "code"] for path in (mine, ROOT / "book/joints/springs.ipynb")
    )
    assert copied == original != []  # the links of its text are rewritten for JupyterLab
    mine.write_text("edited")
    assert main(["lab", "springs", "--no-browser", "--port", "9000", "--", "--debug"]) == 0
    assert mine.read_text() == "edited"
    assert "kept your" in capsys.readouterr().err
    [(root, url, *extra)] = launched
    assert root.endswith(str(tmp_path / "steel-book"))
    assert url.endswith("/lab/tree/joints/springs.ipynb")
    assert extra[-3:] == ["--port=9000", "--no-browser", "--debug"]
