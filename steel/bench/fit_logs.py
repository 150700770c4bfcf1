"""Robots and logs with a known truth, made by MuJoCo, for the benchmark, the tests and the chapter of `steel fit`."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import mujoco
import numpy as np

FINE_STEP = 1e-4  # with RK4 and nearly rigid friction, so that the log has no error of its own to speak of
_ATTRIBUTES = {"armature": "armature", "damping": "damping", "friction": "frictionloss", "stiffness": "stiffness"}

SERVO = """<mujoco model="servo">
  <option timestep="0.002" integrator="implicitfast"/>
  <worldbody>
    <body name="forearm" pos="0 0 0.45">
      <joint name="elbow" axis="0 1 0"/>
      <inertial pos="0 0 -0.18" mass="0.6" diaginertia="0.004 0.004 0.0002"/>
      <geom type="capsule" fromto="0 0 0 0 0 -0.3" size="0.018"/>
    </body>
  </worldbody>
  <actuator>
    <position name="elbow" joint="elbow" kp="15" kv="0.25"/>
  </actuator>
</mujoco>
"""

# Each link's axis, length and mass; and its joint's true armature, damping and friction.
_LINKS = (
    ("0 0 1", 0.16, 4.0, 0.40, 1.2, 1.5),
    ("0 1 0", 0.20, 4.0, 0.40, 1.5, 1.8),
    ("0 0 1", 0.20, 3.0, 0.25, 0.9, 1.1),
    ("0 1 0", 0.20, 2.7, 0.25, 1.0, 1.3),
    ("0 0 1", 0.19, 1.7, 0.10, 0.4, 0.5),
    ("0 1 0", 0.08, 1.5, 0.08, 0.3, 0.4),
    ("0 0 1", 0.05, 0.4, 0.05, 0.2, 0.3),
)


class Sample(NamedTuple):
    """A robot's MJCF without the `truth`, and the columns of its log."""

    xml: str
    log: dict[str, np.ndarray]
    truth: dict[str, float]


