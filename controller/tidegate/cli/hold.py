"""`tidegate hold`"""

import asyncio
import contextlib
from collections.abc import Sequence
from pathlib import Path

import typer

from tidegate.answers.lookup import split_name
from tidegate.api import names
from tidegate.api.codec import dump, parse
from tidegate.api.kinds import JOB, WORKLOAD
from tidegate.api.meta import Object, is_true
from tidegate.api.names import POD_GROUP
from tidegate.api.paths import value_at
from tidegate.api.spelling import suggestion
from tidegate.api.workload import Workload
from tidegate.cli.live import options
from tidegate.cli.live.settings import find_frameworks
from tidegate.errors import CommandError
from tidegate.integrations.frameworks import Frameworks
from tidegate.integrations.generic import GenericJob
from tidegate.integrations.integration import Integration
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
    """Check that either names or a selector is given, and return the names."""
    has_selector = bool(selector and selector.strip())  # an empty one would take every Job
    if bool(jobs) == has_selector:
        raise typer.BadParameter("give either the names of Jobs, or their labels with -l")
    return jobs or []


async def set_held(
    jobs: list[str],
    held: bool,
    namespace: str | None,
    kubeconfig: Path | None,
    context: str | None,
    selector: str | None,
    config: Path | None,
) -> None:
    """Set or remove the hold annotation of the Jobs that are named or selected. One failure does not stop the rest."""
    failures = []
    async with connect(kubeconfig, context) as client:
        namespace = namespace or client.namespace
        frameworks = await find_frameworks(client, config)
        for given in jobs:  # a name that cannot be read stops all
            _, reference = _split(given, frameworks)
            _job_reference(reference, frameworks)
        targets: Sequence[str | GenericJob] = jobs
        if selector:
            targets = await _select(client, frameworks, namespace, selector)
        for target in targets:
            try:
                job = await _find(client, frameworks, namespace, target) if isinstance(target, str) else target
                outcome = await _hold_or_resume(client, frameworks, job, held, is_selected=bool(selector))
                print(job.reference if job.is_group else f"{job.kind.resource}/{job.metadata.name}", outcome)
            except (ApiError, CommandError) as error:
                failures.append(str(error))
    if failures:
        raise CommandError("; ".join(failures))


async def _select(client: Client, frameworks: Frameworks, namespace: str, selector: str) -> list[GenericJob]:
    """List the jobs with these labels, of every kind that can be listed, without the children of the others."""
    objects: list[Object] = []
    for integration in frameworks.enabled:
        labels = selector
        if integration.label_selector:
            labels += f",{integration.label_selector}"
        try:
            objects += await list_all(client, integration.kind, namespace=namespace, label_selector=labels)
        except (Forbidden, NotFound):
            if integration.kind is JOB:
                raise
    alone = (obj for obj in objects if names.SUSPENDING_PARENT_ANNOTATION not in obj.metadata.annotations)
    jobs = [frameworks.read(members) for members in frameworks.grouped(alone)]
    uids = {job.metadata.uid for job in jobs}

    def is_child(job: GenericJob) -> bool:
        owner = job.metadata.controller
        return owner is not None and owner.uid in uids

    jobs = [job for job in jobs if not is_child(job)]
    if not jobs:
        raise CommandError(f"no Job in namespace {namespace} matches {selector}")
    # Those that wait go first, or they would start on the quota of those that are stopped.
    return sorted(jobs, key=lambda job: not job.suspended)


async def _hold_or_resume(
    client: Client, frameworks: Frameworks, job: GenericJob, held: bool, *, is_selected: bool
) -> str:
    """Hold or resume one job, and return what to say of it."""
    if job.outcome and (held or is_selected) and not await _has_lingering_pods(client, job):
        if is_selected:
            return "has ended"  # a sweep has such Jobs, and that is no failure
        raise CommandError(f"{job.kind.kind} {job.metadata.name} has ended, so there is nothing to hold")
    if job.on_hold == held:
        return "is held already" if held else "is not held"
    if held:
        await _check_that_a_hold_works(client, frameworks, job)
    for member in job.members:
        patch = {"metadata": {"uid": member.uid, "annotations": {names.HOLD_ANNOTATION: "true" if held else None}}}
        await client.patch(job.kind.path(member.namespace, member.name), patch)
    if not held:
        return "has ended, and is no longer held" if job.outcome else "resumed"
    if job.outcome:
        return "has ended; the pods that outlived it will be deleted"
    has_pods = not job.suspended or value_at(dump(job.source), ("status", "readyReplicas"))
    return "held; its pods will be stopped" if has_pods else "held"


