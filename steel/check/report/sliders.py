"""The explorer's sliders, what they do to the robot as it was given, and where they put it against the limit."""

from collections.abc import Callable
from typing import Any

import numpy as np

from steel.check.analysis.explicit import terms, worst_margin
from steel.check.analysis.settings import LARGEST_STEP, SMALLEST_STEP
from steel.check.rules.findings import Case
from steel.experiment.metrics import Try
from steel.experiment.parameters import Choice, Slider
from steel.simulation.expression import Expr, apply

_MODES = ["explicit", "implicit"]


class Sliders:
    def __init__(self, case: Case) -> None:
        self._case, setup = case, case.setup
        slowest, fastest = 1 / LARGEST_STEP, min(max(2000, 2 / setup.dt), 1 / SMALLEST_STEP)
        now = float(np.clip(round(1 / setup.dt, 6), slowest, fastest))
        self.rate = Slider("rate", now, slowest, fastest, unit="Hz", label="Steps a second", log=True)
        self.armature = Slider("armature", 0, 0, 1, unit="kg·m²", label="Added armature", log=True, floor=1e-6)
        gain = Slider("gain", 1, 0.01, 100, unit="×", label="Drive stiffness", log=True)
        self._effort = Slider("effort", 1, 0.01, 100, unit="×", label="Effort limits", log=True)
        own = setup.steels_integrator
        integrators = list(dict.fromkeys(["euler", "stable", own]))
        self._options = {"dt": 1 / self.rate, "integrator": Choice("integrator", integrators, own)}
        self._factors: dict[str, Any] = dict.fromkeys(("joint_target_ke", "actuator_kp"), gain)
        self._factors |= dict.fromkeys(("joint_target_kd", "actuator_kv"), np.sqrt(gain))  # the damping ratio stays
        self.tries = [Try("A quarter of the step", rate=min(4 * now, fastest)), Try("Armature 0.01", armature=0.01)]
        self._factors |= {"loop_ke": gain, "loop_kd": np.sqrt(gain), "loop_effort": self._effort}
        self.control_rate: Any = None
        if setup.looped.any() and setup.decimation > 1:
            held = 1 / setup.period
            wanted = Slider("control_rate", held, min(held, 5), fastest, unit="Hz", log=True)
            self.control_rate = apply("minimum", wanted, self.rate)
            self.tries.append(Try("PD at every step", control_rate=now))
        for term, field, label in (("damping", "damping", "Joint damping"), ("spring", "stiffness", "Joint springs")):
            if getattr(setup, f"joint_{field}").any():
                self._factors[f"joint_{field}"] = Slider(field, 1, 0, 100, unit="×", label=label, log=True, floor=1e-4)
                self._add_mode(term, term)
        if case.robot.actuators.kv.any() and not setup.looped.any():
            self._add_mode("actuator", "actuators")

    def _add_mode(self, term: str, words: str) -> None:
        name = f"{term}_mode"
        mode = getattr(self._case.setup, name)
        self._options[name], other = Choice(name, _MODES, mode), _MODES[mode == "explicit"]
        self.tries.append(Try(f"{other.capitalize()} {words}", **{name: other}))

    def applied(self, sets: dict[str, Any]) -> dict[str, Any]:
        """`sets` are a trial's, in Newton's order."""
        robot, sets = self._case.robot, sets | self._options
        for name in sets.keys() & self._factors.keys():
            sets[name] = _scaled(sets[name], self._factors[name])
        sets["joint_effort_limit"] = _scaled(sets["joint_effort_limit"], self._effort)
        moving = np.isin(np.arange(len(sets["joint_armature"])), robot.in_newton.dofs[~robot.mask("free")])
        sets["joint_armature"] = _mapped(sets["joint_armature"], lambda at, v: v + self.armature if moving[at] else v)
        if "actuator_bias" in sets:
            bias, stiffer, thicker = sets["actuator_bias"], self._factors["actuator_kp"], self._factors["actuator_kv"]
            servo, damper = ([isinstance(x, Expr) or x != 0 for x in bias[:, column]] for column in (1, 2))

            def factor(row: int) -> Any:
                return stiffer if servo[row] else thicker if damper[row] else self._effort

            sets["actuator_gain"] = _mapped(sets["actuator_gain"], lambda at, v: _times(v, factor(at[0])))
            sets["actuator_bias"] = _mapped(bias, lambda at, v: _times(v, thicker if at[1] == 2 else factor(at[0])))
            sets["actuator_force_range"] = _scaled(sets["actuator_force_range"], self._effort)
        return sets

    def share(self) -> Any:
        """`worst_margin` as a formula of the sliders. None if nothing is explicit, or the explorer cannot show it.

        A formula cannot solve for the worst motion, so it takes the worst of those that are so in a few setups.
        """
        poses, setup = self._case.poses, self._case.setup
        if setup.integrator in ("rk4", "discrete") or setup.decimation > 1:
            return None
        moving, h, share = ~self._case.robot.mask("free"), self._options["dt"], None
        modes = {name: "explicit" for name in self._options if name.endswith("_mode")}
        for change, added in [({}, 0.0), *((modes, added) for added in (0, 1e-4, 1e-2))]:
            worst = worst_margin(
                poses, setup.changed(change | {"joint_armature": setup.joint_armature + added * moving})
            )
            if (v := worst.motion) is None:
                continue
            need: Any = 0.0
            has = float(v @ poses.mass_matrix[worst.pose] @ v + setup.joint_armature @ v**2)
            has = has + self.armature * float(moving @ v**2)
            for term in terms(poses, setup, driven=worst.driven):
                amount = term.weight(h, h) * float(term.along(worst.pose, v).sum()) * self._factors.get(term.field, 1)
                explicit = self._options[term.mode] == "explicit" if term.mode in modes else term.explicit
                need, has = need + amount * explicit, has + amount * (1 - explicit)
            share = need / has if share is None else np.maximum(share, need / has)
        return share


def _mapped(values: np.ndarray, function: Callable[[tuple[int, ...], Any], Any]) -> np.ndarray:
    cells = np.empty(values.shape, object)
    for at in np.ndindex(values.shape):
        cells[at] = function(at, values[at] if isinstance(values[at], Expr) else float(values[at]))
    return cells


def _times(value: Any, factor: Any) -> Any:
    return factor * value if isinstance(value, Expr) or 0 < abs(value) < np.inf else value


def _scaled(values: np.ndarray, factor: Any) -> np.ndarray:
    return _mapped(values, lambda _, value: _times(value, factor))
