"""A converted model against MuJoCo itself."""

import re

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import steel
from steel import signals as s
from steel.robot.from_mujoco.coverage import unread_fields
from tests.robot.mjcf_scenes import CABLE, CONSTRAINED, SERVOS, SMOOTH, actuators, arm, block, moving_controls, robot
from tests.solver.support import Sim, device  # noqa: F401

SCENES = SMOOTH | CONSTRAINED


def both_runs(xml, **options):
    ours = robot(xml)
    m, key = ours.mujoco, 0 if ours.keyframes else None
    data, ctrl = mujoco.MjData(m), moving_controls(m, round(1 / m.opt.timestep))
    if m.nkey:
        mujoco.mj_resetDataKeyframe(m, data, 0)
    states = [(data.qpos.copy(), data.qvel.copy())]
    for data.ctrl in ctrl:
        mujoco.mj_step(m, data)
        states.append((data.qpos.copy(), data.qvel.copy()))
    assert not ours.left_out
    return ours.rollout(1.0, ctrl, key, **options), *map(np.array, zip(*states, strict=True))


@pytest.mark.filterwarnings("ignore:.*gained energy")  # an equality or a weld that starts open
@pytest.mark.parametrize("name", SCENES)
def test_it_follows_mujoco_for_a_second(name):
    run, qpos, qvel = both_runs(SCENES[name])
    assert np.ptp(qpos, axis=0).max() > 0.05
    assert_allclose(run.qpos, qpos, atol=1e-3 if name in SMOOTH else 1e-2)
    if name in SMOOTH:
        assert_allclose(run.qvel, qvel, atol=0.02)
        assert not run.energy_gain.any()


@pytest.mark.filterwarnings("ignore:.*gained energy")
@pytest.mark.parametrize(
    ("integrator", "other"),
    [("implicitfast", {"damp_after_constraints": False}), ("RK4", {"integrator": "stable"})],
)
def test_an_impact_on_a_limit_is_as_the_files_integrator_has_it(integrator, other):
    servo = actuators('<position joint="elbow" kp="20" kv=".3" gear=".5"/>')
    xml = arm(f'integrator="{integrator}" timestep=".01"', 'range="-20 40"', 'range="-20 20"', servo)
    run, qpos, _ = both_runs(xml)
    assert_allclose(run.qpos, qpos, atol=1e-4)
    assert np.abs(both_runs(xml, **other)[0].qpos - qpos).max() > 2e-3


def test_boxes_that_are_apart_do_not_push_each_other():
    """Each of 2,000 worlds has a box a few millimetres from another, at a random angle."""
    rng, size = np.random.default_rng(0), 'type="box" size=".06 .03 .005"'
    pair = robot(f"""<mujoco><option gravity="0 0 0"/><worldbody><geom {size}/>
        <body pos="0 0 1"><freejoint/><geom {size}/></body></worldbody></mujoco>""")
    data, poses = mujoco.MjData(pair.mujoco), []
    while len(poses) < 2000:
        turn = rng.normal(size=4)
        data.qpos = [*rng.uniform(-0.08, 0.08, 3), *turn / np.linalg.norm(turn)]
        mujoco.mj_kinematics(pair.mujoco, data)
        if 0.002 < mujoco.mj_geomDistance(pair.mujoco, data, 0, 1, 1, None) < 0.015:
            poses.append([*data.qpos[:3], *np.roll(data.qpos[3:], -1)])
    sim = pair.simulation(len(poses))
    sim.joint_q = np.ravel(poses)
    sim.step()
    assert not sim.joint_qd.any()


def test_without_compliance_a_limit_is_rigid():
    xml = arm(shoulder='range="-20 40"')
    (soft, theirs, _), rigid = both_runs(xml), robot(xml).rollout(1, enable_compliance=False)
    assert rigid.qpos[:, 0].max() == pytest.approx(np.radians(40), abs=1e-4)
    assert soft.qpos[:, 0].max() == pytest.approx(theirs[:, 0].max(), abs=1e-3) and theirs[:, 0].max() > np.radians(41)


def test_an_explicit_servo_on_a_light_link_explodes_as_in_mujoco():
    servo = arm(rest=actuators('<position joint="elbow" kp="20" kv="6"/>'))
    assert robot(servo).rollout(0.5, [0.1], warn_energy_gain=False).diverged_at[0] < 0.1
    assert np.isfinite(robot(servo).rollout(0.5, [0.1], actuator_mode="implicit").qpos).all()


def test_the_torque_that_is_reported_holds_the_load():
    held = robot(SMOOTH["implicit servos"])
    run, data = held.rollout(2), mujoco.MjData(held.mujoco)
    data.qpos = run.qpos[-1]
    mujoco.mj_forward(held.mujoco, data)
    assert_allclose(run.joint_torque[-1], data.qfrc_bias, atol=1e-3)


