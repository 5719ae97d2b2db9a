"""Why a Job waits, or runs with fewer pods than it wants."""

from dataclasses import dataclass, field, replace

from tidegate.answers.deployments import pods_of
from tidegate.answers.estimates import Estimate, Estimator
from tidegate.answers.folding import some_jobs
from tidegate.answers.nodes import NodeShortage, node_shortages, occupants, places_of, places_text
from tidegate.answers.readiness import NotReady, merged, readiness_causes, readiness_remedies
from tidegate.answers.remedies import after_deactivation, remedies
from tidegate.answers.shortage import Shortage, shortages
from tidegate.answers.snapshot import Model
from tidegate.answers.summary import HOPELESS, WITHOUT_QUOTA, JobSummary, summary_of
from tidegate.api import kinds, names
from tidegate.api.advice import Known, job_warnings
from tidegate.api.meta import Object, find_condition
from tidegate.api.workload import Workload
from tidegate.integrations.generic import POD_GROUP
from tidegate.integrations.pods.serving import Deployment
from tidegate.integrations.pods.stateful_set import StatefulSetPods
from tidegate.lifecycle.context import ReconcileContext
from tidegate.scheduling import WorkloadInfo, pods_text
from tidegate.state.workload_info import growth_limit


@dataclass(slots=True, kw_only=True)
class Why:
    job: str
    summary: str
    standing: JobSummary | None = None
    causes: tuple[str, ...] = ()
    ahead: tuple[str, ...] = ()
    shortages: tuple[Shortage, ...] = ()
    remedies: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    estimate: Estimate | None = None
    line: str = ""  # its place and `ahead`, in a sentence
    kind: str = "Job"
    nodes: tuple[NodeShortage, ...] = ()
    places: dict[str, int] = field(default_factory=dict)  # its pods by node, where a Topology gives them places
    ready: int | None = None  # as in its standing; for a Deployment, over all of its pods
    not_ready: tuple[NotReady, ...] = ()

    @property
    def waits(self) -> bool:
        """Whether its remedies are about getting quota."""
        return self.standing is not None and self.standing.state in WITHOUT_QUOTA

    @property
    def subject(self) -> str:
        namespace, *word, name = self.job.split("/")
        return f"{'Pod group' if word == [POD_GROUP] else self.kind} {namespace}/{name}"


def why(source: Object, model: Model) -> Why:
    if isinstance(source, Workload):
        return _why_workload(source, model)
    job, context = model.job_of(source), model.context_of(source)
    answer = Why(
        job=job.key, kind=job.kind.kind, summary="", warnings=tuple(job_warnings(source, job.templates, _known(model)))
    )
    if outcome := job.outcome:
        answer.summary = "has completed" if job.succeeded else f"has failed: {outcome.message}"
        if context and context.has_quota and not job.stops_its_pods and not context.has("Finished"):
            left = pods_text(sum(map(context.charged, context.workload.spec.pod_sets)))
            answer.causes = (f"It keeps quota for {left} until its operator stops them, or it is deleted",)
        if outcome.reason == "DeadlineExceeded":
            answer.remedies = ("It ran out of time. Delete it, and send it again with a higher activeDeadlineSeconds.",)
    elif (parent := job.metadata.controller) and model.catalog.is_child(job.kind, job.metadata) is not False:
        answer.summary = f"is not queued by itself, as it belongs to {parent.kind.lower()}/{parent.name}"
    elif job.exemption:
        answer.summary = f"is not queued: {job.exemption}"
    elif not model.catalog.manages(job):
        cause = "its namespace is not managed" if job.queue_name else f"it has no label {names.QUEUE_LABEL}"
        cause = model.frameworks.why_not_queued(job.kind.api_version, job.kind.kind) or cause
        answer.summary = f"is not queued, so no quota limits it: {cause}"
    elif isinstance(job, Deployment):
        return _why_deployment(job, answer, model)
    elif context is None and isinstance(job, StatefulSetPods) and not job.replicas:
        answer.summary = "is scaled to 0"
    elif context is None:
        answer.summary = "has no Workload"
        answer.causes = (model.stuck.get(job.key, job.lacking or "The controller has yet to take it up"),)
    else:
        _explain(answer, context, model)
    return answer


