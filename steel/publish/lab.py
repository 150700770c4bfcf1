"""A reader's own copy of the book's notebooks."""

import hashlib
import json
import os
from pathlib import Path

from steel.files import write_whole

from .lab_links import lab_files

MANIFEST = ".steel-copy.json"


def copy_book(book: Path, folder: Path) -> list[str]:
    """Bring `folder` up to date with the files under `book`, and return those that stay as the reader edited them.

    A file is replaced only if it is empty or still, byte for byte, what an earlier call wrote.
    """
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file: the notebooks need a folder")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        written = dict(json.loads((folder / MANIFEST).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        written = {}  # with no record, every file that differs counts as edited
    edited = []
    for name, content in lab_files(book).items():
        target = folder / name
        present = _digest(target.read_bytes()) if target.is_file() else None
        if _is_blocked(target) or present not in (None, _digest(b""), written.get(name), _digest(content)):
            edited.append(name)
            continue
        written[name] = _digest(content)
        if present != written[name]:
            target.parent.mkdir(parents=True, exist_ok=True)
            write_whole(target, content)
    write_whole(folder / MANIFEST, json.dumps(written, indent=1))
    return edited


def _is_blocked(target: Path) -> bool:
    """Whether something other than a file is in its place, or something other than a folder on the way to it."""
    nearest = next(path for path in (target, *target.parents) if os.path.lexists(path))
    return not (nearest.is_file() if nearest == target else nearest.is_dir())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
