"""Finds the jobs that should have got the `default` LocalQueue, and were created while no webhook answered."""

import math
from dataclasses import dataclass

from tidegate.api import names
from tidegate.api.kinds import JOB
from tidegate.api.meta import Object, ObjectMeta
from tidegate.api.writes import Write, patch
from tidegate.integrations.generic import job_key
from tidegate.integrations.integration import Integration
from tidegate.state.catalog import Catalog

RETRY_AFTER = 2.0
LONGEST_PAUSE = 60.0


@dataclass(slots=True)
class _Unlabelled:
    integration: Integration
    metadata: ObjectMeta
    due_at: float = -math.inf
    pause: float = RETRY_AFTER


class UnlabelledJobs:
    """Each job is judged once, when a leader first sees it. One from before the LocalQueue is left alone."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._jobs: dict[str, _Unlabelled] = {}

    @property
    def due_at(self) -> float:
        return min((job.due_at for job in self._jobs.values()), default=math.inf)

    def put(self, integration: Integration, source: Object, *, is_new: bool) -> None:
        key = job_key(integration.kind, source.metadata.key)
        if not is_new and key not in self._jobs:
            return
        if source.metadata.labels.get(names.QUEUE_LABEL) or not _can_join(integration, source):
            self.remove(key)
        elif key in self._jobs:
            self._jobs[key].metadata = source.metadata
        else:
            self._jobs[key] = _Unlabelled(integration, source.metadata)

    def remove(self, key: str) -> None:
        self._jobs.pop(key, None)

    def writes(self, now: float) -> list[Write]:
        """The labels that are due. Each is sent again, ever more slowly, until the job is seen to have it."""
        writes = []
        unsettled = {job.metadata.uid for job in self._jobs.values()}
        for key, job in list(self._jobs.items()):
            if job.due_at > now:
                continue
            owner = job.metadata.controller
            if owner and owner.uid in unsettled:  # if its parent joins a queue, it is a child, and needs none
                job.due_at = now + RETRY_AFTER
                continue
            labels = self._missed_labels(job)
            if labels:
                writes.append(patch(job.integration.kind, job.metadata, {"metadata": {"labels": labels}}))
                job.due_at = now + job.pause
                job.pause = min(2 * job.pause, LONGEST_PAUSE)
            else:
                del self._jobs[key]
        return writes

    def _missed_labels(self, job: _Unlabelled) -> dict[str, str]:
        catalog = self._catalog
        kind = job.integration.kind
        metadata = job.metadata
        queue = catalog.local_queues.get(f"{metadata.namespace}/{names.DEFAULT_LOCAL_QUEUE}")
        if queue is None or (metadata.creation_timestamp or "") < (queue.metadata.creation_timestamp or ""):
            return {}
        if not catalog.configuration.managed_namespaces.matches(catalog.namespace_labels(metadata.namespace)):
            return {}
        if catalog.is_child(kind, metadata) is not False:  # None: its owner has not been seen
            return {}
        return catalog.default_labels(metadata, kind)


def _can_join(integration: Integration, source: Object) -> bool:
    """Whether it has yet to end, and is of a kind that can be stopped. A pod that runs is never touched."""
    if integration.kind is not JOB and not integration.makes_jobs:
        return False
    job = integration.read(source)
    return not job.outcome and not job.is_gone
