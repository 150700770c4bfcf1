"""`write_robot`: the new values arrive, and nothing else changes."""

import mujoco
import newton
import numpy as np
import pytest

import steel
from steel.robot.write import Change, write_robot
from tests.robot.files import INERTIAL, joint, link, mesh_at, mjcf, shape, urdf, write

TENSOR = np.array([[0.03, 0.002, 0.0], [0.002, 0.04, -0.001], [0.0, -0.001, 0.05]])
ARM = """<?xml version='1.0'?>
<!-- An arm, é -->
<mujoco model='arm'>
  <compiler meshdir="assets"/>
  <default>
    <joint armature="0.1"/>
    <default class="servo"><position kp="10" dampratio="1"/></default>
  </default>
  <asset><mesh file="link.stl"/></asset>
  <worldbody>
    <body name="upper">  <!-- name="upper" -->
      <joint name='a>b'   damping = '1'
             range="-10 10"/>
      <geom type="mesh" mesh="link"/>
      <body>
        <inertial pos="0 0 0.1" euler="10 20 30" mass="1" diaginertia="0.01 0.02 0.025"/>
        <joint type="slide"/>
      </body>
    </body>
  </worldbody>
  <actuator>
    <position name="p" class="servo" joint="a>b"/>
    <general joint="a>b" biastype="affine" gainprm="2" biasprm="0 -100 -10"/>
    <motor name="m" joint="a>b"/>
  </actuator>
</mujoco>
"""


def compiled(path):
    return mujoco.MjModel.from_xml_path(str(path))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    """As in MuJoCo Menagerie: a scene that includes the robot, which says where its meshes are."""
    folder = tmp_path_factory.mktemp("arm")
    mesh_at(folder / "assets/link.stl")
    write(folder / "arm.xml", ARM)
    return steel.load_robot(write(folder / "scene.xml", '<mujoco>\n  <include file="arm.xml"/>\n</mujoco>\n'))


def test_one_value_changes_its_own_bytes_and_no_others(tmp_path):
    mesh_at(tmp_path / "assets/link.stl")
    text = ARM.replace("\n", "\r\n")
    robot = steel.load_robot(write(tmp_path / "arm.xml", text))
    diff = write_robot(robot, [Change("joint", "a>b", "damping", 2.5)], tmp_path / "new.xml")
    lines = (tmp_path / "new.xml").read_bytes().decode().split("\r\n")
    assert "arm.xml" in lines.pop(1) and lines == text.replace("damping = '1'", "damping = '2.5'").split("\r\n")
    assert "-      <joint name='a>b'   damping = '1'\n+      <joint name='a>b'   damping = '2.5'\n" in diff


def test_every_value_reaches_mujoco_from_an_included_file_in_another_folder(scene, tmp_path):
    before, slide, general = contents(scene.path.parent), scene.joint_names[1], scene.actuator_names[1]
    changes = [
        *(Change("joint", "a>b", key, 0.5) for key in ("armature", "damping", "friction", "stiffness", "effort")),
        Change("joint", "a>b", "range", (-1, 2)),
        Change("joint", slide, "range", (-0.1, 0.2)),
        Change("actuator", "p", "kp", 30),
        Change("actuator", "p", "kv", 3),
        Change("actuator", general, "kp", 50),
        Change("actuator", "m", "force_range", (-4, 5)),
        Change("option", "", "timestep", 0.001),
        Change("option", "", "integrator", "implicitfast"),
        Change("option", "", "eulerdamp", False),
        Change("link", "upper", "mass", 3),
        Change("link", scene.builder.body_label[1], "inertia", TENSOR),
    ]
    written = write_robot(scene, changes, tmp_path / "new.xml")
    m = compiled(tmp_path / "new.xml")
    assert contents(scene.path.parent) == before and not written.unheld
    assert sorted(contents(tmp_path)) == sorted(written.files) and len(written.files) == 2
    assert m.dof_armature.tolist() == [0.5, 0.1] and m.jnt_actfrcrange[0].tolist() == [-0.5, 0.5]
    assert m.dof_damping[0] == m.dof_frictionloss[0] == m.jnt_stiffness[0] == 0.5
    assert m.jnt_limited.all() and m.jnt_range == pytest.approx(np.array([[-1, 2], [-0.1, 0.2]]))
    assert m.actuator_biasprm[:2, :3].tolist() == [[0, -30, -3], [0, -50, -10]]
    assert m.actuator_gainprm[:2, 0].tolist() == [30, 1]  # a control still means the same position
    assert m.actuator_forcelimited[2] and m.actuator_forcerange[2].tolist() == [-4, 5]
    assert m.opt.timestep == 0.001 and m.opt.integrator == mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    assert m.opt.disableflags == mujoco.mjtDisableBit.mjDSBL_EULERDAMP
    assert m.body_mass.tolist() == [0, 3, 1]
    assert sorted(m.body_inertia[2]) == pytest.approx(np.linalg.eigvalsh(TENSOR))


