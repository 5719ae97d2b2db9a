"""The queues, what they hold, and the Jobs that run and wait."""

from collections.abc import Container, Iterator
from dataclasses import dataclass, replace

from tidegate.answers.estimates import Estimator
from tidegate.answers.folding import JobFilter
from tidegate.answers.lookup import other_names, spellings
from tidegate.answers.nodes import DomainRoom, room_by_domain
from tidegate.answers.snapshot import Model, Visibility
from tidegate.answers.summary import WITHOUT_QUOTA, JobSummary, summary_of
from tidegate.api.local_queue import LocalQueue
from tidegate.api.meta import find_condition
from tidegate.api.quantity import by_scarcity, format_quantity
from tidegate.scheduling import HELD, FlavorResource, Queue, Quota, QuotaNode


@dataclass(slots=True, kw_only=True)
class QuotaSummary:
    flavor: str
    resource: str
    used: str
    guarantee: str
    nominal: str  # a cohort's includes its members'
    borrowed: str
    capability: str  # the most that it could ever get
    idle: str  # what a new Job could get now, without preempting
    scarce: bool = False  # it is what limits this flavor, or it is a GPU or the like

    @property
    def matters(self) -> bool:
        """Whether the queue could get any of it, or holds some."""
        return self.capability != "0" or self.used != "0"


@dataclass(slots=True, kw_only=True)
class QueueSummary:
    kind: str
    name: str
    quotas: tuple[QuotaSummary, ...] = ()
    members: tuple["QueueSummary", ...] = ()
    allocated: dict[str, str] | None = None  # of a LocalQueue, whose quota is hidden
    trouble: str = ""
    own: bool = False  # the namespace that was asked about sends Jobs to it


@dataclass(slots=True, kw_only=True)
class Status:
    sight: Visibility
    queues: tuple[QueueSummary, ...]
    running: tuple[JobSummary, ...]
    waiting: tuple[JobSummary, ...]  # cohort by cohort, in order
    nodes: tuple[DomainRoom, ...] = ()  # of each flavor with a Topology


def status(model: Model, namespace: str | None, only: JobFilter | None = None) -> Status:
    """The status of the cohorts that the namespace leads to, or of all. Places count every namespace."""
    jobs = {key: summary_of(key, model) for key, record in model.store.records.items() if record.contribution}
    _number(jobs, model)
    shown = [job for key, job in jobs.items() if namespace in (None, key.partition("/")[0])]
    local = [queue for queue in model.catalog.local_queues.values() if namespace in (None, queue.metadata.namespace)]
    reached = {queue.spec.cluster_queue for queue in local} | {job.cluster_queue for job in shown}
    root_of = {name: queue.path[-1] for name, queue in model.scheduler.queues.items()}
    roots = sorted({root for name, root in root_of.items() if namespace is None or name in reached}, key=_name)
    trees = (_queue_summary(root, model, reached if namespace else ()) for root in roots)
    of_several = namespace is None and model.snapshot.has_every_job
    locals_only = (_local_queue_summary(queue, with_namespace=of_several) for queue in local)
    queues = locals_only if model.visibility == "namespace" else trees
    if only:
        only = replace(only, patterns=[each for given in only.patterns for each in spellings(given, model.frameworks)])
        shown = [j for j in shown if only.passes(j, model.metadata(j.workload).labels, other_names(j.job, model))]

    def order(job: JobSummary) -> tuple[object, ...]:
        root = root_of.get(job.cluster_queue)
        return job.place is None, root.name if root else job.cluster_queue, job.place, job.cluster_queue, job.job

    shown.sort(key=order)
    estimator = Estimator(model, trees=len({root_of.get(job.cluster_queue) for job in shown if job.place}))
    for job in shown:
        job.estimate = estimator.of(job.workload)
    return Status(
        sight=model.visibility,
        queues=tuple(queues),
        running=tuple(job for job in shown if job.state not in WITHOUT_QUOTA),
        waiting=tuple(job for job in shown if job.state in WITHOUT_QUOTA),
        nodes=room_by_domain((q for q in model.scheduler.queues.values() if q.name in reached or not namespace), model),
    )


def _number(jobs: dict[str, JobSummary], model: Model) -> None:
    for line in _lines(jobs, model):
        for place, job in enumerate(line, 1):
            job.place = place


def _lines(jobs: dict[str, JobSummary], model: Model) -> Iterator[list[JobSummary]]:
    if model.visibility == "cluster":
        for tree in {queue.tree for queue in model.scheduler.queues.values()}:
            yield [jobs[entry.key] for entry in model.scheduler.pending(tree.queues[0].name, model.now)]
        return
    waiting = [job for job in jobs.values() if job.state == "waiting"]
    waiting.sort(key=lambda job: (-job.priority, -job.age_seconds, job.workload))
    for name in {job.cluster_queue for job in waiting}:
        yield [job for job in waiting if job.cluster_queue == name]


def _name(node: QuotaNode) -> str:
    return node.name


def _queue_summary(node: QuotaNode, model: Model, own: Container[str]) -> QueueSummary:
    trouble = model.state.inactive.get(node.name) if isinstance(node, Queue) else None
    slots = dict.fromkeys(slot for below in _subtree(node) for slot in below.quotas)
    scarce = _scarce(node, [*slots])
    return QueueSummary(
        kind="ClusterQueue" if isinstance(node, Queue) else "Cohort",
        name=node.name,
        quotas=tuple(_quota_summary(node, slot, slot in scarce) for slot in slots),
        members=tuple(_queue_summary(child, model, own) for child in sorted(node.children, key=_name)),
        trouble=f"It admits nothing: {trouble.cause}" if trouble else "",
        own=isinstance(node, Queue) and node.name in own,
    )


def _scarce(node: QuotaNode, slots: list[FlavorResource]) -> set[FlavorResource]:
    """Of each flavor: its extended resources, and the resource of which the smallest part is free."""
    present = [slot for slot in slots if node.ceiling.get(slot) or node.used[HELD].get(slot)]
    present.sort(key=lambda slot: (node.free(slot) / (node.ceiling.get(slot) or 1), by_scarcity(slot[1])), reverse=True)
    return {slot for slot in present if "/" in slot[1]} | {*{slot[0]: slot for slot in present}.values()}


def _subtree(node: QuotaNode) -> Iterator[QuotaNode]:
    yield node
    for child in node.children:
        yield from _subtree(child)


def _quota_summary(node: QuotaNode, slot: FlavorResource, scarce: bool) -> QuotaSummary:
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
    texts = {key: format_quantity(amount, slot[1]) for key, amount in amounts.items()}
    return QuotaSummary(flavor=slot[0], resource=slot[1], scarce=scarce, **texts)


def _local_queue_summary(queue: LocalQueue, *, with_namespace: bool) -> QueueSummary:
    active = find_condition(queue.status.conditions, "Active")
    trouble = active.message if active and active.status != "True" else ""
    name = queue.metadata.key if with_namespace else queue.metadata.name
    return QueueSummary(kind="LocalQueue", name=name, allocated=queue.status.allocated or {}, trouble=trouble)
