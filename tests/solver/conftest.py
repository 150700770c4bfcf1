import warp as wp

from tests.solver.support import device  # noqa: F401

# Newton's own solver takes only a few steps here. Without optimisation, it compiles in a third of the time.
for module in ("kernels", "friction_patches"):
    wp.set_module_options({"optimization_level": 0, "enable_backward": False}, f"newton._src.solvers.steel.{module}")
