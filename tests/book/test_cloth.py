import numpy as np
import pytest

from tests.book.chapter import assert_within_one_cell, read

G, HEIGHT, FORCE, GAP = 9.81, "box height (m)", "force on the box (N)", "gap at the elbow (mm)"


@pytest.fixture(scope="module")
def c():
    return read("robots/cloth")


def changed(c, model, seconds, **coupling):
    return c.record(c.recording(), "changed", model, c.coupled(model, **coupling), seconds)


def settled(run, name):
    return run[name][-30:].mean()


def test_the_sheet_carries_the_box_only_if_its_force_returns(c):
    assert abs(c.two_way[FORCE][-30:] - 0.3 * G).max() < 0.05 and np.ptp(c.two_way[HEIGHT][-30:]) < 1e-3
    c.says("its weight, {:.2f} N", settled(c.two_way, FORCE))
    c.says("the fingertip with {:.1f} N", settled(c.two_way, "force on the finger (N)"))
    assert not c.one_way[FORCE].any() and c.one_way[HEIGHT][-1] < 0


def test_the_elbow_opens_only_in_xpbd(c):
    c.says("opens by up to {:.2f} mm", c.alone[GAP].max())
    assert c.two_way[GAP].max() < 1e-3
    bouncing = c.alone[HEIGHT][-30:]
    assert bouncing.min() < settled(c.two_way, HEIGHT) < bouncing.max() and np.ptp(bouncing) > 5e-3


def test_the_suggestions(c):
    height = settled(c.two_way, HEIGHT)
    (shown,) = c.play(box_mass=0.6)._shown["runs"]  # as the notebook's sliders run it
    heavy = {name: np.frombuffer(shown[f"metric {name}"]["data"], "<f4") for name in (FORCE, HEIGHT)}
    assert settled(heavy, FORCE) == pytest.approx(0.6 * G, rel=0.01)
    c.says("sinks only {:.0f} mm further", 1000 * (height - settled(heavy, HEIGHT)))

    stiff = c.scene(stiffness=2000.0)
    *_, state = c.frames(stiff, c.coupled(stiff), 0.05)
    assert not abs(state.particle_q.numpy()).max() < 10
    c.says("rests {:.0f} mm higher", 1000 * (settled(changed(c, stiff, 1.5, substeps=4), HEIGHT) - height))

    light = changed(c, c.model, 1.5, mass_scale=0.1)
    assert settled(light, HEIGHT) == pytest.approx(height, abs=1e-3) and np.ptp(light[FORCE][-30:]) > 1


def test_iterations_take_a_little_off_the_bounce(c):
    once, repeated = (run[HEIGHT][15:30].max() for run in (c.two_way, changed(c, c.model, 0.5, iterations=4)))
    c.says("rebounds {:.1f} mm less", 1000 * (once - repeated))


def test_the_forearms_copy_has_its_effective_mass(c):
    own, copy = (x.body_mass.numpy() for x in (c.model, c.coupled(c.model).view("cloth")))
    c.says("weighs {:.2f} kg, and its copy {:.2f} kg", own[c.FINGER], copy[c.FINGER])
    assert copy[c.BOX] == pytest.approx(own[c.BOX])


def test_the_sheet_is_calm_within_its_fitted_limit(c):
    c.says("< 0.15 .$$")
    assert_within_one_cell(c.calm, c.severity(c.stiffnesses, c.rates) < 0.15)
    assert (c.calm != (c.severity(c.stiffnesses, c.rates) < 0.15)).sum() <= 2
    c.says("The scene above has {:.2f}", c.severity(200, c.RATE))


@pytest.mark.parametrize(("half", "caught"), [(0.01, False), (0.04, True)])
def test_a_shape_that_is_narrower_than_a_cell_slips_through(c, half, caught):
    model = c.scene()
    model.shape_scale[:1].assign([(half, half, 0.04)])
    model.joint_q[:2].assign([-0.125, 0.025])  # over the middle of a cell
    assert (changed(c, model, 0.5)[HEIGHT][-1] > 0.2) == caught
