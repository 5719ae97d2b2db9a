"""What keeps a Workload without quota out of line altogether."""

from collections.abc import Mapping

from tidegate.api.names import QUEUE_LABEL
from tidegate.lifecycle.case import Case
from tidegate.lifecycle.evictions import HELD_MESSAGE, in_backoff
from tidegate.scheduling.explain import Wait
from tidegate.state.catalog import Catalog
from tidegate.state.entries import priority_of
from tidegate.state.queue_rules import Trouble
from tidegate.state.record import Shape


def set_aside(case: Case) -> Wait | None:
    """On purpose, so that it does not count as pending."""
    if case.job and case.job.held:
        return Wait("Suspended", HELD_MESSAGE)
    if not case.workload.spec.active or case.has("DeactivationTarget"):
        eviction = case.has("Evicted")
        told = eviction.message if eviction and eviction.reason == "Deactivated" else "The Workload is deactivated"
        return Wait("Suspended", told)
    return None


def obstacle(case: Case, shape: Shape, catalog: Catalog, troubles: Mapping[str, Trouble]) -> Wait | None:
    if fault := shape.fault or _misconfiguration(case, catalog):
        return Wait("Misconfigured", fault)
    if stop := catalog.stop_for(case.workload):
        return Wait("Suspended", stop.message)
    queue = catalog.cluster_queue_name(case.workload)
    if trouble := troubles.get(queue):
        return Wait("Misconfigured", f"ClusterQueue {queue} is inactive: {trouble.cause}")
    if in_backoff(case) and case.status.requeue_state:
        return Wait(
            "Suspended", f"After its eviction it stays out of line until {case.status.requeue_state.requeue_at}"
        )
    return None


def _misconfiguration(case: Case, catalog: Catalog) -> str:
    spec, namespace = case.workload.spec, case.workload.metadata.namespace
    if not spec.queue_name:
        return f"It names no queue: set the label {QUEUE_LABEL}" if case.job else "It names no queue"
    local = catalog.local_queue_of(case.workload)
    if local is None:
        return f"There is no LocalQueue {spec.queue_name} in namespace {namespace}"
    name = local.spec.cluster_queue
    queue = catalog.cluster_queues.get(name)
    if queue is None:
        return f"There is no ClusterQueue {name or '(none is named)'}, which LocalQueue {spec.queue_name} leads to"
    if spec.priority_class_ref and priority_of(case) is None:
        return f"There is no {spec.priority_class_ref.kind} {spec.priority_class_ref.name}"
    if queue.spec.namespace_selector is None:
        return f"ClusterQueue {name} has no namespaceSelector, so it admits nobody"
    if not queue.spec.namespace_selector.matches(catalog.namespace_labels(namespace)):
        return f"Namespace {namespace} does not match the namespaceSelector of ClusterQueue {name}"
    return ""
