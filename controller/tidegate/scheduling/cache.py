"""Everything that the scheduler knows. Changes go through here, so that the indexes stay true."""

from tidegate.scheduling.model import Grant, WorkloadInfo
from tidegate.scheduling.nominations import Nominations
from tidegate.scheduling.queue import Queue
from tidegate.scheduling.scale_up import is_request
from tidegate.scheduling.topology.nodes import Nodes
from tidegate.scheduling.tree import CohortTree


class Cache:
    def __init__(self) -> None:
        self.queues: dict[str, Queue] = {}
        self.workloads: dict[str, WorkloadInfo] = {}
        self.nodes = Nodes()
        self.nominations = Nominations()
        self._starting: set[str] = set()

    @property
    def may_start(self) -> bool:
        """Whether no admitted Workload blocks the others until its pods are ready."""
        return not self._starting

    def add(self, entry: WorkloadInfo) -> None:
        if entry.queue not in self.queues:
            self.queues[entry.queue] = Queue(entry.queue, self.nodes)
        self.workloads[entry.key] = entry
        self.queues[entry.queue].add(entry)
        self._follow(entry.key, None, entry.grant)

    def replace(self, known: WorkloadInfo | None, entry: WorkloadInfo | None) -> None:
        """Replace what was known of a Workload. With no `entry`, it is gone."""
        if known:
            if _has_ended(known, entry):
                self.tree_of(known).history.forget()
            still_waits = entry is not None and entry.grant is None and entry.queue == known.queue
            if not still_waits:
                self.nominations.preemptors.pop(known.key, None)
            self._remove(known)
        if entry:
            self.add(entry)

    def regrant(self, entry: WorkloadInfo, grant: Grant | None) -> None:
        self._follow(entry.key, entry.grant, grant)
        self.queues[entry.queue].regrant(entry, grant)

    def tree_of(self, entry: WorkloadInfo) -> CohortTree:
        return self.queues[entry.queue].tree

    def pending_preemptors(self, tree: CohortTree) -> list[WorkloadInfo]:
        """The tree's preemptors that have no nomination. Those that run already come first."""
        preemptors = (self.workloads[key] for key in self.nominations.preemptors)
        pending = [entry for entry in preemptors if entry.grant is None and self.tree_of(entry) is tree]
        return sorted(pending, key=lambda entry: (not entry.demand.has_started, entry.queue_order()))

    def _remove(self, entry: WorkloadInfo) -> None:
        queue = self.queues[entry.queue]
        self.nominations.close(entry, queue)
        del self.workloads[entry.key]
        queue.remove(entry)
        self._follow(entry.key, entry.grant, None)

    def _follow(self, key: str, before: Grant | None, after: Grant | None) -> None:
        self.nominations.follow_victim(key, before, after)
        if after and after.is_starting:
            self._starting.add(key)
        else:
            self._starting.discard(key)


def _has_ended(known: WorkloadInfo, entry: WorkloadInfo | None) -> bool:
    """Whether this change is the end of a Workload that ran."""
    if not (known.grant and known.grant.held) or known.grant.lingers or is_request(known.key):
        return False
    return entry is None or (entry.grant is not None and entry.grant.lingers)
