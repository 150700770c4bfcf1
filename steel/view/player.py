"""The widget that plays runs: 3D view, plots and readouts. What it shows comes from an experiment or a replay file."""

import itertools
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

import anywidget
import ipywidgets
import numpy as np
import traitlets

from steel.experiment.chart import PALETTE
from steel.view import renderer
from steel.view.assets import import_expression, text

_serials = itertools.count()


class Player(anywidget.AnyWidget):
    """`spec` is as `Experiment.spec` gives it, and `scenery` as `Scenery.data` does."""

    # anywidget gives a module only 2 s to start, so this one does not wait for those that it imports.
    _esm = f"""
        const loaded = {import_expression("view/js/explorer.js", "view/js/*.js")};
        export default {{
          initialize: (context) => void loaded.then(({{ initialize }}) => initialize(context)),
          render: (context) => loaded.then(({{ render }}) => render(context)),
        }};"""
    _css = text("explorer.css")

    _spec = traitlets.Dict().tag(sync=True)
    _scenery = traitlets.Dict().tag(sync=True)
    _shown = traitlets.Dict().tag(sync=True)
    _bundle = traitlets.Bytes().tag(sync=True)
    _obstacle = traitlets.Unicode().tag(sync=True)
    _serial = traitlets.Int().tag(sync=True)  # tells apart explorers of one name
    _controls = traitlets.Dict().tag(sync=True, **ipywidgets.widget_serialization)
    _renderer = traitlets.Instance(ipywidgets.Widget).tag(sync=True, **ipywidgets.widget_serialization)

    experiment: Any = None

    def __init__(
        self,
        spec: dict[str, Any],
        scenery: dict[str, Any],
        shown: dict[str, Any],
        controls: dict[str, Any] | None = None,
    ) -> None:
        self.title = spec["title"]
        spec = {"map": None, **spec, "palette": PALETTE}
        super().__init__(
            _spec=spec,
            _scenery=scenery,
            _shown=shown,
            _controls=controls or {},
            _renderer=renderer.build(),
            _serial=next(_serials),
        )

    @property
    def controls(self) -> Mapping[str, Any]:
        """Each parameter's ipywidgets control, by name."""
        return MappingProxyType(self._controls)

    def __repr__(self) -> str:
        return f"<Explorer of {self.title!r}: it shows in JupyterLab, or in a page written by steel.save_html>"

    def get_state(self, key: Any = None, drop_defaults: bool = False) -> dict[str, Any]:
        return super().get_state(key)  # anywidget's script and view name are defaults that a browser does not know

    def include_solver(self) -> None:
        """Carry what a page needs to simulate without Python, or the reason why it cannot. A replay needs nothing."""

    def close(self) -> None:
        renderer.close([self._trait_values.get(name) for name in ("_renderer", "layout")])
        renderer.close(list(self._trait_values.get("_controls", {}).values()))
        super().close()


def packed(run: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """A run's arrays as they travel to the browser."""
    return {name: {"shape": array.shape, "data": np.asarray(array, "<f4").tobytes()} for name, array in run.items()}
