"""The chapter "Your own robot"."""

import numpy as np
import pytest

from steel.check.analysis import penetration, poses, trials
from steel.check.rules import drives, explicit, masses
from steel.check.survey import Survey
from steel.robot import document
from tests.book.chapter import drawn, read


@pytest.fixture(scope="module")
def c():
    return read("robots/your_robot")


def test_the_two_faults_are_found_and_nothing_else(c):
    assert [(f.kind, f.joint) for f in c.report.findings] == [
        ("explicit_damping", "wrist"),
        ("effort_limit", "shoulder"),
    ]
    share = c.robot.run().readout("Share of the explicit limit")[0]
    c.says("a wrist at {:.0f}% of the limit", share)
    assert f"at {share:.0f}% of the stability limit" in c.report.findings[0].message
    assert (
        c.steel.check_robot(c.write_arm(shoulder_effort=20, wrist_damping=0.05), damping_mode="explicit").findings == []
    )


def test_the_wrist_thrashes_until_any_cure_is_tried(c):
    given, advised = c.robot.run().readout("Top speed of the joint")
    assert given > 200 and advised < 10
    for label in ("Implicit damping", "A quarter of the step", "Armature 0.01", "Drives on"):
        assert c.pressed(c.robot, label).readout("Top speed of the joint").max() < 10


def test_with_its_drives_on_the_given_arm_sinks(c):
    run = c.robot.run(drives=True, joint=0)
    given, advised = run.curve("Position", 0), run.curve("Position", 1)
    assert given.max() > 1 and advised[-1] < 0.3 and np.ptp(advised[-25:]) < 1e-3  # it has settled at its target
    assert np.median(run.curve("Drive effort", 1)) == pytest.approx(-13, abs=0.5)


def test_the_maps_line_parts_calm_runs_from_wild_ones(c):
    found = c.robot.stability_map()
    calm, stable = found.values < 30, drawn(found, "explicit limit")
    assert (calm == stable).mean() > 0.95 and 0.1 < stable.mean() < 0.9


def test_the_wrist_explodes_in_mujoco_until_its_file_is_mended(c):
    assert (c.verdict.simulator, c.verdict.sound, c.mended.verdict) == ("mujoco", False, "sound")
    assert '+  <option timestep="0.002" integrator="implicitfast"/>' in str(c.mended)


def test_the_text_has_the_checks_own_thresholds(c):
    c.says("draws {} poses", poses.POSES)
    c.says("for {:g} s at a time", trials.SECONDS)
    c.says("survives {} more runs", trials.DRAWS)
    c.says("passes {:g} rad/s", trials.RUNAWAY)
    c.says("A warning from {:.0%}", explicit.NEAR)
    c.says("more than {:g} times its own mass", masses.HARMFUL_RATIO)
    c.says(r"over {:g}°; $\zeta < {}$; or $\omega h > {:g}$", drives.SAG, drives.RINGING, drives.TOO_FAST)
    c.says("by more than {:g} mm", 1000 * penetration.PENETRATION)
    c.says("{} degrees of freedom", document.MAX_DOFS)


def test_the_table_has_twenty_robots_of_every_kind():
    survey = Survey()
    assert {robot["kind"] for robot in survey.data["robots"]} == {"arm", "hand", "quadruped", "humanoid"}
    assert survey._repr_html_().count("<tr>") == 1 + 20
