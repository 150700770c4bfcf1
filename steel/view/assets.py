"""The view's scripts and styles, as the inline text that a widget carries."""

import json
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


def text(name: str) -> str:
    return (_PACKAGE / "view" / name).read_text(encoding="utf-8")


def import_expression(entry: str, *others: str) -> str:
    """JavaScript that gives a promise of the module `entry`, and fetches nothing.

    `others` match the modules that it imports. All are paths, or glob patterns, inside the package.
    """
    paths = sorted({path for pattern in (entry, *others) for path in _PACKAGE.glob(pattern)})
    sources = {path.relative_to(_PACKAGE).as_posix(): path.read_text(encoding="utf-8") for path in paths}
    return f"({text('import_module.js')})({json.dumps(sources)}, {json.dumps(entry)})"
