"""A small experiment with closed forms: a hinge of inertia 0.1 kg·m² on a spring, without gravity."""

import newton
import numpy as np
import warp as wp

import steel
from steel import signals as s

INERTIA = 0.1


def hinges(count=1):
    builder = newton.ModelBuilder(gravity=(0, 0, 0))
    for _ in range(count):
        link = builder.add_link(mass=1.0, inertia=wp.mat33(np.eye(3) * INERTIA))
        builder.add_shape_box(link, cfg=builder.ShapeConfig(density=0, has_shape_collision=False))
        joint = builder.add_joint_revolute(-1, link, axis=(0, 1, 0), actuator_mode=newton.JointTargetMode.POSITION)
        builder.add_articulation([joint])
    return builder


def sprung(**more):
    stiffness = steel.Slider("stiffness", 10, 1, 1e5, unit="N·m/rad", log=True)
    release = steel.Slider("release", 0.5, 0.1, 1, unit="rad")
    period, exact = s.period(s.q(0)), 2 * np.pi * np.sqrt(INERTIA / stiffness)
    described = {
        "seconds": 2,
        "fps": 120,
        "sets": {"joint_stiffness": stiffness, "joint_q": release},
        "plots": [steel.Plot("Angle", s.q(0), unit="rad", theory=release * np.cos(2 * np.pi * s.t / exact))],
        "readouts": [steel.Readout("Period", period, unit="s", theory=exact), steel.Readout("Top", s.max(s.q(0)))],
        "map": steel.Map(stiffness, release, period, label="Period", boundary=stiffness < 23_040, cells=(9, 4)),
    }
    return steel.Experiment("sprung", hinges(), **described | more)
