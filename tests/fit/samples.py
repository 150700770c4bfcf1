"""Logs that MuJoCo made, shared by the tests of the fit."""

import functools
import warnings

import numpy as np

import steel
from steel.bench import fit_logs
from steel.bench.fit import robot_of

MOTOR = fit_logs.SERVO.replace("<position", "<motor").replace(' kp="15" kv="0.25"', "")
TRUTH = {"elbow.armature": 0.02, "elbow.damping": 0.08, "elbow.friction": 0.15}
URDF = """<robot name="servo">
  <link name="stand"/>
  <link name="forearm">
    <inertial>
      <origin xyz="0 0 -0.18"/><mass value="0.6"/>
      <inertia ixx="0.004" iyy="0.004" izz="0.0002" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="elbow" type="continuous"><parent link="stand"/><child link="forearm"/><axis xyz="0 1 0"/></joint>
</robot>
"""


@functools.cache
def servo():
    return fit_logs.servo(seconds=6)


def pushed(xml=MOTOR, truth=TRUTH, rate=200, seconds=4, size=0.4, noise=3e-4):
    """A log of efforts."""
    time, q, qd, u = fit_logs.record(
        xml, truth, lambda t, *_: size * np.sin([3 * t, 8 * t, 19 * t]).sum(), seconds, rate
    )
    position = np.random.default_rng(0).normal(q[:, 0], noise)
    return {"time": time, "position": position, "velocity": qd[:, 0], "effort": u[:, 0]}


motor = functools.cache(pushed)


@functools.cache
def robot(xml):
    return robot_of(fit_logs.Sample(xml, {}, {}))


def fit(xml, logs, *args, **keywords):
    """Without the warning, which the result repeats."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", steel.SteelWarning)
        return steel.fit(robot(xml), logs, *args, **keywords)


def assert_found(result, truth, within=0.03):
    for name, value in truth.items():
        own = result.parameters[name]
        assert own.determined and own.low <= value <= own.high and abs(own.value / value - 1) < within, (name, own)
