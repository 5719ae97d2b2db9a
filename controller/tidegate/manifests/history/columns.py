"""Finds a table's header, and the column that holds each field."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from tidegate.api.spelling import suggestion
from tidegate.errors import CommandError
from tidegate.manifests.history.cells import UNITS, Column, unit_named

# Each field's usual names, without case, spaces and punctuation. After a "/" come those that count only if no column
# has an earlier one. Two columns with names of the same standing are ambiguous.
USUAL_NAMES = {
    "arrival": "arrival arrivaltime arrived arrivedat submit submitted submittedat submittime submittedtime submitdate "
    "submission submissiontime / created createdat creationtime creationtimestamp queuedat / timestamp time date",
    "run": "run runtime duration elapsed elapsedtime executiontime / elapsedraw / walltime",
    "start": "start started startedat starttime",
    "end": "end ended endedat endtime finish finished finishedat finishtime completiontime",
    "name": "jobid / jobidraw id / name jobname job workload",
    "queue": "queue queuename localqueue / clusterqueue / account team project / partition / vc cluster",
    "namespace": "namespace",
    "pods": "pods numpods parallelism replicas workers numworkers / nodes nnodes numnodes nodenum allocnodes / size",
    "minimum": "minimum minpods minparallelism minsize",
    "gpus": "gpus gpu numgpus numgpu ngpus gpucount gpunum",
    "cpus": "cpus cpu numcpus ncpus cpucount cpunum cores / alloccpus / reqcpus",
    "memory": "memory mem",
    "gpus-per-pod": "gpusperpod gpuspernode gpusperworker",
    "cpus-per-pod": "cpusperpod cpuspernode cpusperworker",
    "memory-per-pod": "memoryperpod mempernode memorypernode",
    "tres": "alloctres tres / reqtres",
    "flavor": "flavor gputype gpumodel",
    "priority": "priority / priorityclass",
    "limit": "limit timelimit maxexectime / timelimitraw",
    "backfill": "backfill",
    "state": "state status",
}
SEPARATORS = ",;\t|"
HEADER_WITHIN = 50  # rows

_WORD = re.compile(r"[^\W_]+")
_TOTALS = ("total", "totals", "sum", "grandtotal")


class TableOptions(NamedTuple):
    """What the user says of the tables, each by field."""

    columns: Mapping[str, str] = {}  # its column, or "" for none
    values: Mapping[str, str] = {}  # its value in every row
    units: Mapping[str, str] = {}

    @classmethod
    def parse(cls, columns: Iterable[str], values: Iterable[str], units: Iterable[str]) -> "TableOptions":
        options = cls(_by_field("--column", columns), _by_field("--set", values), _by_field("--read-as", units))
        for field, unit in options.units.items():
            if not unit_named(unit):
                raise CommandError(f"--read-as {field}: {unit!r} is none of {', '.join(UNITS)}")
        return options


def _by_field(option: str, pairs: Iterable[str]) -> dict[str, str]:
    found = {}
    for field, equals, value in (pair.partition("=") for pair in pairs):
        if not equals or field not in USUAL_NAMES:
            hint = suggestion(field, USUAL_NAMES) or f"; the fields are {', '.join(USUAL_NAMES)}"
            raise CommandError(f"{option}: must be FIELD=..., and {field + equals + value!r} is not{hint}")
        found[field] = value
    return found


class _Row(NamedTuple):
    line: int
    cells: list[str]


def read_columns(file: str, text: str, options: TableOptions) -> dict[str, Column]:
    """The columns of the fields that the table has, without the rows that are no jobs."""
    separator, header = _header(file, text, options)
    titles = header.cells
    places = {field: _place(file, field, titles, options) for field in USUAL_NAMES if field not in options.values}
    rows = [row for row in _rows(file, text, separator) if row.line > header.line and _is_data(row, titles)]
    units = rows.pop(0).cells if rows and all(unit_named(cell) for cell in rows[0].cells if cell) else []
    for line, cells in rows:
        if any(cells[len(titles) :]):
            raise CommandError(f"{file}:{line}: has more cells than the header; is there a {separator!r} in a value?")
    is_slurm = "jobid" in map(_plain, titles) and (separator == "|" or places.get("tres") is not None)
    if is_slurm:
        job_id = [*map(_plain, titles)].index("jobid")
        rows = [row for row in rows if "." not in _cell(row.cells, job_id)]  # steps are part of their job
    lines = [row.line for row in rows]
    columns = {}
    for field, place in places.items():
        if place is not None:
            title, cells = titles[place], [_cell(row.cells, place) for row in rows]
            unit = unit_named(options.units.get(field, "")) or unit_named(_cell(units, place)) or _split(title)[1]
            columns[field] = Column(file, field, f"column {title!r}", lines, cells, unit, is_slurm, separator)
    for field, value in options.values.items():
        unit = unit_named(options.units.get(field, ""))
        columns[field] = Column(file, field, f"--set {field}", lines, [value] * len(lines), unit)
    return columns


def _rows(file: str, text: str, separator: str) -> Iterator[_Row]:
    # sacct does not quote, and a job's name may hold a quotation mark.
    quote = None if separator == "|" and '"|' not in text[:2000] else '"'
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, quotechar=quote)
    try:
        for cells in reader:
            yield _Row(reader.line_num, [unicodedata.normalize("NFKC", cell).strip() for cell in cells])
    except csv.Error as error:
        raise CommandError(f"{file}:{reader.line_num}: {error}") from None


def _header(file: str, text: str, options: TableOptions) -> tuple[str, _Row]:
    """The separator and the row that between them name the most fields. Titles and the like may come before it."""

    def fields(row: _Row) -> int:
        return sum(bool(_candidates(field, row.cells, options)) for field in USUAL_NAMES)

    top = "\n".join(text.split("\n", HEADER_WITHIN)[:HEADER_WITHIN])
    rows = [(separator, row) for separator in SEPARATORS for row in islice(_rows(file, top, separator), HEADER_WITHIN)]
    if not any(len(row.cells) > 1 for _, row in rows):
        raise CommandError(f"{file}: is neither a manifest, usage records, nor a table with commas, tabs, ; or |")
    separator, header = max(rows, key=lambda each: (fields(each[1]), len(each[1].cells)))
    found = {field for field in USUAL_NAMES if _candidates(field, header.cells, options)} | options.values.keys()
    for field, others in (("arrival", {"start"}), ("run", {"start", "end"})):
        if field not in found and not others <= found and not options.columns.get(field):
            have = ", ".join(map(repr, filter(None, header.cells)))[:400]
            raise CommandError(
                f"{file}:{header.line}: no column has a usual name for the {field} time; "
                f"say which it is with --column {field}=NAME. The columns are {have}"
            )
    return separator, header


def _place(file: str, field: str, titles: Sequence[str], options: TableOptions) -> int | None:
    found = _candidates(field, titles, options)
    if len(found) > 1:
        which = " and ".join(repr(titles[place]) for place in found)
        raise CommandError(f"{file}: columns {which} could each be the {field}; choose with --column {field}=NAME")
    if not found and (name := options.columns.get(field)):
        raise CommandError(f"{file}: --column {field}: there is no column {name!r}{suggestion(name, titles)}")
    return found[0] if found else None


def _candidates(field: str, titles: Sequence[str], options: TableOptions) -> list[int]:
    if (chosen := options.columns.get(field)) is not None:
        exact = [place for place, title in enumerate(titles) if chosen and title == chosen]
        return exact or [place for place, title in enumerate(titles) if chosen and _plain(title) == _plain(chosen)]
    taken = set(map(_plain, options.columns.values()))
    stems = ["" if _plain(title) in taken else _split(title)[0] for title in titles]
    for names in map(str.split, USUAL_NAMES[field].split("/")):
        if found := [place for place, stem in enumerate(stems) if stem in names]:
            return found
    return []


def _plain(title: str) -> str:
    return "".join(_WORD.findall(title.lower()))


def _split(title: str) -> tuple[str, str]:
    """The name and the unit in a title such as "Run time (min)" or "runSeconds"."""
    if _plain(title) == "timelimitraw":
        return "timelimitraw", "minutes"
    *words, last = _WORD.findall(re.sub(r"(?<=[a-z])(?=[A-Z][a-z]{2})", " ", title).lower()) or [""]
    if words and (unit := unit_named(last)):
        return "".join(words[:-1] if words[-1] == "in" else words), unit
    return _plain(title), ""


def _is_data(row: _Row, titles: Sequence[str]) -> bool:
    """Whether it is not empty, a header again, a comment, or a spreadsheet's row of totals."""
    first = next(filter(None, row.cells), "")
    is_total = _plain(first) in _TOTALS and not any(":" in cell and "-" in cell for cell in row.cells)
    is_remark = first.startswith(("#", "```")) and not any(row.cells[1:])
    return bool(first) and row.cells != titles and not is_total and not is_remark


def _cell(cells: Sequence[str], place: int) -> str:
    return cells[place] if place < len(cells) else ""
