"""Finds a LocalQueue for each past job among the given queues."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from tidegate.api import names
from tidegate.api.cluster_queue import ClusterQueue
from tidegate.api.local_queue import LocalQueue, LocalQueueSpec
from tidegate.api.meta import Object, ObjectMeta
from tidegate.playback.simulation.past_job import PastJob, PastShape, ReplayError


class Routes:
    def __init__(self, objects: Sequence[Object], past: Sequence[PastJob], namespace: str) -> None:
        self.added: dict[str, LocalQueue] = {}  # those that had to be made up, by their keys
        self._namespace = namespace
        self._cluster_queues = {obj.metadata.name for obj in objects if isinstance(obj, ClusterQueue)}
        self._targets: dict[str, dict[str, str]] = defaultdict(dict)  # ClusterQueues, by LocalQueue name and namespace
        self._first_local_queue: dict[str, tuple[str, str]] = {}  # by ClusterQueue
        for obj in objects:
            if isinstance(obj, LocalQueue):
                self._targets[obj.metadata.name][obj.metadata.namespace] = obj.spec.cluster_queue
                self._first_local_queue.setdefault(obj.spec.cluster_queue, (obj.metadata.namespace, obj.metadata.name))
        self._only_name = self._catch_all(past)
        self.notes = self._notes(past)

    def _catch_all(self, past: Sequence[PastJob]) -> str:
        """The queue name that every job gets, or "". That is the only name, unless the history has it for some jobs."""
        queues = set(self._targets) or self._cluster_queues
        named = {job.shape.queue for job in past} | {job.shape.cluster_queue for job in past}
        if len(queues) != 1 or named & (queues | self._cluster_queues):
            return ""
        (only,) = queues
        namespaces = {job.shape.namespace or self._namespace for job in past}
        if self._is_ambiguous(only) and namespaces.isdisjoint(self._targets[only]):
            return ""
        return only

    def _is_ambiguous(self, name: str) -> bool:
        """Whether the LocalQueues of this name lead to different ClusterQueues."""
        return len(set(self._targets.get(name, {}).values())) > 1

    def _notes(self, past: Sequence[PastJob]) -> list[str]:
        name = self._only_name
        if not name:
            return []
        if self._is_ambiguous(name):
            note = f"The history names none of these queues, so each job goes to the LocalQueue {name} of its namespace"
            if all(job.shape.namespace for job in past):
                return [f"{note}."]
            return [f"{note}, which is {self._namespace} where it has none."]
        if any(job.shape.queue for job in past):
            return [f"The history names other queues, so every job goes to the only one here, {name}."]
        return []

    def local_queue(self, shape: PastShape) -> tuple[str, str]:
        """The namespace and name of the job's LocalQueue. One is added if it names a ClusterQueue that lacks one."""
        name = self._only_name or shape.queue or self._default_queue()
        namespace = shape.namespace or self._namespace
        targets = self._targets.get(name, {})
        if namespace in targets:
            return namespace, name
        may_take_any_namespace = self._only_name or not shape.namespace
        if targets and may_take_any_namespace and not self._is_ambiguous(name):
            return next(iter(targets)), name
        cluster_queue = shape.cluster_queue if shape.cluster_queue in self._cluster_queues else name
        if cluster_queue not in self._cluster_queues:
            if targets and not shape.namespace:
                raise ReplayError(
                    f"a past job names no namespace, and there is a LocalQueue {name} in {_listed(targets)}; "
                    "choose one with --set namespace=NAME, or name its column with --column namespace=NAME"
                )
            return namespace, name  # it will be listed as left waiting, with the cause
        if not shape.namespace and cluster_queue in self._first_local_queue:  # it may admit no other namespace
            return self._first_local_queue[cluster_queue]
        metadata = ObjectMeta(name=name, namespace=namespace)
        self.added[metadata.key] = LocalQueue(metadata=metadata, spec=LocalQueueSpec(cluster_queue=cluster_queue))
        return namespace, name

    def _default_queue(self) -> str:
        name = names.DEFAULT_LOCAL_QUEUE
        if name not in self._targets and name not in self._cluster_queues:
            raise ReplayError(
                f"a past job names no queue, and there are several ({_listed(self._cluster_queues)}); "
                "choose one with --set queue=NAME, or name its column with --column queue=NAME"
            )
        return name


def _listed(choices: Iterable[str]) -> str:
    return ", ".join(sorted(choices))
