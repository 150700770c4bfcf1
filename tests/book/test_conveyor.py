import re

import mujoco
import newton
import numpy as np
import pytest

import steel
from tests.book.chapter import assert_within_one_cell, drawn, grid, read
from tests.book.test_readouts import sampled

H, G = 1 / 240, 9.81


@pytest.fixture(scope="module")
def c():
    return read("contact/conveyor")


def picks(run):
    return [run.outcome("Lifted by", i) for i in range(3)]


@pytest.mark.parametrize(("speed", "mu"), [(0.1, 0.3), (0.25, 0.2), (0.5, 0.3), (0.75, 0.2), (0.75, 0.9)])
def test_a_part_slips_by_its_stopping_distance_and_then_rides(c, speed, mu):
    run = c.belt.run(speed=speed, mu=mu)
    np.testing.assert_allclose(run.readout("Slip")[1:], 1000 * (speed**2 / (2 * mu * G) - speed * H / 2), atol=0.05)
    for i in range(3):
        measured, theory = (run.curve("Speed of the part", i, theory=t)[:27] for t in (False, True))
        np.testing.assert_allclose(measured, theory, atol=2e-3)


def test_the_pick_works_where_the_jaws_clear_the_slip(c):
    found = c.belt.stability_map()
    speed, mu = grid(found)
    clears = speed**2 / (2 * mu * G) < 0.02
    np.testing.assert_array_equal(drawn(found, "v²/2μg = clearance"), clears)
    assert_within_one_cell(np.isfinite(found.values), clears)


def test_the_belts_text(c):
    run = c.belt.run()
    assert picks(run) == ["missed", "jaw hits it", None]
    c.says("at a steady rate for {:.2f} s", 0.5 / (0.3 * G))
    c.says("but {:.0f} mm behind", slip := run.readout("Slip")[1])
    c.says("which is {:.0f} mm here", run.readout("Slip", theory=True)[1] - slip)
    slow, rubber, wide = (c.pressed(c.belt, label) for label in ("Half the speed", "A rubber belt", "Wider jaws"))
    assert picks(slow) == picks(rubber) == picks(wide) == ["missed", None, None]
    assert slow.readout("Slip")[1] == pytest.approx(slip / 4, rel=0.03)
    c.says("the part slips {:.0f} mm", rubber.readout("Slip")[1])
    poses = wide.runs[1]["body_q"][-1]
    assert wide.readout("Slip")[1] == pytest.approx(slip, abs=0.01) and abs(poses[c.part, 0] - poses[c.hand, 0]) < 0.003


def test_the_word_for_a_pick_is_what_the_picture_shows(c):
    seen = set()
    for run in sampled(c.belt, 12):
        for word, arrays in zip(picks(run), run.runs, strict=True):
            seen.add(word)
            part, hand = arrays["body_q"][:, c.part], arrays["body_q"][:, c.hand]
            assert (word is None) == (abs(part[-1, :3] - hand[-1, :3]).max() < 0.03), run.values
            assert word != "missed" or abs(hand[42, 2] - 0.045) < 0.002, run.values  # the hand came right down
            assert word != "jaw hits it" or abs(part[24:41, 0] - hand[24:41, 0]).min() < 0.16, run.values
    assert seen == {None, "missed", "jaw hits it"}


def test_the_code_that_stops_a_belt(c):
    sim = steel.Simulation(c.line.finalize(), drive_mode="rows")
    sim.joint_q = [*sim.joint_q[:8], 0.15, 0, 0]
    sim.set({("joint_target_q", 8): 0.15})
    sim.step(60)
    assert sim.body_qd[c.part, 0] == pytest.approx(0.5, abs=1e-3)
    exec(re.search(r"`(sim.set.*?)`", c.prose)[1], {"sim": sim, "band": c.band, "speed": 0})
    sim.step(60)
    assert sim.body_qd[c.part, 0] == pytest.approx(0, abs=1e-3)


def test_the_mesh_takes_the_part_round(c):
    x, y = c.carried.body_q[-1, 0, :2]
    np.testing.assert_allclose(c.carried.body_qd[-1, 0], [-0.5 * y, 0.5 * x, 0, 0, 0, 0.5], atol=0.02)


def test_only_the_driven_paddle_stalls(c):
    run = c.paddles.run()
    c.says("which is {:.0f} N·m here", needed := run.evaluate(c.needed))
    assert run.outcome("Turns at", "driven") == "stalled"
    np.testing.assert_allclose(c.pressed(c.paddles, "A light crate").readout("Turns at"), 1.2, rtol=0.01)
    assert (c.pressed(c.paddles, "A 50 kg crate").curve("Paddle's speed") == np.float32(1.2)).all()
    words = [c.paddles.run(effort_limit=share * needed).outcome("Turns at", "driven") for share in (0.95, 1.15)]
    assert words == ["stalled", None]


def test_the_small_box_floats_and_is_pushed(c):
    run = c.paddles.run()
    np.testing.assert_allclose(run.readout("Small box's height"), 0.16, atol=0.005)
    assert run.runs[0]["body_q"][-1, c.floater, 0] > 0.1
    np.testing.assert_allclose(
        c.pressed(c.paddles, "Give the box weight").readout("Small box's height"), 0.03, atol=1e-3
    )


def test_the_code_for_a_weightless_body(c):
    names = {"steel": steel, "builder": (builder := newton.ModelBuilder())}
    exec(re.search(r"```python\n(.*?)```", c.prose, re.S)[1], names)
    builder.add_shape_sphere(names["tool"], radius=0.1)
    assert abs(steel.rollout(builder.finalize(), seconds=1).body_q[-1, 0, 2]) < 1e-5


def test_only_a_tray_with_a_velocity_carries_its_load(c):
    assert [c.placed.joint_q[0], c.moved.joint_q[0]] == pytest.approx([0.1, 0.1], abs=1e-5)
    assert [c.placed.joint_q[1], c.moved.joint_q[1]] == pytest.approx([0, 0.1 - 0.2**2 / (2 * G)], abs=1e-3)


def test_mujocos_mocap_body_leaves_its_load_behind_and_its_surface_velocity_carries_it():
    def carried(surface, travel):
        model = mujoco.MjModel.from_xml_string(
            f"""<mujoco><worldbody>
            <body mocap="true"><geom type="box" size=".3 .1 .01" surfacevel="{surface} 0 0 0 0 0"/></body>
            <body pos="0 0 .04"><freejoint/><geom type="box" size=".04 .04 .03"/></body></worldbody></mujoco>"""
        )
        data = mujoco.MjData(model)
        for x in np.linspace(0, travel, 250):
            data.mocap_pos[0, 0] = x
            mujoco.mj_step(model, data)
        return data.qpos[0]

    assert [carried(0, 0.1), carried(0.2, 0)] == pytest.approx([0, 0.1], abs=0.005)
