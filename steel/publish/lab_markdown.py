"""A page in MyST as the plain Markdown that JupyterLab shows, with what the build fills in from the code."""

import inspect
import pkgutil
import re
import textwrap
from collections.abc import Iterator
from typing import Any

from sphinx.pycode import ModuleAnalyzer

_DIRECTIVE = re.compile(r"^(```+|:::+)\{([\w-]+)\} *([^\n]*)\n(.*?)^\1$", re.MULTILINE | re.DOTALL)
_FENCE = re.compile(r"(^```.*?^```$)", re.MULTILINE | re.DOTALL)
_AUTODOC = re.compile(r"^\.\. auto(\w+):: ([\w.:]+)(?:\(\))?\n((?: +:.*\n)*)", re.MULTILINE)


def plain_markdown(text: str, api_page: str) -> str:
    """`api_page` is the path from this page to the one that describes the Python API."""
    parts = _FENCE.split(_DIRECTIVE.sub(lambda match: _directive(*match.groups()[1:]), text))
    parts[::2] = [_prose(part, api_page) for part in parts[::2]]
    return "".join(parts).lstrip()


def _prose(text: str, api_page: str) -> str:
    text = re.sub(r"^%.*\n", "", text, flags=re.MULTILINE)
    text = re.sub(r"^(.+)\n: ", r"- **\1**<br>\n  ", text, flags=re.MULTILINE)
    text = re.sub(r"\[([^\]]*)\]\{\.[\w-]+\}", r"\1", text)
    return re.sub(r"\{py:\w+\}`~?([\w.]+)`", lambda name: f"[`{name[1]}`]({api_page}#{_title(name[1])})", text)


def _directive(name: str, argument: str, body: str) -> str:
    from steel.publish import reference

    if name == "steel-command":
        return reference.command_table(argument)
    if name == "steel-table":
        return reference.stored_table(argument)
    if name == "steel-options":
        return reference.option_tables(argument)
    if name == "eval-rst":
        return "\n\n".join(part for entry in _AUTODOC.findall(body) for part in _describe(*entry))
    body = re.sub(r"\A(:[\w-]+:.*\n)*", "", body).strip()
    if name in ("figure", "image"):
        return f"![]({argument})\n\n{body}"
    return textwrap.indent(f"**{argument or name.capitalize()}**\n\n{body}", "> ", lambda line: True)


def _title(name: str) -> str:
    """Without its module: JupyterLab cannot scroll to a heading that has a dot in it."""
    return re.split(r"[.:]", name)[-1]


def _describe(kind: str, name: str, options: str) -> Iterator[str]:
    """What `help` says of a function, or of a class or a module with the members that the page lists."""
    subject = pkgutil.resolve_name(name.replace("::", ":"))
    listed = re.search(r":members:(.*)", options)
    members = listed[1].replace(",", " ").split() or getattr(subject, "__all__", []) if listed else []
    yield f"#### {_title(name)}"
    shown = _title(name) if "::" in name else name  # :: marks a class that is only returned, and never called
    yield _help(shown, subject, signature="::" not in name)
    constants = ModuleAnalyzer.for_module(name).find_attr_docs() if kind == "module" else {}
    for member in members:
        if ("", member) in constants:
            yield _block(f"{_title(name)}.{member}", "\n".join(constants["", member]))
        elif hasattr(subject, member):
            yield _help(f"{_title(name)}.{member}", getattr(subject, member))


def _help(name: str, subject: Any, signature: bool = True) -> str:
    if signature and callable(subject) and not (inspect.isclass(subject) and issubclass(subject, Warning)):
        parameters = inspect.signature(subject).parameters.values()
        bare = [parameter.replace(annotation=parameter.empty) for parameter in parameters if parameter.name != "self"]
        name += str(inspect.Signature(bare))
    return _block(name, inspect.getdoc(subject) or "")


def _block(call: str, words: str) -> str:
    lines = [*textwrap.wrap(call, 120, subsequent_indent=" " * 8), *textwrap.indent(words.strip(), "    ").splitlines()]
    return "\n".join(["```text", *lines, "```"])
