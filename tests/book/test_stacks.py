import numpy as np
import pytest

from tests.book.chapter import assert_within_one_cell, drawn, grid, read

G = 9.81


@pytest.fixture(scope="module")
def c():
    return read("contact/stacks")


def sag(mass, sweeps, rate):
    left = np.exp(-sweeps / (4 * (mass + 2)))
    return 1000 * G / rate**2 / 0.2 * left / (1 - left)


def test_the_page_can_run_it(c):
    assert c.stacks.obstacle is None


@pytest.mark.parametrize("accelerated", [False, True])
@pytest.mark.parametrize("mass", [1, 20])
def test_contact_forces_sum_to_the_weight(c, mass, accelerated):
    run = c.stacks.run(mass=mass, accelerate_sweeps=accelerated)
    np.testing.assert_allclose(run.readout("Force on the floor"), (mass + 4) * G, rtol=0.005)
    np.testing.assert_allclose(run.readout("Force on the floor", theory=True), (mass + 4) * G)
    for arrays in run.runs:
        each = arrays["contact_force"][-24:, :, 2].mean(axis=0)
        np.testing.assert_allclose(each, np.array([1, 1, 1, 1, mass]) * G, rtol=0.01)


def test_the_advised_settings_leave_under_a_millimetre(c):
    model = c.stack.finalize()
    scale = np.array([1, 1, 1, 1, 20]) / model.body_mass.numpy()
    model.body_mass.assign(model.body_mass.numpy() * scale)
    model.body_inertia.assign(model.body_inertia.numpy() * scale[:, None, None])
    for options, most in (({}, 1.0), ({"contact_warmstart": True}, 0.1)):
        height = c.steel.rollout(model, seconds=5, **options).body_q[:, 4, 2]
        assert 1000 * abs(height[0] - height[30:]).max() < most
    c.says("That leaves under 0.1 mm")


def test_the_default_run_and_its_formula(c):
    run = c.stacks.run()
    first, sweeps, steps, warm = run.readout("Sag")
    predicted = [sag(20, 12, 240), sag(20, 24, 240), sag(20, 12, 480)]
    np.testing.assert_allclose(run.readout("Sag", theory=True)[:3], predicted)
    np.testing.assert_allclose([first, sweeps, steps], predicted, rtol=0.1)
    c.says("sinks by {:.1f} mm, and leans. Twice the iterations leave {:.1f} mm", first, sweeps)
    c.says("many iterations, and leave {:.1f} mm", steps)
    c.says("climbs back to {:.1f} mm", warm)
    assert run.curve("Sag", "warm start").max() > 3 * warm
    assert np.hypot(*run.runs[0]["body_q"][-1, 4, :2]) > 1e-3
    c.says("the weight, {:.0f} N", run.readout("Force on the floor", theory=True)[0])
    c.says("$N_0$ is {}, so 12 iterations remove only {:.0f}%", 4 * 22, 100 * (1 - np.exp(-12 / 88)))


def test_the_suggestions(c):
    c.says("now sinks {:.1f} mm", c.pressed(c.stacks, "1 kg on top").readout("Sag")[0])
    heavy = c.pressed(c.stacks, "100 kg on top").readout("Sag")
    assert np.isnan(heavy[[0, 1, 3]]).all()
    c.says("stands, {:.1f} mm low", heavy[2])
    fourfold = c.pressed(c.stacks, "Four times more").readout("Sag")
    np.testing.assert_allclose(fourfold[1:3], [sag(20, 48, 240), sag(20, 12, 960)], rtol=0.1)
    c.says("{:.1f} mm with iterations, and {:.1f} mm with steps", *fourfold[1:3])
    few, usual = c.pressed(c.stacks, "Six iterations"), c.stacks.run()
    assert np.isnan(few.readout("Sag")[0])
    assert few.readout("Sweeps a second")[2] == usual.readout("Sweeps a second")[0]
    c.says("sinks {:.1f} mm instead of {:.1f}", few.readout("Sag")[2], usual.readout("Sag")[0])
    accelerated = c.pressed(c.stacks, "Accelerated iterations").readout("Sag")[0]
    c.says("12 iterations leave {:.1f} mm", accelerated)
    assert accelerated < fourfold[1]
    saved = c.pressed(c.stacks, "100 kg, accelerated").readout("Sag")
    assert np.isfinite(saved).all()
    c.says("The first sinks {:.0f} mm", saved[0])


