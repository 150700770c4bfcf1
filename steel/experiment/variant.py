"""A variant: one scene of an experiment, and what the parameters set in it."""

import inspect
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import newton

from steel.experiment.parameters import Choice, Slider
from steel.solver.compile import quiet


@dataclass(eq=False)
class Variant:
    """One scene, drawn beside the experiment's others.

    `scene` is a ``newton.ModelBuilder``, a ``newton.Model``, or a function that returns one. The function may take
    choices, by name or as default arguments. `options` are the solver's. `sets` maps a target to a number, a formula,
    or an array of them. A target is a name, or a name and a NumPy index for each axis, as in ``("body_f", 1, 0)``:

    - an array of the model, such as ``"joint_armature"`` or ``("shape_material_mu", 0)``;
    - ``"mass"``, which sets ``body_mass`` and scales ``body_inertia`` with it;
    - a solver option, ``"dt"`` or ``"collide"``, indexed by world;
    - an input, whose formula may use the time or be a controller (`steel.control`): ``joint_target_q``,
      ``joint_target_qd``, ``joint_f``, ``body_f``, ``ctrl``, ``joint_friction``, ``joint_enabled``, or ``reset``,
      which returns a world to its start while it is 1.
    """

    label: str
    scene: Any
    _: KW_ONLY
    sets: Mapping[Any, Any] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not (isinstance(self.scene, newton.ModelBuilder | newton.Model) or callable(self.scene)):
            raise TypeError(f"A scene is a ModelBuilder, a Model or a function that returns one, not {self.scene!r}.")

    def choices(self, declared: Mapping[str, Any]) -> dict[str, Choice]:
        """The structural choices, by the name of the scene function's argument."""
        found = {}
        for name, argument in (inspect.signature(self.scene).parameters if callable(self.scene) else {}).items():
            given = argument.default if isinstance(argument.default, Choice | Slider) else declared.get(name)
            if isinstance(given, Choice):
                found[name] = given
            elif argument.default is argument.empty and argument.kind < argument.VAR_POSITIONAL:
                raise ValueError(
                    f"The scene of {self.label!r} takes {name!r}: list a Choice of that name in parameters."
                )
            elif isinstance(argument.default, Slider):
                raise ValueError(f"A slider cannot rebuild a scene: make {name!r} a Choice, or put it in sets.")
        return found

    def build(self, arguments: Mapping[str, Any]) -> newton.Model:
        scene = self.scene(**arguments) if callable(self.scene) else self.scene
        if not isinstance(scene, newton.ModelBuilder | newton.Model):
            raise TypeError(f"The scene function of {self.label!r} returned {scene!r}, not a ModelBuilder or a Model.")
        with quiet():
            return scene.finalize() if isinstance(scene, newton.ModelBuilder) else scene
