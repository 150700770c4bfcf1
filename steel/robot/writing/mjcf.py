"""Changes to MJCF. Each is set on its own element, where it overrides any default class."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from steel.robot.changes import Change, written
from steel.robot.robot import Robot
from steel.robot.writing.elements import Element, Elements
from steel.robot.writing.text import Text

_OF_JOINT = {"armature": "armature", "damping": "damping", "friction": "frictionloss", "stiffness": "stiffness"}
_GAINS = {"position": ("kp", "kv"), "intvelocity": ("kp", "kv"), "velocity": ("kv",), "damper": ("kv",)}
_TURNS = ("quat", "axisangle", "xyaxes", "zaxis", "euler")
_FLAGS = {name[7:].lower() for bits in (mujoco.mjtDisableBit, mujoco.mjtEnableBit) for name in bits.__members__}


def index_of(robot: Robot, model: Any, change: Change) -> int | None:
    """Its number in `model`, the file compiled as it stands. None for what the loader has added."""
    if change.kind == "actuator":
        control = robot.actuator_names.index(change.name)
        return int(np.searchsorted(np.cumsum(model.actuator_ctrlnum), control, side="right"))
    loaded = robot.mujoco
    if change.kind == "link":
        labels = [loaded.body(body).name or f"body_{body}" for body in range(loaded.nbody)]
        return labels.index(change.name) if change.name in labels else None
    joint = robot.joint_names.index(change.name)
    body = loaded.jnt_bodyid[joint]
    return int(model.body_jntadr[body] + joint - loaded.body_jntadr[body]) if model.body_jntnum[body] else None


def compiled_value(model: Any, change: Change, index: int) -> Any:
    quantity = change.quantity
    if change.kind == "link":
        turn = np.zeros(9)
        mujoco.mju_quat2Mat(turn, model.body_iquat[index])
        inertia = turn.reshape(3, 3) * model.body_inertia[index] @ turn.reshape(3, 3).T
        return {"mass": model.body_mass[index], "com": model.body_ipos[index], "inertia": inertia}[quantity]
    if quantity == "ctrl_range":
        return model.actuator_ctrlrange[model.actuator_ctrladr[index]]
    if change.kind == "actuator":
        gains = model.actuator_biasprm[index] if model.actuator_biastype[index] else model.actuator_gainprm[index]
        return {"kp": -gains[1], "kv": -gains[2], "force_range": model.actuator_forcerange[index]}[quantity]
    if quantity in ("armature", "damping", "friction"):
        return getattr(model, f"dof_{_OF_JOINT[quantity]}")[model.jnt_dofadr[index]]
    fields = {"stiffness": model.jnt_stiffness, "range": model.jnt_range, "effort": model.jnt_actfrcrange[:, 1]}
    return fields[quantity][index]


class Editor:
    def __init__(self, robot: Robot, model: Any, elements: Elements, texts: dict[Path, Text]) -> None:
        self._robot, self._model, self._elements, self._texts = robot, model, elements, texts
        names = {
            "joint": [model.joint(i).name for i in range(model.njnt)],
            "actuator": [model.actuator(i).name for i in range(len(model.actuator_trntype))],
            "link": [model.body(i).name for i in range(1, model.nbody)],
        }
        self._sources = {kind: elements.sources(kind, names[kind]) for kind in names}
        self._sources["link"].insert(0, None)

    def apply(self, changes: Sequence[Change]) -> list[Change]:
        """Returns those that the file cannot hold."""
        groups: dict[tuple[str, int | None], dict[str, Change]] = {}
        for change in changes:
            if change.kind == "option":
                self._option(change)
            else:
                key = change.kind, index_of(self._robot, self._model, change)
                groups.setdefault(key, {})[change.quantity] = change
        unheld = []
        for (kind, index), group in groups.items():
            element = None if index is None else self._sources[kind][index]
            # An element that stands for several copies can only give them all the same value.
            copies = [groups.get((kind, i), {}) for i, other in enumerate(self._sources[kind]) if other == element]
            wanted = {
                quantity: change.value
                for quantity, change in group.items()
                if all(quantity in copy and np.array_equal(copy[quantity].value, change.value) for copy in copies)
            }
            held = getattr(self, f"_{kind}")(element, index, wanted) if element and wanted else ()
            unheld += [change for quantity, change in group.items() if quantity not in wanted.keys() & held]
        return unheld

    def _set(self, element: Element, values: dict[str, Any]) -> None:
        self._texts[element.path].set(element.node, {k: None if v is None else written(v) for k, v in values.items()})

    def _child(self, element: Element, tag: str) -> Element:
        found = self._elements.under(element, tag)
        return found[-1] if found else element._replace(node=self._texts[element.path].child(element.node, tag))

    def _option(self, change: Change) -> None:
        elements, key, value = self._elements, change.quantity, change.value
        if not key.isidentifier():
            raise ValueError(f"MJCF has no option {key!r}")
        root = elements.root(elements.main)
        if isinstance(value, bool) or (key in _FLAGS and isinstance(value, str) and value in ("enable", "disable")):
            word = value if isinstance(value, str) else "enable" if value else "disable"
            self._set(self._child(self._child(root, "option"), "flag"), {key: word})
        elif stated := elements.setting(root.main, "option", key):
            self._set(stated, {key: value})
        else:
            self._set(root._replace(node=self._texts[root.path].child(root.node, "option")), {key: value})

    def _joint(self, element: Element, index: int, wanted: dict[str, Any]) -> list[str]:
        if element.node.tag == "freejoint":
            return []
        for quantity, value in wanted.items():
            if key := _OF_JOINT.get(quantity):  # further numbers are a polynomial's
                self._set(element, {key: " ".join([written(value), *element.node.get(key, "").split()[1:]])})
            elif quantity == "range":
                angle = self._elements.setting(element.main, "compiler", "angle")
                radians = angle is not None and angle.node.get("angle") == "radian"
                scale = 1 if radians or self._model.jnt_type[index] == mujoco.mjtJoint.mjJNT_SLIDE else 180 / math.pi
                self._range(element, "range", "limited", np.multiply(value, scale), self._model.jnt_limited[index])
            elif quantity == "effort":
                limited = self._model.jnt_actfrclimited[index]
                self._range(element, "actuatorfrcrange", "actuatorfrclimited", (-value, value), limited)
        return [*_OF_JOINT, "range", "effort"]

    def _range(self, element: Element, key: str, switch: str, value: Any, limited: bool) -> None:
        self._set(element, {key: value} | ({} if limited else {switch: "true"}))

    def _actuator(self, element: Element, index: int, wanted: dict[str, Any]) -> list[str]:
        model, tag = self._model, element.node.tag
        if "force_range" in wanted:
            self._range(
                element, "forcerange", "forcelimited", wanted["force_range"], model.actuator_forcelimited[index]
            )
        if "ctrl_range" in wanted:
            limited = model.actuator_ctrllimited[model.actuator_ctrladr[index]]
            self._range(element, "ctrlrange", "ctrllimited", wanted["ctrl_range"], limited)
        held = list(_GAINS.get(tag, ()))
        self._set(element, {key: wanted[key] for key in held if key in wanted})
        if "kv" in wanted and held:
            self._set(element, {"dampratio": None})
        affine = tag == "general" and model.actuator_biastype[index] == mujoco.mjtBias.mjBIAS_AFFINE
        if affine and wanted.keys() & {"kp", "kv"}:
            gain, bias = model.actuator_gainprm[index, :3].copy(), model.actuator_biasprm[index, :3].copy()
            new = np.array([bias[0], -wanted.get("kp", -bias[1]), -wanted.get("kv", -bias[2])])
            # A control keeps its meaning, a position or a velocity to reach, if its gain follows the feedback's.
            term = 1 if bias[1] else 2 if gain[0] == -bias[2] else 0
            if term and bias[term] and (ratio := new[term] / bias[term]) != 1:
                new[0] *= ratio
                self._set(element, {"gainprm": (gain * ratio)[: 3 if gain[1:].any() else 1]})
            self._set(element, {"biasprm": new})
            held += ["kp", "kv"]
        return [*held, "force_range", "ctrl_range"]

    def _link(self, element: Element, index: int, wanted: dict[str, Any]) -> list[str]:
        total = self._elements.setting(element.main, "compiler", "settotalmass")
        if total and float(total.node.attrib["settotalmass"]) > 0:  # which would scale every mass to make up for it
            return []
        forced = self._elements.setting(element.main, "compiler", "inertiafromgeom")
        stated = bool(self._elements.under(element, "inertial"))
        if forced and forced.node.get("inertiafromgeom") == "true":  # which would overrule an <inertial>
            bodies = self._elements.all("link", element.main)
            if any(self._elements.under(body, "inertial") for body in bodies):
                return []
            self._set(forced, {"inertiafromgeom": "auto"})
        own = {q: compiled_value(self._model, Change("link", "", q, None), index) for q in ("com", "mass", "inertia")}
        inertial = self._child(element, "inertial")
        for quantity, value in (wanted if stated else own | wanted).items():
            if quantity == "inertia":
                tensor = np.asarray(value, float)
                tensor = np.where(abs(tensor) > 1e-12 * abs(tensor).max(), tensor, 0)
                products = tensor[[0, 0, 1], [1, 2, 2]]
                values = (
                    {"fullinertia": [*np.diag(tensor), *products]}
                    if products.any()
                    else {"diaginertia": np.diag(tensor)}
                )
                self._set(inertial, dict.fromkeys((*_TURNS, "fullinertia", "diaginertia")) | values)
            else:
                self._set(inertial, {"pos" if quantity == "com" else "mass": value})
        return list(wanted)
