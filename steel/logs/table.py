"""A log from a CSV file or from columns in memory. pandas reads the numbers."""

import csv
import itertools
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from steel.logs.log import TIME, Key, Log, assemble, check_size
from steel.logs.naming import Naming, split_unit

_HEAD_LINES, _HEAD_CHARACTERS = 200, 2**22
_CHUNK_NUMBERS = 2**22


class _Layout(NamedTuple):
    separator: str
    headings: list[str]
    first: int  # the lines above the data
    rows: list[list[str]]  # its first few


def read_csv(path: Path, naming: Naming) -> Log:
    name = path.name
    try:
        with path.open(encoding="utf-8-sig") as file:
            head = file.read(_HEAD_CHARACTERS).split("\n", _HEAD_LINES)[:_HEAD_LINES]
        layout = _layout(name, head, naming)
        places = naming.places(name, layout.headings)
        written = {key: split_unit(layout.headings[i])[1] for key, i in places.items()}
        if layout.rows and _names_units(layout.rows[0], places):
            written = {
                key: _cell(layout.rows[0], i).strip("()[] ").removesuffix("-") or written[key]
                for key, i in places.items()
            }
            layout = layout._replace(first=layout.first + 1, rows=layout.rows[1:])
        sizes = naming.sizes(name, written)
        columns, lines = _numbers(name, _chunks(path, layout, places), layout.headings, places)
    except UnicodeDecodeError:
        raise ValueError(f"{name} is not UTF-8 text. In a spreadsheet, save it as “CSV UTF-8”.") from None
    except (pd.errors.ParserError, csv.Error) as error:
        raise ValueError(f"{name} is not a table: {str(error).rpartition('error: ')[2].strip()}") from None
    return _log(name, columns, sizes, layout.headings, places, lambda row: f"row {lines[row]}")


def read_columns(name: str, given: Any, naming: Naming) -> Log:
    """From a DataFrame, or a dict of arrays."""
    frame = pd.DataFrame(given).reset_index(drop=True)
    headings = [str(heading) for heading in frame.columns]
    places = naming.places(name, headings)
    sizes = naming.sizes(name, {key: split_unit(headings[i])[1] for key, i in places.items()})
    columns, lines = _numbers(name, [(frame, ".")], headings, places)
    return _log(name, columns, sizes, headings, places, lambda row: f"row {lines[row]}")


def _split(lines: Iterable[str], separator: str) -> list[list[str]]:
    """The cells of each line."""
    stripped = (line.strip() if separator == " " else line for line in lines)
    return [next(csv.reader([line], delimiter=separator, skipinitialspace=True), []) for line in stripped]


def _layout(name: str, head: list[str], naming: Naming) -> _Layout:
    """The header is the line that names the most columns, or else the last before the numbers."""
    lines = [line.lstrip("#% ") for line in head]
    best: tuple[int, ...] = ()
    for separator in ",;\t| ":
        for number, cells in enumerate(_split(lines, separator)):
            if len(cells) < 2 or re.fullmatch(r"[-+.,\deE\s]*", "".join(cells)):
                continue
            known = sum(naming.key(cell) is not None for cell in cells)
            below = _split(head[number + 1 : number + 6], separator)
            fitting = sum(len(row) == len(cells) for row in below)
            if (score := (min(known, 2), separator != " ", known, fitting, -number)) > best:
                best, layout = score, _Layout(separator, cells, number + 1, [])
    if not best:
        what = "has no header" if any(map(str.strip, head)) else "is empty"
        raise ValueError(f"{name} {what}. A log starts with a row of names, such as time,elbow.position,elbow.effort")
    return layout._replace(rows=_split(head[layout.first :], layout.separator))


def _cell(row: Sequence[str], place: int) -> str:
    return row[place].strip() if place < len(row) else ""


def _names_units(row: list[str], places: dict[Key, int]) -> bool:
    cells = [_cell(row, i) for i in places.values()]
    return any(cells) and not any(re.search(r"\d|^nan$", cell, re.IGNORECASE) for cell in cells)


