import newton
import numpy as np
import pytest
from scipy.optimize import brentq

from tests.book.chapter import drawn, grid, read

G = 9.81


@pytest.fixture(scope="module")
def c():
    return read("robots/legged")


def test_the_page_can_run_it(c):
    assert c.legged.obstacle is None and c.many.obstacle is None


@pytest.mark.parametrize("values", [{}, {"mass": 30, "ke": 80, "kd": 3, "drop": 40}, {"mu": 0.03}])
def test_foot_forces_sum_to_the_weight(c, values):
    run = c.legged.run(values)
    weight = (run.values["mass"] + c.worlds(1).finalize().body_mass.numpy()[1:].sum()) * G
    np.testing.assert_allclose(run.readout("Force on the feet"), weight, rtol=1e-3)
    np.testing.assert_allclose(run.readout("Force on the feet", theory=True), weight, rtol=1e-5)


def test_it_stands_as_high_as_virtual_work_says(c):
    run, load = c.legged.run(), (12 + c.legs / 2) * G
    bends = [brentq(lambda x, k=k: 10 * k * (x - 0.6) - load * 0.18 * np.sin(x), 0.6, 1.5) for k in (20, 80)]
    heights = 100 * (0.36 * np.cos(bends) + 0.025)
    np.testing.assert_allclose(run.readout("Stands at", theory=True), heights, rtol=1e-5)
    np.testing.assert_allclose(run.readout("Stands at"), heights, atol=0.1)
    c.says("their weight, {:.0f} N", run.readout("Force on the feet")[0])
    c.says("the {:.1f} cm that", 100 * c.TALL)
    c.says("stands {:.1f} cm lower", 100 * c.TALL - run.readout("Stands at")[0])


def test_the_suggestions(c):
    soft = c.pressed(c.legged, "Gain 6")
    c.says("It needs {:.1f}.", soft.evaluate(c.ke.limit))
    for run in (soft, c.pressed(c.legged, "A 25 kg payload")):
        assert np.isnan(run.readout("Stands at")).tolist() == [True, False]
        assert run.evaluate(c.s.position(c.torso, "x") - sum(c.feet) / 4)[-1] > 0.05
    assert np.ptp(c.pressed(c.legged, "No damping").curve("Hip height")[120:]) > 0.3
    ice = c.pressed(c.legged, "On ice")
    assert ice.readout("Feet spread by")[0] > 5
    assert ice.readout("Stands at")[0] < ice.readout("Stands at", theory=True)[0] - 1


def test_it_falls_below_the_least_gain(c):
    found = c.legged.stability_map()
    ke, mass = grid(found)
    margin = ke / c.least_gain(mass)
    np.testing.assert_array_equal(drawn(found, "4 ke = Wℓ"), margin > 1)
    assert np.isfinite(found.values[margin > 1.35]).all() and np.isnan(found.values[margin < 0.9]).all()


def test_each_world_equals_its_run_alone(c):
    batch = c.many.run(shove=0, mask="none")
    for world in range(c.count):
        mass, ke, mu = (batch.evaluate(drawn[world]) for drawn in (c.masses, c.stiffnesses, c.frictions))
        sets = {("mass", 0): mass, "joint_target_ke": ke, "joint_target_kd": c.kd.default, ("joint_qd", 0): 0.2}
        sets["shape_material_mu"] = [0] + [2 * mu] * c.robot.shape_count
        alone = c.steel.Experiment("alone", c.worlds(1), seconds=3, fps=60, sets=sets).run().runs[0]
        own = slice(c.bodies * world, c.bodies * (world + 1))
        for name in ("body_q", "contact_force"):
            np.testing.assert_array_equal(batch.runs[0][name][:, own], alone[name])
        assert batch.evaluate(c.foot_force(world))[-1] == pytest.approx((mass + c.legs) * G, rel=2e-3)
        label = f"World {world} stands at"
        assert batch.readout(label) == pytest.approx(batch.readout(label, theory=True), abs=0.2)


def test_a_masked_reset_restarts_one_world_and_touches_no_other(c):
    def poses(run):
        return run.runs[0]["body_q"].reshape(-1, c.count, c.bodies, 7)

    shoved, calm = poses(c.many.run()), poses(c.pressed(c.many, "No shove"))
    np.testing.assert_array_equal(np.delete(shoved, 2, axis=1), np.delete(calm, 2, axis=1))
    assert shoved[120, 2, 0, 2] < 0.2
    np.testing.assert_array_equal(shoved[121:179, 2], shoved[1:59, 2])
    every = poses(c.pressed(c.many, "Reset every world"))
    np.testing.assert_array_equal(every[121:179], every[1:59])
    wide = c.pressed(c.many, "Draw too widely")
    assert wide.evaluate(c.weakest) < 1 < c.many.run().evaluate(c.weakest)
    assert (poses(wide)[-1, :, 0, 2] < 0.2).tolist() == [True, False, False, False]


def test_the_chapters_reset_function_works_in_a_step_loop(c):
    model = c.worlds(2).finalize()
    model.joint_target_ke.assign(np.tile([0] * 6 + [20] * 8, 2))
    solver, pipeline = c.steel.SolverSteel(model), newton.CollisionPipeline(model)
    state, contacts, control = model.state(), pipeline.contacts(), model.control()
    newton.eval_fk(model, state.joint_q, state.joint_qd, state)

    def run(steps):
        for _ in range(steps):
            pipeline.collide(state, contacts)
            solver.step(state, state, control, contacts, 1 / 240)
        return state.body_q.numpy().reshape(2, -1).copy()

    start, landed = run(0), run(60)
    c.reset(model, solver, state, [False, True])
    np.testing.assert_array_equal(run(0), [landed[0], start[1]])
    again = run(60)
    np.testing.assert_array_equal(again[1], landed[1])
    assert not np.array_equal(again[0], landed[0])
