"""Reads one column of a table as numbers, durations, times or amounts. What could mean two things is refused."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cached_property
from typing import TypeVar

from tidegate.api.fields import INT32_MAX
from tidegate.errors import CommandError

T = TypeVar("T")

LONGEST_CELL = 1000

_SECONDS = {"milliseconds": 0.001, "seconds": 1, "minutes": 60, "hours": 3600, "days": 86400}
_BYTES = {"bytes": 1} | {
    f"{prefix}{suffix}": base**power
    for power, prefix in enumerate("KMGT", start=1)
    for suffix, base in (("B", 1000), ("iB", 1024))
}
UNITS = (*_SECONDS, *_BYTES, "milli", "day-first", "month-first", "decimal-point", "decimal-comma")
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
_SWAP_MARKS = str.maketrans(",.", ".,")
_NUMBER_AND_UNIT = re.compile(r"(\d[\d.,]*) ?([a-z]+) ?", re.IGNORECASE)
_CLOCK = re.compile(r"(?:(\d+)(?:-| days?,? ))?(\d+):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?")
_DATE_AND_TIME = re.compile(r"(.+?)(?:,?[ T](\d\d?)(:\d\d(?::\d\d(?:[.,]\d+)?)?) ?([AP]M)? ?(Z|UTC|[+-][\d:]+)?)?")
_DATE_PARTS = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d\d|\d{4})")
_PLAIN_DATES = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y")
_SPREADSHEET_DAYS = (36526, 73051)  # how they number the days from 2000 to 2100
_SPREADSHEET_EPOCH = 25569  # and the first of 1970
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
            if (number := self._number(cell)) and self.unit not in _BYTES:
                raise _Ambiguous("bytes", "MiB", "GiB")
            return round(number * _BYTES.get(self.unit, 1)) * 1000
        letter = match[2].upper() + ("iB" if self.is_slurm else "B")
        return round(self._number(match[1]) * _BYTES[letter if letter in _BYTES else unit_named(match[2])]) * 1000

    def _amount(self, cell: str) -> int:
        if cell.endswith("m"):
            amount = round(self._number(cell[:-1].rstrip()))
        else:
            amount = round(self._number(cell) * (1 if self.unit == "milli" else 1000))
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
        point: dict[int, int] = {}
        if self.unit.startswith("decimal"):
            return [point if self.unit == "decimal-point" else _SWAP_MARKS]
        marked = {cell for cell in self.cells if "," in cell or "." in cell}
        only_point = only_comma = False
        for cell in marked:
            as_point, as_comma = _with_point(cell), _with_point(cell.translate(_SWAP_MARKS))
            only_point |= as_comma is None and as_point is not None
            only_comma |= as_point is None and as_comma is not None
        if only_point != only_comma:
            return [point if only_point else _SWAP_MARKS]
        return [point] if not only_comma and (self.separator == "," or self.is_slurm) else [point, _SWAP_MARKS]

    def _duration(self, cell: str) -> float:
        if clock := _CLOCK.fullmatch(cell):
            days, hours, minutes, seconds = (float(part.replace(",", ".")) for part in clock.groups("0"))
            if clock[1] or clock[4] or self.unit == "hours":
                return days * 86400 + hours * 3600 + minutes * 60 + seconds
            if self.is_slurm or self.unit == "minutes":
                return hours * 60 + minutes
            raise _Ambiguous("hours", "minutes")
        if not _NUMBER_AND_UNIT.sub("", cell):
            return sum(self._number(n) * _SECONDS[unit_named(unit)] for n, unit in _NUMBER_AND_UNIT.findall(cell))
        return self._number(cell) * _SECONDS.get(self.unit, 1)

    def _moment(self, cell: str) -> float:
        if self._numbers_are_in and _with_point(cell.replace(",", ".")) is not None:
            number = self._number(cell)
            is_dated = self.unit == "days" and self._numbers_are_dates
            if (seconds := (number - _SPREADSHEET_EPOCH * is_dated) * self._numbers_are_in) > _LATEST:
                raise ValueError(cell)
            return seconds
        try:
            moment = datetime.fromisoformat(cell)
        except ValueError:
            moment = self._written_otherwise(cell)
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()

    @cached_property
    def _numbers_are_in(self) -> float | None:
        """The seconds in one unit of a column of plain numbers, or None if it has dates."""
        if not (numbers := self._plain_numbers):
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
        return all(_SPREADSHEET_DAYS[0] <= number <= _SPREADSHEET_DAYS[1] for number in self._plain_numbers)

    def _written_otherwise(self, cell: str) -> datetime:
        match = _DATE_AND_TIME.fullmatch(cell.upper())
        if not match:
            raise ValueError(cell)
        day, hour, rest, half, zone = match.groups("")
        hours = int(hour or 0) % 12 + 12 * (half == "PM") if half else int(hour or 0)
        return datetime.fromisoformat(f"{self._date(day)}T{hours:02}{rest}{zone.replace('UTC', 'Z')}")

    def _date(self, text: str) -> date:
        if parts := _DATE_PARTS.fullmatch(text):
            first, second, year = int(parts[1]), int(parts[3]), int(f"20{parts[4]}"[-4:])
            return date(year, second, first) if first == second or self._is_day_first else date(year, first, second)
        for layout in _PLAIN_DATES:
            with suppress(ValueError):
                return datetime.strptime(text, layout).replace(tzinfo=UTC).date()
        raise ValueError(text)

    @cached_property
    def _is_day_first(self) -> bool:
        if self.unit.endswith("-first"):
            return self.unit == "day-first"
        dates = [parts for cell in self.cells if (parts := _DATE_PARTS.match(cell))]
        day_first = any(int(parts[1]) > 12 or parts[2] == "." for parts in dates)
        if day_first == any(int(parts[3]) > 12 for parts in dates):
            raise _Ambiguous("day-first", "month-first")
        return day_first


def _with_point(text: str) -> float | None:
    """The number, if the text is one with a decimal point, or none. Its thousands may be grouped."""
    with suppress(ValueError):
        return float(re.sub("[, ']", "", text)) if _WITH_POINT.fullmatch(text) else None
    return None
