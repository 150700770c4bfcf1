"""A button that uploads files of any size to the kernel."""

from pathlib import Path
from typing import Any

import anywidget
import traitlets

MAX_BYTES = 500_000_000  # of all the files of one upload


class Upload(anywidget.AnyWidget):
    """Like `ipywidgets.FileUpload`, which sends everything in one message, and so loses its connection at 10 MiB.

    This one sends a piece at a time. `value` has a `name` and a `content` for each file, once all have arrived.
    """

    _esm = Path(__file__).with_name("upload.js").read_text(encoding="utf-8")
    _max_bytes = traitlets.Int(MAX_BYTES).tag(sync=True)

    description = traitlets.Unicode("Upload").tag(sync=True)
    disabled = traitlets.Bool(False).tag(sync=True)
    value = traitlets.Tuple()

    def __init__(self, **traits: Any) -> None:
        super().__init__(**traits)
        self._upload: str | None = None
        self._files: list[dict[str, Any]] = []
        self.on_msg(self._receive)

    def get_state(self, key: Any = None, drop_defaults: bool = False) -> dict[str, Any]:
        return super().get_state(key)  # anywidget's script and view name are defaults that a browser does not know

    def _receive(self, _: Any, message: dict[str, Any], buffers: list[memoryview]) -> None:
        if "names" in message:  # a new upload, which ends any that was left unfinished
            self._upload = message["upload"]
            self._files = [{"name": name, "content": bytearray()} for name in message["names"]]
        if message["upload"] != self._upload:
            return
        if "file" in message:
            self._files[message["file"]]["content"] += buffers[0]
        self.send({"upload": self._upload})
        if "done" in message:
            files, self._files, self._upload = self._files, [], None
            self.value = ()  # so that the same files can be chosen again
            self.value = tuple(files)
