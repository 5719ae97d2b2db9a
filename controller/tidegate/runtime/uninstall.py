"""What the controller leaves behind when it is removed, and the writes that undo it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from tidegate.api import names
from tidegate.api.codec import parse
from tidegate.api.fields import Json
from tidegate.api.kinds import JOB, KUEUE_KINDS, WORKLOAD, Kind
from tidegate.api.meta import ObjectMeta, Unstructured, is_true
from tidegate.api.paths import Path, pointer
from tidegate.api.workload import Workload
from tidegate.integrations.batch_job import BatchJob
from tidegate.integrations.batch_job_shrink import own_policy
from tidegate.integrations.described import DescribedJob
from tidegate.integrations.described_webhook import Described
from tidegate.integrations.frameworks import Frameworks
from tidegate.integrations.generic import GenericJob
from tidegate.integrations.pods.member import OUR_GATES, QUEUED_POD, Member
from tidegate.integrations.pods.webhook import Pods
from tidegate.kube.client import JSON_PATCH, Client
from tidegate.kube.errors import KubeError, NotFound
from tidegate.kube.watch import list_all
from tidegate.runtime import install
from tidegate.visibility.registration import API_SERVICES
from tidegate.webhooks.registration import COLLECTIONS

_ROLES = "/apis/rbac.authorization.k8s.io/v1/clusterroles"
_OURS = {"labelSelector": names.INSTALLED_SELECTOR}


class StillInstalled(KubeError):
    """A controller would undo the clean-up, and its webhooks would block it."""


@dataclass(frozen=True)
class Cleanup:
    """One write, with the words that describe it. Without a path it is a warning of what no write can undo."""

    subject: str
    change: str
    path: str
    patch: list[Json] | None = None  # without one, the object is deleted
    gating: GenericJob | None = None  # the job whose new pods are gated. Changing its template would restart it.

    async def carry_out(self, client: Client) -> None:
        try:
            if self.patch:
                await client.request("PATCH", self.path, self.patch, content_type=JSON_PATCH)
            elif self.path:
                await client.delete(self.path)
        except NotFound:
            return


async def plan(client: Client, *, start_waiting: bool, frameworks: Frameworks) -> list[Cleanup]:
    """What to undo, in order. Finalizers come last: a deleted Workload may be the only record of a Job's size."""
    cleanups = await _local_webhooks(client)
    for service in (await client.get(API_SERVICES, params=_OURS))["items"]:  # a killed local controller leaves them
        name = service["metadata"]["name"]
        cleanups.append(Cleanup(f"APIService {name}", "delete", f"{API_SERVICES}/{name}"))
    for role in (await client.get(_ROLES, params=_OURS))["items"]:
        if "aggregationRule" in role:  # Helm keeps these
            name = role["metadata"]["name"]
            cleanups.append(Cleanup(f"ClusterRole {name}", "delete", f"{_ROLES}/{name}"))
    workloads = await _list(client, WORKLOAD)
    by_owner: dict[str, Workload] = {}
    for workload in workloads:
        by_owner |= {owner.uid: workload for owner in workload.metadata.owner_references}
    for job in map(BatchJob, await list_all(client, JOB)):
        if not job.outcome:
            cleanups += _restore(job, by_owner.get(job.metadata.uid), start_waiting)
    cleanups += _unknown_kinds(workloads, frameworks)
    for integration in frameworks.enabled:
        if not isinstance(integration, Described):
            continue
        for other in map(integration.read, await _list(client, integration.kind)):
            if not other.outcome:
                cleanups += _restore_described(other, by_owner.get(other.metadata.uid), start_waiting)
    cleanups += map(free_pod, await list_all(client, QUEUED_POD, label_selector=Pods.label_selector))
    cleanups += await pods_without_place(client)
    for kind in KUEUE_KINDS:
        objects = workloads if kind is WORKLOAD else await _list(client, kind)
        cleanups += [
            release_finalizer(kind, each.metadata) for each in objects if names.FINALIZER in each.metadata.finalizers
        ]
    return cleanups


async def pods_without_place(client: Client) -> list[Cleanup]:
    """The writes that start the pods of jobs which wait for a place on a node."""
    pods = await list_all(client, QUEUED_POD, label_selector=f"{names.POD_SET_LABEL},!{names.MANAGED_LABEL}")
    return [free_pod(pod) for pod in pods if names.TOPOLOGY_GATE in Member(pod).gates]


async def makes_gated_pods(client: Client, job: GenericJob, frameworks: Frameworks) -> bool:
    """Whether the job still runs, with the topology gate in a template."""
    try:
        data = await client.get(job.kind.path(job.metadata.namespace, job.metadata.name))
    except NotFound:
        return False
    latest = frameworks.by_kind[job.kind].read(parse(job.kind.model, data))
    return _has_topology_gate(latest) and not (latest.suspended or latest.outcome or latest.is_gone)


def _has_topology_gate(job: GenericJob) -> bool:
    for pods in job.pod_sets:
        if any(gate.name == names.TOPOLOGY_GATE for gate in pods.template.spec.scheduling_gates):
            return True
    return False


async def _list(client: Client, kind: Kind[Any]) -> Sequence[Any]:
    try:
        return await list_all(client, kind)
    except NotFound:  # its CRD is gone already
        return ()


async def _local_webhooks(client: Client) -> list[Cleanup]:
    cleanups = []
    for collection in COLLECTIONS:
        for item in (await client.get(collection, params=_OURS))["items"]:
            name = item["metadata"]["name"]
            if name != install.NAME:
                raise StillInstalled(f"the webhooks {name} are still registered: run `helm uninstall` first")
            cleanups.append(Cleanup(f"{collection.rpartition('/')[2]} {name}", "delete", f"{collection}/{name}"))
    return cleanups


