"""Shows a simulation's figures in a terminal of 80 columns."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table

from tidegate.answers.folding import some_of
from tidegate.answers.spans import in_two_units
from tidegate.api.fields import Json
from tidegate.api.quantity import rounded
from tidegate.cli.simulation.resources import quota_of, resource_of, shown_resources
from tidegate.text import counted, inert

REASONS_SHOWN = 8

_ALL = "(all)"
_OUT_OF_TIME = "OUT OF\nTIME"
_OTHER_ENDS = {"Ran out of time": "timedOut", "Left waiting": "leftWaiting", "Skipped": "skipped"}


def show(scenarios: Sequence[Json], notes: Sequence[str]) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    resources = shown_resources(scenarios)
    for scenario in scenarios:
        for block in _blocks(scenario, resources, named=len(scenarios) > 1):
            console.print(block)
            console.print()
    if len(scenarios) > 1:
        console.print(_comparison(scenarios, resources))
        console.print()
    for scenario in scenarios:
        if "difference" in scenario:
            console.print(inert(f"{scenario['name']}: {scenario['difference']}"))
    for note in notes:
        console.print(inert(note), style="dim")


def _blocks(scenario: Json, resources: Sequence[str], named: bool) -> Iterator[RenderableType]:
    """The paragraphs and tables about one scenario. A breakdown with a single row would say nothing new."""
    yield _headline(scenario, named)
    queues = list(scenario["queues"])
    if len(queues) > 1:
        queues.append(scenario["total"] | {"name": _ALL})
    flavors = _if_several(scenario["flavors"])
    sizes = _if_several(scenario["sizes"])
    for title, rows in (("QUEUE", queues), ("FLAVOR", flavors), ("SIZE", sizes)):
        if rows:
            yield _breakdown(title, rows)
    named_flavors = [flavor | {"name": f"flavor {flavor['name']}"} for flavor in flavors]
    yield _utilisation(queues + named_flavors, resources)
    backlog = scenario["backlog"]
    if backlog["maxJobs"]:
        peak = f"{counted(backlog['maxJobs'], 'Job')} at the most, at {in_two_units(backlog['maxAt'])}"
        yield f"Backlog: {peak}; {backlog['meanJobs']:.1f} on average."
    yield from _reasons(scenario["jobs"], "Waiting", "left waiting for ever")
    yield from _reasons(scenario["jobs"], "Skipped", "skipped")


def _headline(scenario: Json, named: bool) -> str:
    total = scenario["total"]
    line = f"{total['finished']} of {counted(total['jobs'], 'Job')} finished in {_span(scenario)}."
    if total["timedOut"]:
        line += f" {total['timedOut']} ran out of time."
    if named:
        line = f"{inert(scenario['name'])}: {line}"
    return line


def _breakdown(title: str, rows: Sequence[Json]) -> Table:
    columns = dict(_COLUMNS)
    if not any(row["timedOut"] for row in rows):
        del columns[_OUT_OF_TIME]
    lines = []
    for row in rows:
        cells = [cell(row) for cell in columns.values()]
        lines.append([row["name"], *cells])
    return _table([title, *columns], lines)


def _utilisation(rows: Sequence[Json], resources: Sequence[str]) -> Table:
    lines = []
    for row in rows:
        cells = [_use(row, resource) for resource in resources]
        lines.append([row["name"], *cells])
    return _table(["UTILISATION", *resources], lines)


def _if_several(rows: list[Json]) -> list[Json]:
    return rows if len(rows) > 1 else []


def _span(scenario: Json) -> str:
    return in_two_units(scenario["endedAt"] - scenario["beganAt"])


def _time(spread: str, figure: str) -> Callable[[Json], str]:
    """A column that shows one figure of a spread of times, such as the mean of the waits."""

    def cell(row: Json) -> str:
        if not row[spread]:
            return "-"
        return in_two_units(row[spread][figure])

    return cell


def _lost(row: Json) -> str:
    lost = row["lostPodSeconds"]
    if not lost:
        return "0s"
    share = lost / (lost + row["usefulPodSeconds"])
    return f"{in_two_units(lost)} {share:.0%}"


def _share(row: Json, resource: str) -> str:
    found = resource_of(row, resource)
    if not found or found["utilisation"] is None:
        return "-"
    return f"{found['utilisation']:.0%}"


def _quota(row: Json, resource: str) -> str:
    thousandths = round(quota_of(row, resource) * 1000)
    return rounded(thousandths, resource)


def _use(row: Json, resource: str) -> str:
    """Such as "94% of 64"."""
    if not quota_of(row, resource):
        return "-"
    return f"{_share(row, resource)} of {_quota(row, resource)}"


_COLUMNS: dict[str, Callable[[Json], str]] = {
    "JOBS": lambda row: str(row["jobs"]),
    "MEAN\nWAIT": _time("waitSeconds", "mean"),
    "P95\nWAIT": _time("waitSeconds", "p95"),
    "MAX\nWAIT": _time("waitSeconds", "max"),
    "SHRUNK": lambda row: str(row["shrinks"]),
    "EVICTED": lambda row: str(row["preemptions"]),
    _OUT_OF_TIME: lambda row: str(row["timedOut"]),
    "LOST\nPOD TIME": _lost,
}
_COMPARED: dict[str, Callable[[Json], str]] = {
    "Mean wait": _time("waitSeconds", "mean"),
    "P95 wait": _time("waitSeconds", "p95"),
    "Mean arrival to finish": _time("turnaroundSeconds", "mean"),
    "Evictions": lambda row: str(row["preemptions"]),
    "Lost pod time": _lost,
}


def _comparison(scenarios: Sequence[Json], resources: Sequence[str]) -> Table:
    """A table with a column for each scenario."""
    totals = [scenario["total"] for scenario in scenarios]
    rows = []
    for resource in resources:
        quotas = [_quota(total, resource) for total in totals]
        rows.append([f"Quota of {resource}", *quotas])
    rows.append(["Time for all", *map(_span, scenarios)])
    rows.append(["Jobs finished", *(str(total["finished"]) for total in totals)])
    for title, field in _OTHER_ENDS.items():
        counts = [total[field] for total in totals]
        if any(counts):
            rows.append([title, *map(str, counts)])
    for title, cell in _COMPARED.items():
        rows.append([title, *map(cell, totals)])
    sizes = dict.fromkeys(size["name"] for scenario in scenarios for size in scenario["sizes"])
    if len(sizes) > 1:
        for size in sizes:
            waits = [_wait_of_size(scenario, size) for scenario in scenarios]
            rows.append([f"Mean wait, {size}", *waits])
    for resource in resources:
        uses = [_share(total, resource) for total in totals]
        rows.append([f"Utilisation of {resource}", *uses])
    names = [scenario["name"] for scenario in scenarios]
    return _table(["COMPARISON", *names], rows)


def _wait_of_size(scenario: Json, name: str) -> str:
    for size in scenario["sizes"]:
        if size["name"] == name:
            return _COMPARED["Mean wait"](size)
    return "-"


def _table(titles: Sequence[str], rows: Sequence[Sequence[str]]) -> Table:
    table = Table(box=None, pad_edge=False)
    for index, title in enumerate(titles):
        is_ours = title in _COLUMNS  # any other may be a user's name, and may be long
        heading = title if is_ours else inert(title)
        table.add_column(heading, justify="right" if index else "left", overflow="fold", no_wrap=is_ours)
    for row in rows:
        table.add_row(*map(inert, row))
    return table


def _reasons(jobs: Sequence[Json], state: str, fate: str) -> Iterator[RenderableType]:
    """List the Jobs that ended in that state, grouped by their reason. It yields nothing if there are none."""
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
