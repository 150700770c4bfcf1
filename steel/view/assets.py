"""The view's scripts and styles, as the inline text that a widget carries."""

import re
from importlib.resources import files

_IMPORT = re.compile(r'^import (\{[^}]*\}) from "\./(\w+)\.js";$', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:async )?(?:function|class|const) (\w+))", re.MULTILINE)


def text(name: str) -> str:
    return files("steel.view").joinpath(name).read_text(encoding="utf-8")


def linked(entry: str) -> str:
    """A module of js/ and all that it imports, as one module. Each keeps its own scope; imports are named ones."""
    parts: dict[str, str] = {}

    def resolved(name: str) -> str:
        source = text(f"js/{name}.js")
        for _, needed in _IMPORT.findall(source):
            if needed not in parts:
                body = resolved(needed)
                names = ", ".join(name for _, name in _EXPORT.findall(body))
                body = _EXPORT.sub(r"\1", body)
                parts[needed] = f"const ${needed} = (() => {{\n{body}\nreturn {{ {names} }};\n}})();\n"
        return _IMPORT.sub(r"const \1 = $\2;", source)

    main = resolved(entry)
    return "".join(parts.values()) + main
