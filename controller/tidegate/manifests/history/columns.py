"""Finds a table's header, and the column that holds each field."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain, islice
from typing import NamedTuple

from tidegate.api.spelling import suggestion
from tidegate.errors import CommandError
from tidegate.manifests.history.cells import UNITS, Column, is_blank, looks_like_a_duration, unit_named
from tidegate.manifests.history.rows import MAX_JOBS, NAMED_STEPS, JobRows, Row, split_rows
from tidegate.manifests.history.titles import USUAL_NAMES, name_and_unit, plain, usual_places

SEPARATORS = ",;\t|"
HEADER_WITHIN = 50  # rows

_SLURMS_TITLES = {
    "jobidraw",
    "alloctres",
    "reqtres",
    "alloccpus",
    "reqcpus",
    "allocnodes",
    "elapsedraw",
    "timelimitraw",
}


class TableOptions(NamedTuple):
    """What the user says of the tables, each by field."""

    columns: Mapping[str, str] = {}  # its column, or "" for none
    values: Mapping[str, str] = {}  # its value in every row
    units: Mapping[str, str] = {}
    max_jobs: int = MAX_JOBS

    @classmethod
    def parse(cls, columns: Iterable[str], values: Iterable[str], units: Iterable[str]) -> "TableOptions":
        options = cls(_by_field("--column", columns), _by_field("--set", values), _by_field("--read-as", units))
        for field, unit in options.units.items():
            if not unit_named(unit, field):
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


def read_columns(
    file: str, text: str, options: TableOptions, queues: Collection[str]
) -> tuple[dict[str, Column], list[str]]:
    """The columns of the fields that the table has, without the rows that are no jobs; and notes on what is left out.

    `queues` are the names of the queues that the jobs could go to.
    """
    separator, header = _header(file, text, options)
    titles = header.cells
    candidates = {field: _candidates(field, titles, options) for field in USUAL_NAMES if field not in options.values}
    _require_chosen(file, titles, options, candidates)
    places = {place for groups in candidates.values() for place in chain(*groups)}
    arrivals = candidates.get("arrival") or candidates.get("start") or [[]]
    runs = candidates.get("run") or [[]]
    rows = JobRows(file, separator, header, places)
    rows.read(text, arrivals[0], runs[0], options.max_jobs)

    notes = _skipped_rows(rows)
    if "queue" in candidates and "queue" not in options.columns:
        notes += _drop_waits(candidates["queue"], titles, rows, queues)
    is_slurm = _is_slurm(titles, separator, rows, has_tres=bool(candidates.get("tres")))
    columns = {}
    for field, groups in candidates.items():
        if groups:
            place = _only_place(file, field, titles, groups[0], rows)
            title = titles[place]
            unit = unit_named(options.units.get(field, ""), field) or unit_named(rows.units.cell(place), field)
            unit = unit or name_and_unit(title, field).unit
            cells = rows.cells[place]
            columns[field] = Column(file, field, f"column {title!r}", rows.lines, cells, unit, is_slurm, separator)
    if is_slurm and not rows.has_job_ids:
        _refuse_steps(file, columns)
    for field, value in options.values.items():
        unit = unit_named(options.units.get(field, ""), field)
        columns[field] = Column(file, field, f"--set {field}", rows.lines, [value] * len(rows.lines), unit)
    return columns, notes


def _header(file: str, text: str, options: TableOptions) -> tuple[str, Row]:
    """The separator and the row that between them name the most fields. Titles and the like may come before it."""

    def fields_named_by(row: Row) -> set[str]:
        return {field for field in USUAL_NAMES if _candidates(field, row.cells, options)}

    def merit(split: tuple[str, Row]) -> tuple[int, int]:
        _, row = split
        return len(fields_named_by(row)), len(row.cells)

    top = "\n".join(text.split("\n", HEADER_WITHIN)[:HEADER_WITHIN])
    splits: list[tuple[str, Row]] = []
    for separator in SEPARATORS:
        splits += [(separator, row) for row in islice(split_rows(file, top, separator), HEADER_WITHIN)]
    if not any(len(row.cells) > 1 for _, row in splits):
        raise CommandError(f"{file}: is neither a manifest, usage records, nor a table with commas, tabs, ; or |")
    separator, header = max(splits, key=merit)
    found = fields_named_by(header) | options.values.keys()
    for field, others in (("arrival", {"start"}), ("run", {"start", "end"})):
        if field not in found and not others <= found and not options.columns.get(field):
            have = ", ".join(map(repr, filter(None, header.cells)))[:400]
            raise CommandError(
                f"{file}:{header.line}: no column has a usual name for the {field} time; "
                f"say which it is with --column {field}=NAME. The columns are {have}"
            )
    return separator, header


def _candidates(field: str, titles: Sequence[str], options: TableOptions) -> list[list[int]]:
    """The columns that could hold the field, grouped by standing, the best first."""
    chosen = options.columns.get(field)
    if chosen is None:
        return usual_places(field, titles, taken=set(map(plain, options.columns.values())))
    exact = [place for place, title in enumerate(titles) if title == chosen]
    found = exact or [place for place, title in enumerate(titles) if plain(title) == plain(chosen)]
    return [found] if chosen and found else []


def _require_chosen(
    file: str, titles: Sequence[str], options: TableOptions, candidates: Mapping[str, list[list[int]]]
) -> None:
    for field, groups in candidates.items():
        name = options.columns.get(field)
        if name and not groups:
            raise CommandError(f"{file}: --column {field}: there is no column {name!r}{suggestion(name, titles)}")


def _only_place(file: str, field: str, titles: Sequence[str], places: Sequence[int], rows: JobRows) -> int:
    """The first of these columns, provided that the others say the same."""
    readings = [(rows.cells[place], name_and_unit(titles[place], field).unit) for place in places]
    if any(reading != readings[0] for reading in readings):
        which = " and ".join(repr(titles[place]) for place in places)
        raise CommandError(f"{file}: columns {which} could each be the {field}; choose with --column {field}=NAME")
    return places[0]


def _drop_waits(groups: list[list[int]], titles: Sequence[str], rows: JobRows, queues: Collection[str]) -> list[str]:
    """Take a column called "queue" out of the groups if it holds the time spent in one. Return a note for each."""
    notes = []
    for group in groups:
        for place in list(group):
            if plain(titles[place]) == "queue" and _are_waits(rows.cells[place], queues):
                group.remove(place)
                notes.append(f"Column {titles[place]!r} is not read: it holds times, and not the names of queues.")
    groups[:] = filter(None, groups)
    return notes


def _are_waits(cells: Sequence[str], queues: Collection[str]) -> bool:
    values = {cell.lower() for cell in cells if not is_blank(cell)}
    # A queue may well be called 1 or 24h.
    named = sum(value in queues for value in values)
    return named * 2 < len(values) and all(map(looks_like_a_duration, values))


def _is_slurm(titles: Sequence[str], separator: str, rows: JobRows, *, has_tres: bool) -> bool:
    if rows.has_named_steps or not _SLURMS_TITLES.isdisjoint(map(plain, titles)):
        return True
    return rows.has_job_ids and (separator == "|" or has_tres)


def _refuse_steps(file: str, columns: Mapping[str, Column]) -> None:
    """Refuse output of sacct that shows signs of steps, since only their ids tell them from jobs."""
    names = columns["name"].cells if "name" in columns else ()
    lists = columns["tres"].cells if "tres" in columns else ()
    billed = {"billing=" in cell for cell in lists if cell}  # a job is billed, and its steps are not
    if len(billed) > 1 or any(name in NAMED_STEPS for name in names):
        cure = "add JobID to sacct's --format, or pass it --allocations"
        raise CommandError(f"{file}: it seems to list the steps of jobs, and no column tells which they are; {cure}")


def _skipped_rows(rows: JobRows) -> list[str]:
    notes = []
    if rows.steps:
        notes.append(f"Skipped job steps: {rows.steps}.")
    if rows.totals:
        more = f" and {len(rows.totals) - 1} more" if len(rows.totals) > 1 else ""
        notes.append(f"Skipped the totals on line {rows.totals[0]}{more}.")
    return notes
