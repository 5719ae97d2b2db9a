"""Sets or removes the annotation that keeps a Job out of line."""

from pathlib import Path

from tidegate.api import names
from tidegate.api.codec import parse
from tidegate.api.job import Job
from tidegate.api.kinds import JOB, WORKLOAD
from tidegate.api.spelling import suggestion
from tidegate.cli.errors import CommandError
from tidegate.cli.live.options import job_name
from tidegate.kube.client import Client, connect
from tidegate.kube.errors import ApiError, NotFound
from tidegate.kube.watch import list_all
from tidegate.lifecycle.managed_job import ManagedJob


async def set_held(
    jobs: list[str], held: bool, namespace: str | None, kubeconfig: Path | None, context: str | None
) -> None:
    """One Job that fails does not stop the others."""
    wanted, failures = [job_name(job) for job in jobs], []
    async with connect(kubeconfig, context) as client:
        for name in wanted:
            try:
                print(f"job.batch/{name} {await _set(client, namespace or client.namespace, name, held)}")
            except (ApiError, CommandError) as error:
                failures.append(str(error))
    if failures:
        raise CommandError("; ".join(failures))


async def _set(client: Client, namespace: str, name: str, held: bool) -> str:
    job = await _get(client, namespace, name)
    if job.held == held:
        return "is held already" if held else "is not held"
    if held and job.outcome:
        raise CommandError(f"Job {name} has ended, so there is nothing to hold")
    if held and not await _is_queued(client, job):
        raise CommandError(f"Job {name} has no label {names.QUEUE_LABEL}, so a hold would not stop it")
    annotations = {names.HOLD_ANNOTATION: "true" if held else None}
    await client.patch(JOB.path(namespace, name), {"metadata": {"uid": job.metadata.uid, "annotations": annotations}})
    if not held:
        return "resumed"
    return "held" if job.spec.suspend else "held; its pods will be stopped"


async def _get(client: Client, namespace: str, name: str) -> ManagedJob:
    try:
        return ManagedJob(parse(Job, await client.get(JOB.path(namespace, name))))
    except NotFound:
        others = [job.metadata.name for job in await list_all(client, JOB, namespace=namespace)]
        raise CommandError(f"there is no Job {name!r} in namespace {namespace}{suggestion(name, others)}") from None


async def _is_queued(client: Client, job: ManagedJob) -> bool:
    selector = f"{names.JOB_UID_LABEL}={job.metadata.uid}"
    return bool(
        job.queue_name or await list_all(client, WORKLOAD, namespace=job.metadata.namespace, label_selector=selector)
    )
