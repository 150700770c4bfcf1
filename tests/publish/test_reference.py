"""The reference pages say what the code does."""

import importlib
import re
from pathlib import Path

import steel
from steel.cli import COMMANDS, make_parser
from steel.publish.reference import command_table, option_tables
from steel.solver import options

PACKAGE = Path(steel.__file__).parent
PAGES = Path(__file__).parents[2] / "book/reference"


def exports():
    """The dotted name of everything in any module's `__all__`."""
    paths = [path for path in PACKAGE.rglob("*.py") if re.search(r"^__all__\b", path.read_text("utf-8"), re.M)]
    modules = [".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts) for path in paths]
    modules = [module.removesuffix(".__init__") for module in modules]
    return {f"{module}.{name}" for module in modules for name in importlib.import_module(module).__all__}


def test_the_package_exports_exactly_what_the_api_page_documents():
    page = (PAGES / "api.md").read_text("utf-8")
    documented = set(re.findall(r"^\.\. auto(?:class|function):: ([\w.]+)$", page, re.M))
    for module in re.findall(r"^\.\. automodule:: (.+)$", page, re.M):
        documented |= {f"{module}.{name}" for name in importlib.import_module(module).__all__}
    assert documented == exports()
    for name in documented:
        module, _, attribute = name.rpartition(".")
        assert getattr(importlib.import_module(module), attribute).__doc__, name


def test_every_option_is_listed_with_its_default():
    own = option_tables("")
    assert re.findall(r"^`(\w+)` = ", own, re.M) == list(options.FIELDS)
    assert "`baumgarte` = `0.2`" in own
    assert "A whole number from 0 to 100,000" in own
    assert '`damping_mode` = `"implicit"`' in own
    assert re.findall(r"`(\w+)`", option_tables("ignores")) == list(options.ACCEPTED)
    assert re.findall(r"^\| `(\w+)`", option_tables("lacks"), re.M) == list(options.NEWTON_DEFAULTS)


def test_the_command_page_has_every_flag_and_its_examples_parse():
    page = (PAGES / "command.md").read_text("utf-8")
    assert set(re.findall(r"\{steel-command\} (\S+)", page)) == {module for module, _ in COMMANDS.values()}
    assert "`--record OUT.json`\n: Also write a replay file." in command_table("steel.commands.run")
    examples = re.findall(r"^steel ([^#\n]+)", page, re.M)
    assert {make_parser().parse_args(example.split()).command for example in examples} == set(COMMANDS)
