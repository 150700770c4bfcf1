"""The simulation kernel as C++ that needs nothing of Warp but its headers."""

import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import warp as wp

from steel.simulation.kernel import simulation_kernel

_FLAGS = ("-std=c++17", "-w", "-DNDEBUG", "-fno-strict-aliasing")
_RUNTIME = """
#undef int
#undef float
extern "C" {
int _wp_isfinite(double x) { return __builtin_isfinite(x); }
int _wp_isnan(double x) { return __builtin_isnan(x); }
int _wp_isinf(double x) { return __builtin_isinf(x); }
void _wp_assert(const char*, const char*, unsigned) { __builtin_trap(); }
}
"""


def kernel_source() -> str:
    """It ends by naming the struct of the ARGUMENTS, the LAUNCH of all threads and one THREAD's function."""
    # Warp has no public call that generates C++ without compiling it too. Any block_dim but 1 needs its runtime.
    module = simulation_kernel.module
    kernel = module._run_codegen(module.resolve_options(wp.config, 1), True)[0]
    name = re.findall(r"struct wp_args_(simulation_kernel\w*)", kernel)[0]
    names = {"ARGUMENTS": f"wp_args_{name}", "LAUNCH": f"{name}_cpu_forward", "THREAD": f"{name}_cpu_kernel_forward"}
    return kernel + _RUNTIME + "".join(f"#define {macro} {meaning}\n" for macro, meaning in names.items())


def compile_with_zig(source: str, flags: Sequence[str], target: Path) -> Path:
    path, headers = target.with_suffix(".cpp"), Path(wp.__file__).parent / "native"
    path.write_text(source, encoding="utf-8")
    command = [sys.executable, "-m", "ziglang", "cc", *_FLAGS, *flags, "-I", str(headers), str(path), "-o", str(target)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"zig could not compile {target.name}:\n{done.stderr[-4000:]}")
    return target
