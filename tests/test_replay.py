import base64
import hashlib
import json
import sys

import newton
import numpy as np
import pytest

import steel
from steel.replay import Recorder
from tests.damage import damaged
from tests.test_stored import STORED
from tests.view.scenes import arm, every_shape, napkin


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """A tutorial's script, and the file that it writes."""
    path = tmp_path_factory.mktemp("replays") / "out.json"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", [__file__, "--own-flag", "--record", str(path), "--device", "cpu"])
        recorder = Recorder(fps=30)
    model = arm().finalize()
    solver, state, spare = steel.SolverSteel(model), model.state(), model.state()
    newton.eval_fk(model, model.joint_q, model.joint_qd, state)
    run = recorder.variant("swing", model)
    for _ in range(recorder.frames(0.5)):
        run.frame(state, angle=state.joint_q.numpy()[0], lost=np.nan, phase="free")
        for _ in range(8):
            solver.step(state, spare, model.control(), None, 1 / 240)
            state, spare = spare, state
    run.check(solver)
    recorder.save()
    return path


def test_the_file_has_the_documented_form(recorded):
    replay = json.loads(recorded.read_text())
    run = replay["variants"][0]
    about = {"script", "script_sha256", "newton_commit", "newton_version", "warp_version", "gpu", "fps", "variants"}
    counts = {"label": "swing", "fps": 30, "ghost": False, "slot": None, "scene": None, "bodies": 1, "frames": 16}
    flags = {"awake": None, "particles": None, "overflow": False}
    assert set(replay) == about and set(run) == {*counts, *flags, "poses", "shapes", "metric", "wall_s"}
    assert (counts | flags).items() <= run.items()
    with open(__file__, "rb") as script:
        assert replay["script_sha256"] == hashlib.file_digest(script, "sha256").hexdigest()

    expected = steel.rollout(arm().finalize(), seconds=0.5)
    poses = np.frombuffer(base64.b64decode(run["poses"]), "<f4").reshape(16, 1, 7)
    np.testing.assert_allclose(poses, expected.body_q, atol=1e-6)
    assert run["metric"][-1] == {"angle": round(float(expected.joint_q[-1, 0]), 5), "lost": None, "phase": "free"}
    assert run["shapes"] == [{"b": 0, "t": 7, "s": pytest.approx([0.2, 0.02, 0.02]), "x": [0, 0, 0, 0, 0, 0, 1]}]


def test_it_opens_with_a_plot_of_each_number(recorded):
    player = steel.explore(recorded)
    assert [plot["title"] for plot in player._spec["plots"]] == ["angle"] and player._spec["seconds"] == 0.5


def test_saving_prints_each_run_and_flags_dropped_rows(capsys):
    recorder, model = Recorder(argv=[]), arm().finalize()
    solver = steel.SolverSteel(model)
    solver.constraint_overflow.fill_(1)
    run = recorder.variant("tight", model)
    run.frame(model.state(), angle=1 / 3)
    run.check(solver)
    capsys.readouterr()
    assert recorder.save() is None
    line = capsys.readouterr().out
    assert line.startswith('tight: {"angle": 0.33333}') and "dropped" in line


