"""What a results file must hold, so that every table, plot and target can be made from it."""

import reprlib
from collections.abc import Callable, Collection, Mapping
from typing import Any

from .cases import ENGINES

Test = Callable[[Any], bool]


def _text(value: Any) -> bool:
    return isinstance(value, str)


def _number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e15


def _positive(value: Any) -> bool:
    return _number(value) and value > 1e-15


def _count(value: Any) -> bool:
    return type(value) is int and 0 <= value < 1e15


def _list_of(test: Test) -> Test:
    return lambda value: isinstance(value, list) and all(map(test, value))


_SUITE: dict[str, Test] = {
    "machine": lambda value: isinstance(value, dict),
    "cases": lambda value: isinstance(value, list) and len(value) > 0,
}
_MACHINE: dict[str, Test] = {
    **dict.fromkeys(("cpu", "system", "date"), _text),
    "gpu": lambda value: value is None or _text(value),
    "cores": _count,
    "versions": lambda value: isinstance(value, dict) and all(map(_text, value.values())),
}
_CASE: dict[str, Test] = {
    **dict.fromkeys(("scene", "variant", "mode"), _text),
    **dict.fromkeys(("worlds", "links"), lambda value: _count(value) and value > 0),
    "engine": lambda value: _text(value) and value in ENGINES,
    "cores": _count,
}
_MEASURED: dict[str, Test] = {
    **dict.fromkeys(("ms_per_step", "steps"), _positive),
    **dict.fromkeys(("setup_s", "overhead_ms", "penetration", "height", "sag"), _number),
    "samples": _list_of(_positive),
    "memory_bytes": lambda value: value is None or _number(value),
    "faults": _list_of(lambda value: _text(value) and value != ""),
    "error": lambda value: _text(value) and value != "",
}


def check_suites(suites: Any) -> None:
    """Raise a ValueError that names the first field that is missing or wrong."""
    if not isinstance(suites, dict):
        raise ValueError("'suites' is missing, or is not an object")
    for name, suite in suites.items():
        _check(suite, f"suite {name}", _SUITE, _SUITE)
        _check(suite["machine"], f"the machine of suite {name}", _MACHINE, _MACHINE)
        for number, record in enumerate(suite["cases"], start=1):
            where = f"case {number} of suite {name}"
            _check(record, where, _CASE | _MEASURED, _CASE)
            if "error" in record:
                continue
            _check(record, where, {}, ("ms_per_step", "samples", "steps", "faults"))
            if name in ("worlds", "links") or (
                record["engine"] == "steel" and record["mode"] in ("step", "simulation")
            ):
                _check(record, where, {"memory_bytes": _positive}, ["memory_bytes"])


def _check(record: Any, where: str, tests: Mapping[str, Test], required: Collection[str]) -> None:
    if not isinstance(record, dict):
        raise ValueError(f"{where} is not an object")
    for field in required:
        if field not in record:
            raise ValueError(f"in {where}, {field!r} is missing")
    for field, test in tests.items():
        if field in record and not test(record[field]):
            raise ValueError(f"in {where}, {field!r} cannot be {reprlib.repr(record[field])}")
