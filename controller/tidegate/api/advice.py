"""Warnings about objects that are valid, but unlikely to do what their author meant.

The webhooks and `tidegate check` say the same. Each warning is a line "field.path: cause".
"""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache

from pydantic import ValidationError

from tidegate.api import names
from tidegate.api.cluster_queue import ClusterQueue
from tidegate.api.codec import parse
from tidegate.api.cohort import Cohort
from tidegate.api.job import Job
from tidegate.api.local_queue import LocalQueue
from tidegate.api.meta import Object
from tidegate.api.pod import PodTemplate
from tidegate.api.quantity import is_bytes
from tidegate.api.quota import ResourceGroup
from tidegate.api.resource_flavor import ResourceFlavor
from tidegate.api.spelling import nearest, suggestion
from tidegate.api.topology import REQUEST_ANNOTATIONS
from tidegate.api.validation import quotas
from tidegate.api.validation.templates import UNSUPPORTED_KEYS, resource_lists
from tidegate.api.workload import Workload

Warnings = Iterator[str]

# Where on a Job each of the keys that users write belongs.
JOB_KEYS = {
    names.QUEUE_LABEL: "labels",
    names.PRIORITY_CLASS_LABEL: "labels",
    names.MAX_EXEC_TIME_LABEL: "labels",
    names.PREBUILT_WORKLOAD_LABEL: "labels",
    names.MIN_PARALLELISM_ANNOTATION: "annotations",
    names.COMPLETIONS_EQUAL_PARALLELISM_ANNOTATION: "annotations",
    names.RESIZE_ANNOTATION: "annotations",
    names.SIZES_ANNOTATION: "annotations",
    names.GROW_AFTER_ANNOTATION: "annotations",
    names.HOLD_ANNOTATION: "annotations",
    names.ELASTIC_POD_SET_ANNOTATION: "annotations",
    names.BACKFILL_ANNOTATION: "annotations",
}
_OTHER_KEYS = {
    names.WANTED_PARALLELISM_ANNOTATION,
    names.ARRIVAL_SECONDS_ANNOTATION,
    names.RUN_SECONDS_ANNOTATION,
    names.RESIZE_SECONDS_ANNOTATION,
    names.STOP_SECONDS_ANNOTATION,
    names.SHRINKING_ANNOTATION,
    names.LOCAL_QUEUE_LABEL,
    names.CLUSTER_QUEUE_LABEL,
    *UNSUPPORTED_KEYS,
    *REQUEST_ANNOTATIONS,
}
_JOB_KEYS_BY_NAME = {key.rpartition("/")[2]: key for key in JOB_KEYS}
USAGE_NOT_COUNTED = "past usage is not counted, because the Configuration has no admissionFairSharing"
_SYSTEM_PRIORITY_CLASSES = ("system-cluster-critical", "system-node-critical")


@dataclass(frozen=True, kw_only=True)
class Known:
    """The names of what exists. None stands for "not known", and then nothing is said to be missing."""

    local_queues: Collection[str] | None = None  # as namespace/name
    cluster_queues: Collection[str] | None = None
    flavors: Collection[str] | None = None
    admission_checks: Collection[str] | None = None
    workload_priority_classes: Collection[str] | None = None
    priority_classes: Collection[str] | None = None
    topologies: Collection[str] | None = None
    cohorts: Collection[str] = ()  # only those that have a Cohort object
    cohort_of_queue: Mapping[str, str] = field(default_factory=dict)  # by ClusterQueue
    counts_usage: bool | None = None  # whether the Configuration has admissionFairSharing


def warnings(obj: Object, known: Known) -> list[str]:
    match obj:
        case Job():
            templates = {}
            with suppress(ValidationError):  # a template that cannot be read is refused elsewhere
                templates["spec.template"] = parse(PodTemplate, obj.spec.template)
            return list(job_warnings(obj, templates, known))
        case Workload():
            return list(_workload_warnings(obj, known))
        case ClusterQueue():
            return list(_cluster_queue_warnings(obj, known))
        case Cohort():
            return list(_cohort_warnings(obj, known))
        case ResourceFlavor():
            return list(_missing("spec.topologyName", "Topology", obj.spec.topology_name, known.topologies))
        case LocalQueue() if not obj.spec.cluster_queue:
            return ["spec.clusterQueue: is not set, so the queue admits nobody"]
        case LocalQueue():
            return list(_missing("spec.clusterQueue", "ClusterQueue", obj.spec.cluster_queue, known.cluster_queues))
    return []


