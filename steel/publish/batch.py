"""The slow part of a build, spread over the cores: compiling the solver and executing the notebooks."""

import itertools
import sys
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import warp as wp

from steel.simulation.launch import cores, kernel_for
from steel.solver.compile import load_kernel, quiet

from . import notebooks
from .fork_server import ForkServer
from .progress import say, working
from .wasm import solver_script

MAX_KERNELS = 4


def execute_all(paths: Mapping[str, Path], timeout: int | None) -> tuple[dict[str, notebooks.Executed], str]:
    """Each notebook executed, by its name, and the script that their explorers need."""
    sources = {name: notebooks.read(path) for name, path in paths.items()}
    finished = itertools.count(1)
    server = ForkServer(notebooks.environment()) if len(paths) > 1 and sys.platform == "linux" else None

    def execute(name: str) -> notebooks.Executed:
        start = time.monotonic()
        result = notebooks.execute(sources[name], paths[name].parent, timeout, server)
        outcome = "failed" if result.faults else f"{time.monotonic() - start:.0f} s"
        say(f"[{next(finished)}/{len(paths)}] {name}, {outcome}")
        for note in result.notes:
            say(f"note: in {name}, {note}")
        return result

    pool = ThreadPoolExecutor(min(cores() + 1, MAX_KERNELS))  # a notebook may be waiting for another's compile
    try:
        if len(paths) > 1 and not server:  # only forked kernels share their compiles
            with quiet():
                load_kernel(kernel_for(device := wp.get_device()), device)
        script = pool.submit(solver_script)  # not sooner: a kernel's hash is wrong while its code is being generated
        with working(f"executing {len(paths)} notebook{'s' * (len(paths) != 1)}"):
            return dict(zip(paths, pool.map(execute, paths), strict=True)), script.result()
    finally:
        pool.shutdown(cancel_futures=True)
        if server:
            server.close()