def record(
    xml: str,
    truth: Mapping[str, float],
    control: Callable[[float, np.ndarray, np.ndarray], np.ndarray],
    seconds: float,
    rate: float,
    step: float = FINE_STEP,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Time, positions, velocities and controls. A control holds until the next row, and acts after its delay."""
    spec = mujoco.MjSpec.from_string(xml)
    spec.option.timestep, spec.option.integrator = step, mujoco.mjtIntegrator.mjINT_RK4
    for joint in spec.joints:
        joint.solref_friction, joint.solimp_friction[:2] = (2 * step, 1), 0.99
    model = spec.compile()
    for name, value in truth.items():
        joint, _, kind = name.rpartition(".")
        if kind == "stiffness":
            model.jnt_stiffness[model.joint(joint).id] = value
        elif kind in _ATTRIBUTES:
            getattr(model, f"dof_{_ATTRIBUTES[kind]}")[model.joint(joint).dofadr] = value
    data, each = mujoco.MjData(model), round(1 / rate / step)
    mujoco.mj_setConst(model, data)
    delay = max([value for name, value in truth.items() if name.endswith(".delay")], default=0.0)
    late, part = divmod(round(delay / step), each)
    time = np.arange(round(seconds * rate) + 1) / rate
    q, qd, ctrl = (np.zeros((len(time), size)) for size in (model.nq, model.nv, model.nu))
    for row, now in enumerate(time):
        q[row], qd[row] = data.qpos, data.qvel
        ctrl[row] = control(now, data.qpos, data.qvel)
        for source, count in ((row - late - 1, part), (row - late, each - part)):
            data.ctrl[:] = ctrl[max(source, 0)]
            mujoco.mj_step(model, data, count)
    return time, q, qd, ctrl


def chirp_and_steps(t: float, seconds: float) -> float:
    """From 0.3 to 5 Hz for two thirds of the time, and then steps."""
    sweep = 2 * seconds / 3
    if t >= sweep:
        return 0.4 * np.sin(2.4 * np.floor(2 * (t - sweep)) + 1)
    return 0.5 / (1 + 2 * t / sweep) * np.sin(2 * np.pi * t * (0.3 + 4.7 * t / sweep / 2))


def servo(seed: int = 0, seconds: float = 9.0, noise: float = 5e-4, **truth: float) -> Sample:
    """A position servo at 200 Hz, seen through a noisy 14-bit encoder."""
    truth = {"armature": 0.015, "damping": 0.1, "friction": 0.2, "delay": 0.009} | truth
    named = {f"elbow.{kind}": value for kind, value in truth.items()}
    time, q, _, target = record(SERVO, named, lambda t, *_: np.array(chirp_and_steps(t, seconds)), seconds, 200)
    count = 2 * np.pi / 2**14
    position = count * np.round((q[:, 0] + np.random.default_rng(seed).normal(0, noise, len(time))) / count)
    return Sample(SERVO, {"time": time, "elbow.position": position, "elbow.target": target[:, 0]}, named)


def one_joint(seed: int, seconds: float = 6.0) -> Sample:
    """Random values and noise. Even seeds are servos; odd ones log a noisy effort, and every other a velocity."""
    rng = np.random.default_rng(seed)
    truth = {
        "armature": rng.uniform(0.005, 0.04),
        "damping": rng.uniform(0.03, 0.2),
        "friction": rng.uniform(0.05, 0.3),
    }
    noise = 10 ** rng.uniform(-3.7, -2.5)
    if seed % 2 == 0:
        return servo(seed, seconds, noise, **truth, delay=round(rng.uniform(0.002, 0.03), 4))
    xml = SERVO.replace("<position", "<motor").replace(' kp="15" kv="0.25"', "")
    named, rates, phases = {f"elbow.{k}": v for k, v in truth.items()}, rng.uniform(2, 20, 4), rng.uniform(0, 7, 4)
    time, q, qd, effort = record(xml, named, lambda t, *_: 0.4 * np.sin(rates * t + phases).sum(), seconds, 200)
    log = {"time": time, "position": rng.normal(q[:, 0], noise), "effort": rng.normal(effort[:, 0], 0.02)}
    return Sample(xml, log | ({"velocity": rng.normal(qd[:, 0], 0.05)} if seed % 4 == 1 else {}), named)


def arm_xml(joints: int = 7) -> str:
    bodies, motors, height = "", "", 0.15
    for i, (axis, length, mass, *_) in enumerate(_LINKS[:joints], 1):
        moments = " ".join(f"{mass * x:.5f}" for x in (length**2 / 12 + 6e-4, length**2 / 12 + 6e-4, 1.2e-3))
        bodies += (
            f'<body name="link{i}" pos="0 0 {height}"><joint name="joint{i}" axis="{axis}" range="-170 170"/>\n'
            f'<inertial pos="0.01 0 {length / 2}" mass="{mass}" diaginertia="{moments}"/>\n'
            f'<geom type="capsule" fromto="0 0 0 0 0 {length}" size="{0.055 - 0.004 * i:.3f}" contype="0"/>\n'
        )
        motors += f'<motor name="joint{i}" joint="joint{i}"/>\n'
        height = length
    return (
        f'<mujoco model="arm"><option timestep="0.002" integrator="implicitfast"/>\n'
        f"<worldbody>\n{bodies}{'</body>' * joints}</worldbody>\n<actuator>\n{motors}</actuator></mujoco>\n"
    )


def arm(seed: int = 0, seconds: float = 20.0, joints: int = 7, step: float = FINE_STEP) -> Sample:
    """An upright arm whose PD controller follows three sines a joint at 500 Hz.

    The log has noise of 1 mrad in position, 20 mrad/s in velocity and 0.05 N·m in effort.
    """
    rng, xml, names = np.random.default_rng(seed), arm_xml(joints), [f"joint{i + 1}" for i in range(joints)]
    kinds = ("armature", "damping", "friction")
    truth = {
        f"{name}.{kind}": x
        for name, own in zip(names, _LINKS, strict=False)
        for kind, x in zip(kinds, own[3:], strict=True)
    }
    rates = 2 * np.pi * np.array([[0.2], [0.7], [1.8]]) * rng.uniform(0.8, 1.2, (3, joints))
    sizes, kp = np.array([[0.7], [0.25], [0.06]]), np.array([300, 600, 200, 300, 60, 60, 30])[:joints]

    def control(t: float, q: np.ndarray, qd: np.ndarray) -> np.ndarray:
        return kp * ((sizes * np.sin(rates * t)).sum(0) - q - 0.06 * qd)

    time, *signals = record(xml, truth, control, seconds, 500, step)
    log = {"time": time}
    for quantity, clean, noise in zip(("position", "velocity", "effort"), signals, (1e-3, 0.02, 0.05), strict=True):
        log |= {f"{name}.{quantity}": x for name, x in zip(names, rng.normal(clean, noise).T, strict=True)}
    return Sample(xml, log, truth)
