"""Links that start inside each other, a robot on the ground, and loads that are no fault."""

import numpy as np
import pytest

import steel
from tests.check.samples import found, joint, link, mjcf, row, urdf
from tests.view.driving import readers

MASS, SHIN = 10.0, 0.2
FOLDED = """<body name="upper"><joint name="a" axis="0 1 0"/><geom size=".05"/>
<body name="middle" pos=".3 0 0"><joint name="b" axis="0 1 0"/><geom size=".05"/>
<body name="hand" pos="-.22 0 0"><joint name="c" axis="0 1 0"/><geom size=".05"/></body></body></body>"""


def test_links_that_penetrate_are_named_with_their_depth_and_a_keyframe_that_is_clear(tmp_path):
    path = mjcf(tmp_path, FOLDED, '<keyframe><key name="home" qpos="0 2 0"/></keyframe>')
    (finding,) = steel.check_robot(path).findings
    assert (finding.severity, finding.links) == ("warning", ["hand", "upper"])
    assert "by 20 mm in the start pose" in finding.message and "Start from the keyframe home" in finding.message


def test_a_keyframe_that_penetrates_is_named_unless_the_pair_is_excluded(tmp_path):
    bodies, key = FOLDED.replace("-.22", ".22"), '<keyframe><key name="tucked" qpos="0 3.14159 0"/></keyframe>'
    assert "by 20 mm in the keyframe tucked" in steel.check_robot(mjcf(tmp_path, bodies, key)).findings[0].message
    excluded = mjcf(tmp_path, bodies, f'{key}<contact><exclude body1="upper" body2="hand"/></contact>')
    assert found(steel.check_robot(excluded)) == []


def test_a_urdf_that_its_own_contacts_blow_up_is_cured_by_turning_them_off(tmp_path):
    def ball(name, at):
        shape = f'<collision><origin xyz="{at}"/><geometry><sphere radius="0.1"/></geometry></collision></link>'
        return link(name, 0.1, 2e-5).replace("</link>", shape)

    limit = '<limit lower="-0.2" upper="0.2" effort="10" velocity="5"/>'
    joints = [joint(name, "world", name, "revolute", more=limit) for name in "ab"]
    path = urdf(tmp_path, ball("a", "0.02 0 0.01"), ball("b", "0.02 0 -0.01"), *joints)
    report = steel.check_robot(path)
    assert found(report) == [("error", "penetration", "b")] and "180 mm" in report.findings[0].message
    mended = report.fix(tmp_path / "mended.urdf")
    assert mended.verdict == "sound" and mended.command.endswith("--no-self-collision")
    assert found(steel.check_robot(path, self_collision=False)) == []


def table(folder, effort, places):
    """A trunk on light legs. Each is a level rod of length `SHIN` with a ball at its end."""
    legs = [
        f'<body pos="{x} {y} -.2"><joint name="knee{i}" axis="0 1 0" armature=".02" damping=".5"/>'
        f'<geom size=".02" pos="{np.sign(x) * SHIN} 0 -.1" mass=".05" condim="1"/></body>'
        for i, (x, y) in enumerate(places)
    ]
    motors = "".join(f'<motor joint="knee{i}" ctrlrange="-{effort} {effort}"/>' for i in range(len(places)))
    floor = '<geom type="plane" size="0 0 1" condim="1"/>'
    trunk = f'<body pos="0 0 .4"><freejoint/><geom type="box" size=".2 .2 .25" mass="{MASS}"/>{"".join(legs)}</body>'
    return mjcf(folder, floor + trunk, f"<actuator>{motors}</actuator>")


FOUR, TWO = [(x, y) for x in (-0.3, 0.3) for y in (-0.2, 0.2)], [(0.3, -0.2), (0.3, 0.2)]


@pytest.mark.parametrize(("places", "simulator"), [(FOUR, "mujoco"), (FOUR, "steel"), (TWO, "mujoco")])
def test_stance_torques_are_those_of_statics_and_weak_legs_are_an_error(tmp_path, places, simulator):
    torque = MASS * 9.81 * SHIN / len(places)
    report = steel.check_robot(table(tmp_path, 15, places), simulator=simulator)
    stance = report.to_dict()["stance"]
    assert found(report) == [] and (stance["outcome"], stance["held_upright"]) == ("stands", places == TWO)
    assert row(report, "knee0").stance_effort == pytest.approx(torque, rel=0.03)
    (finding,) = steel.check_robot(table(tmp_path, torque / 2, places), simulator=simulator).findings
    assert (finding.severity, finding.kind) == ("error", "stance")
    assert min(finding.cure["joint_effort_limit"].values()) > torque


def test_a_saved_report_has_the_robot_on_the_ground_with_sliders_and_grabbing(page, tmp_path):
    steel.check_robot(table(tmp_path, 15, FOUR)).save_html(path := tmp_path / "report.html")
    page.emulate_media(reduced_motion="reduce")
    page.goto(path.as_uri())
    (reader := next(readers(page, 1))).settle()
    standing = reader.runs()[0]["body_q"][-1, 0, 2]
    reader.type("effort", 0.05)
    assert standing == pytest.approx(0.32, abs=0.01) and reader.runs()[0]["body_q"][-1, 0, 2] < 0.26
    reader.pause_at(0)
    reader.root.locator(".steel-screen").scroll_into_view_if_needed()
    page.mouse.move(*(at := reader.pixel(0)))
    page.mouse.down()
    page.mouse.move(at[0] + 150, at[1], steps=3)
    reader.wait(0.5)
    assert reader.pixel(0)[0] > at[0] + 20 and page.problems == []


def test_a_leg_is_not_failed_for_its_weight_in_the_air(tmp_path):
    leg = """<body pos="0 0 .6"><freejoint/><geom size=".1"/><body><joint name="hip" axis="0 1 0" range="-1.5 1.5"
    armature=".05" damping="1"/><geom type="box" size=".2 .2 .02" pos="0 0 -.5" mass="5"/></body></body>"""
    path = mjcf(tmp_path, leg, '<actuator><motor joint="hip" ctrlrange="-5 5"/></actuator>')
    assert found(steel.check_robot(path)) == []
    assert found(steel.check_robot(path, floating=False)) == [("error", "effort_limit", "hip")]


@pytest.mark.parametrize(("gravcomp", "expected"), [(1, []), (0, [("error", "effort_limit", "j")])])
def test_gravity_compensation_carries_the_load(tmp_path, gravcomp, expected):
    arm = f'<body gravcomp="{gravcomp}"><joint name="j" axis="0 1 0"/><geom size=".05" pos=".3 0 0"/></body>'
    path = mjcf(tmp_path, arm, '<actuator><motor joint="j" ctrlrange="-.1 .1"/></actuator>')
    assert found(steel.check_robot(path)) == expected
