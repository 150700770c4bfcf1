"""Expanding xacro. Its expressions are Python, so this runs confined, and lets them do nothing but compute."""

import ast
import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from steel.robot.document import MAX_FILE_BYTES, UnreadableRobot, read_bytes, read_xml
from steel.robot.paths import Search, is_remote

# Besides the names with two underscores, these lead from a value to the interpreter.
_FRAMES = {f"{kind}_{part}" for kind in ("gi", "cr", "ag", "tb") for part in ("frame", "code")}
_EVAL_BUILTINS = {f.__name__: f for f in (abs, bool, dict, float, int, len, list, map, max, min, round, str)}
_HARMLESS_EVENTS = {"compile", "exec", "builtins.id", "glob.glob", "glob.glob/2", "sys._getframe", "import"}
_HARMLESS_EVENTS |= {"pathlib.Path.glob", "object.__getattr__", "object.__setattr__", "marshal.loads"}


def expand(path: Path, arguments: Mapping[str, str], search: Search) -> tuple[bytes, list[str]]:
    """The XML that `path` stands for, and notes. Call it through `run_confined`: it changes the process for good."""
    import xacro
    from xacro import substitution_args

    asked: set[str] = set()
    plain_parse, plain_argument = xacro.parse, substitution_args._eval_arg
    allowance = MAX_FILE_BYTES

    def parse(source: None, filename: str) -> Any:
        nonlocal allowance
        if is_remote(name := "".join(re.findall(r"\w+://.*", filename)) or filename):  # a URL comes after a folder
            raise UnreadableRobot(f"the included file {name} is on the network, which Steel never uses")
        if not os.path.exists(filename):
            return plain_parse(source, filename)  # which knows whether the include is optional
        asked.update(node.get("name", "") for node in read_xml(Path(filename), allowance).iter("xacro:arg"))
        allowance -= len(read_bytes(Path(filename)))
        with open(filename, "rb") as file:
            return plain_parse(file)

    def find(package: str) -> str:
        # Meshes of a package that is not here are no obstacle, so only an include of it fails.
        return str(search.package(package) or f"package://{package}")

    def argument(name: str, args: Mapping[str, str]) -> str:
        asked.add(name)
        if name not in args:
            raise UnreadableRobot(f"the argument {name} has no default: give it as {name}:=VALUE")
        return plain_argument(name, args)

    xacro.parse, xacro.safe_eval = parse, lambda text, symbols, local=None: _evaluate(text, symbols, local, {})
    substitution_args.eval = lambda text, symbols, local: _evaluate(text, symbols, local, _EVAL_BUILTINS)
    substitution_args._eval_find = substitution_args._eval_dict["find"] = find
    substitution_args._eval_arg = argument
    python = xacro._global_symbols["python"]
    dict.pop(python, "vars")
    python.update(type=lambda value: type(value))
    sys.dont_write_bytecode = True
    sys.addaudithook(_only_read)
    try:
        data = xacro.process_file(str(path), mappings=dict(arguments)).toprettyxml(indent="  ", encoding="utf-8")
    except Exception as error:
        raise _explained(error, Path((xacro.filestack or [path])[-1])) from None
    if len(data) > MAX_FILE_BYTES:
        raise UnreadableRobot(f"{path.name} expands past the limit of {MAX_FILE_BYTES // 10**6} MB of XML")
    return data, [f"{path.name} has no use for the argument {name}." for name in arguments if name not in asked]


def _evaluate(text: str, symbols: dict[str, Any], local: Any, builtins: Mapping[str, Any]) -> Any:
    tree = ast.parse(text.strip(), mode="eval")
    for node in ast.walk(tree):
        name = node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""
        if name.startswith("__") or name in _FRAMES:
            raise UnreadableRobot(f"an expression may compute, but not use {name}")
    symbols.update(__builtins__=dict(builtins))
    return eval(compile(tree, "<expression>", "eval"), symbols, local)


def _only_read(event: str, details: tuple[Any, ...]) -> None:
    """A second fence: no process, socket, library or written file, whatever an expression has got hold of."""
    if event in ("open", "os.listdir", "os.scandir"):
        path, writes = details[0], event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)
        if writes or is_remote(str(path)):
            raise UnreadableRobot(f"xacro may only read files on this machine, and not {path}")
        if event == "open" and os.path.exists(path) and not os.path.isfile(path):
            raise UnreadableRobot(f"{path} is not a file")
    elif event not in _HARMLESS_EVENTS:
        raise UnreadableRobot(f"an expression may compute, but not use {event}")


def _explained(error: Exception, file: Path) -> Exception:
    cause: Any = error
    while getattr(cause, "exc", None):
        cause = cause.exc
    if isinstance(cause, MemoryError):
        return MemoryError()
    if isinstance(cause, RecursionError):
        return UnreadableRobot(f"{file.name}: a macro or an included file uses itself without end")
    text = " ".join(f"{str(cause) or type(cause).__name__} {getattr(error, 'suffix', None) or ''}".split())
    if "package://" in text:
        package = text.partition("package://")[2].partition("/")[0]
        text = f"the package {package} was not found (--package-dir, or package_dirs in Python, says where it is)"
    return UnreadableRobot(text if text.startswith(file.name) else f"{file.name}: xacro cannot expand it: {text}")