def test_only_the_ratio_of_the_masses_matters(c):
    sags = []
    for kg in (1, 1000):
        sets = {"mass": kg, "accelerate_sweeps": False}
        sags.append(c.steel.Experiment("equal", c.stack, seconds=1, sets=sets).run().evaluate(c.s.last(c.sag)))
    assert sags[1] == pytest.approx(sags[0], rel=0.02)


def test_the_map_follows_the_formula(c):
    found = c.stacks.stability_map()
    mass, sweeps = grid(found)
    predicted = sag(mass, sweeps, 240)
    assert_within_one_cell(found.values < 1, predicted < 1)
    np.testing.assert_array_equal(drawn(found, "1 mm in theory"), predicted < 1)
    assert np.isfinite(found.values[predicted < 7]).all() and np.isnan(found.values[predicted > 20]).all()


def sag_with(c, seconds=1.5, **options):
    """The sag in each step, under plain PGS."""
    sets = {"mass": [1, 1, 1, 1, 20], "accelerate_sweeps": False} | options
    return c.steel.Experiment("options", c.stack, seconds=seconds, fps=240, sets=sets).run().evaluate(c.sag)


def test_a_warm_starts_decay_brings_the_sag_back(c):
    runs = [sag_with(c, contact_warmstart=True, contact_warmstart_decay=decay) for decay in (1, 0.99, 0.9)]
    sags = [run[144:193].mean() for run in runs]
    c.says("{:.1f} mm at the default of 1, {:.1f} mm at 0.99, and {:.1f} mm at 0.9", *sags)
    assert sags[2] > c.stacks.run().readout("Sag")[0] and runs[0][-60:].std() < 0.02 and runs[0].min() >= 0


@pytest.mark.filterwarnings("ignore:.*gained energy")
def test_over_relaxation_helps_and_then_shakes_the_stack(c):
    plain, over, far = (c.relaxed.run().curve("Sag", i)[-240:] for i in range(3))
    c.says("from {:.1f} mm to {:.1f} mm", plain.mean(), over.mean())
    assert np.ptp(plain) < np.ptp(over) < np.ptp(far) and round(np.ptp(over)) == 1
    fallen = [sag_with(c, 6, relaxation=omega)[-1] > 100 for omega in (1, 1.8)]
    assert fallen == [False, True]
    default, relaxed = (sag_with(c, accelerate_sweeps=True, relaxation=omega)[-1] for omega in (1, 1.4))
    assert relaxed == pytest.approx(default, rel=0.02)

    b = read("contact/bouncing")

    def rebound(omega):
        sets = {("joint_q", 2): 0.86, "relaxation": omega, "accelerate_sweeps": False}
        run = c.steel.Experiment("ball", b.bouncing.variants[0], seconds=1.2, fps=120, sets=sets).run()
        return run.evaluate(c.s.max(b.height, start=0.45))

    c.says("rebound to {:.2f} m reaches {:.2f} m", rebound(1), rebound(1.8))


def test_cfm_slows_convergence_and_softens_nothing(c):
    c.says("sinks {:.1f} mm in place of {:.1f} mm", *(sag_with(c, cfm=cfm)[-60:].mean() for cfm in (1, 1e-6)))
    assert all(abs(sag_with(c, 0.2, cfm=cfm, iterations=2000)).max() < 0.01 for cfm in (1, 1e-6))
