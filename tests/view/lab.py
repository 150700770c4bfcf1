"""The explorers of a notebook in a real JupyterLab."""

from steel.bench.browser import open_in_lab, run_to_explorers  # noqa: F401
from tests.view.driving import Reader


def explorers(page, notebook):
    """Runs the open notebook as far as each of its explorers in turn."""
    return map(Reader, run_to_explorers(page, notebook))
