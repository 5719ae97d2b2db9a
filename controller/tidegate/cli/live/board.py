"""The answer of `status`: the user's own queues, the Jobs that run and wait, and then the rest of the cohort."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from rich.text import Text

from tidegate.answers.brief import cause_in_brief, ready_in, requests_in_brief, short_user, state_in_brief
from tidegate.answers.folding import flavors_of, fold, soonest
from tidegate.answers.spans import in_one_unit
from tidegate.api.names import HOSTNAME_LABEL
from tidegate.api.quantity import parse_quantity, rounded, short_name
from tidegate.api.visibility.jobs import WITHOUT_QUOTA, JobSummary
from tidegate.api.visibility.status import DomainRoom, OthersTotal, QueueSummary, QuotaSummary, Status
from tidegate.cli.live.page import Page, text
from tidegate.text import counted

BAR_WIDTH = 12
MOST_DOMAINS = 8
FEWEST_ROWS = 2  # of a table that is cut to fit the screen
_LEGEND = "# own quota in use   + borrowed   - idle   . out of reach for now"
# The columns that go on a narrow screen, in order.
_EXPENDABLE = ("PRIORITY", "AGE", "QUEUE", "USER", "GUAR", "CAP", "REQUESTS", "BORROWED", "")

Row = dict[str, object]


@dataclass(frozen=True)
class Layout:
    wide: bool = False  # every resource and every column
    unfold: bool = False
    filtered: bool = False
    height: int | None = None  # of a screen that does not scroll


@dataclass
class _Table:
    rows: list[Row]
    legend: str = ""
    shown: int = field(init=False)  # how many of the rows there is room for

    def __post_init__(self) -> None:
        self.shown = len(self.rows)

    def draw(self, page: Page, wide: bool) -> None:
        if not self.rows:
            return
        page.columns(self.rows[: self.shown], () if wide else _EXPENDABLE)
        if len(self.rows) > self.shown:
            page.say(f"... and {counted(len(self.rows) - self.shown, 'more row')}", "dim")
        if self.legend:
            page.say(self.legend, "dim")


def board(status: Status, namespace: str | None, layout: Layout, notes: Sequence[str]) -> Page:
    """Draw the status. On a screen that does not scroll, tables lose rows until it fits."""
    own_queues, other_queues = _queue_rows(status, namespace, layout.wide)
    node_rows = [row for flavor in status.nodes for row in _node_rows(flavor, layout.wide)]
    foreground = [
        _Table(own_queues, legend="" if status.sight == "namespace" else _LEGEND),
        _Table(_job_rows(status.running, namespace, layout)),
        _Table(_job_rows(status.waiting, namespace, layout)),
    ]
    background = [_Table([*map(_others_row, status.others)]), _Table(other_queues), _Table(node_rows)]

    def draw() -> Page:
        page = Page()
        _remarks(page, status, namespace)
        for table in (*foreground, *background):
            table.draw(page, layout.wide)
        if not status.running and not status.waiting:
            page.gap()
            page.say("No Job matches." if layout.filtered else f"No Job runs or waits{_where(namespace)}.")
        page.notes(notes)
        return page

    if layout.height:
        for table in (*foreground, *background):
            table.shown = min(table.shown, layout.height)
        for tables in (background, foreground):
            while draw().height() > layout.height:
                longest = max(tables, key=lambda table: table.shown)
                if longest.shown <= FEWEST_ROWS:
                    break
                longest.shown -= 1
    return draw()


def _where(namespace: str | None) -> str:
    return f" in namespace {namespace}" if namespace else ""


def _remarks(page: Page, status: Status, namespace: str | None) -> None:
    if not status.queues:
        hint = "; -A shows every namespace" if namespace else ""
        page.say(f"There are no queues{_where(namespace)}{hint}.")
    for _, queue in _descend(status.queues):
        if queue.trouble:
            page.say(f"{queue.kind} {queue.name} is inactive. {queue.trouble}", "yellow")


def _descend(queues: Sequence[QueueSummary], depth: int = 0) -> Iterator[tuple[int, QueueSummary]]:
    """Yield each queue and then its members, with their depth in the tree."""
    for queue in queues:
        yield depth, queue
        yield from _descend(queue.members, depth + 1)


def _queue_rows(status: Status, namespace: str | None, wide: bool) -> tuple[list[Row], list[Row]]:
    """The rows that go above the Jobs, and those that go below."""
    if status.sight == "namespace":
        return [{"LOCALQUEUE": queue.name, "ALLOCATED": _allocated(queue)} for queue in status.queues], []
    above: list[Row] = []
    below: list[Row] = []
    for depth, queue in _descend(status.queues):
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
    quotas = [quota for quota in queue.quotas if quota.scarce or (wide and quota.matters)]
    quotas.sort(key=lambda quota: (not quota.scarce, "/" not in quota.resource))
    if not wide and not idle_too:
        in_use = [quota for quota in quotas if quota.used != "0"]
        quotas = in_use or quotas[:1]
    suffix = " (cohort)" if queue.kind == "Cohort" else ""
    name = text(indent + queue.name + suffix, "bold")
    if not quotas:
        yield {heading: name}
    for quota in quotas:
        yield {heading: name if quota is quotas[0] else "", **_quota_cells(quota, wide)}


def _quota_cells(quota: QuotaSummary, wide: bool) -> Row:
    def brief(amount: str) -> str:
        return rounded(parse_quantity(amount), quota.resource)

    resource = quota.resource if wide else short_name(quota.resource)
    return {
        "FLAVOR": f"{quota.flavor} {resource}",
        "": bar(quota),
        "USED": brief(quota.used),
        "GUAR": brief(quota.guarantee) if wide or quota.guarantee != "0" else "",
        "NOMINAL": brief(quota.nominal),
        "BORROWED": brief(quota.borrowed),
        "CAP": brief(quota.capability),
        "IDLE": brief(quota.idle),
    }


def _node_rows(room: DomainRoom, wide: bool, depth: int = 0) -> Iterator[Row]:
    """A flavor's nodes, and below them the domains with the most free. Only `wide` shows all, and single nodes."""
    yield _node_row(room, depth)
    if wide:
        for domain in room.domains:
            yield from _node_rows(domain, wide, depth + 1)
        return
    domains = [domain for domain in room.domains if domain.level != HOSTNAME_LABEL]
    domains.sort(key=lambda domain: -parse_quantity(domain.free))
    for domain in domains[:MOST_DOMAINS]:
        yield _node_row(domain, depth + 1)
    if len(domains) > MOST_DOMAINS:
        yield {"NODES OF": text(f"  and {len(domains) - MOST_DOMAINS} more", "dim")}


