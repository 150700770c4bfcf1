"""`steel lab`."""

import argparse
import os
import sys
from importlib.resources import files
from pathlib import Path

from steel.publish.progress import say
from steel.publish.source import find_page, packaged_book


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Anything after -- goes to JupyterLab, as in: steel lab -- --debug"
    add = parser.add_argument
    add("chapter", nargs="?", default="index", help="the chapter to open, such as springs (default: the first page)")
    add(
        "--dir",
        type=Path,
        default=Path("steel-book"),
        help="the folder for your copy of the notebooks (default: steel-book)",
    )
    add("--port", type=int, help="the port to serve on (default: 8888, or the next that is free)")
    add("--no-browser", action="store_true", help="print the address, and open no browser")
    add("--copy-only", action="store_true", help="make or update the copy, and do not start JupyterLab")


def main(args: argparse.Namespace) -> int:
    from steel.publish.lab import copy_book

    book = packaged_book()
    page = find_page(book, args.chapter).relative_to(book / "book")
    for name in copy_book(book / "book", args.dir):
        say(f"kept your {args.dir / name}; delete it to get the book's again")
    say(f"the notebooks are in {args.dir.resolve()}")
    if args.copy_only:
        return 0
    from jupyterlab.labapp import LabApp

    # A kernel's shell commands then find this installation's `steel`, even if its environment is not active.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    settings = files("steel.publish") / "jupyter"
    os.environ.setdefault("PYTHONSTARTUP", str(settings / "kernel_startup.py"))
    os.environ.setdefault("JUPYTER_CONFIG_PATH", str(settings))  # a Markdown page opens rendered, not in the editor
    LabApp.launch_instance(
        [
            f"--ServerApp.root_dir={args.dir.resolve()}",
            f"--LabApp.default_url=/lab/tree/{page.as_posix()}",
            *(["--allow-root"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),  # as in most containers
            *([f"--port={args.port}"] if args.port is not None else []),
            *(["--no-browser"] if args.no_browser else []),
            *args.passed_on,
        ]
    )
    return 0
