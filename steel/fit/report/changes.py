"""Fitted values as changes to the robot's file."""

from collections.abc import Sequence

from steel.fit.parameters import Key
from steel.fit.plant import Plant
from steel.robot.changes import Change
from steel.robot.document import descendants, parse_xml, read_bytes
from steel.robot.mjcf.files import read_files

# These belong to the controller and the motor's electronics, of which a robot file knows nothing.
UNWRITTEN = ("bias", "delay", "gain")


def changes(plant: Plant, values: dict[Key, float], keys: Sequence[Key]) -> list[Change]:
    robot, original, found = plant.robot, plant.original(), []
    keys = [key for key in keys if key[1] not in UNWRITTEN]
    if robot.mujoco is not None and _has_damping_ratio(plant):  # with which a new inertia would change kv
        keys += [(name, "kd") for name, servo in plant.servos.items() if servo.name]
    for owner, kind in keys:
        value = values[owner, kind]
        if kind in ("kp", "kd"):
            servo, quantity = plant.servos[owner], "kp" if kind == "kp" else "kv"
            found.append(
                Change("actuator" if servo.name else "joint", servo.name or owner, quantity, value / servo.gear**2)
            )
        elif kind == "mass":
            inertia = plant.arrays["inertia"][robot.builder.body_label.index(owner)] * value / original[owner, kind]
            found += [Change("link", owner, "mass", value), Change("link", owner, "inertia", inertia)]
        elif kind.startswith("com"):
            found.append(Change("link", owner, "com", [values[owner, f"com_{axis}"] for axis in "xyz"]))
        else:
            if robot.mujoco is not None and kind in ("armature", "damping"):  # less what its actuators add
                own = getattr(robot.mujoco, f"dof_{kind}")[robot.mujoco.jnt_dofadr[robot.joint_names.index(owner)]]
                added = original[owner, kind] - own
                value = max(value - added, 0.0) if added > 1e-5 * own else value
            found.append(Change("joint", owner, kind, value))
    return found


def _has_damping_ratio(plant: Plant) -> bool:
    if (path := plant.robot.path) is None:
        return False
    files = read_files(path.absolute(), parse_xml(plant.robot.expansion or read_bytes(path), path.name))
    return any("dampratio" in node.attrib for root in files.roots.values() for node in descendants(root))
