"""The answer of `why` for a job that holds quota, or has ended."""

import math

from tidegate.answers.nodes import node_shortages, occupants, places_of, places_text
from tidegate.answers.readiness import readiness_causes, readiness_remedies
from tidegate.answers.shortage import shortages
from tidegate.answers.snapshot import Model
from tidegate.answers.spans import in_words
from tidegate.answers.stops import (
    is_undecided,
    leaving_beside,
    stall_of,
    stall_remedies,
    wait_for_stops,
)
from tidegate.api.visibility.jobs import JobSummary
from tidegate.api.visibility.why import Why
from tidegate.integrations.generic import GenericJob, StopChoice
from tidegate.lifecycle.context import ReconcileContext
from tidegate.scheduling import pods_text, scale_up_key
from tidegate.scheduling.view import WorkloadView
from tidegate.state.growth import growth_limit


def explain_running(answer: Why, standing: JobSummary, context: ReconcileContext, model: Model) -> None:
    """Fill in the answer for a Workload that has quota."""
    entry = model.view.workload(standing.workload)
    assert entry
    answer.summary = _holder_summary(standing)
    answer.ready = standing.ready
    answer.not_ready = standing.not_ready
    answer.remedies = tuple(readiness_remedies(standing.not_ready, context))

    causes = [*readiness_causes(standing.not_ready)]
    if standing.lacks_ready_pods and not standing.not_ready:
        causes.append("Its pods, which would say why, are hidden from you")
    for check in context.status.admission_checks:
        if check.state != "Ready":
            causes.append(f"It waits for the admission check {check.name}, which is {check.state}: {check.message}")
    causes += _explain_size(answer, standing, entry, context, model)
    if standing.state == "stalled":
        causes.append(standing.message)
        answer.remedies += tuple(stall_remedies(context))
    elif standing.state == "running" and not context.resumable:
        causes.append("It has no completions and a pod has succeeded, so an eviction would end it as failed")
    if entry.demand.resizable and context.job and context.job.stop_choice is StopChoice.ANY:
        causes.append("Its operator chooses which pods a shrink stops, so any of them may go")
    causes += _explain_places(answer, entry, model)
    if entry.pods_on_loan > 0:
        loan = pods_text(entry.pods_on_loan)
        causes.append(f"It has {loan} on loan, which it returns if that lets a waiting Job start")
    answer.causes = tuple(causes)


def _explain_size(
    answer: Why, standing: JobSummary, entry: WorkloadView, context: ReconcileContext, model: Model
) -> list[str]:
    """Return the causes for which it loses pods, or has fewer than it wants. Fill in what growing would take."""
    if eviction := context.has("Evicted"):
        return [eviction.message]
    if is_undecided(context, entry):
        return [f"It is due to be preempted for {model.name(entry.granted.freed_for)}"]
    if request := model.view.workload(scale_up_key(entry.key)):
        return _explain_scale_up(answer, request, context, model)
    if standing.state == "stalled":
        return [f"It was told to shrink to {pods_text(context.target)}"]
    if standing.granted >= standing.wanted and standing.state != "shrinking":
        return []

    causes = []
    taker = model.catalog.references.resolve(context.resize.for_workload) or entry.granted.freed_for
    if taker:
        causes.append(f"It was shrunk for {model.name(taker)}")
    _, growth = growth_limit(context, entry.held_elastic_pods)
    causes.append(growth)
    if entry.demand.resizable:
        causes += _explain_next_growth(standing, entry, context)
        if model.visibility != "namespace":
            causes += _explain_lack_to_grow(answer, entry, model)
    return causes


def _explain_next_growth(standing: JobSummary, entry: WorkloadView, context: ReconcileContext) -> list[str]:
    """Return what puts its next growth off, beside a lack of room."""
    if not entry.granted.has_ready_pod and standing.ready is not None:
        return ["It does not grow while none of its pods is ready"]
    causes = []
    step = entry.demand.step_from(entry.granted.held)
    if step > 1:
        causes.append(f"Its next size is {pods_text(entry.held_elastic_pods + step)}")
    return causes + _explain_pause(entry, context)


