"""The Sphinx extension that makes a Jupyter Book's explorers work with no kernel and no outside request."""

import os
from pathlib import Path, PurePosixPath
from typing import Any

from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.errors import SphinxError
from sphinx.util.logging import getLogger

from steel import __version__
from steel.files import write_whole

from . import reference, vendor
from .progress import say

_STATIC = Path(__file__).parent / "static"
_log = getLogger(__name__)


class BuildError(SphinxError):
    category = "Cannot build"


def _configure(app: Sphinx, config: Config) -> None:
    config.mathjax_path = "steel/tex-svg-full.js"
    config.nb_ipywidgets_js = {"steel/solver.js": {"defer": "defer"}, "steel/widgets.js": {"defer": "defer"}}
    config.nb_merge_streams = config.nb_execution_raise_on_error = True
    config.html_static_path = [*config.html_static_path, str(_STATIC)]
    config.html_context = {"default_mode": "auto", **config.html_context}
    # With its default, the theme's menu button does nothing on a phone.
    config.html_theme_options = {"navbar_persistent": [], **config.html_theme_options}
    config.html_favicon = config.html_favicon or str(_STATIC / "steel.svg")
    config.exclude_patterns = [*config.exclude_patterns, ".*", "**/.*", "node_modules"]


def _each_script_once(app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: Any) -> None:
    """Sphinx 7 repeats the inline scripts that extensions add late, and a repeated `const` is an error."""
    scripts = context["script_files"]
    scripts[:] = {(script.filename, str(script.attributes)): script for script in scripts}.values()


def _add_search_script(app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: Any) -> None:
    if page == "search":
        app.add_js_file("steel-search.js")


class Pages:
    """Executes the .ipynb pages before Sphinx reads them, and hands it the results in place of the files."""

    def __init__(self) -> None:
        self.executed: dict[str, str] = {}
        self.skipped: list[str] = []

    def take_over(self, app: Sphinx, config: Config) -> None:
        """Leave MyST-NB only the notebooks that are written in Markdown."""
        self.skipped = ["*"] if config.nb_execution_mode == "off" else list(config.nb_execution_excludepatterns)
        config.nb_execution_excludepatterns = [*self.skipped, "*.ipynb"]

    def prepare(self, app: Sphinx, env: Any, docnames: list[str]) -> None:
        paths = {name: Path(env.doc2path(name)) for name in docnames}
        folder = Path(app.outdir, "_static", "steel")
        folder.mkdir(parents=True, exist_ok=True)
        try:
            for name, content in vendor.book_files().items():
                write_whole(folder / name, content)
            if any(path.suffix == ".ipynb" or b"{code-cell}" in path.read_bytes() for path in paths.values()):
                write_whole(folder / "solver.js", self._execute(paths, app.config.nb_execution_timeout))
        except (OSError, ValueError, RuntimeError) as error:
            raise BuildError(str(error)) from None
        say("writing the pages")

    def _execute(self, pages: dict[str, Path], timeout: int | None) -> str:
        """Execute the notebooks among the pages, and return the solver's script."""
        from steel.experiment.bundle import PUBLISHING  # these load Warp, which pages of text do without

        from .batch import execute_all

        os.environ[PUBLISHING] = "1"  # for the kernels that MyST-NB starts
        paths = {
            name: path
            for name, path in pages.items()
            if path.suffix == ".ipynb" and not any(map(PurePosixPath(path.as_posix()).match, self.skipped))
        }
        results, script = execute_all(paths, timeout)
        for name, result in results.items():
            self.executed[name] = result.text()
            for fault in result.faults:
                _log.warning("%s", fault, location=name)
        return script

    def substitute(self, app: Sphinx, docname: str, source: list[str]) -> None:
        source[0] = self.executed.pop(docname, source[0])


def setup(app: Sphinx) -> dict[str, Any]:
    pages = Pages()
    app.connect("config-inited", _configure)
    app.connect("config-inited", pages.take_over)
    app.connect("env-before-read-docs", pages.prepare)
    app.connect("source-read", pages.substitute)
    app.connect("html-page-context", _each_script_once, priority=900)
    app.connect("html-page-context", _add_search_script)
    app.add_js_file("steel-tables.js")
    app.add_css_file("steel.css", priority=900)
    app.add_directive("steel-options", reference.OptionTables)
    app.add_directive("steel-table", reference.StoredTable)
    app.add_directive("steel-command", reference.CommandTable)
    return {"version": __version__, "parallel_read_safe": False}
