"""Loading a kernel, with a word to the user when that means compiling it."""

import sys
import threading
import time

import warp as wp

from .lanes import THREADS

_loaded: set[tuple[str, str]] = set()
_lock = threading.Lock()


def find_device(device: wp.DeviceLike) -> wp.Device:
    try:
        return wp.get_device(device)
    except (ValueError, RuntimeError):
        found = ", ".join(str(other) for other in wp.get_devices())
        raise ValueError(f"there is no device {device!r} here; this machine has {found}") from None


def block_dim(device: wp.Device) -> int:
    return THREADS if device.is_cuda else 1


def load_kernel(kernel: wp.Kernel, device: wp.Device) -> None:
    done, start = threading.Event(), time.monotonic()

    def report() -> None:
        while not done.wait(5.0):
            print(
                f"\rsteel: compiling the solver for {device}, once: {time.monotonic() - start:.0f} s",
                end="",
                file=sys.stderr,
            )
        if time.monotonic() - start > 5.0:
            print(file=sys.stderr)

    with _lock:
        if (kernel.key, device.alias) in _loaded:
            return
        reporter = threading.Thread(target=report, daemon=True)
        reporter.start()
        try:
            with wp.ScopedLogLevel(max(wp.config.log_level, wp.LOG_WARNING)):
                wp.load_module(kernel.module, device=device, block_dim=block_dim(device))
        finally:
            done.set()
            reporter.join()
        _loaded.add((kernel.key, device.alias))
