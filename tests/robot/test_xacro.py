"""xacro: arguments, packages, and what an expression may not do."""

import pytest

import steel
from steel.robot import confined
from tests.robot.files import INERTIAL, joint, link, shape, urdf, write


def weighing(folder, mass, *before):
    inertial = INERTIAL.replace('value="1"', f'value="{mass}"')
    return urdf(folder, *before, link("a", inertial), joint("j", "base", "a"), name="robot.urdf.xacro")


def test_arguments_packages_macros_and_yaml(tmp_path):
    write(tmp_path / "src/parts-main/package.xml", "<package><name>parts</name></package>")
    write(tmp_path / "src/parts-main/limits.yaml", "upper: !degrees 90 * 2")
    limit = """<limit lower="$(eval -n)" upper="${xacro.load_yaml('$(find parts)/limits.yaml').upper}"/>"""
    inside = INERTIAL.replace('"1"', '"${sum_of / 2}"') + shape('<mesh filename="$(find gone)/a.stl"/>', "visual")
    macro = link("${name}", inside) + joint("${name}", "base", "${name}", "revolute", limit)
    urdf(
        tmp_path / "src/parts-main", f'<xacro:macro name="arm" params="name sum_of">{macro}</xacro:macro>', name="a.xml"
    )
    path = write(
        tmp_path / "mine/robot.urdf",
        """<robot xmlns:xacro="http://www.ros.org/wiki/xacro"><xacro:arg name="n" default="1"/>
        <xacro:include filename="$(find parts)/a.xml"/><xacro:include filename="none.xml" optional="true"/>
        <xacro:if value="$(arg on)">
          <xacro:arm name="é" sum_of="${python.sum([i * sqrt(4) for i in python.range($(arg n))])}"/>
        </xacro:if></robot>""",
    )
    for arguments in ({"n": 4, "on": True, "m": 1}, ["n:=4", "on:=true", "m:=1"]):
        robot = steel.load_robot(path, package_dirs=[tmp_path / "src"], xacro_args=arguments)
        assert robot.joint_names == ["é"] and robot.builder.body_mass[1] == 6 and "argument m" in robot.notes[-1]
        assert robot.builder.joint_limit_lower + robot.builder.joint_limit_upper == pytest.approx([-4, 3.14159265])


@pytest.mark.parametrize(
    ("mass", "before", "cause"),
    [
        ("${mass}", "", "'mass' is not defined"),
        ("$(arg mass)", "", "mass:="),
        ("${'heavy'}", "", "expansion of robot.urdf.xacro, line .*finite number"),
        ("1", '<xacro:include filename="$(find gone)/a.xacro"/>', "package gone was not found"),
        ("1", '<xacro:include filename="http://example.invalid/a.xacro"/>', "on the network"),
        ("1", '<xacro:macro name="m"><xacro:m/></xacro:macro><xacro:m/>', "without end"),
        ("${[x.__class__ for x in 'a']}", "", "__class__"),
        ("${(x for x in 'a').gi_frame}", "", "gi_frame"),
        ("${python.vars(str)}", "", "vars"),
        ("$(eval exec)", "", "'exec' is not defined"),
    ],
)
def test_a_refusal_names_its_cause(tmp_path, mass, before, cause):
    with pytest.raises(ValueError, match=cause):
        steel.load_robot(weighing(tmp_path, mass, before))


@pytest.mark.parametrize(
    ("mass", "limit", "value", "cause"),
    [("${9**9**9}", "MAX_SECONDS", 0.5, "0.5 s"), ("${len(list(python.range(10**8)))}", "MAX_MEMORY", 2e8, "0.2 GB")],
)
def test_an_expression_runs_under_limits(tmp_path, monkeypatch, mass, limit, value, cause):
    monkeypatch.setattr(confined, limit, value)
    with pytest.raises(ValueError, match=f"past the limit of {cause}"):
        steel.load_robot(weighing(tmp_path, mass))


def test_an_argument_is_never_dropped(tmp_path):
    path = urdf(tmp_path)
    for arguments, cause in ((["a:=1"], "not xacro"), (["a=1"], "name:=value")):
        with pytest.raises(ValueError, match=cause):
            steel.load_robot(path, xacro_args=arguments)
