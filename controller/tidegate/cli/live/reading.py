"""Reads as much of the cluster as the user may, and says what was hidden or assumed."""

import asyncio
import contextlib
from collections.abc import Coroutine, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tidegate.answers.snapshot import ClusterReading, PodsRead, Snapshot
from tidegate.api import kinds, names
from tidegate.api.configuration import Configuration
from tidegate.api.kinds import Kind
from tidegate.api.meta import Object
from tidegate.api.resource_flavor import ResourceFlavor
from tidegate.api.workload import Workload
from tidegate.cli.live.settings import find_configuration
from tidegate.errors import CommandError
from tidegate.integrations.frameworks import Frameworks
from tidegate.integrations.integration import Integration
from tidegate.kube.client import Client
from tidegate.kube.errors import ApiError, Forbidden, NotFound
from tidegate.kube.watch import list_all

_ESSENTIAL = (kinds.JOB, kinds.WORKLOAD, kinds.LOCAL_QUEUE)
_LATER = (kinds.JOB, kinds.POD, kinds.TOPOLOGY)


class _Listing(NamedTuple):
    kind: Kind[Any]
    objects: list[Object]
    whole: bool  # it covers every namespace


class Source:
    """Where a reading gets its objects from. This one asks the API server each time."""

    def __init__(self, client: Client) -> None:
        self.client = client

    async def list(self, kind: Kind[Any], namespace: str, selector: str) -> list[Object]:
        return await list_all(self.client, kind, namespace=namespace, label_selector=selector)

    async def configuration(self, file: Path | None, objects: Sequence[Object]) -> tuple[Configuration, str]:
        return await find_configuration(self.client, file, objects)


async def read_cluster(client: Client, namespace: str, config: Path | None) -> ClusterReading:
    return await read_from(Source(client), namespace, config)


async def read_from(source: Source, namespace: str, config: Path | None) -> ClusterReading:
    # Jobs are read last, so that a new Workload is not taken for one whose Job has gone.
    listings = await _all(_list(source, kind, namespace) for kind in kinds.KINDS if kind not in _LATER)
    listings.append(await _list(source, kinds.JOB, namespace))
    objects = [obj for listing in listings for obj in listing.objects]
    configuration, assumed = await source.configuration(config, objects)
    frameworks = Frameworks(configuration.integrations)
    hidden = {listing.kind.kind for listing in listings if not listing.whole}
    optional = [integration for integration in frameworks.enabled if integration.kind is not kinds.JOB]
    for listing in await _all(_list_optional(source, integration, namespace) for integration in optional):
        objects += listing.objects
        hidden.update(_hidden_by(listing, objects, frameworks, namespace))
    if any(isinstance(obj, ResourceFlavor) and obj.spec.topology_name for obj in objects):
        listings = await _all(_list(source, kind, namespace) for kind in (kinds.TOPOLOGY, *kinds.ON_NODES))
        if all(listing.whole for listing in listings):
            objects += (obj for listing in listings for obj in listing.objects)
        else:
            hidden.add(kinds.NODE.kind)
    pods, pods_read = await _list_pods(source, namespace)
    now = source.client.clock.now()
    snapshot = Snapshot(objects + pods, configuration, now, namespace, frozenset(hidden), pods_read)
    notes = (_what_is_hidden(snapshot), assumed)
    return ClusterReading(snapshot, [note for note in notes if note])


async def _all(listings: Iterable[Coroutine[Any, Any, _Listing]]) -> list[_Listing]:
    tasks = [*map(asyncio.create_task, listings)]
    await asyncio.gather(*tasks, return_exceptions=True)  # so that none outlives the client
    return [task.result() for task in tasks]


async def _list(source: Source, kind: Kind[Any], namespace: str) -> _Listing:
    """List a kind in all namespaces or, if that is forbidden, in the user's."""
    scopes = ["", namespace] if kind.namespaced else [""]
    for scope in scopes:
        try:
            return _Listing(kind, await source.list(kind, scope, ""), whole=not scope)
        except Forbidden:
            continue
        except NotFound:
            raise CommandError(
                f"the cluster at {source.client.server} does not serve {kind.plural} in {kind.api_version}; "
                "is Tidegate installed there?"
            ) from None
    if kind in _ESSENTIAL:
        raise CommandError(
            f"you may not list {kind.plural} in namespace {namespace}; "
            "choose another with -n, or ask for the role tidegate-batch-user there"
        )
    return _Listing(kind, [], whole=False)


async def _list_optional(source: Source, integration: Integration, namespace: str) -> _Listing:
    """The objects of a kind whose CRD the cluster may lack."""
    kind = integration.kind
    for scope in ("", namespace):
        try:
            return _Listing(kind, await source.list(kind, scope, integration.label_selector), whole=not scope)
        except NotFound:
            return _Listing(kind, [], whole=not scope)
        except ApiError:
            continue
    return _Listing(kind, [], whole=False)


def _hidden_by(listing: _Listing, objects: list[Object], frameworks: Frameworks, namespace: str) -> list[str]:
    """What to report as hidden. A kind that could not be listed matters only if a Workload of it is in sight."""
    if listing.whole:
        return []
    integration = frameworks.by_kind[listing.kind]
    homes = set()  # the namespaces with a Workload of this kind
    for obj in objects:
        if isinstance(obj, Workload):
            owner = frameworks.owner_of(obj)
            if owner and frameworks.of_owner(owner) is integration:
                homes.add(obj.metadata.namespace)
    if homes and not listing.objects:
        return [listing.kind.resource]
    if homes - {namespace}:
        return [kinds.JOB.kind]  # only the user's own can be seen, as when other namespaces' Jobs are hidden
    return []


async def _list_pods(source: Source, namespace: str) -> tuple[list[Object], PodsRead]:
    """List the pods of queued jobs, and say in which namespaces that was allowed."""
    scopes: dict[PodsRead, str] = {"all": "", "namespace": namespace}
    for extent, scope in scopes.items():
        with contextlib.suppress(Forbidden):
            return await source.list(kinds.POD, scope, names.POD_SET_LABEL), extent
    return [], "none"


def _what_is_hidden(snapshot: Snapshot) -> str:
    if snapshot.has_every_job and snapshot.visibility != "cluster":
        return (
            f"Hidden from you: {_hidden_grounds(snapshot)}. So places go by priority and age alone, and reasons are "
            "the controller's last word. The role tidegate-cluster-viewer shows everything."
        )
    if snapshot.visibility == "namespace":
        return (
            f"Hidden from you: the ClusterQueues, and Jobs outside namespace {snapshot.namespace}. Places count only "
            "your Jobs, and reasons are the controller's last word. The role tidegate-queue-viewer shows the quota."
        )
    if snapshot.visibility == "queues":
        return (
            f"Hidden from you: Jobs outside namespace {snapshot.namespace}, though their quota is counted. "
            "Places count only your Jobs, and reasons are the controller's last word."
        )
    if not snapshot.hidden:
        return ""
    plurals = [kinds.BY_NAME[kind].plural if kind in kinds.BY_NAME else kind for kind in sorted(snapshot.hidden)]
    return f"Hidden from you, and taken to change nothing: {', '.join(plurals)}."


def _hidden_grounds(snapshot: Snapshot) -> str:
    """What keeps a reader who sees every Job from repeating the controller's decisions."""
    if snapshot.visibility == "namespace":
        return "the ClusterQueues"
    if kinds.NODE.kind in snapshot.hidden:
        return "the nodes and their pods"
    return "the namespaces' labels, which a ClusterQueue selects by"