def test_an_included_file_that_does_not_change_is_not_copied(scene, tmp_path):
    written = write_robot(scene, [Change("option", "", "timestep", 0.001)], tmp_path / "new.xml")
    assert written.files == [tmp_path / "new.xml"]
    assert compiled(tmp_path / "new.xml").body_mass == pytest.approx(scene.mujoco.body_mass)


def test_includes_in_folders_and_an_attached_model_keep_their_own_meshes(tmp_path):
    part = '<body name="{0}"><joint name="{0}"/><geom type="mesh" mesh="{0}"/></body>'
    for name, size in (("in/parts/a", 0.1), ("in/hand/b", 0.2)):
        mesh_at(tmp_path / f"{name}.stl", (size,) * 3)
    write(tmp_path / "in/parts/all.xml", '<mujoco><include file="parts/a.xml"/></mujoco>')
    mjcf(tmp_path / "in/parts", part.format("a"), '<asset><mesh file="a.stl"/></asset>', name="a.xml")
    mjcf(tmp_path / "in/hand", part.format("b"), '<asset><mesh file="b.stl"/></asset>', name="b.xml")
    before = '<include file="parts/all.xml"/><asset><model name="h" file="hand/b.xml"/></asset>'
    robot = steel.load_robot(mjcf(tmp_path / "in", '<attach model="h" body="b" prefix="left/"/>', before))
    for count, names in enumerate([[], ["a"], ["left/b"]]):
        out = tmp_path / f"{count}.xml"
        write_robot(robot, [Change("joint", name, "armature", 1) for name in names], out)
        m = compiled(out)
        assert sorted(m.body_mass) == pytest.approx([0, 1, 8], rel=1e-5)
        assert [m.joint(i).name for i in np.flatnonzero(m.dof_armature)] == names


def test_a_robot_included_from_another_folder_keeps_the_meshes_beside_it(scene, tmp_path):
    mesh_at(tmp_path / "arm/link.stl")
    write(tmp_path / "arm/arm.xml", ARM)
    write(tmp_path / "task/near.xml", "<mujoco><option/></mujoco>")
    text = '<mujoco><include file="near.xml"/><include file="../arm/arm.xml"/></mujoco>'
    robot = steel.load_robot(write(tmp_path / "task/task.xml", text))
    for out in (tmp_path / "task/new.xml", tmp_path / "new.xml"):
        for changes in ([], [Change("joint", "a>b", "damping", 2)]):
            write_robot(robot, changes, out)
            assert compiled(out).body_mass == pytest.approx(scene.mujoco.body_mass)


def test_a_file_that_only_mujoco_takes_for_xml_is_edited_in_the_right_place(tmp_path):
    world = '<!-- -- --><body name="a="pos="0 0 1"><joint name="j"damping="1"axis="1 0 0"/><geom size="1"/></body>'
    write_robot(steel.load_robot(mjcf(tmp_path, world)), [Change("joint", "j", "damping", 2)], tmp_path / "new.xml")
    assert world.replace('damping="1"', 'damping="2"') in (tmp_path / "new.xml").read_text()


def test_copies_of_one_element_take_one_value_or_a_snippet(tmp_path):
    world = '<replicate count="2" offset="1 0 0"><body><joint name="j"/><geom size="0.1"/></body></replicate>'
    robot = steel.load_robot(mjcf(tmp_path, world))
    both = [Change("joint", name, "armature", 1) for name in robot.joint_names]
    written = write_robot(robot, [*both, alone := Change("joint", "j0", "damping", 1)], tmp_path / "new.xml")
    m = compiled(tmp_path / "new.xml")
    assert m.dof_armature.tolist() == [1, 1] and not m.dof_damping.any() and written.unheld == [alone]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (Change("joint", "knee", "damping", 1), "no joint called 'knee'"),
        (Change("joint", "a>b", "colour", 1), "armature"),
        (Change("joint", "a>b", "damping", np.nan), "finite"),
        (Change("joint", "a>b", "range", (1, 0)), "order"),
        (Change("option", "", "integrator", "leapfrog"), "leapfrog"),
        (Change("link", "upper", "inertia", np.diag([1, 1, 5])), "A \\+ B >= C"),
    ],
)
def test_a_bad_change_writes_nothing(scene, tmp_path, change, cause):
    with pytest.raises(ValueError, match=cause):
        write_robot(scene, [change], tmp_path / "new.xml")
    assert not contents(tmp_path)


