"""What each chapter says will happen when its scene is grabbed."""

import numpy as np
import pytest

from steel.experiment.live import LiveRun
from steel.simulation.evaluate import evaluate
from tests.book.chapter import read


class Hand:
    """Takes over an experiment at a time, and pulls one body alike in every variant."""

    def __init__(self, experiment, body, time, **values):
        self.run, self.body, self.time = LiveRun(experiment, values), body, time
        self.runs = self.run.advance(time, 1, 60)

    def wait(self, seconds, *pulls):
        frames = round(240 * seconds)
        self.runs = self.run.advance(self.time + 1 / 240, frames, 240, pulls=[pulls] * len(self.runs))
        self.time += frames / 240
        return self

    def hold(self, seconds, target, point=(0, 0, 0), stiffness=1000, damping=50, force=100):
        spring = {"stiffness": stiffness, "damping": damping, "max_force": force}
        return self.wait(seconds, {"body": self.body, "point": point, "target": target, **spring})

    def press(self, seconds, force, point=(0, 0, 0)):
        """A steady force along one axis, from a soft spring that is stretched far."""
        return self.hold(seconds, 1000 * np.array(force), point, stiffness=0.001, damping=0, force=1e4)

    def read(self, output, *index):
        """Variants × frames."""
        return np.array([run[output][(slice(None), *index)] for run in self.runs])

    def degrees(self):
        return np.degrees(self.read("joint_q", 0))


def chapter(name, line):
    found = read(name)
    assert f"- **{line}.**" in found.prose
    return found


def test_a_shaken_chain_gains_the_more_energy_the_less_armature_it_has():
    """The first chain is chaotic: a micrometre in the pull changes its gain by orders of magnitude."""
    whip, gains = chapter("joints/armature", "Shake a chain").whip, []
    for reach in 0.5 + 1e-6 * np.arange(15):
        hand = Hand(whip, 5, 0)
        for side in (1, -1, 1, -1, 1):
            hand.hold(0.4, (reach * side, 0, 0.8), stiffness=30, damping=4, force=15)
        gains.append([run["energy_gain"][0] for run in hand.wait(4).runs])
    assert all(none > some >= most for none, some, most in gains) and np.median(gains, axis=0)[0] > 1


def test_plucked_arms_drift_swing_ring_down_and_creep_back():
    hand = Hand(chapter("joints/springs", "Pluck an arm").springs, 0, 0)
    hand.hold(2, (0.15, 0, 0.75), (0.1, 0, 0), stiffness=40, damping=5).wait(3)
    free, sprung, light, heavy = hand.degrees()
    assert abs(free).min() > 20 and np.ptp(sprung[-240:]) > 1.9 * abs(sprung[0]) > 10
    assert light.max() * light.min() < 0 and abs(light[-60:]).max() < 1 and heavy.max() * heavy.min() > 0


def test_arms_with_one_gain_give_way_alike_and_return_differently():
    hand = Hand(chapter("joints/pd_gains", "Pull an arm aside").pd_gains, 0, 10)
    rest = hand.degrees()[:, -1]
    given = hand.hold(10, (0, -2e4, 0), (0.2, 0, 0), stiffness=0.001, damping=0).degrees()[:, -1] - rest
    assert given == pytest.approx([given[0]] * 3, rel=0.02) and abs(given[0]) > 2
    overshoot = (-(hand.wait(2).degrees() - rest[:, None]) / given[:, None]).max(axis=1)
    assert overshoot[0] < 0.001 < overshoot[1] < overshoot[2]


def test_a_drive_holds_until_its_torque_meets_the_limit():
    c = chapter("joints/drives", "Lean on the arm")
    for torque, holds in ((3.5, True), (4.5, False)):
        hand = Hand(c.drives, 0, 3).hold(2, (0, 0, -1000 * torque / 0.45), (0.2, 0, 0), stiffness=0.001, damping=0)
        assert ((hand.degrees().min(axis=1) > -1) == holds).all()


def test_friction_keeps_a_pendulum_where_it_is_left_inside_its_band():
    hand = Hand(chapter("joints/friction", "Move a pendulum by hand").friction, 0, 6)
    hand.hold(2, (0.05, 0, 0.3), (0, 0, -0.3))
    none, _, heavy = hand.wait(3).degrees()
    assert 3 < abs(heavy[0]) < 12.8 and np.ptp(heavy) < 0.01 and np.ptp(none) > 6


def test_a_released_gate_that_is_noticed_late_passes_its_stop():
    c = chapter("joints/limits", "Pull a gate back")
    past = []
    for x in (0.05, 0.1, 0.15, 0.2):
        hand = Hand(c.limits, 0, 1).hold(2, (x, -0.25, 0.17), (0.3, 0, 0), stiffness=100, damping=10, force=50)
        past.append(hand.wait(1.5).degrees().max(axis=1) - 90)
    none, limited, late, capped = np.max(past, axis=0)
    assert none > 360 and late > 0.3 and max(limited, capped) < 0.01


