"""Counts a Workload's evictions, and works out the pauses that grow with them."""

from tidegate.api.workload import WorkloadStatus


def evictions_for(status: WorkloadStatus, reason: str) -> int:
    if status.scheduling_stats is None:
        return 0
    return sum(entry.count for entry in status.scheduling_stats.evictions if entry.reason == reason)


def total_evictions(status: WorkloadStatus) -> int:
    if status.scheduling_stats is None:
        return 0
    return sum(entry.count for entry in status.scheduling_stats.evictions)


def doubled(first: int, times: int, longest: int) -> int:
    """A pause in seconds that has doubled that many times, up to the longest."""
    factor: int = 2 ** min(times, 32)
    return min(first * factor, longest)
