"""An MJCF file's actuators, seen as gains and effort limits of joints where they can be.

An actuator's force is (g0 + g1·length + g2·velocity)·control + b0 + b1·length + b2·velocity.
"""

from dataclasses import dataclass
from typing import NamedTuple

import mujoco
import numpy as np

from steel.robot.robot import UNLIMITED

_GAIN, _BIAS, _DYN, _TRN = mujoco.mjtGain, mujoco.mjtBias, mujoco.mjtDyn, mujoco.mjtTrn
_AFFINE = {
    "gaintype": (_GAIN.mjGAIN_FIXED, _GAIN.mjGAIN_AFFINE),
    "biastype": (_BIAS.mjBIAS_NONE, _BIAS.mjBIAS_AFFINE),
    "dyntype": (_DYN.mjDYN_NONE, _DYN.mjDYN_INTEGRATOR, _DYN.mjDYN_FILTER, _DYN.mjDYN_FILTEREXACT),
}


def among(values: np.ndarray, *kinds: object) -> np.ndarray:
    """Which of a model's numbers are one of these members of MuJoCo's enums."""
    return np.isin(values, [int(kind) for kind in kinds])  # type: ignore[call-overload]


def ranges(limited: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    return np.where(np.asarray(limited, bool)[:, None], bounds, [-np.inf, np.inf])


class Laws(NamedTuple):
    """A row for each actuator."""

    gain: np.ndarray
    bias: np.ndarray
    force_range: np.ndarray
    ctrl_range: np.ndarray


@dataclass(frozen=True)
class Actuators:
    """Arrays with an entry an actuator."""

    names: list[str]
    laws: Laws
    affine: np.ndarray  # it follows the formula above; a muscle does not
    integrates: np.ndarray  # its control is the rate of its target
    dof: np.ndarray  # the hinge or slider that it alone acts on, or −1
    gear: np.ndarray
    dof_count: int

    @classmethod
    def of(cls, model: mujoco.MjModel, count: int) -> "Actuators":
        """The first `count` of a model's."""

        def column(name: str) -> np.ndarray:
            return np.array(getattr(model, f"actuator_{name}")[:count])

        affine = np.all([among(column(name), *kinds) for name, kinds in _AFFINE.items()], axis=0)
        affine &= (column("plugin") < 0) & (column("ctrlnum") == 1) & (column("outnum") == 1)
        on_joint = affine & among(column("trntype"), _TRN.mjTRN_JOINT, _TRN.mjTRN_JOINTINPARENT)
        joint = np.where(on_joint, column("trnid")[:, 0], 0)
        gear = model.actuator_gear[column("outadr"), 0]
        on_joint &= among(model.jnt_type[joint], mujoco.mjtJoint.mjJNT_HINGE, mujoco.mjtJoint.mjJNT_SLIDE) & (gear != 0)
        gain, bias, ctrl = column("gainprm")[:, :3], column("biasprm")[:, :3], column("ctrladr")
        gain[among(column("gaintype"), _GAIN.mjGAIN_FIXED), 1:] = 0
        bias[among(column("biastype"), _BIAS.mjBIAS_NONE)] = 0
        clamped = not model.opt.disableflags & int(mujoco.mjtDisableBit.mjDSBL_CLAMPCTRL)
        on = affine & (not model.opt.disableflags & int(mujoco.mjtDisableBit.mjDSBL_ACTUATION))
        on &= model.opt.disableactuator >> column("group").clip(-1, 31) % 32 & 1 == 0
        on_joint &= on
        laws = Laws(
            gain * on[:, None],
            bias * on[:, None],
            ranges(column("forcelimited"), column("forcerange")),
            ranges(model.actuator_ctrllimited[ctrl] & clamped, model.actuator_ctrlrange[ctrl]),
        )
        names = [model.actuator(i).name or f"actuator_{i}" for i in range(count)]
        integrates = among(column("dyntype"), _DYN.mjDYN_INTEGRATOR)
        return cls(names, laws, affine, integrates, np.where(on_joint, model.jnt_dofadr[joint], -1), gear, model.nv)

    @property
    def kp(self) -> np.ndarray:
        return np.maximum(-self.laws.bias[:, 1], 0)

    @property
    def kv(self) -> np.ndarray:
        return np.maximum(-self.laws.bias[:, 2], 0)

    @property
    def motors(self) -> np.ndarray:
        """Those whose control is a force."""
        gain, bias = self.laws.gain, self.laws.bias
        return np.asarray((gain[:, 0] != 0) & ~bias[:, 1:].any(axis=1) & ~gain[:, 1:].any(axis=1))

    def on_dofs(self, values: np.ndarray) -> np.ndarray:
        """The sum over each DOF's own actuators."""
        return np.bincount(self.dof[self.dof >= 0], values[self.dof >= 0], minlength=self.dof_count).astype(float)

    def of_dofs(self, values: np.ndarray, otherwise: object) -> np.ndarray:
        """For each actuator, its DOF's value."""
        return np.where(self.dof >= 0, values[self.dof], otherwise)  # type: ignore[call-overload,no-any-return]

    @property
    def ke(self) -> np.ndarray:
        return self.on_dofs(self.kp * self.gear**2)

    @property
    def kd(self) -> np.ndarray:
        return self.on_dofs(self.kv * self.gear**2)

    @property
    def strength(self) -> np.ndarray:
        """The most force of each."""
        most = np.minimum(np.abs(self.laws.ctrl_range).max(axis=1), 1e30) * np.abs(self.laws.gain[:, 0])
        bounded = self.motors & ~self.integrates
        return np.minimum(np.abs(self.laws.force_range).max(axis=1), np.where(bounded, most, np.inf))

    @property
    def effort(self) -> np.ndarray:
        """The most that each DOF's own actuators can apply together."""
        total = self.on_dofs(np.minimum(self.strength, 1e30) * np.abs(self.gear))
        return np.where(self.on_dofs(np.ones(len(self.dof))) > 0, np.minimum(total, UNLIMITED), UNLIMITED)

    def tuned(self, ke: np.ndarray, kd: np.ndarray, effort: np.ndarray, kp: np.ndarray, kv: np.ndarray) -> Laws:
        """The laws that give the DOFs these gains and at least this effort, and the other actuators `kp` and `kv`."""
        gain, bias, force, ctrl = (array.copy() for array in self.laws)
        stiffer = self.of_dofs(_ratio(ke, self.ke), _ratio(kp, self.kp))
        thicker = self.of_dofs(_ratio(kd, self.kd), _ratio(kv, self.kv))
        gain *= np.where(self.kp > 0, stiffer, np.where(self.kv > 0, thicker, 1))[:, None]
        bias[:, :2] *= np.where(self.kp > 0, stiffer, 1)[:, None]
        bias[:, 2] *= thicker
        for dof in np.flatnonzero((self.kd == 0) & (self.ke > 0) & (kd > 0)):
            servo = np.flatnonzero((self.dof == dof) & (self.kp > 0))[0]
            bias[servo, 2] = -kd[dof] / self.gear[servo] ** 2
        stronger = self.of_dofs(np.maximum(_ratio(effort, self.effort), 1), 1)[:, None]
        return Laws(gain, bias, force * stronger, ctrl * np.where(self.motors[:, None], stronger, 1))

    def holding(self, lengths: np.ndarray) -> np.ndarray:
        """The target at which each servo rests at these lengths, and 0 for whatever is no servo."""
        gain, bias = self.laws.gain[:, 0], self.laws.bias
        servo = (self.kp > 0) & (gain != 0)
        return np.asarray(-(bias[:, 0] + bias[:, 1] * lengths) / np.where(servo, gain, np.inf))


def _ratio(new: np.ndarray, old: np.ndarray) -> np.ndarray:
    return np.asarray(np.divide(new, old, out=np.ones(len(old)), where=old > 0))
