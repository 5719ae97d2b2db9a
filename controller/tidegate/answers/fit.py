"""Whether a Job would start now. It is submitted to the model, and the scheduler decides."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from tidegate.answers.snapshot import Model
from tidegate.answers.standing import pods_held
from tidegate.answers.why import Why, why
from tidegate.api import names
from tidegate.api.cluster_queue import ClusterQueue
from tidegate.api.job import Job
from tidegate.api.meta import Object
from tidegate.api.timestamps import from_seconds
from tidegate.lifecycle.case import Case
from tidegate.lifecycle.job_rules import creation_faults
from tidegate.lifecycle.managed_job import ManagedJob
from tidegate.scheduling.decisions import Decision, GiveWay, Reason
from tidegate.scheduling.explain import explain, never_fits, pods_text
from tidegate.state.catalog import CATALOGUED

_SETUP = tuple(kind.model for kind in CATALOGUED)


@dataclass(slots=True, kw_only=True)
class Cost:
    job: str
    pods_before: int
    pods_after: int
    reason: Reason


@dataclass(slots=True, kw_only=True)
class Fit(Why):
    starts: Literal["yes", "no", "unknown"] = "no"
    pods: int = 0
    flavors: tuple[str, ...] = ()
    costs: tuple[Cost, ...] = ()


def fit(objects: Sequence[Object], model: Model) -> Iterator[Fit]:
    """Queues among the objects are applied first. Then come the Jobs in order, each after what the last has taken."""
    for obj in objects:
        if isinstance(obj, _SETUP):
            model.store.put(obj)
    model.decide()
    for number, job in enumerate((obj for obj in objects if isinstance(obj, Job)), 1):
        yield _fit(_as_stored(job, number, model), model)


def _as_stored(job: Job, number: int, model: Model) -> Job:
    """As the API server and the webhook would leave it."""
    given = job.metadata
    name = given.name or f"{given.generate_name}{number}"
    while f"{given.namespace}/{name}" in model.store.jobs.by_key:
        name += "-new"
    metadata = replace(
        given,
        name=name,
        uid=f"fit-{len(model.store.jobs.by_key)}",
        creation_timestamp=from_seconds(model.now + number),
        labels=model.catalog.default_labels(given) | given.labels,
        annotations={k: v for k, v in given.annotations.items() if k != names.WANTED_PARALLELISM_ANNOTATION},
    )
    return Job(metadata=metadata, spec=replace(job.spec, suspend=True))


def _fit(source: Job, model: Model) -> Fit:
    job, key = ManagedJob(source), source.metadata.key
    if not model.catalog.manages(job):
        told = why(source, model)
        return Fit(job=key, summary=told.summary, warnings=told.warnings, starts="yes", pods=job.size)
    if faults := creation_faults(source):
        return Fit(job=key, summary="would be refused", causes=tuple(faults))
    if job.prebuilt_name:
        return Fit(job=key, summary="may or may not start", starts="unknown", causes=("Its Workload is prebuilt",))
    model.store.put(source)
    model.give_workload(job)
    decisions, case, told = model.decide(), model.case_of(source), why(source, model)
    if case is None:
        return Fit(job=key, summary="would not start", causes=told.causes, warnings=told.warnings)
    answer = _started(case, decisions, model) or _refused(case, told, model)
    if doubt := _doubt(case, answer, model):
        answer = Fit(job=key, summary="may or may not start", starts="unknown", causes=(doubt,))
    return replace(answer, warnings=told.warnings)


def _started(case: Case, decisions: list[Decision], model: Model) -> Fit | None:
    key = case.workload.metadata.key
    entry = model.books.entries.get(key)
    if entry is None or entry.grant is None:
        return None
    grant, queue = entry.grant, model.books.queues[entry.queue]
    flavors = tuple(sorted({flavor for flavor, _ in grant.unit}))
    causes = [] if grant.held else ["It would start once other pods have stopped"]
    if any(queue.borrowed(slot) > 0 for slot in grant.unit):
        causes.append("It would borrow from its cohort")
    checks = model.catalog.checks_on(entry.queue, flavors)
    causes += (f"It would first have to pass the admission check {name}" for name in checks)
    size = f"{grant.planned} of {pods_text(entry.demand.pod_sets[0].wanted)}"
    where = f" on flavor {', '.join(flavors)}" if flavors else ""
    victims = {each.key: each for each in decisions if isinstance(each, GiveWay) and each.for_key == key}
    return Fit(
        job=model.name(key),
        summary=f"would start with {size}{where} in ClusterQueue {entry.queue}",
        causes=tuple(causes),
        starts="yes",
        pods=grant.planned,
        flavors=flavors,
        costs=tuple(_cost(victim, model) for victim in victims.values()),
    )


def _cost(victim: GiveWay, model: Model) -> Cost:
    before = pods_held(model.books.entries[victim.key], model.case(victim.key))
    return Cost(job=model.name(victim.key), pods_before=before, pods_after=victim.pods, reason=victim.reason)


def _refused(case: Case, told: Why, model: Model) -> Fit:
    key = case.workload.metadata.key
    wait = model.store.records[key].obstacle or explain(model.books.entries[key], model.books)
    return Fit(
        job=told.job,
        summary="would not start now",
        causes=(wait.message,),
        ahead=told.ahead,
        shortages=told.shortages,
        remedies=told.remedies,
    )


def _doubt(case: Case, answer: Fit, model: Model) -> str:
    """What is hidden that could turn the answer."""
    workload, hidden = case.workload, model.snapshot.hidden
    ref, entry = workload.spec.priority_class_ref, model.books.entries.get(workload.metadata.key)
    if model.catalog.local_queue_of(workload) is None or (case.job and case.job.held):
        return ""
    if model.sight == "namespace":
        return "The quota of its ClusterQueue is hidden from you"
    if ref and ref.kind in hidden:
        return f"Its {ref.kind} is hidden from you"
    if "RuntimeClass" in hidden and workload.spec.pod_sets[0].template.spec.runtime_class_name:
        return "Its RuntimeClass is hidden from you"
    if model.sight == "cluster" or entry is None or never_fits(entry.demand, model.books.queues[entry.queue]):
        return ""
    if answer.starts == "no" or answer.costs:
        return "Too little quota is free, and whether the Jobs that hold it would give way is hidden from you"
    stored = (obj for obj in model.snapshot.objects if isinstance(obj, ClusterQueue))
    queue = next((queue for queue in stored if queue.metadata.name == entry.queue), None)
    if queue and model.snapshot.hides_who_may_use(queue):
        return "The quota is free, but the namespace's labels, which the ClusterQueue selects by, are hidden from you"
    if queue and queue.status.pending_workloads and model.books.queues[entry.queue].rules.strict:
        return "The quota is free, but its ClusterQueue is StrictFIFO and others wait there"
    return ""
