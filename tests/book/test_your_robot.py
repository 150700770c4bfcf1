"""The chapter "Your own robot"."""

import numpy as np
import pytest

from steel.check.analysis import poses, trials
from steel.check.reading import loading
from steel.check.rules import drives, masses, stability
from steel.check.survey import Survey
from tests.book.chapter import drawn, read


@pytest.fixture(scope="module")
def c():
    return read("robots/your_robot")


def test_the_two_faults_are_found_and_nothing_else(c):
    assert [(f.kind, f.joint) for f in c.report.findings] == [
        ("explicit_damping", "wrist"),
        ("effort_limit", "shoulder"),
    ]
    c.says("a wrist at {:.1f} times the limit", c.robot.run().readout("Share of the explicit limit")[0] / 100)
    assert c.steel.check_robot(c.write_arm(shoulder_effort=20, wrist_damping=0.05)).findings == []


def test_the_wrist_thrashes_until_any_cure_is_tried(c):
    given, advised = c.robot.run().readout("Top speed of the joint")
    assert given > 200 and advised < 10
    for label in ("Implicit damping", "A quarter of the step", "Armature 0.01", "Drives on"):
        assert c.pressed(c.robot, label).readout("Top speed of the joint").max() < 10


def test_with_its_drives_on_the_given_arm_sinks(c):
    run = c.robot.run(drives=True, joint=0)
    assert run.curve("Position", 0).max() > 1 and run.curve("Position", 1).max() < 0.3
    assert np.median(run.curve("Drive effort", 1)) == pytest.approx(-13, abs=0.5)


def test_the_maps_line_parts_calm_runs_from_wild_ones(c):
    found = c.robot.stability_map()
    calm, stable = found.values < 30, drawn(found, "explicit limit")
    assert (calm == stable).mean() > 0.95 and 0.1 < stable.mean() < 0.9


def test_the_text_has_the_checks_own_thresholds(c):
    c.says("draws {} poses", poses.POSES)
    c.says("for {:g} s at a time", trials.SECONDS)
    c.says("passes {:g} rad/s", trials.RUNAWAY)
    c.says("A warning from {:.0%}", stability.NEAR)
    c.says("more than {:g} times its own mass", masses.HARMFUL_RATIO)
    c.says(r"over {:g}°; $\zeta < {}$; or $\omega h > {:g}$", drives.SAG, drives.RINGING, drives.TOO_FAST)
    c.says("{} degrees of freedom", loading.MAX_DOFS)


def test_the_table_has_twenty_robots_of_every_kind():
    survey = Survey()
    assert {robot["kind"] for robot in survey.data["robots"]} == {"arm", "hand", "quadruped", "humanoid"}
    assert survey._repr_html_().count("<tr>") == 1 + 20
