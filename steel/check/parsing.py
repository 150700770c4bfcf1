"""The values of options, as they are typed at the command line and into the picker."""

from fractions import Fraction


def number(text: str) -> float:
    try:
        return float(Fraction(text) if "/" in text else text)
    except (ValueError, ArithmeticError):
        raise ValueError(f"{text!r} is not a number, such as 0.002 or 1/500") from None


def per_joint(text: str) -> tuple[str, float]:
    joint, _, value = text.rpartition("=")
    try:
        return joint or "*", float(value)
    except ValueError:
        raise ValueError(f"{text!r} is neither a number nor JOINT=NUMBER") from None
