"""Known values come back from logs that MuJoCo made."""

import json

import numpy as np
import pytest

from steel.bench import fit as benchmark
from steel.bench import fit_logs
from steel.bench.fit_logs import SERVO
from steel.fit import guess
from tests.fit.samples import MOTOR, TRUTH, URDF, assert_found, fit, motor, pushed, servo


@pytest.mark.parametrize(("timestep", "longest"), [("0.002", 0.004), ("0.02", 0.001)])
def test_a_servos_values_depend_neither_on_the_files_step_nor_on_the_fits(monkeypatch, timestep, longest):
    monkeypatch.setattr(guess, "LONGEST_STEP", longest)
    result = fit(SERVO.replace('"0.002"', f'"{timestep}"'), servo().log)
    assert list(result.parameters) == list(servo().truth) and result.helps and not result.warnings
    assert_found(result, servo().truth, 0.02)  # at 2 ms, an implicit drive's own damping would be 30% of the truth


def test_a_urdf_takes_its_servo_from_given_or_fitted_gains():
    with pytest.raises(ValueError, match="no position servo there.*--set kp="):
        fit(URDF, servo().log)
    assert_found(fit(URDF, servo().log, values={"kp": 15, "kd": 0.25}), servo().truth)
    known = {"armature": 0.015, "damping": 0.1}
    assert_found(fit(URDF, servo().log, "kp,kd,friction,delay", values=known), {"elbow.kp": 15, "elbow.kd": 0.25})


def test_an_effort_acts_with_the_files_servo_off():
    assert_found(fit(SERVO, motor(), "armature,damping,friction"), TRUTH)


def test_a_free_swing_beside_a_servos_log_tells_damping_from_kd():
    truth = servo().truth | {"elbow.kd": 0.25}
    time, q, _, _ = fit_logs.record(MOTOR, servo().truth, lambda t, *_: 3.0 * (t < 0.2), 2, 200)
    swing = {"time": time[50:], "position": q[50:, 0]}
    assert_found(fit(SERVO, [servo().log, swing], list(truth)), truth, 0.1)


def test_the_other_parameters_come_back():
    truth = TRUTH | {"elbow.stiffness": 0.8}
    log = pushed(truth=truth, size=0.7)
    log["effort"] = (log["effort"] - 0.2) / 1.3
    known = {"armature": 0.02, "damping": 0.08}
    found = fit(MOTOR, log, "friction,stiffness,bias,gain", values=known)
    assert_found(found, {"elbow.stiffness": 0.8, "elbow.bias": 0.2, "elbow.gain": 1.3})
    wrong = MOTOR.replace('pos="0 0 -0.18" mass="0.6"', 'pos="0.03 0 -0.15" mass="0.6"')
    found = fit(wrong, motor(), "com_x,forearm.com_z,damping,friction", values={"armature": 0.02})
    assert_found(found, {"forearm.com_z": -0.18})
    assert abs(found.values["forearm.com_x"]) < 1e-3
    light = MOTOR.replace('mass="0.6" diaginertia="0.004 0.004 0.0002"', 'mass="0.3" diaginertia="0.002 0.002 0.0001"')
    assert_found(fit(light, motor()), TRUTH | {"forearm.mass": 0.6})


def test_a_stiff_servo_on_a_light_link_is_fitted_at_a_finer_step():
    xml = SERVO.replace('kp="15" kv="0.25"', 'kp="400" kv="1"').replace("0 0 -0.18", "0 0 -0.02")
    truth = {"elbow.armature": 0.01, "elbow.damping": 0.5, "elbow.friction": 0.3}
    time, q, _, target = fit_logs.record(xml, truth, lambda t, *_: 0.05 * np.sin(40 * t * t), 2, 1000)
    assert_found(fit(xml, {"time": time, "position": q[:, 0], "target": target[:, 0]}, list(truth)), truth)


def test_uneven_rows_and_a_gap_change_nothing():
    rng = np.random.default_rng(1)
    rows = np.append(0, rng.integers(1, 6, 1300).cumsum())  # of 1 ms, at which the controller runs and is logged
    late = rows[np.searchsorted(rows, np.arange(rows[-1] + 1), side="right") - 1] / 1000
    efforts = 0.4 * np.sin(np.outer(late, [3, 8, 19])).sum(axis=1)
    time, q, _, u = fit_logs.record(MOTOR, TRUTH, lambda t, *_: efforts[round(1000 * t)], rows[-1] / 1000, 1000)
    rows = rows[abs(time[rows] - 2.1) > 0.2]
    log = {"time": time[rows] + 1.7e9, "position": rng.normal(q[rows, 0], 3e-4), "effort": u[rows, 0]}
    result = fit(MOTOR, log, list(TRUTH))
    assert_found(result, TRUTH)
    assert any("1 gap" in note for note in result.notes)


def test_an_effort_that_was_sampled_and_not_held_is_recognised():
    log = {name: values[::20] for name, values in pushed(rate=2000).items()}
    result = fit(MOTOR, log, list(TRUTH))
    assert_found(result, TRUTH)
    assert any("sampled" in note for note in result.notes)


def test_a_slider_with_a_mimic_beside_a_joint_that_is_not_logged():
    def body(name, axis, mass):
        inertial = f'<inertial pos="0 0 0" mass="{mass}" diaginertia="1 1 1"/>'
        return f'<body><joint name="{name}" type="slide" axis="{axis}"/>{inertial}'

    xml = (
        f"<mujoco><worldbody>{body('lift', '0 0 1', 5)}{body('left', '1 0 0', 1)}</body>{body('right', '1 0 0', 2)}"
        '</body></body></worldbody><equality><joint joint1="right" joint2="left" polycoef="0 -0.5 0 0 0"/></equality>'
        '<actuator><motor joint="left"/></actuator></mujoco>'
    )
    truth = {"left.damping": 3.0, "left.friction": 0.5}
    one = (
        f'<mujoco><worldbody>{body("left", "1 0 0", 1.5)}</body></worldbody><actuator><motor joint="left"/></actuator>'
    )
    log = pushed(one + "</mujoco>", truth, size=3, noise=1e-5)
    result = fit(xml, {"time": log["time"], "left.position": log["position"], "left.force": log["effort"]}, list(truth))
    assert_found(result, truth)
    assert result.parameters["left.friction"].unit == "N" and "No log has lift: held still" in result.notes[0]


def test_a_slice_of_the_arms_benchmark():
    sample = fit_logs.arm(seconds=2, joints=3, step=5e-4)
    found = benchmark.arm(sample)
    assert found["steel"]["worst_error"] < 0.05 and found["mujoco.sysid"]["median_error"] < 0.1


def test_a_slice_of_the_coverage_benchmark_and_its_stored_result():
    found = benchmark.coverage(range(3))
    assert all(own["held"] >= own["logs"] - 1 and own["half_width"] < 0.1 for own in found.values())
    assert benchmark.missed(json.loads(benchmark.RESULTS.read_bytes())["fit"]) == []
