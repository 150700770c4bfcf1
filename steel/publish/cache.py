"""Files that are slow to make, kept between builds under a name that follows from their content."""

import os
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from steel.files import write_whole


def cached(name: str, make: Callable[[], bytes]) -> Path:
    """The cache's file of this name. `make` gives its content if it is missing, in one process at a time."""
    folder = Path(os.environ.get("STEEL_CACHE") or user_cache_path("steel"))
    path = folder / name
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / f"{name}.lock"):
            if not path.exists():
                write_whole(path, make())
    return path
