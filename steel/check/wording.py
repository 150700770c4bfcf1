"""Numbers and lists as they stand in a sentence."""

import math
from collections.abc import Sequence


def figure(value: float) -> str:
    """Three significant digits, without an exponent where one is not needed."""
    return f"{float(f'{value:.3g}'):g}"


def rounded_up(value: float) -> float:
    """The next number with two significant digits. Advice is rounded before it is tried, not after."""
    return _rounded(value, up=True)


def rounded_down(value: float) -> float:
    return _rounded(value, up=False)


def _rounded(value: float, *, up: bool) -> float:
    if value <= 0:
        return 0.0
    unit = 10.0 ** (math.floor(math.log10(value)) - 1)
    digits = math.ceil(value / unit - 1e-6) if up else math.floor(value / unit + 1e-6)
    return float(f"{digits * unit:.2g}")


def percent(share: float) -> str:
    return f"{max(round(100 * share), 1)}%" if share > 0 else "0%"


def of_limit(share: float) -> str:
    """A share of the explicit limit, as every part of a report gives it."""
    return "<1%" if share < 0.01 else f"{float(figure(100 * share)):,.0f}%"


def step_text(dt: float) -> str:
    return f"{figure(dt * 1000)} ms"


def listed(items: Sequence[str], most: int = 4) -> str:
    """'a', 'a and b', or 'a, b, c, d and 7 more'."""
    shown = [*items[:most], f"{len(items) - most} more"] if len(items) > most + 1 else list(items)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
