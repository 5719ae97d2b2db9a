"""Reads a table with one row for each job: a CSV file, or the output of Slurm's `sacct --parsable2`."""

import math
from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any

from tidegate.api.fields import INT32_MAX
from tidegate.errors import CommandError
from tidegate.manifests.history.cells import Column
from tidegate.manifests.history.columns import TableOptions, read_columns
from tidegate.playback.clock import MAX_SECONDS
from tidegate.playback.simulation.past_job import PastJob, PastShape
from tidegate.playback.simulation.replay import GPU

Fields = dict[str, Any]  # by field, without those that are blank

_RESOURCES = {"gpus": GPU, "cpus": "cpu", "memory": "memory"}
_AMOUNTS = (*_RESOURCES, *(f"{field}-per-pod" for field in _RESOURCES))
_TYPED_GPU = "gres/gpu:"
_UNFINISHED = ("pending", "running", "suspended", "queued", "waiting", "configuring")
# Prefixes of the states that a job can reach without having run. One that did run counts like any other.
_MAY_NOT_HAVE_RUN = ("cancel", "requeue", "deadline", "boot_fail", "revoked")


def read_table(
    file: str, text: str, options: TableOptions, queues: Collection[str] = ()
) -> tuple[list[PastJob], list[str]]:
    """The runs that came to an end, and notes on how the table was read. `queues` are the names of those that exist."""
    columns, notes = read_columns(file, text, options, queues)
    amount_fields = [field for field in ("tres", *_AMOUNTS) if field in columns]
    if not amount_fields:
        raise CommandError(
            f"{file}: no column says what the jobs ask for; name one, as in --column gpus=NAME, "
            "or give every pod the same, as in --set gpus-per-pod=1"
        )
    arrivals = columns.get("arrival") or columns["start"]
    unused = _unused_fields(columns)
    values = {field: _READERS.get(field, _texts)(column) for field, column in columns.items() if field not in unused}
    jobs = []
    digits = len(str(max(arrivals.lines, default=0)))
    shapes: dict[PastShape, PastShape] = {}
    for index, cells in enumerate(zip(*values.values(), strict=True)):
        row = {field: value for field, value in zip(values, cells, strict=True) if value is not None}
        row = row.pop("tres", {}) | row
        run = _run_time(row, arrivals.is_slurm)
        if run is None:
            continue
        if not 0 <= run <= MAX_SECONDS:
            raise (columns.get("run") or columns["end"]).fault(index, f"gives a run time of {run:g} seconds")
        if arrivals.field not in row:
            raise arrivals.fault(index, "is blank, but the job has run")
        if not row.keys() & _AMOUNTS:
            raise columns[amount_fields[0]].fault(index, "is blank; write 0 for none")
        shape = _shape(row)
        name = row.get("name", f"line-{arrivals.lines[index]:0{digits}}")
        jobs.append(PastJob(name, row[arrivals.field], run, shapes.setdefault(shape, shape)))
    read = ", ".join(f"{field} from {columns[field].title.removeprefix('column ')}" for field in values)
    left_out = len(arrivals.lines) - len(jobs)
    if left_out:
        notes.append(f"Left out {left_out} of {len(arrivals.lines)} jobs, which never ran or have not ended.")
    return jobs, [" ".join([f"{file}: read {read}.", *notes])]


def _unused_fields(fields: Collection[str]) -> set[str]:
    """The fields that only stand in for others which the table has. A fault in their cells does not matter."""
    if "run" not in fields:
        return set()
    if "arrival" not in fields:
        return {"end"}
    return {"start", "end"}


def _run_time(row: Fields, is_slurm: bool) -> float | None:
    """How long the job ran, or None if it never did or has not ended."""
    state = row.get("state", "").lower()
    if state in _UNFINISHED:
        return None
    run: float | None = row.get("run")
    if run is None and "start" in row and "end" in row:
        run = row["end"] - row["start"]
    was_allocated_nothing = is_slurm and not row.keys() & _AMOUNTS
    if run == 0 and (state.startswith(_MAY_NOT_HAVE_RUN) or was_allocated_nothing):
        return None
    return run


def _shape(row: Fields) -> PastShape:
    pods = _pods(row)
    totals = {name: row.get(field, row.get(f"{field}-per-pod", 0) * pods) for field, name in _RESOURCES.items()}
    return PastShape(
        namespace=row.get("namespace", ""),
        queue=row.get("queue", "").lower().replace("_", "-").replace(" ", "-"),  # as a name in Kubernetes must be
        pods=pods,
        requests=tuple((name, total // pods) for name, total in totals.items() if total >= pods),
        minimum=row.get("minimum"),
        priority=row.get("priority"),
        limit=min(math.ceil(row.get("limit", 0)), INT32_MAX) or None,
        backfill=row.get("backfill", False),
        flavors=(row["flavor"],) if "flavor" in row else (),
    )


def _pods(row: Fields) -> int:
    """The pods that the row gives, if its GPUs divide evenly among them. Or else one for each GPU."""
    gpus, fraction = divmod(row.get("gpus", 0), 1000)
    if fraction:
        return row.get("pods") or 1
    per_pod = row.get("gpus-per-pod") or 1000
    pods: int = row.get("pods") or math.ceil(gpus * 1000 / per_pod) or 1
    if gpus % pods:
        return int(gpus)
    return min(pods, INT32_MAX)


def _texts(column: Column) -> list[str | None]:
    return [cell or None for cell in column.cells]


def _priority(column: Column, cell: str) -> int | str:
    if cell[0].isalpha():
        return cell.lower()
    if cell[0] in "-\N{MINUS SIGN}":
        return -column.whole(cell[1:], most=math.inf)
    return column.whole(cell, most=math.inf)


def _trackable_resources(column: Column, cell: str) -> Fields:
    """The fields in a list of Slurm's, such as cpu=8,gres/gpu=1,gres/gpu:h100=1,mem=64G,node=1."""
    given = dict(pair.split("=") for pair in cell.split(","))
    typed = {name.removeprefix(_TYPED_GPU): int(count) for name, count in given.items() if name.startswith(_TYPED_GPU)}
    row: Fields = {
        "gpus": int(given.get("gres/gpu", sum(typed.values()))) * 1000,
        "cpus": int(given.get("cpu", 0)) * 1000,
        "memory": column.memory(given.get("mem", "0")),
        "pods": int(given.get("node", 0)),
    }
    if min(row.values()) < 0 or max(row["pods"], row["gpus"] // 1000) > INT32_MAX:
        raise ValueError(cell)
    if len(typed) == 1:
        row["flavor"] = next(iter(typed))
    return row


_READERS: Mapping[str, Callable[[Column], list[Any]]] = {
    **dict.fromkeys(("arrival", "start", "end"), Column.moments),
    **dict.fromkeys(("run", "limit"), Column.durations),
    **dict.fromkeys(("pods", "minimum"), Column.counts),
    **dict.fromkeys(_AMOUNTS, Column.amounts),
    "backfill": Column.flags,
    "priority": lambda column: column.read(partial(_priority, column), "a whole number or the name of a class"),
    "tres": lambda column: column.read(partial(_trackable_resources, column), "a list such as cpu=8,gres/gpu=1"),
}
