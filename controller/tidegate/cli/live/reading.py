"""Reads as much of the cluster as the user may, and says what was hidden or assumed."""

import asyncio
import time
from pathlib import Path
from typing import Any, NamedTuple

from tidegate.answers.snapshot import Snapshot
from tidegate.api import kinds, names
from tidegate.api.kinds import Kind
from tidegate.api.meta import Object
from tidegate.api.workload import Workload
from tidegate.cli.errors import CommandError
from tidegate.cli.live.settings import find_configuration
from tidegate.kube.client import Client
from tidegate.kube.errors import Forbidden, NotFound
from tidegate.kube.watch import list_all
from tidegate.lifecycle.case import job_uid_of

_ESSENTIAL = (kinds.JOB, kinds.WORKLOAD, kinds.LOCAL_QUEUE)


class Reading(NamedTuple):
    snapshot: Snapshot
    notes: list[str]


class _Listing(NamedTuple):
    kind: Kind[Any]
    objects: list[Object]
    whole: bool


async def read_cluster(client: Client, namespace: str, config: Path | None) -> Reading:
    # Jobs are read last, so that a new Workload is not taken for one whose Job has gone.
    listings = await _list_each(client, [kind for kind in kinds.KINDS if kind not in (kinds.JOB, kinds.POD)], namespace)
    listings.append(await _list(client, kinds.JOB, namespace))
    objects = [obj for listing in listings for obj in listing.objects]
    if _has_orphans(objects):
        objects += (await _list(client, kinds.POD, namespace)).objects
    hidden = frozenset(listing.kind.kind for listing in listings if not listing.whole)
    configuration, assumed = await find_configuration(client, config, objects)
    snapshot = Snapshot(objects, configuration, time.time(), namespace, hidden)
    return Reading(snapshot, [note for note in (_what_is_hidden(snapshot), assumed) if note])


async def _list_each(client: Client, wanted: list[Kind[Any]], namespace: str) -> list[_Listing]:
    tasks = [asyncio.create_task(_list(client, kind, namespace)) for kind in wanted]
    await asyncio.gather(*tasks, return_exceptions=True)  # so that none outlives the client
    return [task.result() for task in tasks]


async def _list(client: Client, kind: Kind[Any], namespace: str) -> _Listing:
    selector = names.POD_SET_LABEL if kind is kinds.POD else ""
    for scope in ("", namespace) if kind.namespaced else ("",):
        try:
            return _Listing(kind, await list_all(client, kind, namespace=scope, label_selector=selector), not scope)
        except Forbidden:
            continue
        except NotFound:
            raise CommandError(
                f"the cluster at {client.server} does not serve {kind.plural} in {kind.api_version}; "
                "is Tidegate installed there?"
            ) from None
    if kind in _ESSENTIAL:
        raise CommandError(
            f"you may not list {kind.plural} in namespace {namespace}; "
            "choose another with -n, or ask for the role tidegate-batch-user there"
        )
    return _Listing(kind, [], False)


def _has_orphans(objects: list[Object]) -> bool:
    """Pods matter only where a Workload holds quota for a Job that is gone."""
    served = {job_uid_of(obj) for obj in objects if isinstance(obj, Workload) and obj.status.admission}
    return bool(served - {"", *(obj.metadata.uid for obj in objects)})


def _what_is_hidden(snapshot: Snapshot) -> str:
    if snapshot.sight == "namespace":
        return (
            f"Hidden from you: the ClusterQueues, and Jobs outside namespace {snapshot.namespace}. Places count only "
            "your Jobs, and reasons are the controller's last word. The role tidegate-queue-viewer shows the quota."
        )
    if snapshot.sight == "queues":
        return (
            f"Hidden from you: Jobs outside namespace {snapshot.namespace}, though their quota is counted. "
            "Places count only your Jobs, and reasons are the controller's last word."
        )
    plurals = ", ".join(kinds.BY_NAME[kind].plural for kind in sorted(snapshot.hidden))
    return plurals and f"Hidden from you, and taken to change nothing: {plurals}."
