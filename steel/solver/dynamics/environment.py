"""Forces on a link from around it: gravity and its compensation, damping, and the drag of a fluid."""

import math

import warp as wp

from steel.solver.lanes import stage
from steel.solver.model.scene import LinkInfo, Scene, property_of
from steel.solver.model.workspace import World


@stage
def gravity_on(s: wp.ref[Scene], info: LinkInfo) -> wp.vec3:
    weightless = property_of(s.properties.rigid_body_disable_gravity, info.body, 0.0) != 0.0
    return wp.where(weightless, wp.vec3(), s.model.gravity[info.gravity])


@stage
def damping_rates(s: wp.ref[Scene], body: int) -> wp.vec2:
    """Linear and angular [1/s]."""
    linear = property_of(s.properties.rigid_body_linear_damping, body, 0.0)
    return wp.vec2(linear, property_of(s.properties.rigid_body_angular_damping, body, 0.0))


@stage
def body_damping(
    s: wp.ref[Scene], w: wp.ref[World], i: int, inertia: wp.mat33, accel: wp.spatial_vector
) -> wp.spatial_vector:
    """In proportion to the momentum that the link ends the step with, at the acceleration `accel`."""
    body = w.links[i].info.body
    rates = damping_rates(s, body)
    twist = w.links[i].twist + accel * w.h
    force = (-rates[0] * s.model.body_mass[body]) * wp.spatial_top(twist)
    return wp.spatial_vector(force, -rates[1] * (inertia * wp.spatial_bottom(twist)))


@stage
def wind_at(s: wp.ref[Scene], w: wp.ref[World], i: int) -> wp.vec3:
    fluid = s.extras.body_fluid[w.links[i].info.body]
    return wp.vec3(fluid[2], fluid[3], fluid[4])


@stage
def gravity_compensation(s: wp.ref[Scene], w: wp.ref[World], i: int) -> wp.spatial_vector:
    info = w.links[i].info
    lifted = s.extras.body_gravcomp[info.body] * s.model.body_mass[info.body]
    return wp.spatial_vector(-lifted * gravity_on(s, info), wp.vec3())


@stage
def fluid_drag(s: wp.ref[Scene], w: wp.ref[World], i: int) -> wp.spatial_vector:
    """MuJoCo's inertia model: Stokes drag on a sphere, and quadratic drag on the faces of a box of the same inertia."""
    link = w.links[i]
    fluid = s.extras.body_fluid[link.info.body]
    density = fluid[0]
    if density == 0.0 and fluid[1] == 0.0:
        return wp.spatial_vector()
    sides = wp.vec3(fluid[5], fluid[6], fluid[7])
    frame = wp.transform_get_rotation(link.pose) * wp.quat(fluid[8], fluid[9], fluid[10], fluid[11])
    velocity = wp.quat_rotate_inv(frame, wp.spatial_top(link.twist) - wind_at(s, w, i))
    spin = wp.quat_rotate_inv(frame, wp.spatial_bottom(link.twist))
    diameter = (sides[0] + sides[1] + sides[2]) / 3.0
    stokes = wp.static(math.pi) * fluid[1] * diameter
    force = -3.0 * stokes * velocity
    torque = -stokes * diameter * diameter * spin
    for k in range(3):
        y = sides[(k + 1) % 3]
        z = sides[(k + 2) % 3]
        force[k] -= 0.5 * density * y * z * wp.abs(velocity[k]) * velocity[k]
        torque[k] -= density * sides[k] * (y * y * y * y + z * z * z * z) / 64.0 * wp.abs(spin[k]) * spin[k]
    return wp.spatial_vector(wp.quat_rotate(frame, force), wp.quat_rotate(frame, torque))
