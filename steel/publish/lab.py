"""A reader's own copy of the book's notebooks."""

import hashlib
import json
from pathlib import Path

from steel.files import write_whole

MANIFEST = ".steel-copy.json"


def copy_book(book: Path, folder: Path) -> list[str]:
    """Bring `folder` up to date with the files under `book`, and return those that stay as the reader edited them.

    A file is replaced only if it is still, byte for byte, what an earlier call wrote.
    """
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file: the notebooks need a folder")
    try:
        written = dict(json.loads((folder / MANIFEST).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        written = {}  # with no record, every file that differs counts as edited
    edited = []
    for source in sorted(book.rglob("*")):
        relative = source.relative_to(book)
        if source.is_dir() or any(part.startswith((".", "__")) for part in relative.parts):
            continue
        name, target, content = relative.as_posix(), folder / relative, source.read_bytes()
        present = _digest(target.read_bytes()) if target.exists() else None
        if present not in (None, written.get(name), _digest(content)):
            edited.append(name)
            continue
        written[name] = _digest(content)
        if present != written[name]:
            target.parent.mkdir(parents=True, exist_ok=True)
            write_whole(target, content)
    write_whole(folder / MANIFEST, json.dumps(written, indent=1))
    return edited


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
