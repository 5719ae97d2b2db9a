"""Creates a job's Workload or adopts a prebuilt one, and keeps its spec true to the job."""

import hashlib
from dataclasses import replace
from functools import partial
from operator import attrgetter

from pydantic import ValidationError

from tidegate.api import names
from tidegate.api.codec import dump
from tidegate.api.fields import Json
from tidegate.api.kinds import WORKLOAD
from tidegate.api.meta import ObjectMeta
from tidegate.api.pod import PodSpec
from tidegate.api.topology import requested_by
from tidegate.api.workload import PodSet, Workload, WorkloadSpec
from tidegate.api.writes import Write, patch, set_status
from tidegate.integrations.generic import GenericJob, JobPodSet, SizeChange, owner_references
from tidegate.integrations.pod_templates import has_pod_set_info, requesting_parts, same_metadata
from tidegate.lifecycle.context import ClusterView, ReconcileContext

_LONGEST_STEM = 253 - len("-12345")
_PLACEMENT = ("nodeSelector", "tolerations")
_exclusions = attrgetter("host_ports", "anti_affinity_terms", "node_name")


def name_for(job: GenericJob) -> str:
    """The name that Kueue gives the job's Workload. It is stable, so a create whose answer was lost makes no second.

    A Workload that exists is found by its owner's uid, whatever its name.
    """
    metadata = job.metadata
    kind = job.kind
    if job.is_group:
        return metadata.name
    stem = f"{kind.kind.lower()}-{metadata.name}"[:_LONGEST_STEM].rstrip(".")
    identity = "\n".join((kind.kind, kind.group, metadata.name, metadata.uid))
    digest = hashlib.sha1(identity.encode(), usedforsecurity=False).hexdigest()
    return f"{stem}-{digest[:5]}"


def create(job: GenericJob, cluster: ClusterView) -> Write:
    target = ObjectMeta(name=name_for(job), namespace=job.metadata.namespace)
    spec, annotations = _priority(job, cluster, WorkloadSpec(), {})
    spec |= {"queueName": job.queue_name, "maximumExecutionTimeSeconds": job.time_limit}
    spec["podSets"] = _pod_sets(job, job.size, ())
    metadata = {"name": target.name, "annotations": annotations | _annotations(job)} | _ownership(job, target)
    body = {"apiVersion": WORKLOAD.api_version, "kind": WORKLOAD.kind, "metadata": metadata}
    body["spec"] = {key: value for key, value in spec.items() if value not in (None, "")}
    return Write("create", WORKLOAD, target, body)


def adopt(job: GenericJob, prebuilt: Workload, cluster: ClusterView) -> Write:
    spec: Json = {}
    if job.queue_name and not prebuilt.spec.queue_name:
        spec["queueName"] = job.queue_name
    if not job.is_group and _same_pods(job, prebuilt, cluster):  # a group takes its roles from its Workload
        # The job's templates are restored from these copies, so they must hold the job's labels too.
        pairs = zip(job.pod_sets, prebuilt.spec.pod_sets, strict=True)
        spec["podSets"] = [dump(copy) | {"template": job.whole_template(pods)} for pods, copy in pairs]
    metadata = _ownership(job, prebuilt.metadata) | {"annotations": _annotations(job)}
    return patch(WORKLOAD, prebuilt.metadata, {"metadata": metadata, "spec": spec})


def _annotations(job: GenericJob) -> Json:
    """What its Workload notes of it. Other admission checks' controllers read the provisioning parameters there."""
    given = job.metadata.annotations
    annotations = {key: value for key, value in given.items() if key.startswith(names.PROVISIONING_PARAMETER_PREFIX)}
    user = given.get(names.SUBMITTER_ANNOTATION)
    if user:
        annotations[names.SUBMITTER_ANNOTATION] = user
    if job.is_group:
        annotations[names.GROUP_WORKLOAD_ANNOTATION] = "true"
    return annotations


def _ownership(job: GenericJob, workload: ObjectMeta) -> Json:
    owners = [*map(dump, workload.owner_references), *owner_references(job, job.members)]
    finalizers = list(dict.fromkeys((*workload.finalizers, names.FINALIZER)))
    return {"ownerReferences": owners, "labels": {names.JOB_UID_LABEL: job.metadata.uid}, "finalizers": finalizers}


