"""Steel's attributes of a Newton model's bodies, shapes and joints, under Newton's names where it has them.

`scene.PropertyArrays` has their arrays. An attribute at its default asks for nothing, and so does one that is absent.
"""

import math
from typing import NamedTuple

import warp as wp
from newton import Model, ModelBuilder


class Property(NamedTuple):
    frequency: str
    default: float
    usd_name: str | None = None


PROPERTIES = {
    "rigid_body_linear_damping": Property("BODY", 0.0, "physxRigidBody:linearDamping"),
    "rigid_body_angular_damping": Property("BODY", 0.0, "physxRigidBody:angularDamping"),
    "rigid_body_max_linear_velocity": Property("BODY", math.inf, "physxRigidBody:maxLinearVelocity"),
    "rigid_body_max_angular_velocity": Property("BODY", math.inf, "physxRigidBody:maxAngularVelocity"),
    "rigid_body_max_depenetration_velocity": Property("BODY", math.inf, "physxRigidBody:maxDepenetrationVelocity"),
    "rigid_body_disable_gravity": Property("BODY", 0.0, "physxRigidBody:disableGravity"),
    "min_torsional_patch_radius": Property("SHAPE", 0.0, "physxCollision:minTorsionalPatchRadius"),
    "contact_stiffness": Property("SHAPE", 0.0),
    "contact_damping": Property("SHAPE", 0.0),
    "adhesion": Property("SHAPE", 0.0),
    "joint_friction_load_coefficient": Property("JOINT_DOF", 0.0),
    "joint_break_force": Property("JOINT", math.inf, "physics:breakForce"),
    "joint_break_torque": Property("JOINT", math.inf, "physics:breakTorque"),
}
SPEED_CAPS = ("rigid_body_max_linear_velocity", "rigid_body_max_angular_velocity")
BREAKING_LOADS = ("joint_break_force", "joint_break_torque")


def register(builder: ModelBuilder) -> None:
    for name, (frequency, default, usd_name) in PROPERTIES.items():
        if not builder.has_custom_attribute(f"steel:{name}"):
            attribute = ModelBuilder.CustomAttribute(
                name=name,
                namespace="steel",
                frequency=Model.AttributeFrequency[frequency],
                assignment=Model.AttributeAssignment.MODEL,
                dtype=wp.float32,
                default=default,
                usd_attribute_name=usd_name,
            )
            builder.add_custom_attribute(attribute)
