import base64
import hashlib
import json

import numpy as np
import pytest

from steel.view.terminal import run_chapter
from tests.book.chapter import BOOK, read
from tests.test_stored import STORED

SPRINGS = BOOK / "joints/springs.ipynb"


def test_a_chapter_is_printed_and_recorded(tmp_path, capsys):
    settings = ["stiffness=24000", "damped_chain.damping=0.002", "as_drive=false"]
    run_chapter(SPRINGS, record=tmp_path / "out.json", device="cpu", settings=settings)
    printed, replay = capsys.readouterr().out, json.loads((tmp_path / "out.json").read_text())
    assert "springs: stiffness=24000 damping=0.3" in printed and "damped_chain: damping=0.002" in printed
    assert printed.count("Diverged at") == 3
    assert printed.count("Within 1° after: diverged") == 3 and "Within 1° after: never" in printed
    assert printed.count("J that no force put in") == 3
    assert replay["script_sha256"] == hashlib.sha256(SPRINGS.read_bytes()).hexdigest()

    c = read("joints/springs")
    results = [c.springs.run(stiffness=24_000), c.damped_chain.run(damping=0.002)]
    runs = [(result.experiment, run) for result in results for run in result.runs]
    for variant, (experiment, run) in zip(replay["variants"], runs, strict=True):
        assert (variant["fps"], variant["frames"]) == (experiment.fps, len(run["t"]))
        np.testing.assert_array_equal(np.frombuffer(base64.b64decode(variant["poses"]), "<f4"), run["body_q"].ravel())
    free, sprung = (variant["metric"][-1]["Angle (°)"] for variant in replay["variants"][:2])
    assert free == pytest.approx(60 - np.degrees(5), abs=0.01) and sprung is None


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"settings": ["stiffness"]}, "NAME=VALUE"),
        ({"settings": ["mass=1"]}, "no parameter 'mass': springs has stiffness"),
        ({"settings": ["damped_chain.stiffness=1"]}, "no parameter 'damped_chain.stiffness'"),
        ({"settings": ["stiffness=high"]}, "stiffness must be a finite number, not 'high'"),
        ({"settings": ["stiffness=nan"]}, "stiffness must be a finite number"),
        ({"settings": ["rate=0"]}, "dt must be"),
        ({"settings": ["armature=-1"]}, "joint_armature must be"),
        ({"settings": ["spring_mode=soft"]}, "spring_mode must be one of"),
        ({"device": "cuda:99"}, "cuda:99"),
    ],
)
def test_bad_input_is_named_and_the_old_file_is_kept(tmp_path, keywords, words):
    (tmp_path / "out.json").write_bytes(old := (STORED / "replay.json").read_bytes())
    with pytest.raises(ValueError, match=words):
        run_chapter(SPRINGS, record=tmp_path / "out.json", **keywords)
    assert (tmp_path / "out.json").read_bytes() == old


def test_a_notebook_without_an_experiment_is_refused(tmp_path):
    (tmp_path / "empty.ipynb").write_text('{"cells": []}')
    with pytest.raises(ValueError, match="declares no experiment"):
        run_chapter(tmp_path / "empty.ipynb")


def test_a_notebook_is_not_recorded_over_and_is_not_run(tmp_path):
    (path := tmp_path / "mine.ipynb").write_text(text := '{"cells": [{"cell_type": "code", "source": "1 / 0"}]}')
    with pytest.raises(ValueError, match="mine.ipynb exists and is not a replay"):
        run_chapter(path, record=path)
    assert path.read_text() == text
