"""Processes that need the same Warp kernel at the same time, as a book's notebooks do, compile it only once."""

import functools
import hashlib
from pathlib import Path
from typing import Any

import warp as wp
from filelock import FileLock


@functools.cache
def share_compiles() -> None:
    """From now on, wait for another process that is compiling a module, and then find it in Warp's cache."""
    compile_module = wp.Module._compile  # Warp has no public hook here, and `load` runs for every launch

    def in_turn(module: wp.Module, *arguments: Any, **keywords: Any) -> Any:
        name = hashlib.sha256(module.name.encode()).hexdigest()[:16]
        with FileLock(Path(wp.config.kernel_cache_dir, "locks", name)):
            return compile_module(module, *arguments, **keywords)

    wp.Module._compile = in_turn
