"""Plants and controllers that several tests share."""

import newton
import numpy as np
import warp as wp

from steel import control as c
from steel import signals as s


def wheel(inertia=0.1, q=0.0, qd=0.0, worlds=1):
    """A double integrator."""
    world = newton.ModelBuilder()
    world.add_link(mass=1.0, inertia=wp.mat33(np.eye(3) * inertia))
    world.add_articulation([world.add_joint_revolute(-1, 0, axis=(0, 0, 1), target_ke=0.0, target_kd=0.0)])
    world.joint_q[0], world.joint_qd[0] = q, qd
    builder = newton.ModelBuilder()
    builder.replicate(world, worlds)
    return builder


def every_block(kp=3.0, rate=70.0, delay=0.013):
    angle = c.sensor(c.position, noise=2e-3, resolution=1e-3, delay=0.003, cutoff=40, seed=3)
    law = c.pid(c.backlash(0.3 * np.sin(5 * s.t), 0.02), kp, 0.05, 1.0, position=angle, velocity=c.derivative(angle))
    effort = c.dc_motor(c.delay(c.sample(law + c.gravity(), rate), delay), 6.0, 30.0)
    return {"joint_f": effort, "joint_friction": c.stribeck(0.05, 0.02)}
