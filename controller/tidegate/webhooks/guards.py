"""Reviews the writes that would get round a queue by way of another object: a job's pod, its child, or a CronJob.

They refuse only what they can see. What gets past them is found by comparing the pods with the grant.
"""

from collections import Counter

from tidegate.api import names
from tidegate.api.codec import parse
from tidegate.api.cron_job import passed_on
from tidegate.api.fields import Json
from tidegate.api.job import Job
from tidegate.api.kinds import JOB
from tidegate.api.meta import ObjectMeta
from tidegate.api.pod import PodSpec
from tidegate.api.quantity import format_quantity
from tidegate.api.workload import Workload
from tidegate.integrations.batch_job import BatchJob
from tidegate.integrations.generic import GenericJob
from tidegate.integrations.integration import Verdict
from tidegate.lifecycle.charge import unit_of
from tidegate.scheduling import pods_text
from tidegate.state.cluster import ClusterState
from tidegate.state.pod_requests import charged, effective_requests
from tidegate.state.pods import counted_under


def review(request: Json, state: ClusterState) -> Verdict | None:
    """The verdict on the write, or None if it is for the review of the object's own kind."""
    kind = request["kind"].get("group"), request["kind"]["kind"]
    old = request.get("oldObject")
    new = request["object"]
    if kind == ("batch", "CronJob"):
        return Verdict(changes={**passed_on(old, new)})
    if old and request.get("subResource") == "resize":
        is_queued_itself = names.MANAGED_LABEL in new["metadata"].get("labels", {})
        if is_queued_itself:
            return None
        return Verdict(faults=_resize_faults(old, new, state))
    if old and kind == ("batch", "Job") and new["metadata"].get("ownerReferences"):
        faults = _child_faults(BatchJob(parse(Job, old)), BatchJob(parse(Job, new)), state)
        return Verdict(faults=faults) if faults else None
    return None


def _resize_faults(old: Json, new: Json, state: ClusterState) -> list[str]:
    """A pod of a queued job may be resized in place, but not to more than it had or was granted."""
    allowed = Counter(_charge(old, state))
    asked = _charge(new, state)
    pod = parse(ObjectMeta, old["metadata"])
    workload = _workload_of(pod, state)
    if workload:
        allowed |= Counter(_granted_to(pod, workload))
        asked = {name: amount for name, amount in asked.items() if state.catalog.flavors_with(workload, name)}
    faults = []
    for resource, amount in asked.items():
        if amount > allowed[resource]:
            most = format_quantity(allowed[resource], resource)
            cure = "submit the job again with larger requests"
            faults.append(f"spec.containers: the pod has quota for {most} {resource}, and cannot ask for more; {cure}")
    return faults


def _workload_of(pod: ObjectMeta, state: ClusterState) -> Workload | None:
    """The Workload whose quota the pod runs on."""
    for workload in state.store.workloads_charged_for(counted_under(pod)):
        if workload.status.admission and workload.metadata.namespace == pod.namespace:
            return workload
    return None


def _granted_to(pod: ObjectMeta, workload: Workload) -> dict[str, int]:
    """What one pod of this pod's pod set was granted."""
    assert workload.status.admission
    for assignment in workload.status.admission.pod_set_assignments:
        if assignment.name == pod.labels.get(names.POD_SET_LABEL) and assignment.count:
            return {resource: amount for (_, resource), amount in unit_of(assignment, assignment.count).items()}
    return {}


def _charge(pod: Json, state: ClusterState) -> dict[str, int]:
    requests = effective_requests(parse(PodSpec, pod["spec"]), (), {})
    return charged(requests, state.configuration.resources)


def _child_faults(old: BatchJob, new: BatchJob, state: ClusterState) -> list[str]:
    """A parent's Jobs together may not be raised to more pods than it has in their pod set."""
    owner = old.metadata.controller
    parent = state.store.jobs.by_uid.get(owner.uid) if owner else None
    if parent is None or new.size <= old.size or not state.catalog.is_child(JOB, old.metadata):
        return []
    name = _pod_set_of(old)
    siblings = [child for child in state.store.children.of(parent.metadata) if child.key != new.key]
    asked = new.size + sum(child.total for child in siblings if _pod_set_of(child) == name)
    counts = {pods.name: pods.current for pods in parent.pod_sets}
    allowed = counts.get(name, sum(counts.values()))
    if asked <= allowed:
        return []
    whose = f"{parent.kind.kind} {parent.metadata.name}"
    return [
        f"spec.parallelism: {whose} is queued for {pods_text(allowed)} here, not {asked}; change the {whose} itself"
    ]


def _pod_set_of(child: GenericJob) -> str:
    """The parent's pod set that the child's pods count for, once the parent has started."""
    return child.pod_sets[0].template.metadata.labels.get(names.POD_SET_LABEL, "")
