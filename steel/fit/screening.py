"""What a fit cannot use of a log: rows in which the robot touches something, and a velocity that is not its own."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from steel.fit.plant import HELD, Plant
from steel.fit.smoothing import noise_level
from steel.logs.log import Log, label

_POSES = 20_000  # at most, in which contacts are looked for
_MISTAKES = {-1.0: "has its sign reversed", 180 / np.pi: "looks like deg/s", 30 / np.pi: "looks like rpm"}


def without_bad_velocities(log: Log) -> tuple[Log, list[str]]:
    """A velocity must add up to its position, over a tenth of a second."""
    columns, warnings = dict(log.columns), []
    time, span = log.time[:200_000], max(round(0.1 / log.spacing), 1)
    for key in [key for key in columns if key[1] == "velocity"]:
        position, velocity = (columns[key[0], name][: len(time)] for name in ("position", "velocity"))
        path = np.append(0, np.cumsum((velocity[1:] + velocity[:-1]) / 2 * np.diff(time)))
        whole = time[span:] - time[:-span] < 2 * span * log.spacing
        moved, summed = ((x[span:] - x[:-span])[whole] for x in (position, path))
        if not whole.any() or moved.std() <= 10 * noise_level(position):
            continue
        if abs((ratio := float(moved @ summed / (moved @ moved))) - 1) > 0.25:
            known = [text for value, text in _MISTAKES.items() if abs(ratio / value - 1) < 0.1]
            known += ["is 57 times too small for its position, which looks like degrees"] * (
                abs(ratio * 57.3 - 1) < 0.1
            )
            what = known[0] if known else f"is {ratio:.3g} times the rate at which its position changes"
            warnings.append(f"{log.name}: {label(key)} {what}, and is not used. Check the units and signs (--unit).")
            del columns[key]
    return replace(log, columns=columns), warnings


def free_stretches(plant: Plant, log: Log, modes: np.ndarray, contacts: bool) -> tuple[list[slice], list[str]]:
    """The runs of rows with no gap, no joint on its limit and no contact, and notes on the rest."""
    blocked, notes = np.zeros(len(log.time), bool), []
    for joint in (joint for joint, mode in zip(plant.joints, modes, strict=True) if mode != HELD and joint.limited):
        position, travel = log.columns[joint.name, "position"], joint.upper - joint.lower
        beyond = np.maximum(position - joint.upper, joint.lower - position)
        if beyond.max() > 0.1 * travel:
            notes.append(f"{log.name}: {joint.name} goes {beyond.max():.3g} {joint.unit} past the file's limits.")
        elif (on := beyond > -0.001 * travel - 3 * noise_level(position)).any():
            blocked |= on
            notes.append(
                f"{log.name}: {joint.name} is on its limit in {on.mean():.1%} of the rows, which are left out."
            )
    if contacts and plant.robot.mujoco is not None:
        on, pair = _touching(plant, log, modes)
        if on.mean() > 0.5:
            raise ValueError(
                f"in {on.mean():.0%} of the poses of {log.name} the file's shapes touch, such as {pair}. A fit has no "
                "contact forces: record a motion in free air. If the real robot touched nothing, give --no-contacts."
            )
        if on.any():
            blocked |= on
            notes.append(f"{log.name}: {pair} touch. The {on.mean():.1%} of the rows with a contact are left out.")
    parts = log.stretches()
    if len(parts) > 1:
        notes.append(f"{log.name} has {len(parts) - 1} gap(s), the first at {log.time[parts[0].stop - 1]:.6g} s.")
    free = []
    for part in parts:
        edges = part.start + np.flatnonzero(np.diff(~blocked[part], prepend=False, append=False))
        free += [slice(a, b) for a, b in edges.reshape(-1, 2).tolist()]
    if not free:
        raise ValueError(f"nothing of {log.name} is left to fit. {' '.join(notes)}")
    return free, notes


def _touching(plant: Plant, log: Log, modes: np.ndarray) -> tuple[np.ndarray, str]:
    """The rows near a pose in which a moving link touches something, and the first such pair.

    Two links of the robot that overlap in every pose are only drawn so, and so is a link in its own mount.
    """
    import mujoco

    model, order = plant.robot.mujoco, plant.robot.joint_names
    data, stride = mujoco.MjData(model), max(round(0.01 / log.spacing), len(log.time) // _POSES, 1)
    logged = [joint for joint in plant.joints if (joint.name, "position") in log.columns]
    places = model.jnt_qposadr[[order.index(joint.name) for joint in logged]]
    moves = np.zeros(model.nbody, bool)
    moves[model.jnt_bodyid[[order.index(j.name) for j, m in zip(plant.joints, modes, strict=True) if m != HELD]]] = True
    for body in range(1, model.nbody):
        moves[body] |= moves[model.body_parentid[body]]
    poses = np.column_stack([log.columns[joint.name, "position"][::stride] for joint in logged])
    found: dict[tuple[int, ...], set[int]] = {}
    for i, pose in enumerate(poses):
        data.qpos[places] = pose
        mujoco.mj_kinematics(model, data)
        mujoco.mj_collision(model, data)
        for pair in model.geom_bodyid[data.contact.geom[data.contact.dist < 0]].tolist():
            if moves[pair].any():
                found.setdefault(tuple(sorted(pair)), set()).add(i)
    on, first = np.zeros(len(poses), bool), ""
    for pair, where in found.items():
        if len(where) < len(poses) or len(set(model.body_rootid[list(pair)])) > 1:
            on[list(where)] = True
            first = first or _names(model, pair)
    return (on | np.append(on[1:], False)).repeat(stride)[: len(log.time)], first


def _names(model: Any, bodies: Sequence[int]) -> str:
    return " and ".join(model.body(body).name or f"body_{body}" for body in bodies)
