"""What can be fitted: names, units, bounds, and the size against which a value counts as small."""

import difflib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np

from steel.fit.plant import EFFORT, HELD, TARGET, Plant
from steel.fit.windows import MAX_DELAY, Windows

Key = tuple[str, str]  # a joint or a link, and a kind

_UNITS = {  # of a hinge and of a slider
    "armature": ("kg·m²", "kg"),
    "damping": ("N·m·s/rad", "N·s/m"),
    "friction": ("N·m", "N"),
    "stiffness": ("N·m/rad", "N/m"),
    "bias": ("N·m", "N"),
    "delay": ("s", "s"),
    "gain": ("", ""),
    "kp": ("N·m/rad", "N/m"),
    "kd": ("N·m·s/rad", "N·s/m"),
    "mass": ("kg", "kg"),
    **dict.fromkeys(("com_x", "com_y", "com_z"), ("m", "m")),
}
KINDS = (*list(_UNITS)[:-3], "com")
_NEEDS = {"delay": "an effort or a target", "gain": "an effort or a target", "kp": "a target", "kd": "a target"}


def name_of(key: Key) -> str:
    return ".".join(key)


def parse(names: str | Iterable[str]) -> list[Key]:
    """Names such as ``damping``, ``elbow.damping`` and ``wrist_*.damping``, as patterns and kinds."""
    words = [word.strip() for name in ([names] if isinstance(names, str) else names) for word in name.split(",")]
    patterns = []
    for word in filter(None, words):
        owner, _, kind = word.rpartition(".")
        if kind not in _UNITS and kind != "com":
            near = difflib.get_close_matches(kind, KINDS, n=1)
            hint = f" Did you mean {near[0]}?" if near else ""
            raise ValueError(
                f"{word!r} is not a parameter.{hint} There are: {', '.join(KINDS)}, each for all joints or links, or "
                "by name as in elbow.damping."
            )
        patterns += [(owner or "*", own) for own in _UNITS if kind in (own, own.partition("_")[0])]
    if not patterns:
        raise ValueError(f"name one or more parameters to fit: {', '.join(KINDS)}")
    return patterns


def covers(pattern: str, name: str) -> bool:
    return pattern == name or fnmatchcase(name, pattern)


def owners(plant: Plant, kind: str) -> list[str]:
    """The joints or links of which the logs can show a kind of parameter."""
    if kind == "mass" or kind.startswith("com"):
        return plant.links()
    modes = {"a target": [TARGET], "an effort or a target": [EFFORT, TARGET]}.get(_NEEDS.get(kind, ""))
    return [
        j.name for j, own in zip(plant.joints, plant.modes.T, strict=True) if not modes or np.isin(own, modes).any()
    ]


def select(plant: Plant, patterns: Sequence[Key]) -> list[Key]:
    """In the order of the joints, and then of the links."""
    keys = set()
    for pattern, kind in patterns:
        known = owners(plant, kind)
        if not (found := [name for name in known if covers(pattern, name)]):
            word = kind if pattern == "*" else name_of((pattern, kind))
            what = f"joints with {_NEEDS.get(kind, 'a position')} in the log"
            what = "moving links that have mass" if kind == "mass" or kind.startswith("com") else what
            raise ValueError(f"there is no {word}: {kind} belongs to {what}, which are: {', '.join(known) or 'none'}")
        keys |= {(name, kind) for name in found}
    return [key for key in plant.original() if key in keys]


def default_patterns(plant: Plant, weight: np.ndarray, given: Sequence[Key]) -> list[Key]:
    """Armature, damping and friction; a servo's delay; and a lone link's mass if its `weight` loads a known effort."""
    moving = [j.name for j, own in zip(plant.joints, plant.modes.T, strict=True) if (own != HELD).any()]
    keys = [(name, kind) for name in moving for kind in ("armature", "damping", "friction")]
    keys += [(name, "delay") for name in owners(plant, "kp")]
    if len(plant.joints) == len(plant.links()) == 1 and EFFORT in plant.modes and weight[0] > 1e-6:
        keys.append((plant.links()[0], "mass"))
    return [key for key in keys if key not in given]


def unit_of(plant: Plant, key: Key) -> str:
    return _UNITS[key[1]][any(j.name == key[0] and not j.turns for j in plant.joints)]


@dataclass(frozen=True)
class Ranges:
    """For each parameter its bounds, and the `scale` at which its effect is as large as that of the inertia."""

    low: np.ndarray
    high: np.ndarray
    scale: np.ndarray


def ranges(windows: Windows, keys: Sequence[Key], inertia: np.ndarray) -> Ranges:
    plant, original = windows.plant, windows.plant.original()
    speed = np.sqrt(np.mean(windows.state[:, len(inertia) :] ** 2, axis=0))
    acceleration = np.maximum(np.sqrt(np.mean(windows.acceleration**2, axis=0)), 0.1)
    rate = np.clip(acceleration / np.maximum(speed, 1e-9), 1.0, 30.0)
    powers = {"armature": 0, "damping": 1, "kd": 1, "stiffness": 2, "kp": 2}
    place, rows = {joint.name: j for j, joint in enumerate(plant.joints)}, []
    for owner, kind in keys:
        value = original.get((owner, kind), 0.0)
        if kind in (*powers, "friction", "bias"):
            j = place[owner]
            scale = inertia[j] * (rate[j] ** powers[kind] if kind in powers else acceleration[j])
            most = 1e4 * max(scale, value)
            rows.append((-most if kind == "bias" else 0.0, most, scale))
        elif kind.startswith("com"):
            body = plant.robot.builder.body_label.index(owner)
            radius = np.sqrt(np.trace(plant.arrays["inertia"][body]) / plant.arrays["mass"][body])
            size = max(np.linalg.norm(plant.arrays["com"][body]) + radius, 0.01)
            rows.append((value - 2 * size, value + 2 * size, size))
        else:
            fixed = {"delay": (0.0, MAX_DELAY, 0.05), "gain": (1e-3, 1e3, 1.0)}
            rows.append(fixed.get(kind, (value / 100, value * 100, value)))
    return Ranges(*np.array(rows, float).reshape(-1, 3).T)