@pytest.mark.filterwarnings("ignore:.*gained energy")
@pytest.mark.parametrize("name", ["activations", "a pulley", "cubic equality", "connect", "a pair's friction"])
def test_worlds_copies_split_runs_and_the_step_loop_agree(name):
    loaded = robot(SCENES[name])
    ctrl = 0.3 * np.ones(len(loaded.actuator_names))
    alone, crowd = loaded.simulation(), loaded.simulation(3)
    alone.set({"ctrl": ctrl})
    crowd.set({"ctrl": np.outer([0, -1, 1], ctrl).ravel()})
    alone.step(100)
    crowd.step(40)
    saved = crowd.snapshot()
    crowd.step(9)
    crowd.restore(saved)
    crowd.step(60)
    assert_array_equal(crowd.joint_q.reshape(3, -1)[2], alone.joint_q)

    share = steel.Slider("share", 1, -1, 1)
    timing = {"dt": loaded.dt, "seconds": 100 * loaded.dt, "fps": 1 / loaded.dt}
    found = steel.sweep(
        loaded.model(), {share: [0, 1]}, value=s.last(s.q(-1)), sets={"ctrl": share * (0.3 + 0 * s.t)},
        options=loaded.options, progress=False, **timing,
    )  # fmt: skip
    assert found.values[1] == alone.joint_q[-1]

    loop = Sim(loaded.model(), loaded.dt, **loaded.options)
    if len(ctrl):
        loop.control.steel.ctrl.fill_(0.3)
    assert_allclose(loop.step(100).q, alone.joint_q, atol=1e-4)


@pytest.mark.parametrize(
    ("target", "value", "xml"),
    [
        (("actuator_bias", 1, 2), -0.5, lambda kv="1.5": arm(rest=SERVOS.replace('"1.5"', f'"{kv}"'))),
        ("tendon_stiffness", 0.5, lambda k="2": arm(rest=CABLE.format(f'stiffness="{k}"'))),
        (("body_gravcomp", 0), 0.5, lambda share="0": arm(body=f'gravcomp="{share}"')),
    ],
)
def test_a_set_attribute_gives_the_result_of_a_file_with_it(target, value, xml):
    sim, right = (robot(text).simulation(actuator_mode="implicit") for text in (xml(), xml("0.5")))
    sim.set({target: value})
    for each in (sim, right):
        each.step(100)
    assert_array_equal(sim.joint_q, right.joint_q)


WRAPPED = '<tendon><spatial name="cord"><site site="hook"/><geom geom="drum"/><site site="tip"/></spatial></tendon>'
CLOTH = '<flexcomp name="cloth" type="grid" count="2 2 1" dim="2"><edge equality="true"/></flexcomp>'


@pytest.mark.parametrize(
    ("xml", "words"),
    [
        (arm(world='<geom name="drum" size=".02" pos=".2 0 .2"/>', rest=WRAPPED), "wrapping.*cord"),
        (arm(rest=actuators('<muscle name="biceps" joint="elbow" lengthrange="-1 1"/>')), "muscles.*biceps"),
        (arm(rest=actuators('<adhesion name="cup" body="lower" ctrlrange="0 1"/>')), "cup"),
        (arm(rest=actuators('<motor name="late" joint="elbow" delay=".01" nsample="8"/>')), "delays.*late"),
        (arm(world=CLOTH), "flex.*cloth"),
        (arm(elbow='stiffness="1 2"'), "stiffnesspoly.*elbow"),
        (arm(elbow='actuatorfrcrange="-1 2"'), "uneven.*elbow"),
        (arm(flags='override="enable"'), "override"),
        (arm('solmix="series"'), "solmix"),
        (block(box='fluidshape="ellipsoid"'), "ellipsoid.*ball"),
    ],
)
def test_what_is_not_simulated_is_named_and_the_rest_runs(xml, words):
    loaded = robot(xml)
    assert any(re.search(words, line) for line in loaded.left_out), loaded.left_out
    assert np.isfinite(loaded.rollout(0.1, np.zeros(loaded.mujoco.nu)).qpos).all()


def test_the_rule_for_unread_fields_covers_those_that_change_the_motion():
    unread = set(unread_fields(robot(arm()).mujoco))
    assert {"dof_dampingpoly", "jnt_springyield", "tendon_actfrcrange", "geom_surfacevel", "pair_adhesion"} <= unread


@pytest.mark.parametrize(("ctrl", "words"), [([1.0], "shape"), (np.zeros((7, 2)), "shape"), ([np.nan, 0], "finite")])
def test_bad_controls_are_refused(ctrl, words):
    with pytest.raises(ValueError, match=f"ctrl.*{words}"):
        robot(arm(rest=SERVOS)).rollout(0.1, ctrl)
