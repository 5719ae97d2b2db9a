"""Kubernetes quantities as exact integers: thousandths of a unit, for every resource."""

import math
import re
from collections.abc import Mapping
from fractions import Fraction
from functools import lru_cache

MAX_LENGTH = 64
MAX_EXPONENT = 99
MAX_UNITS = 2**63 - 1
SUMMARY_WIDTH = 26

_BINARY = {suffix: 1024**power for power, suffix in enumerate(("Ki", "Mi", "Gi", "Ti", "Pi", "Ei"), start=1)}
_DECIMAL = {suffix: 1000**power for power, suffix in enumerate(("k", "M", "G", "T", "P", "E"), start=1)}
_FRACTIONS = {suffix: Fraction(1, 1000**power) for power, suffix in enumerate(("", "m", "u", "n"))}
_SCALES: dict[str, int | Fraction] = {**_BINARY, **_DECIMAL, **_FRACTIONS}
_SYNTAX = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+))(?:[eE]([+-]?\d+)|([KMGTPE]i|[numkMGTPE]?))", re.ASCII)


class QuantityError(ValueError):
    """The text is not a quantity, or its length or exponent is beyond the limits above."""


@lru_cache(maxsize=4096)
def parse_quantity(text: str) -> int:
    """The value in thousandths. Like Kubernetes, it rounds a finer value away from zero."""
    value = exact_quantity(text) * 1000
    return math.ceil(value) if value >= 0 else math.floor(value)


def exact_quantity(text: str) -> Fraction:
    """The value in whole units, not rounded. Fair-sharing weights need this.

    As in Kubernetes, a value beyond 2^63 - 1 is capped. People write one for a quota that is to have no limit.
    """
    if len(text) > MAX_LENGTH:
        raise QuantityError(f"{text[:16]!r}... is too long for a quantity: the limit is {MAX_LENGTH} characters")
    match = _SYNTAX.fullmatch(text.strip())
    if not match:
        raise QuantityError(f"{text!r} is not a quantity such as 2, 500m or 4Gi")
    number, exponent, suffix = match.groups()
    if exponent and abs(int(exponent)) > MAX_EXPONENT:
        raise QuantityError(f"{text!r} is out of range: the limit for an exponent is {MAX_EXPONENT}")
    scale = Fraction(10) ** int(exponent) if exponent else _SCALES[suffix]
    value = Fraction(number) * scale
    return max(Fraction(-MAX_UNITS), min(value, Fraction(MAX_UNITS)))


def is_bytes(resource: str) -> bool:
    return resource.endswith(("memory", "storage")) or resource.startswith("hugepages-")


def format_quantity(milli: int, resource: str = "") -> str:
    """The exact value with the largest suffix that divides it. Bytes get a binary suffix where that is shorter."""
    units, thousandths = divmod(milli, 1000)
    if thousandths:
        return f"{milli}m"
    decimal = _with_suffix(units, _DECIMAL)
    if not is_bytes(resource):
        return decimal
    return min(_with_suffix(units, _BINARY), decimal, key=_digits)


def summarize(amounts: Mapping[str, int]) -> str:
    """Rounded amounts for a column of kubectl, such as "24 gpu, 192 cpu, 768Gi". Zeros are left out.

    Extended resources such as GPUs come first, and "+2" stands for two that did not fit.
    """
    present = [name for name, amount in amounts.items() if amount]
    present.sort(key=by_scarcity)
    if not present:
        return "0"
    short_names = [short_name(name) for name in amounts]
    parts = []
    for name in present:
        amount = rounded(amounts[name], name)
        if name == "memory":
            parts.append(amount)
        elif short_names.count(short_name(name)) > 1:
            parts.append(f"{amount} {name}")
        else:
            parts.append(f"{amount} {short_name(name)}")
    text = ", ".join(parts)
    while len(text) > SUMMARY_WIDTH and len(parts) > 1:
        parts.pop()
        text = f"{', '.join(parts)} +{len(present) - len(parts)}"
    return text


def by_scarcity(resource: str) -> tuple[bool, bool, bool, str]:
    """A sort key: extended resources such as GPUs, then cpu, then memory, then the rest."""
    return "/" not in resource, resource != "cpu", resource != "memory", resource


def short_name(resource: str) -> str:
    return resource.rpartition("/")[2]


def rounded(milli: int, resource: str) -> str:
    """Three significant digits, but counts stay whole up to 9999."""
    value = milli / 1000
    suffix = ""
    if is_bytes(resource) or value >= 10_000:
        scales = _BINARY if is_bytes(resource) else _DECIMAL
        for name, scale in scales.items():
            if milli >= 1000 * scale:
                value = milli / 1000 / scale
                suffix = name
    return f"{value:.0f}{suffix}" if value >= 100 else f"{value:.3g}{suffix}"


def _with_suffix(units: int, scales: dict[str, int]) -> str:
    for suffix, scale in reversed(scales.items()):
        if units and units % scale == 0:
            return f"{units // scale}{suffix}"
    return str(units)


def _digits(text: str) -> int:
    return sum(map(str.isdigit, text))
