"""The answer of `status`, as a tree with bars and two tables."""

from collections.abc import Iterator

from rich.text import Text

from tidegate.answers.standing import Standing
from tidegate.answers.status import Branch, Gauge, Status
from tidegate.api.quantity import is_bytes, parse_quantity
from tidegate.cli.live.page import Page, age, text

BAR_WIDTH = 12
_COLUMNS = ("QUEUE", "", "USED", "GUAR", "NOMINAL", "BORROWED", "CAP", "IDLE")
_LEGEND = "# own quota in use   + borrowed   - idle   . out of reach for now"
_REASONS = {
    "WaitingForQuota": "quota",
    "WaitingForPreemptedWorkloads": "pods to stop",
    "WaitingForPodsReady": "ready pods",
    "ExceedsMaxQuota": "never fits",
    "NoMatchingFlavor": "no flavor",
}


def board(status: Status, namespace: str | None) -> Page:
    page, where = Page(), f" in namespace {namespace}" if namespace else ""
    if not status.queues:
        page.say(f"There are no queues{where}{'; -A shows every namespace' if namespace else ''}.")
    elif status.sight == "namespace":
        page.table(("LOCALQUEUE", "ALLOCATED"), map(_allocation, status.queues), ("LOCALQUEUE", "ALLOCATED"))
    else:
        page.table(_COLUMNS, (row for root in status.queues for row in _rows(root, "")), ("QUEUE",))
        page.say(_LEGEND, "dim")
    page.bullets("Inactive:", [trouble for root in status.queues for trouble in _troubles(root)])
    if status.running:
        rows = ((*_cells(job, job.granted, namespace), job.state) for job in status.running)
        page.table(("RUNNING", "QUEUE", "PODS", "PRIORITY", "AGE", "STATE"), rows, ("RUNNING", "QUEUE"))
    if status.waiting:
        rows = ((job.place or "-", *_cells(job, 0, namespace), _cause(job)) for job in status.waiting)
        page.table(("#", "WAITING", "QUEUE", "PODS", "PRIORITY", "AGE", "FOR"), rows, ("WAITING", "QUEUE"))
    if not status.running and not status.waiting:
        page.gap()
        page.say(f"No Job runs or waits{where}.")
    return page


def _allocation(queue: Branch) -> tuple[str, str]:
    return queue.name, ", ".join(f"{amount} {name}" for name, amount in (queue.allocated or {}).items())


def _rows(branch: Branch, indent: str) -> Iterator[tuple[object, ...]]:
    yield (text(indent + branch.name + (" (cohort)" if branch.kind == "Cohort" else ""), "bold"),)
    flavors = {gauge.flavor for gauge in branch.quotas}
    for gauge in branch.quotas:
        label = f"{gauge.flavor} {gauge.resource}" if len(flavors) > 1 else gauge.resource
        amounts = gauge.used, gauge.guarantee, gauge.nominal, gauge.borrowed, gauge.capability, gauge.idle
        yield f"{indent}  {label}", bar(gauge), *(_short(amount, gauge.resource) for amount in amounts)
    for member in branch.members:
        yield from _rows(member, indent + "  ")


def bar(gauge: Gauge) -> Text:
    """Its whole length is the capability. Whatever is not zero gets a cell."""
    used, borrowed, idle, most = map(parse_quantity, (gauge.used, gauge.borrowed, gauge.idle, gauge.capability))
    amounts = [used - borrowed, borrowed, idle, max(0, most - used - idle)]
    cells = [amount and max(1, round(BAR_WIDTH * amount / sum(amounts))) for amount in amounts]
    cells[cells.index(max(cells)) if any(cells) else -1] += BAR_WIDTH - sum(cells)
    looks = ("#", "green"), ("+", "yellow"), ("-", "cyan"), (".", "dim")
    return Text.assemble(*((mark * count, style) for (mark, style), count in zip(looks, cells, strict=True)))


def _short(quantity: str, resource: str) -> str:
    """Rounded where the exact amount would be hard to read."""
    if len(quantity) <= 5 and not quantity.endswith("m"):
        return quantity
    value, suffix = parse_quantity(quantity) / 1000, ""
    for larger in ("Ki", "Mi", "Gi", "Ti", "Pi") if is_bytes(resource) else ():
        if value >= 1024:
            value, suffix = value / 1024, larger
    return f"{value:.0f}{suffix}" if value >= 100 else f"{value:.3g}{suffix}"


def _troubles(branch: Branch) -> Iterator[str]:
    if branch.trouble:
        yield f"{branch.kind} {branch.name}. {branch.trouble}"
    for member in branch.members:
        yield from _troubles(member)


def _cells(job: Standing, granted: int, namespace: str | None) -> tuple[object, ...]:
    name = job.job.partition("/")[2] if namespace else job.job
    return name, job.cluster_queue or job.local_queue, f"{granted}/{job.wanted}", job.priority, age(job.age_seconds)


def _cause(job: Standing) -> str:
    return _REASONS.get(job.reason, "its turn") if job.state == "waiting" else f"({job.state})"
