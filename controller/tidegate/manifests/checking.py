"""Finds the faults of manifests: in each object, and between objects."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from tidegate.api import names
from tidegate.api.admission_check import AdmissionCheck
from tidegate.api.advice import JOB_KEYS, Known, consequence, missing_flavors, warnings
from tidegate.api.cluster_queue import ClusterQueue
from tidegate.api.cohort import Cohort
from tidegate.api.configuration import Configuration
from tidegate.api.core import PriorityClass
from tidegate.api.cron_job import passed_on
from tidegate.api.fields import Json
from tidegate.api.job import Job
from tidegate.api.local_queue import LocalQueue
from tidegate.api.meta import Object, Unstructured
from tidegate.api.node import Node
from tidegate.api.paths import value_at, with_value
from tidegate.api.priority_class import WorkloadPriorityClass
from tidegate.api.quantity import exact_quantity, parse_quantity
from tidegate.api.quota import ResourceQuota
from tidegate.api.resource_flavor import ResourceFlavor
from tidegate.api.topology import Topology
from tidegate.api.unqueued import unqueued_kind_warning
from tidegate.api.validation import faults
from tidegate.api.workload import Workload
from tidegate.errors import CommandError
from tidegate.integrations.batch_job import BatchJob
from tidegate.integrations.batch_job_webhook import creation_faults
from tidegate.integrations.frameworks import Frameworks
from tidegate.integrations.pods.member import QUEUED_POD, gated
from tidegate.manifests.capacity import quotas_above_capacity
from tidegate.manifests.configuration import in_manifest
from tidegate.manifests.documents import Document, Finding, in_file_order
from tidegate.manifests.files import read_manifests
from tidegate.manifests.objects import load
from tidegate.state.advice import advice_for, size_warnings, start_warnings
from tidegate.state.cluster import ClusterState

T = TypeVar("T", bound=Object)


def check(files: Sequence[Path | str], namespace: str = "default") -> tuple[list[Finding], int, int]:
    """The findings, the number of objects that were checked, and the number of other kinds."""
    findings: list[Finding] = []
    given = read_manifests(files, findings.append)
    if not given and not findings:
        raise CommandError(f"there are no objects in {', '.join(map(str, files))}")
    configuration = None
    others = []
    for document in given:
        configurations = list(in_manifest(document))
        if not configurations:
            others.append(document)
        for found in configurations:
            findings += found.findings
            if found.settings:
                findings += _configuration_findings(document, found.settings)
                configuration = found.settings

    frameworks = Frameworks(configuration.integrations if configuration else None)
    documents = [_job_of_cron_job(source) for source in others]
    loaded = []
    skipped = 0
    for source, document in zip(others, documents, strict=True):
        findings_before = len(findings)
        obj = load(document, findings.append, namespace, frameworks)
        if obj:
            loaded.append((document, obj))
            if source is not document:
                findings += _cron_job_findings(source, obj)
        elif len(findings) == findings_before:  # not faulty, but of a kind that we do not read
            skipped += 1
            findings += _unqueued_kind_findings(document, frameworks)

    objects = Collection(loaded, documents)
    state = objects.empty_cluster(configuration)
    known = objects.known(namespace)
    if configuration:
        known = replace(known, counts_usage=configuration.admission_fair_sharing is not None)
    for document, obj in loaded:
        findings += _object_findings(document, obj, known, state)
    findings += [*cross_findings(objects), *_group_findings(loaded, state)]
    findings += _capacity_findings(objects, state.configuration)
    return in_file_order(findings), len(given) - skipped, skipped


def _object_findings(document: Document, obj: Object, known: Known, state: ClusterState) -> Iterator[Finding]:
    if isinstance(obj, Unstructured):
        integration = state.catalog.frameworks.by_model[type(obj)]
        verdict = integration.review(None, obj, state.catalog)
        yield from map(document.error, verdict.faults)
        if not verdict.faults:
            yield from map(document.warning, verdict.warnings + advice_for(verdict.waiting, known, state))
        return
    if isinstance(obj, Job) and not state.catalog.frameworks.queues_jobs:
        yield from _unqueued_kind_findings(document, state.catalog.frameworks)
        return
    yield from map(document.error, faults(obj))
    if isinstance(obj, Job) and obj.metadata.labels.get(names.QUEUE_LABEL):
        refusals = creation_faults(obj)
        yield from map(document.error, refusals)
        if not refusals:
            yield from map(document.warning, start_warnings(BatchJob(obj), state))
    yield from map(document.warning, warnings(obj, known))


def _group_findings(loaded: Sequence[tuple[Document, Object]], state: ClusterState) -> Iterator[Finding]:
    """What keeps each pod group from starting, at its first pod."""
    pods = [(document, gated(obj)) for document, obj in loaded if isinstance(obj, QUEUED_POD.model)]
    documents = {id(pod): document for document, pod in pods}
    frameworks = state.catalog.frameworks
    for members in frameworks.grouped(pod for _, pod in pods):
        job = frameworks.read(members)
        if job.is_group:
            found = [job.lacking] if job.lacking else size_warnings(job, state)
            yield from map(documents[id(members[0])].warning, found)


def _job_of_cron_job(document: Document) -> Document:
    """The Job that a CronJob makes. Any other document is returned as it is."""
    template = document.get("spec", "jobTemplate")
    if (document.api_version, document.kind) != ("batch/v1", "CronJob") or not isinstance(template, dict):
        return document
    own = template.get("metadata", {})
    amended = _as_reviewed(document.data)["spec"]["jobTemplate"].get("metadata", {})
    identity = {"generateName": f"{document.name}-", "namespace": document.get("metadata", "namespace") or ""}
    metadata = amended | identity if isinstance(own, dict) else own
    data = template | {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata}
    lines = document.lines | {id(data): document.lines[id(template)], id(metadata): document.lines.get(id(own), {})}
    return Document(document.file, document.line_of("spec.jobTemplate"), data, lines)


def _as_reviewed(cron_job: Json) -> Json:
    """The CronJob as the webhook leaves it: if it names a queue, its Job template gets our labels and annotations."""
    job = cron_job["spec"]["jobTemplate"]
    maps = [value_at(job, ("metadata", "labels")), value_at(job, ("metadata", "annotations"))]
    maps.append(value_at(job, ("spec", "template", "metadata", "labels")))
    is_well_formed = all(isinstance(each, dict | None) for each in maps)  # if not, that is reported of the Job
    if is_well_formed and value_at(cron_job, ("metadata", "labels", names.QUEUE_LABEL)):
        for path, value in passed_on(None, cron_job).items():
            if value is not None:
                cron_job = with_value(cron_job, path, value)
    return cron_job


def _cron_job_findings(cron_job: Document, job: Object) -> Iterator[Finding]:
    """Warn of our labels and annotations that are on a CronJob, and not on the Job that it makes."""
    for key, place in JOB_KEYS.items():
        for given in ("labels", "annotations"):
            if cron_job.get("metadata", given, key) and key not in getattr(job.metadata, place):
                cure = f"it belongs in spec.jobTemplate.metadata.{place}"
                yield cron_job.warning(f"metadata.{given}[{key}]: {consequence(key)}; {cure}")


def _configuration_findings(document: Document, configuration: Configuration) -> Iterator[Finding]:
    """The warnings that the controller would log at its start."""
    system = " and ".join(configuration.selected_system_namespaces)
    if system:
        yield document.warning(f"managedJobsNamespaceSelector: it matches {system}, where Jobs are left alone anyway")
    lacking = ", ".join(Frameworks(configuration.integrations).lacking)
    if lacking:
        yield document.warning(f"integrations: Tidegate does not know these, so they will not be queued: {lacking}")


def _unqueued_kind_findings(document: Document, frameworks: Frameworks) -> Iterator[Finding]:
    cause = frameworks.why_not_queued(document.api_version, document.kind)
    if not cause:
        return
    warning = unqueued_kind_warning(document.data, cause)
    if warning:
        yield document.warning(warning)


class Collection:
    """The objects of all the files. As with kubectl apply, the last one of a name counts."""

    def __init__(self, loaded: list[tuple[Document, Object]], documents: list[Document]) -> None:
        self._loaded = loaded
        self._documents = documents
        self._latest = {(type(obj), obj.metadata.key): document for document, obj in loaded}

    def of(self, model: type[T]) -> dict[str, T]:
        return {obj.metadata.key: obj for _, obj in self._loaded if isinstance(obj, model)}

    def names(self, model: type[Object]) -> set[str]:
        """The names of a kind's objects, including unreadable ones, so that one fault is not reported twice."""
        return {document.name for document in self._documents if document.kind == model.__name__}

    def document(self, obj: Object) -> Document:
        return self._latest[type(obj), obj.metadata.key]

    def repeats(self) -> Iterator[Finding]:
        for document, obj in self._loaded:
            last = self.document(obj)
            if obj.metadata.name and last.data != document.data:
                yield document.warning(f"metadata.name: is defined again at {last.file}:{last.line}, which wins")

    def empty_cluster(self, configuration: Configuration | None) -> ClusterState:
        """The controller's model of these queues, with nothing in them."""
        state = ClusterState(configuration or Configuration())
        for _, obj in self._loaded:
            if not isinstance(obj, Job | Workload | Unstructured):
                state.store.put(obj)
        state.catch_up(0)
        return state

    def known(self, namespace: str) -> Known:
        """The names that exist. In files with no ClusterQueue, a kind that is absent may be in the cluster."""

        def listed(model: type[Object]) -> set[str] | None:
            return self.names(model) if self.names(model) or self.names(ClusterQueue) else None

        local_queues = {
            f"{document.get('metadata', 'namespace') or namespace}/{document.name}"
            for document in self._documents
            if document.kind == LocalQueue.__name__
        }
        return Known(
            local_queues=None if listed(LocalQueue) is None else local_queues,
            cluster_queues=listed(ClusterQueue),
            admission_checks=listed(AdmissionCheck),
            workload_priority_classes=listed(WorkloadPriorityClass),
            priority_classes=listed(PriorityClass),
            topologies=listed(Topology),
            cohorts=self.names(Cohort),
            cohort_of_queue={name: queue.spec.cohort_name for name, queue in self.of(ClusterQueue).items()},
        )


