"""Quota that is booked for a Workload while the pods that make room for it stop."""

from collections import defaultdict
from dataclasses import dataclass, field

from tidegate.scheduling.amounts import Usage, add_to
from tidegate.scheduling.assign import Assignment
from tidegate.scheduling.model import Grant, WorkloadInfo
from tidegate.scheduling.queue import Queue
from tidegate.scheduling.quota import HELD, PLANNED
from tidegate.scheduling.simulation import Simulation
from tidegate.scheduling.sizes import NO_PODS
from tidegate.scheduling.topology.model import Places
from tidegate.scheduling.topology.placement import place
from tidegate.scheduling.tree import CohortTree


@dataclass(slots=True)
class Nomination:
    """A Workload whose grant is planned, and not yet held."""

    entry: WorkloadInfo
    queue: Queue
    assignment: Assignment
    secured: Usage = field(default_factory=dict)  # the part that is free already, booked as held so that it stays so

    @property
    def places(self) -> Places:
        return self.assignment.fit.places

    def shortfall(self) -> int:
        """By how much the limits that it depends on are crossed, summed over its resources."""
        return sum(self.queue.overdrafts(self.assignment.usage).values())

    def is_ready(self) -> bool:
        """Whether enough pods have stopped."""
        with Simulation() as simulation:
            simulation.add(self.queue, self.secured, -1, HELD)
            return self.queue.fits(self.assignment.usage, HELD) and self.has_its_places()

    def has_its_places(self) -> bool:
        """Whether its pods could start on their nodes now."""
        if not self.places:
            return True
        nodes = self.queue.nodes
        with nodes.taking(self.places, (HELD,)):
            return nodes.are_sound(self.places, HELD) and nodes.are_sound(self.places, PLANNED)

    def place_again(self) -> bool:
        """Move its places to what has really been freed, or will be. Returns whether there is still room for it."""
        if self.has_its_places():
            return True
        nodes = self.queue.nodes
        old_places = self.places
        old_places_will_be_free = nodes.are_sound(old_places, PLANNED)
        self._move_to(())
        pods = tuple(placed._replace(nodes=(), awaits=()) for placed in old_places)
        places = place(nodes, pods)
        if places is None:
            places = old_places if old_places_will_be_free else place(nodes, pods, "later")
        self._move_to(places or old_places)
        return places is not None

    @property
    def node_names(self) -> set[str]:
        return {name for placed in self.places for name in placed.node_names}

    def secure(self, usage: Usage) -> None:
        """Book that much as held, in place of what was secured before."""
        for amounts, sign in ((self.secured, -1), (usage, +1)):
            self.queue.add_usage(amounts, sign, HELD)
            add_to(self.queue.secured, amounts, sign)
        self.secured = usage

    def _move_to(self, places: Places) -> None:
        self.assignment = self.assignment.with_places(places)
        self.queue.regrant(self.entry, self.entry.granted._replace(places=places))


class Nominations:
    """The nominations of all trees.

    A preemptor's is a promise. Any other is tentative: its Workload counts on pods that were not stopped for it, and
    competes for their quota anew in each pass.

    A pending Workload is one of the `preemptors` from the moment that a victim is cut for it. One that was found
    running is too, since it also goes first. It ceases to be when it is admitted or leaves its queue, when the cuts
    for it are undone, when another takes its quota, or when no assignment is found for it any more.
    """

    def __init__(self) -> None:
        self.preemptors: dict[str, None] = {}  # by key. One with no nomination, as after a restart, goes first
        self._by_tree: dict[CohortTree, dict[str, Nomination]] = defaultdict(dict)
        self._stopping_for: dict[str, dict[str, Grant]] = {}  # by the preemptor's key, and then the victim's

    def of(self, tree: CohortTree) -> dict[str, Nomination]:
        return self._by_tree[tree]

    def add(self, entry: WorkloadInfo, queue: Queue, assignment: Assignment) -> None:
        queue.regrant(entry, assignment.grant(queue.tree.now)._replace(held=NO_PODS))
        nomination = Nomination(entry, queue, assignment)
        self._by_tree[queue.tree][entry.key] = nomination
        self.refresh(nomination)

    def close(self, entry: WorkloadInfo, queue: Queue) -> None:
        """Make the Workload pending again, if it is nominated."""
        nomination = self._by_tree[queue.tree].pop(entry.key, None)
        if nomination:
            nomination.secure({})
            queue.regrant(entry, None)

    def close_tentative(self, tree: CohortTree) -> None:
        for key, nomination in list(self._by_tree[tree].items()):
            if key not in self.preemptors:
                self.close(nomination.entry, nomination.queue)

    def close_all(self, tree: CohortTree) -> None:
        for nomination in list(self._by_tree[tree].values()):
            self.close(nomination.entry, nomination.queue)
        del self._by_tree[tree]

    def refresh(self, nomination: Nomination) -> None:
        """Secure all of a preemptor's quota but what its own victims have yet to free."""
        key = nomination.entry.key
        if key not in self.preemptors:
            return
        rest = dict(nomination.assignment.usage)
        for grant in self._stopping_for.get(key, {}).values():
            add_to(rest, grant.change(grant.held, grant.planned))
        nomination.secure({slot: amount for slot, amount in rest.items() if amount > 0})

    def follow_victim(self, key: str, before: Grant | None, after: Grant | None) -> None:
        """Follow a change of a holder's grant, to know whom its stopping pods are for."""
        if before and before.freed_for:
            victims = self._stopping_for[before.freed_for]
            del victims[key]
            if not victims:
                del self._stopping_for[before.freed_for]
        if after and after.freed_for:
            self._stopping_for.setdefault(after.freed_for, {})[key] = after
