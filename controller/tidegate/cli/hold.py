"""`tidegate hold`"""

import asyncio
import contextlib
from pathlib import Path

import typer

from tidegate.answers.lookup import split_name
from tidegate.api import names
from tidegate.api.codec import dump, parse
from tidegate.api.kinds import JOB, WORKLOAD
from tidegate.api.meta import Object, is_true
from tidegate.api.paths import value_at
from tidegate.api.spelling import suggestion
from tidegate.api.workload import Workload
from tidegate.cli.live import options
from tidegate.cli.live.settings import find_frameworks
from tidegate.errors import CommandError
from tidegate.integrations.frameworks import Frameworks
from tidegate.integrations.generic import POD_GROUP, GenericJob
from tidegate.integrations.pods.member import QUEUED_POD
from tidegate.kube.client import Client, connect
from tidegate.kube.errors import ApiError, Forbidden, NotFound
from tidegate.kube.watch import list_all


def command(
    jobs: options.JobNames = None,
    namespace: options.Namespace = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
    selector: options.Selector = None,
    config: options.Config = None,
) -> None:
    """Stop Jobs and keep them out of their queue until `tidegate resume`. Finished completions are kept.

    It also takes NAMESPACE/NAME.
    """
    asyncio.run(set_held(names_or_selector(jobs, selector), True, namespace, kubeconfig, context, selector, config))


def names_or_selector(jobs: list[str] | None, selector: str | None) -> list[str]:
    """The names, which must be given unless a selector is. An empty selector would take every Job."""
    if bool(jobs) == bool(selector and selector.strip()):
        raise typer.BadParameter("give either the names of Jobs, or their labels with -l")
    return jobs or []


async def set_held(
    jobs: list[str],
    held: bool,
    namespace: str | None,
    kubeconfig: Path | None,
    context: str | None,
    selector: str | None = None,
    config: Path | None = None,
) -> None:
    """Set or remove the hold annotation of the Jobs that are named or selected. One failure does not stop the rest."""
    failures = []
    async with connect(kubeconfig, context) as client:
        namespace = namespace or client.namespace
        frameworks = await find_frameworks(client, config)
        for job_name in jobs:  # a name that cannot be read stops all
            options.job_reference(_split(job_name, frameworks)[1], frameworks)
        selected = await _select(client, frameworks, namespace, selector) if selector else []
        for each in jobs or selected:
            try:
                job = each if isinstance(each, GenericJob) else await _find(client, frameworks, namespace, each)
                if job.outcome and (held or selector) and not await _has_lingering_pods(client, job):
                    result = _ended(job, is_selected=bool(selector))
                else:
                    result = await _set(client, frameworks, job, held)
                print(job.reference if job.is_group else f"{job.kind.resource}/{job.metadata.name}", result)
            except (ApiError, CommandError) as error:
                failures.append(str(error))
    if failures:
        raise CommandError("; ".join(failures))


async def _select(client: Client, frameworks: Frameworks, namespace: str, selector: str) -> list[GenericJob]:
    """The jobs with these labels, of every kind that can be listed, without the children of the others."""
    objects: list[Object] = []
    for integration in frameworks.enabled:
        kind, labels = integration.kind, ",".join(filter(None, (selector, integration.label_selector)))
        with contextlib.suppress(*(() if kind is JOB else (Forbidden, NotFound))):
            objects += await list_all(client, kind, namespace=namespace, label_selector=labels)
    alone = (obj for obj in objects if names.SUSPENDING_PARENT_ANNOTATION not in obj.metadata.annotations)
    found = [*map(frameworks.read, frameworks.grouped(alone))]
    uids = {job.metadata.uid for job in found}
    found = [job for job in found if not ((owner := job.metadata.controller) and owner.uid in uids)]
    if not found:
        raise CommandError(f"no Job in namespace {namespace} matches {selector}")
    # Those that wait go first, or they would start on the quota of those that are stopped.
    return sorted(found, key=lambda job: not job.suspended)


