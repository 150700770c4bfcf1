"""A URDF's links: their masses, and their shapes."""

import math
from typing import Any

import numpy as np
import warp as wp

from steel.robot.document import Node, children, numbers
from steel.robot.meshes import Meshes
from steel.robot.paths import Losses, MissingMesh
from steel.robot.robot import Robot
from steel.robot.urdf.values import origin, value, values

_DENSITY = 1000.0  # kg/m³, of a link that states no mass: as in Newton and MuJoCo
_SIZES = {"box": ("size",), "sphere": ("radius",), "cylinder": ("radius", "length"), "capsule": ("radius", "length")}


class Links:
    def __init__(self, robot: Robot, root: Node, meshes: Meshes, *, drawn: bool) -> None:
        self._robot, self._meshes, self._drawn = robot, meshes, drawn
        self._colours = {node.get("name"): node for node in reversed(children(root, ".//material[color]"))}
        self.losses = Losses()

    def add(self, name: str, link: Node) -> None:
        builder = self._robot.builder
        body = builder.add_link(label=name)
        weighed = link.find("inertial/mass") is None or link.find("inertial/inertia") is None
        if weighed and link.find("collision") is not None:
            self._robot.weighed_by_shape.append(name)
        visible = [self._add_shape(body, shape, collides=False, visible=True) for shape in children(link, "visual")]
        for shape in children(link, "collision"):
            self._add_shape(body, shape, collides=True, visible=not any(visible), weighs=weighed)
        for inertial in children(link, "inertial")[:1]:
            self._set_inertia(body, inertial)

    def _set_inertia(self, body: int, inertial: Node) -> None:
        builder, frame = self._robot.builder, origin(inertial)
        mass = value(inertial, "mass", "value", builder.body_mass[body])
        if inertial.find("inertia") is None:  # that of the shapes, at the density that gives this mass
            tensor = np.reshape(builder.body_inertia[body], (3, 3)) * mass / (builder.body_mass[body] or math.inf)
        else:
            stated = [[value(inertial, "inertia", f"i{min(a, b)}{max(a, b)}") for b in "xyz"] for a in "xyz"]
            turn = np.reshape(wp.quat_to_matrix(frame.q), (3, 3)).astype(float)
            tensor = turn @ stated @ turn.T
            tensor = (tensor + tensor.T) / 2
        if inertial.find("inertia") is not None or inertial.find("origin") is not None:
            builder.body_com[body] = frame.p
        builder.body_mass[body], builder.body_inv_mass[body] = mass, 1 / mass if mass > 0 else 0.0
        builder.body_inertia[body], builder.body_inv_inertia[body] = wp.mat33(tensor), wp.mat33(np.linalg.pinv(tensor))

    def _add_shape(self, body: int, shape: Node, *, collides: bool, visible: bool, weighs: bool = False) -> bool:
        """Whether the shape could be added."""
        builder, link = self._robot.builder, self._robot.builder.body_label[body]
        solid = next((node for node in children(shape, "geometry/*") if node.tag in (*_SIZES, "mesh")), None)
        if solid is None:
            if collides:
                self._robot.left_out_of_contacts.append(f"a <collision> of {link} with no known shape ({shape.where})")
            return False
        cfg = builder.ShapeConfig(
            density=_DENSITY * weighs, is_visible=visible, has_shape_collision=collides, has_particle_collision=collides
        )
        common: dict[str, Any] = {"xform": origin(shape), "cfg": cfg, "color": self._colour(shape)}
        common["label"] = shape.get("name") or f"{link}/{shape.tag}"
        if solid.tag == "mesh":
            return self._add_mesh(body, solid, common, collides=collides, weighs=weighs)
        size = _size(solid, strict=collides)
        if not size or min(size[:1] if solid.tag == "capsule" else size) <= 0:  # exporters mark frames with these
            return False
        if solid.tag == "box":
            builder.add_shape_box(body, hx=size[0] / 2, hy=size[1] / 2, hz=size[2] / 2, **common)
        elif solid.tag == "sphere":
            builder.add_shape_sphere(body, radius=size[0], **common)
        else:
            getattr(builder, f"add_shape_{solid.tag}")(body, radius=size[0], half_height=size[1] / 2, **common)
        return True

    def _add_mesh(self, body: int, mesh: Node, common: dict[str, Any], *, collides: bool, weighs: bool) -> bool:
        builder, reference, scale = self._robot.builder, mesh.get("filename", ""), values(mesh, ".", "scale", 1, 1, 1)
        try:
            if collides:
                builder.add_shape_convex_hull(body, mesh=self._meshes.hull(reference, scale, weighs=weighs), **common)
            elif self._drawn:
                builder.add_shape_mesh(body, mesh=self._meshes.drawing(reference, scale), **common)
            else:
                self._meshes.search.mesh(reference)
        except MissingMesh as why:
            self.losses.add(reference, str(why), collides=collides, weighs=[builder.body_label[body]] * weighs)
            return False
        return True

    def _colour(self, shape: Node) -> tuple[float, ...] | None:
        for material in children(shape, "material")[:1]:
            own = material if material.find("color") is not None else self._colours.get(material.get("name"), material)
            try:
                rgba = values(own, "color", "rgba")
            except ValueError:  # a colour stops nothing
                return None
            return tuple(np.clip(rgba[:3], 0, 1).tolist()) if len(rgba) >= 3 else None
        return None


def _size(solid: Node, *, strict: bool) -> list[float]:
    if solid.tag == "capsule" and "height" in solid.attrib:  # Newton's word
        solid.attrib.setdefault("length", solid.attrib["height"])
    if missing := [key for key in _SIZES[solid.tag] if key not in solid.attrib]:
        if strict:
            raise solid.refuse(f"<{solid.tag}> has no {missing[0]}")
        return []
    size = [number for key in _SIZES[solid.tag] for number in numbers(solid, key)]
    if strict and min(size) < 0:
        raise solid.refuse(f"<{solid.tag}> has a negative size")
    return size
