"""What a cycle has changed in the cache and not yet told anyone."""

from bisect import bisect_left
from typing import NamedTuple

from tidegate.scheduling.assign import Assignment
from tidegate.scheduling.cache import Cache
from tidegate.scheduling.heads import keeping
from tidegate.scheduling.model import Admit, Decision, Grant, Grow, Preempt, Reason, Usage, WorkloadInfo
from tidegate.scheduling.preemption import lingering
from tidegate.scheduling.preemption.search import Target, smallest_size
from tidegate.scheduling.queue import CohortTree, Queue
from tidegate.scheduling.quota import PLANNED, QuotaNode
from tidegate.scheduling.simulation import Simulation
from tidegate.scheduling.topology.model import trimmed
from tidegate.scheduling.topology.placement import grown


class _Cut(NamedTuple):
    """Running pods that one preemptor takes from a victim."""

    preemptor: WorkloadInfo
    reason: Reason
    units: int
    evicts: bool


class Transaction:
    """Changes grants at once, so that later tries see them, and turns only the net change into decisions.

    Until `commit` no pod has started or stopped. So an admission or a growth can be taken back at no cost, and a
    victim can be given its pods back.
    """

    def __init__(self, cache: Cache, tree: CohortTree, now: float) -> None:
        self._cache, self._nominations, self._tree, self._now = cache, cache.nominations, tree, now
        self._before: dict[WorkloadInfo, Grant] = {}  # of the running Workloads that have changed
        self._cuts: dict[WorkloadInfo, list[_Cut]] = {}  # by victim
        self._preemptors_before = dict(cache.nominations.preemptors)
        self.admitted: dict[WorkloadInfo, Assignment] = {}

    def admit(self, entry: WorkloadInfo, queue: Queue, assignment: Assignment) -> None:
        self._nominations.close(entry, queue)
        self._cache.admit(entry, queue, assignment.grant(entry, self._now))
        self.admitted[entry] = assignment

    def grow(self, entry: WorkloadInfo, count: int) -> None:
        before, grant = self._before.setdefault(entry, entry.granted), entry.granted
        places = grant.places and (
            grown(self._cache.nodes, grant.places, count)
            if count > grant.held
            else trimmed(grant.places, count, before.places)
        )
        self._cache.regrant(entry, grant.grown(count)._replace(places=places))

    def nominate(self, entry: WorkloadInfo, queue: Queue, assignment: Assignment) -> None:
        """Preempt the assignment's targets, and keep its quota for the Workload."""
        for target in assignment.fit.targets:
            self._nominations.preemptors[entry.key] = None
            self._preempt(target, entry)
        self._nominations.add(entry, queue, assignment, self._now)

    def displace_preemptors(self, assignment: Assignment) -> bool:
        """Displace those that the assignment would evict and that have victims in this cycle. Returns whether any."""
        evicted = {target.holder for target in assignment.fit.targets if not target.left}
        podless = {holder for holder in evicted if not holder.granted.held or holder in self.admitted}
        cuts = (cut for cuts in self._cuts.values() for cut in cuts) if podless else ()
        preemptors = dict.fromkeys(cut.preemptor for cut in cuts if cut.preemptor in podless)
        for preemptor in preemptors:
            self._displace(preemptor)
        return bool(preemptors)

    def withdraw_overdrawn(self) -> None:
        """Close the tentative nominations, and then those that no longer fit, the newest first."""
        self._nominations.close_tentative(self._tree)
        nominations = self._nominations.of(self._tree)
        while unplaced := next((each for each in nominations.values() if not each.place_again()), None):
            self._withdraw(unplaced.entry)
        while overdrawn := next((each for each in reversed(nominations.values()) if each.is_overdrawn()), None):
            self._withdraw(overdrawn.entry)

    def reprieve(self, kept: dict[Queue, Usage]) -> None:
        """Give the victims back what no preemptor needs any more, the highest rank first and loans last.

        None of them borrows the quota that is `kept` from borrowers for that.
        """
        self._nominations.close_tentative(self._tree)
        before = None
        while (entitled := self._entitled()) != before:  # one victim's reprieve can make another's cut needless
            self._reprieve_beside(entitled, kept)
            before = entitled

    def commit(self) -> list[Decision]:
        """The decisions, at most one for each Workload."""
        decisions: list[Decision] = [
            Admit(entry.key, entry.queue, found.counts, found.units, self._now, found.fit.places, found.loan)
            for entry, found in self.admitted.items()
        ]
        for entry, before in self._before.items():
            grant, cuts = entry.granted, self._cuts.get(entry)
            if cuts:
                for cut in cuts:
                    self._note(cut.preemptor, entry, cut.reason, evicted=cut.evicts)
                by, reason, *_ = cuts[-1]
                decisions.append(Preempt(entry.key, grant.planned, reason, by.key, by.queue))
            elif grant.held > before.held:
                decisions.append(Grow(entry.key, grant.held, grant.unit, grant.places))
        return decisions + self._stop_lingering()

    def _stop_lingering(self) -> list[Preempt]:
        """Preempt the pods that outlive their job, where a nominated Workload counts on their quota or nodes."""
        nominations = self._nominations.of(self._tree).values()
        victims = lingering.in_the_way(self._tree, nominations) if self._tree.lingering else {}
        victims |= lingering.of_other_trees(self._tree, nominations)
        for victim, preemptor in victims.items():
            self._cache.regrant(victim, victim.granted._replace(lingers=False, freed_for=preemptor.key))
        return [Preempt(victim.key, 0, "JobEnded", by.key, by.queue) for victim, by in victims.items()]

    def roll_back(self) -> None:
        """Undo the cycle. Earlier nominations are closed too, and their preemptors go first in the next."""
        for entry in [*self.admitted, *(each.entry for each in self._nominations.of(self._tree).values())]:
            self._withdraw(entry)
        for entry, before in self._before.items():
            self._cache.regrant(entry, before)
        self._nominations.preemptors = self._preemptors_before

    def _preempt(self, target: Target, preemptor: WorkloadInfo) -> None:
        victim, left, reason = target
        queue, nomination = self._cache.queues[victim.queue], self._nominations.of(self._tree).get(victim.key)
        if not left and (nomination or victim in self.admitted):
            self._note(preemptor, victim, reason, evicted=True)
            self._displace(victim)
        elif nomination:
            nomination.secure({})
            self._nominations.add(victim, queue, nomination.assignment.shrunk(victim, left), self._now)
        elif victim in self.admitted:
            self.admit(victim, queue, self.admitted[victim].shrunk(victim, left))
        elif left >= (before := self._before.setdefault(victim, victim.granted)).planned:
            self.grow(victim, left)  # less far than before
        else:
            cut = _Cut(preemptor, reason, min(victim.granted.planned, before.planned) - left, evicts=not left)
            self._set_cuts(victim, [*self._cuts.get(victim, ()), cut])

    def _note(self, preemptor: WorkloadInfo, victim: WorkloadInfo, reason: Reason, *, evicted: bool) -> None:
        history, theirs = self._tree.history, self._cache.queues[victim.queue]
        history.note(preemptor.key, victim.key, evicted)
        history.note_queues(preemptor.queue, victim.queue, reason, evicted, theirs.last_queued_at)

    def _displace(self, entry: WorkloadInfo) -> None:
        """Take the quota from a Workload that has no pods yet."""
        self._tree.history.losses[entry.key] += 1
        self._nominations.preemptors.pop(entry.key, None)
        if self._withdraw(entry):
            self.withdraw_overdrawn()

    def _withdraw(self, entry: WorkloadInfo) -> bool:
        """Make a nominated or newly admitted Workload pending again. Returns whether that spared any victim."""
        self._nominations.close(entry, self._cache.queues[entry.queue])
        if self.admitted.pop(entry, None):
            self._cache.undo_admission(entry)
        victims = [victim for victim, cuts in self._cuts.items() if any(cut.preemptor is entry for cut in cuts)]
        for victim in victims:
            self._nominations.preemptors.pop(entry.key, None)
            self._set_cuts(victim, [cut for cut in self._cuts[victim] if cut.preemptor is not entry])
        return bool(victims)

    def _set_cuts(self, victim: WorkloadInfo, cuts: list[_Cut]) -> None:
        grant = self._before[victim]
        if cuts:
            self._cuts[victim] = cuts
            left = 0 if cuts[-1].evicts else grant.planned - sum(cut.units for cut in cuts)
            grant = grant.preempted(left, cuts[-1].preemptor.key)
        else:
            del self._cuts[victim]
        self._cache.regrant(victim, grant)

    def _entitled(self) -> set[QuotaNode]:
        """The nodes whose usage entitles their preemptors to another branch's pods. They must not borrow more."""
        queues = self._cache.queues
        return {
            node
            for victim, cuts in self._cuts.items()
            for cut in cuts
            if not self._is_by_rank(cut, victim)
            for node in queues[cut.preemptor.queue].branches_to(queues[victim.queue])[0]
        }

    def _reprieve_beside(self, entitled: set[QuotaNode], kept: dict[Queue, Usage]) -> None:
        queues = self._cache.queues

        def worth(victim: WorkloadInfo) -> tuple[object, ...]:
            return self._cuts[victim][-1].reason != "Loan", queues[victim.queue].rules.priority, victim.victim_order()

        promised = self._promised_on_nodes() if any(victim.granted.places for victim in self._cuts) else {}
        for victim in sorted(self._cuts, key=worth, reverse=True):
            with keeping(kept, queues[victim.queue]):
                count = self._most_that_fit(victim, entitled)
            if victim.granted.places:
                count = self._most_on_nodes(victim, count, promised)
            over = self._before[victim].planned - count
            is_a_size = not over or (victim.demand.resizable and count >= smallest_size(victim))
            if is_a_size and count > victim.granted.planned:
                needed = []
                for cut in self._cuts[victim]:
                    if over > 0:
                        needed.append(cut._replace(units=over if cut.evicts else min(over, cut.units), evicts=False))
                        over -= needed[-1].units
                self._set_cuts(victim, needed)

    def _is_by_rank(self, cut: _Cut, victim: WorkloadInfo) -> bool:
        """Whether the preemptor has a right to the cut however much its queue borrows."""
        ours, theirs = (self._cache.queues[each.queue].rank(each) for each in (cut.preemptor, victim))
        return cut.reason in ("Loan", "InCohortReclaimWhileBorrowing") and ours > theirs

    def _most_that_fit(self, victim: WorkloadInfo, entitled: set[QuotaNode]) -> int:
        """The largest size for which the victim could keep its quota."""
        grant, queue, full = victim.granted, self._cache.queues[victim.queue], self._before[victim].planned
        count, has, nodes = full, grant.usage(grant.planned), entitled.intersection(queue.path)
        for slot in grant.usage(1):
            spare = min([queue.available(slot, PLANNED), *(max(0, -node.borrowed(slot)) for node in nodes)])
            room = has.get(slot, 0) + spare - grant.base.get(slot, 0)
            count = min(count, room // grant.unit[slot] if grant.unit.get(slot) else full * (room >= 0))
        return count

    def _promised_on_nodes(self) -> dict[str, set[str]] | None:
        """By node, the resources that nominated Workloads count on. None if some of their places are not sure."""
        promised: dict[str, set[str]] = {}
        for nomination in self._nominations.of(self._tree).values():
            if not self._cache.nodes.are_sound(places := nomination.assignment.fit.places, PLANNED):
                return None
            for placed in places:
                for name, _ in placed.nodes:
                    promised.setdefault(name, set()).update(dict(placed.needs.requests))
        return promised

    def _most_on_nodes(self, victim: WorkloadInfo, limit: int, promised: dict[str, set[str]] | None) -> int:
        """The largest size, up to the limit, at which the victim leaves every nominated Workload its places."""
        if promised is None:
            return 0
        names = {name for placed in victim.granted.places for name, _ in placed.nodes if name in promised}
        shared = [(self._cache.nodes.by_name[name], resource) for name in names for resource in promised[name]]

        def is_in_the_way(count: int) -> bool:
            with Simulation() as simulation:
                simulation.resize(victim, self._cache.queues[victim.queue], count)
                return any(node.free[PLANNED][resource] < 0 for node, resource in shared)

        return bisect_left(range(1, limit + 1), True, key=is_in_the_way)
