"""Directives that write the reference pages' tables from the code."""

import argparse
import importlib
import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import Field
from typing import Any

from docutils import nodes
from sphinx.util.docutils import SphinxDirective

from steel.solver import options


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


def _literal(value: Any) -> str:
    return f"`{json.dumps(value) if isinstance(value, str) else value}`"


def _values(option: Field[Any]) -> str:
    about = option.metadata
    if "choices" in about:
        return "Either " + " or ".join(map(_literal, about["choices"]))
    span = f"from {about['low']:,g} to {about['high']:,.10g}" if about["high"] < 1e38 else f"from {about['low']:g} up"
    return f"A {'whole ' * about['whole']}number {span}"


def option_tables(kind: str) -> str:
    """Markdown for the solver's own options, or for those of Newton's that it "ignores" or "lacks"."""
    if kind == "ignores":
        return ", ".join(f"`{name}`" for name in options.ACCEPTED) + "."
    if kind == "lacks":
        rows = ([f"`{name}`", _literal(value)] for name, value in options.NEWTON_DEFAULTS.items())
        return _table(["Option", "Accepted at"], rows)
    return "\n\n".join(
        f"`{name}` = {_literal(option.default)}\n: {option.metadata['doc']} [{_values(option)}.]{{.steel-range}}"
        for name, option in options.FIELDS.items()
    )


def command_table(module: str) -> str:
    """Markdown for the arguments that a module's `add_arguments` declares."""
    parser = argparse.ArgumentParser(add_help=False)
    importlib.import_module(module).add_arguments(parser)
    formatter = argparse.HelpFormatter("steel")
    entries = [
        f"`{formatter._format_action_invocation(action)}`\n: {_sentence(formatter._expand_help(action))}"
        for action in parser._actions
        if action.help not in (None, argparse.SUPPRESS)
    ]
    return "\n\n".join([*entries, _sentence(parser.epilog or "")])


def _sentence(text: str) -> str:
    plain = "".join(f"\\{letter}" if letter in "*_[]<>$" else letter for letter in text.rstrip("."))
    plain = re.sub(r"--[\w-]*", r"`\g<0>`", plain)  # or a flag's dashes would be typeset as one
    return plain and f"{plain[0].upper()}{plain[1:]}."


def stored_table(module: str) -> str:
    """The `markdown()` of a module that keeps a benchmark's results."""
    return importlib.import_module(module).markdown()


class StoredTable(SphinxDirective):
    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        return self.parse_text_to_nodes(stored_table(self.arguments[0]))


class OptionTables(SphinxDirective):
    optional_arguments = 1

    def run(self) -> list[nodes.Node]:
        return self.parse_text_to_nodes(option_tables("".join(self.arguments)))


class CommandTable(SphinxDirective):
    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        return self.parse_text_to_nodes(command_table(self.arguments[0]))