def cross_findings(objects: Collection) -> Iterator[Finding]:
    yield from objects.repeats()
    yield from _flavor_findings(objects)
    parents = {name: cohort.spec.parent_name for name, cohort in objects.of(Cohort).items()}
    yield from _cycle_findings(objects, parents)
    yield from _starvation_findings(objects, parents)


def _flavor_findings(objects: Collection) -> Iterator[Finding]:
    flavors = objects.names(ResourceFlavor)
    holders: list[ClusterQueue | Cohort] = [*objects.of(ClusterQueue).values(), *objects.of(Cohort).values()]
    for holder in holders:
        document = objects.document(holder)
        for fault in missing_flavors(holder.spec.resource_groups, flavors):
            if flavors:
                yield document.error(fault)
            else:  # they may all be in the cluster
                yield document.warning(f"{fault} in these files")


def _capacity_findings(objects: Collection, configuration: Configuration) -> Iterator[Finding]:
    nodes = list(objects.of(Node).values())
    if not nodes:
        return
    holders: list[ClusterQueue | Cohort] = [*objects.of(ClusterQueue).values(), *objects.of(Cohort).values()]
    valid = [holder for holder in holders if not faults(holder)]
    flavors = list(objects.of(ResourceFlavor).values())
    made_up = {output for rule in configuration.resources.transformations for output in rule.outputs}
    for flavor, warning in quotas_above_capacity(flavors, valid, nodes, exempt=made_up):
        yield objects.document(flavor).warning(warning)


