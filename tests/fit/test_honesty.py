"""What a fit says when a log does not settle it, does not suit the robot, or has a mistake."""

import numpy as np
import pytest

import steel
from steel.bench import fit_logs
from steel.bench.fit_logs import SERVO
from tests.fit.samples import MOTOR, TRUTH, assert_found, fit, motor, pushed, robot, servo


def groups(result, cause):
    return [entry["parameters"] for entry in result.undetermined if entry["cause"] == cause]


def test_damping_and_kd_cannot_be_told_apart_but_their_sum_is_right():
    result = fit(SERVO, servo().log, "armature,damping,friction,delay,kd,com_y")
    assert groups(result, "confounded") == [["elbow.damping", "elbow.kd"]]
    assert groups(result, "not excited") == [["forearm.com_y"]]
    assert "with the servo off" in result.undetermined[0]["motion"]
    damping, kd = result.parameters["elbow.damping"], result.parameters["elbow.kd"]
    assert damping.value + kd.value == pytest.approx(0.35, rel=0.02) and damping.low == 0 and damping.high > 0.35
    assert_found(result, {"elbow.armature": 0.015})


def test_a_common_factor_on_all_efforts_is_not_determined():
    result = fit(MOTOR, motor(), "armature,damping,friction,gain,mass")
    assert not any(own.determined for own in result.parameters.values())


def test_motion_in_one_direction_does_not_tell_friction_from_bias():
    wheel = MOTOR.replace("0 0 -0.18", "0 0 0")
    time, q, _, u = fit_logs.record(wheel, TRUTH, lambda t, *_: 0.5 + 0.2 * np.sin(6 * t), 4, 200)
    log = {"time": time[100:], "position": np.random.default_rng(0).normal(q[100:, 0], 1e-3), "effort": u[100:, 0]}
    result = fit(wheel, log, "armature,damping,friction,bias")
    assert groups(result, "confounded") == [["elbow.friction", "elbow.bias"]]
    assert result.undetermined[0]["motion"] == "Move in both directions."


def test_a_fit_that_harms_another_log_says_so():
    bare = pushed(truth={"elbow.damping": 0.005}, size=0.1)
    with pytest.warns(steel.SteelWarning, match="the fit makes it worse"):
        result = steel.fit(robot(MOTOR), motor(), list(TRUTH), test=bare)
    fitted, tested = result.error["logs"]
    assert not result.helps and fitted["held_out"] < fitted["before"] / 50 and tested["held_out"] > tested["before"]
    assert_found(result, TRUTH)


def test_a_held_out_log_has_no_part_in_the_values_that_it_is_tested_with():
    other = pushed(truth=TRUTH | {"elbow.friction": 0.3})
    both, alone = fit(MOTOR, [motor(), other], list(TRUTH)), fit(MOTOR, motor(), list(TRUTH), test=other)
    held_out = both.error["logs"][1]["held_out"]
    assert held_out == pytest.approx(alone.error["logs"][1]["held_out"], rel=0.05)
    assert held_out > 1.3 * both.error["logs"][1]["after"]


def test_a_file_that_was_right_is_not_improved():
    result = fit(MOTOR, motor(), list(TRUTH), values=TRUTH)
    assert not result.helps and "does not help" in result.warnings[0]


def test_a_missing_delay_is_pointed_out():
    result = fit(SERVO, servo().log, list(TRUTH))
    assert "Add delay to --fit" in " ".join(result.warnings) and "by about 0.015" in " ".join(result.notes)


def test_a_value_that_would_be_negative_stays_at_zero_and_is_pointed_out():
    result = fit(SERVO.replace('kv="0.25"', 'kv="0.4"'), servo().log)
    assert result.values["elbow.damping"] == 0 and "physical bound" in " ".join(result.warnings)


@pytest.mark.parametrize(
    ("factors", "words"),
    [
        ({"effort": -1}, "elbow.effort seems to have its sign reversed"),
        ({"position": -1, "velocity": -1}, "sign reversed"),
        ({"velocity": -1}, "elbow.velocity has its sign reversed"),
        ({"velocity": 57.3}, "looks like deg/s"),
        ({"position": 57.3, "velocity": 57.3}, "looks like degrees"),
    ],
)
def test_a_reversed_sign_or_degrees_are_pointed_out(factors, words):
    log = {name: values * factors.get(name, 1) for name, values in motor().items()}
    assert words in " ".join(fit(MOTOR, log, list(TRUTH)).warnings)


def test_a_reversed_target_is_pointed_out():
    log = servo().log | {"elbow.target": -servo().log["elbow.target"]}
    assert "--unit elbow.target=-1" in " ".join(fit(SERVO, log).warnings)


def test_an_effort_under_another_name_is_not_silently_dropped():
    log = {("tau" if name == "effort" else name): values for name, values in motor().items()}
    assert "no effort and no target for elbow" in fit(MOTOR, log, "damping").warnings[0]


def test_rows_on_a_limit_are_left_out():
    xml = MOTOR.replace('axis="0 1 0"', 'axis="0 1 0" range="-90 20" solreflimit="0.002 1"')
    result = fit(xml, pushed(xml, seconds=6), list(TRUTH))
    assert_found(result, TRUTH, 0.05)
    assert "elbow is on its limit" in result.notes[0]


def test_a_log_in_contact_is_refused_unless_the_file_is_wrong():
    xml = MOTOR.replace("<worldbody>", '<worldbody><geom type="plane" size="1 1 1" pos="0 0 0.25"/>')
    with pytest.raises(ValueError, match="shapes touch, such as world and forearm"):
        fit(xml, motor())
    assert_found(fit(xml, motor(), list(TRUTH), contacts=False), TRUTH)


def test_a_floating_base_is_refused():
    xml = MOTOR.replace("<worldbody>", '<worldbody><body><freejoint/><geom size="0.1"/>')
    with pytest.raises(ValueError, match="floating base.*--no-floating"):
        fit(xml.replace("</worldbody>", "</body></worldbody>"), motor())


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"parameters": "dampng"}, "Did you mean damping"),
        ({"parameters": "knee.damping"}, "there is no knee.damping.*elbow"),
        ({"parameters": "kp"}, "kp belongs to joints with a target"),
        ({"parameters": []}, "one or more parameters"),
        ({"values": {"mass": 0}}, "forearm.mass must be a number above 0"),
        ({"window": 5}, "too short"),
        ({"window": float("nan")}, "window must be"),
    ],
)
def test_a_bad_request_is_refused(keywords, cause):
    with pytest.raises(ValueError, match=cause):
        fit(MOTOR, motor(), **keywords)


def test_a_log_without_motion_is_refused():
    still = motor() | {"position": np.random.default_rng(0).normal(0, 1e-3, len(motor()["time"]))}
    with pytest.raises(ValueError, match="no joint moves"):
        fit(MOTOR, still)
