"""Kubernetes quantities as exact integers: thousandths of a unit, for every resource."""

import math
import re
from fractions import Fraction
from functools import lru_cache

MAX_LENGTH = 64
MAX_EXPONENT = 99
MAX_UNITS = 2**63 - 1

_BINARY = {suffix: 1024**power for power, suffix in enumerate(("Ki", "Mi", "Gi", "Ti", "Pi", "Ei"), start=1)}
_DECIMAL = {suffix: 1000**power for power, suffix in enumerate(("k", "M", "G", "T", "P", "E"), start=1)}
_FRACTIONS = {suffix: Fraction(1, 1000**power) for power, suffix in enumerate(("", "m", "u", "n"))}
_SCALES: dict[str, int | Fraction] = {**_BINARY, **_DECIMAL, **_FRACTIONS}
_SYNTAX = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+))(?:[eE]([+-]?\d+)|([KMGTPE]i|[numkMGTPE]?))", re.ASCII)


class QuantityError(ValueError):
    """The text is not a quantity, or is beyond the limits above."""


@lru_cache(maxsize=4096)
def parse_quantity(text: str) -> int:
    """The value in thousandths. Like Kubernetes, it rounds a finer value away from zero."""
    value = exact_quantity(text) * 1000
    return math.ceil(value) if value >= 0 else math.floor(value)


def exact_quantity(text: str) -> Fraction:
    """The value in whole units, not rounded. Fair-sharing weights need this."""
    if len(text) > MAX_LENGTH:
        raise QuantityError(f"{text[:16]!r}... is too long for a quantity: the limit is {MAX_LENGTH} characters")
    match = _SYNTAX.fullmatch(text.strip())
    if not match:
        raise QuantityError(f"{text!r} is not a quantity such as 2, 500m or 4Gi")
    number, exponent, suffix = match.groups()
    if exponent and abs(int(exponent)) > MAX_EXPONENT:
        raise QuantityError(f"{text!r} is out of range: the limit for an exponent is {MAX_EXPONENT}")
    value = Fraction(number) * (Fraction(10) ** int(exponent) if exponent else _SCALES[suffix])
    if abs(value) > MAX_UNITS:
        raise QuantityError(f"{text!r} is too large: the limit is 2^63 - 1, just under 8Ei")
    return value


def is_bytes(resource: str) -> bool:
    return resource.endswith(("memory", "storage")) or resource.startswith("hugepages-")


def format_quantity(milli: int, resource: str = "") -> str:
    """The exact value with the largest suffix that divides it. Bytes get a binary suffix where that is shorter."""
    units, thousandths = divmod(milli, 1000)
    if thousandths:
        return f"{milli}m"
    decimal = _with_suffix(units, _DECIMAL)
    return min(_with_suffix(units, _BINARY), decimal, key=_digits) if is_bytes(resource) else decimal


def _with_suffix(units: int, scales: dict[str, int]) -> str:
    for suffix, scale in reversed(scales.items()):
        if units and units % scale == 0:
            return f"{units // scale}{suffix}"
    return str(units)


def _digits(text: str) -> int:
    return sum(map(str.isdigit, text))
