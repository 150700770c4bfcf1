"""URDF, held against MuJoCo's reading of it where MuJoCo has one."""

import mujoco
import newton
import numpy as np
import pytest
import trimesh

import steel
from steel.robot.robot import UNLIMITED
from tests.robot.files import INERTIAL, joint, link, mesh_at, shape, urdf, write

pytestmark = pytest.mark.filterwarnings("error::steel.SteelWarning")
BOX = shape('<box size="0.1 0.1 0.1"/>')


def hinge(inside):
    return joint("j", "base", "a", "revolute", inside)


def theirs(path):
    spec = mujoco.MjSpec.from_file(str(path))
    spec.compiler.fusestatic = False
    return spec.compile()


@pytest.mark.parametrize(
    "inside",
    [
        shape('<capsule radius="0.02" length="0.3"/>'),
        BOX + shape('<cylinder radius="0.1" length="0.3"/>').replace(">", '><origin xyz="1 0 0" rpy="1 2 3"/>', 1),
        shape('<mesh filename="a.stl" scale="-1 2 1"/>') + shape('<sphere radius="1"/>', "visual"),
        INERTIAL.replace('izz="0.01" ixy="0"', 'izz="0.015" ixy="0.001"').replace(">", '><origin rpy="1 2 3"/>', 1),
    ],
)
def test_a_link_weighs_what_it_does_in_mujoco(tmp_path, inside):
    mesh_at(tmp_path / "a.stl")
    path = urdf(tmp_path, link("a", inside), joint("j", "base", "a"))
    builder, body, axes = steel.load_robot(path).builder, theirs(path).body("a"), np.zeros(9)
    mujoco.mju_quat2Mat(axes, body.iquat)
    tensor = axes.reshape(3, 3) * body.inertia @ axes.reshape(3, 3).T
    assert builder.body_mass[1] == pytest.approx(body.mass[0], rel=1e-5)
    assert list(builder.body_com[1]) == pytest.approx(body.ipos, abs=1e-6)
    assert np.reshape(builder.body_inertia[1], (3, 3)) == pytest.approx(tensor, abs=1e-4 * tensor.max())


@pytest.mark.parametrize("normal", ["0 0 1", "0 0 -1", "1 0 0", "1 2 3"])
def test_a_planar_joint_moves_as_in_mujoco(tmp_path, normal):
    inside = f'<origin xyz="1 2 3" rpy="0.3 0.2 0.1"/><axis xyz="{normal}"/>'
    path = urdf(tmp_path, link("a"), joint("j", "base", "a", "planar", inside))
    model, m = steel.load_robot(path).model(device="cpu"), theirs(path)
    state, data = model.state(), mujoco.MjData(m)
    data.qpos = state.joint_q.numpy()[:] = 0.2, -0.4, 0.7
    newton.eval_fk(model, state.joint_q, state.joint_qd, state)
    mujoco.mj_kinematics(m, data)
    pose = state.body_q.numpy()[1]
    assert pose[:3] == pytest.approx(data.body("a").xpos, abs=1e-5)
    assert abs(np.roll(pose[3:], 1) @ data.body("a").xquat) == pytest.approx(1, abs=1e-6)


def test_infinite_limits_are_none_and_a_zero_velocity_stops_nothing(tmp_path):
    limit = '<limit lower="-inf" upper="inf" effort="inf" velocity="0"/>'
    robot = steel.load_robot(urdf(tmp_path, link("a"), hinge(limit)))
    builder = robot.builder
    assert -builder.joint_limit_lower[0] == builder.joint_limit_upper[0] >= UNLIMITED == builder.joint_effort_limit[0]
    assert builder.joint_velocity_limit == [0] and not robot.options["enable_joint_velocity_limits"]


def test_a_chain_of_mimics_follows_its_head(tmp_path):
    joints = [joint("a", "base", "a"), joint("b", "a", "b", inside='<mimic joint="a" multiplier="2" offset="1"/>')]
    joints.append(joint("c", "b", "c", inside='<mimic joint="b" multiplier="-3" offset="0.5"/>'))
    robot = steel.load_robot(urdf(tmp_path, *map(link, "abc"), *joints))
    assert robot.builder.joint_mimic_joint[2:] == [robot.joints["a"]] * 2
    assert list(robot.builder.joint_mimic_coeffs[3]) == [-2.5, -6] and robot.builder.joint_q == [0, 1, -2.5]


@pytest.mark.parametrize(
    ("elements", "named"),
    [
        ([link("a", INERTIAL.replace("inertial", "Inertial") + BOX), hinge("")], "<Inertial> .*line 3.*<inertial>"),
        ([link("a", BOX.replace("collision", "colision")), hinge("")], "<colision> .*<collision>"),
        ([link("a", '<mass value="1"/>' + BOX), hinge("")], "<mass> in <link>"),
        ([link("a"), hinge('<dynamics dampng="1"/>')], "dampng .*line 4.*damping"),
        ([link("a"), hinge('<origin ryp="0 0 1"/>')], "ryp .*rpy"),
        ([link("a"), hinge('<limits effort="1"/>')], "<limits> .*<limit>"),
        ([link("a"), hinge('<axis xyz="0 0 1"/><axis xyz="0 1 0"/>')], "second <axis>"),
        ([link("a"), hinge('<mimic joint="gone"/>')], "mimic of j .*gone"),
        ([link("a", INERTIAL + shape("<torus/>")), hinge("")], "<collision> of a"),
        ([link("a"), hinge(""), '<loop_joint name="l"/>'], "<loop_joint>"),
        ([link("a", INERTIAL + shape('<mesh filename="gone.stl"/>')), hinge("")], "contacts .*gone.stl .*not found"),
        ([link("a", shape('<mesh filename="gone.stl"/>')), hinge("")], "inertia .* a .*gone.stl"),
    ],
)
def test_one_warning_names_what_is_left_out(tmp_path, elements, named):
    with pytest.warns(steel.SteelWarning, match=named) as caught:
        robot = steel.load_robot(urdf(tmp_path, *elements))
    assert len(caught) == 1 and all(text in str(caught[0].message) for text in robot.left_out)


