"""What a cycle has changed in the cache and not yet told anyone."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from tidegate.scheduling.assign import Assignment
from tidegate.scheduling.cache import Cache
from tidegate.scheduling.claims.order import reservations_over
from tidegate.scheduling.claims.respect import passes_reservations
from tidegate.scheduling.cycle_reprieve import CycleReprieve
from tidegate.scheduling.decisions import Admit, Decision, Grow, Preempt
from tidegate.scheduling.model import Grant, WorkloadInfo
from tidegate.scheduling.preemption import lingering
from tidegate.scheduling.preemption.reprieve import Cut
from tidegate.scheduling.queue import Queue
from tidegate.scheduling.scale_up import is_request
from tidegate.scheduling.sizes import NO_PODS, Counts
from tidegate.scheduling.topology.model import most_on_nodes, trimmed
from tidegate.scheduling.topology.placement import grown
from tidegate.scheduling.tree import CohortTree


class Transaction:
    """Changes grants at once, so that later tries see them, and turns only the net change into decisions.

    Until `commit` no pod has started or stopped. So an admission or a growth can be taken back at no cost, and a
    victim can be given its pods back.
    """

    def __init__(self, cache: Cache, tree: CohortTree) -> None:
        self._cache = cache
        self._nominations = cache.nominations
        self._tree = tree
        self._before: dict[WorkloadInfo, Grant] = {}  # of the running Workloads that have changed
        self._cuts: dict[WorkloadInfo, list[Cut]] = {}  # of running pods, by victim
        self._preemptors_before = [key for key in cache.nominations.preemptors if self._is_ours(key)]
        self.admitted: dict[WorkloadInfo, Assignment] = {}
        self.gains = 0  # how often a Workload was admitted or grown, or took quota from another
        self.had_exempt = False
        self.left_out: list[WorkloadInfo] = []

    def admit(self, entry: WorkloadInfo, queue: Queue, assignment: Assignment) -> None:
        self.gains += 1
        self._nominations.close(entry, queue)
        self._nominations.preemptors.pop(entry.key, None)
        grant = assignment.grant(self._tree.now)
        if self._tree.policy.one_start_at_a_time:
            grant = grant._replace(is_starting=True)
        self._cache.regrant(entry, grant)
        if queue.past_usage:
            queue.past_usage.add_penalty(entry)
        self.admitted[entry] = assignment

    def grow(self, entry: WorkloadInfo, size: Counts) -> None:
        self.gains += 1
        grant = entry.granted
        self._before.setdefault(entry, grant)
        places = grown(self._cache.nodes, grant.places, size) if grant.places else ()
        self._cache.regrant(entry, grant.running_at(size)._replace(places=places))

    def nominate(self, entry: WorkloadInfo, queue: Queue, assignment: Assignment) -> None:
        """Cut the assignment's victims, and book its quota for the Workload."""
        for cut in assignment.fit.cuts:
            self.gains += 1
            self._nominations.preemptors[entry.key] = None
            self._cut(cut)
        self._nominations.add(entry, queue, assignment)

    def undo_preemptions_of_victims(self, assignment: Assignment) -> bool:
        """If the assignment evicts a Workload that has preempted others in this cycle, undo that preemption first.

        So nobody is evicted for a Workload that does not start. Returns True if one was undone, and the assignment
        must be found again.
        """
        evictions = [cut for cut in assignment.fit.cuts if not cut.after]
        of_preemptors = [cut for cut in evictions if self._victims_of(cut.holder)]
        for cut in of_preemptors:
            if cut.holder.grant:  # it may have lost its quota along with an earlier one
                self._cut_before_its_start(cut)
        return bool(of_preemptors)

    def withdraw_overdrawn(self) -> None:
        """Close the tentative nominations, and then those that no longer fit, the newest first."""
        self._nominations.close_tentative(self._tree)
        while (misfit := self._first_misfit()) is not None:
            self._withdraw(misfit)

    def reprieve(self) -> None:
        """Give the victims back what no preemptor needs any more, since a later cut has freed enough for both."""
        if not self._cuts:
            return
        self._nominations.close_tentative(self._tree)
        sizes = {victim: cuts[-1].after for victim, cuts in self._cuts.items()}
        with CycleReprieve(self._tree, self._cuts, self._nominations.of(self._tree).values()) as simulation:
            simulation.reprieve()
        for victim, size in sizes.items():
            cuts = [cut for cut in self._cuts[victim] if cut.takes_pods]
            if not cuts or cuts[-1].after != size:
                self._set_cuts(victim, cuts)

    def has_changed(self, holder: WorkloadInfo) -> bool:
        return holder in self._before or holder in self.admitted

    def leave_out(self, entries: list[WorkloadInfo]) -> None:
        """Undo all that was decided for these Workloads or about them. A preemptor keeps the right that it had."""
        for entry in entries:
            if entry in self._before:
                self._cuts.pop(entry, None)
                self._cache.regrant(entry, self._before.pop(entry))
            elif entry.grant and self._has_no_pods(entry):
                self._take_back(entry)
            else:
                continue
            self.left_out.append(entry)
        if self.left_out:
            self.withdraw_overdrawn()
            self.reprieve()

    def _take_back(self, entry: WorkloadInfo) -> None:
        """Withdraw a Workload that has no pods. If it was a preemptor before this cycle, it keeps that right."""
        self._withdraw(entry)
        if entry.key in self._preemptors_before:
            self._nominations.preemptors[entry.key] = None

    def undo_early_growths(self) -> list[WorkloadInfo]:
        """Undo the growth of those whose pause is not over, and return them."""
        larger = [entry for entry, before in self._before.items() if entry.granted.held > before.held]
        early = [entry for entry in larger if entry.is_pausing(self._tree.now)]
        for entry in early:
            self._cache.regrant(entry, self._before.pop(entry))
        if early:
            self.reprieve()
        return early

    def undo_early_shrinks(self) -> None:
        """Undo the preemptions that would shrink ranks while they meet. Nobody gets the quota that they count on."""
        waiting = self._tree.waiting_for_ranks
        waiting.clear()
        while cut := next((each for each in self._early_cuts() if each.preemptor.key not in waiting), None):
            waiting[cut.preemptor.key] = cut.holder.met_at
            self._tree.wake_by(cut.holder.met_at)
            self._take_back(cut.preemptor)
            self.withdraw_overdrawn()

    def _early_cuts(self) -> Iterator[Cut]:
        for victim, cuts in self._cuts.items():
            before = self._before[victim]
            is_a_new_shrink = bool(victim.granted.planned) and before.planned == before.held
            can_wait = not any(cut.preemptor.demand.has_started for cut in cuts)  # or its pods would be stopped
            if is_a_new_shrink and can_wait and self._tree.now < victim.met_at:
                yield from cuts

    def commit(self) -> list[Decision]:
        """The decisions, at most one for each Workload."""
        decisions: list[Decision] = []
        for entry, found in self.admitted.items():
            admit = Admit(
                entry.key, entry.queue, found.counts, found.units, self._tree.now, found.fit.places, found.loan
            )
            decisions.append(admit)
            if is_request(entry.key):  # a scale-up's pods can be stopped only once they are its Workload's
                self._cache.regrant(entry, entry.granted._replace(evictable=False))
        for entry, before in self._before.items():
            grant = entry.granted
            pods = entry.elastic_pods_in(grant.planned)
            if entry in self._cuts:
                last = self._cuts[entry][-1]
                taker = last.preemptor
                on_nodes = most_on_nodes(grant.places, grant.planned)
                decisions.append(Preempt(entry.key, pods, last.allowed.reason, taker.key, taker.queue, on_nodes))
            elif grant.held > before.held:
                decisions.append(Grow(entry.key, pods, entry.elastic_unit, grant.places))
        decisions += self._stop_lingering()
        for cut in chain.from_iterable(self._cuts.values()):
            self._note(cut)
        self.had_exempt = self._tree.history.end_cycle()
        return decisions

    def roll_back(self) -> None:
        """Undo the cycle. Earlier nominations are closed too, and their preemptors go first in the next."""
        nominated = [each.entry for each in self._nominations.of(self._tree).values()]
        for entry in [*self.admitted, *nominated]:
            self._withdraw(entry)
            self._nominations.preemptors.pop(entry.key, None)
        for entry, before in self._before.items():
            self._cache.regrant(entry, before)
        self._nominations.preemptors.update(dict.fromkeys(self._preemptors_before))
        self._tree.history.end_cycle()
        self._tree.note_change()

    def _is_ours(self, key: str) -> bool:
        return self._cache.tree_of(self._cache.workloads[key]) is self._tree

    def _has_no_pods(self, holder: WorkloadInfo) -> bool:
        return not holder.granted.held or holder in self.admitted

    def _victims_of(self, entry: WorkloadInfo) -> list[WorkloadInfo]:
        """The running Workloads that lose pods to this one, in this cycle."""
        nomination = self._nominations.of(self._tree).get(entry.key)
        assignment = nomination.assignment if nomination else self.admitted.get(entry)
        if assignment is None:
            return []
        holders = dict.fromkeys(cut.holder for cut in assignment.fit.cuts)
        return [each for each in holders if any(cut.preemptor is entry for cut in self._cuts.get(each, ()))]

    def _first_misfit(self) -> WorkloadInfo | None:
        """The newest nominated Workload on nodes where one has lost its room, or else that has lost its quota."""
        nominations = self._nominations.of(self._tree).values()
        for nomination in nominations:
            if nomination.places and not nomination.place_again():
                nodes = nomination.node_names
                newest = next(each for each in reversed(nominations) if each is nomination or nodes & each.node_names)
                self._tree.history.losses[newest.entry.key] += 1
                return newest.entry
        queues = {nomination.queue for nomination in nominations}
        overdrawn = {queue for queue in queues if any(map(queue.overdraft, queue.quotas))}
        for nomination in reversed(nominations):
            if nomination.queue in overdrawn and nomination.shortfall():
                return nomination.entry
        return None

    def _cut(self, cut: Cut) -> None:
        """Take quota from a victim. What it has gained in this cycle goes first, and no pod stops for that."""
        victim = cut.holder
        if self._has_no_pods(victim):
            self._cut_before_its_start(cut)
            return
        before = self._before.setdefault(victim, victim.granted)
        if cut.after >= before.planned:
            places = trimmed(victim.granted.places, cut.after, kept=before.places)
            self._cache.regrant(victim, victim.granted.running_at(cut.after)._replace(places=places))
        else:
            of_running_pods = replace(cut, before=min(cut.before, before.planned))
            self._set_cuts(victim, [*self._cuts.get(victim, ()), of_running_pods])

    def _cut_before_its_start(self, cut: Cut) -> None:
        victim = cut.holder
        if not cut.after:
            self._note(cut)
            self._displace(victim)
        elif victim in self.admitted:
            self.admit(victim, cut.queue, self.admitted[victim].shrunk(cut.after))
        else:
            nomination = self._nominations.of(self._tree)[victim.key]
            nomination.secure({})
            self._nominations.add(victim, cut.queue, nomination.assignment.shrunk(cut.after))

    def _note(self, cut: Cut) -> None:
        history = self._tree.history
        evicted = not cut.after
        history.note(cut.preemptor.key, cut.holder.key, evicted)
        history.note_queues(
            cut.preemptor.queue, cut.holder.queue, cut.allowed.reason, evicted, cut.queue.last_queued_at
        )

    def _displace(self, entry: WorkloadInfo) -> None:
        """Take the quota from a Workload that has no pods yet."""
        self.gains += 1
        self._tree.history.losses[entry.key] += 1
        self._nominations.preemptors.pop(entry.key, None)
        if self._withdraw(entry):
            # Others may have counted on what its victims would have freed, and so may a reservation.
            self._review_backfill()
            self.withdraw_overdrawn()

    def _review_backfill(self) -> None:
        """Judge this cycle's admissions against the reservations again, in their order. Withdraw those that fail."""
        cache = self._cache
        newcomers = [entry for entry in self.admitted if entry.key not in self._preemptors_before]
        grants = {entry: entry.grant for entry in newcomers if reservations_over(entry, cache.queues[entry.queue])}
        for entry in grants:
            cache.regrant(entry, None)
        for entry, grant in grants.items():
            passes = passes_reservations(entry, cache.queues[entry.queue], self.admitted[entry])
            cache.regrant(entry, grant)
            if not passes:
                self._withdraw(entry)

    def _withdraw(self, entry: WorkloadInfo) -> bool:
        """Make a nominated or newly admitted Workload pending again. Returns whether that spared any victim."""
        victims = self._victims_of(entry)
        queue = self._cache.queues[entry.queue]
        self._nominations.close(entry, queue)
        if self.admitted.pop(entry, None):
            self._cache.regrant(entry, None)
            if queue.past_usage:
                queue.past_usage.cancel_penalty(entry)
        for victim in victims:
            others = [cut for cut in self._cuts[victim] if cut.preemptor is not entry]
            self._set_cuts(victim, _in_a_row(others, self._before[victim].planned))
        if victims:
            self._nominations.preemptors.pop(entry.key, None)
        return bool(victims)

    def _set_cuts(self, victim: WorkloadInfo, cuts: list[Cut]) -> None:
        grant = self._before[victim]
        if cuts:
            self._cuts[victim] = cuts
            last = cuts[-1]
            pairs = zip(grant.places, last.places, strict=True)  # the cut's may include a growth of this cycle
            places = tuple(ours._replace(leaving=of_cut.leaving) for ours, of_cut in pairs)
            grant = grant.preempted(last.after, last.preemptor.key)._replace(places=places)
        else:
            del self._cuts[victim]
        self._cache.regrant(victim, grant)

    def _stop_lingering(self) -> list[Preempt]:
        """Preempt the pods that outlive their job, where a nominated Workload counts on their quota or nodes."""
        victims = lingering.in_the_way(self._tree, self._nominations.of(self._tree).values())
        decisions = []
        for victim, preemptor in victims.items():
            self._cache.regrant(victim, victim.granted._replace(lingers=False, freed_for=preemptor.key))
            decisions.append(Preempt(victim.key, 0, "JobEnded", preemptor.key, preemptor.queue))
        return decisions


def _in_a_row(cuts: list[Cut], size: Counts) -> list[Cut]:
    """Close the gaps between one victim's cuts, after some were dropped. Each still takes no fewer pods."""
    row = []
    for cut in cuts:
        after = NO_PODS
        if cut.after:
            holder = cut.holder
            taken = holder.elastic_pods_in(cut.before) - holder.elastic_pods_in(cut.after)
            after = holder.resizes_from(size).rounded_down(holder.elastic_pods_in(size) - taken)
        row.append(replace(cut, before=size, after=after))
        size = after
    return row
