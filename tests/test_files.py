"""What an output may replace, and how it is written."""

import os
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from steel.files import FileKind

NOTE = FileKind("a note", rb"note:")


def python(code, **keywords):
    start = "from steel.files import *; note = FileKind('a note', b'note:')\n"
    return subprocess.run([sys.executable, "-B", "-c", start + code], check=False, **keywords)


@pytest.mark.parametrize("before", [None, "", "note: old"])
def test_a_new_file_an_empty_one_and_one_of_the_kind_are_written(tmp_path, before):
    path = tmp_path / "out"
    if before is not None:
        path.write_text(before)
    assert NOTE.write(path, "note: é").read_text("utf-8") == "note: é"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("name", ["thesis", "link", "folder", "loop", "gone/out", "thesis/out", "link to gone"])
def test_anything_else_is_refused_and_kept(tmp_path, name):
    (tmp_path / "thesis").write_text("my note: years of work")
    (tmp_path / "folder").mkdir()
    for link, target in {"link": "thesis", "loop": "loop", "link to gone": "gone/out"}.items():
        (tmp_path / link).symlink_to(target)
    with pytest.raises(ValueError, match=name):
        NOTE.write(tmp_path / name, "note:")
    assert (tmp_path / "thesis").read_text() == "my note: years of work" and len(list(tmp_path.iterdir())) == 5


def test_links_and_modes_are_kept(tmp_path):
    real, soft, hard = (tmp_path / name for name in ("real", "soft", "hard"))
    soft.symlink_to("real")
    NOTE.write(soft, "note: 1")
    (tmp_path / "plain").touch()
    assert real.stat().st_mode == (tmp_path / "plain").stat().st_mode
    real.chmod(0o640)
    NOTE.write(soft, "note: 2")
    assert soft.is_symlink() and real.read_text() == "note: 2" and stat.S_IMODE(real.stat().st_mode) == 0o640
    hard.hardlink_to(real)
    NOTE.write(hard, "note: 3")
    assert real.read_text() == "note: 3"


def test_a_pipe_is_written_to_and_stays_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    NOTE.check(pipe)  # with no reader yet
    with ThreadPoolExecutor() as pool:
        read = pool.submit(pipe.read_text)
        NOTE.write(pipe, "note:" * 100_000)
    assert read.result() == "note:" * 100_000 and pipe.is_fifo()


def test_the_standard_output_gets_the_file_alone(tmp_path):
    code = "with messages_apart_from('/dev/stdout'): print('working'); note.write('/dev/stdout', 'note:')"
    assert python(code, capture_output=True).stdout == b"note:"
    (log := tmp_path / "log").write_text("earlier ")
    with log.open("a") as appended:
        python(code, stdout=appended)
    assert log.read_text() == "earlier note:"


@pytest.mark.parametrize(("handler", "status"), [("SIG_IGN", 1), ("SIG_DFL", -signal.SIGXFSZ)], ids=["fails", "dies"])
def test_a_write_that_stops_halfway_leaves_the_old_file_and_nothing_else(tmp_path, handler, status):
    (path := tmp_path / "out").write_text("note: old")
    code = f"""import resource, signal
signal.signal(signal.SIGXFSZ, signal.{handler})
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
note.write({str(path)!r}, 'note:' * 1000)"""
    assert python(code, capture_output=True).returncode == status
    assert path.read_text() == "note: old"
    assert list(tmp_path.iterdir()) == [path] or (handler == "SIG_DFL" and not _has_unnamed_files(tmp_path))


def _has_unnamed_files(folder):
    try:
        os.close(os.open(folder, os.O_TMPFILE | os.O_WRONLY))
    except (AttributeError, OSError):
        return False
    return True
