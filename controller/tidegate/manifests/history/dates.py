"""Reads dates and times as spreadsheets and people write them.

Each form is an exact layout for `strptime`. A lenient parser is not used, because it fills in what is missing, and
swaps day and month for one cell without telling.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time
from functools import lru_cache

DAY_FIRST = "day-first"
MONTH_FIRST = "month-first"

_CLEAR_LAYOUTS = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y")
_LAYOUTS = {
    DAY_FIRST: ("%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y", "%d/%m/%y", "%d.%m.%y", "%d-%m-%y", *_CLEAR_LAYOUTS),
    MONTH_FIRST: ("%m/%d/%Y", "%m.%d.%Y", "%m-%d-%Y", "%m/%d/%y", "%m.%d.%y", "%m-%d-%y", *_CLEAR_LAYOUTS),
}
_DATE_AND_TIME = re.compile(
    r"(?P<date>.+?)"
    r"(?:,?[ T](?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d(?:[.,]\d+)?)?) ?(?P<half>[AP]M)? ?(?P<zone>Z|UTC|[+-][\d:]+)?)?"
)


def readings(cell: str) -> dict[str, datetime]:
    """The moment that a cell names in each order of day and month in which it is valid. Without a zone it is UTC."""
    with suppress(ValueError):
        return dict.fromkeys(_LAYOUTS, _with_zone(datetime.fromisoformat(cell)))
    parts = _DATE_AND_TIME.fullmatch(cell.upper())
    if not parts:
        return {}
    days = _days(parts["date"])
    return {order: _with_zone(datetime.combine(day, _time_of_day(parts))) for order, day in days.items()}


def order_shown_by(cells: Iterable[str]) -> str | None:
    """Whether a column has the day or the month first, or None if its cells show neither, or both."""
    shown: set[str] = set()
    for cell in cells:
        parts = _DATE_AND_TIME.fullmatch(cell.upper())
        if not parts:
            continue
        days = _days(parts["date"])
        if len(days) == 1:
            shown.update(days)
        elif len(set(days.values())) > 1 and "." in parts["date"]:
            shown.add(DAY_FIRST)  # as in all the countries that write 01.02.2026
    return shown.pop() if len(shown) == 1 else None


@lru_cache(maxsize=4096)  # a long table has few different days
def _days(text: str) -> dict[str, date]:
    days = {}
    for order, layouts in _LAYOUTS.items():
        for layout in layouts:
            with suppress(ValueError):
                days[order] = datetime.strptime(text, layout).replace(tzinfo=UTC).date()
                break
    return days


def _time_of_day(parts: re.Match[str]) -> time:
    if not parts["hour"]:
        return time()
    hour = int(parts["hour"])
    if parts["half"]:
        hour = datetime.strptime(f"{hour} {parts['half']}", "%I %p").replace(tzinfo=UTC).hour
    zone = (parts["zone"] or "").replace("UTC", "Z")
    return time.fromisoformat(f"{hour:02}{parts['rest']}{zone}")


def _with_zone(moment: datetime) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
