"""Kueue's PendingWorkloadsSummary: who waits in a queue, and in which place."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from tidegate.answers.snapshot import Model
from tidegate.api.codec import dump
from tidegate.api.fields import Json
from tidegate.api.workload import Workload


class Pending(NamedTuple):
    """A Workload in line. Places count from 0."""

    workload: Workload
    place_in_cluster_queue: int
    place_in_local_queue: int

    def as_item(self) -> Json:
        metadata = self.workload.metadata
        return {
            "metadata": {
                "name": metadata.name,
                "namespace": metadata.namespace,
                "creationTimestamp": metadata.creation_timestamp or None,
                "ownerReferences": [dump(owner) for owner in metadata.owner_references],
            },
            "priority": self.workload.spec.priority or 0,
            "localQueueName": self.workload.spec.queue_name,
            "positionInClusterQueue": self.place_in_cluster_queue,
            "positionInLocalQueue": self.place_in_local_queue,
        }


def pending_in(cluster_queue: str, model: Model) -> Iterator[Pending]:
    """Yield those that wait in the queue, in the order of `status`. Last come those that cannot start as they are."""
    waiting = {}
    for key, record in model.records.items():
        part = record.contribution
        if record.workload and part and part.phase == "pending" and part.cluster_queue == cluster_queue:
            waiting[key] = record.workload

    queue = model.view.find_queue(cluster_queue)
    line = model.view.line(queue.tree) if queue else ()
    in_line = [waiting.pop(key) for key in line if key in waiting]
    others = [workload for key, workload in waiting.items() if not _is_starting(key, model)]
    others.sort(key=_by_priority_and_age)

    ahead = Counter[str]()  # by LocalQueue
    for place, workload in enumerate(in_line + others):
        local_queue = workload.local_queue_key
        yield Pending(workload, place, ahead[local_queue])
        ahead[local_queue] += 1


def _is_starting(key: str, model: Model) -> bool:
    """Whether it has got quota, which its status does not show yet."""
    entry = model.view.workload(key)
    return bool(entry and entry.held_pods)


def _by_priority_and_age(workload: Workload) -> tuple[int, str, str]:
    return -(workload.spec.priority or 0), workload.metadata.creation_timestamp, workload.metadata.key