def _missing(path: str, kind: str, name: str, existing: Collection[str] | None) -> Warnings:
    if name and existing is not None and name not in existing:
        yield f"{path}: there is no {kind} {name!r}{suggestion(name, existing)}"


def _missing_queue(path: str, namespace: str, name: str, known: Known) -> Warnings:
    if not name or known.local_queues is None or f"{namespace}/{name}" in known.local_queues:
        return
    nearby = [key.partition("/")[2] for key in known.local_queues if key.startswith(f"{namespace}/")]
    hint = suggestion(name, nearby)
    if name in (known.cluster_queues or ()):
        hint = f", only a ClusterQueue of that name{hint}"
    yield f"{path}: there is no LocalQueue {name!r} in the namespace {namespace!r}{hint}"


def job_warnings(job: Object, templates: Mapping[str, PodTemplate], known: Known) -> Warnings:
    """The warnings about a job of any kind. Its templates are given by their paths."""
    labels = job.metadata.labels
    yield from _key_warnings(job)
    queue = labels.get(names.QUEUE_LABEL, "")
    priority = labels.get(names.PRIORITY_CLASS_LABEL, "")
    yield from _missing_queue(f"metadata.labels[{names.QUEUE_LABEL}]", job.metadata.namespace, queue, known)
    path = f"metadata.labels[{names.PRIORITY_CLASS_LABEL}]"
    yield from _missing(path, "WorkloadPriorityClass", priority, known.workload_priority_classes)
    for path, template in templates.items():
        yield from _template_key_warnings(job, path, template)
        if queue:
            yield from (warning.removeprefix(".") for warning in _template_warnings(path, template, known))


def _key_warnings(job: Object) -> Warnings:
    for place, keys in (("labels", job.metadata.labels), ("annotations", job.metadata.annotations)):
        for key in keys:
            meant = _meant_key(key)
            if meant and not _has_key(job, meant):
                right = "a label" if JOB_KEYS[meant] == "labels" else "an annotation"
                cure = f"it must be {right}" if key == meant else f"did you mean {right} {meant}?"
                yield f"metadata.{place}[{key}]: {consequence(meant)}; {cure}"


def _template_key_warnings(job: Object, path: str, template: PodTemplate) -> Warnings:
    for place, keys in (("labels", template.metadata.labels), ("annotations", template.metadata.annotations)):
        for key in keys:
            # A Job that has no labels of its own is given its template's.
            inherited = place == JOB_KEYS.get(key) == "labels" and not job.metadata.labels and isinstance(job, Job)
            if key in JOB_KEYS and not inherited and not _has_key(job, key):
                cure = f"it belongs in the {type(job).__name__}'s own metadata.{JOB_KEYS[key]}"
                yield f"{path}.metadata.{place}[{key}]: {consequence(key)}; {cure}"
            elif "podset-" in key and key not in _OTHER_KEYS:
                hint = suggestion(key, REQUEST_ANNOTATIONS)
                if hint:
                    yield f"{path}.metadata.{place}[{key}]: is ignored{hint}"


def _has_key(job: Object, key: str) -> bool:
    return key in getattr(job.metadata, JOB_KEYS[key])


def consequence(key: str) -> str:
    """What follows from putting one of a Job's keys in the wrong place."""
    if key == names.QUEUE_LABEL:
        return "is ignored, so the Job can run outside every quota"
    return "is ignored"


@lru_cache(maxsize=1024)
def _meant_key(key: str) -> str | None:
    """Which of a Job's keys this is, or narrowly misses."""
    if key in _OTHER_KEYS:
        return None
    prefix, _, name = key.lower().rpartition("/")
    ours = "kueue" in prefix or "tidegate" in prefix or nearest(prefix, [names.GROUP, names.OWN_GROUP], likeness=0.85)
    if not ours:
        # Without a prefix, "queue-name" is surely ours, while a plain word such as "hold" is likely someone else's.
        return _JOB_KEYS_BY_NAME.get(name) if not prefix and "-" in name else None
    if name in _JOB_KEYS_BY_NAME:
        return _JOB_KEYS_BY_NAME[name]
    match = nearest(name, _JOB_KEYS_BY_NAME, likeness=0.65)
    return _JOB_KEYS_BY_NAME[match] if match else None