def _ancestry(cohort: str, parents: dict[str, str]) -> list[str]:
    """The cohort and those above it, up to the root or until the next would repeat."""
    chain: dict[str, None] = {}
    while cohort and cohort not in chain:
        chain[cohort] = None
        cohort = parents.get(cohort, "")
    return list(chain)


def _cycle_findings(objects: Collection, parents: dict[str, str]) -> Iterator[Finding]:
    for name, cohort in objects.of(Cohort).items():
        chain = _ancestry(name, parents)
        is_in_cycle = bool(chain) and parents.get(chain[-1]) == name
        if is_in_cycle and name == min(chain):  # one finding for each cycle
            cycle = " -> ".join([*chain, name])
            yield objects.document(cohort).error(f"spec.parentName: the cycle {cycle} stops every queue under it")


def _starvation_findings(objects: Collection, parents: dict[str, str]) -> Iterator[Finding]:
    """Warn of each queue that must borrow all of a resource, while another always borrows first."""
    classes: list[PriorityClass | WorkloadPriorityClass] = [*objects.of(PriorityClass).values()]
    classes += objects.of(WorkloadPriorityClass).values()
    priorities = {priority.metadata.name: priority.value for priority in classes}
    trees: dict[str, list[_Borrower]] = {}
    for queue in objects.of(ClusterQueue).values():
        if queue.spec.cohort_name and not faults(queue):
            borrower = _Borrower(queue, priorities.get(queue.spec.priority_class_name, 0))
            trees.setdefault(_ancestry(queue.spec.cohort_name, parents)[-1], []).append(borrower)
    for members in trees.values():
        for member in members:
            if member.queue.spec.max_wait_seconds is not None:
                continue
            cause = member.starved_by(members)
            if cause:
                cure = "give it a nominalQuota or maxWaitSeconds"
                yield objects.document(member.queue).warning(f"spec: the queue can starve: {cause}; {cure}")


