import re

import mujoco
import numpy as np
import pytest

import steel
from tests.book.chapter import assert_within_one_cell, drawn, grid, read
from tests.book.test_readouts import sampled

G = 9.81


@pytest.fixture(scope="module")
def c():
    return read("contact/compliance")


def test_the_soft_pad_is_a_spring_and_a_damper(c):
    run = c.cushion.run(rate=4000)
    for title, tolerance in (("Depth in the pad", 0.25), ("Force on the soft pad", 3)):
        measured, theory = (run.curve(title, "soft", theory=t) for t in (False, True))
        known = np.flatnonzero(np.isfinite(theory))[2:]
        assert len(known) > 80
        np.testing.assert_allclose(measured[known], theory[known], atol=tolerance)


def test_a_box_at_rest_sinks_by_its_weight_over_four_stiffnesses(c):
    sim = steel.Simulation(c.drop.finalize())
    sim.joint_q = [0, 0, 0.08, 0, 0, 0, 1]
    sim.step(240)
    assert 0.08 - sim.joint_q[2] == pytest.approx(G / (4 * 2500), rel=0.01)


def test_the_peak_force_and_where_the_pad_bottoms_out(c):
    found = c.cushion.stability_map()
    stiffness, height = grid(found)
    stiffness = 1000 * stiffness
    stores, held = stiffness * 0.03**2 / 2 > G * (height / 100 + 0.03), np.isfinite(found.values)
    np.testing.assert_array_equal(drawn(found, "½kT² = mg(H + T)"), stores)
    assert_within_one_cell(held, stores)
    peak = G + np.sqrt(G**2 + stiffness * 2 * G * height / 100)
    np.testing.assert_allclose(found.values[held], peak[held], rtol=0.08)


def test_a_rigid_impact_has_the_right_impulse_and_a_force_that_follows_the_step(c):
    for rate in (250, 1000, 4000):
        blow = np.sqrt(2 * G * 0.1) * rate
        assert 0.48 * blow < c.cushion.run(rate=rate).readout("Peak force")[0] < 1.02 * blow + G
    forces = c.cushion.run(rate=4000).evaluate(c.force)
    assert (forces[forces > 0] - G).sum() / 4000 == pytest.approx(np.sqrt(2 * G * 0.1), rel=0.01)


def test_the_pads_text(c):
    run = c.cushion.run()
    (rigid, soft), depth = run.readout("Peak force"), run.readout("Deepest")[1]
    c.says("with {:,.0f} N", round(rigid, -2))
    c.says("gives way by {:.0f} mm, and its force peaks at {:.0f} N", depth, soft)
    softer = c.pressed(c.cushion, "A softer pad")
    ratios = softer.readout("Peak force")[1] / soft, softer.readout("Deepest")[1] / depth
    assert ratios == pytest.approx((0.5, 2), rel=0.1)
    through = c.pressed(c.cushion, "Too soft")
    assert through.outcome("Deepest", "soft") == "bottoms out" and through.readout("Peak force")[1] > 10 * soft
    coarse = c.pressed(c.cushion, "A long time step").readout("Peak force")
    c.says("falls to {:.0f} N. The soft one changes by only {:.0%}", coarse[0], 1 - coarse[1] / soft)
    assert round(2000 * np.pi / np.sqrt(1e6)) == 6
    assert c.cushion.run(stiffness=1000, zeta=0).readout("Peak force")[1] < 0.8 * np.sqrt(1e6 * 2 * G * 0.1)


def test_a_cup_lifts_what_its_points_can_bear(c):
    found = c.suction.stability_map()
    acceleration, adhesion = grid(found)
    bears = 4 * adhesion > G + acceleration
    np.testing.assert_array_equal(drawn(found, "4F = m(g + a)"), bears)
    assert_within_one_cell(np.isfinite(found.values), bears)
    words = [c.suction.run(adhesion=share * (G + 3)).outcome("Lifted by", "round cup") for share in (0.95, 1.05)]
    assert words == ["left behind", None]


def test_the_cups_text(c):
    def held(run):
        return list(np.isfinite(run.readout("Lifted by")))

    run = c.suction.run()
    c.says("The lift takes {:.1f} N", np.median(run.curve("Pull of the cup", "flat cup")[10:26]))
    assert held(run) == [False, True] and abs(run.curve("Height of the box", "flat cup")[-1]) < 1e-3
    assert held(c.pressed(c.suction, "Three times the adhesion")) == [True, True]
    assert held(c.pressed(c.suction, "A fast lift")) == [False, False]


def test_a_box_that_is_left_behind_lies_on_the_ground(c):
    seen = set()
    for run in sampled(c.suction, 12):
        for i in range(2):
            seen.add(word := run.outcome("Lifted by", i))
            height = run.curve("Height of the box", i)[114]
            assert height < 0.002 if word else height > 0.07, run.values
    assert seen == {None, "left behind"}


@pytest.mark.parametrize(("adhesion", "holds"), [(8, True), (2, False)])
def test_friction_holds_a_box_on_a_cup_that_faces_sideways(c, adhesion, holds):
    sim = steel.Simulation(c.lifter(True).finalize())
    sim.joint_q = [0.2, 0, 0, 0.25, 0, 0, 0, 1]
    sim.set({("adhesion", 1): adhesion, ("joint_target_q", 0): 0.2, "gravity": [G, 0, 0]})
    sim.step(120)
    assert (abs(sim.joint_q[1]) < 1e-3) == holds


def test_the_code_that_switches_a_cup_off(c):
    sim = steel.Simulation(c.lifter(True).finalize())
    exec(re.search(r"```python\n(.*?)```", c.prose, re.S)[1], {"sim": sim, "s": c.s, "cup": 1})
    sim.set({"joint_target_q": [0, 0, 0, 0, 0, 0, 0, 1], ("joint_target_q", 0): 0.05 * c.s.t**2})
    heights = sim.rollout(seconds=1.3, fps=10).body_q[:, 1, 2]
    assert heights[[9, 13]] == pytest.approx([0.05 + 0.05 * 0.81, 0.05], abs=0.002)


def in_mujoco(text):
    model = mujoco.MjModel.from_xml_string(text)
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, 0)
    mujoco.mj_step(model, data, 1000)
    return data.qpos


def test_mujoco_needs_the_gap(c):
    assert in_mujoco(c.mjcf.format(adhesion=4, condim=6).replace('gap="0.001"', ""))[2] < 0.1


@pytest.mark.parametrize(("case", "adhesion", "condim", "height"), [(0, 0, 3, 0.05), (1, 4, 6, 0.95)])
def test_the_file_ends_as_in_mujoco(c, case, adhesion, condim, height):
    qpos = in_mujoco(c.mjcf.format(adhesion=adhesion, condim=condim))
    assert c.ends[case][2] == pytest.approx(height, abs=0.002)
    np.testing.assert_allclose(c.ends[case][[2, 7]], qpos[[2, 7]], atol=0.02)
