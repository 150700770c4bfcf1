import subprocess
import sys

import warp as wp

from steel.solver.compile import quiet


def test_overlapping_spells_of_quiet_leave_warps_log_level_as_it_was():
    with wp.ScopedLogLevel(wp.LOG_INFO):
        first, second = quiet(), quiet()  # as two threads would use them
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert wp.config.log_level == wp.LOG_WARNING
        second.__exit__(None, None, None)
        assert wp.config.log_level == wp.LOG_INFO


def test_a_kernel_has_one_place_in_the_cache_whatever_was_compiled_before():
    """Warp takes a local variable that is named as one of its constants for that constant, until it has built it."""
    script = """
from warp._src import context
from steel.publish.standalone import kernel_source
from steel.simulation.kernel import simulation_kernel

before = context.ModuleHasher([simulation_kernel], {}).hash
kernel_source()
assert context.ModuleHasher([simulation_kernel], {}).hash == before
"""
    subprocess.run([sys.executable, "-c", script], check=True)
