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
from tidegate.manifests.volcano_queue import (
    ROOT,
    Amounts,
    Subtree,
    VolcanoQueue,
    read_queue,
    trees,
    walk,
    with_annotated_parents,
)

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
    resources = _resource_names([*kept, root] if root else kept, options.capacity)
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


def _resource_names(queues: list[VolcanoQueue], capacity: Amounts) -> list[str]:
    """cpu and memory, and then every other resource that is named."""
    named = set(capacity)
    for queue in queues:
        named.update(queue.nominal, queue.capability)
    return ["cpu", "memory", *sorted(named - {"cpu", "memory"})]


def _losses(documents: list[Document], root: VolcanoQueue | None, has_queues: bool) -> Iterator[Finding]:
    """Warn of whole Queues, and of parts of them, that have no place in the result."""
    last = {document.name: document for document in documents}
    for document in documents:
        winner = last[document.name]
        if winner.data != document.data:
            yield document.warning(f"left out: it is defined again at {winner.file}:{winner.line}")
        for field in ("finalizers", "ownerReferences"):
            if document.get("metadata", field):
                yield document.warning(f"metadata.{field}: left out")
    if root and not has_queues:
        yield root.document.warning("left out: there is no queue under it")
    elif root and _has_settings_that_cohorts_lack(root):
        yield root.document.warning(_NOT_FOR_COHORTS)


def _has_settings_that_cohorts_lack(queue: VolcanoQueue) -> bool:
    return bool(queue.spec.priority) or queue.closed or queue.spec.dequeue_strategy == "fifo"


class Pool:
    """How much the cluster has. Volcano counts the nodes; here it is given, or guessed from the queues."""

    def __init__(self, tops: list[Subtree], root: VolcanoQueue | None, capacity: Amounts) -> None:
        self._tops = tops
        self._given = capacity
        if root:
            self._given = root.nominal | root.capability | capacity

    def _owned(self, resource: str) -> int:
        return sum(node.total(resource) for node in self._tops)

    def _guess(self, resource: str) -> int | None:
        """What is deserved, or enough for any one queue to reach its capability. None where nothing is deserved."""
        queues = [node.queue for node in walk(self._tops)]
        if not any(parse_quantity(queue.spec.deserved.get(resource, "0")) for queue in queues):
            return None
        guaranteed = sum(node.queue.guarantee.get(resource, 0) for node in walk(self._tops) if not node.children)
        size = self._owned(resource)
        for queue in queues:
            if resource in queue.capability:
                guaranteed_to_others = guaranteed - queue.guarantee.get(resource, 0)
                size = max(size, queue.capability[resource] + guaranteed_to_others)
        return size

    def spare(self, resource: str) -> int:
        size = self._given.get(resource, self._guess(resource))
        if size is None:
            return parse_quantity("1Ei" if is_bytes(resource) else "1P")
        return max(size - self._owned(resource), 0)

    def notes(self, resources: list[str]) -> Iterator[str]:
        guesses = {resource: self._guess(resource) for resource in resources if resource not in self._given}
        if guesses:
            sizes = ", ".join(_size_in_words(resource, size) for resource, size in guesses.items())
            yield f"the queues do not say how large the cluster is, so this assumes {sizes}; set it with --capacity"
        for resource, size in self._given.items():
            if self._owned(resource) > size:
                owned = format_quantity(self._owned(resource), resource)
                size_text = format_quantity(size, resource)
                yield f"the queues deserve {owned} of {resource}, which is more than the cluster's {size_text}"


def _size_in_words(resource: str, size: int | None) -> str:
    if size is None:
        return f"{resource} unlimited"
    return f"{resource} {format_quantity(size, resource)}"


@dataclass
class _Writer:
    options: Options
    resources: list[str]

    def manifests(self, nodes: list[Subtree], parent: str, report: Report) -> Iterator[Json]:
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
            if _has_settings_that_cohorts_lack(queue):
                report(queue.document.warning(_NOT_FOR_COHORTS))
            yield self._cohort(node, parent)
            yield from self.manifests(node.children, queue.name, report)

    def groups(self, quotas: list[Json]) -> list[Json]:
        return [{"coveredResources": self.resources, "flavors": [{"name": self.options.flavor, "resources": quotas}]}]

    def _cluster_queue(self, queue: VolcanoQueue, cohort: str) -> Json:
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

    def _cohort(self, node: Subtree, parent: str) -> Json:
        queue = node.queue
        quotas = [_cohort_quota(node, resource) for resource in self.resources]
        return _manifest("Cohort", _metadata(queue), spec={"parentName": parent} | self._share(queue, quotas))

    def _share(self, queue: VolcanoQueue, quotas: list[Json]) -> Json:
        weight = {"fairSharing": {"weight": queue.spec.weight}} if queue.spec.weight != 1 else {}
        return weight | {"resourceGroups": self.groups(quotas)}


def _cohort_quota(node: Subtree, resource: str) -> Json:
    """A parent's quota. A Cohort has only relative limits, so its guarantee and capability are turned into those."""
    queue = node.queue
    total = node.total(resource)
    amounts = {"nominalQuota": total - node.below(resource)}
    if resource in queue.guarantee:
        amounts["lendingLimit"] = total - queue.guarantee[resource]
    if resource in queue.capability:
        amounts["borrowingLimit"] = queue.capability[resource] - total
    return _quota(resource, **amounts)


def _quota(resource: str, **amounts: int | None) -> Json:
    given = {field: format_quantity(amount, resource) for field, amount in amounts.items() if amount is not None}
    return {"name": resource} | given


def _priority_classes(tops: list[Subtree]) -> Iterator[Json]:
    for value in sorted({node.queue.spec.priority for node in walk(tops) if not node.children} - {0}):
        yield _manifest("WorkloadPriorityClass", {"name": _priority_class_name(value)}, value=value)


def _priority_class_name(value: int) -> str:
    sign = "minus-" if value < 0 else ""
    return f"queue-priority-{sign}{abs(value)}"


def _metadata(queue: VolcanoQueue) -> Json:
    metadata = without_server_fields(queue.document.data)["metadata"]
    return {key: metadata[key] for key in ("name", "labels", "annotations") if key in metadata}


def _manifest(kind: str, metadata: Json, **body: object) -> Json:
    return {"apiVersion": names.API_VERSION, "kind": kind, "metadata": metadata, **body}
