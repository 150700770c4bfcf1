"""`steel.explore(robot)`."""

import numpy as np
import pytest

import steel
from tests.check.samples import ARM
from tests.robot.files import INERTIAL, joint, link, mjcf, shape, urdf


def last(explorer, output="joint_q"):
    return explorer.result.runs[0][output][-1]


def test_a_urdf_is_held_by_drives_that_the_sliders_turn_off():
    explorer = steel.explore(steel.load_robot(ARM), seconds=1, values={"motion": 0})
    assert np.abs(last(explorer)).max() < 0.2 and explorer.values["rate"] == 240
    explorer.values = {"kp": 0, "kd": 0}
    assert 0.5 < explorer.result.runs[0]["joint_q"][:, 0].max() < 1.51  # it falls, as far as its limit


def test_an_mjcf_robot_starts_from_its_keyframe_with_its_own_servos_and_step(tmp_path):
    world = '<body><joint name="j" axis="0 1 0"/><inertial pos="0.1 0 0" mass="1" diaginertia=".01 .01 .01"/></body>'
    after = '<actuator><position joint="j" kp="20" kv="1"/></actuator><keyframe><key qpos="0.5" ctrl="0.5"/></keyframe>'
    robot = steel.load_robot(mjcf(tmp_path, world, '<option timestep="0.004"/>', after))
    explorer = steel.explore(robot, seconds=1, values={"motion": 0})
    assert explorer.values["rate"] == 250 and last(explorer) == pytest.approx(robot.rollout(keyframe=0).qpos[-1])
    explorer.values = {"kp_scale": 2}
    assert last(explorer) == pytest.approx(0.5 + 0.981 * np.cos(0.52) / 40, abs=1e-3)


def test_a_floating_robot_is_set_down_on_the_ground(tmp_path):
    foot = shape('<box size="0.4 0.4 0.1"/>').replace(">", '><origin xyz="0 0 -0.5"/>', 1)
    robot = steel.load_robot(
        urdf(tmp_path, link("a", INERTIAL + foot), joint("j", "base", "a", "fixed")), floating=True
    )
    explorer = steel.explore(robot, seconds=0.5)
    assert explorer.result.runs[0]["joint_q"][:, 2] == pytest.approx(0.55, abs=2e-3)
    assert robot.builder.joint_q[2] == 0 and explorer.experiment.obstacle is None
