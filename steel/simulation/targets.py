"""What can be set in a simulation: where each target lies among the kernel's arguments, and which values it takes."""

import functools
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from newton import GeoType

from steel import control
from steel.simulation.channels import CHANNELS
from steel.simulation.compiled import CompiledModel
from steel.simulation.expression import Expr, elements, formula
from steel.solver import options
from steel.solver.arrays import members
from steel.solver.model.attributes import ATTRIBUTES
from steel.solver.model.checks import UNBREAKABLE, value_range
from steel.solver.model.properties import BREAKING_LOADS, PROPERTIES
from steel.solver.model.scene import (
    HAS_ANGULAR_FRICTION,
    ControlArrays,
    ExtraArrays,
    ModelArrays,
    PropertyArrays,
    Settings,
)
from steel.solver.validate import MAX_DT, MIN_DT, time_step

SETTINGS = list(members(Settings))
_LEAVES = {
    **{name: f"scene.model.{name}" for name in members(ModelArrays)},
    **{name: f"scene.properties.{name}" for name in members(PropertyArrays)},
    **{name: f"scene.extras.{name}" for name in members(ExtraArrays)},
    **{name: f"scene.control.{name}" for name in members(ControlArrays)},
    **dict.fromkeys(SETTINGS, "scene.settings"),
    "body_f": "scene.state.body_f",
    "body_qd": "scene.state.body_qd",
    "reset": "inputs.reset",
}
for _structural in ("shape_type", "shape_priority", "shape_material_friction_mode", "joint_target_mode"):
    del _LEAVES[_structural]
_ANGULAR_FRICTION = ("shape_material_mu_torsional", "shape_material_mu_rolling")
_SOLIDS = (GeoType.SPHERE, GeoType.CAPSULE, GeoType.ELLIPSOID, GeoType.CYLINDER, GeoType.BOX, GeoType.CONE)


class Range(NamedTuple):
    """Some entries of a target must lie from `low` to `high`, which `demand` says in words."""

    entries: Any
    low: Any
    high: Any
    demand: str


