"""The rollout kernel as WebAssembly, and the script that carries it to a page."""

import base64
import hashlib
import json
import re
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import warp as wp

from steel.experiment.kernel import rollout_kernel
from steel.experiment.launch import argument_types

from .cache import cached
from .progress import working

_HERE = Path(__file__).parent
_FLAGS = (
    *("-target", "wasm32-wasi", "-mexec-model=reactor", "-msimd128", "-std=c++17", "-O2", "-s", "-w"),
    *("-DNDEBUG", "-D_Float16=__fp16", "-Dfmaf=plain_fmaf", "-fno-exceptions", "-fno-rtti", "-fno-strict-aliasing"),
    *("-Wl,-z,stack-size=1048576", "-Wl,--export=__heap_base"),
)


def _compile(shim: str) -> bytes:
    with working("compiling the solver to WebAssembly, once"), tempfile.TemporaryDirectory() as folder:
        # Warp has no public call that generates C++ without compiling it too. Any block_dim but 1 needs its runtime.
        module = rollout_kernel.module
        kernel = module._run_codegen(module.resolve_options(wp.config, 1), True)[0]
        name = re.findall(r"struct wp_args_(rollout_kernel\w*)", kernel)[0]
        leaves = ", ".join(f"OFFSET({leaf})" for leaf in argument_types())
        names = f"#define ARGUMENTS wp_args_{name}\n#define KERNEL {name}_cpu_forward\n#define LEAVES {leaves}\n"
        source, target = Path(folder, "solver.cpp"), Path(folder, "solver.wasm")
        source.write_text(f"{kernel}\n{names}{shim}", encoding="utf-8")
        headers = Path(wp.__file__).parent / "native"
        command = [sys.executable, "-m", "ziglang", "cc", *_FLAGS, "-I", str(headers), str(source), "-o", str(target)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            raise RuntimeError(f"zig could not compile the solver to WebAssembly:\n{done.stderr[-4000:]}")
        return target.read_bytes()


def solver_wasm() -> bytes:
    """The compiled module. It imports nothing."""
    shim = (_HERE / "shim.cpp").read_text(encoding="utf-8")
    recipe = (rollout_kernel.module.get_module_hash(1), shim, _FLAGS, version("warp-lang"), version("ziglang"))
    key = hashlib.sha256(repr(recipe).encode()).hexdigest()[:16]
    return cached(f"solver-{key}.wasm", lambda: _compile(shim)).read_bytes()


def _joined(*paths: str) -> str:
    """Modules as one classic script: a page that was opened as a file can load no other kind."""
    text = "\n".join((_HERE / path).read_text(encoding="utf-8") for path in paths)
    return '"use strict";\n' + re.sub(r"^export |^import .*\n", "", text, flags=re.MULTILINE)


def solver_script() -> str:
    """A script that defines `globalThis.steelSolver`."""
    worker = _joined("../view/js/evaluate.js", "js/engine.js", "js/worker.js")
    parts = {"worker": worker, "leaves": list(argument_types()), "wasm": base64.b64encode(solver_wasm()).decode()}
    return (
        f"(() => {{\n{_joined('js/solver.js')}\nglobalThis.steelSolver = createSolver({json.dumps(parts)});\n}})();\n"
    )
