"""Writing files: whole or not at all, and never over a file that is not Steel's own."""

import contextlib
import os
import re
import shutil
import sys
import uuid
from dataclasses import dataclass
from pathlib import Path

_HEAD_BYTES = 2**16


@dataclass(frozen=True)
class FileKind:
    """A kind of file that Steel writes. `start` is a pattern for how any release of Steel begins one."""

    name: str
    start: bytes

    def check(self, path: str | os.PathLike[str]) -> Path:
        """Refuse a path that cannot be written, or that holds something else. Call this before the work begins."""
        target = Path(path)
        if is_stream(target):
            return target
        real = Path(os.path.realpath(target))
        if not real.parent.is_dir() or (os.path.lexists(real) and not real.is_file()):
            raise ValueError(f"cannot write {target}: it must be a file in a folder that exists")
        if not os.access(real if real.exists() else real.parent, os.W_OK):
            raise ValueError(f"cannot write {target}: permission denied")
        if has_content(real):
            with real.open("rb") as file:
                if not re.match(self.start, file.read(_HEAD_BYTES), re.DOTALL):
                    raise ValueError(f"{target} exists and is not {self.name}: choose another name, or delete it")
        return target

    def write(self, path: str | os.PathLike[str], content: str | bytes) -> Path:
        """Check again, because the path may have changed during the work, and write."""
        return write_whole(self.check(path), content)


def is_stdout(path: str | os.PathLike[str] | None) -> bool:
    """Whether `path` is /dev/stdout, or whatever else the standard output goes to."""
    try:
        return path is not None and os.path.samestat(os.stat(path), os.fstat(1))
    except OSError:
        return False


def is_stream(path: Path) -> bool:
    """Whether `path` is a pipe, a terminal or the like, which is written to and never read or replaced."""
    return path.is_fifo() or path.is_char_device() or is_stdout(path)


def has_content(path: Path) -> bool:
    return path.is_file() and not is_stream(path) and path.stat().st_size > 0


def messages_apart_from(path: str | os.PathLike[str] | None) -> contextlib.AbstractContextManager[object]:
    """Print to the standard error instead, if the file is going to the standard output."""
    return contextlib.redirect_stdout(sys.stderr) if is_stdout(path) else contextlib.nullcontext()


def write_whole(path: str | os.PathLike[str], content: str | bytes) -> Path:
    """Write `content` (text as UTF-8) to `path`, so that a failure leaves what was there before.

    A symbolic link is followed, and a file keeps its mode and owner. What a rename would break or cannot reach is
    written in place: a stream, a file with hard links, or one in a read-only folder.
    """
    target, real = Path(path), Path(os.path.realpath(path))
    data = content.encode() if isinstance(content, str) else content
    try:
        if is_stdout(target):
            with open(1, "wb", closefd=False) as stream:
                stream.write(data)
        elif is_stream(target) or (real.exists() and (real.stat().st_nlink > 1 or not os.access(real.parent, os.W_OK))):
            target.write_bytes(data)
        else:
            _replace(real, data)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(target)) from None  # and not the draft's name
    return target


def _replace(file: Path, data: bytes) -> None:
    draft = file.with_name(f".{uuid.uuid4().hex}.part")
    try:
        _write_draft(draft, data)
        if file.exists():
            with contextlib.suppress(AttributeError, OSError):  # Windows has no owners, and only root may give one
                os.chown(draft, file.stat().st_uid, file.stat().st_gid)
            shutil.copymode(file, draft)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def _write_draft(draft: Path, data: bytes) -> None:
    """Where the system can, the draft has no name until it is complete, so even a killed process leaves none."""
    try:
        with open(os.open(draft.parent, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb") as file:
            file.write(data)
            file.flush()
            os.link(f"/proc/self/fd/{file.fileno()}", draft, src_dir_fd=file.fileno(), follow_symlinks=True)
    except (AttributeError, OSError):
        draft.write_bytes(data)
