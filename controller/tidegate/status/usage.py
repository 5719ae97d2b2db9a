"""Keeps each LocalQueue's past usage in its status, from which a new leader goes on."""

import math
from dataclasses import replace

from tidegate.api.local_queue import AdmissionFairSharingStatus, LocalFairSharingStatus, LocalQueue, LocalQueueStatus
from tidegate.api.quantity import MAX_UNITS, format_quantity, is_bytes
from tidegate.api.timestamps import from_seconds
from tidegate.state.cluster import ClusterState

WRITES_PER_SECOND = 5  # for past usage alone, over all LocalQueues


class UsageStatuses:
    """Past usage rides on each write of a LocalQueue's status. Between those, it is refreshed in rounds."""

    def __init__(self, state: ClusterState) -> None:
        self._state = state
        self._settings = state.configuration.admission_fair_sharing
        self._stale: set[str] = set()
        self.due_at = -math.inf if self._settings else math.inf

    def stale(self, now: float) -> set[str]:
        """The LocalQueues to refresh. The more there are, the longer until the next round."""
        if self._settings is None or now < self.due_at:
            return set()
        catalog = self._state.catalog
        by_usage = {name for name, queue in catalog.cluster_queues.items() if queue.spec.goes_by_usage}
        self._stale = {key for key, queue in catalog.local_queues.items() if queue.spec.cluster_queue in by_usage}
        self.due_at = now + max(self._settings.usage_sampling_interval, len(self._stale) / WRITES_PER_SECOND)
        return self._stale

    def added_to(self, status: LocalQueueStatus, queue: LocalQueue, now: float) -> LocalQueueStatus:
        """Return the status with past usage in it, if it is written anyway or its usage is due for a refresh."""
        key = queue.metadata.key
        is_stale = key in self._stale
        is_written_anyway = status != queue.status
        self._stale.discard(key)
        found = self._state.readout.consumption(queue.spec.cluster_queue, key, now)
        if found is None or not (is_stale or is_written_anyway):
            return status
        consumed = dict.fromkeys(self._covered(queue), 0.0) | dict(found.resources)
        amounts = {resource: _rounded(amount, resource) for resource, amount in consumed.items()}
        stored = status.fair_sharing and status.fair_sharing.admission_fair_sharing_status
        if stored and stored.consumed_resources == amounts and not is_written_anyway:
            return status
        usage = AdmissionFairSharingStatus(consumed_resources=amounts, last_update=from_seconds(found.at))
        sharing = LocalFairSharingStatus(weighted_share=0, admission_fair_sharing_status=usage)
        return replace(status, fair_sharing=sharing)

    def _covered(self, queue: LocalQueue) -> list[str]:
        """The resources of its ClusterQueue. As in Kueue, those that it has not used are written as 0."""
        quotas = self._state.readout.queue(queue.spec.cluster_queue).rules.quotas
        return [resource for _, resource in quotas]


def _rounded(amount: float, resource: str) -> str:
    """Word an amount in thousandths, or in whole bytes."""
    thousandths = round(amount)
    if is_bytes(resource):
        thousandths = round(thousandths, -3)
    return format_quantity(min(thousandths, 1000 * MAX_UNITS), resource)
