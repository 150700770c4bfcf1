"""MuJoCo's compiler. Call it through `run_confined`: a few lines of MJCF can ask for any time and memory."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import mujoco

from steel.robot.mjcf.assets import settle_assets
from steel.robot.mjcf.base import hold, set_free
from steel.robot.paths import Losses, Search

_ERRORS = (ValueError, mujoco.FatalError, mujoco.UnexpectedError)


class Compiled(NamedTuple):
    model: Any
    losses: Losses
    notes: list[str]
    extended: Any = None


def compile_mjcf(
    texts: dict[str, bytes],
    search: Search,
    folders: Sequence[Path],
    floating: bool | None,
    drawn: bool,
    extend: Callable[[Any], Any] | None = None,
) -> Compiled | str:
    """The model, or MuJoCo's reason for refusing it. `texts` stand in for files, and the first is the main one."""
    warnings: list[str] = []
    mujoco.set_mju_user_warning(warnings.append)
    try:
        spec = mujoco.MjSpec.from_file(next(iter(texts)), include=texts)
        losses = settle_assets(spec, search, folders, drawn=drawn, floating=bool(floating))
        model, notes = spec.compile(), []
        if floating is not None:
            model = set_free(spec, model) if floating else hold(spec, model)
        if floating and not (model.jnt_type == mujoco.mjtJoint.mjJNT_FREE).any():
            notes.append("The robot cannot float: its first joints hang on the world, with no base to set free.")
        extended = extend(spec) if extend else None
    except _ERRORS as error:
        if drawn and not isinstance(undrawn := compile_mjcf(texts, search, folders, floating, False, extend), str):
            undrawn.notes.append(f"Meshes are not drawn, because one could not be read: {' '.join(str(error).split())}")
            return undrawn
        return str(error)
    return Compiled(model, losses, notes + [f"MuJoCo warns: {text}" for text in dict.fromkeys(warnings)], extended)
