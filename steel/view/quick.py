"""The experiment that `steel.explore` makes of a bare scene."""

import inspect
from typing import Any

import newton
import numpy as np
from newton import JointType

from steel import signals as s
from steel.experiment.experiment import Experiment
from steel.experiment.metrics import Plot
from steel.experiment.parameters import Slider
from steel.solver.arrays import host

_CURVES = 6  # in a plot, for all variants together


def quick_experiment(scene: Any, name: str = "scene", **keywords: Any) -> Experiment:
    """Keywords that `Experiment` does not take are the solver's options, as in `steel.rollout`."""
    known = inspect.signature(Experiment).parameters
    options = {key: keywords.pop(key) for key in list(keywords) if key not in known}
    keywords["options"] = {**(keywords.get("options") or {}), **options}
    draft = Experiment(name, scene, **keywords)
    if not draft.parameters and not any("dt" in variant.sets for variant in draft.variants):
        now = float(f"{1 / draft.dt:.12g}")
        rate = Slider("rate", now, now / 8, now * 8, unit="Hz", label="Step rate", log=True)
        keywords["sets"] = {**(keywords.get("sets") or {}), "dt": 1 / rate}
    if "plots" not in keywords:
        models = [[plan.model for plan in draft.plans(structure)] for structure in draft.structures()]
        keywords["plots"] = [*_motion(list(zip(*models, strict=True))), Plot("Energy", s.energy, unit="J")]
    return Experiment(name, scene, **keywords)


def _motion(variants: list[tuple[newton.Model, ...]]) -> list[Plot]:
    """A plot of the first few hinges, or else of sliding joints, or of heights. A variant has a model a structure."""
    smallest = [min(models, key=lambda model: model.joint_coord_count) for models in variants]
    found = [_curves(model) for model in smallest]
    for title, unit in (("Joint angle", "°"), ("Joint position", "m"), ("Height", "m")):
        names = list(dict.fromkeys(name for curves in found for name in curves[title]))[: max(_CURVES // len(found), 1)]
        if names:
            return [Plot(title, {name: [curves[title].get(name) for curves in found] for name in names}, unit=unit)]
    return []


def _curves(model: newton.Model) -> dict[str, dict[str, Any]]:
    kind, start = host(model, "joint_type", int), host(model, "joint_q_start", int)

    def named(labels: list[str], indices: Any) -> dict[str, int]:
        return {labels[i].rpartition("/")[2]: int(i) for i in indices[:_CURVES]}

    hinges, slides = (
        named(model.joint_label, np.flatnonzero(kind == k)) for k in (JointType.REVOLUTE, JointType.PRISMATIC)
    )
    bodies = named(model.body_label, range(model.body_count))
    return {
        "Joint angle": {name: np.degrees(s.q(start[j])) for name, j in hinges.items()},
        "Joint position": {name: s.q(start[j]) for name, j in slides.items()},
        "Height": {name: s.position(body, "xyz"[model.up_axis]) for name, body in bodies.items()},
    }
