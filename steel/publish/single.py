"""An explorer as one HTML file that needs nothing else."""

import base64
import functools
import gzip
import json
import os
from html import escape
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from ipywidgets import Box
from ipywidgets.embed import dependency_state, embed_data

from steel.files import FileKind, is_stream
from steel.view.explorer import explore
from steel.view.player import Player

from .vendor import widgets_script
from .wasm import solver_script

# A page names its generator, except those of Steel 0.1.0, which are known by their style.
_PAGE = FileKind(
    "a page that Steel saved",
    rb'\s*<!doctype html>\s*<html[^>]*>\s*<head>\s*(<meta [^>]*>\s*)*(<meta name="generator" content="Steel">|'
    rb'<title>[^<]*</title>\s*<link rel="icon" href="data:,">\s*<style>\s*:root \{[^}]*--steel-ink:)',
)


def check_page_path(path: str | os.PathLike[str]) -> Path:
    """Refuse a path that `save_html` would refuse."""
    target = _PAGE.check(path)
    if target.suffix.lower() not in (".html", ".htm") and not is_stream(target):
        raise ValueError(f"cannot write {target}: a page's name ends in .html")
    return target


def save_html(explorer: Any, path: str | os.PathLike[str], *, title: str | None = None, before: str = "") -> Path:
    """Write an explorer as one HTML file whose sliders run the solver, with no Python and no network.

    The first call on a machine compiles the solver to WebAssembly and fetches two pinned scripts from npm. An
    experiment that a page cannot simulate gives a warning, and the file keeps its replay.

    Args:
        explorer: What `explore` returned, anything that `explore` takes, or an ipywidgets box that holds explorers.
        path: The file to write. It may replace an empty file or a page that Steel saved, and nothing else.
        title: The page's heading, as plain text. By default the experiment's.
        before: HTML to put above the explorer. It is not escaped.
    """
    target = check_page_path(path)
    shown = explorer if isinstance(explorer, Box) else explore(explorer)
    explorers = _explorers_in(shown)
    if not explorers:
        raise ValueError("This layout holds no explorer: put what steel.explore returned among its children.")
    for each in explorers:
        each.include_solver()
    data = embed_data([shown], state=dependency_state([shown]))
    scripts = (solver_script() if any(each._bundle for each in explorers) else "") + widgets_script()
    page = Template(files(__package__).joinpath("single.html").read_text("utf-8")).substitute(
        title=escape(explorers[0].title if title is None else title),
        before=before,
        state=_json(data["manager_state"]),
        view=_json(data["view_specs"][0]),
        scripts=_packed(scripts),
    )
    return _PAGE.write(target, page)


@functools.lru_cache(maxsize=2)  # with the solver, and without
def _packed(scripts: str) -> str:
    return base64.b64encode(gzip.compress(scripts.encode(), 6, mtime=0)).decode()


def _explorers_in(widget: Any) -> list[Player]:
    if isinstance(widget, Box):
        return [found for child in widget.children for found in _explorers_in(child)]
    return [widget] if isinstance(widget, Player) else []


def _json(value: Any) -> str:
    """JSON in which no text can end the script element that holds it."""
    return json.dumps(value, separators=(",", ":")).replace("<", r"\u003c")