def restore(context: ReconcileContext, job: GenericJob) -> list[Write]:
    """Give a stopped job the templates of which its Workload has copies, and its wanted size."""
    copies = {pods.name: pods.template for pods in context.workload.spec.pod_sets}
    if len(copies) == len(job.pod_sets) == 1:  # a lone one may have any name
        return job.restore([*copies.values()])
    return job.restore([copies.get(pods.name, pods.template) for pods in job.pod_sets])


def difference(context: ReconcileContext, job: GenericJob) -> str:
    """Name what has changed on the job that calls for a new admission, or return ""."""
    spec = context.workload.spec
    if job.queue_name != spec.queue_name:
        return "queue"
    if not _same_pods(job, context.workload, context.cluster):
        return "pod template"
    is_resized_live = job.size_change is not SizeChange.REQUEUES or (context.resizable and not job.prebuilt_name)
    follows_size = context.has_quota and is_resized_live
    for index, (pods, copy) in enumerate(zip(job.pod_sets, spec.pod_sets, strict=True)):
        if not has_pod_set_info(pods.template) and not same_metadata(pods.template, copy.template):
            return "pod template"
        if pods.wanted != copy.count and not (follows_size and index == job.elastic):
            return "size"
    return ""


def _same_pods(job: GenericJob, workload: Workload, cluster: ClusterView) -> bool:
    """Whether the Workload's pod sets have the job's requests and placement. A lone one may have any name."""
    copies = workload.spec.pod_sets
    requests = partial(cluster.pod_requests, job.metadata.namespace)
    for pods, copy in zip(job.pod_sets, copies, strict=False):
        ours = pods.template.spec
        theirs = copy.template.spec
        if requesting_parts(ours) != requesting_parts(theirs) and requests(pods.template) != requests(copy.template):
            return False
        if ours.required_node_terms != theirs.required_node_terms or (len(copies) > 1 and pods.name != copy.name):
            return False
        if not (workload.status.admission or job.prebuilt_name) and _exclusions(ours) != _exclusions(theirs):
            return False
        if not has_pod_set_info(pods.template) and not _same_placement(job, pods, theirs):
            return False
    return len(job.pod_sets) == len(copies)


def _same_placement(job: GenericJob, pods: JobPodSet, theirs: PodSpec) -> bool:
    ours = pods.template.spec
    if ours.node_selector != theirs.node_selector:
        return False
    if job.prebuilt_name and pods.is_from_pod:  # whoever built the Workload could not know what the API server adds
        return all(toleration in ours.tolerations for toleration in theirs.tolerations)
    return ours.tolerations == theirs.tolerations


def count_in_spec(context: ReconcileContext, job: GenericJob) -> int:
    """The elastic pod set's count: the wanted size, but unchanged during a shrink and once the work runs out."""
    still_needed = min(job.size, context.unreclaimed(context.elastic))
    if still_needed < context.granted:
        return context.elastic.count
    return job.size


def update(context: ReconcileContext, job: GenericJob) -> Write | None:
    """Bring the Workload's spec up to date. While it has quota, call this only if there is no `difference`."""
    metadata = context.workload.metadata
    old = context.workload.spec
    spec: Json = {}
    annotations: Json = {}
    if not job.prebuilt_name:
        spec, annotations = _priority(job, context.cluster, old, metadata.annotations)
    if job.queue_name != old.queue_name:
        spec["queueName"] = job.queue_name
    if job.time_limit != old.maximum_execution_time_seconds and (job.time_limit or not job.prebuilt_name):
        spec["maximumExecutionTimeSeconds"] = job.time_limit
    pods = context.elastic
    count = count_in_spec(context, job)
    if count < pods.count and context.status.reclaimable_pods and not context.has_quota:
        # They were counted from the higher count, so it would ask for too few pods until they are counted anew.
        return set_status(context.workload, replace(context.status, reclaimable_pods=()))
    resized = (pods.count, pods.min_count) != (count, _minimum(job, count))
    if resized or (not context.has_quota and difference(context, job)):
        spec["podSets"] = _pod_sets(job, count, old.pod_sets)
    if not spec:
        return None
    return patch(WORKLOAD, metadata, {"metadata": {"annotations": annotations}, "spec": spec})


