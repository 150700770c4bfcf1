"""The way from an MJCF file to MuJoCo's compiled model: errors, limits, meshes and the base."""

import subprocess
import sys

import numpy as np
import pytest

import steel
from steel.robot import confined
from tests.robot.files import mesh_at, mjcf, write

pytestmark = pytest.mark.filterwarnings("error::steel.SteelWarning")
BODY = '<body name="b"><joint name="j"/><geom size="0.1"/>{}</body>'
MESH = '<asset><mesh name="m" file="{}"/></asset>'


@pytest.mark.parametrize(
    ("world", "before", "cause"),
    [
        (BODY.format('<geom type="Box" size="1 1 1"/>'), "", "robot.xml, line 2: .*'Box'.*'box'"),
        (BODY.format('<joint type="revolute"/>'), "", "line 2: .*'revolute'.*'hinge'"),
        ('<include file="part.xml"/>', "", "part.xml, line 3: .*'stifness'"),
        ('<body name="b"><joint/></body>', "", "line 2: .*mass and inertia"),
        (BODY.format('<joint damping="nan"/>'), "", "line 2: .*finite"),
        (BODY.format('<joint name="k" armature="-1"/>'), "", "joint k has a negative armature"),
        ("", '<option timestep="0"/>', "timestep"),
        ("", '<include file="robot.xml"/>', "includes itself"),
        ("", '<include file="gone.xml"/>', "gone.xml was not found"),
        ("", '<include file="http://example.invalid/a.xml"/>', "on the network"),
        ("", '<extension><plugin plugin="some.library"/></extension>', "some.library"),
        (f'<replicate count="100"><replicate count="100">{BODY}</replicate></replicate>', "", "10000 bodies"),
        ('<composite type="cable" count="100000000 1 1"/>', "", "line 2: .*past the limit"),
        ('<include file="0.xml"/>', "", "200 included files"),
    ],
)
def test_a_refusal_has_the_file_the_line_and_the_cause(tmp_path, monkeypatch, world, before, cause):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "part.xml", '<mujoco><body>\n<joint/>\n<joint stifness="5"/></body></mujoco>')
    for i in range(30):  # a billion bodies
        write(
            tmp_path / f"{i}.xml", "<mujoco>" + (f'<include file="{i + 1}.xml"/>' * 2 if i < 29 else "") + "</mujoco>"
        )
    with pytest.raises(ValueError, match=cause):
        steel.load_robot(mjcf(tmp_path, world, before))
    assert not (tmp_path / "MUJOCO_LOG.TXT").exists()


def test_the_compiler_runs_under_a_limit_of_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(confined, "MAX_MEMORY", 2e8)
    with pytest.raises(ValueError, match="past the limit of 0.2 GB"):
        steel.load_robot(mjcf(tmp_path, before='<size nuser_body="30000000"/>'))


@pytest.mark.parametrize("file", ["gone.stl", "damaged.stl", "https://example.invalid/a.stl"])
def test_what_is_only_seen_stops_nothing(tmp_path, file):
    write(tmp_path / "damaged.stl", "version 1\noid sha256:0\nsize 684\n")
    looks = '<asset><texture name="t" type="2d" file="gone.png"/><material name="m" texture="t"/></asset>'
    seen = '<geom type="mesh" mesh="m" contype="0" conaffinity="0" density="0" material="m"/>'
    robot = steel.load_robot(mjcf(tmp_path, BODY.format(seen), MESH.format(file) + looks))
    assert robot.builder.body_mass == pytest.approx([4.18879]) and file.rpartition("/")[2] in robot.notes[0]


def test_a_missing_mesh_that_collides_or_weighs_is_named(tmp_path):
    before = '<compiler meshdir="parts é"/>' + MESH.format("a.stl")
    path = mjcf(tmp_path, '<body name="b"><joint/><geom type="mesh" mesh="m"/></body>', before)
    with pytest.warns(steel.SteelWarning, match="inertia .* b .*a.stl.*contacts .*a.stl"):
        robot = steel.load_robot(path, drawn=False)
    assert robot.unweighed == ["b"] and robot.left_out_of_contacts == robot.left_out[1:]
    mesh_at(tmp_path / "parts é/a.stl")
    assert steel.load_robot(path, drawn=False).builder.body_mass == pytest.approx([6])


@pytest.mark.parametrize("free", [False, True])
def test_the_base_is_set_free_or_held_and_keyframes_follow(tmp_path, free):
    base = f'<body name="base" pos="0 0 1">{"<freejoint/>" * free}<geom size="0.1"/>{BODY.format("")}</body>'
    keys = f'<keyframe><key name="home" qpos="{"0 0 2 1 0 0 0 " * free}0.3"/></keyframe>'
    robot = steel.load_robot(mjcf(tmp_path, base, after=keys), floating=not free)
    assert robot.floating != free
    assert robot.keyframes["home"]["joint_q"] == pytest.approx(np.array([0.3] if free else [0, 0, 1, 0, 0, 0, 1, 0.3]))


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: f'\n \n<?xml version="1.0"?>{text}'.replace("\n", "\r\n").encode(),
        lambda text: f'<?xml version="1.0" encoding="ISO-8859-1"?>{text}'.encode("latin-1"),
    ],
)
def test_how_a_file_is_saved_changes_nothing(tmp_path, saved):
    write(tmp_path / "mes robots é/part.xml", saved(f"<mujoco>{BODY.format('')}</mujoco>".replace('"j"', '"coudé"')))
    text = '<mujoco><worldbody><include file="part.xml"/></worldbody></mujoco>'
    assert steel.load_robot(write(tmp_path / "mes robots é/bras.MJCF", saved(text))).joint_names == ["coudé"]


def test_xacro_expands_mjcf_too(tmp_path):
    mesh_at(tmp_path / "a.stl")
    body = '<body><joint damping="${2 * $(arg d)}"/><geom type="mesh" mesh="m"/></body>'
    robot = steel.load_robot(mjcf(tmp_path, body, MESH.format("a.stl"), name="a.xml.xacro"), xacro_args={"d": 2})
    assert robot.builder.joint_damping == [4] and robot.builder.body_mass == pytest.approx([6])


def test_mujoco_is_loaded_only_for_mjcf():
    code = "import sys, steel; steel.load_robot, steel.Simulation, steel.SolverSteel; sys.exit('mujoco' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
