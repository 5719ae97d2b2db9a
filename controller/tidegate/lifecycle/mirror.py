"""A Job's Workload: making it, adopting a prebuilt one, and keeping its spec true to the Job."""

import hashlib

from tidegate.api import names
from tidegate.api.codec import dump
from tidegate.api.kinds import JOB, WORKLOAD
from tidegate.api.meta import ObjectMeta
from tidegate.api.pod import PodTemplate
from tidegate.api.workload import Workload, WorkloadSpec
from tidegate.lifecycle.case import Case, Surroundings
from tidegate.lifecycle.managed_job import ManagedJob
from tidegate.lifecycle.placement import same_metadata
from tidegate.lifecycle.progress import count_in_spec
from tidegate.lifecycle.writes import Json, Write, patch

_LONGEST_STEM = 253 - len("-12345")


def workload_name(job: ObjectMeta) -> str:
    """The same for every attempt, so that a create whose answer was lost cannot make a second Workload."""
    stem = f"job-{job.name}"[:_LONGEST_STEM].rstrip(".-")
    return f"{stem}-{hashlib.sha256(job.uid.encode()).hexdigest()[:5]}"


def create(job: ManagedJob, world: Surroundings) -> Write:
    target = ObjectMeta(name=workload_name(job.metadata), namespace=job.metadata.namespace)
    spec, annotations = _priority(job, world, WorkloadSpec(), {})
    spec |= {"queueName": job.queue_name, "maximumExecutionTimeSeconds": job.time_limit}
    spec["podSets"] = [_pod_set(job, names.MAIN_POD_SET, job.size, job.spec.template)]
    metadata = {"name": target.name, "annotations": annotations} | _ownership(job, target)
    body = {"apiVersion": WORKLOAD.api_version, "kind": WORKLOAD.kind, "metadata": metadata}
    return Write("create", WORKLOAD, target, body | {"spec": {k: v for k, v in spec.items() if v not in (None, "")}})


def adopt(job: ManagedJob, prebuilt: Workload, world: Surroundings) -> Write:
    body: Json = {"metadata": _ownership(job, prebuilt.metadata)}
    pod_sets = prebuilt.spec.pod_sets
    if len(pod_sets) == 1 and _same_pods(job, pod_sets[0].template, world):
        # The Job's template is restored from this copy, so it must hold the Job's labels too.
        body["spec"] = {"podSets": [dump(pod_sets[0]) | {"template": job.spec.template}]}
    return patch(WORKLOAD, prebuilt.metadata, body)


def _ownership(job: ManagedJob, workload: ObjectMeta) -> Json:
    owner = {"apiVersion": JOB.api_version, "kind": JOB.kind, "name": job.metadata.name, "uid": job.metadata.uid}
    owners = [*map(dump, workload.owner_references), owner | {"controller": True, "blockOwnerDeletion": True}]
    finalizers = list(dict.fromkeys((*workload.finalizers, names.FINALIZER)))
    return {"ownerReferences": owners, "labels": {names.JOB_UID_LABEL: job.metadata.uid}, "finalizers": finalizers}


def _pod_set(job: ManagedJob, name: str, count: int, template: Json) -> Json:
    minimum = _minimum(job, count)
    return {"name": name, "count": count, "template": template} | ({"minCount": minimum} if minimum else {})


def _minimum(job: ManagedJob, count: int) -> int | None:
    return min(job.minimum or 0, count) or None


def difference(case: Case, job: ManagedJob) -> str:
    """What has changed on the Job that calls for a new admission."""
    spec = case.workload.spec
    if job.queue_name != spec.queue_name:
        return "queue"
    if len(spec.pod_sets) != 1 or not _same_pods(job, spec.pod_sets[0].template, case.world):
        return "pod template"
    if not job.dressed and not same_metadata(job.template, spec.pod_sets[0].template):
        return "pod template"
    started = job.noted_wish is not None and not job.spec.suspend
    follows_live = case.reserved and (started or (case.resizable and not job.prebuilt_name))
    return "size" if job.size != spec.pod_sets[0].count and not follows_live else ""


def _same_pods(job: ManagedJob, copy: PodTemplate, world: Surroundings) -> bool:
    ours, theirs, namespace = job.template.spec, copy.spec, job.metadata.namespace
    if (ours.containers, ours.init_containers, ours.resources, ours.overhead, ours.runtime_class_name) != (
        theirs.containers,
        theirs.init_containers,
        theirs.resources,
        theirs.overhead,
        theirs.runtime_class_name,
    ) and world.pod_requests(namespace, job.template) != world.pod_requests(namespace, copy):
        return False
    placed_alike = (ours.node_selector, ours.tolerations) == (theirs.node_selector, theirs.tolerations)
    return ours.required_node_terms == theirs.required_node_terms and (job.dressed or placed_alike)


def update(case: Case, job: ManagedJob) -> Write | None:
    """While it holds quota, this is called only if there is no `difference`."""
    workload = case.workload
    spec, annotations = (
        ({}, {}) if job.prebuilt_name else _priority(job, case.world, workload.spec, workload.metadata.annotations)
    )
    if job.queue_name != workload.spec.queue_name:
        spec["queueName"] = job.queue_name
    if job.time_limit != workload.spec.maximum_execution_time_seconds and (job.time_limit or not job.prebuilt_name):
        spec["maximumExecutionTimeSeconds"] = job.time_limit
    pods, count = workload.spec.pod_sets[0], count_in_spec(case, job)
    if (pods.count, pods.min_count) != (count, _minimum(job, count)) or (not case.reserved and difference(case, job)):
        spec["podSets"] = [_pod_set(job, pods.name, count, _original_template(job, pods.template))]
    return (
        patch(WORKLOAD, workload.metadata, {"metadata": {"annotations": annotations}, "spec": spec}) if spec else None
    )


def _original_template(job: ManagedJob, copy: PodTemplate) -> Json:
    """The whole template, which only the Job has at hand, without what the admission added."""
    if not job.dressed:
        return job.spec.template
    plain = dump(copy)
    placement = {key: plain["spec"][key] for key in ("nodeSelector", "tolerations") if key in plain.get("spec", {})}
    rest = {
        key: value for key, value in job.spec.template["spec"].items() if key not in ("nodeSelector", "tolerations")
    }
    return {"metadata": plain.get("metadata", {}), "spec": rest | placement}


def _priority(
    job: ManagedJob, world: Surroundings, spec: WorkloadSpec, annotations: dict[str, str]
) -> tuple[Json, Json]:
    """Changes to the spec and the annotations. A priority set by hand stays until the class, or its value, changes."""
    ref = world.priority_class_for(job)
    named = names.PRIORITY_CLASS_LABEL in job.metadata.labels or job.template.spec.priority_class_name
    was_labelled = spec.priority_class_ref and spec.priority_class_ref.kind == "WorkloadPriorityClass"
    if spec.priority is not None and not named and not was_labelled:
        return {}, {}
    value = world.priority_value(ref) if ref else 0
    if ref == spec.priority_class_ref:
        copied = annotations.get(names.CLASS_PRIORITY_ANNOTATION, str(spec.priority))
        if value is None or (spec.priority is not None and copied == str(value)):
            return {}, {}
    if value is None and spec.priority is not None:
        value = spec.priority  # until the class that it now names exists
    note = {names.CLASS_PRIORITY_ANNOTATION: str(value)} if ref and value is not None else {}
    return {"priorityClassRef": ref and dump(ref), "priority": value}, note
