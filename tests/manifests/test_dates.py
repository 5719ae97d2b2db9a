import pytest

from tidegate.api.timestamps import from_seconds
from tidegate.errors import CommandError
from tidegate.manifests.history.cells import Column


def moments(*cells, unit=""):
    column = Column("jobs.csv", "arrival", "arrival", range(2, len(cells) + 2), cells, unit)
    return [from_seconds(seconds) for seconds in column.moments()]


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (["01/02/2026", "13/02/2026"], "2026-02-01T00:00:00Z"),
        (["01/02/2026", "01/13/2026"], "2026-01-02T00:00:00Z"),
        (["2/2/26 9:05"], "2026-02-02T09:05:00Z"),
        (["01.02.2026 09:05:07,5"], "2026-02-01T09:05:07Z"),
        (["Feb 1, 2026, 12:30 am"], "2026-02-01T00:30:00Z"),
        (["1 February 2026 12:30PM +01:00"], "2026-02-01T11:30:00Z"),
        (["2026/02/01 09:00 UTC"], "2026-02-01T09:00:00Z"),
    ],
)
def test_a_date_is_read_in_the_order_that_its_column_shows(cells, first):
    assert moments(*cells)[0] == first


@pytest.mark.parametrize("cells", [["01/02/2026"], ["01/02/2026", "13/02/2026", "02/13/2026"], ["1/2/26", "31/31/26"]])
def test_day_and_month_are_never_guessed(cells):
    with pytest.raises(CommandError, match=r"jobs\.csv:2: .* ambiguous.*day-first or .*month-first"):
        moments(*cells)


@pytest.mark.parametrize("cell", ["02/13/2026", "Feb 2026", "09:00", "1 Feb 2026 13:00 AM", "1 Feb 2026 09:00 EST"])
def test_nothing_is_swapped_filled_in_or_dropped(cell):
    with pytest.raises(CommandError, match="must be a time such as"):
        moments(cell, unit="day-first")
