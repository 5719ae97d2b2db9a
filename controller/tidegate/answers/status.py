"""The queues, what they hold, and the Jobs that run and wait."""

from collections.abc import Iterator
from dataclasses import dataclass

from tidegate.answers.line import line_of
from tidegate.answers.snapshot import Model, Sight
from tidegate.answers.standing import WITHOUT_QUOTA, Standing, standing_of
from tidegate.api.local_queue import LocalQueue
from tidegate.api.meta import find_condition
from tidegate.api.quantity import format_quantity
from tidegate.scheduling.demand import Slot
from tidegate.scheduling.queue import Queue
from tidegate.scheduling.quota import HELD, Node, Quota


@dataclass(slots=True, kw_only=True)
class Gauge:
    flavor: str
    resource: str
    used: str
    guarantee: str
    nominal: str  # a cohort's includes its members'
    borrowed: str
    capability: str  # the most that it could ever get
    idle: str  # what a new Job could get now, with nobody giving way


@dataclass(slots=True, kw_only=True)
class Branch:
    kind: str
    name: str
    quotas: tuple[Gauge, ...] = ()
    members: tuple["Branch", ...] = ()
    allocated: dict[str, str] | None = None  # of a LocalQueue, whose quota is hidden
    trouble: str = ""


@dataclass(slots=True, kw_only=True)
class Status:
    sight: Sight
    queues: tuple[Branch, ...]
    running: tuple[Standing, ...]
    waiting: tuple[Standing, ...]  # cohort by cohort, in order


def status(model: Model, namespace: str | None) -> Status:
    """Of the cohorts that the namespace's Jobs and LocalQueues lead to, or of all. Places count every namespace."""
    jobs = {key: standing_of(key, model) for key, record in model.store.records.items() if record.contribution}
    _number(jobs, model)
    shown = [job for key, job in jobs.items() if namespace in (None, key.partition("/")[0])]
    local = [queue for queue in model.catalog.local_queues.values() if namespace in (None, queue.metadata.namespace)]
    reached = {queue.spec.cluster_queue for queue in local} | {job.cluster_queue for job in shown}
    root_of = {name: queue.path[-1] for name, queue in model.books.queues.items()}
    roots = sorted({root for name, root in root_of.items() if namespace is None or name in reached}, key=_name)
    queues = map(_local_branch, local) if model.sight == "namespace" else (_branch(root, model) for root in roots)

    def order(job: Standing) -> tuple[object, ...]:
        root = root_of.get(job.cluster_queue)
        return job.place is None, root.name if root else job.cluster_queue, job.place, job.cluster_queue, job.job

    shown.sort(key=order)
    return Status(
        sight=model.sight,
        queues=tuple(queues),
        running=tuple(job for job in shown if job.state not in WITHOUT_QUOTA),
        waiting=tuple(job for job in shown if job.state in WITHOUT_QUOTA),
    )


def _number(jobs: dict[str, Standing], model: Model) -> None:
    for line in _lines(jobs, model):
        for place, job in enumerate(line, 1):
            job.place = place


def _lines(jobs: dict[str, Standing], model: Model) -> Iterator[list[Standing]]:
    if model.sight == "cluster":
        for tree in {queue.tree for queue in model.books.queues.values()}:
            yield [jobs[entry.key] for entry in line_of(tree, model)]
        return
    waiting = [job for job in jobs.values() if job.state == "waiting"]
    waiting.sort(key=lambda job: (-job.priority, -job.age_seconds, job.workload))
    for name in {job.cluster_queue for job in waiting}:
        yield [job for job in waiting if job.cluster_queue == name]


def _name(node: Node) -> str:
    return node.name


def _branch(node: Node, model: Model) -> Branch:
    trouble = model.state.troubles.get(node.name) if isinstance(node, Queue) else None
    slots = dict.fromkeys(slot for below in _subtree(node) for slot in below.quotas)
    return Branch(
        kind="ClusterQueue" if isinstance(node, Queue) else "Cohort",
        name=node.name,
        quotas=tuple(_gauge(node, slot) for slot in slots),
        members=tuple(_branch(child, model) for child in sorted(node.children, key=_name)),
        trouble=f"It admits nothing: {trouble.cause}" if trouble else "",
    )


def _subtree(node: Node) -> Iterator[Node]:
    yield node
    for child in node.children:
        yield from _subtree(child)


def _gauge(node: Node, slot: Slot) -> Gauge:
    nominal = sum(below.quotas[slot].nominal for below in _subtree(node) if slot in below.quotas)
    used = sum(below.used[HELD].get(slot, 0) for below in _subtree(node) if isinstance(below, Queue))
    lendable, total = node.quotas.get(slot, Quota(0)).lending_limit, node.total.get(slot, 0)
    amounts = {
        "used": used,
        "guarantee": 0 if lendable is None else max(0, total - lendable),
        "nominal": nominal,
        "borrowed": max(0, used - nominal) if node.parent else 0,
        "capability": node.ceiling.get(slot, 0) + nominal - total,
        "idle": 0 if isinstance(node, Queue) and not node.active else node.free(slot),
    }
    return Gauge(flavor=slot[0], resource=slot[1], **{key: format_quantity(n, slot[1]) for key, n in amounts.items()})


def _local_branch(queue: LocalQueue) -> Branch:
    active = find_condition(queue.status.conditions, "Active")
    trouble = active.message if active and active.status != "True" else ""
    return Branch(kind="LocalQueue", name=queue.metadata.name, allocated=queue.status.allocated or {}, trouble=trouble)
