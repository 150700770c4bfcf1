"""Imports point one way."""

import ast
import graphlib
from pathlib import Path

import steel

# Each may import those before it. `signals` and `control` are the public face of `simulation`.
LAYERS = [
    {"files", "solver"},
    {"simulation", "signals", "control"},
    {"replay", "robot", "logs", "experiment"},
    {"view"},
    {"publish"},
    {"check"},
    {"fit"},
    {"bench"},
    {"commands"},
    {"cli"},
    {"__main__"},
]
# Import paths of the first release, which only pass on to where the commands are now.
ALIASES = {"steel.check.command", "steel.bench.command", "steel.bench.__main__"}
ROOT = Path(steel.__file__).parent
MODULES = {
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.rglob("*.py")
}


def imported_by(module):
    """Imports inside functions count too."""
    path, found = MODULES[module], set()
    package = module if path.name == "__init__.py" else module.rpartition(".")[0]
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            base = ".".join(filter(None, [node.level and package.rsplit(".", node.level - 1)[0], node.module]))
            found |= {f"{base}.{alias.name}" if f"{base}.{alias.name}" in MODULES else base for alias in node.names}
    return found & MODULES.keys() - {module, "steel"}


def layer(module):
    (place,) = (i for i, names in enumerate(LAYERS) if module.split(".")[1] in names)
    return place


def test_no_import_points_upward():
    importers = MODULES.keys() - ALIASES - {"steel"}
    assert [(a, b) for a in importers for b in imported_by(a) if layer(b) > layer(a)] == []


def test_there_are_no_circles():
    order = list(graphlib.TopologicalSorter({module: imported_by(module) for module in MODULES}).static_order())
    assert order.index("steel.solver.step") < order.index("steel.simulation.kernel")