def _why_deployment(job: Deployment, answer: Why, model: Model) -> Why:
    """Count its pods, and explain the first that waits."""
    pods = [why(pod.source, model) for pod in pods_of(job, model)]
    waiting = [pod for pod in pods if not pod.standing or pod.standing.state in WITHOUT_QUOTA]
    if job.on_hold:
        resume = f"tidegate resume {job.reference} -n {job.metadata.namespace}"
        return replace(answer, summary="is held", remedies=(resume,))
    answer.summary = f"has quota for {len(pods) - len(waiting)} of {pods_text(max(job.replicas, len(pods)))}"
    answer.ready = sum(pod.ready or 0 for pod in pods)
    answer.not_ready = merged(entry for pod in pods for entry in pod.not_ready)
    if answer.not_ready:
        answer.summary += _only_ready(answer.ready)
    causes = tuple(readiness_causes(answer.not_ready))
    if not waiting:
        if len(pods) < job.replicas:
            causes += ("Its other pods have yet to be made, or were made before it was queued",)
        first_remedies = next((pod.remedies for pod in pods if pod.remedies), ())
        return replace(answer, causes=causes, remedies=first_remedies)
    first = waiting[0]
    causes += (f"The next is {first.job}, which {first.summary}", *first.causes)
    whole = replace(first, job=answer.job, kind=answer.kind, summary=answer.summary, causes=causes)
    return replace(whole, ready=answer.ready, not_ready=answer.not_ready)


def _why_workload(workload: Workload, model: Model) -> Why:
    key = workload.metadata.key
    answer = Why(job=key, kind=kinds.WORKLOAD.kind, summary="is being removed")
    if (finished := find_condition(workload.status.conditions, "Finished")) and finished.status == "True":
        answer.summary = f"has finished: {finished.message}"
    elif model.store.records[key].contribution:
        _explain(answer, model.context(key), model)
    return answer


def _explain(answer: Why, context: ReconcileContext, model: Model) -> None:
    answer.standing = standing = summary_of(context.workload.metadata.key, model)
    (_explain_waiting if standing.state in WITHOUT_QUOTA else _explain_running)(answer, standing, context, model)
    answer.estimate = standing.estimate = Estimator(model).of(standing.workload)


def _known(model: Model) -> Known:
    """The names that exist, for warnings. What is hidden is not reported as missing."""
    catalog, hidden = model.catalog, model.snapshot.hidden
    ours, theirs = kinds.WORKLOAD_PRIORITY_CLASS, kinds.PRIORITY_CLASS
    return Known(
        local_queues=catalog.local_queues,
        workload_priority_classes=None if ours.kind in hidden else catalog.all(ours),
        priority_classes=None if theirs.kind in hidden else catalog.all(theirs),
    )


def _explain_waiting(answer: Why, standing: JobSummary, context: ReconcileContext, model: Model) -> None:
    eviction = context.has("Evicted")
    answer.causes = (standing.message,)
    if eviction and eviction.message != standing.message:
        answer.causes += (f"It lost its quota at {eviction.last_transition_time}: {eviction.message}",)
    if standing.state != "waiting":
        answer.summary = "is held" if standing.state == "held" else "is not in line"
        if context.job and context.job.on_hold:
            answer.remedies = (f"tidegate resume {context.job.reference} -n {context.job.metadata.namespace}",)
        elif not context.workload.spec.active:
            answer.remedies = tuple(after_deactivation(context))
        return
    least = f" (at least {standing.minimum})" if standing.minimum < standing.wanted else ""
    answer.summary = f"waits for {pods_text(standing.wanted)}{least} in ClusterQueue {standing.cluster_queue}"
    if entry := model.scheduler.workloads.get(standing.workload):
        _explain_line(answer, standing, entry, model)
        answer.remedies = tuple(remedies(entry, context, model))