def _ended(job: GenericJob, is_selected: bool) -> str:
    """What to say of a job that has ended. A sweep has such Jobs, and that is no failure."""
    if not is_selected:
        raise CommandError(f"{job.kind.kind} {job.metadata.name} has ended, so there is nothing to hold")
    return "has ended"


async def _set(client: Client, frameworks: Frameworks, job: GenericJob, held: bool) -> str:
    metadata, subject = job.metadata, f"{job.kind.kind} {job.metadata.name}"
    if job.on_hold == held:
        return "is held already" if held else "is not held"
    parent = frameworks.of_owner(metadata.controller) if metadata.controller else None
    if held and (not job.queue_name or (parent and parent.makes_jobs)) and not await _workloads_of(client, job):
        if metadata.controller and parent and parent.makes_jobs:
            raise CommandError(
                f"{subject} is not queued by itself: hold {parent.kind.kind.lower()}/{metadata.controller.name}"
            )
        raise CommandError(f"{subject} has no label {names.QUEUE_LABEL}, so a hold would not stop it")
    if held and job.kind is QUEUED_POD and not job.suspended:
        raise CommandError(f"{job.reference} runs, and nothing would bring it back after a hold: delete it instead")
    for member in job.members:
        patch = {"metadata": {"uid": member.uid, "annotations": {names.HOLD_ANNOTATION: "true" if held else None}}}
        await client.patch(job.kind.path(member.namespace, member.name), patch)
    if not held:
        return "has ended, and is no longer held" if job.outcome else "resumed"
    if job.outcome:
        return "has ended; the pods that outlived it will be deleted"
    has_pods = not job.suspended or value_at(dump(job.source), ("status", "readyReplicas"))
    return "held; its pods will be stopped" if has_pods else "held"


def _split(given: str, frameworks: Frameworks) -> tuple[str, str]:
    """The namespace in front of a name, or "", and the rest."""
    home = split_name(given, frameworks)[0]
    return (home, given.removeprefix(f"{home}/")) if home.strip(".") else ("", given)


async def _find(client: Client, frameworks: Frameworks, namespace: str, given: str) -> GenericJob:
    home, rest = _split(given, frameworks)
    try:
        return await _get(client, frameworks, home or namespace, rest)
    except (ApiError, CommandError) as error:
        if home and "/" not in rest:
            raise CommandError(f"{error}. If {home!r} is a kind, it is not queued, or needs --config") from error
        raise


async def _get(client: Client, frameworks: Frameworks, namespace: str, given: str) -> GenericJob:
    integration, name = options.job_reference(given, frameworks)
    kind, others = integration.kind, []
    if kind is QUEUED_POD:
        pods = await list_all(client, kind, namespace=namespace, label_selector=integration.label_selector)
        is_group = given.startswith(f"{POD_GROUP}/")
        for members in frameworks.grouped(pods):
            job = frameworks.read(members)
            if job.reference == given if is_group else any(pod.metadata.name == name for pod in members):
                if job.kind is not kind:
                    raise CommandError(f"Pod {name} is not queued by itself: name {job.reference}")
                return job
        if is_group:
            raise CommandError(f"there is no pod group {name!r} in namespace {namespace}")
    try:
        return integration.read(parse(kind.model, await client.get(kind.path(namespace, name))))
    except NotFound:
        with contextlib.suppress(NotFound):  # its CRD may be missing too
            others = [job.metadata.name for job in await list_all(client, kind, namespace=namespace)]
    raise CommandError(f"there is no {kind.kind} {name!r} in namespace {namespace}{suggestion(name, others)}")


async def _has_lingering_pods(client: Client, job: GenericJob) -> bool:
    """Whether an ended job's operator has left pods running. Its Workload is finished only once they are gone."""
    if job.stops_its_pods:
        return False
    statuses = [workload.status for workload in await _workloads_of(client, job)]
    return any(status.admission and not is_true(status.conditions, "Finished") for status in statuses)


async def _workloads_of(client: Client, job: GenericJob) -> list[Workload]:
    selector = f"{names.JOB_UID_LABEL}={job.metadata.uid}"
    return await list_all(client, WORKLOAD, namespace=job.metadata.namespace, label_selector=selector)
