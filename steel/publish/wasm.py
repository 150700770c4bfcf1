"""The rollout kernel as WebAssembly, and the script that carries it to a page."""

import base64
import hashlib
import json
import re
import tempfile
from importlib.metadata import version
from pathlib import Path

from steel.experiment.kernel import rollout_kernel
from steel.experiment.launch import argument_types

from .cache import cached
from .progress import working
from .standalone import compile_with_zig, kernel_source

_HERE = Path(__file__).parent
_FLAGS = (
    *("-target", "wasm32-wasi", "-mexec-model=reactor", "-msimd128", "-O2", "-s"),
    *("-D_Float16=__fp16", "-Dfmaf=plain_fmaf", "-fno-exceptions", "-fno-rtti"),
    *("-Wl,-z,stack-size=1048576", "-Wl,--export=__heap_base"),
)


def _compile(shim: str) -> bytes:
    with working("compiling the solver to WebAssembly, once"), tempfile.TemporaryDirectory() as folder:
        leaves = ", ".join(f"OFFSET({leaf})" for leaf in argument_types())
        source = f"{kernel_source()}#define LEAVES {leaves}\n{shim}"
        return compile_with_zig(source, _FLAGS, Path(folder, "solver.wasm")).read_bytes()


def solver_wasm() -> bytes:
    """The compiled module. It imports nothing."""
    shim = (_HERE / "shim.cpp").read_text(encoding="utf-8")
    tools = (_FLAGS, (_HERE / "standalone.py").read_bytes(), version("warp-lang"), version("ziglang"))
    recipe = (rollout_kernel.module.get_module_hash(1), shim, tools)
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