def _chunks(path: Path, layout: _Layout, places: dict[Key, int]) -> Iterable[tuple[pd.DataFrame, str]]:
    """Parts of the table, each indexed by the line in the file, and their decimal mark."""
    cells = " ".join(_cell(row, i) for row in layout.rows for i in places.values())
    mark = "," if re.search(r"\d,\d", cells) and not re.search(r"\d\.\d", cells) else "."
    width = max(map(len, [layout.headings, *layout.rows])) + 1
    with pd.read_csv(
        path,
        encoding="utf-8-sig",
        sep=r"\s+" if layout.separator == " " else layout.separator,
        decimal="." if layout.separator == "," else mark,
        skiprows=layout.first,
        names=range(width),
        skipinitialspace=True,
        skip_blank_lines=False,
        low_memory=False,
        chunksize=max(_CHUNK_NUMBERS // width, 1),
    ) as reader:
        for chunk in reader:
            chunk.index += layout.first + 1
            beyond = chunk.iloc[:, len(layout.headings) :].notna().any(axis=1)
            if beyond.any():
                raise ValueError(
                    f"{path.name}, row {beyond.idxmax()}: it has more cells than the header's {len(layout.headings)}. "
                    "With a decimal comma, separate the cells by semicolons."
                )
            yield chunk, mark


def _numbers(
    name: str, chunks: Iterable[tuple[pd.DataFrame, str]], headings: list[str], places: dict[Key, int]
) -> tuple[dict[Key, np.ndarray], np.ndarray]:
    """The columns without their empty rows, and each row's number."""
    parts: dict[Key, list[np.ndarray]] = {key: [np.zeros(0)] for key in places}
    lines, count = [np.zeros(0, int)], 0
    for chunk, mark in chunks:
        check_size(name, numbers=(count := count + len(chunk) * len(places)))
        read = {key: _column(name, chunk.iloc[:, i], headings[i], mark, key) for key, i in places.items()}
        filled = ~np.logical_and.reduce([np.isnan(values) for values in read.values()])
        lines.append(chunk.index.to_numpy()[filled])
        for key, values in read.items():
            parts[key].append(values[filled])
    return {key: np.concatenate(parts.pop(key)) for key in places}, np.concatenate(lines)


def _column(name: str, cells: pd.Series, heading: str, mark: str, key: Key) -> np.ndarray:
    if cells.dtype.kind in "iuf":
        return cells.to_numpy(float)
    text = cells.astype("string").str.strip().str.replace("\N{MINUS SIGN}", "-").replace("", None)
    plain = text if mark == "." else text.str.translate(str.maketrans(",.", ".,"))
    values = pd.to_numeric(plain, errors="coerce").astype(float)
    if key == TIME and values.isna().all():
        clock = text.str.fullmatch(r"\d+:\d\d:\d\d([.,]\d+)?").all()
        stamps = text.str.replace(",", ".")
        if clock:
            values = pd.to_timedelta(stamps, errors="coerce").dt.total_seconds()
        else:
            dates = pd.to_datetime(stamps, format="ISO8601", errors="coerce", utc=True)
            values = (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    if (bad := values.isna() & text.notna()).any():
        wanted = "a number or an ISO 8601 time" if key == TIME else "a number"
        row = bad.idxmax()
        raise ValueError(f"{name}, row {row}, column {heading.strip()}: {text[row][:40]!r} is not {wanted}")
    return values.to_numpy(float)


def _log(
    name: str,
    columns: dict[Key, np.ndarray],
    sizes: dict[Key, tuple[str, float]],
    headings: list[str],
    places: dict[Key, int],
    where: Callable[[int], str],
) -> Log:
    for key, (_, size) in sizes.items():
        columns[key] *= size
    unused = itertools.compress(headings, (i not in places.values() for i in range(len(headings))))
    units = {key: unit for key, (unit, _) in sizes.items()}
    return assemble(name, columns, units, where, tuple(filter(None, map(str.strip, unused))))
