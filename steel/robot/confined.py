"""Work that a file can make as large as it likes, done in a process of its own under limits of time and memory."""

import contextlib
import os
import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from steel.robot.document import UnreadableRobot

MAX_SECONDS = 20.0  # of processor time, so that a busy machine refuses no more than an idle one
MAX_MEMORY = 2 * 10**9
_MAX_WAIT = 300.0  # s by the clock, for a process that is blocked

T = TypeVar("T")


def run_confined(doing: str, function: Callable[..., T], *arguments: Any) -> T:
    """`function(*arguments)`, with a scratch folder as its working directory. `doing` starts a message."""
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as output:
        Path(scratch, "call").write_bytes(pickle.dumps((function, arguments)))
        search = os.pathsep.join(map(os.path.abspath, [str(Path(__file__).parents[2]), *sys.path]))
        with subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            cwd=scratch,
            env=os.environ | {"PYTHONPATH": search, "OPENBLAS_NUM_THREADS": "1", "MUJOCO_GL": "disable"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=output,
        ) as process:
            try:
                _watch(process, doing)
            finally:
                process.kill()
        if process.returncode:
            output.seek(max(output.seek(0, os.SEEK_END) - 300, 0))
            said = output.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise UnreadableRobot(f"{doing} crashed with status {process.returncode}. {said}".strip())
        result = pickle.loads(Path(scratch, "result").read_bytes())
    if isinstance(result, UnreadableRobot):
        raise result
    if isinstance(result, MemoryError):
        raise _too_large(doing)
    return result


def _too_large(doing: str) -> UnreadableRobot:
    return UnreadableRobot(f"{doing} goes past the limit of {MAX_MEMORY / 1e9:g} GB of memory")


def _watch(process: subprocess.Popen[bytes], doing: str) -> None:
    import psutil

    deadline = time.monotonic() + _MAX_WAIT
    while process.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            child = psutil.Process(process.pid)
            family = [child, *child.children()] if os.name == "nt" else [child]  # there a venv's python is a launcher
            if sum(member.memory_info().rss for member in family) > MAX_MEMORY:
                raise _too_large(doing)
            if sum(sum(member.cpu_times()[:2]) for member in family) > MAX_SECONDS or time.monotonic() > deadline:
                raise UnreadableRobot(f"{doing} goes past the limit of {MAX_SECONDS:g} s")
        time.sleep(0.01)


def _serve() -> None:
    function, arguments = pickle.loads(Path("call").read_bytes())
    with open("result", "wb") as file:  # before the function gives up the right to write
        try:
            result = function(*arguments)
        except (UnreadableRobot, MemoryError) as refusal:
            result = refusal
        pickle.dump(result, file)


if __name__ == "__main__":
    _serve()