def _node_row(room: DomainRoom, depth: int) -> Row:
    def brief(amount: str) -> str:
        return rounded(parse_quantity(amount), room.resource)

    name = text("  " * depth + room.name) if depth else text(f"{room.flavor} {short_name(room.resource)}", "bold")
    count = str(room.nodes)
    if room.unusable:
        count += f" ({room.unusable} unusable)"
    return {
        "NODES OF": name,
        "COUNT": count,
        "FREE": brief(room.free),
        "OF": brief(room.allocatable),
        "MOST ON ONE": brief(room.most_on_one_node),
        "FRAGMENTED": f"{room.fragmentation:.0%}" if room.free != "0" else "",
    }


def bar(quota: QuotaSummary) -> Text:
    """Draw a bar of a quota. Its whole length is the capability."""
    used = parse_quantity(quota.used)
    borrowed = parse_quantity(quota.borrowed)
    idle = parse_quantity(quota.idle)
    out_of_reach = max(0, parse_quantity(quota.capability) - used - idle)
    own_cells, borrowed_cells, idle_cells, other_cells = _bar_cells([used - borrowed, borrowed, idle, out_of_reach])
    return Text.assemble(
        ("#" * own_cells, "green"),
        ("+" * borrowed_cells, "yellow"),
        ("-" * idle_cells, "cyan"),
        ("." * other_cells, "dim"),
    )


def _bar_cells(amounts: list[int]) -> list[int]:
    """Share the bar's cells out among the amounts. Each that is not zero gets one. If all are, the last gets all."""
    cells = [0] * len(amounts)
    for index, amount in enumerate(amounts):
        if amount:
            cells[index] = max(1, round(BAR_WIDTH * amount / sum(amounts)))
    widest = cells.index(max(cells)) if any(cells) else -1
    cells[widest] += BAR_WIDTH - sum(cells)  # what the rounding has left over
    return cells


def _others_row(others: OthersTotal) -> Row:
    return {
        "OTHER NAMESPACES IN": text(others.cluster_queue, "bold"),
        "RUNNING": others.running,
        "REQUESTS": requests_in_brief(others.requests),
        "WAITING": others.waiting,
    }


def _job_rows(jobs: Sequence[JobSummary], namespace: str | None, layout: Layout) -> list[Row]:
    several_queues = layout.wide or len({job.cluster_queue for job in jobs} - {""}) > 1
    rows = [[job] for job in jobs] if layout.unfold else fold(jobs)
    with_ready = layout.wide or any(job.lacks_ready_pods for job in jobs)
    return [_job_row(row, namespace, several_queues, with_ready) for row in rows]


def _job_row(jobs: list[JobSummary], namespace: str | None, with_queue: bool, with_ready: bool) -> Row:
    """One row: a Job, or the Jobs of a sweep that fare alike."""
    first = jobs[0]
    name = f"{first.series} ({len(jobs)})" if len(jobs) > 1 else first.job
    if namespace:
        _, _, name = name.partition("/")
    ready = ready_in(jobs) if with_ready else None
    users = {job.user for job in jobs}
    shared = {
        "USER": short_user(first.user) if len(users) == 1 else f"({len(users)} users)",
        "QUEUE": (first.cluster_queue or first.local_queue) if with_queue else "",
        "PODS": f"{sum(job.granted for job in jobs)}/{sum(job.wanted for job in jobs)}",
        "READY": "" if ready is None else ready,
        "REQUESTS": requests_in_brief(*(job.requests for job in jobs)),
        "FLAVOR": ",".join(flavors_of(jobs)),
        "PRIORITY": first.priority,
        "AGE": in_one_unit(max(job.age_seconds for job in jobs)),
    }
    if first.state in WITHOUT_QUOTA:
        return {"#": _places(jobs), "WAITING": name, **shared, "FOR": cause_in_brief(first), "STARTS": _due(jobs)}
    is_troubled = first.lacks_ready_pods or first.state == "stalled"
    state = text(state_in_brief(jobs), "yellow" if is_troubled else "")
    return {"RUNNING": name, **shared, "STATE": state, "ENDS": _due(jobs)}


def _places(jobs: list[JobSummary]) -> str:
    if not jobs[0].place:
        return "-"
    if len(jobs) == 1:
        return str(jobs[0].place)
    return f"{jobs[0].place}-{jobs[-1].place}"


def _due(jobs: list[JobSummary]) -> str:
    """The time until the first of the Jobs starts or ends, with a + if others come later."""
    seconds, some_later = soonest(jobs)
    if seconds is None:
        return ""
    due = in_one_unit(seconds, round)
    return f"{due}+" if some_later else due