def _explain_pause(entry: WorkloadView, context: ReconcileContext) -> list[str]:
    now = context.now
    pause = entry.timing.pause
    length = pause.ends_at(now) - now
    if length <= 0 or entry.held_elastic_pods >= entry.demand.elastic_pods.wanted:
        return []
    rule = f"It grows once there has been room for {in_words(math.ceil(length))}"
    if length > pause.least:
        rule += ", as a growth was taken back soon after it was given"
    if entry.granted.room_since == math.inf:
        return [rule]
    left = max(1, pause.ends_at(entry.granted.room_since) - now)
    return [f"{rule}. There is room now, so its next growth is due in {in_words(math.ceil(left))}"]


def _explain_scale_up(answer: Why, request: WorkloadView, context: ReconcileContext, model: Model) -> list[str]:
    """Explain the pods that its owner has added, which wait in the queue like any Workload."""
    _, growth = growth_limit(context, context.granted)
    causes = [growth]
    if model.visibility != "cluster":
        return causes
    if request.grant is None:
        causes += _explain_lack_to_grow(answer, request, model)
    elif request.is_nominated:
        is_preemptor = any(each.granted.freed_for == request.key for each in leaving_beside(request, model))
        causes.append(wait_for_stops(request, is_preemptor, model) or "It should grow once other pods have stopped")
    return causes


def _explain_lack_to_grow(answer: Why, entry: WorkloadView, model: Model) -> list[str]:
    """Fill in the quota and the room on nodes that it lacks, and return the causes that are about nodes."""
    answer.shortages = shortages(entry, model)
    answer.nodes = node_shortages(entry, model)
    return [f"The nodes keep it from growing: {shortage.message}" for shortage in answer.nodes]


def _explain_places(answer: Why, entry: WorkloadView, model: Model) -> list[str]:
    """Fill in where its pods are, and return the causes that are about nodes."""
    causes = []
    if any(placed.missing > 0 for placed in entry.granted.places):
        answer.nodes = node_shortages(entry, model)
        causes += [f"It waits for a place on the nodes: {shortage.message}" for shortage in answer.nodes]
    causes += occupants(answer.nodes)
    answer.places = places_of(entry)
    if answer.places:
        causes.append(f"Its pods have places: {places_text(answer.places)}")
    return causes


def _holder_summary(standing: JobSummary) -> str:
    queue = f"ClusterQueue {standing.cluster_queue}"
    if standing.state == "stalled":
        return f"does not stop, and keeps quota for {pods_text(standing.granted)} in {queue}"
    only_has_quota = standing.state == "checking" or (standing.lacks_ready_pods and not standing.ready)
    verb = "has quota" if only_has_quota else f"is {standing.state}"
    summary = f"{verb} in {queue}, with {standing.granted} of {pods_text(standing.wanted)}"
    if standing.lacks_ready_pods:
        summary += only_ready(standing.ready or 0)
    return summary


def only_ready(ready: int) -> str:
    if not ready:
        return ", but no pod is ready"
    return f", but only {ready} {'is' if ready == 1 else 'are'} ready"


def explain_ended(answer: Why, job: GenericJob, context: ReconcileContext | None, model: Model) -> None:
    outcome = job.outcome
    assert outcome
    answer.summary = "has completed" if job.succeeded else f"has failed: {outcome.message}"
    if outcome.reason == "DeadlineExceeded":
        answer.remedies = ("It ran out of time. Delete it, and send it again with a higher activeDeadlineSeconds.",)
    elif outcome.reason == "Evicted":
        answer.remedies = ("Send it again. With completions, a Job is suspended and resumed instead of failed.",)
    if context is None or not context.has_quota or context.has("Finished"):
        return
    left = pods_text(sum(map(context.charged, context.workload.spec.pod_sets)))
    if stall := stall_of(context, model):
        answer.causes = (stall,)
        answer.remedies += tuple(stall_remedies(context))
    elif context.has("Evicted"):
        answer.causes = (f"It keeps quota for {left} until the pods that are being deleted have stopped",)
    elif not job.stops_its_pods:
        answer.causes = (f"It keeps quota for {left} that outlived it, which go as soon as another Job needs that",)
        answer.remedies += (f"To delete them now: tidegate hold {job.reference} -n {job.metadata.namespace}",)
