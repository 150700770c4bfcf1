"""The stability limit of whatever is integrated explicitly: springs, dampers, servos and a PD loop.

A spring needs an inertia of h²k/4, and a damper one of hd/2. A step is stable while the robot has that much for every
motion. An implicit spring or damper needs none, and supplies as much. A PD loop that holds its effort for a period T
needs hTk/4 and Td/2.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from steel.check.analysis.poses import Poses
from steel.check.analysis.setup import Setup
from steel.check.analysis.theory import implicit_stiffness, mass_matrices


@dataclass(frozen=True, eq=False)
class Term:
    """The springs, or the dampers, in one field of a setup."""

    field: str
    spring: bool
    values: np.ndarray
    explicit: bool
    mode: str | None  # the field that decides that
    rows: np.ndarray | None = None  # (pose, value, DOF): what each acts along, unless that is a DOF

    def weight(self, dt: Any, period: Any) -> Any:
        """The inertia that a value of 1 needs, or supplies. This takes formulas too."""
        held = period if self.mode == "drives" else dt
        return dt * held / 4 if self.spring else held / 2

    def matrix(self, poses: np.ndarray) -> np.ndarray:
        if self.rows is None:
            return np.diag(self.values)[None]
        return np.asarray(self.rows[poses].transpose(0, 2, 1) * self.values @ self.rows[poses])

    def along(self, pose: int, motion: np.ndarray) -> np.ndarray:
        """How much of each value a motion feels."""
        return np.asarray(self.values * (motion if self.rows is None else self.rows[pose] @ motion) ** 2)


def terms(poses: Poses, setup: Setup, *, driven: bool) -> list[Term]:
    """Unless the robot is `driven`, only the file's own servos are on. The check's trial drives never count."""
    on, ke, kd = setup.own_gains & (setup.servoed | driven), setup.joint_target_ke, setup.joint_target_kd
    springs, dampers, actuators = (getattr(setup, f"{x}_mode") == "explicit" for x in ("spring", "damping", "actuator"))
    implicit = on & implicit_stiffness(setup)
    loop, servo = on & setup.looped, on & ~setup.looped & ~implicit
    in_steel = setup.simulator == "steel"  # whose tendons, and whose actuators' stiffness, are always explicit
    stiff, tendon_mode = in_steel or springs, None if in_steel else "actuator_mode"
    found = [
        Term("joint_stiffness", True, setup.joint_stiffness, springs, "spring_mode"),
        Term("joint_damping", False, setup.joint_damping, dampers, "damping_mode"),
        Term("joint_target_ke", True, ke * loop, True, "drives"),
        Term("joint_target_kd", False, kd * loop, True, "drives"),
        Term("joint_target_ke", True, ke * servo, True, None),
        Term("joint_target_kd", False, kd * servo, actuators, "actuator_mode"),
        Term("joint_target_ke", True, ke * implicit, False, None),
        Term("joint_target_kd", False, kd * implicit, False, None),
        Term("actuator_kp", True, setup.actuator_kp, stiff, None, poses.actuator_rows),
        Term("actuator_kv", False, setup.actuator_kv, actuators, "actuator_mode", poses.actuator_rows),
        Term("tendon_stiffness", True, setup.tendon_stiffness, stiff, None, poses.tendon_rows),
        Term("tendon_damping", False, setup.tendon_damping, actuators or in_steel, tendon_mode, poses.tendon_rows),
    ]
    return [term for term in found if term.values.any()]


@dataclass(frozen=True)
class Margin:
    """The motion of the whole robot that is nearest to the limit. Joints reach it sooner together than alone."""

    share: float  # of the limit: above 1 the step is unstable
    shares: np.ndarray  # for each DOF: the worst of the motions' shares, each times the DOF's part in it
    driven: bool
    pose: int = 0
    dof: int = 0  # the one that contributes most
    motion: np.ndarray | None = None
    term: Term | None = None  # and the spring or damper that does, with its place in the term
    index: int = 0


def worst_margin(poses: Poses, setup: Setup, among: np.ndarray | None = None) -> Margin:
    """With the drives off or on, over all poses or `among` some."""
    states = [False, True] if (setup.own_gains & ~setup.servoed).any() else [False]
    found = [margin(poses, setup, among, driven=driven) for driven in states]
    worst = max(found, key=lambda each: each.share)
    return Margin(**vars(worst) | {"shares": np.max([each.shares for each in found], axis=0)})


def margin(poses: Poses, setup: Setup, among: np.ndarray | None = None, *, driven: bool) -> Margin:
    acting, count = terms(poses, setup, driven=driven), len(setup.joint_armature)
    if not (explicit := [term for term in acting if term.explicit]):
        return Margin(0.0, np.zeros(count), driven)
    among = np.arange(len(poses.q)) if among is None else among

    def total(some: list[Term]) -> np.ndarray:
        return sum((t.weight(setup.dt, setup.period) * t.matrix(among) for t in some), np.zeros((1, count, count)))

    need, moves = total(explicit), poses.coupling[:, poses.coupling.any(axis=0)]
    has = mass_matrices(poses, setup.joint_armature)[among] + total([t for t in acting if not t.explicit])
    has = moves.T @ has @ moves
    basis = moves @ np.linalg.inv(np.linalg.cholesky(has + 1e-12 * has * np.eye(has.shape[1]))).transpose(0, 2, 1)
    shares, vectors = np.linalg.eigh(basis.transpose(0, 2, 1) @ need @ basis)
    motions = basis @ vectors  # (pose, DOF, motion), each with an inertia of 1
    if setup.integrator == "rk4" and not setup.looped.any():
        springs = np.sum(motions * (total([term for term in explicit if term.spring]) @ motions), axis=1)
        shares = _runge_kutta_shares(4 * springs, 2 * (shares - springs))
    parts = np.abs(motions * (need @ motions))
    each = (shares[:, None] * parts / np.maximum(parts.max(axis=1, keepdims=True), 1e-300)).max(axis=(0, 2))
    row, column = np.unravel_index(shares.argmax(), shares.shape)
    pose, motion = int(among[row]), motions[row, :, column]
    felt = {term: term.weight(setup.dt, setup.period) * term.along(pose, motion) for term in explicit}
    term = max(felt, key=lambda term: felt[term].sum())
    dof = int(parts[row, :, column].argmax())
    index = dof if term.rows is None and term.values[dof] else int(felt[term].argmax())
    return Margin(float(shares[row, column]), np.maximum(each, 0), driven, pose, dof, motion, term, index)


def _runge_kutta_shares(stiffness: np.ndarray, damping: np.ndarray) -> np.ndarray:
    """RK4 is stable while |1 + z + z²/2 + z³/6 + z⁴/24| ≤ 1, where z² + (hd/I)·z + h²k/I = 0."""
    z = (-damping - np.sqrt((damping**2 - 4 * stiffness).astype(complex))) / 2
    angles, radii = np.linspace(np.pi / 2, np.pi, 46), np.linspace(2.5, 3.0, 501)
    w = np.exp(1j * angles)[:, None] * radii
    edge = radii[(np.abs(1 + w + w**2 / 2 + w**3 / 6 + w**4 / 24) > 1).argmax(axis=1)]
    return np.asarray(np.abs(z) / np.interp(np.abs(np.angle(z)), angles, edge))


def lag_shares(setup: Setup) -> np.ndarray:
    """A loop's held effort lags by (T − h)/2, which acts as a negative damping. This is its share of the real one."""
    lag = setup.joint_target_ke * setup.looped * (setup.period - setup.dt) / 2
    return np.asarray(lag / np.maximum(setup.joint_target_kd + setup.joint_damping, 1e-30))
