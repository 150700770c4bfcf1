"""The command `steel`."""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence

from steel import __version__

COMMANDS = {
    "build": ("steel.commands.build", "build the book, your own book or one notebook as static pages"),
    "lab": ("steel.commands.lab", "open your own copy of the chapters in JupyterLab"),
    "run": ("steel.commands.run", "simulate a chapter in the terminal, and record a replay"),
    "bench": ("steel.commands.bench", "time the solver beside its peers"),
    "check": ("steel.commands.check", "say whether a URDF or MJCF robot will simulate well, and why not"),
    "fit": ("steel.commands.fit", "find a robot's armature, damping, friction, delay and more from its logs"),
}


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="steel", description="A book on tuning robot simulators, and its solver.")
    parser.add_argument("--version", action="version", version=f"steel {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, (module, summary) in COMMANDS.items():
        description = f"{summary[0].upper()}{summary[1:]}."
        importlib.import_module(module).add_arguments(commands.add_parser(name, help=summary, description=description))
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    given = list(sys.argv[1:] if argv is None else argv)
    end = given.index("--") if given[:1] == ["lab"] and "--" in given else len(given)
    args = make_parser().parse_args(given[:end])
    args.passed_on = given[end + 1 :]
    try:
        return importlib.import_module(COMMANDS[args.command][0]).main(args)
    except KeyboardInterrupt:
        print(f"\nsteel {args.command}: interrupted", file=sys.stderr)
        return 130
    except (ValueError, OSError, RuntimeError, ImportError) as error:
        if os.environ.get("STEEL_TRACEBACK"):
            raise
        print(f"steel {args.command}: {error}", file=sys.stderr)
        return 1
