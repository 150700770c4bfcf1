"""Chromium and a real JupyterLab, for the interaction benchmark and the tests. Playwright is in the `test` extra."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Browser, Locator, Page, Playwright

PATIENCE = 120_000  # ms, on a busy machine that draws in software

_CHROMIUM_OPTIONS = ["--disable-background-networking", "--disable-component-update", "--enable-unsafe-swiftshader"]
_LAB_OPTIONS = [
    *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--LabApp.expose_app_in_browser=True"),
    *("--LabApp.news_url=None", "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"),
    "--LabApp.extension_manager=readonly",
]

_RUN_THROUGH = """async (last) => {
  const notebook = jupyterapp.shell.currentWidget.content;
  for (const [index, { model }] of notebook.widgets.slice(0, last + 1).entries()) {
    notebook.activeCellIndex = index;
    if (model.type === "code" && model.executionCount === null) await jupyterapp.commands.execute("notebook:run-cell");
  }
  await notebook.scrollToItem(last);
}"""


def launch_chromium(playwright: Playwright) -> Browser:
    """The one that STEEL_CHROMIUM names, or the one on PATH, or else Playwright's own."""
    path = os.environ.get("STEEL_CHROMIUM") or shutil.which("chromium")
    return playwright.chromium.launch(executable_path=path, args=_CHROMIUM_OPTIONS)


@contextlib.contextmanager
def open_in_lab(page: Page, notebook: Path, folder: Path, **environment: str) -> Iterator[None]:
    """Shows the notebook with an idle kernel, from a server that keeps to `folder` and asks the network for nothing."""
    shutil.copy(notebook, folder)
    homes = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    environment = os.environ | {name: str(folder / f".{name}") for name in homes} | environment
    log = folder / ".log"
    with log.open("w") as errors:
        command = [sys.executable, "-m", "jupyterlab", *_LAB_OPTIONS]
        server = subprocess.Popen(command, cwd=folder, env=environment, stdout=errors, stderr=errors)
    try:
        deadline = time.monotonic() + PATIENCE / 1000
        while "To access the server" not in log.read_text():
            if server.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"JupyterLab did not start:\n{log.read_text()}")
            time.sleep(0.1)
        about = json.loads((folder / ".JUPYTER_RUNTIME_DIR" / f"jpserver-{server.pid}.json").read_text())
        page.goto(f"{about['url']}lab/tree/{notebook.name}?token={about['token']}")
        page.wait_for_function("window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus === 'idle'")
        yield
    finally:
        server.terminate()
        server.wait(60)


def run_to_explorers(page: Page, notebook: Path) -> Iterator[Locator]:
    """Runs the open notebook as far as each of its explorers in turn."""
    for index, cell in enumerate(json.loads(notebook.read_bytes())["cells"]):
        if cell["cell_type"] == "code" and "steel.explore(" in "".join(cell["source"]):
            page.evaluate(_RUN_THROUGH, index)
            yield page.locator(".jp-mod-active .steel-explorer")
