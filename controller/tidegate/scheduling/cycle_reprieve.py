"""The room that the victims of a whole cycle have to get pods back."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from tidegate.scheduling.amounts import Usage
from tidegate.scheduling.claims.claim import SetAside
from tidegate.scheduling.claims.order import binding, claims_of
from tidegate.scheduling.model import Timing, WorkloadInfo
from tidegate.scheduling.nominations import Nomination
from tidegate.scheduling.preemption.candidates import victim_order
from tidegate.scheduling.preemption.reprieve import Cut, CutSimulation
from tidegate.scheduling.quota import PLANNED
from tidegate.scheduling.tree import CohortTree


class CycleReprieve(CutSimulation):
    """The cuts of all preemptors together. The highest rank is reprieved first, and loans last."""

    def __init__(
        self, tree: CohortTree, cuts: Mapping[WorkloadInfo, list[Cut]], nominations: Iterable[Nomination]
    ) -> None:
        super().__init__()
        for of_one_victim in sorted(cuts.values(), key=_worth):
            self.cuts += of_one_victim
        self._unlent = [claim for claim in claims_of(tree) if not claim.lends]
        self._reservations = [claim for claim in claims_of(tree) if claim.lends]
        self._nominated_on: dict[str, list[Nomination]] = defaultdict(list)  # by node
        for nomination in nominations:
            for name in nomination.node_names:
                self._nominated_on[name].append(nomination)

    def give_back(self, cut: Cut, rightful: list[Cut]) -> bool:
        in_between = cut.sizes_in_between
        least = cut.holder.granted.change(cut.after, in_between[0] if in_between else cut.before)
        if not cut.queue.fits(least, PLANNED):
            return False
        # A victim must not get claimed quota, or its preemptor would in effect have started on that.
        with SetAside(binding(self._unlent, cut.holder, cut.queue), cut.holder, cut.queue):
            return super().give_back(cut, rightful)

    def has_room(self, cut: Cut) -> bool:
        grant = cut.holder.granted
        returned = grant.change(grant.planned, cut.after)
        if cut.queue.overdrafts(returned) or not self._respects_reservations(cut, returned):
            return False
        for placed in grant.places:
            for name in placed.node_names:
                for nomination in self._nominated_on.get(name, ()):
                    if not cut.queue.nodes.are_sound(nomination.places, PLANNED):
                        return False
        return True

    def _respects_reservations(self, cut: Cut, returned: Usage) -> bool:
        """Whether the victim could pass the other queues' reservations with these pods, as if it started now.

        Its preemptor may have passed them only because this cut kept their queue within its own quota.
        """
        holder = cut.holder
        queue = cut.queue
        if not self._reservations or holder.queue != cut.preemptor.queue:
            return True
        borrows = any(queue.borrowed(slot) > 0 for slot in returned)
        starting_now = replace(holder, timing=Timing(limit=holder.deadline - queue.tree.now // 1))
        of_others = [claim for claim in binding(self._reservations, cut.preemptor, queue) if claim.queue is not queue]
        return all(claim.allows(starting_now, queue, returned, borrows) for claim in of_others)


def _worth(cuts: list[Cut]) -> tuple[object, ...]:
    last = cuts[-1]
    return last.allowed.reason != "Loan", victim_order((last.holder, last.queue))
