"""The Workloads that have not finished, by namespace. They are sorted out once for everybody who asks."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property

from tidegate.state.counters import Contribution
from tidegate.state.store import WorkloadState


class Unfinished:
    def __init__(self, records: Mapping[str, WorkloadState]) -> None:
        self._records = records

    @cached_property
    def by_namespace(self) -> Mapping[str, Mapping[str, Contribution]]:
        """What each one adds to its queues, by the Workload's key."""
        found = defaultdict[str, dict[str, Contribution]](dict)
        for key, record in self._records.items():
            if record.contribution:
                namespace, _, _ = key.partition("/")
                found[namespace][key] = record.contribution
        return dict(found)
