"""Building a book, some of its pages or one notebook into a folder of static HTML."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml
from jupyter_book.config import get_final_config
from jupyter_book.sphinx import build_sphinx
from sphinx_external_toc.parsing import MalformedError, parse_toc_yaml

from steel.files import write_whole

from .site import check_site, install
from .source import PAGE_SUFFIXES, find_page

CELL_SECONDS = 600


def build(source: Path, out: Path, only: Sequence[str] = (), keep_going: bool = False) -> None:
    """Build `source`, a folder with a `_toc.yml` or one page, into `out`.

    A warning is an error, and leaves `out` as it was unless `keep_going` is set.
    """
    source, out = source.resolve(), Path(os.path.realpath(out))
    _check_source(source, only)
    pages = [find_page(source, page) for page in only] if source.is_dir() else [source]
    check_site(out, _html_names(source, pages))
    with tempfile.TemporaryDirectory(prefix="steel-") as name:
        scratch = Path(name)
        folder = source if source.is_dir() else source.parent
        config = folder / "_config.yml" if source.is_dir() and (folder / "_config.yml").exists() else None
        overrides = _overrides(config, folder, out)
        if not source.is_dir():
            overrides |= _only(pages, folder, scratch) | {"html_title": source.stem, "author": "", "copyright": ""}
            overrides["exclude_patterns"].append("*/*")
        elif only:
            overrides |= _only(pages, folder, scratch)
            overrides["suppress_warnings"] = ["myst.domains", "myst.xref_missing", "ref.doc"]
        status = build_sphinx(
            folder,
            scratch / "html",
            noconfig=True,
            path_config=config,
            confoverrides=overrides,
            quiet=True,
            warningiserror=True,
            keep_going=True,
        )
        if isinstance(status, KeyboardInterrupt):
            raise status
        written = status == 0 or (keep_going and not isinstance(status, Exception))
        if written:
            install(scratch / "html", out)
        if status:
            outcome = f"The pages are in {out} all the same." if written else "Nothing was written."
            raise RuntimeError(f"the build failed: see above. {outcome}")


def _check_source(source: Path, only: Sequence[str]) -> None:
    if not source.exists():
        raise FileNotFoundError(f"there is no {source}")
    if not source.is_dir():
        if source.suffix not in PAGE_SUFFIXES:
            raise ValueError(f"{source} is neither a notebook, a Markdown page nor a book's folder")
        if only:
            raise ValueError("--only chooses among the pages of a book, and this is one page")
        return
    if not (source / "_toc.yml").is_file():
        raise ValueError(f"{source} has no _toc.yml: give a Jupyter Book's folder, or one notebook")
    try:
        parse_toc_yaml(source / "_toc.yml")
    except (MalformedError, yaml.YAMLError) as error:
        raise ValueError(f"cannot read {source / '_toc.yml'}: {error}") from None


def _html_names(source: Path, pages: list[Path]) -> list[str]:
    """The files that a build of these pages, or else of the whole book, is known to write before it starts."""
    folder = source if source.is_dir() else source.parent
    entries = [page.relative_to(folder).as_posix() for page in pages] or list(parse_toc_yaml(source / "_toc.yml"))
    stems = [Path(entry).with_suffix("").as_posix() if entry.endswith(PAGE_SUFFIXES) else entry for entry in entries]
    return [f"{stem}.html" for stem in ("index", *stems)]


def _overrides(config: Path | None, folder: Path, out: Path) -> dict[str, Any]:
    """What a book's own settings need added."""
    try:
        own = (yaml.safe_load(config.read_bytes()) if config else None) or {}
        final, _ = get_final_config(user_yaml=own, cli_config={"latex_individualpages": False}, validate=False)
    except (yaml.YAMLError, AttributeError, TypeError) as error:
        raise ValueError(f"cannot read {config}: {error}") from None
    built = [out.relative_to(folder).as_posix()] if out.is_relative_to(folder) else []
    extensions = dict.fromkeys([*final["extensions"], "steel.publish.extension"])
    if not final["html_theme_options"]["launch_buttons"].get("thebe"):
        extensions.pop("sphinx_thebe", None)  # it would put the address of an outside script in every page
    return {
        "extensions": list(extensions),
        "exclude_patterns": [*final["exclude_patterns"], *built],
        "external_toc_path": str(folder / "_toc.yml"),
        "nb_execution_timeout": (own.get("execute") or {}).get("timeout", CELL_SECONDS),
        "latex_individualpages": False,
    }


def _only(pages: list[Path], folder: Path, scratch: Path) -> dict[str, Any]:
    """The settings for a book of just these pages."""
    files = list(dict.fromkeys(page.relative_to(folder).as_posix() for page in pages))
    chapters = {"chapters": [{"file": file} for file in files[1:]]} if files[1:] else {}
    toc = write_whole(scratch / "_toc.yml", yaml.safe_dump({"format": "jb-book", "root": files[0], **chapters}))
    patterns = [file.replace("[", "?").replace("]", "?") for file in files]
    return {"external_toc_path": str(toc), "external_toc_exclude_missing": False, "include_patterns": patterns}