def test_meshes_sleep_flags_and_particles_are_kept(tmp_path):
    builder = every_shape()
    builder.add_particle((0, 0, 1), (0, 0, 0), 1.0, radius=0.25)
    model, recorder = builder.finalize(), Recorder(record=tmp_path / "all.json", argv=[])
    state = model.state()
    recorder.variant("all", model).frame(state, awake=np.arange(9) % 2, particles=state.particle_q)
    run = json.loads(recorder.save().read_text())["variants"][0]
    assert [len(shape["v"]) // 3 for shape in run["shapes"] if "v" in shape][:2] == [4, 4]
    assert run["awake"] == [[0, 1] * 4 + [0]] and (run["particles"]["count"], run["particles"]["radius"]) == (1, 0.25)
    assert steel.explore(recorder.path)._shown["runs"][0]["body_q"]["shape"] == (1, 10, 7)


@pytest.mark.parametrize(("kept", "sheet", "balls"), [(10, 9, 1), (5, 0, 5)])
def test_cloth_is_a_sheet_and_every_other_particle_a_ball(tmp_path, kept, sheet, balls):
    """A script may record only some particles, and the file then has triangles that do not fit them."""
    model, recorder = napkin().finalize(), Recorder(record=tmp_path / "cloth.json", argv=[])
    run, places = recorder.variant("cloth", model), model.particle_q.numpy()[:kept]
    for drop in (0, 0.25):
        run.frame(model.state(), particles=places - (0, 0, drop))
    (shown,) = steel.explore(recorder.save())._shown["runs"]
    found = {name: np.frombuffer(x["data"], "<f4").reshape(x["shape"]) for name, x in shown.items()}
    corners, loose = found.get("particle_q", np.zeros((2, 0, 3))), found["body_q"][..., :3]
    assert (corners.shape[1], loose.shape[1]) == (sheet, balls)
    np.testing.assert_array_equal(np.concatenate([loose, corners], axis=1), [places, places - (0, 0, 0.25)])


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"fps": 0}, "fps"),
        ({"fps": 1e308}, "fps"),
        ({"fps": 10**400}, "fps"),
        ({"fps": 1e-308}, "fps"),
        ({"device": "cuda:99"}, "cuda:99"),
        ({"record": "no/such/folder.json"}, "folder"),
    ],
)
def test_bad_settings_are_refused_before_any_run(keywords, words):
    with pytest.raises(ValueError, match=words):
        Recorder(argv=[], **keywords)


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        ({"poses": "AAAA"}, "'poses' is not base64 of 16 × 1 × 7"),
        ({"poses": "?"}, "'poses' is not base64"),
        ({"frames": "many"}, "'frames' cannot be"),
        ({"frames": 10**30}, "'poses'"),
        ({"fps": 0}, "0 fps"),
        ({"metric": []}, "'metric'"),
        ({"label": None}, "'label'"),
        ({"shapes": [{"b": 5, "t": 7}]}, "body 5"),
        ({"shapes": [{"b": 0, "t": 99}]}, "type 99"),
        ({"shapes": [{"b": 0, "t": 7, "s": [1, None, 1]}]}, "'s'"),
        ({"shapes": [{"b": 0, "t": 8, "s": [1] * 3, "x": [0] * 7, "v": [0] * 9, "i": [0, 1, 3]}]}, "vertex"),
        ({"particles": {"count": 2}}, "'radius' is missing"),
    ],
)
def test_a_damaged_variant_is_named(recorded, tmp_path, damage, words):
    replay = json.loads(recorded.read_text())
    replay["variants"][0] |= damage
    (tmp_path / "bad.json").write_text(json.dumps(replay))
    with pytest.raises(ValueError, match=f"bad.json is a damaged replay file: in variant 1, .*{words}"):
        steel.explore(tmp_path / "bad.json")


@pytest.mark.parametrize("content", [b"", b'{"variants": [{"lab', b"\x89PNG\xff", b"[]", b"{}", b'{"variants": []}'])
def test_another_kind_of_file_is_named(tmp_path, content):
    (tmp_path / "odd.json").write_bytes(content)
    with pytest.raises(ValueError, match="odd.json is .* replay file"):
        steel.explore(tmp_path / "odd.json")


@pytest.mark.parametrize("seconds", [1e9, 1e308, 10**400], ids=["1e9", "1e308", "10**400"])
def test_a_run_of_too_many_frames_is_refused(seconds):
    with pytest.raises(ValueError, match="limit of 10,000,000 frames"):
        Recorder(argv=[]).frames(seconds)


def test_a_recording_replaces_only_a_replay(recorded, tmp_path):
    path = tmp_path / "data.json"
    for replay in (recorded, STORED / "replay.json"):
        path.write_bytes(replay.read_bytes())
        recorder = Recorder(argv=["--record", str(path)], script='a "quoted" é.py')
        assert json.loads(recorder.save().read_bytes())["variants"] == []
        recorder.save()
    path.write_text(mine := '{"script": "train.py", "fps": 30, "variants": []}')
    for write in (recorder.save, lambda: Recorder(argv=["--record", str(path)])):
        with pytest.raises(ValueError, match="data.json exists and is not a replay"):
            write()
    assert path.read_text() == mine


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_any_damage_gives_a_message_or_a_replay_that_plays(tmp_path, monkeypatch):
    builder = every_shape()
    builder.add_particle((0, 0, 1), (0, 0, 0), 1.0, radius=0.25)
    model, recorder = builder.finalize(), Recorder(record=tmp_path / "all.json", argv=[])
    run, state = recorder.variant("all", model, slot=0), model.state()
    for height in (1.0, 0.5):
        run.frame(state, particles=state.particle_q, height=height)
    monkeypatch.setattr("steel.view.replay_file.Player", lambda spec, *_: spec)  # a widget is slow to make
    refused = 0
    for text in damaged(json.loads(recorder.save().read_bytes()), 1000):
        recorder.path.write_text(text)
        try:
            json.dumps(steel.explore(recorder.path), allow_nan=False)
        except ValueError as error:
            assert "all.json" in str(error)
            refused += 1
    assert 300 < refused < 1000
