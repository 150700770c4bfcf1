"""`steel build`."""

import argparse
import time
from pathlib import Path

from steel.publish.progress import say
from steel.publish.source import packaged_book


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "source",
        nargs="?",
        type=Path,
        help="a book's folder, or one notebook (default: this folder if it has a _toc.yml, else Steel's book)",
    )
    add(
        "--out", type=Path, default=Path("_build/html"), metavar="DIR", help="where the pages go (default: _build/html)"
    )
    add("--only", nargs="+", default=[], metavar="PAGE", help="build just these pages, by name or path, for a preview")
    add("--keep-going", action="store_true", help="write the pages even after a warning; the exit status stays 1")


def main(args: argparse.Namespace) -> int:
    start = time.monotonic()
    source = args.source or (Path.cwd() if Path("_toc.yml").exists() else packaged_book())
    say(f"building {source}")
    from steel.publish.build import build

    build(source, args.out, args.only, args.keep_going)
    say(f"built in {time.monotonic() - start:.0f} s")
    print((args.out.resolve() / "index.html").as_uri())
    return 0
