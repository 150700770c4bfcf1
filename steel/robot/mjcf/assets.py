"""The meshes and images of a parsed MJCF file: found here, or replaced so that the rest still compiles."""

import itertools
import math
import os
import posixpath
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import mujoco

from steel.robot.document import UnreadableRobot
from steel.robot.paths import Losses, MissingMesh, Search, is_remote

_STAND_IN = [x for corner in itertools.product((-0.002, 0.002), repeat=3) for x in corner]  # a cube of 4 mm


def settle_assets(spec: Any, search: Search, folders: Sequence[Path], *, drawn: bool, floating: bool) -> Losses:
    """`folders` are those of attached models. Unless the robot is `drawn`, only meshes with an effect are opened."""
    _blank_images(spec)
    for field in spec.hfields:
        if is_remote(_reference(field)):
            raise UnreadableRobot(f"the height field {field.file} is on the network, which Steel never uses")
    losses, paired = Losses(), {name for pair in spec.pairs for name in (pair.geomname1, pair.geomname2)}
    users: dict[str, list[Any]] = {}
    for geom in spec.geoms:
        users.setdefault(geom.meshname, []).append(geom)
    for mesh in (mesh for mesh in spec.meshes if mesh.file):
        geoms = users.get(mesh.name, [])
        colliding = [geom for geom in geoms if geom.contype or geom.conaffinity or (geom.name and geom.name in paired)]
        bodies = [geom.parent for geom in geoms if _weighs(geom) and _moves(geom.parent, floating)]
        weighs = [body.name or f"the body at {body.info}" for body in bodies]
        reference = _reference(mesh, stripped=spec.strippath)
        try:
            beside = (folder / reference for folder in folders if not is_remote(reference))
            path = search.mesh(str(next(filter(os.path.isfile, beside), reference)))
        except MissingMesh as why:
            losses.add(reference, str(why), collides=bool(colliding), weighs=weighs)
            for geom in colliding:
                geom.contype = geom.conaffinity = 0
        else:
            if drawn or colliding or weighs:
                mesh.file = str(path)
                continue
        mesh.file = mesh.content_type = ""
        mesh.uservert, mesh.scale = _STAND_IN, [1, 1, 1]
    spec.strippath = False
    return losses


def _reference(asset: Any, *, stripped: bool = False) -> str:
    file = asset.file.replace("\\", "/")
    file = posixpath.basename(file) if stripped else file
    file = file if ":" in file else posixpath.join(asset.compiler.meshdir.replace("\\", "/"), file)
    return file if ":" in file else posixpath.normpath(file)  # for MuJoCo, a/../b needs no folder a


def _weighs(geom: Any) -> bool:
    body, compiler = geom.parent, geom.parent.compiler
    rule, (first, last) = compiler.inertiafromgeom, compiler.inertiagrouprange
    from_geoms = rule == mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_TRUE or (
        rule == mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_AUTO and not body.explicitinertial
    )
    return from_geoms and first <= geom.group <= last and (geom.density if math.isnan(geom.mass) else geom.mass) != 0


def _moves(body: Any, floating: bool) -> bool:
    while body.name != "world":
        if body.joints or floating:
            return True
        body = body.parent
    return False


def _blank_images(spec: Any) -> None:
    """Nothing here draws textures or skins, and they are most of what a scene takes to compile."""
    for texture in spec.textures:
        texture.file, texture.content_type, texture.cubefiles = "", "", [""] * 6
        texture.builtin, texture.nchannel = mujoco.mjtBuiltin.mjBUILTIN_FLAT, 3
        texture.width = texture.height = 1
    for material in spec.materials:
        material.textures = [""] * len(material.textures)
    for skin in spec.skins:
        spec.delete(skin)
