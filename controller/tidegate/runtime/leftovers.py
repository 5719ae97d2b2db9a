"""Lets go of the pods that were queued before their kind was taken out of `integrations.frameworks`.

Nothing watches them any more, so nothing else would remove their gates and finalizers, or end their Workloads.
"""

import asyncio
from typing import NoReturn

import structlog

from tidegate.api import names
from tidegate.api.kinds import WORKLOAD
from tidegate.api.workload import Workload
from tidegate.integrations.frameworks import Frameworks
from tidegate.integrations.pods.member import QUEUED_POD, Member
from tidegate.integrations.pods.stateful_set import STATEFUL_SET, set_of
from tidegate.integrations.pods.webhook import Pods
from tidegate.kube.client import Client
from tidegate.kube.errors import KubeError
from tidegate.kube.watch import list_all
from tidegate.runtime.uninstall import Cleanup, free_pod, release_finalizer
from tidegate.state.reconciler import backoff

LAST_LOOK_AFTER = 120.0  # during an upgrade, a replica with the old Configuration may still gate pods

log = structlog.get_logger()


async def release_leftovers(client: Client, frameworks: Frameworks) -> NoReturn:
    """Clean up on becoming the leader and once more later, and then wait to be cancelled."""
    if STATEFUL_SET not in frameworks.by_kind:  # it turns on Pods with itself
        await _clean_up_fully(client, frameworks)
        await asyncio.sleep(LAST_LOOK_AFTER)
        await _clean_up_fully(client, frameworks)
    never: asyncio.Future[NoReturn] = asyncio.Future()
    await never


async def _clean_up_fully(client: Client, frameworks: Frameworks) -> None:
    failures = 0
    while not await _clean_up(client, frameworks):
        failures += 1
        await asyncio.sleep(backoff(failures))


async def _clean_up(client: Client, frameworks: Frameworks) -> bool:
    """Carry out what is left to do, and return whether all of it succeeded."""
    try:
        cleanups = await plan(client, frameworks)
    except KubeError as error:
        log.warning("cannot list the pods of kinds that are no longer queued", cause=str(error))
        return False
    succeeded = True
    for cleanup in cleanups:
        try:
            await cleanup.carry_out(client)
            log.info("its kind is no longer queued", object=cleanup.subject, change=cleanup.change)
        except KubeError as error:
            log.warning("cannot release an object", object=cleanup.subject, cause=str(error))
            succeeded = False
    return succeeded


async def plan(client: Client, frameworks: Frameworks) -> list[Cleanup]:
    queues_pods = QUEUED_POD in frameworks.by_kind
    pods = await list_all(client, QUEUED_POD, label_selector=Pods.label_selector)
    if queues_pods:
        pods = [pod for pod in pods if set_of(pod.metadata)]
    if not pods:
        return []
    cleanups = []
    for workload in await list_all(client, WORKLOAD, label_selector=names.JOB_UID_LABEL):
        if _has_lost_its_kind(workload, frameworks):
            cleanups += _removal(workload)
    for pod in pods:
        metadata = pod.metadata
        if queues_pods and Member(pod).state == "gated":  # its set makes another, which queues as a plain Pod
            cleanups.append(
                Cleanup(f"Pod {metadata.key}", "delete", QUEUED_POD.path(metadata.namespace, metadata.name))
            )
        else:
            cleanups.append(free_pod(pod))
    return cleanups


def _has_lost_its_kind(workload: Workload, frameworks: Frameworks) -> bool:
    ours = {(kind.group, kind.kind) for kind in (QUEUED_POD, STATEFUL_SET)}
    owners = {(owner.group, owner.kind) for owner in workload.metadata.owner_references}
    return bool(owners) and owners <= ours and frameworks.owner_of(workload) is None


def _removal(workload: Workload) -> list[Cleanup]:
    metadata = workload.metadata
    deletion = Cleanup(f"Workload {metadata.key}", "delete", WORKLOAD.path(metadata.namespace, metadata.name))
    if names.FINALIZER not in metadata.finalizers:
        return [deletion]
    return [release_finalizer(WORKLOAD, metadata), deletion]
