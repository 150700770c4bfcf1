"""The kernels compile for a GPU, on a machine that has none."""

import importlib
from pathlib import Path

import pytest
import warp as wp

import steel

_ROOT = Path(steel.__file__).parent
MODULES = [
    ".".join(path.relative_to(_ROOT.parent).with_suffix("").parts)
    for path in sorted([*_ROOT.glob("solver/*.py"), *_ROOT.glob("experiment/*.py")])
    if "@wp.kernel" in path.read_text(encoding="utf-8")
]


def test_the_step_and_the_rollout_are_among_them():
    assert {"steel.solver.kernels", "steel.experiment.kernel"} <= set(MODULES)


@pytest.mark.parametrize("name", MODULES)
def test_kernels_compile_for_hopper(name, device):
    if device.is_cuda:
        pytest.skip("every other test compiles them for this GPU")
    (ptx,) = wp.compile_aot_module(importlib.import_module(name), arch=90, use_ptx=True)
    assert ".target sm_90" in ptx.read_text() and ".entry" in ptx.read_text()
