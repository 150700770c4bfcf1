from tests.solver.support import device  # noqa: F401
