"""Files as people have them."""

import functools
import socket

import pytest
import trimesh

import steel
from steel.check.reading.robot import checked_robot
from steel.robot.document import MAX_FILE_BYTES
from steel.robot.load import read_robot as load_robot
from tests.check.samples import ARM, WALKER, added, check, edited, found, joint, link, urdf

BOX = '<box size="0.1 0.08 0.06"/>'
DECLARATION = '<?xml version="1.0"?>'


@pytest.fixture(scope="module")
def plain():
    return steel.check_robot(ARM).to_dict()


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    """Every look-up and connection is recorded and refused before it starts."""
    attempts = []

    def refuse(*arguments, **_):
        attempts.append(arguments)
        raise OSError("no network")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    yield
    assert not attempts


def mesh_at(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    trimesh.creation.box((0.1, 0.2, 0.3)).export(path)


def meshes(robot):
    return [source for source in robot.builder.shape_source if source is not None]


SAVED = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "UTF-16": lambda text: text.encode("utf-16"),
    "blank lines first": lambda text: f"\n  \n{text}".encode(),
    "Latin-1": lambda text: text.replace("?>", ' encoding="ISO-8859-1"?><!-- é -->').encode("latin-1"),
    "expanded xacro": lambda text: text.replace("<robot", '<robot xmlns:xacro="http://example.invalid/x"').encode(),
    "default namespace": lambda text: text.replace("<robot", '<robot xmlns="http://example.invalid/x"').encode(),
    "exponents and spaces": lambda text: text.replace('"0 0 0.4"', '" 0  0\t4E-1 "').encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_how_a_file_is_saved_changes_nothing(tmp_path, plain, form):
    path = tmp_path / "mes robots (é)" / "bras droit.URDF"
    path.parent.mkdir()
    path.write_bytes(SAVED[form](ARM.read_text()))
    assert steel.check_robot(path).to_dict() == plain


@pytest.mark.parametrize("name", ["coudé gauche", "肘/1", "it's [a]*", "alias0x"])
def test_a_name_changes_nothing(tmp_path, plain, name):
    report = check(tmp_path, {'"elbow"': f'"{name}"', '"forearm"': f'"{name}"'}).to_dict()
    assert report["joints"][1] == plain["joints"][1] | {"name": name}
    renamed = check(tmp_path, {'"twist"': f'"{name}"', '"shin"': f'"{name}"'}, WALKER, ke={name: 21})
    assert [row.name for row in renamed.joints if row.ke == 21] == [name]


@pytest.mark.parametrize(
    ("reference", "place"),
    [
        ("package://arm/meshes/hand.stl", "arm/meshes/hand.stl"),
        ("package://arm_description/meshes/hand.obj", "arm/meshes/hand.obj"),
        ("package://other/hand.dae", "other/hand.dae"),
        ("package://far/hand.stl", "elsewhere/far/hand.stl"),
        ("$(find arm)/meshes/hand.stl", "arm/meshes/hand.stl"),
        ("../meshes/la main é.STL", "arm/meshes/la main é.STL"),
        ("..\\meshes\\hand.stl", "arm/meshes/hand.stl"),
        ("file://{}/my%20hand.stl", "my hand.stl"),
    ],
)
def test_mesh_paths_resolve(tmp_path, reference, place):
    mesh_at(tmp_path / place)
    path = edited(tmp_path, {BOX: f'<mesh filename="{reference.format(tmp_path)}"/>'}, name="arm/urdf/arm.urdf")
    robot = load_robot(path, package_dirs=[tmp_path / "elsewhere"], drawn=True)
    assert robot.notes == [] and [len(mesh.indices) for mesh in meshes(robot)] == [36]


@pytest.mark.parametrize(
    ("reference", "why"),
    [
        ("package://gone/hand.stl", "not found"),
        ("http://example.invalid/hand.stl", "on the network"),
        ("\\\\example.invalid\\share\\hand.stl", "on the network"),
    ],
)
def test_a_visual_mesh_that_is_not_here_stops_nothing(tmp_path, plain, reference, why):
    texture = '<material name="m"><texture filename="https://example.invalid/skin.png"/></material>'
    report = check(tmp_path, {f"{BOX}</geometry>": f'<mesh filename="{reference}"/></geometry>{texture}'})
    assert report.to_dict()["joints"] == plain["joints"] and why in report.notes[0]
    assert report.experiment().obstacle is None


def test_a_damaged_mesh_is_left_out(tmp_path):
    (tmp_path / "hand.stl").write_text("version 1\noid sha256:0\nsize 684\n")
    robot = load_robot(edited(tmp_path, {BOX: '<mesh filename="hand.stl"/>'}), drawn=True)
    assert not meshes(robot) and "could not be read" in robot.notes[0]


def test_an_mjcf_body_takes_its_mass_from_an_included_mesh_or_says_that_it_cannot(tmp_path):
    (tmp_path / "assets.xml").write_text('<mujoco><asset><mesh file="trunk.stl"/></asset></mujoco>')
    edits = {
        '<compiler angle="radian"/>': '<compiler angle="radian" meshdir="parts é"/><include file="assets.xml"/>',
        'type="box" size="0.15 0.1 0.1"': 'type="mesh" mesh="trunk"',
    }
    report = check(tmp_path, edits, WALKER)
    assert ("warning", "unknown_mass", None) in found(report) and report.verdict == "not checked"
    mesh_at(tmp_path / "parts é/trunk.stl")
    assert check(tmp_path, edits, WALKER).to_dict()["robot"]["mass"] == pytest.approx(15.5856 - 24 / 2 + 6, rel=1e-4)


@pytest.mark.parametrize(
    ("source", "edits", "message"),
    [
        (ARM, {"</robot>": ""}, "broken XML"),
        (ARM, {'name="hand"': 'name="a & b"'}, "line 15, column .*broken XML"),
        (ARM, {'value="0.5"': 'value="0,5"'}, "line 16: .*decimals with a point"),
        (ARM, {'value="0.5"': 'value="nan"'}, "must be a finite number"),
        (ARM, {'<child link="hand"/>': '<child link="paw"/>'}, "child of joint wrist is paw"),
        (ARM, {'name="elbow"': 'name="wrist"'}, "two joints called wrist"),
        (ARM, {'type="revolute"': 'type="hinge"'}, "has the type 'hinge'"),
        (ARM, {'type="revolute"': 'type="fixed"'}, "nothing to check"),
        (ARM, {'xyz="0 1 0"': 'xyz="0 0 0"'}, "axis of joint shoulder is zero"),
        (ARM, {'lower="-2"': 'lower="3"'}, "lower limit of joint elbow"),
        (ARM, {'damping="0.2"': 'damping="-0.2"'}, "elbow has a negative damping"),
        (ARM, added('<link name="loose"/>'), "no joint connects base and loose"),
        (ARM, added(joint("back", "base", "hand")), "child of two joints"),
        (ARM, {"<robot": "<sdf", "</robot": "</sdf"}, "root element is <sdf>"),
        (ARM, {DECLARATION: '<!DOCTYPE robot [<!ENTITY a SYSTEM "http://example.invalid/a">]>'}, "XML entity"),
        (ARM, added(" " * MAX_FILE_BYTES), "limit of 10 MB"),
        (ARM, added(*(f'<link name="{i}"/>' for i in range(1000))), "limit of 1000"),
        (ARM, added(*(link(i, 1, 1) + joint(i, "base", i) for i in range(254))), "257 degrees of freedom"),
        (ARM, added(link("a", 1, 1), link("b", 1, 1), joint("c", "a", "b"), joint("d", "b", "a")), "form a loop"),
        (ARM, {"<visual>": "<visual/>" * 5000 + "<visual>"}, "shapes, past the limit"),
        (ARM, {'value="6"': f'value="{"${" * 500_000}"'}, "must be a finite number"),
        (ARM, {'name="hand"': f'name="{"${" * 500_000}"'}, "limit of 4096 characters"),
        (ARM, {BOX: f'<mesh filename="$(find{" " * 10**6}"/>'}, "limit of 4096 characters"),
        (WALKER, {"</body>": "<joint/>" * 300 + "</body>"}, "joints, past the limit"),
        (WALKER, {"<default>": '<include file="http://example.invalid/a.xml"/><default>'}, "on the network"),
        (WALKER, {"<default>": '<include file="walker.xml"/><default>'}, "includes itself"),
        (WALKER, {"<default>": '<include file="gone.xml"/><default>'}, "gone.xml was not found"),
        (WALKER, {'joint="twist"': 'joint="turn"'}, "line 33: .* target 'turn'"),
    ],
)
def test_an_unreadable_file_gets_its_cause(tmp_path, source, edits, message):
    with pytest.raises(ValueError, match=message) as refusal:
        check(tmp_path, edits, source)
    assert len(str(refusal.value)) < 2000


def test_a_chain_of_as_many_links_as_the_limit_loads_or_names_its_degrees_of_freedom(tmp_path):
    def chain(kind):
        parts = [link(i, 1, 1) + joint(i, i - 1 if i else "world", i, kind(i)) for i in range(999)]
        return urdf(tmp_path, *reversed(parts))

    robot = checked_robot(functools.partial(load_robot, chain(lambda i: "fixed" if i % 333 else "continuous")))
    assert robot.links[1:] == ["world", *map(str, range(999))] and len(robot.dofs) == 3
    with pytest.raises(ValueError, match="999 degrees of freedom"):
        load_robot(chain(lambda i: "continuous"))


@pytest.mark.parametrize(
    ("files", "levels", "words"), [(2000, 0, "200 included"), (8, 120, "nested past"), (195, 1, None)]
)
def test_nested_includes_load_or_name_their_limit(tmp_path, files, levels, words):
    for i in range(min(files, 250)):
        inner = f'<include file="{i + 1}.xml"/>' if i + 1 < files else "<joint/>"
        bodies = '<body><geom size="0.1"/>' * levels + inner + "</body>" * levels
        (tmp_path / f"{i}.xml").write_text(f"<mujoco>{bodies}</mujoco>")
    (main := tmp_path / "main.xml").write_text('<mujoco><worldbody><include file="0.xml"/></worldbody></mujoco>')
    if words is None:
        assert load_robot(main).builder.body_count == files
    else:
        with pytest.raises(ValueError, match=words):
            load_robot(main)