class Target:
    """An array of the model, an option or an input. Its entries are numbered as those of the flat array.

    `places` has the flat index of each entry in the `leaf` that holds it.
    """

    def __init__(self, compiled: CompiledModel, name: str) -> None:
        if name not in _LEAVES:
            fixed = name in options.FIELDS or name in options.NEWTON_DEFAULTS or hasattr(compiled.model, str(name))
            what = "it is fixed when the simulation is made" if fixed else "it is no array, option or input"
            hint = "" if fixed else options.suggestion(str(name), [*_LEAVES, "mass"])
            raise ValueError(f"Cannot set {name!r}: {what}{hint or '.'}")
        self._compiled, self.name, self.leaf = compiled, name, _LEAVES[name]
        self.original = compiled.arrays[self.leaf]
        if name in PROPERTIES and not self.original.size:
            raise ValueError(f"call SolverSteel.register_custom_attributes(builder) before setting {name}")
        if name in ATTRIBUTES and not compiled.arrays["scene.extras.body_gravcomp"].size:
            raise ValueError(f"Cannot set {name!r}: only a model from load_robot has it.")
        if name in _ANGULAR_FRICTION and not (compiled.tree.worlds["features"] & HAS_ANGULAR_FRICTION).any():
            raise ValueError(f"{name} has no effect: no shape has a torsional or rolling friction_mode")
        if name in SETTINGS:
            self.original = self.original[name]
        self.entries = np.arange(self.original.size).reshape(self.original.shape)
        self.places = self.entries.ravel()
        if name in SETTINGS:
            self.places = self.places * len(SETTINGS) + SETTINGS.index(name)

    def select(self, index: tuple[Any, ...], values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The entries at a NumPy index, and a value for each."""
        try:
            entries = self.entries[index]
            if values.shape != entries.shape:
                values = np.broadcast_to(values, entries.shape)
            return entries.ravel(), values.ravel()
        except (IndexError, ValueError) as error:
            target = (self.name, *index) if index else self.name
            raise ValueError(f"Cannot set {target!r} in an array of shape {self.entries.shape}: {error}") from None

    def encode(self, value: Any) -> Any:
        """A value as the kernel reads it, which for an option's choice is its position."""
        if self.name == "dt":
            return time_step(value)
        if self.name == "collide":
            return float(bool(value))
        if self.name == "articulation_constraint_max" and value is None:
            return float(self._compiled.room.rows)
        return options.encode(self.name, value) if self.name in SETTINGS else value

    @functools.cached_property
    def ranges(self) -> list[Range]:
        """Every value must lie in each range that covers its entry."""
        name, everywhere = self.name, self.entries >= 0
        if name == "dt":
            return [Range(everywhere, MIN_DT, MAX_DT, f"a positive number from {MIN_DT:g} to {MAX_DT:g} s")]
        if name in SETTINGS:
            return [Range(everywhere, *options.value_range(name))]
        ranges = [Range(everywhere, *value_range(name))]
        if name == "body_inertia":
            ranges.append(Range(everywhere & np.eye(3, dtype=bool), 0.0, np.inf, "not negative on its diagonal"))
        if name == "joint_enabled":
            ranges.append(
                Range(self._compiled.joints["permanent"], 0.75, np.inf, "true for a joint that closes no loop")
            )
        if name == "body_qd":
            jointed = ~np.isin(np.arange(len(everywhere)), self._compiled.tree.jointless)[:, None] & everywhere
            ranges.append(Range(jointed, np.inf, -np.inf, "that of a body on no joint (set joint_qd for any other)"))
        if name in BREAKING_LOADS:
            ranges.append(Range(self._compiled.joints["permanent"], np.inf, np.inf, UNBREAKABLE))
        return ranges + (self._scale_ranges() if name == "shape_scale" else [])

    def _scale_ranges(self) -> list[Range]:
        compiled = self._compiled
        types, pairs = compiled.arrays["scene.model.shape_type"][:, None], compiled.tree.pairs
        collides = np.isin(np.arange(len(types)), [pairs["shape0"], pairs["shape1"]])[:, None]
        solid, axis = np.isin(types, _SOLIDS), np.arange(3)
        structural = ((types == GeoType.CYLINDER) & (axis == 2)) | ((types == GeoType.PLANE) & (axis < 2))
        kept = collides & (structural | bool(compiled.uncovered))
        why = compiled.uncovered or "it decides how a plane or a cylinder collides"
        return [
            Range(solid & (axis >= 0), 0.0, np.inf, "not negative"),
            Range(kept, self.original, self.original, f"as the model was built, because {why}"),
        ]

    @functools.cached_property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The least and the greatest value of each entry."""
        lows = [np.where(r.entries, r.low, -np.inf).ravel() for r in self.ranges]
        highs = [np.where(r.entries, r.high, np.inf).ravel() for r in self.ranges]
        return np.max(lows, axis=0), np.min(highs, axis=0)

    def check(self, entries: np.ndarray, values: np.ndarray) -> None:
        """Refuse values, of which there may be a row for each copy of the model."""
        if self.name == "shape_scale":  # which is compared with the model's own
            values = values.astype(np.float32)
        low, high = self.bounds
        if (
            entries.size == values.size == 1
            and self.name in CHANNELS
            and low.item(entries.item()) <= values.item() <= high.item(entries.item())
        ):
            return  # as in a control loop, which NumPy's comparisons would slow
        good = (values >= low[entries]) & (values <= high[entries])
        if self.name in SETTINGS and self.name in options.SWITCHES:
            good &= values % 1 == 0
        if not good.all():
            bad = np.unravel_index(good.argmin(), good.shape)
            entry, value = entries[bad[-1]], float(np.broadcast_to(values, good.shape)[bad])
            raise ValueError(f"{self.name} must be {self.demand(entry, value)}, not {value:g}")

    def demand(self, entry: int, value: float = np.nan) -> str:
        """The first range of an entry that a value is outside of, in words."""
        for entries, low, high, demand in self.ranges:
            least, most = (np.broadcast_to(end, self.entries.shape).flat[entry] for end in (low, high))
            if np.ravel(entries)[entry] and not least <= value <= most:
                return demand
        return self.ranges[0].demand


class Targets(dict[str, Target]):
    """A model's targets by name, each worked out when it is first asked for."""

    def __init__(self, compiled: CompiledModel) -> None:
        self.compiled = compiled

    def __missing__(self, name: str) -> Target:
        return self.setdefault(name, Target(self.compiled, name))

    def assignments(self, sets: Mapping[Any, Any]) -> Iterator[tuple[Target, np.ndarray, Any]]:
        """Each target of `sets`, some of its entries, and either a number for each or the formula that they share."""
        for key, value in sets.items():
            name, *index = key if isinstance(key, tuple) and key else (key,)
            target = self["body_mass" if name == "mass" else name]
            value = control.python(value) if callable(value) else value
            plain = target.leaf != "scene.settings" and not isinstance(value, Expr)
            if plain and (isinstance(value, float) or np.asarray(value).dtype.kind in "biuf"):
                parts = [target.select(tuple(index), np.asarray(value, float))]
            else:
                parts = _formulas(target, *target.select(tuple(index), elements(value)))
            for entries, values in parts:
                if isinstance(values, Expr):
                    _check_dependence(target.name, values)
                yield target, entries, values
                if name == "mass":
                    yield from self._inertias(entries, values)

    def tables(self, key: Any, values: Any, start: float, dt: float, seconds: float) -> dict[tuple[str, int], Expr]:
        """For each entry of an input, the formula that reads its column of `values`, a row a step from `start` on."""
        name, *index = key if isinstance(key, tuple) and key else (key,)
        target, rows = self[name], np.array(values, float)
        entries = target.select(tuple(index), np.zeros(()))[0]
        shape, steps = np.shape(target.entries[tuple(index)]), round(seconds / dt)
        rows = rows if rows.ndim else np.full(shape, rows)
        if rows.shape not in (shape, (steps, *shape), (steps + 1, *shape)):
            raise ValueError(
                f"{name} must have the shape {shape}, or {(steps, *shape)} with a row a step, not {rows.shape}"
            )
        rows = rows.reshape(1 if rows.shape == shape else len(rows), len(entries))
        target.check(entries, rows)
        row = (Expr("output", formula(0), data=("t",)) - start) / dt
        _check_dependence(name, row)
        return {
            (name, int(entry)): Expr("table", row, data=(column,))
            for entry, column in zip(entries, rows.T, strict=True)
        }

    def _inertias(self, bodies: np.ndarray, mass: Any) -> Iterator[tuple[Target, np.ndarray, Any]]:
        """A body's density changes and its shape does not, so that inertia follows mass."""
        inertia, masses = self["body_inertia"], self["body_mass"].original[bodies]
        entries = inertia.entries[bodies].reshape(-1, 9)
        per_kg = inertia.original.ravel()[entries] / np.where(masses > 0, masses, np.inf)[:, None]
        if not isinstance(mass, Expr):
            yield inertia, entries[per_kg != 0], (mass[:, None] * per_kg)[per_kg != 0]
            return
        for share in np.unique(per_kg[per_kg != 0]):
            yield inertia, entries[per_kg == share], mass * float(share)


def _formulas(target: Target, entries: np.ndarray, cells: np.ndarray) -> list[tuple[np.ndarray, Any]]:
    """The entries that share a formula, and last those that have a number."""
    groups: dict[tuple[int, float | None], tuple[Expr, list[int]]] = {}
    numbers = {}
    is_original: dict[int, bool] = {}
    for entry, cell in zip(entries, cells, strict=True):
        if not isinstance(cell, Expr):
            numbers[entry] = float(formula(target.encode(cell)).data[0])
            continue
        coded = getattr(cell, "coded", None) if target.name in options.FIELDS else None  # a choice among an option's
        expr = coded(map(target.encode, cell.values)) if coded else formula(cell)  # type: ignore[attr-defined]
        if id(cell) not in is_original:  # a controller's is looked up when it is compiled
            is_original[id(cell)] = expr.uses("original") and not expr.is_feedback()
        own = float(target.original.flat[entry]) if is_original[id(cell)] else None
        expr = expr if own is None else expr.replace("original", formula(own))
        groups.setdefault((id(cell), own), (expr, []))[1].append(entry)
    parts: list[tuple[np.ndarray, Any]] = [(np.array(members), expr) for expr, members in groups.values()]
    return parts + [(np.array(list(numbers), int), np.array(list(numbers.values())))] * bool(numbers)


def _check_dependence(name: str, expr: Expr) -> None:
    if name not in CHANNELS and (expr.outputs() or expr.is_feedback()):
        how = "depend on the run" if expr.is_feedback() else "change with time"
        raise ValueError(f"{name} cannot {how}. These can: {', '.join(sorted(CHANNELS))}.")
