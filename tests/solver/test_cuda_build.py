"""The kernels compile for a GPU, on a machine that has none."""

import pytest
import warp as wp

from steel.simulation.kernel import simulation_kernel
from steel.solver.collision import binning
from steel.solver.compile import for_cuda
from steel.solver.lanes import EXTENDED, TREES
from steel.solver.step_kernel import step_kernel

MODULES = {
    "step": lambda: for_cuda(step_kernel, True, TREES).module,
    "step with a workspace in global memory": lambda: for_cuda(step_kernel, False).module,
    "rollout": lambda: for_cuda(simulation_kernel, True, EXTENDED).module,
    "binning": lambda: binning,
}


@pytest.mark.parametrize("name", MODULES)
def test_kernels_compile_for_hopper(name, device):
    if device.is_cuda:
        pytest.skip("every other test compiles them for this GPU")
    (ptx,) = wp.compile_aot_module(MODULES[name](), arch=90, use_ptx=True)
    code = ptx.read_text()
    assert ".target sm_90" in code and ".entry" in code
    assert ("ld.shared" in code) == (name in ("step", "rollout"))
