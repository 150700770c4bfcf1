import numpy as np
import pytest

from tests.book.chapter import assert_within_one_cell, drawn, grid, read

GAP = "Widest gap after 1 s"


@pytest.fixture(scope="module")
def c():
    return read("robots/loops")


def test_the_page_can_run_it(c):
    assert c.loops.obstacle is None and c.throw.obstacle is None


def test_the_linkage_obeys_freudensteins_equation(c):
    run = c.loops.run()
    crank, _, rocker = run.runs[0]["joint_q"][:, :3].astype(float).T
    a, b, r, d = c.CRANK, c.COUPLER, c.ROCKER, c.BASE
    for angle, within in ((rocker, 2e-4), (np.radians(run.curve("Rocker's angle", theory=True)), 1e-6)):
        left = d / a * np.cos(angle) - d / r * np.cos(crank) + (a**2 - b**2 + r**2 + d**2) / (2 * a * r)
        np.testing.assert_allclose(left, np.cos(crank - angle), atol=within)
    assert crank[-1] == pytest.approx(2 * np.pi * 2.75, rel=0.005)
    c.says("between {:.0f}° and {:.0f}°", np.degrees(rocker.min()), np.degrees(rocker.max()))


def test_the_gap_is_under_half_a_millimetre_at_the_defaults(c):
    run = c.loops.run()
    assert run.curve("Gap at the pin").max() < 0.5
    c.says("whips back, at {:.3f} mm", run.readout(GAP)[0])
    c.says("is {:.2f} m here", c.reach)
    assert run.readout(GAP)[0] == pytest.approx(run.readout(GAP, theory=True)[0], rel=0.1)


def test_iterations_close_the_gap_down_to_the_steps_own_error(c):
    c.says("opens to {:.0f} mm", c.pressed(c.loops, "One iteration").readout(GAP)[0])
    four, ten, thirty = (c.loops.run(iterations=n).readout(GAP)[0] for n in (4, 10, 30))
    assert four > 2 * thirty and ten == pytest.approx(thirty, rel=0.15)


def test_the_suggestions(c):
    fast = c.pressed(c.loops, "1000 rpm")
    c.says(
        "turns {:.0f}° in a step, and the pin opens by {:.0f} mm", *fast.readout("Turn in a step"), *fast.readout(GAP)
    )
    assert c.loops.run(speed=1000, iterations=30).readout(GAP) == pytest.approx(fast.readout(GAP), rel=0.02)
    fine = c.pressed(c.loops, "1000 rpm at 960 Hz").readout(GAP)
    c.says("down to {:.1f} mm", *fine)
    c.says("divides the gap by {:.0f}, not by {}", *fast.readout(GAP) / fine, 4**3)
    turns = c.pressed(c.loops, "No correction").curve("Gap at the pin")[961:].reshape(-1, 192)
    assert (np.diff(turns.mean(axis=1)) > 0).all()
    misfit = c.pressed(c.loops, "Badly assembled").curve("Gap at the pin")
    c.says("starts {:.0f} mm open", misfit[0])
    np.testing.assert_allclose(misfit[:400:4], misfit[0] * 0.98 ** np.arange(100), rtol=0.03)
    with pytest.warns(c.steel.SteelWarning, match="gained energy"):
        kicked = c.loops.run(misfit=10).curve("Energy")[8]
    assert kicked > c.loops.run().curve("Energy")[8] + 0.05


def test_no_step_hides_between_two_frames(c):
    t = c.loops.run(rate=c.rate.high).runs[0]["t"][:, 0]
    np.testing.assert_allclose(np.diff(t), 1 / c.rate.high, rtol=1e-3)


def test_rounding_sets_the_gap_at_the_shortest_step(c):
    slow, slower = (c.loops.run(rate=rate) for rate in (960, 1920))
    bound = slow.readout(GAP, theory=True)[0]
    c.says("the formula gives {:.4f} mm", bound)
    c.says("adds up to 0.004 mm")
    assert 1.5 * bound < slow.readout(GAP)[0] < bound + 0.004
    assert slower.readout(GAP)[0] > slow.readout(GAP)[0] / 2


