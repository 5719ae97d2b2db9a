"""Words a length of time, given in seconds, for people to read."""

from collections.abc import Callable
from typing import NamedTuple


class _Unit(NamedTuple):
    seconds: int
    letter: str
    plural: str


_DAY = _Unit(86400, "d", "days")
_HOUR = _Unit(3600, "h", "hours")
_MINUTE = _Unit(60, "m", "minutes")
_SECOND = _Unit(1, "s", "seconds")


def in_words(seconds: int) -> str:
    """Word a time for a sentence, such as "about 3 hours" or "45 s"."""
    unit = _unit_for(seconds)
    if unit is _SECOND:
        return f"{seconds} s"
    return f"about {round(seconds / unit.seconds)} {unit.plural}"


def in_one_unit(seconds: float, whole: Callable[[float], int] = int) -> str:
    """Word a time for a narrow column, such as "3h". `whole` rounds the count, by default down."""
    unit = _unit_for(seconds)
    count = max(0, whole(seconds / unit.seconds))
    return f"{count}{unit.letter}"


def in_two_units(seconds: float) -> str:
    """Word a time for figures that are compared, such as "3h05m". Under a minute it has tenths, as in "4.5s"."""
    if round(seconds, 1) < _MINUTE.seconds:
        return f"{round(seconds, 1):g}s"
    total = round(seconds)
    if total >= 2 * _DAY.seconds:
        large, small = _DAY, _HOUR
    elif total >= _HOUR.seconds:
        large, small = _HOUR, _MINUTE
    else:
        large, small = _MINUTE, _SECOND
    count, rest = divmod(total, large.seconds)
    return f"{count}{large.letter}{rest // small.seconds:02}{small.letter}"


def _unit_for(seconds: float) -> _Unit:
    """The largest unit that fits at least twice, so that 90 minutes are not told as one hour."""
    for unit in (_DAY, _HOUR, _MINUTE):
        if seconds >= 2 * unit.seconds:
            return unit
    return _SECOND
