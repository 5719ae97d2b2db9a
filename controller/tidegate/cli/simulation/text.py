"""Shows a simulation's progress and figures in a terminal of 80 columns."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table

from tidegate.answers.folding import some_of
from tidegate.answers.spans import in_two_units
from tidegate.api.fields import Json
from tidegate.cli.output import counted, inert

REASONS_SHOWN = 8
QUIET_FOR = 1.0  # seconds before a progress bar appears
LOG_EVERY = 10.0  # seconds between lines of progress, where there is no terminal

_ALL = "(all)"


def show(scenarios: Sequence[Json], notes: Sequence[str]) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    for scenario in scenarios:
        for block in _blocks(scenario, named=len(scenarios) > 1):
            console.print(block)
            console.print()
    if len(scenarios) > 1:
        console.print(_comparison(scenarios))
        console.print()
    for note in notes:
        console.print(inert(note), style="dim")


@contextmanager
def progress(name: str, jobs: int) -> Iterator[Callable[[], None]]:
    """Yield a function to call as each Job ends. Once a run has taken a while, standard error shows how far it is."""
    console, ended, began = Console(stderr=True, markup=False, highlight=False), 0, time.monotonic()
    label = TextColumn("{task.description}", markup=False)
    bar = Progress(label, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), console=console, transient=True)
    task, due = bar.add_task(inert(name), total=jobs), began + (QUIET_FOR if console.is_terminal else LOG_EVERY)

    def step() -> None:
        nonlocal ended, due
        ended += 1
        if (now := time.monotonic()) < due:
            return
        if console.is_terminal:
            bar.update(task, completed=ended)
            bar.start()
        else:
            console.print(f"{inert(name)}: {ended} of {jobs} Jobs played in {in_two_units(now - began)}")
        due = now + (0.1 if console.is_terminal else LOG_EVERY)

    try:
        yield step
    finally:
        if bar.live.is_started:
            bar.stop()


def _blocks(scenario: Json, named: bool) -> Iterator[RenderableType]:
    total = scenario["total"]
    heading = f"{inert(scenario['name'])}: " if named else ""
    timed_out = f" {total['timedOut']} ran out of time." if total["timedOut"] else ""
    yield f"{heading}{total['finished']} of {counted(total['jobs'], 'Job')} finished in {_span(scenario)}.{timed_out}"
    rows = [*scenario["queues"], *([total | {"name": _ALL}] if len(scenario["queues"]) > 1 else [])]
    flavors, sizes = _if_several(scenario.get("flavors", [])), _if_several(scenario.get("sizes", []))
    for title, group in (("QUEUE", rows), ("FLAVOR", flavors), ("SIZE", sizes)):
        if group:
            yield _table(
                [title, *_COLUMNS], [[row["name"], *(cell(row) for cell in _COLUMNS.values())] for row in group]
            )
    resources = [resource["name"] for resource in total["resources"]]
    rows += [flavor | {"name": f"flavor {flavor['name']}"} for flavor in flavors]
    yield _table(["UTILISATION", *resources], [[row["name"], *(_use(row, name) for name in resources)] for row in rows])
    if (backlog := scenario.get("backlog")) and backlog["maxJobs"]:
        peak = f"{counted(backlog['maxJobs'], 'Job')} at the most, at {in_two_units(backlog['maxAt'])}"
        yield f"Backlog: {peak}; {backlog['meanJobs']:.1f} on average."
    yield from _reasons(scenario["jobs"], "Waiting", "left waiting for ever")
    yield from _reasons(scenario["jobs"], "Skipped", "skipped")


def _if_several(rows: list[Json]) -> list[Json]:
    return rows if len(rows) > 1 else []


def _span(scenario: Json) -> str:
    return in_two_units(scenario["endedAt"] - scenario["beganAt"])


def _time(spread: str, figure: str) -> Callable[[Json], str]:
    return lambda row: in_two_units(row[spread][figure]) if row[spread] else "-"


def _lost(row: Json) -> str:
    lost = row["lostPodSeconds"]
    return f"{in_two_units(lost)} {lost / (lost + row['usefulPodSeconds']):.0%}" if lost else "0s"


def _use(row: Json, resource: str) -> str:
    found = next((each for each in row["resources"] if each["name"] == resource), None)
    return "-" if found is None or found["utilisation"] is None else f"{found['utilisation']:.0%}"


_COLUMNS: dict[str, Callable[[Json], str]] = {
    "JOBS": lambda row: str(row["jobs"]),
    "MEAN\nWAIT": _time("waitSeconds", "mean"),
    "P95\nWAIT": _time("waitSeconds", "p95"),
    "MAX\nWAIT": _time("waitSeconds", "max"),
    "SHRUNK": lambda row: str(row["shrinks"]),
    "EVICTED": lambda row: str(row["preemptions"]),
    "LOST\nPOD TIME": _lost,
}
_COMPARED: dict[str, Callable[[Json], str]] = {
    "Jobs finished": lambda row: str(row["finished"]),
    "Mean wait": _time("waitSeconds", "mean"),
    "P95 wait": _time("waitSeconds", "p95"),
    "Mean arrival to finish": _time("turnaroundSeconds", "mean"),
    "Evictions": lambda row: str(row["preemptions"]),
    "Lost pod time": _lost,
}


def _comparison(scenarios: Sequence[Json]) -> Table:
    totals = [scenario["total"] for scenario in scenarios]
    resources = dict.fromkeys(resource["name"] for total in totals for resource in total["resources"])
    sizes = dict.fromkeys(size["name"] for scenario in scenarios for size in scenario.get("sizes", ()))
    rows = [
        ["Time for all", *map(_span, scenarios)],
        *([title, *map(cell, totals)] for title, cell in _COMPARED.items()),
        *(
            [f"Mean wait, {name}", *(_wait_of_size(each, name) for each in scenarios)]
            for name in sizes
            if len(sizes) > 1
        ),
        *([f"Utilisation of {name}", *(_use(total, name) for total in totals)] for name in resources),
    ]
    return _table(["COMPARISON", *(scenario["name"] for scenario in scenarios)], rows)


def _wait_of_size(scenario: Json, name: str) -> str:
    return next((_COMPARED["Mean wait"](size) for size in scenario["sizes"] if size["name"] == name), "-")


def _table(titles: Sequence[str], rows: Sequence[Sequence[str]]) -> Table:
    table = Table(box=None, pad_edge=False)
    for index, title in enumerate(titles):
        heading = title if title in _COLUMNS else inert(title)
        table.add_column(heading, justify="right" if index else "left", overflow="fold", no_wrap=title in _COLUMNS)
    for row in rows:
        table.add_row(*map(inert, row))
    return table


def _reasons(jobs: Sequence[Json], state: str, fate: str) -> Iterator[RenderableType]:
    names: dict[str, list[str]] = defaultdict(list)
    for job in jobs:
        if job["state"] == state:
            names[job["reason"]].append(job["name"])
    if not names:
        return
    listing = Table.grid()
    listing.add_column(overflow="fold")
    listing.add_row(f"{counted(sum(map(len, names.values())), 'Job')} {fate}:", style="bold")
    for reason, group in list(names.items())[:REASONS_SHOWN]:
        listing.add_row(Padding.indent(inert(some_of(group)), 2))
        listing.add_row(Padding.indent(inert(reason), 4))
    if len(names) > REASONS_SHOWN:
        listing.add_row(f"  -o json has the other {counted(len(names) - REASONS_SHOWN, 'reason')}.")
    yield listing
