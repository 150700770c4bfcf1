"""An ipywidgets control for each of an experiment's parameters."""

import contextlib
import math
from collections.abc import Mapping
from typing import Any

import ipywidgets
import traitlets

from steel.experiment.parameters import Slider

_MAX_BUTTONS, _MAX_LETTERS = 4, 30  # a longer choice is a menu


class _ExactSlider(traitlets.HasTraits):
    """What the two sliders share. js/slider.js gives their views the parameter's scale.

    With `continuous_update`, a view writes every value back as its track rounds it, and a logarithmic one turns 0 into
    its minimum. So the views are told that it is off, and js/slider.js reads `_continuous` instead.
    """

    continuous_update = traitlets.Bool(True).tag(sync=True, to_json=lambda value, widget: False)
    _continuous = traitlets.Bool(True).tag(sync=True)

    @traitlets.observe("continuous_update")
    def _copy_continuous_update(self, change: Any) -> None:
        self._continuous = change.new


class LinearSlider(_ExactSlider, ipywidgets.FloatSlider):
    def __init__(self, parameter: Slider, value: float, **looks: Any) -> None:
        low, high = min(parameter.low, value), max(parameter.high, value)
        super().__init__(value=value, min=low, max=high, step=parameter.step, **looks)

    def admit(self, value: float) -> None:
        """Make room for a value beyond the ends."""
        self.min, self.max = min(self.min, value), max(self.max, value)  # type: ignore[has-type]

    def get_state(self, key: Any = None, drop_defaults: bool = False) -> dict[str, Any]:
        return super().get_state(key)  # a browser's default step is not Python's


class LogSlider(_ExactSlider, ipywidgets.FloatLogSlider):
    """It may start at zero, and it reaches its ends exactly, which ``base ** max`` need not."""

    def __init__(self, parameter: Slider, value: float, **looks: Any) -> None:
        self._parameter, self._admitted = parameter, value
        ends = {"min": math.log10(parameter.floor), "max": math.log10(parameter.high)}
        super().__init__(value=value, step=0.01, **ends, **looks)

    def admit(self, value: float) -> None:
        """Make room for a value beyond the ends."""
        self._admitted = value

    def _end(self, exponent: float, declared: float) -> float:
        return declared if math.isclose(self.base**exponent, declared) else self.base**exponent

    @traitlets.validate("value")
    def _validate_value(self, proposal: Any) -> float:
        low = self._parameter.low and self._end(self.min, self._parameter.low)
        high = self._end(self.max, self._parameter.high)
        return proposal.value if proposal.value == self._admitted else min(max(proposal.value, low), high)

    @traitlets.validate("min")
    def _validate_min(self, proposal: Any) -> float:
        if proposal.value > self.max:
            raise traitlets.TraitError("Setting min > max")
        return proposal.value

    @traitlets.validate("max")
    def _validate_max(self, proposal: Any) -> float:
        if proposal.value < self.min:
            raise traitlets.TraitError("Setting max < min")
        return proposal.value

    @traitlets.observe("min", "max")
    def _keep_within_ends(self, change: Any) -> None:
        if self.comm is not None:  # not while it is being made
            self._admitted = math.nan
            self.value = self.value  # type: ignore[has-type]


def control(parameter: Any, value: Any) -> ipywidgets.ValueWidget:
    """The control of a `Slider` or a `Choice`."""
    description = f"{parameter.label} ({parameter.unit})" if parameter.unit else parameter.label
    looks = {"description": description, "style": {"description_width": "initial"}}
    if isinstance(parameter, Slider):
        kind = LogSlider if parameter.log else LinearSlider
        room = {"width": "auto", "max_width": "36rem"}  # a label and its unit leave no track in the default width
        return kind(parameter, value, behavior="snap", readout_format=",.6g", layout=room, **looks)
    short = len(parameter.values) <= _MAX_BUTTONS and len("".join(parameter.labels)) <= _MAX_LETTERS
    options = list(zip(parameter.labels, parameter.values, strict=True))
    return (ipywidgets.ToggleButtons if short else ipywidgets.Dropdown)(options=options, value=value, **looks)


def move(controls: Mapping[str, Any], values: Mapping[str, Any], *, from_browser: bool = False) -> None:
    """Give controls their values together: no observer runs until all have them.

    Values that came from the browser are not sent back, because a slider that is being dragged has moved on since.
    """
    with contextlib.ExitStack() as stack:
        for name, value in values.items():
            widget = controls[name]
            if isinstance(widget, LinearSlider | LogSlider):
                widget.admit(value)
                state = {"value": value}
            else:
                state = {"index": [option for _, option in widget.options].index(value)}
            if from_browser:
                stack.enter_context(widget._lock_property(**state))
            stack.enter_context(widget.hold_trait_notifications())
            widget.value = value
