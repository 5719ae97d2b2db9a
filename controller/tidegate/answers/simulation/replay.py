"""Turns jobs that have run, here or on another scheduler, into Jobs for the given queues."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from tidegate.answers.simulation.past_job import PastJob, PastPods, ReplayedJob, ReplayedPodSets, Shape
from tidegate.answers.simulation.submission import SECOND, Submission
from tidegate.api import names
from tidegate.api.cluster_queue import ClusterQueue
from tidegate.api.cohort import Cohort
from tidegate.api.fields import INT32_MAX, Json
from tidegate.api.job import Job, JobSpec
from tidegate.api.local_queue import LocalQueue, LocalQueueSpec
from tidegate.api.meta import Object, ObjectMeta
from tidegate.api.priority_class import WorkloadPriorityClass
from tidegate.api.quantity import format_quantity
from tidegate.api.resource_flavor import ResourceFlavor
from tidegate.integrations.generic import GenericJob

GPU = "gpu"  # stands for whichever resource the queues count GPUs in
HOUR = 3600


class ReplayError(ValueError):
    """The history does not go with the queues."""


class Assumptions(NamedTuple):
    """What to suppose of past jobs that their history does not say."""

    limit_factor: float | None = None  # for those without a limit: this times the run time, rounded up to an hour
    backfill_up_to: int | None = None  # those of at most this size take loans
    any_flavor: bool = False
    gpu_resource: str = ""
    as_recorded: bool = False  # even exported Jobs that all say how long they run


def is_gpu(resource: str) -> bool:
    return "gpu" in resource.lower() and "mem" not in resource.lower()


def size_of(pod_sets: Iterable[tuple[int, Iterable[tuple[str, int]]]]) -> tuple[int, str]:
    """A job's size and its unit: its GPUs, or its pods if it has none. A pod set is a count and one pod's requests."""
    pods = gpus = 0
    for count, requests in pod_sets:
        pods += count
        gpus += count * sum(amount for resource, amount in requests if is_gpu(resource))
    return (math.ceil(gpus / 1000), "GPU") if gpus else (pods, "pod")


def within_32_bits(priorities: Iterable[int]) -> dict[int, int]:
    """Give each priority a value that Kubernetes takes, in the same order. As few as possible change."""
    ordered = sorted(set(priorities))
    lowest = -INT32_MAX - 1
    values = {}
    for index, priority in enumerate(ordered):
        highest = INT32_MAX - (len(ordered) - 1 - index)  # leaves room for those above it
        values[priority] = max(lowest, min(priority, highest))
        lowest = values[priority] + 1
    return values


class Replay:
    """Time 0 of the `submissions` is `origin`. They need the objects in `added`, and `notes` says what was supposed."""

    def __init__(
        self,
        past: Sequence[PastJob],
        objects: Sequence[Object],
        namespace: str,
        assumptions: Assumptions,
        taken: Iterable[str] = (),
    ) -> None:
        self.origin = min((job.arrival for job in past), default=0) // 1
        self._namespace, self._assumptions = namespace, assumptions
        self._flavors = {obj.metadata.name: obj.spec for obj in objects if isinstance(obj, ResourceFlavor)}
        self._cluster_queues = {obj.metadata.name for obj in objects if isinstance(obj, ClusterQueue)}
        self._namespaces: dict[str, list[str]] = defaultdict(list)  # of the LocalQueues of each name
        self._first_local_queue: dict[str, tuple[str, str]] = {}  # by ClusterQueue
        for obj in objects:
            if isinstance(obj, LocalQueue):
                self._namespaces[obj.metadata.name].append(obj.metadata.namespace)
                self._first_local_queue.setdefault(obj.spec.cluster_queue, (obj.metadata.namespace, obj.metadata.name))
        groups = [g for obj in objects if isinstance(obj, ClusterQueue | Cohort) for g in obj.spec.resource_groups]
        self._covered = {resource for group in groups for resource in group.covered_resources}
        self._only_queue = self._catch_all(
            {name for job in past for name in (job.shape.queue, job.shape.cluster_queue)}
        )
        self._priorities = within_32_bits(job.shape.priority for job in past if isinstance(job.shape.priority, int))
        self._added: dict[tuple[type, str], Object] = {}
        self._notes: dict[str, None] = {}
        self._readings: dict[Shape, GenericJob] = {}
        self.submissions = list(self._submissions(past, Counter(taken)))
        self.added, self.notes = list(self._added.values()), list(self._notes)

    def _note(self, note: str) -> None:
        self._notes[note] = None

    def _submissions(self, past: Sequence[PastJob], seen: Counter[str]) -> Iterator[Submission]:
        for job in past:
            shape = self._assumed(job)
            reading = self._readings.get(shape) or self._readings.setdefault(shape, self._job(shape))
            key = f"{reading.metadata.namespace}/{job.name}"
            seen[key] += 1
            key += f"#{seen[key]}" if seen[key] > 1 else ""
            arrival = round((job.arrival - self.origin) * SECOND)
            yield Submission(key, reading, arrival, max(1, round(job.run * SECOND)), 0)

    def _assumed(self, job: PastJob) -> Shape:
        shape, factor, backfill_up_to = job.shape, self._assumptions.limit_factor, self._assumptions.backfill_up_to
        if factor and shape.limit is None:
            rounds = math.ceil((shape.completions or shape.pods) / shape.pods)
            shape = shape._replace(limit=max(1, math.ceil(job.run * rounds * factor / HOUR)) * HOUR)
            self._note(f"Missing time limits are invented: {factor:g} times the run time, rounded up to an hour.")
        if backfill_up_to:
            size, _ = size_of((each.pods, each.requests) for each in shape.pod_sets)
            if size <= backfill_up_to:
                shape = shape._replace(backfill=True)
        return shape

    def _job(self, shape: Shape) -> GenericJob:
        namespace, queue = self._local_queue(shape)
        labels = {
            names.QUEUE_LABEL: queue,
            names.PRIORITY_CLASS_LABEL: self._priority_class(shape.priority),
            names.MAX_EXEC_TIME_LABEL: shape.limit,
        }
        annotations = {
            names.MIN_PARALLELISM_ANNOTATION: shape.minimum and min(shape.minimum, shape.pods),
            names.RESIZE_ANNOTATION: None if shape.resize is None else str(shape.resize).lower(),
            names.BACKFILL_ANNOTATION: shape.backfill and "true",
        }
        metadata = ObjectMeta(name="past", namespace=namespace, labels=_set(labels), annotations=_set(annotations))
        templates = [self._template(pods, shape) for pods in shape.pod_sets]
        if shape.other_pod_sets:
            return ReplayedPodSets(metadata, [each.pods for each in shape.pod_sets], templates)
        spec = JobSpec(parallelism=shape.pods, completions=shape.completions or shape.pods, template=templates[0])
        return ReplayedJob(Job(metadata=metadata, spec=spec))

    def _template(self, pods: PastPods, shape: Shape) -> Json:
        spec = {
            "containers": [{"name": "main", "resources": {"requests": self._requests(pods)}}],
            "nodeSelector": self._node_selector(pods, shape),
            "tolerations": [{"operator": "Exists"}],
        }
        return {"spec": spec}

    def _catch_all(self, named: set[str]) -> str:
        """The queue that takes every job: the only one, unless the history names it for some of them."""
        queues = self._namespaces.keys() or self._cluster_queues
        return next(iter(queues)) if len(queues) == 1 and not (named & (queues | self._cluster_queues)) else ""

    def _local_queue(self, shape: Shape) -> tuple[str, str]:
        """The namespace and name of the job's LocalQueue. One is added if it names a ClusterQueue that lacks one."""
        name = self._only_queue or shape.queue or names.DEFAULT_LOCAL_QUEUE
        if self._only_queue and shape.queue:
            self._note(f"The history names other queues, so every job goes to the only one here, {name}.")
        elif (
            not shape.queue
            and not self._only_queue
            and name not in self._namespaces
            and name not in self._cluster_queues
        ):
            raise ReplayError("a past job names no queue, and there are several; choose one with --set queue=NAME")
        namespace, homes = shape.namespace or self._namespace, self._namespaces.get(name, [])
        if len(homes) == 1 and (self._only_queue or not shape.namespace):
            return homes[0], name
        target = shape.cluster_queue if shape.cluster_queue in self._cluster_queues else name
        if namespace not in homes and target in self._cluster_queues:
            if not shape.namespace and target in self._first_local_queue:  # the queue may admit no other namespace
                return self._first_local_queue[target]
            metadata = ObjectMeta(name=name, namespace=namespace)
            self._added[LocalQueue, metadata.key] = LocalQueue(
                metadata=metadata, spec=LocalQueueSpec(cluster_queue=target)
            )
        return namespace, name

    def _priority_class(self, priority: int | str | None) -> str | None:
        if not isinstance(priority, int):
            return priority
        name = f"replayed.{priority}".replace("-", "minus")
        value = self._priorities[priority]
        self._added[WorkloadPriorityClass, name] = WorkloadPriorityClass(metadata=ObjectMeta(name=name), value=value)
        return name

    def _requests(self, pods: PastPods) -> dict[str, str]:
        requests = {}
        for asked, amount in pods.requests:
            resource = self._gpu_resource() if asked == GPU else asked
            if resource in self._covered:
                requests[resource] = format_quantity(amount, resource)
            else:
                self._note(f"No queue covers {resource}, so the past jobs' requests for it are left out.")
        return requests

    def _gpu_resource(self) -> str:
        chosen, found = self._assumptions.gpu_resource, sorted(filter(is_gpu, self._covered))
        if chosen and chosen not in self._covered:
            raise ReplayError(f"--gpu-resource: no queue covers {chosen!r}")
        if not chosen and len(found) != 1:
            have = f"cover {' and '.join(found)}" if found else "cover no resource with gpu in its name"
            raise ReplayError(f"the history has GPUs, and the queues {have}; choose one with --gpu-resource")
        return chosen or found[0]

    def _node_selector(self, pods: PastPods, shape: Shape) -> dict[str, str]:
        """Keep a job to the flavor that it ran on, since its run time was measured there."""
        if self._assumptions.any_flavor:
            return {}
        selector = dict(shape.node_selector)
        for name in pods.flavors:
            if flavor := self._flavors.get(name) or self._flavors.get(name.lower()):
                selector |= flavor.node_labels
            else:
                self._note(f"There is no ResourceFlavor {name}, so the jobs that ran on it may take any.")
        return selector


def _set(values: dict[str, Any]) -> dict[str, str]:
    return {key: str(value) for key, value in values.items() if value}