def _pod_sets(job: GenericJob, elastic_count: int, old: tuple[PodSet, ...]) -> list[Json]:
    """The Workload's `podSets` for the job. `old` are those that it has now."""
    pod_sets: list[Json] = []
    for index, pods in enumerate(job.pod_sets):
        new: Json = {"name": pods.name, "count": pods.wanted, "template": job.whole_template(pods)}
        if index < len(old) and has_pod_set_info(pods.template):
            new["template"] = _before_start(new["template"], old[index])
        # Kueue needs the rank labels, should it take the Workload over.
        request = _topology_request(pods) | job.rank_labels(index)
        if request:
            new["topologyRequest"] = request
        pod_sets.append(new)
    elastic = pod_sets[job.elastic]
    elastic["count"] = elastic_count
    minimum = _minimum(job, elastic_count)
    if minimum:
        elastic["minCount"] = minimum
    if len(old) == len(pod_sets) == 1:
        pod_sets[0]["name"] = old[0].name
    return pod_sets


def _topology_request(pods: JobPodSet) -> Json:
    annotations = pods.template.metadata.annotations
    if not annotations:
        return {}
    try:
        request = requested_by(annotations)
    except ValidationError:
        return {}  # the Workload is then invalid by its template, and says why
    return dump(request) if request else {}


def _before_start(started: Json, copy: PodSet) -> Json:
    """A whole template without what the admission added. Only the job has all of it, and only the copy lacks that."""
    plain = dump(copy.template)
    spec = {key: value for key, value in started["spec"].items() if key not in _PLACEMENT}
    spec |= {key: value for key, value in plain.get("spec", {}).items() if key in _PLACEMENT}
    return {"metadata": plain.get("metadata", {}), "spec": spec}


def _minimum(job: GenericJob, count: int) -> int | None:
    return min(job.minimum or 0, count) or None


def _priority(job: GenericJob, cluster: ClusterView, spec: WorkloadSpec, annotations: Json) -> tuple[Json, Json]:
    """The changes to the Workload's spec, and to its annotations, that give it the priority of its job's class.

    A priority set by hand stays until the class, or its value, changes.
    """
    named = names.PRIORITY_CLASS_LABEL in job.metadata.labels or job.pod_priority_class
    was_labelled = spec.priority_class_ref and spec.priority_class_ref.kind == "WorkloadPriorityClass"
    if spec.priority is not None and not named and not was_labelled:
        return {}, {}
    ref = cluster.priority_class_for(job)
    value = cluster.priority_value(ref) if ref else 0
    if ref == spec.priority_class_ref:
        copied = annotations.get(names.CLASS_PRIORITY_ANNOTATION, str(spec.priority))
        if value is None or (spec.priority is not None and copied == str(value)):
            return {}, {}
    if value is None:
        value = spec.priority  # until the class that it now names exists
    changes = {"priorityClassRef": dump(ref) if ref else None, "priority": value}
    if ref is None or value is None:
        return changes, {}
    return changes, {names.CLASS_PRIORITY_ANNOTATION: str(value)}


def follow_priority_class(context: ReconcileContext) -> Write | None:
    """Copy the value of its WorkloadPriorityClass to a Workload without a job, whenever that value changes."""
    metadata = context.workload.metadata
    spec = context.workload.spec
    ref = spec.priority_class_ref
    if ref is None or ref.kind != "WorkloadPriorityClass" or spec.priority is None:
        return None
    value = context.cluster.priority_value(ref)
    copied = metadata.annotations.get(names.CLASS_PRIORITY_ANNOTATION)
    if value is None or copied == str(value):
        return None
    body: Json = {"metadata": {"annotations": {names.CLASS_PRIORITY_ANNOTATION: str(value)}}}
    if copied is not None:  # the first time, its priority stays as its maker set it
        body["spec"] = {"priority": value}
    return patch(WORKLOAD, metadata, body)
