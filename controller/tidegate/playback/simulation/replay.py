"""Turns jobs that have run, here or on another scheduler, into Jobs for the given queues."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from tidegate.api import names
from tidegate.api.cluster_queue import ClusterQueue
from tidegate.api.cohort import Cohort
from tidegate.api.fields import INT32_MAX, Json
from tidegate.api.job import Job, JobSpec
from tidegate.api.meta import Object, ObjectMeta
from tidegate.api.priority_class import WorkloadPriorityClass
from tidegate.api.quantity import format_quantity
from tidegate.api.resource_flavor import ResourceFlavor
from tidegate.integrations.batch_job import BatchJob
from tidegate.integrations.generic import GenericJob
from tidegate.playback.clock import SECOND, run_length
from tidegate.playback.simulation.past_job import PastJob, PastPods, PastShape, ReplayedPodSets, ReplayError
from tidegate.playback.simulation.routes import Routes
from tidegate.playback.simulation.submission import Submission

GPU = "gpu"  # stands for whichever resource the queues count GPUs in
HOUR = 3600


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
    pods = 0
    gpus = 0
    for count, requests in pod_sets:
        pods += count
        gpus += count * sum(amount for resource, amount in requests if is_gpu(resource))
    if gpus:
        return math.ceil(gpus / 1000), "GPU"
    return pods, "pod"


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
    """The submissions that stand in for past jobs. Their time 0 is `origin`.

    They need the objects in `added` besides the given ones, and `notes` says what was supposed.
    """

    def __init__(
        self,
        past: Sequence[PastJob],
        objects: Sequence[Object],
        namespace: str,
        assumptions: Assumptions,
        taken: Iterable[str],
    ) -> None:
        """`taken` has the keys of the other submissions."""
        self.origin = min((job.arrival for job in past), default=0) // 1
        self._assumptions = assumptions
        self._routes = Routes(objects, past, namespace)
        self._flavors = {obj.metadata.name: obj.spec for obj in objects if isinstance(obj, ResourceFlavor)}
        self._covered = _covered_resources(objects)
        self._priorities = within_32_bits(job.shape.priority for job in past if isinstance(job.shape.priority, int))
        self._priority_classes: dict[str, WorkloadPriorityClass] = {}
        self._notes: dict[str, None] = {}
        self.submissions = list(self._submissions(past, taken))
        self.added: list[Object] = [*self._routes.added.values(), *self._priority_classes.values()]
        self.notes = [*self._routes.notes, *self._notes]

    def _note(self, note: str) -> None:
        self._notes[note] = None

    def _submissions(self, past: Sequence[PastJob], taken: Iterable[str]) -> Iterator[Submission]:
        stand_ins: dict[PastShape, GenericJob] = {}
        uses = Counter(taken)  # of each key
        for job in past:
            shape = self._assumed(job)
            if shape not in stand_ins:
                stand_ins[shape] = self._stand_in(shape)
            stand_in = stand_ins[shape]
            key = f"{stand_in.metadata.namespace}/{job.name}"
            uses[key] += 1
            if uses[key] > 1:
                key = f"{key}#{uses[key]}"
            arrival = round((job.arrival - self.origin) * SECOND)
            yield Submission(key, stand_in, arrival, run_length(job.run))

    def _assumed(self, job: PastJob) -> PastShape:
        """The job's shape, with the limit and the loan that the assumptions give it."""
        shape = job.shape
        factor = self._assumptions.limit_factor
        if factor and shape.limit is None:
            rounds = math.ceil((shape.completions or shape.pods) / shape.pods)
            hours = max(1, math.ceil(job.run * rounds * factor / HOUR))
            shape = shape._replace(limit=hours * HOUR)
            self._note(f"Missing time limits are invented: {factor:g} times the run time, rounded up to an hour.")
        if self._assumptions.backfill_up_to:
            size, _ = size_of((each.pods, each.requests) for each in shape.pod_sets)
            if size <= self._assumptions.backfill_up_to:
                shape = shape._replace(backfill=True)
        return shape

    def _stand_in(self, shape: PastShape) -> GenericJob:
        """A suspended job of that shape. With one pod set it is a Job, whatever kind the past job was."""
        metadata = self._metadata(shape)
        templates = [self._template(pods, shape) for pods in shape.pod_sets]
        if shape.other_pod_sets:
            return ReplayedPodSets(metadata, [each.pods for each in shape.pod_sets], templates)
        completions = shape.completions or shape.pods
        spec = JobSpec(suspend=True, parallelism=shape.pods, completions=completions, template=templates[0])
        return BatchJob(Job(metadata=metadata, spec=spec))

    def _metadata(self, shape: PastShape) -> ObjectMeta:
        namespace, queue = self._routes.local_queue(shape)
        labels = {names.QUEUE_LABEL: queue}
        if priority_class := self._priority_class(shape.priority):
            labels[names.PRIORITY_CLASS_LABEL] = priority_class
        if shape.limit:
            labels[names.MAX_EXEC_TIME_LABEL] = str(shape.limit)
        annotations = {}
        if shape.minimum:
            annotations[names.MIN_PARALLELISM_ANNOTATION] = str(min(shape.minimum, shape.pods))
        if shape.resize is not None:
            annotations[names.RESIZE_ANNOTATION] = str(shape.resize).lower()
        if shape.backfill:
            annotations[names.BACKFILL_ANNOTATION] = "true"
        return ObjectMeta(name="past", namespace=namespace, labels=labels, annotations=annotations)

    def _template(self, pods: PastPods, shape: PastShape) -> Json:
        spec = {
            "containers": [{"name": "main", "resources": {"requests": self._requests(pods)}}],
            "nodeSelector": self._node_selector(pods, shape),
            "tolerations": [{"operator": "Exists"}],
        }
        return {"spec": spec}

    def _priority_class(self, priority: int | str | None) -> str | None:
        """The name of the job's WorkloadPriorityClass. One is added for a priority that is given as a number."""
        if not isinstance(priority, int):
            return priority
        name = f"replayed.{priority}".replace("-", "minus")
        value = self._priorities[priority]
        self._priority_classes[name] = WorkloadPriorityClass(metadata=ObjectMeta(name=name), value=value)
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
        """The resource that a table's GPUs are counted in."""
        if chosen := self._assumptions.gpu_resource:
            if chosen not in self._covered:
                raise ReplayError(f"--gpu-resource: no queue covers {chosen!r}")
            return chosen
        found = sorted(filter(is_gpu, self._covered))
        if len(found) != 1:
            covered = " and ".join(found) or "no resource with gpu in its name"
            raise ReplayError(f"the history has GPUs, and the queues cover {covered}; choose one with --gpu-resource")
        return found[0]

    def _node_selector(self, pods: PastPods, shape: PastShape) -> dict[str, str]:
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


def _covered_resources(objects: Sequence[Object]) -> set[str]:
    covered: set[str] = set()
    for obj in objects:
        if isinstance(obj, ClusterQueue | Cohort):
            for group in obj.spec.resource_groups:
                covered.update(group.covered_resources)
    return covered