class _Borrower:
    def __init__(self, queue: ClusterQueue, priority: int) -> None:
        self.queue = queue
        self.priority = priority
        self.weightless = queue.spec.fair_sharing is not None and exact_quantity(queue.spec.fair_sharing.weight) == 0
        flavors = [flavor for group in queue.spec.resource_groups for flavor in group.flavors]
        quotas = {(flavor.name, quota.name): quota for flavor in flavors for quota in flavor.resources}
        self.borrows = {key for key, quota in quotas.items() if _may_borrow(quota)}
        self.owns = {quota.name for quota in quotas.values() if parse_quantity(quota.nominal_quota) > 0}

    def starved_by(self, rivals: list["_Borrower"]) -> str | None:
        needs = {(flavor, resource) for flavor, resource in self.borrows if resource not in self.owns}
        if not needs:
            return None
        for rival in rivals:
            why = rival._precedence_over(self)
            contested = needs & rival.borrows
            if why and contested:
                resources = ", ".join(sorted({resource for _, resource in contested}))
                return f"it must borrow all its {resources}, and {rival.queue.metadata.name!r} borrows first {why}"
        return None

    def _precedence_over(self, other: "_Borrower") -> str | None:
        if self.priority > other.priority:
            return f"with a queue priority of {self.priority} against {other.priority}"
        if self.priority == other.priority and other.weightless and not self.weightless:
            return "under fair sharing, against a weight of 0"
        return None


def _may_borrow(quota: ResourceQuota) -> bool:
    if quota.capability is not None:
        return parse_quantity(quota.capability) > parse_quantity(quota.nominal_quota)
    return quota.borrowing_limit is None or parse_quantity(quota.borrowing_limit) > 0
