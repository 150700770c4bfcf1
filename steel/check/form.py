"""A control for each option of `check_robot`, labelled with the command's flag."""

import shlex
from typing import Any

import ipywidgets as widgets

from steel.check.analysis.settings import CHOICES
from steel.check.parsing import number, per_joint

_OWN = "default"
_TEXTS = {  # option: (label, example)
    "dt": ("--dt, in s", "0.002 or 1/500"),
    "control_rate": ("--control-rate, in Hz", "every step"),
    "ke": ("--ke", "200 *knee*=400"),
    "kd": ("--kd", "5 wrist=0.1"),
    "armature": ("--armature", "0.01"),
    "xacro_args": ("xacro arguments", "name:=value"),
    "package_dirs": ("--package-dir", "a folder"),
}
_PICKS: dict[str, tuple[str, dict[str, Any]]] = {  # option: (label, its values by name)
    name: ("--for" if name == "simulator" else f"--{name.replace('_', '-')}", {_OWN: None} | {v: v for v in values})
    for name, values in CHOICES.items()
} | {
    "floating": ("--floating", {_OWN: None, "floating": True, "fixed": False}),
    "self_collision": ("--self-collision", {"on": True, "off": False}),
}
_ORDER = (
    *("simulator", "dt", "integrator", "floating", "drives", "control_rate", "ke", "kd", "armature"),
    *("damping_mode", "spring_mode", "self_collision", "xacro_args", "package_dirs"),
)


def option_controls() -> dict[str, Any]:
    def control(name: str) -> Any:
        look = {"style": {"description_width": "10em"}, "layout": {"width": "20em", "max_width": "95%"}}
        if name in _PICKS:
            return widgets.Dropdown(description=_PICKS[name][0], options=list(_PICKS[name][1].items()), **look)
        label, example = _TEXTS[name]
        example = example if name == "control_rate" else f"such as {example}"
        return widgets.Text(description=label, placeholder=example, continuous_update=False, **look)

    return {name: control(name) for name in _ORDER}


def chosen_options(controls: dict[str, Any]) -> dict[str, Any]:
    """The keywords for `check_robot`. An empty field gives none."""
    options = {name: controls[name].value for name in _PICKS}
    for name, (label, _) in _TEXTS.items():
        if text := controls[name].value.strip():
            try:
                options[name] = _read(name, text)
            except ValueError as error:
                raise ValueError(f"{label.partition(',')[0]}: {error}") from None
    return options


def _read(name: str, text: str) -> Any:
    if name in ("dt", "control_rate"):
        return number(text)
    if name == "package_dirs":
        return [text.strip('"')]
    return shlex.split(text) if name == "xacro_args" else dict(map(per_joint, shlex.split(text)))
