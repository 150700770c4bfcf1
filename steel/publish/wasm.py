"""The simulation kernel as WebAssembly, and the script that carries it to a page."""

import base64
import hashlib
import json
import tempfile
from importlib.metadata import version
from pathlib import Path

from steel.simulation.buffers import argument_types
from steel.simulation.kernel import simulation_kernel
from steel.view.assets import import_expression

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
    recipe = (simulation_kernel.module.get_module_hash(1), shim, tools)
    key = hashlib.sha256(repr(recipe).encode()).hexdigest()[:16]
    return cached(f"solver-{key}.wasm", lambda: _compile(shim)).read_bytes()


def solver_script() -> str:
    """A classic script, as a page that was opened as a file needs. It sets `steelSolver` to a promise of the solver."""
    worker = (
        f"const loaded = {import_expression('publish/js/worker.js', 'publish/js/*.js', 'view/js/evaluate.js')};\n"
        "globalThis.onmessage = ({ data }) =>\n"
        "  loaded.then(({ receive }) => receive(data), (error) => postMessage({ error: error.message }));\n"
    )
    parts = {"worker": worker, "leaves": list(argument_types()), "wasm": base64.b64encode(solver_wasm()).decode()}
    module = import_expression("publish/js/solver.js", "publish/js/*.js")
    return f"globalThis.steelSolver = {module}.then(({{ createSolver }}) => createSolver({json.dumps(parts)}));\n"
