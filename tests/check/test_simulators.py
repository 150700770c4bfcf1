"""The verdict is for the simulator and the control loop that the user has."""

import mujoco
import numpy as np
import pytest

import steel
from steel.bench import verdicts
from steel.check.simulators.in_mujoco import quietly
from tests.check.samples import ARM, found, joint, link, mjcf, urdf, wrist

INERTIA, STEP = 0.01, 0.001


def explodes(path):
    with quietly():
        return verdicts.top_speed(path) == np.inf


@pytest.mark.parametrize("simulator", [None, "steel"])
@pytest.mark.parametrize(("integrator", "sound"), [("Euler", False), ("implicitfast", True)])
def test_a_servo_is_integrated_as_the_file_has_it(tmp_path, simulator, integrator, sound):
    report = steel.check_robot(path := wrist(tmp_path, integrator), simulator=simulator)
    assert report.sound == sound != explodes(path)
    assert found(report) == [("error", "explicit_drive", "wrist")] * (not sound)
    name = "Steel" if simulator else "MuJoCo"
    assert str(report).startswith(f"r is {report.verdict} for {name} at a step of 2 ms")


def test_each_ticked_cure_holds_in_plain_mujoco(tmp_path):
    fixes = steel.check_robot(path := wrist(tmp_path)).to_dict()["findings"][0]["fixes"]
    assert len(fixes) >= 3 and all(fix["verified"] for fix in fixes)
    for change in (fix["change"] for fix in fixes):
        model = mujoco.MjModel.from_xml_path(str(path))
        model.opt.timestep = change.get("dt", model.opt.timestep)
        model.opt.integrator = getattr(mujoco.mjtIntegrator, f"mjINT_{change.get('integrator', 'euler').upper()}")
        model.dof_armature = change.get("joint_armature", {"wrist": 0})["wrist"]
        model.actuator_biasprm[0, 2] = -change.get("joint_target_kd", {"wrist": 1})["wrist"]
        (data := mujoco.MjData(model)).ctrl = 0.5
        mujoco.mj_step(model, data, round(1 / model.opt.timestep))
        assert data.qpos[0] == pytest.approx(0.5, abs=0.01) and not data.warning.number.any()


def grows(ke, kd, decimation):
    """Whether a PD loop with a zero-order hold is unstable on `INERTIA`, by the eigenvalues of one period."""
    state = np.eye(2)
    acceleration = -(ke * state[0] + kd * state[1]) / INERTIA
    for _ in range(decimation):
        state[1] += STEP * acceleration
        state[0] += STEP * state[1]
    return np.abs(np.linalg.eigvals(state)).max() > 1


@pytest.mark.parametrize("simulator", ["mujoco", "steel"])
@pytest.mark.parametrize(
    ("ke", "kd", "rate", "unstable"),
    [(50, 3, None, False), (50, 3, 100, True), (50, 25, None, True), (200, 0.3, 100, True), (20, 0.6, 100, False)],
)
def test_a_pd_loop_is_unsound_where_its_eigenvalues_say_so(tmp_path, simulator, ke, kd, rate, unstable):
    path = urdf(tmp_path, link("a", 1, INERTIA), joint("a", "world", "a"))
    options = {"simulator": simulator, "dt": STEP, "ke": ke, "kd": kd}
    report = steel.check_robot(path, drives="explicit", control_rate=rate, **options)
    assert grows(ke, kd, round(1 / (rate * STEP)) if rate else 1) == unstable
    assert found(report) == [("error", "explicit_drive", "a")] * unstable
    assert f"explicit PD loop at {rate or 1000} Hz" in str(report).splitlines()[0]
    assert all(finding.cure for finding in report.findings)
    given, *advised = report.experiment().simulate().readout("Top speed of the joint")
    assert (not given < 100) == unstable and all(speed < 100 for speed in advised)