def test_the_map_stays_under_its_bound_and_meets_it_at_low_speed(c):
    found = c.loops.stability_map()
    speed, rate = grid(found)
    bound = 1000 * 0.1 * (speed * np.pi / 30 / rate) ** 3 / 0.2
    turn = speed * 6 / rate
    assert (found.values < 1.05 * bound + 0.004)[turn < 60].all()
    c.says("by over 60° in a step. There the pin opens by more than the crank's length, or the run diverges")
    assert (turn > 60).sum() > 4 and (found.diverged | (found.values > 1000 * c.CRANK))[turn > 60].all()
    assert_within_one_cell(found.values < 0.01, bound < 0.01)
    assert (found.values[drawn(found, "bound = 0.5 mm")] < 0.5).all()


def test_a_released_weld_leaves_the_ball_in_free_flight(c):
    run = c.throw.run()
    assert run.readout("Widest gap while welded")[0] < 0.5
    lag = 9.81 * 0.005 * (run.runs[0]["t"][:, 0] - 0.85) / 2  # symplectic Euler falls ½·g·h·t too far
    for title, error in (("Ball's height", lag), ("Ball's forward speed", 0)):
        flight = run.curve(title, name="free flight", theory=True)
        assert np.isfinite(flight).sum() > 50 and np.nanmax(abs(run.curve(title) + error - flight)) < 1e-4
    assert run.readout("Comes down at") == pytest.approx(run.readout("Comes down at", theory=True), abs=0.01)
    assert abs(run.runs[0]["body_q"][-1, c.ball, 0] - 1) < 0.12
    for label in ("40 ms early", "Too late"):
        assert abs(c.pressed(c.throw, label).runs[0]["body_q"][-1, c.ball, 0] - 1) > 0.12


def test_a_weld_switched_on_again_snatches_the_ball_back(c):
    sets = {("joint_enabled", c.weld): c.s.t > 0.1}
    gap = c.steel.Experiment("snatch", c.thrower, seconds=0.5, sets=sets).run().evaluate(c.parted)
    assert gap[3] > 40 and gap[-1] < 0.5


def test_the_table_of_a_loop_with_mimic_joints(c):
    scene = c.newton.ModelBuilder()
    scene.default_joint_cfg.axis = c.wp.vec3(0, -1, 0)
    crank, coupler, rocker = c.add_bars(scene)
    hinge = scene.add_joint_revolute
    hinge(-1, crank, parent_xform=c.at(0, 0, c.HEIGHT), target_kd=200, actuator_mode=c.newton.JointTargetMode.VELOCITY)
    hinge(crank, coupler, parent_xform=c.at(c.CRANK))
    hinge(-1, rocker, parent_xform=c.at(c.BASE, 0, c.HEIGHT))
    for _ in range(4):
        scene.add_shape_sphere(wheel := scene.add_link(), radius=0.06, cfg=scene.ShapeConfig(has_shape_collision=False))
        hinge(-1, wheel)
    scene.add_articulation(list(range(7)))
    hinge(coupler, rocker, parent_xform=c.at(c.COUPLER), child_xform=c.at(c.ROCKER))
    scene.joint_q[1:7] = c.angles(0.0)[0], *[c.angles(0.0)[1]] * 5
    for axle in range(3, 7):
        scene.set_joint_mimic(axle, 2)
    c.says("flywheels of {:.1f} kg", scene.body_mass[wheel])
    sets = {"iterations": c.iterations, ("joint_target_qd", 0): 2 * np.pi * c.run_up}
    geared = c.steel.Experiment("geared", scene, seconds=3, fps=240, sets=sets)
    for count, row in ((2, "{:.1f} mm | {:.1f}"), (4, "{:.3f} mm | {:.2f}"), (12, "{:.3f} mm | {:.3f}")):
        run = geared.run(iterations=count)
        gaps = c.loops.run(iterations=count).readout(GAP)[0], run.evaluate(c.s.max(c.gap, start=1))
        c.says(f"| {count} | {row} mm |", *gaps)
    angles = run.runs[0]["joint_q"]
    assert abs(angles[:, 3:7] - angles[:, [2]]).max() < 1e-3
