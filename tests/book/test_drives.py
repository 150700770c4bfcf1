import newton
import numpy as np
import pytest

import steel
from steel.solver.options import Options
from tests.book.chapter import assert_within_one_cell, drawn, grid, read

H = 1 / 240


@pytest.fixture(scope="module")
def c():
    return read("joints/drives")


def test_the_numbers_of_the_default_run(c):
    run = c.drives.run()
    over, settled = run.readout("Overshoot"), run.readout("Within 1° after")
    c.says("overshoots by {:.1f}° and is within 1° of the target after {:.1f} s", over[0], settled[0])
    c.says("overshoots by {:.1f}° and is there after {:.1f} s", over[1], settled[1])
    added = H * 60 + H**2 * 3000
    c.says("$I$ = {:.2f} kg·m², and its gains add {:.2f}", c.inertia, added)
    c.says("an arm {:.0%} heavier", added / c.inertia)
    assert abs(run.curve("Drive torque", "rows")).max() == pytest.approx(12, rel=1e-4)


def test_the_tables_defaults(c):
    joint = newton.ModelBuilder().default_joint_cfg
    assert (joint.effort_limit, joint.velocity_limit) == (1e6, 1e6)
    c.says('| `drive_mode` | | `"{}"`', Options().drive_mode)


def test_only_rows_give_the_arm_all_of_the_motors_work(c):
    run, shares = c.drives.run(), []
    for i in range(2):
        work = run.curve("Energy gained", i, "the motor's work", theory=True)
        last = np.flatnonzero(np.isfinite(work))[-1]
        assert work[last] == pytest.approx(12 * np.radians(run.curve("Angle", i)[last] + 60), rel=1e-5)
        shares.append(run.curve("Energy gained", i)[last] / work[last])
    assert run.curve("Drive torque", "augmented")[1:24].max() < 10
    np.testing.assert_allclose(run.curve("Drive torque", "rows")[1:24], 12, rtol=1e-4)
    assert shares[0] < 0.85 and shares[1] == pytest.approx(1, abs=0.01)


def test_the_figure_of_starting_acceleration(c):
    kd = np.linspace(0, 300, 7)
    for mode, added in (("augmented", H * kd + H**2 * 3000), ("rows", 0)):
        found = steel.sweep(c.drives, target_kd=kd, value="Starting acceleration", variant=mode, progress=False)
        np.testing.assert_allclose(found.values, (12 - c.mgl / 2) / (c.inertia + added), rtol=2e-3)
    run = c.drives.run()
    np.testing.assert_allclose(*(run.readout("Starting acceleration", theory=t) for t in (False, True)), rtol=2e-3)


def test_the_suggestions(c):
    weak = c.pressed(c.drives, "A limit of 6 N·m")
    c.says("level takes {:.2f} N·m", c.mgl)
    for i in range(2):
        c.says("no higher than {:.0f}°", weak.curve("Angle", i).max())
    assert weak.curve("Angle", "rows")[180:].max() > -23  # as high in the second half of the run
    c.says("over {:.2f} N·m can throw", c.mgl * np.sin(np.pi / 3) / (np.pi / 3))
    thrown = c.pressed(c.drives, "A limit of 7.5 N·m").curve("Angle", "rows")
    assert thrown.max() > 0 and thrown[thrown.argmax() :].min() < -20

    default, damped = c.drives.run(), c.pressed(c.drives, "More damping")
    assert damped.readout("Overshoot")[1] < 0.01
    assert damped.readout("Starting acceleration")[0] < 0.6 * default.readout("Starting acceleration")[0]
    assert np.ptp(c.pressed(c.drives, "A smaller step").readout("Overshoot")) < np.ptp(default.readout("Overshoot")) / 4
    capped = c.pressed(c.drives, "A velocity limit")
    for arrays in capped.runs:
        np.testing.assert_allclose(arrays["joint_qd"][24:108], 1, rtol=1e-3)
    assert capped.readout("Overshoot").max() < 0.1


def test_the_map_cannot_lift_left_of_the_work_balance(c):
    found = c.drives.stability_map()
    effort, ke = grid(found)
    reaches = effort * np.pi / 3 > c.mgl * np.sin(np.pi / 3)
    np.testing.assert_array_equal(drawn(found, "just reaches level"), reaches)
    np.testing.assert_array_equal(drawn(found, "just holds level"), effort > c.mgl)
    lifted, stiff = np.isfinite(found.values), found.axes["target_ke"] > 1000
    assert_within_one_cell(lifted[:, stiff], reaches[:, stiff])
    assert lifted[effort > c.mgl].all()  # so no cell that says "cannot lift" is only slow
    assert not lifted[effort < 6.5].any()
