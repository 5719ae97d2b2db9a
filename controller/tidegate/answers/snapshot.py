"""What one reader could see of a cluster at one moment, and the model that questions about it are put to."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self

from tidegate.answers.folding import some_jobs
from tidegate.answers.unfinished import Unfinished
from tidegate.answers.unnamed import unnamed
from tidegate.api import kinds
from tidegate.api.cluster_queue import ClusterQueue
from tidegate.api.configuration import Configuration
from tidegate.api.meta import LabelSelector, Object, ObjectMeta
from tidegate.api.visibility.status import Visibility
from tidegate.api.workload import Workload
from tidegate.integrations.frameworks import Frameworks
from tidegate.integrations.generic import GenericJob, job_key
from tidegate.lifecycle.context import ReconcileContext
from tidegate.playback.forecast import Forecast
from tidegate.scheduling import mention, workload_key
from tidegate.scheduling.view import TreeName
from tidegate.state.cluster import ClusterState
from tidegate.state.rehearsal import Rehearsal, is_hidden

PodsRead = Literal["all", "namespace", "none"]
Audience = frozenset[str] | None  # the namespaces whose names the asker may know, or None for all

_QUEUE_KINDS = {"ClusterQueue", "Cohort", "ResourceFlavor", "AdmissionCheck"}
_JOB_KINDS = {"Job", "Workload", "LocalQueue"}  # another namespace's Workloads mean little without the other two
_BY_UID = re.compile(mention("", is_named=False) + r" \(uid (?P<uid>[^)]+)\)")
_SERIAL = re.compile(r"(?<=[-.])[a-z]*\d.*|\d+$")  # from the first later word with a digit, or else the last digits


@dataclass(frozen=True)
class Snapshot:
    objects: Sequence[Object]
    configuration: Configuration
    now: float
    namespace: str = "default"
    hidden: frozenset[str] = frozenset()  # the kinds that could not be listed across the cluster
    pods_read: PodsRead = "none"  # of the pods of queued jobs
    audience: Audience = None

    @property
    def visibility(self) -> Visibility:
        if self.hidden & _QUEUE_KINDS:
            return "namespace"
        unsure = any(self.hides_who_may_use(obj) for obj in self.objects if isinstance(obj, ClusterQueue))
        if unsure or "Node" in self.hidden or not self.has_every_job:
            return "queues"
        return "cluster"

    @property
    def has_every_job(self) -> bool:
        """Whether the Jobs of all namespaces are in sight, even if the decisions about them cannot be repeated."""
        return not self.hidden & _JOB_KINDS

    def asked_by(self, namespace: str, audience: Audience, also: Sequence[Object] = ()) -> Self:
        """Return the snapshot for somebody's question, which may bring objects along."""
        objects = [*self.objects, *also] if also else self.objects
        return replace(self, objects=objects, namespace=namespace, audience=audience)

    def shows(self, key: str) -> bool:
        """Whether the asker may know the names in a namespace, given that or the key of anything in it."""
        return self.audience is None or key.partition("/")[0] in self.audience

    def has_pods_of(self, namespace: str) -> bool:
        """Whether a job there that has no pod in sight really has none."""
        return self.pods_read == "all" or (self.pods_read == "namespace" and namespace == self.namespace)

    def hides_who_may_use(self, queue: ClusterQueue) -> bool:
        """Whether the queue selects namespaces by labels that the reader cannot see."""
        return "Namespace" in self.hidden and queue.spec.namespace_selector not in (None, LabelSelector())


class ClusterReading(NamedTuple):
    """A snapshot, with notes for the user on what was hidden or assumed."""

    snapshot: Snapshot
    notes: list[str]


def rehearse(snapshot: Snapshot) -> Rehearsal:
    """Rebuild the controller's state. If all that decisions rest on is in sight, make those that are due."""
    visibility = snapshot.visibility
    rehearsal = Rehearsal(ClusterState(snapshot.configuration), snapshot.now)
    frameworks = rehearsal.catalog.frameworks
    for integration in frameworks.enabled:
        if integration.kind is not kinds.JOB and integration.kind.resource in snapshot.hidden:
            frameworks.overlook(integration.kind)
    if visibility != "cluster":
        rehearsal.catalog.ignore_nodes()
    rehearsal.catalog.has_cluster_queues = visibility != "namespace"

    rehearsal.put(_usable_objects(snapshot, frameworks))
    for job in list(rehearsal.jobs.by_key.values()):
        rehearsal.give_workload(job)
    rehearsal.catch_up()
    if visibility == "cluster":
        rehearsal.decide()
    elif visibility == "queues":
        rehearsal.add_hidden_holders()
    return rehearsal


def _usable_objects(snapshot: Snapshot, frameworks: Frameworks) -> Iterator[Object]:
    """Yield the objects that the controller watches, and that make sense beside what is hidden."""
    hides_queues = snapshot.visibility == "namespace"
    has_every_job = snapshot.has_every_job
    for obj in snapshot.objects:
        integration = frameworks.by_model.get(type(obj))
        if integration and not integration.watched:
            continue
        if not has_every_job and obj.metadata.namespace not in ("", snapshot.namespace):
            continue
        if not isinstance(obj, ClusterQueue):
            yield obj
        elif hides_queues:
            continue
        elif snapshot.hides_who_may_use(obj):  # the reader's namespace gets the benefit of the doubt
            yield replace(obj, spec=replace(obj.spec, namespace_selector=LabelSelector()))
        else:
            yield obj


