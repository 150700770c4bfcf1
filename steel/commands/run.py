"""`steel run`."""

import argparse
from pathlib import Path

from steel.publish.source import find_page, packaged_book


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("chapter", help="a chapter's name, such as springs, or the path of a notebook")
    add("--record", type=Path, metavar="OUT.json", help="also write a replay file")
    add("--device", help="a Warp device, such as cpu or cuda:0 (default: a GPU if there is one)")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="a slider's value; may be repeated")


def main(args: argparse.Namespace) -> int:
    notebook = Path(args.chapter) if Path(args.chapter).is_file() else find_page(packaged_book(), args.chapter)
    import warp as wp

    from steel.view.terminal import run_chapter

    wp.config.log_level = wp.LOG_WARNING
    run_chapter(notebook, record=args.record, device=args.device, settings=args.set)
    return 0
