"""The claim of a StrictFIFO head that cannot start: it keeps its queue's unused nominal quota from borrowers."""

from dataclasses import dataclass

from tidegate.scheduling.amounts import Usage, pods_to_cover
from tidegate.scheduling.claims.claim import Claim, SetAside
from tidegate.scheduling.claims.services import minimum_beside_services
from tidegate.scheduling.minimum import minimum_within
from tidegate.scheduling.model import WorkloadInfo
from tidegate.scheduling.preemption.candidates import loans_near
from tidegate.scheduling.preemption.policy import Neighbour
from tidegate.scheduling.queue import Queue
from tidegate.scheduling.quota import PLANNED
from tidegate.scheduling.simulation import Simulation
from tidegate.scheduling.sizes import with_pods


@dataclass(frozen=True, slots=True)
class BlockedHead(Claim):
    lends = False  # a head cannot evict a loan of its own rank

    def goes_first(self) -> bool:
        return not self.queue.borrowing_height(self.usage)  # a queue gets its own quota, whatever its priority

    def binds(self, entry: WorkloadInfo, queue: Queue) -> bool:
        return queue is not self.queue

    def kept(self) -> Usage:
        """The part of its minimum that is its queue's own unused quota."""
        unused = self.queue.unused()
        return {slot: min(amount, unused[slot]) for slot, amount in self.usage.items() if amount and slot in unused}

    def set_aside(self, entry: WorkloadInfo, queue: Queue, simulation: SetAside) -> None:
        """Take what is kept, as far as it is free. Where it is on loan, nobody else may take that loan over.

        Nothing is kept out of the other queue's own quota, so that counts as in use here. Say that the head keeps 4,
        the cohort has 5 free, and 3 of those are the other queue's. Then only 2 are taken.
        """
        kept = self.kept()
        simulation.loans.update(self.loans(simulation.loans))
        with Simulation() as filled:
            filled.add(queue, queue.unused())
            free = {slot: min(amount, self.queue.available(slot, PLANNED)) for slot, amount in kept.items()}
        simulation.add(self.queue, free)

    def loans(self, claimed: dict[WorkloadInfo, int]) -> dict[WorkloadInfo, int]:
        """The pods on loan that make up what is kept and not free, beyond those that are `claimed` already."""
        ours = self.queue
        kept = self.kept()
        loans = [(holder, queue) for holder, queue in loans_near(ours.tree, ours) if queue is not ours]
        found = {}
        with Simulation() as simulation:
            simulation.add(ours, kept)
            for holder, queue in reversed(loans):
                grant = holder.granted
                short = ours.overdrafts(kept)
                planned = holder.elastic_pods_in(grant.planned)
                on_loan = planned - holder.elastic_pods_in(grant.floor) - claimed.get(holder, 0)
                borrowed = Neighbour.of(ours, queue).borrowed_pods(holder.elastic_unit, short)
                pods = min(pods_to_cover(short, holder.elastic_unit), on_loan, borrowed)
                if pods > 0:
                    found[holder] = pods
                    simulation.resize(holder, queue, with_pods(grant.planned, holder.demand.elastic, planned - pods))
        return found


def blocked_head_of(queue: Queue) -> BlockedHead | None:
    """The claim of the queue's first Workload, if it has one."""
    if not (queue.rules.strict and queue.active and queue.pending and queue.unused()):
        return None
    if queue.rules.preemption.reclaim_within_cohort == "Any":
        return None  # it can take its quota back at any time
    entry = queue.classes_in_order()[0].first
    if not _is_blocked(entry, queue):
        return None
    # As in Kueue, a head that needs more than its queue owns keeps nothing, unless it may preempt for the rest.
    usage = minimum_beside_services(entry, queue, queue.ceiling if queue.preempts_to_borrow else queue.total)
    if not usage:
        return None
    claim = BlockedHead(entry, queue, usage)
    return claim if claim.kept() else None


def _is_blocked(entry: WorkloadInfo, queue: Queue) -> bool:
    """Whether its minimum is not free, or it waits behind a nominated Workload."""
    if minimum_within(entry.demand, queue, queue.free, "now") is None:
        return True
    return any(queue.order(holder) < queue.order(entry) for holder in queue.nominated)