class Model:
    """A snapshot as the controller would see it: its objects, and a frozen `view` of the scheduler.

    No question changes it, so any number can be asked, in any order. The controller passes a `rehearsal` of its own
    state, and `fit` one to which it has sent further Jobs.
    """

    def __init__(self, snapshot: Snapshot, rehearsal: Rehearsal | None = None) -> None:
        rehearsal = rehearsal or rehearse(snapshot)
        self.snapshot = snapshot
        self.visibility = snapshot.visibility
        self.now = rehearsal.now
        self.view = rehearsal.view()
        self.catalog = rehearsal.catalog
        self.frameworks = rehearsal.catalog.frameworks
        self.jobs = rehearsal.jobs
        self.cron_runs = rehearsal.cron_runs
        self.records = rehearsal.records
        self.unfinished = Unfinished(self.records)
        self.stuck: Mapping[str, str] = rehearsal.stuck
        # Only the look-ups of the rehearsal are taken over, and nothing that would change it.
        self.stored = rehearsal.stored
        self.workload = rehearsal.workload
        self.context = rehearsal.context
        self.shape = rehearsal.shape
        self.why_inactive = rehearsal.why_inactive
        self._names: dict[str, str] = {}  # by the Workload's key, for this audience
        self.forecasts: dict[tuple[TreeName, int], Forecast] = {}  # by the tree and the effort

    def asked_by(self, namespace: str, audience: Audience, also: Sequence[Object] = ()) -> Self:
        """Return the model for somebody's question. All that is worked out, but for names, is shared."""
        model = copy(self)
        model.snapshot = self.snapshot.asked_by(namespace, audience, also)
        model._names = {}
        return model

    def shows(self, key: str) -> bool:
        return self.snapshot.shows(key)

    def job_of(self, source: Object) -> GenericJob:
        """Find the job that the object is or is a member of, whether or not it is queued."""
        integration = self.frameworks.by_model[type(source)]
        stored = self.jobs.job_of(integration.kind, source.metadata.key)
        return stored or integration.read(source)

    def context_of(self, source: Object) -> ReconcileContext | None:
        """Find the context of the Workload that serves the object's job."""
        job = self.jobs.job_of(kinds.BY_MODEL[type(source)], source.metadata.key)
        uid = job.metadata.uid if job else source.metadata.uid
        for key in self.jobs.workloads_of(uid):
            context = self.context(key)
            if context.job:
                return context
        return None

    def name(self, key: str) -> str:
        """Return the name to show for a Workload: its job's, if it has or had one and the asker may know it."""
        if key not in self._names:
            self._names[key] = self._find_name(key)
        return self._names[key]

    def _find_name(self, key: str) -> str:
        if is_hidden(key):
            return "Jobs that are hidden from you"
        key = workload_key(key)  # a scale-up goes by its Workload's name
        workload = self.workload(key)
        if not self.shows(key):
            return unnamed(self.catalog.cluster_queue_name(workload) if workload else "")
        if workload is None:
            return key if "/" in key else unnamed("")  # a uid is all that is left of it
        if job := self._job_served_by(workload):
            return job.key
        owner = self.frameworks.owner_of(workload)
        if owner and (integration := self.frameworks.of_owner(owner)):
            return job_key(integration.kind, f"{workload.metadata.namespace}/{owner.name}")
        return key

    def metadata(self, key: str) -> ObjectMeta:
        """Return the metadata of a Workload's job or, without one, its own."""
        workload = self.workload(key)
        if workload is None:
            return ObjectMeta()
        job = self._job_served_by(workload)
        return job.metadata if job else workload.metadata

    def series(self, key: str) -> str:
        """Return a pattern for the Jobs that are named like this Workload's, such as `team/sweep-*`, or ""."""
        prefix, _, name = self.name(key).rpartition("/")
        if not prefix:
            return ""
        stem = self.metadata(key).generate_name or _SERIAL.sub("", name, count=1)
        return "" if stem == name else f"{prefix}/{stem}*"

    def with_names(self, message: str) -> str:
        """Return a stored message with the name of each Workload that it gives by uid, if the asker may know that."""

        def named(found: re.Match[str]) -> str:
            key = self.catalog.references.resolve(found["uid"])
            return self.name(key) if self.shows(key) and self.workload(workload_key(key)) else found[0]

        return _BY_UID.sub(named, message)

    def some(self, keys: Iterable[str], namespace: str = "") -> str:
        """Word the jobs of these Workloads briefly. Those in the namespace go by their bare names."""
        return some_jobs([(self.name(key), self.series(key)) for key in keys], namespace)

    def _job_served_by(self, workload: Workload) -> GenericJob | None:
        return self.jobs.by_uid.get(self.frameworks.job_uid_of(workload))
