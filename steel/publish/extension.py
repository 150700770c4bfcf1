"""The Sphinx extension that makes a Jupyter Book's explorers work with no kernel and no outside request."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath
from typing import Any

import nbformat
import warp as wp
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.errors import SphinxError
from sphinx.util.logging import getLogger

from steel import __version__
from steel.experiment.bundle import PUBLISHING
from steel.experiment.kernel import rollout_kernel
from steel.experiment.launch import cores
from steel.files import write_whole
from steel.solver.compile import load_kernel

from . import notebooks, reference, vendor
from .progress import say, working
from .wasm import solver_script

MAX_KERNELS = 4
_log = getLogger(__name__)


class BuildError(SphinxError):
    category = "Cannot build"


def _configure(app: Sphinx, config: Config) -> None:
    config.mathjax_path = "steel/tex-svg-full.js"
    config.nb_ipywidgets_js = {"steel/solver.js": {"defer": "defer"}, "steel/widgets.js": {"defer": "defer"}}
    config.nb_merge_streams = config.nb_execution_raise_on_error = True
    config.html_static_path = [*config.html_static_path, str(Path(__file__).parent / "static")]
    config.html_context = {"default_mode": "auto", **config.html_context}
    # With its default, the theme's menu button does nothing on a phone.
    config.html_theme_options = {"navbar_persistent": [], **config.html_theme_options}
    config.html_favicon = config.html_favicon or str(Path(__file__).parent / "static" / "steel.svg")
    config.exclude_patterns = [*config.exclude_patterns, ".*", "**/.*", "node_modules"]


class Pages:
    """Executes the .ipynb pages, several at once, and hands Sphinx the results in place of the files."""

    def __init__(self) -> None:
        self.executed: dict[str, str] = {}
        self.skipped: list[str] = []

    def take_over(self, app: Sphinx, config: Config) -> None:
        """Leave MyST-NB only the notebooks that are written in Markdown."""
        self.skipped = ["*"] if config.nb_execution_mode == "off" else list(config.nb_execution_excludepatterns)
        config.nb_execution_excludepatterns = [*self.skipped, "*.ipynb"]
        os.environ[PUBLISHING] = "1"

    def prepare(self, app: Sphinx, env: Any, docnames: list[str]) -> None:
        paths = {name: Path(env.doc2path(name)) for name in docnames}
        chosen = {name: path for name, path in paths.items() if path.suffix == ".ipynb" and not self._skips(path)}
        folder = Path(app.outdir, "_static", "steel")
        folder.mkdir(parents=True, exist_ok=True)
        wp.config.log_level = wp.LOG_WARNING
        try:
            sources = {name: notebooks.read(path) for name, path in chosen.items()}
            for name, content in vendor.book_files().items():
                write_whole(folder / name, content)
            # Compiling to WebAssembly takes one kernel's place in the pool until it is done.
            with ThreadPoolExecutor(min(cores(), MAX_KERNELS)) as pool:
                script = pool.submit(solver_script)
                if len(chosen) > 1:
                    load_kernel(rollout_kernel, wp.get_device())  # or each of the first notebooks would compile it
                self._execute_all(app, pool, chosen, sources)
                write_whole(folder / "solver.js", script.result())
        except (OSError, ValueError, RuntimeError) as error:
            raise BuildError(str(error)) from None
        say("writing the pages")

    def _skips(self, path: Path) -> bool:
        return any(PurePosixPath(path.as_posix()).match(pattern) for pattern in self.skipped)

    def _execute_all(self, app: Sphinx, pool: ThreadPoolExecutor, paths: dict[str, Path], sources: Any) -> None:
        timeout = app.config.nb_execution_timeout

        def execute(name: str) -> tuple[notebooks.Executed, float]:
            start = time.monotonic()
            return notebooks.execute(sources[name], paths[name].parent, timeout), time.monotonic() - start

        if not paths:
            return
        with working(f"executing {len(paths)} notebook{'s' * (len(paths) > 1)}"):
            for number, (name, (result, seconds)) in enumerate(zip(paths, pool.map(execute, paths), strict=True), 1):
                say(f"[{number}/{len(paths)}] {name}, {seconds:.0f} s")
                for note in result.notes:
                    say(f"note: in {name}, {note}")
                for fault in result.faults:
                    _log.warning("%s", fault, location=name)
                self.executed[name] = nbformat.writes(result.notebook)

    def substitute(self, app: Sphinx, docname: str, source: list[str]) -> None:
        source[0] = self.executed.pop(docname, source[0])


def setup(app: Sphinx) -> dict[str, Any]:
    pages = Pages()
    app.connect("config-inited", _configure)
    app.connect("config-inited", pages.take_over)
    app.connect("env-before-read-docs", pages.prepare)
    app.connect("source-read", pages.substitute)
    app.add_css_file("steel.css", priority=900)
    app.add_directive("steel-options", reference.OptionTables)
    app.add_directive("steel-command", reference.CommandTable)
    return {"version": __version__, "parallel_read_safe": False}
