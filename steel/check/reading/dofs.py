"""The degrees of freedom of a MuJoCo model, with what ties them to each other."""

from dataclasses import dataclass
from typing import NamedTuple

import mujoco
import numpy as np
from numpy.polynomial import Polynomial

from steel.check.reading.actuators import among

_JOINT, _EQ = mujoco.mjtJoint, mujoco.mjtEq
_UNITS = {  # quantity: (turning, sliding)
    "position": ("rad", "m"),
    "speed": ("rad/s", "m/s"),
    "inertia": ("kg·m²", "kg"),
    "effort": ("N·m", "N"),
    "stiffness": ("N·m/rad", "N/m"),
    "damping": ("N·m·s/rad", "N·s/m"),
}


class Mimic(NamedTuple):
    leader: int
    curve: Polynomial  # from the leader's displacement to the follower's

    @property
    def multiplier(self) -> float:
        return float(self.curve.deriv()(0))


@dataclass(frozen=True)
class Dof:
    """One degree of freedom."""

    name: str
    joint: str  # the file's name for its joint, which may have several
    body: int
    coord: int | None  # its place in qpos; None for the DOFs of a ball or free joint
    slides: bool
    free: bool  # part of a floating base or of a loose object: nothing that the check judges
    actuated: bool
    in_loop: bool
    follows: Mimic | None

    def unit(self, quantity: str) -> str:
        return _UNITS[quantity][self.slides]


def flag_on(model: mujoco.MjModel, name: str) -> bool:
    return not model.opt.disableflags & int(getattr(mujoco.mjtDisableBit, f"mjDSBL_{name}"))


def chain(model: mujoco.MjModel, body: int) -> set[int]:
    """The DOFs that move a body."""
    part, dofs = model.body_weldid[body], set()
    dof = int(model.body_dofadr[part] + model.body_dofnum[part] - 1) if model.body_dofnum[part] else -1
    while dof >= 0:
        dofs.add(dof)
        dof = int(model.dof_parentid[dof])
    return dofs


def dofs_of(model: mujoco.MjModel, joints: list[str], free: np.ndarray, actuated: np.ndarray) -> list[Dof]:
    """`joints` has the name of each DOF's joint."""
    mimics, in_loop = _ties(model)
    scalar = among(model.jnt_type, _JOINT.mjJNT_HINGE, _JOINT.mjJNT_SLIDE)[model.dof_jntid] & ~free
    slides = among(model.jnt_type, _JOINT.mjJNT_SLIDE)[model.dof_jntid]
    return [
        Dof(
            name=f"{joint}[{i - joints.index(joint)}]" if joints.count(joint) > 1 else joint,
            joint=joint,
            body=int(model.dof_bodyid[i]),
            coord=int(model.jnt_qposadr[model.dof_jntid[i]]) if scalar[i] else None,
            slides=bool(slides[i]),
            free=bool(free[i]),
            actuated=bool(actuated[i] and scalar[i] and i not in mimics),
            in_loop=i in in_loop and not free[i],
            follows=mimics.get(i),
        )
        for i, joint in enumerate(joints)
    ]


def _ties(model: mujoco.MjModel) -> tuple[dict[int, Mimic], set[int]]:
    """The mimics, and the DOFs that any other equality binds."""
    mimics: dict[int, Mimic] = {}
    bound: set[int] = set()
    for eq in np.flatnonzero(model.eq_active0 & flag_on(model, "EQUALITY") & flag_on(model, "CONSTRAINT")):
        ends, kind = [int(model.eq_obj1id[eq]), int(model.eq_obj2id[eq])], model.eq_type[eq]
        if kind == int(_EQ.mjEQ_JOINT):
            dofs = [int(model.jnt_dofadr[joint]) for joint in ends if joint >= 0]
            if len(dofs) == 2 and dofs[0] not in mimics:
                mimics[dofs[0]] = Mimic(dofs[1], Polynomial(model.eq_data[eq, :5].copy()))
            else:
                bound.update(dofs)
        elif kind == int(_EQ.mjEQ_TENDON):
            for tendon in (end for end in ends if end >= 0):
                bound.update(model.ten_J_colind[model.ten_J_rowadr[tendon] :][: model.ten_J_rownnz[tendon]].tolist())
        elif kind in (int(_EQ.mjEQ_CONNECT), int(_EQ.mjEQ_WELD)):
            a, b = model.site_bodyid[ends] if model.eq_objtype[eq] == int(mujoco.mjtObj.mjOBJ_SITE) else ends
            bound |= chain(model, a) ^ chain(model, b)
    while tangled := [d for d, m in mimics.items() if m.leader in mimics or {d, m.leader} & bound]:
        for dof in tangled:
            bound |= {dof, mimics.pop(dof).leader}
    return mimics, bound
