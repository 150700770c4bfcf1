import re

import newton
import numpy as np
import pytest

import steel
from steel.simulation.evaluate import evaluate
from tests.book.chapter import assert_within_one_cell, drawn, prose, read
from tests.book.test_by_hand import Hand
from tests.book.test_readouts import sampled
from tests.solver.support import add_box, at

G = 9.81


@pytest.fixture(scope="module")
def c():
    return read("joints/tumbling")


def test_the_map_of_first_flips_has_its_edge_where_the_theory_does(c):
    found = c.tumbling.stability_map()
    assert_within_one_cell(np.isfinite(found.values), drawn(found, "a flip at 1 s"))


def test_only_the_intermediate_axis_flips_on_time_and_none_gains_energy(c):
    assert c.least < c.middle < c.greatest
    seen = set()
    for run in [*sampled(c.tumbling, 10, gyroscopic_mode="midpoint"), c.tumbling.run(spin=2, wobble=0.1)]:
        least, middle, greatest = (run.outcome("First flip", i) for i in range(3))
        measured, exact = (run.readout("First flip", theory=x)[1] for x in (False, True))
        assert least == greatest == "no flip" and not run.readout("Energy gained").any(), run.values
        assert exact > 5.9 if middle else measured == pytest.approx(exact, rel=0.05), run.values
        seen.add(middle)
    assert seen == {None, "not yet"}


def test_the_flips_text(c):
    run = c.tumbling.run()
    c.says("turns over after {:.2f} s", first := run.readout("First flip")[1])
    assert np.count_nonzero(np.diff(np.sign(run.curve("Spin about its own axis", 1)))) == 3
    c.says("comes at {:.2f} s", later := c.pressed(c.tumbling, "A tenth of the wobble").readout("First flip")[1])
    growth = 8 * np.sqrt((c.middle - c.least) * (c.greatest - c.middle) / (c.least * c.greatest))
    assert later - first == pytest.approx(np.log(10) / growth, rel=0.01)
    assert c.pressed(c.tumbling, "Twice the spin").readout("First flip")[1] == pytest.approx(first / 2, rel=1e-3)


def test_an_explicit_step_only_ever_adds_energy(c):
    with pytest.warns(steel.SteelWarning, match="gained energy"):
        fast, finer = (c.pressed(c.tumbling, x) for x in ("Explicit, and fast", "Explicit, with half the step"))
    c.says("gains {:.0f}% of its energy", fast.readout("Energy gained")[1])
    c.says("falls to {:.1f}%", finer.readout("Energy gained")[1])
    assert np.diff(fast.curve("Energy gained", 1)).min() > -1e-3

    inertia, spin = np.array([c.least, c.greatest, c.middle]), np.array([10.0, 5.0, 20.0])
    sim = steel.Simulation(c.handle.finalize(), collide=False, gyroscopic_mode="explicit")
    sim.joint_qd = [0, 0, 0, *spin]
    sim.step(1)
    change = np.cross(spin, inertia * spin) / inertia / 240
    own = c.wp.quat_rotate_inv(c.wp.quat(*sim.body_q[0, 3:]), c.wp.vec3(*sim.body_qd[0, 3:]))
    assert inertia @ (np.array(own) ** 2 - spin**2) == pytest.approx(inertia @ change**2, rel=0.02)


def test_a_flicked_handle_keeps_its_motion(c):
    assert "- **Flick a handle.**" in c.prose
    hand = Hand(c.tumbling, c.part, 0).hold(0.1, (0.14, 0.2, 0.4), (0.14, 0, 0.024), stiffness=30, damping=1).wait(3)
    velocities = hand.read("body_qd", c.part)[0, :, :3]
    assert np.linalg.norm(velocities[0]) > 0.1 and np.ptp(velocities, axis=0).max() < 1e-3
    energies = evaluate(c.s.energy, {}, hand.runs[0])
    assert np.ptp(energies) < 1e-3 * energies[0]


def test_damping_drag_and_caps_follow_their_closed_forms(c):
    for run in [c.falling.run(), *sampled(c.falling, 6)]:
        for title, tolerance in (("Speed", 0.03), ("Spin", 0.1)):
            for i in range(4):
                measured, theory = (run.curve(title, i, theory=x)[1:61] for x in (False, True))
                np.testing.assert_allclose(measured, theory, atol=tolerance, err_msg=f"{title} {i} {run.values}")
    assert [c.falling.run().curve("Speed", i)[108] for i in (1, 2, 3)] == pytest.approx([2] * 3, rel=0.02)


def test_the_falls_text(c):
    spins = c.pressed(c.falling, "Slight angular damping").readout("Spin after 0.5 s")
    c.says("takes {:.1f}% of the spin", 100 * (1 - spins[1] / spins[0]))
    vacuum, damped, dragged, capped = c.pressed(c.falling, "A dense part").readout("Speed after 0.5 s")
    c.says("drag takes {:.0f}% off", 100 * (1 - dragged / vacuum))
    c.says("damping takes {:.0f}%", 100 * (1 - damped / vacuum))
    assert capped == vacuum == pytest.approx(G / 2, rel=1e-4)


def test_the_snippet_for_quadratic_drag_gives_its_terminal_velocity():
    builder = newton.ModelBuilder()
    bar = add_box(builder, at(), mass=2.0)
    sim, k = steel.Simulation(builder.finalize()), 0.2
    (snippet,) = re.findall(r"```python\s(speed = .*?)```", prose("joints/tumbling"), re.S)
    exec(snippet.replace(" sim.set", "\nsim.set"), {"np": np, "s": steel.signals, "sim": sim, "k": k, "bar": bar})
    sim.step(2400)
    assert -sim.joint_qd[2] == pytest.approx(np.sqrt(2.0 * G / k), rel=1e-3)
