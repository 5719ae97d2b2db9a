"""Whether a Job would start now. It is sent to a private copy of the cluster, whose scheduler decides."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count

from tidegate.answers.deployments import as_job
from tidegate.answers.nodes import occupants, places_of, places_text
from tidegate.answers.snapshot import Model, Snapshot, rehearse
from tidegate.answers.stops import stall_of
from tidegate.answers.unnamed import times
from tidegate.answers.why import why
from tidegate.api.cluster_queue import ClusterQueue
from tidegate.api.kinds import BY_MODEL, NODE
from tidegate.api.meta import Object
from tidegate.api.names import POD_GROUP_LABEL
from tidegate.api.timestamps import from_seconds
from tidegate.api.visibility.why import Cost, FitResult, Why
from tidegate.api.workload import STOP_OVERDUE
from tidegate.integrations.generic import GenericJob, job_key
from tidegate.integrations.pods.group import PodGroup
from tidegate.integrations.pods.member import QUEUED_POD, group_name
from tidegate.integrations.pods.serving import Deployment
from tidegate.lifecycle.context import ReconcileContext
from tidegate.scheduling import Decision, Preempt, pods_text
from tidegate.scheduling.view import WorkloadView
from tidegate.state.catalog import CATALOGUED
from tidegate.state.rehearsal import Rehearsal

_SETUP = tuple(kind.model for kind in (*CATALOGUED, NODE))


class DryRun:
    """A private copy of a cluster, which keeps the Jobs that are sent to it."""

    def __init__(self, snapshot: Snapshot, rehearsal: Rehearsal | None = None) -> None:
        self.snapshot = snapshot
        self.rehearsal = rehearsal or rehearse(snapshot)
        self._catalog = self.rehearsal.catalog
        self._knows_the_nodes = bool(self._catalog.topologies)  # they are read only while a Topology is in use
        if not self._catalog.ignores_nodes:
            self.rehearsal.take_nodes_as_listed()

    def model(self) -> Model:
        """Return a model of the cluster as it is now. It holds until the next Job is sent."""
        return Model(self.snapshot, self.rehearsal)

    def send(self, objects: Sequence[Object]) -> Iterator[FitResult]:
        """Answer for each Job in order, after what those before it have taken. Queues among the objects come first."""
        self.rehearsal.put(obj for obj in objects if isinstance(obj, _SETUP))
        self._knows_the_nodes |= any(type(obj) is NODE.model for obj in (*objects, *self.snapshot.objects))
        self.rehearsal.catch_up()
        self._give_up_stalled_stops()
        self.rehearsal.decide()

        numbers = count(1)
        for members in self._catalog.frameworks.grouped(objects):
            job, faults = self._reviewed([self._as_sent(member, next(numbers)) for member in members])
            played = job
            if isinstance(job, Deployment) and self._catalog.manages(job) and job.replicas:
                played = as_job(job)
            yield replace(self._answer(played, faults), job=job.key, kind=job.kind.kind)

    def _give_up_stalled_stops(self) -> None:
        """Count on no stop that has stalled, as the controller soon will not."""
        model = self.model()
        for entry in model.view.workloads():
            if entry.is_losing_pods and entry.key in model.records:
                context = model.context(entry.key)
                stall = stall_of(context, model)
                if stall and not context.has(STOP_OVERDUE):
                    self.rehearsal.give_up_stop(entry.key, stall)

    def _as_sent(self, obj: Object, number: int) -> Object:
        """Return the object as the API server would hand it to the webhook, under a name that is not taken."""
        given = obj.metadata
        kind = BY_MODEL[type(obj)]
        jobs = self.rehearsal.jobs.by_key
        name = given.name or f"{given.generate_name}{number}"
        while self.rehearsal.has(kind, f"{given.namespace}/{name}"):
            name += "-new"
        created_at = from_seconds(self.rehearsal.now + number)
        metadata = replace(given, name=name, uid=f"fit-{number}-{len(jobs)}", creation_timestamp=created_at)
        group = group_name(obj) if kind is QUEUED_POD else ""
        while group and job_key(kind, f"{given.namespace}/{group}", is_group=True) in jobs:
            group += "-new"
            metadata.labels = given.labels | {POD_GROUP_LABEL: group}
        return replace(obj, metadata=metadata)

    def _reviewed(self, members: list[Object]) -> tuple[GenericJob, list[str]]:
        """Put one job's objects through the webhook. Return the job, and the faults for which it would be refused."""
        frameworks = self._catalog.frameworks
        integration = frameworks.by_model[type(members[0])]
        stored = []
        faults: list[str] = []
        for member in members:
            obj, verdict = integration.created(member, self._catalog)
            stored.append(obj)
            faults += verdict.faults
        return frameworks.read(stored), list(dict.fromkeys(faults))

    def _answer(self, job: GenericJob, faults: list[str]) -> FitResult:
        pods = [member.pod for member in job.pods] if isinstance(job, PodGroup) else []
        source = pods[0] if job.is_group else job.source
        if not self._catalog.manages(job):
            told = why(source, self.model())
            return FitResult(job=job.key, summary=told.summary, warnings=told.warnings, starts="yes", pods=job.total)
        if faults:
            return FitResult(job=job.key, summary="would be refused", causes=tuple(faults))
        if job.prebuilt_name:
            return _unknown(job.key, "Its Workload is prebuilt")
        self.rehearsal.put((source, *pods))
        self.rehearsal.give_workload(job)
        decisions = self.rehearsal.decide()
        model = self.model()
        if not self._knows_the_nodes and any(map(model.view.uses_nodes, model.jobs.workloads_of(job.metadata.uid))):
            return _unknown(job.key, "No Topology is in use yet, so the nodes are not known; add them to the file")
        return _outcome(source, decisions, model)


