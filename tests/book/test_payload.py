import newton
import numpy as np
import pytest
import warp as wp

import steel
from tests.book.chapter import assert_within_one_cell, drawn, read
from tests.book.test_by_hand import Hand
from tests.book.test_readouts import sampled


@pytest.fixture(scope="module")
def c():
    return read("training/payload")


def test_sag_and_period_follow_their_formulas_at_any_values(c):
    seen = set()
    for run in [*sampled(c.held, 16), c.held.run(mass=4, length=50)]:
        sag, settled = run.readout("Sags by"), np.isfinite(run.readout("Sags by"))
        np.testing.assert_allclose(sag[settled], run.readout("Sags by", theory=True)[settled], rtol=0.02)
        np.testing.assert_allclose(run.readout("Period"), run.readout("Period", theory=True), rtol=0.06)
        seen.add(run.outcome("Sags by", 1))
    assert seen == {None, "still ringing"}


def test_the_wrists_numbers(c):
    run = c.held.run()
    sag, period = run.readout("Sags by"), run.readout("Period")
    c.says("The model sags by {:.1f}°. The real payload has twice the mass, and sags by {:.1f}°", *sag)
    c.says("a period of {1:.2f} s against {0:.2f} s", *period)
    c.says("its period is {2:.2f} s", *period)
    assert sag[2] == pytest.approx(sag[1], abs=0.01)
    assert np.ptp(c.pressed(c.held, "As modelled").readout("Period")) < 1e-6
    c.says("bar sags by {1:.1f}°", *c.pressed(c.held, "Gripped further out").readout("Sags by"))
    longer = c.pressed(c.held, "A longer bar").readout("Period")
    c.says("period grows to {1:.2f} s", *longer)
    assert longer[2] == pytest.approx(longer[0])
    heavy = c.pressed(c.held, "50% more gravity")
    c.says(
        "grows to {:.1f}°, and the period stays at {:.2f} s", heavy.readout("Sags by")[1], heavy.readout("Period")[1]
    )


def test_the_stand_falls_where_the_formula_says(c):
    found = c.pushed.stability_map()
    assert_within_one_cell(np.isfinite(found.values), drawn(found, "reaches the edge"))


def test_the_stands_numbers_and_words(c):
    label, run = "Furthest lean", c.pushed.run()
    c.says("lean by {:.0f}° and {:.0f}°", *run.readout(label))
    c.says("over the edge at {:.0f}°", run.evaluate(c.balance))
    assert run.readout(label)[0] == pytest.approx(run.readout(label, theory=True)[0], rel=0.08)
    for lean in c.pressed(c.pushed, "Weight in the middle").readout(label):
        c.says("only about {:.0f}°", lean)
    for button in ("Weight further out", "Past the edge, with no push"):
        assert [c.pressed(c.pushed, button).outcome(label, i) for i in range(2)] == ["fell"] * 2
    slow = c.pressed(c.pushed, "A slow push")
    assert slow.outcome(label, 0) == "fell" and slow.readout(label)[1] < 0.01
    for run in sampled(c.pushed, 16):
        for i in range(2):
            lean = run.curve("Lean", i)
            assert (lean[-1] > 30) == (run.outcome(label, i) == "fell"), run.values


def test_a_long_force_tips_it_only_above_m_g_c_over_z(c):
    push = c.G * (c.FOOT - 0.04) / c.HEIGHT * 0.5
    under, over = (c.pushed.run(shift=4, lasts=0.5, push=push * x).curve("Lean", 1).max() for x in (0.97, 1.03))
    assert under < 0.05 and over > 0.3


def test_writing_body_qd_pushes_nothing(c):
    model = c.stands(1).finalize()
    with pytest.raises(ValueError, match="read-only"):
        steel.Simulation(model).body_qd[0, 0] = 1
    state = model.state()
    state.body_qd.fill_(1.0)
    after = steel.SolverSteel(model).step(state, model.state(), None, None, 0.01)
    assert after.body_qd.numpy()[0, 0] == 0


def test_a_payload_adds_as_a_second_shape_does(c):
    builder, parts = newton.ModelBuilder(), []
    both = builder.add_link()
    for place, half in [((0.1, 0, 0.2), (0.1, 0.2, 0.05)), ((-0.2, 0.3, 0), (0.03, 0.1, 0.2))]:
        parts.append(builder.add_link())
        for body in (both, parts[-1]):
            builder.add_shape_box(body, xform=wp.transform(place), hx=half[0], hy=half[1], hz=half[2])
    bodies = [
        (m, np.array(com), np.array(inertia).reshape(3, 3))
        for m, com, inertia in zip(builder.body_mass, builder.body_com, builder.body_inertia, strict=True)
    ]
    for found, expected in zip(c.with_payload(bodies[1], bodies[2]), bodies[0], strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-7)


def test_each_drawn_world_falls_as_predicted_and_only_the_fallen_are_drawn_again(c):
    (first, kicks, fell), (second, _, fell_again) = c.history
    c.says("the outcome of all {} worlds", ((kicks > c.enough) == fell).sum())
    assert 8 < fell.sum() < 32 and not fell_again[~fell].any()
    for name in c.names:
        np.testing.assert_array_equal((first[name] != second[name])[:64].reshape(64, -1).any(axis=1), fell)
    moments = np.linalg.eigvalsh(second["body_inertia"])
    assert (moments[:, 0] > 0).all() and (moments[:, 2] <= moments[:, :2].sum(axis=1)).all()


def test_by_hand_the_old_inertia_rings_faster_and_the_stand_tips_towards_its_weight(c):
    _, real, old = Hand(c.held, c.load, 3).press(1.5, (0, 0, -5), (0.15, 0, 0)).wait(0.5).degrees()
    assert old.argmin() < 0.85 * real.argmin()
    towards, away = (Hand(c.pushed, c.body, 1.5).press(1.5, (x, 0, 0), (0, 0, 0.23)) for x in (10, -10))
    assert abs(towards.read("body_q", 0, 4)).max() > 0.2 and abs(away.read("body_q", 0, 4)).max() < 0.01
