"""Reads one column of a table as numbers, durations, times or amounts. What could mean two things is refused."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from tidegate.api.fields import INT32_MAX
from tidegate.errors import CommandError
from tidegate.manifests.history import dates
from tidegate.manifests.history.dates import DAY_FIRST, MONTH_FIRST

T = TypeVar("T")

LONGEST_CELL = 1000

_SECONDS = {"milliseconds": 0.001, "seconds": 1, "minutes": 60, "hours": 3600, "days": 86400}
_BYTES = {"bytes": 1} | {
    f"{prefix}{suffix}": base**power
    for power, prefix in enumerate("KMGT", start=1)
    for suffix, base in (("B", 1000), ("iB", 1024))
}
UNITS = (*_SECONDS, *_BYTES, "milli", DAY_FIRST, MONTH_FIRST, "decimal-point", "decimal-comma")
_SPELLINGS = (
    {unit.lower(): unit for unit in UNITS}
    | {unit[:-1].lower(): unit for unit in UNITS if unit.endswith(("s", "iB"))}
    | {"ms": "milliseconds", "d": "days"}
    | dict.fromkeys(("s", "sec", "secs"), "seconds")
    | dict.fromkeys(("m", "min", "mins"), "minutes")
    | dict.fromkeys(("h", "hr", "hrs"), "hours")
    | dict.fromkeys(("millis", "millicore", "millicores", "millicpu", "mcpu"), "milli")
)
_TIME_FIELDS = ("arrival", "run", "start", "end", "limit")

_BLANK = {"", "-", "n/a", "na", "nan", "none", "null", "unknown", "unlimited", "partition_limit", "invalid"}
_FLAGS = dict.fromkeys(("true", "yes", "y", "1"), True) | dict.fromkeys(("false", "no", "n", "0"), False)
_WITH_POINT = re.compile(r"\+?(\d+|[1-9]\d{0,2}([, ']\d{3})+)?(\.\d*)?(e[+-]?\d+)?", re.IGNORECASE)
_KEEP_MARKS: dict[int, int] = {}
_SWAP_MARKS = str.maketrans(",.", ".,")
_NUMBER_AND_UNIT = re.compile(r"(\d[\d.,]*) ?([a-z]+) ?", re.IGNORECASE)
_CLOCK = re.compile(
    r"(?:(?P<days>\d+)(?:-| days?,? ))?(?P<first>\d+):(?P<second>[0-5]\d)(?::(?P<seconds>[0-5]\d(?:[.,]\d+)?))?"
)
# A spreadsheet keeps a date as the number of its day. These are the first days of 1970, 2000 and 2100.
_SPREADSHEET_1970 = 25569
_SPREADSHEET_2000 = 36526
_SPREADSHEET_2100 = 73051
_LARGEST = 1e14
_LATEST = 2e11  # seconds; a date must have four digits


def unit_named(word: str, field: str = "") -> str:
    """The unit that a word stands for in a column of that field, or ""."""
    word = word.strip("()[] ").lower()
    if word == "m" and field.startswith("cpus"):
        return "milli"
    if word in ("milli", "millis") and field in _TIME_FIELDS:
        return "milliseconds"
    return _SPELLINGS.get(word, "")


def unit_suits(unit: str, field: str) -> bool:
    if field in _TIME_FIELDS:
        return unit in _SECONDS
    if field.startswith("memory"):
        return unit in _BYTES or unit == "minutes"  # an M, which is asked about as if there were no unit
    return unit == "milli" and field.startswith(("cpus", "gpus"))


def is_blank(cell: str) -> bool:
    return cell.lower() in _BLANK


def looks_like_a_duration(cell: str) -> bool:
    if len(cell) > LONGEST_CELL:
        return False
    if _CLOCK.fullmatch(cell) or _with_point(cell.removeprefix("-").replace(",", ".", 1)) is not None:
        return True
    units = [unit_named(unit) for _, unit in _NUMBER_AND_UNIT.findall(cell)]
    return not _NUMBER_AND_UNIT.sub("", cell) and all(unit in _SECONDS for unit in units)


class _Ambiguous(ValueError):
    """A value could mean two things. The arguments are the units between which the user must choose."""


@dataclass
class Column:
    """The cells of one column. Each way to read them gives one value for each row, and None for a blank."""

    file: str
    field: str
    title: str
    lines: Sequence[int]
    cells: Sequence[str]
    unit: str = ""
    is_slurm: bool = False
    separator: str = ","

    def fault(self, row: int, cause: str) -> CommandError:
        return CommandError(f"{self.file}:{self.lines[row]}: {self.title}: {cause}")

    def read(self, parse: Callable[[str], T], expected: str) -> list[T | None]:
        values: dict[str, T | None] = {}
        for row, cell in enumerate(self.cells):
            try:
                if len(cell) > LONGEST_CELL:
                    raise ValueError(cell)
                if cell not in values:
                    values[cell] = None if is_blank(cell) else parse(cell)
            except _Ambiguous as error:
                ways = " or ".join(f"--read-as {self.field}={unit}" for unit in error.args)
                raise self.fault(row, f"{cell[:64]!r} is ambiguous; say what is meant with {ways}") from None
            except (ValueError, LookupError, OverflowError):
                raise self.fault(row, f"must be {expected}, not {cell[:64]!r}") from None
        return [values[cell] for cell in self.cells]

    def flags(self) -> list[bool | None]:
        return self.read(lambda cell: _FLAGS[cell.lower()], "true or false")

    def counts(self) -> list[int | None]:
        return self.read(self.whole, "a whole number")

    def amounts(self) -> list[int | None]:
        """Read amounts of a resource, in thousandths."""
        if self.field.startswith("memory"):
            return self.read(self.memory, "an amount such as 64Gi")
        return self.read(self._amount, "a number such as 8 or 0.5")

    def durations(self) -> list[float | None]:
        return self.read(self._duration, "a duration such as 90, 1h30m or 01:30:00")

    def moments(self) -> list[float | None]:
        """Read points in time, as seconds. A time without a zone is taken as UTC."""
        return self.read(self._moment, "a time such as 2026-12-01T09:00:00, or a number of seconds")

    def whole(self, cell: str, most: float = INT32_MAX) -> int:
        number = self._number(cell)
        if number % 1 or number > most:
            raise ValueError(cell)
        return int(number)

    def memory(self, cell: str) -> int:
        match = _NUMBER_AND_UNIT.fullmatch(cell)
        if not match:
            number = self._number(cell)
            if number and self.unit not in _BYTES:
                raise _Ambiguous("bytes", "MiB", "GiB")
            return round(number * _BYTES.get(self.unit, 1)) * 1000
        digits, suffix = match.groups()
        unit = suffix.upper() + ("iB" if self.is_slurm else "B")  # a G is a GiB to Slurm, and else a GB
        if unit not in _BYTES:
            unit = unit_named(suffix)
        return round(self._number(digits) * _BYTES[unit]) * 1000

    def _amount(self, cell: str) -> int:
        if cell.endswith("m"):
            amount = round(self._number(cell[:-1].rstrip()))
        elif self.unit == "milli":
            amount = round(self._number(cell))
        else:
            amount = round(self._number(cell) * 1000)
        if amount > INT32_MAX * 1000:
            raise ValueError(cell)
        return amount

    def _number(self, cell: str) -> float:
        readings = {_with_point(cell.translate(marks)) for marks in self._decimal_marks} - {None}
        if len(readings) > 1:
            raise _Ambiguous("decimal-point", "decimal-comma")
        number = readings.pop()
        if number is None or number > _LARGEST:
            raise ValueError(cell)
        return number

    @cached_property
    def _decimal_marks(self) -> list[dict[int, int]]:
        """For each mark that the column may be using, the translation to a point. 1,5 settles what 1,500 means."""
        if self.unit == "decimal-point":
            return [_KEEP_MARKS]
        if self.unit == "decimal-comma":
            return [_SWAP_MARKS]
        marked = {cell for cell in self.cells if "," in cell or "." in cell}
        valid_with_point = {cell for cell in marked if _with_point(cell) is not None}
        valid_with_comma = {cell for cell in marked if _with_point(cell.translate(_SWAP_MARKS)) is not None}
        needs_point = bool(valid_with_point - valid_with_comma)
        needs_comma = bool(valid_with_comma - valid_with_point)
        if needs_comma and not needs_point:
            return [_SWAP_MARKS]
        if not needs_comma and (needs_point or self.separator == "," or self.is_slurm):
            return [_KEEP_MARKS]
        return [_KEEP_MARKS, _SWAP_MARKS]

    def _duration(self, cell: str) -> float:
        clock = _CLOCK.fullmatch(cell)
        if clock:
            return self._clock_duration(clock)
        if not _NUMBER_AND_UNIT.sub("", cell):
            return sum(self._number(n) * _SECONDS[unit_named(unit)] for n, unit in _NUMBER_AND_UNIT.findall(cell))
        return self._number(cell) * _SECONDS.get(self.unit, 1)

    def _clock_duration(self, clock: re.Match[str]) -> float:
        """The seconds in 1-03:15:00 or 01:30. With only two parts, it may be hours or minutes that come first."""
        days, first, second, seconds = (float(part.replace(",", ".")) for part in clock.groups("0"))
        if clock["days"] or clock["seconds"] or self.unit == "hours":
            return days * 86400 + first * 3600 + second * 60 + seconds
        if self.is_slurm or self.unit == "minutes":
            return first * 60 + second
        raise _Ambiguous("hours", "minutes")

    def _moment(self, cell: str) -> float:
        if self._numbers_are_in and _with_point(cell.replace(",", ".")) is not None:
            number = self._number(cell)
            if self.unit == "days" and self._numbers_are_dates:
                number -= _SPREADSHEET_1970
            seconds = number * self._numbers_are_in
            if seconds > _LATEST:
                raise ValueError(cell)
            return seconds
        readings = dates.readings(cell)
        if not readings:
            raise ValueError(cell)
        if readings.get(DAY_FIRST) == readings.get(MONTH_FIRST):
            return readings[DAY_FIRST].timestamp()
        return readings[self._date_order].timestamp()

    @cached_property
    def _date_order(self) -> str:
        """Whether the day or the month comes first. It is the same for the whole column."""
        if self.unit in (DAY_FIRST, MONTH_FIRST):
            return self.unit
        order = dates.order_shown_by(cell for cell in self.cells if len(cell) <= LONGEST_CELL)
        if order is None:
            raise _Ambiguous(DAY_FIRST, MONTH_FIRST)
        return order

    @cached_property
    def _numbers_are_in(self) -> float | None:
        """The seconds in one unit of a column of plain numbers, or None if it has dates."""
        numbers = self._plain_numbers
        if not numbers:
            return None
        if self.unit in _SECONDS:
            return _SECONDS[self.unit]
        if self._numbers_are_dates:
            raise _Ambiguous("days", "seconds")
        return 0.001 if min(numbers) > 1e11 else 1  # no epoch time in seconds is that large

    @cached_property
    def _plain_numbers(self) -> list[float]:
        """The cells that are numbers, if most are."""
        found = [_with_point(cell.replace(",", ".")) for cell in self.cells if not is_blank(cell)]
        numbers = [number for number in found if number is not None]
        return numbers if len(numbers) * 2 > len(found) else []

    @cached_property
    def _numbers_are_dates(self) -> bool:
        """Whether they could be dates as a spreadsheet keeps them."""
        return all(_SPREADSHEET_2000 <= number <= _SPREADSHEET_2100 for number in self._plain_numbers)


def _with_point(text: str) -> float | None:
    """Read a number whose decimal mark, if any, is a point. Its thousands may be grouped. None for other text."""
    if _WITH_POINT.fullmatch(text):
        with suppress(ValueError):  # the pattern matches a lone point too
            return float(re.sub("[, ']", "", text))
    return None
