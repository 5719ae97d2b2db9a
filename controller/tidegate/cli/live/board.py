"""The answer of `status`: the user's own queues, the Jobs that run and wait, and then the rest of the cohort."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich.text import Text

from tidegate.answers.folding import flavors_of, fold, soonest
from tidegate.answers.nodes import DomainRoom
from tidegate.answers.spans import in_one_unit
from tidegate.answers.status import QueueSummary, QuotaSummary, Status
from tidegate.answers.summary import (
    WITHOUT_QUOTA,
    JobSummary,
    cause_in_brief,
    ready_in,
    requests_in_brief,
    state_in_brief,
)
from tidegate.api.names import HOSTNAME_LABEL
from tidegate.api.quantity import parse_quantity, rounded, short_name
from tidegate.cli.live.page import Page, text
from tidegate.cli.output import counted

BAR_WIDTH = 12
MOST_DOMAINS = 8
FEWEST_ROWS = 2  # of a table that is cut to fit the screen
_LEGEND = "# own quota in use   + borrowed   - idle   . out of reach for now"
_AMOUNTS = ("USED", "GUAR", "NOMINAL", "BORROWED", "CAP", "IDLE")
_EXPENDABLE = ("PRIORITY", "AGE", "QUEUE", "GUAR", "CAP", "REQUESTS", "BORROWED", "")  # on a narrow screen, in order

Row = dict[str, object]


@dataclass(frozen=True)
class Layout:
    wide: bool = False  # every resource and every column
    unfold: bool = False
    filtered: bool = False
    height: int | None = None  # of a screen that does not scroll


def board(status: Status, namespace: str | None, layout: Layout | None = None, notes: Sequence[str] = ()) -> Page:
    layout = layout or Layout()
    own, others = _queue_rows(status, namespace, layout.wide)
    tables = [own, _job_rows(status.running, namespace, layout), _job_rows(status.waiting, namespace, layout)]
    foreground = len(tables)  # the others are cut first
    tables += others, [row for flavor in status.nodes for row in _node_rows(flavor, layout.wide)]
    most = [len(rows) for rows in tables]
    if layout.height:
        most = [min(count, layout.height) for count in most]

    def draw() -> Page:
        page = Page()
        _remarks(page, status, namespace)
        for rows, count in zip(tables, most, strict=True):
            if rows:
                page.columns(rows[:count], () if layout.wide else _EXPENDABLE)
            if len(rows) > count:
                page.say(f"... and {counted(len(rows) - count, 'more row')}", "dim")
            if rows is own and own and status.sight != "namespace":
                page.say(_LEGEND, "dim")
        if not status.running and not status.waiting:
            page.gap()
            page.say("No Job matches." if layout.filtered else f"No Job runs or waits{_where(namespace)}.")
        page.notes(notes)
        return page

    while layout.height and draw().height() > layout.height and max(most) > FEWEST_ROWS:
        background = [index for index in range(foreground, len(most)) if most[index] > FEWEST_ROWS]
        most[max(background or range(foreground), key=most.__getitem__)] -= 1
    return draw()


def _where(namespace: str | None) -> str:
    return f" in namespace {namespace}" if namespace else ""


def _remarks(page: Page, status: Status, namespace: str | None) -> None:
    if not status.queues:
        page.say(f"There are no queues{_where(namespace)}{'; -A shows every namespace' if namespace else ''}.")
    for root in status.queues:
        for _, queue in _descend(root):
            if queue.trouble:
                page.say(f"{queue.kind} {queue.name} is inactive. {queue.trouble}", "yellow")


def _descend(queue: QueueSummary, depth: int = 0) -> Iterator[tuple[int, QueueSummary]]:
    yield depth, queue
    for member in queue.members:
        yield from _descend(member, depth + 1)


def _queue_rows(status: Status, namespace: str | None, wide: bool) -> tuple[list[Row], list[Row]]:
    """The rows that go above the Jobs, and those that go below."""
    if status.sight == "namespace":
        return [{"LOCALQUEUE": queue.name, "ALLOCATED": _allocated(queue)} for queue in status.queues], []
    above: list[Row] = []
    below: list[Row] = []
    for depth, queue in (found for root in status.queues for found in _descend(root)):
        if namespace is None:
            above += _quota_rows(queue, "QUEUE", "  " * depth, wide, idle_too=depth == 0)
        elif queue.own:
            above += _quota_rows(queue, "QUEUE", "", wide, idle_too=True)
        elif wide or queue.kind != "Cohort":
            below += _quota_rows(queue, "SHARED WITH", "", wide, idle_too=False)
    return above, below


def _allocated(queue: QueueSummary) -> str:
    return requests_in_brief(queue.allocated or {}, every=True) or "nothing"


def _quota_rows(queue: QueueSummary, heading: str, indent: str, wide: bool, idle_too: bool) -> Iterator[Row]:
    """A row for the scarce resource of each flavor, GPUs and the like first. With `wide`, for every resource."""
    quotas = [each for each in queue.quotas if each.scarce or (wide and (each.capability, each.used) != ("0", "0"))]
    quotas.sort(key=lambda each: (not each.scarce, "/" not in each.resource))
    if not wide and not idle_too:
        quotas = [each for each in quotas if each.used != "0"] or quotas[:1]
    name = text(indent + queue.name + (" (cohort)" if queue.kind == "Cohort" else ""), "bold")
    if not quotas:
        yield {heading: name}
    for index, quota in enumerate(quotas):
        amounts = quota.used, quota.guarantee, quota.nominal, quota.borrowed, quota.capability, quota.idle
        cells = {
            title: rounded(parse_quantity(amount), quota.resource)
            for title, amount in zip(_AMOUNTS, amounts, strict=True)
        }
        if not wide and quota.guarantee == "0":
            cells["GUAR"] = ""
        resource = quota.resource if wide else short_name(quota.resource)
        yield {heading: "" if index else name, "FLAVOR": f"{quota.flavor} {resource}", "": bar(quota), **cells}


def _node_rows(room: DomainRoom, wide: bool, depth: int = 0) -> Iterator[Row]:
    """A flavor's nodes, and below them the domains with the most free. Only `wide` shows all, and single nodes."""
    amounts = {"FREE": room.free, "OF": room.allocatable, "MOST ON ONE": room.most_on_one_node}
    yield {
        "NODES OF": text("  " * depth + room.name)
        if depth
        else text(f"{room.flavor} {short_name(room.resource)}", "bold"),
        "COUNT": f"{room.nodes}" + f" ({room.unusable} unusable)" * bool(room.unusable),
        **{title: rounded(parse_quantity(amount), room.resource) for title, amount in amounts.items()},
        "FRAGMENTED": f"{room.fragmentation:.0%}" if room.free != "0" else "",
    }
    parts = [part for part in room.domains if wide or (depth == 0 and part.level != HOSTNAME_LABEL)]
    shown = parts if wide else sorted(parts, key=lambda part: -parse_quantity(part.free))[:MOST_DOMAINS]
    for part in shown:
        yield from _node_rows(part, wide, depth + 1)
    if len(parts) > len(shown):
        yield {"NODES OF": text(f"  and {len(parts) - len(shown)} more", "dim")}


