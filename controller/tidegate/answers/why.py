"""Why a Job waits, or runs with fewer pods than it wants."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from tidegate.answers.deployments import pods_of
from tidegate.answers.estimates import Estimator
from tidegate.answers.nodes import node_shortages, occupants
from tidegate.answers.readiness import merged, readiness_causes
from tidegate.answers.remedies import after_deactivation, remedies
from tidegate.answers.shortage import shortages
from tidegate.answers.snapshot import Model
from tidegate.answers.stops import (
    eviction_remedies,
    extra_request_causes,
    is_undecided,
    leaving_beside,
)
from tidegate.answers.summary import summary_of
from tidegate.answers.unnamed import times
from tidegate.answers.why_holding import explain_ended, explain_running, only_ready
from tidegate.api import kinds, names
from tidegate.api.advice import Known, job_warnings
from tidegate.api.meta import Object, find_condition
from tidegate.api.visibility.jobs import HOPELESS, WITHOUT_QUOTA, JobSummary
from tidegate.api.visibility.why import Why
from tidegate.api.workload import Workload
from tidegate.integrations.generic import GenericJob
from tidegate.integrations.pods.serving import Deployment
from tidegate.integrations.pods.stateful_set import StatefulSetPods
from tidegate.lifecycle.context import ReconcileContext
from tidegate.scheduling import pods_text
from tidegate.scheduling.view import WorkloadView


def why(source: Object, model: Model) -> Why:
    if isinstance(source, Workload):
        return _why_workload(source, model)
    job = model.job_of(source)
    context = model.context_of(source)
    warnings = tuple(job_warnings(source, job.templates, _known(model)))
    answer = Why(job=job.key, kind=job.kind.kind, summary="", warnings=warnings)
    parent = job.metadata.controller
    if job.outcome:
        explain_ended(answer, job, context, model)
    elif parent and model.catalog.is_child(job.kind, job.metadata) is not False:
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
    elif context is None and job.is_gone:
        _explain_deleted(answer, job, model)
    elif context is None:
        answer.summary = "has no Workload"
        answer.causes = (model.stuck.get(job.key, job.lacking or "The controller has yet to take it up"),)
    else:
        _explain(answer, context, model)
    return answer


def _explain_deleted(answer: Why, job: GenericJob, model: Model) -> None:
    """Explain a job that is being deleted, such as a preempted pod, by the Workload that still has its quota."""
    answer.summary = "is being deleted"
    for key in model.jobs.workloads_of(job.metadata.uid):
        context = model.context(key)
        if context.has_quota and model.view.workload(key):
            _explain(answer, context, model)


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
        answer.summary += only_ready(answer.ready)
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
    finished = find_condition(workload.status.conditions, "Finished")
    if finished and finished.status == "True":
        answer.summary = f"has finished: {finished.message}"
    elif model.records[key].contribution:
        _explain(answer, model.context(key), model)
    return answer


def _explain(answer: Why, context: ReconcileContext, model: Model) -> None:
    standing = summary_of(context.workload.metadata.key, model)
    answer.standing = standing
    if standing.state in WITHOUT_QUOTA:
        _explain_waiting(answer, standing, context, model)
    else:
        explain_running(answer, standing, context, model)
    answer.causes = tuple(map(model.with_names, (*answer.causes, *extra_request_causes(context))))
    answer.remedies += tuple(eviction_remedies(context))
    answer.estimate = standing.estimate = Estimator(model).of(standing.workload)


def _known(model: Model) -> Known:
    """The names that exist, for warnings. What is hidden is not reported as missing."""

    def names_of(kind: kinds.Kind[Any]) -> Mapping[str, Any] | None:
        return None if kind.kind in model.snapshot.hidden else model.catalog.all(kind)

    return Known(
        local_queues=[key for key in model.catalog.local_queues if model.shows(key)],
        workload_priority_classes=names_of(kinds.WORKLOAD_PRIORITY_CLASS),
        priority_classes=names_of(kinds.PRIORITY_CLASS),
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
    entry = model.view.workload(standing.workload)
    if entry is None:
        return
    if model.visibility == "cluster":
        _explain_place(answer, standing, entry, model)
    if model.view.waits_for_ranks(entry.key):
        return  # it lacks nothing but time
    if entry.is_nominated:
        answer.causes += tuple(_nomination_causes(entry, model))
    else:
        answer.shortages = shortages(entry, model)
        answer.nodes = node_shortages(entry, model)
        answer.causes += tuple(occupants(answer.nodes))
    answer.remedies = tuple(remedies(entry, context, model))


def _explain_place(answer: Why, standing: JobSummary, entry: WorkloadView, model: Model) -> None:
    """Fill in its place in line, and who is ahead of it."""
    line = model.view.line(model.view.queue(entry.queue).tree)
    if entry.key not in line:
        return
    ahead = line[: line.index(entry.key)]
    standing.place = len(ahead) + 1
    counts = Counter(map(model.name, ahead))
    answer.ahead = tuple(times(name, count) for name, count in counts.items())
    if standing.reason in HOPELESS:
        return
    if ahead:
        namespace, _, _ = answer.job.partition("/")
        answer.line = f"It is number {standing.place} in line, behind {model.some(ahead, namespace)}."
    else:
        answer.line = "It is first in line."


def _nomination_causes(entry: WorkloadView, model: Model) -> Iterator[str]:
    """Say whose pods make room for a nominated Workload."""
    preempted = []
    lingering = []
    for holder in leaving_beside(entry, model):
        context = model.context(holder.key)
        if holder.granted.freed_for == entry.key and not is_undecided(context, holder):
            preempted.append(holder.key)
        if context.is_left_running:
            lingering.append(holder.key)
    if preempted:
        yield f"Preempted for it: {model.some(preempted)}"
    if lingering:
        yield f"The pods that outlived {model.some(lingering)} are deleted if it needs their quota"
