"""What the 3D view draws, as data: the shapes of each variant, for each of an experiment's structures."""

import functools
from typing import Any

import newton
import numpy as np
from newton import BodyFlags, JointType

from steel.experiment.chart import PALETTE
from steel.experiment.experiment import Experiment
from steel.experiment.plan import Plan
from steel.simulation.expression import Expr, formula
from steel.simulation.shapes import visible_shapes
from steel.solver.arrays import host
from steel.view.bodies import grabbable
from steel.view.cables import cables

MAX_WORLDS = 64  # drawn; all are simulated and plotted
_FOLLOWED = {"shape_scale": ("s", 3), "shape_transform": ("x", 7)}


class Scenery:
    """Scenes, with the meshes that they share stored once."""

    def __init__(self) -> None:
        self.scenes: list[dict[str, Any]] = []
        self._meshes: dict[tuple[bytes, bytes], int] = {}

    def add(self, shapes: list[dict[str, Any]], sheet: dict[str, Any] | None = None, **about: Any) -> int:
        """Add a scene of shapes as `visible_shapes` gives them, and return its number.

        A `sheet` is a mesh whose vertices follow a run's `particle_q`.
        """
        about |= {"sheet": self._packed(sheet)} if sheet else {}
        scene = {"shapes": [self._packed(shape) for shape in shapes], "up": 2, "worlds": 1, "writes": [], **about}
        if scene not in self.scenes:
            self.scenes.append(scene)
        return self.scenes.index(scene)

    def _packed(self, shape: dict[str, Any]) -> dict[str, Any]:
        packed = {key: value for key, value in shape.items() if key not in ("v", "i")}
        if "v" in shape:
            mesh = np.asarray(shape["v"], "<f4").tobytes(), np.asarray(shape["i"], "<u4").tobytes()
            packed["mesh"] = self._meshes.setdefault(mesh, len(self._meshes))
        return packed

    def data(self, structures: list[dict[str, Any]]) -> dict[str, Any]:
        """`structures` has, for each set of structural `values`, the number of each variant's scene."""
        meshes = [{"vertices": vertices, "indices": indices} for vertices, indices in self._meshes]
        return {"scenes": self.scenes, "meshes": meshes, "structures": structures}


def scenery(experiment: Experiment) -> dict[str, Any]:
    made = Scenery()
    several = len(experiment.variants) > 1
    structures = [
        {"values": values, "scenes": [_add(made, plan, several) for plan in experiment.plans(values)]}
        for values in experiment.structures()
    ]
    return made.data(structures)


def _add(made: Scenery, plan: Plan, several: bool) -> int:
    model = plan.model
    world, colours, opacity = host(model, "shape_world", int), host(model, "shape_color"), host(model, "shape_opacity")
    shapes = {index: shape for index, shape in visible_shapes(model).items() if world[index] < MAX_WORLDS}
    chosen = {index: _css(colours[index]) for index in shapes if _css(colours[index]) not in _automatic_colours()}
    kinematic = host(model, "body_flags", int) & int(BodyFlags.KINEMATIC)
    moving = {index for index, shape in shapes.items() if shape["b"] >= 0 and not kinematic[shape["b"]]}
    by_world = not several and 1 < model.world_count <= len(PALETTE)
    if (several or by_world) and moving <= set(chosen):  # something has to show which is which
        chosen = {index: colour for index, colour in chosen.items() if index not in moving}
    for index, shape in shapes.items():
        colour = chosen.get(index, PALETTE[world[index]] if by_world and index in moving else None)
        shape |= {"world": int(world[index]), "colour": colour, "opacity": float(opacity[index])}
        shape["passive"] = index not in moving

    place, writes = {index: i for i, index in enumerate(shapes)}, []
    for target, flat, value in plan.writes:
        if target.name in _FOLLOWED:
            key, width = _FOLLOWED[target.name]
            shared = [(flat, value)] if isinstance(value, Expr) else [(flat[value == x], x) for x in np.unique(value)]
            for group, expr in shared:
                entries = [[place[i // width], i % width] for i in group.tolist() if i // width in place]
                writes.append({"key": key, "entries": entries, "value": formula(expr).json()})
    about = {"up": int(model.up_axis), "worlds": int(model.world_count), "drawn": min(model.world_count, MAX_WORLDS)}
    parts = {"writes": writes, "pins": _pins(model), "grabbable": grabbable(plan, MAX_WORLDS)}
    return made.add(list(shapes.values()), None, **about, **parts, cables=cables(plan, MAX_WORLDS))


def _pins(model: newton.Model) -> list[dict[str, Any]]:
    """The hinges that hold a tree to the world, which would otherwise seem to hang from nothing."""
    parent, kind, child, dof, world = (
        host(model, f"joint_{name}", int) for name in ("parent", "type", "child", "qd_start", "world")
    )
    frame, axis = host(model, "joint_X_c"), host(model, "joint_axis")
    return [
        {"b": int(child[j]), "world": int(world[j]), "x": frame[j].tolist(), "axis": axis[dof[j]].tolist()}
        for j in np.flatnonzero((parent < 0) & (kind == JointType.REVOLUTE) & (world < MAX_WORLDS))
    ]


def _css(rgb: Any) -> str:
    return "#" + "".join(f"{round(255 * float(part)):02x}" for part in np.clip(rgb, 0, 1))


@functools.cache
def _automatic_colours() -> frozenset[str]:
    """The colours that Newton assigns to shapes that were given none."""
    builder = newton.ModelBuilder()
    builder.add_ground_plane()
    for _ in range(16):
        builder.add_shape_sphere(-1)
    return frozenset(map(_css, builder.shape_color))
