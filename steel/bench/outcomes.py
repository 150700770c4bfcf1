"""What an option does to its chapter's scene: the last column of a Cost table, simulated when the table is shown."""

import math
from typing import Any

import numpy as np
from newton import ModelBuilder

import steel

from .scenes import DT, LIMITS, chain, shifted

_Material = ModelBuilder.ShapeConfig


def _run(builder: ModelBuilder, seconds: float, fps: float = 30.0, **options: Any) -> Any:
    left_off = {"enable_joint_friction": False, "enable_joint_limits": False, "enable_joint_velocity_limits": False}
    return steel.rollout(builder.finalize(), seconds=seconds, dt=DT, fps=fps, **left_off | options)


def _pendulum(degrees: float, **joint: Any) -> ModelBuilder:
    builder = ModelBuilder()
    bob = builder.add_link()
    builder.add_shape_capsule(bob, xform=shifted(z=-0.2), radius=0.02, half_height=0.18, cfg=_Material(density=400))
    builder.add_shape_sphere(bob, xform=shifted(z=-0.4), radius=0.05, cfg=_Material(density=2000))
    builder.add_articulation([builder.add_joint_revolute(-1, bob, axis=(0, 1, 0), **joint)])
    builder.joint_q[0] = math.radians(degrees)
    return builder


def drives(**options: Any) -> str:
    builder = ModelBuilder()
    arm = builder.add_link()
    builder.add_shape_box(arm, xform=shifted(0.25), hx=0.25, hy=0.02, hz=0.02, cfg=_Material(density=200))
    builder.add_shape_sphere(arm, xform=shifted(0.5), radius=0.05, cfg=_Material(density=3000))
    drive: dict[str, Any] = {"target_ke": 3000.0, "target_kd": 60.0, "effort_limit": 12.0}
    joint = builder.add_joint_revolute(-1, arm, axis=(0, -1, 0), velocity_limit=LIMITS["velocity_limit"], **drive)
    builder.add_articulation([joint])
    builder.joint_q[0] = math.radians(-60)
    run = _run(builder, 3.0, **options)
    angle = np.degrees(run.joint_q[:, 0])
    settled = run.t[min(np.flatnonzero(np.abs(angle) > 1)[-1] + 1, len(angle) - 1)]
    return f"overshoots by {max(angle.max(), 0):.1f}°, within 1° after {settled:.1f} s"


def friction(**options: Any) -> str:
    run = _run(_pendulum(70, friction=1.0), 5.0, **options)
    last_second = np.degrees(run.joint_q[-30:, 0])
    if np.ptp(last_second) < 0.01:
        return f"with 1 N·m, sticks at {abs(last_second[-1]):.1f}°"
    return f"with 1 N·m, still swings to {np.abs(last_second).max():.0f}°"


def integrator(**options: Any) -> str:
    energy = _run(chain(), 8.0, warn_energy_gain=False, **options).energy[:, 0]
    swing = energy[0] - _run(chain(angle=0.0), DT).energy[0, 0]
    gain = (np.nanmax(energy) - energy[0]) / swing
    return f"the passive chain gains up to {gain:.{0 if gain > 0.1 else 1}%} of its energy"


def limits(**options: Any) -> str:
    run = _run(
        _pendulum(60, limit_lower=math.radians(-20), limit_upper=math.pi, velocity_limit=2.0), 2.0, 1 / DT, **options
    )
    return f"reaches {np.degrees(run.joint_q.min()):.1f}° and {np.abs(run.joint_qd).max():.1f} rad/s".replace("-", "−")
