"""Telling the user what a long step is doing."""

import contextlib
import sys
import threading
import time
from collections.abc import Iterator


def say(message: str) -> None:
    sys.stderr.write(f"steel: {message}\n")  # one write, so that the lines of two threads stay apart
    sys.stderr.flush()


@contextlib.contextmanager
def working(task: str) -> Iterator[None]:
    """Name a task, and name it again every 20 s until it ends."""
    done, start = threading.Event(), time.monotonic()

    def remind() -> None:
        while not done.wait(20):
            say(f"{task}: {time.monotonic() - start:.0f} s")

    say(task)
    threading.Thread(target=remind, daemon=True).start()
    try:
        yield
    finally:
        done.set()
