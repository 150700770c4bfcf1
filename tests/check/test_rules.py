"""Each fault is named first and its advice works; what is harmless raises no alarm."""

import numpy as np
import pytest

import steel
from tests.check.samples import (
    ARM,
    HAND,
    IMPOSSIBLE_FOREARM,
    TINY_DAMPED_HAND,
    WALKER,
    WEAK_SHOULDER,
    added,
    check,
    found,
    joint,
    link,
    row,
    urdf,
)

EXPLICIT = {"damping_mode": "explicit"}
FAULTS = [
    (TINY_DAMPED_HAND, EXPLICIT, ("error", "explicit_damping", "wrist")),
    (WEAK_SHOULDER, {}, ("error", "effort_limit", "shoulder")),
    (IMPOSSIBLE_FOREARM, {}, ("error", "impossible_inertia", "elbow")),
    ({'ixx="0.0004"': 'ixx="-0.0004"'}, {}, ("error", "impossible_inertia", "elbow")),
    ({'<mass value="1"/>': '<mass value="-1"/>'}, {}, ("error", "impossible_inertia", "elbow")),
    ({HAND: '<mass value="0.5"/><inertia ixx="0" iyy="1e-20" izz="0"'}, {}, ("error", "impossible_inertia", "wrist")),
    ({HAND: '<mass value="0"/><inertia ixx="0" iyy="0" izz="0"'}, {}, ("error", "no_inertia", "wrist")),
    ({'damping="0.2"': 'damping="0.2" friction="16"'}, {}, ("error", "stuck", "elbow")),
    ({'damping="0.05"': 'damping="0.43"'}, EXPLICIT, ("warning", "explicit_damping", "wrist")),
    ({HAND: '<mass value="0.5"/><inertia ixx="5" iyy="5" izz="5"'}, {}, ("warning", "oversized_inertia", "wrist")),
    (
        {HAND: '<mass value="0.5"/><inertia ixx="0.1" iyy="0.1" izz="0.1"'},
        {},
        ("warning", "placeholder_inertia", "wrist"),
    ),
    ({'velocity="5"': 'velocity="0"'}, {}, ("warning", "no_velocity", "wrist")),
    ({'effort="4"': 'effort="0"'}, {}, ("warning", "no_effort", "wrist")),
    ({'lower="-2" upper="2"': 'lower="0" upper="0"'}, {}, ("warning", "locked", "elbow")),
    ({}, {"ke": {"shoulder": 30}}, ("warning", "sag", "shoulder")),
    ({}, {"ke": {"shoulder": 400}, "kd": {"shoulder": 0}}, ("warning", "ringing", "shoulder")),
    ({}, {"ke": {"wr*": 1e4}}, ("warning", "fast_drive", "wrist")),
    ({'friction="0.2"': 'friction="8"'}, {"ke": {"shoulder": 200}}, ("warning", "dead_band", "shoulder")),
]


@pytest.mark.parametrize(("edits", "options", "first"), FAULTS, ids=["-".join(fault[2]) for fault in FAULTS])
def test_a_planted_fault_is_named_first_and_its_advice_works(tmp_path, edits, options, first):
    report = check(tmp_path, edits, **options)
    assert found(report)[0] == first
    assert report.sound == (first[0] != "error")
    finding = report.findings[0]
    assert all(fix.verified for fix in finding.fixes) and (finding.fixes or finding.kind in ("locked", "no_velocity"))
    assert (ARM.parents[3] / "book" / f"{finding.chapter}.ipynb").is_file()


@pytest.mark.parametrize(
    ("path", "options"),
    [(ARM, {}), (ARM, {"floating": True}), (ARM, {"dt": 1e-3}), (WALKER, {}), (WALKER, {"floating": False})],
)
def test_a_sound_robot_raises_no_alarm(path, options):
    report = steel.check_robot(path, **options)
    assert found(report) == [] and report.sound and report.least_armature == 0


def test_several_faults_come_causes_first(tmp_path):
    report = check(tmp_path, TINY_DAMPED_HAND | WEAK_SHOULDER | IMPOSSIBLE_FOREARM, ke={"elbow": 5}, **EXPLICIT)
    assert [finding.kind for finding in report.findings] == [
        "impossible_inertia",
        "explicit_damping",
        "effort_limit",
        "sag",
    ]


def test_advice_that_is_written_into_the_file_or_the_options_makes_the_robot_sound(tmp_path):
    report = check(tmp_path, TINY_DAMPED_HAND, **EXPLICIT)
    implicit, armature, damping = (fix["change"] for fix in report.to_dict()["findings"][0]["fixes"])
    assert check(tmp_path, TINY_DAMPED_HAND, **implicit).sound
    assert check(tmp_path, TINY_DAMPED_HAND, armature=armature["joint_armature"], **EXPLICIT).sound
    assert check(tmp_path, TINY_DAMPED_HAND, armature=report.least_armature, **EXPLICIT).sound
    lower = {'damping="0.05"': f'damping="{damping["joint_damping"]["wrist"]}"'}
    assert check(tmp_path, TINY_DAMPED_HAND | lower, **EXPLICIT).sound
    effort = check(tmp_path, WEAK_SHOULDER).to_dict()["findings"][0]["fixes"][0]["change"]["joint_effort_limit"]
    assert found(check(tmp_path, {'effort="40"': f'effort="{effort["shoulder"]}"'})) == []


def test_a_stiff_spring_in_mjcf(tmp_path):
    report = check(tmp_path, {'stiffness="2000"': 'stiffness="2000000"'}, WALKER)
    assert found(report)[0] == ("error", "explicit_spring", "spring_leg")
    assert all(fix.verified for fix in report.findings[0].fixes)


