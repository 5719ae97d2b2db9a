"""Works out the metrics of LocalQueues."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from tidegate.api.configuration import LOCAL_QUEUE_METRICS_GATE
from tidegate.api.local_queue import LocalQueue
from tidegate.scheduling import FlavorResource
from tidegate.state.cluster import ClusterState
from tidegate.status.queues import local_activity
from tidegate.status.waits import Unadmitted, Waits


@dataclass(frozen=True, slots=True)
class LocalQueueReport:
    """One LocalQueue, for the metrics. Amounts are in thousandths."""

    namespace: str
    name: str
    cluster_queue: str
    active: bool
    pending_active: int
    pending_inadmissible: int
    unadmitted: Mapping[Unadmitted, int]
    reserving: int
    admitted: int
    finished: int
    reserved: Mapping[FlavorResource, int]
    used: Mapping[FlavorResource, int]
    past_usage: float | None  # if its ClusterQueue goes by that


def is_reported(key: str, state: ClusterState) -> bool:
    """Whether the LocalQueue exists, and the Configuration asks for its metrics."""
    configuration = state.configuration
    source = state.catalog.local_queues.get(key)
    if source is None or not configuration.feature_gates.get(LOCAL_QUEUE_METRICS_GATE, True):
        return False
    return configuration.metrics.by_local_queue.selects(source.metadata.labels)


def local_queue_reports(state: ClusterState, waits: Waits, now: float) -> Iterator[LocalQueueReport | None]:
    """Yield a report of each LocalQueue, or None if it is left out. The state may change between two."""
    for key in list(state.catalog.local_queues):
        if is_reported(key, state):
            yield _report(state.catalog.local_queues[key], state, waits, now)
        else:
            yield None


def _report(source: LocalQueue, state: ClusterState, waits: Waits, now: float) -> LocalQueueReport:
    key = source.metadata.key
    totals = state.counters.of_local_queue[key]
    queue = state.readout.find_queue(source.spec.cluster_queue)
    slots = queue.rules.quotas if queue else {}
    untried = min(waits.untried[key], totals.pending)
    return LocalQueueReport(
        namespace=source.metadata.namespace,
        name=source.metadata.name,
        cluster_queue=source.spec.cluster_queue,
        active=local_activity(source, state).holds,
        pending_active=untried,
        pending_inadmissible=totals.pending - untried,
        unadmitted=waits.unadmitted.get(key, Counter()),
        reserving=totals.reserving,
        admitted=totals.admitted,
        finished=waits.finished[key],
        reserved={slot: totals.reserved[slot] for slot in slots},
        used={slot: totals.used[slot] for slot in slots},
        past_usage=state.readout.usage_score(queue.name, key, now) if queue else None,
    )