def bar(gauge: QuotaSummary) -> Text:
    """A bar of a quota. Its whole length is the capability. Whatever is not zero gets a cell."""
    used, borrowed, idle, most = map(parse_quantity, (gauge.used, gauge.borrowed, gauge.idle, gauge.capability))
    amounts = [used - borrowed, borrowed, idle, max(0, most - used - idle)]
    cells = [amount and max(1, round(BAR_WIDTH * amount / sum(amounts))) for amount in amounts]
    cells[cells.index(max(cells)) if any(cells) else -1] += BAR_WIDTH - sum(cells)
    looks = ("#", "green"), ("+", "yellow"), ("-", "cyan"), (".", "dim")
    return Text.assemble(*((mark * count, style) for (mark, style), count in zip(looks, cells, strict=True)))


def _job_rows(jobs: Sequence[JobSummary], namespace: str | None, layout: Layout) -> list[Row]:
    several_queues = layout.wide or len({job.cluster_queue for job in jobs} - {""}) > 1
    rows = [[job] for job in jobs] if layout.unfold else fold(jobs)
    with_ready = layout.wide or any(job.lacks_ready_pods for job in jobs)
    return [_job_row(row, namespace, several_queues, with_ready) for row in rows]


def _job_row(jobs: list[JobSummary], namespace: str | None, with_queue: bool, with_ready: bool) -> Row:
    first, last = jobs[0], jobs[-1]
    name = f"{first.series} ({len(jobs)})" if jobs[1:] else first.job
    name = name.partition("/")[2] if namespace else name
    ready = ready_in(jobs) if with_ready else None
    shared = {
        "QUEUE": (first.cluster_queue or first.local_queue) if with_queue else "",
        "PODS": f"{sum(job.granted for job in jobs)}/{sum(job.wanted for job in jobs)}",
        "READY": "" if ready is None else ready,
        "REQUESTS": requests_in_brief(*(job.requests for job in jobs)),
        "FLAVOR": ",".join(flavors_of(jobs)),
        "PRIORITY": first.priority,
        "AGE": in_one_unit(max(job.age_seconds for job in jobs)),
    }
    seconds, some_later = soonest(jobs)
    due = "" if seconds is None else in_one_unit(seconds, round) + "+" * some_later
    if first.state not in WITHOUT_QUOTA:
        state = text(state_in_brief(jobs), "yellow" if first.lacks_ready_pods or first.state == "stalled" else "")
        return {"RUNNING": name, **shared, "STATE": state, "ENDS": due}
    place = f"{first.place}-{last.place}" if first.place and jobs[1:] else first.place or "-"
    return {"#": place, "WAITING": name, **shared, "FOR": cause_in_brief(first), "STARTS": due}
