"""Whether a Job would start now. It is submitted to the model, and the scheduler decides."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Literal

from tidegate.answers.answer import Why
from tidegate.answers.deployments import as_job
from tidegate.answers.nodes import occupants, places_of, places_text
from tidegate.answers.snapshot import Model
from tidegate.answers.stops import give_up_stalled
from tidegate.answers.why import why
from tidegate.api.cluster_queue import ClusterQueue
from tidegate.api.kinds import BY_MODEL, NODE
from tidegate.api.meta import Object
from tidegate.api.names import POD_GROUP_LABEL
from tidegate.api.timestamps import from_seconds
from tidegate.integrations.generic import GenericJob, job_key
from tidegate.integrations.pods.group import PodGroup
from tidegate.integrations.pods.member import QUEUED_POD, group_name
from tidegate.integrations.pods.serving import Deployment
from tidegate.lifecycle.context import ReconcileContext
from tidegate.scheduling import Decision, Preempt, Reason, never_fits, pods_text
from tidegate.state.catalog import CATALOGUED

_SETUP = tuple(kind.model for kind in (*CATALOGUED, NODE))


@dataclass(slots=True, kw_only=True)
class Cost:
    job: str
    pods_before: int
    pods_after: int
    reason: Reason
    series: str = ""


@dataclass(slots=True, kw_only=True)
class FitResult(Why):
    starts: Literal["yes", "no", "unknown"] = "no"
    pods: int = 0
    flavors: tuple[str, ...] = ()
    costs: tuple[Cost, ...] = ()

    @property
    def waits(self) -> bool:
        return True


def fit(objects: Sequence[Object], model: Model) -> Iterator[FitResult]:
    """Answer for each Job in order, after what those before it have taken. Queues among the objects come first."""
    for obj in objects:
        if isinstance(obj, _SETUP):
            model.store.put(obj)
    model.state.catch_up(model.now)
    give_up_stalled(model)
    model.decide()
    numbers = count(1)
    for members in model.frameworks.grouped(objects):
        integration = model.frameworks.by_model[type(members[0])]
        created = [integration.created(_as_sent(each, next(numbers), model), model.catalog) for each in members]
        job = model.frameworks.read([source for source, _ in created])
        faults = [*dict.fromkeys(fault for _, verdict in created for fault in verdict.faults)]
        played = as_job(job) if isinstance(job, Deployment) and model.catalog.manages(job) and job.replicas else job
        yield replace(_fit(played, faults, model), job=job.key, kind=job.kind.kind)


def _as_sent(job: Object, number: int, model: Model) -> Object:
    """The job as the API server would hand it to the webhook."""
    given, kind = job.metadata, BY_MODEL[type(job)]
    name = given.name or f"{given.generate_name}{number}"
    while model.store.get(kind, f"{given.namespace}/{name}"):
        name += "-new"
    uid, at = f"fit-{number}-{len(model.store.jobs.by_key)}", from_seconds(model.now + number)
    metadata = replace(given, name=name, uid=uid, creation_timestamp=at)
    group = group_name(job) if kind is QUEUED_POD else ""
    while group and job_key(kind, f"{given.namespace}/{group}", is_group=True) in model.store.jobs.by_key:
        group += "-new"
        metadata.labels = given.labels | {POD_GROUP_LABEL: group}
    return replace(job, metadata=metadata)


def _fit(job: GenericJob, faults: list[str], model: Model) -> FitResult:
    pods = [member.pod for member in job.pods] if isinstance(job, PodGroup) else []
    source, key = pods[0] if job.is_group else job.source, job.key
    if not model.catalog.manages(job):
        told = why(source, model)
        return FitResult(job=key, summary=told.summary, warnings=told.warnings, starts="yes", pods=job.total)
    if faults:
        return FitResult(job=key, summary="would be refused", causes=tuple(faults))
    if job.prebuilt_name:
        return FitResult(
            job=key, summary="may or may not start", starts="unknown", causes=("Its Workload is prebuilt",)
        )
    for obj in (source, *pods):
        model.store.put(obj)
    model.store.mark(model.store.jobs.read_groups())
    model.give_workload(job)
    decisions, context, told = model.decide(), model.context_of(source), why(source, model)
    if context is None:
        return FitResult(job=key, summary="would not start", causes=told.causes, warnings=told.warnings)
    answer = _started(context, decisions, model) or _refused(context, told, model)
    answer.estimate = told.estimate
    if doubt := _doubt(context, answer, model):
        answer = FitResult(job=key, summary="may or may not start", starts="unknown", causes=(doubt,))
    return replace(answer, warnings=told.warnings)


def _started(context: ReconcileContext, decisions: list[Decision], model: Model) -> FitResult | None:
    key = context.workload.metadata.key
    entry = model.scheduler.workloads.get(key)
    if entry is None or entry.grant is None:
        return None
    grant, queue = entry.grant, model.scheduler.queues[entry.queue]
    flavors = tuple(sorted({flavor for flavor, _ in grant.usage(grant.planned)}))
    causes = [] if grant.held else ["It would start once other pods have stopped"]
    if any(queue.borrowed(slot) > 0 for slot in grant.usage(grant.planned)):
        causes.append("It would borrow from its cohort")
    if places := places_of(entry):
        causes.append(f"Its pods would go: {places_text(places)}")
    checks = model.catalog.checks_on(entry.queue, flavors)
    causes += (f"It would first have to pass the admission check {name}" for name in checks)
    pods = sum(grant.planned)
    size = f"{pods} of {pods_text(sum(each.wanted for each in entry.demand.pod_sets))}"
    where = f" on flavor {', '.join(flavors)}" if flavors else ""
    victims = {each.key: each for each in decisions if isinstance(each, Preempt) and each.for_key == key}
    return FitResult(
        job=model.name(key),
        summary=f"would start with {size}{where} in ClusterQueue {entry.queue}",
        causes=tuple(causes),
        starts="yes",
        pods=pods,
        flavors=flavors,
        places=places,
        costs=tuple(_cost(victim, model) for victim in victims.values()),
    )


def _cost(victim: Preempt, model: Model) -> Cost:
    grant = model.scheduler.workloads[victim.key].granted
    before = sum(grant.held)
    after = sum(grant.planned)
    name, series = model.name(victim.key), model.series(victim.key)
    return Cost(job=name, pods_before=before, pods_after=after, reason=victim.reason, series=series)


def _refused(context: ReconcileContext, told: Why, model: Model) -> FitResult:
    key = context.workload.metadata.key
    wait = model.store.records[key].obstacle or model.scheduler.explain(key)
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
    """What is hidden that could turn the answer."""
    workload, hidden = context.workload, model.snapshot.hidden
    ref, entry = workload.spec.priority_class_ref, model.scheduler.workloads.get(workload.metadata.key)
    if model.catalog.local_queue_of(workload) is None or (context.job and context.job.on_hold):
        return ""
    if model.visibility == "namespace":
        return "The quota of its ClusterQueue is hidden from you"
    if ref and ref.kind in hidden:
        return f"Its {ref.kind} is hidden from you"
    if "RuntimeClass" in hidden and any(pods.template.spec.runtime_class_name for pods in workload.spec.pod_sets):
        return "Its RuntimeClass is hidden from you"
    if model.visibility == "cluster" or entry is None or never_fits(entry.demand, model.scheduler.queues[entry.queue]):
        return ""
    if answer.starts == "no" or answer.costs:
        return "Too little quota is free, and whether the Jobs that hold it may be preempted is hidden from you"
    if any(model.catalog.flavor(name).topology_name for name in answer.flavors):
        return "The quota is free, but the nodes, which must have room too, are hidden from you"
    stored = (obj for obj in model.snapshot.objects if isinstance(obj, ClusterQueue))
    queue = next((queue for queue in stored if queue.metadata.name == entry.queue), None)
    if queue and model.snapshot.hides_who_may_use(queue):
        return "The quota is free, but the namespace's labels, which the ClusterQueue selects by, are hidden from you"
    if queue and queue.status.pending_workloads and model.scheduler.queues[entry.queue].rules.strict:
        return "The quota is free, but its ClusterQueue is StrictFIFO and others wait there"
    return ""
