"""The one loader: scripts, chapters, `steel check` and the explorer all get their robot here."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from steel.robot.confined import run_confined
from steel.robot.document import parse_xml, read_xml, uses_xacro
from steel.robot.macros import expand
from steel.robot.meshes import Meshes
from steel.robot.paths import Search, original_of
from steel.robot.robot import Robot
from steel.robot.urdf.build import build_urdf
from steel.solver.validate import warn

PathLike = str | os.PathLike[str]


def load_robot(
    path: PathLike,
    *,
    floating: bool | None = None,
    package_dirs: Sequence[PathLike] = (),
    xacro_args: Mapping[str, Any] | Sequence[str] = (),
    drawn: bool = True,
) -> Robot:
    """Read an MJCF, URDF or xacro file. One `SteelWarning` names whatever is in ``robot.left_out``.

    Args:
        path: The file. Its root element says which format it has.
        floating: Whether the base is free or fixed. By default it is as the file has it, which for URDF is fixed.
        package_dirs: Where ``package://`` and ``$(find ...)`` look, before ROS's paths and the folders above the file.
        xacro_args: A mapping, or words of the form ``name:=value``.
        drawn: False skips the meshes that are only for drawing, which is quicker.

    Raises:
        ValueError: The file is not a robot, or is past a limit. The message has the line and the cause.
    """
    robot = read_robot(path, floating=floating, package_dirs=package_dirs, xacro_args=xacro_args, drawn=drawn)
    if robot.left_out:
        warn(f"Steel will not simulate this of {Path(path).name}: {'; '.join(robot.left_out)}")
    return robot


def read_robot(
    path: PathLike,
    *,
    floating: bool | None = None,
    package_dirs: Sequence[PathLike] = (),
    xacro_args: Mapping[str, Any] | Sequence[str] = (),
    drawn: bool = True,
    extend: Callable[[Any], Any] | None = None,
) -> Robot:
    """`load_robot` without the warning, for a caller that reports `left_out` itself.

    For MJCF, `extend` is given the ``mujoco.MjSpec`` in the compiler's process, and `robot.extended` is its result.
    """
    file, arguments = Path(path), _arguments(xacro_args)
    root, expansion = read_xml(file), None
    notes: list[str] = []
    folders = [package_dirs] if isinstance(package_dirs, str | os.PathLike) else package_dirs
    search = Search(file.parent, folders, original_of(file))
    if file.suffix.lower() == ".xacro" or uses_xacro(root):
        expansion, notes = run_confined(f"expanding {file.name}", expand, file.absolute(), arguments, search)
        root = parse_xml(expansion, f"the expansion of {file.name}")
    elif arguments:
        raise ValueError(f"{file.name} is not xacro, so it takes no argument such as {next(iter(arguments))}")
    if root.tag == "robot":
        robot = build_urdf(root, Meshes(search), floating=bool(floating), drawn=drawn)
    elif root.tag == "mujoco":
        from steel.robot.mjcf.read import read_mjcf  # which loads MuJoCo

        robot = read_mjcf(file, root, search, floating=floating, drawn=drawn, extend=extend)
    else:
        raise root.refuse(f"the root element is <{root.tag}>, but URDF has <robot> and MJCF has <mujoco>")
    robot.name, robot.path, robot.expansion = robot.name or file.stem, file, expansion
    robot.package_dirs = [Path(folder).absolute() for folder in folders]
    robot.notes += notes
    return robot


def _arguments(given: Mapping[str, Any] | Sequence[str]) -> dict[str, str]:
    if isinstance(given, Mapping):
        return {name: str(value).lower() if isinstance(value, bool) else str(value) for name, value in given.items()}
    words = [word.partition(":=") for word in ([given] if isinstance(given, str) else given)]
    for name, mark, value in words:
        if not (name and mark):
            raise ValueError(f"an argument for xacro has the form name:=value, not {name + mark + value!r}")
    return {name: value for name, _, value in words}
