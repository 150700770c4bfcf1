import re

import newton
import numpy as np
import pytest
import warp as wp

import steel
from tests.book.chapter import read
from tests.book.test_by_hand import Hand
from tests.simulation.test_capacity import tray
from tests.solver.support import Sim

END = "Difference at the end"


@pytest.fixture(scope="module")
def c():
    return read("training/determinism")


def test_equal_worlds_give_equal_bits_and_any_difference_grows(c):
    same = c.pressed(c.twice, "No nudge")
    np.testing.assert_array_equal(*np.split(same.runs[0]["body_q"], 2, axis=1))
    assert same.outcome(END) == same.outcome("10 mm apart after") == "identical"
    run = c.twice.run()
    np.testing.assert_array_equal(run.runs[0]["body_q"], c.twice.run().runs[0]["body_q"])
    np.testing.assert_allclose(run.curve("Difference between the worlds")[:5], 1e-3, rtol=1e-3)
    assert 10 < run.readout(END) < 1000
    assert c.pressed(c.twice, "A hundredth of the nudge").readout(END) > 1e-2
    assert c.pressed(c.twice, "One more iteration").readout(END) > 10
    np.testing.assert_allclose(*run.runs[0]["energy"].T, atol=0.1 * run.runs[0]["energy"].max())


def test_a_pole_topples_in_a_time_that_is_logarithmic_in_its_lean(c):
    leans = np.geomspace(1e-9, 1e-2, 8)
    times = steel.sweep(c.toppling, lean=leans, value="Time to 0.1 rad", progress=False).values
    np.testing.assert_allclose(times, np.log(0.2 / leans) / c.rate, atol=0.01)
    c.says("gains only {:.2f} s", -np.diff(times).mean())


def test_a_snapshot_repeats_a_run_and_a_log_does_not(c):
    assert c.from_snapshot == 0 and c.from_log > 1e-6


def test_a_world_gives_the_same_bits_alone_and_however_its_run_is_split(c):
    alone, among = (steel.Simulation(c.worlds(count).finalize()) for count in (1, 3))
    alone.step(100)
    for _ in range(100):
        among.step()
    np.testing.assert_array_equal(alone.body_q, among.body_q[-c.PARTS :])


def test_the_floor_holds_as_many_balls_as_there_is_room_for(c):
    for rows in range(3, 37, 2):
        run = c.overflow.run(rows=rows)
        for numbers in run.readouts.values():
            np.testing.assert_allclose(numbers, [9, min(rows // 3, 9)], atol=0.01)
        assert [bool(arrays["overflow"].any()) for arrays in run.runs] == [False, rows < 27]
    assert c.overflow.run().readout("Balls on the floor")[1] == 7
    c.says("With 21 rows, seven balls are held")
    assert c.pressed(c.overflow, "Just enough").readout("Balls on the floor")[1] == 9
    assert c.pressed(c.overflow, "One row short").readout("Balls on the floor")[1] == 8


@pytest.mark.parametrize(("rows", "dropped"), [(11, True), (12, False)])
def test_a_box_takes_12_rows_and_a_reset_clears_the_flag(c, rows, dropped):
    room = {"articulation_constraint_max": rows, "free_body_constraint_max": 0, "warn_constraint_overflow": False}
    model = c.slope.finalize()
    solver, state, pipeline = steel.SolverSteel(model, **room), model.state(), newton.CollisionPipeline(model)
    pipeline.collide(state, contacts := pipeline.contacts())
    solver.step(state, model.state(), None, contacts, 1 / 240)
    assert solver.constraint_overflow.numpy()[0] == dropped
    solver.reset(state)
    solver.check_constraint_capacity()


def test_a_graph_keeps_the_room_that_it_was_captured_with():
    def replay(steps_before, **options):
        sim = Sim(tray(12).finalize(), warn_constraint_overflow=False, **options).step(steps_before)
        with wp.ScopedCapture() as capture:
            sim.step(2)
        for _ in range(12):
            wp.capture_launch(capture.graph)
        sim.solver.check_constraint_capacity()

    with pytest.raises(RuntimeError, match="dropped") as raised:
        replay(0)
    replay(24)
    replay(0, articulation_constraint_max=int(re.search(r"constraint_max=(\d+)", str(raised.value))[1]))


def test_an_edit_reaches_the_solver_at_once_and_a_simulation_only_through_set(c):
    stepped, missed, after_set = c.speeds.values()
    theory = 9.81 * (np.sin(0.35) - 0.05 * np.cos(0.35)) * 60 / 240
    c.says("which is {:.2f} m/s after", theory)
    assert abs(missed) < 1e-4 and [stepped, after_set] == pytest.approx([theory] * 2, rel=1e-3)


def test_restore_does_not_undo_an_edit(c):
    sim = steel.Simulation(c.slope.finalize())
    start = sim.snapshot()
    sim.set({"shape_material_mu": 0.05})
    sim.restore(start)
    sim.step(60)
    assert sim.joint_qd[0] > 0.7


def test_by_hand_the_same_pull_leaves_two_different_piles(c):
    spring = {"point": (0, 0, 0), "target": (0.1, 0.1, 0.04), "stiffness": 100, "damping": 5, "max_force": 10}
    hand = Hand(c.twice, 0, 1.5).wait(0.5, {"body": 0, **spring}, {"body": c.PARTS, **spring}).wait(0.5)
    first, second = np.split(hand.read("body_q")[0, -1, :, :3], 2)
    assert abs(first - second).max() > 0.005
