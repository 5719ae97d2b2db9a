"""The queues, what they hold, and the Jobs that run and wait."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import replace
from itertools import chain

from tidegate.answers.estimates import Estimator
from tidegate.answers.filters import JobFilter
from tidegate.answers.lookup import other_names, spellings
from tidegate.answers.nodes import room_by_domain
from tidegate.answers.snapshot import Model
from tidegate.answers.summary import summary_of, totals_of
from tidegate.api.local_queue import LocalQueue
from tidegate.api.meta import find_condition
from tidegate.api.quantity import by_scarcity, format_quantity
from tidegate.api.visibility.jobs import WITHOUT_QUOTA, JobSummary
from tidegate.api.visibility.status import OthersTotal, QueueSummary, QuotaSummary, Status
from tidegate.scheduling import FlavorResource, Quota
from tidegate.scheduling.view import QuotaView, TreeName
from tidegate.state.counters import Contribution


def status(model: Model, namespace: str | None, only: JobFilter | None = None, *, with_jobs: bool = True) -> Status:
    """Report on the cohorts that the namespace leads to, or on all. Places in line count every namespace."""
    prefix = f"{namespace}/" if namespace else ""
    shown = list(_summaries(model, namespace)) if with_jobs else []
    local_queues = [queue for key, queue in model.catalog.local_queues.items() if key.startswith(prefix)]
    queues = model.view.queues()
    tree_of = {queue.name: queue.tree for queue in queues}
    own: set[str] = set()  # the ClusterQueues that the namespace sends Jobs to
    if namespace is not None:
        own = {queue.spec.cluster_queue for queue in local_queues} | {job.cluster_queue for job in shown}
        queues = tuple(queue for queue in queues if queue.name in own)

    trees = sorted({queue.tree for queue in queues})
    if model.visibility == "namespace":
        with_namespace = namespace is None and model.snapshot.has_every_job
        summaries = [_local_queue_summary(queue, with_namespace=with_namespace) for queue in local_queues]
    else:
        summaries = [_queue_summary(model.view.quota_tree(tree), model, own) for tree in trees]

    summarized = {job.workload: job for job in shown}
    if only and only != JobFilter():
        shown = _filtered(shown, only, model)
    places = _places({tree_of[job.cluster_queue] for job in shown if job.cluster_queue in tree_of}, summarized, model)
    for job in shown:
        job.place = places.get(job.workload)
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
        others=tuple(_others({name for name, tree in tree_of.items() if tree in trees}, model)),
    )


def _summaries(model: Model, namespace: str | None) -> Iterator[JobSummary]:
    """Summarize the Jobs in sight, of one namespace or of all."""
    for name, keys in model.unfinished.by_namespace.items():
        if namespace in (None, name) and model.shows(name):
            yield from (summary_of(key, model) for key in keys)


def _places(trees: Iterable[TreeName], summarized: Mapping[str, JobSummary], model: Model) -> dict[str, int]:
    """Number the Workloads that wait in each tree. With part of the cluster hidden, guess that for each queue."""
    lines = map(model.view.line, trees) if model.visibility == "cluster" else _guessed_lines(summarized, model)
    return {key: place for line in lines for place, key in enumerate(line, 1) if key in summarized}


def _guessed_lines(summarized: Mapping[str, JobSummary], model: Model) -> Iterator[Sequence[str]]:
    unfinished = chain.from_iterable(model.unfinished.by_namespace.values())
    jobs = (summarized.get(key) or summary_of(key, model) for key in unfinished)
    waiting = [job for job in jobs if job.state == "waiting"]
    waiting.sort(key=lambda job: (-job.priority, -job.age_seconds, job.workload))
    for name in {job.cluster_queue for job in waiting}:
        yield [job.workload for job in waiting if job.cluster_queue == name]


def _others(cluster_queues: Set[str], model: Model) -> Iterator[OthersTotal]:
    """Add up, for each of these queues, the Jobs that the asker may not know by name."""
    by_queue: dict[str, list[Contribution]] = defaultdict(list)
    for namespace, contributions in model.unfinished.by_namespace.items():
        if not model.shows(namespace):
            for part in contributions.values():
                by_queue[part.cluster_queue].append(part)
    for name in sorted(by_queue.keys() & cluster_queues):
        parts = by_queue[name]
        held = [part.usage for part in parts if part.usage is not None]
        requests = totals_of((resource, amount) for usage in held for (_, resource), amount in usage.items())
        yield OthersTotal(cluster_queue=name, running=len(held), waiting=len(parts) - len(held), requests=requests)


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