def _workload_warnings(workload: Workload, known: Known) -> Warnings:
    spec = workload.spec
    yield from _missing_queue("spec.queueName", workload.metadata.namespace, spec.queue_name, known)
    reference = spec.priority_class_ref
    if reference:
        existing = known.priority_classes if reference.kind == "PriorityClass" else known.workload_priority_classes
        yield from _missing("spec.priorityClassRef.name", reference.kind, reference.name, existing)
    for index, pod_set in enumerate(spec.pod_sets):
        yield from _template_warnings(f"spec.podSets[{index}].template", pod_set.template, known)


def _template_warnings(path: str, template: PodTemplate, known: Known) -> Warnings:
    priority = template.spec.priority_class_name
    if priority not in _SYSTEM_PRIORITY_CLASSES:
        yield from _missing(f"{path}.spec.priorityClassName", "PriorityClass", priority, known.priority_classes)
    for at, resources in resource_lists(f"{path}.spec", template.spec):
        for resource, amount in resources.items():
            yield from _millibyte_warnings(f"{at}[{resource}]", resource, amount)


def _millibyte_warnings(path: str, resource: str, amount: str) -> Warnings:
    number = amount.removesuffix("m")
    if is_bytes(resource) and number != amount:
        yield f"{path}: {amount} of {resource} is {number} thousandths of a byte; did you mean {number}Mi?"


def _cluster_queue_warnings(queue: ClusterQueue, known: Known) -> Warnings:
    spec = queue.spec
    if spec.namespace_selector is None:
        yield "spec.namespaceSelector: is not set, so the queue admits nobody; {} lets every namespace in"
    if spec.reserve_after_seconds is not None and spec.queueing_strategy == "StrictFIFO" and not spec.cohort_name:
        yield "spec.reserveAfterSeconds: nothing passes the head under StrictFIFO; backfill takes BestEffortFIFO"
    if spec.goes_by_usage and known.counts_usage is False:
        yield f"spec.admissionScope: {USAGE_NOT_COUNTED}"
    yield from _quota_warnings(spec.resource_groups, known)
    yield from _lone_cohort_warnings("spec.cohortName", spec.cohort_name, queue.metadata.name, known)
    if known.workload_priority_classes is not None or known.priority_classes is not None:
        classes = {*(known.workload_priority_classes or ()), *(known.priority_classes or ())}
        yield from _missing("spec.priorityClassName", "priority class", spec.priority_class_name, classes)
    if spec.admission_checks_strategy is None:
        return
    for index, rule in enumerate(spec.admission_checks_strategy.admission_checks):
        path = f"spec.admissionChecksStrategy.admissionChecks[{index}].name"
        yield from _missing(path, "AdmissionCheck", rule.name, known.admission_checks)


def _cohort_warnings(cohort: Cohort, known: Known) -> Warnings:
    yield from _quota_warnings(cohort.spec.resource_groups, known)
    if cohort.spec.parent_name != cohort.metadata.name:
        yield from _lone_cohort_warnings("spec.parentName", cohort.spec.parent_name, "", known)


def missing_flavors(groups: tuple[ResourceGroup, ...], existing: Collection[str] | None) -> Warnings:
    for path, flavor in quotas.flavors(groups):
        yield from _missing(path, "ResourceFlavor", flavor, existing)


def _quota_warnings(groups: tuple[ResourceGroup, ...], known: Known) -> Warnings:
    yield from missing_flavors(groups, known.flavors)
    for path, quota in quotas.quotas(groups):
        for name, amount in quotas.amounts(quota).items():
            yield from _millibyte_warnings(f"{path}.{name}", quota.name, amount)


def _lone_cohort_warnings(path: str, cohort: str, member: str, known: Known) -> Warnings:
    others = {*known.cohorts, *(name for queue, name in known.cohort_of_queue.items() if name and queue != member)}
    if not cohort or cohort in others:
        return
    match = nearest(cohort, others, likeness=0.8)
    if match:
        yield f"{path}: nobody else is in the cohort {cohort!r}, so nothing is shared; did you mean {match!r}?"