def test_the_explorers_control_rate_is_a_slider(tmp_path):
    path = urdf(tmp_path, link("a", 1, INERTIA), joint("a", "world", "a"))
    experiment = steel.check_robot(path, dt=STEP, ke=50, kd=3, control_rate=100).experiment()
    for rate, every in ((100, 10), (125, 8), (200, 5), (1000, 1)):
        run = experiment.simulate({"control_rate": rate})
        assert (not run.readout("Top speed of the joint")[0] < 100) == grows(50, 3, every)
    assert np.abs(run.curve("Drive effort", 0)).max() > 0.1


@pytest.mark.parametrize("simulator", ["mujoco", "steel"])
@pytest.mark.parametrize(("damping", "sound"), [(25, True), (30, False)])
def test_rk4_bears_a_damping_of_2_785_inertias_a_step(tmp_path, simulator, damping, sound):
    (path := tmp_path / "r.xml").write_text(
        f'<mujoco><option timestep="{STEP}" integrator="RK4"/><worldbody><body><joint name="j" damping="{damping}"/>'
        f'<inertial pos="0 0 0" mass="1" diaginertia="{INERTIA} {INERTIA} {INERTIA}"/></body></worldbody></mujoco>'
    )
    report = steel.check_robot(path, simulator=simulator)
    assert report.sound == sound and "(RK4 integrator)" in str(report)
    assert (report.experiment().simulate().readout("Top speed of the joint")[0] < 100) == sound


@pytest.mark.parametrize("seed", [64, 119])  # a stiff spring, and servos with a control range
def test_an_explosion_from_a_pose_out_of_reach_is_a_warning_that_says_so(tmp_path, seed):
    (path := tmp_path / "r.xml").write_text(verdicts.random_robot(seed))
    report = steel.check_robot(path)
    assert report.sound and not explodes(path)
    assert "only from poses that it cannot hold" in report.findings[0].message and report.findings[0].cure


def test_the_same_gains_are_sound_in_steels_own_drives(tmp_path):
    path = urdf(tmp_path, link("a", 1, INERTIA), joint("a", "world", "a"))
    assert steel.check_robot(path, dt=STEP, ke=50, kd=25).sound


WRAPPED = """<site name="a" pos="-.1 0 .2"/><geom name="drum" type="sphere" size=".02" pos="0 0 .15"/>
<body><joint name="j" axis="0 1 0" damping=".1"/><geom size=".05" pos=".1 0 0"/><site name="b" pos=".1 0 .1"/></body>"""
TENDON = '<tendon><spatial stiffness="5"><site site="a"/><geom geom="drum"/><site site="b"/></spatial></tendon>'


def test_what_only_steel_leaves_out_is_not_checked_only_for_steel(tmp_path):
    path = mjcf(tmp_path, WRAPPED, TENDON)
    report = steel.check_robot(path, simulator="steel")
    assert (report.verdict, report.sound) == ("not checked", False) and "wrap" in report.left_out[0]
    assert steel.check_robot(path).sound


@pytest.mark.parametrize("paired", [False, True])
def test_only_a_pairs_own_rolling_friction_is_noted_and_it_leaves_the_verdict(tmp_path, paired):
    pair = '<contact><pair geom1="drum" geom2="ball" condim="6"/></contact>'
    path = mjcf(tmp_path, WRAPPED.replace('size=".05"', 'name="ball" size=".05" condim="6"'), pair * paired)
    report = steel.check_robot(path, simulator="steel")
    assert report.sound and ["rolling friction" in note for note in report.notes] == [True] * paired


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"simulator": "mujoco", "integrator": "stable"}, "MuJoCo does not have the stable integrator"),
        ({"drives": "implicit", "control_rate": 100}, "implicit drives act every step"),
        ({"control_rate": 0}, "control_rate must be"),
        ({"simulator": "bullet"}, "simulator must be"),
    ],
)
def test_options_that_cannot_be_met_are_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        steel.check_robot(ARM, **options)


def test_a_slice_of_the_seeded_robots():
    counts = verdicts.tally(verdicts.measure_all(range(4)))
    assert counts["explode"] and counts["run well"] and counts["are mended"]
    assert not (counts["explode, and are called sound"] + counts["run well, and get an error"])
    assert not counts["are not mended"]
