"""Splits a table into rows, and keeps those that are jobs."""

import csv
import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from tidegate.errors import CommandError
from tidegate.manifests.history.cells import Column, unit_named
from tidegate.manifests.history.titles import plain

# Replaying this many jobs takes about 1 GiB if no two are alike.
MAX_JOBS = 100_000

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_TOTALS = ("total", "totals", "sum", "grandtotal")
_JOB_IDS = ("jobid", "jobidraw")
_STEP = re.compile(r"(?P<job>\d+(?:[_+]\d+)?)\.(?P<step>[a-z]+|\d+(?:\+\d+)?)")
NAMED_STEPS = ("batch", "extern")


class Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, place: int) -> str:
        return self.cells[place] if place < len(self.cells) else ""

    def first_filled(self) -> str:
        """The first cell that is not empty, or ""."""
        return next((cell for cell in self.cells if cell), "")


def too_many_jobs(where: str, limit: int) -> CommandError:
    return CommandError(
        f"{where}: the history has more than {limit:,} jobs, which is the limit. Replay a shorter time, "
        "or raise the limit with --max-jobs; each job takes 3 to 10 KiB of memory"
    )


def split_rows(file: str, text: str, separator: str) -> Iterator[Row]:
    # sacct does not quote, and a job's name may hold a quotation mark.
    quote = None if separator == "|" and '"|' not in text[:2000] else '"'
    lines = (match[0] for match in _LINE.finditer(text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, quotechar=quote)
    try:
        for cells in reader:
            yield Row(reader.line_num, [unicodedata.normalize("NFKC", cell).strip() for cell in cells])
    except csv.Error as error:
        raise CommandError(f"{file}:{reader.line_num}: {error}") from None


class JobRows:
    """The rows below a header that are jobs, by column. Only the columns at `places` are kept."""

    def __init__(self, file: str, separator: str, header: Row, places: Iterable[int]) -> None:
        self._file = file
        self._separator = separator
        self._header = header
        self._id_places = [place for place, title in enumerate(header.cells) if plain(title) in _JOB_IDS]
        self._job_ids: set[str] = set()
        self.lines: list[int] = []
        self.cells: dict[int, list[str]] = {place: [] for place in places}
        self.units = Row(0, [])
        self.totals: list[int] = []  # the lines that were skipped as such
        self.steps = 0
        self.has_named_steps = False

    @property
    def has_job_ids(self) -> bool:
        return bool(self._id_places)

    def read(self, text: str, arrivals: Collection[int], runs: Collection[int], limit: int) -> None:
        """Read up to `limit` jobs. The columns of arrivals and run times tell totals from a job of that name."""
        last_is_labelled = False
        for row in split_rows(self._file, text, self._separator):
            if row.line <= self._header.line or not self._has_data(row):
                continue
            if not self.lines and all(unit_named(cell) for cell in row.cells if cell):
                self.units = row
                continue
            label = _totals_label(row)
            if label and arrivals and all(row.cell(place) in ("", "-", label) for place in arrivals):
                self.totals.append(row.line)
            elif not self._count_step(row):
                self._add(row, limit)
                last_is_labelled = bool(label)
        if last_is_labelled and all(map(self._ends_in_its_sum, [*arrivals, *runs])):
            self.totals.append(self.lines.pop())
            for cells in self.cells.values():
                cells.pop()

    def _has_data(self, row: Row) -> bool:
        """Return False for an empty row, a repeated header and a comment."""
        first = row.first_filled()
        is_remark = first.startswith(("#", "```")) and not any(row.cells[1:])
        return bool(first) and row.cells != self._header.cells and not is_remark

    def _count_step(self, row: Row) -> bool:
        """Count the row if it is a step of a Slurm job, such as 7.batch or 7.0 below 7. Return whether it is."""
        job_id = row.cell(self._id_places[0]) if self._id_places else ""
        match = _STEP.fullmatch(job_id)
        is_named = bool(match and match["step"] in NAMED_STEPS)
        if is_named or (match and match["job"] in self._job_ids):
            self.steps += 1
            self.has_named_steps |= is_named
            return True
        self._job_ids.add(job_id)
        return False

    def _add(self, row: Row, limit: int) -> None:
        if any(row.cells[len(self._header.cells) :]):
            cause = f"has more cells than the header; is there a {self._separator!r} in a value?"
            raise CommandError(f"{self._file}:{row.line}: {cause}")
        if len(self.lines) >= limit:
            raise too_many_jobs(self._file, limit)
        self.lines.append(row.line)
        for place, cells in self.cells.items():
            cells.append(row.cell(place))

    def _ends_in_its_sum(self, place: int) -> bool:
        column = Column(self._file, "run", "", self.lines, self.cells[place], separator=self._separator)
        try:
            *above, last = column.durations()
        except CommandError:
            return False
        return bool(above) and math.isclose(sum(filter(None, above)), last or 0, rel_tol=1e-6)


def _totals_label(row: Row) -> str:
    first = row.first_filled()
    return first if plain(first) in _TOTALS else ""
