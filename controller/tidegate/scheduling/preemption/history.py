"""Ends rings of preemption.

Each policy is sound alone, but they share no order. Reclaiming looks at one flavor, fair sharing at all of them, and
a queue's own policy at priority, so A may preempt B, B C, and C A. Three rules end such a ring:

- Within a cycle, others take a Workload's quota at most twice. If it then loses its room on the nodes too, it waits
  for the next cycle. So a cycle ends.
- A Workload that has preempted and is then evicted itself does not preempt in order to borrow, until some Workload
  in the tree ends. It may still take back its queue's own quota, or replace a new victim in its own queue.
- A queue with many Workloads could send a fresh one into each lap. So once it has twice preempted for fair sharing
  and then lost a Workload to another queue, all that it has by then are barred in the same way.
"""

from collections import Counter, defaultdict
from collections.abc import Set

from tidegate.scheduling.decisions import Reason
from tidegate.scheduling.model import WorkloadInfo

MAX_LOSSES = 2  # with 1, a contested cohort evicts twice as many Workloads just after their admission
MAX_LAPS = 2  # one lap can be two teams that arrive in turn


class PreemptionHistory:
    def __init__(self) -> None:
        self.losses: Counter[str] = Counter()  # how often each has lost its quota in this cycle
        self._victims: dict[str, set[str]] = defaultdict(set)  # by preemptor
        self._barred: dict[str, set[str]] = defaultdict(set)  # the victims of each preemptor that was then evicted
        self._have_taken: set[str] = set()  # the queues that have preempted for fair sharing since their last loss
        self._laps: Counter[str] = Counter()  # by queue: how often it has preempted so and then lost a Workload
        self._barred_queues: dict[str, float] = {}  # the last `queued_at` that is barred in each

    def __bool__(self) -> bool:
        return bool(self._barred or self._barred_queues)

    def note(self, preemptor: str, victim: str, evicted: bool) -> None:
        """Record a preemption. An evicted victim that has preempted others is barred from now on."""
        self._victims[preemptor].add(victim)
        if evicted and victim in self._victims:
            self._barred[victim] |= self._victims.pop(victim)

    def note_queues(self, ours: str, theirs: str, reason: Reason, evicted: bool, last_queued_at: float) -> None:
        """Record a preemption for the preemptor's queue (`ours`) and the victim's (`theirs`).

        `last_queued_at` is when the newest Workload of the victim's queue was queued. A bar reaches up to that one.
        """
        if reason == "InCohortFairSharing":
            self._have_taken.add(ours)
        if evicted and theirs != ours and theirs in self._have_taken:
            self._have_taken.remove(theirs)
            self._laps[theirs] += 1
            if self._laps[theirs] >= MAX_LAPS:
                self._barred_queues[theirs] = last_queued_at

    def is_barred(self, entry: WorkloadInfo) -> bool:
        """Whether it may not preempt in order to borrow."""
        return entry.key in self._barred or self.bars(entry.queue, entry.queued_at)

    def bars(self, queue: str, queued_at: float) -> bool:
        """Whether the queue's bar covers a Workload that was queued at that time."""
        return queue in self._barred_queues and queued_at <= self._barred_queues[queue]

    def barred_to(self, preemptor: str) -> Set[str]:
        """The keys of the Workloads that it preempted before it was evicted itself."""
        return self._barred.get(preemptor, frozenset())

    def is_exempt(self, key: str) -> bool:
        """Whether it keeps whatever quota it has until the cycle ends."""
        return self.losses.get(key, 0) >= MAX_LOSSES

    def sits_out(self, key: str) -> bool:
        """Whether it gets no further try in this cycle. Only a lack of room on nodes makes one lose so often."""
        return self.losses.get(key, 0) > MAX_LOSSES

    def end_cycle(self) -> bool:
        """Forget the losses of this cycle. Returns whether they had made anyone exempt."""
        had_exempt = any(map(self.is_exempt, self.losses))
        self.losses.clear()
        return had_exempt

    def forget(self) -> None:
        """Lift all bars, since a Workload has ended."""
        for facts in (self._victims, self._barred, self._have_taken, self._laps, self._barred_queues):
            facts.clear()
