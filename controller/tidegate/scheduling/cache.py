"""Everything that the scheduler knows. Changes go through here, so that the indexes stay true."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from tidegate.scheduling.assign import Assignment
from tidegate.scheduling.model import Grant, Policy, Usage, WorkloadInfo
from tidegate.scheduling.queue import CohortTree, Queue
from tidegate.scheduling.quota import HELD, PLANNED
from tidegate.scheduling.simulation import Simulation
from tidegate.scheduling.topology.nodes import Nodes
from tidegate.scheduling.topology.placement import place


@dataclass(slots=True)
class Nomination:
    """Quota that is kept for a Workload while the pods that make room for it stop."""

    entry: WorkloadInfo
    queue: Queue
    assignment: Assignment
    secured: Usage = field(default_factory=dict)  # the part that is free already, booked as held so that it stays so

    def is_overdrawn(self) -> bool:
        return any(self.queue.overdraft(slot) for slot, amount in self.assignment.usage.items() if amount)

    def is_ready(self) -> bool:
        """Whether enough pods have stopped."""
        with Simulation() as simulation:
            simulation.add(self.queue, self.secured, -1, HELD)
            return self.queue.fits(self.assignment.usage, HELD) and self.has_its_places()

    def place_again(self) -> bool:
        """Move its places to what has really been freed, or will be. Returns whether there is still room for it."""
        grant, nodes = self.entry.granted, self.queue.nodes
        if self.has_its_places():
            return True
        are_sound = nodes.are_sound(grant.places, PLANNED)
        self.queue.regrant(self.entry, grant._replace(places=()))
        pods = tuple(placed._replace(nodes=(), awaits=()) for placed in grant.places)
        found = place(nodes, pods) or (grant.places if are_sound else place(nodes, pods, "later"))
        self.assignment = self.assignment._replace(fit=self.assignment.fit._replace(places=found or ()))
        self.queue.regrant(self.entry, grant._replace(places=found or ()))
        return found is not None

    def has_its_places(self) -> bool:
        if not (places := self.assignment.fit.places):
            return True
        with (nodes := self.queue.nodes).taking(places, (HELD,)):
            return nodes.are_sound(places, HELD) and nodes.are_sound(places, PLANNED)

    def secure(self, usage: Usage) -> None:
        self.queue.add_usage(self.secured, -1, HELD)
        self.secured = usage
        self.queue.add_usage(usage, +1, HELD)


class Nominations:
    """The nominations of all trees.

    A preemptor's is a promise. Any other is tentative: its Workload counts on pods that were not stopped for it, and
    competes for their quota anew in each pass.
    """

    def __init__(self) -> None:
        self.preemptors: dict[str, None] = {}  # one that has lost its nomination, as in a restart, is assigned first
        self._by_tree: dict[CohortTree, dict[str, Nomination]] = defaultdict(dict)
        self._stopping_for: dict[str, dict[str, Grant]] = {}

    def of(self, tree: CohortTree) -> dict[str, Nomination]:
        return self._by_tree[tree]

    def has_tentative(self, tree: CohortTree) -> bool:
        return any(key not in self.preemptors for key in self._by_tree[tree])

    def add(self, entry: WorkloadInfo, queue: Queue, assignment: Assignment, now: float) -> None:
        queue.regrant(entry, assignment.grant(entry, now)._replace(held=0))
        nomination = self._by_tree[queue.tree][entry.key] = Nomination(entry, queue, assignment)
        self.refresh(nomination)

    def close(self, entry: WorkloadInfo, queue: Queue) -> None:
        """Make the Workload pending again, if it is nominated."""
        if nomination := self._by_tree[queue.tree].pop(entry.key, None):
            nomination.secure({})
            queue.regrant(entry, None)

    def close_tentative(self, tree: CohortTree) -> None:
        for nomination in [each for key, each in self._by_tree[tree].items() if key not in self.preemptors]:
            self.close(nomination.entry, nomination.queue)

    def close_all(self, tree: CohortTree | None = None) -> None:
        """Close the nominations of that tree, or of every tree."""
        for each in [tree] if tree else list(self._by_tree):
            for nomination in list(self._by_tree[each].values()):
                self.close(nomination.entry, nomination.queue)
            del self._by_tree[each]

    def refresh(self, nomination: Nomination) -> None:
        """Secure all of a preemptor's quota but what its own victims have yet to free."""
        if nomination.entry.key in self.preemptors:
            rest = dict(nomination.assignment.usage)
            for grant in self._stopping_for.get(nomination.entry.key, {}).values():
                staying = grant.usage(grant.planned)
                for slot, amount in grant.usage(grant.held).items():
                    rest[slot] = max(0, rest.get(slot, 0) - amount + staying.get(slot, 0))
            nomination.secure(rest)

    def note(self, key: str, before: Grant | None, after: Grant | None) -> None:
        """Follow a holder's grant, to know whom its stopping pods are for."""
        if before and before.freed_for:
            del self._stopping_for[before.freed_for][key]
            if not self._stopping_for[before.freed_for]:
                del self._stopping_for[before.freed_for]
        if after and after.freed_for:
            self._stopping_for.setdefault(after.freed_for, {})[key] = after


class Cache:
    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.queues: dict[str, Queue] = {}
        self.workloads: dict[str, WorkloadInfo] = {}
        self.nodes = Nodes()
        self.nominations = Nominations()
        self.starting: set[str] = set()  # admitted, with pods that are not ready; kept only if that blocks others

    @property
    def may_start(self) -> bool:
        return not self.starting

    def add(self, entry: WorkloadInfo) -> Queue:
        queue = self.queues.get(entry.queue) or self.queues.setdefault(entry.queue, Queue(entry.queue, self.nodes))
        self.workloads[entry.key] = entry
        queue.add(entry)
        self.nominations.note(entry.key, None, entry.grant)
        return queue

    def remove(self, entry: WorkloadInfo) -> Queue:
        queue = self.queues[entry.queue]
        self.nominations.close(entry, queue)
        if queue.tree.reserved and queue.tree.reserved.get(queue) is entry:
            del queue.tree.reserved[queue]
            queue.tree.reservations = None
        del self.workloads[entry.key]
        queue.remove(entry)
        self.nominations.note(entry.key, entry.grant, None)
        return queue

    def regrant(self, entry: WorkloadInfo, grant: Grant | None) -> None:
        self.nominations.note(entry.key, entry.grant, grant)
        self.queues[entry.queue].regrant(entry, grant)

    def admit(self, entry: WorkloadInfo, queue: Queue, grant: Grant) -> None:
        queue.regrant(entry, grant)
        if queue.ledger:
            queue.ledger.add_penalty(entry)
        self.nominations.preemptors.pop(entry.key, None)
        if self.policy.one_start_at_a_time:
            self.starting.add(entry.key)

    def undo_admission(self, entry: WorkloadInfo) -> None:
        self.regrant(entry, None)
        self.starting.discard(entry.key)
        if ledger := self.queues[entry.queue].ledger:
            ledger.cancel_penalty(entry)

    def preemptors_in(self, tree: CohortTree) -> Iterator[tuple[WorkloadInfo, Queue]]:
        """The tree's preemptors that have no nomination."""
        for key in list(self.nominations.preemptors):
            entry = self.workloads[key]
            if entry.grant is None and self.queues[entry.queue].tree is tree and key in self.nominations.preemptors:
                yield entry, self.queues[entry.queue]
