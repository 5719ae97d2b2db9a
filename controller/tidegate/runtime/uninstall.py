"""What the controller leaves behind when it is removed, and the writes that undo it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from tidegate.api import names
from tidegate.api.kinds import JOB, KUEUE_KINDS, WORKLOAD, Kind
from tidegate.api.meta import ObjectMeta
from tidegate.api.workload import Workload
from tidegate.kube.client import JSON_PATCH, Client, Json
from tidegate.kube.errors import KubeError, NotFound
from tidegate.kube.watch import list_all
from tidegate.lifecycle.managed_job import ManagedJob
from tidegate.runtime import install
from tidegate.webhooks.registration import COLLECTIONS

_OURS = {"labelSelector": "app.kubernetes.io/name=tidegate"}


class StillInstalled(KubeError):
    """A controller would undo the clean-up, and its webhooks would block it."""


@dataclass(frozen=True)
class Step:
    subject: str
    change: str
    path: str
    patch: list[Json] | None = None  # without one, the object is deleted

    async def take(self, client: Client) -> None:
        try:
            if self.patch:
                await client.request("PATCH", self.path, self.patch, content_type=JSON_PATCH)
            else:
                await client.delete(self.path)
        except NotFound:
            return


async def plan(client: Client, *, start_waiting: bool) -> list[Step]:
    """Finalizers come last: a Workload that is being deleted may be the only record of a Job's size."""
    steps = await _local_webhooks(client)
    workloads = await _list(client, WORKLOAD)
    by_owner = {owner.uid: workload for workload in workloads for owner in workload.metadata.owner_references}
    for job in map(ManagedJob, await list_all(client, JOB)):
        if not job.outcome:
            steps += _restore(job, by_owner.get(job.metadata.uid), start_waiting)
    for kind in KUEUE_KINDS:
        objects = workloads if kind is WORKLOAD else await _list(client, kind)
        steps += [_release(kind, each.metadata) for each in objects if names.FINALIZER in each.metadata.finalizers]
    return steps


async def _list(client: Client, kind: Kind[Any]) -> Sequence[Any]:
    try:
        return await list_all(client, kind)
    except NotFound:  # its CRD is gone already
        return ()


async def _local_webhooks(client: Client) -> list[Step]:
    steps = []
    for collection in COLLECTIONS:
        for item in (await client.get(collection, params=_OURS))["items"]:
            name = item["metadata"]["name"]
            if name != install.NAME:
                raise StillInstalled(f"the webhooks {name} are still registered: run `helm uninstall` first")
            steps.append(Step(f"{collection.rpartition('/')[2]} {name}", "delete", f"{collection}/{name}"))
    return steps


def _restore(job: ManagedJob, workload: Workload | None, start_waiting: bool) -> Iterator[Step]:
    metadata, spec = job.metadata, job.spec
    changes: dict[str, list[Json]] = {}
    if (wanted := _wanted(job, workload)) != spec.parallelism:
        fields = ("parallelism", "completions") if job.completions_follow else ("parallelism",)
        changes[f"restore {' and '.join(fields)} from {spec.parallelism} to {wanted}"] = [
            {"op": "replace", "path": f"/spec/{field}", "value": wanted} for field in fields
        ]
    if names.WANTED_PARALLELISM_ANNOTATION in metadata.annotations:
        pointer = f"/metadata/annotations/{names.WANTED_PARALLELISM_ANNOTATION.replace('/', '~1')}"
        changes["drop the record of its wanted size"] = [{"op": "remove", "path": pointer}]
    if start_waiting and spec.suspend and not job.held and workload and workload.spec.active is not False:
        changes["start it"] = [{"op": "replace", "path": "/spec/suspend", "value": False}]
    if changes:
        unchanged = {"op": "test", "path": "/metadata/generation", "value": metadata.generation}
        patch = [unchanged, *(operation for operations in changes.values() for operation in operations)]
        yield Step(f"Job {metadata.key}", ", ".join(changes), JOB.path(metadata.namespace, metadata.name), patch)


def _wanted(job: ManagedJob, workload: Workload | None) -> int:
    if job.noted_wish is not None or job.minimum is None or not workload or not workload.spec.pod_sets:
        return job.wanted
    # Kueue started it small. A Workload asks for no more pods than there are completions, so never go lower.
    return max(workload.spec.pod_sets[0].count, job.wanted)


def _release(kind: Kind[Any], metadata: ObjectMeta) -> Step:
    place = {"path": f"/metadata/finalizers/{metadata.finalizers.index(names.FINALIZER)}"}
    patch = [place | {"op": "test", "value": names.FINALIZER}, place | {"op": "remove"}]
    return Step(
        f"{kind.kind} {metadata.key}", "release its finalizer", kind.path(metadata.namespace, metadata.name), patch
    )
