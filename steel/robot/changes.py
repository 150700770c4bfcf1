"""New values for a robot, as plain records."""

import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np

from steel.robot.robot import Robot

QUANTITIES: dict[str, dict[str, tuple[int, ...]]] = {  # kind: {quantity: its shape}
    "joint": dict.fromkeys(("armature", "damping", "friction", "stiffness", "effort", "velocity", "kp", "kv"), ())
    | {"range": (2,)},
    "actuator": {"kp": (), "kv": (), "force_range": (2,), "ctrl_range": (2,)},
    "link": {"mass": (), "com": (3,), "inertia": (3, 3)},
}


@dataclass(frozen=True)
class Change:
    """One new value, in SI units and radians whatever the file uses.

    Attributes:
        kind: ``"joint"``, ``"actuator"``, ``"link"`` or ``"option"``.
        name: One of the robot's `joint_names`, `actuator_names` or link labels. An option has none: give ``""``.
        quantity: Of a joint: armature, damping, friction, stiffness, range, its effort and velocity limits, and kp
            and kv, the gains of a PD drive that is not in the file. Of an actuator: kp, kv, force_range and
            ctrl_range. Of a link: mass, com, and inertia, which is 3 × 3, about the centre of mass and in the link's
            frame. Of an option: an attribute of MJCF's ``<option>`` or ``<flag>``, such as timestep, integrator or
            eulerdamp.
        value: A number, several, or an option's word.
    """

    kind: str
    name: str
    quantity: str
    value: Any

    def __str__(self) -> str:
        return f"the {self.quantity} of {self.kind} {self.name}" if self.kind != "option" else f"the {self.quantity}"

    def validate(self, robot: Robot) -> None:
        if self.kind == "option":
            if self.quantity == "timestep" and not (
                isinstance(self.value, numbers.Real) and 0 < float(self.value) < 1e30
            ):
                raise ValueError(f"the timestep must be a positive number, not {self.value!r}")
            return
        if self.kind not in QUANTITIES:
            raise ValueError(f"a change is to a joint, an actuator, a link or an option, not to {self.kind!r}")
        if self.quantity not in (shapes := QUANTITIES[self.kind]):
            raise ValueError(f"cannot change {self}. What can be changed is: {', '.join(shapes)}")
        names = {"joint": robot.joint_names, "actuator": robot.actuator_names, "link": robot.builder.body_label}
        if self.name not in names[self.kind]:
            raise ValueError(f"{robot.name} has no {self.kind} called {self.name!r}")
        value, shape = np.asarray(self.value, float), shapes[self.quantity]
        if value.shape != shape or not np.isfinite(value).all():
            wanted = f"{' × '.join(map(str, shape))} finite numbers" if shape else "a finite number"
            raise ValueError(f"{self} must be {wanted}, not {self.value!r}")
        if (shape == () and value < 0) or (shape == (2,) and value[0] > value[1]):
            raise ValueError(f"{self} must not be {'in falling order' if shape else 'negative'}: {self.value!r}")


def written(value: Any) -> str:
    """As an attribute has it."""
    return value if isinstance(value, str) else " ".join(f"{x + 0:.9g}" for x in np.ravel(value).astype(float))
