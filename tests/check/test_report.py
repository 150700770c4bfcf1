"""The report agrees with itself, and the mended file is what it promises."""

import re
from pathlib import Path

import mujoco
import newton.examples
import numpy as np
import pytest

import steel
from tests.check.samples import TINY_DAMPED_HAND, WEAK_SHOULDER, check, edited, wrist

QUADRUPED = Path(newton.examples.get_asset("quadruped.urdf"))


def test_the_explorer_of_a_sound_robot_diverges_in_no_setting():
    report = steel.check_robot(QUADRUPED, dt=1 / 100, floating=True)
    experiment = report.experiment()
    assert report.sound and report.largest_stable_step < 0.01 and "it does not explode, but it gains" in str(report)
    for drives in (True, False):
        for base in (True, False):
            assert np.isnan(experiment.simulate({"drives": drives, "base": base}).readout("Diverged at")).all()
    for fix in report.findings[0].fixes:
        options = {"armature" if name == "joint_armature" else name: new for name, new in fix.change.items()}
        options |= {"armature": max(options["armature"].values())} if "armature" in options else {}
        assert fix.verified and steel.check_robot(QUADRUPED, **{"dt": 0.01, "floating": True} | options).findings == []


def test_one_margin_has_one_figure_and_chapters_are_links(tmp_path):
    report = check(tmp_path, TINY_DAMPED_HAND, damping_mode="explicit")
    share = re.search(r"at (\S+)% of the stability limit", report.findings[0].message)[1]
    assert re.search(rf"^wrist .* {share}% ", str(report), re.MULTILINE)
    shown = report.experiment().simulate().readout("Share of the explicit limit")[0]
    assert shown == pytest.approx(float(share.replace(",", "")), rel=0.005)
    assert re.search(r'<a href="file:.*joints/springs\.\w+">Springs and damping</a>', report._repr_html_())


def test_a_mended_mjcf_keeps_its_comments_and_includes(tmp_path):
    (tmp_path / "floor.xml").write_text('<mujoco><worldbody><site name="mark"/></worldbody></mujoco>')
    path = wrist(tmp_path, more='<!-- mine -->\n<include file="floor.xml"/>\n')
    before = path.read_text()
    mended = steel.check_robot(path).fix(out := tmp_path / "mended.xml")
    kept = [line for line in out.read_text().splitlines() if "Written by Steel" not in line]
    assert kept == before.replace("Euler", "implicitfast").splitlines() and path.read_text() == before
    assert mended.verdict == "sound" and mujoco.MjModel.from_xml_path(str(out)).nsite == 1


def test_a_mended_urdf_has_what_urdf_can_hold_and_snippets_for_the_rest(tmp_path):
    path = edited(tmp_path, WEAK_SHOULDER)
    mended = steel.check_robot(path, armature={"wrist": 0.01}).fix(tmp_path / "mended.urdf")
    assert re.search(r'^\+.*effort="17"', str(mended), re.MULTILINE)
    assert list(mended.written.snippets) == ["Newton", "MuJoCo", "Isaac Lab"] and "0.01" in str(mended)
    assert steel.check_robot(mended.path, **mended.options).findings == []
