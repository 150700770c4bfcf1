"""Loading a kernel for its device, with a word to the user when that means compiling it."""

import contextlib
import functools
import sys
import threading
import time
from collections.abc import Callable, Iterator

import warp as wp

from steel.solver.cpu_code import module_options
from steel.solver.cuda_code import CUDA_PREAMBLE
from steel.solver.lanes import BLOCKS, EXTENDED, MECHANISMS, THREADS, WIDE_THREADS

_loaded: set[tuple[str, str]] = set()
_lock = threading.Lock()
_variant_lock = threading.Lock()
_log_levels: list[int] = []
_log_lock = threading.Lock()


@contextlib.contextmanager
def quiet() -> Iterator[None]:
    """Keep Warp's greeting and load times out of the output. Threads may overlap: the last out restores the level."""
    with _log_lock:
        _log_levels.append(wp.config.log_level)
        wp.config.log_level = max(wp.config.log_level, wp.LOG_WARNING)
    try:
        yield
    finally:
        with _log_lock:
            wp.config.log_level = _log_levels.pop()


def find_device(device: wp.DeviceLike) -> wp.Device:
    try:
        return wp.get_device(device)
    except (ValueError, RuntimeError):
        found = ", ".join(str(other) for other in wp.get_devices())
        raise ValueError(f"there is no device {device!r} here; this machine has {found}") from None


def block_dim(device: wp.Device, shared: bool = True) -> int:
    return (THREADS if shared else WIDE_THREADS) if device.is_cuda else 1


@functools.cache
def for_cuda(kernel: wp.Kernel | Callable[..., None], shared: bool, tier: int = MECHANISMS) -> wp.Kernel:
    """The same source, with the settings that make it fast on CUDA. The workspace is in `shared` or global memory."""
    kind = (
        "STEEL_SHARED_WORKSPACE true" if shared else 'STEEL_BLOCK_BARRIER asm volatile("barrier.sync 0;" ::: "memory")'
    )
    preamble = f"#define {kind}\n#define STEEL_TIER {tier}\n{CUDA_PREAMBLE}"
    bounds = (THREADS, BLOCKS) if shared else (WIDE_THREADS, 1)
    build = wp.ModuleBuildOptions(extra_cuda_preamble=preamble)
    options = module_options(contiguous=False) | {"fast_math": True, "fuse_fp": True}
    options |= {"block_dim": bounds[0], "extra_build_options": build}
    source = getattr(kernel, "func", kernel)
    return wp.kernel(source, module="unique", module_options=options, launch_bounds=bounds, grid_stride=False)


@functools.cache
def _without_extensions(kernel: wp.Kernel) -> wp.Kernel:
    """For a CPU, where a stage that is skipped costs too little to be worth a third kernel's compilation."""
    options = dict(kernel.module.options)
    preamble = f"#define STEEL_TIER {MECHANISMS}\n{options['extra_build_options'].extra_cpu_preamble}"
    options["extra_build_options"] = wp.ModuleBuildOptions(extra_cpu_preamble=preamble)
    return wp.kernel(kernel.func, module="unique", module_options=options, grid_stride=False)


def load_kernel(kernel: wp.Kernel, device: wp.Device, shared: bool = True, tier: int = MECHANISMS) -> wp.Kernel:
    """The kernel to launch on a device, ready to be captured. A lower tier compiles and runs faster."""
    with _variant_lock:
        if device.is_cuda:
            kernel = for_cuda(kernel, shared, tier)
        elif tier < EXTENDED:
            kernel = _without_extensions(kernel)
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
        if (kernel.module.name, device.alias) in _loaded:
            return kernel
        reporter = threading.Thread(target=report, daemon=True)
        reporter.start()
        try:
            with quiet():
                wp.load_module(kernel.module, device=device, block_dim=block_dim(device, shared))
        finally:
            done.set()
            reporter.join()
        _loaded.add((kernel.module.name, device.alias))
    return kernel