def _outcome(source: Object, decisions: list[Decision], model: Model) -> FitResult:
    """Word what has become of a job that was just sent."""
    told = why(source, model)
    context = model.context_of(source)
    if context is None:
        return FitResult(job=told.job, summary="would not start", causes=told.causes, warnings=told.warnings)
    key = context.workload.metadata.key
    entry = model.view.workload(key)
    answer = _started(entry, decisions, model) if entry and entry.grant else _refused(key, told, model)
    answer.estimate = told.estimate
    if doubt := _doubt(context, answer, model):
        answer = _unknown(told.job, doubt)
    return replace(answer, warnings=told.warnings)


def _unknown(job: str, cause: str) -> FitResult:
    return FitResult(job=job, summary="may or may not start", starts="unknown", causes=(cause,))


def _started(entry: WorkloadView, decisions: list[Decision], model: Model) -> FitResult:
    places = places_of(entry)
    causes = []
    if entry.is_nominated:
        causes.append("It would start once other pods have stopped")
    if model.view.borrows(entry.key):
        causes.append("It would borrow from its cohort")
    if places:
        causes.append(f"Its pods would go: {places_text(places)}")
    for check in model.catalog.checks_on(entry.queue, entry.flavors):
        causes.append(f"It would first have to pass the admission check {check}")

    wanted = sum(pods.wanted for pods in entry.demand.pod_sets)
    where = f" on flavor {', '.join(entry.flavors)}" if entry.flavors else ""
    victims = {each.key: each for each in decisions if isinstance(each, Preempt) and each.for_key == entry.key}
    return FitResult(
        job=model.name(entry.key),
        summary=f"would start with {entry.planned_pods} of {pods_text(wanted)}{where} in ClusterQueue {entry.queue}",
        causes=tuple(causes),
        starts="yes",
        pods=entry.planned_pods,
        flavors=entry.flavors,
        places=places,
        costs=tuple(_costs(victims.values(), model)),
    )


def _costs(preemptions: Iterable[Preempt], model: Model) -> Iterator[Cost]:
    """Say what each victim loses. Those that are unnamed and fare alike are one victim."""
    alike: dict[tuple[str, str, bool], list[WorkloadView]] = defaultdict(list)
    for preemption in preemptions:
        victim = model.view.workload(preemption.key)
        assert victim
        alike[model.name(victim.key), preemption.reason, bool(victim.planned_pods)].append(victim)
    for (name, reason, _), victims in alike.items():
        yield Cost(
            job=times(name, len(victims)),
            pods_before=sum(victim.held_pods for victim in victims),
            pods_after=sum(victim.planned_pods for victim in victims),
            reason=reason,
            series=model.series(victims[0].key),
        )


def _refused(key: str, told: Why, model: Model) -> FitResult:
    wait = model.records[key].obstacle or model.view.why_waiting(key, model.shows)
    return FitResult(
        job=told.job,
        summary="would not start now",
        causes=(wait.message, *occupants(told.nodes)) if wait else (),
        nodes=told.nodes,
        ahead=told.ahead,
        line=told.line,
        shortages=told.shortages,
        remedies=told.remedies,
    )


def _doubt(context: ReconcileContext, answer: FitResult, model: Model) -> str:
    """Say what is hidden from the reader that could turn the answer, or ""."""
    workload = context.workload
    hidden = model.snapshot.hidden
    ref = workload.spec.priority_class_ref
    if model.catalog.local_queue_of(workload) is None or (context.job and context.job.on_hold):
        return ""
    if model.visibility == "namespace":
        return "The quota of its ClusterQueue is hidden from you"
    if ref and ref.kind in hidden:
        return f"Its {ref.kind} is hidden from you"
    if "RuntimeClass" in hidden and any(pods.template.spec.runtime_class_name for pods in workload.spec.pod_sets):
        return "Its RuntimeClass is hidden from you"
    entry = model.view.workload(workload.metadata.key)
    if model.visibility == "cluster" or entry is None or model.view.never_fits(entry.key):
        return ""
    if answer.starts == "no" or answer.costs:
        return "Too little quota is free, and whether the Jobs that hold it may be preempted is hidden from you"
    if any(model.catalog.flavor(name).topology_name for name in answer.flavors):
        return "The quota is free, but the nodes, which must have room too, are hidden from you"
    stored = (obj for obj in model.snapshot.objects if isinstance(obj, ClusterQueue))
    queue = next((queue for queue in stored if queue.metadata.name == entry.queue), None)
    if queue and model.snapshot.hides_who_may_use(queue):
        return "The quota is free, but the namespace's labels, which the ClusterQueue selects by, are hidden from you"
    if queue and queue.status.pending_workloads and model.view.queue(entry.queue).rules.strict:
        return "The quota is free, but its ClusterQueue is StrictFIFO and others wait there"
    return ""
