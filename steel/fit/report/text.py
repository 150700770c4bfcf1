"""A fit in words and tables, for a terminal and for the page."""

import math
import textwrap

from steel.fit.report.findings import Data

VALUES_HEADER = ["Parameter", "Before", "Fitted", "95% interval", "Unit"]
ERRORS_HEADER = ["RMS error", "Before", "After", "After, held out", "Unit"]


def headline(data: Data) -> str:
    error = data["error"]
    verb = "falls" if error["held_out"] < error["before"] else "rises"
    change = f"{verb} from {error['before']:.3g} to {error['held_out']:.3g} {error['unit']}"
    return f"On data that the fit did not see, the error {change}." + " Read the warnings." * bool(data["warnings"])


def value_rows(data: Data) -> list[list[str]]:
    rows = []
    for name, own in data["parameters"].items():
        size, width = max(abs(own["low"]), abs(own["high"])), own["high"] - own["low"]
        digits = min(max(math.ceil(math.log10(size / width)) + 1, 3), 6) if width > 0 else 3
        value, low, high = (f"{own[k]:#.{digits}g}".rstrip(".") if own[k] else "0" for k in ("value", "low", "high"))
        interval = f"{low} to {high}" if own["determined"] else "not determined"
        rows.append([name, f"{own['initial']:.4g}", value, interval, own["unit"]])
    return rows


def error_rows(data: Data) -> list[list[str]]:
    error = data["error"]
    logs = [(log["name"] + " (test)" * (not log["fitted"]), log) for log in error["logs"]]
    rows = logs + (list(error["joints"].items()) if len(error["joints"]) > 1 else [])
    return [
        [name, *("–" if own[k] is None else f"{own[k]:.3g}" for k in ("before", "after", "held_out"))]
        + [own.get("unit", error["unit"])]
        for name, own in rows
    ]


def method(data: Data) -> str:
    error = data["error"]
    return (
        f"Errors are of position, over {error['windows']} windows of {error['window']:.3g} s that each start from the "
        f"measured state. Held out: {error['held_out_by']} is simulated with values that were fitted to the rest."
    )


def _table(header: list[str], rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in (header, *rows))


def _paragraph(text: str, label: str = "") -> str:
    indent = " " * len(label)
    return textwrap.fill(label + text, 100, subsequent_indent=indent, break_on_hyphens=False, break_long_words=False)


def as_text(data: Data) -> str:
    remarks = [_paragraph(text, "Warning: ") for text in data["warnings"]]
    remarks += [_paragraph(entry["message"], "Not determined: ") for entry in data["undetermined"]]
    remarks += [_paragraph(text, "Note: ") for text in data["notes"]]
    parts = [
        _paragraph(f"{data['robot']}: {headline(data)}"),
        _table(VALUES_HEADER, value_rows(data)),
        _table(ERRORS_HEADER, error_rows(data)) + "\n" + _paragraph(method(data)),
        "\n".join(remarks),
    ]
    return "\n\n".join(filter(None, parts))
