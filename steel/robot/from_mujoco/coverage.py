"""What a compiled model asks for that the conversion does not read.

Every array of the model is `READ`, or has `NO_EFFECT` on the motion, or else must hold its default. So a field that a
later MuJoCo adds is named as soon as a file uses it.
"""

import functools
import re
from typing import Any

import mujoco
import numpy as np

from steel.robot.from_mujoco.bodies import BALL, FREE
from steel.robot.from_mujoco.source import Conversion

READ = re.compile(
    r"body_(pos|quat|ipos|iquat|mass|inertia|gravcomp|parentid|rootid|weldid|invweight0)"
    r"|jnt_(type|axis|pos|stiffness|limited|range|margin|solref|solimp|actfrclimited|actfrcrange|actgravcomp)"
    r"|dof_(armature|damping|frictionloss|solref|solimp|invweight0)|qpos0|qpos_spring"
    r"|geom_(type|size|pos|quat|friction|condim|contype|conaffinity|priority|solref|solimp|margin|dataid|adhesion)"
    r"|site_(pos|quat)|(mesh|hfield|exclude|wrap|eq)_.*|key_(qpos|qvel|act|ctrl)"
    r"|pair_(geom1|geom2|dim|friction|margin|solref|solimp)"
    r"|tendon_(stiffness|damping|armature|frictionloss|lengthspring|limited|range|margin|sol(ref|imp)_(lim|fri)|invweight0)"
    r"|actuator_((trn|dyn|gain|bias)(type|prm|id)|gear|(ctrl|force|act)(limited|range)|actearly|armature|damping|group)"
    r"|actuator_(plugin|cranklength|lengthrange|ctrlspec)"
    r"|opt\.(timestep|gravity|wind|density|viscosity|integrator|fricmix|disableflags|enableflags|disableactuator)"
)
# Bookkeeping and what the compiler derives; looks, sensors and users' data; and the settings of MuJoCo's own solvers.
NO_EFFECT = re.compile(
    r".*(adr|num|_ind|colind|rownnz|bodyid|jntid|treeid|actuatorid|_user|_group|_rgba|_matid|sameframe|signature|0)"
    r"|(bvh|oct|tree|efm|map|D_|ten_J).*|body_(contype|conaffinity|margin|simple|subtreemass|mocapid)"
    r"|dof_(parentid|length)|geom_(aabb|rbound|gap|castshadow)|pair_gap|tendon_(type|width)|key_(time|mpos|mquat|plastic)"
    r"|(cam|light|mat|tex|skin|site|sensor|numeric|text|tuple|name|flex|plugin).*|(body|geom)_plugin"
    r"|opt\.(solver|cone|impratio|jacobian|magnetic|o_.*|.*iterations|.*tolerance|sdf_initpoints)"
)
_OWNERS = {"body": "body", "jnt": "joint", "geom": "geom", "tendon": "tendon", "actuator": "actuator", "pair": "pair"}
_WORDS = {
    "actuator_delay": "actuators' delays",
    "actuator_history": "actuators' delays",
    "geom_fluid": "the ellipsoid model of fluid forces",
    "geom_surfacevel": "geoms' surface velocities",
}
_DEFAULTS = """<mujoco><worldbody>
<body><joint name="j"/><geom name="a" size="1"/><site/></body><geom name="b" size="1"/>
</worldbody><tendon><fixed><joint joint="j" coef="1"/></fixed></tendon><actuator><general joint="j"/></actuator>
<contact><pair geom1="a" geom2="b"/></contact></mujoco>"""


@functools.cache
def _default_model() -> Any:
    return mujoco.MjModel.from_xml_string(_DEFAULTS)


def unread_fields(m: Any) -> list[str]:
    """The names of the arrays and options that must hold their defaults."""
    names = [name for name in dir(m) if name[0] != "_" and isinstance(getattr(m, name), np.ndarray)]
    names += [f"opt.{name}" for name in dir(m.opt) if name[0] != "_"]
    return [name for name in names if not (READ.fullmatch(name) or NO_EFFECT.fullmatch(name))]


def name_unread(c: Conversion) -> None:
    m = c.m
    for name in unread_fields(m):
        if name.startswith("opt."):
            if np.any(getattr(m.opt, name[4:]) != getattr(_default_model().opt, name[4:])):
                c.leave_out(f"the option {name[4:]}")
            continue
        values, default, prefix = getattr(m, name), getattr(_default_model(), name), name.partition("_")[0]
        changed = (values != (default[-1] if len(default) else 0)).reshape(len(values), -1 if values.size else 0)
        for row in np.flatnonzero(changed.any(axis=1)):
            owner = ("joint", m.dof_jntid[row]) if prefix == "dof" else (_OWNERS.get(prefix), row)
            c.leave_out(_WORDS.get(name, name), *owner)
    _name_unsupported_values(c)


def _name_unsupported_values(c: Conversion) -> None:
    """The uses of fields that are read which the conversion cannot follow."""
    m, free = c.m, c.m.jnt_type == FREE

    def any_dof(values: np.ndarray) -> np.ndarray:
        return np.bincount(m.dof_jntid, values, m.njnt) > 0

    off_centre = m.body_ipos[m.jnt_bodyid].any(axis=1)
    own_margin = ~np.isclose(m.pair_margin, m.geom_margin[m.pair_geom1] + m.geom_margin[m.pair_geom2], atol=1e-3)
    for what, kind, mask in (
        (
            "springs, damping and friction on free joints",
            "joint",
            free & ((m.jnt_stiffness > 0) | any_dof(m.dof_damping + m.dof_frictionloss)),
        ),
        ("the lever of a free joint's armature", "joint", free & off_centre & any_dof(m.dof_armature)),
        ("the turning axes of a ball joint's friction", "joint", (m.jnt_type == BALL) & any_dof(m.dof_frictionloss)),
        (
            "the nearer end of an uneven actuatorfrcrange",
            "joint",
            m.jnt_actfrclimited & (m.jnt_actfrcrange.sum(axis=1) != 0),
        ),
        ("gravity compensation's share of actuatorfrcrange", "joint", m.jnt_actfrclimited & m.jnt_actgravcomp),
        ("pairs' own torsional and rolling friction", "pair", m.pair_dim > 3),
        ("anisotropic friction", "pair", (m.pair_dim > 1) & (m.pair_friction[:, 0] != m.pair_friction[:, 1])),
        ("pairs' own margins", "pair", own_margin),
        ("flex bodies", "flex", np.ones(m.nflex, bool)),
        ("plugins of bodies", "body", m.body_plugin >= 0),
    ):
        for index in np.flatnonzero(mask):
            c.leave_out(what, kind, index)
    enabled = [
        flag
        for flag in ("OVERRIDE", "IPC", "SPECULATIVE")
        if m.opt.enableflags & int(getattr(mujoco.mjtEnableBit, f"mjENBL_{flag}"))
    ]
    for flag in enabled + ["REFSAFE"] * (not c.on("REFSAFE")):
        c.leave_out(f"the flag {flag.lower()}")
