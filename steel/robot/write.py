"""Writing a robot's file again with new values, and with everything else as it was."""

import os
import re
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from steel.files import FileKind, is_stream
from steel.robot.changes import Change
from steel.robot.document import listed, parse_xml, read_bytes, read_xml
from steel.robot.mjcf.files import read_files
from steel.robot.paths import COPIED_FROM, Search, original_of, relative
from steel.robot.robot import Robot
from steel.robot.writing.copies import place_copies
from steel.robot.writing.elements import Elements
from steel.robot.writing.snippets import snippets
from steel.robot.writing.text import Text
from steel.robot.writing.urdf import edit_urdf, move_urdf

# The comment comes first, or after the XML declaration. In UTF-16 there are zeros between its letters.
ROBOT_FILE = FileKind(
    "a robot that Steel wrote",
    rb"[^<]*(?:<\0?\?[^>]*>[^<]*)?" + rb"\0?".join(re.escape(letter.encode()) for letter in COPIED_FROM),
)


class Written(str):
    """The diff, and after it the snippets for the `unheld` changes. `files` are those that were written."""

    diff: str
    snippets: dict[str, str]
    unheld: list[Change]
    files: list[Path]


def check_output(source: str | os.PathLike[str], out: str | os.PathLike[str]) -> Path:
    """Refuse an `out` that cannot take a copy of the robot in `source`. Call this before the work begins."""
    if os.path.exists(out) and os.path.exists(source) and os.path.samefile(source, out):
        raise ValueError(f"{out} is the robot's own file, which is never changed: choose another name")
    return ROBOT_FILE.check(out)


def write_robot(robot: Robot, changes: Iterable[Change], out: str | os.PathLike[str]) -> Written:
    """Write the robot's file to `out` with the `changes`, and return the diff as text.

    Comments, order, formatting, includes and default classes stay. Paths are rewritten if `out` is in another folder.
    An included file that has to change is copied beside `out`. xacro is written as the URDF that it expands to.
    What the file cannot hold follows the diff, as snippets for Newton, MuJoCo and Isaac Lab.
    """
    if robot.path is None:
        raise ValueError(f"{robot.name} did not come from a file")
    source, target = robot.path.absolute(), check_output(robot.path, out)
    changes = list({(change.kind, change.name, change.quantity): change for change in changes}.values())
    for change in changes:
        change.validate(robot)
    # What goes down a pipe is taken to end up beside the original.
    place = source.with_name(target.name) if is_stream(target) else target.absolute()
    texts, copies, unheld = (_edited_urdf if robot.format == "URDF" else _edited_mjcf)(robot, source, changes, place)
    if is_stream(target) and len(copies) > 1:
        raise ValueError(f"included files change too, so the robot cannot be written to {out}: name a file")
    results = {path: texts[path].result(relative(path, place.parent)) for path in copies}
    copies = {path: target if path == source else target.with_name(copy.name) for path, copy in copies.items()}
    for path in texts:
        for copy in copies.values():
            check_output(path, copy)
    for path in reversed(copies):  # the main file last, so that it never includes one that is not there
        ROBOT_FILE.write(copies[path], results[path])

    names = {path: os.path.relpath(path, source.parent) for path in copies}
    diff = "".join(texts[path].diff(results[path], names[path], str(copy)) for path, copy in copies.items())
    code = snippets(unheld)
    heading = f"\nThe file cannot hold {listed([str(change) for change in unheld])}.\n" if unheld else ""
    written = Written(diff + heading + "".join(f"\n{simulator}:\n{text}\n" for simulator, text in code.items()))
    written.diff, written.snippets, written.unheld, written.files = diff, code, unheld, list(copies.values())
    return written


Edited = tuple[dict[Path, Text], dict[Path, Path], list[Change]]  # each file, where the copies go, what is not held


def _edited_urdf(robot: Robot, source: Path, changes: Sequence[Change], out: Path) -> Edited:
    data = robot.expansion or read_bytes(source)
    root, text = parse_xml(data, source.name), Text(data)
    unheld = edit_urdf(robot, root, text, changes)
    move_urdf(root, text, Search(source.parent), out.parent)
    return {source: text}, {source: out}, unheld


def _edited_mjcf(robot: Robot, source: Path, changes: Sequence[Change], out: Path) -> Edited:
    """The edits are first made in a scratch folder, where MuJoCo has to find in them the values that were meant."""
    from steel.robot.mjcf.read import compiled  # which loads MuJoCo
    from steel.robot.writing.mjcf import Editor, compiled_value, index_of

    data = robot.expansion or read_bytes(source)

    def compile_file(path: Path) -> Any:
        root = parse_xml(data, path.name) if path == source else read_xml(path)
        return compiled(path, root, Search(path.parent, robot.package_dirs, original_of(path)))

    def edit(place: Path) -> Edited:
        files = read_files(source, parse_xml(data, source.name))
        elements = Elements(files)
        texts = {path: Text(data if path == source else read_bytes(path)) for path in files.roots}
        unheld = Editor(robot, before, elements, texts).apply(changes)
        return texts, place_copies(files, elements, texts, place), unheld

    before, losses, *_ = compile_file(source)  # `floating` may have changed the robot's own
    with tempfile.TemporaryDirectory() as scratch:
        texts, copies, unheld = edit(Path(scratch, out.name))
        for path, copy in copies.items():
            copy.write_bytes(texts[path].result(relative(path, copy.parent)))
        try:
            after, later_losses, *_ = compile_file(copies[source])
        except ValueError as error:
            raise ValueError(f"nothing was written, because the new values do not compile. {error}") from error
    if len(later_losses) > len(losses):
        raise ValueError(f"nothing was written, because a copy would not find all the meshes of {source.name}")
    for change in changes:
        held = change.kind != "option" and not any(change is other for other in unheld)
        if held and (index := index_of(robot, before, change)) is not None:
            found = compiled_value(after, change, index)
            if not np.allclose(found, change.value, rtol=1e-4, atol=1e-5 * np.abs(change.value).max()):
                raise ValueError(f"nothing was written, because another setting in the file overrules {change}")
    return edit(out)
