"""The folder that a build goes into. Its manifest lists the files that Steel wrote, and no others are touched."""

import json
import os
from collections.abc import Iterable
from pathlib import Path

from steel.files import write_whole

MANIFEST = ".steel-files"


def check_site(out: Path, names: Iterable[str]) -> set[str]:
    """Refuse a folder that cannot take files of these names without loss. Return those that Steel wrote there."""
    nearest = next(folder for folder in (out, *out.parents) if os.path.lexists(folder))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise ValueError(f"cannot build into {out}: {nearest} is not a folder that can be written to")
    own = _manifest(out) if out.exists() and any(out.iterdir()) else set()
    for name in names:
        if obstacle := _obstacle(out, name, own):
            raise ValueError(f"the build would replace {obstacle}, which Steel did not write: move it, or change --out")
    return own


def _manifest(out: Path) -> set[str]:
    if not (out / MANIFEST).is_file():
        raise ValueError(f"{out} exists and is not an earlier build of Steel's: choose another folder with --out")
    try:
        names = json.loads((out / MANIFEST).read_bytes())
    except ValueError:
        names = None
    if not (isinstance(names, list) and all(isinstance(name, str) for name in names)):
        raise ValueError(f"{out / MANIFEST}, the list of Steel's files, is damaged: choose another folder with --out")
    return set(names)


def _obstacle(out: Path, name: str, own: set[str]) -> Path | None:
    """What of the user's stands where this file or its folders go. A build writes no links, so any is the user's."""
    for part in Path(name).parents[:-1]:
        if (out / part).is_symlink() or ((out / part).exists() and not (out / part).is_dir()):
            return out / part
    path = out / name
    replaceable = path.is_file() and not path.is_symlink() and (name in own or path.stat().st_size == 0)
    return path if os.path.lexists(path) and not replaceable else None


def install(built: Path, out: Path) -> None:
    """Copy a build over the last one, and remove only those other files that the last one wrote."""
    (built / ".nojekyll").touch()  # or GitHub Pages hides the folders that start with _
    names = {path.relative_to(built).as_posix() for path in built.rglob("*") if path.is_file()}
    before = check_site(out, sorted(names))
    out.mkdir(parents=True, exist_ok=True)
    write_whole(out / MANIFEST, json.dumps(sorted(before | names)))  # so that an interrupted copy can be resumed
    for name in names:
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        write_whole(out / name, (built / name).read_bytes())
    stale = before - names
    for path in list(out.rglob("*")):
        if path.relative_to(out).as_posix() in stale and path.is_file() and not path.is_symlink():
            path.unlink()
    write_whole(out / MANIFEST, json.dumps(sorted(names)))
