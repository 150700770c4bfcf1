"""The members of Newton's `SolverSteel` that are about features or caches that Steel does not have."""

from typing import Any

from newton.solvers import SolverBase

from steel.solver.coupling import Coupling

_ROW_FAMILIES = ("articulation", "free_body", "propagation")
_WATERMARKS = (
    *("high_water", "raw_high_water", "dropped_contact_rows_high_water"),
    *("overflow_excess_high_water", "overflow_world_steps"),
)


class NewtonInterface(SolverBase, Coupling):
    """Each answers as Newton's solver does with that feature off, which is the only way that Steel accepts it."""

    compliance_contact_count = compliance_skipped_contact_count = 0

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")

    @property
    def velocity_limits_fused(self) -> bool:
        """Whether drive rows clamp their DOFs' speeds, in place of rows for that."""
        limited = self.enable_joint_velocity_limits and self.velocity_limit_activation_fraction <= 1
        return bool(limited and self.drive_mode == "rows" and self.fuse_joint_velocity_limits)

    def constraint_row_watermarks(self) -> dict[str, int]:
        """All zero, as they are without `row_watermark=True`."""
        return {f"{family}_{mark}": 0 for family in _ROW_FAMILIES for mark in _WATERMARKS} | {"contact_high_water": 0}