def test_of_crates_put_back_up_the_slope_only_the_slippery_one_slides_down():
    hand = Hand(chapter("contact/slope", "Drag a crate").slope, 1, 0)
    place = hand.read("body_q", 1)[0, 0, :3]
    hand.hold(2, place, stiffness=50, damping=6).wait(0.5)
    speeds = np.linalg.norm(hand.read("body_qd", 1)[:, -1, :3], axis=1)
    assert speeds[0] > 0.1 and speeds[1:].max() < 1e-3


def test_a_flicked_ball_spins_on_only_on_a_point():
    hand = Hand(chapter("contact/torsion", "Twist a ball").torsion, 2, 1)
    for angle in np.linspace(0, 4 * np.pi, 60):
        target = (0.06 * np.cos(angle), 0.06 * np.sin(angle), 0.06)
        hand.hold(1 / 60, target, (0.06, 0, 0), stiffness=300, damping=20, force=45)
    spins = abs(hand.wait(1.5).read("joint_qd", 2))
    assert spins[0, -1] > 1 and spins[1:, -1].max() < 1e-3


@pytest.mark.parametrize(("height", "bounces"), [(0.4, True), (0.008, False)])
def test_a_ball_that_is_dropped_from_low_enough_does_not_bounce(height, bounces):
    hand = Hand(chapter("contact/bouncing", "Drop the ball yourself").bouncing, 0, 4)
    hand.hold(1, (0, 0, 0.06 + height), stiffness=1e5, damping=1e3).wait(0.6)
    assert ((hand.read("body_qd", 0, 2).max(axis=1) > 0.05) == bounces).all()


def test_the_stack_that_sags_most_gives_most_under_a_hand():
    hand = Hand(chapter("contact/stacks", "Lean on a stack").stacks, 4, 0.8)
    before = hand.read("body_q", 4, 2)[:, -1]
    given = before - hand.press(1, (0, 0, -100)).read("body_q", 4, 2)[:, -1]
    assert given[0] > given[1] > given[2] > given[3]


def test_the_still_hand_gives_up_its_carton_at_its_spare_friction():
    c = chapter("robots/gripper", "Steal the carton")
    spare = 2 * c.mu.default * c.grip.default - c.mass.default * c.g
    c.says("about {:.0f} N", spare)
    for share, holds in ((0.9, True), (1.1, False)):
        heights = Hand(c.gripper, c.part, 0.3).press(0.5, (0, 0, -share * spare)).read("body_q", c.part, 2)[0]
        assert (np.ptp(heights) < 1e-3) == holds


@pytest.mark.parametrize(("iterations", "opens"), [(1, True), (12, False)])
def test_a_load_opens_a_loop_only_with_too_few_iterations(iterations, opens):
    c = chapter("robots/loops", "Pull on the rocker")
    gaps = []
    for force in (0, 8):
        hand = Hand(c.loops, 2, 1, iterations=iterations).press(2, (force, 0, 0), (0.25, 0, 0))
        run = hand.runs[0]
        gaps.append(np.nanmax(evaluate(c.gap, c.loops.values(), run)))
    assert (gaps[1] > gaps[0] + 0.5) == opens


def test_delay_leaves_the_stiffness_as_it_is_and_rings_on_the_way_back():
    hand = Hand(chapter("control/rate_and_delay", "Pull an arm aside").sampled, 0, 2)
    given = hand.press(2, (0, -10, 0), (0.3, 0, 0)).degrees()[:, -1]
    assert given == pytest.approx([given[0]] * 3, rel=0.01) and abs(given[0]) > 2
    overshoot = (-hand.wait(1).degrees() / given[:, None]).max(axis=1)
    assert overshoot[:2].max() < 0.06 < 0.12 < overshoot[2]


def test_a_motor_that_is_held_back_gives_its_stall_torque():
    c = chapter("control/motors", "Hold an arm back")
    hand = Hand(c.gearing, 0, 0).hold(4, (0.3, 0, 0.2), (0.3, 0, 0), stiffness=1000, damping=50)
    np.testing.assert_allclose(1000 * 0.3**2 * np.sin(hand.read("joint_q", 0)[:, -1]), [0.5, 2.5, 10], rtol=0.02)


def test_a_cart_runs_under_a_shoved_pole_and_returns():
    c = chapter("control/balancing", "Shove the pole")
    hand = Hand(c.balancing, c.pole, 5).press(0.1, (1, 0, 0), (0, 0, 0.6)).wait(5)
    travel = hand.read("joint_q", 0)
    assert (travel.max(axis=1) > 0.1).all() and abs(travel[:, -1]).max() < 0.02
    assert abs(hand.read("joint_q", 1)[:, -1]).max() < 0.02


def test_the_softer_robot_gives_more_under_a_shove():
    c = chapter("robots/legged", "Shove the robot")
    hand = Hand(c.legged, c.torso, 3)
    before = hand.read("body_q", c.torso, 0)[:, -1]
    given = hand.press(1.5, (15, 0, 0)).read("body_q", c.torso, 0)[:, -1] - before
    assert given[0] > 2 * given[1] > 0
    assert (hand.wait(2).read("body_q", c.torso, 2)[:, -1] > 0.25).all()