def _unknown_kinds(workloads: Sequence[Workload], frameworks: Frameworks) -> list[Cleanup]:
    """Warnings of the kinds whose descriptions may have gone with the chart's ConfigMap."""
    unknown = set()
    for workload in workloads:
        owner = workload.metadata.controller
        if owner and not frameworks.of_owner(owner) and not is_true(workload.status.conditions, "Finished"):
            unknown.add(f"{owner.kind}.{owner.group}")
    warning = "its objects are left as they are; if the Configuration described this kind, give that with --config"
    return [Cleanup(kind, warning, "") for kind in sorted(unknown)]


def _restore(job: BatchJob, workload: Workload | None, start_waiting: bool) -> Iterator[Cleanup]:
    spec = job.spec
    changes: dict[str, list[Json]] = {}
    wanted = _wanted(job, workload)
    if wanted != spec.parallelism:
        fields = ("parallelism", "completions") if job.completions_follow else ("parallelism",)
        changes[f"restore {' and '.join(fields)} from {spec.parallelism} to {wanted}"] = [
            {"op": "replace", "path": f"/spec/{field}", "value": wanted} for field in fields
        ]
    if own_policy(job.source) != spec.pod_replacement_policy:
        operation = {"op": "replace", "path": "/spec/podReplacementPolicy", "value": own_policy(job.source)}
        changes["restore its podReplacementPolicy"] = [operation]
    return _hand_back(job, changes, ("spec", "suspend"), workload if start_waiting else None)


def _restore_described(job: DescribedJob, workload: Workload | None, start_waiting: bool) -> Iterator[Cleanup]:
    changes: dict[str, list[Json]] = {}
    current = job.pod_sets[job.elastic].current
    # A program that is not elastic would break if it got more workers while it runs.
    if job.elastic_set and current != job.size and (job.suspended or job.resizable):
        operation = {"op": "add", "path": pointer(job.elastic_set.replicas_path), "value": job.size}
        changes[f"restore replicas from {current} to {job.size}"] = [operation]
    return _hand_back(job, changes, job.suspend_path, workload if start_waiting else None)


def _hand_back(
    job: GenericJob, changes: dict[str, list[Json]], suspend: Path, start: Workload | None
) -> Iterator[Cleanup]:
    """The write with these changes and those that every kind needs. `start` is its Workload, if it is to be started."""
    metadata = job.metadata
    subject = f"{job.kind.kind} {metadata.key}"
    if names.WANTED_PARALLELISM_ANNOTATION in metadata.annotations:
        note = pointer(("metadata", "annotations", names.WANTED_PARALLELISM_ANNOTATION))
        changes["drop the record of its wanted size"] = [{"op": "remove", "path": note}]
    if names.SHRINKING_ANNOTATION in metadata.annotations:
        note = pointer(("metadata", "annotations", names.SHRINKING_ANNOTATION))
        changes["drop the record of its shrink"] = [{"op": "remove", "path": note}]
    if start and job.suspended and not job.on_hold and start.spec.active is not False:
        changes["start it"] = [{"op": "replace", "path": pointer(suspend), "value": False}]
    if changes:
        unchanged = {"op": "test", "path": "/metadata/generation", "value": metadata.generation}
        patch = [unchanged, *chain.from_iterable(changes.values())]
        path = job.kind.path(metadata.namespace, metadata.name)
        yield Cleanup(subject, ", ".join(changes), path, patch)
    if _has_topology_gate(job):
        cure = "run this again to start them, or create it anew"
        warning = f"its template has the gate {names.TOPOLOGY_GATE}, so new pods will wait; {cure}"
        yield Cleanup(subject, warning, "", gating=job)


def _wanted(job: BatchJob, workload: Workload | None) -> int:
    if job.wanted_parallelism is not None or job.minimum is None or not workload or not workload.spec.pod_sets:
        return job.wanted
    # Kueue started it small. A Workload asks for no more pods than there are completions, so never go lower.
    return max(workload.spec.pod_sets[0].count, job.wanted)


def free_pod(pod: Unstructured) -> Cleanup:
    """Remove our gates, finalizer and label. Without the label, a later installation leaves the pod alone."""
    member = Member(pod)
    metadata = pod.metadata
    patch: list[Json] = []
    if names.MANAGED_LABEL in metadata.labels:
        patch.append({"op": "remove", "path": pointer(("metadata", "labels", names.MANAGED_LABEL))})
    for index, gate in reversed([*enumerate(member.gates)]):  # from the last, so that the indexes stay true
        if gate in OUR_GATES:
            patch += _removal(f"/spec/schedulingGates/{index}", {"name": gate})
    if member.has_finalizer:
        patch += _removal(f"/metadata/finalizers/{metadata.finalizers.index(names.POD_FINALIZER)}", names.POD_FINALIZER)
    waits = not member.deleted and any(gate in OUR_GATES for gate in member.gates)
    change = "remove its gate, which starts it" if waits else "release it"
    return Cleanup(f"Pod {metadata.key}", change, QUEUED_POD.path(metadata.namespace, metadata.name), patch)


def _removal(path: str, value: object) -> list[Json]:
    return [{"op": "test", "path": path, "value": value}, {"op": "remove", "path": path}]


def release_finalizer(kind: Kind[Any], metadata: ObjectMeta) -> Cleanup:
    patch = _removal(f"/metadata/finalizers/{metadata.finalizers.index(names.FINALIZER)}", names.FINALIZER)
    return Cleanup(
        f"{kind.kind} {metadata.key}", "release its finalizer", kind.path(metadata.namespace, metadata.name), patch
    )
