"""A real JupyterLab, on a copy of one notebook."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import time

from tests.view.driving import PATIENCE, Reader

OPTIONS = [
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


@contextlib.contextmanager
def open_in_lab(page, notebook, folder, **environment):
    """Shows the notebook with an idle kernel, from a server that keeps to `folder` and asks the network for nothing."""
    shutil.copy(notebook, folder)
    homes = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    environment = os.environ | {name: str(folder / f".{name}") for name in homes} | environment
    log = folder / ".log"
    with log.open("w") as errors:
        command = [sys.executable, "-m", "jupyterlab", *OPTIONS]
        server = subprocess.Popen(command, cwd=folder, env=environment, stdout=errors, stderr=errors)
    try:
        deadline = time.monotonic() + PATIENCE / 1000
        while "To access the server" not in log.read_text():
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        about = json.loads((folder / ".JUPYTER_RUNTIME_DIR" / f"jpserver-{server.pid}.json").read_text())
        page.goto(f"{about['url']}lab/tree/{notebook.name}?token={about['token']}")
        page.wait_for_function("window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus === 'idle'")
        yield
    finally:
        server.terminate()
        server.wait(60)


def explorers(page, notebook):
    """Runs the open notebook as far as each of its explorers in turn."""
    for index, cell in enumerate(json.loads(notebook.read_bytes())["cells"]):
        if cell["cell_type"] == "code" and "steel.explore(" in "".join(cell["source"]):
            page.evaluate(_RUN_THROUGH, index)
            yield Reader(page.locator(".jp-mod-active .steel-explorer"))