def test_a_value_that_the_file_overrules_is_not_passed_off_as_written(tmp_path):
    robot = steel.load_robot(mjcf(tmp_path, before='<compiler boundmass="2"/>'))
    with pytest.raises(ValueError, match="overrules the mass"):
        write_robot(robot, [Change("link", robot.builder.body_label[0], "mass", 1)], tmp_path / "new.xml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_only_an_earlier_copy_is_replaced(tmp_path, encoding):
    source = urdf(tmp_path, "<!-- 肘 🦾 -->", link("a"), joint("j", "base", "a"))
    write(source, source.read_text().encode(encoding))
    robot, out = steel.load_robot(source), tmp_path / "new.urdf"
    for damping in (1, 2):
        write_robot(robot, [Change("joint", "j", "damping", damping)], out)
    copy = steel.load_robot(out)
    assert copy.builder.joint_damping == [2] and "肘 🦾" in out.read_text(encoding)
    (tmp_path / "alias.urdf").symlink_to(out)
    theirs = write(tmp_path / "theirs.urdf", "<robot/>")
    before = contents(tmp_path)
    for path, cause in ((out, "own file"), (tmp_path / "alias.urdf", "own file"), (theirs, "exists")):
        with pytest.raises(ValueError, match=cause):
            write_robot(copy, [], path)
    assert contents(tmp_path) == before


def test_a_urdf_keeps_its_meshes_and_gets_its_values(tmp_path):
    mesh_at(tmp_path / "ws/arm/meshes/a.stl")
    turned = INERTIAL.replace("<mass", '<origin xyz="1 2 3" rpy="0.1 0.2 0.3"/><mass')
    source = urdf(
        tmp_path / "ws/arm/urdf",
        link("a", shape('<mesh filename="../meshes/a.stl"/>')),
        link("b", turned + shape('<mesh filename="package://arm/meshes/a.stl"/>')),
        joint("i", "base", "a"),
        joint("j", "a", "b", "revolute", '<limit lower="0" upper="1" effort="1"/><dynamics damping="1"/>'),
    )
    robot, out = steel.load_robot(source), tmp_path / "new.urdf"
    changes = [Change("joint", name, key, 2) for name in "ij" for key in ("damping", "friction", "effort")]
    changes += [Change("joint", "i", "range", (-1, 3)), Change("link", "a", "mass", 2)]
    write_robot(robot, [*changes, Change("link", "b", "inertia", TENSOR)], out)
    new = steel.load_robot(out)
    builder = new.builder
    assert not new.left_out and builder.shape_count == 2 and "package://arm/meshes/a.stl" in out.read_text()
    assert builder.joint_damping == builder.joint_friction == builder.joint_effort_limit == [2, 2]
    assert builder.joint_limit_upper == [3, 1] and builder.body_mass == [0, 2, 1]
    assert list(builder.body_com[2]) == [1, 2, 3]
    assert np.reshape(builder.body_inertia[1:], (2, 3, 3)) == pytest.approx(
        np.array([np.reshape(robot.builder.body_inertia[1], (3, 3)), TENSOR]), abs=1e-7
    )


def test_what_urdf_cannot_hold_comes_as_code_that_runs(tmp_path):
    name = "it's (a) joint"
    source = urdf(tmp_path, link("a"), joint(name, "base", "a"), name="robot.xacro")
    changes = [Change("joint", name, key, 0.5) for key in ("armature", "stiffness", "kp", "kv")]
    changes += [Change("option", "", "timestep", 0.001), Change("option", "", "integrator", "implicitfast")]
    written = write_robot(steel.load_robot(source), changes, tmp_path / "new.urdf")
    assert written.unheld == changes and all(code in written for code in written.snippets.values())
    names = {"builder": steel.load_robot(tmp_path / "new.urdf").builder, "newton": newton, "mujoco": mujoco}
    names["spec"] = mujoco.MjSpec.from_file(str(tmp_path / "new.urdf"))
    exec(written.snippets["Newton"] + "\n" + written.snippets["MuJoCo"], names)
    m = names["spec"].compile()
    assert names["builder"].joint_armature == m.dof_armature.tolist() == m.jnt_stiffness.tolist() == [0.5]
    assert m.actuator_biasprm[0, :3].tolist() == [0, -0.5, -0.5] and m.opt.timestep == names["dt"] == 0.001
    assert eval(f"dict(\n{written.snippets['Isaac Lab']}\n)")["armature"] == {r"it's\ \(a\)\ joint": 0.5}
