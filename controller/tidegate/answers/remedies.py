"""Changes that would get a waiting Job in. Each is put to the scheduler before it is offered."""

from collections.abc import Iterator
from dataclasses import replace

from tidegate.answers.folding import some_jobs, some_of
from tidegate.answers.snapshot import Model
from tidegate.api import kinds, names
from tidegate.integrations.generic import GenericJob
from tidegate.lifecycle.context import ReconcileContext
from tidegate.scheduling import Assignment, Timing, WorkloadInfo, pods_text


def remedies(entry: WorkloadInfo, context: ReconcileContext, model: Model) -> Iterator[str]:
    if context.job and entry.grant is None and model.visibility == "cluster":
        yield from _lower_minimum(entry, context.job, model)
        yield from _backfill(entry, model)
        yield from _higher_priority(entry, model)
        yield from _other_queues(entry, context.workload.metadata.namespace, model)


def after_deactivation(context: ReconcileContext) -> Iterator[str]:
    """How to run a deactivated Workload again. One that ran out of time needs a higher limit first."""
    workload, job, eviction = context.workload, context.job, context.has("Evicted")
    where, limit = f"-n {workload.metadata.namespace}", workload.spec.maximum_execution_time_seconds
    activate = (
        f"""kubectl patch workload {workload.metadata.name} {where} --type=merge -p '{{"spec":{{"active":true}}}}'"""
    )
    if job and limit and eviction and eviction.reason.endswith("MaximumExecutionTimeExceeded"):
        higher = f"{names.MAX_EXEC_TIME_LABEL}={2 * limit}"
        yield f"Delete it, and send it again with a higher limit, such as the label {higher}."
        yield f"Or, to keep the pods that have completed, raise that label and have an administrator run: {activate}"
    else:
        yield f"An administrator can queue it again: {activate}"


def _lower_minimum(entry: WorkloadInfo, job: GenericJob, model: Model) -> Iterator[str]:
    if (least := job.least_minimum) is None:
        return
    pod_sets = tuple(
        pods._replace(minimum=min(least, pods.wanted)) if index == job.elastic else pods
        for index, pods in enumerate(entry.demand.pod_sets)
    )
    if plan := model.scheduler.what_if(
        replace(entry, demand=entry.demand._replace(pod_sets=pod_sets, elastic=job.elastic))
    ):
        count = plan.counts[job.elastic]
        yield f'A lower minimum, {names.MIN_PARALLELISM_ANNOTATION}: "{count}". {_outcome(plan, model)}'


def _backfill(entry: WorkloadInfo, model: Model) -> Iterator[str]:
    if not (reservations := model.scheduler.reservations_over(entry)):
        return
    limit = int(min(reservation.gap for reservation in reservations))
    if limit and (plan := model.scheduler.what_if(replace(entry, timing=Timing(limit)))):
        yield f"A limit of less than {limit} seconds, in {names.MAX_EXEC_TIME_LABEL}. {_outcome(plan, model)}"
    if plan := model.scheduler.what_if(replace(entry, timing=Timing(backfill=True))):
        risk = "It is stopped once that lets the reserved Job start."
        yield f'A loan, {names.BACKFILL_ANNOTATION}: "true". {_outcome(plan, model)} {risk}'


def _higher_priority(entry: WorkloadInfo, model: Model) -> Iterator[str]:
    classes = sorted((found.value, name) for name, found in model.catalog.all(kinds.WORKLOAD_PRIORITY_CLASS).items())
    for value, name in classes:
        raised = replace(entry, demand=entry.demand._replace(priority=value))
        if value > entry.priority and (plan := model.scheduler.what_if(raised)):
            yield f"A higher priority, {names.PRIORITY_CLASS_LABEL}: {name}. {_outcome(plan, model)}"
            return


def _other_queues(entry: WorkloadInfo, namespace: str, model: Model) -> Iterator[str]:
    labels = model.catalog.namespace_labels(namespace)
    for local in model.catalog.local_queues.values():
        name = local.spec.cluster_queue
        if local.metadata.namespace != namespace or name == entry.queue or local.spec.stop_policy != "None":
            continue
        queue = model.catalog.cluster_queues.get(name)
        selector = queue.spec.namespace_selector if queue else None
        if selector and selector.matches(labels) and (plan := model.scheduler.what_if(replace(entry, queue=name))):
            yield f"Another queue, {names.QUEUE_LABEL}: {local.metadata.name}. {_outcome(plan, model)}"


def _outcome(plan: Assignment, model: Model) -> str:
    sizes = {cut.holder: cut.holder.elastic_pods_in(cut.after) for cut in plan.fit.cuts}
    targets = [(model.name(holder.key), model.series(holder.key), left) for holder, left in sizes.items()]
    costs = [f"shrinking {name} to {left}" for name, _, left in targets if left]
    if evicted := [(name, series) for name, series, left in targets if not left]:
        costs.insert(0, f"evicting {some_jobs(evicted)}")
    return f"It would start with {pods_text(sum(plan.counts))}{', by ' if costs else ''}{some_of(costs)}."