async def _check_that_a_hold_works(client: Client, frameworks: Frameworks, job: GenericJob) -> None:
    """Raise if a hold would not stop the job, or if nothing would bring it back."""
    subject = f"{job.kind.kind} {job.metadata.name}"
    parent = _queued_parent(job, frameworks)
    if (parent or not job.queue_name) and not await _workloads_of(client, job):
        if parent:
            raise CommandError(f"{subject} is not queued by itself: hold {parent}")
        raise CommandError(f"{subject} has no label {names.QUEUE_LABEL}, so a hold would not stop it")
    if job.kind is QUEUED_POD and not job.suspended:
        raise CommandError(f"{job.reference} runs, and nothing would bring it back after a hold: delete it instead")


def _queued_parent(job: GenericJob, frameworks: Frameworks) -> str:
    """Return the KIND/NAME of the job's owner if that is queued in its place, or else ""."""
    owner = job.metadata.controller
    if owner is None:
        return ""
    integration = frameworks.of_owner(owner)
    if integration is None or not integration.makes_jobs:
        return ""
    return f"{integration.kind.kind.lower()}/{owner.name}"


def _split(given: str, frameworks: Frameworks) -> tuple[str, str]:
    """Split a name into the namespace in front of it, or "", and the rest."""
    home, _, _ = split_name(given, frameworks)
    if not home.strip("."):  # "." and ".." would change the path of the request
        return "", given
    return home, given.removeprefix(f"{home}/")


async def _find(client: Client, frameworks: Frameworks, namespace: str, given: str) -> GenericJob:
    home, rest = _split(given, frameworks)
    try:
        return await _get(client, frameworks, home or namespace, rest)
    except (ApiError, CommandError) as error:
        if home and "/" not in rest:
            raise CommandError(f"{error}. If {home!r} is a kind, it is not queued, or needs --config") from error
        raise


async def _get(client: Client, frameworks: Frameworks, namespace: str, given: str) -> GenericJob:
    integration, name = _job_reference(given, frameworks)
    kind = integration.kind
    if kind is QUEUED_POD:
        pods = await list_all(client, kind, namespace=namespace, label_selector=integration.label_selector)
        if given.startswith(f"{POD_GROUP}/"):
            for job in map(frameworks.read, frameworks.grouped(pods)):
                if job.reference == given:
                    return job
            raise CommandError(f"there is no pod group {name!r} in namespace {namespace}")
        for members in frameworks.grouped(pods):
            if any(pod.metadata.name == name for pod in members):
                job = frameworks.read(members)
                if job.kind is not kind:
                    raise CommandError(f"Pod {name} is not queued by itself: name {job.reference}")
                return job
    with contextlib.suppress(NotFound):
        return integration.read(parse(kind.model, await client.get(kind.path(namespace, name))))
    others = []
    with contextlib.suppress(NotFound):  # its CRD may be missing too
        others = [obj.metadata.name for obj in await list_all(client, kind, namespace=namespace)]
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


def _job_reference(given: str, frameworks: Frameworks) -> tuple[Integration, str]:
    """The kind and the name, from KIND/NAME as kubectl takes it. A bare NAME is a Job's."""
    prefix, _, name = given.rpartition("/")
    kind = "pod" if prefix == POD_GROUP else prefix
    integration = frameworks.named(kind or JOB.kind)
    if integration is None or not name.strip("."):
        known = ", ".join(each.kind.kind.lower() for each in frameworks.enabled)
        raise CommandError(
            f"{given!r} names no Job: write NAME or KIND/NAME, and give the namespace with -n. The kinds are {known}; "
            "for one that the controller's Configuration describes, give that with --config"
        )
    return integration, name
