"""A log's columns given to a model's joints, with angles unwrapped."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from newton import JointType

from steel.logs.log import Key, Log, label
from steel.logs.naming import ANGLES, LENGTHS

_FAR = 1e5  # a limit beyond this is none


class Joint(NamedTuple):
    """A hinge or a slider, with its places in the model's arrays."""

    name: str
    index: int  # type: ignore[assignment]
    coordinate: int
    dof: int
    turns: bool
    lower: float
    upper: float

    @property
    def limited(self) -> bool:
        return self.lower > -_FAR and self.upper < _FAR

    @property
    def unit(self) -> str:
        return "rad" if self.turns else "m"


def plain_joints(names: dict[str, int], arrays: dict[str, np.ndarray]) -> list[Joint]:
    """The hinges and sliders among the named joints. `arrays` are a model's, without their prefix ``joint_``."""
    joints = []
    for name, i in names.items():
        if arrays["type"][i] in (JointType.REVOLUTE, JointType.PRISMATIC):
            dof, turns = int(arrays["qd_start"][i]), bool(arrays["type"][i] == JointType.REVOLUTE)
            limits = float(arrays["limit_lower"][dof]), float(arrays["limit_upper"][dof])
            joints.append(Joint(name, i, int(arrays["q_start"][i]), dof, turns, *limits))
    return joints


def matched(log: Log, joints: Sequence[Joint], owner: str) -> Log:
    """The log with the joints' own names. Columns of other joints join `unused`."""
    exact, loose = {j.name: j for j in joints}, {j.name.lower(): j for j in joints}
    has = f"{owner} has the hinges and sliders: {', '.join(exact) or 'none'}."
    columns: dict[Key, np.ndarray] = {}
    units, unused, notes = {}, list(log.unused), list(log.notes)
    for key, values in log.columns.items():
        name, quantity = key
        if not name and len(joints) != 1:
            if any(other for other, _ in log.columns):
                unused.append(quantity)
                continue
            raise ValueError(f"{log.name}: the column {quantity} must name its joint, as JOINT.{quantity}. {has}")
        joint = (exact.get(name) or loose.get(name.lower())) if name else joints[0]
        if joint is None:
            unused.append(label(key))
            continue
        if (joint.name, quantity) in columns:
            raise ValueError(f"{log.name} has two columns for the {quantity} of {joint.name}. Remove one.")
        columns[joint.name, quantity] = values
        if key in log.units:
            units[joint.name, quantity] = unit = log.units[key]
            if unit.removesuffix("/s") in (LENGTHS if joint.turns else ANGLES):
                kind = "a hinge" if joint.turns else "a slider"
                raise ValueError(f"{log.name}: {label(key)} is in {unit}, but {joint.name} is {kind}")
    if not any(quantity == "position" for _, quantity in columns):
        logged = ", ".join(dict.fromkeys(name for name, _ in log.columns))
        raise ValueError(
            f"{log.name} has the joints {logged}, and {has} Rename them with --column JOINT.position=NAME."
        )
    for name, quantity in columns:
        if (name, "position") not in columns:
            raise ValueError(f"{log.name} has {name}.{quantity}, but no column {name}.position")
    for joint in joints:
        if joint.turns and (joint.name, "position") in columns and _unwrap(joint, columns):
            notes.append(f"{log.name}: the angle of {joint.name} wraps round, and is unwrapped.")
    return replace(log, columns=columns, units=units, unused=tuple(unused), notes=tuple(notes))


def _unwrap(joint: Joint, columns: dict[Key, np.ndarray]) -> bool:
    position, turn = columns[joint.name, "position"], 2 * np.pi
    if np.ptp(position) > 1.01 * turn or np.abs(np.diff(position)).max() < 0.75 * turn:
        return False
    position = np.unwrap(position)
    middle = np.median(position) - (joint.lower + joint.upper) / 2 if joint.limited else position[0]
    columns[joint.name, "position"] = position = position - turn * np.round(middle / turn)
    if (target := columns.get((joint.name, "target"))) is not None:
        columns[joint.name, "target"] = target - turn * np.round((target - position) / turn)
    return True


def degrees_hints(log: Log, joints: Sequence[Joint]) -> list[str]:
    """A warning for the hinges whose position looks like degrees. Where the limits prove it, an error."""
    suspects = []
    for joint in joints:
        key = joint.name, "position"
        if key not in log.columns or key in log.units:
            continue
        position, small = log.columns[key], ANGLES["deg"] if joint.turns else LENGTHS["mm"]
        low, high = position.min(), position.max()
        if joint.limited:
            slack = 0.1 * (joint.upper - joint.lower)
            outside = max(high - joint.upper, joint.lower - low) > 10 * slack
            if outside and joint.lower - slack < low * small and high * small < joint.upper + slack:
                word, unit = ("degrees", "deg") if joint.turns else ("millimetres", "mm")
                raise ValueError(
                    f"{log.name}: {label(key)} looks like {word}. It runs from {low:.4g} to {high:.4g}, and the "
                    f"joint's limits are {joint.lower:.4g} and {joint.upper:.4g} {joint.unit}. Give --unit "
                    f"position={unit}, or --unit position={joint.unit} if it is right."
                )
        back = min((np.maximum.accumulate(x) - x).max() for x in (position, -position))
        if joint.turns and back > 2.5 * np.pi:
            suspects.append(f"{label(key)} swings from {low:.4g} to {high:.4g}")
    advice = "If it is, give --unit position=deg. If it is radians, --unit position=rad ends this warning."
    return [f"{log.name} looks like degrees: {suspects[0]}. {advice}"] if suspects else []
