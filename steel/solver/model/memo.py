"""Keeping what is worked out from a model, for the next model that gives the same answers.

A `remembered` function gets stand-ins for its arguments, which note each thing that it reads and what that contained.
Its result is used again only if all those readings, made anew, have the same content. So no list of its inputs can be
out of date, and an edit in place is always noticed. The function must depend on nothing else, and must not warn.
"""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple, ParamSpec, TypeVar

import numpy as np

ENTRIES = 8  # for each function
MAX_BYTES = 1 << 18  # a result that needed more of a model than this is not kept

P = ParamSpec("P")
T = TypeVar("T")
Question = tuple[int, Callable[..., Any], tuple[Any, ...]]  # which argument, how it is read, and what of it


class _Entry(NamedTuple):
    keywords: dict[str, Any]
    answers: dict[Question, Any]  # in the order of asking
    result: Any


_entries: dict[Callable[..., Any], tuple[_Entry, ...]] = {}  # replaced whole, so threads need no lock


def clear() -> None:
    _entries.clear()


def _content(value: Any) -> Any:
    """Something immutable to compare. That of a value of any other type equals nothing."""
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return value.dtype, value.shape, value.tobytes()
    if value is None or isinstance(value, (str, bytes, int, float, np.number, np.bool_)):
        return value
    return tuple(map(_content, value)) if isinstance(value, (list, tuple)) else object()


def _size(content: Any) -> int:
    if isinstance(content, tuple):
        return sum(map(_size, content))
    return len(content) if isinstance(content, (str, bytes)) else 8


class _Log:
    def __init__(self) -> None:
        self.answers: dict[Question, Any] = {}
        self.size = 0


class _StandIn:
    def __init__(self, subject: Any, place: int, log: _Log) -> None:
        self._subject, self._place, self._log = subject, place, log

    def __getattr__(self, name: str) -> Any:
        return self._ask(getattr, (name,))

    def _ask(self, read: Callable[..., Any], what: tuple[Any, ...]) -> Any:
        log, asked = self._log, (self._place, read, what)
        try:
            answer = read(self._subject, *what)
        except Exception:  # the function may catch it, and then depends on it
            log.size = MAX_BYTES
            raise
        if log.size < MAX_BYTES and asked not in log.answers:
            content = log.answers[asked] = _content(answer)
            log.size += _size(content)
        return answer


def question(read: Callable[..., T]) -> Callable[..., T]:
    """A reading of its first argument, of which only the answer counts. The other arguments must be hashable."""

    @functools.wraps(read)
    def ask(subject: Any, *what: Any) -> T:
        return subject._ask(read, what) if type(subject) is _StandIn else read(subject, *what)

    return ask


def _holds(entry: _Entry, subjects: tuple[Any, ...], found: dict[Question, Any]) -> bool:
    """It stops at the first difference, so it asks nothing that the function would not."""
    for asked, content in entry.answers.items():
        if asked not in found:
            place, read, what = asked
            try:
                found[asked] = _content(read(subjects[place], *what))
            except Exception:  # it is for the function to raise or to catch
                return False
        if found[asked] != content:
            return False
    return True


def _freeze(value: Any) -> None:
    if isinstance(value, np.ndarray):
        value.flags.writeable = False
    elif dataclasses.is_dataclass(value):
        _freeze(vars(value))
    elif isinstance(value, (dict, list, tuple)):
        for part in value.values() if isinstance(value, dict) else value:
            _freeze(part)


def remembered(function: Callable[P, T]) -> Callable[P, T]:
    """Positional arguments are watched, and keywords must be immutable. Callers share the result, to read only."""

    @functools.wraps(function)
    def recall(*subjects: Any, **keywords: Any) -> T:
        entries = _entries.get(function, ())
        found: dict[Question, Any] = {}
        for entry in entries:
            if entry.keywords == keywords and _holds(entry, subjects, found):
                break
        else:
            log = _Log()
            stand_ins: Any = (_StandIn(subject, place, log) for place, subject in enumerate(subjects))
            entry = _Entry(keywords, log.answers, function(*stand_ins, **keywords))
            _freeze(entry.result)
            if log.size >= MAX_BYTES:
                return entry.result
        _entries[function] = (entry, *(other for other in entries if other is not entry))[:ENTRIES]
        return entry.result

    return recall
