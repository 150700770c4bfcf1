"""Finding the joints that make a gimbal (`dynamics/gimbal.py`)."""

import numpy as np
from newton import JointType, Model

from steel.solver.arrays import host, is_zero

_TOLERANCE = 1.0e-6


def _rotated(frames: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    axis, w = frames[:, 3:6], frames[:, 6:]
    return vectors + 2 * np.cross(axis, np.cross(axis, vectors) + w * vectors)


def _perpendicular(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.abs((a * b).sum(1)) < _TOLERANCE


def find_gimbals(
    model: Model, joint: np.ndarray, parent: np.ndarray, children: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The links that begin a stack of three hinges, and those that end a gimbal of either kind.

    Each link has a `joint`, a `parent` link or -1, and a number of `children`.
    """
    kind, massless = host(model, "joint_type", int)[joint], is_zero(model, "body_mass")
    if not ((kind == JointType.D6).any() or massless.any()):
        return np.zeros(0, int), np.zeros(0, int)
    axis = host(model, "joint_axis").reshape(-1, 3)
    start, (sliding, turning) = (
        host(model, "joint_qd_start", int)[joint],
        host(model, "joint_dof_dim", int).reshape(-1, 2)[joint].T,
    )

    compound = np.flatnonzero((kind == JointType.D6) & (turning == 3))
    a, b, c = (axis[(start + sliding)[compound] + k] for k in range(3))
    compound = compound[_perpendicular(a, b) & _perpendicular(b, c)]

    hinge = kind == JointType.REVOLUTE
    ring = hinge & (children == 1) & massless[host(model, "joint_child", int)[joint]]
    nested = np.flatnonzero(hinge & np.append(ring, False)[parent])
    outside = parent[nested]
    seat, mount = (host(model, name).reshape(-1, 7) for name in ("joint_X_c", "joint_X_p"))
    seat, mount = seat[joint[outside]], mount[joint[nested]]
    centred = np.abs(seat[:, :3] - mount[:, :3]).max(1, initial=0) < _TOLERANCE
    nested = nested[
        centred & _perpendicular(_rotated(seat, axis[start[outside]]), _rotated(mount, axis[start[nested]]))
    ]
    inner = nested[np.isin(parent[nested], nested) & ~ring[nested]]
    return parent[parent[inner]], np.concatenate([compound, inner])
