"""The kernels compile for a GPU, on a machine that has none."""

import re

import pytest
import warp as wp

from steel.publish.standalone import kernel_source
from steel.simulation.kernel import cuda_simulation_kernel
from steel.solver import compile as compiling
from steel.solver.collision import binning
from steel.solver.cuda_code import LATE_STAGES
from steel.solver.lanes import EXTENDED, TREES
from steel.solver.step_kernel import step_kernel


@pytest.fixture(autouse=True)
def without_a_gpu(device):
    if device.is_cuda:
        pytest.skip("every other test compiles them for this GPU")


def ptx_of(module):
    (ptx,) = wp.compile_aot_module(module, arch=90, use_ptx=True)
    code = ptx.read_text()
    assert ".target sm_90" in code and ".entry" in code
    return code


def test_the_step_of_a_tree_compiles_as_it_runs_and_works_in_shared_memory():
    assert "ld.shared" in ptx_of(compiling.for_cuda(step_kernel, True, TREES).module)


def test_the_stages_that_are_inlined_late_are_all_there():
    """Otherwise the kernel would only take minutes longer to compile."""
    source = kernel_source()
    assert [name for name in LATE_STAGES if f" {name}_0(\n" not in source] == []


def test_every_stage_compiles_with_a_workspace_in_global_memory(monkeypatch):
    """As calls, because inlining them all takes minutes."""
    calls = "#undef WP_FORCEINLINE\n#define WP_FORCEINLINE __attribute__((noinline))\n"
    monkeypatch.setattr(compiling, "CUDA_PREAMBLE", calls + compiling.CUDA_PREAMBLE)
    code = ptx_of(compiling.for_cuda.__wrapped__(cuda_simulation_kernel, False, EXTENDED).module)
    assert "barrier.sync" in code and all(int(size) <= 1024 for size in re.findall(r"\.shared .*\[(\d+)\]", code))


def test_the_small_kernels_compile():
    assert "bin_contacts_kernel" in ptx_of(binning)