def test_what_is_for_other_programs_is_a_note(tmp_path):
    extras = '<dynamics damping="1" D="1" K="7000" mu_coulomb="0"/><safety_controller k_velocity="1"/>'
    robot = steel.load_robot(urdf(tmp_path, link("a"), hinge(extras), "<gazebo><mu>1</mu></gazebo>", "<transmission/>"))
    assert all(tag in robot.notes[0] for tag in ("safety_controller", "gazebo", "transmission"))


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
def test_a_mesh_is_found_and_collides_as_a_hull(tmp_path, reference, place):
    mesh_at(tmp_path / place)
    mesh = f'<mesh filename="{reference.format(tmp_path)}"/>'
    path = urdf(tmp_path / "arm/urdf", link("a", shape(mesh, "visual") + shape(mesh)), hinge(""))
    robot = steel.load_robot(path, package_dirs=[tmp_path / "elsewhere"])
    assert robot.notes == [] and robot.builder.shape_type == [newton.GeoType.MESH, newton.GeoType.CONVEX_MESH]
    assert [bool(flags & newton.ShapeFlags.COLLIDE_SHAPES) for flags in robot.builder.shape_flags] == [False, True]


def test_a_hollow_mesh_weighs_as_itself_and_not_as_its_hull(tmp_path):
    ring = trimesh.creation.annulus(0.09, 0.1, 0.1)
    ring.export(tmp_path / "ring.stl")
    robot = steel.load_robot(urdf(tmp_path, link("a", shape('<mesh filename="ring.stl"/>')), hinge("")))
    assert robot.builder.body_mass[1] == pytest.approx(1000 * ring.volume, rel=1e-4) and robot.weighed_by_shape == ["a"]


@pytest.mark.parametrize(
    ("reference", "why"),
    [
        ("package://gone/hand.stl", "not found"),
        ("http://example.invalid/hand.stl", "on the network"),
        ("\\\\example.invalid\\share\\hand.stl", "on the network"),
        ("damaged.stl", "could not be read"),
    ],
)
def test_a_visual_mesh_that_cannot_be_had_stops_nothing(tmp_path, reference, why):
    write(tmp_path / "damaged.stl", "version 1\noid sha256:0\nsize 684\n")
    inside = INERTIAL + shape(f'<mesh filename="{reference}"/>', "visual") + BOX
    robot = steel.load_robot(urdf(tmp_path, link("a", inside), hinge("")))
    assert why in robot.notes[0] and robot.builder.shape_flags[0] & newton.ShapeFlags.VISIBLE  # the box, in its place


def test_neighbours_do_not_collide_through_fixed_joints_or_bare_links(tmp_path):
    links = [link(name, INERTIAL + BOX * (name != "c")) for name in "abcde"]
    joints = [joint("a", "base", "a"), joint("b", "a", "b", "fixed"), *(joint(b, a, b) for a, b in ("bc", "cd", "de"))]
    model = steel.load_robot(urdf(tmp_path, *links, *joints)).model(device="cpu")
    pairs = model.shape_body.numpy()[model.shape_contact_pairs.numpy()]
    assert sorted("".join(sorted(model.body_label[body] for body in pair)) for pair in pairs) == ["ae", "be"]


@pytest.mark.parametrize(
    ("elements", "cause"),
    [
        ([link("a"), hinge('<limit lower="1" upper="0"/>')], "line 4: the lower limit of joint j"),
        ([link("a"), hinge('<limit lower="nan"/>')], "line 4: .*number"),
        ([link("a"), hinge('<limit lower="inf"/>')], "no finite position"),
        ([link("a"), hinge('<dynamics damping="-1"/>')], "negative damping"),
        ([link("a"), hinge('<mimic joint="j"/>')], "circle"),
        ([link("a", shape('<capsule radius="1"/>')), hinge("")], "line 3: <capsule> has no length"),
        ([link("a", shape('<box size="1 -1 1"/>')), hinge("")], "negative size"),
        ([link("a", INERTIAL.replace('"1"', '"inf"')), hinge("")], "finite"),
    ],
)
def test_a_bad_value_is_refused_with_its_line(tmp_path, elements, cause):
    with pytest.raises(ValueError, match=cause):
        steel.load_robot(urdf(tmp_path, *elements))


def test_a_control_is_an_effort_within_the_joints_limits(tmp_path):
    spin = '<axis xyz="0 0 1"/><limit lower="-1" upper="1" effort="{}" velocity="0"/><dynamics friction="{}"/>'
    joints = [
        joint(name, "base", name, "revolute", spin.format(*more)) for name, *more in (("a", 0.01, 0), ("b", 9, 0))
    ]
    joints += [joint("c", "base", "c", "revolute", spin.format(9, 0.02))]
    joints += [joint("d", "base", "d", inside='<mimic joint="c"/>'), joint("e", "base", "e", "floating", "")]
    robot = steel.load_robot(urdf(tmp_path, *map(link, "abcde"), *joints))
    run = robot.rollout(0.5, ctrl=[5, 0.2, 0.01])
    assert robot.actuator_names == ["a", "b", "c"]
    assert run.qpos[-1, :4] == pytest.approx([0.125, 1, 0, 0], abs=3e-3)  # clamped, at its stop, held by friction
    assert run.qpos[-1, 4:] == pytest.approx([0, 0, -9.81 / 8, 1, 0, 0, 0], abs=0.015)