def _explain_line(answer: Why, standing: JobSummary, entry: WorkloadInfo, model: Model) -> None:
    queue = model.scheduler.queues[entry.queue]
    if model.visibility == "cluster" and entry in (line := model.scheduler.pending(entry.queue, model.now)):
        standing.place = line.index(entry) + 1
        answer.ahead = tuple(model.name(other.key) for other in line[: standing.place - 1])
        if standing.reason not in HOPELESS:
            ahead = [(name, model.series(other.key)) for name, other in zip(answer.ahead, line, strict=False)]
            behind = f"number {standing.place} in line, behind {some_jobs(ahead, answer.job.partition('/')[0])}"
            answer.line = f"It is {behind if ahead else 'first in line'}."
    if entry.grant is None:
        answer.shortages = shortages(model.scheduler.needs(entry), entry, model)
        answer.nodes = node_shortages(entry, model)
        answer.causes += tuple(occupants(answer.nodes))
    elif stopping := [
        (model.name(holder.key), model.series(holder.key))
        for other in queue.tree.queues
        for holder in other.holders
        if holder.granted.freed_for == entry.key
    ]:
        answer.causes += (f"Preempted for it: {some_jobs(stopping)}",)


def _explain_running(answer: Why, standing: JobSummary, context: ReconcileContext, model: Model) -> None:
    entry = model.scheduler.workloads[standing.workload]
    answer.summary = _holder_summary(standing)
    answer.ready, answer.not_ready = standing.ready, standing.not_ready
    answer.remedies = tuple(readiness_remedies(standing.not_ready, context))
    causes = [*readiness_causes(standing.not_ready)]
    if standing.lacks_ready_pods and not standing.not_ready:
        causes.append("Its pods, which would say why, are hidden from you")
    causes += [
        f"It waits for the admission check {check.name}, which is {check.state}: {check.message}"
        for check in context.status.admission_checks
        if check.state != "Ready"
    ]
    if eviction := context.has("Evicted"):
        causes.append(eviction.message)
    elif standing.granted < standing.wanted or standing.state == "shrinking":
        if taker := context.resize.for_workload or entry.granted.freed_for:
            causes.append(f"It was shrunk for {model.name(taker)}")
        causes.append(growth_limit(context, entry.granted.held)[1])
        if entry.demand.resizable and model.visibility != "namespace":
            answer.shortages = shortages(model.scheduler.needs(entry), entry, model, growing=True)
            answer.nodes = node_shortages(entry, model)
            causes += (f"The nodes keep it from growing: {each.message}" for each in answer.nodes)
    if any(placed.missing > 0 for placed in entry.granted.places):
        answer.nodes = node_shortages(entry, model)
        causes += (f"It waits for a place on the nodes: {each.message}" for each in answer.nodes)
    causes += occupants(answer.nodes)
    answer.places = places_of(entry)
    if answer.places:
        causes.append(f"Its pods have places: {places_text(answer.places)}")
    if (loan := entry.granted.planned - entry.granted.floor) > 0:
        causes.append(f"It has {pods_text(loan)} on loan, which it returns if that lets a waiting Job start")
    answer.causes = tuple(causes)


def _holder_summary(standing: JobSummary) -> str:
    only_has_quota = standing.state == "checking" or (standing.lacks_ready_pods and not standing.ready)
    verb = "has quota" if only_has_quota else f"is {standing.state}"
    size = f"{standing.granted} of {pods_text(standing.wanted)}"
    summary = f"{verb} in ClusterQueue {standing.cluster_queue}, with {size}"
    return summary + _only_ready(standing.ready or 0) if standing.lacks_ready_pods else summary


def _only_ready(ready: int) -> str:
    if not ready:
        return ", but no pod is ready"
    return f", but only {ready} {'is' if ready == 1 else 'are'} ready"