def test_mjcf_damping_is_implicit_unless_the_file_says_otherwise(tmp_path):
    heavy = {'name="twist"': 'name="twist" damping="50"'}
    assert found(check(tmp_path, heavy, WALKER)) == [("note", "explicit_damping", "twist")]
    explicit = heavy | {'timestep="0.004"': 'timestep="0.004" integrator="RK4"'}
    assert found(check(tmp_path, explicit, WALKER))[0] == ("error", "explicit_damping", "twist")


def test_a_whipping_chain_is_cured_by_armature_by_a_shorter_step_and_by_the_stable_integrator(tmp_path):
    names = ["world", *"abcdefgh"]
    parts = [
        link(child, 0.1, 2e-5, "0.05 0 0") + joint(child, parent, child, at="0.1 0 0")
        for parent, child in zip(names, names[1:], strict=False)
    ]
    path = urdf(tmp_path, *parts)
    report = steel.check_robot(path)
    (finding,) = report.findings
    assert (finding.severity, finding.kind) == ("error", "unstable")
    assert [(list(fix.change), fix.verified) for fix in finding.fixes] == [
        (["joint_armature"], True),
        (["dt"], True),
        (["integrator"], True),
    ]
    assert steel.check_robot(path, dt=report.largest_stable_step).sound


def test_a_feather_between_heavy_links_is_a_harmful_ratio(tmp_path):
    parts = link("a", 0.002, 1e-4), link("b", 10, 0.1, "0.2 0 0")
    joints = joint("pan", "world", "a", axis="0 0 1"), joint("tilt", "a", "b")
    assert found(steel.check_robot(urdf(tmp_path, *parts, *joints))) == [("warning", "mass_ratio", "pan")]


@pytest.mark.parametrize(("height", "expected"), [(-0.5, [("warning", "mass_ratio", "tip")]), (0.5, [])])
def test_a_light_tip_of_a_floating_robot_matters_as_a_foot_and_not_as_a_finger(tmp_path, height, expected):
    tip = link("tip", 0.005, 1e-4) + joint("tip", "base", "tip", at=f"0 0 {height}")
    assert found(check(tmp_path, added(tip), floating=True)) == expected


@pytest.mark.parametrize(
    "part",
    [
        link("extra", 0.05, 0),
        link("extra", 0, 1e-6),
        link("extra", 1e-6, 1e-6).replace('ixy="0" ixz="0" iyz="0"', 'ixy="1e-6" ixz="1e-6" iyz="1e-6"'),
    ],
)
def test_a_sensor_or_a_frame_with_a_token_inertia_is_only_noted(tmp_path, part):
    report = check(tmp_path, added(part, joint("mount", "hand", "extra", "fixed")))
    assert found(report) == [] and "repairs the inertia of extra" in report.notes[0]


def test_an_effort_limit_that_fails_in_a_few_stretched_poses_is_a_warning(tmp_path):
    bent = {'effort="40"': 'effort="12.3"', '<origin xyz="0 0 0.4"/>': '<origin xyz="0 0 0.4" rpy="0 -1 0"/>'}
    assert found(check(tmp_path, bent)) == [("warning", "effort_limit", "shoulder")]


def test_a_damped_mimic_leans_on_the_inertia_of_its_leader(tmp_path):
    def finger(more):
        return added(link("f", 0.01, 1e-5), joint("f", "hand", "f", more=f'<dynamics damping="0.05"/>{more}'))

    assert found(check(tmp_path, finger(""), **EXPLICIT))[0] == ("error", "explicit_damping", "f")
    report = check(tmp_path, finger('<mimic joint="wrist" multiplier="2"/>'), **EXPLICIT)
    assert found(report) == []
    np.testing.assert_allclose(4 * row(report, "f").effective_inertia, row(report, "wrist").effective_inertia, 1e-4)


def test_a_urdf_is_not_failed_for_an_explicit_damping_that_nobody_chose(tmp_path):
    report = check(tmp_path, TINY_DAMPED_HAND)
    assert report.sound and found(report) == [("note", "explicit_damping", "wrist")]


def test_a_mimic_whose_range_clashes_with_its_leaders(tmp_path):
    limit = '<limit lower="0" upper="0.8"/>'
    parts = [link("a", 0.1, 1e-4), link("b", 0.1, 1e-4), joint("a", "world", "a", "revolute", more=limit)]
    for multiplier, expected in ((-1, [["b", "a"]]), (1, [])):
        mimic = joint("b", "world", "b", "revolute", more=f'{limit}<mimic joint="a" multiplier="{multiplier}"/>')
        assert [finding.joints for finding in steel.check_robot(urdf(tmp_path, *parts, mimic)).findings] == expected


@pytest.mark.parametrize("simulator", ["mujoco", "steel"])
def test_a_closed_loop_is_checked_in_its_own_pose(tmp_path, simulator):
    path = tmp_path / "four_bar.xml"
    path.write_text("""<mujoco><default><geom type="capsule" size="0.02"/></default><worldbody>
    <body pos="0 0 1"><joint name="a" axis="0 1 0"/><geom fromto="0 0 0 0.1 0 -0.3"/>
      <body pos="0.1 0 -0.3"><joint name="b" axis="0 1 0"/><geom fromto="0 0 0 0.4 0 0"/>
        <body name="last" pos="0.4 0 0"><joint name="c" axis="0 1 0"/><geom fromto="0 0 0 -0.1 0 0.3"/></body>
    </body></body></worldbody><equality><connect body1="last" anchor="-0.1 0 0.3"/></equality></mujoco>""")
    report = steel.check_robot(path, simulator=simulator)
    assert found(report) == [] and report.to_dict()["poses"] == 1
