"""Which column holds what, and in which unit."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from steel.logs.log import TIME, Key, label

_QUANTITIES = {word: word for word in ("position", "velocity", "effort", "target")}
_QUANTITIES |= {"torque": "effort", "force": "effort"}
_TIMES = ("time", "t", "timestamp", "stamp")

ANGLES = {"rad": 1.0, "deg": math.pi / 180, "rev": 2 * math.pi}
LENGTHS = {"m": 1.0, "cm": 1e-2, "mm": 1e-3}
_PLACES = ANGLES | LENGTHS
_UNITS = {
    "time": {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9},
    "position": _PLACES,
    "target": _PLACES,
    "velocity": {f"{unit}/s": size for unit, size in _PLACES.items()} | {"rpm": math.pi / 30},
    "effort": {"Nm": 1.0, "mNm": 1e-3, "Nmm": 1e-3, "Ncm": 1e-2, "N": 1.0, "kN": 1e3},
}
_SPELLINGS = {r"°|degrees?": "deg", r"radians?": "rad", r"sec(ond)?s?": "s", "[µμ]": "u", r"[\s·⋅*]|(?<=n)[.-]": ""}


def key_of(name: str) -> Key | None:
    """What a name in Steel's own form, such as ``elbow.position``, stands for."""
    if name.strip().lower() in _TIMES:
        return TIME
    joint, quantity = re.fullmatch(r"(?:(.*)[./])?(.*)", name.strip(), re.DOTALL).groups("")  # type: ignore[union-attr]
    return (joint, _QUANTITIES[quantity.lower()]) if quantity.lower() in _QUANTITIES else None


def split_unit(heading: str) -> tuple[str, str]:
    """``position [deg]`` and ``time (ms)`` name their unit."""
    found = re.fullmatch(r"(.*?)\s*[(\[]([^()\[\]]*[^()\[\]\d][^()\[\]]*)[)\]]", heading.strip())
    return (found[1], found[2]) if found else (heading.strip(), "")


def unit_size(key: Key, unit: str) -> tuple[str, float]:
    """A unit's usual spelling and its size. A number is a factor, and a minus sign reverses the column."""
    try:
        if math.isfinite(factor := float(unit)) and (factor > 0 or (factor < 0 and key != TIME)):
            return unit, factor
    except ValueError:
        pass
    sign = -1 if unit.startswith("-") and key != TIME else 1
    word = unit[sign < 0 :].strip().lower()
    for pattern, usual in _SPELLINGS.items():
        word = re.sub(pattern, usual, word)
    for known, size in _UNITS[key[1]].items():
        if word == known.lower():
            return known, sign * size
    raise ValueError(
        f"{unit!r} is no unit of {label(key)}. Give --unit {label(key)}=UNIT with one of "
        f"{', '.join(_UNITS[key[1]])}, or with the number that converts it to SI units."
    )


@dataclass(frozen=True)
class Naming:
    """The user's `columns`, from Steel's names to the file's, and `units`. A * stands for any joint."""

    columns: Mapping[str, str] = field(default_factory=dict)
    units: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in (*self.columns, *self.units):
            if key_of(name) is None:
                raise ValueError(
                    f"{name!r} is not the name of a column of a log. The names are time, and JOINT.position, "
                    "JOINT.velocity, JOINT.effort and JOINT.target, as in --column elbow.position=q1."
                )

    def mapped(self, heading: str) -> tuple[str, Key] | None:
        """The entry of `columns` that names a heading, and what it makes of it."""
        for ours, theirs in self.columns.items():
            pattern = re.escape(theirs.strip()).replace(r"\*", "(.+)" if "*" in ours else r"\*")
            for text in (heading.strip(), split_unit(heading)[0]):
                if found := re.fullmatch(pattern, text, re.IGNORECASE):
                    return ours, key_of(ours.replace("*", found[1]) if found.groups() else ours)  # type: ignore[return-value]
        return None

    def key(self, heading: str) -> Key | None:
        found = self.mapped(heading)
        return found[1] if found else key_of(split_unit(heading)[0])

    def places(self, name: str, headings: Sequence[str]) -> dict[Key, int]:
        """Where each column that is understood stands."""
        mapped = {i: found for i, heading in enumerate(headings) if (found := self.mapped(heading))}
        has = f"Its columns are: {', '.join(filter(None, headings[:40]))}."
        for ours, theirs in self.columns.items():
            if all(ours != entry for entry, _ in mapped.values()):
                raise ValueError(f"{name} has no column {theirs!r} to read as {ours}. {has}")
        claims: dict[Key, list[tuple[int, int]]] = {}
        for i, heading in enumerate(headings):
            if key := self.key(heading):
                synonym = split_unit(heading)[0].lower() in _TIMES[1:]
                claims.setdefault(key, []).append((0 if i in mapped else 1 + synonym, i))
        for key, (first, *others) in ((key, sorted(found)) for key, found in claims.items()):
            if others and others[0][0] == first[0]:
                both = " and ".join(f"{i + 1} ({headings[i].strip()})" for _, i in (first, others[0]))
                raise ValueError(f"{name}: columns {both} are both {label(key)}. Remove or rename one.")
        if TIME not in claims:
            raise ValueError(f"{name} has no column called time. Name it with --column time=NAME. {has}")
        if not any(quantity == "position" for _, quantity in claims):
            raise ValueError(
                f"{name} has no column called JOINT.position. Name it with --column JOINT.position=NAME. {has}"
            )
        return {key: min(found)[1] for key, found in claims.items()}

    def sizes(self, name: str, written: Mapping[Key, str]) -> dict[Key, tuple[str, float]]:
        """The unit and its size, for each column that has one in an option or `written` in the file.

        A joint's target and velocity that have none follow its position.
        """
        units = {key: unit for key, unit in written.items() if unit}
        for pattern, unit in self.units.items():
            joint, quantity = key_of(pattern)  # type: ignore[misc]
            keys = [k for k in written if k[1] == quantity and fnmatchcase(k[0].lower(), joint.lower() or "*")]
            keys = keys or [k for k in written if k == ("", quantity)]
            if not keys:
                raise ValueError(f"{name} has no column {pattern} to give the unit {unit} to")
            units |= dict.fromkeys(keys, str(unit))
        try:
            sizes = {key: unit_size(key, unit) for key, unit in units.items()}
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
        for joint, quantity in written:
            if quantity in ("target", "velocity") and (joint, "position") in sizes:
                sizes.setdefault((joint, quantity), sizes[joint, "position"])
        return sizes
