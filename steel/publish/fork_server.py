"""Jupyter kernels that start with Warp, Newton and Steel imported, which takes longer than most notebooks do.

One process imports them, and each kernel is a fork of it. That process never initialises Warp, because CUDA does not
survive a fork. Forking is safe only on Linux.
"""

import contextlib
import gc
import importlib
import json
import os
import signal
import subprocess
import sys
import threading
from typing import Any

import psutil
from jupyter_client.provisioning import LocalProvisioner

_PRELOADED = (
    "ipykernel.kernelapp",  # first, so that the widgets find its comms
    "newton",
    "steel.solver.solver",
    "steel.experiment.experiment",
    "steel.view.explorer",
    "steel.view.figure",
)


class ForkServer:
    def __init__(self, environment: dict[str, str]) -> None:
        # A kernel sets the backend as it starts, which here is after Matplotlib has read it.
        environment = {"MPLBACKEND": "module://matplotlib_inline.backend_inline", **environment}
        command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment, text=True)
        self._lock = threading.Lock()

    def fork(self, arguments: list[str], folder: str) -> int:
        """Start a kernel with these arguments of its command line, and give its process id."""
        assert self._process.stdin and self._process.stdout
        with self._lock, contextlib.suppress(BrokenPipeError):
            print(json.dumps([arguments, folder]), file=self._process.stdin, flush=True)
            if answer := self._process.stdout.readline():
                return int(answer)
        raise RuntimeError("the process that starts the notebooks' kernels has ended: see above")

    def close(self) -> None:
        """A kernel that is still running ends with its parent."""
        self._process.kill()
        self._process.communicate()


class _Kernel(psutil.Process):
    """What a provisioner needs of a `Popen`."""

    stdin = stdout = stderr = None

    def poll(self) -> int | None:
        return None if self.is_running() else 0

    def send_signal(self, sig: int) -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            super().send_signal(sig)


class ForkProvisioner(LocalProvisioner):
    server: ForkServer
    process: Any

    async def launch_kernel(self, cmd: list[str], **kwargs: Any) -> Any:
        self.process = _Kernel(self.server.fork(cmd[cmd.index("-f") :], kwargs["cwd"]))
        return self.connection_info


def _become_kernel(arguments: list[str], folder: str) -> None:
    from ipykernel.kernelapp import IPKernelApp

    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.setsid()
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in range(3):
        os.dup2(nowhere, stream)
    os.chdir(folder)
    # As in any kernel, a notebook's folder comes after the standard library.
    sys.path.insert(next((i for i, path in enumerate(sys.path) if path.endswith("-packages")), 0), "")
    sys.argv[1:] = arguments
    if random := sys.modules.get("numpy.random"):
        random.seed()  # or every notebook would draw the same numbers
    IPKernelApp.launch_instance(parent_handle=os.getppid())


def _serve() -> None:
    gc.disable()  # a quarter of the imports' time, and they leave little to collect
    with contextlib.redirect_stdout(sys.stderr):
        for name in _PRELOADED:
            importlib.import_module(name)
        from .compiling import share_compiles

    share_compiles()
    gc.freeze()
    gc.enable()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # kernels that end leave no zombies
    for line in sys.stdin:
        if not (kernel := os.fork()):
            return _become_kernel(*json.loads(line))
        print(kernel, flush=True)


if __name__ == "__main__":
    _serve()
