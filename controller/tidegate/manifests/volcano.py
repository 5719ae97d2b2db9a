"""A tree of Volcano Queues as ClusterQueues and Cohorts.

A queue with children becomes a Cohort, and any other a ClusterQueue. Volcano's queues share the whole cluster, so
the root Cohort owns whatever part of it no queue deserves.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from tidegate.api import names
from tidegate.api.fields import Json
from tidegate.api.quantity import format_quantity, is_bytes, parse_quantity
from tidegate.manifests.documents import Document, Finding, Report
from tidegate.manifests.objects import without_server_fields
from tidegate.manifests.volcano_queue import ROOT, Amounts, Node, Queue, read_queue, trees, walk, with_annotated_parents

MAX_RESOURCES = 64

_NOT_FOR_COHORTS = "spec: a Cohort has no priority and no dequeueStrategy, and cannot be closed; set its queues'"


@dataclass(frozen=True, kw_only=True)
class Options:
    flavor: str
    cohort: str
    namespace: str
    capacity: Amounts


def convert_volcano(documents: list[Document], options: Options, report: Report) -> list[Json]:
    read = {document.name: read_queue(document, report) for document in documents}
    root = read.pop(ROOT, None)
    queues = with_annotated_parents([queue for queue in read.values() if queue], report)
    tops = trees(queues, {*read, *(queue.name for queue in queues)}, report)
    for finding in _losses(documents, root, bool(tops)):
        report(finding)
    if not tops:
        return []
    kept = [node.queue for node in walk(tops)]
    named = {r for queue in [*kept, *filter(None, [root])] for r in (*queue.nominal, *queue.capability)}
    resources = list(dict.fromkeys(["cpu", "memory", *sorted(named | set(options.capacity))]))
    first = (root or kept[0]).document
    if len(resources) > MAX_RESOURCES:
        report(Finding(first.file, None, f"the queues name {len(resources)} resources; the limit is {MAX_RESOURCES}"))
        return []
    pool = Pool(tops, root, options.capacity)
    spare = [{"name": r, "nominalQuota": format_quantity(pool.spare(r), r)} for r in resources]
    for note in pool.notes(resources):
        report(Finding(first.file, None, note, "warning"))
    writer = _Writer(options, resources)
    return [
        _manifest("ResourceFlavor", {"name": options.flavor}),
        *_priority_classes(tops),
        _manifest("Cohort", {"name": options.cohort}, spec={"resourceGroups": writer.groups(spare)}),
        *writer.manifests(tops, options.cohort, report),
    ]


def _losses(documents: list[Document], root: Queue | None, has_queues: bool) -> Iterator[Finding]:
    """Warn of whole Queues, and of parts of them, that have no place in the result."""
    last = {document.name: document for document in documents}
    for document in documents:
        if (winner := last[document.name]).data != document.data:
            yield document.warning(f"left out: it is defined again at {winner.file}:{winner.line}")
        for field in ("finalizers", "ownerReferences"):
            if document.get("metadata", field):
                yield document.warning(f"metadata.{field}: left out")
    if root and not has_queues:
        yield root.document.warning("left out: there is no queue under it")
    elif root and (root.spec.priority or root.closed or root.spec.dequeue_strategy == "fifo"):
        yield root.document.warning(_NOT_FOR_COHORTS)


class Pool:
    """How much the cluster has. Volcano counts the nodes; here it is given, or guessed from the queues."""

    def __init__(self, tops: list[Node], root: Queue | None, capacity: Amounts) -> None:
        self._tops = tops
        self._given = (root.nominal | root.capability if root else {}) | capacity

    def _owned(self, resource: str) -> int:
        return sum(node.total(resource) for node in self._tops)

    def _guess(self, resource: str) -> int | None:
        """What is deserved, or enough for any one queue to reach its capability. None where nothing is deserved."""
        queues = [node.queue for node in walk(self._tops)]
        if not any(parse_quantity(queue.spec.deserved.get(resource, "0")) for queue in queues):
            return None
        kept = sum(node.queue.guarantee.get(resource, 0) for node in walk(self._tops) if not node.children)
        reach = (
            q.capability[resource] + kept - q.guarantee.get(resource, 0) for q in queues if resource in q.capability
        )
        return max([self._owned(resource), *reach])

    def spare(self, resource: str) -> int:
        size = self._given.get(resource, self._guess(resource))
        if size is None:
            return parse_quantity("1Ei" if is_bytes(resource) else "1P")
        return max(size - self._owned(resource), 0)

    def notes(self, resources: list[str]) -> Iterator[str]:
        guesses = {resource: self._guess(resource) for resource in resources if resource not in self._given}
        if guesses:
            sizes = ", ".join(f"{r} {'unlimited' if n is None else format_quantity(n, r)}" for r, n in guesses.items())
            yield f"the queues do not say how large the cluster is, so this assumes {sizes}; set it with --capacity"
        for resource, size in self._given.items():
            if self._owned(resource) > size:
                owned, size_text = (format_quantity(amount, resource) for amount in (self._owned(resource), size))
                yield f"the queues deserve {owned} of {resource}, which is more than the cluster's {size_text}"


@dataclass
class _Writer:
    options: Options
    resources: list[str]

    def manifests(self, nodes: list[Node], parent: str, report: Report) -> Iterator[Json]:
        for node in nodes:
            queue = node.queue
            if not node.children:
                yield self._cluster_queue(queue, parent)
                metadata = {"name": queue.name, "namespace": self.options.namespace}
                yield _manifest("LocalQueue", metadata, spec={"clusterQueue": queue.name})
                continue
            if queue.name == self.options.cohort:
                report(queue.document.error("metadata.name: is also the root cohort's name; choose another --cohort"))
                continue
            if queue.spec.priority or queue.closed or queue.spec.dequeue_strategy == "fifo":
                report(queue.document.warning(_NOT_FOR_COHORTS))
            yield self._cohort(node, parent)
            yield from self.manifests(node.children, queue.name, report)

    def groups(self, quotas: list[Json]) -> list[Json]:
        return [{"coveredResources": self.resources, "flavors": [{"name": self.options.flavor, "resources": quotas}]}]

    def _cluster_queue(self, queue: Queue, cohort: str) -> Json:
        quotas = [
            _quota(
                r,
                nominalQuota=queue.nominal.get(r, 0),
                guarantee=queue.guarantee.get(r),
                capability=queue.capability.get(r),
            )
            for r in self.resources
        ]
        spec: Json = {"cohortName": cohort, "namespaceSelector": {}, "preemption": {"reclaimWithinCohort": "Any"}}
        if queue.spec.priority:
            spec["priorityClassName"] = _priority_class_name(queue.spec.priority)
        if queue.spec.dequeue_strategy == "fifo":
            spec["queueingStrategy"] = "StrictFIFO"
        if queue.closed:
            spec["stopPolicy"] = "Hold"
        return _manifest("ClusterQueue", _metadata(queue), spec=spec | self._share(queue, quotas))

    def _cohort(self, node: Node, parent: str) -> Json:
        queue = node.queue
        quotas = [
            _quota(
                r,
                nominalQuota=node.total(r) - node.below(r),
                lendingLimit=node.total(r) - queue.guarantee[r] if r in queue.guarantee else None,
                borrowingLimit=queue.capability[r] - node.total(r) if r in queue.capability else None,
            )
            for r in self.resources
        ]
        return _manifest("Cohort", _metadata(queue), spec={"parentName": parent} | self._share(queue, quotas))

    def _share(self, queue: Queue, quotas: list[Json]) -> Json:
        weight = {"fairSharing": {"weight": queue.spec.weight}} if queue.spec.weight != 1 else {}
        return weight | {"resourceGroups": self.groups(quotas)}


def _quota(resource: str, **amounts: int | None) -> Json:
    given = {field: format_quantity(amount, resource) for field, amount in amounts.items() if amount is not None}
    return {"name": resource} | given


def _priority_classes(tops: list[Node]) -> Iterator[Json]:
    for value in sorted({node.queue.spec.priority for node in walk(tops) if not node.children} - {0}):
        yield _manifest("WorkloadPriorityClass", {"name": _priority_class_name(value)}, value=value)


def _priority_class_name(value: int) -> str:
    return f"queue-priority-{'minus-' if value < 0 else ''}{abs(value)}"


def _metadata(queue: Queue) -> Json:
    metadata = without_server_fields(queue.document.data)["metadata"]
    return {key: metadata[key] for key in ("name", "labels", "annotations") if key in metadata}


def _manifest(kind: str, metadata: Json, **body: object) -> Json:
    return {"apiVersion": names.API_VERSION, "kind": kind, "metadata": metadata, **body}
