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
from tidegate.scheduling import FlavorResource, Quota
from tidegate.scheduling.view import QuotaView, TreeName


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
    """Report on the cohorts that the namespace leads to, or on all. Places in line count every namespace."""
    jobs = {key: summary_of(key, model) for key, record in model.records.items() if record.contribution}
    for line in _lines(jobs, model):
        for place, job in enumerate(line, 1):
            job.place = place

    shown = list(jobs.values())
    local_queues = list(model.catalog.local_queues.values())
    queues = model.view.queues()
    tree_of = {queue.name: queue.tree for queue in queues}
    own: set[str] = set()  # the ClusterQueues that the namespace sends Jobs to
    if namespace is not None:
        shown = [job for job in shown if job.workload.startswith(f"{namespace}/")]
        local_queues = [queue for queue in local_queues if queue.metadata.namespace == namespace]
        own = {queue.spec.cluster_queue for queue in local_queues} | {job.cluster_queue for job in shown}
        queues = tuple(queue for queue in queues if queue.name in own)

    if model.visibility == "namespace":
        with_namespace = namespace is None and model.snapshot.has_every_job
        summaries = [_local_queue_summary(queue, with_namespace=with_namespace) for queue in local_queues]
    else:
        trees = sorted({queue.tree for queue in queues})
        summaries = [_queue_summary(model.view.quota_tree(tree), model, own) for tree in trees]

    if only:
        shown = _filtered(shown, only, model)
    shown.sort(key=lambda job: _order(job, tree_of.get(job.cluster_queue)))
    estimator = Estimator(model, trees=len({tree_of.get(job.cluster_queue) for job in shown if job.place}))
    for job in shown:
        job.estimate = estimator.of(job.workload)
    return Status(
        sight=model.visibility,
        queues=tuple(summaries),
        running=tuple(job for job in shown if job.state not in WITHOUT_QUOTA),
        waiting=tuple(job for job in shown if job.state in WITHOUT_QUOTA),
        nodes=room_by_domain(queues, model),
    )


def _lines(jobs: dict[str, JobSummary], model: Model) -> Iterator[list[JobSummary]]:
    """Yield the Jobs that wait in each tree, in order. With part of the cluster hidden, guess that for each queue."""
    if model.visibility == "cluster":
        for tree in {queue.tree for queue in model.view.queues()}:
            yield [jobs[key] for key in model.view.line(tree)]
        return
    waiting = [job for job in jobs.values() if job.state == "waiting"]
    waiting.sort(key=lambda job: (-job.priority, -job.age_seconds, job.workload))
    for name in {job.cluster_queue for job in waiting}:
        yield [job for job in waiting if job.cluster_queue == name]


def _filtered(jobs: list[JobSummary], only: JobFilter, model: Model) -> list[JobSummary]:
    patterns = [spelling for given in only.patterns for spelling in spellings(given, model.frameworks)]
    only = replace(only, patterns=patterns)
    return [job for job in jobs if only.passes(job, model.metadata(job.workload).labels, other_names(job.job, model))]


def _order(job: JobSummary, tree: TreeName | None) -> tuple[object, ...]:
    """Sort the Jobs that have a place in line first, and all by cohort tree."""
    root = tree.root if tree else job.cluster_queue
    return job.place is None, root, job.place, job.cluster_queue, job.job


def _queue_summary(node: QuotaView, model: Model, own: Container[str]) -> QueueSummary:
    inactive = model.why_inactive(node.name) if node.is_queue else None
    scarce = _scarce(node)
    members = sorted(node.members, key=lambda member: member.name)
    return QueueSummary(
        kind="ClusterQueue" if node.is_queue else "Cohort",
        name=node.name,
        quotas=tuple(_quota_summary(node, slot, slot in scarce) for slot in node.nominal),
        members=tuple(_queue_summary(member, model, own) for member in members),
        trouble=f"It admits nothing: {inactive.cause}" if inactive else "",
        own=node.is_queue and node.name in own,
    )


def _scarce(node: QuotaView) -> set[FlavorResource]:
    """Pick from each flavor its extended resources, and the resource of which the smallest part is free."""

    def abundance(slot: FlavorResource) -> tuple[float, object]:
        _, resource = slot
        return node.free[slot] / (node.ceiling.get(slot) or 1), by_scarcity(resource)

    present = [slot for slot in node.nominal if node.ceiling.get(slot) or node.used[slot]]
    extended = {(flavor, resource) for flavor, resource in present if "/" in resource}
    tightest: dict[str, FlavorResource] = {}
    for flavor, resource in sorted(present, key=abundance):
        tightest.setdefault(flavor, (flavor, resource))
    return extended | set(tightest.values())


def _quota_summary(node: QuotaView, slot: FlavorResource, scarce: bool) -> QuotaSummary:
    flavor, resource = slot
    nominal = node.nominal[slot]
    used = node.used[slot]
    total = node.total.get(slot, 0)
    kept_by_members = nominal - total
    lending_limit = node.quotas.get(slot, Quota(0)).lending_limit
    amounts = {
        "used": used,
        "guarantee": 0 if lending_limit is None else max(0, total - lending_limit),
        "nominal": nominal,
        "borrowed": max(0, used - nominal) if node.has_parent else 0,
        "capability": node.ceiling.get(slot, 0) + kept_by_members,
        "idle": node.free[slot] if node.active else 0,
    }
    texts = {name: format_quantity(amount, resource) for name, amount in amounts.items()}
    return QuotaSummary(flavor=flavor, resource=resource, scarce=scarce, **texts)


def _local_queue_summary(queue: LocalQueue, *, with_namespace: bool) -> QueueSummary:
    active = find_condition(queue.status.conditions, "Active")
    trouble = active.message if active and active.status != "True" else ""
    name = queue.metadata.key if with_namespace else queue.metadata.name
    return QueueSummary(kind="LocalQueue", name=name, allocated=queue.status.allocated or {}, trouble=trouble)
