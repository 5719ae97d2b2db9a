"""Says what keeps a pending Workload out of its queue."""

from collections.abc import Mapping

from tidegate.api.names import QUEUE_LABEL
from tidegate.lifecycle.context import ReconcileContext
from tidegate.lifecycle.eviction import ON_HOLD_MESSAGE, in_backoff
from tidegate.scheduling.view import Wait
from tidegate.state.catalog import Catalog
from tidegate.state.queue_rules import InactiveReason
from tidegate.state.shape import Shape
from tidegate.state.workload_info import priority_of


def why_inactive(context: ReconcileContext) -> Wait | None:
    """Why the Workload is on hold or deactivated, or None. Such Workloads are left out of `pendingWorkloads`."""
    if context.job and context.job.on_hold:
        return Wait("Suspended", ON_HOLD_MESSAGE)
    if context.workload.spec.active and not context.has("DeactivationTarget") and not context.checks_in("Rejected"):
        return None
    eviction = context.has("Evicted")
    if eviction and eviction.reason.startswith("Deactivated"):
        return Wait("Suspended", eviction.message)
    return Wait("Suspended", "The Workload is deactivated")


def obstacle(
    context: ReconcileContext, shape: Shape, catalog: Catalog, inactive: Mapping[str, InactiveReason]
) -> Wait | None:
    """What keeps a pending Workload from being considered at all, or None."""
    fault = shape.fault or _misconfiguration(context, catalog)
    if fault:
        return Wait("Misconfigured", fault)
    if context.job and context.job.lacking:
        return Wait("Suspended", context.job.lacking)
    stop = catalog.stop_for(context.workload)
    if stop:
        return Wait("Suspended", stop.message)
    queue = catalog.cluster_queue_name(context.workload)
    if queue in inactive:
        return Wait("Misconfigured", f"ClusterQueue {queue} is inactive: {inactive[queue].cause}")
    retries = context.checks_in("Retry")
    if retries:
        return Wait("Suspended", f"The admission check {retries[0].name} asks for a retry")
    requeue = context.status.requeue_state
    if in_backoff(context) and requeue:
        return Wait("Suspended", f"After its eviction it stays out of its queue until {requeue.requeue_at}")
    return None


def _misconfiguration(context: ReconcileContext, catalog: Catalog) -> str:
    spec = context.workload.spec
    namespace = context.workload.metadata.namespace
    if not spec.queue_name:
        if context.job:
            return f"It names no queue: set the label {QUEUE_LABEL}"
        return "It names no queue"
    local = catalog.local_queue_of(context.workload)
    if local is None:
        return f"There is no LocalQueue {spec.queue_name} in namespace {namespace}"
    name = local.spec.cluster_queue
    queue = catalog.cluster_queues.get(name)
    if queue is None:
        return f"There is no ClusterQueue {name or '(none is named)'}, which LocalQueue {spec.queue_name} leads to"
    if spec.priority_class_ref and priority_of(context) is None:
        return f"There is no {spec.priority_class_ref.kind} {spec.priority_class_ref.name}"
    if queue.spec.namespace_selector is None:
        return f"ClusterQueue {name} has no namespaceSelector, so it admits nobody"
    if not queue.spec.namespace_selector.matches(catalog.namespace_labels(namespace)):
        return f"Namespace {namespace} does not match the namespaceSelector of ClusterQueue {name}"
    return ""
