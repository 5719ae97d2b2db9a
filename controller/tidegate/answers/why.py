"""Why a Job waits, or runs with fewer pods than it wants."""

from dataclasses import dataclass

from tidegate.answers.line import line_of
from tidegate.answers.remedies import remedies
from tidegate.answers.shortage import Shortage, shortages
from tidegate.answers.snapshot import Model
from tidegate.answers.standing import WITHOUT_QUOTA, Standing, standing_of
from tidegate.api import kinds, names
from tidegate.api.advice import Known, warnings
from tidegate.api.job import Job
from tidegate.lifecycle.case import Case
from tidegate.lifecycle.managed_job import ManagedJob
from tidegate.scheduling.entry import Entry
from tidegate.scheduling.explain import Need, pods_text, shortfalls


@dataclass(slots=True, kw_only=True)
class Why:
    job: str
    summary: str
    standing: Standing | None = None
    causes: tuple[str, ...] = ()
    ahead: tuple[str, ...] = ()
    shortages: tuple[Shortage, ...] = ()
    remedies: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


def why(source: Job, model: Model) -> Why:
    job, case = ManagedJob(source), model.case_of(source)
    answer = Why(job=job.metadata.key, summary="", warnings=tuple(warnings(source, _known(model))))
    if outcome := job.outcome:
        answer.summary = "has completed" if outcome.type == "Complete" else f"has failed: {outcome.message}"
    elif not model.catalog.manages(job):
        cause = "its namespace is not managed" if job.queue_name else f"it has no label {names.QUEUE_LABEL}"
        answer.summary = f"is not queued, so no quota limits it: {cause}"
    elif case is None:
        answer.summary = "has no Workload"
        answer.causes = (model.stuck.get(job.metadata.key, "The controller has yet to take it up"),)
    else:
        answer.standing = standing = standing_of(case.workload.metadata.key, model)
        (_explain_waiting if standing.state in WITHOUT_QUOTA else _explain_running)(answer, standing, case, model)
    return answer


def _known(model: Model) -> Known:
    """What is hidden is not reported as missing."""
    catalog, hidden = model.catalog, model.snapshot.hidden
    ours, theirs = kinds.WORKLOAD_PRIORITY_CLASS, kinds.PRIORITY_CLASS
    return Known(
        local_queues=catalog.local_queues,
        workload_priority_classes=None if ours.kind in hidden else catalog.all(ours),
        priority_classes=None if theirs.kind in hidden else catalog.all(theirs),
    )


def _explain_waiting(answer: Why, standing: Standing, case: Case, model: Model) -> None:
    eviction = case.has("Evicted")
    answer.causes = (standing.message,)
    if eviction and eviction.message != standing.message:
        answer.causes += (f"It lost its quota at {eviction.last_transition_time}: {eviction.message}",)
    if standing.state != "waiting":
        answer.summary = "is held" if standing.state == "held" else "is not in line"
        if case.job and case.job.held:
            answer.remedies = (f"tidegate resume {case.job.metadata.name} -n {case.job.metadata.namespace}",)
        return
    least = f" (at least {standing.minimum})" if standing.minimum < standing.wanted else ""
    answer.summary = f"waits for {pods_text(standing.wanted)}{least} in ClusterQueue {standing.cluster_queue}"
    if entry := model.books.entries.get(standing.workload):
        _explain_line(answer, standing, entry, model)
        answer.remedies = tuple(remedies(entry, case, model))


def _explain_line(answer: Why, standing: Standing, entry: Entry, model: Model) -> None:
    queue = model.books.queues[entry.queue]
    if model.sight == "cluster":
        line = line_of(queue.tree, model)
        standing.place = line.index(entry) + 1
        answer.ahead = tuple(model.name(other.key) for other in line[: standing.place - 1])
    if entry.grant is None:
        answer.shortages = shortages(shortfalls(entry.demand, queue, ever=False), entry, model)
    elif stopping := [
        model.name(holder.key)
        for other in queue.tree.queues
        for holder in other.holders
        if holder.granted.freed_for == entry.key
    ]:
        answer.causes += (f"These give way to it: {', '.join(stopping)}",)


def _explain_running(answer: Why, standing: Standing, case: Case, model: Model) -> None:
    entry = model.books.entries[standing.workload]
    size = f"{standing.granted} of {pods_text(standing.wanted)}"
    verb = "has quota" if standing.state == "checking" else f"is {standing.state}"
    answer.summary = f"{verb} in ClusterQueue {standing.cluster_queue}, with {size}"
    causes = [
        f"It waits for the admission check {check.name}, which is {check.state}: {check.message}"
        for check in case.status.admission_checks
        if check.state != "Ready"
    ]
    if eviction := case.has("Evicted"):
        causes.append(eviction.message)
    elif standing.granted < standing.wanted or standing.state == "shrinking":
        if taker := case.resize.for_workload or entry.granted.freed_for:
            causes.append(f"It was shrunk for {model.name(taker)}")
        causes.append(_growth(entry, standing, case))
        if entry.demand.resizable and model.sight != "namespace":
            answer.shortages = shortages(_next_pod(entry, model), entry, model, growing=True)
    if (loan := entry.granted.planned - entry.granted.floor) > 0:
        causes.append(f"It has {pods_text(loan)} on loan, which it returns if that lets a waiting Job start")
    if standing.state == "running" and case.job and case.job.status.ready < standing.granted:
        causes.append(f"Only {case.job.status.ready} of its pods are ready, which is no matter of quota: see the pods")
    answer.causes = tuple(causes)


def _growth(entry: Entry, standing: Standing, case: Case) -> str:
    if not case.world.configuration.resize.enabled:
        return "It will not grow: resizing is turned off"
    if case.job and case.job.winding_down:
        return "It will not grow: it has no completions, and one of its pods has succeeded"
    if not case.resizable:
        return f'It will not grow: that takes a minimum, and the annotation {names.RESIZE_ANNOTATION}: "true"'
    if stop := case.world.stop_for(case.workload):
        return f"It does not grow while {stop.message}"
    if case.behind_checks and entry.demand.pod_sets[0].wanted <= standing.granted:
        return "It grows no further than the size that its admission checks approved"
    return "It grows when quota is free, and never by preempting"


def _next_pod(entry: Entry, model: Model) -> list[Need]:
    queue = model.books.queues[entry.queue]
    needs = (Need(slot, n, queue.free(slot), queue.ceiling.get(slot, 0)) for slot, n in entry.granted.unit.items())
    return [need for need in needs if need.amount > need.free]
