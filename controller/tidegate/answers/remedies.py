"""Changes that would get a waiting Job in. Each is put to the scheduler before it is offered."""

from collections.abc import Iterator

from tidegate.answers.folding import some_of
from tidegate.answers.snapshot import Model
from tidegate.api import kinds, names
from tidegate.integrations.generic import GenericJob
from tidegate.lifecycle.context import ReconcileContext
from tidegate.scheduling import Timing, pods_text
from tidegate.scheduling.view import Start, WorkloadView


def remedies(entry: WorkloadView, context: ReconcileContext, model: Model) -> Iterator[str]:
    if context.job and entry.grant is None and model.visibility == "cluster":
        yield from _lower_minimum(entry, context.job, context, model)
        yield from _backfill(entry, model)
        yield from _higher_priority(entry, model)
        yield from _other_queues(entry, context.workload.metadata.namespace, model)


def after_deactivation(context: ReconcileContext) -> Iterator[str]:
    """Say how to run a deactivated Workload again. One that ran out of time needs a higher limit first."""
    metadata = context.workload.metadata
    limit = context.workload.spec.maximum_execution_time_seconds
    patch = """'{"spec":{"active":true}}'"""
    activate = f"kubectl patch workload {metadata.name} -n {metadata.namespace} --type=merge -p {patch}"
    eviction = context.has("Evicted")
    if context.job and limit and eviction and eviction.reason.endswith("MaximumExecutionTimeExceeded"):
        higher = f"{names.MAX_EXEC_TIME_LABEL}={2 * limit}"
        yield f"Delete it, and send it again with a higher limit, such as the label {higher}."
        yield f"Or, to keep the pods that have completed, raise that label and have an administrator run: {activate}"
    else:
        yield f"An administrator can queue it again: {activate}"


def _lower_minimum(entry: WorkloadView, job: GenericJob, context: ReconcileContext, model: Model) -> Iterator[str]:
    if job.least_minimum is None:
        return
    pod_sets = list(entry.demand.pod_sets)
    elastic = pod_sets[job.elastic]
    pod_sets[job.elastic] = elastic._replace(minimum=min(job.least_minimum, elastic.wanted)).in_steps(context.steps)
    smaller = entry.demand._replace(pod_sets=tuple(pod_sets), elastic=job.elastic)
    if start := model.view.what_if(entry.key, demand=smaller):
        count = start.counts[job.elastic]
        yield f'A lower minimum, {names.MIN_PARALLELISM_ANNOTATION}: "{count}". {_outcome(start, model)}'


def _backfill(entry: WorkloadView, model: Model) -> Iterator[str]:
    gap = model.view.gap_before_reservations(entry.key)
    if gap is None:
        return
    limit = int(gap)
    if limit and (start := model.view.what_if(entry.key, timing=Timing(limit))):
        yield f"A limit of less than {limit} seconds, in {names.MAX_EXEC_TIME_LABEL}. {_outcome(start, model)}"
    if start := model.view.what_if(entry.key, timing=Timing(backfill=True)):
        risk = "It is stopped once that lets the reserved Job start."
        yield f'A loan, {names.BACKFILL_ANNOTATION}: "true". {_outcome(start, model)} {risk}'


def _higher_priority(entry: WorkloadView, model: Model) -> Iterator[str]:
    """Offer the lowest priority class that would do."""
    classes = model.catalog.all(kinds.WORKLOAD_PRIORITY_CLASS)
    higher = sorted((found.value, name) for name, found in classes.items() if found.value > entry.priority)
    for value, name in higher:
        if start := model.view.what_if(entry.key, demand=entry.demand._replace(priority=value)):
            yield f"A higher priority, {names.PRIORITY_CLASS_LABEL}: {name}. {_outcome(start, model)}"
            return


def _other_queues(entry: WorkloadView, namespace: str, model: Model) -> Iterator[str]:
    labels = model.catalog.namespace_labels(namespace)
    for local in model.catalog.local_queues.values():
        name = local.spec.cluster_queue
        if local.metadata.namespace != namespace or name == entry.queue or local.spec.stop_policy != "None":
            continue
        queue = model.catalog.cluster_queues.get(name)
        selector = queue.spec.namespace_selector if queue else None
        if selector is None or not selector.matches(labels):
            continue
        if start := model.view.what_if(entry.key, queue=name):
            yield f"Another queue, {names.QUEUE_LABEL}: {local.metadata.name}. {_outcome(start, model)}"


def _outcome(start: Start, model: Model) -> str:
    costs = []
    if start.evicted:
        costs.append(f"evicting {model.some(start.evicted)}")
    for key, pods in start.shrunk:
        costs.append(f"shrinking {model.name(key)} to {pods}")
    outcome = f"It would start with {pods_text(sum(start.counts))}"
    return f"{outcome}, by {some_of(costs)}." if costs else f"{outcome}."
