"""All that the metrics read of the state."""

from collections.abc import Iterator

from tidegate.state.cluster import ClusterState
from tidegate.status.cohort_reports import CohortReport, cohort_reports
from tidegate.status.local_queue_reports import LocalQueueReport, is_reported, local_queue_reports
from tidegate.status.queues import QueueReport, queue_reports
from tidegate.status.waits import WaitCounter, Waits

Report = QueueReport | LocalQueueReport | CohortReport


class Reporter:
    def __init__(self, state: ClusterState) -> None:
        self._state = state
        self._wait_counter = WaitCounter(state)

    def reports(self, now: float) -> Iterator[Report | None]:
        """Yield a report of each queue and cohort, in short steps. A step that ends no report yields None."""
        waits = Waits()
        yield from self._wait_counter.count_into(waits, now)
        yield from queue_reports(self._state, waits.oldest)
        yield from local_queue_reports(self._state, waits, now)
        yield from cohort_reports(self._state)

    def is_reported(self, local_queue: str) -> bool:
        return is_reported(local_queue, self._state)

    def cohorts_above(self, cluster_queue: str) -> tuple[str, ...]:
        queue = self._state.readout.find_queue(cluster_queue)
        return queue.cohorts if queue else ()
