"""Reads the past out of finished Jobs, as `kubectl get jobs -o yaml` exports them."""

import math
from collections.abc import Iterable

from tidegate.api import names
from tidegate.api.job import Job
from tidegate.api.kinds import PRIORITY_CLASS
from tidegate.api.timestamps import to_seconds
from tidegate.errors import CommandError
from tidegate.integrations.batch_job import BatchJob
from tidegate.integrations.generic import read_flag
from tidegate.manifests.documents import Document
from tidegate.playback.simulation.past_job import PastJob, PastShape
from tidegate.state.catalog import Catalog


def is_exported(document: Document) -> bool:
    return bool(document.get("metadata", "creationTimestamp") and "status" in document.data)


def past_job(document: Document, source: Job, catalog: Catalog) -> PastJob | None:
    """The Job as it ran from its last start to its end, or None if it never ran or has not ended."""
    start = document.get("status", "startTime")
    end = _end_time(document)
    job = BatchJob(source)
    metadata = source.metadata
    if not (start and end and job.size > 0):
        return None
    try:
        arrival, started, ended = (to_seconds(str(time)) for time in (metadata.creation_timestamp, start, end))
    except ValueError as error:
        raise CommandError(f"{document.file}:{document.line}: {document.title}: status: {error}") from None
    completions = job.size
    if job.spec.completions and not job.completions_follow:
        completions = job.spec.completions
    shape = PastShape(
        namespace=metadata.namespace,
        queue=job.queue_name,
        cluster_queue=job.template.metadata.labels.get(names.CLUSTER_QUEUE_LABEL, ""),
        pods=job.size,
        requests=tuple(catalog.pod_requests(metadata.namespace, job.template).items()),
        completions=completions,
        minimum=job.minimum,
        resize=job.resizable if job.minimum else None,
        priority=_priority(job, catalog),
        limit=job.time_limit,
        backfill=bool(read_flag(metadata.annotations.get(names.BACKFILL_ANNOTATION))),
        node_selector=tuple(job.template.spec.node_selector.items()),
    )
    # `parallelism` is the size at which it ended, which may be less than it wanted.
    rounds = math.ceil(completions / max(1, min(job.spec.parallelism, job.size)))
    return PastJob(metadata.name, arrival, max(0, ended - started) / rounds, shape)


def _end_time(document: Document) -> object:
    """When the Job completed or failed, as its status has it, or None."""
    completed = document.get("status", "completionTime")
    conditions = document.get("status", "conditions")
    if completed or not isinstance(conditions, list):
        return completed
    for condition in conditions:
        match condition:
            case {"type": "Complete" | "Failed", "status": "True"}:
                return condition.get("lastTransitionTime")
    return None


def require_priority_classes(jobs: Iterable[Job], catalog: Catalog) -> None:
    """Refuse Jobs whose order rests on a PriorityClass that is not in the files: a Job does not hold its value."""
    refs = (catalog.priority_class_for(BatchJob(job)) for job in jobs)
    used = {(ref.kind, ref.name) if ref else ("", "") for ref in refs}
    known = catalog.all(PRIORITY_CLASS)
    missing = sorted(name for kind, name in used if kind == PRIORITY_CLASS.kind and name not in known)
    if missing and len(used) > 1:
        raise CommandError(
            f"the exported Jobs use the PriorityClass {', '.join(missing)}, which is not in the files; "
            "add the output of `kubectl get priorityclasses -o yaml`"
        )


def _priority(job: BatchJob, catalog: Catalog) -> int | str | None:
    """The Job's priority, or the name of its WorkloadPriorityClass, so that a comparison can change the value."""
    ref = catalog.priority_class_for(job)
    if ref is None:
        return None
    if ref.kind == "WorkloadPriorityClass":
        return ref.name
    return catalog.priority_value(ref)
